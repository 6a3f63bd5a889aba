package report

import (
	"slices"

	"ldlens/internal/analysis"
	"ldlens/internal/check"
	"ldlens/internal/fix"
	"ldlens/internal/machine"
	"ldlens/internal/parallel"
	"ldlens/internal/source"
)

// A proof checks its entry point again, so these bound the work for each entry point.
const (
	maxProved      = 200     // findings
	maxProvedBytes = 2 << 20 // findings times the size of the file that they are in
	batchSize      = 16      // findings that share one Prover, and so one baseline
)

// Prove keeps the proved fixes of each finding. It also counts the findings whose fixes were dropped untried.
// Name tells how the user knows a file of a machine, and ownership whether it is the user's own.
func Prove(found []check.Finding, name func(*machine.Machine, string) string, ownership func(*machine.Machine, string) fix.Ownership) (findings []Finding, untried int) {
	findings = make([]Finding, len(found))
	chosen := map[*check.Result][]int{}
	for i, f := range found {
		findings[i] = Finding{Diagnostic: f.Diagnostic, Show: func(path string) string { return name(f.Result.Checker.Machine, path) }}
		findings[i].Fixes = nil
		switch n := len(chosen[f.Result]); {
		case len(f.Fixes) == 0:
		case n < maxProved && n*len(f.Span.File.Text) < maxProvedBytes:
			chosen[f.Result] = append(chosen[f.Result], i)
		default:
			untried++
		}
	}
	var batches [][]int
	for _, indexes := range chosen {
		count := (len(indexes)-1)/batchSize + 1 // they are made equal, so that no core waits for another
		batches = slices.AppendSeq(batches, slices.Chunk(indexes, (len(indexes)-1)/count+1))
	}
	parallel.For(len(batches), func(batch int) {
		first := found[batches[batch][0]]
		defer source.AwaitRoom(len(first.Span.File.Text)).Release()
		m := first.Result.Checker.Machine
		prover := fix.Prover{Ownership: func(path string) fix.Ownership { return ownership(m, path) }}
		for _, i := range batches[batch] {
			findings[i].Fixes = prover.Proved(found[i])
			findings[i].OutOfReach = !slices.ContainsFunc(findings[i].Fixes, func(f analysis.Fix) bool { return prover.MayChange(found[i], f) })
		}
	})
	return findings, untried
}
