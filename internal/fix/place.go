package fix

import (
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/source"
)

// A place is what stays the same about a finding when other text is edited.
type place struct {
	rule, path string
	cause      analysis.Key
	line       int
}

// A shift says how many lines the text from an offset on has moved down.
type shift struct{ offset, lines int }

// shiftsOf returns the shifts that edits cause in each file, in order.
func shiftsOf(edits []source.Edit) map[string][]shift {
	shifts := map[string][]shift{}
	for _, edit := range edits {
		if lines := strings.Count(edit.Text, "\n") - strings.Count(edit.Span.Text(), "\n"); lines != 0 {
			shifts[edit.Span.Path()] = append(shifts[edit.Span.Path()], shift{edit.Span.End, lines})
		}
	}
	for _, inFile := range shifts {
		slices.SortFunc(inFile, func(a, b shift) int { return a.offset - b.offset })
		for i := 1; i < len(inFile); i++ {
			inFile[i].lines += inFile[i-1].lines
		}
	}
	return shifts
}

// placeOf returns where a finding would be after some shifts.
func placeOf(d analysis.Diagnostic, shifts map[string][]shift) place {
	at := place{rule: d.Rule, path: d.Span.Path(), line: d.Span.Line()}
	if len(d.Keys) > 0 {
		at.cause = d.Keys[0]
	}
	inFile := shifts[at.path]
	if passed, _ := slices.BinarySearchFunc(inFile, d.Span.Start+1, func(s shift, offset int) int { return s.offset - offset }); passed > 0 {
		at.line += inFile[passed-1].lines
	}
	return at
}
