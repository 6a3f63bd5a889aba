package launch

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"ldlens/internal/conda"
	"ldlens/internal/env"
	"ldlens/internal/layout"
	"ldlens/internal/machine"
	"ldlens/internal/platform"
	"ldlens/internal/python"
	"ldlens/internal/script"
	"ldlens/internal/script/sh"
)

// A manager runs a command in a Python environment of its choosing.
type manager struct {
	verb string
	wrapper
	// prefix returns the environment's folder, or "". Options are the words between the verb and the command.
	prefix func(view *machine.View, launch *Launch, options []string) string
}

func managerOf(name string) (manager, bool) {
	switch name {
	case "conda", "mamba", "micromamba":
		return manager{"run", wrapper{flags: "--no-capture-output --live-stream -v", stops: "--cwd", valued: "-n --name -p --prefix"}, condaPrefix}, true
	case "uv":
		return manager{"run", wrapper{flags: "--frozen --locked --no-sync --offline -q"}, projectPrefix}, true
	case "pyenv":
		return manager{"exec", wrapper{}, pyenvPrefix}, true
	}
	return manager{}, false
}

// manage launches the command that a manager is given, and reports whether it could tell which that is.
func (l *launcher) manage(e *script.Evaluator, launch *Launch, passed env.Env) bool {
	l.runPackageScript(e, launch, passed)
	if l.throughShim(e, launch, passed) || l.throughElectronCommand(e, launch, passed) || l.throughOpen(e, launch, passed) {
		return true
	}
	m, ok := managerOf(launch.Name())
	if !ok || len(launch.Words) < 3 || launch.Words[1].Value.String() != m.verb || launch.Effects.Level >= script.Built {
		return false
	}
	c, ok := l.readOptions(m.wrapper, launch.Scene, wrapped{words: launch.Words[2:], env: passed, dir: launch.Dir})
	words := c.words
	if !ok || len(words) == 0 {
		return false
	}
	var options []string
	for _, word := range launch.Words[2 : len(launch.Words)-len(words)] {
		options = append(options, strings.SplitN(word.Value.String(), "=", 2)...)
	}
	if strings.HasSuffix(words[0].Value.String(), ".py") && launch.Name() == "uv" {
		words = withProgram("python", words[0].Span, words)
	}
	// Its activation scripts, or the packages that it installs first, may change anything.
	prefix := m.prefix(l.view, launch, options)
	if prefix == "" || !l.view.Stat(prefix+"/bin/"+words[0].Value.String()).Executable() || l.activationReachesLoader(prefix) {
		return false
	}
	l.start(e, launch.handOver(e, firstOnPath(passed, prefix+"/bin"), words))
	return true
}

// firstOnPath returns an environment with a folder at the start of its PATH.
func firstOnPath(passed env.Env, folder string) env.Env {
	search := passed.Get("PATH")
	search.Value = env.Concat(env.Text(folder+":"), search.Value)
	return passed.With("PATH", search)
}

// throughShim launches the Python that one of pyenv's shims stands for, and reports whether the program is one.
func (l *launcher) throughShim(e *script.Evaluator, launch *Launch, passed env.Env) bool {
	root, isShim := strings.CutSuffix(path.Dir(launch.Path), "/shims")
	if !isShim || !python.IsInterpreter(launch.Path) || !l.view.Stat(root+"/versions").IsFolder() {
		return false
	}
	prefix := pyenvVersion(l.view, launch, root)
	program := prefix + "/bin/" + path.Base(launch.Path)
	if prefix == "" || prefix == root+"/versions/system" {
		program = "/usr/bin/" + path.Base(launch.Path)
	}
	if launch.Dir == "" || !l.view.Stat(program).Executable() {
		e.Raise(script.Ran)
		return true
	}
	started := launch.handOver(e, passed, withProgram(program, launch.Word().Span, launch.Words[1:]))
	started.Interprets = launch.Interprets
	l.start(e, started)
	return true
}

// activationReachesLoader reports whether an environment's activation scripts may change a variable of the loader.
func (l *launcher) activationReachesLoader(prefix string) bool {
	start := env.FromList([]string{"CONDA_PREFIX=" + prefix, "PATH=" + prefix + "/bin:" + l.view.DefaultPath()})
	setsLoaderVariable := func(s *script.Setting) bool { return platform.OfVariable(s.Name) != nil }
	return slices.ContainsFunc(l.view.Glob(machine.EscapeGlob(prefix)+"/etc/conda/activate.d/*.sh"), func(name string) bool {
		file, err := l.view.Text(name)
		if err != nil {
			return true
		}
		e := script.New(l.view, inert{&launcher{view: l.view}}, name, "", start)
		e.Evaluate(sh.Format, file)
		_, known := e.Trace.Exit.Get(l.view.System().LibraryPath).Value.Known()
		return !known || slices.ContainsFunc(e.Trace.Settings, setsLoaderVariable)
	})
}

// An inert host follows no command.
type inert struct{ *launcher }

func (inert) Exec(*script.Evaluator, *script.Command) env.Truth { return env.Maybe }

func condaPrefix(view *machine.View, launch *Launch, options []string) string {
	at := slices.IndexFunc(options, func(option string) bool { return slices.Contains([]string{"-n", "--name", "-p", "--prefix"}, option) })
	if at < 0 || at+1 == len(options) {
		return ""
	}
	prefix, _ := conda.Prefix(view, launch.Env, options[at+1])
	return prefix
}

func projectPrefix(view *machine.View, launch *Launch, options []string) string {
	if slices.ContainsFunc(options, func(option string) bool { return !strings.HasPrefix(option, "-") }) || launch.Env.Likely("UV_PROJECT_ENVIRONMENT") != "" {
		return ""
	}
	return layout.Nearest(view, launch.Dir, ".venv")
}

func pyenvPrefix(view *machine.View, launch *Launch, _ []string) string {
	return pyenvVersion(view, launch, cmp.Or(launch.Env.Likely("PYENV_ROOT"), launch.Env.Likely("HOME")+"/.pyenv"))
}

// pyenvVersion returns the folder of the version that pyenv chooses, or "".
func pyenvVersion(view *machine.View, launch *Launch, root string) string {
	file := cmp.Or(layout.Nearest(view, launch.Dir, ".python-version"), root+"/version")
	version := strings.Fields(cmp.Or(launch.Env.Likely("PYENV_VERSION"), view.Head(file)))
	if len(version) == 0 || launch.Dir == "" {
		return ""
	}
	// "3.12" stands for the latest 3.12 that is installed.
	prefix := root + "/versions/" + version[0]
	if patches := view.Glob(machine.EscapeGlob(prefix) + ".[0-9]*"); !view.Stat(prefix).Exists() && patches != nil {
		return slices.MaxFunc(patches, func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) })
	}
	return prefix
}
