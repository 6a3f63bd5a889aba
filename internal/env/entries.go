package env

import (
	"slices"
	"strings"

	"ldlens/internal/source"
)

// An Entry is one item of a search path. One that is not Known may stand for any number of items.
type Entry struct {
	Value
	before, after separator
}

// A separator is one byte of a piece. The zero separator is none.
type separator struct {
	piece *Piece
	at    int
}

func (s separator) value() Value {
	if s.piece == nil {
		return nil
	}
	return Value{s.piece.Slice(s.at, s.at+1)}
}

// Before returns the separator before the entry, or nil.
func (e Entry) Before() Value { return e.before.value() }

// After returns the separator after the entry, or nil.
func (e Entry) After() Value { return e.after.value() }

// Entries splits a search path at its colons. A value known to be empty has no entries.
func (v Value) Entries() []Entry { return v.Split(":") }

// Split cuts a value at each of the separator characters.
func (v Value) Split(separators string) []Entry {
	if v.Empty() == Yes {
		return nil
	}
	cuts := v.countCuts(separators)
	if cuts == 0 {
		return []Entry{{Value: slices.Clip(v.trimmed())}}
	}
	entries := make([]Entry, 1, cuts+1)
	current := func() *Entry { return &entries[len(entries)-1] }
	// The entries all share one array.
	pieces := make(Value, 0, len(v)+cuts)
	extend := func(piece Piece) {
		pieces = append(pieces, piece)
		current().Value = pieces[len(pieces)-len(current().Value)-1:]
	}
	for i, piece := range v {
		if piece.Kind == Gap {
			// A gap brings its own separator, on the side where there is none.
			if len(current().Value) > 0 {
				entries = append(entries, Entry{})
			}
			extend(piece)
			if i+1 < len(v) && !v[i+1:].startsWithAny(separators) {
				entries = append(entries, Entry{})
			}
			continue
		}
		from := 0
		for {
			at := strings.IndexAny(piece.Text[from:], separators)
			if at < 0 {
				break
			}
			if at > 0 {
				extend(piece.Slice(from, from+at))
			}
			current().after = separator{&v[i], from + at}
			entries = append(entries, Entry{before: current().after})
			from += at + 1
		}
		if from == 0 || from < len(piece.Text) {
			extend(piece.Slice(from, len(piece.Text)))
		}
	}
	for i := range entries {
		entries[i].Value = slices.Clip(entries[i].trimmed())
	}
	return entries
}

// countCuts returns how many separators and gaps a value has.
func (v Value) countCuts(separators string) (count int) {
	for i := range v {
		if v[i].Kind == Gap {
			count++
		}
		for j := range len(separators) {
			count += strings.Count(v[i].Text, separators[j:j+1])
		}
	}
	return count
}

// trimmed drops the expansions that gave nothing at the ends of an entry, as in /x${LIST:+:$LIST}.
func (v Value) trimmed() Value {
	if v.Empty() == Yes {
		return v
	}
	for v[:1].Empty() == Yes {
		v = v[1:]
	}
	for v[len(v)-1:].Empty() == Yes {
		v = v[:len(v)-1]
	}
	return v
}

func (v Value) startsWithAny(characters string) bool {
	return strings.ContainsAny(v.Slice(0, 1).String(), characters) && v[0].Kind == Known
}

// Join puts a separator, which is written nowhere, between values.
func Join(values []Value, between string) Value {
	size := len(values) - 1
	for _, value := range values {
		size += len(value)
	}
	out := slices.Grow(Value(nil), max(size, 0))
	for i, value := range values {
		if i > 0 {
			out = append(out, Piece{Text: between})
		}
		out = append(out, value...)
	}
	return out
}

func samePiece(a, b Piece) bool {
	return a.Kind == b.Kind && a.Text == b.Text && (a.Kind == Known || a.Origin == b.Origin)
}

// Either returns a value that covers both a and b: what they share at each end,
// round an unknown middle. The span is the branch that could not be decided.
func Either(a, b Value, at source.Span) Value {
	if slices.EqualFunc(a, b, samePiece) || a.Blank() && (a[0].Guess != nil || b.Len() == 0) {
		return a
	}
	if text, known := a.Known(); known {
		if other, known := b.Known(); known && text == other {
			return a
		}
	}
	head := 0
	for head < min(len(a), len(b)) && samePiece(a[head], b[head]) {
		head++
	}
	tail := 0
	for head+tail < min(len(a), len(b)) && samePiece(a[len(a)-1-tail], b[len(b)-1-tail]) {
		tail++
	}
	onlyA, onlyB := a[head:len(a)-tail], b[head:len(b)-tail]
	if onlyA.Likely().Len() < onlyB.Likely().Len() {
		onlyA, onlyB = onlyB, onlyA
	}
	middle := onlyA.Doubted(at)
	if len(onlyB) == 0 && onlyA.wholeEntries(head == 0, tail == 0) {
		middle[0].Kind = Gap
	}
	if head+tail == 0 {
		return middle
	}
	return Concat(a[:head], middle, a[len(a)-tail:])
}

// wholeEntries reports whether adding v at one end of a list leaves its other entries alone.
func (v Value) wholeEntries(atStart, atEnd bool) bool {
	if len(v) == 0 {
		return false
	}
	last := v[len(v)-1]
	return atStart && !atEnd && strings.HasSuffix(last.Text, ":") ||
		atEnd && !atStart && strings.HasPrefix(v[0].Text, ":")
}
