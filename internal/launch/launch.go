// Package launch is the step between a command and a running program: the PATH
// search, #! lines, wrappers such as env and nohup, and what the loader then does.
//
// Invariant: every program that a command starts, wrappers and interpreters
// included, is one Launch, with the environment that really reaches it.
package launch

import (
	"path"

	"ldlens/internal/env"
	"ldlens/internal/loader"
	"ldlens/internal/opened"
	"ldlens/internal/platform"
	"ldlens/internal/python"
	"ldlens/internal/script"
	"ldlens/internal/source"
)

// A Status is how the search for a program ended.
type Status uint8

// The statuses.
const (
	Undecidable Status = iota
	Found
	Missing
	NotExecutable // Path is a file without an execute bit, or a folder
)

// A Launch is one program being started. Its Command has the words and the
// environment of this step: under "env A=1 prog x" they are "prog x", with A set.
type Launch struct {
	*script.Command
	// Parent is the wrapper, or the script, that leads to this launch; nil in the entry point's own text.
	Parent *Launch
	// Interprets means that Parent is a script, and this the program on its #! line.
	Interprets bool
	Status     Status
	Path       string    // the program as it was found, with links unresolved
	Entry      env.Entry // the entry of PATH that found it, if one did
	// JudgedAway means that it runs on another machine, and was followed to its end there.
	JudgedAway bool
	// Arch is the slice that the arch command asks for, or "".
	Arch platform.Arch
	// Process is the loader's outcome; nil unless the program is a binary.
	Process *loader.Process
	// Plugins says why each of Process.Plugins is opened.
	Plugins []Plugin
	// Openings are what the loaded binaries may open beyond Plugins.
	Openings []*Opening
	// Tried is this launch with all of the Openings among its plugins, and whole with only those that load. Each is nil if there are none.
	Tried, whole *Launch
	// uncertain are the libraries that the code which a runtime is given may open.
	uncertain []opened.Library
	// Unfound are the searches that a product such as Java or Qt makes by itself, in vain.
	Unfound []opened.Search
	// Python is what the program does as it starts, if it is a Python interpreter; or nil.
	Python *python.Run
	// Dropped are the variables that were set for this launch, or on the way to it, but do not count in it.
	Dropped []Drop
	// Trace is what the program did, if it is a script that was followed.
	Trace *script.Trace
}

// A Plugin is a library that the program opens once it runs.
type Plugin struct {
	loader.Plugin
	Variable string      // the variable that names it, or ""
	Module   string      // the Python module that it is, or ""
	Span     source.Span // the value, or the import
	// Preload means that a package opens it for the sake of later ones, and carries on if that fails.
	Preload bool
	// Load is the import or the call of a Python program that opens it, or nil.
	Load *python.Load
}

// A Drop is a loader variable that was lost on the way to a program, or that the program ignores.
type Drop struct {
	Name  string
	Value env.Value
	By    *env.Assignment // nil if it came from the starting environment
	At    *Launch         // the program at which it was lost
	Why   string          // reads well after "the program is": "protected by System Integrity Protection (SIP)"
}

// handOver returns the launch of a command that this one goes on to, with the variables that it passes on.
func (l *Launch) handOver(e *script.Evaluator, passed env.Env, words []script.Word) *Launch {
	command := *l.Command
	command.Scene, command.Env, command.Words = e.Scene(), passed, words
	return &Launch{Command: &command}
}

// withProgram returns the words that start a program, which is named at a span, with some arguments.
func withProgram(program string, at source.Span, args []script.Word) []script.Word {
	return append([]script.Word{{Value: env.Text(program), Span: at}}, args...)
}

// Word returns the word that names the program.
func (l *Launch) Word() script.Word { return l.Words[0] }

// Name returns the program's file name, for messages.
func (l *Launch) Name() string { return path.Base(l.Word().Value.String()) }

// EntryOf returns the search-path entry behind a step of one of the process's searches.
func (l *Launch) EntryOf(step loader.Step) (env.Entry, bool) {
	value, _ := l.Env.Passed(step.Variable)
	if entries := value.Entries(); step.Source == loader.Variable && step.Index < len(entries) {
		return entries[step.Index], true
	}
	return env.Entry{}, false
}

// Request returns what the loader was asked, so that a rule can ask again with a change.
func (l *Launch) Request() loader.Request {
	request := loader.Request{Program: l.Path, Dir: l.Dir, Env: l.Env, Arch: l.Arch}
	request.Interpreter, request.NoCache = l.loaderByHand()
	for _, plugin := range l.Plugins {
		request.Plugins = append(request.Plugins, plugin.Plugin)
	}
	return request
}

// Within returns the innermost launch, from this one outwards, that is written in the trace's own files.
func (l *Launch) Within(trace *script.Trace) *Launch {
	for l.Parent != nil && !trace.Owns(l.Word().Span.Path()) {
		l = l.Parent
	}
	return l
}
