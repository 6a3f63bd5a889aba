package flat

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/machine"
	"ldlens/internal/platform"
	"ldlens/internal/script"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

// Fresh starts from the environment that a system's service manager or login gives, which has nothing
// of the user's shell in it but the variables that are kept. On another system, the file's paths mean nothing.
func Fresh(e *script.Evaluator, system platform.OS, programs string, kept ...string) {
	fresh := env.FromList([]string{"PATH=" + programs})
	for _, name := range kept {
		fresh = fresh.With(name, e.Env.Get(name))
	}
	e.Env, e.Dir = fresh, "/"
	if e.View.OS != system {
		e.Raise(script.OtherMachine)
	}
}

// Set exports a variable whose name and value are written apart.
func Set(e *script.Evaluator, syntax *env.Syntax, name source.Span, value script.Word) {
	if env.IsName(name.Text()) && e.Spend(name) {
		e.Assign(script.Setting{Export: true, Assignment: &env.Assignment{
			Name: name.Text(), Span: name.Union(value.Span), NameSpan: name, ValueSpan: value.Span, Value: value.Value, Syntax: syntax,
		}})
	}
}

// SetPair exports the variable of a NAME=VALUE word, which may be quoted as a whole, and reports whether the word is one.
func SetPair(e *script.Evaluator, syntax *env.Syntax, word script.Word) bool {
	a := script.ParseAssignment(word, syntax)
	if a != nil && e.Spend(word.Span) {
		e.Assign(script.Setting{Assignment: a, Export: true})
	}
	return a != nil
}

// Unspaced reports space round the = of a well-known variable, and whether there is any. Rest is what follows the name.
func Unspaced(e *script.Evaluator, name, rest source.Span, effect string) bool {
	c := scan.Over(rest)
	c.While(scan.Blanks)
	found := c.Accept("=")
	c.While(scan.Blanks)
	gap := c.Since(rest.Start)
	if !found || gap.Len() == 1 || c.Done() || c.At(`\`) || !scan.WellKnown(name.Text()) {
		return false
	}
	if gap.Text()[0] == '=' && c.Name().Len() > 0 && c.At("=") {
		return false // an empty value, and then another setting
	}
	e.Mistake(script.Mistake{
		Rule: "space-around-equals", Span: gap, Message: fmt.Sprintf("%s %s, because of the space around =", name.Text(), effect),
		Title: "Remove the space around =", Edits: gap.Replace("="),
	})
	e.Forget(name.Text(), gap)
	return true
}

// Prepended returns, written out, a search path with a folder put first. It fails if the rest is unknown or needs quoting.
func Prepended(environment env.Env, name, folder string) (string, bool) {
	old, known := environment.Get(name).Value.Known()
	list := strings.TrimSuffix(folder+":"+old, ":")
	return list, known && scan.Plain(strings.ReplaceAll(list, " ", ""))
}

// Layered returns the *.conf files of some folders in the order in which systemd applies them, which is by name.
// Of files with one name, only that of the earliest folder counts.
func Layered(view *machine.View, folders []string) (files []*source.File) {
	byName := map[string]string{}
	for _, folder := range slices.Backward(folders) {
		for _, name := range view.Glob(machine.EscapeGlob(folder) + "/*.conf") {
			byName[path.Base(name)] = name
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		if file, err := view.Text(byName[name]); err == nil {
			files = append(files, file)
		}
	}
	return files
}
