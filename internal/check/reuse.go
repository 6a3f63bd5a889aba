package check

// This file spares a second evaluation where the first one still holds.

import (
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/machine"
	"ldlens/internal/script"
)

// keep takes from a pass what Pass and Renewed need. The rest of its trace is dropped.
func (r *Result) keep(pass *analysis.Pass) {
	r.sourced = slices.Clone(pass.Trace.Sourced)
	for _, l := range pass.Launches {
		if l.Trace != nil {
			r.sourced = append(r.sourced, l.Trace.Sourced...)
		}
	}
	if r.View.IsOpen(r.Path) {
		r.pass = pass
	}
}

// Pass returns the evaluation behind an open document's result, to be read through another view.
// It returns nil for any other result, and for one that is stale.
func (r *Result) Pass(view *machine.View) *analysis.Pass {
	if r.pass == nil || r.View.Stale() {
		return nil
	}
	pass := r.Checker.newPass(view, r.Entry, r.pass.Start)
	pass.Trace, pass.Launches = r.pass.Trace, r.pass.Launches
	return pass
}

// Renewed returns a stale result brought up to date, if only the comments of files that it sources have changed. Otherwise it returns nil.
func (r *Result) Renewed() *Result {
	if r.pass != nil || len(r.sourced) == 0 || !r.View.Stale() {
		return nil
	}
	view := r.View.Reread(r.isUnmovedBy)
	if view == nil {
		return nil
	}
	renewed := *r
	renewed.View = view
	return &renewed
}

// isUnmovedBy reports whether the new version of a file leaves the result as it is.
func (r *Result) isUnmovedBy(view *machine.View, path string) bool {
	isSourced := slices.ContainsFunc(r.sourced, func(old script.Sourced) bool { return old.File.Path == path })
	pointsThere := func(d analysis.Diagnostic) bool { return slices.Contains(pathsIn(d), path) }
	if !isSourced || path == r.Path || slices.ContainsFunc(r.Diagnostics, pointsThere) {
		return false
	}
	file, err := view.Text(path)
	// A comment that silences a finding does matter, and so does its line.
	if err != nil || strings.Contains(file.Text, directive) {
		return false
	}
	return !slices.ContainsFunc(r.sourced, func(old script.Sourced) bool {
		return old.File.Path == path && (strings.Contains(old.File.Text, directive) || !old.SameAs(file))
	})
}

// pathsIn returns the files that a finding, its notes and its fixes have places in.
func pathsIn(d analysis.Diagnostic) []string {
	paths := []string{d.Span.Path()}
	for _, note := range d.Related {
		paths = append(paths, note.Span.Path())
	}
	for _, fix := range d.Fixes {
		paths = append(paths, fix.Paths()...)
	}
	return paths
}
