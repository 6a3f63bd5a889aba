package pyfile

import (
	"path"

	"ldlens/internal/env"
	"ldlens/internal/layout"
	"ldlens/internal/machine"
	"ldlens/internal/script"
	"ldlens/internal/script/sh"
	"ldlens/internal/source"
)

// activate gives the evaluator the loader's variables as an interpreter's environment sets them when it is activated.
// Many users add a library path there, and an editor activates the environment before it runs a file.
func activate(e *script.Evaluator, interpreter string) {
	prefix := path.Dir(path.Dir(interpreter))
	if !path.IsAbs(interpreter) || prefix == e.Env.Likely("VIRTUAL_ENV") || prefix == e.Env.Likely("CONDA_PREFIX") {
		return
	}
	scripts := e.View.Glob(machine.EscapeGlob(prefix) + "/etc/conda/activate.d/*.sh")
	if layout.IsVenv(e.View, prefix) {
		scripts = []string{prefix + "/bin/activate"}
	}
	activated := e.Env
	e.Unrecorded(func() {
		e.Env = e.Env.With("CONDA_PREFIX", env.Variable{Value: env.Text(prefix), Set: env.Yes, Exported: env.Yes})
		for _, name := range scripts {
			if file, err := e.View.Text(name); err == nil {
				e.Enter(file, source.Span{}, func() { sh.Format.Run(e, file) })
			}
		}
		activated = e.Env
	})
	for _, name := range []string{e.View.System().LibraryPath, e.View.System().Preload} {
		// Only an assignment counts. A command that cannot be followed casts doubt on every variable.
		if variable := activated.Get(name); variable.By != e.Env.Get(name).By {
			e.Env = e.Env.With(name, variable)
		}
	}
}
