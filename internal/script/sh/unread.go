package sh

import (
	"fmt"
	"slices"
	"strings"

	"ldlens/internal/env"
)

// maxUnreadShown is how many lines may be unread before the quotes on them are no longer trusted.
const maxUnreadShown = 2

func (p *program) unreadBefore(offset int) int {
	count, _ := slices.BinarySearchFunc(p.unread, offset, func(line unreadLine, offset int) int { return line.start - offset })
	return count
}

// isUnread reports whether a statement is only the stand-in for a line that could not be read.
func (p *program) isUnread(start int) bool {
	i := p.unreadBefore(start)
	return i < len(p.unread) && p.unread[i].start == start
}

// amongUnread reports whether an offset lies between two lines that could not be read.
func (p *program) amongUnread(offset int) bool {
	return len(p.unread) > 1 && p.unread[0].end < offset && offset < p.unread[len(p.unread)-1].start
}

// skipUnread takes account of the unread lines before an offset: whatever they might set becomes unknown.
func (s *shell) skipUnread(offset int) {
	if len(s.code.unread) == 0 || s.Dead {
		return
	}
	passed := s.code.unreadBefore(offset)
	for _, line := range s.code.unread[min(s.passedUnread, passed):passed] {
		text := strings.TrimRight(s.code.text[line.start:line.end], " \t\r")
		at := s.code.file.Span(line.start+len(text)-len(strings.TrimLeft(text, " \t")), line.start+len(text))
		if s.spellingMistake(at) || s.bracketMistake(at) || s.unclosedMistake(at) {
			s.explained = s.code
			continue
		}
		at = s.code.inHost(at)
		s.Skip(at, "the line cannot be parsed")
		words := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" \t;&|()\"'", r) })
		for _, word := range words {
			name := env.NamePrefix(strings.TrimLeft(word, "${"))
			switch {
			case word == "source" || word == "." || word == "eval" || s.isFunction(word) != env.No:
				s.Opaque(at)
			case word == "cd":
				s.Dir = ""
			case s.isTiedArray(name):
				s.Forget(strings.ToUpper(name), at)
			case name != "" && (strings.Contains(word, "=") || slices.Contains([]string{"export", "unset", "for", "read"}, words[0])):
				s.Forget(name, at)
			}
		}
	}
	s.passedUnread = passed
}

// skipRest takes account of the code after the place where parsing stopped.
func (s *shell) skipRest() {
	c := s.code
	if s.Dead {
		return
	}
	at := s.between(c.end, c.end)
	switch {
	case c.tooDeep:
		s.Limit(at, fmt.Sprintf("commands nest more than %d deep, so what follows is not checked", maxNesting))
		s.Opaque(at)
	case c.gaveUp:
		s.Skip(at, "too many lines cannot be parsed, so what follows is not checked")
		s.Opaque(at)
	case c.end < len(c.text) && !c.endsItself():
		s.Skip(at, "what follows holds a NUL byte, so it is taken for a payload")
	}
}

// endsItself reports whether the last statement is an exit or an exec, after which nothing is parsed.
func (p *program) endsItself() bool {
	return len(p.statements) > 0 && endsScript(p.statements[len(p.statements)-1])
}
