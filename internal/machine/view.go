package machine

import (
	"slices"

	"ldlens/internal/source"
)

// A View reads a machine for one result, and records what it read.
// It belongs to one goroutine.
type View struct {
	*Machine
	// Room bounds the text that the view's user works on, or is nil. A view that works out a
	// shared answer has none: it must not wait for those that wait for the answer.
	Room    *source.Room
	reads   []*cell
	typed   bool
	parent  *View // takes the reads of a view that makes assumptions
	assumed *assumptions
}

// View returns a view that has read nothing yet.
func (m *Machine) View() *View { return &View{Machine: m} }

func (v *View) record(c *cell) {
	for v.parent != nil {
		v = v.parent
	}
	const recent = 8 // most repeats come at once
	if slices.Contains(v.reads[max(len(v.reads)-recent, 0):], c) {
		return
	}
	if n := len(v.reads); n >= 1024 && n == cap(v.reads) {
		v.reads = slices.Grow(distinct(v.reads), n/2)
	}
	v.reads, v.typed = append(v.reads, c), v.typed || c.typed
}

func distinct(cells []*cell) []*cell {
	const fewEnoughToKeep = 16
	if len(cells) <= fewEnoughToKeep {
		return cells
	}
	seen := make(map[*cell]struct{}, len(cells)/2)
	return slices.DeleteFunc(cells, func(c *cell) bool {
		_, repeated := seen[c]
		seen[c] = struct{}{}
		return repeated
	})
}

// Compact frees the room that a view has for further reads. It is for one that will be kept.
func (v *View) Compact() { v.reads = slices.Clone(distinct(v.reads)) }

// Stale reports whether anything that the view read has since been found to have changed.
func (v *View) Stale() bool {
	epoch := v.epoch.Load()
	return slices.ContainsFunc(v.reads, func(c *cell) bool { return c.outdated(epoch) })
}

// Typed reports whether the view read an overlay. If not, it is stale only once Machine.Changes has risen.
func (v *View) Typed() bool {
	return v.typed
}
