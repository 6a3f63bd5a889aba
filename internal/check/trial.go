package check

import (
	"slices"

	"ldlens/internal/analysis"
	"ldlens/internal/machine"
	"ldlens/internal/object"
	"ldlens/internal/script"
	"ldlens/internal/source"
)

// Assume returns a view of the machine as a fix would leave it. Nothing is written.
func Assume(view *machine.View, fix analysis.Fix) (*machine.View, error) {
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

// A Trial is how an entry point's findings would change under a fix.
type Trial struct {
	// Worse means that there is a new error or warning, or that more searches are undecided.
	// It is never held against a fix that only reveals what a mistake was hiding.
	Worse bool
	// gained is how many more findings each place has. Those at one place cannot be told apart.
	gained   map[place]int
	revision source.Revision
}

// A place is what stays the same about a finding when other text is edited.
type place struct {
	rule, path string
	key        analysis.Key
	line       int
}

func placeOf(d analysis.Diagnostic, revision source.Revision) place {
	at := place{rule: d.Rule, path: d.Span.Path(), line: revision.Line(d.Span)}
	if len(d.Keys) > 0 {
		at.key = d.Keys[0]
	}
	return at
}

// Compare weighs what Checker.Run finds for an entry point before a fix, and in a view that assumes it.
func Compare(before, after *Result, fix analysis.Fix) Trial {
	trial := Trial{gained: make(map[place]int, max(len(before.Diagnostics)-len(after.Diagnostics), 0)), revision: source.Revise(fix.Edits)}
	// Most findings stay as they are, and in their order, so those need no counting.
	unmatched := after.Diagnostics
	for _, d := range before.Diagnostics {
		if at := placeOf(d, trial.revision); len(unmatched) > 0 && at == placeOf(unmatched[0], nil) {
			unmatched = unmatched[1:]
		} else {
			trial.gained[at]--
		}
	}
	for _, d := range unmatched {
		trial.gained[placeOf(d, nil)]++
	}
	isNew := func(d analysis.Diagnostic) bool {
		counts := d.Severity.IsProblem() || d.Rule == InternalRule || d.Rule == script.UnreadRule
		return counts && trial.gained[placeOf(d, nil)] > 0
	}
	trial.Worse = !fix.MayReveal() && (after.Undecided > before.Undecided || slices.ContainsFunc(after.Diagnostics, isNew))
	return trial
}

// Mends reports whether a finding is gone.
func (t Trial) Mends(d analysis.Diagnostic) bool {
	at := placeOf(d, t.revision)
	// It may have had no key until it took on those of its consequences.
	return t.gained[at] < 0 || t.gained[place{at.rule, at.path, analysis.Key{}, at.line}] < 0
}
