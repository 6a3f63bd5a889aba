// Package startup finds a user's start-up files, and evaluates them as a new terminal window would.
package startup

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/launch"
	"ldlens/internal/machine"
	"ldlens/internal/platform"
	"ldlens/internal/script"
	"ldlens/internal/script/formats"
	"ldlens/internal/source"
)

// A stage is one place in a shell's order. Of its alternatives the first that exists is read.
type stage struct {
	alternatives string      // patterns, separated by spaces; ~ is the home folder, and $ the shell's own
	only         platform.OS // "" for both systems
}

// orders holds, for each shell, the files of a login and then those of an interactive shell.
// A Mac's terminal starts a login shell, so there bash reads .bashrc only if a profile sources it.
var orders = map[string][]stage{
	"sh": {{alternatives: "/etc/profile"}, {alternatives: "~/.profile"}},
	"bash": {
		{alternatives: "/etc/profile"}, {alternatives: "~/.bash_profile ~/.bash_login ~/.profile"},
		{"/etc/bash.bashrc", platform.Linux}, {"~/.bashrc", platform.Linux},
	},
	"zsh": {
		{alternatives: "/etc/zsh/zshenv /etc/zshenv"}, {alternatives: "$/.zshenv"},
		{alternatives: "/etc/zsh/zprofile /etc/zprofile"}, {alternatives: "$/.zprofile"},
		{alternatives: "/etc/zsh/zshrc /etc/zshrc"}, {alternatives: "$/.zshrc"},
		{alternatives: "/etc/zsh/zlogin /etc/zlogin"}, {alternatives: "$/.zlogin"},
	},
	"tcsh": {
		{alternatives: "/etc/csh.cshrc"}, {alternatives: "/etc/csh.login"},
		{alternatives: "~/.tcshrc ~/.cshrc"}, {alternatives: "~/.login"},
	},
	"fish": {
		{alternatives: "$/conf.d/*.fish"}, {alternatives: "/etc/fish/conf.d/*.fish"},
		{alternatives: "/etc/fish/config.fish"}, {alternatives: "$/config.fish"},
	},
}

// sessionFile is read by the login itself, whatever the shell.
const sessionFile = "/etc/environment"

// A Step is one start-up file, evaluated.
type Step struct {
	Path   string
	Format *script.Format
	Start  env.Env
	Trace  *script.Trace
}

// A Session is the start-up of one terminal window.
type Session struct {
	Shell string // sh, bash, zsh, tcsh or fish
	Steps []Step // a file that an earlier one sources has no step of its own
	Exit  env.Env
}

// Evaluate runs the start-up files in order, each from the environment that the last one left.
func Evaluate(view *machine.View, base env.Env) Session {
	s := Session{Shell: shellOf(view, base), Exit: base}
	if view.OS == platform.Linux {
		s.read(view, sessionFile, formats.ByName(sessionFile))
		// That format starts from nothing, whereas a login adds its settings to its own.
		s.Exit = base
		for _, step := range s.Steps {
			for _, setting := range step.Trace.Settings {
				s.Exit = s.Exit.With(setting.Name, step.Trace.Exit.Get(setting.Name))
			}
		}
	}
	// Many files return at once unless there is a prompt.
	s.Exit = s.Exit.With("PS1", env.Variable{Value: env.Text("$ "), Set: env.Yes, Exported: env.No})
	for _, stage := range orders[s.Shell] {
		for _, name := range s.find(view, stage) {
			s.read(view, name, formats.ByInterpreter(s.Shell))
		}
	}
	return s
}

func shellOf(view *machine.View, base env.Env) string {
	switch name := path.Base(base.Likely("SHELL")); {
	case orders[name] != nil:
		return name
	case name == "csh":
		return "tcsh"
	case name != ".":
		return "sh"
	case view.OS == platform.MacOS && view.Version.AtLeast(10, 15):
		return "zsh"
	}
	return "bash"
}

func (s *Session) find(view *machine.View, at stage) []string {
	if at.only != "" && at.only != view.OS {
		return nil
	}
	home := s.Exit.Likely("HOME")
	own := cmp.Or(s.Exit.Likely("ZDOTDIR"), home)
	if s.Shell == "fish" {
		own = cmp.Or(s.Exit.Likely("XDG_CONFIG_HOME"), home+"/.config") + "/fish"
	}
	expand := strings.NewReplacer("~", machine.EscapeGlob(home), "$", machine.EscapeGlob(own))
	for pattern := range strings.FieldsSeq(at.alternatives) {
		if pattern[0] != '/' && home == "" {
			continue
		}
		found := slices.DeleteFunc(view.Glob(expand.Replace(pattern)), func(name string) bool { return !view.Stat(name).IsFile() })
		if len(found) > 0 {
			return found
		}
	}
	return nil
}

func (s *Session) read(view *machine.View, name string, format *script.Format) {
	file, err := view.Text(name)
	if err != nil || format == nil || s.reads(file) {
		return
	}
	trace := launch.Outcome(view, format, name, file, s.Exit)
	s.Steps = append(s.Steps, Step{Path: name, Format: format, Start: s.Exit, Trace: trace})
	s.Exit = trace.Exit
}

// reads reports whether a file is one of the session's, or is sourced by one.
func (s *Session) reads(file *source.File) bool {
	return slices.ContainsFunc(s.Steps, func(step Step) bool { return step.Trace.Owns(file.Path) })
}
