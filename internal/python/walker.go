package python

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"ldlens/internal/layout"
	"ldlens/internal/machine"
	"ldlens/internal/parallel"
	"ldlens/internal/shown"
	"ldlens/internal/source"
)

// The bounds on one program, far above PyTorch's.
const (
	maxModules = 20_000
	maxDepth   = 200
)

// A walker carries out a program's steps as the interpreter would.
type walker struct {
	*world
	searchPath
	scout          *parallel.Helper // nil if there is none
	followOptional bool
	result         *Run
	// standard returns the loads of a module of Python's own. If it is nil, such a module is followed like any other.
	standard func(name string) []Load

	modules   map[string]*visit           // by dotted name; nil for one that was not found
	loaders   map[string]*Opener          // by top-level package
	wrappers  map[string]wrapper          // by dotted name
	constants map[string]map[string]value // by module
	// mayBuild means that another of the program's own files may have made a library.
	mayBuild bool
	// mayHide means that the program has put a folder which is not known first on sys.path.
	mayHide bool
	// changed names each variable that has been set, in order, and WorkingFolder for each change of that.
	changed   []string
	global    bool // sys.setdlopenflags may have been called
	lazy      bool
	restarted bool // nothing is known of what it does from here on
	// given are the folders of PYTHONPATH.
	given []string
	// workingEntry is the folder that is searched because it is the working one, or "".
	workingEntry string
	// entry is the real path of the file in which spans are wanted.
	entry  string
	origin Origin
	depth  int
}

func newWalker(view *machine.View, program Program) *walker {
	w := &walker{
		world:      &world{view: view, dir: program.Dir, dirAssumed: program.DirAssumed, variables: map[string]value{}, asked: map[string]bool{}},
		searchPath: searchPaths.Get(view, program.Interpreter), followOptional: program.Optional, entry: program.Entry,
		modules: map[string]*visit{}, loaders: map[string]*Opener{}, wrappers: map[string]wrapper{},
	}
	w.patched, w.constants, w.constantsOf = map[string]bool{}, map[string]map[string]value{}, w.constantsFor
	w.installation, w.given = w.searchPath, strings.Split(program.Path, ":")
	w.folders, w.result = slices.Clone(w.folders), &Run{Version: w.version, Packages: map[string]string{}}
	return w
}

type visit struct {
	module
	guard
	// doubted are names that the package imports optionally, and may then set to None.
	doubted []string
}

// covers reports whether the visit has met every failure that an import under a guard would.
func (v *visit) covers(g guard) bool { return v.caught&^g.caught == 0 }

// A unit is a file that is being run.
type unit struct {
	identity
	module
	text *source.File // nil for a file that only imports
	// leads means that spans are wanted in it.
	leads  bool
	caller string // tells apart the calls into it from other files
}

func unitOf(name string, found module) unit {
	parent, _ := splitName(name)
	if found.folders != nil {
		parent = name
	}
	return unit{identity: identity{name, parent}, module: found}
}

func (w *walker) keyOf(u unit) sourceKey {
	return sourceKey{u.identity, u.file, w.version, w.isStandard(u.file), w.isOwn(u.file)}
}

func (w *walker) runFile(name, parent string) {
	if file, err := w.view.Text(name); err == nil {
		w.runMain(file, name, parent)
	}
}

func (w *walker) runMain(file *source.File, name, parent string) {
	w.runText(unit{identity: identity{mainName, parent}, module: module{file: name}, text: file, leads: true}, guard{})
}

func (w *walker) runText(u unit, g guard) {
	c := w.evaluate(u.text, u.file, u.identity)
	if c.isUnsettled {
		w.noteWrapper(c, u) // a module that it imports may call back
	}
	w.prepare(c, u)
	w.runSteps(c.steps, u, g)
	if !c.isUnsettled && u.name != mainName {
		w.noteWrapper(c, u)
	}
}

// isAbsent reports whether a top-level module is sure not to be found.
func (w *walker) isAbsent(name string) bool {
	_, found := w.find(w.view, w.folders, name)
	return !found && w.stdlib != "" && w.modules[name] == nil && w.editable[name] == "" && !isBuiltIn(name) && !w.hasUnknownFolder
}

// runCustomizations runs the code that an installation has Python run before any program.
func (w *walker) runCustomizations() {
	for _, line := range w.hooks {
		w.runText(unit{identity: identity{name: "site"}, module: module{file: w.stdlib + "/site.py"}, text: source.NewFile("", line)}, unsure)
	}
	w.load("sitecustomize", unsure)
	w.load("usercustomize", unsure)
}

// runModule does what -m does: it imports the packages above a module, then runs it or its __main__.
func (w *walker) runModule(name string) {
	parent, leaf := splitName(name)
	folders := w.folders
	if parent != "" {
		folders = nil
		if above := w.load(parent, guard{}); above != nil {
			folders = above.folders
		}
	}
	found, ok := w.find(w.view, folders, leaf)
	switch {
	case !ok:
	case found.folders == nil:
		w.runFile(found.file, parent)
	case leaf != "__main__":
		w.runModule(name + ".__main__")
	}
}

// ModuleOf returns the folder above a file's outermost package, and its dotted name from there.
func ModuleOf(view *machine.View, file string) (top, name string) {
	top, name = path.Dir(file), strings.TrimSuffix(path.Base(file), ".py")
	for top != "/" && view.Stat(top+"/__init__.py").IsFile() && firstWord(path.Base(top)) == path.Base(top) {
		top, name = path.Dir(top), path.Base(top)+"."+name
	}
	return top, name
}

// runTests imports a file as pytest does, with the folder above its packages first on the path.
func (w *walker) runTests(name string) {
	file, err := w.view.Text(name)
	if err != nil {
		return
	}
	top, dotted := ModuleOf(w.view, name)
	w.addFolder(prependStep, top)
	tests := unitOf(dotted, module{file: name})
	tests.text, tests.leads = file, true
	if tests.parent != "" {
		w.load(tests.parent, guard{})
	}
	w.runText(tests, guard{})
}

// load imports a dotted name, after the packages above it. It returns nil if there is no such file.
func (w *walker) load(name string, g guard) *visit {
	if v, seen := w.modules[name]; seen && (v == nil || v.covers(g)) {
		return v
	}
	if w.depth >= maxDepth || len(w.modules) >= maxModules {
		return nil
	}
	w.depth++
	defer func() { w.depth-- }()
	parent, leaf := splitName(name)
	folders := w.folders
	if parent != "" {
		above := w.load(parent, g)
		if above == nil {
			return nil
		}
		if v := w.modules[name]; v != nil && v.covers(g) {
			return v // the package has imported it
		}
		folders = above.folders
	}
	found, ok := w.find(w.view, folders, leaf)
	if mapped := w.editable[name]; !ok && mapped != "" {
		found, ok = w.find(w.view, []string{path.Dir(mapped)}, path.Base(mapped))
	}
	if !ok || leaf == "" {
		w.noteMissing(name, found.stray, g)
		return nil
	}
	if earlier := w.modules[name]; earlier != nil {
		g.caught &= earlier.caught
	}
	v := &visit{module: found, guard: g}
	w.modules[name] = v
	if parent == "" {
		w.result.Packages[name] = append(slices.Clip(found.folders), found.file)[0]
	}
	switch path.Ext(found.file) {
	case ".so":
		w.readModule(found.file)
		w.open(Load{Path: found.file, Module: name, Optional: g.caught&badImport != 0, Global: w.global, Lazy: w.lazy, Loader: w.loaderFor(name)})
	case ".py":
		w.runImported(unitOf(name, found), g)
	}
	return v
}

// locate returns where a dotted name leads, without importing it.
func (w *walker) locate(name string) module {
	found := module{folders: w.folders}
	for part := range strings.SplitSeq(name, ".") {
		found, _ = w.find(w.view, found.folders, part)
	}
	return found
}

// noteMissing notes a module that was not found, and the file that is there for another Python, if there is one.
func (w *walker) noteMissing(name, stray string, g guard) {
	if isBuiltIn(name) {
		stray = ""
	}
	if stray != "" && g.caught&noModule != 0 {
		return // a later import may need it
	}
	w.modules[name] = nil
	if stray != "" {
		w.result.Strays = append(w.result.Strays, Stray{w.origin, name, stray})
	}
}

// A standardImport is the import of a module of Python's own library.
type standardImport struct {
	interpreter    Interpreter
	name           string
	followOptional bool
}

// standardLoads are shared between programs, since every one imports much the same few hundred of Python's own modules.
var standardLoads = machine.NewMemo(func(view *machine.View, i standardImport) []Load {
	w := newWalker(view, Program{Interpreter: i.interpreter, Optional: i.followOptional})
	w.load(i.name, guard{})
	return w.result.Loads
})

func (w *walker) isStandard(file string) bool {
	return w.stdlib != "" && machine.Within(file, w.stdlib) && !layout.Packages.In(file[len(w.stdlib):])
}

// isOwn reports whether a file is neither Python's nor an installed package's.
func (w *walker) isOwn(file string) bool { return !layout.Packages.In(file) && !w.isStandard(file) }

// runStandard opens what a module of Python's own does.
func (w *walker) runStandard(name string, g guard) {
	for _, load := range w.standard(name) {
		load.Optional = load.Optional || g.caught&badImport != 0
		if earlier := w.modules[load.Module]; earlier == nil || earlier.caught&badImport != 0 && !load.Optional {
			w.modules[load.Module] = &visit{}
			if load.Optional {
				w.modules[load.Module].guard = unsure
			}
			w.open(load)
		}
	}
}

func (w *walker) loaderFor(name string) *Opener {
	return cmp.Or(w.loaders[topOf(name)], w.loaders[mainName])
}

func (w *walker) runImported(u unit, g guard) {
	isStandard := w.isStandard(u.file)
	if isStandard && w.standard != nil {
		w.runStandard(u.name, g)
		return
	}
	u.leads = w.entry != "" && path.Base(u.file) == path.Base(w.entry) && w.view.RealPath(u.file) == w.entry
	if !u.leads {
		if c := sources.Get(w.view, w.keyOf(u)); !c.acts && !w.runImports(c, u, g) {
			return
		}
	}
	if file, err := w.view.Text(u.file); err == nil {
		u.text = file
		w.runText(u, g)
	}
}

func (w *walker) open(load Load) {
	if shown.HasLogin(load.Path) {
		return
	}
	load.Span, load.Import, load.MayBeHidden = w.origin.Span, w.origin.Import, w.origin.MayBeHidden
	w.result.Loads = append(w.result.Loads, load)
}

// prepare allows for what a file does beside its steps.
func (w *walker) prepare(c *code, u unit) {
	isInstalled := !w.isOwn(u.file)
	if !isInstalled && u.file != "" && (u.leads || u.parent == "") && !slices.Contains(w.result.Sources, w.view.RealPath(u.file)) {
		w.result.Sources = append(w.result.Sources, w.view.RealPath(u.file))
	}
	w.global = w.global || c.setsFlags
	if c.isVague {
		w.openLibraries(c, u, isInstalled || c.guessed)
	}
	if c.isVague && !isInstalled {
		w.allowForHelper(c, u)
	}
	w.readAhead(c.steps, u)
}

func (w *walker) runSteps(steps []step, u unit, outer guard) {
	caller := w.origin
	changedByOthers := map[string]bool{}
	for _, s := range steps {
		if w.restarted {
			break
		}
		if slices.ContainsFunc(s.fallbackFor, func(name string) bool { return !w.isAbsent(name) }) || s.isUpsetBy(changedByOthers) {
			s.guard = unsure
		}
		w.origin = caller
		if u.text != nil && s.kind != importStep {
			w.origin.Site = u.text.Span(s.start, s.end)
		}
		if u.leads {
			w.origin.Span, w.origin.Import = u.text.Span(s.start, s.end), ""
		}
		from := len(w.changed)
		w.carryOut(s, u, outer)
		if s.kind == importStep || s.kind == callStep {
			for _, name := range w.changed[from:] {
				changedByOthers[name] = true
			}
		}
	}
	w.origin = caller
}

func (w *walker) runImport(s step, u unit, outer guard) {
	target, g := absolute(s.name, u.parent), s.within(outer)
	optional := s.caught&badImport != 0
	if optional {
		w.doubt(u.name, target, s.members)
	}
	if target == "" || optional && (outer.caught&badImport != 0 || !w.followOptional) {
		return
	}
	w.origin.MayBeHidden = w.mayHide
	if u.leads {
		w.origin.Import = target
	}
	if slices.Contains(writers, target) && !u.leads && w.isOwn(u.file) {
		w.mayBuild = true
	}
	v := w.load(target, g)
	if v == nil || v.folders == nil {
		return
	}
	for _, member := range s.members {
		if !slices.Contains(v.doubted, member) || optional {
			w.loadMember(v, target, member, u, g)
		}
	}
}

// loadMember imports what may be a submodule of a package.
func (w *walker) loadMember(of *visit, name, member string, u unit, g guard) {
	strays := len(w.result.Strays)
	isStray := w.load(name+"."+member, g) == nil && len(w.result.Strays) > strays
	if isStray && u.name != name && uses(w.view.Contents(of.file), member) {
		w.result.Strays = w.result.Strays[:strays] // the package may define the name itself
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
