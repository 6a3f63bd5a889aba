package fish

import (
	"strings"

	"ldlens/internal/script/block"
	"ldlens/internal/script/listshell"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

var roles = map[string]block.Role{
	"if": block.Opens, "for": block.Opens, "while": block.Opens, "switch": block.Opens, "begin": block.Opens, "function": block.Opens,
	"else": block.Continues, "case": block.Continues, "end": block.Closes,
}

const operators = ";\n&|<>"

var parse = scan.PerFile(func(file *source.File) []*block.Statement { return statements(scan.Body(file)) })

var joins = map[string]block.Join{"and": block.And, "or": block.Or}

func isOperator(token string) bool {
	return strings.Contains(operators, token[:1]) || isRedirection(token)
}

func statements(code source.Span) []*block.Statement {
	var list []*block.Statement
	for _, s := range listshell.Statements(tokens(code), isOperator) {
		if join := joins[s.Keyword]; join != block.Always && len(s.Words) > 0 {
			s = s.Rest(0)
			s.Join = join
		}
		list = append(list, s)
		// A block may be a condition, and its first command may follow begin on the same line.
		for from := innerStatement(s); from >= 0; from = innerStatement(s) {
			head := s
			s = head.Rest(from)
			head.Words, list = head.Words[:from], append(list, s)
		}
	}
	return block.Nest(list, roles)
}

// innerStatement returns the index of the word at which another statement starts, or -1.
func innerStatement(s *block.Statement) int {
	for i, word := range s.Words {
		switch text := word.Text(); {
		case s.Keyword == "begin":
			return 0
		case s.Keyword != "if" && s.Keyword != "else" && s.Keyword != "while" && s.Keyword != "not":
			return -1
		case text == "begin":
			return i
		case text != "not" && text != "if":
			return -1
		}
	}
	return -1
}

func isRedirection(text string) bool {
	return len(text) > 1 && text[0] >= '0' && text[0] <= '9' && text[1] == '>'
}

func tokens(code source.Span) []source.Span {
	tokens := make([]source.Span, 0, code.Len()/4)
	for c := scan.Over(code); ; {
		c.While(scan.Blanks)
		switch {
		case c.Done():
			return tokens
		case c.Continuation():
			for c.While(scan.Blanks); c.At("#"); c.While(scan.Blanks) {
				c.Through("\n")
			}
		case c.At("#"):
			c.Until("\n")
		case c.At(";\n"):
			tokens = append(tokens, c.Take(1))
		case isOperator(c.Text()):
			tokens = append(tokens, c.Take(1).Union(c.While("&|<>")))
		default:
			tokens = append(tokens, wordAt(c))
		}
	}
}

func wordAt(c *scan.Cursor) source.Span {
	start := c.Start
	for !c.Done() && !c.At(scan.Space+operators) {
		switch {
		case c.At(`"'`):
			c.Quoted()
		case c.Continuation():
		case c.At(`\`):
			c.Take(2)
		case c.At("("):
			substitution(c)
		case c.At("{") && c.Start > start, c.Sees("{$"):
			c.Bracketed('}', true)
		default:
			c.Take(1)
			c.Until(scan.Space + operators + `"'\({`)
		}
	}
	return c.Since(start)
}

// substitution reads a command substitution, and returns its code.
func substitution(c *scan.Cursor) source.Span {
	start := c.Take(1).End
	for depth := 1; !c.Done(); {
		c.Until(`()"'\#`)
		switch {
		case c.Accept("#"):
			if strings.ContainsAny(c.File.Text[c.Start-2:c.Start-1], scan.Space) {
				c.Until("\n")
			}
		case c.At(`"'`):
			c.Quoted()
		case c.At(`\`):
			c.Take(2)
		case c.Accept("("):
			depth++
		case c.Accept(")"):
			depth--
			if depth == 0 {
				return c.File.Span(start, c.Start-1)
			}
		}
	}
	return c.Since(start)
}
