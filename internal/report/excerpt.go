package report

import (
	"strings"
	"unicode"

	"ldlens/internal/shown"
	"ldlens/internal/source"
	"ldlens/internal/terminal"
)

const (
	maxExcerptLine = 8 << 10 // a longer line is generated text, and has no excerpt
	maxContext     = 80      // characters shown on each side of the marked text
	maxMarked      = 160
)

// LogPath is the path of a log that is explained. Only the files of a target have absolute paths.
const LogPath = "<log>"

// An excerpt is the line on which a span starts, split round the span.
type excerpt struct{ before, marked, after string }

func excerptOf(span source.Span, message string) (excerpt, bool) {
	if !span.InText() || span.End == 0 || span.File.Line(span.Line()).Len() > maxExcerptLine {
		return excerpt{}, false
	}
	e := shown.Fault(span, message)
	if span.Path() == LogPath {
		e = shown.Recognised(span)
	}
	printable := func(text string) []rune { return []rune(terminal.Safe(strings.ReplaceAll(text, "\t", "    "))) }
	before := printable(e.Before)
	if len(before) > maxContext {
		before = append([]rune(shown.Omitted), before[len(before)-maxContext:]...)
	}
	return excerpt{string(before), clip(printable(e.Marked), maxMarked), clip(printable(e.After), maxContext)}, true
}

func clip(text []rune, limit int) string {
	if len(text) > limit {
		return string(text[:limit]) + shown.Omitted
	}
	return string(text)
}

// width returns the columns that text takes in a terminal.
func width(text string) (columns int) {
	for _, r := range text {
		switch {
		case unicode.Is(unicode.Mn, r):
		case unicode.In(r, unicode.Han, unicode.Hangul, unicode.Hiragana, unicode.Katakana):
			columns += 2
		default:
			columns++
		}
	}
	return columns
}
