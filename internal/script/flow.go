package script

import (
	"slices"

	"ldlens/internal/env"
	"ldlens/internal/source"
)

// Join returns what is known when either state may hold. The span is what could not be decided.
func Join(a, b State, at source.Span) State {
	switch {
	case a.Dead:
		return b
	case b.Dead:
		return a
	}
	if a.Dir != b.Dir {
		a.Dir = ""
	}
	a.Env = env.Merge(a.Env, b.Env, at)
	a.Conditional = a.Conditional && b.Conditional
	return a
}

// Branch runs one arm, or both and merges them if the test could not be decided. An arm may be nil.
func (e *Evaluator) Branch(test env.Truth, at source.Span, yes, no func()) {
	run := func(arm func()) State {
		if arm != nil {
			arm()
		}
		return e.State
	}
	switch test {
	case env.Yes:
		run(yes)
	case env.No:
		run(no)
	default:
		before := e.State
		e.Conditional = true
		fork := e.State
		e.branches++
		afterYes := run(yes)
		e.State = fork
		afterNo := run(no)
		e.branches--
		e.State = Join(afterYes, afterNo, at)
		// If only one arm goes on, the test still guards what follows.
		if !afterYes.Dead && !afterNo.Dead {
			e.Conditional = before.Conditional
		}
	}
}

// Branches returns how many undecided branches and loops enclose this point.
func (e *Evaluator) Branches() int { return e.branches }

// Jump leaves for a place, such as the end of a loop, that gathers the states
// which reach it. A place that nothing has reached yet is Dead.
func (e *Evaluator) Jump(place *State, at source.Span) {
	*place = Join(*place, e.State, at)
	e.Dead = true
}

// Land goes on from a place that jumps lead to, and from the code just before it.
func (e *Evaluator) Land(place State, at source.Span, conditional bool) {
	if !place.Dead {
		e.State = Join(e.State, place, at)
		e.Conditional = conditional
	}
}

// Exit ends the process, or the subshell.
func (e *Evaluator) Exit() { e.Jump(&e.exited, source.Span{}) }

// InSubshell runs code whose settings and working folder are then lost. It returns the state in which the code ended.
func (e *Evaluator) InSubshell(kind SubshellKind, at source.Span, body func()) State {
	state, outer, exited := e.State, e.subshell, e.exited
	inner := &Subshell{Span: at, Kind: kind, From: e.run.events}
	e.subshell, e.exited = inner, State{Dead: true}
	body()
	inner.To = e.run.events
	end := Join(e.State, e.exited, at)
	e.State, e.subshell, e.exited = state, outer, exited
	return end
}

// InOwnShell runs code as a new shell would, with only the exported variables, and keeps it in this trace.
func (e *Evaluator) InOwnShell(at source.Span, body func()) {
	e.InSubshell(OwnShell, at, func() {
		e.Env = e.Env.Inherited()
		body()
	})
}

// Repeat runs a loop whose number of rounds is unknown. After each round it makes
// unknown whatever the round changed, until one round stands for all.
func (e *Evaluator) Repeat(at source.Span, round func()) {
	conditional := e.Conditional
	e.Conditional = true
	e.branches++
	for tries := 0; ; tries++ {
		before, reads := e.State, len(e.Trace.Reads)
		round()
		after := e.State
		e.State = before
		if after.Dead || !e.widen(after, e.Trace.Reads[reads:], at) || tries == maxWidenings {
			e.State = Join(before, after, at)
			if tries == maxWidenings {
				e.Opaque(at)
			}
			break
		}
	}
	e.branches--
	e.Conditional = conditional
}

// widen makes the present state cover a later round's too, and reports whether
// the round could have gone otherwise for that.
func (e *Evaluator) widen(after State, reads []Read, at source.Span) (matters bool) {
	if e.Dir != after.Dir && e.Dir != "" {
		e.Dir, matters = "", true
	}
	if after.Env.MayHaveFunctions() && !e.Env.MayHaveFunctions() || after.Env.Open() && !e.Env.Open() {
		e.Env, matters = e.Env.Doubted(at), true
	}
	for _, name := range e.Env.Changed(after.Env) {
		old, later := e.Env.Get(name), after.Env.Get(name)
		if old.Covers(later) {
			continue
		}
		doubted := old.Doubted(at)
		doubted.Exported = old.Exported.Either(later.Exported)
		doubted.Array, doubted.Frozen = old.Array || later.Array, old.Frozen || later.Frozen
		e.Env = e.Env.With(name, doubted)
		// A plain variable that the round set before it read it carries nothing over.
		carriedOver := func(read Read) bool {
			return read.Name == name && (read.Variable.By == nil || read.Variable.By == old.By) && !read.Variable.Value.Blank()
		}
		matters = matters || !env.IsName(name) || name == "IFS" || env.About(name).Name != "" || doubted.Frozen || doubted.Array || slices.ContainsFunc(reads, carriedOver)
	}
	return matters
}
