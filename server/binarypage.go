package server

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/check"
	"ldlens/internal/diagnose"
	"ldlens/internal/loader"
	"ldlens/internal/machine"
	"ldlens/internal/needs"
	objfile "ldlens/internal/object"
	"ldlens/internal/report"
	"ldlens/internal/source"
	"ldlens/internal/tree"
)

// maxUsers bounds the entry points that are evaluated to show who uses a binary.
const maxUsers = 100

// putBinary makes the page of a binary, or of one launch of it.
func (w *pageWriter) putBinary(a *argument) error {
	l, err := w.loading(a)
	if err != nil {
		return err
	}
	// One stray colon in the user's library path would otherwise leave even the C library undecided.
	if w.file == nil && l.Process.Undecided > 0 {
		fromTerminal := w.load(l.pass, l.launch.From(w.view, w.terminalFolder()))
		if fromTerminal.Process.Undecided < l.Process.Undecided {
			l = fromTerminal
		}
	}
	w.Title, w.Line, w.Launch = plain(l.launch.Name()), a.Line, a.Launch
	w.Subtitle = fmt.Sprintf("%s · %s · %s", kindNames[l.binary.Kind], l.tree.Arch, l.tree.Loader)
	own := w.findingsOf(l)
	problems := own
	var uses []use
	if w.file == nil {
		var causes []analysis.Key
		for _, cause := range l.Causes {
			causes = append(causes, cause.Keys...)
		}
		results := w.ResultsWithUsers(maxUsers, causes...)
		uses = w.usesOf(l.binary, results)
		problems = keep(check.Merge(results), func(f check.Finding) bool { return w.isAbout(f, own, uses) })
	}
	w.Verdict = w.verdictOn(l, problems, uses)
	w.add(section{Heading: "Problems", Rows: w.findingRows(problems)})
	w.add(w.loadTree(l))
	w.add(w.usersSection(l.binary, uses))
	w.add(w.copiesSection(l))
	if w.file == nil {
		w.add(w.systemsSection())
	}
	w.add(section{Heading: "This file", Rows: w.factRows(l)})
	w.add(w.symbolsSection(l, uses, a.Filter))
	return nil
}

// terminalFolder returns the folder of the target in which a new terminal would start.
func (w *pageWriter) terminalFolder() string {
	holding := keep(w.folders, func(folder string) bool { return machine.Within(w.Name(w.Path), folder) })
	folder, inside := w.view.TargetPath(cmp.Or(slices.Concat(holding, w.folders)...))
	if !inside {
		return "/"
	}
	return folder
}

var kindNames = [...]string{objfile.Other: "binary", objfile.Program: "program", objfile.Library: "library", objfile.Plugin: "plugin"}

// A use is a launch, in some other entry point, that starts or loads a binary.
type use struct {
	at       source.Span // the launch's word, a Python file's import, or the binary that is checked on its own
	name     string
	process  *loader.Process
	faults   []diagnose.Cause
	concerns func(check.Finding) bool
}

func (u use) fails() bool { return len(u.faults) > 0 }

// faultsOf returns the causes that stop a load.
func faultsOf(outcome diagnose.Outcome) []diagnose.Cause {
	return keep(outcome.Causes, func(c diagnose.Cause) bool { return c.Excuse == "" && c.Diagnostic().BreaksLaunch })
}

// usesOf returns the launches of some results that load a binary, those that fail first.
func (w *pageWriter) usesOf(binary *objfile.File, results []*check.Result) (uses []use) {
	isBinary := func(image *loader.Image) bool { return isImageOf(image, binary.Path) }
	seen := map[source.Span]bool{}
	for _, result := range results {
		if result.Path == binary.Path || !result.Reads(binary.Path) {
			continue
		}
		pass, err := result.Checker.Evaluate(w.view, result.Entry)
		if err != nil {
			continue
		}
		for _, l := range pass.Launches {
			at := wordOf(pass, l)
			if l.Process == nil || seen[at] || !slices.ContainsFunc(l.Process.Images, isBinary) {
				continue
			}
			seen[at] = true
			if imported := l.PluginOf(l.Process.ImageOf(binary.Path)); imported.Load != nil && imported.Span.Path() == at.Path() {
				at = imported.Span
			}
			outcome := diagnose.Launch(pass, l)
			uses = append(uses, use{at, l.Name(), outcome.Process, faultsOf(outcome), concerning(pass, l, outcome)})
		}
	}
	slices.SortFunc(uses, func(a, b use) int {
		return cmp.Or(min(len(b.faults), 1)-min(len(a.faults), 1), strings.Compare(a.at.Path(), b.at.Path()), a.at.Start-b.at.Start)
	})
	return uses
}

// isAbout reports whether a finding of the workspace is about the page's binary, wherever it is shown.
func (w *pageWriter) isAbout(f check.Finding, own []check.Finding, uses []use) bool {
	namesIt := func(key analysis.Key) bool {
		return key.File == w.Path || key.Name == w.Path || slices.ContainsFunc(own, func(o check.Finding) bool { return slices.Contains(o.Keys, key) })
	}
	return f.Span.Path() == w.Path || slices.ContainsFunc(f.Keys, namesIt) || slices.ContainsFunc(uses, func(u use) bool {
		return u.concerns(f) && slices.ContainsFunc(u.faults, func(c diagnose.Cause) bool { return mayBeDueTo(c.Fault, w.Path) })
	})
}

// isImageOf reports whether an image, which is nil for a library that is not found, is of the file at a real path.
func isImageOf(image *loader.Image, file string) bool {
	return image != nil && image.RealPath() == file
}

// mayBeDueTo reports whether a file has a fault, or is one of those that could have supplied what is missing.
func mayBeDueTo(fault *loader.Fault, file string) bool {
	switch {
	case isImageOf(fault.Image, file):
		return true
	case fault.Need != nil:
		return isImageOf(fault.Need.Image, file)
	}
	return fault.Symbols != nil && links(fault.Image, file)
}

// links reports whether an image itself asks for the file at a real path.
func links(image *loader.Image, file string) bool {
	return slices.ContainsFunc(image.Needs, func(need *loader.Need) bool { return isImageOf(need.Image, file) })
}

// verdictOn says whether a binary loads. Problems are those that the editor lists.
func (w *pageWriter) verdictOn(l *loading, problems []check.Finding, uses []use) *verdict {
	faults := faultsOf(l.Outcome)
	failing := keep(uses, func(u use) bool { return u.fails() && slices.ContainsFunc(problems, u.concerns) })
	working := keep(uses, func(u use) bool { return !u.fails() && (u.at.InText() || l.binary.Kind != objfile.Program) })
	fails := "Will fail"
	if l.Process.Standalone {
		fails = "Will not load"
	}
	switch {
	case len(faults) > 0 && len(working) > 0:
		return &verdict{toneInfo, "Loads by way of " + w.link(working[0].at).Text, w.sentence("On its own it does not: " + faults[0].Reason)}
	case len(faults) > 0 && len(problems) == 0:
		return &verdict{toneWarning, fails, w.sentence(faults[0].Reason + ". The list of problems leaves this out: it is ignored, or ldlens is not sure that it applies here.")}
	case len(faults) > 0 && len(failing) > 0 && failing[0].faults[0].Severity() < faults[0].Severity():
		// On its own it might be meant for another environment. Problems shows the launch, which leaves no such doubt.
		fault := failing[0].faults[0]
		return &verdict{toneOf(fault.Severity()), fails + " in " + w.link(failing[0].at).Text, w.sentence(fault.Reason)}
	case len(faults) > 0 && faults[0].Severity() == analysis.Error:
		return &verdict{toneError, fails, w.sentence(faults[0].Reason)}
	case len(faults) > 0:
		return &verdict{toneWarning, fails + " as things are", w.sentence(faults[0].Reason)}
	case len(failing) > 0 && l.binary.Kind == objfile.Program && failing[0].at.InText():
		return &verdict{toneError, "Loads on its own, but fails when " + w.link(failing[0].at).Text + " starts it", w.sentence(failing[0].faults[0].Reason)}
	case len(failing) > 0:
		return &verdict{toneError, "Loads, but " + plain(failing[0].name) + " fails with it", w.sentence(failing[0].faults[0].Reason)}
	case l.tree.Fails() && len(l.Causes) > 0:
		return &verdict{toneInfo, "May load", w.sentence(tree.Describe(l.Causes[0]))}
	case l.Process.Undecided > 0:
		return &verdict{toneInfo, "Cannot be decided here", "Where some of its libraries come from depends on how it is started."}
	case slices.ContainsFunc(problems, isProblem):
		return &verdict{toneWarning, "Loads, with " + report.Count(len(keep(problems, isProblem)), "problem"), "Every library that it needs is found."}
	case l.Process.Standalone:
		return &verdict{toneOK, "Loads", "Every library that it needs is found."}
	}
	return &verdict{toneOK, "Loads", "Every library and symbol that it needs is found."}
}

func (w *pageWriter) usersSection(binary *objfile.File, uses []use) section {
	s := section{Heading: "Loaded by"}
	if binary.Kind == objfile.Program {
		s.Heading = "Started by"
	}
	if failing := len(keep(uses, use.fails)); failing > 0 {
		s.Remark = fmt.Sprintf("%d of %d will fail", failing, len(uses))
	}
	for _, u := range uses[:min(len(uses), maxUsers)] {
		var starts part
		if u.at.InText() && binary.Kind != objfile.Program {
			starts = styled(styleFaint, "through "+u.name)
		}
		if !u.fails() {
			s.Rows = append(s.Rows, rowOf(styled(toneOK, "loads"), w.link(u.at), starts))
			continue
		}
		r := rowOf(styled(toneError, "fails"), w.link(u.at), starts)
		if reason := w.sentence(u.faults[0].Reason); reason != w.Verdict.Reason {
			r.Parts = append(r.Parts, words(reason))
		}
		s.Rows = append(s.Rows, r)
	}
	s.Rows = withRest(s.Rows, len(uses), "")
	return s
}

// systemsSection says which systems the binary could be copied to.
func (w *pageWriter) systemsSection() section {
	found, err := w.Needs()
	if err != nil {
		return section{}
	}
	s := section{Heading: "Runs on", Remark: plain("needs " + found.Summary())}
	for _, line := range found.Lines("") {
		r := rowOf(styled(styleStrong, line.Name))
		if line.Runs != needs.NoRelease {
			r.Parts = append(r.Parts, styled(toneOK, line.Runs))
		}
		if line.Not != needs.NoRelease {
			r.Parts = append(r.Parts, styled(styleFaint, "not "+line.Not))
		}
		s.Rows = append(s.Rows, r)
	}
	var reasons []row
	for _, holder := range found.Holders() {
		reasons = append(reasons, rowOf(words(holder)))
	}
	if reasons != nil {
		s.Rows = append(s.Rows, fold("why not on older systems", reasons))
	}
	if len(found.Outside) > 0 {
		s.Rows = append(s.Rows, rowOf(styled(styleFaint, "It also needs "+diagnose.List(found.Outside)+", which a clean system does not have.")))
	}
	return s
}

// runPathOf returns a file's run path, without the padding that a build leaves for its install step.
func runPathOf(file *objfile.File) []string {
	return slices.DeleteFunc(slices.Clone(file.Rpaths), file.IsPadding)
}

func (w *pageWriter) factRows(l *loading) (rows []row) {
	fact := func(label string, parts ...part) {
		if parts[0].Text != "" {
			rows = append(rows, rowOf(append([]part{styled(styleFaint, label)}, parts...)...))
		}
	}
	if w.file == nil {
		fact("Path", styled(styleCode, w.shortName(l.binary.Path)))
		if l.launch.Dir != "" {
			fact("Started from", styled(styleCode, w.shortName(l.launch.Dir)), styled(styleFaint, "assumed, as an empty or relative entry makes the loader search the working folder"))
		}
	} else {
		fact("Path", w.fileLink(l.binary.Path))
		fact("Started at", w.link(wordOf(l.pass, l.launch)))
	}
	fact("Name", styled(styleCode, l.binary.ID))
	for _, entry := range runPathOf(l.binary) {
		fact("Run path", styled(styleCode, cmp.Or(entry, "an empty entry, which is the working folder")))
	}
	fact("Restricted", words(l.tree.Restriction))
	return rows
}
