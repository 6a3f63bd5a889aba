package explain

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"ldlens/internal/conda"
	"ldlens/internal/lazy"
	"ldlens/internal/machine"
	"ldlens/internal/python"
)

func pythonForms() []form {
	return []form{
		{"No module named", `No module named '?(?:encodings|site)(?:'|$)`, moduleRule, (*explainer).noStandardLibrary},
		{"Fatal Python error", `Fatal Python error: (?:init_fs_encoding|initfsencoding|Py_Initialize: [Uu]nable to|Failed to import encodings)`, moduleRule, (*explainer).noStandardLibrary},
		{"No module named", `Error: No module named '?([\w.]*\w)`, moduleRule, (*explainer).noModule},
		{"cannot import name", `cannot import name '(\w+)' from (?:partially initialized module )?'([\w.]+)'`, moduleRule, func(e *explainer, p []string) string {
			return e.forOtherPython(p[1] + "." + p[0])
		}},
		{"Python version mismatch", `module was compiled for Python ([\d.]*\d), (?:but|while) the interpreter (?:version )?is (?:incompatible: |running version )([\d.]*\d)`, moduleRule,
			func(_ *explainer, p []string) string {
				return fmt.Sprintf("the module was built for Python %s, and Python %s imported it; rebuild it with that one, or run the other", p[0], p[1])
			}},
		{"dynamic module does not define", `dynamic module does not define (?:module export|init) function \((\w+)\)`, moduleRule, func(_ *explainer, p []string) string {
			return "the extension has no " + p[0] + ": its file was renamed, it was built for another major version of Python, or it is a plain library that hides the module"
		}},
		{"compiled using NumPy 1.x", "", moduleRule, says("an extension was built for NumPy 1, and NumPy 2 is installed; upgrade or rebuild the extension, or install numpy<2")},
	}
}

var (
	loggedHome   = lazy.Regexp(`(?m)^\s*PYTHONHOME = '([^']*)'`)
	loggedPython = lazy.Regexp(`(/[^\s"'(]*)/lib/python\d`)
)

func (e *explainer) noStandardLibrary([]string) string {
	home := firstGroup(loggedHome(), e.log.Text)
	if !strings.Contains(e.log.Text, "PYTHONHOME = (not set)") {
		home = cmp.Or(home, e.env.Likely("PYTHONHOME"))
		e.noteSettings("PYTHONHOME")
	}
	if home == "" {
		return "Python cannot find its standard library: PYTHONHOME names another installation, or the Python was moved, or the one that its virtual environment was made from is gone"
	}
	e.run("unset", "PYTHONHOME")
	return "PYTHONHOME is " + home + ", which does not hold this Python's standard library; Python finds its own without the variable"
}

// pythonFolders returns the folders of installed packages in the user's environments, as patterns for Glob.
func (e *explainer) pythonFolders() (folders []string) {
	// A traceback shows which environment was running.
	prefixes := []string{firstGroup(loggedPython(), e.log.Text), e.env.Likely("VIRTUAL_ENV")}
	for _, folder := range e.folders {
		prefixes = append(prefixes, path.Join(folder, ".venv"), path.Join(folder, "venv"))
	}
	for _, prefix := range slices.Concat(prefixes, []string{e.env.Likely("HOME") + "/.local"}, conda.All(e.view, e.env), []string{"/usr/local", "/usr"}) {
		if path.IsAbs(prefix) {
			for _, folder := range e.view.Glob(machine.EscapeGlob(prefix) + "/lib/python*/*-packages") {
				folders = append(folders, machine.EscapeGlob(e.view.RealPath(folder)))
			}
		}
	}
	return folders
}

// extensionsInTraceback returns the extensions beside the file whose import failed, which is the last in the traceback.
func (e *explainer) extensionsInTraceback() []string {
	for line := e.line - 1; line > max(e.line-maxFollowed, 0); line-- {
		if file := firstGroup(tracebackFile(), e.lineAt(line)); file != "" {
			folder := machine.EscapeGlob(path.Dir(file))
			return append(e.view.Glob(folder+"/*.so"), e.view.Glob(folder+"/*/*.so")...)
		}
	}
	return nil
}

// pythonLibraryFolders returns the folders in which the environments keep shared libraries.
func (e *explainer) pythonLibraryFolders() (folders []string) {
	for _, folder := range e.pythonFolders() {
		folders = slices.Concat(folders, e.view.Glob(folder+"/nvidia/*/lib"), e.view.Glob(path.Dir(path.Dir(folder))))
	}
	return folders
}

// forOtherPython says that a module is there as an extension with another Python's tag, or returns "".
func (e *explainer) forOtherPython(module string) string {
	name := "/" + strings.ReplaceAll(module, ".", "/") + ".cpython-"
	built := slices.DeleteFunc(slices.Clone(e.files()), func(file string) bool { return !strings.Contains(file, name) || path.Ext(file) != ".so" })
	// An installed module at the top is more likely to be in another environment than to be built wrongly.
	for _, folder := range e.pythonFolders() {
		if strings.Contains(module, ".") {
			built = append(built, e.view.Glob(folder+name+"*.so")...)
		}
	}
	if len(built) == 0 {
		return ""
	}
	version, _ := python.TagOf(built[0])
	return fmt.Sprintf("%s exists only as %s, which is built for Python %s and the processor in its name; run that Python, or rebuild it with the one in use",
		module, built[0], version)
}

func (e *explainer) noModule(p []string) string {
	if message := e.forOtherPython(p[0]); message != "" {
		return message
	}
	name := "/" + strings.ReplaceAll(p[0], ".", "/")
	for _, folder := range e.pythonFolders() {
		for _, ending := range []string{"/__init__.py", ".py", ".*so"} {
			if found := cmp.Or(e.view.Glob(folder + name + ending)...); found != "" {
				if program := e.onPath("python"); program != "" {
					e.note("the python on PATH is now %s", program)
				}
				return fmt.Sprintf("%s is installed, as %s, but not for the Python that ran; activate that environment, or install it in the one in use", p[0], found)
			}
		}
	}
	for _, file := range e.files() {
		for _, ending := range []string{"/__init__.py", ".py", ".so", ".abi3.so"} {
			if folder, isModule := strings.CutSuffix(file, name+ending); isModule {
				e.prepend("PYTHONPATH", folder)
				return fmt.Sprintf("%s is the project's own, in %s, which Python does not search; install the project, or add that folder", p[0], folder)
			}
		}
	}
	e.AddsNothing = true
	return p[0] + " is in none of the usual Python environments here: install it with python -m pip, or build it if it is the project's own"
}
