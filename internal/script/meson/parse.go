package meson

import (
	"ldlens/internal/script/block"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

var roles = map[string]block.Role{
	"if": block.Opens, "elif": block.Continues, "else": block.Continues, "endif": block.Closes,
	"foreach": block.Opens, "endforeach": block.Closes,
}

type parseKey struct{}

// parse returns a file's statements. The keyword of each is its first name, and its one word is all that follows.
func parse(file *source.File) []*block.Statement {
	return source.Derive(file, parseKey{}, func() []*block.Statement {
		var list []*block.Statement
		for c := scan.Over(scan.Body(file)); skipSpace(c); {
			keyword := c.Name()
			skipStatement(c)
			list = append(list, &block.Statement{Keyword: keyword.Text(), Words: []source.Span{c.Since(keyword.End)}, Span: c.Since(keyword.Start)})
		}
		return block.Nest(list, roles)
	})
}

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
		default:
			switch c.Take(1).Text() {
			case "(", "[", "{":
				depth++
			case ")", "]", "}":
				depth--
			}
		}
	}
}

// readString reads a string, and returns what is inside its quotes. Raw means that a backslash in it is only text.
func readString(c *scan.Cursor) (inside source.Span, raw bool) {
	if c.Accept("'''") {
		return c.Through("'''"), true
	}
	return c.Quoted(), false
}
