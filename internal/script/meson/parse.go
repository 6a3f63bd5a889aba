package meson

import (
	"ldlens/internal/env"
	"ldlens/internal/script/block"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

var roles = map[string]block.Role{
	"if": block.Opens, "elif": block.Continues, "else": block.Continues, "endif": block.Closes,
	"foreach": block.Opens, "endforeach": block.Closes,
}

// parse returns a file's statements. The keyword of each is its first name, and its one word is all that follows.
var parse = scan.PerFile(func(file *source.File) []*block.Statement {
	var list []*block.Statement
	for c := scan.Over(scan.Body(file)); skipSpace(c); {
		keyword := c.Name()
		skipStatement(c)
		list = append(list, &block.Statement{Keyword: keyword.Text(), Words: []source.Span{c.Since(keyword.End)}, Span: c.Since(keyword.Start)})
	}
	return block.Nest(list, roles)
})

// skipSpace reads past blanks, line ends and comments, and reports whether anything is left.
func skipSpace(c *scan.Cursor) bool {
	for c.While(scan.Space + `\`); c.At("#"); c.While(scan.Space + `\`) {
		c.Until("\n")
	}
	return !c.Done()
}

// skipStatement reads up to the first line end that is outside all brackets and strings.
func skipStatement(c *scan.Cursor) {
	for depth := 0; ; {
		c.Until("'#\n\\([{)]}")
		switch {
		case c.Done(), c.At("\n") && depth <= 0:
			return
		case c.Continuation():
		case c.At("'"):
			readString(c)
		case c.At("#"):
			c.Until("\n")
		case c.Accept("("), c.Accept("["), c.Accept("{"):
			depth++
		case c.Accept(")"), c.Accept("]"), c.Accept("}"):
			depth--
		default:
			c.Take(1)
		}
	}
}

// readString reads a string, and returns its value. Between three quotes, a backslash is only text.
func readString(c *scan.Cursor) env.Value {
	if c.Accept("'''") {
		return env.Literal(c.Through("'''"))
	}
	return scan.Unescape(c.Quoted())
}
