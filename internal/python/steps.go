package python

import (
	"slices"
	"strings"
)

// A step is one thing that a file does which bears on loading.
type step struct {
	kind stepKind
	// name is the module, library, folder, variable or function.
	name string
	// members are the names after "from module import", the symbol that is looked up, or a variable's folders.
	members      []string
	global, lazy bool
	// text is a variable's new value.
	text string
	// isChoice marks the libraries of which the file must open at least one.
	isChoice bool
	// isUndecided means that it is optional only because a test could not be decided.
	isUndecided bool
	// fallbackFor are the modules in whose place it runs. Unless all of them are absent, it may not.
	fallbackFor []string
	args        *arguments // a call's
	// assumes names what the file had read of its world by then. If another file has changed any, the step may not run as it stands.
	assumes []string
	guard
	start, end int
}

type stepKind uint8

const (
	importStep  stepKind = iota
	openStep             // it opens a library
	guessStep            // it opens a library whose name is like this, from a folder that is not known
	symbolStep           // it looks for a symbol in a library that it has opened
	prependStep          // it puts a folder first on sys.path, which may be Unknown
	appendStep           // it puts a folder last on sys.path
	removeStep           // it takes a folder off sys.path: the first if the name is "", and any if it is Unknown
	chdirStep            // it changes the working folder
	restartStep          // it calls os.exec, perhaps to start again with another library path
	flagsStep            // it calls sys.setdlopenflags
	patchStep            // it assigns to an attribute of another module
	stubStep             // it puts a stand-in for a module in sys.modules
	setStep              // it sets a variable in os.environ
	exportStep           // it exports a variable in a shell that then ends
	callStep             // it calls another module's function
)

// failures are classes of exception.
type failures uint8

const (
	noModule failures = 1 << iota
	badImport
	badLibrary
	noSymbol
	otherFailure

	anyFailure = otherFailure<<1 - 1
)

// A guard is what becomes of a step's failure.
type guard struct {
	// caught are the failures after which the program carries on. A step that may not run has them all.
	caught failures
	// reraised are those that a handler turns into another exception, as many packages do to give a longer message.
	reraised failures
}

var unsure = guard{caught: anyFailure}

// within returns the guard of a step that stands inside code with another.
func (g guard) within(outer guard) guard {
	if outer.caught != 0 {
		g.caught |= g.reraised
	}
	return guard{g.caught | outer.caught, g.reraised | outer.reraised}
}

func guardAll(steps []step, outer guard) {
	for i := range steps {
		steps[i].guard = steps[i].within(outer)
	}
}

func markFallback(steps []step, module string) {
	for i := range steps {
		steps[i].fallbackFor = append(slices.Clip(steps[i].fallbackFor), module)
	}
}

// isUpsetBy reports whether a step was worked out from something that has since been changed.
func (s step) isUpsetBy(changed map[string]bool) bool {
	return slices.ContainsFunc(s.assumes, func(name string) bool {
		return changed[name] || name != WorkingFolder && changed[Unknown] || name == Unknown && len(changed) > 0
	})
}

func (s step) sameAs(other step) bool {
	return s.kind == other.kind && s.args == other.args && s.name == other.name && slices.Equal(s.members, other.members) && slices.Equal(s.fallbackFor, other.fallbackFor)
}

// failuresOf returns what the header of an except clause catches.
func failuresOf(header string) (caught failures) {
	classes, _, _ := strings.Cut(header[len("except"):], " as ")
	for name := range strings.FieldsFuncSeq(classes, func(r rune) bool { return isFiller(r) || r == ',' }) {
		switch name {
		case "ModuleNotFoundError":
			caught |= noModule
		case "ImportError":
			caught |= noModule | badImport
		case "OSError", "IOError", "EnvironmentError":
			caught |= badLibrary
		case "AttributeError":
			caught |= noSymbol
		case "ValueError", "KeyError", "TypeError", "NameError", "RuntimeError", "FileNotFoundError", "KeyboardInterrupt":
			caught |= otherFailure
		default:
			return anyFailure
		}
	}
	if caught == 0 {
		return anyFailure
	}
	return caught
}
