package opened

// This file finds what the loaded binaries themselves open.

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"ldlens/internal/layout"
	"ldlens/internal/loader"
	"ldlens/internal/machine"
	"ldlens/internal/object"
	"ldlens/internal/platform"
)

// glibc's and musl's flags for dlopen.
const rtldNow, rtldNoLoad, rtldGlobal = 0x2, 0x4, 0x100

// ByBinaries returns the libraries that the files of a process open, and those that they look for in vain.
func (p Program) ByBinaries(process *loader.Process) ([]Library, []Search) {
	if process.Standalone {
		// Its host may have loaded whatever else it opens, or may lend its run path.
		return slices.Clone(callsOf.Get(p.View, process.Images[0].File).required), nil
	}
	facts := factsOf.Get(p.View, process)
	libraries, unfound := p.qt(process, facts.qtGui)
	libraries = append(libraries, facts.named...)
	if p.Statement.InText() {
		libraries = append(libraries, facts.plugins...)
	}
	return libraries, unfound
}

// facts are what follows from a process alone, which many launches share.
type facts struct {
	named, plugins []Library
	qtGui          *loader.Image
}

var factsOf = machine.NewMemo(func(view *machine.View, process *loader.Process) facts {
	found := facts{qtGui: imageNamed(process, qtGui)}
	program := process.Images[0].File
	for _, image := range process.Images {
		if image.File == nil {
			continue
		}
		opens := callsOf.Get(view, image.File)
		found.named = append(found.named, opens.required...)
		for _, library := range opens.named {
			// A program that changes its folder gives a relative path another meaning.
			isRelative := strings.Contains(library.Name, "/") && !strings.ContainsAny(library.Name[:1], "/$")
			if !isRelative || !program.Uses(view, "chdir", "fchdir") && !image.File.Uses(view, "chdir", "fchdir") {
				found.named = append(found.named, library)
			}
		}
		if opens.computes && found.plugins == nil && isUsers(view, program.Path) {
			found.plugins = pluginsBeside(view, program, image.File)
		}
	}
	return found
})

// calls are what one file opens.
type calls struct {
	required, named []Library
	computes        bool // it also opens names that are not constants
}

var callsOf = machine.NewMemo(func(view *machine.View, file *object.File) (found calls) {
	if !file.Uses(view, "dlopen", "_dlopen") {
		return found
	}
	var declared []string
	for i, note := range file.DlopenNotes(view) {
		for _, name := range note.Names {
			library := Library{Plugin: loader.Plugin{Name: name, Lazy: true, Caller: file.Path}, Group: fmt.Sprint(file.Path, i)}
			switch {
			case name == "":
			case note.Priority == "required":
				found.required = append(found.required, library)
			case isUsers(view, file.Path):
				library.Need = Optional
				found.named = append(found.named, library)
			}
		}
		declared = append(declared, note.Names...)
	}
	if !isUsers(view, file.Path) {
		return found
	}
	sites := file.DlopenCalls(view)
	found.computes = len(sites) == 0 || slices.ContainsFunc(sites, func(call object.DlopenCall) bool { return call.Name == "" })
	for _, call := range sites {
		if call.Name == "" || call.Flags&rtldNoLoad != 0 || slices.Contains(declared, call.Name) {
			continue
		}
		plugin := loader.Plugin{Name: call.Name, Global: call.Flags&rtldGlobal != 0, Lazy: call.Flags&rtldNow == 0, Caller: file.Path}
		// Code often tries several versions of one library, or several places for it.
		found.named = append(found.named, Library{Plugin: plugin, Need: Optional, Group: file.Path + ":" + stem(call.Name)})
	}
	return found
})

// Computes reports whether a file of the user's also opens names that it works out, as it might after a constant one has failed.
func Computes(view *machine.View, file *object.File) bool { return callsOf.Get(view, file).computes }

// isUsers reports whether a file is outside every package manager's care. What packages open by name is nearly always optional.
func isUsers(view *machine.View, file string) bool {
	return !machine.BelongsToSystem(file) && layout.Installed(view, file) == ""
}

// pluginFolders are the names under which programs keep their plugins.
var pluginFolders = []string{"plugins", "Plugins", "PlugIns", "addons", "extensions", "modules"}

// pluginsBeside returns the libraries in the plugin folders of a program that opens names which it works out.
func pluginsBeside(view *machine.View, program, caller *object.File) (libraries []Library) {
	const mostPlugins = 64
	folder := path.Dir(program.Path)
	parents := []string{folder}
	if top := path.Dir(folder); machine.IsInstallation(top) && (layout.Programs.Has(path.Base(folder)) || path.Base(folder) == "MacOS") {
		own := top + "/lib/" + path.Base(program.Path)
		parents = append(parents, own)
		if top != "/usr/local" && path.Base(top) != ".local" { // many programs share those
			parents = append(parents, top, top+"/lib")
		}
	}
	for _, parent := range parents {
		for _, name := range pluginFolders {
			for _, entry := range view.List(path.Join(parent, name)) {
				if platform.IsLibraryName(entry.Name) && len(libraries) < mostPlugins {
					plugin := loader.Plugin{Name: path.Join(parent, name, entry.Name), Lazy: true, Caller: caller.Path}
					libraries = append(libraries, Library{Plugin: plugin, Need: Guessed})
				}
			}
		}
	}
	return libraries
}
