package scan

import (
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/script"
	"ldlens/internal/source"
)

// Append adds source text to a value that is being built, as part of its last piece if the two touch.
func Append(value env.Value, at source.Span) env.Value {
	if at.Len() == 0 {
		return value
	}
	if n := len(value) - 1; n >= 0 && value[n].Var == "" && value[n].By == nil && value[n].Origin.File == at.File &&
		value[n].Origin.End == at.Start && value[n].Verbatim() {
		value[n] = env.Literal(value[n].Origin.Union(at))[0]
		return value
	}
	return append(value, env.Literal(at)...)
}

// Contains says whether a list holds a value.
func Contains(list []env.Value, value env.Value) env.Truth {
	found := env.No
	for _, item := range list {
		if _, known := item.Known(); known {
			found = found.Or(Equal(item, value))
		} else {
			found = found.Or(env.Maybe)
		}
	}
	return found
}

// Map returns what a function makes of a value's text, as written at a span. It is unknown if the value is.
func Map(value env.Value, at source.Span, function func(string) string) env.Value {
	if text, known := value.Known(); known {
		return env.Computed(function(text), at)
	}
	return env.Opaque(at)
}

// If returns one of two values. It is unknown, at a span, if the test is.
func If(test env.Truth, yes, no env.Value, at source.Span) env.Value {
	switch test {
	case env.Yes:
		return yes
	case env.No:
		return no
	}
	return env.Opaque(at)
}

// Bit returns a truth as the text 1 or 0.
func Bit(truth env.Truth, at source.Span) env.Value {
	return If(truth, env.Computed("1", at), env.Computed("0", at), at)
}

// Boolean returns a truth as the text true or false.
func Boolean(truth env.Truth, at source.Span) env.Value {
	return If(truth, env.Text("true"), env.Text("false"), at)
}

// Nonzero says whether a value is a number other than 0.
func Nonzero(value env.Value) env.Truth {
	if text, known := value.Known(); known && strings.Trim(text, "0123456789") == "" {
		return env.Is(strings.Trim(text, "0") != "")
	}
	return env.Maybe
}

// Split cuts a value at each of some characters.
func Split(value env.Value, separators string) (parts []env.Value) {
	for _, entry := range value.Split(separators) {
		parts = append(parts, entry.Value)
	}
	return parts
}

// Fields is Split without what is empty.
func Fields(value env.Value, separators string) []env.Value {
	return slices.DeleteFunc(Split(value, separators), func(field env.Value) bool { return field.Empty() == env.Yes })
}

// Items returns the entries of a search path.
func Items(value env.Value) []env.Value { return Split(value, ":") }

// List joins folders into a search path. A Gap among them brings its own separator.
func List(items []env.Value) env.Value {
	var list env.Value
	started := false
	for _, item := range items {
		gap := len(item) == 1 && item[0].Kind == env.Gap
		if started && !gap {
			list = append(list, env.Piece{Text: ":"})
		}
		list, started = append(list, item...), started || !gap
	}
	return list
}

// CutPrefix returns a value without some known text at its start.
func CutPrefix(value env.Value, prefix string) (env.Value, bool) {
	if len(value) > 0 && !sharePrefix(value[0].Text, prefix) || !strings.HasPrefix(value.String(), prefix) {
		return value, false
	}
	head, tail := value.Cut(len(prefix))
	return tail, Is(head, prefix)
}

// Values returns the values of some words.
func Values(words []script.Word) []env.Value {
	values := make([]env.Value, len(words))
	for i, word := range words {
		values[i] = word.Value
	}
	return values
}

// Unknown returns the word that stands for any number of unknown ones.
func Unknown(at source.Span) script.Word {
	return script.Word{Value: env.Opaque(at), Span: at, Many: true}
}

// Glob returns the files that a word matches, if that can be known. One that matches nothing gives none.
func Glob(e *script.Evaluator, word script.Word) (matches []script.Word) {
	pattern, known := e.Absolute(word.Value)
	if !known || e.Effects().Level == script.OtherMachine || strings.Contains(pattern, "**") {
		return []script.Word{Unknown(word.Span)}
	}
	folder := strings.TrimSuffix(pattern, word.Value.String())
	for _, name := range e.View.Glob(pattern) {
		matches = append(matches, script.Word{Value: env.Computed(strings.TrimPrefix(name, folder), word.Span), Span: word.Span})
	}
	return matches
}

// Implied returns an assignment that the code at a span makes without spelling it out, so that no fix can change it.
func Implied(name string, value env.Value, at source.Span, reader string) *env.Assignment {
	return &env.Assignment{Name: name, Span: at, NameSpan: at, ValueSpan: at, Value: value, Syntax: &env.Syntax{Reader: reader}}
}

// Store keeps a front end's own variable, under a key that is not a name, so that it forks and merges with branches.
func Store(e *script.Evaluator, key string, value env.Value, at source.Span) {
	e.Env = e.Env.With(key, env.Variable{Value: e.Bounded(value, at), Set: env.Yes})
}

// MaxItems bounds the items of a list. A longer one counts as unknown.
const MaxItems = 4096

// IsMany reports whether a word may be none, or several.
func IsMany(word script.Word) bool { return word.Many }

// Guessed returns the word for a value that, if it is not known, may be any number of words.
func Guessed(value env.Value) script.Word {
	_, known := value.Known()
	return script.Word{Value: value, Span: value.Span(), Many: !known}
}

// AllGuessed returns the Guessed word for each of some values.
func AllGuessed(values []env.Value) (words []script.Word) {
	for _, value := range values {
		words = append(words, Guessed(value))
	}
	return words
}
