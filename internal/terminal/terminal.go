// Package terminal prepares text for a terminal.
package terminal

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Safe returns text on one line, with an escape such as \x1b or \u202e in place
// of each character that a terminal would act on or that is not UTF-8.
func Safe(text string) string {
	if isPlain(text) {
		return text
	}
	var safe strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if unsafe(r) {
			quoted := strconv.QuoteToASCII(text[:size])
			safe.WriteString(quoted[1 : len(quoted)-1])
		} else {
			safe.WriteRune(r)
		}
		text = text[size:]
	}
	return safe.String()
}

// isPlain reports whether no character of a text is unsafe.
func isPlain(text string) bool {
	for i := range len(text) {
		if text[i] < ' ' || text[i] > '~' {
			return !strings.ContainsFunc(text[i:], unsafe)
		}
	}
	return true
}

// unsafe includes the spaces other than ASCII's, which a reader could not tell from it.
func unsafe(r rune) bool {
	drawsTree := r >= '─' && r <= '╿' // these are common, and slow to look up
	return r == utf8.RuneError || !drawsTree && !unicode.IsPrint(r)
}

// A Colour is the parameters of an SGR sequence.
type Colour string

// The colours. They are from the terminal's own palette, so they suit its theme.
const (
	Plain  Colour = ""
	Bold   Colour = "1"
	Faint  Colour = "2"
	Red    Colour = "1;31"
	Green  Colour = "32"
	Yellow Colour = "33"
	Cyan   Colour = "36"
)

// A Buffer gathers output in which users' text stays text.
type Buffer struct {
	Coloured bool
	Bytes    []byte
}

// Put adds texts, made safe.
func (b *Buffer) Put(colour Colour, texts ...string) {
	coloured := b.Coloured && colour != Plain
	if coloured {
		b.Bytes = append(append(append(b.Bytes, "\x1b["...), colour...), 'm')
	}
	for _, text := range texts {
		b.Bytes = append(b.Bytes, Safe(text)...)
	}
	if coloured {
		b.Bytes = append(b.Bytes, "\x1b[0m"...)
	}
}

// Line adds texts, made safe, and ends the line.
func (b *Buffer) Line(colour Colour, texts ...string) {
	if len(texts) > 0 {
		b.Put(colour, texts...)
	}
	b.Bytes = append(b.Bytes, '\n')
}
