package csh

import (
	"strings"

	"ldlens/internal/script/block"
	"ldlens/internal/script/listshell"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

var roles = map[string]block.Role{
	"if then": block.Opens, "foreach": block.Opens, "while": block.Opens, "switch": block.Opens,
	"else": block.Continues, "case": block.Continues, "default:": block.Continues,
	"endif": block.Closes, "end": block.Closes, "endsw": block.Closes,
}

var parse = scan.PerFile(func(file *source.File) []*block.Statement { return statements(tokens(scan.Body(file))) })

const operators = ";&|<>"

// statements groups tokens. Inside parentheses an operator is a word.
func statements(tokens []source.Span) []*block.Statement {
	depth := 0
	list := listshell.Statements(tokens, func(token string) bool {
		switch token {
		case "(":
			depth++
		case ")":
			depth = max(depth-1, 0)
		case "\n":
			depth = 0
		}
		return depth == 0 && strings.ContainsAny(token[:1], operators+"\n")
	})
	for i, s := range list {
		if last := len(s.Words) - 1; s.Keyword == "if" && last >= 0 && s.Words[last].Text() == "then" {
			s.Keyword, s.Words = "if then", s.Words[:last]
		}
		// && binds more tightly than ||, and a one-line if takes only the first command.
		if s.Join == block.And && i > 0 && list[i-1].Join >= block.Or {
			s.Join = block.Perhaps
		}
	}
	return block.Nest(list, roles)
}

func tokens(body source.Span) []source.Span {
	tokens, hereDocument := make([]source.Span, 0, body.Len()/4), ""
	for c := scan.Over(body); ; {
		c.While(scan.Blanks)
		switch {
		case c.Done():
			return tokens
		case c.Continuation():
		case c.At("#"):
			c.Until("\n")
		case c.At("\n"):
			tokens = append(tokens, c.Take(1))
			for hereDocument != "" {
				if line := c.Through("\n"); c.Done() || strings.Trim(line.Text(), "\r'\"\\") == hereDocument {
					hereDocument = ""
				}
			}
		case c.At("();"):
			tokens = append(tokens, c.Take(1))
		case c.At(operators):
			tokens = append(tokens, c.While("&|<>!"))
		default:
			word := wordAt(c)
			if len(tokens) > 0 && tokens[len(tokens)-1].Text() == "<<" {
				hereDocument = strings.Trim(word.Text(), `'"\`)
			}
			tokens = append(tokens, word)
		}
	}
}

func wordAt(c *scan.Cursor) source.Span {
	start := c.Start
	for !c.Done() && !c.At(scan.Space+operators+"()#") && !c.Sees("\\\n") && !c.Sees("\\\r\n") {
		switch {
		case c.At(`\`), c.Sees("$#"), c.Sees("$<"):
			c.Take(2)
		case c.Accept("${#"):
		case c.At("\"'`"):
			quote := c.Take(1).Text()
			for c.Until(quote + "\n\\"); c.At(`\`); c.Until(quote + "\n\\") {
				if !c.Continuation() {
					c.Take(1)
				}
			}
			c.Accept(quote)
		default:
			c.Take(1)
			c.Until(scan.Space + operators + "()#\\$\"'`")
		}
	}
	return c.Since(start)
}
