package doctor

import (
	_ "embed"
	"fmt"
	"path"
	"slices"

	"ldlens/internal/analysis"
	"ldlens/internal/check"
	"ldlens/internal/env"
	"ldlens/internal/launch"
	"ldlens/internal/machine"
	"ldlens/internal/platform"
	"ldlens/internal/script"
	"ldlens/internal/source"
	"ldlens/internal/startup"
	"ldlens/internal/toolkit"
)

//go:embed doc.go
var doc string

// Doc documents the rules for the installation itself. It has no Run.
var Doc = &analysis.Analyzer{Name: "doctor", Doc: doc}

// A Report is what a new terminal window would have, and what to change.
type Report struct {
	// Findings hold fixes that are not yet proved.
	Findings []check.Finding

	view     *machine.View
	session  startup.Session
	settled  env.Env
	toolkits []*toolkit.Toolkit
	driver   *toolkit.Driver
}

// Examine evaluates and checks the start-up files. Base is what a login starts from.
// Terminal is the present environment, if it is the target's: a container or a module sets paths that no file shows.
func Examine(checker *check.Checker, base env.Env, terminal []string) *Report {
	view := checker.Machine.View()
	r := &Report{view: view, session: startup.Evaluate(view, base), driver: toolkit.FindDriver(view)}
	r.settled = startup.WithProcess(startup.Settle(r.session.Exit), terminal)
	r.toolkits = toolkit.Find(view, r.settled)

	results := make([]*check.Result, len(r.session.Steps))
	// The last files are the user's own, and their parses are still at hand.
	for i, step := range slices.Backward(r.session.Steps) {
		inOrder, start := *checker, startup.Settle(step.Start)
		inOrder.Start = func(*machine.View, analysis.Entry) env.Env { return start }
		result := inOrder.Check(checker.Machine.View(), analysis.Entry{Path: step.Path, Format: step.Format})
		// A remark is not worth the room if it is on the system's file, or a later file may answer it.
		result.Diagnostics = slices.DeleteFunc(result.Diagnostics, func(d analysis.Diagnostic) bool {
			return !d.Severity.IsProblem() && (machine.Within(step.Path, "/etc") || d.Contextual && slices.ContainsFunc(r.session.Steps[i+1:], setsPath))
		})
		results[i] = result
	}
	r.Findings = check.Merge(results)
	installation := &check.Result{Checker: checker, View: view}
	for _, d := range slices.Concat(r.checkDriver(), r.checkToolkits()) {
		if checker.Severities[d.Rule] != analysis.Off && !r.covered(d) {
			installation.Diagnostics = append(installation.Diagnostics, d)
		}
	}
	r.Findings = append(r.Findings, check.Merge([]*check.Result{installation})...)
	return r
}

func setsPath(step startup.Step) bool {
	return slices.ContainsFunc(step.Trace.Settings, func(s *script.Setting) bool { return env.About(s.Name).IsList() })
}

// covered reports whether a line of a start-up file is already blamed for the same cause.
func (r *Report) covered(d analysis.Diagnostic) bool {
	return slices.ContainsFunc(r.Findings, func(f check.Finding) bool { return slices.Contains(f.Keys, d.Keys[0]) })
}

func about(rule string, doubts analysis.Doubts, file string, cause analysis.Key, message string) []analysis.Diagnostic {
	d := analysis.Diagnostic{Rule: rule, Doubts: doubts, Span: source.Binary(file), Message: message, Keys: []analysis.Key{cause}}
	return []analysis.Diagnostic{d.Weighed()}
}

func (r *Report) checkDriver() []analysis.Diagnostic {
	const rule = "doctor-driver"
	fault, library := r.driver.Fault(r.view, r.settled)
	switch {
	case !r.driver.Present():
	case r.driver.LacksKext(r.view):
		return about(rule, 0, library, analysis.PathKey("CUDA.kext"), "CUDA programs will find no GPU: "+fault)
	case fault != "":
		return about(rule, 0, library, analysis.PathKey(path.Dir(library)), "CUDA programs will not reach the GPU: "+fault)
	}
	return nil
}

func (r *Report) checkToolkits() (found []analysis.Diagnostic) {
	const rule = "doctor-toolkit"
	best := slices.IndexFunc(r.toolkits, func(t *toolkit.Toolkit) bool {
		suits := r.driver.Release.Runs(t.Version) && (r.view.OS != platform.MacOS || toolkit.SuitsMac(t.Version, r.view.Version))
		return t.Compiler != "" && t.Kind != toolkit.Conda && suits
	})
	if info := r.view.Stat(toolkit.DefaultRoot); r.view.Lstat(toolkit.DefaultRoot).Kind == machine.Link && !info.Exists() {
		message := toolkit.DefaultRoot + " leads to " + info.Path + ", which is gone"
		if best >= 0 {
			message += "; point it at " + r.toolkits[best].Root
		}
		found = about(rule, 0, toolkit.DefaultRoot, analysis.PathKey(toolkit.DefaultRoot), message)
	}
	if best >= 0 && r.nvcc() == "" {
		t := r.toolkits[best]
		found = append(found, about(rule, analysis.Unsure, t.Compiler, analysis.ProgramKey("nvcc"), fmt.Sprintf("nvcc is not on PATH: add %s in a start-up file", t.Programs()))...)
	}
	return found
}

// nvcc returns the one that a new terminal finds, or "".
func (r *Report) nvcc() string {
	if found := launch.Find(r.view, script.Scene{}, r.settled, "nvcc"); found.Status == launch.Found {
		return found.Path
	}
	return ""
}
