package python

import (
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"ldlens/internal/machine"
	"ldlens/internal/platform"
)

// This file holds the calls that open a library, or find one.

// callOpener carries out such a call, and reports whether the function is one. Each product has a case.
func (e *evaluator) callOpener(function string, args arguments) (result value, isOpener bool) {
	first := args.first()
	switch function {
	case "ctypes.CDLL", "ctypes.PyDLL", "ctypes.cdll.LoadLibrary", "ctypes.pydll.LoadLibrary":
		if _, isOpenAlready := args.named["handle"]; !isOpenAlready {
			result = e.open(args.get(0, "name", value{}), args.get(1, "mode", defaultMode), args)
		}
	case "cffi.FFI":
		result = referenceTo("ffi")
	case "ffi.dlopen":
		if first.kind == text && !strings.Contains(first.text, "/") && !platform.IsLibraryName(first.text) {
			first = referenceTo(foundLibrary) // cffi falls back on find_library
		}
		e.open(first, args.get(1, "flags", defaultMode), args)
	case "numpy.ctypeslib.load_library":
		result = e.openForNumpy(args)
	case "torch.ops.load_library", "torch.classes.load_library":
		e.open(e.pathFunction("realpath", first), defaultMode, args)
	case "tensorflow.load_op_library":
		e.open(first, defaultMode, args)
	case "mmcv.utils.ext_loader.load_ext":
		if name, known := first.known(); known {
			e.add(step{kind: importStep, name: "mmcv." + name})
		}
	case swigHelper:
		e.add(step{kind: importStep, name: strings.TrimPrefix(e.parent+"._"+lastName(e.name), ".")})
	case "importlib.machinery.PathFinder":
		result = referenceTo(function + "()")
	case "importlib.machinery.PathFinder.find_spec", "importlib.machinery.PathFinder().find_spec":
		result = e.findSpec(first, args.get(1, "path", value{}))
	default:
		return value{}, false
	}
	return result, true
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
