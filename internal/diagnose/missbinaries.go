package diagnose

// This file explains a missing library by the run paths and names that binaries were built with.

import (
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/diagnose/rpath"
	"ldlens/internal/layout"
	"ldlens/internal/loader"
	"ldlens/internal/machine"
	"ldlens/internal/object"
)

// possibleFlaw returns what may be wrong with an entry. If its Rule is "", the entry is well formed and this is a guess.
func possibleFlaw(file *object.File, entry string) rpath.Flaw {
	system := file.Format.System()
	token := system.OriginToken()
	flaw, flawed := rpath.Judge(entry, system.OS)
	rest, fromProgram := strings.CutPrefix(entry, "@executable_path")
	switch {
	case entry == "":
		flaw.Repair = []string{token}
	case flawed:
	case fromProgram:
		flaw = rpath.Flaw{Problem: "starts from the program's folder, not the library's own", Repair: []string{token + rest}}
	case strings.HasPrefix(entry, "/"):
		flaw = rpath.Flaw{Problem: "has lost its " + token + ", perhaps to a shell", Repair: []string{token + entry}}
	}
	return flaw
}

// brokenRpath finds the run path entry that was meant to find the library: one whose
// repair leads there, or else one that is malformed, or else one that leads nowhere.
func (m *miss) brokenRpath() (Cause, bool) {
	if !m.usesRunPath() {
		return Cause{}, false
	}
	steps := slices.DeleteFunc(slices.Clone(m.steps), func(step loader.Step) bool { return step.Owner == nil || isPadding(step) })
	for _, step := range steps {
		flaw := possibleFlaw(step.Owner.File, step.Entry)
		if folder := m.firstFolder(step.Owner, flaw.Repair, m.holds); folder != "" {
			c := m.blameRpath(step, flaw.Problem, m.copiesFrom(folder))
			c.offer(flaw.Fix(step.Owner.File, step.Entry))
			return c, true
		}
	}
	for _, step := range steps {
		if flaw := possibleFlaw(step.Owner.File, step.Entry); flaw.Rule != "" && flaw.Rule != rpath.EmptyRule {
			c := m.blameRpath(step, flaw.Problem, m.copies)
			c.offer(m.changeRpath(step))
			return c, true
		}
	}
	for _, step := range steps {
		if problem := m.whyDead(step); problem != "" {
			c := m.blameRpath(step, problem, m.copies)
			if strings.HasPrefix(step.Entry, "/") { // a relative entry may be right once the binary is installed
				c.offer(m.changeRpath(step))
			}
			return c, true
		}
	}
	return Cause{}, false
}

// whyDead says why an entry that leads nowhere was evidently meant for the best copy, or returns "".
func (m *miss) whyDead(step loader.Step) string {
	folder, known := rpath.Folder(m.view, step.Owner, step.Entry)
	if m.copies == nil || !known || m.view.Stat(folder).Exists() {
		return ""
	}
	absolute := strings.HasPrefix(step.Entry, "/")
	switch {
	case absolute && layout.Build.In(folder):
		return "names a build folder that is not there"
	case absolute && resembles(step.Entry, m.copies[0]),
		!absolute && machine.IsInstallation(rpath.SharedFolder(step.Owner.File.Path, m.copies[0])):
		return "leads to no folder"
	}
	return ""
}

// firstFolder returns the first real folder that some entries of an image name and that passes a test, or "".
func (l *load) firstFolder(owner *loader.Image, entries []string, fits func(string) bool) string {
	for _, entry := range entries {
		if folder, known := rpath.Folder(l.view, owner, entry); known && fits(folder) {
			return l.view.RealPath(folder)
		}
	}
	return ""
}

func (m *miss) blameRpath(step loader.Step, problem string, copies []string) Cause {
	where := "is not found, and"
	if copies != nil {
		where = "is in " + copies[0] + ", but"
	}
	c := because(BrokenRpath, "%s %s the %s %s of %s %s", m.name, where, step.Source, rpath.Quote(step.Entry), step.Owner.Name(), problem)
	c.blamed = analysis.RpathKey(step.Owner.File.Path, step.Entry)
	c.Copies, c.Keys, c.inBinary = copies, []analysis.Key{c.blamed}, true
	return c
}

// requesters returns the image that asks for a library, and those that led to it.
func requesters(need *loader.Need) (images []*loader.Image) {
	for ; need != nil; need = need.By.LoadedBy {
		if need.By.File != nil {
			images = append(images, need.By)
		}
	}
	return images
}

func (m *miss) uninheritedRpath() (Cause, bool) {
	if m.process.Model != loader.Glibc || !m.usesRunPath() {
		return Cause{}, false
	}
	for _, owner := range requesters(m.need)[1:] {
		folder := m.firstFolder(owner, owner.File.Rpaths, m.holds)
		if folder == "" {
			continue
		}
		why := "a runpath is not passed on to the libraries that a file loads"
		if !owner.File.Runpath {
			why = m.need.By.Name() + " has a runpath of its own, which turns inherited rpaths off"
		}
		c := m.foundIn(folder, UninheritedRpath, "which %s searches, but %s", owner.Name(), why)
		c.inBinary = true
		return c, true
	}
	return Cause{}, false
}

// wrongName explains a library that is asked for by a path, or through a run path that is not there.
func (m *miss) wrongName() (Cause, bool) {
	hasRpath := slices.ContainsFunc(m.steps, func(step loader.Step) bool { return step.Owner != nil })
	var problem string
	switch {
	case isListed(m.need) && (m.copies == nil || !strings.Contains(m.need.Name, "/")):
		return Cause{}, false
	case isRelative(m.need):
		problem = "is not a full path, so the loader looks for it from the working folder and ignores the rpaths"
	case m.usesRunPath() && m.process.Model == loader.Dyld && !hasRpath:
		problem = "is not found, as there is no LC_RPATH to search"
	case m.usesRunPath() || m.copies == nil:
		return Cause{}, false
	default:
		problem = "does not exist"
	}
	c := because(WrongName, "%s %s", m.name, problem)
	c.Copies, c.inBinary = m.copies, !m.usesRunPath() || m.inSharedCache()
	for _, owner := range slices.Backward(requesters(m.need)) {
		if folder := m.firstFolder(owner, owner.File.Rpaths, m.holds); folder != "" {
			c.Copies = m.copiesFrom(folder)
		}
	}
	if c.Copies != nil {
		c.Reason += "; the library is in " + c.Copies[0]
	}
	return c, true
}

// inSharedCache reports whether the best copy is one of the system's that is not on disk.
func (m *miss) inSharedCache() bool { return m.copies != nil && !m.holds(m.copies[0]) }
