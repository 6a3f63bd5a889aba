package sh

import (
	"strconv"

	"mvdan.cc/sh/v3/syntax"

	"ldlens/internal/env"
	"ldlens/internal/script"
	"ldlens/internal/source"
)

// The rounds of a loop are followed one by one until there have been maxRounds or, inside an
// undecided branch, they have taken loopBudget statements. Then one stands for all the rest.
const (
	maxRounds  = 100
	loopBudget = 64
)

// A loop gathers the states that break and continue send to it.
type loop struct {
	at             source.Span
	broken, resume script.State
}

// inLoop runs the rounds of a loop, and goes on from wherever they left it.
func (s *shell) inLoop(at source.Span, rounds func(*loop)) {
	l := &loop{at: at, broken: script.State{Dead: true}}
	conditional := s.Conditional
	s.loops = append(s.loops, l)
	rounds(l)
	s.loops = s.loops[:len(s.loops)-1]
	s.Land(l.broken, at, conditional)
}

func (s *shell) round(l *loop, body []*syntax.Stmt) {
	l.resume = script.State{Dead: true}
	conditional := s.Conditional
	s.list(body)
	s.Land(l.resume, l.at, conditional)
}

func (s *shell) repeat(l *loop, round func()) {
	if !s.Dead {
		s.Repeat(l.at, round)
	}
}

// roundsSpent reports whether a loop that began when some statements had been spent has used up its rounds.
func (s *shell) roundsSpent(rounds, spent int) bool {
	return rounds == maxRounds || rounds > 1 && s.Branches() > 0 && s.Spent()-spent > loopBudget
}

func (s *shell) forLoop(c *syntax.ForClause) {
	if counted, ok := c.Loop.(*syntax.CStyleLoop); ok {
		s.arithmetic(counted.Init)
		test := func() env.Truth { return s.arithmetic(counted.Cond).isTrue() }
		s.testedLoop(s.span(counted), test, c.Do, func() { s.arithmetic(counted.Post) })
		return
	}
	iteration := c.Loop.(*syntax.WordIter)
	at := s.span(iteration.Name)
	items := s.fields(iteration.Items)
	if !iteration.InPos.IsValid() {
		items = elements(s.Env.Get(argumentsKey), at)
	}
	s.NoteCall(script.LoopList, items...)
	s.inLoop(at, func(l *loop) {
		round := func(value env.Value) {
			s.store(&env.Assignment{Name: iteration.Name.Value, Span: at, NameSpan: at, ValueSpan: at, Value: value}, script.Loop, false)
			s.round(l, c.Do)
		}
		spent := s.Spent()
		for i, item := range items {
			if item.Many || c.Select || s.roundsSpent(i, spent) {
				s.repeat(l, func() { round(env.Opaque(at)) })
				return
			}
			if !s.Dead {
				round(item.Value)
			}
		}
	})
}

func (s *shell) whileLoop(c *syntax.WhileClause) {
	test := func() env.Truth {
		if c.Until {
			return s.condition(c.Cond...).Not()
		}
		return s.condition(c.Cond...)
	}
	start := int(c.WhilePos.Offset())
	s.testedLoop(s.between(start, start+len("while")), test, c.Do, func() {})
}

// testedLoop follows rounds while the test is known to pass.
func (s *shell) testedLoop(at source.Span, test func() env.Truth, body []*syntax.Stmt, step func()) {
	s.inLoop(at, func(l *loop) {
		passes := test()
		round := func() {
			s.round(l, body)
			if !s.Dead {
				step()
				passes = test()
			}
		}
		// Once a round may have broken out, further ones add nothing that is certain.
		spent := s.Spent()
		for i := 0; passes == env.Yes && !s.Dead && l.broken.Dead && !s.roundsSpent(i, spent); i++ {
			round()
		}
		if passes != env.No {
			s.repeat(l, round)
		}
	})
}

// leaveLoop is break, or continue if resume is set.
func (s *shell) leaveLoop(args []script.Word, resume bool) env.Truth {
	if len(s.loops) == 0 {
		return env.Maybe
	}
	levels := 1
	if len(args) > 0 {
		levels, _ = strconv.Atoi(args[0].Value.String())
	}
	l := s.loops[len(s.loops)-min(max(levels, 1), len(s.loops))]
	if resume {
		s.Jump(&l.resume, l.at)
	} else {
		s.Jump(&l.broken, l.at)
	}
	return env.Yes
}
