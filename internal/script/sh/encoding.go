package sh

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"ldlens/internal/script"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

// checkEncoding reports what an editor put into the code that the shell does not forgive.
func (s *shell) checkEncoding() {
	c := s.code
	scan.ByteOrderMark(s, c.file)
	if !strings.Contains(c.text[:min(c.end+1, len(c.text))], "\r") {
		return
	}
	type returnsKey struct{ *program }
	for _, mistake := range source.Derive(c.file, returnsKey{c.program}, c.carriageReturns) {
		s.Mistake(mistake)
	}
}

func (c *code) carriageReturns() []script.Mistake {
	inside := c.verbatimLineEnds()
	return scan.CarriageReturns(c.file, "the shell", func(line source.Span) bool {
		return line.Start > c.end || inside[line.Line()] || commentStart(line.Text(), line.Line()) < line.Len()
	})
}

// commentStart returns where a line's comment starts, or its length if it has none. A carriage return does no harm in one.
func commentStart(line string, number int) int {
	start := len(line) - len(strings.TrimPrefix(line, source.BOM))
	if number == 1 && strings.HasPrefix(line[start:], "#!") {
		return len(line)
	}
	for i := start; i < len(line); i++ {
		if line[i] == '#' && (i == start || line[i-1] == ' ' || line[i-1] == '\t') && quoteAt(line[:i]) == 0 {
			return i
		}
	}
	return len(line)
}

// verbatimLineEnds returns the lines that end inside quotes or a here-document.
func (c *code) verbatimLineEnds() map[int]bool {
	inside := map[int]bool{}
	mark := func(node syntax.Node) {
		start, end := offsets(node)
		for line := c.file.LineOf(start); line < c.file.LineOf(end); line++ {
			inside[line] = true
		}
	}
	for node := range c.nodes {
		switch n := node.(type) {
		case *syntax.SglQuoted, *syntax.DblQuoted:
			mark(n)
		case *syntax.Redirect:
			if n.Hdoc != nil {
				mark(n.Hdoc)
			}
		}
	}
	return inside
}
