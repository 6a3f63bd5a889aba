package python

import (
	"maps"
	"slices"
)

// A scope holds a file's variables, and the history of their changes. So a branch costs only as much as it assigns.
type scope struct {
	values  map[string]value // a function's own start with its frame's prefix
	history []change
}

type change struct {
	name     string
	old      value
	wasBound bool
}

// A moment is a place in a scope's history.
type moment int

func (s *scope) now() moment { return moment(len(s.history)) }

func (s *scope) set(name string, to value) {
	old, wasBound := s.values[name]
	s.history = append(s.history, change{name, old, wasBound})
	s.values[name] = to
}

// rewind undoes the changes since a moment, and returns the values that they had led to.
func (s *scope) rewind(to moment) (undone map[string]value) {
	undone = map[string]value{}
	for _, c := range slices.Backward(s.history[to:]) {
		if _, isSeen := undone[c.name]; !isSeen {
			undone[c.name] = s.values[c.name]
		}
		s.values[c.name] = c.old
		if !c.wasBound {
			delete(s.values, c.name)
		}
	}
	s.history = s.history[:to]
	return undone
}

// merge makes the changes of several ways through the code. A variable that two of them leave with different values is not known.
func (s *scope) merge(ways ...map[string]value) {
	merged := map[string]value{}
	for _, way := range ways {
		for name, result := range way {
			differs := func(other map[string]value) bool {
				theirs, isBound := other[name]
				if !isBound {
					theirs, isBound = s.values[name]
				}
				return isBound && !theirs.same(result)
			}
			if slices.ContainsFunc(ways, differs) {
				result = value{}
			}
			if _, isSeen := merged[name]; !isSeen {
				merged[name] = result
			}
		}
	}
	for name, result := range merged {
		s.set(name, result)
	}
}

// doubt allows that the changes since a moment may not have been made.
func (e *evaluator) doubt(since moment) {
	e.work += int(e.names.now() - since)
	if e.work <= maxWork { // past that, no variable is read again
		e.names.merge(e.names.rewind(since), nil)
	}
}

// asOf returns a copy of the scope as it was at a moment.
func (s *scope) asOf(at moment) scope {
	earlier := scope{maps.Clone(s.values), slices.Clone(s.history[at:])}
	earlier.rewind(0)
	return earlier
}
