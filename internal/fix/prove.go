// Package fix proves and applies fixes.
//
// Invariant: a fix is offered only if the entry point, checked again as it would
// be after the fix, has lost the finding, has gained no error or warning, and
// has no more undecided searches than before. A fix that only makes a line do
// what its author meant need only lose the finding: what it brings to light was there already.
package fix

import (
	"slices"

	"ldlens/internal/analysis"
	"ldlens/internal/check"
	"ldlens/internal/machine"
	"ldlens/internal/object"
	"ldlens/internal/script"
	"ldlens/internal/source"
)

// maxFoldings bounds the proofs that Check makes, since it runs on every keystroke.
const maxFoldings = 16

// Check checks an entry point, and shows as consequences the findings that another's preferred fix also mends.
func Check(checker *check.Checker, view *machine.View, entry analysis.Entry) *check.Result {
	result := checker.Run(view, entry)
	found := result.Diagnostics
	failsLaunch := func(d analysis.Diagnostic) bool { return d.Contextual && d.Severity.IsProblem() }
	if len(found) < 2 || !slices.ContainsFunc(found, failsLaunch) {
		return result
	}
	folded, absorbed, proofs := slices.Clone(found), make([]bool, len(found)), 0
	for i := range found {
		for _, fix := range found[i].Fixes {
			if !fix.Preferred || absorbed[i] || proofs == maxFoldings {
				continue
			}
			proofs++
			mended, proved := try(result, view, []Step{{check.Finding{Diagnostic: found[i]}, fix}})
			for j := range found {
				if proved && j != i && mended[j] && !absorbed[j] {
					folded[i].Absorb(folded[j])
					absorbed[j] = true
				}
			}
			if proved {
				break
			}
		}
	}
	result.Diagnostics = nil
	for i, d := range folded {
		if !absorbed[i] {
			result.Diagnostics = append(result.Diagnostics, d)
		}
	}
	return result
}

// A Prover proves fixes. It belongs to one goroutine.
type Prover struct {
	// view makes the view to prove in; nil for the machine as it is.
	view      func() *machine.View
	baselines map[*check.Result]*check.Result
}

// Proved returns those of a finding's fixes that are proved, of which at most the first is preferred.
func (p *Prover) Proved(finding check.Finding) []analysis.Fix {
	var proved []analysis.Fix
	for _, fix := range finding.Fixes {
		if !p.proves([]Step{{finding, fix}}) {
			continue
		}
		if fix.Preferred && (len(proved) == 0 || !proved[0].Preferred) {
			proved = slices.Insert(proved, 0, fix)
		} else {
			fix.Preferred = false
			proved = append(proved, fix)
		}
	}
	return proved
}

// sift returns those of one entry point's steps that are proved. It tries them
// together and halves on failure, so a file with many faults needs few checks.
func (p *Prover) sift(steps []Step) []Step {
	switch {
	case p.proves(steps):
		return steps
	case len(steps) == 1:
		return nil
	}
	return slices.Concat(p.sift(steps[:len(steps)/2]), p.sift(steps[len(steps)/2:]))
}

func (p *Prover) proves(steps []Step) bool {
	result := steps[0].Finding.Result
	view := result.Checker.Machine.View()
	if p.view != nil {
		view = p.view()
	}
	_, proved := try(p.baseline(result, view), view, steps)
	return proved
}

// baseline returns what was found for an entry point before folding.
func (p *Prover) baseline(result *check.Result, view *machine.View) *check.Result {
	if p.baselines[result] == nil {
		if p.baselines == nil {
			p.baselines = map[*check.Result]*check.Result{}
		}
		p.baselines[result] = result.Checker.Run(view, result.Entry)
	}
	return p.baselines[result]
}

// try checks an entry point again as some fixes would leave it, and says which of its findings are gone.
func try(before *check.Result, view *machine.View, steps []Step) (mended []bool, proved bool) {
	all := analysis.Fix{Reveals: true}
	for _, step := range steps {
		all.Edits, all.Patches = append(all.Edits, step.Fix.Edits...), append(all.Patches, step.Fix.Patches...)
		all.Reveals = all.Reveals && reveals(step.Fix)
	}
	view, err := assume(view, all)
	if err != nil {
		return nil, false
	}
	after, moved := before.Checker.Run(view, before.Entry), shiftsOf(all.Edits)
	remaining, gone := map[place]int{}, map[place]bool{}
	for _, d := range after.Diagnostics {
		remaining[placeOf(d, nil)]++
	}
	mended = make([]bool, len(before.Diagnostics))
	for i, d := range before.Diagnostics {
		// Findings at one place cannot be told apart, so one fewer there will do.
		if at := placeOf(d, moved); remaining[at] > 0 {
			remaining[at]--
		} else {
			mended[i], gone[at] = true, true
		}
	}
	stays := func(step Step) bool {
		at := placeOf(step.Finding.Diagnostic, moved)
		// It may have had no cause until it took on those of its consequences.
		return !gone[at] && !gone[place{at.rule, at.path, analysis.Key{}, at.line}]
	}
	isNew := func(d analysis.Diagnostic) bool {
		return remaining[placeOf(d, nil)] > 0 && (d.Severity.IsProblem() || d.Rule == check.InternalRule || d.Rule == script.UnreadRule)
	}
	harmless := all.Reveals || after.Undecided <= before.Undecided && !slices.ContainsFunc(after.Diagnostics, isNew)
	return mended, harmless && !slices.ContainsFunc(steps, stays)
}

func reveals(fix analysis.Fix) bool { return fix.Class == analysis.Spelling || fix.Reveals }

func assume(view *machine.View, fix analysis.Fix) (*machine.View, error) {
	for _, file := range source.Files(fix.Edits) {
		text, err := source.Apply(file, fix.Edits)
		if err != nil {
			return nil, err
		}
		view = view.AssumeText(source.NewFile(file.Path, text))
	}
	for _, patch := range fix.Patches {
		view = object.Assume(view, patch)
	}
	return view, nil
}
