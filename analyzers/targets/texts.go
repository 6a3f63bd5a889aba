package targets

// This file judges the text files of a shipment: the build files that make its binaries, and the scripts that start them.

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"ldlens/internal/analysis"
	"ldlens/internal/diagnose"
	"ldlens/internal/launch"
	"ldlens/internal/script"
	"ldlens/internal/script/linkage"
	"ldlens/internal/source"
	"ldlens/internal/target"
)

const missingRule = "missing-on-target"

// checkOutputs puts the findings of a build file's binaries on the lines that make them.
func (c checker) checkOutputs() {
	for _, fact := range c.Trace.Facts {
		output, isOutput := fact.(*linkage.Output)
		if !isOutput || !output.Span.InText() {
			continue
		}
		name := c.View.RealPath(output.Path)
		for _, d := range c.findings(name) {
			// What is wrong with a library that it loads belongs to that library's own line.
			if d.Keys[0].File != name {
				continue
			}
			d.Span, d.Subject, d.Fixes = lineOf(output, name, d), name, nil
			d.Related = append(d.Related, analysis.Note{Span: source.Binary(name), Message: "this is the file as it was last built"})
			c.Report(d)
		}
	}
}

// lineOf returns the rpath entry that a finding blames, or else the place where the binary is linked.
func lineOf(output *linkage.Output, name string, d analysis.Diagnostic) source.Span {
	for _, entry := range output.Rpaths {
		text, known := entry.Text()
		if known && entry.Span.InText() && slices.Contains(d.Keys, analysis.RpathKey(name, text)) {
			return entry.Span
		}
	}
	return output.Span
}

// checkScript follows a script on the targets, since it may be what gives a program its libraries.
func (c checker) checkScript() {
	name := c.View.RealPath(c.Entry.Path)
	shebang, isScript := script.ParseShebang(c.View.Head(name))
	isRunThere := c.Only && isScript
	startsShipped := func(l *launch.Launch) bool { return l.Process != nil && c.isShipped(l.Process.Images[0].File.Path) }
	if !c.isShipped(name) || !isRunThere && !slices.ContainsFunc(c.Launches, startsShipped) {
		return
	}
	file, err := c.View.Text(name)
	if err != nil {
		return
	}
	var visits []diagnose.Visit
	for _, t := range c.Targets {
		visits = append(visits, c.follow(t, file))
	}
	for _, cause := range diagnose.OnTargets(c.Pass, visits...) {
		// Any other fault is the binary's own, however it is started.
		if cause.Copies != nil {
			c.ReportLaunch(cause.Launch, cause.Diagnostic())
		}
	}
	if isRunThere {
		c.checkInterpreter(visits, file, shebang)
		c.checkPrograms(visits[0])
	}
}

func (c checker) follow(t *target.Target, file *source.File) diagnose.Visit {
	arch := cmp.Or(c.Arch, c.View.Arch)
	if t.Arches != nil {
		arch = t.Arches[0]
	}
	there := &analysis.Pass{View: c.On(c.View, t, arch), Entry: c.Entry}
	there.Start = c.StartOn(there.View)
	there.Trace, there.Launches = launch.Script(there.View, c.Entry.Format, c.Entry.Path, file, there.Start)
	return diagnose.Visit{Target: t, Pass: there}
}

// checkInterpreter reports a #! line whose program some targets are known to lack.
func (c checker) checkInterpreter(visits []diagnose.Visit, file *source.File, shebang script.Shebang) {
	program := shebang.Interpreter
	if path.Base(program) == "env" && slices.Equal(shebang.Args, []string{"bash"}) {
		program = "/bin/bash"
	}
	var lacking []string
	for _, visit := range visits {
		if info := visit.Pass.View.Stat(program); path.IsAbs(program) && !info.Exists() && !info.Denied() {
			lacking = append(lacking, visit.Target.Title)
		}
	}
	if lacking != nil {
		c.Report(analysis.Diagnostic{
			Rule: missingRule, Span: file.Line(1), Keys: []analysis.Key{analysis.ProgramKey(program)},
			Message: fmt.Sprintf("%s will not start on %s: %s is not shipped, and a clean system does not have it", path.Base(file.Path), diagnose.List(lacking), program),
		})
	}
}

// checkPrograms reports the programs that a script starts by a path which only this machine has.
func (c checker) checkPrograms(visit diagnose.Visit) {
	for _, l := range visit.Pass.Launches {
		isLeftBehind := l.Status == launch.Missing && !l.Interprets && c.View.Stat(l.Path).IsFile()
		if isLeftBehind && l.Effects.Level < script.Built {
			c.ReportLaunch(l, analysis.Diagnostic{
				Rule: missingRule, Doubts: analysis.Guarded.If(l.Guarded) | analysis.InBranch.If(l.Branched),
				Keys:    []analysis.Key{analysis.ProgramKey(l.Path)},
				Message: fmt.Sprintf("%s will not be found on the target: %s is not shipped", l.Name(), c.View.RealPath(l.Path)),
			})
		}
	}
}
