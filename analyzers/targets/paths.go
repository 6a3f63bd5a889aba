package targets

// This file finds what ties a shipped file to the place where it was built.

import (
	"fmt"
	"path"
	"slices"

	"ldlens/internal/analysis"
	"ldlens/internal/diagnose/rpath"
	"ldlens/internal/layout"
	"ldlens/internal/loader"
	"ldlens/internal/machine"
	"ldlens/internal/object"
	"ldlens/internal/source"
)

// prefixes are where software is installed at a path that its builder may count on.
var prefixes = []string{"/opt", "/usr", "/Applications", "/Library"}

// fixedPaths reports the libraries that a binary finds only while the shipment stays where it is.
func (c checker) fixedPaths(there *analysis.Pass) (found []analysis.Diagnostic) {
	process := there.Launches[0].Process
	if process == nil {
		return nil
	}
	image := process.Images[0]
	top := c.Top(image.File.Path)
	staysThere := top == "/" || slices.ContainsFunc(prefixes, func(prefix string) bool { return machine.Within(top, prefix) })
	if staysThere || !c.Only && layout.BuildTree(c.View, image.File.Path) != "" {
		return nil
	}
	for _, need := range image.Needs {
		if need.Image == nil || need.Image.File == nil || c.Top(need.Image.File.Path) == "" || !isFixed(need, need.Winner) {
			continue
		}
		movesWithIt := func(step loader.Step) bool { return step.Verdict == loader.Usable && !isFixed(need, step) }
		if !slices.ContainsFunc(process.Search(there.View, need), movesWithIt) {
			found = append(found, notRelocatable(there.View, need))
		}
	}
	return found
}

// isFixed reports whether a place is named by a full path that is written in a binary.
func isFixed(need *loader.Need, step loader.Step) bool {
	return step.Owner != nil && path.IsAbs(step.Entry) || step.Source == loader.OwnPath && path.IsAbs(need.Name)
}

func notRelocatable(view *machine.View, need *loader.Need) analysis.Diagnostic {
	file, step, leaf := need.By.File, need.Winner, path.Base(need.Name)
	entry := rpath.EntryFor(view, need.By, path.Dir(step.Path))
	d := analysis.Diagnostic{Rule: "not-relocatable", Span: source.Binary(file.Path), Keys: []analysis.Key{analysis.LoadKey(file.Path, need.Name)}}
	d.Message = path.Base(file.Path) + " will fail once it is unpacked elsewhere: "
	if step.Owner != nil {
		d.Message += fmt.Sprintf("it finds %s only by the full path %s in its %s", leaf, step.Entry, step.Source)
		d.Keys, d.Fixes = append(d.Keys, analysis.RpathKey(file.Path, step.Entry)), []analysis.Fix{rpath.Change(file, step.Entry, entry)}
		return d
	}
	d.Message += "it asks for " + need.Name + " by that full path"
	patch := object.Patch{Path: file.Path, ChangeNeeds: map[string]string{need.Name: entry + "/" + leaf}}
	d.Fixes = []analysis.Fix{{Title: "Load it from " + entry + "/" + leaf, Patches: []object.Patch{patch}}}
	return d
}

// linkToOutside reports a shipped link to a binary that stays behind.
func (c checker) linkToOutside(name string, binary *object.Binary) []analysis.Diagnostic {
	if !c.Only || c.Top(name) == "" {
		return nil
	}
	return []analysis.Diagnostic{{
		Rule: missingRule, Span: source.Binary(name), Keys: []analysis.Key{analysis.PathKey(name)},
		Message: fmt.Sprintf("%s will lead nowhere on the target: it is a link to %s, which is not shipped", path.Base(name), binary.Info.Path),
	}}
}
