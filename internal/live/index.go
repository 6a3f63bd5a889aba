package live

import (
	"ldlens/internal/analysis"
	"ldlens/internal/check"
	"ldlens/internal/workspace"
)

// A key is a file that findings are in, or a cause that they have.
type key struct {
	file  string
	cause analysis.Key
}

type set = map[*point]struct{}

// An index finds the points whose findings check.Merge weighs against each
// other, so that a change merges only those again.
type index struct {
	byKey   map[key]set                // the points that have findings
	callers map[workspace.Location]set // the points that cover a file
}

func newIndex() index { return index{map[key]set{}, map[workspace.Location]set{}} }

// A change is where some new results may show.
type change struct {
	keys    map[key]bool
	covered map[workspace.Location]bool
}

func newChange() *change { return &change{map[key]bool{}, map[workspace.Location]bool{}} }

func (c *change) add(k key) *change {
	c.keys[k] = true
	return c
}

func keysOf(result *check.Result) (keys []key) {
	m := result.Checker.Machine
	for i, d := range result.Diagnostics {
		if i == 0 {
			keys = append(keys, key{file: m.HostPath(result.Path)})
		}
		if d.Span.Path() != result.Path {
			keys = append(keys, key{file: m.HostPath(d.Span.Path())})
		}
		for _, cause := range d.Keys {
			keys = append(keys, key{cause: cause})
		}
	}
	return keys
}

func mark[K comparable](sets map[K]set, k K, p *point, member bool) {
	switch {
	case member && sets[k] == nil:
		sets[k] = set{p: {}}
	case member:
		sets[k][p] = struct{}{}
	default:
		delete(sets[k], p)
		if len(sets[k]) == 0 {
			delete(sets, k)
		}
	}
}

// replace gives a point another result, or none.
func (x index) replace(p *point, result *check.Result, done *change) {
	done.add(key{file: p.Location().Host()})
	x.markResult(p, false, done)
	p.result = result
	x.markResult(p, true, done)
}

// markResult puts a point into the sets that its result names, or takes it out of them.
func (x index) markResult(p *point, member bool, done *change) {
	if p.result == nil {
		return
	}
	for _, k := range keysOf(p.result) {
		mark(x.byKey, k, p, member)
		done.add(k)
	}
	for _, path := range p.result.Covers {
		at := workspace.Location{Machine: p.Checker().Machine, Path: path}
		mark(x.callers, at, p, member)
		done.covered[at] = true
	}
}

func (p *point) hasFindings() bool {
	return p != nil && p.result != nil && len(p.result.Diagnostics) > 0
}

// component returns the points that must be merged together to see all of a
// change, and adds to the change every file that they have findings in.
func (s *state) component(c *change) set {
	members := set{}
	var waiting []*point
	join := func(points set) {
		for p := range points {
			if _, joined := members[p]; !joined {
				members[p], waiting = struct{}{}, append(waiting, p)
			}
		}
	}
	for at := range c.covered {
		if s.points[at].hasFindings() {
			c.add(key{file: at.Host()})
		}
	}
	for k := range c.keys {
		join(s.index.byKey[k])
	}
	for len(waiting) > 0 {
		p := waiting[0]
		waiting = waiting[1:]
		if p.hasFindings() {
			join(s.index.callers[p.Location()])
			for _, k := range keysOf(p.result) {
				if !c.keys[k] {
					c.add(k)
					join(s.index.byKey[k])
				}
			}
		}
	}
	return members
}
