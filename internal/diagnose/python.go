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
	"ldlens/internal/script"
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
		c.Evidence = []analysis.Note{{Span: setting.Site, Message: advice}}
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
		if other := otherVersion(m.view, m.program().File, m.leaf, []string{path.Dir(machine.Join(m.Dir, m.need.Name))}); other != "" {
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
	if path.Ext(load.Site.Path()) != ".py" {
		return analysis.Fix{}
	}
	return analysis.Fix{Title: "Open " + library + " by its path", Edits: python.OpenInstead(load.Site, library)}
}

// inPython adds what follows from the import or the call that meets a fault.
func (l *load) inPython(fault *loader.Fault, c *Cause) {
	plugin := l.plugin(fault)
	if plugin.Load != nil && c.Excuse == "" {
		l.tryOtherOrders(plugin, c)
		l.tryGlobal(fault, c)
		l.tryUnimported(fault, c)
		l.noteLatePreload(c)
	}
	if plugin.Load != nil && plugin.Load.Site.InText() && plugin.Load.Site != plugin.Span {
		c.Evidence = append(c.Evidence, analysis.Note{Span: plugin.Load.Site, Message: path.Base(plugin.Name) + " is opened here"})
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
		if !onSearchPath || !isAtFault || entry.Span().Valid() {
			continue
		}
		login := env.FromList([]string{"HOME=" + l.pass.Home(), "SHELL=" + l.Env.Likely("SHELL"), "PATH=" + l.view.DefaultPath()})
		variable := image.LoadedBy.Winner.Variable
		for _, added := range startup.Environment(l.view, login, nil).Get(variable).Value {
			if added.Text == entry.String() && added.Origin.InText() {
				c.Evidence = append(c.Evidence, analysis.Note{Span: added.Origin, Message: "this puts " + added.Text + " on " + variable})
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

// tryGlobal explains a missing symbol that an earlier library defines, but was opened for itself alone.
func (l *load) tryGlobal(fault *loader.Fault, c *Cause) {
	if fault.Kind != loader.MissingSymbol {
		return
	}
	for i, plugin := range l.Plugins[:slices.Index(l.process.Plugins, firstRequest(fault))] {
		if plugin.Load == nil || plugin.Module != "" || plugin.Global {
			continue
		}
		request := l.request
		request.Plugins = slices.Clone(request.Plugins)
		request.Plugins[i].Global = true
		if len(loader.Load(l.view, request).Faults) < len(l.process.Faults) {
			c.Reason = fmt.Sprintf("%s needs the symbol %s, and %s was opened without RTLD_GLOBAL", fault.Image.Name(), Demangle(fault.Symbols[0]), path.Base(plugin.Name))
			c.Evidence = []analysis.Note{{Span: plugin.Load.Site, Message: "add mode=ctypes.RTLD_GLOBAL here"}}
			c.Doubts, c.Copies, c.Remedies = c.Doubts&^analysis.Absent, nil, nil
			return
		}
	}
}

// noteLatePreload points at a line with which the program tries to preload a library into itself.
func (l *load) noteLatePreload(c *Cause) {
	variable := l.view.System().Preload
	for _, setting := range l.Python.Settings {
		if setting.Variable == variable {
			c.Evidence = append(c.Evidence, analysis.Note{Span: setting.Site, Message: variable + " is set too late here: the loader read it as Python started"})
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

// pythonCauses explains the failures that Python itself raises, where the loader has no fault.
func (d *diagnoser) pythonCauses(started *launch.Launch) (causes []Cause) {
	if started.Python == nil || started.Process == nil || d.pass.IsProbe(started) {
		return nil
	}
	l := &load{diagnoser: d, Launch: started, request: started.Request(), process: started.Process, subject: path.Base(started.Path)}
	add := func(origin python.Origin, effect string, c Cause) {
		c.Launch, c.Effect = started, l.subject+" will fail to "+effect
		c.Doubts |= analysis.InBranch.If(started.Branched) | analysis.AwaitsBuild.If(started.Effects.Level >= script.Built)
		if started.Syntax == pyfile.Syntax {
			d.moveTo(origin.Span, &c)
		} else {
			c.Evidence = append(c.Evidence, analysis.Note{Span: origin.Span, Message: "it fails here"})
		}
		causes = append(causes, c)
	}
	for _, stray := range started.Python.Strays {
		add(stray.Origin, "import "+stray.Module, l.stray(stray))
	}
	for i, plugin := range started.Plugins {
		image := started.Process.Plugins[i].Image
		if plugin.Load == nil || image == nil || image.File == nil {
			continue
		}
		if c, found := l.notAModule(plugin, image.File); found {
			add(python.Origin{Span: plugin.Span}, "import "+plugin.Module, c)
		}
	}
	for _, lookup := range started.Python.Lookups {
		if c, found := l.failedLookup(lookup); found {
			add(lookup.Origin, "find "+lookup.Symbol, c)
		}
	}
	return causes
}

// stray explains an extension whose name has the tag of another Python.
func (l *load) stray(stray python.Stray) Cause {
	version, platform := python.TagOf(stray.Path)
	c := because(UnusableFile, "%s is built for Python %s, and this is Python %s; build or install it again with this one", stray.Path, version, l.Python.Version)
	switch {
	case path.Ext(stray.Path) == ".pyd":
		c.Reason = stray.Path + " is built for Windows; build or install it again here"
	case version == "":
		c.Reason = stray.Path + " is built for PyPy; build or install it again with this Python"
	case version == l.Python.Version:
		c.Reason = fmt.Sprintf("%s is built for %s, which this Python is not; build or install it again with this one", stray.Path, platform)
	}
	// A checkout may hold a build for the Python that its author had.
	c.Doubts, c.Keys = analysis.Absent, []analysis.Key{analysis.LoadKey(l.view.RealPath(stray.Path), "")}
	return c
}

// notAModule explains a file that Python takes for an extension, and that evidently is another module or a plain library.
func (l *load) notAModule(plugin launch.Plugin, file *object.File) (Cause, bool) {
	name := plugin.Module[strings.LastIndexByte(plugin.Module, '.')+1:]
	defines := func(prefix string) bool { return file.Defines(l.view, file.SymbolFor(prefix+name), "") }
	if plugin.Module == "" || plugin.Preload || !strings.HasPrefix(l.Python.Version, "3.") || defines("PyInit_") || defines("PyModExport_") {
		return Cause{}, false
	}
	c := because(UnusableFile, "%s does not define PyInit_%s", plugin.Name, name)
	c.Keys = []analysis.Key{analysis.LoadKey(file.Path, "PyInit_"+name)}
	switch others := file.ExportsWith(l.view, "PyInit_"); {
	case len(others) > 0:
		c.Reason += ", but " + others[0] + "; a module's file must have the name that it was built with"
	case defines("init"):
		c.Reason += "; it is built for Python 2"
	case l.view.Stat(path.Join(path.Dir(plugin.Name), name+".py")).IsFile():
		c.Reason += "; it is a plain library that hides " + name + ".py, so rename it"
	default:
		return Cause{}, false
	}
	return c, true
}

// failedLookup explains a function that ctypes does not find in a library, or in those that it needs.
func (l *load) failedLookup(lookup python.Lookup) (Cause, bool) {
	i := slices.IndexFunc(l.Plugins, func(plugin launch.Plugin) bool { return plugin.Name == lookup.Library && !plugin.Preload })
	if i < 0 || l.process.Plugins[i].Image == nil {
		return Cause{}, false
	}
	need := l.process.Plugins[i]
	scope := []*loader.Image{need.Image}
	for next := 0; next < len(scope); next++ {
		image := scope[next]
		if image == nil || image.File == nil && next == 0 {
			return Cause{}, false
		}
		// What is only in macOS's shared cache cannot be read, and may define anything.
		if image.File == nil || image.File.Defines(l.view, image.File.SymbolFor(lookup.Symbol), "") {
			return Cause{}, false
		}
		for _, further := range image.Needs {
			if !slices.Contains(scope, further.Image) {
				scope = append(scope, further.Image)
			}
		}
	}
	fault := &loader.Fault{Kind: loader.MissingSymbol, Image: l.program(), Need: need, Symbols: []string{need.Image.File.SymbolFor(lookup.Symbol)}}
	c := l.explainLack(fault)
	c.Fault, c.faults = fault, []*loader.Fault{fault}
	return c, true
}

// olderLibrary tries an extension that is checked on its own in the Python that it is for. A program could import
// something first that supplies its symbols, so only a library that is evidently the wrong copy or build counts.
func (d *diagnoser) olderLibrary(started *launch.Launch) (causes []Cause) {
	if started.Process == nil || !started.Process.Standalone || !isSound(started.Process) || layout.Packages.In(started.Path) {
		return nil
	}
	version, _ := python.TagOf(started.Path)
	if version == "" || machine.BelongsToSystem(started.Path) || layout.Installed(d.view, started.Path) != "" {
		return nil
	}
	host := launch.Find(d.view, started.Scene, started.Env, "python"+version)
	if host.Status != launch.Found {
		return nil
	}
	hosted := launch.Binary(d.view, started.Path, host.Path, started.Env)
	if hosted.Process == nil || isSound(hosted.Process) {
		return nil
	}
	for _, c := range d.load(hosted).causes() {
		if c.Kind == HiddenCopy || c.Kind == BetterCopy || c.Kind == NearSymbol {
			c.Launch, c.Doubts = started, c.Doubts|analysis.UnknownHost
			causes = append(causes, c)
		}
	}
	return causes
}
