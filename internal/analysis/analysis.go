// Package analysis is what rules are built on: an Analyzer reads a Pass and reports Diagnostics.
//
// Invariant: an analyzer keeps no state and reads files only through Pass.View,
// so it can be run again on an edited copy to prove a fix.
package analysis

import (
	"math"
	"slices"

	"ldlens/internal/env"
	"ldlens/internal/launch"
	"ldlens/internal/locate"
	"ldlens/internal/machine"
	"ldlens/internal/script"
	"ldlens/internal/target"
)

// An Analyzer is a family of rules.
type Analyzer struct {
	Name string
	// Doc is the package's doc.go. Each "# Rule NAME" heading in it starts a rule's text.
	Doc string
	Run func(*Pass)
}

// An Entry is a file that is checked for its own sake.
type Entry struct {
	Path   string         // on the target, as it was named or found
	Format *script.Format // nil for a binary
	// Named means that the user named or opened the file. Otherwise a scan found it.
	Named bool
}

// A Pass is one entry point, evaluated.
type Pass struct {
	View  *machine.View
	Entry Entry
	Start env.Env
	// Trace is the entry point's own process. For a binary it is empty.
	Trace *script.Trace
	// Launches are in order, and include those of the scripts that were followed.
	// A binary has one, whose word's span is the binary itself.
	Launches []*launch.Launch
	// GPUs are the compute capabilities that the settings name, as in 86 for sm_86.
	GPUs []int
	// Shipment says which files go to which named targets. It is nil if none is named.
	Shipment *target.Shipment
	// Destination says which machine the entry point is for. It is worked out at the first call.
	Destination func() Destination

	Diagnostics []Diagnostic

	settingsByLine map[fileLine][]*script.Setting
	setUpAt        int // the step of the first setting of a well-known variable; 0 until it is asked for
}

// Report records a finding. Fixes that change nothing are left out, so a rule
// may pass on the nil that a Syntax function returns.
func (p *Pass) Report(d Diagnostic) {
	d.Fixes = slices.DeleteFunc(d.Fixes, func(fix Fix) bool { return len(fix.Edits) == 0 && len(fix.Patches) == 0 })
	p.Diagnostics = append(p.Diagnostics, d.Weighed())
}

// ReportLaunch records a finding about a launch. If its span is nowhere, or in a
// script that was merely launched, it goes on the line that leads there.
func (p *Pass) ReportLaunch(l *launch.Launch, d Diagnostic) {
	d.Contextual = true
	start := l.Within(p.Trace)
	at := start.Word().Span
	switch {
	case !d.Span.Valid() || d.Span.InText() && !p.Trace.Owns(d.Span.Path()):
		if d.Span.Path() != "" {
			d.Related = slices.Insert(d.Related, 0, Note{d.Span, "the cause is here"})
		}
		d.Span, d.Relayed = at, start != l && !l.Interprets
	case d.Span.InText() && at.Len() > 0 && (d.Span.File != at.File || d.Span.Line() != at.Line()):
		d.Related = append(d.Related, Note{at, start.Name() + " starts here"})
	}
	p.Report(d)
}

// Home returns the user's home folder, or "".
func (p *Pass) Home() string {
	home, _ := p.Start.Get("HOME").Value.Known()
	return home
}

// SetsEnvironmentBefore reports whether the script sets up an environment for a launch, and so is about this machine's software.
func (p *Pass) SetsEnvironmentBefore(l *launch.Launch) bool {
	if p.setUpAt == 0 {
		p.setUpAt = math.MaxInt
		for _, setting := range p.Trace.Settings {
			if env.About(setting.Name).Role != env.Other {
				p.setUpAt = min(p.setUpAt, setting.Step)
			}
		}
	}
	return p.setUpAt < l.Step
}

// Near returns a query for files in or round some folders.
func (p *Pass) Near(folders ...string) locate.Query {
	return locate.Query{Home: p.Home(), From: p.Entry.Path, Near: slices.DeleteFunc(folders, func(folder string) bool { return folder == "" })}
}

// IsProbe reports whether a script only tries a program, and starts it again in a way that loads.
func (p *Pass) IsProbe(l *launch.Launch) bool {
	const soon = 16 // launches
	i, _ := slices.BinarySearchFunc(p.Launches, l.Step+1, func(other *launch.Launch, step int) int { return other.Step - step })
	return l.Guarded && slices.ContainsFunc(p.Launches[i:min(i+soon, len(p.Launches))], func(later *launch.Launch) bool {
		return later.Branched && later.Path == l.Path && later.Process != nil && len(later.Process.Faults) == 0
	})
}
