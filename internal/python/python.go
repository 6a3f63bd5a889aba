// Package python finds the native code that a Python program opens as it starts.
//
// Invariant: a load is required only if the program cannot get past its imports
// without it. Whatever may not run, or may fail unnoticed, is optional.
package python

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"ldlens/internal/layout"
	"ldlens/internal/machine"
	"ldlens/internal/source"
)

// A Program is what an interpreter is asked to run: a File, a Module or Code.
type Program struct {
	Interpreter
	File, Module, Code string
	// Folder is searched first: the file's own, or the working folder. It is "" if there is none.
	Folder string
	// Optional follows the imports that the program can do without as well.
	Optional bool
}

// A Load is one call of dlopen.
type Load struct {
	Path     string
	Module   string // "" for a library that a package opens itself
	Optional bool
	Global   bool
	Span     source.Span // the import, in the program's own file, that leads to it
	// Loader is the load's package, if by then it has opened libraries itself.
	Loader *Opener
}

// Loads returns what a program opens, in order. The result is shared.
func Loads(view *machine.View, program Program) []Load { return programs.Get(view, program) }

// The bounds on one program, far above PyTorch's.
const (
	maxModules = 20_000
	maxDepth   = 200
)

var programs = machine.NewMemo(func(view *machine.View, program Program) []Load {
	w := &walker{
		view: view, searchPath: searchPaths.Get(view, program.Interpreter), followOptional: program.Optional,
		modules: map[string]*visit{}, loaders: map[string]*Opener{},
	}
	if program.Folder != "" {
		w.folders = slices.Insert(slices.Clone(w.folders), 0, program.Folder)
	}
	switch {
	case program.Module != "":
		w.runModule(program.Module)
	case view.Stat(program.File).IsFolder():
		w.runFile(program.File+"/__main__.py", "")
	case program.File != "":
		w.runFile(program.File, "")
	default:
		w.run(scan(program.Code, true), "__main__", "", module{}, false)
	}
	return w.loads
})

// A walker carries out imports as the interpreter would.
type walker struct {
	view *machine.View
	searchPath
	followOptional bool

	modules map[string]*visit  // by dotted name; nil for one that was not found
	loaders map[string]*Opener // by top-level package
	loads   []Load
	global  bool // sys.setdlopenflags may have been called
	main    *source.File
	span    source.Span
	depth   int
}

type visit struct {
	module
	optional bool
	// doubted are names that the package imports optionally, and may then set to None.
	doubted []string
}

type mainKey struct{}

func (w *walker) runFile(name, parent string) {
	file, err := w.view.Text(name)
	if err != nil {
		return
	}
	w.main = file
	code := source.Derive(file, mainKey{}, func() *code { return scan(file.Text, true) })
	w.run(code, "__main__", parent, module{file: name}, false)
}

// runModule does what -m does: it imports the packages above a module, then runs it or its __main__.
func (w *walker) runModule(name string) {
	parent, leaf, folders := "", name, w.folders
	if dot := strings.LastIndexByte(name, '.'); dot > 0 {
		parent, leaf = name[:dot], name[dot+1:]
		folders = nil
		if w.load(parent, false) != nil {
			folders = w.modules[parent].folders
		}
	}
	switch found, ok := w.find(w.view, folders, leaf); {
	case !ok:
	case found.folders == nil:
		w.runFile(found.file, parent)
	case leaf != "__main__":
		w.runModule(name + ".__main__")
	}
}

// load imports a dotted name, after the packages above it. It returns nil if there is no such file.
func (w *walker) load(name string, optional bool) *visit {
	if v, seen := w.modules[name]; seen && (v == nil || optional || !v.optional) {
		return v
	}
	if w.depth >= maxDepth || len(w.modules) >= maxModules {
		return nil
	}
	w.depth++
	defer func() { w.depth-- }()
	parent, leaf, folders := "", name, w.folders
	if dot := strings.LastIndexByte(name, '.'); dot >= 0 {
		parent, leaf = name[:dot], name[dot+1:]
		above := w.load(parent, optional)
		if above == nil {
			return nil
		}
		if v := w.modules[name]; v != nil && (optional || !v.optional) {
			return v // the package has imported it
		}
		folders = above.folders
	}
	found, ok := w.find(w.view, folders, leaf)
	w.modules[name] = nil
	if !ok || leaf == "" {
		return nil
	}
	v := &visit{module: found, optional: optional}
	w.modules[name] = v
	if found.folders != nil {
		parent = name
	}
	switch path.Ext(found.file) {
	case ".so":
		w.open(Load{Path: found.file, Module: name, Optional: optional, Global: w.global, Loader: cmp.Or(w.loaders[topOf(name)], w.loaders["__main__"])})
	case ".py":
		w.run(sources.Get(w.view, found.file), name, parent, found, optional)
	}
	return v
}

func topOf(name string) string {
	top, _, _ := strings.Cut(name, ".")
	return top
}

func (w *walker) open(load Load) {
	load.Span = w.span
	w.loads = append(w.loads, load)
}

// run carries out a file's top level. Parent is the package that its relative imports start from.
func (w *walker) run(c *code, name, parent string, found module, optional bool) {
	if w.stdlib == "" || !machine.Within(found.file, w.stdlib) || layout.Packages.In(found.file) {
		w.global = w.global || c.setsFlags
		w.openLibraries(c, name, found)
	}
	for _, i := range c.imports {
		if name == "__main__" && w.main != nil {
			w.span = w.main.Span(i.start, i.end)
		}
		target := absolute(i.module, parent)
		if i.optional {
			w.doubt(name, target, i.names)
		}
		weak := optional || i.optional
		if target == "" || i.optional && (optional || !w.followOptional) {
			continue
		}
		if v := w.load(target, weak); v != nil && v.folders != nil {
			for _, member := range i.names {
				if !slices.Contains(v.doubted, member) || i.optional {
					w.load(target+"."+member, weak)
				}
			}
		}
	}
}

// doubt notes the submodules that a package imports optionally.
func (w *walker) doubt(name, target string, members []string) {
	v := w.modules[name]
	if v == nil {
		return
	}
	if member, inside := strings.CutPrefix(target, name+"."); inside {
		members = []string{member}
	} else if target != name {
		return
	}
	v.doubted = append(v.doubted, members...)
}

// absolute resolves the dots of a relative import. It returns "" if they climb too far.
func absolute(name, parent string) string {
	rest := strings.TrimLeft(name, ".")
	if rest == name {
		return name
	}
	for range len(name) - len(rest) - 1 {
		parent = parent[:max(strings.LastIndexByte(parent, '.'), 0)]
	}
	if parent == "" || rest == "" {
		return parent
	}
	return parent + "." + rest
}

// A code is all that is kept of a source file.
type code struct {
	imports     []importing
	setsFlags   bool
	callsDlopen bool     // it opens libraries itself
	libraries   []string // if so, those that its strings name
}

func scan(text string, main bool) *code {
	if main && uses(text, "os.exec") {
		return &code{} // it may start itself again, with another library path, before it imports anything
	}
	c := &code{imports: importsOf(text, main), setsFlags: uses(text, "setdlopenflags("), callsDlopen: uses(text, openers...)}
	if c.callsDlopen {
		c.libraries = libraryNames(without(text, isDocString))
	}
	return c
}

var sources = machine.NewMemo(func(view *machine.View, name string) *code { return scan(readSource(view, name), false) })

// readSource reads a file without keeping it, as View.Text would: PyTorch imports a thousand.
func readSource(view *machine.View, name string) string {
	text, _ := view.ReadAll(view.Stat(name)) // a file that cannot be read imports nothing
	return text
}
