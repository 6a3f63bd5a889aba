package listshell

import (
	"cmp"
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/script"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

// Words expands words as written. Assigning is the variable that they are for, if any.
func (sh *Shell) Words(spans []source.Span, assigning string) (words []script.Word) {
	for _, span := range spans {
		words = append(words, sh.Word(span, assigning)...)
		if len(words) > scan.MaxItems {
			return []script.Word{scan.Unknown(span)}
		}
	}
	return words
}

// Home reads a ~ and the user's name after it, and returns that home folder.
func (sh *Shell) Home(c *scan.Cursor) env.Value {
	tilde := c.Take(1)
	if user := c.Until("/"); user.Len() > 0 {
		return env.Opaque(tilde.Union(user))
	}
	return sh.Env.Get("HOME").Value.Expanded("HOME", tilde)
}

// Listed returns a list variable's items as an expansion at a span gives them.
func Listed(variable env.Variable, name string, at source.Span, assigning string) (words []script.Word) {
	if variable.Items == nil && variable.Set != env.No {
		return []script.Word{scan.Guessed(script.Expansion(variable.Value, name, at, assigning))}
	}
	for _, item := range variable.Items {
		words = append(words, script.Word{Value: script.Expansion(item, name, at, assigning), Span: at})
	}
	return words
}

// Folders returns a search path's entries as an expansion at a span gives them, one word for each.
func Folders(value env.Value, name string, at source.Span, assigning string) []script.Word {
	return scan.AllGuessed(scan.Items(script.Expansion(value, name, at, assigning)))
}

// SearchPath joins words into a search path, in which one that may be any number of folders is a Gap.
func SearchPath(words []script.Word) env.Value {
	items := scan.Values(words)
	for i, word := range words {
		if word.Many && len(word.Value) == 1 {
			items[i] = slices.Clone(word.Value)
			items[i][0].Kind = env.Gap
		}
	}
	return scan.List(items)
}

// SetItems makes a variable that has just been assigned a list of some words, if their number is known.
func (sh *Shell) SetItems(name string, words []script.Word) {
	variable := sh.Env.Get(name)
	const maxPartlyKnown = 100 // each item is merged at every branch
	_, known := variable.Value.Known()
	if !slices.ContainsFunc(words, scan.IsMany) && (known || len(words) < maxPartlyKnown) {
		variable.Items = scan.Values(words)
		sh.Env = sh.Env.With(name, variable)
	}
}

// Assignment returns the setting of a name to some words as written, which may be none. Its value is yet to be filled in.
func Assignment(statement, name source.Span, value []source.Span, syntax *env.Syntax) *env.Assignment {
	return &env.Assignment{Name: name.Text(), Span: statement, NameSpan: name, ValueSpan: cmp.Or(scan.Cover(value), name.After()), Syntax: syntax}
}

// Quote spells text for a place in a value. It refuses text that would need escapes, in which the shells differ.
func Quote(a *env.Assignment, at source.Span, text string) (string, bool) {
	needsEscapes := strings.ContainsAny(text, "\"'`$\\!%\r\n")
	if !scan.Plain(text) && scan.QuoteAt(a.ValueSpan, at) == 0 {
		text = `"` + text + `"`
	}
	return text, !needsEscapes
}

// QuoteItem is the Quote of a Syntax whose entries are words, none of which can be added inside another's quotes.
func QuoteItem(a *env.Assignment, at source.Span, text string) (string, bool) {
	quoted, ok := Quote(a, at, text)
	return quoted, ok && (at.Len() > 0 || scan.QuoteAt(a.ValueSpan, at) == 0)
}
