package scan

import (
	"fmt"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/script"
	"ldlens/internal/source"
)

// MaxDepth bounds the nesting of blocks, brackets and calls.
const MaxDepth = 100

// A Depth counts how far a front end has recursed.
type Depth int

// Enter goes one level down and spends a step, or reports that it may not. Leave undoes it if it did.
func (d *Depth) Enter(e *script.Evaluator, at source.Span) bool {
	if *d == MaxDepth {
		e.Limit(at.Before(), fmt.Sprintf("this nests more than %d deep, so it is not followed", MaxDepth))
		e.Opaque(at)
		return false
	}
	if !e.Spend(at) {
		return false
	}
	*d++
	return true
}

// Leave goes one level up.
func (d *Depth) Leave() { *d-- }

// WellKnown reports whether a variable means something to a loader or a common tool.
// The values of others may be secrets, and never go into a message.
func WellKnown(name string) bool { return env.About(name).Name != "" }

// Plain reports whether text needs no quoting in any syntax.
func Plain(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool {
		return r < 0x80 && !env.InName(r) && !strings.ContainsRune("/.-+:@", r)
	})
}

// QuoteAt returns the quotation mark that is open at a place inside some source, or 0.
func QuoteAt(within, at source.Span) (quote byte) {
	if !within.Contains(at) {
		return 0
	}
	quote, _ = OpenQuote(within.File.Text[within.Start:at.Start])
	return quote
}

// OpenQuote returns the quotation mark that is open at the end of some text, or 0, and where it opened.
func OpenQuote(text string) (quote byte, start int) {
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && quote != '\'':
			i++
		case c == quote:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			quote, start = c, i
		}
	}
	return quote, start
}

// AsItIs is the Quote of a Syntax in which quotes cannot open in the middle of a value. It refuses text that would need them.
func AsItIs(a *env.Assignment, at source.Span, text string) (string, bool) {
	return text, Plain(strings.ReplaceAll(text, ",", "")) || QuoteAt(a.ValueSpan, at) != 0 && Plain(strings.ReplaceAll(text, " ", ""))
}

// Unquoted is the Quote of a Syntax that has no quotes, and keeps spaces.
func Unquoted(_ *env.Assignment, _ source.Span, text string) (string, bool) {
	return text, Plain(strings.ReplaceAll(text, " ", ""))
}

// Expander returns the Expand of a Syntax that expands a variable, named between two texts, outside single quotes.
func Expander(before, after string) func(*env.Assignment, source.Span, string) []source.Edit {
	return func(a *env.Assignment, at source.Span, name string) []source.Edit {
		if QuoteAt(a.ValueSpan, at) != '\'' {
			return at.Replace(before + name + after)
		}
		text := at.File.Text
		opening := strings.LastIndexByte(text[:at.Start], '\'')
		closing := at.End + strings.IndexByte(text[at.End:], '\'')
		if closing < at.End || strings.ContainsAny(text[opening:closing], "\"\\`") {
			return nil
		}
		return []source.Edit{{Span: at.File.Span(opening, opening+1), Text: `"`}, {Span: at, Text: before + name + after}, {Span: at.File.Span(closing, closing+1), Text: `"`}}
	}
}

// KeepOld returns the KeepOld of a Syntax in which a variable is expanded by its name between two texts.
func KeepOld(before, after string) func(*env.Assignment) []source.Edit {
	return func(a *env.Assignment) []source.Edit {
		end := a.ValueSpan.After()
		if text := a.ValueSpan.Text(); strings.HasSuffix(text, `"`) {
			end = a.ValueSpan.Slice(len(text)-1, len(text)-1)
		}
		return end.Replace(":" + before + a.Name + after)
	}
}

// InsertLine returns the edit that adds a line, with the same indentation, above the one on which a span starts.
func InsertLine(above source.Span, text string) []source.Edit {
	line := above.File.Line(above.Line())
	line.Start = max(line.Start, Body(above.File).Start)
	return line.Before().Replace(above.Indent() + text + above.File.Newline())
}

// StartsLine reports whether only blanks come before a span on its line.
func StartsLine(span source.Span) bool { return strings.Trim(span.Lead(), Blanks+source.BOM) == "" }

// Rename returns the mistake whose repair puts other text in place of a span.
func Rename(rule string, at source.Span, text, message string) script.Mistake {
	return script.Mistake{Rule: rule, Span: at, Message: message, Title: "Write " + strings.TrimSpace(text), Edits: at.Replace(text)}
}

// Misassigned reports an = after the name among the words of a command such as setenv, and whether there is one.
func Misassigned(e *script.Evaluator, command string, words []source.Span) bool {
	c := Over(Cover(words))
	name := c.Name()
	spaced := c.While(Blanks).Len() > 0
	if name.Len() == 0 || !c.Accept("=") || spaced && !WellKnown(name.Text()) {
		return false
	}
	c.While(Blanks)
	e.Mistake(script.Mistake{
		Rule: "foreign-syntax", Span: c.Since(name.Start), Message: name.Text() + " does not get this value: " + command + " takes a name and a value, with no =",
		Title: "Put a space in place of =", Edits: c.Since(name.End).Replace(" "),
	})
	e.Forget(name.Text(), name)
	return true
}
