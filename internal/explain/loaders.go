package explain

import (
	"cmp"
	"path"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/lazy"
	"ldlens/internal/platform"
)

// file matches a path or a library's name after a colon. A path may hold spaces, and a name does not.
const file = `((?:/[^:'"(]*?)|[^\s:'"(]+)`

// loaderForms are the errors of glibc's and musl's loaders.
func loaderForms() []form {
	missing := func(e *explainer, p []string) string {
		return e.missing(e.onLinux(failure{library: p[1], requester: p[0]}))
	}
	unusable := func(e *explainer, p []string) string { return e.unusable(e.onLinux(failure{library: p[0]}), p[1]) }
	return []form{
		{"cannot open shared object file", `(?:error while loading shared libraries: |(/[^:'"(]*\.(?:so[.\d]*|node)): )?` + file + `: cannot open shared object file(?:: No such file or directory)?`, libraryRule, missing},
		{"cannot be preloaded", `object '([^']+)' from \S+ cannot be preloaded \(cannot open[ a-z]*`, libraryRule, (*explainer).preload},
		{"cannot be preloaded", `object '([^']+)' from \S+ cannot be preloaded \(([^)]*)\)`, unusableRule, unusable},
		{"Error loading shared library ld-linux", `Error loading shared library ld-linux\S+ No such file or directory \(needed by ([^)]+)\)`, libraryRule, (*explainer).forGlibc},
		{"Error loading shared library", `Error loading shared library (\S+): No such file or directory(?: \(needed by ([^)]+)\))?`, libraryRule,
			func(e *explainer, p []string) string { return missing(e, []string{p[1], p[0]}) }},
		{"Error loading shared library", `Error loading shared library (\S+): ([^(]*[^( ])`, unusableRule, unusable},
		{" => not found", `()(\S+) => not found`, libraryRule, missing},
		{"' not found", file + ": version [`‘']([^']+)' not found \\(required by ([^)]+)\\)", symbolRule, func(e *explainer, p []string) string {
			return e.lacking(e.onLinux(failure{library: p[0], version: p[1], requester: p[2]}))
		}},
		{"undefined symbol: ", `(?:symbol lookup error: )?` + file + `: undefined symbol: ([\w.$]*\w)(?:, version ([\w.]*\w))?`, symbolRule, func(e *explainer, p []string) string {
			if !strings.Contains(p[0], "/") && !strings.Contains(p[0], ".so") && !strings.Contains(e.text, "symbol lookup error") {
				return "" // a linker's complaint
			}
			return e.lacking(e.onLinux(failure{requester: p[0], symbol: p[1], version: p[2]}))
		}},
		{"not defined in file", file + `: symbol ([\w.$]+),? version (\S+) not defined in file (\S+)`, symbolRule, func(e *explainer, p []string) string {
			return e.lacking(e.onLinux(failure{requester: p[0], symbol: p[1], version: p[2], library: p[3]}))
		}},
		{"Error relocating", `Error relocating ([^:]+): __(?:\w+_chk|isoc\w+): symbol not found`, symbolRule, (*explainer).forGlibc},
		{"Error relocating", `Error relocating ([^:]+): (\S+): symbol not found`, symbolRule, func(e *explainer, p []string) string {
			return e.lacking(e.onLinux(failure{requester: p[0], symbol: p[1]}))
		}},
		{"ELF ", file + `: (wrong ELF class: ELFCLASS\d\d|invalid ELF header|ELF file OS ABI invalid|ELF file data encoding not \S+)`, unusableRule, unusable},
		{": file too short", file + `: (file too short)`, unusableRule, unusable},
		{": cannot ", file + `: (cannot read file data|cannot dynamically load [\w -]*executable)`, unusableRule, unusable},
		{"cannot enable executable stack", file + `: cannot enable executable stack`, unusableRule, func(e *explainer, p []string) string {
			e.run("patchelf", "--clear-execstack", cmp.Or(e.file(p[0]), p[0]))
			return p[0] + " asks for an executable stack, which glibc 2.41 and later refuse to dlopen; get a newer build, or clear the flag"
		}},
		{"static TLS block", file + `: cannot allocate memory in static TLS block`, unusableRule, func(e *explainer, p []string) string {
			e.set("LD_PRELOAD", p[0])
			return p[0] + " was opened too late for its thread-local storage; import it first, or preload it"
		}},
		{"no version information available", file + `: no version information available`, symbolRule, func(e *explainer, p []string) string {
			e.Doubts = analysis.StillLoads
			return p[0] + " was built without symbol versions, and hides the copy that the program was linked with; take " + path.Dir(p[0]) + " off the library path"
		}},
	}
}

// programAtStart matches the name with which ld.so starts a fatal error.
var programAtStart = lazy.Regexp(file + ": (?:error while loading shared libraries|symbol lookup error|relocation error|/[^:]+: version `)")

var (
	exception = lazy.Regexp(`(?:Error|Exception)(?: \[\w+\])?:`)
	// R and PHP name the plugin before the loader's words, and Ruby after them.
	pluginBeside = lazy.Regexp(`(?:[Uu]nable to load (?:shared object|dynamic library) ['‘]|No such file or directory - )(/[^'’]*?\.so)\b`)
)

// onLinux completes a failure from the rest of its line.
func (e *explainer) onLinux(f failure) failure {
	if match := programAtStart().FindStringSubmatch(e.text); match != nil && !strings.HasSuffix(match[1], "Error") {
		f.program = match[1]
	}
	plugin := firstGroup(pluginBeside(), e.lineAt(e.line-1)+"\n"+e.text)
	f.opened = f.program == "" && (plugin != "" || exception().MatchString(e.text))
	f.requester = cmp.Or(f.requester, plugin)
	if f.requester == f.library {
		f.requester = "" // Java names the library that it opened, and then the one at fault
	}
	e.printedOn(platform.Linux, f.program, f.requester)
	return f
}

func (e *explainer) forGlibc(p []string) string {
	return p[0] + " was built for glibc, and the system has musl: get a build for musl, or use a glibc system"
}

func (e *explainer) preload(p []string) string {
	f := e.onLinux(failure{library: p[0]})
	if message := e.blameKey(analysis.PathKey(p[0])); message != "" {
		return message
	}
	if e.view.Stat(p[0]).IsFile() {
		return p[0] + " is there now; " + unsettled + "a setuid program, a container or a sandbox may not see it"
	}
	if copies := e.copies(f); len(copies) > 0 {
		e.set("LD_PRELOAD", copies[0])
		return "the program ran without its preload: LD_PRELOAD names " + p[0] + ", and the file is " + copies[0]
	}
	return "the program ran without its preload: " + p[0] + " is not installed; install it, or take it out of LD_PRELOAD"
}
