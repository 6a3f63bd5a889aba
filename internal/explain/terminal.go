package explain

import (
	"cmp"
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/check"
	"ldlens/internal/fix"
	"ldlens/internal/launch"
	"ldlens/internal/loader"
	"ldlens/internal/machine"
	"ldlens/internal/script/sh"
	"ldlens/internal/script/typed"
	"ldlens/internal/source"
	"ldlens/internal/terminal"
)

// This file explains the output of a command that is known, as an editor's terminal gives it.

// A Command is a line that was typed in a folder of the target.
type Command struct{ Line, Folder string }

// Output is like Log, for the output of the last of some commands. The others succeeded before it, in the same shell.
// If there is no output, as when a terminal has missed it, the command itself is examined.
func Output(checker *check.Checker, commands []Command, log *source.File, folders ...string) []Explanation {
	view := checker.Machine.View()
	isSilent := strings.TrimSpace(log.Text) == ""
	if len(commands) == 0 || !isSilent && !hasMarker(log.Text) {
		return newProject(checker, view, folders).explain(log)
	}
	var text strings.Builder
	lastStart := 0
	for i, command := range commands {
		if i == len(commands)-1 || sh.MaySetVariables(command.Line) {
			lastStart = text.Len()
			text.WriteString(terminal.Command("cd", command.Folder) + "\n" + command.Line + "\n")
		}
	}
	file := source.NewFile(machine.Join(view.RealPath(commands[len(commands)-1].Folder), typed.FileName), text.String())
	p := newProject(checker, view.AssumeText(file), folders)
	p.typed = checker.Check(p.view, analysis.Entry{Path: file.Path, Format: typed.Format, Named: true})
	p.verdicts[file.Path] = p.typed
	if isSilent {
		return p.firstFault(log, lastStart)
	}
	return p.explain(log)
}

// firstFault explains the first load that fails in the typed text, from an offset on.
func (p *project) firstFault(log *source.File, start int) []Explanation {
	pass := p.evaluate(p.view, p.typed.Entry)
	for _, l := range pass.Launches {
		if l.Process == nil || len(l.Process.Faults) == 0 || l.Within(pass.Trace).Word().Span.Start < start {
			continue
		}
		e := &explainer{project: p, log: log}
		e.Message = e.blameCommand(failureOf(l, l.Process.Faults[0]))
		if e.behind != nil {
			e.Rule, e.Severity, e.Span = e.behind.Rule, e.behind.Severity, log.Span(0, 0)
			return []Explanation{e.Explanation}
		}
	}
	return nil
}

// failureOf returns what the loader would have said of a fault.
func failureOf(l *launch.Launch, fault *loader.Fault) failure {
	f := failure{program: l.Path, requester: fault.Image.Path, symbol: cmp.Or(fault.Symbols...), version: fault.Version}
	if fault.Need != nil {
		f.library = fault.Need.Name
	}
	return f
}

// Recognise returns the words of an error in a line, or "". It reads no file.
func Recognise(line string) string {
	for i, match := range formsOf(line[:min(len(line), maxLine)]) {
		// The other forms match lines that are most often no error, or none that ldlens can explain.
		if f := forms()[i]; f.rule != queryRule && f.marker != "not found" {
			return match[0]
		}
	}
	return ""
}

// blameCommand blames only what the command ran, or what built that. It returns "" if the command would not fail so.
func (e *explainer) blameCommand(f failure) string {
	if e.typed == nil {
		return ""
	}
	isTheFault := func(finding check.Finding) bool { return e.isTheFault(finding, f) }
	if !slices.ContainsFunc(e.check(e.typed.Entry), isTheFault) {
		return ""
	}
	isOnSetting := func(finding check.Finding) bool {
		return finding.Span.InText() && isTheFault(finding) && (!typed.Holds(finding.Span) || !e.isOnLaunch(finding))
	}
	isOfRunOrBuild := func(finding check.Finding) bool {
		isOfBuild := finding.Subject != "" || !finding.Contextual
		return (isOfBuild || e.typed.Reads(finding.Result.Path)) && isTheFault(finding)
	}
	command := []analysis.Entry{e.typed.Entry}
	scripts, _ := e.entries()
	return firstOf(
		func() string { return e.blame(command, isOnSetting) },
		func() string { return e.blame(scripts, isOfRunOrBuild) },
		func() string { return e.blameStartup(f) },
		func() string { return e.blame(e.suspects(f), isTheFault) },
		func() string { return e.blame(command, isTheFault) },
	)
}

// isOnLaunch reports whether a finding is on the name of the program that fails, for want of a setting to blame.
func (e *explainer) isOnLaunch(finding check.Finding) bool {
	return slices.ContainsFunc(e.evaluate(e.view, finding.Result.Entry).Launches, func(l *launch.Launch) bool {
		return l.Word().Span.Path() == finding.Span.Path() && l.Word().Span.Start == finding.Span.Start
	})
}

// isBystander reports whether a finding only shows that some script, which the known command did not run, starts the program too.
func (e *explainer) isBystander(finding check.Finding) bool {
	return e.typed != nil && !e.typed.Reads(finding.Result.Path) && e.isOnLaunch(finding)
}

// prover returns a prover that can read the entry point of a finding.
func (e *explainer) prover(finding check.Finding) *fix.Prover {
	if finding.Result == e.typed {
		return fix.In(e.view)
	}
	return new(fix.Prover)
}

// AtCause returns the explanation as a finding on the line or the binary to blame, if that is known.
func (x Explanation) AtCause() analysis.Diagnostic {
	d := x.Diagnostic
	d.Span = source.Span{}
	if x.behind != nil {
		d.Span, d.Rule = x.behind.Span, cmp.Or(x.behind.Rule, d.Rule)
		d.Related = slices.DeleteFunc(slices.Clone(d.Related), func(note analysis.Note) bool { return note.Span == d.Span })
	}
	return d
}

// IsOfBuild reports whether the error is a compiler's or a linker's.
func (x Explanation) IsOfBuild() bool { return x.Rule == buildRule }
