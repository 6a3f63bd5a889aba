package diagnose

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/launch"
	"ldlens/internal/loader"
	"ldlens/internal/object"
	"ldlens/internal/python"
	"ldlens/internal/script/pyfile"
)

// This file explains the failures that Python itself raises, where the loader has no fault.

func (d *diagnoser) pythonCauses(started *launch.Launch) (causes []Cause) {
	if started.Python == nil || d.pass.IsProbe(started) {
		return nil
	}
	l := d.asLaunched(started)
	add := func(origin python.Origin, effect string, c Cause) {
		c.Launch, c.Effect = started, l.subject+" will fail to "+effect
		c.Doubts |= analysis.Unsure.If(origin.MayBeHidden) | analysis.InBranch.If(started.Branched) | analysis.AwaitsBuild.If(isAfterBuild(started))
		if started.Syntax == pyfile.Syntax {
			d.moveTo(origin.Span, &c)
		} else {
			c.noteAt(origin.Span, "it fails here")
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
			add(plugin.Load.Origin, "import "+plugin.Module, c)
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
		c.Reason = fmt.Sprintf("%s is built for %s, and this Python is for another platform; build or install it again with this Python", stray.Path, platform)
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
		c.Reason += ", only " + others[0] + "; a module's file must have the name that it was built with"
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
		// What was not found, or is only in macOS's shared cache, may define anything.
		if image == nil || image.File == nil || image.File.Defines(l.view, image.File.SymbolFor(lookup.Symbol), "") {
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
