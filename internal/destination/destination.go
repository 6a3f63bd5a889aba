// Package destination decides which machine an entry point is for.
//
// Invariant: it decides from evidence alone. With none, a file that the user named
// or opened is for this machine, and one that a scan found is for an unknown one.
package destination

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/checkout"
	"ldlens/internal/launch"
	"ldlens/internal/layout"
	"ldlens/internal/loader"
	"ldlens/internal/machine"
	"ldlens/internal/python"
	"ldlens/internal/script"
	"ldlens/internal/script/pyfile"
	"ldlens/internal/script/workflow"
)

// A clue returns the destination that one kind of evidence shows, if there is such evidence.
type clue func(*analysis.Pass) (analysis.Destination, bool)

// clues are the kinds of evidence about a text file, the strongest first.
var clues = []clue{ownFormat, deployed, batchJob, image, otherSystem, named, stored, localSoftware, brokenHere, localModules, ownHome}

var here = analysis.Destination{Machine: analysis.ThisMachine}

func other(why string) analysis.Destination {
	return analysis.Destination{Machine: analysis.OtherMachine, Why: why}
}

// Of returns the destination of an entry point that has been evaluated.
func Of(pass *analysis.Pass) analysis.Destination {
	if pass.Entry.Format == nil {
		return ofBinary(pass)
	}
	destination := ofText(pass)
	if destination.Machine != analysis.ThisMachine && !pass.Entry.Named {
		destination.Excused = excuse(pass)
	}
	return destination
}

func ofText(pass *analysis.Pass) analysis.Destination {
	for _, look := range clues {
		if destination, found := look(pass); found {
			return destination
		}
	}
	return analysis.Destination{Machine: analysis.UnknownMachine, Why: "nothing shows that the file is for this machine"}
}

// excuse says why a repository's maintainers would not take a file as it stands, or returns "".
func excuse(pass *analysis.Pass) string {
	file := pass.View.RealPath(pass.Entry.Path)
	top := layout.Repository(pass.View, file)
	switch folders := strings.TrimPrefix(path.Dir(file), top); {
	case top == "":
	case layout.Vendored.In(folders):
		return "the file is a copy of another project's"
	case layout.Fixtures.In(folders):
		return "the file is a test's input, and may be wrong on purpose"
	case pass.Entry.Format == workflow.Format && folders != "/.github/workflows":
		return "GitHub runs only the workflows at the top of a repository"
	case isTemplate(path.Base(file)):
		return "the file is a template"
	}
	return ""
}

// isTemplate reports whether a word of a file's name says that other files are made from it.
func isTemplate(name string) bool {
	words := strings.FieldsFunc(name, func(r rune) bool { return r == '.' || r == '-' || r == '_' })
	return slices.ContainsFunc(words, func(word string) bool {
		return slices.Contains([]string{"template", "tmpl", "tpl", "j2", "jinja"}, word)
	})
}

func ofBinary(pass *analysis.Pass) analysis.Destination {
	if !pass.Entry.Named && checkout.IsCheckedIn(pass.View, pass.View.RealPath(pass.Entry.Path)) {
		return other("it is checked in, and was built on another machine")
	}
	return here
}

func named(pass *analysis.Pass) (analysis.Destination, bool) { return here, pass.Entry.Named }

// localSoftware finds that the file names software that is here, or starts a binary that was built here.
func localSoftware(pass *analysis.Pass) (analysis.Destination, bool) {
	return here, usesLocalSoftware(pass)
}

func usesLocalSoftware(pass *analysis.Pass) bool {
	isBuiltHere := func(l *launch.Launch) bool {
		program := pass.View.RealPath(l.Path)
		return startsLocalBinary(pass, l) && isInProject(pass, program) && layout.Installed(pass.View, program) == ""
	}
	return namesLocalSoftware(pass) || slices.ContainsFunc(pass.Launches, isBuiltHere)
}

// localModules finds that the file is Python, and meets a fault in native code that was installed or built here.
func localModules(pass *analysis.Pass) (analysis.Destination, bool) {
	isLocal := func(file string) bool {
		file = pass.View.RealPath(file)
		return !machine.BelongsToSystem(file) && !checkout.IsCheckedIn(pass.View, file)
	}
	return here, slices.ContainsFunc(pass.Launches, func(l *launch.Launch) bool {
		if l.Python == nil || l.Process == nil || l.Syntax != pyfile.Syntax {
			return false
		}
		return slices.ContainsFunc(l.Python.Strays, func(stray python.Stray) bool { return isLocal(stray.Path) }) ||
			slices.ContainsFunc(l.Process.Faults, func(fault *loader.Fault) bool {
				return fault.Image.LoadedBy != nil && isLocal(fault.Image.Path)
			})
	})
}

// brokenHere finds that the file starts a program that is installed here, and lacks a library that it was linked with.
func brokenHere(pass *analysis.Pass) (analysis.Destination, bool) {
	isOwnNeed := func(fault *loader.Fault) bool { return fault.Need != nil && fault.Need.Role != loader.Preloaded }
	return here, slices.ContainsFunc(pass.Launches, func(l *launch.Launch) bool {
		return l.Process != nil && slices.ContainsFunc(l.Process.Faults, isOwnNeed) && startsLocalBinary(pass, l)
	})
}

// startsLocalBinary reports whether a launch is of a binary that came neither with the system nor with a repository.
func startsLocalBinary(pass *analysis.Pass, l *launch.Launch) bool {
	if l.Process == nil {
		return false
	}
	program := pass.View.RealPath(l.Path)
	return !machine.BelongsToSystem(program) && !checkout.IsCheckedIn(pass.View, program)
}

// isInProject reports whether a path is in the entry point's repository or, if it has none, in its folder.
func isInProject(pass *analysis.Pass, name string) bool {
	file := pass.View.RealPath(pass.Entry.Path)
	project := cmp.Or(layout.OuterRepository(pass.View, file), path.Dir(file))
	return machine.Within(name, project) && !machine.BelongsToSystem(name)
}

// ownFormat finds that the file's format says so itself, as a Dockerfile does, or a unit on a Mac.
func ownFormat(pass *analysis.Pass) (analysis.Destination, bool) {
	onOtherMachine := func(setting *script.Setting) bool { return setting.Effects.Level == script.OtherMachine }
	isNamed := launch.AwayIn(pass.Trace) != nil || slices.ContainsFunc(pass.Trace.Settings, onOtherMachine)
	return analysis.Destination{Machine: analysis.NamedMachine, Why: "it describes another machine"}, isNamed
}
