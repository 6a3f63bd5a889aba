package python

// This file carries out a step.

import (
	"path"
	"slices"
	"strings"
)

func (w *walker) carryOut(s step, u unit, outer guard) {
	r, g := w.result, s.within(outer)
	switch s.kind {
	case importStep:
		w.runImport(s, u, outer)
	case openStep:
		load := Load{Origin: w.origin, Path: s.name, Optional: g.caught&badLibrary != 0, Global: s.global, Lazy: s.lazy, Loader: w.loaderFor(u.name)}
		load.Optional = load.Optional || w.mayBuild && strings.Contains(s.name, "/") && !w.view.Stat(s.name).Exists()
		if s.isChoice && outer.caught == 0 {
			load.Choice = u.name + u.caller
		}
		w.open(load)
	case guessStep:
		w.openLike(s.name, u)
	case symbolStep:
		if g.caught&noSymbol == 0 {
			r.Lookups = append(r.Lookups, Lookup{w.origin, s.name, s.members[0]})
		}
	case prependStep, appendStep:
		if s.name == Unknown {
			w.mayHide = w.mayHide || w.isOwn(u.file)
			return
		}
		w.addFolder(s.kind, s.name)
		r.Settings = append(r.Settings, Setting{Origin: w.origin, Variable: SearchPath, Folders: []string{s.name}})
	case removeStep:
		w.removeFolder(s.name)
	case chdirStep:
		w.enter(s.name, u)
	case restartStep:
		w.restarted = true
	case patchStep:
		w.patched[s.name] = true
		delete(w.wrappers, s.name)
		delete(w.wrappers, makerOf(s.name))
	case setStep, exportStep:
		if s.kind == setStep {
			w.variables[s.name], w.changed = value{}, append(w.changed, s.name)
		}
		if s.kind == setStep && g.caught == 0 {
			w.variables[s.name] = textOf(s.text)
		}
		r.Settings = append(r.Settings, Setting{Origin: w.origin, Variable: s.name, Value: s.text, Folders: s.members, InShell: s.kind == exportStep, IsSure: g.caught == 0})
	case flagsStep:
		if s.caught != anyFailure {
			w.lazy = s.lazy
		}
	case stubStep:
		w.modules[s.name] = &visit{}
	case callStep:
		if s.name == CUDAExtension && g.caught == 0 && r.Packages[topOf(s.name)] != "" {
			r.Calls = append(r.Calls, w.origin.Span)
		}
		w.runCall(s, g)
	}
}

func (w *walker) addFolder(kind stepKind, folder string) {
	switch {
	case kind == prependStep && (len(w.folders) == 0 || w.folders[0] != folder):
		w.folders = slices.Concat([]string{folder}, slices.DeleteFunc(slices.Clone(w.folders), func(other string) bool { return other == folder }))
	case !slices.Contains(w.folders, folder):
		w.folders = append(slices.Clip(w.folders), folder)
	default:
		return
	}
	for name, v := range w.modules {
		if v == nil {
			delete(w.modules, name) // it may be found now
		}
	}
}

func (w *walker) removeFolder(folder string) {
	if folder == "" {
		w.folders = w.folders[min(1, len(w.folders)):]
		return
	}
	w.folders = slices.DeleteFunc(slices.Clone(w.folders), func(other string) bool {
		isGiven := slices.ContainsFunc(w.given, func(given string) bool { return path.Clean(given) == other })
		return other == folder || folder == Unknown && isGiven
	})
}

// enter follows a change of the working folder. Code that has no file looks for modules in whichever that is.
func (w *walker) enter(folder string, u unit) {
	w.dir, w.dirAssumed, w.changed = folder, false, append(w.changed, WorkingFolder)
	if u.file == "" && w.workingEntry != "" {
		w.removeFolder(w.workingEntry)
		if w.workingEntry = folder; folder != "" {
			w.addFolder(prependStep, folder)
		}
	}
	if folder != "" {
		w.result.Settings = append(w.result.Settings, Setting{Origin: w.origin, Variable: WorkingFolder, Folders: []string{folder}})
	}
}
