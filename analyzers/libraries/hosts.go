package libraries

import (
	"path"
	"slices"
	"strings"

	"ldlens/analyzers/rpaths"
	"ldlens/internal/analysis"
	"ldlens/internal/diagnose/rpath"
	"ldlens/internal/loader"
	"ldlens/internal/machine"
	"ldlens/internal/object"
	"ldlens/internal/source"
	"ldlens/internal/toolkit"
	"ldlens/internal/tree"
)

// hostLibraries are loaded before the plugins that name them.
var hostLibraries = []string{
	"libjvm.*", "libjava.*", "libjli.*", "libjawt.*", "libawt*",
	"libpython[23]*", "Python", "Python3", "libruby*", "libperl*", "libR.*", "libnode.*", "libjulia*", "libtcl[89]*", "libtk[89]*",
	"libmex.*", "libmx.*", "libmat.*", "libmw*", "libMatlab*", "liboctave.*", "liboctinterp.*",
	"libtorch*", "libc10*", "libtensorflow_framework.*", "libpaddle.*",
}

func suppliedByHosts(name string) bool {
	return toolkit.IsDriverLibrary(name) || slices.ContainsFunc(hostLibraries, func(pattern string) bool {
		matched, _ := path.Match(pattern, path.Base(name))
		return matched
	})
}

// certaintyWithoutHost weighs a miss by a library or plugin whose host is not known.
func (m *miss) certaintyWithoutHost() analysis.Severity {
	file := m.program().File
	searched := m.usesRunPath()
	switch {
	case m.folders != nil && m.nearbyHostMends(m.fault):
		return analysis.Off
	case machine.BelongsToSystem(file.Path) && m.folders != nil && !m.inBinary:
		return analysis.Info // its package's launcher may provide for it
	case m.folders == nil || !searched || m.Rule != missingRule || m.inBinary:
		return analysis.Warning
	case file.Kind == object.Library && (file.Format == object.ELF || strings.HasPrefix(file.ID, "@rpath/")) && m.meant(path.Dir(file.Path)):
		return analysis.Off // whatever search finds the library finds its neighbour
	case inOtherPackage(file.Path, m.folders[0]):
		return analysis.Info // importing that package first loads it
	}
	return analysis.Warning
}

// inOtherPackage reports whether two paths are in different packages of one Python environment.
func inOtherPackage(file, folder string) bool {
	shared := rpath.SharedFolder(file, folder)
	return strings.HasSuffix(shared, "-packages") && !strings.HasSuffix(folder, ".libs") && !strings.HasSuffix(folder, ".dylibs")
}

// nearbyHostMends reports whether a program of the same installation could open the library without meeting a fault.
func (l *load) nearbyHostMends(fault *loader.Fault) bool {
	plugin := l.program().File.Path
	for _, host := range hostsNear(l.view, path.Dir(plugin)) {
		request := loader.Request{Program: host, Dir: elsewhere, Env: l.Env, Plugins: []loader.Plugin{{Name: plugin, Lazy: true}}}
		load := loader.Closure
		if fault.Need.Image != nil {
			load = loader.Load
		}
		process := load(l.view, request)
		if process != nil && slices.ContainsFunc(process.Images, func(image *loader.Image) bool { return gets(image, fault) }) &&
			!slices.ContainsFunc(process.Faults, func(other *loader.Fault) bool { return cause(other) == cause(fault) }) {
			return true
		}
	}
	return false
}

// gets reports whether an image is the one that had a fault, and now finds that library.
func gets(image *loader.Image, fault *loader.Fault) bool {
	return tree.RealPath(image) == tree.RealPath(fault.Image) &&
		slices.ContainsFunc(image.Needs, func(need *loader.Need) bool { return need.Name == fault.Need.Name && need.Outcome == loader.Found })
}

// hostsNear returns the programs beside and above a folder that could give a plugin something.
func hostsNear(view *machine.View, folder string) (hosts []string) {
	const mostLevels = 6
	for level := 0; level < mostLevels && machine.IsInstallation(folder); level, folder = level+1, path.Dir(folder) {
		for _, place := range []string{folder, folder + "/bin", folder + "/MacOS"} {
			hosts = append(hosts, programsIn.Get(view, place)...)
		}
	}
	return hosts
}

var programsIn = machine.NewMemo(func(view *machine.View, folder string) (programs []string) {
	const mostPrograms = 32
	for _, file := range executablesIn(view, folder) {
		if binary, err := object.Open(view, file); err == nil && binary.Slices[0].Kind == object.Program && len(programs) < mostPrograms {
			programs = append(programs, file)
		}
	}
	return programs
})

// hasLauncher reports whether a script near a program names it and sets a search
// path. Such a script often starts it by a path that cannot be worked out.
func (m *miss) hasLauncher() bool {
	program := m.program().File.Path
	name, _, _ := strings.Cut(path.Base(program), ".")
	name = strings.TrimSuffix(name, "-bin")
	folder := path.Dir(program)
	for level := 0; level < 3 && machine.IsInstallation(folder); level++ {
		for _, launcher := range slices.Concat(launchersIn.Get(m.view, folder), launchersIn.Get(m.view, folder+"/bin")) {
			if strings.HasPrefix(path.Base(launcher.Path), name) || strings.Contains(launcher.Text, "/"+name) {
				m.Related = append(m.Related, analysis.Note{Span: launcher.Span(0, 0), Message: "this script may start it with a search path"})
				return true
			}
		}
		folder = path.Dir(folder)
	}
	return false
}

var launchersIn = machine.NewMemo(func(view *machine.View, folder string) (launchers []*source.File) {
	for _, file := range executablesIn(view, folder) {
		if !strings.HasPrefix(view.Head(file), "#!") {
			continue
		}
		if text, err := view.Text(file); err == nil && strings.Contains(text.Text, "LD_LIBRARY_PATH") {
			launchers = append(launchers, text)
		}
	}
	return launchers
})

func executablesIn(view *machine.View, folder string) (files []string) {
	const mostNames = 512
	names := view.List(folder)
	for _, name := range names[:min(len(names), mostNames)] {
		if file := machine.Join(folder, name.Name); name.Kind == machine.File && !strings.Contains(name.Name, ".so") && view.Stat(file).Executable() {
			files = append(files, file)
		}
	}
	return files
}

// awaitsInstallation reports whether the only copy is still where it was built, and the program is not.
func (m *miss) awaitsInstallation() bool {
	return !machine.IsInstallation(rpath.SharedFolder(m.program().File.Path, m.folders[0])) &&
		(rpaths.InBuildFolder(m.folders[0]) || machine.Within(m.folders[0], m.Dir) && m.Dir != "")
}
