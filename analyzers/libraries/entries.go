package libraries

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/diagnose/rpath"
	"ldlens/internal/env"
	"ldlens/internal/loader"
	"ldlens/internal/machine"
	"ldlens/internal/source"
)

// blame puts a finding on a search-path entry.
func (l *load) blame(entry env.Entry, d *analysis.Diagnostic) {
	d.Span = entry.Span()
	if folder, known := entry.Known(); known && folder != "" && d.Span.Valid() {
		d.Keys = append(d.Keys, analysis.PathKey(folder))
	}
}

// entryJustMisses finds the entry that leads to no library, and was evidently meant for the copy.
func (m *miss) entryJustMisses() bool {
	for _, step := range m.steps {
		entry, _ := m.EntryOf(step)
		written, known := entry.Known()
		searched := strings.TrimSuffix(step.Path, "/"+m.leaf)
		if !known || written == "" || !entry.Span().InText() || m.holdsLibraries(searched) {
			continue
		}
		problem := "does not exist"
		switch info := m.view.Stat(searched); {
		case info.IsFile() && m.meant(path.Dir(searched)):
			problem = "is a file, not a folder"
		case !slices.ContainsFunc(m.folders, func(folder string) bool { return resembles(written, folder) }):
			continue
		case written[0] != '/':
			problem = "is relative to the working folder"
		case info.IsFolder():
			problem = "holds no library"
		}
		if i := slices.IndexFunc(m.folders, func(folder string) bool { return resembles(written, folder) }); i > 0 {
			m.meant(m.folders[i])
		}
		m.Message = fmt.Sprintf("%s is in %s, but %s has %s, which %s", m.name, m.folders[0], step.Variable, written, problem)
		m.blame(entry, &m.Diagnostic)
		m.changeEntry(entry, m.folders[0], true)
		return true
	}
	return false
}

func (c *checker) holdsLibraries(folder string) bool {
	return slices.ContainsFunc(c.view.List(folder), func(n machine.Name) bool { return c.isNativeLibrary(n.Name) })
}

func (c *checker) isNativeLibrary(name string) bool {
	if c.view.OS == machine.MacOS {
		return strings.HasSuffix(name, ".dylib") || strings.HasSuffix(name, ".framework")
	}
	return strings.Contains(name, ".so")
}

// resembles reports whether two folders differ only at their ends, or in one name that starts alike.
func resembles(written, folder string) bool {
	if !path.IsAbs(written) {
		return strings.HasSuffix(folder, path.Clean("/"+written))
	}
	a, b := strings.Split(path.Clean(written), "/"), strings.Split(folder, "/")
	shared := rpath.SharedFolder(path.Clean(written), folder)
	depth := strings.Count(shared, "/") + 1
	if machine.IsInstallation(shared) && len(a)-depth <= 1 && len(b)-depth <= 3 {
		return true
	}
	const alike = 3
	return len(a) == len(b) && depth < len(a) && slices.Equal(a[depth+1:], b[depth+1:]) &&
		min(len(a[depth]), len(b[depth])) >= alike && strings.EqualFold(a[depth][:alike], b[depth][:alike])
}

func (m *miss) changeEntry(entry env.Entry, folder string, useless bool) {
	m.offer(analysis.Fix{
		Title: fmt.Sprintf("Change %s to %s", entry.String(), folder), Edits: entry.Rewrite(folder),
		Preferred: m.sure && useless && resembles(entry.String(), folder),
	})
	if m.fault.Kind == loader.BadLibrary {
		m.offer(analysis.Fix{Title: fmt.Sprintf("Search %s before %s", folder, entry.String()), Edits: entry.InsertBefore(folder)})
	}
}

// searchVariable returns the variable whose folders are searched first for a library.
func (l *load) searchVariable(leaf string) string {
	switch {
	case l.process.Model != loader.Dyld:
		return "LD_LIBRARY_PATH"
	case strings.Contains(leaf, ".framework/"):
		return "DYLD_FRAMEWORK_PATH"
	}
	return "DYLD_LIBRARY_PATH"
}

func fallbackOf(variable string) string {
	return strings.Replace(variable, "DYLD_", "DYLD_FALLBACK_", 1)
}

// sharedFolders hold so many libraries that, on DYLD_LIBRARY_PATH, one is likely to replace the system's.
var sharedFolders = []string{"/usr/local/lib", "/opt/homebrew/lib", "/opt/local/lib", "/sw/lib"}

// addFolder returns the fix that adds a folder to the launch's search path, beside its closest entry.
func (l *load) addFolder(leaf, folder string) analysis.Fix {
	variable := l.searchVariable(leaf)
	if slices.Contains(sharedFolders, folder) || l.process.Model == loader.Dyld && l.ownEntries(fallbackOf(variable)) != nil {
		variable = fallbackOf(variable)
	}
	if !l.Statement.InText() {
		return analysis.Fix{}
	}
	folders := l.withFollowOns(variable, folder)
	fix := analysis.Fix{Title: fmt.Sprintf("Add %s to %s", strings.Join(folders, " and "), variable)}
	if entries := l.ownEntries(variable); entries != nil {
		slices.Reverse(entries)
		closest := slices.MaxFunc(entries, func(a, b env.Entry) int {
			return closeness(folder, []string{a.String()}) - closeness(folder, []string{b.String()})
		})
		for _, folder := range folders {
			fix.Edits = append(fix.Edits, closest.InsertAfter(folder)...)
		}
	}
	if fix.Edits == nil {
		fix.Edits = l.prepend(variable, strings.Join(folders, ":"))
	}
	return fix
}

// withFollowOns returns a folder, and those that the libraries in it then need.
func (l *load) withFollowOns(variable, folder string) (folders []string) {
	request := l.request
	for folder != "" && len(folders) <= mostFollowOns && !slices.Contains(folders, folder) {
		folders, request = append(folders, folder), withFolder(request, variable, folder)
		_, folder = l.nextMiss(l.view, request)
	}
	return folders
}

func (l *load) prepend(variable, folder string) []source.Edit {
	if l.Syntax == nil || l.Syntax.Prepend == nil || !l.Statement.InText() {
		return nil
	}
	return l.Syntax.Prepend(l.Statement, variable, folder)
}

// ownEntries returns the known entries of a variable that are written in the same file as the launch.
func (l *load) ownEntries(variable string) (entries []env.Entry) {
	value, _ := l.Env.Passed(variable)
	for _, entry := range value.Entries() {
		if folder, _ := entry.Known(); folder != "" && entry.Span().InText() && entry.Span().Path() == l.Statement.Path() {
			entries = append(entries, entry)
		}
	}
	return entries
}
