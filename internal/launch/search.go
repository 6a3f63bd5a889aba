package launch

import (
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/machine"
	"ldlens/internal/script"
)

// Which implements script.Host.
func (l *launcher) Which(e *script.Evaluator, name string) (string, env.Truth) {
	if e.Site() != nil {
		l.sought = append(l.sought, name)
	}
	launch := lookingFor(name, e.Scene(), e.Env)
	l.find(e.View, launch)
	switch {
	case launch.Status == Found:
		return launch.Path, env.Yes
	case launch.Status == Missing && launch.Effects.Level < script.Built:
		return "", env.No
	}
	return "", env.Maybe
}

// Find searches for a program as a shell would, and fills in Status, Path and Entry.
func Find(view *machine.View, scene script.Scene, environment env.Env, name string) *Launch {
	launch := lookingFor(name, scene, environment)
	new(launcher).find(view, launch)
	return launch
}

func lookingFor(name string, scene script.Scene, environment env.Env) *Launch {
	return &Launch{Command: &script.Command{Scene: scene, Env: environment, Words: []script.Word{{Value: env.Text(name)}}}}
}

func (l *launcher) find(view *machine.View, launch *Launch) {
	name, known := launch.Word().Text()
	if !known || name == "" || launch.Effects.Level == script.OtherMachine {
		return
	}
	if strings.Contains(name, "/") {
		launch.Status, launch.Path = try(view, launch, name)
		return
	}
	variable := launch.Env.Get("PATH")
	if variable.Set == env.No {
		variable.Value = env.Text("/usr/bin:/bin")
	}
	launch.Status = Missing
	for _, entry := range l.entries(variable.Value) {
		folder, known := entry.Known()
		// bash, unlike other shells, expands a tilde as it searches.
		if !known || strings.HasPrefix(folder, "~") {
			launch.Status, launch.Path = Undecidable, ""
			return
		}
		if folder == "" {
			folder = "."
		}
		switch status, found := try(view, launch, machine.Join(folder, name)); {
		case status == Found || status == Undecidable:
			launch.Status, launch.Path, launch.Entry = status, found, entry
			return
		case status == NotExecutable && launch.Path == "" && view.Stat(found).IsFile():
			launch.Status, launch.Path, launch.Entry = status, found, entry
		}
	}
}

// entries splits PATH, which most launches share with the one before.
func (l *launcher) entries(value env.Value) []env.Entry {
	if len(value) == 0 || len(l.path) != len(value) || &l.path[0] != &value[0] {
		l.path, l.pathEntries = value, value.Entries()
	}
	return l.pathEntries
}

func try(view *machine.View, launch *Launch, name string) (Status, string) {
	if name[0] != '/' && launch.Dir == "" {
		return Undecidable, ""
	}
	if launch.Dir != "" {
		name = machine.Join(launch.Dir, strings.TrimPrefix(name, "./"))
	}
	switch info := view.Stat(name); {
	case info.Executable(), info.IsFile() && launch.Effects.Site != nil && launch.Effects.Site.MadeExecutable(info.Path):
		return Found, name
	case info.Denied() || launch.Effects.Touches(name):
		return Undecidable, ""
	case info.Exists():
		return NotExecutable, name
	}
	return Missing, name
}
