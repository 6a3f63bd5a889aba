// Package fix proves and applies fixes.
//
// Invariant: a fix is offered only if it mends its finding, adds no problem, and
// leaves alone what other commands delete, write or enter. It is safe, and may be
// applied unasked, only if it also makes no choice and nothing else moves. That is
// proved by comparing traces, for every entry point that reads the changed files.
package fix

import (
	"maps"
	"slices"

	"ldlens/internal/analysis"
	"ldlens/internal/check"
	"ldlens/internal/machine"
	"ldlens/internal/source"
)

// A verdict is what a proof shows of a fix. Higher is better.
type verdict uint8

const (
	refused   verdict = iota // it does not work, or it may do harm
	suggested                // it works, but the user must agree to what else it changes
	safe
)

// maxReaders bounds the entry points that a Prover compares for one fix, unless it is Thorough.
const maxReaders = 32

// A Prover proves fixes. It belongs to one goroutine.
type Prover struct {
	// Ownership says whose a real path is. If it is nil, only the entry point is the user's own.
	Ownership func(path string) Ownership
	// Thorough lifts the limit of maxReaders, past which no fix counts as safe.
	Thorough bool

	view func() *machine.View // makes the view to prove in; nil for the machine as it is

	// Traces are large, so these are kept only while the fixes are for one entry point.
	subject  *check.Result
	baseline *check.Result // what is found for the subject before any fix is tried for folding
	records  map[*check.Result]*analysis.Pass

	// The steps that sift last took together, and what is found after them, which spares Mend a check.
	lastProved  []Step
	lastOutcome *check.Result
}

// In returns a prover that reads through a view, for an entry point that only the view has, such as a typed command.
func In(view *machine.View) *Prover {
	return &Prover{view: func() *machine.View { return view }}
}

// Proved returns the fixes of a finding that may be offered, the best first. Only the first can be Safe.
func (p *Prover) Proved(finding check.Finding) []analysis.Fix {
	var proved []analysis.Fix
	for _, fix := range finding.Fixes {
		found, _ := p.judge([]Step{{&finding, &fix}})
		switch {
		case found == safe && (len(proved) == 0 || !proved[0].Safe):
			fix.Safe = true
			proved = slices.Insert(proved, 0, fix)
		case found != refused:
			proved = append(proved, fix)
		}
	}
	return proved
}

// MayChange reports whether the files of a finding's fix may be changed, at least after asking.
func (p *Prover) MayChange(finding check.Finding, fix analysis.Fix) bool {
	return p.atBest(Step{&finding, &fix}) != refused
}

// atBest returns the verdict that the conditions which need no proof leave a step. It is refused if a file is not the user's.
func (p *Prover) atBest(step Step) verdict {
	least, of := Own, p.Ownership
	if of == nil {
		of = Only(step.Finding.Result.Path)
	}
	for _, path := range step.Fix.Paths() {
		least = min(least, of(path))
	}
	switch {
	case least == NotOwn:
		return refused
	case least == Own && step.Fix.Class != analysis.Choice && step.Finding.Severity.IsProblem():
		return safe
	}
	return suggested
}

// judge proves some steps of one entry point and one class, taken together. It also returns what is found after them.
func (p *Prover) judge(steps []Step) (verdict, *check.Result) {
	result, fix := steps[0].Finding.Result, combined(steps)
	now := p.turnTo(result)
	assumed, err := check.Assume(now, fix)
	if err != nil {
		return refused, nil
	}
	mended, after := result.Checker.RunRecorded(assumed, result.Entry)
	trial := check.Compare(p.baseline, mended, fix)
	if trial.Worse || slices.ContainsFunc(steps, func(step Step) bool { return !trial.Mends(step.Finding.Diagnostic) }) {
		return refused, nil
	}
	found, readers := safe, readersOf(fix, steps[0].Finding)
	if slices.ContainsFunc(steps, func(step Step) bool { return p.atBest(step) != safe }) {
		found = suggested
	}
	if len(readers) > maxReaders && !p.Thorough {
		found, readers = suggested, readers[:maxReaders]
	}
	own := p.records[result]
	if own == nil || writesLocalPath(own, fix) {
		return refused, nil
	}
	affected := map[string]bool{}
	for _, reader := range readers {
		if reader != result {
			after, _ = reader.Checker.Record(assumed, reader.Entry)
		}
		earned, names := compare(p.record(reader, now), after, fix)
		if earned == refused {
			return refused, nil
		}
		found = min(found, earned)
		maps.Copy(affected, names)
	}
	return min(found, judgeNeighbours(now, assumed, readers, fix, affected)), mended
}

func combined(steps []Step) analysis.Fix {
	all := analysis.Fix{Class: steps[0].Fix.Class, Reveals: true, Edits: make([]source.Edit, 0, len(steps))}
	for _, step := range steps {
		all.Edits, all.Patches = append(all.Edits, step.Fix.Edits...), append(all.Patches, step.Fix.Patches...)
		all.Reveals = all.Reveals && step.Fix.MayReveal()
	}
	return all
}

// readersOf returns the finding's own result, then the others that read a file which the fix changes.
func readersOf(fix analysis.Fix, finding *check.Finding) []*check.Result {
	readers, changed := []*check.Result{finding.Result}, fix.Paths()
	for _, peer := range finding.Peers {
		if peer != finding.Result && slices.ContainsFunc(changed, peer.Reads) {
			readers = append(readers, peer)
		}
	}
	return readers
}

// turnTo makes an entry point the subject, and returns the view to prove its fixes in.
func (p *Prover) turnTo(result *check.Result) *machine.View {
	now := result.Checker.Machine.View()
	if p.view != nil {
		now = p.view()
	}
	if p.subject != result {
		p.subject, p.records = result, map[*check.Result]*analysis.Pass{}
		p.baseline, p.records[result] = result.Checker.RunRecorded(now, result.Entry)
	}
	return now
}

// record returns what an entry point does as it stands, or nil if it cannot be read.
func (p *Prover) record(result *check.Result, view *machine.View) *analysis.Pass {
	if p.records[result] == nil {
		p.records[result], _ = result.Checker.Record(view, result.Entry)
	}
	return p.records[result]
}
