package cargo

import (
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

// An instruction is a line that a build script prints for cargo, such as cargo:rustc-link-lib=z.
type instruction struct {
	name  string
	value env.Value
	span  source.Span // the call of println!
	// conditional means that it stands in a block inside main, in another function, or under an attribute.
	conditional bool
}

// instructionsOf returns what a build script prints about linking. What it fills into a line is unknown.
var instructionsOf = scan.PerFile(func(file *source.File) (found []instruction) {
	var function, previous string
	depth, attributed := 0, false
	for c := scan.Over(scan.Body(file)); skipSpace(c); {
		token := readToken(c)
		switch text := token.Text(); {
		case text == "{":
			depth++
		case text == "}":
			depth, attributed = depth-1, false
		case text == "#" || text == ";":
			attributed = text == "#"
		case previous == "fn":
			function = text
		case text == "println" && c.Accept("!("):
			i, isForLinker := readInstruction(c)
			i.span, i.conditional = c.Since(token.Start), depth != 1 || function != "main" || attributed
			if isForLinker {
				found = append(found, i)
			}
		}
		previous = token.Text()
	}
	return found
})

func skipSpace(c *scan.Cursor) bool {
	for {
		c.While(scan.Space)
		switch {
		case c.Accept("//"):
			c.Until("\n")
		case c.Accept("/*"):
			c.Through("*/")
		default:
			return !c.Done()
		}
	}
}

// readToken reads a string, a character, a name or one byte.
func readToken(c *scan.Cursor) source.Span {
	start := c.Start
	if _, isString := readString(c); isString {
		return c.Since(start)
	}
	switch text := c.Text(); {
	case c.Accept(`'\`):
		c.Take(1)
		c.Through("'")
	case len(text) > 2 && text[0] == '\'' && text[2] == '\'':
		c.Take(len("'x'"))
	case c.Name().Len() == 0:
		c.Take(1)
	}
	return c.Since(start)
}

func readString(c *scan.Cursor) (env.Value, bool) {
	if c.At(`"`) {
		return scan.Unescape(c.Quoted()), true
	}
	raw := *c
	if !raw.Accept("r") {
		return nil, false
	}
	hashes := raw.While("#").Text()
	if !raw.Accept(`"`) {
		return nil, false
	}
	*c = raw
	return env.Literal(c.Through(`"` + hashes)), true
}

// readInstruction reads the arguments of println!, and past the parenthesis after them.
func readInstruction(c *scan.Cursor) (instruction, bool) {
	skipSpace(c)
	template, _ := readString(c)
	for depth := 1; depth > 0 && skipSpace(c); {
		switch readToken(c).Text() {
		case "(":
			depth++
		case ")":
			depth--
		}
	}
	line := format(template)
	prefix, _, _ := strings.Cut(line.String(), "=")
	rest, forCargo := strings.CutPrefix(prefix, "cargo:")
	name, forRustc := strings.CutPrefix(strings.TrimPrefix(rest, ":"), "rustc-")
	value, hasValue := scan.CutPrefix(line, prefix+"=")
	return instruction{name: name, value: value}, forCargo && forRustc && hasValue
}

// format returns what a format string prints.
func format(template env.Value) (line env.Value) {
	for _, piece := range template {
		if !piece.Verbatim() {
			line = append(line, piece)
			continue
		}
		for c := scan.Over(piece.Origin); !c.Done(); {
			line = scan.Append(line, c.Until("{}"))
			start := c.Start
			switch {
			case c.Done():
			case c.Accept("{{"), c.Accept("}}"):
				line = append(line, env.Computed(c.Since(start+1).Text(), c.Since(start))...)
			default:
				c.Through("}")
				line = append(line, env.Opaque(c.Since(start))...)
			}
		}
	}
	return line
}
