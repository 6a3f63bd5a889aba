package fix

import (
	"fmt"
	"slices"

	"ldlens/internal/analysis"
	"ldlens/internal/check"
	"ldlens/internal/machine"
	"ldlens/internal/object"
	"ldlens/internal/patch"
	"ldlens/internal/source"
)

// maxRounds bounds how often mending one fault may bring the next to light.
const maxRounds = 10

// A Plan is the outcome of applying some fixes. Nothing has been written.
type Plan struct {
	Changes []Change
	Patches []object.Patch // in the order in which they apply
	Steps   []Step
	// View makes a view of the machine as a plan of Mend would leave it.
	View func() *machine.View
}

// A Change is a text file as it was analysed, and as it should become.
type Change struct {
	Old *source.File
	New string
}

// Write puts a change on disk, whole or not at all. Symlinks to the file stay links, since the path is the real one.
func (c Change) Write(m *machine.Machine) error {
	if err := patch.ReplaceText(m.View(), c.Old, c.New); err != nil {
		return fmt.Errorf("%s: %w, so it was left alone", m.HostPath(c.Old.Path), err)
	}
	return nil
}

// A Step is one fix of a plan. Its finding's span is in the text as earlier rounds left it.
type Step struct {
	Finding *check.Finding
	Fix     *analysis.Fix
}

// A Scope says which fixes a plan may hold.
type Scope struct {
	// Ownership is as in Prover.
	Ownership func(path string) Ownership
	// Accepts, if it is not nil, narrows the fixes further.
	Accepts func(analysis.Fix) bool
	// Suggestions adds the best suggestion for each error and warning that has no safe fix. The user must have agreed to that.
	Suggestions bool
}

// Mend plans fixes until none is left, for the results of one machine.
func Mend(results []*check.Result, scope Scope) Plan {
	var plan Plan
	if len(results) == 0 {
		return plan
	}
	results = slices.Clone(results)
	plan.View = results[0].Checker.Machine.View
	for range maxRounds {
		prover, findings := &Prover{Ownership: scope.Ownership, Thorough: true, view: plan.View}, check.Merge(results)
		steps := prover.choose(findings, scope, safe)
		if len(steps) == 0 && scope.Suggestions {
			steps = prover.choose(findings, scope, suggested)
		}
		if len(steps) == 0 {
			break
		}
		all := plan.add(steps)
		provedAtOnce := len(prover.lastProved) == len(steps)
		if provedAtOnce {
			plan.View = prover.lastOutcome.View.Repeater()
		} else {
			assumed, _ := check.Assume(plan.View(), all) // each fix applied alone, and no two share a line
			plan.View = assumed.Repeater()
		}
		changed := all.Paths()
		for i, result := range results {
			switch {
			case provedAtOnce && result == steps[0].Finding.Result:
				results[i] = prover.lastOutcome.Folded()
			case slices.ContainsFunc(changed, result.Reads):
				results[i] = result.Checker.Check(plan.View(), result.Entry)
			}
		}
	}
	plan.Changes = slices.DeleteFunc(plan.Changes, func(change Change) bool { return change.New == change.Old.Text })
	return plan
}

// Suggest returns a plan of the one best fix for an error or a warning, or an empty plan.
func Suggest(finding check.Finding, scope Scope) Plan {
	var plan Plan
	prover := &Prover{Ownership: scope.Ownership, Thorough: true}
	if steps := prover.choose([]check.Finding{finding}, scope, suggested); steps != nil {
		plan.add(steps)
	}
	return plan
}

// A line is what two fixes of one round may not both change. For a binary it is the whole file.
type line struct {
	path   string
	number int
}

func linesOf(fix *analysis.Fix) (lines []line) {
	for _, edit := range fix.Edits {
		for number := edit.Span.Line(); number <= edit.Span.After().Line(); number++ {
			lines = append(lines, line{edit.Span.Path(), number})
		}
	}
	for _, patch := range fix.Patches {
		lines = append(lines, line{path: patch.Path})
	}
	return lines
}

// choose takes for each finding the best fix that earns a verdict, leaving for a later round those that would collide.
func (p *Prover) choose(findings []check.Finding, scope Scope, least verdict) (proved []Step) {
	waiting := make([]Step, 0, len(findings))
	for i, finding := range findings {
		for j, fix := range finding.Fixes {
			step := Step{&findings[i], &finding.Fixes[j]}
			if finding.Severity.IsProblem() && p.atBest(step) >= least && (scope.Accepts == nil || scope.Accepts(fix)) {
				waiting = append(waiting, step)
			}
		}
	}
	for len(waiting) > 0 && proved == nil {
		var batches [][]Step
		batches, waiting = propose(waiting)
		for _, batch := range batches {
			proved = append(proved, p.sift(batch, least)...)
		}
	}
	return proved
}

// sift returns those of one entry point's steps that earn a verdict. It tries them
// together and halves on failure, so a file with many faults needs few checks.
func (p *Prover) sift(steps []Step, least verdict) []Step {
	found, outcome := p.judge(steps)
	switch {
	case found >= least:
		p.lastProved, p.lastOutcome = steps, outcome
		return steps
	case len(steps) == 1:
		return nil
	}
	return slices.Concat(p.sift(steps[:len(steps)/2], least), p.sift(steps[len(steps)/2:], least))
}

// propose takes the next step of each finding that collides with no other, and groups them by how they are proved.
func propose(waiting []Step) (batches [][]Step, left []Step) {
	type group struct {
		result  *check.Result
		class   analysis.Class
		reveals bool
	}
	taken, groups := make(map[line]bool, len(waiting)), map[group]int{}
	for i, step := range waiting {
		lines := linesOf(step.Fix)
		if i > 0 && waiting[i-1].Finding == step.Finding || slices.ContainsFunc(lines, func(l line) bool { return taken[l] }) {
			left = append(left, step)
			continue
		}
		for _, l := range lines {
			taken[l] = true
		}
		key := group{step.Finding.Result, step.Fix.Class, step.Fix.MayReveal()}
		if _, ok := groups[key]; !ok {
			groups[key], batches = len(batches), append(batches, nil)
		}
		batches[groups[key]] = append(batches[groups[key]], step)
	}
	return batches, left
}

// add takes a round's steps into the plan, and returns them as one fix.
func (p *Plan) add(steps []Step) analysis.Fix {
	all := combined(steps)
	for _, file := range source.Files(all.Edits) {
		text, _ := source.Apply(file, all.Edits) // each fix applied alone, and no two share a line
		i := slices.IndexFunc(p.Changes, func(change Change) bool { return change.Old.Path == file.Path })
		if i < 0 {
			i, p.Changes = len(p.Changes), append(p.Changes, Change{Old: file})
		}
		p.Changes[i].New = text
	}
	p.Patches, p.Steps = append(p.Patches, all.Patches...), append(p.Steps, steps...)
	return all
}
