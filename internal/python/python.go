// Package python finds the native code that a Python program opens as it starts.
//
// Invariant: a load is required only if the program cannot get past its imports
// without it. Whatever may not run, or may fail unnoticed, is optional.
package python

import (
	"maps"
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/machine"
	"ldlens/internal/parallel"
	"ldlens/internal/source"
)

// A Program is what an interpreter is asked to run: a File, a Module, Code or Tests.
type Program struct {
	Interpreter
	File, Module, Code string
	// Tests are the test files that pytest imports, one to a line.
	Tests string
	// Folder is searched first: the file's own, or the working folder. It is "" if there is none.
	Folder string
	// Dir is the working folder, or "". DirAssumed means that it may as well be one above.
	Dir        string
	DirAssumed bool
	// Entry is the real path of the file that is checked, if it is Python's. Spans are in it where they can be.
	Entry string
	// Optional follows the imports that the program can do without as well.
	Optional bool

	variables string // those that it reads, as NAME=VALUE, each ended by variableEnd
}

const variableEnd = "\x01"

// A Run is what a program does as it starts. It is shared, and must not be changed.
type Run struct {
	Loads []Load
	// Strays are the required modules that are there only for another Python.
	Strays []Stray
	// Lookups are the symbols that it cannot do without, in libraries that ctypes has opened.
	Lookups []Lookup
	// Settings are its changes to the environment and to sys.path. None of them reaches the loader.
	Settings []Setting
	// Calls are the places where it is sure to call CUDAExtension, if PyTorch is installed.
	Calls []source.Span
	// Sources are the files that it runs, apart from the modules of packages.
	Sources []string
	// Packages are the top-level packages that it imports, with their folders, or the files of lone modules.
	Packages map[string]string
	Folders  []string // those on sys.path at its end
	Version  string   // the interpreter's, as in "3.12"; "" if unknown

	asked []string
}

// Sets reports whether the program may set a variable in os.environ. Of the files that
// it imports, only those are read for this that open libraries or name one of heededVariables.
func (r *Run) Sets(name string) bool {
	return r != nil && slices.ContainsFunc(r.Settings, func(s Setting) bool { return !s.InShell && (s.Variable == name || s.Variable == Unknown) })
}

// Placed returns a copy of the run with each Span, and each Site that there is, put through a function.
func (r *Run) Placed(place func(source.Span) source.Span) *Run {
	placed := *r
	placed.Loads, placed.Strays, placed.Lookups = slices.Clone(r.Loads), slices.Clone(r.Strays), slices.Clone(r.Lookups)
	placed.Settings, placed.Calls = slices.Clone(r.Settings), slices.Clone(r.Calls)
	move := func(origin *Origin) {
		origin.Span = place(origin.Span)
		if origin.Site.Valid() {
			origin.Site = place(origin.Site)
		}
	}
	for i := range r.Loads {
		move(&placed.Loads[i].Origin)
	}
	for i := range r.Strays {
		move(&placed.Strays[i].Origin)
	}
	for i := range r.Lookups {
		move(&placed.Lookups[i].Origin)
	}
	for i := range r.Settings {
		move(&placed.Settings[i].Origin)
	}
	for i, call := range r.Calls {
		placed.Calls[i] = place(call)
	}
	return &placed
}

// An Origin is what leads a program to do something.
type Origin struct {
	// Span is the import or the call in the program's own file. For Code, that file has no path.
	Span source.Span
	// Import is the module that Span names, or "" for a call.
	Import string
	// Site is the call itself, if it is one. It may be in any file.
	Site source.Span
	// MayBeHidden means that a folder which is not known comes first on sys.path, and may hold another copy of what is imported.
	MayBeHidden bool
}

// A Load is one call of dlopen.
type Load struct {
	Origin
	Path         string // or a bare name
	Module       string // "" for a library that the code opens itself
	Optional     bool
	Global, Lazy bool
	// Choice, if it is not "", is shared by optional loads of which the program needs one.
	Choice string
	// Loader is the load's package, if by then it has opened libraries that are not known.
	Loader *Opener
}

// A Stray is an extension that the interpreter passes over, since its name has the tag of another.
type Stray struct {
	Origin
	Module, Path string
}

// A Lookup is the use of a symbol of the library that was opened under a name.
type Lookup struct {
	Origin
	Library, Symbol string
}

// A Setting names some folders too late, or to no purpose.
type Setting struct {
	Origin
	Variable string // or SearchPath, or WorkingFolder
	Value    string // with Unknown for any part that is not known
	Folders  []string
	// InShell means that it is made in a shell that ends at once.
	InShell bool
	IsSure  bool // every run makes it
}

// The Variable of a change to the path for modules, and to the working folder.
const (
	SearchPath    = "sys.path"
	WorkingFolder = "os.chdir"
)

// Getenv returns a variable as Python finds it. One that nothing was seen to set is taken to be unset.
func Getenv(environment env.Env, name string) (env.Value, env.Truth) {
	if _, seen := environment.Lookup(name); !seen && !environment.Open() {
		return nil, env.No
	}
	return environment.Passed(name)
}

// Follow returns what a program does under an environment.
func Follow(view *machine.View, program Program, environment env.Env) *Run {
	// Few programs read a variable that is set, so most share one result whatever the environment.
	const maxRounds = 4
	for round := 1; ; round++ {
		run, before := runs.Get(view, program), program.variables
		for _, name := range run.asked {
			passed, set := Getenv(environment, name)
			if text, known := passed.Known(); set == env.Yes && known {
				program.variables += name + "=" + text + variableEnd
			} else if set != env.No {
				program.variables += name + variableEnd
			}
		}
		if program.variables == before {
			return run
		}
		if round >= maxRounds {
			program.variables += Unknown + variableEnd
			return runs.Get(view, program)
		}
	}
}

var runs = machine.NewMemo(func(view *machine.View, program Program) *Run {
	w := newWalker(view, program)
	w.scout = &parallel.Helper{}
	defer w.scout.Stop()
	w.standard = func(name string) []Load {
		return standardLoads.Get(view, standardImport{program.Interpreter, name, program.Optional})
	}
	for pair := range strings.SplitSeq(program.variables, variableEnd) {
		name, text, known := strings.Cut(pair, "=")
		w.variables[name] = value{}
		if known {
			w.variables[name] = textOf(text)
		}
	}
	if program.Folder != "" {
		w.folders = slices.Insert(w.folders, 0, program.Folder)
	}
	if program.Optional {
		w.runCustomizations()
	}
	switch {
	case program.Tests != "":
		for file := range strings.Lines(program.Tests) {
			w.runTests(strings.TrimSuffix(file, "\n"))
		}
	case program.Module != "":
		w.runModule(program.Module)
	case view.Stat(program.File).IsFolder():
		w.runFile(program.File+"/__main__.py", "")
	case program.File != "":
		w.script = textOf(program.File)
		if program.Folder != "" {
			w.firstFolder = textOf(program.Folder)
		}
		w.runFile(program.File, "")
	default:
		w.workingEntry = program.Folder
		w.runMain(source.NewFile("", program.Code), "", "")
	}
	w.result.asked, w.result.Folders = slices.Sorted(maps.Keys(w.asked)), w.folders
	return w.result
})

// SettingsOf returns the variables that some code sets in os.environ, whatever the environment.
func SettingsOf(view *machine.View, text string) (settings []Setting) {
	w := &world{view: view, variables: map[string]value{Unknown: {}}}
	for _, s := range w.evaluate(source.NewFile("", text), "", identity{name: mainName}).steps {
		if s.kind == setStep {
			settings = append(settings, Setting{Variable: s.name, Value: s.text, IsSure: s.caught == 0})
		}
	}
	return settings
}
