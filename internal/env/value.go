// Package env models variables whose values are partly known, and know where they came from.
//
// Invariant: values, variables and environments are immutable, so a launch
// keeps its environment and a branch forks one at no cost. Text that is called
// known is exactly what the real shell would hold.
package env

import (
	"slices"
	"strings"

	"ldlens/internal/source"
)

// A Kind says how much is known about a piece.
type Kind uint8

// The kinds of piece.
const (
	Known   Kind = iota
	Unknown      // any text, or none
	Gap          // any number of whole entries of a search path, with their separator
)

// A Piece is a stretch of a value that has one source.
type Piece struct {
	Text string
	Kind Kind
	// Origin is where the text is written out. It is nowhere for text of the
	// starting environment, and the expression for text that was computed.
	Origin source.Span
	// Site is what put the piece into the variable that now holds it: the text
	// itself, or an expansion such as $PREFIX. PATH=/x:$PATH keeps the old sites.
	Site source.Span
	By   *Assignment // the assignment that Site is in; nil for the starting environment
	Var  string      // the variable that Site expands, if it does
	// Guess is what an unknown piece most likely holds. It is for showing to
	// people, and never supports a diagnostic.
	Guess Value
}

// A Value is text, parts of which may be unknown. The nil Value is known to be empty.
type Value []Piece

// Text returns a known value that is written nowhere.
func Text(text string) Value { return Value{{Text: text}} }

// Literal returns the value that is exactly the source text.
func Literal(at source.Span) Value { return Computed(at.Text(), at) }

// Computed returns known text that the source at a span stands for.
func Computed(text string, at source.Span) Value { return Value{{Text: text, Origin: at, Site: at}} }

// Opaque returns the value of an expression that cannot be worked out.
func Opaque(at source.Span) Value { return Value{{Kind: Unknown, Origin: at, Site: at}} }

// Concat joins values end to end.
func Concat(values ...Value) Value { return slices.Concat(values...) }

// Known returns the text, if all of it is known.
func (v Value) Known() (string, bool) {
	for i := range v {
		if v[i].Kind != Known {
			return "", false
		}
	}
	return v.String(), true
}

// String returns the text, with an ellipsis for each unknown piece.
func (v Value) String() string {
	if len(v) == 1 && v[0].Kind == Known {
		return v[0].Text
	}
	var text strings.Builder
	text.Grow(v.Len())
	for i := range v {
		if v[i].Kind == Known {
			text.WriteString(v[i].Text)
		} else if !strings.HasSuffix(text.String(), "…") {
			text.WriteString("…")
		}
	}
	return text.String()
}

// Len returns the number of known bytes.
func (v Value) Len() int {
	size := 0
	for i := range v {
		size += len(v[i].Text)
	}
	return size
}

// Empty says whether the value has no text.
func (v Value) Empty() Truth {
	if v.Len() > 0 {
		return No
	}
	for i := range v {
		if v[i].Kind != Known {
			return Maybe
		}
	}
	return Yes
}

// Blank reports whether nothing at all is known of the value.
func (v Value) Blank() bool { return len(v) == 1 && v[0].Kind == Unknown }

// Expanded returns a variable's value as an expansion of it at a span gives it.
// While that same variable is being assigned, use the value as it is.
func (v Value) Expanded(name string, at source.Span) Value {
	if len(v) == 0 {
		return Value{{Site: at, Var: name}}
	}
	out := slices.Clone(v)
	for i := range out {
		out[i].Site, out[i].Var, out[i].By = at, name, nil
	}
	return out
}

// Likely returns the value with guesses in place of the unknown pieces that have one.
func (v Value) Likely() Value {
	if len(v) == 1 && v[0].Guess != nil {
		return v[0].Guess
	}
	if !slices.ContainsFunc(v, func(piece Piece) bool { return piece.Guess != nil }) {
		return v
	}
	out := Value{}
	for _, piece := range v {
		if piece.Guess != nil {
			out = append(out, piece.Guess...)
		} else {
			out = append(out, piece)
		}
		// Guesses hold guesses, so they could double where the value itself does not.
		if len(out) > maxGuess {
			return Opaque(source.Span{})
		}
	}
	return out
}

const maxGuess = 512

// Doubted returns an unknown value that is guessed to be v.
func (v Value) Doubted(at source.Span) Value {
	out := Opaque(at)
	out[0].Guess = v.Likely()
	if len(v) == 0 {
		out[0].Guess = Value{}
	}
	return out
}

// Verbatim reports whether the piece's text stands in the source byte for byte.
func (p Piece) Verbatim() bool {
	return p.Kind == Known && p.Origin.InText() && p.Origin.Text() == p.Text
}

// Slice returns a range of the piece's text, with its origin.
func (p Piece) Slice(from, to int) Piece {
	if p.Verbatim() {
		part := p.Origin.Slice(from, to)
		if p.Site == p.Origin {
			p.Site = part
		}
		p.Origin = part
	}
	p.Text = p.Text[from:to]
	return p
}

// Slice returns a range of the known bytes, with the unknown pieces strictly inside it.
func (v Value) Slice(from, to int) Value {
	var out Value
	offset := 0
	for _, piece := range v {
		start, end := max(from-offset, 0), min(to-offset, len(piece.Text))
		if start < end {
			out = append(out, piece.Slice(start, end))
		} else if piece.Kind != Known && from < offset && offset < to {
			out = append(out, piece)
		}
		offset += len(piece.Text)
	}
	return out
}

// Span returns the source that put the value in its variable.
func (v Value) Span() source.Span {
	var span source.Span
	var by *Assignment
	for _, piece := range v {
		if !span.Valid() {
			span, by = piece.Site, piece.By
		} else if piece.By == by {
			span = span.Union(piece.Site)
		}
	}
	return span
}

// By returns the assignment that Span is in, or nil for text of the starting environment.
func (v Value) By() *Assignment {
	for _, piece := range v {
		if piece.Site.Valid() {
			return piece.By
		}
	}
	return nil
}

// Cut splits the value after a number of known bytes.
func (v Value) Cut(size int) (head, tail Value) {
	for i, piece := range v {
		if size > len(piece.Text) || piece.Kind != Known {
			size -= len(piece.Text)
			continue
		}
		both := append(make(Value, 0, len(v)+1), v[:i]...)
		both = append(both, piece.Slice(0, size))
		if size < len(piece.Text) {
			both = append(both, piece.Slice(size, len(piece.Text)))
		}
		both = append(both, v[i+1:]...)
		if len(both) > i+1 {
			tail = both[i+1:]
		}
		return slices.Clip(both[:i+1]), slices.Clip(tail)
	}
	return v, nil
}
