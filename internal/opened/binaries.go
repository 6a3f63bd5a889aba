package opened

// This file finds what the loaded binaries themselves open.

import (
	"fmt"
	"slices"
	"strings"

	"ldlens/internal/layout"
	"ldlens/internal/loader"
	"ldlens/internal/machine"
	"ldlens/internal/object"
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
	drivers, noDriver := p.graphics(process, facts.gl)
	libraries, unfound = slices.Concat(libraries, drivers, facts.named), append(unfound, noDriver...)
	if p.Statement.InText() {
		libraries = slices.Concat(libraries, p.pluginArguments(process.Images[0].File), p.pluginVariables(facts.opener), facts.plugins)
	}
	return libraries, unfound
}

// facts are what follows from a process alone, which many launches share.
type facts struct {
	named, plugins []Library
	qtGui, gl      *loader.Image
	// opener is the first file of the user's that opens names which it works out, or nil.
	opener *object.File
}

var factsOf = machine.NewMemo(func(view *machine.View, process *loader.Process) facts {
	found := facts{qtGui: imageNamed(process, qtGui), gl: systemGL(process)}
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
		if opens.computes && found.opener == nil {
			found.opener = image.File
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
	if !file.Uses(view, "dlopen") {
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
	found.computes = len(sites) == 0 || slices.ContainsFunc(sites, isComputed)
	if listed := listedNames(view, file, sites); found.computes && listed != nil {
		sites, found.computes = slices.Concat(sites, listed), file.Uses(view, "getenv")
	}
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

func isComputed(call object.DlopenCall) bool { return call.Name == "" }

// joiners are the functions with which code may join a constant to a folder.
var joiners = []string{
	"sprintf", "snprintf", "asprintf", "vsprintf", "vsnprintf", "vasprintf", "strcat", "strncat", "strlcat", "strcpy", "strncpy", "strlcpy", "stpcpy",
	"memcpy", "memmove", "strlen", "realpath", "chdir", "dladdr", "readlink", "opendir", "glob", "_Znwm", "g_strconcat", "g_strdup_printf", "g_build_filename",
}

// listedNames returns the names that reach dlopen through a table or a function of the file's own.
// Those are its constants that name a library, unless it has the means to make another name of them.
func listedNames(view *machine.View, file *object.File, sites []object.DlopenCall) (listed []object.DlopenCall) {
	var spellings []string
	for _, name := range joiners {
		spellings = append(spellings, name, "__"+name+"_chk")
	}
	joins := file.Uses(view, spellings...)
	if joins && file.Format == object.ELF {
		return nil
	}
	for _, name := range file.LibraryConstants(view) {
		isSeen := slices.ContainsFunc(sites, func(call object.DlopenCall) bool { return call.Name == name })
		if !isSeen && (!joins || strings.HasPrefix(name, "@")) { // nothing can come before a token of dyld's
			listed = append(listed, object.DlopenCall{Name: name, Flags: computedFlags(sites)})
		}
	}
	return listed
}

// computedFlags returns the flags that all calls with a worked-out name have. Unless each is known not to, they share their symbols.
func computedFlags(sites []object.DlopenCall) uint64 {
	const unknown = rtldGlobal
	var flags []uint64
	for _, call := range sites {
		if isComputed(call) {
			flags = append(flags, call.Flags)
		}
	}
	if len(slices.Compact(flags)) != 1 || flags[0] == 0 {
		return unknown
	}
	return flags[0]
}

// MayShareSymbols reports whether a library that a file opens by a worked-out name may supply symbols to the next.
func MayShareSymbols(view *machine.View, file *object.File) bool {
	return Computes(view, file) && computedFlags(file.DlopenCalls(view))&rtldGlobal != 0
}

// Computes reports whether a file of the user's also opens names that it works out, as it might after a constant one has failed.
func Computes(view *machine.View, file *object.File) bool { return callsOf.Get(view, file).computes }

// isUsers reports whether a file is outside every package manager's care. What packages open by name is nearly always optional.
func isUsers(view *machine.View, file string) bool {
	return !machine.BelongsToSystem(file) && layout.Installed(view, file) == ""
}
