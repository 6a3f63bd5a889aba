package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"ldlens/internal/check"
	"ldlens/internal/machine"
	"ldlens/internal/parallel"
)

// A Report is what was found in a workspace.
type Report struct {
	Workspace *Workspace
	Targets   []*Target
	// Findings are those of all targets, by file and position.
	Findings []check.Finding
	// Checked counts the entry points.
	Checked int
	// Barred are the folders, below the paths given, that may not be listed.
	Barred []string
	// Skipped are the files that were named, or look like programs, and are of no kind that can be checked.
	Skipped []Skipped

	candidates []*Candidate
	results    []*check.Result // one for each candidate
	names      map[Location]string
}

// A Skipped is a file that is not checked, by the name that the user knows.
type Skipped struct {
	Name, Why string
	Named     bool
}

// A Target is the results for one machine, as fix.Mend wants them.
type Target struct {
	Machine *machine.Machine
	Results []*check.Result
}

// Check checks the entry points at or below the workspace's paths, on every core.
// A path that cannot be read is an error, which comes with the report on the others.
func (w *Workspace) Check(ctx context.Context) (*Report, error) {
	s := w.newScan(ctx, nil)
	problem := s.run(w.regions)
	candidates := Choose(s.found)
	if w.options.Command != "" {
		typed, err := w.command(w.options.Command)
		if err != nil {
			return nil, err
		}
		candidates = append(candidates, typed)
	}
	r, err := w.checkAll(ctx, candidates, make([]*check.Result, len(candidates)))
	if r == nil {
		return nil, err
	}
	r.Skipped = slices.SortedFunc(slices.Values(s.skipped), func(a, b Skipped) int { return strings.Compare(a.Name, b.Name) })
	r.Barred = slices.Sorted(slices.Values(s.barred))
	return r, errors.Join(problem, err)
}

// Again returns the report on the same entry points as they are now. It checks only those that a change has reached.
func (r *Report) Again(ctx context.Context) (*Report, error) {
	for _, target := range r.Targets {
		target.Machine.Refresh("/")
	}
	again, err := r.Workspace.checkAll(ctx, r.candidates, slices.Clone(r.results))
	if again != nil {
		again.Skipped, again.Barred = r.Skipped, r.Barred
	}
	return again, err
}

// checkAll checks the candidates whose result is nil or stale.
func (w *Workspace) checkAll(ctx context.Context, candidates []*Candidate, results []*check.Result) (*Report, error) {
	problems := make([]error, len(candidates))
	var progress sync.Mutex
	done := 0
	parallel.For(len(candidates), func(i int) {
		if ctx.Err() != nil {
			return
		}
		if results[i] == nil || results[i].View.Stale() {
			results[i], problems[i] = candidates[i].checkAsNamed(ctx)
		}
		if w.options.Progress != nil {
			progress.Lock()
			defer progress.Unlock()
			done++
			w.options.Progress(done, len(candidates))
		}
	})
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	problem := errors.Join(problems...)
	if w.root.files != nil && w.root.files.Err() != nil {
		problem = errors.Join(problem, fmt.Errorf("root: %w", w.root.files.Err()))
	}
	return w.Report(candidates, results), problem
}

// checkAsNamed is Check, but an archive that cannot be read is an error if the user named it, and otherwise a finding.
func (c *Candidate) checkAsNamed(ctx context.Context) (*check.Result, error) {
	result, err := c.Check(ctx)
	if err == nil || c.name == "" {
		return result, nil
	}
	result.Diagnostics = nil
	return result, fmt.Errorf("%s: %w", c.name, err)
}

// Report puts together the results of some candidates.
func (w *Workspace) Report(candidates []*Candidate, results []*check.Result) *Report {
	r := &Report{Workspace: w, candidates: candidates, results: results, Checked: len(results), Targets: byMachine(results), names: map[Location]string{}}
	for i, c := range candidates {
		if c.opener != nil {
			r.Checked += len(results[i].Covers) - 1 // its members count, and not the archive
		}
		if c.name != "" || c.Entry.Path != c.Real {
			r.names[c.Location()] = w.NameOf(c)
		}
	}
	r.Findings = Merge(results)
	return r
}

// Merge returns the findings of results for any machines, by file and position.
func Merge(results []*check.Result) (findings []check.Finding) {
	targets := byMachine(results)
	if len(targets) == 1 {
		return check.Merge(results)
	}
	for _, target := range targets {
		findings = append(findings, check.Merge(target.Results)...)
	}
	slices.SortStableFunc(findings, func(a, b check.Finding) int {
		return cmp.Or(strings.Compare(LocationOf(a).Host(), LocationOf(b).Host()), a.Span.Start-b.Span.Start)
	})
	return findings
}

func byMachine(results []*check.Result) (targets []*Target) {
	for _, result := range results {
		m := result.Checker.Machine
		i := slices.IndexFunc(targets, func(t *Target) bool { return t.Machine == m })
		if i < 0 {
			i, targets = len(targets), append(targets, &Target{Machine: m})
		}
		targets[i].Results = append(targets[i].Results, result)
	}
	return targets
}

// Name returns this computer's path for a real path of a machine, such as a
// span's. An entry point keeps the spelling by which it was named or found.
func (r *Report) Name(m *machine.Machine, path string) string {
	if name, ok := r.names[Location{m, path}]; ok {
		return name
	}
	return r.Workspace.Name(m, path)
}
