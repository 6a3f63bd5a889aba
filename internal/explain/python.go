package explain

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"ldlens/internal/conda"
	"ldlens/internal/machine"
)

func pythonForms() []form {
	return []form{{"No module named", `Error: No module named '?([\w.]*\w)`, moduleRule, (*explainer).noModule}}
}

// pythonFolders returns the folders of installed packages in the user's environments, as patterns for Glob.
func (e *explainer) pythonFolders() (folders []string) {
	prefixes := append([]string{e.env.Likely("VIRTUAL_ENV"), e.env.Likely("HOME") + "/.local"}, conda.All(e.view, e.env)...)
	// A traceback shows which environment was running.
	if before, _, found := strings.Cut(e.log.Text, "/lib/python"); found {
		prefixes = append([]string{before[strings.LastIndexAny(before, "\"'( \n")+1:]}, prefixes...)
	}
	for _, prefix := range append(prefixes, "/usr/local", "/usr") {
		if path.IsAbs(prefix) {
			for _, folder := range e.view.Glob(machine.EscapeGlob(prefix) + "/lib/python*/*-packages") {
				folders = append(folders, machine.EscapeGlob(e.view.RealPath(folder)))
			}
		}
	}
	return folders
}

// pythonLibraryFolders returns the folders in which the environments keep shared libraries.
func (e *explainer) pythonLibraryFolders() (folders []string) {
	for _, folder := range e.pythonFolders() {
		folders = slices.Concat(folders, e.view.Glob(folder+"/nvidia/*/lib"), e.view.Glob(path.Dir(path.Dir(folder))))
	}
	return folders
}

func (e *explainer) noModule(p []string) string {
	name := strings.ReplaceAll(p[0], ".", "/")
	var homes []string
	for _, folder := range e.pythonFolders() {
		if built := e.view.Glob(folder + "/" + name + ".cpython-*.so"); len(built) > 0 && name != p[0] {
			return fmt.Sprintf("%s is there only as %s, which no other version of Python imports; run that version, or reinstall the package with the one in use", p[0], built[0])
		}
		for _, pattern := range []string{"/__init__.py", ".py", ".*so"} {
			if found := e.view.Glob(folder + "/" + name + pattern); len(found) > 0 {
				homes = append(homes, found[0])
			}
		}
	}
	if len(homes) == 0 {
		return fmt.Sprintf("%s is in none of the usual Python environments here: install it with python -m pip. If it is the project's own, the files here cannot settle where it should be", p[0])
	}
	if python := e.onPath("python"); python != "" {
		e.note("python is %s at present", python)
	}
	return fmt.Sprintf("%s is installed, as %s, but not for the Python that ran; activate that environment, or install it in the one in use", p[0], homes[0])
}
