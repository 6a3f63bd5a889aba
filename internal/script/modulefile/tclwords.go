package modulefile

import (
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/script"
	"ldlens/internal/script/block"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

type tclKey struct{ start, end int }

// parseTcl splits a script into commands, and those into words as written.
func parseTcl(code source.Span) []*block.Statement {
	return source.Derive(code.File, tclKey{code.Start, code.End}, func() (commands []*block.Statement) {
		for c := scan.Over(code); !c.Done(); c.Take(1) {
			var words []source.Span
			for c.While(scan.Blanks); !c.Done() && !c.At(";\n"); c.While(scan.Blanks) {
				switch {
				case c.Continuation():
				case c.At("#") && words == nil:
					c.Line()
				default:
					words = append(words, tclWord(c, scan.Space+";"))
				}
			}
			if words != nil {
				commands = append(commands, block.New(words))
			}
		}
		return commands
	})
}

// tclWord reads one word, which unless it is quoted ends at a byte of a set.
func tclWord(c *scan.Cursor, ends string) source.Span {
	start := c.Start
	if c.At("{") {
		c.Bracketed('}', true)
		return c.Since(start)
	}
	quoted := c.Accept(`"`)
	if quoted {
		ends = `"`
	}
	for !c.Done() && !c.At(ends) && (quoted || !c.Sees("\\\n") && !c.Sees("\\\r")) {
		switch {
		case c.At("["):
			c.Bracketed(']', true)
		case c.At(`\`):
			c.Take(2)
		default:
			c.Take(1)
		}
	}
	if quoted || c.Start == start {
		c.Take(1)
	}
	return c.Since(start)
}

// unwrap returns a word without its braces or quotes.
func unwrap(word source.Span) source.Span {
	if text := word.Text(); len(text) >= 2 && (text[0] == '{' || text[0] == '"') {
		return word.Slice(1, len(text)-1)
	}
	return word
}

func (t *tcl) word(word source.Span) script.Word {
	if strings.HasPrefix(word.Text(), "{") {
		return script.Word{Value: env.Literal(unwrap(word)), Span: word}
	}
	var value env.Value
	for c := scan.Over(unwrap(word)); !c.Done(); {
		value = scan.Append(value, c.Until(`\$[`))
		switch start := c.Start; {
		case c.At("["):
			inner, _ := c.Bracketed(']', true)
			value = append(value, t.substitute(inner, c.Since(start))...)
		case c.At("$"):
			value = append(value, t.variable(c)...)
		case c.Accept(`\`) && c.At(`$[]"\{} ;`):
			value = append(value, env.Computed(c.Take(1).Text(), c.Since(start))...)
		case c.Start > start:
			value = append(value, env.Opaque(c.Since(start))...)
		}
	}
	return script.Word{Value: t.Bounded(value, word), Span: word}
}

func (t *tcl) variable(c *scan.Cursor) env.Value {
	start := c.Take(1).Start
	c.Accept("::")
	name := c.Name().Text()
	switch {
	case name == "" && c.At("{"):
		inner, _ := c.Bracketed('}', false)
		name = inner.Text()
	case name == "":
		return env.Literal(c.Since(start))
	case c.At("("):
		index, _ := c.Bracketed(')', false)
		name += "(" + index.Text() + ")"
	}
	at := c.Since(start)
	if variable, ok := environmentName(name); ok {
		return t.Expand(variable, at, "")
	}
	local, seen := t.Env.Lookup(t.local(name))
	if !seen && (scan.WellKnown(name) || t.Env.Get(name).By != nil) && !t.unread {
		t.Mistake(scan.Rename("foreign-syntax", at, "$env("+name+")", "the module will not load: in Tcl, $"+name+" is not the environment's "+name))
	}
	if !seen || t.unread {
		return env.Opaque(at)
	}
	return local.Value.Expanded(name, at)
}

// environmentName returns the X of env(X).
func environmentName(name string) (string, bool) {
	inner, ok := strings.CutPrefix(strings.TrimPrefix(name, "::"), "env(")
	inner = strings.TrimSuffix(inner, ")")
	return inner, ok && env.IsName(inner)
}

var tclSyntax = &env.Syntax{
	Reader: "module", Separator: ":", Quote: scan.AsItIs, KeepOld: keepOld("prepend-path"),
	Expand: func(a *env.Assignment, at source.Span, name string) []source.Edit {
		// Reading a variable that is not set would stop the module.
		if strings.HasPrefix(a.ValueSpan.Text(), "{") || !isAlwaysSet(name) {
			return nil
		}
		return at.Replace("$env(" + name + ")")
	},
}
