package source

import (
	"cmp"
	"slices"
	"strings"
)

// A Revision tells where text stands once some edits are made.
type Revision map[string][]revised

// A revised is one edit: what it replaces, and where its own text then stands.
type revised struct {
	old        Span
	start, end int
	lines      int // how far this and the earlier edits move the text after it down
}

// Revise returns the revision that edits make. They must not overlap.
func Revise(edits []Edit) Revision {
	edits = slices.Clone(edits)
	slices.SortStableFunc(edits, func(a, b Edit) int { return cmp.Or(a.Span.Start-b.Span.Start, a.Span.End-b.Span.End) })
	r := Revision{}
	for i, edit := range edits {
		path := edit.Span.Path()
		var last revised
		if len(r[path]) > 0 {
			last = r[path][len(r[path])-1]
		} else {
			r[path] = make([]revised, 0, len(edits)-i)
		}
		start := edit.Span.Start + last.end - last.old.End
		lines := last.lines + strings.Count(edit.Text, "\n") - strings.Count(edit.Span.Text(), "\n")
		r[path] = append(r[path], revised{edit.Span, start, start + len(edit.Text), lines})
	}
	return r
}

// passed counts the edits that end at or before a span of the old text.
func (r Revision) passed(old Span) int {
	count, _ := slices.BinarySearchFunc(r[old.Path()], old.Start+1, func(edit revised, offset int) int { return edit.old.End - offset })
	return count
}

// Start returns the offset at which a span of the old text starts afterwards.
func (r Revision) Start(old Span) int {
	edits, passed := r[old.Path()], r.passed(old)
	switch {
	case passed < len(edits) && edits[passed].old.Start < old.Start:
		return edits[passed].start
	case passed > 0:
		return old.Start + edits[passed-1].end - edits[passed-1].old.End
	}
	return old.Start
}

// Line returns the line on which a span of the old text starts afterwards.
func (r Revision) Line(old Span) int {
	if passed := r.passed(old); passed > 0 {
		return old.Line() + r[old.Path()][passed-1].lines
	}
	return old.Line()
}

// TouchesOld reports whether an edit is in or right beside a span of the old text.
func (r Revision) TouchesOld(old Span) bool {
	edits := r[old.Path()]
	next, _ := slices.BinarySearchFunc(edits, old.Start, func(edit revised, offset int) int { return edit.old.End - offset })
	return next < len(edits) && edits[next].old.Start <= old.End
}

// TouchesNew is TouchesOld for a span of the new text.
func (r Revision) TouchesNew(span Span) bool {
	edits := r[span.Path()]
	next, _ := slices.BinarySearchFunc(edits, span.Start, func(edit revised, offset int) int { return edit.end - offset })
	return next < len(edits) && edits[next].start <= span.End
}

// Lines returns the whole lines that a span of text is on.
func (s Span) Lines() Span {
	if !s.InText() {
		return s
	}
	return s.File.Line(s.Line()).Union(s.File.Line(s.After().Line()))
}
