package running

// This file lays the loader's model beside the mappings, to say why each file is there.

import (
	"path"
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/launch"
	"ldlens/internal/loader"
	"ldlens/internal/machine"
	"ldlens/internal/object"
	"ldlens/internal/script"
	"ldlens/internal/shown"
	"ldlens/internal/source"
)

// An Account is a process, explained.
type Account struct {
	*Process
	// Launch is the program as it would start now, with what it has opened as plugins. Its Process is nil if the program has gone.
	Launch *launch.Launch
	// Reasons holds the request that each library answers. One that was opened at run time has none.
	Reasons map[*Mapping]*loader.Need
}

// Explain works out why each file of a process is mapped.
func Explain(view *machine.View, p *Process) *Account {
	program := p.Files[0].Path
	word := script.Word{Value: env.Text(program), Span: source.Binary(program)}
	command := &script.Command{Scene: script.Scene{Dir: p.Dir}, Words: []script.Word{word}, Env: shown.Environment(p.Environ), Statement: word.Span}
	a := &Account{p, &launch.Launch{Command: command, Status: launch.Found, Path: program}, map[*Mapping]*loader.Need{}}
	start := loader.Closure(view, a.Launch.Request())
	if start == nil {
		return a
	}
	for _, name := range a.opened(view, start) {
		// How it was opened is not known, and that it loaded is.
		a.Launch.Plugins = append(a.Launch.Plugins, launch.Plugin{Plugin: loader.Plugin{Name: name, Lazy: true}, Preload: true})
	}
	a.Launch.Process = loader.Load(view, a.Launch.Request())
	if a.Launch.Process == nil {
		return a
	}
	for _, file := range p.Files[1:] {
		a.findReason(view, file)
	}
	return a
}

func headerOf(view *machine.View, name string) *object.File {
	binary, err := object.Open(view, name)
	if err != nil {
		return nil
	}
	return binary.Slices[0]
}

// opened returns the mapped files that the program does not start with. Those that no other needs come first.
func (a *Account) opened(view *machine.View, start *loader.Process) []string {
	var files []*object.File
	needed := map[string]bool{}
	for _, mapping := range a.Files[1:] {
		file := headerOf(view, mapping.Path)
		if file == nil || start.ImageOf(mapping.Path) != start.Images[0] {
			continue
		}
		files = append(files, file)
		for _, need := range file.Needs {
			needed[need.Name] = true
		}
	}
	var first, later []string
	for _, file := range files {
		if needed[file.ID] || needed[path.Base(file.Path)] {
			later = append(later, file.Path)
		} else {
			first = append(first, file.Path)
		}
	}
	return append(first, later...)
}

// IsAnswer reports whether a request would load a mapped file now.
func IsAnswer(need *loader.Need, file *Mapping) bool {
	return need.Image != nil && need.Image.RealPath() == file.Path
}

func (a *Account) findReason(view *machine.View, file *Mapping) {
	process := a.Launch.Process
	if need := process.ImageOf(file.Path).LoadedBy; need != nil && need.Role != loader.Opened {
		a.Reasons[file] = need
		return
	}
	// The file may answer a request that would end otherwise now.
	header := headerOf(view, file.Path)
	for _, image := range process.Images {
		for _, need := range slices.Concat(process.Preloads, image.Needs) {
			hasName := strings.HasPrefix(path.Base(file.Path)+".", path.Base(need.Name)+".") || header != nil && header.ID == need.Name
			if !hasName || slices.ContainsFunc(a.Files, func(other *Mapping) bool { return IsAnswer(need, other) }) {
				continue
			}
			a.Reasons[file] = need
			_, isSearched := a.Place(view, file)
			if file.Change == Unchanged && isSearched && need.Image != nil {
				file.Change = Superseded
			}
			return
		}
	}
}

// Place returns the step in a request's search that is in a mapped file's folder. There is none
// if the process has since changed its working folder, or has wiped its environment.
func (a *Account) Place(view *machine.View, file *Mapping) (loader.Step, bool) {
	for _, step := range a.Launch.Process.Search(view, a.Reasons[file]) {
		if step.Path != "" && view.RealPath(path.Dir(step.Path)) == path.Dir(file.Path) {
			return step, true
		}
	}
	return loader.Step{}, false
}

// Describe says, in words that follow its name, what has happened to a file. It is "" if nothing has.
func (a *Account) Describe(file *Mapping) string {
	switch file.Change {
	case Replaced:
		return "has been rebuilt or replaced since it was mapped"
	case Removed:
		return "has been removed since it was mapped"
	case Overwritten:
		return "has been overwritten in place since it was mapped"
	case Superseded:
		return "has been replaced by " + a.Reasons[file].Image.File.Path + ", which a new start would load"
	default:
		return ""
	}
}
