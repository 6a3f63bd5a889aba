package images

import (
	_ "embed"
	"slices"
	"strconv"

	"ldlens/internal/analysis"
	"ldlens/internal/guest"
	"ldlens/internal/launch"
	"ldlens/internal/machine"
	"ldlens/internal/script/workflow"
	"ldlens/internal/source"
)

//go:embed doc.go
var doc string

// Analyzer judges what a Dockerfile, a Compose file or a workflow starts, on the machine where it starts.
var Analyzer = &analysis.Analyzer{Name: "images", Doc: doc, Run: run}

// maxFindings bounds the failing launches of one file that are explained.
const maxFindings = 32

// A start is one launch on a guest.
type start struct {
	*launch.Launch
	pass *analysis.Pass
	away *launch.Away
	on   *guest.Machine
	view *machine.View // of the guest
}

func run(pass *analysis.Pass) {
	away := launch.AwayIn(pass.Trace)
	if away == nil {
		return
	}
	limit := len(pass.Diagnostics) + maxFindings
	for _, l := range away.Launches {
		on := guest.Of(l.Effects)
		if on == nil || l.Guarded || len(pass.Diagnostics) > limit {
			continue
		}
		s := start{l, pass, away, on, on.View()}
		switch {
		case s.checkProduct():
		case l.Process != nil:
			s.checkLoad()
		case l.Status == launch.Found:
			s.checkScript()
		case l.Status == launch.NotExecutable:
			s.checkMode()
		case !s.isInScriptsBranch():
			s.checkAbsent()
			s.checkAddons()
		}
	}
}

// isInScriptsBranch reports whether a launched script comes here only after a test, which may be there for this very case.
func (s start) isInScriptsBranch() bool {
	return s.Conditional && s.Word().Span.Valid() && !s.pass.Trace.Owns(s.Word().Span.Path())
}

// report records a finding, with nothing in it that points to a file of the guest's.
func (s start) report(d analysis.Diagnostic) {
	if !d.Span.InText() {
		d.Span = source.Span{}
	}
	d.Related = slices.Clone(d.Related)
	for i, note := range d.Related {
		if !note.Span.InText() {
			d.Related[i].Span = source.Span{}
		}
	}
	d.Fixes = slices.DeleteFunc(d.Fixes, func(fix analysis.Fix) bool { return len(fix.Patches) > 0 })
	d.Doubts = d.Doubts&^(analysis.Absent|analysis.NotMadeYet) | analysis.InBranch.If(s.Branched)
	if s.inWorkflow() {
		// Each job has a machine of its own, and so its own faults.
		d.Keys = slices.Clone(d.Keys)
		for i := range d.Keys {
			d.Keys[i].Name += " in the job at " + strconv.Itoa(s.on.Named.Start)
		}
	}
	if starter := s.Within(s.pass.Trace); d.Span.InText() && !s.pass.Trace.Owns(d.Span.Path()) {
		// The line to change is in a script that was copied.
		d.Contextual = true
		d.Related = append(d.Related, analysis.Note{Span: starter.Word().Span, Message: starter.Name() + " starts here"})
		s.pass.Report(d)
		return
	}
	s.pass.ReportLaunch(s.Launch, d)
}

func (s start) inWorkflow() bool { return s.pass.Entry.Format == workflow.Format }

func (s start) baseNote() analysis.Note {
	return analysis.Note{Span: s.on.Named, Message: "it runs on " + s.on.Title}
}

// replace takes back what other rules have said of some text under a rule, as more is known of it here.
func (s start) replace(at source.Span, rule string) {
	s.pass.Diagnostics = slices.DeleteFunc(s.pass.Diagnostics, func(d analysis.Diagnostic) bool {
		return d.Rule == rule && !d.BreaksLaunch && len(d.Fixes) == 0 && at.Contains(d.Span)
	})
}
