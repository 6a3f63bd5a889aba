package diagnose

// This file explains a missing library by the variables that were set for it.

import (
	"path"
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/diagnose/rpath"
	"ldlens/internal/env"
	"ldlens/internal/loader"
	"ldlens/internal/machine"
)

// entryHolding returns the entry of a search path that has a usable copy, and its folder. The folder is "" if none has.
func (m *miss) entryHolding(value env.Value) (env.Entry, string) {
	for _, entry := range value.Entries() {
		written, _ := entry.Known()
		if folder := path.Clean(machine.Join(m.Dir, written)); written != "" && (path.IsAbs(written) || m.Dir != "") && m.holds(folder) {
			return entry, folder
		}
	}
	return env.Entry{}, ""
}

func (m *miss) droppedVariable() (Cause, bool) {
	for _, drop := range m.Dropped {
		_, folder := m.entryHolding(drop.Value)
		if folder == "" || env.About(drop.Name).Role != env.LibraryFolders {
			continue
		}
		lost := "is lost at " + drop.At.Path + ", which is"
		if drop.At == m.Launch {
			lost = "is ignored because the program is"
		} else if drop.At.Name() == "sudo" {
			lost = "is lost because the program is"
		}
		c := m.foundIn(folder, DroppedVariable, "but %s %s %s", drop.Name, lost, drop.Why)
		if drop.By != nil {
			c.Span = drop.By.Span
		}
		return c, true
	}
	return Cause{}, false
}

func (m *miss) foreignVariable() (Cause, bool) {
	native := m.searchVariable(m.leaf)
	unread := m.foreignVariables()
	if native == frameworkPath {
		unread = append(unread, m.view.System().LibraryPath, m.view.System().FallbackPath)
	}
	for _, name := range unread {
		value, _ := m.Env.Passed(name)
		entry, folder := m.entryHolding(value)
		if folder == "" || env.About(name).Role != env.LibraryFolders {
			continue
		}
		c := m.foundIn(folder, ForeignVariable, "but that folder is on %s, which %s; use %s", name, m.whyUnread(name), native)
		if by := entry.By(); by != nil {
			c.Span, c.Keys = by.NameSpan, []analysis.Key{foreignKey(by)}
			c.offer(useNative(by, native, m.Env))
		}
		return c, true
	}
	return Cause{}, false
}

// mistakenForLoaders are search paths that people expect the loader to read.
var mistakenForLoaders = []string{"LIBRARY_PATH", "LD_RUN_PATH", "PATH"}

// noteUnreadSettings points at the entries of other search paths that name the library's folder.
func (m *miss) noteUnreadSettings(c *Cause) {
	for _, name := range mistakenForLoaders {
		value, _ := m.Env.Passed(name)
		if entry, _ := m.entryHolding(value); entry.Span().InText() && c.Kind != DroppedVariable && c.Kind != ForeignVariable {
			c.noteAt(entry.Span(), "the loader does not read "+name+", only "+m.searchVariable(m.leaf))
		}
	}
}

// listing returns the variable that names a preload or plugin, or "", and the part of its value that does.
func (l *load) listing(need *loader.Need) (string, env.Entry) {
	variable, separators := l.view.System().Preload, l.view.System().PreloadSeparators
	switch need.Role {
	case loader.Linked:
		return "", env.Entry{}
	case loader.SystemPreload:
		return "/etc/ld.so.preload", env.Entry{}
	case loader.Opened:
		variable, separators = l.Plugins[slices.Index(l.process.Plugins, need)].Variable, ""
	}
	value, _ := l.Env.Passed(variable)
	for _, entry := range value.Split(separators) {
		if entry.String() == need.Name {
			return variable, entry
		}
	}
	return "", env.Entry{}
}

// blamePreload puts a cause on the setting that preloads a library, and reports whether there is one.
func (l *load) blamePreload(need *loader.Need, c *Cause) bool {
	variable, entry := l.listing(need)
	if variable == "" || need.Role == loader.Opened {
		return false
	}
	c.Span, c.Keys = entry.Span(), append(c.Keys, analysis.PathKey(need.Name))
	c.note("%s is loaded because %s names it", need.Name, variable)
	return true
}

func (m *miss) wrongListedFile() (Cause, bool) {
	variable, entry := m.listing(m.need)
	step, rejected := m.rejected()
	if variable == "" || rejected && step.Source == loader.Variable && step.Variable != variable {
		return Cause{}, false
	}
	c := because(WrongListedFile, "%s names %s, which is not found", variable, m.need.Name)
	parts := strings.FieldsFunc(m.need.Name, func(r rune) bool { return strings.ContainsRune(";, ", r) })
	unusable := func(part string) bool { return m.usable(machine.Join(m.Dir, part)) == nil }
	switch {
	case m.need.Name == "":
		c = because(WrongListedFile, "%s has an empty entry, which dyld refuses", variable)
		c.Span = env.Concat(entry.Before(), entry.After()).Span()
		c.offer(analysis.Fix{Title: "Remove the empty entry", Edits: entry.Remove()})
		return c, true
	case m.need.Role == loader.Preloaded && len(parts) > 1 && !slices.ContainsFunc(parts, unusable):
		c = because(WrongListedFile, "%s names %s, which is taken for one file; separate them with colons", variable, m.need.Name)
		c.offer(analysis.Fix{Title: "Separate them with colons", Class: analysis.Spelling, Edits: entry.Rewrite(strings.Join(parts, ":"))})
	case rejected:
		c = because(UnusableFile, "%s names %s, which %s", variable, m.need.Name, Why(step))
	}
	// Every machine has the system's libraries, so a copy among them does not show that the line is for this one.
	hasNoSign := m.copies == nil || machine.BelongsToSystem(m.copies[0])
	c.Span, c.Doubts = entry.Span(), analysis.Absent.If(!rejected && hasNoSign && c.Remedies == nil)
	if c.Remedies == nil && m.copies != nil {
		better := machine.Join(m.copies[0], m.leaf)
		c.Reason += "; a usable copy is in " + m.copies[0]
		c.offer(analysis.Fix{Title: "Change it to " + better, Edits: entry.Rewrite(better)})
	}
	if slices.ContainsFunc(m.process.Preloads, func(other *loader.Need) bool { return other.Image != nil && loader.Tail(other.Name) == m.leaf }) {
		c.Excuse = "another build of that library is named too, and the loader takes the one that fits"
	}
	return c, true
}

// replacedVariable finds the assignment that threw the library's folder away.
func (m *miss) replacedVariable() (Cause, bool) {
	variable := m.searchVariable(m.leaf)
	for _, name := range []string{variable, fallbackOf(variable)} {
		for a := m.Env.Get(name).By; a != nil && m.Env.Get(name).Exported == env.Yes; a = a.Old.By {
			if _, kept := m.entryHolding(a.Value); kept != "" {
				break
			}
			_, folder := m.entryHolding(a.Old.Value)
			if folder == "" {
				continue
			}
			c := m.foundIn(folder, ReplacedVariable, "which was on %s until this line replaced it", name)
			c.Span = a.Span
			if a.Syntax.KeepOld != nil {
				c.offer(analysis.Fix{Title: "Keep the earlier " + name, Edits: a.Syntax.KeepOld(a)})
			}
			return c, true
		}
	}
	return Cause{}, false
}

// replacedDefaults finds the fallback path that has turned dyld's own off.
func (m *miss) replacedDefaults() (Cause, bool) {
	name := fallbackOf(m.searchVariable(m.leaf))
	a := m.Env.Get(name).By
	if m.process.Model != loader.Dyld || a == nil || m.copies == nil {
		return Cause{}, false
	}
	request := m.request
	request.Env = request.Env.Without(name)
	for _, image := range loader.Closure(m.view, request).Images {
		if need := image.LoadedBy; need != nil && need.Name == m.need.Name && m.holds(path.Dir(image.Path)) {
			c := m.foundIn(path.Dir(image.Path), ReplacedDefaults, "a default folder that is no longer searched once %s is set", name)
			c.Span = a.Span
			return c, true
		}
	}
	return Cause{}, false
}

// wrongEntry finds the entry that leads to no library, and was evidently meant for a copy.
func (m *miss) wrongEntry() (Cause, bool) {
	for _, step := range m.steps {
		entry, _ := m.EntryOf(step)
		written, known := entry.Known()
		searched := strings.TrimSuffix(step.Path, "/"+m.leaf)
		if !known || written == "" || written[0] == '@' || !entry.Span().InText() || m.holdsLibraries(searched) {
			continue
		}
		meant, problem := m.meantBy(written, searched)
		if meant == "" {
			continue
		}
		c := m.foundIn(meant, WrongEntry, "but %s has %s, which %s", step.Variable, written, problem)
		c.blame(entry)
		c.offer(m.changeEntry(entry, meant)...)
		return c, true
	}
	return Cause{}, false
}

// meantBy returns the folder that an entry just misses, or "", and what is wrong with the entry.
func (m *miss) meantBy(written, searched string) (folder, problem string) {
	info := m.view.Stat(searched)
	like := slices.IndexFunc(m.copies, func(folder string) bool { return resembles(written, folder) })
	switch {
	case info.IsFile() && m.holds(path.Dir(searched)):
		return path.Dir(searched), "is a file, not a folder"
	case like < 0:
		return "", ""
	case !path.IsAbs(written):
		return m.copies[like], "is relative to the working folder"
	case info.IsFolder():
		return m.copies[like], "holds no library"
	}
	return m.copies[like], "does not exist"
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

// blame puts a cause on an entry of a search path.
func (c *Cause) blame(entry env.Entry) {
	c.Span = entry.Span()
	if !c.Span.Valid() && len(entry.Value) > 0 && entry.Value[0].Origin.InText() {
		c.noteAt(entry.Value[0].Origin, "this start-up file puts "+entry.String()+" on the search path")
	}
	if folder, known := entry.Known(); known && folder != "" && c.Span.Valid() {
		c.Keys = append(c.Keys, analysis.PathKey(folder))
	}
}
