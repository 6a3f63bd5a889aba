package python

// This file holds the calls and assignments that change what a program loads.

import (
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"ldlens/internal/machine"
	"ldlens/internal/platform"
)

// A world is what the files of one program share, and can change.
type world struct {
	view *machine.View
	dir  string // the working folder; "" if unknown
	// dirAssumed means that the program may as well be started from a folder above.
	dirAssumed bool
	// variables are those of the environment that are set, or may be. asked are the others that were looked up.
	variables map[string]value
	asked     []string
	// consulted are the variables that one file has read, and WorkingFolder if it has used that.
	consulted []string
	// mayWrite means that something ran which may make the files that are absent now.
	mayWrite bool
	// hasUnknownFolder means that a folder which is not known was put on sys.path.
	hasUnknownFolder bool
	installation     searchPath
	// patched are the modules and objects whose attributes other files have set.
	patched map[string]bool
	// constantsOf returns those of a module, for another that uses them. It may be nil.
	constantsOf func(module, user string) map[string]value
	// script and firstFolder are sys.argv[0] and sys.path[0].
	script, firstFolder value
}

// copy returns a world that can change without this one. A file is evaluated in a copy before
// its imports are followed, so its settings reach the program's world only as its steps are carried out.
func (w *world) copy() *world {
	copied := *w
	copied.variables, copied.asked = maps.Clone(w.variables), slices.Clip(w.asked)
	copied.consulted = nil
	return &copied
}

// learnFrom takes over the questions that a copy has asked, and its doubts.
func (w *world) learnFrom(other *world) {
	for _, name := range other.asked {
		if !slices.Contains(w.asked, name) {
			w.asked = append(w.asked, name)
		}
	}
	w.mayWrite, w.hasUnknownFolder = w.mayWrite || other.mayWrite, w.hasUnknownFolder || other.hasUnknownFolder
	if !w.firstFolder.same(other.firstFolder) {
		w.firstFolder = value{}
	}
}

func (w *world) consult(name string) {
	if !slices.Contains(w.consulted, name) {
		w.consulted = append(w.consulted, name)
	}
}

func (w *world) getenv(name, fallback value) value {
	key, known := name.known()
	if w == nil || !known {
		return value{}
	}
	w.consult(key)
	if found, isSet := w.variables[key]; isSet {
		return found
	}
	if !slices.Contains(w.asked, key) {
		w.asked = append(w.asked, strings.Clone(key))
	}
	if _, anyMayBeSet := w.variables[Unknown]; anyMayBeSet {
		return value{}
	}
	return fallback
}

// absolute returns the file that a path names. Where the working folder is only
// assumed, a folder above it, or the file's own, is taken if the path leads somewhere from there.
func (e *evaluator) absolute(v value) (string, bool) {
	name, known := v.known()
	if !known || !path.IsAbs(name) && e.dir == "" {
		return "", false
	}
	if rest, below := strings.CutPrefix(name, e.dir+"/"); below && v.fromDir {
		name = rest
	}
	if !path.IsAbs(name) {
		e.consult(WorkingFolder)
	}
	plain := machine.Join(e.dir, strings.TrimPrefix(name, "./"))
	if path.IsAbs(name) || !e.dirAssumed || e.view.Stat(plain).Exists() {
		return plain, true
	}
	for _, folder := range []string{path.Dir(e.file), e.dir} {
		for ; path.IsAbs(folder) && strings.Count(folder, "/") >= 2; folder = path.Dir(folder) {
			if other := machine.Join(folder, name); e.view.Stat(other).Exists() {
				return other, true
			}
		}
	}
	return plain, true
}

// CUDAExtension is the function with which setup.py describes a PyTorch extension that needs nvcc.
const CUDAExtension = "torch.utils.cpp_extension.CUDAExtension"

// writers are the modules whose functions may make files.
var writers = []string{"subprocess", "shutil", "urllib", "requests", "zipfile", "tarfile", "distutils", "setuptools", "sh", "invoke"}

// act carries out the call of another module's function.
func (e *evaluator) act(function string, args arguments) value {
	first := args.first()
	switch function {
	case "sys.exit", "exit", "quit", "os._exit", "SystemExit":
		status := args.get(0, "", value{kind: none})
		if failed, known := status.truth(); known && !failed {
			e.interrupt(quits)
		} else {
			e.interrupt(raises)
		}
	case "pytest.skip", "pytest.importorskip":
		e.interrupt(quits | goesOn)
	case "importlib.import_module", "import_module", "__import__":
		name, known := first.known()
		if from := args.get(1, "package", value{}); from.kind == text && from.isConstant() {
			name = absolute(name, from.text)
		}
		if known && firstWord(name) != "" {
			e.add(step{kind: importStep, name: strings.Clone(name)})
			return value{kind: reference, text: name}
		}
	}
	if e.world == nil {
		return value{}
	}
	switch function {
	case "ctypes.CDLL", "ctypes.PyDLL", "ctypes.cdll.LoadLibrary", "ctypes.pydll.LoadLibrary":
		mode := args.get(1, "mode", defaultMode)
		if args.get(2, "handle", value{kind: none}).kind != none && !args.spread {
			return value{} // the library is open already
		}
		return e.open(args.get(0, "name", value{}), mode, args)
	case "torch.ops.load_library", "torch.classes.load_library":
		e.open(e.pathFunction("realpath", first), defaultMode, args)
	case "tensorflow.load_op_library":
		e.open(first, defaultMode, args)
	case "numpy.ctypeslib.load_library":
		return e.openForNumpy(args)
	case "mmcv.utils.ext_loader.load_ext":
		if name, known := first.known(); known {
			e.add(step{kind: importStep, name: "mmcv." + name})
		}
	case "importlib.machinery.PathFinder.find_spec", "importlib.machinery.PathFinder().find_spec":
		return e.findSpec(first, args.get(1, "path", value{}))
	case "importlib.machinery.PathFinder":
		return value{kind: reference, text: function + "()"}
	case "cffi.FFI":
		return value{kind: reference, text: "ffi"}
	case "ffi.dlopen":
		if first.kind == text && !strings.Contains(first.text, "/") && !platform.IsLibraryName(first.text) {
			first = value{kind: reference, text: foundLibrary} // cffi falls back on find_library
		}
		e.open(first, args.get(1, "flags", defaultMode), args)
	case "sys.path.insert":
		e.addFolders(prependStep, args.get(1, "", value{}))
	case "sys.path.append":
		e.addFolders(appendStep, first)
	case "site.addsitedir":
		e.addFolders(appendStep, textOf(first.spelling()).from(first))
	case "sys.path.remove":
		folder, known := e.absolute(first)
		if !known {
			folder = Unknown
		}
		e.add(step{kind: removeStep, name: path.Clean(folder)})
	case "sys.path.pop":
		if first.kind == number && first.number == 0 {
			e.add(step{kind: removeStep})
		}
	case "sys.modules.setdefault":
		e.standIn(first)
	case "sys.modules.update":
		for pair := range slices.Chunk(first.items, 2) {
			e.standIn(pair[0])
		}
	case "os.execv", "os.execve", "os.execvp", "os.execvpe", "os.execl", "os.execle", "os.execlp", "os.execlpe":
		e.add(step{kind: restartStep})
	case "sys.path.extend":
		e.addFolders(appendStep, first.elements()...)
	case "sys.setdlopenflags":
		e.add(step{kind: flagsStep, lazy: first.kind != number || first.number&bindLazily != 0})
	case "os.putenv":
		e.setenv(first, args.get(1, "", value{}))
	case "os.environ.pop":
		e.setenv(first, value{})
	case "os.environ.setdefault":
		e.setenv(first, e.getenv(first, args.get(1, "", value{})))
	case "os.environ.update":
		e.updateEnvironment(args.get(0, "", value{kind: dict}), args)
	case "dotenv.load_dotenv":
		e.setenv(value{}, value{})
	case "os.chdir":
		e.dir, _ = e.absolute(first)
		e.dirAssumed = false
		if !e.view.Stat(e.dir).IsFolder() || e.now.indent > 0 {
			e.dir = ""
		}
		e.add(step{kind: chdirStep, name: e.dir})
	case "os.system", "os.popen", "subprocess.run", "subprocess.call", "subprocess.check_call", "subprocess.Popen":
		e.runShell(first)
	case "os.symlink", "os.link", "os.rename", "os.replace":
		e.mayWrite = true
	case "open":
		e.mayWrite = e.mayWrite || strings.Contains(args.get(1, "mode", textOf("r")).spelling(), "wb")
	case swigHelper:
		e.add(step{kind: importStep, name: strings.TrimPrefix(e.parent+"._"+lastName(e.name), ".")})
	case CUDAExtension:
		e.add(step{kind: callStep, name: function, start: args.start, end: args.end})
	default:
		if strings.Contains(function, ".") {
			e.add(step{kind: callStep, name: function, args: &args, start: args.start, end: args.end})
		}
		e.mayWrite = e.mayWrite || slices.Contains(writers, topOf(function))
		e.guessed = e.guessed || slices.Contains(openers, lastName(function)+"(")
		if module, name := splitName(function); module != "" && name != "" && unicode.IsUpper(rune(name[0])) {
			return value{kind: reference, text: instanceName(function, args.start)}
		}
	}
	return value{}
}

// findSpec returns the description of the extension that one folder holds under a name, or None.
func (e *evaluator) findSpec(module, folders value) value {
	name, isNamed := module.known()
	if !isNamed || folders.kind != list || len(folders.items) != 1 {
		return value{}
	}
	folder, isLocated := e.absolute(folders.items[0])
	if !isLocated {
		return value{}
	}
	found, exists := e.installation.find(e.view, []string{folder}, name)
	if !exists {
		return value{kind: none}
	}
	e.work++
	spec := value{kind: instance, number: 1, text: strconv.Itoa(e.work) + ".", items: []value{{}}}
	e.names.set(spec.text+"origin", textOf(found.file))
	return spec
}

var defaultMode = value{kind: number}

// open notes a call of dlopen, and returns ctypes' handle.
func (e *evaluator) open(argument, mode value, args arguments) value {
	name, known := argument.known()
	if known && strings.Contains(name, "/") {
		var absolute string
		absolute, known = e.absolute(argument)
		// The path stays as it is written unless the program has moved, or is taken to start elsewhere.
		if e.view.Stat(absolute).Exists() || !e.dirAssumed {
			name = absolute
		}
	}
	if !known && argument.kind != none {
		e.isBlind = e.isBlind || !argument.is(foundLibrary) && strings.HasPrefix(path.Base(argument.spelling()), Unknown)
		e.guess()
		return value{}
	}
	e.settled[e.now.start] = true
	if argument.kind == none && name != "" {
		return value{kind: absentLibrary}
	}
	if name == "" {
		return value{}
	}
	opening := step{kind: openStep, name: name, start: args.start, end: args.end}
	opening.global = mode.kind != number || mode.number&e.system.global != 0
	opening.lazy = mode.kind != number || mode.number&bindLazily != 0
	if absolute, _ := e.absolute(textOf(name)); e.mayWrite && !e.view.Stat(absolute).Exists() {
		opening.guard = unsure
	}
	e.add(opening)
	return value{kind: library, text: name}
}

// guess notes the opening of a library whose path is not known, by the names of libraries that the present
// function was given. PyTorch looks for NVIDIA's in that way. A handler is left out, as it runs only after a failure.
func (e *evaluator) guess() {
	e.guessed = true
	if e.frame == nil || e.inHandler > 0 {
		return
	}
	e.work += len(e.names.values) / 8
	for _, key := range slices.Sorted(maps.Keys(e.names.values)) {
		name, known := e.names.values[key].known()
		isLibrary := known && strings.HasPrefix(name, "lib") && !strings.Contains(name, "/") && strings.Contains(name, ".so")
		if isLibrary && strings.HasPrefix(key, e.frame.prefix) {
			e.add(step{kind: guessStep, name: name, guard: unsure})
		}
	}
}

// openForNumpy opens a library by its name and folder, as numpy.ctypeslib does.
func (e *evaluator) openForNumpy(args arguments) value {
	name, folder := args.get(0, "libname", value{}), e.pathFunction("abspath", args.get(1, "loader_path", value{}))
	if isFolder, _ := e.pathFunction("isdir", folder).truth(); !isFolder {
		folder = e.pathFunction("dirname", folder)
	}
	file := joined(folder, name)
	if !platform.IsLibraryName(file.text) {
		file = sum(file, textOf(e.view.System().LibrarySuffix))
	}
	exists, _ := e.pathFunction("exists", file).truth()
	if !exists && e.view.Glob(machine.EscapeGlob(joined(folder, name).text)+".*") != nil {
		file = value{} // it tries other endings too
	}
	return e.open(file, defaultMode, args)
}

func (e *evaluator) addFolders(kind stepKind, folders ...value) {
	if kind == prependStep {
		e.firstFolder = value{}
	}
	for _, folder := range folders {
		// The import system passes over an entry that is not a string, such as a Path.
		name, known := e.absolute(folder)
		isUnknown := !known && !folder.is("sys.path")
		if known && folder.kind == text {
			e.add(step{kind: kind, name: path.Clean(name)})
		} else if isUnknown && kind == prependStep {
			e.add(step{kind: kind, name: Unknown})
		}
		e.hasUnknownFolder = e.hasUnknownFolder || isUnknown
	}
}

// setSearchPath carries out the assignment of a list to sys.path.
func (e *evaluator) setSearchPath(folders []value) {
	old := slices.IndexFunc(folders, func(folder value) bool { return folder.is("sys.path") })
	if old < 0 {
		old = len(folders)
	}
	for _, folder := range slices.Backward(folders[:old]) {
		e.addFolders(prependStep, folder)
	}
	e.addFolders(appendStep, folders[old:]...)
}

func (e *evaluator) setenv(name, to value) {
	key, known := name.known()
	if !known {
		key = Unknown
	}
	// The assignment may stand in a branch, so only one at the top of a file gives a value.
	e.variables[key] = value{}
	if e.now.indent == 0 {
		e.variables[key] = textOf(to.spelling())
	}
	e.add(step{kind: setStep, name: key, text: to.spelling(), members: e.foldersIn(to.spelling())})
}

func (e *evaluator) updateEnvironment(settings value, args arguments) {
	if settings.kind != dict {
		e.setenv(value{}, value{})
		settings.items = nil
	}
	for pair := range slices.Chunk(settings.items, 2) {
		e.setenv(pair[0], pair[1])
	}
	for _, name := range slices.Sorted(maps.Keys(args.named)) {
		e.setenv(textOf(name), args.named[name])
	}
}

// foldersIn returns the entries of a search path that are known.
func (e *evaluator) foldersIn(list string) (folders []string) {
	for entry := range strings.SplitSeq(list, ":") {
		if folder, known := e.absolute(textOf(entry)); known && entry != "" && entry[0] != '$' {
			folders = append(folders, path.Clean(folder))
		}
	}
	return folders
}

// runShell notes a command that the program runs. A lone export does nothing, which the author may not know.
func (e *evaluator) runShell(command value) {
	words := strings.Fields(command.text)
	if command.kind != text || len(words) != 2 || words[0] != "export" {
		e.mayWrite = true
		return
	}
	name, list, _ := strings.Cut(words[1], "=")
	e.add(step{kind: exportStep, name: name, members: e.foldersIn(strings.Trim(list, `"'`))})
}

// store carries out an assignment to an item.
func (e *evaluator) store(target, key []token, to value) {
	switch container := e.expression(target); {
	case container.is("os.environ"):
		e.setenv(e.expression(key), to)
	case container.is("sys.path"):
		e.setSearchPath(to.elements())
	case container.is("sys.modules"):
		e.standIn(e.expression(key))
	case container.kind == list || container.kind == dict:
		e.alter(target, container, value{})
	}
}

// alter notes that a list or a dict is changed in place. What its other names then hold is not known.
func (e *evaluator) alter(target []token, container, to value) {
	e.work += len(e.names.values) / 8
	for name, other := range e.names.values {
		if other.kind == container.kind && other.start == container.start {
			e.names.set(name, value{})
		}
	}
	e.assign(target, to)
}

// standIn notes that the program puts something in sys.modules under a name.
func (e *evaluator) standIn(module value) {
	if name, known := module.known(); known {
		e.add(step{kind: stubStep, name: name})
	}
}

func (e *evaluator) setAttribute(of value, name string, to value) {
	switch {
	case of.is("sys") && name == "path":
		if !slices.ContainsFunc(to.items, func(folder value) bool { return folder.is("sys.path") }) {
			e.add(step{kind: removeStep, name: Unknown})
		}
		e.setSearchPath(to.elements())
	case of.kind == class || of.kind == instance:
		e.names.set(of.text+name, to)
	case of.kind == reference:
		e.add(step{kind: patchStep, name: of.text})
		e.names.set(of.text+"."+name, portable(to))
	case of.kind == library:
		e.names.set(of.text+" "+name, to)
	}
}
