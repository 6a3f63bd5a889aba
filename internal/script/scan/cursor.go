// Package scan holds what the small front ends share: reading source by spans,
// building values from it, and the mistakes and fixes that every syntax has.
package scan

import (
	"iter"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/source"
)

// Blanks separate words. A carriage return is one, so that CRLF files read as clean ones.
const Blanks = " \t\r"

// Space is Blanks and the line feed.
const Space = Blanks + "\n"

// A Cursor is the part of a span that is still to be read.
type Cursor struct{ source.Span }

// Over returns a cursor at the start of a span.
func Over(span source.Span) *Cursor { return &Cursor{span} }

// Done reports whether nothing is left.
func (c *Cursor) Done() bool { return c.Start >= c.End }

// Peek returns the next byte, or 0 at the end.
func (c *Cursor) Peek() byte {
	if c.Done() {
		return 0
	}
	return c.File.Text[c.Start]
}

// At reports whether the next byte is one of a set.
func (c *Cursor) At(set string) bool { return !c.Done() && strings.IndexByte(set, c.Peek()) >= 0 }

// Sees reports whether some text comes next.
func (c *Cursor) Sees(text string) bool { return strings.HasPrefix(c.Text(), text) }

// Take reads a number of bytes, or all that are left.
func (c *Cursor) Take(size int) source.Span {
	taken := c.Slice(0, min(size, c.Len()))
	c.Start = taken.End
	return taken
}

// Accept reads some text if it comes next.
func (c *Cursor) Accept(text string) bool {
	if !c.Sees(text) {
		return false
	}
	c.Start += len(text)
	return true
}

// While reads bytes of a set.
func (c *Cursor) While(set string) source.Span {
	return c.Take(c.Len() - len(strings.TrimLeft(c.Text(), set)))
}

// Until reads up to a byte of a set, or to the end.
func (c *Cursor) Until(set string) source.Span { return c.upTo(strings.IndexAny(c.Text(), set)) }

// Through reads past some text, or to the end, and returns what came before it.
func (c *Cursor) Through(text string) source.Span {
	before := c.upTo(strings.Index(c.Text(), text))
	c.Accept(text)
	return before
}

func (c *Cursor) upTo(index int) source.Span {
	if index < 0 {
		index = c.Len()
	}
	return c.Take(index)
}

// Name reads a variable's name, which may be empty.
func (c *Cursor) Name() source.Span { return c.Take(len(env.NamePrefix(c.Text()))) }

// Since returns what has been read from an offset on.
func (c *Cursor) Since(start int) source.Span { return c.File.Span(start, c.Start) }

// Continuation reads a backslash that ends its line, and the line ending.
func (c *Cursor) Continuation() bool { return c.Accept("\\\n") || c.Accept("\\\r\n") }

// Bracketed reads from an opening bracket past its partner, and returns what lies between.
// If escapes is set, a backslash hides the byte after it.
func (c *Cursor) Bracketed(closing byte, escapes bool) (inner source.Span, closed bool) {
	opening := c.Peek()
	start := c.Take(1).End
	for depth := 1; !c.Done(); c.Take(1) {
		switch next := c.Peek(); {
		case next == '\\' && escapes:
			c.Take(1)
		case next == closing:
			depth--
			if depth == 0 {
				return c.File.Span(start, c.Take(1).Start), true
			}
		case next == opening:
			depth++
		}
	}
	return c.Since(start), false
}

// Quoted reads from a quotation mark past the next that has no backslash before it, and returns what lies between.
func (c *Cursor) Quoted() source.Span {
	quote := c.Take(1)
	stops := quote.Text() + `\`
	for c.Until(stops); c.At(`\`); c.Until(stops) {
		c.Take(2)
	}
	return quote.After().Union(c.Take(1).Before())
}

// LongBracket reads text in [[ ]] or [=[ ]=], as Lua and CMake write it, if that comes next.
func (c *Cursor) LongBracket() (source.Span, bool) {
	ahead := *c
	if !ahead.Accept("[") {
		return source.Span{}, false
	}
	level := ahead.While("=").Text()
	if !ahead.Accept("[") {
		return source.Span{}, false
	}
	*c = ahead
	return c.Through("]" + level + "]"), true
}

// Body returns a file's text without its byte-order mark.
func Body(file *source.File) source.Span {
	c := Over(file.Span(0, len(file.Text)))
	c.Accept(source.BOM)
	return c.Span
}

// Lines yields the lines of a span, without their endings, and with those that end in a backslash joined to the next.
func Lines(span source.Span) iter.Seq[source.Span] {
	return func(yield func(source.Span) bool) {
		for c := Over(span); !c.Done(); c.Through("\n") {
			if !yield(c.Line()) {
				return
			}
		}
	}
}

// Line reads up to the end of the line, and of those that a backslash joins to it. It leaves the last line ending.
func (c *Cursor) Line() source.Span {
	ahead := *c
	last := trimReturn(ahead.Through("\n"))
	for !ahead.Done() && continues(last.Text()) {
		last = trimReturn(ahead.Through("\n"))
	}
	return c.Take(last.End - c.Start)
}

func continues(line string) bool { return (len(line)-len(strings.TrimRight(line, `\`)))%2 == 1 }

func trimReturn(line source.Span) source.Span {
	return line.Slice(0, len(strings.TrimSuffix(line.Text(), "\r")))
}

// Trim returns a span without the space at its ends.
func Trim(span source.Span) source.Span {
	c := Over(span)
	c.While(Space)
	return c.Slice(0, len(strings.TrimRight(c.Text(), Space)))
}

// Cut splits a span round the first separator.
func Cut(span source.Span, separator string) (before, after source.Span, found bool) {
	c := Over(span)
	before = c.Through(separator)
	return before, c.Span, before.End < c.Start
}

// Cover returns the span from the first of some spans to the last, or nowhere if there are none.
func Cover(spans []source.Span) source.Span {
	if len(spans) == 0 {
		return source.Span{}
	}
	return spans[0].Union(spans[len(spans)-1])
}

// Token reads an operator or a whole keyword, if it comes next.
func (c *Cursor) Token(token string) bool {
	name := env.NamePrefix(c.Text())
	return (name == "" || name == token) && c.Accept(token)
}

// Skip reads bytes of a set, and comments that run to the end of their line or are in a LongBracket.
func (c *Cursor) Skip(set, comment string) {
	for c.While(set); c.Accept(comment); c.While(set) {
		if _, long := c.LongBracket(); !long {
			c.Through("\n")
		}
	}
}
