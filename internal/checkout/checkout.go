// Package checkout tells what a fresh clone of a repository lacks for now, and which of its files were checked in.
package checkout

import (
	"path"
	"slices"
	"strings"

	"ldlens/internal/config"
	"ldlens/internal/layout"
	"ldlens/internal/machine"
	"ldlens/internal/source"
)

// exampleMarks are what an example adds to the name of the file that users make from it.
var exampleMarks = []string{".example", ".sample", ".template", ".tmpl", ".dist", ".default", ".in", "-example", "_example", "-sample", "_template"}

// buildFiles show that a folder is built.
var buildFiles = []string{
	"Makefile", "makefile", "GNUmakefile", "CMakeLists.txt", "meson.build", "configure", "configure.ac", "SConstruct",
	"Cargo.toml", "go.mod", "BUILD", "BUILD.bazel", "package.json", "setup.py", "pyproject.toml",
}

// WillMake reports whether an absent path in a repository is one that a build, a submodule or a set-up step will make.
func WillMake(view *machine.View, name string) bool {
	top := layout.Repository(view, name)
	if top == "" {
		return false
	}
	gone := name
	for !view.Stat(path.Dir(gone)).Exists() {
		gone = path.Dir(gone)
	}
	return layout.Made.Has(path.Base(gone)) || inEmptySubmodule(view, top, gone) || hasExample(view, name) || isIgnored(view, top, name)
}

// WasMade reports whether a path that exists is one that its repository ignores, and so was made on this machine.
func WasMade(view *machine.View, name string) bool {
	top := layout.Repository(view, name)
	return top != "" && top != name && isIgnored(view, top, name)
}

// WillBuild reports whether an absent program may be one that its repository builds.
func WillBuild(view *machine.View, program string) bool {
	top := layout.Repository(view, program)
	if top == "" || slices.Contains([]string{".sh", ".bash", ".py", ".pl"}, path.Ext(program)) {
		return false
	}
	for folder := path.Dir(program); machine.Within(folder, top); folder = path.Dir(folder) {
		if slices.ContainsFunc(buildFiles, func(file string) bool { return view.Stat(folder + "/" + file).IsFile() }) {
			return true
		}
	}
	return false
}

func hasExample(view *machine.View, name string) bool {
	stem, extension := strings.TrimSuffix(name, path.Ext(name)), path.Ext(name)
	return slices.ContainsFunc(exampleMarks, func(mark string) bool {
		return view.Stat(name+mark).Exists() || view.Stat(stem+mark+extension).Exists()
	})
}

// inEmptySubmodule reports whether the first absent name of a path is a submodule, or stands in one that is not checked out.
func inEmptySubmodule(view *machine.View, top, gone string) bool {
	file, err := view.Text(top + "/.gitmodules")
	if err != nil {
		return false
	}
	for line := range strings.Lines(file.Text) {
		key, value, _ := strings.Cut(line, "=")
		folder := path.Join(top, strings.Trim(value, " \t\r\n\""))
		if strings.TrimSpace(key) == "path" && (machine.Within(folder, gone) || folder == path.Dir(gone)) {
			return true
		}
	}
	return false
}

// An ignoreLine is one pattern of a .gitignore.
type ignoreLine struct {
	pattern config.Pattern
	negated bool
}

type ignoreKey struct{}

// isIgnored reports whether a .gitignore between the top of a repository and a path covers it.
func isIgnored(view *machine.View, top, name string) bool {
	// The nearest file decides, and in a file the last line that matches.
	for folder := path.Dir(name); machine.Within(folder, top); folder = path.Dir(folder) {
		file, err := view.Text(folder + "/.gitignore")
		if err != nil {
			continue
		}
		for _, line := range slices.Backward(source.Derive(file, ignoreKey{}, func() []ignoreLine { return parseIgnore(file.Text) })) {
			if line.pattern.Match(name[len(folder)+1:]) {
				return !line.negated
			}
		}
	}
	return false
}

func parseIgnore(text string) (lines []ignoreLine) {
	for line := range strings.Lines(strings.TrimPrefix(text, source.BOM)) {
		text, negated := strings.CutPrefix(strings.TrimSpace(line), "!")
		if pattern, err := config.ParsePattern(text); err == nil && text[0] != '#' {
			lines = append(lines, ignoreLine{pattern, negated})
		}
	}
	return lines
}
