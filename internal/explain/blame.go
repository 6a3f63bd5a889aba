package explain

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/check"
	"ldlens/internal/diagnose"
	"ldlens/internal/env"
	"ldlens/internal/launch"
	"ldlens/internal/loader"
	"ldlens/internal/machine"
	"ldlens/internal/object"
	"ldlens/internal/patch"
	"ldlens/internal/script"
	"ldlens/internal/startup"
)

// This file finds, among the findings of check, the one behind an error in a log.

// A failure is what a log says of a load that failed, in the log's own names. Any part may be "".
type failure struct {
	program, requester string
	library            string // the one that is missing or refused, or that lacks the symbol or version
	symbol, version    string
	// opened means that a program which had started was opening a plugin.
	opened bool
}

func (f failure) lacksSymbol() bool { return f.symbol != "" || f.version != "" }

// is reports whether a loader's fault is the one that the log tells of.
func (f failure) is(fault *loader.Fault) bool {
	isOfLibrary := fault.Need != nil && path.Base(fault.Need.Name) == path.Base(f.library)
	switch {
	case f.symbol != "":
		return slices.Contains(fault.Symbols, f.symbol)
	case f.version != "":
		return isOfLibrary && !fault.IsMiss()
	}
	return isOfLibrary && fault.IsMiss()
}

// blame gives the message, place and fixes of the nearest finding that fits, or returns "".
func (e *explainer) blame(entries []analysis.Entry, fits func(check.Finding) bool) string {
	var relayed []check.Finding // on a line that only launches the script at fault
	// The batches double, since the entry point at fault is most often among the first.
	for from, to := 0, 1; from < len(entries); from, to = to, min(2*to, len(entries)) {
		for _, finding := range e.check(entries[from:to]...) {
			if finding.Relayed {
				relayed = append(relayed, finding)
			} else if fits(finding) {
				return e.adopt(finding)
			}
		}
	}
	if i := slices.IndexFunc(relayed, fits); i >= 0 {
		return e.adopt(relayed[i])
	}
	return ""
}

func (e *explainer) adopt(finding check.Finding) string {
	e.Related = slices.Concat([]analysis.Note{{Span: finding.Span, Message: "the cause is here [" + finding.Rule + "]"}}, finding.Related)
	e.Fixes, e.behind = e.prover(finding).Proved(finding), &finding.Diagnostic
	if len(e.Fixes) > 0 {
		e.Commands = append(e.Commands, patch.Commands(e.view, e.Fixes[0].Patches...)...)
	}
	return finding.Message
}

// blameRule blames the nearest error or warning of a rule, for a log that says no more than that. Scripts with one of the words come first.
func (e *explainer) blameRule(rule string, words ...string) string {
	if rule == "" || e.otherMachine != "" {
		return ""
	}
	return e.blame(e.scriptsAbout(words...), func(finding check.Finding) bool { return finding.Rule == rule && finding.Severity.IsProblem() })
}

// blameKey blames the nearest finding that has a key.
func (e *explainer) blameKey(key analysis.Key) string {
	return e.blame(e.scriptsAbout(key.Name), func(finding check.Finding) bool { return slices.Contains(finding.Keys, key) })
}

// firstOf returns the first message that one of some attempts gives. The later ones are not made.
func firstOf(attempts ...func() string) string {
	for _, attempt := range attempts {
		if message := attempt(); message != "" {
			return message
		}
	}
	return ""
}

// cause returns what check or diagnose says of a failure, or "" if it does not happen here. It looks in the command that is known to
// have failed, in the scripts, for a mistake that hid the launch from them, in the start-up files, and last in the binaries.
func (e *explainer) cause(f failure) string {
	if message := e.blameCommand(f); message != "" {
		return message
	}
	scripts := e.scriptsAbout(f.program, f.requester, f.library, e.view.System().LibraryPath, "rpath", "RPATH")
	isTheFault := func(finding check.Finding) bool { return e.isTheFault(finding, f) }
	isToBlame := func(finding check.Finding) bool { return isTheFault(finding) && !e.isBystander(finding) }
	cures := func(finding check.Finding) bool { return !e.isBystander(finding) && e.cures(finding, f) }
	return firstOf(
		func() string { return e.blame(scripts, isToBlame) },
		func() string { return e.blame(scripts, cures) },
		func() string { return e.blameStartup(f) },
		func() string { return e.blame(e.suspects(f), isTheFault) },
		func() string { return e.passedOver(f) },
	)
}

// passedOver gives the cause of a binary's fault that check does not report, since it might have been harmless.
func (e *explainer) passedOver(f failure) string {
	for _, suspect := range e.suspects(f) {
		for _, cause := range diagnose.Binary(e.view, e.request(suspect.Path)).Causes {
			if cause.Explains(f.is) {
				return e.word(cause)
			}
		}
	}
	return ""
}

// blameStartup diagnoses the log's program as if each start-up file had launched it. check cannot, as it sees no such launch.
func (e *explainer) blameStartup(f failure) string {
	program := e.file(cmp.Or(f.program, f.requester))
	if e.binary(program) == nil {
		return ""
	}
	scripts, _ := e.entries()
	for _, entry := range scripts {
		if !script.IsStartup(entry.Path) {
			continue
		}
		pass, err := e.checker.Evaluate(e.view, entry)
		if err != nil {
			continue
		}
		for _, cause := range diagnose.Launch(pass, launch.Binary(e.view, program, "", pass.Trace.Exit)).Causes {
			if cause.Explains(f.is) && cause.Span.InText() {
				e.noteAt(cause.Span, "the cause is here ["+cause.Kind.Rule()+"]")
				e.behind = new(cause.Diagnostic())
				return e.word(cause)
			}
		}
	}
	return ""
}

// suspects returns the binaries that the log names, or else the project's that need the library.
// If it names no program, the project's programs that meet the failure come last.
func (e *explainer) suspects(f failure) (suspects []analysis.Entry) {
	for _, name := range []string{f.program, f.requester} {
		if file := e.file(name); e.binary(file) != nil {
			suspects = append(suspects, analysis.Entry{Path: file, Named: true})
		}
	}
	if f.program != "" {
		return suspects
	}
	if f.requester == "" {
		_, binaries := e.entries()
		for _, extension := range e.extensionsInTraceback() {
			suspects = append(suspects, analysis.Entry{Path: extension, Named: true})
		}
		suspects = slices.DeleteFunc(append(suspects, binaries...), func(entry analysis.Entry) bool {
			file := e.binary(entry.Path)
			if file == nil || f.opened && file.Kind == object.Program {
				return true
			}
			return !slices.ContainsFunc(file.Needs, func(need object.Dependency) bool { return need.Name == f.library })
		})
	}
	for _, entry := range e.programs() {
		l := launch.Binary(e.view, entry.Path, "", e.env)
		if f.isInOpenings(l) || !f.opened && l.Process != nil && slices.ContainsFunc(l.Process.Faults, f.is) {
			suspects = append(suspects, entry)
		}
	}
	return suspects
}

// maxPrograms bounds the project's programs that are tried for a log which names none.
const maxPrograms = 50

func (e *explainer) programs() (programs []analysis.Entry) {
	_, binaries := e.entries()
	for _, entry := range binaries {
		if file := e.binary(entry.Path); file != nil && file.Kind == object.Program {
			programs = append(programs, entry)
		}
		if len(programs) == maxPrograms {
			break
		}
	}
	return programs
}

// isInOpenings reports whether the failure is among those of the libraries that a launch may open once it runs.
func (f failure) isInOpenings(l *launch.Launch) bool {
	return l.Tried != nil && slices.ContainsFunc(l.Tried.Process.Faults, f.is)
}

// means reports whether a name in the log stands for a file. A path that is not here is known by its last name.
func (e *explainer) means(name, file string) bool {
	if path.IsAbs(name) && e.view.Stat(name).Exists() {
		return e.view.RealPath(name) == e.view.RealPath(file)
	}
	return name != "" && path.Base(name) == path.Base(file)
}

// launches returns the launches of the log's program, or all if it names none.
func (e *explainer) launches(pass *analysis.Pass, f failure) []*launch.Launch {
	return slices.DeleteFunc(slices.Clone(pass.Launches), func(l *launch.Launch) bool {
		failsEarlier := f.opened && needsAtStart(l.Process, cmp.Or(f.library, f.requester))
		isOtherProgram := f.program != "" && !e.means(f.program, cmp.Or(l.Path, l.Name()))
		return failsEarlier || isOtherProgram
	})
}

// needsAtStart reports whether a process loads a library before it runs, and so would fail before it opened any plugin.
func needsAtStart(process *loader.Process, library string) bool {
	return process != nil && len(process.Plugins) == 0 && slices.ContainsFunc(process.Images, func(image *loader.Image) bool {
		return slices.ContainsFunc(image.Needs, func(need *loader.Need) bool { return path.Base(need.Name) == path.Base(library) })
	})
}

// isTheFault reports whether a finding has the key of the log's failure, and is about the same launch.
func (e *explainer) isTheFault(finding check.Finding, f failure) bool {
	index := slices.IndexFunc(finding.Keys, func(key analysis.Key) bool {
		if f.lacksSymbol() {
			// A key names the library, or only the first of the symbols that a binary lacks.
			return key.Kind == analysis.KeyLoad && (key.Name == f.symbol || e.means(f.requester, key.File))
		}
		return key.Kind == analysis.KeyLoad && path.Base(key.Name) == path.Base(f.library) || key == analysis.PathKey(f.library)
	})
	if index < 0 {
		return false
	}
	pass := e.evaluate(e.view, finding.Result.Entry)
	var faults []*loader.Fault
	launches := e.launches(pass, f)
	if pass.Entry.Format == nil {
		launches = pass.Launches
	}
	for _, l := range launches {
		if l.Process != nil {
			faults = append(faults, l.Process.Faults...)
		}
	}
	switch {
	case slices.ContainsFunc(launches, f.isInOpenings):
		return true
	case len(faults) > 0:
		return slices.ContainsFunc(faults, f.is)
	case f.lacksSymbol():
		// A plugin shows no fault by itself, and its finding comes from a load in its host.
		isOfSymbol := finding.Rule == diagnose.BetterCopy.Rule() || finding.Rule == diagnose.HiddenCopy.Rule()
		return isOfSymbol && pass.Entry.Format == nil && e.means(f.requester, pass.Entry.Path)
	}
	// A build file has no launch, but names the binary that it makes.
	return len(launches) > 0 || f.program == "" && len(pass.Launches) == 0 || e.means(f.program, finding.Keys[index].File)
}

// cures reports whether the load would work once a finding is fixed, and does not as things are.
func (e *explainer) cures(finding check.Finding, f failure) bool {
	return slices.ContainsFunc(finding.Fixes, func(offer analysis.Fix) bool {
		if !e.mayTryFixIn(finding.Result.Entry) {
			return false
		}
		mended, err := check.Assume(e.view, offer)
		return err == nil && e.supplies(mended, finding.Result.Entry, f) && (isReadAsMeant(finding) || !e.supplies(e.view, finding.Result.Entry, f))
	})
}

// isReadAsMeant reports whether a finding is a misspelling that the trace reads as it was meant, though the shell does not.
func isReadAsMeant(finding check.Finding) bool {
	return finding.Rule == "carriage-return" && finding.Severity == analysis.Error
}

// supplies reports whether an entry point gives the load what it lacked, in a launch or in the environment that it leaves.
func (e *explainer) supplies(view *machine.View, entry analysis.Entry, f failure) bool {
	pass := e.evaluate(view, entry)
	works := func(environment env.Env, dir, program string) bool {
		if f.lacksSymbol() {
			process := loader.Load(view, loader.Request{Program: cmp.Or(e.file(f.requester), program), Dir: dir, Env: environment})
			return process != nil && len(process.Faults) == 0 && process.Undecided == 0
		}
		value, passed := environment.Passed(view.System().LibraryPath)
		return passed != env.No && slices.ContainsFunc(strings.Split(value.Likely().String(), ":"), func(folder string) bool {
			file := e.binary(machine.Join(machine.Join(dir, folder), path.Base(f.library)))
			return file != nil && file.Arch == view.Arch
		})
	}
	return pass.Trace.Lasting && works(startup.Settle(pass.Trace.Exit), cmp.Or(e.folders...), e.file(f.program)) ||
		slices.ContainsFunc(e.launches(pass, f), func(l *launch.Launch) bool { return works(l.Env, l.Dir, l.Path) })
}

// noteSettings points at the first lines of the project and the start-up files that set some variables.
func (e *explainer) noteSettings(names ...string) {
	const mostNoted = 3
	for _, entry := range e.scriptsAbout(names...) {
		for _, setting := range e.evaluate(e.view, entry).Trace.Settings {
			note := analysis.Note{Span: setting.NameSpan, Message: setting.Name + " is set here"}
			if slices.Contains(names, setting.Name) && !slices.Contains(e.Related, note) && len(e.Related) < mostNoted {
				e.Related = append(e.Related, note)
			}
		}
	}
}
