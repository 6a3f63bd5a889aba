package launch

// This file follows the commands that stand between a user and a Node or Electron program.

import (
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/opened"
	"ldlens/internal/script"
	"ldlens/internal/script/sh"
)

// packageRunners start the scripts of a package.json.
const packageRunners = "npm pnpm yarn"

// runPackageScript follows a command such as npm start into the line of package.json that it runs.
func (l *launcher) runPackageScript(e *script.Evaluator, launch *Launch, passed env.Env) {
	args := launch.Words[1:]
	if !isAmong(packageRunners, launch.Name()) || launch.Dir == "" || launch.Effects.Level >= script.Built || len(args) == 0 {
		return
	}
	if isAmong("run run-script", args[0].Value.String()) {
		args = args[1:]
	} else if !isAmong("start test", args[0].Value.String()) {
		return
	}
	// An option may choose another package.
	if len(args) == 0 || len(args) > 1 && args[1].Value.String() != "--" {
		return
	}
	folder, scripts := opened.PackageScripts(l.view, launch.Dir)
	name := args[0].Value.String()
	// An earlier script may build anything.
	if scripts[name] == "" || scripts["pre"+name] != "" {
		return
	}
	outside := e.State
	e.Env, e.Dir = firstOnPath(passed, folder+"/node_modules/.bin"), folder
	// The line is not ours to judge: its programs may be ones that npm install has yet to bring.
	startIfHere := func(command script.Command) env.Truth {
		if !l.isProgram(e.Scene(), wrapped{words: command.Words, env: e.Env, dir: e.Dir}) {
			e.Raise(script.Built)
			return env.Maybe
		}
		return e.Run(command)
	}
	sh.Evaluate(e, sh.Line{Text: env.Computed(scripts[name], args[0].Span), Span: args[0].Span, Guarded: launch.Guarded, Start: startIfHere})
	e.State = outside
}

// throughElectronCommand launches the Electron that its package's command stands for, and reports whether the program is that command.
func (l *launcher) throughElectronCommand(e *script.Evaluator, launch *Launch, passed env.Env) bool {
	if launch.Name() != "electron" || launch.Status != Found {
		return false
	}
	project, isCommand := strings.CutSuffix(l.view.RealPath(launch.Path), "/node_modules/electron/cli.js")
	if !isCommand {
		return false
	}
	program := opened.ElectronOf(l.view, project+"/package.json")
	if program == "" {
		return false
	}
	l.start(e, launch.handOver(e, passed, withProgram(program, launch.Word().Span, launch.Words[1:])))
	return true
}
