package sh

import (
	"path"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"ldlens/internal/env"
	"ldlens/internal/machine"
	"ldlens/internal/script/scan"
)

// maxMatched is the longest text in which a pattern is sought at every position.
const maxMatched = 4096

// patternOf returns segments as a pattern for path.Match, if they are known and use nothing that it lacks.
func (s *shell) patternOf(segments []segment) (string, bool) {
	var pattern strings.Builder
	for _, seg := range segments {
		text, known := seg.value.Known()
		switch {
		case !known || seg.quoting == boundary:
			return "", false
		case seg.quoting == quoted:
			pattern.WriteString(machine.EscapeGlob(text))
		case strings.Contains(text, "[:") || strings.ContainsAny(text, `(\`) || s.dialect == zsh && strings.ContainsAny(text, "<#^~|") ||
			s.dialect != bash && strings.Contains(text, "[^"):
			return "", false
		default:
			pattern.WriteString(strings.ReplaceAll(text, "[!", "[^"))
		}
	}
	return pattern.String(), true
}

// pattern expands a word in which a slash is an ordinary character.
func (s *shell) pattern(word *syntax.Word) (string, bool) {
	if word == nil {
		return "", true
	}
	pattern, known := s.patternOf(s.segments(nil, word.Parts, bare, false))
	pattern = scan.HideSlashes(pattern)
	_, err := path.Match(pattern, "")
	return pattern, known && err == nil
}

func match(pattern, text string) bool {
	matched, _ := path.Match(pattern, text)
	return matched
}

// matches decides whether a value matches a pattern.
func (s *shell) matches(subject env.Value, word *syntax.Word) env.Truth {
	pattern, ok := s.pattern(word)
	if !ok || s.option(noCaseMatch) != env.No {
		return env.Maybe
	}
	return scan.Match(env.Text(pattern), subject)
}

// trim is ${x#pattern} and its three kin.
func trim(value env.Value, pattern string, operator syntax.ParExpOperator) (env.Value, bool) {
	text, known := value.Known()
	if !known || len(text) > maxMatched {
		return nil, false
	}
	text = scan.HideSlashes(text)
	longest := operator == syntax.RemLargePrefix || operator == syntax.RemLargeSuffix
	for step := range len(text) + 1 {
		size := step
		if longest {
			size = len(text) - step
		}
		if operator == syntax.RemSmallPrefix || operator == syntax.RemLargePrefix {
			if match(pattern, text[:size]) {
				return value.Slice(size, len(text)), true
			}
		} else if match(pattern, text[len(text)-size:]) {
			return value.Slice(0, len(text)-size), true
		}
	}
	return value, true
}

// replace is ${x/pattern/with} for a pattern that is plain text, which is nearly all of them.
func replace(value env.Value, pattern string, with env.Value, all bool) (env.Value, bool) {
	text, known := value.Known()
	if !known || pattern == "" || strings.ContainsAny(pattern, `*?[\`) || strings.ContainsAny(pattern[:1], "#%") ||
		strings.ContainsAny(with.String(), `&\`) || len(text) > maxMatched {
		return nil, false
	}
	var out env.Value
	from := 0
	for text = scan.HideSlashes(text); from == 0 || all; {
		at := strings.Index(text[from:], pattern)
		if at < 0 {
			break
		}
		out = append(append(out, value.Slice(from, from+at)...), with...)
		from += at + len(pattern)
	}
	return append(out, value.Slice(from, len(text))...), true
}
