package opened

import (
	"slices"
	"strings"
	"text/scanner"

	"ldlens/internal/source"
)

// maxSourceBytes is the largest file of Java or JavaScript that is read. Larger ones are bundles or generated.
const maxSourceBytes = 512 << 10

// A token is a word, a string or a mark of a language that is written like C.
type token struct {
	text     string // without its quotes, for a string
	isString bool
	span     source.Span
	// guards are the words that opened the blocks round it, such as "try", "static" or ")", the outermost first.
	guards []string
}

type tokens []token

// tokenize leaves out comments. What it misreads, such as a regular expression, spoils only the rest of that line.
func tokenize(file *source.File) (all tokens) {
	if len(file.Text) > maxSourceBytes {
		return nil
	}
	var s scanner.Scanner
	s.Init(strings.NewReader(file.Text))
	s.Error = func(*scanner.Scanner, string) {}
	var guards []string
	for kind, previous := s.Scan(), ""; kind != scanner.EOF; kind = s.Scan() {
		text := s.TokenText()
		t := token{text: text, span: file.Span(s.Offset, s.Offset+len(text)), guards: guards}
		switch {
		case kind == '{':
			guards = append(slices.Clip(guards), previous)
		case kind == '}' && len(guards) == 0:
			return all
		case kind == '}':
			guards = guards[:len(guards)-1]
		case (kind == scanner.String || kind == scanner.Char || kind == scanner.RawString) && len(text) > 1:
			t.isString = !strings.Contains(text, `\`) && !strings.Contains(text, "${")
			if t.isString {
				t.text = text[1 : len(text)-1]
			}
		}
		all, previous = append(all, t), text
	}
	return all
}

// cut returns what follows some words and marks, and whether the tokens start with those.
func (t tokens) cut(words ...string) (tokens, bool) {
	for i, word := range words {
		if i >= len(t) || t[i].isString || t[i].text != word {
			return t, false
		}
	}
	return t[len(words):], true
}

func (t tokens) startWith(words ...string) bool {
	_, found := t.cut(words...)
	return found
}

// constant returns the string that the tokens start with, and what follows it.
func (t tokens) constant() (text string, rest tokens, found bool) {
	if len(t) == 0 || !t[0].isString {
		return "", t, false
	}
	return t[0].text, t[1:], true
}

// handler returns the inside of the catch block that follows the try block in which the tokens start, or nil.
func (t tokens) handler() tokens {
	depth := slices.Index(t[0].guards, "try") + 1
	isOutside := func(other token) bool { return len(other.guards) < depth }
	start := slices.IndexFunc(t, isOutside)
	if start < 0 || !t[start:].startWith("catch") {
		return nil
	}
	for start < len(t) && isOutside(t[start]) {
		start++
	}
	if length := slices.IndexFunc(t[start:], isOutside); length >= 0 {
		return t[start : start+length]
	}
	return t[start:]
}

// isCertain reports whether a block always comes to one of its tokens.
func (t tokens) isCertain(at int) bool {
	return len(t[at].guards) == len(t[0].guards) && !t.isConditional(at)
}

// givesUp reports whether a block always throws, or ends the program.
func (t tokens) givesUp() bool {
	for i := range t {
		if t[i:].startWith("return") {
			return false
		}
		ends := t[i:].startWith("throw") || t[i:].startWith("System", ".", "exit") || t[i:].startWith("process", ".", "exit")
		if ends && t.isCertain(i) {
			return true
		}
	}
	return false
}

// isConditional reports whether the statement that holds a token decides, before it, whether to come to it.
func (t tokens) isConditional(at int) bool {
	for i := at - 1; i >= 0; i-- {
		rest := t[i:]
		for _, words := range [][]string{{"if"}, {"else"}, {"case"}, {"?"}, {"&", "&"}, {"|", "|"}, {"=", ">"}, {"-", ">"}} {
			if rest.startWith(words...) {
				return true
			}
		}
		// JavaScript needs no semicolon, so a declaration shows where a statement starts too.
		if slices.ContainsFunc([]string{";", "{", "}", "const", "let", "var"}, func(word string) bool { return rest.startWith(word) }) {
			break
		}
	}
	return false
}
