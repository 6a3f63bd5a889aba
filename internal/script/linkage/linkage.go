// Package linkage is what a build file says about how its binaries find their
// libraries. The front ends put it in Trace.Facts, for the builds analyzer.
package linkage

import (
	"cmp"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/platform"
	"ldlens/internal/source"
)

// An Entry is one rpath entry or install name, as a build file would give it to the linker.
type Entry struct {
	Value env.Value
	Span  source.Span // where it is set
	// Whole means that Span is all of the entry and nothing else, so that it may be replaced.
	Whole bool
	// InstallName means that it names a library, and Folder that it lacks the file's own name.
	InstallName, Folder bool
	// Conditional means that it may be meant for another system.
	Conditional bool
	// System is the only system that gets it, or "" if the build file does not tell systems apart for it.
	System platform.OS
	// Spell returns the edit that makes the source at a span of the entry give some entries, or nil.
	Spell func(at source.Span, entries ...string) []source.Edit
}

// An Output is a binary that a build file makes or installs, as it would be after the next build.
type Output struct {
	Path      string
	Span      source.Span // its target, or the command that links it
	Installed bool
	Rpaths    []*Entry
	// Automatic are the entries that the build tool adds by itself.
	Automatic []string
	// Open means that it may get entries that are not listed.
	Open bool
	// Skip is the value of a setting that leaves out its rpaths, or nowhere.
	Skip        source.Span
	InstallName *Entry
	// Folders are where the linker is told to look for libraries.
	Folders []string
	// LinkedAt gives the line that names a folder, where several lines make up its flags. It may be nil.
	LinkedAt map[string]source.Span
	// WhyNone says why it has no rpath, where the build tool's ways make that a surprise. It may be "".
	WhyNone string
	// Supplied reports whether whatever starts or imports it provides the libraries of a folder. It may be nil.
	Supplied func(folder string) bool
	// Absolute means that $ORIGIN cannot be passed to its linker reliably.
	Absolute bool
	// Add and Rename return the edits that give it another rpath entry, and an install name in @rpath. Either may be nil.
	Add    func(entry string) []source.Edit
	Rename func() []source.Edit
}

// Linking returns the line that links an output to the libraries of a folder.
func (o *Output) Linking(folder string) source.Span { return cmp.Or(o.LinkedAt[folder], o.Span) }

// A Late is a setting of the default install rpath that comes after every target, and so reaches none.
type Late struct {
	Span  source.Span
	Edits []source.Edit // move it before them, if that is simple
}

// A Rewrite says that the build file changes binaries after they are linked, so what the linker is given may not last.
type Rewrite struct{}

// Rewriters are the programs and CMake commands that do so.
var Rewriters = []string{"patchelf", "chrpath", "install_name_tool", "fixup_bundle", "RPATH_CHANGE", "RPATH_SET"}

const lostMark = "lost to "

// Lose returns what becomes of an $ORIGIN that a tool takes for its own variable, leaving some text behind.
func Lose(tool, left string, at source.Span) env.Value {
	return env.Value{{Kind: env.Unknown, Origin: at, Site: at, Guess: env.Value{{Text: left, Var: lostMark + tool}}}}
}

// Lost returns the tool that took the entry's $ORIGIN, and where that is written.
func (e *Entry) Lost() (tool string, at source.Span) {
	for _, piece := range e.Value {
		if len(piece.Guess) == 1 && strings.Contains(piece.Origin.Text(), "ORIGIN") {
			if tool, lost := strings.CutPrefix(piece.Guess[0].Var, lostMark); lost {
				return tool, piece.Origin
			}
		}
	}
	return "", source.Span{}
}

// Text returns what the linker stores, if that is known.
func (e *Entry) Text() (string, bool) {
	if tool, _ := e.Lost(); tool != "" {
		return e.Value.Likely().Known()
	}
	return e.Value.Known()
}
