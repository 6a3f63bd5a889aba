package python

import (
	"path"
	"slices"
	"strings"

	"ldlens/internal/layout"
	"ldlens/internal/lazy"
	"ldlens/internal/machine"
	"ldlens/internal/platform"
)

// openers are the calls with which Python code opens a library.
var openers = []string{"CDLL(", "LoadLibrary(", "load_library(", "load_op_library(", "PyDLL(", "dlopen(", "load_nvidia_dynamic_lib("}

// libraryName matches a string that ends in a library's name, or in its stem where a suffix is added later.
var libraryName = lazy.Regexp(`["'](/[^"'\n{]*/|[^"'\s]*/)?(lib[\w+-]+(?:\.so(?:\.\d+)*|(?:\.\d+)*\.dylib)?)["'{]`)

// maxOpened bounds the libraries that one file is taken to open.
const maxOpened = 64

func libraryNames(text string) (names []string) {
	for _, match := range libraryName().FindAllStringSubmatch(text, maxOpened) {
		name := strings.Clone(match[2])
		if path.IsAbs(match[1]) {
			name = match[1] + name
		}
		if !slices.Contains(names, name) && !slices.Contains([]string{"libs", "lib64", "library", "libraries"}, name) {
			names = append(names, name)
		}
	}
	return names
}

// A Opener is a package that opens libraries itself, so that its modules need no run path to them.
type Opener struct {
	folder string // the package's; for a lone module, the folder that holds it
	site   string // the folder that it is installed in
	names  []string
	// isBlind means that the program's own code opens libraries which may be any.
	isBlind bool
}

// wheelFolders are where other wheels keep libraries, below the folder of installed packages.
var wheelFolders = []string{"/nvidia/*/lib/", "/*/lib/", "/*/lib64/", "/*[._]libs/"}

// Supply returns the file that the package would open for a library that the loader cannot find, or "".
func (h *Opener) Supply(view *machine.View, name string) string {
	name = path.Base(name)
	for _, file := range ownLibraries.Get(view, h.folder) {
		if path.Base(file) == name {
			return file
		}
	}
	return h.inWheels(view, name, wheelFolders)
}

func (h *Opener) inWheels(view *machine.View, name string, patterns []string) string {
	for _, pattern := range patterns {
		if found := view.Glob(machine.EscapeGlob(h.site) + pattern + machine.EscapeGlob(name)); len(found) > 0 {
			return found[0]
		}
	}
	return ""
}

// Names reports whether the package's code names a library, which it may then open from a place that it works out.
func (h *Opener) Names(library string) bool {
	return h.isBlind || slices.ContainsFunc(h.names, func(name string) bool { return isNamed(library, path.Base(name)) })
}

func isNamed(file, name string) bool {
	return path.Base(file) == name || strings.HasPrefix(path.Base(file), name+".")
}

// openLibraries allows for a file that opens libraries by paths that are not known. If it may do so at once,
// they are taken to be those that it names, or if it names none, all of its package's own.
func (w *walker) openLibraries(c *code, u unit, atOnce bool) {
	h := w.openerOf(topOf(u.name), u.module)
	h.names = append(h.names, c.libraries...)
	if !atOnce {
		return
	}
	own := ownLibraries.Get(w.view, h.folder)
	files := own[:min(len(own), maxOpened)]
	// Where one file of a package has named its libraries, another that opens any is a utility.
	if len(h.names) > 0 {
		files = nil
	}
	for _, library := range c.libraries {
		if i := slices.IndexFunc(own, func(file string) bool { return isNamed(file, path.Base(library)) }); w.view.Stat(library).IsFile() {
			files = append(files, library)
		} else if i >= 0 {
			files = append(files, own[i])
		} else if file := h.inWheels(w.view, path.Base(library), wheelFolders[:1]); file != "" {
			files = append(files, file)
		}
	}
	w.openGuesses(h, files)
}

// allowForHelper lets the libraries that one of the program's own files may open serve all of its imports.
func (w *walker) allowForHelper(c *code, u unit) {
	h := w.openerOf(mainName, u.module)
	h.names, h.isBlind = append(h.names, c.libraries...), h.isBlind || c.isBlind
}

// openLike opens the library of another wheel whose name matches a pattern.
func (w *walker) openLike(pattern string, u unit) {
	h := w.openerOf(topOf(u.name), u.module)
	found := w.view.Glob(machine.EscapeGlob(h.site) + wheelFolders[0] + pattern)
	w.openGuesses(h, found[:min(len(found), 1)])
}

func (w *walker) openGuesses(h *Opener, files []string) {
	for _, file := range files {
		if !slices.ContainsFunc(w.result.Loads, func(load Load) bool { return load.Path == file }) {
			w.open(Load{Path: file, Optional: true, Global: true, Loader: h})
		}
	}
}

func (w *walker) openerOf(top string, found module) *Opener {
	if w.loaders[top] == nil {
		h := &Opener{site: path.Dir(found.file)}
		if v := w.modules[top]; v != nil && v.folders != nil {
			h.folder, h.site = v.folders[0], path.Dir(v.folders[0])
		} else if !layout.Packages.Has(path.Base(h.site)) {
			h.folder = h.site
		}
		w.loaders[top] = h
	}
	return w.loaders[top]
}

// ownLibraries lists the shared libraries in a package's folder and two levels below it.
var ownLibraries = machine.NewMemo(func(view *machine.View, top string) (files []string) {
	const levels, maxFolders = 3, 400
	folders := []string{top}
	for level := range levels {
		var next []string
		for _, folder := range folders {
			for _, name := range view.List(folder) {
				switch {
				case name.Kind != machine.Folder:
					if isLibrary(name.Name) {
						files = append(files, machine.Join(folder, name.Name))
					}
				case level+1 < levels && len(next) < maxFolders && name.Name != "__pycache__" && name.Name != "include":
					next = append(next, machine.Join(folder, name.Name))
				}
			}
		}
		folders = next
	}
	return files
})

func isLibrary(name string) bool {
	return platform.IsLibraryName(name) && strings.HasPrefix(name, "lib") && !strings.Contains(name, ".cpython-")
}
