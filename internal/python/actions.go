package python

// This file holds the calls and assignments that change what a program loads.

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode"
)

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
			return referenceTo(name)
		}
	}
	if e.world == nil {
		return value{}
	}
	if result, isOpener := e.callOpener(function, args); isOpener {
		return result
	}
	switch function {
	case "sys.path.insert":
		e.addFolders(prependStep, args.get(1, "", value{}))
	case "sys.path.append":
		e.addFolders(appendStep, first)
	case "sys.path.extend":
		e.addFolders(appendStep, first.elements()...)
	case "site.addsitedir":
		e.addFolders(appendStep, textOf(first.spelling()).from(first))
	case "sys.path.remove":
		folder, _ := e.absolute(first)
		e.add(step{kind: removeStep, name: path.Clean(cmp.Or(folder, Unknown))})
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
	case CUDAExtension:
		e.add(step{kind: callStep, name: function, start: args.start, end: args.end})
	default:
		if strings.Contains(function, ".") {
			e.add(step{kind: callStep, name: function, args: &args, start: args.start, end: args.end})
		}
		e.mayWrite = e.mayWrite || slices.Contains(writers, topOf(function))
		e.guessed = e.guessed || slices.Contains(openers, lastName(function)+"(")
		if module, name := splitName(function); module != "" && name != "" && unicode.IsUpper(rune(name[0])) {
			return referenceTo(instanceName(function, args.start))
		}
	}
	return value{}
}

func (e *evaluator) addFolders(kind stepKind, folders ...value) {
	if kind == prependStep {
		e.firstFolder, e.hasPrepended = value{}, true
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
	container := e.expression(target)
	switch {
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
