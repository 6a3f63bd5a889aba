package python

import (
	"path"
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/machine"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

// A Call is the call of another module's function, with its arguments worked out.
type Call struct {
	Callee     source.Span
	Positional [][]env.Value
	Named      map[string]Argument
	// Spread means that *args or **options hides some arguments.
	Spread bool
	// Nested means that it stands in a block or a function.
	Nested bool
	Last   source.Span // the last argument, with its keyword
}

// An Argument is one that is given by name.
type Argument struct {
	Items []env.Value // those of a list, or else the value alone
	Span  source.Span
}

// An extent is a range of the file's bytes.
type extent struct{ start, end int }

func extentOf(tokens []token) extent { return extent{tokens[0].start, tokens[len(tokens)-1].end} }

// Calls returns the calls that a program makes of imported functions with some names, in any environment, when it is run in its own folder.
func Calls(view *machine.View, file *source.File, names ...string) (calls []Call) {
	w := &world{view: view, dir: path.Dir(file.Path), variables: map[string]value{Unknown: {}}}
	e := w.evaluator(file.Path, identity{name: mainName})
	e.watch = func(function string, args arguments) {
		if !slices.Contains(names, lastName(function)) {
			return
		}
		whole := file.Span(args.start, args.end)
		callee, _, _ := scan.Cut(whole, "(")
		call := Call{Callee: callee, Named: map[string]Argument{}, Spread: args.spread, Nested: e.now.indent > 0}
		call.Last = file.Span(args.last.start, args.last.end)
		for _, given := range args.positional {
			call.Positional = append(call.Positional, given.located(whole))
		}
		for name, given := range args.named {
			at := file.Span(args.places[name].start, args.places[name].end)
			call.Named[name] = Argument{given.located(at), at}
		}
		calls = append(calls, call)
	}
	e.block(outlineOf(file).statements)
	return calls
}

// located returns the items of a value that is used at a span, each with its origin if it is one plain string.
func (v value) located(use source.Span) (items []env.Value) {
	if v.kind == list {
		for _, item := range v.items {
			items = append(items, item.located(use)...)
		}
		return items
	}
	var text env.Value
	written := insideQuotes(use.File.Span(v.start, v.end))
	switch {
	case v.kind == none:
		return nil
	case written.Valid() && v.text == written.Text():
		text = env.Literal(written)
	case written.Valid():
		text = scan.Unescape(written)
	default:
		for i, part := range strings.Split(v.spelling(), Unknown) {
			if i > 0 {
				text = append(text, env.Opaque(source.Span{})...)
			}
			text = append(text, env.Piece{Text: part})
		}
	}
	if !use.Contains(text.Span()) {
		text = text.Expanded("a variable", use)
	}
	return []env.Value{text}
}

// locate notes where one of a call's arguments is written.
func (a *arguments) locate(argument []token) {
	a.last = extentOf(argument)
	if name, given, _ := cut(argument, "="); len(name) == 1 && len(given) > 0 {
		if a.places == nil {
			a.places = map[string]extent{}
		}
		a.places[name[0].text] = extentOf(given)
	}
}

// insideQuotes returns the text of an expression that is one string, plain or raw. For any other it is nowhere.
func insideQuotes(expression source.Span) source.Span {
	c := scan.Over(expression)
	c.While("rR")
	if !c.At(`"'`) {
		return source.Span{}
	}
	if inside := c.Quoted(); c.Done() {
		return inside
	}
	return source.Span{}
}
