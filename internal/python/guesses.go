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

// An Opener is a package that opens libraries itself, so that its modules need no run path to them.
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
func (o *Opener) Supply(view *machine.View, name string) string {
	name = path.Base(name)
	for _, file := range ownLibraries.Get(view, o.folder) {
		if path.Base(file) == name {
			return file
		}
	}
	return o.inWheels(view, name, wheelFolders)
}

func (o *Opener) inWheels(view *machine.View, name string, patterns []string) string {
	for _, pattern := range patterns {
		if found := view.Glob(machine.EscapeGlob(o.site) + pattern + machine.EscapeGlob(name)); len(found) > 0 {
			return found[0]
		}
	}
	return ""
}

// Names reports whether the package's code names a library, which it may then open from a place that it works out.
func (o *Opener) Names(library string) bool {
	return o.isBlind || slices.ContainsFunc(o.names, func(name string) bool { return isNamed(library, path.Base(name)) })
}

func isNamed(file, name string) bool {
	return path.Base(file) == name || strings.HasPrefix(path.Base(file), name+".")
}

// openLibraries allows for a file that opens libraries by paths that are not known. If it may do so at once,
// they are taken to be those that it names, or if it names none, all of its package's own.
func (w *walker) openLibraries(c *code, u unit, atOnce bool) {
	o := w.openerOf(topOf(u.name), u.module)
	o.names = append(o.names, c.libraries...)
	if !atOnce {
		return
	}
	own := ownLibraries.Get(w.view, o.folder)
	files := own[:min(len(own), maxOpened)]
	// Where one file of a package has named its libraries, another that opens any is a utility.
	if len(o.names) > 0 {
		files = nil
	}
	for _, library := range c.libraries {
		i := slices.IndexFunc(own, func(file string) bool { return isNamed(file, path.Base(library)) })
		if w.view.Stat(library).IsFile() {
			files = append(files, library)
		} else if i >= 0 {
			files = append(files, own[i])
		} else if file := o.inWheels(w.view, path.Base(library), wheelFolders[:1]); file != "" {
			files = append(files, file)
		}
	}
	w.openGuesses(o, files)
}

// allowForHelper lets the libraries that one of the program's own files may open serve all of its imports.
func (w *walker) allowForHelper(c *code, u unit) {
	o := w.openerOf(mainName, u.module)
	o.names, o.isBlind = append(o.names, c.libraries...), o.isBlind || c.isBlind
}

// openLike opens the library of another wheel whose name matches a pattern.
func (w *walker) openLike(pattern string, u unit) {
	o := w.openerOf(topOf(u.name), u.module)
	found := w.view.Glob(machine.EscapeGlob(o.site) + wheelFolders[0] + pattern)
	w.openGuesses(o, found[:min(len(found), 1)])
}

func (w *walker) openGuesses(o *Opener, files []string) {
	for _, file := range files {
		if !slices.ContainsFunc(w.result.Loads, func(load Load) bool { return load.Path == file }) {
			w.open(Load{Path: file, Optional: true, Global: true, Loader: o})
		}
	}
}

func (w *walker) openerOf(top string, found module) *Opener {
	if w.loaders[top] == nil {
		o := &Opener{site: path.Dir(found.file)}
		if v := w.modules[top]; v != nil && v.folders != nil {
			o.folder, o.site = v.folders[0], path.Dir(v.folders[0])
		} else if !layout.Packages.Has(path.Base(o.site)) {
			o.folder = o.site
		}
		w.loaders[top] = o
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
