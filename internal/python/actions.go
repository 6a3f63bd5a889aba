package python

// This file holds the calls and assignments that change what a program loads.

import (
	"maps"
	"path"
	"slices"
	"strings"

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
	// mayWrite means that something ran which may make the files that are absent now.
	mayWrite bool
}

func (w *world) getenv(name, fallback value) value {
	key, known := name.known()
	if w == nil || !known {
		return value{}
	}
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
	case "sys.exit", "exit", "quit", "os._exit":
		status := args.get(0, "", value{kind: none})
		if failed, known := status.truth(); known && !failed {
			e.interrupt(quits)
		} else {
			e.interrupt(raises)
		}
	case "pytest.skip", "pytest.importorskip":
		e.interrupt(quits | goesOn)
	case "importlib.import_module", "__import__":
		if name, known := first.known(); known && firstWord(name) != "" {
			e.add(step{kind: importStep, name: name})
			return value{kind: reference, text: name}
		}
	}
	if e.world == nil {
		return value{}
	}
	switch function {
	case "ctypes.CDLL", "ctypes.PyDLL", "ctypes.cdll.LoadLibrary", "ctypes.pydll.LoadLibrary":
		mode := args.get(1, "mode", value{kind: number})
		return e.open(args.get(0, "name", value{}), mode.kind != number || mode.number&e.system.global != 0, args)
	case "torch.ops.load_library", "torch.classes.load_library":
		e.open(e.pathFunction("realpath", first), false, args)
	case "tensorflow.load_op_library":
		e.open(first, false, args)
	case "numpy.ctypeslib.load_library":
		return e.openForNumpy(args)
	case "cffi.FFI":
		return value{kind: reference, text: "ffi"}
	case "ffi.dlopen":
		if !strings.Contains(first.text, "/") {
			first = value{} // cffi tries other names too
		}
		e.open(first, len(args.positional) > 1, args)
	case "sys.path.insert":
		e.addFolders(prependStep, args.get(1, "", value{}))
	case "sys.path.append", "site.addsitedir":
		e.addFolders(appendStep, first)
	case "sys.path.extend":
		e.addFolders(appendStep, first.items...)
	case "sys.setdlopenflags":
		e.add(step{kind: flagsStep, lazy: first.kind != number || first.number&bindLazily != 0})
	case "os.putenv":
		e.setenv(first, args.get(1, "", value{}))
	case "os.environ.setdefault":
		e.setenv(first, e.getenv(first, args.get(1, "", value{})))
	case "os.environ.update", "dotenv.load_dotenv":
		e.updateEnvironment(first, args)
	case "os.chdir":
		e.dir, _ = e.absolute(first)
		e.dirAssumed = false
		if !e.view.Stat(e.dir).IsFolder() || e.now.indent > 0 {
			e.dir = ""
		}
	case "os.system", "subprocess.run", "subprocess.call", "subprocess.check_call", "subprocess.Popen":
		e.runShell(first)
	case CUDAExtension:
		e.add(step{kind: callStep, name: function, start: args.start, end: args.end})
	default:
		e.mayWrite = e.mayWrite || slices.Contains(writers, topOf(function))
		e.guessed = e.guessed || slices.Contains(openers, lastName(function)+"(")
	}
	return value{}
}

// open notes a call of dlopen, and returns ctypes' handle.
func (e *evaluator) open(argument value, global bool, args arguments) value {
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
		e.guess()
		return value{}
	}
	e.settled[e.now.start] = true
	if name == "" {
		return value{}
	}
	opening := step{kind: openStep, name: name, global: global, start: args.start, end: args.end}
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
	e.work += len(e.names) / 8
	for _, key := range slices.Sorted(maps.Keys(e.names)) {
		name, known := e.names[key].known()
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
	if exists, _ := e.pathFunction("exists", file).truth(); !exists {
		file = value{} // it tries other endings too
	}
	return e.open(file, false, args)
}

func (e *evaluator) addFolders(kind stepKind, folders ...value) {
	for _, folder := range folders {
		if name, known := e.absolute(folder); known {
			e.add(step{kind: kind, name: path.Clean(name)})
		}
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
	e.add(step{kind: setStep, name: key, members: e.foldersIn(to.spelling())})
}

func (e *evaluator) updateEnvironment(settings value, args arguments) {
	if settings.kind != dict {
		e.variables[Unknown] = value{}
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
		e.setSearchPath(to.items)
	case container.is("sys.modules"):
		if name, known := e.expression(key).known(); known {
			e.add(step{kind: stubStep, name: name})
		}
	case container.kind == list || container.kind == dict:
		e.assign(target, value{})
	}
}

func (e *evaluator) setAttribute(of value, name string, to value) {
	switch {
	case of.is("sys") && name == "path":
		e.setSearchPath(to.items)
	case of.kind == class || of.kind == object:
		e.names[of.text+name] = to
	case of.kind == library:
		e.names[of.text+" "+name] = to
	}
}
