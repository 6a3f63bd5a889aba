// Package vscode is the front end for VS Code's launch.json and tasks.json.
package vscode

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/platform"
	"ldlens/internal/script"
	"ldlens/internal/script/flat"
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
	item      node
	syntax    *env.Syntax
}

func run(e *script.Evaluator, file *source.File) {
	if hasTooManyBrackets(file) {
		e.Limit(file.Span(0, 0), fmt.Sprintf("the file has more than %d brackets, so it is not checked", maxBrackets))
		return
	}
	top, workspace := parse(file), path.Dir(e.Dir)
	e.Dir = workspace
	if !top.exists() && scan.Trim(scan.Body(file)).Len() > 0 {
		e.Mistake(script.Mistake{Rule: script.UnreadRule, Weight: script.Remark, Span: file.Span(0, 0), Message: "the file is not valid JSON, so it is not checked"})
	}
	each := func(key string, evaluate func(*reader)) {
		for _, item := range top.get(key).elements() {
			outside := e.State
			syntax := &env.Syntax{Reader: "VS Code", Separator: ":", Quote: quote, Expand: expander(e.Trace), KeepOld: scan.KeepOld("${env:", "}")}
			if !e.Spend(item.span()) {
				return
			}
			evaluate(&reader{Evaluator: e, editor: e.Env, workspace: workspace, item: item, syntax: syntax})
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

// layers returns an object, then its part for the target's system, which overrides it.
func (r *reader) layers(object node) []node { return []node{object, object.get(r.systemKey())} }

func (r *reader) systemKey() string {
	if r.View.OS == platform.MacOS {
		return "osx"
	}
	return "linux"
}

func (r *reader) get(key string) (found node) {
	for _, layer := range r.layers(r.item) {
		if value := layer.get(key); value.exists() {
			found = value
		}
	}
	return found
}

// word returns a string with VS Code's variables filled in.
func (r *reader) word(n node, assigning string) script.Word {
	if !n.inside().Valid() {
		return scan.Unknown(n.span())
	}
	var value env.Value
	for c := scan.Over(n.inside()); !c.Done(); {
		text := c.Through("${")
		value = append(value, scan.JSONText(text)...)
		if text.End < c.Start {
			value = append(value, r.variable(c.Through("}").Text(), c.Since(text.End), assigning)...)
		}
	}
	return script.Word{Value: value, Span: n.inside()}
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

func (r *reader) export(name, value node) {
	switch {
	case !value.exists() || !name.inside().Valid():
	case value.inside().Valid():
		flat.Set(r.Evaluator, r.syntax, name.inside(), r.word(value, name.text()))
	default:
		r.Forget(name.text(), value.span())
	}
}

func (r *reader) chdir(folder node) {
	if folder.exists() {
		r.Dir, _ = r.Absolute(r.word(folder, "").Value)
	}
}

func (r *reader) arguments() (words []script.Word) {
	for _, argument := range r.get("args").elements() {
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
	for name := range parse(file).get("terminal.integrated.env." + r.systemKey()).members {
		r.Forget(name.text(), name.span())
	}
}

func (r *reader) task(top node) {
	r.enterTerminal()
	for _, layer := range slices.Concat(r.layers(top), r.layers(r.item)) {
		for name, value := range layer.get("options").get("env").members {
			r.export(name, value)
		}
		r.chdir(layer.get("options").get("cwd"))
	}
	command := r.get("command")
	if !command.exists() || r.get("options").get("shell").exists() {
		return
	}
	if r.get("dependsOn").exists() {
		r.Raise(script.Ran)
	}
	r.syntax.Prepend = r.adder(r.get("options"), false)
	line, arguments := r.word(command, ""), r.arguments()
	// A task is written for whoever has its tool, so it is guarded.
	if r.get("type").text() != "shell" || len(arguments) > 0 && !strings.ContainsAny(line.Value.String(), " $~") {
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
func (r *reader) adder(object node, pairs bool) func(source.Span, string, string) []source.Edit {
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
		switch variables := object.get(key); {
		case variables.exists():
			return variables.insertFirst(entry)
		case object.exists():
			return object.insertFirst(fmt.Sprintf(whole, entry))
		}
		return r.item.insertFirst(`"options": { ` + fmt.Sprintf(whole, entry) + ` }`)
	}
}
