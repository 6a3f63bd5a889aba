package script

import (
	"ldlens/internal/env"
	"ldlens/internal/machine"
)

// A Site is another machine that a file describes and runs commands on, as it is at one moment.
// It is immutable: whatever happens on it gives a new one. Package guest has the one kind.
type Site interface {
	View() *machine.View
	// Ran returns the site after a command, and whether it knows all that the command does to files.
	Ran(command *Command) (Site, bool)
	// Wrote returns the site after something was written at a path.
	Wrote(name string) Site
	// Disturbed returns the site after something ran that may have written anywhere.
	Disturbed() Site
	// Shell returns the dialect of its /bin/sh, or "" if that may be any.
	Shell() string
	// MadeExecutable reports whether a file may have been given its execute bit there.
	MadeExecutable(name string) bool
}

// MoveTo makes what follows run on a site. Its files are never all known, so an absent one decides no test.
func (e *Evaluator) MoveTo(site Site) {
	e.run.effects, e.View = Effects{Level: Built, Site: site}, site.View()
}

// Site returns where the script is running, or nil for the machine that is being read.
func (e *Evaluator) Site() Site { return e.run.effects.Site }

// A Write is text that a script adds to a file which its host reads afterwards.
type Write struct {
	Scene
	Path string
	Text env.Value
}

// Watching runs code, and returns what it and the scripts that it launches write to some files.
func (e *Evaluator) Watching(paths []string, body func()) []Write {
	e.run.watched, e.run.writes = paths, nil
	body()
	e.run.watched = nil
	return e.run.writes
}

// Watched returns the files whose writes are being gathered.
func (e *Evaluator) Watched() []string {
	if _, aside := e.Host.(idleHost); aside {
		return nil
	}
	return e.run.watched
}

// NoteWrite records text that goes to a watched file.
func (e *Evaluator) NoteWrite(path string, text env.Value) {
	e.run.writes = append(e.run.writes, Write{e.Scene(), path, text})
}
