package libraries

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/loader"
	"ldlens/internal/machine"
	"ldlens/internal/object"
	"ldlens/internal/script"
	"ldlens/internal/toolkit"
	"ldlens/internal/tree"
)

// A miss is a library that was not loaded, and the finding that is being made of it.
type miss struct {
	*load
	fault *loader.Fault
	need  *loader.Need
	steps []loader.Step
	leaf  string // what is joined to a folder: the file's name, or a framework's path
	name  string // how the message starts: "libz.so.1, which libpng.so needs,"
	// folders hold a usable copy, the likeliest first; sure means that the first is clearly the one.
	folders []string
	sure    bool
	// inBinary means that a binary is at fault, so that a search path would only cover it up.
	inBinary bool
	analysis.Diagnostic
}

// explanations are tried in order, until one gives the finding its message.
var explanations = []func(*miss) bool{
	(*miss).variableDropped,
	(*miss).variableForeign,
	(*miss).namedByVariable,
	(*miss).fileUnusable,
	(*miss).variableReplaced,
	(*miss).defaultsReplaced,
	(*miss).entryJustMisses,
	(*miss).rpathBroken,
	(*miss).cacheStale,
	(*miss).runpathNotInherited,
	(*miss).nameWrong,
	(*miss).notSearched,
}

func (l *load) explainMiss(fault *loader.Fault) {
	need := fault.Need
	if l.process.Standalone && suppliedByHosts(need.Name) {
		return
	}
	m := &miss{load: l, fault: fault, need: need, steps: l.process.Search(l.view, need), leaf: loader.Tail(need.Name)}
	if slices.ContainsFunc(m.steps, func(step loader.Step) bool { return step.Path != "" && l.Effects.Touches(step.Path) }) {
		return
	}
	m.name = need.Name + l.neededBy(need.By)
	m.Rule, m.Severity = missingRule, analysis.Error
	m.findCopies()
	for _, explain := range explanations {
		if explain(m) {
			break
		}
	}
	if m.Severity = max(m.Severity, m.certainty()); m.Severity == analysis.Off {
		return
	}
	if m.folders == nil && m.process.Standalone {
		// A plugin for something that is not installed misses many libraries for one reason.
		m.Keys = append(m.Keys, analysis.LoadKey(m.program().File.Path, ""))
	}
	m.addGeneralFixes()
	m.addEvidence()
	m.addOtherRequesters()
	l.report(fault, m.Diagnostic)
}

// isRelative reports whether a library's name is sought from the working folder.
func isRelative(need *loader.Need) bool {
	if need.By.File.Format == object.MachO {
		return strings.IndexAny(need.Name, "/@") != 0
	}
	return strings.Contains(need.Name, "/") && strings.IndexAny(need.Name, "/$") != 0
}

// certainty returns the gravest severity that the circumstances allow.
func (m *miss) certainty() analysis.Severity {
	inBuild := m.Effects.Level >= script.Built
	driverless := toolkit.IsDriverLibrary(m.need.Name) && !toolkit.FindDriver(m.view).Present()
	switch {
	case inBuild && (m.folders == nil || m.Rule == cacheRule || m.awaitsInstallation()):
		return analysis.Info
	case m.process.Standalone:
		return m.certaintyWithoutHost()
	case m.standsIn != nil && m.need.Role == loader.Opened && m.folders == nil && m.Rule == missingRule && !strings.Contains(m.need.Name, "/"):
		return analysis.Off // the real host may have it in a folder of its own
	case m.standsIn != nil && m.need.Role != loader.Preloaded:
		return analysis.Warning
	case driverless && m.onItsOwn():
		return analysis.Info // a build machine
	case driverless:
		return analysis.Warning
	case m.onItsOwn() && m.folders != nil && !m.inBinary && (isPrivate(m.program().File.Path) || m.hasLauncher()):
		return analysis.Info
	case m.folders == nil && slices.ContainsFunc(m.steps, m.mayAppear), slices.ContainsFunc(m.steps, fromWorkingFolder) && m.Rule != unusableRule:
		return analysis.Warning
	}
	return analysis.Error
}

func (m *miss) mayAppear(step loader.Step) bool {
	return step.Source != loader.Default && step.Path != "" && m.Effects.MayCreate(step.Path)
}

func fromWorkingFolder(step loader.Step) bool { return strings.HasPrefix(step.Path, elsewhere) }

// isPrivate reports whether a program is a package's helper, which only the package's own launcher starts.
func isPrivate(program string) bool {
	folder := path.Dir(program)
	return machine.BelongsToSystem(program) && strings.Count(folder, "/") > 2
}

// rejected returns the first file that the search found and could not use.
func (m *miss) rejected() (loader.Step, bool) {
	if m.fault.Kind == loader.BadLibrary {
		return m.fault.Step, true
	}
	for _, step := range m.steps {
		dangles := step.Verdict == loader.Absent && m.view.Lstat(step.Path).Kind == machine.Link
		if dangles {
			step.Why = object.WhyNotBinary(m.view, step.Path)
		}
		// A multilib system keeps the other architecture's copy in a default folder as a matter of course.
		routine := step.Verdict == loader.WrongArch && step.Source == loader.Default && m.folders != nil
		if dangles || !routine && slices.Contains([]loader.Verdict{loader.WrongArch, loader.NotLibrary, loader.Refused}, step.Verdict) {
			return step, true
		}
	}
	return loader.Step{}, false
}

func (m *miss) fileUnusable() bool {
	step, found := m.rejected()
	if !found {
		return false
	}
	m.Rule, m.Message = unusableRule, step.Path+m.neededBy(m.need.By)+" "+tree.Why(step)
	// The entry is barred, and the file that it leads to is sound.
	barred := step.Verdict == loader.Refused && step.Owner != nil && m.process.Restricted != loader.Unrestricted &&
		(step.File == nil || step.File.Format == object.ELF)
	switch {
	case barred:
		m.inBinary = true
		m.Message = fmt.Sprintf("%s is sought through the %s, which %s", m.name, tree.Via(step, m.need.By), tree.Why(step))
	case step.Verdict == loader.Refused && step.File != nil:
		m.Rule = refusedRule
		m.mendRefusal(step.File, &m.Diagnostic)
		return true
	}
	if m.folders != nil {
		m.Message += "; a usable copy is in " + m.folders[0]
	}
	if step.Verdict != loader.WrongArch && !barred {
		m.sure = false // the file is what should be mended
	}
	if entry, ok := m.EntryOf(step); ok {
		m.blame(entry, &m.Diagnostic)
		if m.folders != nil {
			m.changeEntry(entry, m.folders[0], step.Verdict == loader.WrongArch)
		}
	} else if step.Owner != nil && m.folders != nil {
		m.changeRpath(step, m.folders[0])
	}
	return true
}

func (m *miss) notSearched() bool {
	m.Message = m.name + " is not found"
	switch other := m.nearestName(); {
	case m.folders != nil:
		m.Message = fmt.Sprintf("%s is in %s, which is not searched: no rpath names it, nor does %s", m.name, m.folders[0], m.searchVariable(m.leaf))
	case toolkit.IsDriverLibrary(m.need.Name):
		m.Message += "; it comes with the NVIDIA driver"
	case other != "":
		m.Message += "; " + other
	}
	return true
}

// addGeneralFixes adds the remedies that work whatever the cause: a search path, and an rpath.
func (m *miss) addGeneralFixes() {
	if askedByVariable(m.need) && strings.Contains(m.need.Name, "/") {
		return
	}
	const mostCopiesOffered = 3
	for i, folder := range m.folders[:min(len(m.folders), mostCopiesOffered)] {
		clearly := i == 0 && m.sure
		patch, setting := m.patchFor(folder), m.addFolder(m.leaf, folder)
		patch.Preferred = clearly && patch.Preferred
		setting.Preferred = clearly && (!m.inBinary || !patch.Preferred)
		if m.inBinary {
			m.offer(patch, setting)
		} else {
			m.offer(setting, patch)
		}
	}
}

func (m *miss) offer(fixes ...analysis.Fix) {
	for _, fix := range fixes {
		if !slices.ContainsFunc(m.Fixes, func(old analysis.Fix) bool { return old.Title == fix.Title }) {
			m.Fixes = append(m.Fixes, fix)
		}
	}
}

func (m *miss) note(format string, args ...any) {
	m.Related = append(m.Related, analysis.Note{Message: fmt.Sprintf(format, args...)})
}

// addEvidence lists the places that were tried.
func (m *miss) addEvidence() {
	const mostNotes = 8
	var standard []string
	listed := 0
	for _, step := range m.steps {
		place := strings.TrimPrefix(step.Path, elsewhere+"/")
		switch {
		case step.Path != "" && strings.HasPrefix(m.Message, step.Path), step.Source == loader.OwnPath && step.Verdict == loader.Absent && step.Path == m.need.Name:
		case step.Verdict == loader.Usable || strings.Contains(step.Path, "/glibc-hwcaps/") && step.Verdict == loader.Absent:
		case step.Verdict == loader.Absent && step.Source == loader.Default:
			standard = append(standard, path.Dir(place))
		case listed < mostNotes:
			listed++
			entry, _ := m.EntryOf(step)
			m.Related = append(m.Related, analysis.Note{
				Span: entry.Span(), Message: fmt.Sprintf("tried %s (%s): %s", cmp.Or(place, m.leaf), tree.Via(step, m.need.By), tree.Why(step)),
			})
		}
		if step.Stops {
			break
		}
	}
	if m.fault.Detail != "" {
		m.note("%s %s", m.leaf, m.fault.Detail)
	}
	if standard != nil {
		m.note("not in %s", strings.Join(slices.Compact(standard), ", "))
	}
	if len(m.folders) > 1 {
		m.note("also in %s", strings.Join(m.folders[1:min(len(m.folders), mostNotes)], ", "))
	}
}

// addOtherRequesters makes this the one finding for all the images that miss the same name.
func (m *miss) addOtherRequesters() {
	for _, fault := range m.process.Faults {
		if fault != m.fault && fault.Need != nil && fault.Need.Name == m.need.Name && fault.Need.Outcome == loader.Missing {
			m.Keys = append(m.Keys, cause(fault))
		}
	}
}
