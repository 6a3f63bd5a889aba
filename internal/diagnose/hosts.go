package diagnose

// This file finds what may open or start a binary that is checked on its own.

import (
	"path"
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/layout"
	"ldlens/internal/loader"
	"ldlens/internal/machine"
	"ldlens/internal/object"
	"ldlens/internal/platform"
	"ldlens/internal/source"
	"ldlens/internal/toolkit"
)

// Java always loads the libraries of javaCore, and those of javaWindowing only for code that asks.
var (
	javaCore      = layout.Names{"libjvm.*", "libjava.*", "libjli.*", "libawt_*"}
	javaWindowing = layout.Names{"libjawt.*", "libawt.*"}
)

// hostLibraries are loaded before the plugins that name them.
var hostLibraries = layout.Names{
	"libpython2*", "libpython3*", "Python", "Python3",
	"libruby*", "libperl*", "libR.*", "libnode.*", "libjulia*", "libtcl8*", "libtcl9*", "libtk8*", "libtk9*",
	"libmex.*", "libmx.*", "libmat.*", "libmw*", "libMatlab*", "liboctave.*", "liboctinterp.*",
	"libtorch*", "libc10*", "libtensorflow_framework.*", "libpaddle.*",
}

func suppliedByHosts(name string) bool {
	return toolkit.IsDriverLibrary(name) || hostLibraries.Has(path.Base(name)) || javaCore.Has(path.Base(name)) || javaWindowing.Has(path.Base(name))
}

// comesWithJava reports whether a library that a JNI library misses is one that Java has loaded by then.
// Where the runtime's own files were not found, any of its libraries may be.
func (l *load) comesWithJava(fault *loader.Fault) bool {
	if path.Base(l.Path) != "java" || l.plugin(fault).Name == "" {
		return false
	}
	name := path.Base(fault.Need.Name)
	isRuntime := func(image *loader.Image) bool { return javaCore.Has(image.Name()) }
	return javaCore.Has(name) || javaWindowing.Has(name) && !slices.ContainsFunc(l.process.Images, isRuntime)
}

// nearbyHostMends reports whether a program of the same installation could open the library without meeting a fault.
func (l *load) nearbyHostMends(fault *loader.Fault) bool {
	plugin := l.program().File.Path
	load := loader.Closure
	if fault.Need.Image != nil {
		load = loader.Load
	}
	return slices.ContainsFunc(hostsNear(l.view, plugin), func(host string) bool {
		process := load(l.view, loader.Request{Program: host, Dir: emptyFolder, Env: l.Env, Plugins: []loader.Plugin{{Name: plugin, Lazy: true}}})
		sameFault := func(other *loader.Fault) bool { return faultKey(other) == faultKey(fault) }
		return process != nil && findsLibrary(process, fault) && !slices.ContainsFunc(process.Faults, sameFault)
	})
}

// findsLibrary reports whether, in another load, the image that had a fault finds that library.
func findsLibrary(process *loader.Process, fault *loader.Fault) bool {
	image := process.ImageOf(fault.Image.RealPath())
	isFound := func(need *loader.Need) bool { return need.Name == fault.Need.Name && need.Outcome == loader.Found }
	return image.RealPath() == fault.Image.RealPath() && slices.ContainsFunc(image.Needs, isFound)
}

// hostsNear returns the programs that may open a plugin: its environment's Python, and those beside and above it.
func hostsNear(view *machine.View, plugin string) (hosts []string) {
	const mostLevels = 6
	if python := pythonOf(view, plugin); python != "" {
		hosts = append(hosts, python)
	}
	for level, folder := 0, path.Dir(plugin); level < mostLevels && machine.IsInstallation(folder); level, folder = level+1, path.Dir(folder) {
		for _, place := range []string{folder, folder + "/bin", folder + "/MacOS"} {
			hosts = append(hosts, programsIn.Get(view, place)...)
		}
	}
	return hosts
}

// pythonOf returns the interpreter of the environment that holds a module below lib/pythonX.Y, or "".
func pythonOf(view *machine.View, module string) string {
	for folder := path.Dir(module); machine.IsInstallation(folder); folder = path.Dir(folder) {
		if strings.TrimRight(path.Base(folder), "0123456789.t") != "python" || !layout.Libraries.Has(path.Base(path.Dir(folder))) {
			continue
		}
		for _, name := range []string{path.Base(folder), "python3"} {
			if python := path.Join(folder, "../../bin", name); view.Stat(python).IsFile() {
				return python
			}
		}
	}
	return ""
}

var programsIn = machine.NewMemo(func(view *machine.View, folder string) (programs []string) {
	const mostPrograms = 32
	for _, file := range filesIn(view, folder) {
		if len(programs) == mostPrograms || !view.Stat(file).Executable() {
			continue
		}
		if binary, err := object.Open(view, file); err == nil && binary.Slices[0].Kind == object.Program {
			programs = append(programs, file)
		}
	}
	return programs
})

// filesIn returns a folder's first files, without its libraries.
func filesIn(view *machine.View, folder string) (files []string) {
	const mostNames = 512
	names := view.List(folder)
	for _, name := range names[:min(len(names), mostNames)] {
		if name.Kind == machine.File && !platform.IsLibraryName(name.Name) {
			files = append(files, machine.Join(folder, name.Name))
		}
	}
	return files
}

// noteLauncher points at a script near the program that names it and sets a search
// path. Such a script often starts it by a path that cannot be worked out.
func (l *load) noteLauncher(c *Cause) {
	if !l.launcherCouldFind(*c) {
		return
	}
	const mostLevels = 3
	program := l.program().File.Path
	name := programStem(path.Base(program))
	for level, folder := 0, path.Dir(program); level < mostLevels && machine.IsInstallation(folder); level, folder = level+1, path.Dir(folder) {
		for _, script := range slices.Concat(launchersIn.Get(l.view, folder), launchersIn.Get(l.view, folder+"/bin")) {
			if script.stems[name] && (script.executable || path.Dir(script.file.Path) == path.Dir(program)) {
				c.noteAt(script.file.Span(0, 0), "this script may start it with a search path")
				c.Doubts |= analysis.HasLauncher
				return
			}
		}
	}
}

// programStem returns the name that a launcher and its program share, as game.sh, game-bin and game.x86_64 do.
func programStem(name string) string {
	stem, _, _ := strings.Cut(name, ".")
	return strings.TrimSuffix(stem, "-bin")
}

// A launcher is a script, or a fragment for scripts to source, that sets a loader's search path.
type launcher struct {
	file       *source.File
	executable bool
	stems      map[string]bool // of its own name, and of each name that follows a slash in it
}

var launchersIn = machine.NewMemo(func(view *machine.View, folder string) (launchers []launcher) {
	const largestFragment = 16 << 10
	for _, name := range filesIn(view, folder) {
		isScript := view.Stat(name).Executable() && strings.HasPrefix(view.Head(name), "#!")
		if !isScript && view.Stat(name).Size > largestFragment {
			continue
		}
		file, err := view.Text(name)
		if err != nil {
			continue
		}
		if stems, setsPath := readLauncher(file, isScript, view.System()); setsPath {
			launchers = append(launchers, launcher{file, isScript, stems})
		}
	}
	return launchers
})

// readLauncher goes through the whole words of a file, outside its comments. A launcher may be in any
// language. A file that is no script counts only by its assignments, so that a README is not taken for one.
func readLauncher(file *source.File, isScript bool, system *platform.System) (stems map[string]bool, setsPath bool) {
	stems = map[string]bool{programStem(path.Base(file.Path)): isScript}
	for line := range strings.Lines(file.Text) {
		line, _, _ = strings.Cut(" "+line, " #")
		first, _, assigns := strings.Cut(strings.TrimPrefix(strings.TrimSpace(line), "export "), "=")
		if !isScript && (!assigns || strings.ContainsAny(first, " \t`")) {
			continue
		}
		for word := range strings.FieldsFuncSeq(line, func(r rune) bool { return strings.ContainsRune(" \t\r\n\"'`=:;,(){}[]$&|<>", r) }) {
			setsPath = setsPath || word == system.LibraryPath || word == system.FallbackPath
			if strings.Contains(word, "/") {
				stems[programStem(path.Base(word))] = true
			}
		}
	}
	return stems, setsPath
}
