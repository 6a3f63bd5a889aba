package fix

import (
	"maps"
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/env"
	"ldlens/internal/launch"
	"ldlens/internal/script"
	"ldlens/internal/source"
)

// A comparison is one entry point, evaluated before and after a fix.
type comparison struct {
	fix           analysis.Fix
	before, after *side
	// onlyEndsLines means that the fix does nothing but remove carriage returns.
	onlyEndsLines bool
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
// It also returns the variables that the fix affects, other than search paths. A side that cannot be read is nil.
func compare(before, after *analysis.Pass, fix analysis.Fix) (verdict, map[string]bool) {
	if before == nil || after == nil || shiftsPayload(before, fix) {
		return refused, nil
	}
	revision := source.Revise(fix.Edits)
	changesText := func(edit source.Edit) bool { return strings.ReplaceAll(edit.Span.Text(), "\r", "") != edit.Text }
	c := &comparison{
		fix: fix, affected: map[string]bool{}, onlyEndsLines: !slices.ContainsFunc(fix.Edits, changesText),
		before: newSide(before, revision.Start, revision.TouchesOld),
		after:  newSide(after, func(span source.Span) int { return span.Start }, revision.TouchesNew),
	}
	if c.changesMovedValue() {
		return refused, nil
	}
	found := min(c.compareSettings(), c.compareCommands(), c.compareLoads(), c.compareStops(), c.judgeMendedValues())
	maps.DeleteFunc(c.affected, func(name string, _ bool) bool { return env.About(name).IsList() })
	switch {
	case c.onlyEndsLines || !c.after.losesTrackOf(c.affected):
		return found, c.affected
	case fix.Class == analysis.Choice:
		return refused, nil
	}
	return min(found, suggested), c.affected
}

// judgeMendedValues keeps a fix from being safe if it leaves a stray mark in a path. The slip was then another than it seemed.
func (c *comparison) judgeMendedValues() verdict {
	for _, setting := range c.after.settings {
		role := env.About(setting.Name).Role
		if role != env.Other && role != env.Option && !c.onlyEndsLines && c.after.touches(setting.ValueSpan) && hasStrayMark(setting) {
			return suggested
		}
	}
	return safe
}

// hasStrayMark reports whether a setting writes into its value a quote, a lone bracket, or a $ with no name.
func hasStrayMark(setting *script.Setting) bool {
	var text string
	for _, piece := range setting.Value {
		if piece.By == setting.Assignment && piece.Var == "" {
			text += piece.Text
		} else {
			text += "/"
		}
	}
	lacksName := func(after string) bool { return env.NamePrefix(strings.TrimLeft(after, "{(")) == "" }
	return strings.ContainsAny(text, "\"'“”") || strings.Count(text, "(") != strings.Count(text, ")") || slices.ContainsFunc(strings.Split(text, "$")[1:], lacksName)
}

// compareStops keeps a fix from being safe if it expands a variable that may end the script by being unset.
func (c *comparison) compareStops() verdict {
	earlier := c.before.stoppingNames()
	if !c.onlyEndsLines && slices.ContainsFunc(c.after.stoppingNames(), func(name string) bool { return !slices.Contains(earlier, name) }) {
		return suggested
	}
	return safe
}

// stoppingNames returns the variables whose expansions in the edited text may end the script.
func (s *side) stoppingNames() (names []string) {
	for _, reads := range s.reads {
		for _, read := range reads {
			if read.MayStop && s.touches(read.Span) {
				names = append(names, read.Name)
			}
		}
	}
	return names
}

func newSide(pass *analysis.Pass, start func(source.Span) int, touches func(source.Span) bool) *side {
	// A Dockerfile or a workflow is compared as it runs on its own machines, with the scripts that it starts there.
	if away := launch.AwayIn(pass.Trace); away != nil {
		there := *pass
		there.Trace, there.Launches = away.Trace, away.Launches
		pass = &there
	}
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

// readsAny reports whether a span expands one of some variables, in this run or in another.
func (s *side) readsAny(span source.Span, names map[string]bool) bool {
	return len(referencesIn(span, names)) > 0 || slices.ContainsFunc(s.readsIn(span), func(read script.Read) bool { return names[read.Name] })
}

// readsIn returns the expansions of this run that start in a span.
func (s *side) readsIn(span source.Span) []script.Read {
	reads := s.reads[span.File]
	index := func(offset int) int {
		i, _ := slices.BinarySearchFunc(reads, offset, func(read script.Read, offset int) int { return read.Span.Start - offset })
		return i
	}
	return reads[index(span.Start):index(span.End)]
}

// A pair is what happens at one position before and after. A line in a loop happens several times.
type pair[T any] struct{ before, after []T }

// pairUp groups the events of both sides by position, in the order in which they first happen.
func pairUp[T any](c *comparison, events func(*side) []T, at func(*side, T) position) []*pair[T] {
	before, after := events(c.before), events(c.after)
	var pairs []*pair[T]
	byPosition := make(map[position]*pair[T], max(len(before), len(after)))
	find := func(s *side, event T) *pair[T] {
		key := at(s, event)
		if byPosition[key] == nil {
			byPosition[key] = &pair[T]{}
			pairs = append(pairs, byPosition[key])
		}
		return byPosition[key]
	}
	for _, event := range before {
		p := find(c.before, event)
		p.before = append(p.before, event)
	}
	for _, event := range after {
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
			c.affect(slices.Concat(p.after, p.before)[0])
			mended := p.any(c, func(s *side, setting *script.Setting) bool { return s.touches(setting.Span.Lines()) })
			if !mended && p.any(c, isForPrograms) {
				found = suggested
			}
		}
	}
	return found
}

// affect notes a setting's variable, and those that bring edited text into it, since a Makefile's own variables have no settings.
func (c *comparison) affect(setting *script.Setting) {
	c.affected[setting.Name] = true
	for _, piece := range setting.Value {
		if piece.Var != "" && piece.Origin.InText() && c.after.touches(piece.Origin) {
			c.affected[piece.Var] = true
		}
	}
}

// mayChange reports whether a value that is not known is built from an affected variable, or is itself edited.
func (c *comparison) mayChange(s *side, setting *script.Setting) bool {
	edited := s.touches(setting.ValueSpan) && !c.onlyEndsLines
	return !isKnown(setting.Value) && (edited || s.readsAny(setting.ValueSpan, c.affected))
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
		text.WriteString(piece.Text)
		if piece.Kind != env.Known {
			text.WriteString("\x00" + piece.Origin.Text() + "\x00")
		}
	}
	return text.String()
}
