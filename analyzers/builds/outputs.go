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

// A tracer follows the faults of a build file's binaries back to its lines.
type tracer struct {
	*checker
	binaries []*binary
	byPath   map[string]*binary
	rebuilt  *machine.View // made when first needed
}

func (c *checker) checkOutputs() {
	t := &tracer{checker: c, byPath: map[string]*binary{}}
	for _, output := range c.outputs {
		opened, err := object.Open(c.View, output.Path)
		if err != nil {
			continue
		}
		if file := opened.Slice(c.View.Arch); file != nil && file.Kind != object.Other && file.Format == c.View.System().Format && t.byPath[file.Path] == nil {
			t.byPath[file.Path] = &binary{output, file}
			t.binaries = append(t.binaries, t.byPath[file.Path])
		}
	}
	blamed := map[analysis.Key]bool{} // it saves searching the disk again
	for _, b := range t.binaries {
		// A library is judged in the programs that load it, which may supply what it lacks.
		if b.file.Kind != object.Program && slices.ContainsFunc(t.binaries, func(other *binary) bool { return other.needs(b) }) {
			continue
		}
		for _, need := range t.misses(b) {
			if cause := analysis.LoadKey(need.By.File.Path, need.Name); !blamed[cause] {
				blamed[cause] = true
				t.blame(b, need)
			}
		}
	}
	for _, b := range t.binaries {
		t.adoptRemarks(b)
	}
}

func (b *binary) needs(library *binary) bool {
	return b.Installed == library.Installed && slices.ContainsFunc(b.file.Needs, func(need object.Dependency) bool { return library.provides(need.Name) })
}

func (b *binary) provides(name string) bool {
	return b.file.Kind != object.Program && path.Base(name) == path.Base(cmp.Or(b.file.ID, b.Path))
}

// misses returns the libraries that this file's binaries lack when one of them is loaded, now and after the next build.
func (t *tracer) misses(b *binary) []*loader.Need {
	missing := func(view *machine.View) (needs []*loader.Need) {
		// A binary should load from any working folder.
		process := loader.Closure(view, loader.Request{Program: b.Path, Dir: "/", Env: t.Start})
		if process == nil {
			return nil
		}
		for _, fault := range process.Faults {
			if fault.Kind == loader.MissingLibrary && fault.Need.By.File != nil && t.byPath[fault.Need.By.File.Path] != nil {
				needs = append(needs, fault.Need)
			}
		}
		return needs
	}
	if missing(t.View) == nil {
		return nil
	}
	return missing(t.afterBuild())
}

// afterBuild returns the machine with every binary as the build file would now link it.
// A binary keeps the entries that it has, since a compiler may have added them.
func (t *tracer) afterBuild() *machine.View {
	if t.rebuilt != nil {
		return t.rebuilt
	}
	t.rebuilt = t.View
	for _, b := range t.binaries {
		patch := object.Patch{Path: b.file.Path, AddRpaths: slices.Clone(b.Automatic), ID: b.newName(), ChangeNeeds: map[string]string{}}
		for _, entry := range b.Rpaths {
			if text, known := entry.Text(); known {
				patch.AddRpaths = append(patch.AddRpaths, text)
			}
		}
		for _, need := range b.file.Needs {
			if library := t.provider(b, need.Name); library != nil && library.newName() != "" {
				patch.ChangeNeeds[need.Name] = library.newName()
			}
		}
		t.rebuilt = object.Assume(t.rebuilt, patch)
	}
	return t.rebuilt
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
func (t *tracer) provider(requester *binary, name string) *binary {
	for _, library := range t.binaries {
		if library.Installed == requester.Installed && library.provides(name) {
			return library
		}
	}
	return nil
}

// adoptRemarks moves what other rules find in the run path of a binary to the lines that put those entries there.
func (t *tracer) adoptRemarks(b *binary) {
	if len(b.file.Rpaths) == 0 || len(b.Rpaths) == 0 {
		return
	}
	own := &analysis.Pass{View: t.View, Entry: analysis.Entry{Path: b.Path}, Trace: &script.Trace{}, Start: t.Start}
	namesStubs := slices.ContainsFunc(b.file.Rpaths, func(entry string) bool { return path.Base(entry) == "stubs" })
	if b.Installed || namesStubs {
		own.Launches = []*launch.Launch{launch.Binary(t.View, b.Path, "", t.Start)}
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
		if flaw := t.flaws[entry.Span]; flaw != nil {
			flaw.Keys = append(flaw.Keys, cause)
			continue
		}
		for _, d := range own.Diagnostics {
			if d.Weigh().IsProblem() && slices.Contains(d.Keys, cause) {
				d.Span, d.Fixes = entry.Span, asEdits(d.Fixes, entry, text)
				t.found = append(t.found, &d)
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
