package libraries

import (
	"fmt"
	"path"
	"slices"

	"ldlens/internal/analysis"
	"ldlens/internal/env"
	"ldlens/internal/launch"
	"ldlens/internal/loader"
	"ldlens/internal/machine"
	"ldlens/internal/script"
)

// standIn is a program that every system has, and that needs little.
const standIn = "/bin/sh"

// checkExit tries the libraries that a file names for programs which it does not itself start.
func (c *checker) checkExit() {
	exit := c.pass.Trace.Exit
	for _, facts := range env.WellKnown() {
		if facts.Role != env.Plugin && (facts.Role != env.Preloads || facts.System != string(c.view.OS)) {
			continue
		}
		value, passed := exit.Passed(facts.Name)
		by := exit.Get(facts.Name).By
		if passed != env.Yes || by == nil || !c.pass.Trace.Owns(by.Span.Path()) || value.Len() == 0 || c.isTried(facts) {
			continue
		}
		subject := "every program"
		var plugins []launch.Plugin
		if name, known := value.Known(); facts.Role == env.Plugin && known {
			subject = facts.Readers[0]
			plugins = []launch.Plugin{{Plugin: loader.Plugin{Name: name}, Variable: facts.Name, Span: value.Span()}}
		}
		if l := c.standIn(standIn, subject, by, plugins); l != nil {
			l.check()
		}
	}
	switch {
	case !c.pass.Trace.Lasting:
	case c.view.OS == machine.MacOS:
		c.checkOverrides()
	default:
		c.checkBystanders()
	}
}

// bystanders are the system's programs that people use all day, and that bundled libraries are known to break.
var bystanders = []string{"/bin/bash", "/bin/ls", "/usr/bin/ssh", "/usr/bin/curl", "/usr/bin/git", "/usr/bin/python3"}

// checkBystanders reports the folders of a lasting LD_LIBRARY_PATH that hide a library which the system's programs need.
func (c *checker) checkBystanders() {
	exit := c.pass.Trace.Exit
	by := exit.Get("LD_LIBRARY_PATH").By
	if _, passed := exit.Passed("LD_LIBRARY_PATH"); passed != env.Yes || by == nil || !c.pass.Trace.Owns(by.Span.Path()) {
		return
	}
	for _, program := range bystanders {
		l := c.standIn(program, path.Base(program), by, nil)
		if l == nil {
			continue
		}
		for _, fault := range l.process.Faults {
			k := &lack{load: l, fault: fault}
			if fault.Need == nil || fault.Need.Image == nil || fault.Symbols == nil && fault.Version == "" {
				continue
			}
			if better, found := k.hiddenCopy(); found && k.need.Winner.Source == loader.Variable {
				k.shadowed(better)
				k.Severity, k.Keys = analysis.Warning, append(k.Keys, overrideCause(k.need.Image.Path))
				for i := range k.Fixes {
					k.Fixes[i].Preferred = false // the programs that the folder is there for are not known
				}
				l.report(fault, k.Diagnostic)
			}
		}
	}
}

// standIn loads a program in the environment that the file leaves, to try one of its settings. It returns nil if that cannot be done.
func (c *checker) standIn(program, subject string, tried *env.Assignment, plugins []launch.Plugin) *load {
	command := &script.Command{Scene: c.lastScene(), Env: c.pass.Trace.Exit, Statement: tried.Span, Syntax: tried.Syntax}
	started := &launch.Launch{Path: program, Plugins: plugins, Command: command}
	request := started.Request()
	request.Dir, request.StandIn = elsewhere, true
	process := loader.Load(c.view, request)
	if process == nil || started.Effects.Level == script.OtherMachine {
		return nil
	}
	return &load{checker: c, Launch: started, request: request, process: process, subject: subject, standsIn: tried}
}

// isTried reports whether a launch has already put a variable to the test.
func (c *checker) isTried(facts env.Facts) bool {
	return !c.pass.Trace.Lasting && slices.ContainsFunc(c.pass.Launches, func(l *launch.Launch) bool {
		if facts.Role == env.Plugin {
			return slices.ContainsFunc(l.Plugins, func(plugin launch.Plugin) bool { return plugin.Variable == facts.Name })
		}
		return l.Process != nil && l.Process.Preloads != nil
	})
}

// lastScene returns what the file has done by its end, in a working folder that is not known.
func (c *checker) lastScene() (scene script.Scene) {
	if n := len(c.pass.Trace.Settings); n > 0 {
		scene = c.pass.Trace.Settings[n-1].Scene
	}
	if n := len(c.pass.Launches); n > 0 && c.pass.Launches[n-1].Step > scene.Step {
		scene = c.pass.Launches[n-1].Scene
	}
	scene.Dir = ""
	return scene
}

func overrideCause(systemLibrary string) analysis.Key {
	return analysis.Key{Kind: analysis.KeyOverride, File: systemLibrary}
}

// checkOverrides reports the folders of a lasting DYLD_LIBRARY_PATH that break programs of the system's frameworks.
func (c *checker) checkOverrides() {
	exit := c.pass.Trace.Exit
	value, _ := exit.Passed("DYLD_LIBRARY_PATH")
	for _, entry := range value.Entries() {
		folder, known := entry.Known()
		if !known || !path.IsAbs(folder) || !c.pass.Trace.Owns(entry.Span().Path()) {
			continue
		}
		d := analysis.Diagnostic{Rule: shadowedRule, Severity: analysis.Warning, Span: entry.Span(), Contextual: true}
		for _, override := range loader.Overrides(c.view, folder) {
			d.Keys = append(d.Keys, overrideCause(override.Victim))
			d.Related = append(d.Related, analysis.Note{Message: override.File + " replaces " + override.Victim})
			if d.Message == "" {
				d.Message = fmt.Sprintf("programs that use the system's %s will fail: %s in %s replaces it, and lacks its symbols",
					path.Base(override.Victim), path.Base(override.File), folder)
			}
		}
		if d.Message != "" {
			d.Fixes = []analysis.Fix{useFallback(entry.By(), exit)}
			c.pass.Report(d)
		}
	}
}
