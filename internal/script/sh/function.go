package sh

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"mvdan.cc/sh/v3/syntax"

	"ldlens/internal/env"
	"ldlens/internal/script"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

// maxCalls bounds functions and evals within one another.
const maxCalls = 24

// argumentsKey holds the positional parameters.
const argumentsKey = "@"

type function struct {
	body    *syntax.Stmt // nil for an alias, or one that zsh loads on first use
	code    *code
	sourced env.Value
	isAlias bool
	// The rest is learnt from its calls.
	cost    int             // the statements that its calls have taken
	seen    map[string]bool // the paths that it has been called with
	summary *summary
}

// A frame is a running function or sourced file.
type frame struct {
	outer     *frame
	function  *function // nil for a sourced file
	returned  script.State
	statuses  []env.Truth
	undecided int // how many undecided branches enclose its call
	exits     int // how many ways out of the shell had been taken by then
	shadowed  map[string]shadowed
}

// A shadowed variable is what a local hides.
type shadowed struct {
	variable env.Variable
	certain  bool // it was made local on every path
}

func functionKey(name string) string { return name + "()" }

func (s *shell) define(c *syntax.FuncDecl) env.Truth {
	f := &function{body: c.Body, code: s.code, sourced: s.sourced}
	if c.Name == nil && len(c.Names) == 0 {
		return s.runFunction(f, nil, s.span(c))
	}
	for _, name := range append([]*syntax.Lit{c.Name}, c.Names...) {
		if name != nil {
			s.defineAs(name.Value, f)
		}
	}
	return env.Yes
}

func (s *shell) defineAs(name string, f *function) {
	if s.definitions == nil {
		s.definitions = map[string][]*function{}
	}
	index := slices.IndexFunc(s.definitions[name], func(old *function) bool { return old.body == f.body })
	if index < 0 {
		index, s.definitions[name] = len(s.definitions[name]), append(s.definitions[name], f)
	}
	s.Env = s.Env.With(functionKey(name), env.Variable{Value: env.Text(strconv.Itoa(index)), Set: env.Yes, Exported: env.No})
}

func (s *shell) isFunction(name string) env.Truth {
	if len(s.definitions[name]) > 0 {
		if variable, ok := s.Env.Lookup(functionKey(name)); ok {
			return variable.Set
		}
	}
	return env.No
}

// callFunction calls a function if there may be one of the name. If branches gave it several bodies, any may run.
func (s *shell) callFunction(name string, words []script.Word) (env.Truth, bool) {
	defined := s.isFunction(name)
	if defined == env.No {
		return env.Maybe, false
	}
	candidates := s.definitions[name]
	if index, err := strconv.Atoi(s.Env.Get(functionKey(name)).Value.String()); err == nil && index < len(candidates) {
		candidates = candidates[index : index+1]
	}
	at := words[0].Span
	var anyOf func([]*function) env.Truth
	anyOf = func(fs []*function) env.Truth {
		if len(fs) == 0 {
			return env.Maybe
		}
		first := func() env.Truth { return s.runFunction(fs[0], words[1:], at) }
		return s.branch(env.Is(len(fs) == 1).And(defined).Or(env.Maybe), at, first, func() env.Truth { return anyOf(fs[1:]) })
	}
	return anyOf(candidates), true
}

func (s *shell) runFunction(f *function, args []script.Word, at source.Span) env.Truth {
	if f.isAlias {
		s.Opaque(at)
	}
	if f.body == nil {
		s.print(env.Opaque(at))
		return env.Maybe
	}
	// Recursion that no test is known to end would only use up the budget.
	for outer := s.frame; outer != nil; outer = outer.outer {
		mayHaveEnded := outer.undecided < s.Branches() || !outer.returned.Dead || outer.exits < s.exits
		if outer.function == f && mayHaveEnded {
			s.Opaque(at)
			return env.Maybe
		}
	}
	if s.overBudget(f, args) && s.summarise(f, at) {
		return env.Maybe
	}
	spent := s.Spent()
	status := s.evaluateFunction(f, args, at)
	f.cost += s.Spent() - spent
	return status
}

func (s *shell) evaluateFunction(f *function, args []script.Word, at source.Span) env.Truth {
	outerCode, current, sourced, loops, arguments := s.code, s.current, s.sourced, s.loops, s.Env.Get(argumentsKey)
	passed := s.passedUnread
	s.code, s.sourced, s.loops, s.passedUnread = f.code, f.sourced, nil, f.code.unreadBefore(int(f.body.Pos().Offset()))
	s.setArguments(args)
	status := s.inFrame(f, at, func() env.Truth { return s.statement(f.body) })
	s.code, s.current, s.sourced, s.loops, s.passedUnread = outerCode, current, sourced, loops, passed
	s.Env = s.Env.With(argumentsKey, arguments)
	return status
}

// inFrame runs code that return can leave.
func (s *shell) inFrame(f *function, at source.Span, body func() env.Truth) env.Truth {
	current := &frame{outer: s.frame, function: f, returned: script.State{Dead: true}, undecided: s.Branches(), exits: s.exits}
	conditional, zeroth := s.Conditional, s.zeroth
	if s.dialect == zsh {
		s.zeroth = s.sourced
		if f != nil {
			s.zeroth = env.Opaque(at)
		}
	}
	s.frame = current
	status := s.nested(at, body)
	s.frame, s.zeroth = current.outer, zeroth
	if !s.Dead {
		current.statuses = append(current.statuses, status)
	}
	s.Land(current.returned, at, conditional)
	for _, name := range slices.Sorted(maps.Keys(current.shadowed)) {
		hidden := current.shadowed[name]
		restored := s.Env.With(name, hidden.variable)
		if !hidden.certain {
			restored = env.Merge(restored, s.Env, at)
		}
		s.Env = restored
	}
	if len(slices.Compact(current.statuses)) != 1 {
		return env.Maybe
	}
	return current.statuses[0]
}

func (s *shell) nested(at source.Span, body func() env.Truth) env.Truth {
	if s.nesting == maxCalls {
		s.Limit(at, fmt.Sprintf("calls nest more than %d deep, so this one is not followed", maxCalls))
		s.Opaque(at)
		return env.Maybe
	}
	s.nesting++
	defer func() { s.nesting-- }()
	return body()
}

func (s *shell) leaveFrame(words []script.Word) env.Truth {
	if s.frame == nil {
		return s.exit()
	}
	status := s.status
	if len(words) > 1 {
		status = scan.Equal(words[1].Value, env.Text("0"))
	}
	s.frame.statuses = append(s.frame.statuses, status)
	s.Jump(&s.frame.returned, words[0].Span)
	return status
}

func (s *shell) exit() env.Truth {
	s.exits++
	s.Exit()
	return env.Maybe
}

// makeLocal hides a variable until the running function returns. It reports whether there is one.
func (s *shell) makeLocal(name string) bool {
	f := s.frame
	for f != nil && f.function == nil {
		f = f.outer
	}
	if f == nil {
		return false
	}
	if _, already := f.shadowed[name]; !already {
		if f.shadowed == nil {
			f.shadowed = map[string]shadowed{}
		}
		f.shadowed[name] = shadowed{s.Env.Get(name), s.Branches() == f.undecided}
	}
	return true
}

func (s *shell) setArguments(args []script.Word) {
	s.Env = s.Env.With(argumentsKey, s.arrayOf(args))
}

func (s *shell) shift(args []script.Word, at source.Span) env.Truth {
	arguments, count := s.Env.Get(argumentsKey), 1
	if len(args) > 0 {
		var err error
		count, err = strconv.Atoi(args[0].Value.String())
		if err != nil {
			count = -1
		}
	}
	if count < 0 || count > len(arguments.Items) {
		s.setArguments([]script.Word{{Value: env.Opaque(at), Many: true}})
		return env.Maybe
	}
	s.setArguments(elements(arguments, at)[count:])
	return env.Yes
}
