package diagnose

import (
	"fmt"
	"path"
	"slices"

	"ldlens/internal/layout"
	"ldlens/internal/loader"
	"ldlens/internal/machine"
	"ldlens/internal/object"
)

// tryUnimported names the installed package, such as PyTorch, that has a missing symbol and that the program never imports.
func (l *load) tryUnimported(fault *loader.Fault, c *Cause) {
	const mostLibraries = 128
	if fault.Kind != loader.MissingSymbol || fault.Need != nil || c.Kind != AbsentSymbol {
		return
	}
	var libraries []string
	for _, folder := range slices.DeleteFunc(slices.Clone(l.Python.Folders), func(folder string) bool { return !layout.Packages.Has(path.Base(folder)) }) {
		libraries = append(libraries, l.view.Glob(machine.EscapeGlob(folder)+"/*/lib/lib*"+l.view.System().LibrarySuffix)...)
	}
	for _, library := range libraries[:min(len(libraries), mostLibraries)] {
		name := path.Base(path.Dir(path.Dir(library)))
		binary, err := object.Open(l.view, library)
		if err == nil && l.Python.Packages[name] == "" && defines(l.view, binary.Slices[0], fault.Symbols[0], "") {
			c.Reason += fmt.Sprintf("; %s defines it, so import %s first", path.Base(library), name)
			return
		}
	}
}
