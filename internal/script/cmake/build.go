package cmake

import (
	"path"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/machine"
	"ldlens/internal/platform"
	"ldlens/internal/script/linkage"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

// A build is a folder in which CMake has been run. The zero build stands for none.
type build struct {
	folder string
	cache  map[string]string
}

func (b build) value() env.Value {
	if b.folder == "" {
		return env.Opaque(source.Span{})
	}
	return env.Text(b.folder)
}

// buildFolders returns a project's builds, from within it and beside it, or the zero build if it has none.
func buildFolders(view *machine.View, sources string) (builds []build) {
	for _, file := range linkage.FindInBuilds(view, sources, "CMakeCache.txt") {
		b := build{path.Dir(file.Path), readCache(file)}
		if view.RealPath(b.cache["CMAKE_HOME_DIRECTORY"]) == sources && len(builds) < linkage.MaxBuilds {
			builds = append(builds, b)
		}
	}
	if builds == nil {
		return []build{{}}
	}
	return builds
}

var readCache = scan.PerFile(func(file *source.File) map[string]string {
	cache := map[string]string{}
	for line := range strings.Lines(file.Text) {
		if declaration, value, found := strings.Cut(line, "="); found && line[0] != '#' && line[0] != '/' {
			name, _, _ := strings.Cut(declaration, ":")
			cache[name] = strings.TrimRight(value, "\r\n")
		}
	}
	return cache
})

// readNinja maps each target of a build.ninja to the file that it links.
var readNinja = scan.PerFile(func(file *source.File) map[string]string {
	files := map[string]string{}
	for line := range strings.Lines(file.Text) {
		outputs, rule, found := strings.Cut(line, ": ")
		rule, _, _ = strings.Cut(rule, " ")
		if _, name, links := strings.Cut(rule, "_LINKER__"); found && links && strings.HasPrefix(line, "build ") {
			output, _, _ := strings.Cut(strings.ReplaceAll(outputs[len("build "):], "$ ", "\x00"), " ")
			files[name[:max(strings.LastIndexByte(name, '_'), 0)]] = strings.ReplaceAll(output, "\x00", " ")
		}
	}
	return files
})

// builtFile returns the file that a target makes, as the build folder has it or else by CMake's conventions. It is "" if unknown.
func (p *project) builtFile(t *target) string {
	if file, err := p.View.Text(below(t.binaries, env.Text("CMakeFiles/"+t.name+".dir/link.txt"))); err == nil {
		if output := linkage.Parse(flagWords(p.Evaluator, env.Literal(scan.Body(file))), p.View.OS).Output; output != nil {
			return below(t.binaries, output)
		}
	}
	if file, err := p.View.Text(p.build.folder + "/build.ninja"); err == nil && p.build.folder != "" && readNinja(file)[t.name] != "" {
		return below(p.build.value(), env.Text(readNinja(file)[t.name]))
	}
	folder := p.property(t, "LIBRARY_OUTPUT_DIRECTORY")
	if t.kind == "EXE" {
		folder = p.property(t, "RUNTIME_OUTPUT_DIRECTORY")
	}
	return p.tagged(t, below(env.Text(below(t.binaries, folder)), env.Text(p.fileName(t))))
}

// tagged returns the file on disk that stands for a Python module's name.so, such as name.abi3.so. It leaves any other name as it is.
func (p *project) tagged(t *target, file string) string {
	if stem, isPlain := strings.CutSuffix(file, ".so"); isPlain && t.isForPython {
		if found := p.View.Glob(machine.EscapeGlob(stem) + ".*.so"); found != nil {
			return found[0]
		}
	}
	return file
}

func (p *project) fileName(t *target) string {
	name := t.name
	if renamed := p.property(t, "OUTPUT_NAME"); renamed != nil {
		name = renamed.String()
	}
	switch {
	case t.kind == "EXE":
		return name
	case t.isForPython:
		return name + ".so"
	case t.kind == "SHARED" && p.View.OS == platform.MacOS:
		return "lib" + name + ".dylib"
	}
	return "lib" + name + ".so"
}

// installedFiles returns where a target's file was installed, as the last installation lists it or else as the project says.
func (p *project) installedFiles(t *target, name string) (files []string) {
	if manifest, err := p.View.Text(p.build.folder + "/install_manifest.txt"); err == nil && p.build.folder != "" {
		for line := range strings.Lines(manifest.Text) {
			line = strings.TrimRight(line, "\r\n")
			if strings.HasSuffix(line, "/"+name) {
				files = append(files, line)
			}
		}
	}
	if files != nil {
		return files
	}
	for _, destination := range t.destinations {
		if folder := below(p.variable("CMAKE_INSTALL_PREFIX").Value, destination); folder != "" {
			files = append(files, p.tagged(t, path.Join(folder, name)))
		}
	}
	return files
}
