package diagnose

// This file explains a missing library by the files that are here, or are not.

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/loader"
	"ldlens/internal/machine"
	"ldlens/internal/object"
	"ldlens/internal/toolkit"
)

// rejected returns the first file that the search found and could not use.
func (m *miss) rejected() (loader.Step, bool) {
	if m.fault.Kind == loader.BadLibrary {
		return m.fault.Step, true
	}
	for _, step := range m.steps {
		switch {
		case step.Verdict == loader.Absent && m.view.Lstat(step.Path).Kind == machine.Link:
			step.Why = object.WhyNotBinary(m.view, step.Path)
			return step, true
		case step.Verdict == loader.WrongArch && step.Source == loader.Default && m.copies != nil:
			// A multilib system keeps the other architecture's copy in a default folder as a matter of course.
		case step.Verdict == loader.WrongArch, step.Verdict == loader.NotLibrary, step.Verdict == loader.Refused:
			return step, true
		}
	}
	return loader.Step{}, false
}

func (m *miss) unusableFile() (Cause, bool) {
	step, found := m.rejected()
	if !found {
		return Cause{}, false
	}
	c := because(UnusableFile, "%s%s %s", step.Path, m.neededBy(m.need.By), Why(step))
	refused := step.Verdict == loader.Refused
	restrictedRpath := step.Owner != nil && m.process.Restricted != loader.Unrestricted
	switch {
	case refused && restrictedRpath && (step.File == nil || step.File.Format == object.ELF):
		c = because(UnusableFile, "%s is looked for through the %s, which %s", m.name, Via(step, m.need.By), Why(step))
		c.inBinary = true
	case refused && step.File != nil:
		c.Kind = RefusedFile
		m.mendRefusal(step.File, &c)
		return c, true
	}
	entry, onSearchPath := m.EntryOf(step)
	if onSearchPath {
		c.blame(entry)
	}
	if m.copies == nil {
		return c, true
	}
	c.Reason += "; a usable copy is in " + m.copies[0]
	if onSearchPath {
		c.offer(m.changeEntry(entry, m.copies[0])...)
	} else if step.Owner != nil && !isPadding(step) {
		c.offer(m.changeRpath(step))
	}
	return c, true
}

// staleCache finds the library that ldconfig would make known.
func (m *miss) staleCache() (Cause, bool) {
	if m.process.Model != loader.Glibc || strings.Contains(m.need.Name, "/") || m.need.By.File.NoDefaultPaths {
		return Cause{}, false
	}
	for _, folder := range loader.ConfiguredFolders(m.view) {
		if slices.Contains(m.stale, folder) {
			continue
		}
		if m.holds(folder) {
			return m.foundIn(folder, StaleCache, "but ld.so.cache does not list it there; run ldconfig as root"), true
		}
		if file, _ := relatives(m.view, m.program().File, folder, m.leaf); file != "" {
			return because(StaleCache, "%s is installed as %s, but has no link by that name; run ldconfig as root", m.name, file), true
		}
	}
	return Cause{}, false
}

func (m *miss) notSearched() (Cause, bool) {
	if m.copies == nil {
		return Cause{}, false
	}
	c := m.foundIn(m.copies[0], NotSearched, "which is not searched: no rpath names it, nor does %s", m.searchVariable(m.leaf))
	c.inBinary = m.inSharedCache()
	return c, true
}

func (m *miss) absent() (Cause, bool) {
	var searched []string
	for _, step := range m.steps {
		searched = append(searched, path.Dir(step.Path))
	}
	c := because(Absent, "%s is not found", m.name)
	other := OtherVersion(m.view, m.program().File, m.leaf, searched)
	switch {
	case toolkit.IsDriverLibrary(m.need.Name):
		c.Reason += "; it comes with the NVIDIA driver"
		c.Doubts = analysis.Absent
	case m.stale != nil:
		c.Reason += " in this build; build it again"
	case other != "":
		c.Reason += "; " + other
	default:
		c.Doubts = analysis.Absent
	}
	return c, true
}

// OtherVersion says, as a clause, what some folders have in place of a library that a program, which may be nil, asks for.
// It returns "" if they have nothing like it.
func OtherVersion(view *machine.View, program *object.File, leaf string, folders []string) string {
	for _, folder := range folders {
		unlinked, otherName := relatives(view, program, folder, leaf)
		if unlinked != "" {
			return fmt.Sprintf("%s is that library, and needs a symlink by this name", unlinked)
		}
		if otherName != "" {
			return fmt.Sprintf("%s has another version, %s, so install the one needed or link again", folder, otherName)
		}
	}
	return ""
}

// relatives looks among the files whose names differ from a library's only after the first dot.
// It returns the path of one that is that library by its soname, and the soname of one that is not.
func relatives(view *machine.View, program *object.File, folder, leaf string) (unlinked, otherName string) {
	stem, _, _ := strings.Cut(leaf, ".")
	for _, name := range view.StartingWith(folder, stem+".") {
		file := usable(view, program, machine.Join(folder, name.Name))
		switch {
		case file == nil || file.ID == "":
		case path.Base(file.ID) == leaf && name.Name != leaf:
			return machine.Join(folder, name.Name), otherName
		case path.Base(file.ID) != leaf && otherName == "":
			otherName = path.Base(file.ID)
		}
	}
	return "", otherName
}
