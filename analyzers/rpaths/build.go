package rpaths

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/diagnose"
	"ldlens/internal/diagnose/rpath"
	"ldlens/internal/layout"
	"ldlens/internal/loader"
	"ldlens/internal/machine"
	"ldlens/internal/object"
)

var (
	shippedFolders  = []layout.Names{layout.Bundles, layout.Packages, {"dist", ".local"}}
	shippedPrefixes = []string{"/opt", "/usr/local", "/Applications", "/Library"}
)

// leftBehind reports whether a binary has been installed or bundled, and a library is still in some build's folder.
func leftBehind(binary, library string) bool {
	build := layout.Build.Root(library)
	if build == "" {
		return false
	}
	for _, names := range shippedFolders {
		if bundle := names.Root(binary); bundle != "" {
			// A bundle in the build folder is there to be run in place.
			return !machine.Within(library, bundle) && !machine.Within(binary, build)
		}
	}
	return !machine.Within(binary, path.Dir(build)) &&
		slices.ContainsFunc(shippedPrefixes, func(prefix string) bool { return machine.Within(binary, prefix) })
}

func (b *binary) checkBuildFolders() {
	for _, need := range b.Needs {
		step := need.Winner
		byRpath := step.Owner == b.Image && strings.HasPrefix(step.Entry, "/")
		byName := step.Source == loader.OwnPath && strings.HasPrefix(need.Name, "/")
		if need.Outcome != loader.Found || !byRpath && !byName || !leftBehind(b.File.Path, need.Image.Path) {
			continue
		}
		b.pass.Report(analysis.Diagnostic{
			Rule: "build-folder", Span: b.span, Keys: []analysis.Key{analysis.RpathKey(b.Path, path.Dir(need.Image.Path))},
			Message: fmt.Sprintf("%s loads %s from the build folder %s, so it will fail once that is cleaned, and on other machines",
				b.name(), path.Base(need.Name), path.Dir(need.Image.Path)),
			Fixes: b.useShippedCopy(need),
		})
	}
}

func (b *binary) useShippedCopy(need *loader.Need) []analysis.Fix {
	view, leaf := b.pass.View, path.Base(need.Name)
	for _, shipped := range diagnose.Copies(view, diagnose.Wanted{Name: leaf, Home: b.pass.Home(), Near: []string{path.Dir(b.File.Path)}, For: b.File}) {
		entry := rpath.EntryFor(view, b.Image, path.Dir(shipped))
		if strings.HasPrefix(entry, "/") || leftBehind(b.File.Path, shipped) {
			continue
		}
		patch := object.Patch{Path: b.File.Path, ChangeNeeds: map[string]string{need.Name: entry + "/" + leaf}}
		if need.Winner.Owner != nil {
			patch = rpath.Replace(b.File, need.Winner.Entry, entry)
		}
		return []analysis.Fix{{Title: "Load the copy in " + entry, Patches: []object.Patch{patch}}}
	}
	return nil
}
