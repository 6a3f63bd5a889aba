// Package container starts an image on paper, as a container runtime would: from its
// entry point and command, in its working folder, with its environment.
package container

import (
	"errors"
	"path"
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/archive"
	"ldlens/internal/check"
	"ldlens/internal/env"
	"ldlens/internal/launch"
	"ldlens/internal/machine"
	"ldlens/internal/platform"
	"ldlens/internal/script"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

// StartFile is the path of the text that stands for the entry point and the command, one word after the other.
const StartFile = "/<entry point>"

// Environment returns the variables that a container starts with, as NAME=VALUE. The runtime gives a PATH if the image sets none.
func Environment(config archive.Config) []string {
	return append([]string{"PATH=" + platform.Linux.System().ServicePath}, config.Env...)
}

// startEntry returns the entry point for a container of an image, on the machine that has the image's files.
func startEntry(m *machine.Machine, config archive.Config) analysis.Entry {
	texts := slices.Concat(config.Entrypoint, config.Cmd)
	m.SetOverlay(StartFile, strings.Join(texts, "\n"))
	run := func(e *script.Evaluator, file *source.File) {
		var words []script.Word
		at := 0
		for _, text := range texts {
			span := file.Span(at, at+len(text))
			words, at = append(words, script.Word{Value: scan.Append(nil, span), Span: span}), span.End+1
		}
		e.Dir = path.Join("/", config.WorkingDir)
		e.Run(script.Command{Words: words, Statement: file.Span(0, len(file.Text)), Syntax: &env.Syntax{}})
	}
	return analysis.Entry{Path: StartFile, Format: &script.Format{Name: "image", Run: run}, Named: true}
}

// Check checks what a container starts with, given a checker for the image's machine. Each of the image's own
// scripts that this runs is checked too, as it is started there, so that a fault is shown on its line.
func Check(checker *check.Checker, config archive.Config) []*check.Result {
	m := checker.Machine
	start := checker.Check(m.View(), startEntry(m, config))
	// A script's own check adds its slips and the lines to blame. Whether a launch fails is for the whole start to say.
	addsNothing := func(d analysis.Diagnostic) bool {
		sameCause := func(other analysis.Diagnostic) bool {
			return slices.ContainsFunc(other.Keys, func(key analysis.Key) bool { return slices.Contains(d.Keys, key) })
		}
		isSlip := d.Severity == analysis.Error && !d.Contextual
		return !isSlip && !slices.ContainsFunc(start.Diagnostics, sameCause)
	}
	results := []*check.Result{start}
	pass, err := checker.Evaluate(m.View(), start.Entry)
	if err != nil {
		return results // the check has said why
	}
	for _, l := range pass.Launches {
		entry, isOwn := scriptEntry(pass.View, l)
		if !isOwn || slices.ContainsFunc(results, func(r *check.Result) bool { return r.Path == entry.Path }) {
			continue
		}
		result := checker.Check(m.View(), entry)
		result.Diagnostics = slices.DeleteFunc(result.Diagnostics, addsNothing)
		results = append(results, result)
	}
	return results
}

// scriptEntry returns the entry point for the script that a launch runs, unless that is one of the system's.
func scriptEntry(view *machine.View, l *launch.Launch) (analysis.Entry, bool) {
	if l.Trace == nil || len(l.Trace.Files) == 0 {
		return analysis.Entry{}, false
	}
	name := l.Trace.Files[0].Path
	isScript := func(word script.Word) bool { return view.RealPath(machine.Join(l.Dir, word.Value.String())) == name }
	self := max(slices.IndexFunc(l.Words, isScript), 0)
	own := launch.FormatOf(view, name)
	if own == nil || machine.BelongsToSystem(name) {
		return analysis.Entry{}, false
	}
	format := *own
	format.Run = func(e *script.Evaluator, file *source.File) {
		e.Env, e.Dir, e.Conditional = l.Env.Inherited(), l.Dir, l.Conditional
		e.Name, e.Args = l.Words[self].Value, l.Words[self+1:]
		if self > 0 {
			e.Shell = l.Name()
		}
		e.Raise(l.Effects.Level)
		own.Run(e, file)
	}
	return analysis.Entry{Path: name, Format: &format, Named: true}, true
}

// Placed moves a finding from the words that a container starts with, which are in no file, to the member at fault.
func Placed(d analysis.Diagnostic) analysis.Diagnostic {
	pointsAtStart := func(note analysis.Note) bool {
		return note.Span.Path() == StartFile && strings.HasSuffix(note.Message, " here")
	}
	d.Related = slices.DeleteFunc(slices.Clone(d.Related), pointsAtStart)
	switch {
	case d.Span.Path() != StartFile:
	case d.Relayed && len(d.Related) > 0 && d.Related[0].Span.InText():
		d.Span, d.Related = d.Related[0].Span, d.Related[1:]
	case len(d.Keys) > 0 && d.Keys[0].File != "":
		d.Span = source.Binary(d.Keys[0].File)
	}
	return d
}

// Program returns the last binary that a container starts.
func Program(checker *check.Checker, config archive.Config) (string, error) {
	pass, err := checker.Evaluate(checker.Machine.View(), startEntry(checker.Machine, config))
	if err != nil {
		return "", err
	}
	for _, l := range slices.Backward(pass.Launches) {
		if l.Process != nil {
			return path.Clean(l.Path), nil
		}
	}
	return "", errors.New("the image starts no binary that it holds; name one, as in image.tar!/bin/sh")
}
