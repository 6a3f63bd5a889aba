package builds

import (
	"cmp"
	"path"
	"slices"

	"ldlens/analyzers/cuda"
	"ldlens/analyzers/rpaths"
	"ldlens/internal/analysis"
	"ldlens/internal/launch"
	"ldlens/internal/loader"
	"ldlens/internal/machine"
	"ldlens/internal/object"
	"ldlens/internal/script"
	"ldlens/internal/script/linkage"
)

// A binary is an output that is on disk.
type binary struct {
	*linkage.Output
	file *object.File
}

func (b *binary) name() string {
	if b.Installed {
		return "the installed " + path.Base(b.Path)
	}
	return path.Base(b.Path)
}

// entryFor returns the entry of the build file that gives some text, or nil.
func (b *binary) entryFor(text string) *linkage.Entry {
	for _, entry := range b.Rpaths {
		if stored, known := entry.Text(); known && stored == text {
			return entry
		}
	}
	return nil
}

// checkOutputs follows the faults of a build file's binaries back to its lines.
func (c *checker) checkOutputs() {
	for _, output := range c.outputs {
		opened, err := object.Open(c.View, output.Path)
		if err != nil {
			continue
		}
		if file := opened.Slice(c.View.Arch); file != nil && file.Kind != object.Other && file.Format == c.View.System().Format && c.byPath[file.Path] == nil {
			c.byPath[file.Path] = &binary{output, file}
			c.binaries = append(c.binaries, c.byPath[file.Path])
		}
	}
	blamed := map[analysis.Key]bool{} // it saves searching the disk again
	for _, b := range c.binaries {
		// A library is judged in the programs that load it, which may supply what it lacks.
		if b.file.Kind != object.Program && slices.ContainsFunc(c.binaries, func(other *binary) bool { return other.needs(b) }) {
			continue
		}
		for _, need := range c.misses(b) {
			if cause := analysis.LoadKey(need.By.File.Path, need.Name); !blamed[cause] {
				blamed[cause] = true
				c.blame(b, need)
			}
		}
	}
	for _, b := range c.binaries {
		c.adoptRemarks(b)
	}
}

func (b *binary) needs(library *binary) bool {
	return b.Installed == library.Installed && slices.ContainsFunc(b.file.Needs, func(need object.Dependency) bool { return library.provides(need.Name) })
}

func (b *binary) provides(name string) bool {
	return b.file.Kind != object.Program && path.Base(name) == path.Base(cmp.Or(b.file.ID, b.Path))
}

// misses returns the libraries that this file's binaries lack when one of them is loaded, now and after the next build.
func (c *checker) misses(b *binary) []*loader.Need {
	missing := func(view *machine.View) (needs []*loader.Need) {
		// A binary should load from any working folder.
		process := loader.Closure(view, loader.Request{Program: b.Path, Dir: "/", Env: c.Start})
		if process == nil {
			return nil
		}
		for _, fault := range process.Faults {
			if fault.Kind == loader.MissingLibrary && fault.Need.By.File != nil && c.byPath[fault.Need.By.File.Path] != nil {
				needs = append(needs, fault.Need)
			}
		}
		return needs
	}
	if missing(c.View) == nil {
		return nil
	}
	return missing(c.afterBuild())
}

// afterBuild returns the machine with every binary as the build file would now link it.
// A binary keeps the entries that it has, since a compiler may have added them.
func (c *checker) afterBuild() *machine.View {
	if c.rebuilt != nil {
		return c.rebuilt
	}
	c.rebuilt = c.View
	for _, b := range c.binaries {
		patch := object.Patch{Path: b.file.Path, AddRpaths: slices.Clone(b.Automatic), ID: b.newName(), ChangeNeeds: map[string]string{}}
		for _, entry := range b.Rpaths {
			if text, known := entry.Text(); known {
				patch.AddRpaths = append(patch.AddRpaths, text)
			}
		}
		for _, need := range b.file.Needs {
			if library := c.provider(b, need.Name); library != nil && library.newName() != "" {
				patch.ChangeNeeds[need.Name] = library.newName()
			}
		}
		c.rebuilt = object.Assume(c.rebuilt, patch)
	}
	return c.rebuilt
}

// newName returns the install name that the build file gives a library, or "".
func (b *binary) newName() string {
	if b.InstallName == nil || b.file.Format != object.MachO {
		return ""
	}
	name, known := b.InstallName.Text()
	if known && b.InstallName.Folder {
		return path.Join(name, path.Base(b.file.ID))
	}
	return name
}

// provider returns the library of this build file that a binary means by a name, or nil.
func (c *checker) provider(requester *binary, name string) *binary {
	for _, library := range c.binaries {
		if library.Installed == requester.Installed && library.provides(name) {
			return library
		}
	}
	return nil
}

// adoptRemarks moves what other rules find in the run path of a binary to the lines that put those entries there.
func (c *checker) adoptRemarks(b *binary) {
	if len(b.file.Rpaths) == 0 || len(b.Rpaths) == 0 {
		return
	}
	own := &analysis.Pass{View: c.View, Entry: analysis.Entry{Path: b.Path}, Trace: &script.Trace{}, Start: c.Start}
	namesStubs := slices.ContainsFunc(b.file.Rpaths, func(entry string) bool { return path.Base(entry) == "stubs" })
	if b.Installed || namesStubs {
		own.Launches = []*launch.Launch{launch.Binary(c.View, b.Path, "", c.Start)}
		cuda.Analyzer.Run(own)
	}
	if b.Installed {
		rpaths.Analyzer.Run(own)
	}
	for _, text := range b.file.Rpaths {
		entry, cause := b.entryFor(text), analysis.RpathKey(b.file.Path, text)
		if entry == nil {
			continue
		}
		if flaw := c.flaws[entry.Span]; flaw != nil {
			flaw.Keys = append(flaw.Keys, cause)
			continue
		}
		for _, d := range own.Diagnostics {
			if d.Weigh().IsProblem() && slices.Contains(d.Keys, cause) {
				d.Span, d.Fixes = entry.Span, asEdits(d.Fixes, entry, text)
				c.found = append(c.found, &d)
			}
		}
	}
}

// asEdits turns the fixes that patch one entry of a binary into edits of the build file.
func asEdits(fixes []analysis.Fix, entry *linkage.Entry, text string) (edits []analysis.Fix) {
	for _, fix := range fixes {
		if len(fix.Patches) == 1 && fix.Patches[0].ChangeRpaths[text] != "" {
			fix.Edits, fix.Patches = replace(entry, fix.Patches[0].ChangeRpaths[text]), nil
			edits = append(edits, fix)
		}
	}
	return edits
}
