package python

// This file finds the libraries that some code tries in turn, and of which it needs one.
// It does so by evaluating the code again as if none could be opened.

import "slices"

// A supposition is what an evaluation takes for granted about libraries.
type supposition uint8

const (
	asTheyAre supposition = iota
	noneOpens
	allAreFound // by find_library
)

func isUnguardedOpening(s step) bool {
	return s.kind == openStep && s.caught&badLibrary == 0 && s.fallbackFor == nil
}

// runWithChoices runs some code, and marks its guarded openings if it cannot go on when all of them fail.
func (e *evaluator) runWithChoices(run func(*evaluator) flow) {
	start, startWorld, startWork := e.names.now(), e.copy(), e.work
	ways := run(e)
	if e.work > maxWork || !slices.ContainsFunc(e.steps, func(s step) bool { return s.kind == openStep && !isUnguardedOpening(s) }) {
		return
	}
	raisesIf := func(supposed supposition) (doesRaise bool, failed []step) {
		again := startWorld.copy().evaluator(e.file, e.identity)
		again.names, again.work, again.supposed = e.names.asOf(start), startWork, supposed
		doesRaise = run(again) == raises
		e.learnFrom(again.world)
		e.work += len(e.names.values) / 8
		return doesRaise, again.failed
	}
	if ways == raises {
		if raisesAnyway, _ := raisesIf(allAreFound); raisesAnyway {
			return
		}
	}
	isFatal, failed := raisesIf(noneOpens)
	for _, s := range failed {
		isFatal = isFatal && slices.ContainsFunc(e.steps, s.sameAs)
	}
	for i, s := range e.steps {
		e.steps[i].isChoice = isFatal && slices.ContainsFunc(failed, s.sameAs)
	}
}

// attemptInVain evaluates a try statement in which the first library fails to open.
func (e *evaluator) attemptInVain(arms []arm, before moment) flow {
	var caller frame
	if e.frame != nil {
		caller = *e.frame
	}
	from := len(e.steps)
	ways := e.block(arms[0].body)
	opening := slices.IndexFunc(e.steps[from:], isUnguardedOpening)
	handler := slices.IndexFunc(arms, func(a arm) bool { return a.keyword == "except" && failuresOf(a.text)&badLibrary != 0 })
	if opening < 0 || handler < 0 {
		return e.conclude(arms, before, from, ways)
	}
	e.failed = append(e.failed, e.steps[from+opening])
	e.names.rewind(before)
	e.steps = e.steps[:from]
	if e.frame != nil {
		*e.frame = caller
	}
	ways = e.block(arms[handler].body)
	opening = slices.IndexFunc(e.steps[from:], isUnguardedOpening)
	if opening >= 0 {
		e.failed = append(e.failed, e.steps[from+opening])
		return raises
	}
	return ways
}
