package diagnose

import (
	"cmp"
	"slices"

	"ldlens/internal/loader"
)

// This file makes one cause of the faults that one change would mend.

// gather puts the causes that are alike into groups, in the order of each group's first.
func gather(causes []Cause, alike func(a, b *Cause) bool) (groups [][]Cause) {
	for i := range causes {
		place := slices.IndexFunc(groups, func(group []Cause) bool { return alike(&group[0], &causes[i]) })
		if place < 0 {
			place, groups = len(groups), append(groups, nil)
		}
		groups[place] = append(groups[place], causes[i])
	}
	return groups
}

// join joins the causes of one launch, and adds the remedies for the libraries that are out of reach.
// A remedy costs a load, so making one for each group keeps the work linear.
func (l *load) join(causes []Cause) (joined []Cause) {
	for _, group := range gather(causes, func(a, b *Cause) bool { return l.sameMiss(a, b) || sameLack(a, b) }) {
		if !group[0].isOutOfReach() {
			joined = append(joined, joinLacks(group))
			continue
		}
		c := joinMisses(group)
		c.Remedies = l.remediesFor(group)
		joined = append(joined, c)
	}
	return joined
}

// isOutOfReach reports whether a library is missing although a usable copy is here.
func (c Cause) isOutOfReach() bool { return c.Kind <= NotSearched && c.Copies != nil && c.Excuse == "" }

// sameMiss reports whether two libraries are out of reach for one reason.
func (l *load) sameMiss(a, b *Cause) bool {
	if !a.isOutOfReach() || !b.isOutOfReach() || a.Kind == UnusableFile {
		return false
	}
	sameSearch := l.searchVariable(a.Fault.Need.Name) == l.searchVariable(b.Fault.Need.Name)
	return sameSearch && a.Kind == b.Kind && a.Span == b.Span && a.Doubts == b.Doubts && a.Effect == b.Effect && a.blamed == b.blamed
}

// sameLack reports whether two images are let down by one library, or lack one symbol.
func sameLack(a, b *Cause) bool {
	isLack := func(c *Cause) bool { return HiddenCopy <= c.Kind && c.Kind <= AbsentSymbol && c.Excuse == "" }
	if !isLack(a) || !isLack(b) || a.Span != b.Span || a.blamed != b.blamed {
		return false
	}
	return a.blamed.Kind != 0 || b.Concerns(a.Fault.Symbols[0]) || a.Concerns(b.Fault.Symbols[0])
}

// sameAbsence reports whether one file lacks two libraries on the same targets.
func sameAbsence(a, b *Cause) bool {
	isAbsence := func(c *Cause) bool {
		return c.Kind == NotOnTarget && c.Fault.Kind == loader.MissingLibrary && c.Copies == nil
	}
	return isAbsence(a) && isAbsence(b) && a.Fault.Image.RealPath() == b.Fault.Image.RealPath() && a.Effect == b.Effect && a.Doubts == b.Doubts
}

// absorb makes the cause explain another's faults too.
func (c *Cause) absorb(other Cause) {
	c.Keys, c.faults = slices.Concat(c.Keys, other.Keys), slices.Concat(c.faults, other.faults)
}

func joinMisses(group []Cause) Cause {
	c := group[0]
	var names []string
	for i, other := range group[1:] {
		c.absorb(other)
		names = append(names, other.Fault.Need.Name)
		if other.Copies != nil && i < maxNotes {
			c.note("%s is in %s", other.Fault.Need.Name, other.Copies[0])
		}
	}
	list := List(names)
	if c.Copies != nil {
		list = FirstFew(names, asIs) // the notes name more
	}
	if names != nil {
		c.Reason += "; the same goes for " + list
	}
	return c
}

// joinLacks returns the gravest cause of a group, with a note for each of the others.
func joinLacks(group []Cause) Cause {
	slices.SortStableFunc(group, func(a, b Cause) int { return cmp.Compare(a.Severity(), b.Severity()) })
	c := group[0]
	for i, other := range group[1:] {
		c.absorb(other)
		c.offer(other.Remedies...)
		if i < maxNotes {
			c.note("%s also needs %s", other.Fault.Image.Name(), lacked(other.Fault))
		}
	}
	return c
}
