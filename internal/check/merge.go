package check

import (
	"cmp"
	"slices"
	"strings"

	"ldlens/internal/analysis"
)

// A Finding is a diagnostic, and the result in whose light its fixes are proved.
type Finding struct {
	analysis.Diagnostic
	Result *Result
}

// Merge returns what to show for the entry points of one machine, by file and position.
//
// A file that others source, launch or load is judged in their context. A fault
// in a binary is shown on the line responsible where there is one, and otherwise once.
func Merge(results []*Result) []Finding {
	results = slices.Clone(results)
	slices.SortFunc(results, func(a, b *Result) int { return strings.Compare(a.Entry.Path, b.Entry.Path) })
	m := merger{callers: callersOf(results), inText: map[analysis.Key]bool{}, direct: map[analysis.Key]bool{}}
	var findings []Finding
	for _, result := range results {
		for _, d := range result.Diagnostics {
			if finding := (Finding{d, result}); !m.excused(finding, maxCallerDepth) {
				m.note(finding)
				findings = append(findings, finding)
			}
		}
	}
	findings = oneForEachCause(slices.DeleteFunc(findings, m.shownElsewhere))
	for i := range findings {
		f := &findings[i]
		f.Severity = cmp.Or(f.Result.Checker.Severities[f.Rule], f.Severity)
	}
	slices.SortStableFunc(findings, func(a, b Finding) int {
		return cmp.Or(strings.Compare(a.Span.Path(), b.Span.Path()), a.Span.Start-b.Span.Start)
	})
	return findings
}

type merger struct {
	callers map[string][]*Result
	inText  map[analysis.Key]bool // causes that are reported on some line
	direct  map[analysis.Key]bool // causes that are reported in the script at fault
}

// callersOf maps each entry point that has findings to the others that cover it.
func callersOf(results []*Result) map[string][]*Result {
	troubled := map[string]*Result{}
	for _, result := range results {
		if len(result.Diagnostics) > 0 {
			troubled[result.Path] = result
		}
		for _, d := range result.Diagnostics {
			if d.Subject != "" && troubled[d.Subject] == nil {
				troubled[d.Subject] = result
			}
		}
	}
	callers := map[string][]*Result{}
	for _, caller := range results {
		for _, path := range caller.Covers {
			callee := troubled[path]
			if callee == nil {
				continue
			}
			// Of two files that load each other, the first speaks for both.
			if _, mutual := slices.BinarySearch(callee.Covers, caller.Path); !mutual || caller.Path < path {
				callers[path] = append(callers[path], caller)
			}
		}
	}
	return callers
}

// maxCallerDepth bounds a chain of files that call one another, which may be a circle.
const maxCallerDepth = 3

// excused reports whether the entry point has callers, and none of them meets the fault, or only ones that are excused in turn.
func (m *merger) excused(f Finding, depth int) bool {
	callers := m.callers[cmp.Or(f.Subject, f.Result.Path)]
	if !f.Contextual || len(callers) == 0 || depth == 0 {
		return false
	}
	return !slices.ContainsFunc(callers, func(caller *Result) bool {
		return slices.ContainsFunc(caller.Diagnostics, func(d analysis.Diagnostic) bool {
			same := identityOf(d) == identityOf(f.Diagnostic) ||
				slices.ContainsFunc(d.Keys, func(cause analysis.Key) bool { return slices.Contains(f.Keys, cause) })
			return same && !m.excused(Finding{d, caller}, depth-1)
		})
	})
}

func (m *merger) note(f Finding) {
	for _, cause := range f.Keys {
		if f.Span.InText() && f.Severity.IsProblem() {
			m.inText[cause] = true
			m.direct[cause] = m.direct[cause] || !f.Relayed && len(m.callers[f.Result.Path]) > 0
		}
	}
}

func (m *merger) shownElsewhere(f Finding) bool {
	return slices.ContainsFunc(f.Keys, func(cause analysis.Key) bool {
		return !f.Span.InText() && m.inText[cause] || f.Relayed && m.direct[cause]
	})
}

// oneForEachCause drops repeats, and keeps one binary for each cause: the one at fault if it was checked.
func oneForEachCause(findings []Finding) []Finding {
	atFault := func(f Finding) int {
		if len(f.Keys) > 0 && f.Keys[0].Kind == analysis.KeyLoad && f.Keys[0].File == f.Span.Path() {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(findings, func(a, b Finding) int { return cmp.Or(int(a.Severity)-int(b.Severity), atFault(a)-atFault(b)) })
	var kept []Finding
	owners := map[any]int{}
	for _, f := range findings {
		var key any = identityOf(f.Diagnostic)
		if !f.Span.InText() && len(f.Keys) > 0 {
			key = f.Keys[0]
		}
		if i, ok := owners[key]; ok {
			if !f.Span.InText() {
				f.Related = nil // the evidence is the same
			}
			kept[i].Absorb(f.Diagnostic)
			continue
		}
		owners[key] = len(kept)
		kept = append(kept, f)
	}
	return kept
}
