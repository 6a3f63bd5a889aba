package makefile

import (
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/script/block"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

// The keywords of statements that have none in the file.
const (
	recipeLine = "recipe line"
	otherLine  = "other line"
)

var roles = map[string]block.Role{
	"if":   block.Opens, // Automake's
	"ifeq": block.Opens, "ifneq": block.Opens, "ifdef": block.Opens, "ifndef": block.Opens, "else": block.Continues, "endif": block.Closes,
}

// parse returns a makefile's lines. A directive's one word is what follows its keyword, and a define's second is its body.
var parse = scan.PerFile(func(file *source.File) []*block.Statement {
	var list []*block.Statement
	var define *block.Statement
	inRule, depth := false, 0
	for line := range scan.Lines(scan.Body(file)) {
		s := statement(line, inRule && define == nil)
		switch {
		case define != nil:
			depth += map[string]int{"define": 1, "endef": -1}[s.Keyword]
			if depth == 0 {
				define = nil
			} else {
				define.Words[1] = define.Words[1].Union(line)
			}
			continue
		case s.Span.Len() == 0:
			continue
		case s.Keyword == "define":
			define, depth, inRule = s, 1, false
			s.Words = append(s.Words, source.Span{})
		case s.Keyword == otherLine:
			_, operator, _ := cutOperator(s.Span)
			inRule = strings.HasSuffix(operator.Text(), ":") || operator.Len() == 0 && inRule
		}
		list = append(list, s)
	}
	return block.Nest(list, roles)
})

func statement(line source.Span, inRule bool) *block.Statement {
	if inRule && strings.HasPrefix(line.Text(), "\t") {
		return &block.Statement{Keyword: recipeLine, Span: scan.Trim(line)}
	}
	c := scan.Over(line)
	c.While(scan.Blanks)
	c.Span = outside(c, "#")
	s := &block.Statement{Keyword: otherLine, Span: c.Span}
	keyword := c.Until(scan.Blanks + "(")
	if text := keyword.Text(); (text == "export" || text == "override") && strings.HasPrefix(scan.Trim(c.Span).Text(), "define ") {
		c.While(scan.Blanks)
		keyword = c.Until(scan.Blanks)
	}
	rest := scan.Trim(c.Span)
	isDirective := roles[keyword.Text()] != block.Plain || slices.Contains([]string{"define", "endef", "include", "-include", "sinclude", "vpath", "undefine"}, keyword.Text())
	if keyword.Text() == "if" {
		isDirective = env.IsName(strings.TrimPrefix(rest.Text(), "!")) // any other is the shell's
	}
	if before, operator, _ := cutOperator(rest); isDirective && (before.Len() > 0 || operator.Len() == 0) {
		s.Keyword, s.Words = keyword.Text(), []source.Span{rest}
	}
	return s
}

// outside reads up to a byte of a set that is in no variable reference, and has no backslash before it.
func outside(c *scan.Cursor, set string) source.Span {
	start := c.Start
	for c.Until(set + `$\`); c.At(`$\`); c.Until(set + `$\`) {
		skipEscaped(c)
	}
	return c.Since(start)
}

// skipEscaped reads a $ or a backslash, and the reference or the byte after it.
func skipEscaped(c *scan.Cursor) {
	if c.Take(1).Text() == "$" && c.At("({") {
		c.Bracketed(closer(c.Peek()), false)
	} else {
		c.Take(1)
	}
}

func closer(opening byte) byte {
	if opening == '{' {
		return '}'
	}
	return ')'
}

// cutOperator splits a line round its first assignment operator, or the colon of a rule. The operator is empty if there is neither.
func cutOperator(line source.Span) (before, operator, after source.Span) {
	c := scan.Over(line)
	before = outside(c, ":=")
	if c.At("=") && before.Len() > 0 && strings.ContainsAny(before.Text()[before.Len()-1:], "+?!") {
		before.End--
	}
	c.While(":")
	c.Accept("=")
	operator = c.Since(before.End)
	for c.While(scan.Blanks); c.Continuation(); {
		c.While(scan.Blanks)
	}
	return scan.Trim(before), operator, c.Span
}

// arguments splits a function's arguments at its commas, into at most a number of them.
func arguments(text source.Span, most int) (args []source.Span) {
	c := scan.Over(text)
	for start := c.Start; ; {
		outside(c, ",(")
		switch {
		case c.At("("):
			c.Bracketed(')', false)
		case c.Done() || len(args)+1 == most:
			return append(args, text.File.Span(start, text.End))
		default:
			args = append(args, c.Since(start))
			start = c.Take(1).End
		}
	}
}
