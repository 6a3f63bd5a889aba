package launch

// This file adds to a launch the libraries that its program opens once it runs.

import (
	"cmp"
	"slices"

	"ldlens/internal/loader"
	"ldlens/internal/machine"
	"ldlens/internal/opened"
)

// An Opening is one library that a binary may open, or several of which any one will do.
type Opening struct {
	Libraries []opened.Library
	// Faults are what each of the libraries meets, in Launch.Tried. It is nil if one of them loads, or may.
	Faults [][]*loader.Fault
}

// load starts a binary, with the plugins that the launch has and those that its code is certain to open.
func (l *Launch) load(view *machine.View) {
	libraries, unfound := l.program(view).ByCode()
	l.Unfound = unfound
	for _, library := range libraries {
		if library.Need == opened.Required || library.Need == opened.Runtime {
			l.Plugins = append(l.Plugins, pluginFor(library))
		} else {
			l.uncertain = append(l.uncertain, library)
		}
	}
	l.reload(view)
}

// OpenDeclared loads the program again, with some plugins that the user has declared.
func (l *Launch) OpenDeclared(view *machine.View, names []string) {
	for _, name := range names {
		l.Plugins = append(slices.Clip(l.Plugins), Plugin{Plugin: loader.Plugin{Name: name}})
	}
	if len(names) > 0 {
		l.reload(view)
	}
}

// From returns the same launch, started in another working folder.
func (l *Launch) From(view *machine.View, folder string) *Launch {
	moved, command := *l, *l.Command
	command.Dir, moved.Command = folder, &command
	moved.reload(view)
	return &moved
}

// Whole returns the launch with the Openings that load among its plugins.
func (l *Launch) Whole() *Launch { return cmp.Or(l.whole, l) }

func (l *Launch) reload(view *machine.View) {
	l.Process = loader.Load(view, l.Request())
	l.Tried, l.whole, l.Openings = nil, nil, nil
	// What comes later is beside the point while the program does not start.
	if l.Process != nil && !slices.ContainsFunc(l.Process.Faults, stopsProgram) {
		l.tryOpenings(view)
	}
}

func (l *Launch) program(view *machine.View) opened.Program {
	return opened.Program{View: view, Command: l.Command, Path: l.Path, Sets: l.Python.Sets}
}

func stopsProgram(fault *loader.Fault) bool {
	return !fault.Lazy && fault.Kind != loader.NoVersionInfo && fault.Kind != loader.TooNew
}

func pluginFor(library opened.Library) Plugin {
	return Plugin{Plugin: library.Plugin, Span: library.Span, Preload: library.Need == opened.Runtime}
}

// alsoOpening returns a copy of the launch that also opens some libraries, or nil if there are none.
func (l *Launch) alsoOpening(view *machine.View, libraries []opened.Library) *Launch {
	if len(libraries) == 0 {
		return nil
	}
	copied := *l
	copied.Plugins = slices.Clone(l.Plugins)
	for _, library := range libraries {
		copied.Plugins = append(copied.Plugins, pluginFor(library))
	}
	copied.Process = loader.Load(view, copied.Request())
	if copied.Process == nil {
		return nil
	}
	return &copied
}

// tryOpenings tries what the loaded binaries open by themselves.
func (l *Launch) tryOpenings(view *machine.View) {
	libraries, unfound := l.program(view).ByBinaries(l.Process)
	if l.Unfound == nil {
		l.Unfound = unfound
	}
	for i := range libraries {
		libraries[i].Span = cmp.Or(libraries[i].Span, l.PluginOf(l.Process.ImageOf(libraries[i].Caller)).Span)
	}
	libraries = append(libraries, l.uncertain...)
	l.Tried = l.alsoOpening(view, libraries)
	if l.Tried == nil {
		return
	}
	process := l.Tried.Process
	faults := map[*loader.Need][]*loader.Fault{}
	for _, fault := range process.Faults {
		need := openerOf(process, fault)
		faults[need] = append(faults[need], fault)
	}
	var sound []opened.Library
	groups := map[string]*Opening{}
	for i, library := range libraries {
		opening, met := groups[library.Group]
		if !met || library.Group == "" {
			opening = &Opening{}
			groups[library.Group], l.Openings = opening, append(l.Openings, opening)
		} else if opening.Faults == nil {
			continue // an earlier one has loaded
		}
		own := faults[process.Plugins[len(l.Plugins)+i]]
		opening.Libraries, opening.Faults = append(opening.Libraries, library), append(opening.Faults, own)
		if own == nil {
			opening.Faults = nil
		}
		if own == nil && library.Need != opened.Remote {
			sound = append(sound, library)
		}
	}
	l.whole = l.alsoOpening(view, sound)
}

// openerOf returns the opening of a library that meets a fault, or nil if the program meets it as it starts.
func openerOf(process *loader.Process, fault *loader.Fault) *loader.Need {
	if fault.Need != nil && fault.Need.Role == loader.Opened {
		return fault.Need
	}
	return process.Opener(fault.Image)
}

// PluginOf returns the plugin that brought an image in, or the zero Plugin.
func (l *Launch) PluginOf(image *loader.Image) Plugin {
	if i := slices.Index(l.Process.Plugins, l.Process.Opener(image)); i >= 0 {
		return l.Plugins[i]
	}
	return Plugin{}
}
