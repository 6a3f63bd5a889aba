package python

// This file follows a file's statements, as far as they can be told without running them.

import (
	"slices"
	"strings"
)

// The bounds on one file. maxNesting is Python's own limit on indentation.
const (
	maxNesting = 100
	maxWork    = 400_000 // statements, tokens and copied variables
	maxTurns   = 64      // of a loop
)

// An evaluator turns one file into its steps.
type evaluator struct {
	// world is nil for a file that only imports, of which only the tests are worked out.
	*world
	system system
	file   string // __file__; "" for code that has no file
	identity

	steps []step
	names scope
	frame *frame
	// now is the statement being evaluated, and interrupted how the calls in it may end it.
	now         statement
	interrupted flow
	// settled are the offsets of the statements that did not run, or whose library is known.
	settled map[int]bool
	// guessed means that it opens a library whose path is not known.
	guessed  bool
	isBlind  bool // not even the name of that library is known
	supposed supposition
	failed   []step // the openings that were taken to fail
	// hasPrepended means that it has put a folder first on sys.path.
	hasPrepended bool
	// watch, if it is not nil, is told of each call of another module's function.
	watch                  func(function string, args arguments)
	work, depth, inHandler int
}

// An identity is a module's __name__, and the package that its relative imports start from.
type identity struct{ name, parent string }

const mainName = "__main__"

// A flow is the ways in which some statements may end.
type flow uint8

const (
	goesOn flow = 1 << iota
	returns
	breaks
	continues
	quits // the program ends, or the tests are skipped, and nothing is wrong
	raises
)

func (e *evaluator) add(s step) {
	if s.end == 0 {
		s.start, s.end = e.now.start, e.now.start+len(e.now.text)
	}
	if e.world != nil {
		s.assumes = e.consulted
	}
	e.steps = append(e.steps, s)
}

// block evaluates statements in order.
func (e *evaluator) block(list []statement) flow {
	e.depth++
	defer func() { e.depth-- }()
	ways, decorated, mayHaveLeft := goesOn, false, false
	for len(list) > 0 && ways&goesOn != 0 {
		e.work++
		if e.work > maxWork || e.depth > maxNesting {
			e.guessed = true
			return ways | quits
		}
		if ways&(returns|breaks|continues) != 0 && !mayHaveLeft {
			mayHaveLeft = true
			defer e.doubt(e.names.now())
		}
		first, from := list[0], len(e.steps)
		var ended flow
		ended, list = e.statement(list, decorated)
		if ways&^(goesOn|raises) != 0 {
			guardAll(e.steps[from:], unsure)
		}
		ways = ways&^goesOn | ended
		decorated = strings.HasPrefix(first.text, "@") && (decorated || !keepsCall(first.text))
	}
	e.settle(list)
	return ways
}

func (e *evaluator) settle(list []statement) {
	if e.settled != nil {
		for _, s := range list {
			e.settled[s.start] = true
		}
	}
}

// statement evaluates the first statement with its clauses, and returns those after it.
func (e *evaluator) statement(list []statement, decorated bool) (ways flow, rest []statement) {
	outer, outerInterrupted := e.now, e.interrupted
	e.now, e.interrupted = list[0], goesOn
	defer func() { e.now, e.interrupted = outer, outerInterrupted }()
	body, rest := bodyOf(list)
	switch list[0].keyword {
	case "def", "class":
		e.define(list[0], body, decorated)
		return goesOn, rest
	case "":
		ways = e.simple(list[0])
		if len(body) > 0 { // the cases of a match
			ways |= e.perhaps(body)
		}
	default:
		var arms []arm
		arms, rest = armsOf(list)
		ways = e.compound(arms)
	}
	if e.interrupted&goesOn == 0 {
		return e.interrupted, rest
	}
	return ways | e.interrupted&^goesOn, rest
}

// An arm is one clause of a compound statement.
type arm struct {
	statement
	body []statement
}

func armsOf(list []statement) (arms []arm, rest []statement) {
	continuesFirst := func(s statement) bool {
		return s.indent == list[0].indent && slices.Contains([]string{"elif", "else", "except", "finally"}, s.keyword)
	}
	for rest = list; arms == nil || len(rest) > 0 && continuesFirst(rest[0]); {
		next := arm{statement: rest[0]}
		next.body, rest = bodyOf(rest)
		arms = append(arms, next)
	}
	return arms, rest
}

// header returns the tokens after a clause's keyword.
func (e *evaluator) header(s statement) []token { return e.tokens(s)[1:] }

func (e *evaluator) compound(arms []arm) (ways flow) {
	switch arms[0].keyword {
	case "if":
		return e.choice(arms)
	case "try":
		return e.attempt(arms)
	case "for":
		return e.loop(arms)
	case "with":
		if e.letsFailuresThrough(arms[0].statement) {
			return e.block(arms[0].body)
		}
	}
	for _, a := range arms {
		ways |= e.perhaps(a.body) &^ (breaks | continues).when(a.keyword == "while")
	}
	return ways
}

func (f flow) when(holds bool) flow {
	if holds {
		return f
	}
	return 0
}

// letsFailuresThrough reports whether the context of a with statement is known to swallow no failure.
func (e *evaluator) letsFailuresThrough(s statement) bool {
	context, target, _ := cut(e.header(s), "as")
	e.expression(context)
	e.assign(target, value{})
	name, _, _ := strings.Cut(s.text[len("with"):], "(")
	return slices.Contains([]string{"warnings.catch_warnings", "catch_warnings", "open"}, strings.TrimSpace(name)) && !has(context, ",") && !has(target, ",")
}

// perhaps evaluates statements that may run or not.
func (e *evaluator) perhaps(list []statement) flow {
	before, from := e.names.now(), len(e.steps)
	ways := e.block(list)
	guardAll(e.steps[from:], unsure)
	e.doubt(before)
	return ways | goesOn
}

// choice makes a step optional unless every arm that may run, and carries on, has it.
func (e *evaluator) choice(arms []arm) (ways flow) {
	var open [][]step
	var outcomes []map[string]value
	undecided := false
	for i, a := range append(slices.Clip(arms), arm{statement: statement{keyword: "else"}}) {
		truth, known := true, true
		if a.keyword != "else" {
			from := len(e.steps)
			e.now = a.statement
			truth, known = e.expression(e.header(a.statement)).truth()
			if undecided {
				guardAll(e.steps[from:], unsure)
			}
		}
		if known && !truth {
			e.settle(a.body)
			continue
		}
		if known {
			for _, later := range arms[min(i+1, len(arms)):] {
				e.settle(later.body)
			}
		}
		if known && !undecided {
			return e.block(a.body)
		}
		undecided = true
		before, from := e.names.now(), len(e.steps)
		ended := e.block(a.body)
		outcome := e.names.rewind(before)
		if ended != raises {
			open, outcomes = append(open, slices.Clone(e.steps[from:])), append(outcomes, outcome)
		}
		ways, e.steps = ways|ended, e.steps[:from]
		e.work += len(outcome) * (1 + len(outcomes)/8)
		if known {
			break
		}
	}
	if e.work <= maxWork {
		e.names.merge(outcomes...)
	}
	e.addAlternatives(open)
	return ways
}

// addAlternatives adds the steps of some arms. One that they all have comes last, after whatever any arm does to prepare for it.
func (e *evaluator) addAlternatives(open [][]step) {
	for i, steps := range open {
		for _, s := range steps {
			lacks := func(others []step) bool {
				e.work += len(others) / 64
				return e.work > maxWork || !slices.ContainsFunc(others, func(other step) bool { return other.sameAs(s) && other.caught&^s.caught == 0 })
			}
			if s.caught == anyFailure || len(open) > 1 && slices.ContainsFunc(open, lacks) {
				s.guard, s.isUndecided = unsure, s.isUndecided || s.caught&badImport == 0
			} else if i < len(open)-1 {
				continue
			}
			e.steps = append(e.steps, s)
		}
	}
}

// attempt evaluates a try statement.
func (e *evaluator) attempt(arms []arm) flow {
	before, from := e.names.now(), len(e.steps)
	if e.supposed == noneOpens {
		return e.attemptInVain(arms, before)
	}
	return e.conclude(arms, before, from, e.block(arms[0].body))
}

// conclude evaluates the clauses of a try statement whose body has added the steps from an index on.
func (e *evaluator) conclude(arms []arm, before moment, from int, ways flow) flow {
	to := len(e.steps)
	var handled guard
	var afterHandlers flow
	for _, a := range arms[1:] {
		start, beforeClause := len(e.steps), e.names.now()
		switch a.keyword {
		case "except":
			classes := failuresOf(a.text) &^ (handled.caught | handled.reraised)
			ended := e.handler(a, before)
			if tried := firstImport(arms[0].body); classes&noModule != 0 && tried != "" {
				markFallback(e.steps[start:], tried)
			} else {
				guardAll(e.steps[start:], unsure)
			}
			if classes&badImport != 0 {
				e.requireWithout(firstImport(a.body), e.steps[from:to])
			}
			afterHandlers |= ended
			if ended == raises {
				handled.reraised |= classes
			} else {
				handled.caught |= classes
			}
		case "else":
			ways = ways&^goesOn | e.block(a.body).when(ways&goesOn != 0)
			if handled.caught != 0 {
				guardAll(e.steps[start:], unsure)
				e.doubt(beforeClause)
			}
		default:
			ways |= e.block(a.body) &^ goesOn
		}
	}
	guardAll(e.steps[from:to], handled)
	return ways | afterHandlers
}

// requireWithout notes that the first import of a try is needed after all if the module that its handler imports instead is absent.
func (e *evaluator) requireWithout(fallback string, tried []step) {
	if fallback != "" && len(tried) > 0 && tried[0].kind == importStep {
		again := tried[0]
		again.reraised |= badImport // what comes out is the fallback's failure
		e.steps = append(e.steps, again)
		markFallback(e.steps[len(e.steps)-1:], fallback)
	}
}

// firstImport returns the top-level module with whose import a block starts, or "".
func firstImport(body []statement) string {
	if len(body) == 0 {
		return ""
	}
	for _, found := range parseImport(body[0].text) {
		return topOf(found.module)
	}
	return ""
}

// handler evaluates an except clause, which may start at any point of its try.
func (e *evaluator) handler(a arm, before moment) flow {
	tried := e.names.rewind(before)
	e.work += len(tried)
	e.names.merge(tried, nil)
	e.inHandler++
	ways := e.block(a.body)
	e.inHandler--
	handled := e.names.rewind(before)
	if ways == raises {
		handled = tried
	}
	e.names.merge(tried, handled)
	return ways
}

// loop evaluates a for statement, turn by turn if its list is known.
func (e *evaluator) loop(arms []arm) flow {
	const leaves = breaks | continues
	var over value
	var target []token
	if e.world != nil {
		var source []token
		target, source, _ = cut(e.header(arms[0].statement), "in")
		over = e.expression(source)
	}
	ways := goesOn
	if over.kind != list || len(over.items) > maxTurns {
		e.assign(target, value{})
		ways, over.items = e.perhaps(arms[0].body), nil
	}
	turn := func(body []statement) flow {
		if ways&^(goesOn|continues|raises) != 0 {
			return e.perhaps(body)
		}
		return e.block(body)
	}
	for _, item := range over.items {
		e.assign(target, item)
		ended := turn(arms[0].body)
		ways = ways&^goesOn | ended | goesOn.when(ended&continues != 0)
		if ways&goesOn == 0 {
			break
		}
	}
	afterBreak := goesOn.when(ways&breaks != 0)
	if len(arms) > 1 && ways&goesOn != 0 {
		return ways&^(leaves|goesOn) | turn(arms[1].body) | afterBreak
	}
	return ways&^leaves | afterBreak
}
