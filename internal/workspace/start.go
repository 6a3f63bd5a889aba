package workspace

import (
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/check"
	"ldlens/internal/config"
	"ldlens/internal/env"
	"ldlens/internal/machine"
	"ldlens/internal/script"
	"ldlens/internal/script/pyfile"
	"ldlens/internal/script/typed"
	"ldlens/internal/shown"
	"ldlens/internal/startup"
)

// loginNames are the variables that a login has before any start-up file runs.
var loginNames = []string{"HOME", "USER", "LOGNAME", "SHELL", "ZDOTDIR", "XDG_CONFIG_HOME"}

// starter returns the function that gives each entry point of a project its starting environment.
func (w *Workspace) starter(m *machine.Machine, settings *config.Config) func(*machine.View, analysis.Entry) env.Env {
	defaults := []string{"PATH=" + m.DefaultPath()}
	process := w.root.env
	if m.Root == "" {
		process = w.options.Environ
	}
	own := w.configured(shown.Environment(slices.Concat(defaults, process)), settings)
	login := env.FromList(defaults)
	for _, name := range loginNames {
		if variable, seen := own.Lookup(name); seen {
			login = login.With(name, variable)
		}
	}
	return func(view *machine.View, entry analysis.Entry) env.Env {
		// A person starts these from a terminal. Under a root, only the start-up files can say what that has.
		isTyped := entry.Format == typed.Format || pyfile.Is(entry.Format)
		switch {
		case !w.options.Login && (m.Root == "" || !isTyped):
			return own
		case entry.Format == settingsFormat:
			return login
		case script.IsStartup(entry.Path):
			return w.configured(login, settings) // from a terminal's environment it would meet its own entries
		}
		return w.configured(startup.Environment(view, login, process), settings)
	}
}

// configured adds the variables of the settings, and then those of the options.
func (w *Workspace) configured(start env.Env, settings *config.Config) env.Env {
	set := func(name string, value env.Value) {
		start = start.With(name, env.Variable{Value: value, Set: env.Yes, Exported: env.Yes})
	}
	for _, pair := range settings.Env {
		set(pair.Key.Text, extended(pair.Key.Text, shown.Value(pair.Key.Text, pair.Value.Text), start))
	}
	if w.options.Python != "" {
		set(pyfile.SelectedVariable, env.Text(w.options.Python))
	}
	for _, pair := range w.options.Env {
		if name, value, ok := strings.Cut(pair, "="); ok {
			set(name, env.Text(shown.Value(name, value)))
		}
	}
	return start
}

// extended puts a search path's earlier entries in place of an entry that is its own $NAME.
// No other variable is expanded, so that settings cannot bring a secret into a message.
func extended(name, text string, start env.Env) env.Value {
	var entries []env.Value
	for entry := range strings.SplitSeq(text, ":") {
		if entry != "$"+name && entry != "${"+name+"}" {
			entries = append(entries, env.Text(entry))
		} else if old := start.Get(name).Value; old.Empty() != env.Yes {
			entries = append(entries, old)
		}
	}
	return env.Join(entries, ":")
}

// LoginEnvironment returns what the first start-up file starts with, for a checker made with Options.Login.
func LoginEnvironment(checker *check.Checker) env.Env {
	return checker.Start(checker.Machine.View(), analysis.Entry{Path: "/etc/profile"})
}
