package fix

import (
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/env"
	"ldlens/internal/script"
	"ldlens/internal/source"
)

// A comparison is one entry point, evaluated before and after a fix.
type comparison struct {
	fix           analysis.Fix
	before, after *side
	// affected are the variables whose values the fix may change. A value that is not
	// known looks the same on both sides, so it counts as changed if it reads one of these.
	affected map[string]bool
}

// A side is the evaluation before the fix, or the one after it.
type side struct {
	*analysis.Pass
	start    func(source.Span) int  // where a span starts in the fixed text
	touches  func(source.Span) bool // whether an edit is in or beside a span
	settings []*script.Setting      // of the entry point and the scripts that it launches
	reads    map[*source.File][]script.Read
}

// A position is a place in the fixed text, by which the two sides are paired.
type position struct {
	path   string
	offset int
	name   string
}

// compare says how much a fix changes, apart from the mended text and the launches that it mends.
func compare(before, after *analysis.Pass, fix analysis.Fix) verdict {
	revision := source.Revise(fix.Edits)
	c := &comparison{
		fix: fix, affected: map[string]bool{},
		before: newSide(before, revision.Start, revision.TouchesOld),
		after:  newSide(after, func(span source.Span) int { return span.Start }, revision.TouchesNew),
	}
	if c.changesMovedValue() {
		return refused
	}
	return min(c.compareSettings(), c.compareCommands(), c.compareLoads())
}

func newSide(pass *analysis.Pass, start func(source.Span) int, touches func(source.Span) bool) *side {
	s := &side{Pass: pass, start: start, touches: touches, reads: map[*source.File][]script.Read{}}
	traces, seen := []*script.Trace{pass.Trace}, map[*script.Trace]bool{nil: true}
	for _, l := range pass.Launches {
		if !seen[l.Trace] {
			seen[l.Trace], traces = true, append(traces, l.Trace)
		}
	}
	for _, trace := range traces {
		s.settings = slices.Concat(s.settings, trace.Settings, trace.Unreached)
		for _, read := range trace.Reads {
			s.reads[read.Span.File] = append(s.reads[read.Span.File], read)
		}
	}
	for _, reads := range s.reads {
		slices.SortStableFunc(reads, func(a, b script.Read) int { return a.Span.Start - b.Span.Start })
	}
	return s
}

func (s *side) positionOf(span source.Span, name string) position {
	return position{span.Path(), s.start(span), name}
}

// readsAny reports whether a span expands one of some variables.
func (s *side) readsAny(span source.Span, names map[string]bool) bool {
	reads := s.reads[span.File]
	first, _ := slices.BinarySearchFunc(reads, span.Start, func(read script.Read, offset int) int { return read.Span.Start - offset })
	for _, read := range reads[first:] {
		if read.Span.Start >= span.End {
			break
		}
		if names[read.Name] {
			return true
		}
	}
	return false
}

// A pair is what happens at one position before and after. A line in a loop happens several times.
type pair[T any] struct{ before, after []T }

// pairUp groups the events of both sides by position, in the order in which they first happen.
func pairUp[T any](c *comparison, events func(*side) []T, at func(*side, T) position) []*pair[T] {
	var pairs []*pair[T]
	byPosition := map[position]*pair[T]{}
	find := func(s *side, event T) *pair[T] {
		key := at(s, event)
		if byPosition[key] == nil {
			byPosition[key] = &pair[T]{}
			pairs = append(pairs, byPosition[key])
		}
		return byPosition[key]
	}
	for _, event := range events(c.before) {
		p := find(c.before, event)
		p.before = append(p.before, event)
	}
	for _, event := range events(c.after) {
		p := find(c.after, event)
		p.after = append(p.after, event)
	}
	return pairs
}

// differs reports whether the two sides give other texts. How often each is given does not count,
// since a loop of unknown length is evaluated as often as it takes to settle.
func (p *pair[T]) differs(text func(T) string) bool {
	texts := func(events []T) (all []string) {
		for _, event := range events {
			// A carriage return at the end of a line was never meant as part of a word.
			all = append(all, strings.ReplaceAll(text(event), "\r", ""))
		}
		slices.Sort(all)
		return slices.Compact(all)
	}
	return !slices.Equal(texts(p.before), texts(p.after))
}

// any reports whether something holds for an event of either side.
func (p *pair[T]) any(c *comparison, holds func(*side, T) bool) bool {
	return slices.ContainsFunc(p.before, func(event T) bool { return holds(c.before, event) }) ||
		slices.ContainsFunc(p.after, func(event T) bool { return holds(c.after, event) })
}

func isKnown(value env.Value) bool {
	_, known := value.Known()
	return known
}

// compareSettings finds the affected variables, and objects to one that programs get and the fix is not about.
func (c *comparison) compareSettings() verdict {
	pairs := pairUp(c, func(s *side) []*script.Setting { return s.settings },
		func(s *side, setting *script.Setting) position { return s.positionOf(setting.NameSpan, setting.Name) })
	changed := func(p *pair[*script.Setting]) bool {
		return p.differs(func(setting *script.Setting) string { return setting.Value.String() }) || p.any(c, c.mayChange)
	}
	found := safe
	// A function may read a variable that is set further down, so this goes round until nothing is added.
	for known := -1; known < len(c.affected); {
		known = len(c.affected)
		for _, p := range pairs {
			if !changed(p) {
				continue
			}
			c.affected[slices.Concat(p.before, p.after)[0].Name] = true
			mended := p.any(c, func(s *side, setting *script.Setting) bool { return s.touches(setting.Span.Lines()) })
			if !mended && p.any(c, isForPrograms) {
				found = suggested
			}
		}
	}
	return found
}

// mayChange reports whether a value that is not known is built from an affected variable, or is itself edited.
func (c *comparison) mayChange(s *side, setting *script.Setting) bool {
	edited := s.touches(setting.ValueSpan) && !c.onlyEndsLines()
	return !isKnown(setting.Value) && (edited || s.readsAny(setting.ValueSpan, c.affected))
}

// onlyEndsLines reports whether the fix does nothing but remove carriage returns.
func (c *comparison) onlyEndsLines() bool {
	return !slices.ContainsFunc(c.fix.Edits, func(edit source.Edit) bool { return strings.ReplaceAll(edit.Span.Text(), "\r", "") != edit.Text })
}

// isForPrograms reports whether programs get a setting whose effect no trace shows.
// That of a search path shows in what is loaded, and that of a shell's own variable in the words that use it.
func isForPrograms(s *side, setting *script.Setting) bool {
	role := env.About(setting.Name).Role
	exported := setting.Export || setting.Scope == script.OneCommand || s.Trace.Exit.Get(setting.Name).Exported == env.Yes
	return exported && (role == env.Other || role == env.Option)
}

// changesMovedValue reports whether a setting that is moved to another line gets another value there.
func (c *comparison) changesMovedValue() bool {
	for _, edit := range c.fix.Edits {
		if edit.Text != "" || edit.Span.Len() == 0 || !strings.Contains(edit.Span.Text(), "\n") {
			continue
		}
		for _, old := range c.before.settings {
			isChanged := func(moved *script.Setting) bool {
				return moved.Span.Text() == old.Span.Text() && c.after.touches(moved.Span) && sources(moved.Value) != sources(old.Value)
			}
			if edit.Span.Contains(old.Span) && slices.ContainsFunc(c.after.settings, isChanged) {
				return true
			}
		}
	}
	return false
}

// sources spells a value with, for each unknown part, the text that it comes from.
func sources(value env.Value) string {
	var text strings.Builder
	for _, piece := range value {
		if text.WriteString(piece.Text); piece.Kind != env.Known {
			text.WriteString("\x00" + piece.Origin.Text() + "\x00")
		}
	}
	return text.String()
}
