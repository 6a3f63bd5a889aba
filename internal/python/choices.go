package python

// This file finds the libraries that a file tries in turn, and of which it needs one.
// It does so by evaluating the file again as if none could be opened.

import "slices"

func isUnguardedOpening(s step) bool {
	return s.kind == openStep && s.caught&badLibrary == 0 && s.fallbackFor == nil
}

// markChoices marks the guarded openings that cannot all fail. The second evaluator is at the start of the same file.
func (e *evaluator) markChoices(again *evaluator, list []statement) {
	if !slices.ContainsFunc(e.steps, func(s step) bool { return s.kind == openStep && !isUnguardedOpening(s) }) {
		return
	}
	again.opensFail = true
	isFatal := again.block(list) == raises
	e.learnFrom(again.world)
	for _, failed := range again.failed {
		isFatal = isFatal && slices.ContainsFunc(e.steps, failed.sameAs)
	}
	for i, s := range e.steps {
		e.steps[i].isChoice = isFatal && slices.ContainsFunc(again.failed, s.sameAs)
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
	if opening = slices.IndexFunc(e.steps[from:], isUnguardedOpening); opening >= 0 {
		e.failed = append(e.failed, e.steps[from+opening])
		return raises
	}
	return ways
}
