package diagnose

// This file explains a file that was built for a later system than a target.

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/loader"
	"ldlens/internal/target"
)

// lacksOnTarget reports whether a fault is that one of the target's own libraries lacks something.
func lacksOnTarget(fault *loader.Fault) bool {
	need := fault.Need
	return need != nil && need.Image != nil && need.Image.File != nil && need.Image.File.IsOutline()
}

// who names an image in a reason, which follows the name of the program.
func (a *arrival) who(image *loader.Image) string {
	if image == a.program() && a.onItsOwn() {
		return "it"
	}
	return image.Name()
}

// tooNew makes one cause of all that an image asks in vain of the target's libraries.
func (a *arrival) tooNew(first *loader.Fault) Cause {
	faults := slices.DeleteFunc(slices.Clone(a.process.Faults), func(fault *loader.Fault) bool {
		return fault.Image != first.Image || !lacksOnTarget(fault)
	})
	slices.SortStableFunc(faults, func(x, y *loader.Fault) int {
		return cmp.Or(strings.Compare(x.Need.Name, y.Need.Name), target.CompareVersions(y.Version, x.Version))
	})
	c := Cause{Kind: NewerThanTarget, Keys: []analysis.Key{analysis.LoadKey(first.Image.RealPath(), "a newer system")}}
	for _, fault := range faults {
		c.Keys = append(c.Keys, faultKey(fault))
	}
	var wanted, present []string
	newest := newestOfEachFamily(faults)
	for _, fault := range newest {
		wanted = append(wanted, wantedBy(fault))
		if last := a.target.Newest(target.Family(fault.Version)); last != "" && fault.Kind == loader.MissingVersion {
			present = append(present, last)
		}
	}
	c.limit = a.target.Title + " does not allow that"
	if present != nil {
		c.limit = a.target.Title + " stops at " + List(present)
	}
	c.Reason = fmt.Sprintf("%s needs %s, but %s", a.who(first.Image), List(wanted), c.limit)
	for _, fault := range faults {
		if !slices.Contains(newest, fault) && len(c.Evidence) < maxNotes {
			c.note("it also needs %s", wantedBy(fault))
		}
	}
	a.noteChain(&c, first.Image)
	a.offerShippedCopy(&c, newest[0])
	a.noteWaysToAge(&c, first.Image, faults)
	return c
}

func newestOfEachFamily(faults []*loader.Fault) (newest []*loader.Fault) {
	for _, fault := range faults {
		i := slices.IndexFunc(newest, func(other *loader.Fault) bool { return target.Family(other.Version) == target.Family(fault.Version) })
		switch {
		case i < 0:
			newest = append(newest, fault)
		case target.CompareVersions(fault.Version, newest[i].Version) > 0:
			newest[i] = fault
		}
	}
	return newest
}

// wantedBy says what a fault asks for, and what pulls that in.
func wantedBy(fault *loader.Fault) string {
	switch {
	case fault.Kind == loader.MissingSymbol:
		return symbolsOf(fault) + " of " + fault.Need.Name
	case fault.Symbols != nil:
		return fmt.Sprintf("%s (for %s)", fault.Version, SomeSymbols(fault.Symbols))
	case fault.Version == "GLIBC_ABI_DT_RELR":
		return fault.Version + " (of glibc 2.36, for the linker's -z pack-relative-relocs)"
	case target.Numbered(fault.Version) != fault.Version:
		return fmt.Sprintf("%s (which came with %s)", fault.Version, target.Numbered(fault.Version))
	}
	return fault.Version
}

// SomeSymbols names the first few symbols of a list. Of C++ ones, which are long, it names only the shortest.
func SomeSymbols(symbols []string) string {
	shortest := Demangle(slices.MinFunc(symbols, func(a, b string) int { return len(a) - len(b) }))
	if len(symbols) == 1 || slices.Contains(symbols, shortest) {
		return FirstFew(symbols, Demangle)
	}
	return fmt.Sprintf("%s and %d more", shortest, len(symbols)-1)
}

// noteChain says how the program comes to load an image, unless it asks for it itself.
func (a *arrival) noteChain(c *Cause, image *loader.Image) {
	if image.LoadedBy == nil || image.LoadedBy.By == a.program() {
		return
	}
	names := []string{image.Name()}
	for _, requester := range requesters(image.LoadedBy) {
		names = slices.Insert(names, 0, requester.Name())
	}
	c.note("it is loaded by way of %s", strings.Join(names, " -> "))
}

// offerShippedCopy points to a copy of the library that is shipped and would do, but that the loader does not reach.
func (a *arrival) offerShippedCopy(c *Cause, fault *loader.Fault) {
	near := []string{path.Dir(fault.Image.RealPath()), path.Dir(a.program().RealPath())}
	copies := Copies(a.view, Wanted{Name: fault.Need.Name, Near: near, For: fault.Image.File, Version: fault.Version})
	if copies == nil || fault.Kind != loader.MissingVersion {
		return
	}
	c.Copies = []string{path.Dir(copies[0])}
	c.note("%s has it, but the loader takes the system's copy", copies[0])
	a.noteLauncher(c)
	// A C library works only with its own loader, so no search path may lead to another.
	if target.Family(fault.Version) != target.GLIBC {
		usual := a.explainLack(fault)
		c.Remedies, c.Excuse = usual.Remedies, usual.Excuse
	}
}

// noteWaysToAge lists what would make an image run on an older system.
func (a *arrival) noteWaysToAge(c *Cause, image *loader.Image, faults []*loader.Fault) {
	place := "on a system no newer than " + a.target.Title
	if a.target.Image != "" {
		place = "in the image " + a.target.Image
	}
	c.note("to mend it, build %s %s", image.Name(), place)
	asksFor := func(families ...string) bool {
		return slices.ContainsFunc(faults, func(fault *loader.Fault) bool { return slices.Contains(families, target.Family(fault.Version)) })
	}
	switch {
	case !asksFor(target.GLIBC) && asksFor(target.GLIBCXX, "CXXABI", "GCC"):
		c.note("or link it with -static-libstdc++ -static-libgcc, or ship %s in a folder that its rpath names", faults[len(faults)-1].Need.Name)
	case !asksFor(target.GLIBC):
		c.note("or ship %s in a folder that its rpath names", faults[0].Need.Name)
	case !a.process.Standalone && image == a.program():
		c.note("or link it statically, with -static; glibc cannot be shipped beside it")
	}
}

// deploymentTarget explains a Mach-O that was built for a later macOS.
func (a *arrival) deploymentTarget(fault *loader.Fault) Cause {
	file := fault.Image.File
	c := because(NewerThanTarget, "%s was built for macOS %s and later", a.who(fault.Image), file.MinOS)
	c.Keys, c.Doubts = []analysis.Key{analysis.LoadKey(file.Path, "a newer system")}, analysis.MayGoUnused
	a.noteChain(&c, fault.Image)
	c.note("to mend it, build %s with MACOSX_DEPLOYMENT_TARGET=%s (-mmacosx-version-min=%[2]s, or CMAKE_OSX_DEPLOYMENT_TARGET)", fault.Image.Name(), a.view.Version)
	return c
}
