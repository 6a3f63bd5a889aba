package python

import (
	"slices"
	"strings"
)

// A token is a word, a literal or an operator, or a pair of brackets with all that is between them.
type token struct {
	kind       tokenKind
	text       string // a group's is its opening bracket
	inner      []token
	start, end int
}

type tokenKind uint8

const (
	operator tokenKind = iota
	word
	quoted
	group
)

func (e *evaluator) tokens(s statement) []token {
	e.work += len(s.text) / 8
	tokens, _ := tokenize(s.text, 0, s.start, 0)
	return tokens
}

// tokenize reads up to a closing bracket. The text starts at an offset of its file.
func tokenize(text string, at, offset, depth int) (tokens []token, next int) {
	for at < len(text) {
		start, c := at, text[at]
		t := token{kind: operator}
		name := firstWord(text[at:])
		isPrefix := len(name) <= len("rb") && at+len(name) < len(text) && strings.Trim(name, "rbfuRBFU") == ""
		switch {
		case c <= ' ' || c == '\\':
			at++
			continue
		case c == '#':
			at = lineEnd(text, at)
			continue
		case c == ')' || c == ']' || c == '}':
			return tokens, at + 1
		case depth > maxNesting:
			return nil, len(text)
		case c == '(' || c == '[' || c == '{':
			t.kind = group
			t.inner, at = tokenize(text, at+1, offset, depth+1)
		case isPrefix && (text[at+len(name)] == '"' || text[at+len(name)] == '\''):
			t.kind, at = quoted, min(stringEnd(text, at+len(name))+1, len(text))
		case name != "":
			t.kind, at = word, at+len(name)
		case strings.HasPrefix(text[at+1:], "=") && c != ',' && c != '=' || strings.HasPrefix(text[at:], "=="):
			at += 2
		default:
			at++
		}
		t.text, t.start, t.end = text[start:at], offset+start, offset+at
		if t.kind == group {
			t.text = t.text[:1]
		}
		tokens = append(tokens, t)
	}
	return tokens, at
}

func indexOf(tokens []token, text string) int {
	return slices.IndexFunc(tokens, func(t token) bool { return t.text == text })
}

func has(tokens []token, text string) bool { return indexOf(tokens, text) >= 0 }

// cut splits tokens at the first operator or keyword of a spelling.
func cut(tokens []token, text string) (before, after []token, found bool) {
	if i := indexOf(tokens, text); i >= 0 {
		return tokens[:i], tokens[i+1:], true
	}
	return tokens, nil, false
}

// split is like strings.Split, but a separator at the end starts no further part.
func split(tokens []token, separator string) (parts [][]token) {
	for parts == nil || len(tokens) > 0 {
		var part []token
		part, tokens, _ = cut(tokens, separator)
		parts = append(parts, part)
	}
	return parts
}
