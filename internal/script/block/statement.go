// Package block is the control flow of the languages that are a list of
// statements, nested by keywords: csh, fish, Tcl, make, CMake and Meson.
package block

import (
	"iter"
	"slices"

	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

// A Statement is a command, or the head of a block and what it holds.
type Statement struct {
	Keyword string        // its first word; "" if it could not be read
	Words   []source.Span // the others, as written
	Span    source.Span
	Join    Join
	// Apart means that it runs in a pipeline or in the background, and Quiet that its output is redirected.
	Apart, Quiet bool
	Body         []*Statement
	Next         *Statement // the next arm of an if or a switch
}

// A Join is how a statement depends on the one before it.
type Join uint8

// The joins.
const (
	Always Join = iota
	And
	Or
	Perhaps
)

// A Role is what a keyword does to the nesting.
type Role uint8

// The roles.
const (
	Plain Role = iota
	Opens
	Continues
	Closes
)

// Nest puts statements into their blocks. A keyword that belongs to no block loses its name, so that it is not understood.
func Nest(statements []*Statement, roles map[string]Role) []*Statement {
	stack := []*Statement{{}}
	for _, s := range statements {
		open := stack[len(stack)-1]
		switch role := roles[s.Keyword]; {
		case role == Continues && len(stack) > 1:
			open.Next, stack[len(stack)-1] = s, s
		case role == Closes && len(stack) > 1:
			stack = stack[:len(stack)-1]
			outer := stack[len(stack)-1].Body
			head := outer[len(outer)-1]
			head.Apart, head.Quiet = head.Apart || s.Apart, head.Quiet || s.Quiet
		case role == Opens:
			open.Body, stack = append(open.Body, s), append(stack, s)
		case role != Plain:
			s.Keyword = ""
			fallthrough
		default:
			open.Body = append(open.Body, s)
		}
	}
	return stack[0].Body
}

// New returns the statement that some words make.
func New(words []source.Span) *Statement {
	return &Statement{Keyword: words[0].Text(), Words: words[1:], Span: scan.Cover(words)}
}

// Rest returns the statement that starts at one of this one's words, as after "not". It is nil if there is no such word.
func (s *Statement) Rest(from int) *Statement {
	if from >= len(s.Words) {
		return nil
	}
	rest := New(s.Words[from:])
	rest.Apart, rest.Quiet = s.Apart, s.Quiet
	return rest
}

// Head returns the span of the keyword.
func (s *Statement) Head() source.Span { return s.Span.Slice(0, min(len(s.Keyword), s.Span.Len())) }

// CutLast splits an expression round the last of some operators that is outside all parentheses. The operator is "" if there is none.
func CutLast(words []source.Span, operators ...string) (left []source.Span, operator string, right []source.Span) {
	depth := 0
	for i, word := range slices.Backward(words) {
		switch text := word.Text(); {
		case text == ")":
			depth++
		case text == "(":
			depth--
		case depth == 0 && slices.Contains(operators, text):
			return words[:i], text, words[i+1:]
		}
	}
	return nil, "", nil
}

// Parenthesized splits words that start with a parenthesis into what it holds and what follows.
func Parenthesized(words []source.Span) (inner, rest []source.Span, ok bool) {
	depth := 0
	for i, word := range words {
		switch word.Text() {
		case "(":
			depth++
		case ")":
			depth--
		}
		if depth <= 0 {
			if i == 0 {
				break
			}
			return words[1:i], words[i+1:], true
		}
	}
	return nil, nil, false
}

// All returns the keyword and the words.
func (s *Statement) All() []source.Span { return append([]source.Span{s.Head()}, s.Words...) }

// Walk yields some statements and all that they hold, in no fixed order.
func Walk(statements []*Statement) iter.Seq[*Statement] {
	return func(yield func(*Statement) bool) {
		for pending := slices.Clone(statements); len(pending) > 0; {
			s := pending[len(pending)-1]
			pending = append(pending[:len(pending)-1], s.Body...)
			if s.Next != nil {
				pending = append(pending, s.Next)
			}
			if !yield(s) {
				return
			}
		}
	}
}
