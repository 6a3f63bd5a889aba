package python

import (
	"path"
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/machine"
	"ldlens/internal/source"
)

// A Call is one call of a function, as a program that starts in its own folder would make it.
type Call struct {
	Function string // its last name, as in "Extension"
	Span     source.Span
	// Positional and Named are its arguments.
	Positional []Argument
	Named      map[string]Argument
	// Spread means that *args or **options may give it more.
	Spread bool
}

// An Argument is a string or a path, or the items of a list of them. Whatever is not known is an unknown value.
type Argument []env.Value

// Calls returns a program's calls of the functions of other modules that have some last names, in any branch that may run.
func Calls(view *machine.View, file *source.File, names ...string) (calls []Call) {
	w := &world{view: view, dir: path.Dir(file.Path), variables: map[string]value{Unknown: {}}}
	e := w.evaluator(file.Path, true)
	e.watch = func(function string, args arguments) {
		call := Call{Function: lastName(function), Span: file.Span(args.start, args.end), Named: map[string]Argument{}, Spread: args.spread}
		if !slices.Contains(names, call.Function) {
			return
		}
		for _, argument := range args.positional {
			call.Positional = append(call.Positional, argumentOf(file, argument))
		}
		for name, argument := range args.named {
			call.Named[name] = argumentOf(file, argument)
		}
		calls = append(calls, call)
	}
	e.block(outlineOf(file).statements)
	return calls
}

func lastName(dotted string) string { return dotted[strings.LastIndexByte(dotted, '.')+1:] }

func argumentOf(file *source.File, v value) (argument Argument) {
	items := []value{v}
	if v.kind == list {
		items = v.items
	}
	for _, item := range items {
		at := file.Span(item.start, item.end)
		var pieces env.Value
		for i, part := range strings.Split(item.spelling(), Unknown) {
			if i > 0 {
				pieces = append(pieces, env.Opaque(at)...)
			}
			if written := at.Text(); len(written) == len(part)+len(`""`) && written[1:len(written)-1] == part {
				at = at.Slice(1, len(written)-1)
			}
			if part != "" {
				pieces = append(pieces, env.Computed(part, at)...)
			}
		}
		argument = append(argument, pieces)
	}
	return argument
}
