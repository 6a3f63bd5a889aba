package block

import (
	"slices"

	"ldlens/internal/env"
	"ldlens/internal/script"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

// A Runner takes an evaluator through statements.
type Runner struct {
	*script.Evaluator
	// Do carries out one statement, and says whether it succeeds.
	Do func(*Statement) env.Truth
	// Exits are the keywords that leave a block early.
	Exits map[string]Exit
	// Guarded means that the present statement's failure is provided for.
	Guarded bool
	Depth   scan.Depth
	// Locals are the variables that the open blocks hide, in a language whose blocks have variables of their own.
	Locals []Local
	places [exits]*place
}

// A Local is a variable that a block hides, as it was before.
type Local struct {
	Name  string
	Outer env.Variable
}

// A place is where an exit leads.
type place struct {
	script.State
	locals int // how many of the Locals are still hidden there
}

// An Exit is a way to leave a block early.
type Exit uint8

// The exits.
const (
	Break Exit = iota
	Continue
	EndSwitch
	Return
	exits
)

// List runs statements in order, and says whether the last succeeds.
func (r *Runner) List(statements []*Statement) env.Truth {
	status, guarded := env.Maybe, r.Guarded
	defer func() { r.Guarded = guarded }()
	for i, s := range statements {
		if r.Dead {
			break
		}
		r.Guarded = guarded || s.Quiet || i+1 < len(statements) && statements[i+1].Join == Or
		result := env.Maybe
		run := func() { result = r.One(s) }
		switch s.Join {
		case And:
			r.Branch(status, s.Span, run, nil)
			status = status.And(result)
		case Or:
			r.Branch(status, s.Span, nil, run)
			status = status.Or(result)
		case Perhaps:
			r.Branch(env.Maybe, s.Span, run, nil)
			status = env.Maybe
		default:
			status = r.One(s)
		}
	}
	return status
}

// One runs a statement, which may be nil.
func (r *Runner) One(s *Statement) env.Truth {
	if s == nil || !r.Depth.Enter(r.Evaluator, s.Span) {
		return env.Maybe
	}
	defer r.Depth.Leave()
	if exit, leaves := r.Exits[s.Keyword]; leaves {
		r.Leave(exit, s.Span)
		return env.Maybe
	}
	return r.Do(s)
}

// Block runs statements in a scope of their own.
func (r *Runner) Block(statements []*Statement) env.Truth {
	outer := len(r.Locals)
	status := r.List(statements)
	r.Restore(r.Locals[outer:])
	r.Locals = r.Locals[:outer]
	return status
}

// Restore gives variables the values that they had before they were hidden.
func (r *Runner) Restore(locals []Local) {
	for _, local := range slices.Backward(locals) {
		r.Env = r.Env.With(local.Name, local.Outer)
	}
}

// Choose runs the first of a chain of arms whose test holds.
func (r *Runner) Choose(first *Statement, test func(*Statement) env.Truth, run func(*Statement)) {
	done, conditional := script.State{Dead: true}, r.Conditional
	for arm := first; arm != nil && !r.Dead && r.Spend(arm.Span); arm = arm.Next {
		r.Branch(test(arm), arm.Span, func() {
			undecided := r.Conditional
			run(arm)
			// If an arm does not come back, its test guards all that follows.
			conditional = conditional || r.Dead && undecided || r.Conditional && !undecided
			r.Jump(&done, first.Span)
		}, nil)
	}
	r.Land(done, first.Span, conditional)
}

// Until runs code that an exit leaves.
func (r *Runner) Until(exit Exit, at source.Span, body func()) {
	end, outer, conditional := &place{script.State{Dead: true}, len(r.Locals)}, r.places[exit], r.Conditional
	r.places[exit] = end
	body()
	r.places[exit] = outer
	r.Land(end.State, at, conditional)
}

// Leave takes an exit. With nothing to leave, it ends the process.
func (r *Runner) Leave(exit Exit, at source.Span) {
	end := r.places[exit]
	if end == nil {
		r.Restore(r.Locals)
		r.Exit()
		return
	}
	r.Restore(r.Locals[end.locals:])
	r.Jump(&end.State, at)
}

// Each runs a loop's body for each of some items.
func (r *Runner) Each(loop *Statement, items []script.Word, set func(env.Value)) {
	r.Until(Break, loop.Span, func() {
		for _, item := range items {
			if r.Dead || !r.Spend(loop.Span) {
				return
			}
			round := func() {
				set(item.Value)
				r.Until(Continue, loop.Span, func() { r.Block(loop.Body) })
			}
			if item.Many {
				item.Value = env.Opaque(item.Span)
				r.Rounds(loop.Span, round)
			} else {
				round()
			}
		}
	})
}

// Rounds runs a loop's body an unknown number of times.
func (r *Runner) Rounds(at source.Span, round func()) {
	r.Repeat(at, func() { r.Until(Break, at, func() { r.Until(Continue, at, round) }) })
}

// Functions are the functions that have been defined, by name. One that has two possible bodies is nil.
type Functions map[string]*Statement

// Define records a function.
func (f Functions) Define(e *script.Evaluator, name string, definition *Statement) {
	if earlier, defined := f[name]; defined && e.Conditional && earlier != definition {
		definition = nil
	}
	f[name] = definition
}
