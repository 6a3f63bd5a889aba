// Package vscode is the front end for VS Code's launch.json and tasks.json.
package vscode

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/platform"
	"ldlens/internal/script"
	"ldlens/internal/script/flat"
	"ldlens/internal/script/jsontree"
	"ldlens/internal/script/scan"
	"ldlens/internal/script/sh"
	"ldlens/internal/source"
)

// Format is a file of debug configurations or of tasks.
var Format = &script.Format{Name: "VS Code", Patterns: []string{".vscode/launch.json", ".vscode/tasks.json"}, Comment: "//", AnyLineEnd: true, Run: run}

// A reader evaluates one configuration or task.
type reader struct {
	*script.Evaluator
	editor    env.Env // what ${env:NAME} reads
	workspace string
	item      jsontree.Node
	forSystem jsontree.Node // the item's part for the target's system, which overrides it
	syntax    *env.Syntax
}

// maxBrackets keeps the parser within its stack.
const maxBrackets = 20_000

func hasTooManyBrackets(file *source.File) bool {
	return strings.Count(file.Text, "[")+strings.Count(file.Text, "{") > maxBrackets
}

func run(e *script.Evaluator, file *source.File) {
	if hasTooManyBrackets(file) {
		e.Limit(file.Span(0, 0), fmt.Sprintf("the file has more than %d brackets, so it is not checked", maxBrackets))
		return
	}
	top, workspace := jsontree.Parse(file), path.Dir(e.Dir)
	e.Dir = workspace
	if !top.Exists() && scan.Trim(scan.Body(file)).Len() > 0 {
		e.Mistake(script.Mistake{Rule: script.UnreadRule, Weight: script.Remark, Span: file.Span(0, 0), Message: "the file is not valid JSON, so it is not checked"})
	}
	each := func(key string, evaluate func(*reader)) {
		for _, item := range top.Get(key).Elements() {
			outside := e.State
			syntax := &env.Syntax{Reader: "VS Code", Separator: ":", Quote: quote, Expand: expander(e.Trace), KeepOld: scan.KeepOld("${env:", "}")}
			if !e.Spend(item.Span()) {
				return
			}
			evaluate(&reader{Evaluator: e, editor: e.Env, workspace: workspace, item: item, forSystem: item.Get(systemKey(e)), syntax: syntax})
			e.State = outside
		}
	}
	each("configurations", (*reader).configuration)
	each("tasks", func(r *reader) { r.task(top) })
}

func quote(_ *env.Assignment, _ source.Span, text string) (string, bool) {
	escaped, ok := scan.EscapeJSON(source.Span{}, text)
	return escaped, ok && !strings.Contains(text, "${")
}

// expander declines for a variable that the file sets, which ${env:NAME} would not see.
func expander(trace *script.Trace) func(*env.Assignment, source.Span, string) []source.Edit {
	return func(a *env.Assignment, at source.Span, name string) []source.Edit {
		if name != a.Name && slices.ContainsFunc(trace.Settings, func(s *script.Setting) bool { return s.Name == name }) {
			return nil
		}
		return at.Replace("${env:" + name + "}")
	}
}

func systemKey(e *script.Evaluator) string {
	if e.View.OS == platform.MacOS {
		return "osx"
	}
	return "linux"
}

func (r *reader) get(key string) jsontree.Node { return cmp.Or(r.forSystem.Get(key), r.item.Get(key)) }

// word returns a string with VS Code's variables filled in.
func (r *reader) word(n jsontree.Node, assigning string) script.Word {
	if !n.Inside().Valid() {
		return scan.Unknown(n.Span())
	}
	var value env.Value
	for c := scan.Over(n.Inside()); !c.Done(); {
		text := c.Through("${")
		value = append(value, scan.JSONText(text)...)
		if text.End < c.Start {
			value = append(value, r.variable(c.Through("}").Text(), c.Since(text.End), assigning)...)
		}
	}
	return script.Word{Value: value, Span: n.Inside()}
}

func (r *reader) variable(name string, at source.Span, assigning string) env.Value {
	if variable, ok := strings.CutPrefix(name, "env:"); ok {
		return script.Expansion(r.editor.Get(variable).Value, variable, at, assigning)
	}
	switch first := env.NamePrefix(name); {
	case name == "workspaceFolder" || name == "workspaceRoot":
		return env.Computed(r.workspace, at)
	case name == "workspaceFolderBasename":
		return env.Computed(path.Base(r.workspace), at)
	case name == "userHome":
		return r.editor.Get("HOME").Value.Expanded("HOME", at)
	case name == "pathSeparator" || name == "/":
		return env.Computed("/", at)
	case first != "" && first == strings.ToUpper(first):
		return scan.JSONText(at) // a shell's variable, which VS Code leaves alone
	}
	return env.Opaque(at)
}

func (r *reader) export(name, value jsontree.Node) {
	switch {
	case !value.Exists() || !name.Inside().Valid():
	case value.Inside().Valid():
		flat.Set(r.Evaluator, r.syntax, name.Inside(), r.word(value, name.Text()))
	default:
		r.Forget(name.Text(), value.Span())
	}
}

func (r *reader) chdir(folder jsontree.Node) {
	if folder.Exists() {
		r.Dir, _ = r.Absolute(r.word(folder, "").Value)
	}
}

func (r *reader) arguments() (words []script.Word) {
	for _, argument := range r.get("args").Elements() {
		words = append(words, r.word(argument, ""))
	}
	return words
}

// enterTerminal makes unknown the variables that the workspace's settings give to the editor's terminals.
func (r *reader) enterTerminal() {
	file, err := r.View.Text(r.workspace + "/.vscode/settings.json")
	if err != nil || hasTooManyBrackets(file) {
		return
	}
	for name := range jsontree.Parse(file).Get("terminal.integrated.env." + systemKey(r.Evaluator)).Members {
		r.Forget(name.Text(), name.Span())
	}
}

func (r *reader) task(top jsontree.Node) {
	r.enterTerminal()
	for _, layer := range []jsontree.Node{top, top.Get(systemKey(r.Evaluator)), r.item, r.forSystem} {
		for name, value := range layer.Get("options").Get("env").Members {
			r.export(name, value)
		}
		r.chdir(layer.Get("options").Get("cwd"))
	}
	command := r.get("command")
	if !command.Exists() || r.get("options").Get("shell").Exists() {
		return
	}
	if r.get("dependsOn").Exists() {
		r.Raise(script.Ran)
	}
	r.syntax.Prepend = r.adder(r.get("options"), false)
	line, arguments := r.word(command, ""), r.arguments()
	// A task is written for whoever has its tool, so it is guarded.
	if r.get("type").Text() != "shell" || len(arguments) > 0 && !strings.ContainsAny(line.Value.String(), " $~") {
		words := append([]script.Word{line}, arguments...)
		r.Run(script.Command{Words: words, Statement: line.Span, Syntax: r.syntax, Escape: scan.EscapeJSON, Guarded: true})
		return
	}
	if len(arguments) > 0 { // VS Code quotes some of them, and lets the shell read others
		line.Value = env.Concat(line.Value, env.Text(" "), env.Opaque(source.Span{}))
	}
	sh.Evaluate(r.Evaluator, sh.Line{Text: line.Value, Span: line.Span, Escape: scan.EscapeJSON, Guarded: true, Prepend: r.syntax.Prepend})
}

// adder returns a Prepend that adds a variable to an object's env, or to its environment if that is a list of pairs.
func (r *reader) adder(object jsontree.Node, pairs bool) func(source.Span, string, string) []source.Edit {
	environment := r.Env
	return func(_ source.Span, name, folder string) []source.Edit {
		list, ok := quote(nil, source.Span{}, folder)
		old := environment.Get(name)
		switch {
		case !ok:
			return nil
		case old.By != nil && old.By.Syntax == r.syntax:
			return old.By.ValueSpan.Before().Replace(list + ":")
		case old.Value.Empty() != env.Yes:
			list += ":${env:" + name + "}"
		}
		key, entry, whole := "env", `"`+name+`": "`+list+`"`, `"env": { %s }`
		if pairs {
			key, entry, whole = "environment", `{ "name": "`+name+`", "value": "`+list+`" }`, `"environment": [%s]`
		}
		switch variables := object.Get(key); {
		case variables.Exists():
			return variables.InsertFirst(entry)
		case object.Exists():
			return object.InsertFirst(fmt.Sprintf(whole, entry))
		}
		return r.item.InsertFirst(`"options": { ` + fmt.Sprintf(whole, entry) + ` }`)
	}
}
