package source

import (
	"cmp"
	"errors"
	"slices"
	"strings"
)

// ErrOverlap means that two edits change the same bytes.
var ErrOverlap = errors.New("edits overlap")

// An Edit replaces a span with text.
type Edit struct {
	Span Span
	Text string
}

// Replace returns the one edit that puts text in place of the span.
func (s Span) Replace(text string) []Edit { return []Edit{{s, text}} }

// Apply returns the text of f after those of the edits that are in it.
// Insertions at one offset keep their order.
func Apply(f *File, edits []Edit) (string, error) {
	edits = slices.DeleteFunc(slices.Clone(edits), func(e Edit) bool { return e.Span.Path() != f.Path })
	slices.SortStableFunc(edits, func(a, b Edit) int {
		return cmp.Or(a.Span.Start-b.Span.Start, a.Span.End-b.Span.End)
	})
	var out strings.Builder
	out.Grow(len(f.Text))
	done := 0
	for _, edit := range edits {
		if edit.Span.Start < done {
			return "", ErrOverlap
		}
		out.WriteString(f.Text[done:edit.Span.Start])
		out.WriteString(edit.Text)
		done = edit.Span.End
	}
	out.WriteString(f.Text[done:])
	return out.String(), nil
}

// Files returns the files that the edits change, each once.
func Files(edits []Edit) []*File {
	var files []*File
	for _, edit := range edits {
		if !slices.ContainsFunc(files, func(f *File) bool { return f.Path == edit.Span.Path() }) {
			files = append(files, edit.Span.File)
		}
	}
	return files
}
