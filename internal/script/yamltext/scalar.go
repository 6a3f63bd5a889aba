package yamltext

import (
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"ldlens/internal/env"
	"ldlens/internal/script"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

const blockStyles = yaml.LiteralStyle | yaml.FoldedStyle

// start returns a cursor from the first byte of a node's content to the end of the file.
func (n Node) start() *scan.Cursor {
	line := n.file.Line(min(n.node.Line, n.file.LineOf(len(n.file.Text))))
	c := scan.Over(n.file.Span(max(line.Start, scan.Body(n.file).Start), len(n.file.Text)))
	for range n.node.Column - 1 {
		_, size := utf8.DecodeRuneInString(c.Text())
		c.Take(size)
	}
	for c.At("&!") {
		c.Until(scan.Space)
		c.While(scan.Space)
	}
	switch {
	case n.node.Style&blockStyles != 0:
		c.Through("\n")
	case n.node.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0:
		c.Take(1)
	}
	return c
}

// Word returns a scalar with the place of each of its bytes. Its span leaves out the quotes.
//
// The parser gives only the text and where it starts, so the two are walked side by side.
func (n Node) Word() script.Word {
	if n.node == nil {
		return script.Word{}
	}
	c, text := n.start(), n.Text()
	first, last := c.Start, c.Start
	var value env.Value
	for text != "" {
		at, size := n.step(c, text)
		if size == 0 && at.Len() == 0 { // the file has line breaks of another kind
			return script.Word{Value: env.Opaque(c.Since(first)), Span: c.Since(first)}
		}
		if at.Text() == text[:size] {
			value = scan.Append(value, at)
		} else if size > 0 {
			value = append(value, env.Computed(text[:size], at)...)
		}
		if len(value) == 0 {
			first = c.Start
		}
		text, last = text[size:], max(at.End, first)
	}
	return script.Word{Value: value, Span: n.file.Span(first, last)}
}

// step reads the source of the next stretch of a scalar's text, and returns it with the size of that stretch.
func (n Node) step(c *scan.Cursor, text string) (at source.Span, size int) {
	start, special := c.Start, "\r\n"
	switch {
	case n.node.Style&yaml.DoubleQuotedStyle != 0:
		if c.Continuation() {
			c.While(scan.Blanks)
			return c.Since(start), 0
		}
		if c.Accept(`\`) {
			c.Take(1 + hexDigits[c.Peek()])
			_, size = utf8.DecodeRuneInString(text)
			return c.Since(start), size
		}
		special += `\`
	case n.node.Style&yaml.SingleQuotedStyle != 0:
		if c.Accept("''") {
			return c.Since(start), 1
		}
		special += "'"
	}
	for rest := c.Text(); size < min(len(text), len(rest)) && rest[size] == text[size] && !strings.Contains(special, text[size:size+1]); {
		size++
	}
	if size > 0 {
		return c.Take(size), size
	}
	// What differs is indentation, or a line break that may be folded.
	blank := c.While(scan.Space)
	size = len(text) - len(strings.TrimLeft(text, scan.Space))
	if n.node.Style&yaml.DoubleQuotedStyle != 0 {
		size = min(size, max(strings.Count(blank.Text(), "\n")-1, min(strings.Count(blank.Text(), "\n"), 1)))
	}
	if size == len(text) {
		blank = blank.Before()
	}
	return blank, size
}

// hexDigits says how many follow the letter of an escape.
var hexDigits = map[byte]int{'x': 2, 'u': 4, 'U': 8}

// Escape spells text for a place inside the scalar. It is a script.Escape.
func (n Node) Escape(at source.Span, text string) (string, bool) {
	if n.node.Anchor != "" {
		return "", false // its aliases would change too, whatever they are used for
	}
	isOneLine := !strings.ContainsAny(text, "\r\n")
	switch style := n.node.Style; {
	case style&yaml.LiteralStyle != 0:
		body := n.start()
		body.While(scan.Space)
		return strings.ReplaceAll(strings.ReplaceAll(text, "\r", ""), "\n", n.file.Newline()+body.Before().Indent()), true
	case style&yaml.FoldedStyle != 0:
		return text, isOneLine
	case style&yaml.SingleQuotedStyle != 0:
		return strings.ReplaceAll(text, "'", "''"), isOneLine
	case style&yaml.DoubleQuotedStyle != 0:
		return strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", "").Replace(text), true
	}
	joined := n.file.Text[max(at.Start-1, 0):at.Start] + text + n.file.Text[at.End:min(at.End+1, len(n.file.Text))]
	endsScalar := strings.Contains(joined[1:], ": ") || strings.Contains(joined, ":\n") || strings.Contains(joined, " #")
	startsOtherNode := at.Start == n.start().Start && strings.IndexAny(text, "\"'[]{}&*!|>%@`#") == 0
	return text, isOneLine && !endsScalar && !startsOtherNode && (!n.inFlow || !strings.ContainsAny(text, ",[]{}"))
}

// Replace returns the edit that puts text at a place inside the scalar, or nil if it cannot be written there.
func (n Node) Replace(at source.Span, text string) []source.Edit {
	if escaped, ok := n.Escape(at, text); ok {
		return at.Replace(escaped)
	}
	return nil
}

// Syntax returns how a fix is written in the scalar, for a reader that takes its text as it is.
func (n Node) Syntax(reader string) *env.Syntax {
	quote := func(_ *env.Assignment, at source.Span, text string) (string, bool) { return n.Escape(at, text) }
	return &env.Syntax{Reader: reader, Separator: ":", Quote: quote}
}

// CheckQuotes reports a path that starts with a quote, in a setting that no shell reads, and makes its value unknown.
func CheckQuotes(e *script.Evaluator, a *env.Assignment) {
	if role := env.About(a.Name).Role; role == env.Other || role == env.Option || strings.IndexAny(a.Value.String(), `"'`) != 0 {
		return
	}
	mistake := script.Mistake{Rule: "literal-quotes", Span: a.ValueSpan, Message: "no shell reads this setting, so the quotes become part of " + a.Name}
	quote, text := a.Value.String()[:1], a.ValueSpan.Text()
	if inside := strings.Trim(text, quote); text == quote+inside+quote {
		mistake.Title, mistake.Edits = "Remove the quotes", a.ValueSpan.Replace(inside)
	}
	e.Mistake(mistake)
	a.Value = env.Opaque(a.ValueSpan)
}
