package python

// This file stands in for ctypes.util.find_library, as far as to tell when it finds nothing.

import (
	"slices"
	"strings"

	"ldlens/internal/loader"
	"ldlens/internal/machine"
	"ldlens/internal/platform"
)

// foundLibrary stands for what find_library may return: one of the system's libraries, or None.
const foundLibrary = "a found library"

// findLibrary returns None if the library is sure not to be found. That counts as an opening which has failed.
func (e *evaluator) findLibrary(args arguments) value {
	name, known := args.get(0, "name", value{}).known()
	if !known || e.world == nil || e.supposed == allAreFound || e.patched["ctypes.util"] || e.mayWrite || e.mayFind(name) {
		return referenceTo(foundLibrary)
	}
	search := step{kind: openStep, name: "lib" + name + e.view.System().LibrarySuffix, guard: unsure, start: args.start, end: args.end}
	e.add(search)
	e.failed = append(e.failed, search)
	return value{kind: none, text: name}
}

// mayFind looks wherever any build of Python does. On Linux that asks the linker's cache, the compiler and the linker.
func (e *evaluator) mayFind(name string) bool {
	system := e.view.System()
	if strings.Contains(name, "/") || e.installation.stdlib == "" || loader.SystemMayHave(e.view, e.installation.program, name) {
		return true
	}
	// Conda, Homebrew and MacPorts each have their Python look in their own lib.
	var folders []string
	for prefix := e.installation.stdlib; prefix != "/"; prefix = folderOf(prefix) {
		folders = append(folders, prefix+"/lib")
	}
	lists := []value{textOf(e.installation.prefix + "/lib")}
	if system.OS == platform.MacOS {
		lists = append(lists, textOf(e.dir), joined(e.getenv(textOf("HOME"), value{}), textOf("lib")))
	}
	for _, variable := range []string{system.LibraryPath, system.FallbackPath, "LIBRARY_PATH"} {
		lists = append(lists, e.getenv(textOf(variable), textOf("")))
	}
	for _, list := range lists {
		if !list.isConstant() {
			return true
		}
		folders = append(folders, e.foldersIn(list.text)...)
	}
	return slices.ContainsFunc(folders, func(folder string) bool { return loader.HoldsAny(e.view, machine.EscapeGlob(folder), name) })
}

// interpreterMayDefine reports whether a symbol may be found through CDLL(None), which is the process itself.
func (e *evaluator) interpreterMayDefine(symbol string) bool {
	process := loader.Closure(e.view, loader.Request{Program: e.installation.program})
	return process == nil || slices.ContainsFunc(process.Images, func(image *loader.Image) bool {
		return image.File == nil || image.File.Defines(e.view, image.File.SymbolFor(symbol), "")
	})
}
