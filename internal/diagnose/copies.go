package diagnose

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"ldlens/internal/diagnose/rpath"
	"ldlens/internal/layout"
	"ldlens/internal/loader"
	"ldlens/internal/locate"
	"ldlens/internal/machine"
	"ldlens/internal/object"
	"ldlens/internal/platform"
	"ldlens/internal/toolkit"
)

// Wanted describes the copies of a library to look for.
type Wanted struct {
	Name string       // as a binary asks for it
	Home string       // the user's home folder, or ""
	Near []string     // the folders of the files involved, the likeliest first
	For  *object.File // the binary that would load it; nil for any of this machine's
	// Symbol and Version, where they are given, must be defined by the copy.
	Symbol, Version string
}

// Copies returns the paths of the usable copies of a library: each file once, the closest to a nearby folder first.
func Copies(view *machine.View, wanted Wanted) (paths []string) {
	leaf := loader.Tail(wanted.Name)
	near := slices.DeleteFunc(slices.Clone(wanted.Near), func(folder string) bool { return !path.IsAbs(folder) })
	var candidates []string
	for _, folder := range near {
		// These are the installations that hold the folder, however deep it is, in the user's spelling.
		for prefix := folder; machine.IsInstallation(prefix); prefix = path.Dir(prefix) {
			candidates = append(candidates, path.Join(prefix, "lib64", leaf), path.Join(prefix, "lib", leaf))
		}
	}
	seen := map[string]bool{}
	for _, candidate := range append(candidates, locate.Library(view, leaf, locate.Query{Home: wanted.Home, Near: near})...) {
		if file := usable(view, wanted.For, candidate); file != nil && !seen[file.Path] && defines(view, file, wanted.Symbol, wanted.Version) {
			seen[file.Path], paths = true, append(paths, candidate)
		}
	}
	slices.SortStableFunc(paths, func(a, b string) int { return closeness(b, near) - closeness(a, near) })
	return paths
}

// usable returns the slice of a file that a program could load as a library, or nil. The program may be nil.
func usable(view *machine.View, program *object.File, name string) *object.File {
	format, arch := view.System().Format, view.Arch
	if program != nil {
		format, arch = program.Format, program.Arch
	}
	binary, err := object.Open(view, name)
	if err != nil || binary.Format != format || toolkit.IsStub(view, name) || toolkit.IsCompat(view, name) {
		return nil
	}
	if file := binary.Slice(arch); file != nil && (file.Kind == object.Library || file.Kind == object.Plugin) {
		return file
	}
	return nil
}

func (l *load) usable(name string) *object.File { return usable(l.view, l.program().File, name) }

// defines reports whether a file has a symbol, a version or both. Either may be "".
func defines(view *machine.View, file *object.File, symbol, version string) bool {
	if symbol != "" {
		return file.Defines(view, symbol, version)
	}
	return version == "" || slices.Contains(versionsOf(view, file), version)
}

func versionsOf(view *machine.View, file *object.File) []string {
	symbols, err := file.Symbols(view)
	if err != nil {
		return nil
	}
	return symbols.DefinedVersions()
}

// closeness is the depth of the deepest folder that a path shares with one of some folders. A top-level one counts for nothing.
func closeness(name string, folders []string) int {
	depth := 1
	for _, folder := range folders {
		if shared := rpath.SharedFolder(name, folder); machine.IsInstallation(shared) {
			depth = max(depth, strings.Count(shared, "/"))
		}
	}
	return depth
}

// foldersNear returns the folders that a launch is known to concern.
func (l *load) foldersNear(requester *loader.Image, steps []loader.Step) []string {
	near := []string{path.Dir(requester.RealPath()), path.Dir(l.program().RealPath())}
	for _, step := range steps {
		isNamed := step.Source == loader.Variable || step.Source == loader.OwnPath
		if !isNamed || !path.IsAbs(step.Path) || fromWorkingFolder(step) {
			continue
		}
		// What is left of a path that has gone is where its successor is likeliest to be.
		if folder := locate.ExistingFolder(l.view, step.Path); machine.IsInstallation(folder) && !machine.BelongsToSystem(folder) {
			near = append(near, folder)
		} else if step.Source == loader.Variable {
			near = append(near, path.Dir(step.Path))
		}
	}
	const mostFolders = 8
	near = slices.Compact(near)
	return slices.Compact(append(near[:min(len(near), mostFolders)], l.Dir, path.Dir(l.pass.Entry.Path)))
}

// foldersWith returns the folders that hold a usable copy of a library that passes a test, the likeliest first.
func (l *load) foldersWith(name string, near []string, fits func(*object.File) bool) (folders []string) {
	for _, found := range Copies(l.view, Wanted{Name: name, Home: l.pass.Home(), Near: near, For: l.program().File}) {
		if fits(l.usable(found)) {
			folders = append(folders, cmp.Or(strings.TrimSuffix(found, "/"+loader.Tail(name)), "/"))
		}
	}
	return folders
}

// cachedFolders hold the libraries of macOS that are asked for through @rpath, and that are not on disk.
var cachedFolders = []string{"/usr/lib", "/usr/lib/swift"}

func (m *miss) findCopies() []string {
	folders := m.foldersWith(m.need.Name, m.foldersNear(m.need.By, m.steps), func(file *object.File) bool {
		wasRefused := func(step loader.Step) bool {
			return step.Verdict == loader.Refused && step.File != nil && step.File.Path == file.Path
		}
		return file.Path != m.need.By.RealPath() && !slices.ContainsFunc(m.steps, wasRefused)
	})
	if folders == nil && m.process.Model == loader.Dyld && m.usesRunPath() {
		for _, folder := range cachedFolders {
			if findsLibrary(loader.Closure(m.view, withFolders(m.request, m.view.System().FallbackPath, folder)), m.fault) {
				return []string{folder}
			}
		}
	}
	if len(folders) < 2 {
		return folders
	}
	const mostTried = 8
	likeliest := folders[:min(len(folders), mostTried)]
	if m.process.Standalone {
		// What a copy lacks is left to the host, and so is no fault. The one that leaves least is the likeliest.
		m.rankByImports(likeliest)
	}
	if working := slices.DeleteFunc(slices.Clone(likeliest), m.wouldFallShort); len(working) > 0 {
		return working
	}
	return folders
}

// rankByImports puts first the folders whose copies define the most of the requester's imports.
func (m *miss) rankByImports(folders []string) {
	imports, met := m.need.By.File.Imports(m.view), map[string]int{}
	for _, folder := range folders {
		library := m.usable(machine.Join(folder, m.leaf))
		for _, name := range imports {
			if library.Defines(m.view, name, "") {
				met[folder]++
			}
		}
	}
	slices.SortStableFunc(folders, func(a, b string) int { return met[b] - met[a] })
}

// wouldFallShort reports whether the copy in a folder would lack something that its requester needs.
func (m *miss) wouldFallShort(folder string) bool {
	process := loader.Load(m.view, withFolders(m.request, m.searchVariable(m.leaf), folder))
	return slices.ContainsFunc(process.Faults, func(fault *loader.Fault) bool {
		return fault.Image.Path == m.need.By.Path && (fault.Symbols != nil || fault.Version != "")
	})
}

// splitStale sets apart the copies that an earlier build installed. A fresh build must not be pointed at those.
func (l *load) splitStale(folders []string, leaf string) (fresh, stale []string) {
	build := layout.BuildTree(l.view, l.program().File.Path)
	if build == "" {
		return folders, nil
	}
	inBuild := func(folder string) bool { return machine.Within(l.view.RealPath(folder), build) }
	builtHere := slices.ContainsFunc(folders, inBuild)
	for _, folder := range folders {
		mayBeInstalled := !inBuild(folder) && !layout.Build.In(folder) && !layout.Vendored.In(folder)
		if mayBeInstalled && (builtHere || l.wasInstalled(build, machine.Join(folder, leaf))) {
			stale = append(stale, folder)
		} else {
			fresh = append(fresh, folder)
		}
	}
	return fresh, stale
}

// hasLostOwnLibrary reports whether the program was linked with a library of its own build that has since gone.
func (l *load) hasLostOwnLibrary(build string) bool {
	return slices.ContainsFunc(l.program().File.Rpaths, func(entry string) bool {
		return machine.Within(entry, build) && !l.holdsLibraries(entry)
	})
}

// installLists are the files in which build tools list what they have installed, one path to a line.
var installLists = []string{"install_manifest.txt", "meson-logs/install-log.txt"}

// wasInstalled reports whether a build has installed a library. Without the build's own list, the library must be in
// a prefix that has the program too, or be all that is left of one that the build has lost.
func (l *load) wasInstalled(build, library string) bool {
	for _, name := range installLists {
		if list, err := l.view.Text(machine.Join(build, name)); err == nil {
			return slices.Contains(strings.Split(list.Text, "\n"), library)
		}
	}
	hasProgram := l.view.Stat(path.Join(library, "../../bin", l.program().Name())).IsFile()
	return layout.Libraries.Has(path.Base(path.Dir(library))) && (hasProgram || l.hasLostOwnLibrary(build))
}

func (d *diagnoser) holdsLibraries(folder string) bool {
	return slices.ContainsFunc(d.view.List(folder), func(n machine.Name) bool { return d.isNativeLibrary(n.Name) })
}

func (d *diagnoser) isNativeLibrary(name string) bool {
	suffix := path.Ext(strings.TrimRight(name, "0123456789."))
	return suffix == d.view.System().LibrarySuffix || suffix == ".framework" && d.view.OS == platform.MacOS
}
