package modulefile

import (
	"slices"

	"ldlens/internal/env"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

// A node is a Lua statement or expression.
type node struct {
	kind nodeKind
	span source.Span
	name string      // of a variable, function or operator
	text source.Span // a string without its quotes
	args []*node     // operands; for a conditional the test and two blocks
}

type nodeKind uint8

const (
	unreadable nodeKind = iota
	stringNode
	nameNode
	callNode
	operatorNode
	assignNode
	ifNode
	blockNode
	returnNode
)

// A luaParser reads straight-line code and conditionals. At anything else it gives up on the rest of the file.
type luaParser struct {
	*scan.Cursor
	depth int
	stuck bool
}

var parseLua = scan.PerFile(func(file *source.File) *node {
	p := &luaParser{Cursor: scan.Over(scan.Body(file))}
	top := p.block()
	if p.stuck || !p.Done() {
		top.args = append(top.args, &node{span: p.Before()})
	}
	return top
})

func (p *luaParser) skip() { p.Skip(scan.Space+";", "--") }

// accept reads a keyword or symbol, if it comes next.
func (p *luaParser) accept(token string) bool {
	p.skip()
	return p.Token(token)
}

func (p *luaParser) expect(token string) { p.stuck = p.stuck || !p.accept(token) }

func (p *luaParser) enter() {
	p.depth++
	p.stuck = p.stuck || p.depth > scan.MaxDepth
}

func (p *luaParser) block() *node {
	block := &node{kind: blockNode, span: p.Before()}
	for p.skip(); !p.stuck && !p.Done() && !slices.Contains([]string{"end", "else", "elseif"}, env.NamePrefix(p.Text())); p.skip() {
		if statement := p.statement(); !p.stuck {
			block.args = append(block.args, statement)
		}
	}
	return block
}

func (p *luaParser) statement() *node {
	switch start := p.Start; {
	case p.accept("if"):
		return p.conditional()
	case p.accept("return"):
		return &node{kind: returnNode, span: p.Since(start)}
	}
	p.accept("local")
	target := p.operand()
	if target.kind == nameNode && p.accept("=") {
		return &node{kind: assignNode, span: target.span, name: target.name, args: []*node{p.expression()}}
	}
	p.stuck = p.stuck || target.kind != callNode
	return target
}

func (p *luaParser) conditional() *node {
	p.enter()
	defer func() { p.depth-- }()
	test := p.expression()
	p.expect("then")
	yes, no := p.block(), &node{kind: blockNode}
	switch {
	case p.stuck:
	case p.accept("elseif"):
		no.args = []*node{p.conditional()}
	default:
		if p.accept("else") {
			no = p.block()
		}
		p.expect("end")
	}
	return &node{kind: ifNode, span: test.span, args: []*node{test, yes, no}}
}

// operators are the binary ones, the loosest first.
var operators = [][]string{{"or"}, {"and"}, {"=="}, {"~="}, {".."}}

func (p *luaParser) expression() *node {
	return scan.Infix(operators, func(operator string) bool { return !p.stuck && p.accept(operator) }, p.operand, join)
}

// join adds an operand to a chain of one operator, so that a long chain is not deep.
func join(operator string, left, right *node) *node {
	if left.kind != operatorNode || left.name != operator {
		left = &node{kind: operatorNode, span: left.span, name: operator, args: []*node{left}}
	}
	left.span, left.args = left.span.Union(right.span), append(left.args, right)
	return left
}

func (p *luaParser) operand() *node {
	p.enter()
	defer func() { p.depth-- }()
	p.skip()
	n, start := &node{}, p.Start
	switch {
	case p.stuck:
	case p.At(`"'[`):
		n.kind, n.text = stringNode, p.quoted()
	case p.At("{"):
		p.Bracketed('}', true)
	case p.At("0123456789"):
		p.While("0123456789")
	case p.Accept("("):
		n = p.expression()
		p.expect(")")
		return n
	case p.accept("not"):
		n.kind, n.name, n.args = operatorNode, "not", []*node{p.operand()}
	default:
		return p.nameOrCall()
	}
	n.span = p.Since(start)
	return n
}

func (p *luaParser) quoted() source.Span {
	if text, long := p.LongBracket(); long {
		return text
	}
	p.stuck = p.stuck || p.At("[")
	return p.Quoted()
}

func (p *luaParser) nameOrCall() *node {
	start := p.Start
	for p.Name(); p.At(".:") && !p.Sees(".."); p.Name() {
		p.Take(1)
	}
	n := &node{kind: nameNode, span: p.Since(start), name: p.Since(start).Text()}
	p.stuck = p.stuck || n.name == "" || slices.Contains([]string{"for", "while", "function", "repeat", "do"}, n.name)
	switch {
	case p.stuck:
	case p.accept("("):
		for n.kind = callNode; !p.stuck && !p.accept(")"); p.accept(",") {
			n.args = append(n.args, p.expression())
		}
		n.span = p.Since(start)
	case p.At(`"'{`) || p.Sees("[["):
		n.kind, n.args = callNode, []*node{p.operand()}
		n.span = p.Since(start)
	}
	return n
}
