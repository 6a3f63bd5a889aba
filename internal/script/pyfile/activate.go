package pyfile

// This file applies what an editor or a shell sets up before it runs a Python file. Many users add a library path there.

import (
	"path"
	"slices"

	"ldlens/internal/env"
	"ldlens/internal/layout"
	"ldlens/internal/machine"
	"ldlens/internal/script"
	"ldlens/internal/script/sh"
	"ldlens/internal/source"
)

// searchPaths are the variables that are taken from such a script.
func searchPaths(view *machine.View) []string {
	return []string{view.System().LibraryPath, view.System().Preload, "PYTHONPATH"}
}

// activate gives the evaluator the search paths that an interpreter's environment sets when it is activated.
func activate(e *script.Evaluator, interpreter string) {
	prefix := path.Dir(path.Dir(interpreter))
	if !path.IsAbs(interpreter) || prefix == e.Env.Likely("VIRTUAL_ENV") || prefix == e.Env.Likely("CONDA_PREFIX") {
		return
	}
	scripts := e.View.Glob(machine.EscapeGlob(prefix) + "/etc/conda/activate.d/*.sh")
	if layout.IsVenv(e.View, prefix) {
		scripts = []string{prefix + "/bin/activate"}
	}
	activated, settings := runAside(e, e.Dir, map[string]string{"CONDA_PREFIX": prefix}, scripts...)
	for _, name := range searchPaths(e.View) {
		// Only an assignment counts. A command that cannot be followed casts doubt on every variable.
		if slices.ContainsFunc(settings, func(s *script.Setting) bool { return s.Name == name }) {
			e.Env = e.Env.With(name, activated.Get(name))
		}
	}
}

// applyEnvrc gives the evaluator the search paths as direnv leaves them in the working folder.
func applyEnvrc(e *script.Evaluator) {
	envrc := layout.Nearest(e.View, e.Dir, ".envrc")
	if envrc == "" || envrc == e.Env.Likely("DIRENV_FILE") {
		return
	}
	applied, _ := runAside(e, path.Dir(envrc), map[string]string{"PWD": path.Dir(envrc)}, envrc)
	for _, name := range searchPaths(e.View) {
		e.Env = e.Env.With(name, applied.Get(name))
	}
}

// runAside returns what some scripts would leave and set, in a folder and with some more variables.
func runAside(e *script.Evaluator, dir string, variables map[string]string, scripts ...string) (after env.Env, settings []*script.Setting) {
	e.Unrecorded(func() {
		e.Dir = dir
		for name, text := range variables {
			e.Env = e.Env.Export(name, env.Text(text))
		}
		for _, name := range scripts {
			if file, err := e.View.Text(name); err == nil {
				e.Enter(file, source.Span{}, func() { sh.Format.Run(e, file) })
			}
		}
		after, settings = e.Env, e.Trace.Settings
	})
	return after, settings
}
