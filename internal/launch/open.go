package launch

// This file follows macOS's open command to the program of an application.

import (
	"path"
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/machine"
	"ldlens/internal/platform"
	"ldlens/internal/script"
	"ldlens/internal/script/plist"
)

// throughOpen launches the application that open is given by its path, and reports whether there is one.
func (l *launcher) throughOpen(e *script.Evaluator, launch *Launch, passed env.Env) bool {
	if launch.Name() != "open" || l.view.OS != platform.MacOS {
		return false
	}
	args := launch.Words[1:]
	for len(args) > 0 && isAmong("-a -n -W -g -F -j", args[0].Value.String()) {
		args = args[1:]
	}
	if len(args) == 0 || len(args) > 1 && args[1].Value.String() != "--args" {
		return false
	}
	name, known := args[0].Text()
	bundle := path.Clean(machine.Join(launch.Dir, name))
	if !known || path.Ext(bundle) != ".app" || !path.IsAbs(bundle) || launch.Effects.Touches(bundle) {
		return false
	}
	programs := l.view.Glob(machine.EscapeGlob(bundle) + "/Contents/MacOS/*")
	own := bundle + "/Contents/MacOS/" + strings.TrimSuffix(path.Base(bundle), ".app")
	if slices.Contains(programs, own) {
		programs = []string{own}
	}
	if len(programs) != 1 || l.setsEnvironment(bundle) {
		return false
	}
	started := launch.handOver(e, passed, withProgram(programs[0], args[0].Span, args[min(2, len(args)):]))
	started.Dir = "/"
	l.start(e, started)
	return true
}

// setsEnvironment reports whether an application's Info.plist may give it variables. That file is checked on its own.
func (l *launcher) setsEnvironment(bundle string) bool {
	file, err := l.view.Text(bundle + "/Contents/Info.plist")
	return err == nil && plist.SetsEnvironment(file)
}
