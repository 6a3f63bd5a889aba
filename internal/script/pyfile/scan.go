package pyfile

import (
	"path"
	"strings"

	"ldlens/internal/layout"
	"ldlens/internal/machine"
	"ldlens/internal/python"
)

// IsProgram reports whether a scan should check a Python file or notebook that it has found. Only
// a project's own programs count. The modules of a package are checked through the programs that import them.
func IsProgram(view *machine.View, file string) bool { return programs.Get(view, file) }

var programs = machine.NewMemo(func(view *machine.View, file string) bool {
	name := path.Base(file)
	switch folders.Get(view, path.Dir(file)) {
	case foreign:
		return false
	case remote:
		return name == "setup.py"
	case inPackage:
		return name == "__main__.py" || path.Ext(name) != ".py" || python.HasMainBlock(view, file)
	}
	return path.Ext(name) != ".py" || python.MayImport(view, file)
})

// A folderKind says which of a folder's Python files are programs.
type folderKind uint8

const (
	ofPrograms folderKind = iota
	inPackage
	foreign // it is installed or vendored
	// A remote folder lies deep in a checkout that has no environment of its own. A large repository has
	// hundreds of tests and examples there, which would all be judged by a Python that may not be theirs.
	remote
)

var folders = machine.NewMemo(func(view *machine.View, folder string) folderKind {
	isCopy := layout.Packages.In(folder) || layout.Vendored.In(folder) || path.Base(folder) == ".ipynb_checkpoints"
	if isCopy || machine.BelongsToSystem(folder) || layout.Installed(view, folder) != "" {
		return foreign
	}
	repository := layout.Repository(view, folder)
	switch {
	case repository != "" && strings.Count(folder[len(repository):], "/") > 1 && len(environmentsIn(view, repository)) == 0:
		return remote
	case view.Stat(folder + "/__init__.py").Exists():
		return inPackage
	}
	return ofPrograms
})
