package diagnose

// This file tries the settings that a file leaves for programs which it does not itself start.

import (
	"path"
	"slices"

	"ldlens/internal/analysis"
	"ldlens/internal/env"
	"ldlens/internal/launch"
	"ldlens/internal/loader"
	"ldlens/internal/platform"
	"ldlens/internal/script"
)

// standIn is a program that every system has, and that needs little.
const standIn = "/bin/sh"

// everydayPrograms are the system's programs that people use all day, and that bundled libraries are known to break.
var everydayPrograms = []string{"/bin/bash", "/bin/ls", "/usr/bin/ssh", "/usr/bin/curl", "/usr/bin/git", "/usr/bin/python3"}

func (d *diagnoser) settingCauses() []Cause {
	causes := d.listedLibraries()
	switch {
	case !d.pass.Trace.Lasting:
	case d.view.OS == platform.MacOS:
		causes = append(causes, d.overriddenFrameworks()...)
	default:
		causes = append(causes, d.brokenEverydayPrograms()...)
	}
	return append(causes, d.foreignSettings()...)
}

// finalSetting returns the file's own assignment whose value later programs get, or nil.
func (d *diagnoser) finalSetting(name string) *env.Assignment {
	variable := d.pass.Trace.Exit.Get(name)
	value, passed := d.pass.Trace.Exit.Passed(name)
	if passed != env.Yes || value.Len() == 0 || variable.By == nil || !d.pass.Trace.Owns(variable.By.Span.Path()) {
		return nil
	}
	return variable.By
}

// listedLibraries tries the preloads and plugins that the file names.
func (d *diagnoser) listedLibraries() (causes []Cause) {
	for _, facts := range env.WellKnown() {
		if facts.Role != env.Plugin && facts.Name != d.view.System().Preload {
			continue
		}
		by := d.finalSetting(facts.Name)
		if by == nil || d.isTried(facts) {
			continue
		}
		subject := "every program"
		var plugins []launch.Plugin
		value, _ := d.pass.Trace.Exit.Passed(facts.Name)
		if name, known := value.Known(); facts.Role == env.Plugin && known {
			subject = facts.Readers[0]
			plugins = []launch.Plugin{{Plugin: loader.Plugin{Name: name}, Variable: facts.Name, Span: value.Span()}}
		}
		if l := d.trySetting(by, standIn, subject, plugins); l != nil {
			causes = append(causes, l.causes()...)
		}
	}
	return causes
}

// isTried reports whether a launch has already put a variable to the test.
func (d *diagnoser) isTried(facts env.Facts) bool {
	return !d.pass.Trace.Lasting && slices.ContainsFunc(d.pass.Launches, func(l *launch.Launch) bool {
		if facts.Role == env.Plugin {
			return slices.ContainsFunc(l.Plugins, func(plugin launch.Plugin) bool { return plugin.Variable == facts.Name })
		}
		return l.Process != nil && l.Process.Preloads != nil
	})
}

// brokenEverydayPrograms finds the folders of a lasting search path that hide a library which the system's programs need.
func (d *diagnoser) brokenEverydayPrograms() (causes []Cause) {
	by := d.finalSetting(d.view.System().LibraryPath)
	if by == nil {
		return nil
	}
	for _, program := range everydayPrograms {
		if l := d.trySetting(by, program, path.Base(program), nil); l != nil {
			causes = append(causes, l.join(l.explainEach(l.process.Faults, l.hiddenBySetting))...)
		}
	}
	return causes
}

func (l *load) hiddenBySetting(fault *loader.Fault) (Cause, bool) {
	isLack := fault.Need != nil && (fault.Symbols != nil || fault.Version != "")
	if !isLack || fault.Need.Image == nil || chooser(fault.Need).Winner.Source != loader.Variable {
		return Cause{}, false
	}
	c, hides := (&lack{l, fault}).hiddenCopy()
	c.Doubts, c.Keys = analysis.Unmet, append(c.Keys, analysis.OverrideKey(fault.Need.Image.Path))
	// The programs that the folder is there for are not known, so no change to it can be proved.
	c.Remedies = nil
	c.note("set %s only for the programs that need that folder", l.tried.Name)
	return c, hides
}

// trySetting loads a program in the environment that the file leaves. It returns nil if that cannot be done.
func (d *diagnoser) trySetting(setting *env.Assignment, program, subject string, plugins []launch.Plugin) *load {
	command := &script.Command{Scene: d.lastScene(), Env: d.pass.Trace.Exit, Statement: setting.Span, Syntax: setting.Syntax}
	started := &launch.Launch{Path: program, Plugins: plugins, Command: command}
	request := started.Request()
	request.Dir, request.StandIn = emptyFolder, true
	process := loader.Load(d.view, request)
	if process == nil || started.Effects.Level == script.OtherMachine {
		return nil
	}
	return &load{diagnoser: d, Launch: started, request: request, process: process, subject: subject, tried: setting}
}

// lastScene returns what the file has done by its end, in a working folder that is not known.
func (d *diagnoser) lastScene() (scene script.Scene) {
	if n := len(d.pass.Trace.Settings); n > 0 {
		scene = d.pass.Trace.Settings[n-1].Scene
	}
	if n := len(d.pass.Launches); n > 0 && d.pass.Launches[n-1].Step > scene.Step {
		scene = d.pass.Launches[n-1].Scene
	}
	scene.Dir = ""
	return scene
}

// overriddenFrameworks finds the folders of a lasting DYLD_LIBRARY_PATH that break programs of the system's frameworks.
func (d *diagnoser) overriddenFrameworks() (causes []Cause) {
	value, _ := d.pass.Trace.Exit.Passed(d.view.System().LibraryPath)
	for _, entry := range value.Entries() {
		folder, known := entry.Known()
		if !known || !path.IsAbs(folder) || !d.pass.Trace.Owns(entry.Span().Path()) {
			continue
		}
		overrides := loader.Overrides(d.view, folder)
		if len(overrides) == 0 {
			continue
		}
		c := because(HiddenCopy, "%s in %s replaces it, and lacks its symbols", path.Base(overrides[0].File), folder)
		c.Effect = "programs that use the system's " + path.Base(overrides[0].Victim) + " will fail"
		c.Span, c.Doubts = entry.Span(), analysis.Unmet
		for _, override := range overrides {
			c.Keys = append(c.Keys, analysis.OverrideKey(override.Victim))
			c.note("%s replaces %s", override.File, override.Victim)
		}
		c.offer(useFallback(entry.By()))
		causes = append(causes, c)
	}
	return causes
}
