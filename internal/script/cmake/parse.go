package cmake

import (
	"slices"
	"strings"
	"unicode"

	"ldlens/internal/script/block"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

var roles = map[string]block.Role{
	"if": block.Opens, "foreach": block.Opens, "while": block.Opens, "function": block.Opens, "macro": block.Opens, "block": block.Opens,
	"elseif": block.Continues, "else": block.Continues,
	"endif": block.Closes, "endforeach": block.Closes, "endwhile": block.Closes, "endfunction": block.Closes, "endmacro": block.Closes, "endblock": block.Closes,
}

// parse returns a file's commands, with their names in lower case. A line that is no command is passed over.
var parse = scan.PerFile(func(file *source.File) []*block.Statement {
	var list []*block.Statement
	c := scan.Over(scan.Body(file))
	for c.Skip(scan.Space, "#"); !c.Done(); c.Skip(scan.Space, "#") {
		name := c.Name()
		c.While(scan.Blanks)
		if name.Len() == 0 || !c.Accept("(") {
			c.Through("\n")
			continue
		}
		words := arguments(c)
		list = append(list, &block.Statement{Keyword: strings.ToLower(name.Text()), Words: words, Span: c.Since(name.Start)})
	}
	return block.Nest(list, roles)
})

// arguments reads up to a command's closing parenthesis. Inner parentheses are words.
func arguments(c *scan.Cursor) (words []source.Span) {
	for depth := 0; ; {
		c.Skip(scan.Space, "#")
		start := c.Start
		switch _, long := c.LongBracket(); {
		case long:
		case c.Done(), depth == 0 && c.Accept(")"):
			return words
		case c.Accept(")"):
			depth--
		case c.Accept("("):
			depth++
		case c.At(`"`):
			c.Quoted()
		default:
			unquoted(c)
		}
		words = append(words, c.Since(start))
	}
}

// unquoted reads an argument that does not start with a quote, though it may hold some.
func unquoted(c *scan.Cursor) {
	const stops = scan.Space + `()#\"`
	for c.Until(stops); c.At(`\"`); c.Until(stops) {
		if c.At(`"`) {
			c.Quoted()
		} else {
			c.Take(2)
		}
	}
}

// uses reports whether a file's commands have any of some names among their words, before an offset. Comments do not count.
func uses(file *source.File, before int, names ...string) bool {
	// Most files have none of them, which is quicker to see.
	mayHave := slices.ContainsFunc(names, func(name string) bool { return strings.Contains(file.Text[:before], name) })
	return mayHave && statementsUse(parse(file), before, names)
}

func statementsUse(statements []*block.Statement, before int, names []string) bool {
	hasName := func(text string) bool {
		words := strings.FieldsFunc(text, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) })
		return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(names, word) })
	}
	for s := range block.Walk(statements) {
		if s.Span.Start < before && (hasName(s.Keyword) || slices.ContainsFunc(s.Words, func(word source.Span) bool { return hasName(word.Text()) })) {
			return true
		}
	}
	return false
}
