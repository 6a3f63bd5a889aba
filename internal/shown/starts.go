package shown

import (
	"strings"
	"sync"

	"ldlens/internal/source"
)

type startsKey struct{}

// lineStarts are the places at which a file's lines start, worked out as far as they are asked for.
// A line that carries on a command, a quotation, a list or a here-document does not start with a program.
type lineStarts struct {
	file *source.File

	mu      sync.Mutex
	places  []place
	awaited string // the text that ends what an earlier line left open
}

func (s *lineStarts) of(number int) place {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.places) < number {
		s.places = append(s.places, s.next())
	}
	return s.places[number-1]
}

func (s *lineStarts) next() place {
	if len(s.places) == 0 {
		return atCommand
	}
	written := s.file.Line(len(s.places)).Text()
	text := strings.TrimSpace(written)
	if s.awaited != "" {
		hasMark := strings.ContainsAny(s.awaited, `"')`) && strings.Count(text, s.awaited)%2 == 1
		if text != s.awaited && !hasMark {
			return inOtherValue
		}
		s.awaited = ""
		return atCommand
	}
	isContinued := strings.HasSuffix(text, `\`)
	mayLeaveOpen := isContinued || strings.Count(text, `"`)%2 == 1 || strings.Count(text, "'")%2 == 1 ||
		strings.Count(text, "(") > strings.Count(text, ")") || strings.Contains(text, "<<")
	if !mayLeaveOpen || text[0] == '#' {
		return atCommand
	}
	r := readLine(text, s.places[len(s.places)-1])
	match := document().FindStringSubmatch(text)
	switch {
	case match != nil && !strings.Contains(text, "<<<"):
		s.awaited = match[1]
	case r.quote == '"' || r.quote == '\'':
		s.awaited = string(r.quote)
	case isContinued && !strings.HasSuffix(strings.TrimSuffix(written, "\r"), `\`):
		return afterOtherValue // a space follows the backslash, so the shell runs what was meant as an argument
	case isContinued:
		return r.place
	case strings.Count(text, "(") > strings.Count(text, ")"):
		s.awaited = ")"
	default:
		return atCommand
	}
	return inOtherValue
}
