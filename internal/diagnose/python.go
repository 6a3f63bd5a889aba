package diagnose

// This file explains the faults that a Python program's own code has a part in.

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/env"
	"ldlens/internal/launch"
	"ldlens/internal/layout"
	"ldlens/internal/loader"
	"ldlens/internal/machine"
	"ldlens/internal/object"
	"ldlens/internal/python"
	"ldlens/internal/script/pyfile"
	"ldlens/internal/source"
	"ldlens/internal/startup"
)

// lateSetting finds the line with which a Python program names the library's folder, where the loader never sees it.
func (m *miss) lateSetting() (Cause, bool) {
	if m.Python == nil || !m.usesRunPath() {
		return Cause{}, false
	}
	variable := m.searchVariable(m.leaf)
	for _, setting := range m.Python.Settings {
		i := slices.IndexFunc(setting.Folders, m.holds)
		var why string
		switch {
		case i < 0:
			continue
		case setting.InShell:
			why = "but this export is made in a shell that ends at once"
		case setting.Variable == variable:
			why = "but " + variable + " is set too late: the loader read it as Python started"
		case setting.Variable == python.SearchPath, setting.Variable == "PATH", setting.Variable == "PYTHONPATH":
			why = "but that is only on " + setting.Variable + ", which the loader does not read"
		case setting.Variable == python.WorkingFolder:
			why = "but that is only the working folder, where the loader does not look"
		default:
			continue
		}
		c := m.foundIn(setting.Folders[i], NotSearched, "%s", why)
		advice := "the folder is named here; set " + variable + " before Python starts, or open the library first with ctypes.CDLL and its full path"
		if m.pass.Entry.Format == pyfile.Notebook {
			advice = "the folder is named here; set " + variable + " under \"env\" in the kernel's kernel.json instead"
		}
		c.noteAt(setting.Site, advice)
		return c, true
	}
	return Cause{}, false
}

// wrongArgument explains a library that Python code opens by a name which does not lead to it.
func (m *miss) wrongArgument() (Cause, bool) {
	load := m.plugin(m.fault).Load
	if load == nil || m.need.Role != loader.Opened {
		return Cause{}, false
	}
	beside := path.Dir(load.Site.Path())
	if path.IsAbs(beside) && m.holds(beside) {
		m := *m
		m.copies = m.copiesFrom(beside)
		return m.argumentMisses(load), true
	}
	return m.argumentMisses(load), strings.Contains(m.need.Name, "/")
}

func (m *miss) argumentMisses(load *python.Load) Cause {
	c := because(WrongName, "%s does not exist", m.need.Name)
	switch {
	case !strings.Contains(m.need.Name, "/"):
		c.Reason = m.need.Name + " is a bare name, which the loader does not look for beside the file or in the working folder"
	case !path.IsAbs(m.need.Name):
		c.Reason = m.need.Name + " is not found from the working folder"
	}
	if m.copies == nil {
		c.Doubts = analysis.Absent
		if other := OtherVersion(m.view, m.program().File, m.leaf, []string{path.Dir(machine.Join(m.Dir, m.need.Name))}); other != "" {
			c.Reason += "; " + other
		}
		return c
	}
	c.Reason += "; the library is in " + m.copies[0]
	c.Copies = m.copies
	c.offer(openByPath(load, machine.Join(m.copies[0], m.leaf)))
	return c
}

// openByPath returns the remedy that gives a call the path of a library, from its own file's folder if that is near.
func openByPath(load *python.Load, library string) analysis.Fix {
	return analysis.Fix{Title: "Open " + library + " by its path", Edits: python.OpenInstead(load.Site, library)}
}

// inPython adds what follows from the import or the call that meets a fault.
func (l *load) inPython(fault *loader.Fault, c *Cause) {
	plugin := l.plugin(fault)
	if plugin.Load != nil && c.Excuse == "" {
		l.tryOtherOrders(plugin, c)
		l.tryUnimported(fault, c)
		l.noteLatePreload(c)
		// Code asks for lazy binding so that a function which it never calls may be missing.
		c.Doubts |= analysis.Unsure.If(plugin.Load.MayBeHidden || fault.Lazy && plugin.Lazy && c.Kind == AbsentSymbol)
	}
	if plugin.Load != nil && plugin.Load.Site.InText() && plugin.Load.Site != plugin.Span {
		c.noteAt(plugin.Load.Site, path.Base(plugin.Name)+" is opened here")
	}
	if l.Syntax == pyfile.Syntax {
		l.noteStartupFile(c)
		l.moveTo(plugin.Span, c)
	}
}

// moveTo puts the cause of a Python file's launch on its import or call. The text to blame becomes a note.
func (d *diagnoser) moveTo(at source.Span, c *Cause) {
	if !d.pass.Trace.Owns(at.Path()) {
		return
	}
	if c.Span.InText() && c.Span != at {
		c.Evidence = slices.Insert(c.Evidence, 0, analysis.Note{Span: c.Span, Message: "the cause is here"})
	}
	c.Span = at
}

// noteStartupFile points at the line of a start-up file that put a faulty library's folder on the search path.
func (l *load) noteStartupFile(c *Cause) {
	for _, image := range l.process.Images[1:] {
		entry, onSearchPath := l.EntryOf(image.LoadedBy.Winner)
		isAtFault := c.blamed == analysis.LoadKey(l.program().RealPath(), image.RealPath())
		isNoted := entry.Span().Valid() || len(entry.Value) > 0 && entry.Value[0].Origin.InText()
		if !onSearchPath || !isAtFault || isNoted {
			continue
		}
		login := env.FromList([]string{"HOME=" + l.pass.Home(), "SHELL=" + l.Env.Likely("SHELL"), "PATH=" + l.view.DefaultPath()})
		variable := image.LoadedBy.Winner.Variable
		for _, added := range startup.Environment(l.view, login, nil).Get(variable).Value {
			if added.Text == entry.String() && added.Origin.InText() {
				c.noteAt(added.Origin, "this puts "+added.Text+" on "+variable)
			}
		}
	}
}

// An importRange is the plugins that one import of the program's own file opens.
type importRange struct {
	python.Origin
	from, to int
}

func importsOf(plugins []launch.Plugin) (imports []importRange) {
	for i, plugin := range plugins {
		last := len(imports) - 1
		switch {
		case plugin.Load == nil:
		case last >= 0 && imports[last].Span == plugin.Span && imports[last].Import == plugin.Load.Import:
			imports[last].to = i + 1
		default:
			imports = append(imports, importRange{python.Origin{Span: plugin.Span, Import: plugin.Load.Import}, i, i + 1})
		}
	}
	return imports
}

// tryOtherOrders looks for an order of the program's imports in which the one that fails would load.
func (l *load) tryOtherOrders(plugin launch.Plugin, c *Cause) {
	const mostTried = 8
	imports := importsOf(l.Plugins)
	failing := slices.IndexFunc(imports, func(i importRange) bool { return i.Span == plugin.Span && i.Import == plugin.Load.Import })
	if failing < 0 || plugin.Load.Import == "" {
		return
	}
	for distance := 1; distance <= mostTried; distance++ {
		for _, pair := range [][2]int{{failing, failing + distance}, {failing - distance, failing}} {
			if pair[0] < 0 || pair[1] >= len(imports) {
				continue
			}
			earlier, later := imports[pair[0]], imports[pair[1]]
			if earlier.Import == "" || later.Import == "" || earlier.Import == later.Import || !l.loadsWith(later, earlier) {
				continue
			}
			c.Doubts &^= analysis.Absent
			c.Reason += fmt.Sprintf("; the order of imports is wrong: it loads if %s is imported before %s", later.Import, earlier.Import)
			c.offer(analysis.Fix{Title: fmt.Sprintf("Import %s before %s", later.Import, earlier.Import), Edits: python.MoveImport(later.Span, earlier.Span)})
			return
		}
	}
}

// tryUnimported names the installed package, such as PyTorch, that has a missing symbol and that the program never imports.
func (l *load) tryUnimported(fault *loader.Fault, c *Cause) {
	const mostLibraries = 128
	if fault.Kind != loader.MissingSymbol || fault.Need != nil || c.Kind != AbsentSymbol {
		return
	}
	var libraries []string
	for _, folder := range slices.DeleteFunc(slices.Clone(l.Python.Folders), func(folder string) bool { return !layout.Packages.Has(path.Base(folder)) }) {
		libraries = append(libraries, l.view.Glob(machine.EscapeGlob(folder)+"/*/lib/lib*"+l.view.System().LibrarySuffix)...)
	}
	for _, library := range libraries[:min(len(libraries), mostLibraries)] {
		name := path.Base(path.Dir(path.Dir(library)))
		binary, err := object.Open(l.view, library)
		if err == nil && l.Python.Packages[name] == "" && defines(l.view, binary.Slices[0], fault.Symbols[0], "") {
			c.Reason += fmt.Sprintf("; %s defines it, so import %s first", path.Base(library), name)
			return
		}
	}
}

// noteLatePreload points at a line with which the program tries to preload a library into itself.
func (l *load) noteLatePreload(c *Cause) {
	variable := l.view.System().Preload
	for _, setting := range l.Python.Settings {
		if setting.Variable == variable {
			c.noteAt(setting.Site, variable+" is set too late here: the loader read it as Python started")
		}
	}
}

// loadsWith reports whether the launch has no fault once one import comes before another.
func (l *load) loadsWith(moved, before importRange) bool {
	request, plugins := l.request, l.request.Plugins
	request.Plugins = slices.Concat(plugins[:before.from], plugins[moved.from:moved.to], plugins[before.from:moved.from], plugins[moved.to:])
	process := loader.Load(l.view, request)
	return len(process.Faults) == 0 && process.Undecided <= l.process.Undecided
}
