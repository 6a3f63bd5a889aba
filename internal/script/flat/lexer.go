// Package flat is what the formats without control flow share: their quoting,
// their NAME=VALUE settings, and starting a program with no shell in between.
package flat

import (
	"ldlens/internal/env"
	"ldlens/internal/script"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

// A Lexer reads words under one format's rules.
type Lexer struct {
	Quotes string // the quotation marks
	Ends   string // the bytes that end a word outside quotes
	// AlwaysEscapes means that a backslash escapes inside single quotes too.
	AlwaysEscapes bool
	// Comments start the lines that are left out after a continued one.
	Comments string
	// SpacesLines means that a continuation stands for a space.
	SpacesLines bool
	// Special are the bytes at which Expand is called. It reads at least one byte.
	Special string
	Expand  func(c *scan.Cursor, quote byte) env.Value
}

// Word reads one word.
func (l Lexer) Word(c *scan.Cursor) script.Word {
	var value env.Value
	var quote byte
	start, stops := c.Start, l.Quotes+l.Ends+l.Special+`\`
	for !c.Done() && (quote != 0 || !c.At(l.Ends)) {
		switch at := c.Start; {
		case l.SpacesLines && quote == 0 && l.Ends != "" && l.continues(scan.Over(c.Span)):
			return script.Word{Value: value, Span: c.Since(start)}
		case l.continues(c):
			if l.SpacesLines {
				value = append(value, env.Computed(" ", c.Since(at))...)
			}
		case c.Peek() == quote && quote != 0:
			quote = 0
			c.Take(1)
		case quote == 0 && c.At(l.Quotes):
			quote = c.Take(1).Text()[0]
		case (quote != '\'' || l.AlwaysEscapes) && c.Accept(`\`):
			value = append(value, escape(c, at)...)
		case c.At(l.Special):
			value = append(value, l.Expand(c, quote)...)
		default:
			value = scan.Append(value, c.Take(1).Union(c.Until(stops)))
		}
	}
	return script.Word{Value: value, Span: c.Since(start)}
}

// escape reads what follows a backslash. Only the escapes on which all the formats agree are known.
func escape(c *scan.Cursor, start int) env.Value {
	if c.At("\"'\\$` ") {
		return env.Computed(c.Take(1).Text(), c.Since(start))
	}
	c.Take(1)
	return env.Opaque(c.Since(start))
}

// Words reads all the words of a span, which blanks and continued lines separate.
func (l Lexer) Words(span source.Span) (words []script.Word) {
	l.Ends = scan.Space
	for c := scan.Over(span); ; {
		c.While(scan.Space)
		for l.continues(c) {
			c.While(scan.Space)
		}
		if c.Done() {
			return words
		}
		words = append(words, l.Word(c))
	}
}

// continues reads a backslash that ends its line. In a format with such comments, it also reads blanks
// after the backslash, and the comments and empty lines that follow.
func (l Lexer) continues(c *scan.Cursor) bool {
	if l.Comments == "" {
		return c.Continuation()
	}
	ahead := *c
	if !ahead.Accept(`\`) {
		return false
	}
	ahead.While(scan.Blanks)
	found := ahead.Sees("\n")
	for ahead.Accept("\n") {
		*c = ahead
		ahead.While(scan.Blanks)
		if ahead.At(l.Comments) {
			ahead.Until("\n")
		}
	}
	return found
}

// Dollar returns an Expand for $NAME, ${NAME}, ${NAME:-default} and ${NAME:+other} outside single quotes.
// Assigning is the variable whose value is being read, if any.
func Dollar(e *script.Evaluator, assigning string) func(*scan.Cursor, byte) env.Value {
	return expander{e, assigning, 0}.expand
}

type expander struct {
	*script.Evaluator
	assigning string
	depth     int
}

func (x expander) expand(c *scan.Cursor, quote byte) env.Value {
	dollar := c.Take(1)
	switch {
	case quote == '\'':
		return env.Literal(dollar.Union(c.Until("'")))
	case c.At("("):
		c.Bracketed(')', true)
		return env.Opaque(c.Since(dollar.Start))
	case c.At("{"):
		inner, _ := c.Bracketed('}', true)
		return x.braced(scan.Over(inner), c.Since(dollar.Start))
	}
	if name := c.Name().Text(); name != "" {
		return x.Expand(name, c.Since(dollar.Start), x.assigning)
	}
	return env.Literal(dollar)
}

func (x expander) braced(c *scan.Cursor, at source.Span) env.Value {
	name := c.Name().Text()
	if c.Done() && name != "" {
		return x.Expand(name, at, x.assigning)
	}
	isDefault := c.Accept(":-")
	x.depth++
	if !isDefault && !c.Accept(":+") || x.depth > scan.MaxDepth {
		return env.Opaque(at)
	}
	value := script.Expansion(x.Lookup(name, at, true).Value, name, at, x.assigning)
	other := Lexer{Special: "$", Expand: x.expand}.Word(c).Value
	switch empty := value.Empty(); {
	case empty == env.Maybe && isDefault:
		return other.Doubted(at)
	case empty == env.Maybe:
		return env.Opaque(at)
	case (empty == env.Yes) == isDefault:
		return other
	case isDefault:
		return value
	}
	return nil
}
