package scan

import (
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/source"
)

// Unescape returns the value of what is inside the quotes of a string in which \\, \' and \" stand for one character.
// An escape by a letter or a digit is unknown, and any other backslash stays.
func Unescape(inside source.Span) (value env.Value) {
	for c := Over(inside); !c.Done(); {
		value = Append(value, c.Until(`\`))
		escape := c.Take(2)
		switch {
		case escape.Len() < 2:
			value = Append(value, escape)
		case strings.ContainsAny(escape.Text()[1:], `\'"`):
			value = append(value, env.Computed(escape.Text()[1:], escape)...)
		case env.IsName("_" + escape.Text()[1:]):
			value = append(value, env.Opaque(escape)...)
		default:
			value = Append(value, escape)
		}
	}
	return value
}

// Substitute returns a value with each @NAME@ that is written in it replaced by what a function gives for the name.
func Substitute(template env.Value, fill func(name source.Span) env.Value) (value env.Value) {
	for _, piece := range template {
		if !piece.Verbatim() || !strings.Contains(piece.Text, "@") {
			value = append(value, piece)
			continue
		}
		for c := Over(piece.Origin); !c.Done(); {
			value = Append(value, c.Until("@"))
			mark := c.Take(1)
			name := c.Take(len(env.NamePrefix("_"+c.Text())) - 1)
			if name.Len() > 0 && c.Accept("@") {
				value = append(value, fill(name)...)
			} else {
				value = Append(value, mark.Union(name))
			}
		}
	}
	return value
}
