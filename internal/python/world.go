package python

import (
	"maps"
	"path"
	"slices"
	"strings"

	"ldlens/internal/machine"
)

// A world is what the files of one program share, and can change.
type world struct {
	view *machine.View
	dir  string // the working folder; "" if unknown
	// dirAssumed means that the program may as well be started from a folder above.
	dirAssumed bool
	// variables are those of the environment that are set, or may be.
	variables map[string]value
	// asked are the others that were looked up. Copies share it, and it is nil if nobody will answer.
	asked map[string]bool
	// consulted are the variables that one file has read, and WorkingFolder if it has used that. Unknown stands for any.
	consulted []string
	// mayWrite means that something ran which may make the files that are absent now.
	mayWrite bool
	// hasUnknownFolder means that a folder which is not known was put on sys.path.
	hasUnknownFolder bool
	installation     searchPath
	// patched are the modules and objects whose attributes other files have set.
	patched map[string]bool
	// constantsOf returns those of a module, for another that uses them. It may be nil.
	constantsOf func(module, user string) map[string]value
	// script and firstFolder are sys.argv[0] and sys.path[0].
	script, firstFolder value
}

// copy returns a world that can change without this one. A file is evaluated in a copy before
// its imports are followed, so its settings reach the program's world only as its steps are carried out.
func (w *world) copy() *world {
	copied := *w
	copied.variables, copied.consulted = maps.Clone(w.variables), nil
	return &copied
}

// learnFrom takes over the doubts of a copy.
func (w *world) learnFrom(other *world) {
	w.mayWrite, w.hasUnknownFolder = w.mayWrite || other.mayWrite, w.hasUnknownFolder || other.hasUnknownFolder
	if !w.firstFolder.same(other.firstFolder) {
		w.firstFolder = value{}
	}
}

func (w *world) consult(name string) {
	const most = 64
	if len(w.consulted) >= most {
		name = Unknown
	}
	if !slices.Contains(w.consulted, name) {
		w.consulted = append(w.consulted, name)
	}
}

func (w *world) getenv(name, fallback value) value {
	key, known := name.known()
	if w == nil || !known {
		return value{}
	}
	w.consult(key)
	if found, isSet := w.variables[key]; isSet {
		return found
	}
	if w.asked != nil {
		w.asked[strings.Clone(key)] = true
	}
	if _, anyMayBeSet := w.variables[Unknown]; anyMayBeSet {
		return value{}
	}
	return fallback
}

// absolute returns the file that a path names. Where the working folder is only
// assumed, a folder above it, or the file's own, is taken if the path leads somewhere from there.
func (e *evaluator) absolute(v value) (string, bool) {
	name, known := v.known()
	if !known || !path.IsAbs(name) && e.dir == "" {
		return "", false
	}
	if rest, below := strings.CutPrefix(name, e.dir+"/"); below && v.fromDir {
		name = rest
	}
	if !path.IsAbs(name) {
		e.consult(WorkingFolder)
	}
	plain := machine.Join(e.dir, strings.TrimPrefix(name, "./"))
	if path.IsAbs(name) || !e.dirAssumed || e.view.Stat(plain).Exists() {
		return plain, true
	}
	for _, folder := range []string{path.Dir(e.file), e.dir} {
		for ; path.IsAbs(folder) && strings.Count(folder, "/") >= 2; folder = path.Dir(folder) {
			if other := machine.Join(folder, name); e.view.Stat(other).Exists() {
				return other, true
			}
		}
	}
	return plain, true
}
