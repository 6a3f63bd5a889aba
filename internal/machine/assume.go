package machine

// This file holds the answers of a what-if view that differ from the machine's.

import (
	"maps"
	"slices"
)

type assumedKey struct {
	machine *Machine
	memo    int
	key     any
}

// premises are the answers that a view is given. They never change, so views share them.
type premises struct {
	given    map[assumedKey]any
	replaced map[*cell]bool
	earlier  *premises
}

// assumptions are one view's premises, and what it has worked out from them.
type assumptions struct {
	premises *premises
	values   map[assumedKey]any
	affected map[*cell]bool
}

func assuming(p *premises) *assumptions {
	return &assumptions{p, map[assumedKey]any{}, map[*cell]bool{}}
}

func (a *assumptions) extend(key assumedKey, value any, replaced *cell) *assumptions {
	next := &premises{given: map[assumedKey]any{key: value}, replaced: map[*cell]bool{replaced: true}}
	if a != nil {
		next.earlier = a.premises
	}
	return assuming(next)
}

func (a *assumptions) answer(key assumedKey) (any, bool) {
	for p := a.premises; p != nil; p = p.earlier {
		if value, isGiven := p.given[key]; isGiven {
			return value, true
		}
	}
	value, isKnown := a.values[key]
	return value, isKnown
}

func (a *assumptions) affects(c *cell) bool {
	for p := a.premises; p != nil; p = p.earlier {
		if p.replaced[c] {
			return true
		}
	}
	affected, known := a.affected[c]
	if !known && len(c.reads) > 0 {
		affected = slices.ContainsFunc(c.reads, a.affects)
		a.affected[c] = affected
	}
	return affected
}

// Repeater returns a function that makes new views with the same assumptions. However many those are, such a view is cheap.
func (v *View) Repeater() func() *View {
	if v.assumed == nil {
		return v.View
	}
	all := &premises{given: map[assumedKey]any{}, replaced: map[*cell]bool{}}
	for p := v.assumed.premises; p != nil; p = p.earlier {
		for key, value := range p.given {
			if _, isOverridden := all.given[key]; !isOverridden {
				all.given[key] = value
			}
		}
		maps.Copy(all.replaced, p.replaced)
	}
	return func() *View { return &View{Machine: v.Machine, assumed: assuming(all)} }
}
