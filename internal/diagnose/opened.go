package diagnose

// This file decides whether a library that is opened at run time, and fails, is a fault.

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/diagnose/rpath"
	"ldlens/internal/env"
	"ldlens/internal/launch"
	"ldlens/internal/loader"
	"ldlens/internal/machine"
	"ldlens/internal/opened"
)

// openedCauses explains what a program that starts goes on to open, or to look for, in vain.
func (d *diagnoser) openedCauses(started *launch.Launch) (causes []Cause) {
	fails := func(opening *launch.Opening) bool { return opening.Faults != nil }
	if started.Unfound == nil && !slices.ContainsFunc(started.Openings, fails) {
		return nil
	}
	l := d.asLaunched(cmp.Or(started.Tried, started))
	if l.process == nil || l.excuse() != "" {
		return nil
	}
	for _, opening := range started.Openings {
		if fails(opening) && len(causes) < maxFaults {
			causes = append(causes, l.explainOpening(opening)...)
		}
	}
	causes = l.join(causes)
	for _, search := range started.Unfound {
		if c := l.explainSearch(search); !search.IsOptional || c.Copies != nil {
			causes = append(causes, c)
		}
	}
	for i := range causes {
		causes[i].Launch = started
	}
	return causes
}

// explainOpening returns the causes of the alternative that comes closest to loading.
func (l *load) explainOpening(opening *launch.Opening) (best []Cause) {
	isAbsent := func(c Cause) bool { return c.Kind == Absent && c.Fault.Need.Role == loader.Opened }
	var names []string
	for i, library := range opening.Libraries {
		names = append(names, library.Name)
		if best != nil && !isAbsent(best[0]) {
			continue
		}
		causes := l.explainLibrary(library, opening.Faults[i])
		if best == nil || causes != nil && !isAbsent(causes[0]) {
			best = causes
		}
	}
	if best != nil && len(names) > 1 {
		best[0].note("any one of %s would do", strings.Join(names, ", "))
	}
	return best
}

func (l *load) explainLibrary(library opened.Library, faults []*loader.Fault) []Cause {
	return l.explainEach(faults[:min(len(faults), maxFaults)], func(fault *loader.Fault) (Cause, bool) {
		c := l.explain(fault)
		c.Doubts |= analysis.MayGoUnused.If(library.Need != opened.Required) | analysis.Unsure.If(l.mayLoadOtherwise(library, fault, c))
		return c, library.Need == opened.Required || l.matters(library, fault, c)
	})
}

// matters reports whether a fault counts in a library that the program may do without.
func (l *load) matters(library opened.Library, fault *loader.Fault, c Cause) bool {
	switch {
	case library.Need == opened.Remote:
		return c.Kind == HiddenCopy
	case !fault.IsMiss():
		// Another library that is opened by a name which is worked out may supply a symbol.
		maySupply := fault.Kind == loader.MissingSymbol && opened.MayShareSymbols(l.view, l.process.ImageOf(library.Caller).File)
		return c.Kind == HiddenCopy || !fault.Lazy && !maySupply && fault.Kind != loader.NoVersionInfo
	case suppliedByHosts(fault.Need.Name):
		return false
	case fault.Need.Role != loader.Opened && library.Need != opened.Guessed:
		return true // the library is here, and would fail
	case c.Kind == UnusableFile:
		return library.Need != opened.Guessed || fault.Need.Role != loader.Opened
	case c.Copies == nil:
		return library.Need == opened.Optional && l.lacksOnlyItsLink(library, c)
	case c.Kind == NotSearched || c.Kind == BrokenRpath || c.Kind == WrongName:
		return l.belongsWith(fault.Image, c.Copies[0])
	}
	return true
}

// lacksOnlyItsLink reports whether a library is asked for by its name without a version, and is installed only with one.
func (l *load) lacksOnlyItsLink(library opened.Library, c Cause) bool {
	hasOtherVersion := c.Kind == Absent && c.Doubts&analysis.Absent == 0
	return hasOtherVersion && path.Ext(library.Name) == ".so" && !opened.Computes(l.view, l.process.ImageOf(library.Caller).File)
}

// belongsWith reports whether a folder is part of the same product as an image or the program.
func (l *load) belongsWith(image *loader.Image, folder string) bool {
	return slices.ContainsFunc([]string{image.RealPath(), l.program().RealPath()}, func(file string) bool {
		shared := rpath.SharedFolder(file, l.view.RealPath(folder))
		return machine.IsInstallation(shared) && !machine.BelongsToSystem(shared) && shared != "/usr/local"
	})
}

// mayLoadOtherwise reports whether the program may well reach a library by a path that it works out.
func (l *load) mayLoadOtherwise(library opened.Library, fault *loader.Fault, c Cause) bool {
	if c.Kind != NotSearched && c.Kind != WrongName || c.Copies == nil {
		return false
	}
	if library.Need == opened.Guessed {
		// It may be a plugin too, and be opened first, if it has a name without a version.
		unversioned, _, _ := strings.Cut(loader.Tail(fault.Need.Name), ".")
		return c.Copies[0] == path.Dir(library.Name) && l.view.Lists(c.Copies[0], unversioned+l.view.System().LibrarySuffix)
	}
	return library.Need == opened.Optional && opened.Computes(l.view, l.process.ImageOf(library.Caller).File)
}

// explainSearch explains a search that a product such as Java or Qt makes by itself.
func (l *load) explainSearch(search opened.Search) Cause {
	near := []string{path.Dir(l.program().RealPath()), path.Dir(l.pass.Entry.Path), l.Dir}
	for _, entry := range search.Entries {
		near = append(near, machine.Join(l.Dir, entry.String()))
	}
	near = append(slices.DeleteFunc(near, machine.BelongsToSystem), search.Defaults...)
	var roots []string
	for _, file := range Copies(l.view, Wanted{Name: path.Base(search.Name), Home: l.pass.Home(), Near: near, For: l.program().File}) {
		if root, fits := strings.CutSuffix(file, "/"+search.Name); fits {
			roots = append(roots, root)
		}
	}
	c := because(Absent, "%s is not in %s, nor in any usual place", search.What, search.Setting)
	c.Doubts = analysis.Absent
	if roots != nil {
		c = l.unlisted(search, roots[0])
	}
	c.Effect, c.Keys = l.subject+" will fail", append(c.Keys, analysis.LoadKey(l.pass.Entry.Path, search.Name))
	if search.Span.InText() {
		c.noteAt(search.Span, "this is what opens "+path.Base(search.Name))
	}
	if search.Remark != "" {
		c.note("%s", search.Remark)
	}
	if search.Folders != nil {
		c.note("not in %s", strings.Join(search.Folders[:min(len(search.Folders), maxNotes)], ", "))
	}
	c.Doubts |= analysis.MayGoUnused | analysis.AwaitsBuild.If(roots == nil && isAfterBuild(l.Launch))
	if slices.ContainsFunc(search.Folders, func(folder string) bool { return l.Effects.Touches(path.Join(folder, path.Base(search.Name))) }) {
		c.Excuse = replacedFirst
	}
	return c
}

// unlisted returns the cause that a setting does not list the folder which a search needs.
func (l *load) unlisted(search opened.Search, root string) Cause {
	holder := path.Dir(path.Join(root, search.Name))
	c := because(NotSearched, "%s is in %s, but %s does not name %s", search.What, holder, search.Setting, root)
	if holder == root {
		c = because(NotSearched, "%s is in %s, which is not in %s", search.What, root, search.Setting)
	}
	c.Copies = []string{holder}
	written := slices.DeleteFunc(slices.Clone(search.Entries), func(entry env.Entry) bool { return !entry.Span().InText() })
	for _, entry := range written {
		folder := path.Clean(machine.Join(l.Dir, entry.String()))
		if machine.Within(folder, holder) || !l.view.Stat(folder).Exists() || folder == path.Dir(root) {
			c.Kind, c.Span, c.Keys = WrongEntry, entry.Span(), []analysis.Key{analysis.PathKey(folder)}
			c.offer(analysis.Fix{Title: fmt.Sprintf("Change %s to %s", entry.String(), root), Edits: entry.Rewrite(root)})
			break
		}
	}
	if len(written) > 0 {
		c.offer(analysis.Fix{Title: fmt.Sprintf("Add %s to %s", root, search.Setting), Edits: written[0].InsertAfter(root)})
	} else if search.IsVariable {
		c.offer(l.prepend(search.Setting, root))
	}
	return c
}
