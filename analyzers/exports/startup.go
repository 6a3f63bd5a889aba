package exports

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/env"
	"ldlens/internal/launch"
	"ldlens/internal/machine"
	"ldlens/internal/script"
	"ldlens/internal/script/sh"
)

// otherStartupFiles may run before the one that is being checked.
var otherStartupFiles = []string{"~/.*profile", "~/.*rc", "~/.zshenv", "~/.*login", "~/.pam_environment", "~/.config/environment.d/*", "/etc/environment", "/etc/*profile", "/etc/*shrc", "/etc/profile.d/*"}

// checkNeverSet reports a start-up file that builds a path from CUDA_HOME or the like, which no start-up file sets.
func (c *checker) checkNeverSet(read *script.Read, user *script.Setting) {
	if !script.IsStartup(c.Entry.Path) || path.Dir(c.Entry.Path) != c.Home() || user.Branched {
		return
	}
	for _, pattern := range otherStartupFiles {
		for _, name := range c.View.Glob(strings.Replace(pattern, "~", machine.EscapeGlob(c.Home()), 1)) {
			if sets(c.traceOf(name), read.Name) {
				return
			}
		}
	}
	d := analysis.Diagnostic{
		Rule: "late-setting", Span: read.Span, Contextual: true,
		Message: fmt.Sprintf("no start-up file sets %s, so it is empty in %s", read.Name, user.Name),
	}
	for _, kin := range settingsBetween(c.Trace.Settings, 0, read.Step) {
		if env.About(kin.Name).Marker == env.About(read.Name).Marker {
			d.Fixes = choice("Change it to "+kin.Name, rename(read, kin.Name))
		}
	}
	c.Report(d)
}

// checkReordered reports a folder that ~/.zshenv puts first, and that macOS then moves behind the system's.
func (c *checker) checkReordered() {
	if c.Entry.Path != c.Home()+"/.zshenv" || !c.pathHelperHasLastWord() {
		return
	}
	var listed []string
	if file, err := c.View.Text("/etc/paths"); err == nil {
		listed = strings.Fields(file.Text)
	}
	for _, entry := range c.Trace.Exit.Get("PATH").Value.Entries() {
		folder, known := entry.Known()
		if !known || entry.By() == nil || slices.Contains(listed, folder) {
			return
		}
		for _, name := range c.View.List(folder) {
			if c.View.Stat("/usr/bin/" + name.Name).Executable() {
				c.Report(analysis.Diagnostic{
					Rule: "late-setting", Span: entry.Span(),
					Message: fmt.Sprintf("a login shell runs /usr/bin/%s, not the one in %s: path_helper in /etc/zprofile reorders PATH after .zshenv; set it in .zprofile", name.Name, folder),
				})
				return
			}
		}
	}
}

// pathHelperHasLastWord reports whether a login runs path_helper, and none of the user's later files may change PATH again.
func (c *checker) pathHelperHasLastWord() bool {
	if !c.traceOf("/etc/zprofile").Mentioned(script.Spelt, "path_helper") || c.Trace.Mentioned(script.Spelt, "setopt", "unsetopt") {
		return false // an option may keep zsh from reading /etc/zprofile
	}
	return !slices.ContainsFunc([]string{"/.zprofile", "/.zshrc", "/.zlogin"}, func(later string) bool {
		trace := c.traceOf(c.Home() + later)
		return sets(trace, "PATH") || sets(trace, "path") || trace.Exit.Open()
	})
}

// traceOf evaluates another start-up file. The trace of one that is absent is empty.
func (c *checker) traceOf(name string) *script.Trace {
	file, err := c.View.Text(name)
	if err != nil {
		return &script.Trace{}
	}
	format := launch.FormatOf(c.View, name)
	if format == nil {
		format = sh.Format
	}
	return launch.Outcome(c.View, format, name, file, c.Start)
}

// sets reports whether a trace sets a variable on any line, reached or not.
func sets(trace *script.Trace, name string) bool {
	return trace.Mentioned(script.Assigned, name) || slices.ContainsFunc(trace.Settings, func(setting *script.Setting) bool { return setting.Name == name })
}
