package check

import (
	"cmp"
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/source"
)

// This file alone decides which of the rules' findings are shown. In order:
//
//  1. setAside takes out what cannot be judged from this machine, and dropped what
//     is silenced or belongs to another file's check.
//  2. foldByKey makes one finding of those that name the same thing as wrong.
//  3. foldByFix makes one finding of those that the same fix mends.
//  4. Merge does the like across entry points, and lets a file's callers excuse it.

// An Unjudged is a place of which ldlens cannot tell whether it works. Most files have one, so it does not hold their text.
type Unjudged struct {
	Path   string `json:"file"`
	Line   int    `json:"line"` // from 1, as is Column; both are 0 for a whole file
	Column int    `json:"column"`
	Why    string `json:"why"`
}

func unjudgedAt(span source.Span, why string) Unjudged {
	return Unjudged{span.Path(), span.Line(), span.Column(), why}
}

// setAside returns the findings of a pass that can be judged, and notes the others that would be problems or are about something absent.
func (r *Result) setAside(pass *analysis.Pass) []analysis.Diagnostic {
	noted := map[source.Span]bool{}
	return slices.DeleteFunc(pass.Diagnostics, func(d analysis.Diagnostic) bool {
		if pass.Shipment.IsOnly() && d.IsLocal() {
			return true // the targets are judged in its place
		}
		why := d.Unjudged(pass.Destination)
		matters := d.Severity.IsProblem() || d.Doubts&(analysis.Absent|analysis.NoTrace) != 0
		if why != "" && matters && !noted[d.Span] && d.Span.Path() == r.Path && !r.dropped(d) {
			noted[d.Span], r.Unjudged = true, append(r.Unjudged, unjudgedAt(d.Span, d.Message+", but "+why))
		}
		return why != ""
	})
}

// dropped reports whether a finding of one entry point is not to be shown.
func (r *Result) dropped(d analysis.Diagnostic) bool {
	// Remarks on a sourced file belong to that file's own check.
	remarkOnOtherFile := !d.Severity.IsProblem() && d.Span.Path() != r.Path
	turnedOff := r.Checker.Severities[d.Rule] == analysis.Off
	return d.Span.Path() == "" || remarkOnOtherFile || turnedOff || suppressed(d)
}

// maxFixes bounds the fixes that a finding gathers from its consequences.
const maxFixes = 8

// foldByKey shows as one the findings that share a key, or that a line run twice gave twice.
func foldByKey(found []analysis.Diagnostic) []analysis.Diagnostic {
	kept := found[:0]
	byIdentity, byKey := make(map[identity]int, len(found)), make(map[analysis.Key]int, len(found))
	for _, d := range found {
		id := identityOf(d)
		owner, repeated := byIdentity[id]
		if !repeated || writtenTwice(kept[owner], d) {
			owner = len(kept)
		}
		for _, key := range d.Keys {
			if i, ok := byKey[key]; ok && !writtenTwice(kept[i], d) {
				owner = min(owner, i)
			}
		}
		byIdentity[id] = owner
		for _, key := range d.Keys {
			byKey[key] = owner
		}
		if owner == len(kept) {
			kept = append(kept, d)
			continue
		}
		kept[owner].Absorb(d)
		for _, fix := range d.Fixes {
			repeats := func(f analysis.Fix) bool { return f.Title == fix.Title || sameEffect(f, fix) }
			if len(kept[owner].Fixes) < maxFixes && !slices.ContainsFunc(kept[owner].Fixes, repeats) {
				kept[owner].Fixes = append(kept[owner].Fixes, fix)
			}
		}
	}
	return kept
}

func sameEffect(a, b analysis.Fix) bool {
	if len(a.Patches)+len(b.Patches) > 0 || len(a.Edits) == 0 || len(b.Edits) == 0 || len(source.Files(slices.Concat(a.Edits, b.Edits))) > 1 {
		return false
	}
	afterA, errA := source.Apply(a.Edits[0].Span.File, a.Edits)
	afterB, errB := source.Apply(b.Edits[0].Span.File, b.Edits)
	return errA == nil && errB == nil && afterA == afterB
}

// writtenTwice reports whether a later finding is the same mistake in other text, which needs its own fix.
func writtenTwice(first, later analysis.Diagnostic) bool {
	editsItself := func(fix analysis.Fix) bool {
		return slices.ContainsFunc(fix.Edits, func(edit source.Edit) bool { return edit.Span.Len() > 0 && edit.Span.Line() == later.Span.Line() })
	}
	return first.Rule == later.Rule && first.Span.Line() != later.Span.Line() && slices.ContainsFunc(later.Fixes, editsItself)
}

// An identity is the same for two findings that a reader could not tell apart.
type identity struct {
	rule, path, message string
	start               int
}

func identityOf(d analysis.Diagnostic) identity {
	return identity{d.Rule, d.Span.Path(), d.Message, d.Span.Start}
}

// maxTrials bounds the fixes that foldByFix tries, since it runs on every keystroke.
const maxTrials = 16

// foldByFix shows as consequences the findings that another's best fix also mends.
func (r *Result) foldByFix() []analysis.Diagnostic {
	found := r.Diagnostics
	failsLaunch := func(d analysis.Diagnostic) bool { return d.Contextual && d.Severity.IsProblem() }
	if len(found) < 2 || !slices.ContainsFunc(found, failsLaunch) {
		return found
	}
	folded, absorbed, trials := slices.Clone(found), make([]bool, len(found)), 0
	for i, d := range found {
		if absorbed[i] || len(d.Fixes) == 0 || trials == maxTrials {
			continue
		}
		trials++
		mayFollow := func(other analysis.Diagnostic) bool {
			return placeOf(other, nil) != placeOf(d, nil) && !writtenTwice(d, other)
		}
		if !slices.ContainsFunc(found, mayFollow) {
			continue
		}
		assumed, err := Assume(r.View, d.Fixes[0])
		if err != nil {
			continue
		}
		trial := Compare(r, r.Checker.Run(assumed, r.Entry), d.Fixes[0])
		if trial.Worse || !trial.Mends(d) {
			continue
		}
		for j, other := range found {
			if !absorbed[j] && mayFollow(other) && trial.Mends(other) {
				folded[i].Absorb(folded[j])
				absorbed[j] = true
			}
		}
	}
	var kept []analysis.Diagnostic
	for i, d := range folded {
		if !absorbed[i] {
			kept = append(kept, d)
		}
	}
	return kept
}

// A Finding is a diagnostic, and the result in whose light its fixes are proved.
type Finding struct {
	analysis.Diagnostic
	Result *Result
	// Peers are all the results that it was merged with. A fix must not harm those that read the same files.
	Peers []*Result
}

// Merge returns what to show for the entry points of one machine, by file and position.
//
// A file that others source, launch or load is judged in their context. A fault
// in a binary is shown on the line responsible where there is one, and otherwise once.
func Merge(results []*Result) []Finding {
	results = slices.Clone(results)
	slices.SortFunc(results, func(a, b *Result) int { return strings.Compare(a.Entry.Path, b.Entry.Path) })
	callers := callersOf(results)
	var findings []Finding
	for _, result := range results {
		findings = slices.Grow(findings, len(result.Diagnostics))
		for _, d := range result.Diagnostics {
			if finding := (Finding{d, result, results}); !callers.excuse(finding, maxCallerDepth) {
				findings = append(findings, finding)
			}
		}
	}
	findings = oneForEachCause(onBestLines(findings, callers))
	for i := range findings {
		f := &findings[i]
		f.Severity = cmp.Or(f.Result.Checker.Severities[f.Rule], f.Severity)
	}
	slices.SortStableFunc(findings, func(a, b Finding) int {
		return cmp.Or(strings.Compare(a.Span.Path(), b.Span.Path()), a.Span.Start-b.Span.Start)
	})
	return findings
}

// callers maps each entry point that has findings to the others that cover it.
type callers map[string][]*Result

func callersOf(results []*Result) callers {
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
	found := callers{}
	for _, caller := range results {
		for _, path := range caller.Covers {
			callee := troubled[path]
			if callee == nil {
				continue
			}
			// Of two files that load each other, the first speaks for both.
			if _, mutual := slices.BinarySearch(callee.Covers, caller.Path); !mutual || caller.Path < path {
				found[path] = append(found[path], caller)
			}
		}
	}
	return found
}

// maxCallerDepth bounds a chain of files that call one another, which may be a circle.
const maxCallerDepth = 3

// excuse reports whether the entry point has callers, and none of them meets the fault, or only ones that are excused in turn.
func (c callers) excuse(f Finding, depth int) bool {
	own := c[cmp.Or(f.Subject, f.Result.Path)]
	if !f.Contextual || len(own) == 0 || depth == 0 {
		return false
	}
	return !slices.ContainsFunc(own, func(caller *Result) bool {
		return slices.ContainsFunc(caller.Diagnostics, func(d analysis.Diagnostic) bool {
			same := identityOf(d) == identityOf(f.Diagnostic) ||
				slices.ContainsFunc(d.Keys, func(cause analysis.Key) bool { return slices.Contains(f.Keys, cause) })
			return same && !c.excuse(Finding{Diagnostic: d, Result: caller}, depth-1)
		})
	})
}

// onBestLines drops a binary's finding if a line has its cause, and a relayed one if the launched script itself has.
func onBestLines(findings []Finding, callers callers) []Finding {
	if !slices.ContainsFunc(findings, func(f Finding) bool { return !f.Span.InText() || f.Relayed }) {
		return findings
	}
	inText, direct := map[analysis.Key]bool{}, map[analysis.Key]bool{}
	for _, f := range findings {
		for _, cause := range f.Keys {
			if f.Span.InText() && f.Severity.IsProblem() {
				inText[cause] = true
				direct[cause] = direct[cause] || !f.Relayed && len(callers[f.Result.Path]) > 0
			}
		}
	}
	return slices.DeleteFunc(findings, func(f Finding) bool {
		return slices.ContainsFunc(f.Keys, func(cause analysis.Key) bool { return !f.Span.InText() && inText[cause] || f.Relayed && direct[cause] })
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
	kept, owners := findings[:0], make(map[any]int, len(findings))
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
