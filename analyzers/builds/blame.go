package builds

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/diagnose"
	"ldlens/internal/diagnose/rpath"
	"ldlens/internal/layout"
	"ldlens/internal/loader"
	"ldlens/internal/locate"
	"ldlens/internal/machine"
	"ldlens/internal/object"
	"ldlens/internal/script/linkage"
	"ldlens/internal/source"
	"ldlens/internal/toolkit"
)

// A miss is a library that one of the build file's binaries cannot find, though it exists.
type miss struct {
	*checker
	requester *binary
	need      *loader.Need
	folder    string // where the library is
	entry     string // the rpath entry that would find it
	analysis.Diagnostic
}

// blame reports the line that keeps a library from a binary, as loaded for a program.
func (c *checker) blame(program *binary, need *loader.Need) {
	m := &miss{checker: c, requester: c.byPath[need.By.File.Path], need: need}
	m.folder = m.find()
	if m.folder == "" || m.mayBeMended() || m.hasOtherRemedy(program) {
		return
	}
	m.entry = rpath.EntryFor(c.View, need.By, m.folder)
	if m.requester.Absolute {
		m.entry = m.folder
	}
	m.Rule, m.Contextual, m.Subject = "missing-rpath", true, program.file.Path
	m.BreaksLaunch, m.Doubts = true, analysis.UnknownHost.If(program.file.Kind != object.Program)
	m.Keys = []analysis.Key{analysis.LoadKey(need.By.File.Path, need.Name)}
	m.Related = []analysis.Note{{Span: source.Binary(need.By.File.Path), Message: path.Base(m.requester.Path) + " needs " + need.Name}}
	m.Message = fmt.Sprintf("%s will not find %s, which is in %s: ", m.requester.name(), path.Base(need.Name), m.folder)
	if m.requester.file.Format == object.MachO && !strings.HasPrefix(need.Name, "@rpath/") {
		m.blameInstallName()
	} else if !strings.Contains(strings.TrimPrefix(need.Name, "@rpath/"), "/") {
		m.blameRpath()
	}
}

// find returns the folder that holds the library, or "".
func (m *miss) find() string {
	leaf := path.Base(m.need.Name)
	holds := func(folder string) bool {
		name := path.Join(folder, leaf)
		library, err := object.Open(m.View, name)
		return err == nil && library.Slice(m.requester.file.Arch) != nil && !toolkit.IsStub(m.View, name)
	}
	if library := m.provider(m.requester, m.need.Name); library != nil && holds(path.Dir(library.Path)) {
		return path.Dir(library.Path)
	}
	if m.isOwnLibrary(leaf) && !m.requester.Installed {
		return "" // it is not built yet, and any other copy is a stale one
	}
	here, sources := path.Dir(m.requester.Path), path.Dir(m.Entry.Path)
	candidates := m.requester.Folders
	if m.requester.Installed {
		// An installed file must not depend on the project's folder, which may be gone.
		candidates = slices.DeleteFunc(slices.Concat([]string{path.Dir(here) + "/lib", path.Dir(here) + "/lib64"}, candidates, m.foldersOfBuild()), func(folder string) bool {
			return m.isLeftBehind(folder, sources)
		})
	}
	if i := slices.IndexFunc(candidates, holds); i >= 0 {
		return candidates[i]
	}
	for _, copied := range locate.Library(m.View, leaf, m.Near(here, sources)) {
		if folder := path.Dir(copied); holds(folder) && m.belongsWith(folder, sources) {
			return folder
		}
	}
	return ""
}

// isOwnLibrary reports whether the build file makes a library that a name may stand for, with or without a version.
func (m *miss) isOwnLibrary(leaf string) bool {
	return slices.ContainsFunc(m.outputs, func(output *linkage.Output) bool {
		return strings.HasPrefix(leaf+".", path.Base(output.Path)+".")
	})
}

// belongsWith reports whether a copy that a search of the disk found may serve the requester.
// A fresh build may have one from its own project, but not one that was installed earlier.
func (m *miss) belongsWith(folder, sources string) bool {
	if m.requester.Installed {
		return !m.isLeftBehind(folder, sources)
	}
	return !slices.ContainsFunc(m.binaries, func(b *binary) bool { return b.Installed && b.provides(m.need.Name) && path.Dir(b.Path) == folder })
}

func (m *miss) isLeftBehind(folder, sources string) bool {
	return layout.Build.In(folder) && !layout.Build.In(m.requester.Path) ||
		machine.Within(folder, sources) && !machine.Within(m.requester.Path, sources)
}

// mayBeMended reports whether the build file may give entries that are not known, and has been changed since the binary was linked.
func (m *miss) mayBeMended() bool {
	unknown := func(entry *linkage.Entry) bool { _, known := entry.Text(); return !known }
	built := m.View.Stat(m.requester.Path).Modified
	return (m.requester.Open || slices.ContainsFunc(m.requester.Rpaths, unknown)) &&
		slices.ContainsFunc(m.Trace.Files, func(file *source.File) bool { return m.View.Stat(file.Path).Modified > built })
}

// hasOtherRemedy reports whether the library is meant to be found without an rpath.
func (m *miss) hasOtherRemedy(program *binary) bool {
	if m.requester.Supplied != nil && m.requester.Supplied(m.folder) {
		return true
	}
	outcome := diagnose.Binary(m.View, loader.Request{Program: program.Path, Dir: "/", Env: m.Start})
	return slices.ContainsFunc(outcome.Causes, func(cause diagnose.Cause) bool {
		return cause.Kind == diagnose.StaleCache && slices.Contains(cause.Keys, analysis.LoadKey(m.need.By.File.Path, m.need.Name))
	})
}

// foldersOfBuild returns those in which the requester's twin in the build finds libraries, which the build tool may have got from anywhere.
func (m *miss) foldersOfBuild() (folders []string) {
	for _, b := range m.binaries {
		if !b.Installed && b.Span == m.requester.Span {
			folders = append(folders, b.file.Rpaths...)
		}
	}
	return slices.DeleteFunc(folders, func(folder string) bool { return !path.IsAbs(folder) })
}

func (m *miss) report(at source.Span, cause string, fixes ...analysis.Fix) {
	m.Span, m.Fixes = at, fixes
	m.Message += cause
	// What is wrong with the text at that place is the one cause, and this its effect.
	if flaw := m.flaws[at]; flaw != nil {
		m.Doubts |= analysis.UnknownFolder.If(flaw.Rule == rpath.RelativeRule)
		flaw.Keys = append(flaw.Keys, m.Keys...)
		// Where the library is says more than a guess from the text.
		if !slices.ContainsFunc(flaw.Fixes, func(fix analysis.Fix) bool { return fix.Class == analysis.Spelling && fix.Edits != nil }) {
			flaw.Fixes = slices.Concat(fixes, flaw.Fixes)
		}
	}
	m.found = append(m.found, &m.Diagnostic)
}

func (m *miss) add() analysis.Fix {
	fix := analysis.Fix{Title: "Add " + m.entry + " to the rpath of " + path.Base(m.requester.Path), Reveals: true}
	if m.requester.Add != nil {
		fix.Edits = m.requester.Add(m.entry)
	}
	return fix
}

func (m *miss) blameRpath() {
	entries := m.requester.Rpaths
	wrong := slices.IndexFunc(entries, func(entry *linkage.Entry) bool { return m.flaws[entry.Span] != nil })
	if wrong < 0 {
		wrong = slices.IndexFunc(entries, m.leadsNowhere)
	}
	switch {
	case m.requester.Skip.InText():
		m.report(m.requester.Skip, "this leaves out its rpath", analysis.Fix{Title: "Keep the rpath", Reveals: true, Edits: m.requester.Skip.Replace("FALSE")})
	case m.late != nil && m.requester.Installed:
		m.report(m.late.Span, "it does not get this rpath", m.add())
	case wrong >= 0:
		entry := entries[wrong]
		text, _ := entry.Text()
		m.Keys = append(m.Keys, analysis.RpathKey(m.requester.file.Path, text))
		change := analysis.Fix{Title: "Change the rpath to " + m.entry, Reveals: true, Edits: replace(entry, m.entry)}
		m.report(entry.Span, "its rpath "+rpath.Quote(text)+" does not lead there", change, m.add())
	case len(entries) > 0 && entries[len(entries)-1].Span.InText():
		m.report(entries[len(entries)-1].Span, "no entry of its rpath leads there", m.add())
	default:
		m.report(m.requester.Linking(m.folder), cmp.Or(m.requester.WhyNone, "it has no rpath that leads there"), m.add())
	}
}

// leadsNowhere reports whether an entry names no folder, for any of the binaries that get it.
func (m *miss) leadsNowhere(entry *linkage.Entry) bool {
	text, known := entry.Text()
	return known && entry.Span.InText() && !slices.ContainsFunc(m.binaries, func(b *binary) bool {
		folder, known := rpath.Folder(m.View, &loader.Image{File: b.file}, text)
		return b.entryFor(text) != nil && (!known || m.View.Stat(folder).IsFolder())
	})
}

func (m *miss) blameInstallName() {
	library := m.provider(m.requester, m.need.Name)
	if library == nil {
		return // another project named it
	}
	at, fix := library.Span, analysis.Fix{Title: "Start the install name of " + path.Base(m.need.Name) + " with @rpath", Reveals: true}
	if library.InstallName != nil {
		at, fix.Edits = library.InstallName.Span, throughRpath(library.InstallName, path.Base(m.need.Name))
	}
	if fix.Edits == nil && library.Rename != nil {
		fix.Edits = library.Rename()
	}
	if m.requester.entryFor(m.entry) == nil && fix.Edits != nil {
		fix.Edits = append(fix.Edits, m.add().Edits...)
	}
	m.Rule = "wrong-install-name"
	m.report(at, "it asks for "+m.need.Name+", the install name that the library gets here", fix)
}
