// Package destination decides which machine an entry point is for.
//
// Invariant: it decides from evidence alone. With none, a file that the user named
// or opened is for this machine, and one that a scan found is for an unknown one.
package destination

import (
	"cmp"
	"path"
	"slices"

	"ldlens/internal/analysis"
	"ldlens/internal/checkout"
	"ldlens/internal/launch"
	"ldlens/internal/layout"
	"ldlens/internal/machine"
	"ldlens/internal/script"
)

// A clue returns the destination that one kind of evidence shows, if there is such evidence.
type clue func(*analysis.Pass) (analysis.Destination, bool)

// clues are the kinds of evidence about a text file, the strongest first.
var clues = []clue{ownFormat, deployed, batchJob, image, otherSystem, named, stored, localPaths, builtHere}

var here = analysis.Destination{Machine: analysis.ThisMachine}

func other(why string) analysis.Destination {
	return analysis.Destination{Machine: analysis.OtherMachine, Why: why}
}

// Of returns the destination of an entry point that has been evaluated.
func Of(pass *analysis.Pass) analysis.Destination {
	if pass.Entry.Format == nil {
		return ofBinary(pass)
	}
	for _, look := range clues {
		if destination, found := look(pass); found {
			return destination
		}
	}
	return analysis.Destination{Machine: analysis.UnknownMachine, Why: "nothing shows that the file is for this machine"}
}

func ofBinary(pass *analysis.Pass) analysis.Destination {
	if !pass.Entry.Named && checkout.IsCheckedIn(pass.View, pass.View.RealPath(pass.Entry.Path)) {
		return other("it is checked in, and was built on another machine")
	}
	return here
}

func named(pass *analysis.Pass) (analysis.Destination, bool) { return here, pass.Entry.Named }

// builtHere finds that the file starts a binary that was built on this machine.
func builtHere(pass *analysis.Pass) (analysis.Destination, bool) {
	return here, slices.ContainsFunc(pass.Launches, func(l *launch.Launch) bool {
		program := pass.View.RealPath(l.Path)
		return l.Process != nil && isInProject(pass, program) && layout.Installed(pass.View, program) == "" && !checkout.IsCheckedIn(pass.View, program)
	})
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
	return analysis.Destination{Machine: analysis.NamedMachine, Why: "it describes another machine"}, slices.ContainsFunc(pass.Trace.Settings, onOtherMachine)
}
