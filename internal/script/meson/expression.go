package meson

import (
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

// Every value is text, so that it forks and merges with branches as a variable does.
// A list has a line feed before each item, and a dependency is the list of its linker flags.
const beforeItem = "\n"

func list(values ...env.Value) env.Value {
	return env.Concat(env.Text(beforeItem), env.Join(values, beforeItem))
}

func items(value env.Value) []env.Value { return scan.Fields(value, beforeItem) }

func isList(value env.Value) bool { return strings.HasPrefix(value.String(), beforeItem) }

func add(left, right env.Value) env.Value {
	if isList(left) {
		return list(left, right)
	}
	return env.Concat(left, right)
}

// joinPaths is Meson's /, at which an absolute path replaces what came before.
func joinPaths(left, right env.Value) env.Value {
	switch {
	case strings.HasPrefix(right.String(), "/"), left.Empty() == env.Yes:
		return right
	case strings.HasSuffix(left.String(), "/"):
		return env.Concat(left, right)
	}
	return env.Concat(left, env.Text("/"), right)
}

func truth(value env.Value) env.Truth {
	if text, known := value.Known(); known {
		return env.Is(text == "true")
	}
	return env.Maybe
}

func boolean(holds env.Truth) env.Value { return scan.Boolean(holds, source.Span{}) }

// accept reads an operator or a whole keyword, if it comes next.
func accept(c *scan.Cursor, token string) bool { return skipSpace(c) && c.Token(token) }

// expression evaluates an expression as it reads it.
func (p *project) expression(c *scan.Cursor) env.Value {
	if !p.Depth.Enter(p.Evaluator, c.Before()) {
		return env.Opaque(c.Take(c.Len()))
	}
	defer p.Depth.Leave()
	value := p.binary(c)
	if !accept(c, "?") {
		return value
	}
	yes := p.expression(c)
	accept(c, ":")
	return scan.If(truth(value), yes, p.expression(c), source.Span{})
}

// operators are the binary ones, the loosest first. "not" is the start of "not in".
var operators = [][]string{{"or"}, {"and"}, {"==", "!=", "<=", ">=", "<", ">", "in", "not"}, {"+", "-"}, {"/", "*", "%"}}

func (p *project) binary(c *scan.Cursor) env.Value {
	next := func(operator string) bool { return accept(c, operator) && (operator != "not" || accept(c, "in")) }
	return scan.Infix(operators, next, func() env.Value { return p.operand(c) }, func(operator string, left, right env.Value) env.Value {
		return p.Bounded(apply(operator, left, right), c.Before())
	})
}

func apply(operator string, left, right env.Value) env.Value {
	switch {
	case operator == "or":
		return boolean(truth(left).Or(truth(right)))
	case operator == "and":
		return boolean(truth(left).And(truth(right)))
	case operator == "==":
		return boolean(scan.Equal(left, right))
	case operator == "!=":
		return boolean(scan.Equal(left, right).Not())
	case operator == "in" && isList(right):
		return boolean(scan.Contains(items(right), left))
	case operator == "not" && isList(right):
		return boolean(scan.Contains(items(right), left).Not())
	case operator == "+":
		return add(left, right)
	case operator == "/":
		return joinPaths(left, right)
	}
	return env.Opaque(source.Span{})
}

// operand evaluates a primary with the methods and indexes after it.
func (p *project) operand(c *scan.Cursor) env.Value {
	if accept(c, "not") {
		return boolean(truth(p.postfix(c)).Not())
	}
	accept(c, "-")
	return p.postfix(c)
}

func (p *project) postfix(c *scan.Cursor) env.Value {
	skipSpace(c)
	start := c.Start
	value := p.primary(c)
	for {
		receiver := scan.Trim(c.Since(start))
		switch {
		case accept(c, "."):
			skipSpace(c)
			name := c.Name()
			accept(c, "(")
			value = p.method(receiver, value, p.arguments(c, name, ")"))
		case accept(c, "["):
			p.arguments(c, receiver, "]")
			value = env.Opaque(c.Since(start))
		default:
			return value
		}
	}
}

func (p *project) primary(c *scan.Cursor) env.Value {
	switch {
	case c.At("'"):
		return readString(c)
	case c.Sees("f'"):
		c.Take(1)
		return scan.Substitute(readString(c), p.variable)
	case c.Accept("("):
		defer accept(c, ")")
		return p.expression(c)
	case c.Accept("["):
		return list(p.arguments(c, c.Before(), "]").positional...)
	case c.Accept("{"):
		return env.Opaque(p.arguments(c, c.Before(), "}").name)
	case c.At("0123456789"):
		return env.Opaque(c.While("0123456789abcdefABCDEFxo"))
	}
	name := c.Name()
	switch {
	case name.Text() == "true", name.Text() == "false":
		return env.Literal(name)
	case name.Len() > 0 && accept(c, "("):
		return p.function(p.arguments(c, name, ")"))
	}
	return p.variable(name)
}

// A call is the name and the arguments of a function or a method.
type call struct {
	name       source.Span
	positional []env.Value
	keywords   map[string]argument
	last       source.Span // the last argument, with its keyword
}

type argument struct {
	value env.Value
	span  source.Span
}

// arguments evaluates what follows an opening bracket, and reads past the closing one.
func (p *project) arguments(c *scan.Cursor, name source.Span, closing string) call {
	result := call{name: name, keywords: map[string]argument{}}
	for !accept(c, closing) && !c.Done() {
		start := c.Start
		given := p.argument(c)
		if accept(c, ":") {
			keyword := given.span.Text()
			given = p.argument(c)
			result.keywords[keyword] = given
		} else {
			result.positional = append(result.positional, given.value)
		}
		result.last = c.File.Span(start, given.span.End)
		if !accept(c, ",") && !c.Sees(closing) {
			c.Take(c.Len()) // the statement is half typed
			result.last = source.Span{}
		}
	}
	return result
}

func (p *project) argument(c *scan.Cursor) argument {
	skipSpace(c)
	read := scan.Over(c.Span)
	value := p.expression(c)
	// The search for an operator has read on, past the space and the comments that follow.
	span := read.Before()
	for read.End = c.Start; skipSpace(read); span.End = read.Start {
		if read.At("'") {
			readString(read)
		} else {
			read.Take(1)
		}
	}
	return argument{value, span}
}
