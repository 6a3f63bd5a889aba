package libraries

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/diagnose/rpath"
	"ldlens/internal/env"
	"ldlens/internal/loader"
	"ldlens/internal/machine"
	"ldlens/internal/object"
	"ldlens/internal/tree"
)

func (k *lack) shadowed(better loader.Step) {
	k.Rule = shadowedRule
	folder := strings.TrimSuffix(better.Path, "/"+loader.Tail(better.Path))
	if k.fault.Kind == loader.OverriddenSystem {
		k.Message = k.winner() + " " + k.fault.Detail
	} else {
		k.Message = fmt.Sprintf("%s %s%s and hides the copy in %s",
			k.winner(), tree.Lack(k.fault), k.neededBy(k.fault.Image), k.tidy(folder))
	}
	k.noteChoice()
	if entry, ok := k.EntryOf(k.need.Winner); ok {
		k.blame(entry, &k.Diagnostic)
		k.reorderEntries(entry, better, k.tidy(folder))
		return
	}
	if won := k.need.Winner; won.Owner != nil && won.Owner == better.Owner {
		k.Fixes = append(k.Fixes, k.completed(analysis.Fix{
			Title:   fmt.Sprintf("Swap the rpaths %s and %s of %s", won.Entry, better.Entry, tree.Name(won.Owner)),
			Patches: []object.Patch{{Path: won.Owner.File.Path, ChangeRpaths: map[string]string{won.Entry: better.Entry, better.Entry: won.Entry}}},
		}))
	}
	k.searchFirst(k.tidy(folder), !machine.BelongsToSystem(folder))
}

// tidy takes the ".." out of a folder that a run path led to.
func (l *load) tidy(folder string) string {
	if clean := path.Clean(folder); l.view.RealPath(clean) == l.view.RealPath(folder) {
		return clean
	}
	return l.view.RealPath(folder)
}

func (k *lack) noteChoice() {
	chosen := fmt.Sprintf("%s is loaded for %s, by way of %s", k.need.Image.Path, tree.Name(k.need.By), tree.Via(k.need.Winner, k.need.By))
	k.Related = append(k.Related, analysis.Note{Message: chosen})
}

func (k *lack) reorderEntries(entry env.Entry, better loader.Step, folder string) {
	variable := k.need.Winner.Variable
	if later, ok := k.EntryOf(better); ok && better.Variable == variable {
		k.Fixes = append(k.Fixes, analysis.Fix{
			Title: fmt.Sprintf("Move %s before %s", later.String(), entry.String()), Preferred: true, Edits: later.MoveBefore(entry),
		})
		return
	}
	if fallback := fallbackOf(variable); fallback != variable && !strings.Contains(variable, "FALLBACK") {
		k.Fixes = append(k.Fixes, useFallback(entry.By(), k.Env))
	}
	if better.Path != "" {
		k.Fixes = append(k.Fixes, analysis.Fix{
			Title: fmt.Sprintf("Search %s before %s", folder, entry.String()), Edits: entry.InsertBefore(folder),
			Preferred: !machine.BelongsToSystem(folder) || better.File != nil && !k.hidesOthers(folder),
		})
	}
	k.Fixes = append(k.Fixes, analysis.Fix{Title: fmt.Sprintf("Remove %s from %s", entry.String(), variable), Edits: entry.Remove()})
}

// hidesOthers reports whether a folder, put first, would replace more than the one library on the search path.
func (k *lack) hidesOthers(folder string) bool {
	stem, _, _ := strings.Cut(tree.Name(k.need.Image), ".")
	value, _ := k.Env.Passed(k.need.Winner.Variable)
	return slices.ContainsFunc(value.Entries()[k.need.Winner.Index:], func(entry env.Entry) bool {
		name, known := entry.Known()
		return !known || slices.ContainsFunc(k.view.List(machine.Join(k.Dir, name)), func(n machine.Name) bool {
			return k.isNativeLibrary(n.Name) && !strings.HasPrefix(n.Name, stem+".") && k.view.Stat(machine.Join(folder, n.Name)).Exists()
		})
	})
}

// searchFirst offers to put a folder ahead of the winner: on the search path, or in the run path that won.
func (k *lack) searchFirst(folder string, preferred bool) {
	variable := k.searchVariable(loader.Tail(k.need.Name))
	k.Fixes = append(k.Fixes, analysis.Fix{
		Title: fmt.Sprintf("Put %s first in %s", folder, variable), Preferred: preferred, Edits: k.prepend(variable, folder),
	})
	var patch analysis.Fix
	if won := k.need.Winner; won.Owner != nil {
		entry := k.entryFor(won.Owner, folder)
		patch.Title = fmt.Sprintf("Put %s in the place of the rpath %s of %s, and that last", entry, rpath.Quote(won.Entry), tree.Name(won.Owner))
		patch.Patches = []object.Patch{{Path: won.Owner.File.Path, ChangeRpaths: map[string]string{won.Entry: entry}, AddRpaths: []string{won.Entry}}}
	} else if k.need.By.File != nil {
		patch = k.reach(k.need, folder)
	}
	patch = k.completed(patch)
	patch.Preferred = patch.Preferred && preferred
	k.Fixes = append(k.Fixes, patch)
}
