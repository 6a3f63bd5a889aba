package fix

import (
	"slices"

	"ldlens/internal/analysis"
	"ldlens/internal/check"
)

// Suppressions returns the comments that silence a finding and change nothing else,
// as one inside a string of several lines would. Comment is the format's mark for one.
func (p *Prover) Suppressions(finding check.Finding, comment string) []analysis.Fix {
	result := finding.Result
	now := p.turnTo(result)
	return slices.DeleteFunc(check.Suppressions(finding.Diagnostic, comment), func(fix analysis.Fix) bool {
		assumed, err := check.Assume(now, fix)
		if err != nil {
			return true
		}
		before := p.records[result]
		silenced, after := result.Checker.RunRecorded(assumed, result.Entry)
		return before == nil || after == nil || !slices.Equal(textsOf(before), textsOf(after)) || shiftsPayload(before, fix) || p.addsFindings(silenced)
	})
}

// textsOf returns the text of all that an entry point sets and runs.
func textsOf(pass *analysis.Pass) (texts []string) {
	for _, setting := range pass.Trace.Settings {
		texts = append(texts, setting.Name, setting.Value.String())
	}
	for _, call := range pass.Trace.Commands {
		texts = append(texts, spell(call.Words))
	}
	return texts
}

func (p *Prover) addsFindings(after *check.Result) bool {
	return slices.ContainsFunc(after.Diagnostics, func(d analysis.Diagnostic) bool {
		// A finding that shared its cause with the silenced one may now show by itself.
		return !d.Contextual && !slices.ContainsFunc(p.baseline.Diagnostics, func(old analysis.Diagnostic) bool { return old.Rule == d.Rule })
	})
}
