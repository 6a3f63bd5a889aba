// Package formats lists the front ends, and chooses the one for a file.
package formats

import (
	"path"
	"slices"
	"strings"
	"sync"

	"ldlens/internal/python"
	"ldlens/internal/script"
	"ldlens/internal/script/cargo"
	"ldlens/internal/script/cgo"
	"ldlens/internal/script/cmake"
	"ldlens/internal/script/csh"
	"ldlens/internal/script/desktop"
	"ldlens/internal/script/docker"
	"ldlens/internal/script/dotenv"
	"ldlens/internal/script/fish"
	"ldlens/internal/script/makefile"
	"ldlens/internal/script/meson"
	"ldlens/internal/script/modulefile"
	"ldlens/internal/script/plist"
	"ldlens/internal/script/pyfile"
	"ldlens/internal/script/sh"
	"ldlens/internal/script/systemd"
	"ldlens/internal/script/vscode"
	"ldlens/internal/script/workflow"
)

// All are the formats. The first whose pattern matches a name wins.
var All = []*script.Format{
	sh.Format, csh.Format, fish.Format,
	modulefile.Tcl, modulefile.Lua,
	plist.Format, plist.Paths, plist.Conf, systemd.Format, desktop.Format, vscode.Format,
	makefile.Format, makefile.Automake, cmake.Format, meson.Format, cgo.Module, cgo.File, cargo.BuildScript, cargo.Config,
	docker.Format, docker.Compose, workflow.Format, pyfile.Format, pyfile.Notebook,
	dotenv.Login, dotenv.Session, dotenv.Format,
}

// ByInterpreter returns the format that a program runs, or nil.
func ByInterpreter(program string) *script.Format {
	for _, format := range All {
		if slices.Contains(format.Interpreters, program) {
			return format
		}
	}
	return nil
}

// A pattern is one of a format's, with the plain text at the ends of its last name, which rules out most files at once.
type pattern struct {
	format               *script.Format
	text, prefix, suffix string
}

var patterns = sync.OnceValue(func() (all []pattern) {
	for _, format := range All {
		for _, text := range format.Patterns {
			name := path.Base(text)
			all = append(all, pattern{format, text, name[:strings.IndexAny(name+"*", "*?[")], name[strings.LastIndexAny(name, "*?]")+1:]})
		}
	}
	return all
})

// ByName returns the format that a path suggests, or nil.
func ByName(file string) *script.Format {
	name, all := path.Base(file), patterns()
	for i := range all {
		if p := &all[i]; strings.HasSuffix(name, p.suffix) && strings.HasPrefix(name, p.prefix) && matchesEnd(p.text, file) {
			return p.format
		}
	}
	return nil
}

// Detect returns the format of a file from its path and first bytes, or nil.
func Detect(file, head string) *script.Format {
	if shebang, ok := script.ParseShebang(head); ok {
		if python.IsInterpreter(shebang.Program()) {
			return pyfile.Format
		}
		return ByInterpreter(shebang.Program())
	}
	if modulefile.IsTcl(head) {
		return modulefile.Tcl
	}
	return ByName(file)
}

func matchesEnd(pattern, file string) bool {
	start := len(file)
	for range strings.Count(pattern, "/") + 1 {
		start = strings.LastIndexByte(file[:max(start, 0)], '/')
	}
	matched, _ := path.Match(pattern, file[start+1:])
	return matched
}
