// Package shown decides which of a user's text may appear in any output.
//
// It never guesses what is secret. It knows what is harmless, and hides the rest:
//
//   - the names of variables, programs and options, and the keywords and punctuation round them
//   - paths, the names of source and library files, references to variables, and numbers below 100
//   - the values of the variables that ldlens knows
//   - the text at fault, unless it is the value of some other variable
//
// Paths also reach messages by way of the analysis, so each source of values asks Value or WithoutLogins first.
//
// Invariant: text that cannot be classed is hidden, so a format that is read badly shows less, never more.
package shown

import (
	"path"
	"slices"
	"strings"
	"unicode"

	"ldlens/internal/env"
	"ldlens/internal/source"
)

// Omitted stands for text that is left out.
const Omitted = "…"

// Setting reports whether a message may quote a value of a variable.
func Setting(name, value string) bool {
	if strings.Contains(value, "\n") {
		return false // a quote that was left open has swallowed other lines
	}
	return isKnown(name) && !isAddress(value) || !slices.ContainsFunc(strings.Fields(value), func(word string) bool { return !isHarmless(word) })
}

// MayBeValue reports whether a word that a shell would run may really be the value of some
// variable, as after "PASSWORD= ", or of an option, as after "--token \ ". A message names such a word only if a program has that name.
func MayBeValue(span source.Span) bool {
	if !span.InText() {
		return false
	}
	line, start, end := readAround(span)
	return slices.ContainsFunc(line.words, func(w word) bool { return w.start < end && start < w.end && w.isValue && !w.harmless })
}

// Program returns a program's name as a message may give it, and whether that is all of it.
// It may be a setting, or quotes may have joined arguments to it.
// Only a path that has a space in a folder's name is kept whole.
func Program(name string) (text string, whole bool) {
	first, rest, joined := strings.Cut(name, " ")
	endsPath := strings.Contains(first, "/") && strings.Contains(rest, "/") && !strings.ContainsAny(rest, "=:@") && !strings.Contains(" "+rest, " -")
	setting, _, assigns := strings.Cut(first, "=")
	switch {
	case isAddress(first):
		return Omitted, false
	case assigns && !strings.Contains(setting, "/"):
		return setting + "=" + Omitted, false
	case !joined || endsPath:
		return name, true
	}
	return first + " " + Omitted, false
}

// Line returns a line of a file, numbered from 1, as it may be shown, and whether that is all of it.
func Line(file *source.File, number int) (text string, whole bool) {
	line := read(file, number)
	hidden := line.hidden()
	return mask(line.text, hidden), !slices.Contains(hidden, true)
}

// An Excerpt is the line on which a span starts, split round the span.
type Excerpt struct{ Before, Marked, After string }

// Fault returns the excerpt for the text at fault. What the finding's message says of that text is shown too.
func Fault(span source.Span, message string) Excerpt {
	line, start, end := readAround(span)
	isOneWord := !strings.ContainsFunc(line.text[start:end], unicode.IsSpace)
	said := strings.FieldsFunc(message, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`/,;:="'()`, r) })
	for i, w := range line.words {
		if w.start < end && start < w.end {
			marked := line.text[max(w.start, start):min(w.end, end)]
			isWhole := start <= w.start && w.end <= end
			isAtFault := isOneWord && isWhole && !w.isValue || slices.Contains(said, path.Base(marked))
			line.words[i].atFault = isAtFault && !isAddress(marked)
		}
	}
	hidden := line.hidden()
	for _, w := range line.words {
		if w.atFault {
			clear(hidden[max(w.start, start):min(w.end, end)])
		}
	}
	return split(line.text, hidden, start, end)
}

// Recognised returns the excerpt for a span whose every word ldlens has recognised, such as an error in a log.
func Recognised(span source.Span) Excerpt {
	line, start, end := readAround(span)
	for i, w := range line.words {
		line.words[i].atFault = w.start < end && start < w.end
		line.words[i].harmless = w.harmless || errorWord().MatchString(line.text[w.start:w.end])
	}
	hidden := line.hidden()
	for _, w := range line.words {
		if w.atFault {
			fill(hidden[w.start:w.end], isAddress(line.text[w.start:w.end]))
		}
	}
	return split(line.text, hidden, start, end)
}

// readAround reads the line on which a span starts, and returns the span's offsets in it.
func readAround(span source.Span) (l line, start, end int) {
	whole := span.File.Line(span.Line())
	return read(span.File, span.Line()), span.Start - whole.Start, min(span.End, whole.End) - whole.Start
}

func split(text string, hidden []bool, start, end int) Excerpt {
	part := func(from, to int) string { return mask(text[from:to], hidden[from:to]) }
	return Excerpt{strings.TrimPrefix(part(0, start), source.BOM), part(start, end), strings.TrimSuffix(part(end, len(text)), "\r")}
}

// hidden marks the bytes that may not be shown. The punctuation between two hidden words may be part of them.
func (l line) hidden() []bool {
	hidden := make([]bool, len(l.text))
	for i, w := range l.words {
		if w.harmless {
			continue
		}
		from := w.start
		if i > 0 && !l.words[i-1].harmless && !l.words[i-1].atFault && !w.atFault {
			from = l.words[i-1].end
		}
		fill(hidden[from:w.end], true)
	}
	return hidden
}

func fill(marks []bool, value bool) {
	for i := range marks {
		marks[i] = value
	}
}

func mask(text string, hidden []bool) string {
	var kept []byte
	for i := range len(text) {
		if !hidden[i] {
			kept = append(kept, text[i])
		} else if i == 0 || !hidden[i-1] {
			kept = append(kept, Omitted...)
		}
	}
	return string(kept)
}

// isKnown reports whether a variable has a row of its own. A prefix such as PYTORCH_ says too little of the value.
func isKnown(name string) bool { return env.About(name).Help != "" }
