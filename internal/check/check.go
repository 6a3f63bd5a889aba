package check

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"ldlens/internal/analysis"
	"ldlens/internal/destination"
	"ldlens/internal/env"
	"ldlens/internal/launch"
	"ldlens/internal/machine"
	"ldlens/internal/object"
	"ldlens/internal/script"
	"ldlens/internal/source"
	"ldlens/internal/target"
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
	Host func(plugin string) string
	// Plugins returns the libraries that a program is declared to open. It may be nil.
	Plugins func(view *machine.View, program string) []string
	// Excludes reports whether the settings leave a file or folder out of scans. It may be nil.
	Excludes   func(path string) bool
	Severities map[string]analysis.Severity
	GPUs       []int
	// Shipment says which files go to which named targets. It is nil if none is named.
	Shipment *target.Shipment
}

// A Result is what was found for one entry point.
type Result struct {
	Checker *Checker
	Entry   analysis.Entry
	Path    string        // the entry point's real path
	View    *machine.View // what was read; see View.Stale
	// Diagnostics hold fixes that are not yet proved.
	Diagnostics []analysis.Diagnostic
	// Unjudged is what might be wrong, but cannot be told from here.
	Unjudged []Unjudged
	// Covers are the real paths of the files that it sourced, launched or loaded, and so put in context.
	Covers []string
	// Undecided counts the searches that could not be decided.
	Undecided int

	sourced []script.Sourced
	pass    *analysis.Pass // kept only for an open document, whose editor asks about it
}

// Reads reports whether a real path is the entry point, or a file that it covers.
func (r *Result) Reads(path string) bool {
	_, covered := slices.BinarySearch(r.Covers, path)
	return covered || path == r.Path
}

// EntryFor returns the entry point that a file is, if it is a binary or has a known format.
func EntryFor(view *machine.View, path string) (analysis.Entry, bool) {
	entry := analysis.Entry{Path: path, Format: launch.FormatOf(view, path)}
	return entry, entry.Format != nil || object.Sniff(view.Head(path)) != 0
}

// Evaluate evaluates an entry point, but runs no rules.
func (c *Checker) Evaluate(view *machine.View, entry analysis.Entry) (*analysis.Pass, error) {
	return c.evaluate(view, entry, launch.Script)
}

// Record is Evaluate with every command noted in the trace.
func (c *Checker) Record(view *machine.View, entry analysis.Entry) (*analysis.Pass, error) {
	return c.evaluate(view, entry, launch.Recorded)
}

type evaluator func(*machine.View, *script.Format, string, *source.File, env.Env) (*script.Trace, []*launch.Launch)

func (c *Checker) newPass(view *machine.View, entry analysis.Entry, start env.Env) *analysis.Pass {
	pass := &analysis.Pass{View: view, Entry: entry, Start: start, GPUs: c.GPUs, Shipment: c.Shipment}
	pass.Destination = sync.OnceValue(func() analysis.Destination { return destination.Of(pass) })
	return pass
}

func (c *Checker) evaluate(view *machine.View, entry analysis.Entry, run evaluator) (*analysis.Pass, error) {
	pass := c.newPass(view, entry, c.Start(view, entry))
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
	pass.Trace, pass.Launches = run(view, entry.Format, entry.Path, file, pass.Start)
	for _, started := range pass.Launches {
		if c.Plugins != nil && started.Process != nil {
			started.OpenDeclared(view, c.Plugins(view, started.Path))
		}
	}
	return pass, nil
}

// Check checks an entry point as a view shows it, with consequences folded into their causes.
func (c *Checker) Check(view *machine.View, entry analysis.Entry) *Result {
	return c.Run(view, entry).Folded()
}

// Folded makes the result of Run into that of Check.
func (r *Result) Folded() *Result {
	r.Diagnostics = r.foldByFix()
	r.View.Compact()
	return r
}

// RunRecorded is Run and Record from one evaluation. The pass is nil if the entry point cannot be read.
func (c *Checker) RunRecorded(view *machine.View, entry analysis.Entry) (*Result, *analysis.Pass) {
	return c.run(view, entry, launch.Recorded)
}

// Run is Check without the folding that tries fixes. It is for comparing a file before and after one.
func (c *Checker) Run(view *machine.View, entry analysis.Entry) *Result {
	result, _ := c.run(view, entry, launch.Script)
	return result
}

func (c *Checker) run(view *machine.View, entry analysis.Entry, how evaluator) (result *Result, pass *analysis.Pass) {
	result = &Result{Checker: c, Entry: entry, Path: view.RealPath(entry.Path), View: view}
	var found []analysis.Diagnostic
	result.survive("", &found, func() {
		var err error
		pass, err = c.evaluate(view, entry, how)
		if err != nil {
			found = append(found, result.unreadable(err))
			return
		}
		pass.Diagnostics = slices.Grow(pass.Diagnostics, len(pass.Trace.Mistakes)) // each becomes one
		for _, analyzer := range c.Analyzers {
			result.survive(analyzer.Name, &pass.Diagnostics, func() { analyzer.Run(pass) })
		}
		found = result.setAside(pass)
		result.noteUndecided(pass, found)
		result.noteCoverage(pass)
		result.keep(pass)
	})
	result.Diagnostics = foldByKey(slices.DeleteFunc(found, result.dropped))
	return result, pass
}

// survive keeps a fault in ldlens from taking the other rules and files with it.
func (r *Result) survive(rules string, found *[]analysis.Diagnostic, run func()) {
	defer func() {
		if failure := recover(); failure != nil {
			what := "reading the file"
			if rules != "" {
				what = "the " + rules + " rules"
			}
			*found = append(*found, analysis.Diagnostic{
				Rule: InternalRule, Span: r.wholeFile(),
				Message: fmt.Sprintf("ldlens failed in %s, so this file is not fully checked: %v", what, failure),
			}.Weighed())
		}
	}()
	run()
}

func (r *Result) unreadable(err error) analysis.Diagnostic {
	if kind := Unsupported(r.View.Head(r.Path)); kind != nil {
		err = fmt.Errorf("the file is %w", kind)
	}
	// A file that is cut short may be a link in progress.
	doubts := analysis.AwaitsBuild.If(errors.Is(err, object.ErrIncomplete))
	return analysis.Diagnostic{Rule: UnreadableRule, Doubts: doubts, Span: r.wholeFile(), Message: "not checked: " + err.Error()}.Weighed()
}

func (r *Result) wholeFile() source.Span {
	if r.Entry.Format != nil {
		if file, err := r.View.Text(r.Path); err == nil {
			return file.Span(0, 0)
		}
	}
	return source.Binary(r.Path)
}

func (r *Result) noteCoverage(pass *analysis.Pass) {
	cover := func(files []*source.File) {
		for _, file := range files {
			r.Covers = append(r.Covers, file.Path)
		}
	}
	cover(pass.Trace.Files)
	// An image says how its binaries are started, but nothing of how they fare on the project's targets.
	if away := launch.AwayIn(pass.Trace); away != nil && pass.Shipment == nil {
		r.Covers = append(r.Covers, away.Binaries()...)
	}
	seen := map[any]bool{}
	for _, l := range pass.Launches {
		if l.Status == launch.Undecidable {
			r.Undecided++
		}
		if l.Trace != nil {
			cover(l.Trace.Files)
		}
		if l.Python != nil {
			r.Covers = append(r.Covers, l.Python.Sources...)
		}
		if l.Process == nil {
			continue
		}
		r.Undecided += l.Process.Undecided
		if process := l.Whole().Process; !seen[process] {
			seen[process] = true
			for _, image := range process.Images {
				if image.File != nil {
					r.Covers = append(r.Covers, image.File.Path)
				}
			}
		}
	}
	slices.Sort(r.Covers)
	r.Covers = slices.DeleteFunc(slices.Compact(r.Covers), func(path string) bool { return path == r.Path })
}
