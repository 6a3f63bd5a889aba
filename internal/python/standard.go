package python

// This file is what is known of Python's own library: its constants, strings and paths.

import (
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"ldlens/internal/machine"
	"ldlens/internal/object"
	"ldlens/internal/platform"
)

// A system is what a program is told of its machine.
type system struct {
	kernel, processor, version string
	global, local              int // RTLD_GLOBAL and RTLD_LOCAL
}

const (
	bindLazily = 1 // RTLD_LAZY
	bindNow    = 2
)

func systemOf(view *machine.View, version string) system {
	row := view.System()
	if view.OS == platform.MacOS {
		// The processor depends on the interpreter, which may run under Rosetta.
		return system{kernel: row.Kernel, processor: Unknown, version: version, global: 0x8, local: 0x4}
	}
	return system{kernel: row.Kernel, processor: row.Processor(view.Arch), version: version, global: 0x100}
}

// fixedValues are the references that have the same value in every program.
var fixedValues = map[string]value{
	"None": {kind: none}, "True": yes, "False": no, "TYPE_CHECKING": no, "typing.TYPE_CHECKING": no, "t.TYPE_CHECKING": no,
	"__NUMPY_SETUP__": no, "__SCIPY_SETUP__": no, "__SKLEARN_SETUP__": no,
	"os.name": textOf("posix"), "sys.implementation.name": textOf("cpython"),
	"os.sep": textOf("/"), "os.path.sep": textOf("/"), "os.pathsep": textOf(":"), "os.path.pathsep": textOf(":"),
	"os.pardir": textOf(".."), "os.path.pardir": textOf(".."), "os.curdir": textOf("."), "os.path.curdir": textOf("."),
	"ctypes.DEFAULT_MODE": defaultMode, "os.RTLD_LAZY": numberOf(bindLazily), "os.RTLD_NOW": numberOf(bindNow),
}

// constant returns the value of a reference whose value is known, and any other value as it is.
func (e *evaluator) constant(v value) value {
	if v.kind != reference {
		return v
	}
	if fixed, isFixed := fixedValues[v.text]; isFixed {
		return fixed
	}
	switch v.text {
	case "__name__":
		return textOf(e.name)
	case "__package__":
		if e.name == mainName && e.parent == "" {
			return value{kind: none}
		}
		return textOf(e.parent)
	case "sys.version_info":
		return versionInfo(e.system.version)
	case "sys.prefix":
		if e.world != nil && e.installation.prefix != "" {
			return textOf(e.installation.prefix)
		}
	case "__file__":
		if e.file != "" {
			return textOf(e.file)
		}
	case "sys.platform":
		return textOf(strings.ToLower(e.system.kernel))
	case "os.RTLD_GLOBAL", "ctypes.RTLD_GLOBAL":
		return numberOf(e.system.global)
	case "os.RTLD_LOCAL", "ctypes.RTLD_LOCAL":
		return numberOf(e.system.local)
	}
	if module, name := splitName(v.text); isConstantName(name) {
		if constant, found := e.constantsIn(module)[name]; found {
			return constant
		}
	}
	return v
}

// pointerBits returns the width of the interpreter's pointers, which need not be the machine's.
func (e *evaluator) pointerBits() value {
	if e.world == nil {
		return value{}
	}
	binary, err := object.Open(e.view, e.installation.program)
	if err != nil {
		return value{}
	}
	return numberOf(binary.Slices[0].Bits)
}

// versionInfo returns sys.version_info for a version such as 3.12. Its further items are not known.
func versionInfo(version string) value {
	var major, minor int
	if _, err := fmt.Sscanf(version, "%d.%d", &major, &minor); err != nil {
		return value{}
	}
	return listOf([]value{{kind: number, number: major}, {kind: number, number: minor}, {}, {}, {}})
}

// tupleFields give the places of the named items of sys.version_info and of uname.
var tupleFields = map[string]int{"major": 0, "minor": 1, "sysname": 0, "system": 0, "machine": 4}

func (e *evaluator) attribute(of value, name string) value {
	switch of.kind {
	case reference:
		if len(of.text) > maxText {
			return value{}
		}
		if set, isSet := e.names.values[of.text+"."+name]; isSet {
			return set
		}
		return e.constant(referenceTo(of.text + "." + name))
	case pathObject:
		return pathAttribute(of, name).from(of)
	case list:
		if i, isField := tupleFields[name]; isField && i < len(of.items) {
			return of.items[i]
		}
	case class:
		return e.names.values[of.text+name]
	case instance:
		if own, found := e.names.values[of.text+name]; found {
			return own
		}
		inherited := e.attribute(of.items[0], name)
		if inherited.kind == callable {
			inherited.items = []value{of}
		}
		return inherited
	case absentLibrary:
		if name[0] != '_' && !e.interpreterMayDefine(name) {
			e.interrupt(raises)
		}
	case library:
		if _, assigned := e.names.values[of.text+" "+name]; !assigned && name[0] != '_' {
			e.add(step{kind: symbolStep, name: of.text, members: []string{name}})
		}
	}
	return value{}
}

func pathAttribute(of value, name string) value {
	switch {
	case !of.isConstant():
	case name == "parent":
		return pathOf(folderOf(of.text))
	case name == "name":
		return textOf(path.Base(of.text))
	case name == "parents":
		var parents []value
		for folder := of.text; folder != "/" && folder != "."; folder = parents[len(parents)-1].text {
			parents = append(parents, pathOf(folderOf(folder)))
		}
		return listOf(parents)
	}
	return value{}
}

// method calls a method of a string, a path, a list or a dict. The receiver is how that was written.
func (e *evaluator) method(receiver []token, of value, name string, args arguments) value {
	switch {
	case of.kind == text:
		return textMethod(of, name, args)
	case of.kind == pathObject:
		return e.pathMethod(of, name, args)
	case of.kind == dict && name == "get":
		return of.lookUp(args.first(), args.get(1, "", value{kind: none}))
	case of.kind == list && name == "append":
		e.alter(receiver, of, listOf(append(slices.Clip(of.items), args.first())))
	case of.kind == list && name == "extend":
		e.alter(receiver, of, sum(of, args.first()))
	default:
		e.alter(receiver, of, value{}) // the call may change it
	}
	return value{}
}

func textMethod(of value, name string, args arguments) value {
	first := args.first()
	switch {
	case name == "format":
		for _, key := range slices.Sorted(maps.Keys(args.named)) {
			of = replaced(of, "{"+key+"}", args.named[key]).from(of, args.named[key])
		}
		if of.kind == text {
			return filled(of, args.positional, "{}")
		}
	case name == "replace" && len(args.positional) == 2 && of.isConstant() && first.kind == text && first.isConstant():
		return replaced(of, first.text, args.positional[1])
	case name == "join" && first.kind == list:
		var parts []string
		for _, item := range first.items {
			parts = append(parts, item.spelling())
		}
		return textOf(strings.Join(parts, of.text)).from(first.items...)
	case name == "encode" || name == "decode":
		return of
	case name == "lower":
		return textOf(strings.ToLower(of.text))
	case name == "startswith":
		starts := func(item value) bool { return strings.HasPrefix(of.text, item.text) }
		isOpen := func(item value) bool { return !item.isConstant() }
		return boolean(slices.ContainsFunc(first.elements(), starts), of.isConstant() && !slices.ContainsFunc(first.elements(), isOpen))
	case name == "endswith":
		return boolean(strings.HasSuffix(of.text, first.text), of.isConstant() && first.isConstant())
	}
	return value{}
}

// replaced is str.replace.
func replaced(of value, old string, by value) value {
	if of.kind != text || strings.Count(of.text, old)*len(by.spelling()) > maxText {
		return value{}
	}
	return textOf(strings.ReplaceAll(of.text, old, by.spelling()))
}

// pathFunctions are the functions of os.path that do what methods of a path do.
var pathFunctions = map[string]string{
	"resolve": "realpath", "absolute": "abspath", "expanduser": "expanduser", "exists": "exists", "is_file": "isfile", "is_dir": "isdir",
}

func (e *evaluator) pathMethod(of value, name string, args arguments) value {
	var result value
	switch {
	case args.spread:
	case slices.Contains([]string{"write_bytes", "symlink_to", "hardlink_to", "rename", "replace"}, name) && e.world != nil:
		e.mayWrite = true
	case name == "as_posix" || name == "__str__":
		return textOf(of.text)
	case name == "joinpath":
		result = joined(slices.Concat([]value{of}, args.positional)...)
	case name == "with_suffix" && of.isConstant():
		result = sum(textOf(strings.TrimSuffix(of.text, path.Ext(of.text))), args.first())
	case name == "with_name":
		result = joined(pathAttribute(of, "parent"), args.first())
	default:
		result = e.pathFunction(pathFunctions[name], of)
	}
	if result.kind == text {
		return pathOf(result.text).from(result)
	}
	return result
}

// pathFunction calls a function of os.path that takes one path.
func (e *evaluator) pathFunction(function string, argument value) value {
	name, known := argument.known()
	if !known || e.world == nil {
		return value{}
	}
	absolute, located := e.absolute(argument)
	folder, leaf := path.Split(name)
	switch function {
	case "dirname":
		return textOf(folderOf(name))
	case "basename":
		return textOf(leaf)
	case "split":
		return listOf([]value{textOf(folderOf(folder)), textOf(leaf)})
	case "splitext":
		return listOf([]value{textOf(strings.TrimSuffix(name, path.Ext(name))), textOf(path.Ext(name))})
	case "expandvars":
		return textOf(os.Expand(name, func(variable string) string { return e.getenv(textOf(variable), value{}).spelling() }))
	case "normpath":
		return textOf(path.Clean(name))
	case "expanduser":
		if rest, inHome := strings.CutPrefix(name, "~/"); inHome {
			return joined(e.getenv(textOf("HOME"), value{}), textOf(rest))
		}
		return textOf(strings.Replace(name, "~", Unknown, 1))
	case "abspath", "realpath":
		if located && function == "realpath" {
			absolute = e.view.RealPath(absolute)
		}
		if located {
			return value{kind: text, text: path.Clean(absolute), fromDir: !path.IsAbs(name)}
		}
	case "exists", "isfile", "isdir":
		info := e.view.Stat(absolute)
		holds := function == "exists" && info.Exists() || function == "isfile" && info.IsFile() || function == "isdir" && info.IsFolder()
		return boolean(holds, located && (info.Exists() || !e.mayWrite))
	}
	return value{}
}

// glob returns the files of a pattern if there is at most one. The order of several is not known.
func (e *evaluator) glob(pattern value) value {
	text, known := pattern.known()
	isPlain := known && path.IsAbs(text) && !strings.HasSuffix(text, "/") && !strings.Contains(text, "**") && !strings.Contains(text, "[")
	if !isPlain || e.world == nil || e.mayWrite {
		return value{}
	}
	files := e.view.Glob(text)
	switch len(files) {
	case 0:
		return listOf(nil)
	case 1:
		return listOf([]value{textOf(files[0])})
	}
	return value{}
}

// call works out the call of a function or a class.
func (e *evaluator) call(callee value, args arguments) value {
	switch callee.kind {
	case callable:
		return e.callOwn(callee, args)
	case class:
		return e.construct(callee, args)
	case reference:
		if e.watch != nil {
			e.watch(callee.text, args)
		}
		return e.callLibrary(callee.text, args).from(args.positional...)
	}
	if e.world != nil && uses(e.now.text, openers...) && !e.settled[e.now.start] {
		e.guessed = true // as in ffi.dlopen, on an object that is not known
	}
	return value{}
}

func (e *evaluator) callLibrary(function string, args arguments) value {
	first := args.first()
	switch function {
	case "platform.system":
		return textOf(e.system.kernel)
	case "platform.machine":
		return textOf(e.system.processor)
	case "platform.uname", "os.uname":
		return listOf([]value{textOf(e.system.kernel), {}, {}, {}, textOf(e.system.processor)})
	case "platform.architecture":
		return listOf([]value{sum(e.pointerBits(), textOf("bit")), {}})
	case "struct.calcsize":
		if bits := e.pointerBits(); first.text == "P" && bits.kind == number {
			return numberOf(bits.number / 8)
		}
	case "platform.python_implementation":
		return textOf("CPython")
	case "getattr", "hasattr":
		// Only a frozen program has these, and it has no Python file to check.
		if name := args.get(1, "", value{}).text; first.is("sys") && (name == "frozen" || name == "_MEIPASS") {
			return args.get(2, "", boolean(false, function == "hasattr"))
		}
	case "list", "tuple":
		if first.kind == list {
			return listOf(first.items)
		}
	case "glob.glob":
		return e.glob(first)
	case "sys.getdlopenflags":
		return numberOf(bindNow)
	case "str", "os.fspath", "os.fsencode":
		return textOf(first.spelling())
	case "os.getenv", "os.environ.get":
		return e.getenv(first, args.get(1, "default", value{kind: none}))
	case "ctypes.util.find_library":
		return e.findLibrary(args)
	case "inspect.currentframe":
		return referenceTo(function)
	case "inspect.getfile", "inspect.getsourcefile":
		if first.is("inspect.currentframe") || args.hasLambda {
			return e.constant(referenceTo("__file__"))
		}
	case "os.getcwd":
		return e.pathFunction("abspath", textOf("."))
	case "pathlib.Path.cwd":
		return e.pathMethod(pathOf("."), "absolute", args)
	case "pathlib.Path.home":
		return pathOf(e.getenv(textOf("HOME"), value{}).spelling())
	case "os.path.join", "pathlib.Path", "pathlib.PosixPath", "pathlib.PurePath":
		whole := joined(args.positional...)
		switch {
		case args.spread:
			return value{}
		case function == "os.path.join":
			return whole
		}
		return pathOf(whole.spelling())
	}
	if name, isPathFunction := strings.CutPrefix(function, "os.path."); isPathFunction {
		return e.pathFunction(name, first)
	}
	return e.act(function, args)
}
