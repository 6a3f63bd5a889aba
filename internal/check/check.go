package check

import (
	"errors"
	"fmt"
	"slices"

	"ldlens/internal/analysis"
	"ldlens/internal/env"
	"ldlens/internal/launch"
	"ldlens/internal/machine"
	"ldlens/internal/object"
	"ldlens/internal/script"
	"ldlens/internal/source"
)

// The rules that the driver itself reports under.
const (
	UnreadableRule = "unreadable-file"
	InternalRule   = "internal-error"
)

// A Checker is a target and the settings to check it under. It is immutable, and safe for concurrent use.
type Checker struct {
	Machine   *machine.Machine
	Analyzers []*analysis.Analyzer
	// Start returns the environment that an entry point starts with.
	Start func(*machine.View, analysis.Entry) env.Env
	// Host returns the program that opens a plugin, or "". It may be nil.
	Host       func(plugin string) string
	Severities map[string]analysis.Severity
	GPUs       []int
}

// A Result is what was found for one entry point.
type Result struct {
	Checker *Checker
	Entry   analysis.Entry
	Path    string        // the entry point's real path
	View    *machine.View // what was read; see View.Stale
	// Diagnostics hold fixes that are not yet proved.
	Diagnostics []analysis.Diagnostic
	// Covers are the real paths of the files that it sourced, launched or loaded, and so put in context.
	Covers []string
	// Undecided counts the searches that could not be decided.
	Undecided int
}

// EntryFor returns the entry point that a file is, if it is a binary or has a known format.
func EntryFor(view *machine.View, path string) (analysis.Entry, bool) {
	entry := analysis.Entry{Path: path, Format: launch.FormatOf(view, path)}
	return entry, entry.Format != nil || object.Sniff(view.Head(path)) != 0
}

// Evaluate evaluates an entry point, but runs no rules.
func (c *Checker) Evaluate(view *machine.View, entry analysis.Entry) (*analysis.Pass, error) {
	pass := &analysis.Pass{View: view, Entry: entry, Start: c.Start(view, entry), GPUs: c.GPUs}
	if entry.Format == nil {
		if _, err := object.Open(view, entry.Path); err != nil {
			return nil, err
		}
		host := ""
		if c.Host != nil {
			host = c.Host(entry.Path)
		}
		pass.Trace = &script.Trace{Exit: pass.Start}
		pass.Launches = []*launch.Launch{launch.Binary(view, entry.Path, host, pass.Start)}
		return pass, nil
	}
	file, err := view.Text(entry.Path)
	if err != nil {
		return nil, err
	}
	pass.Trace, pass.Launches = launch.Script(view, entry.Format, entry.Path, file, pass.Start)
	return pass, nil
}

// Run checks an entry point as a view shows it. Most callers want fix.Check,
// which also folds consequences into their causes.
func (c *Checker) Run(view *machine.View, entry analysis.Entry) *Result {
	result := &Result{Checker: c, Entry: entry, Path: view.RealPath(entry.Path), View: view}
	var found []analysis.Diagnostic
	result.survive("reading the file", &found, func() {
		pass, err := c.Evaluate(view, entry)
		if err != nil {
			found = append(found, result.unreadable(err))
			return
		}
		for _, analyzer := range c.Analyzers {
			result.survive("the "+analyzer.Name+" rules", &pass.Diagnostics, func() { analyzer.Run(pass) })
		}
		found = pass.Diagnostics
		result.noteCoverage(pass)
	})
	result.Diagnostics = foldCauses(slices.DeleteFunc(found, result.unwanted))
	return result
}

// survive keeps a fault in ldlens from taking the other rules and files with it.
func (r *Result) survive(what string, found *[]analysis.Diagnostic, run func()) {
	defer func() {
		if failure := recover(); failure != nil {
			*found = append(*found, analysis.Diagnostic{
				Rule: InternalRule, Severity: analysis.Info, Span: r.wholeFile(),
				Message: fmt.Sprintf("ldlens failed in %s, so this file is not fully checked: %v", what, failure),
			})
		}
	}()
	run()
}

func (r *Result) unreadable(err error) analysis.Diagnostic {
	severity := analysis.Warning
	if errors.Is(err, object.ErrIncomplete) {
		severity = analysis.Info // it may be a link in progress
	}
	return analysis.Diagnostic{Rule: UnreadableRule, Severity: severity, Span: r.wholeFile(), Message: "not checked: " + err.Error()}
}

func (r *Result) wholeFile() source.Span {
	if r.Entry.Format != nil {
		if file, err := r.View.Text(r.Path); err == nil {
			return file.Span(0, 0)
		}
	}
	return source.Binary(r.Path)
}

func (r *Result) unwanted(d analysis.Diagnostic) bool {
	// Remarks on a sourced file belong to that file's own check.
	remarkElsewhere := !d.Severity.IsProblem() && d.Span.Path() != r.Path
	return d.Span.Path() == "" || remarkElsewhere || r.Checker.Severities[d.Rule] == analysis.Off || suppressed(d)
}

func (r *Result) noteCoverage(pass *analysis.Pass) {
	cover := func(files []*source.File) {
		for _, file := range files {
			r.Covers = append(r.Covers, file.Path)
		}
	}
	cover(pass.Trace.Files)
	seen := map[any]bool{}
	for _, l := range pass.Launches {
		if l.Status == launch.Undecidable {
			r.Undecided++
		}
		if l.Trace != nil {
			cover(l.Trace.Files)
		}
		if l.Process == nil {
			continue
		}
		if r.Undecided += l.Process.Undecided; !seen[l.Process] {
			seen[l.Process] = true
			for _, image := range l.Process.Images {
				if image.File != nil {
					r.Covers = append(r.Covers, image.File.Path)
				}
			}
		}
	}
	slices.Sort(r.Covers)
	r.Covers = slices.DeleteFunc(slices.Compact(r.Covers), func(path string) bool { return path == r.Path })
}

// maxFixes bounds the fixes that a finding gathers from its consequences.
const maxFixes = 8

// foldCauses shows as one the findings that share a cause, or that a line run twice gave twice.
func foldCauses(found []analysis.Diagnostic) []analysis.Diagnostic {
	var kept []analysis.Diagnostic
	owners := map[any]int{}
	for _, d := range found {
		keys := []any{identityOf(d)}
		for _, cause := range d.Keys {
			keys = append(keys, cause)
		}
		owner := len(kept)
		for _, key := range keys {
			if i, ok := owners[key]; ok && !writtenTwice(kept[i], d) {
				owner = min(owner, i)
			}
		}
		for _, key := range keys {
			owners[key] = owner
		}
		if owner == len(kept) {
			kept = append(kept, d)
			continue
		}
		kept[owner].Absorb(d)
		for _, fix := range d.Fixes {
			if len(kept[owner].Fixes) < maxFixes && !slices.ContainsFunc(kept[owner].Fixes, func(f analysis.Fix) bool { return f.Title == fix.Title || sameEffect(f, fix) }) {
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
