package running

import (
	_ "embed"
	"fmt"
	"path"
	"slices"

	"ldlens/internal/analysis"
	"ldlens/internal/check"
	"ldlens/internal/diagnose"
	"ldlens/internal/script"
	"ldlens/internal/source"
)

//go:embed doc.go
var doc string

// Doc documents the rule for running processes. It has no Run.
var Doc = &analysis.Analyzer{Name: "running", Doc: doc}

// Check reports the files of a process that have changed, what would go wrong at its next start, and what some analyzers find in it.
func Check(checker *check.Checker, p *Process, analyzers ...*analysis.Analyzer) *check.Result {
	view := checker.Machine.View()
	a := Explain(view, p)
	pass := &analysis.Pass{
		View: view, Entry: analysis.Entry{Path: a.Launch.Path, Named: true}, Start: a.Launch.Env, Trace: &script.Trace{Exit: a.Launch.Env},
	}
	for _, file := range p.Files {
		if file.Change != Unchanged {
			pass.Report(a.stale(file))
		}
	}
	if a.Launch.Process != nil {
		pass.Launches = append(pass.Launches, a.Launch)
		for _, cause := range diagnose.Launch(pass, a.Launch).Causes {
			if cause.Excuse == "" && !a.disproves(cause) {
				cause.Effect, cause.Doubts = "at its next start, "+cause.Effect, cause.Doubts|analysis.MayGoUnused
				pass.ReportLaunch(a.Launch, cause.Diagnostic())
			}
		}
		for _, analyzer := range analyzers {
			analyzer.Run(pass)
		}
	}
	result := &check.Result{Checker: checker, View: view, Entry: pass.Entry, Path: pass.Entry.Path}
	for _, d := range pass.Diagnostics {
		if checker.Severities[d.Rule] != analysis.Off {
			d.Fixes = nil // no fix reaches a process that is running
			result.Diagnostics = append(result.Diagnostics, d)
		}
	}
	return result
}

// disproves reports whether a cause is about a library that the process has, unchanged, by some way that no longer shows.
func (a *Account) disproves(cause diagnose.Cause) bool {
	return slices.ContainsFunc(a.Files, func(file *Mapping) bool {
		need := a.Reasons[file]
		return file.Change == Unchanged && need != nil && !IsAnswer(need, file) && cause.Concerns(need.Name)
	})
}

func (a *Account) stale(file *Mapping) analysis.Diagnostic {
	effect := "runs old code"
	if file.Change == Overwritten {
		effect = "may crash"
	}
	// Java and others unpack a library, open it, and remove it at once.
	isUnpacked := file.Change == Removed && a.Reasons[file] == nil && file != a.Files[0] && path.Dir(file.Path) == "/tmp"
	return analysis.Diagnostic{
		Rule: "stale-mapping", Span: source.Binary(file.Path), Doubts: analysis.Unsure.If(isUnpacked),
		Message: fmt.Sprintf("%s (process %d) %s: %s %s; start it again", a.Launch.Name(), a.PID, effect, file.Path, a.Describe(file)),
	}
}
