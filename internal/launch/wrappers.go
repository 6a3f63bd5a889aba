package launch

import (
	"cmp"
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/machine"
	"ldlens/internal/object"
	"ldlens/internal/platform"
	"ldlens/internal/script"
)

// unwrap launches the commands that a wrapper is given.
func (l *launcher) unwrap(e *script.Evaluator, launch *Launch, w wrapper, passed env.Env) env.Truth {
	if why := cmp.Or(w.resets, clears(launch)); why != "" {
		passed = reset(launch, passed, why)
	}
	separates := func(word script.Word) bool { return w.separator != "" && word.Value.String() == w.separator }
	words := launch.Words[1:]
	for end := slices.IndexFunc(words, separates); end >= 0; end = slices.IndexFunc(words, separates) {
		shared := w
		shared.sets = w.shares
		first, _ := l.readOptions(shared, launch.Scene, wrapped{words: words[:end], env: passed, dir: launch.Dir})
		l.startWrapped(e, launch, w, wrapped{words: words[:end], env: passed, dir: launch.Dir})
		words, passed = words[end+1:], first.env
	}
	return l.startWrapped(e, launch, w, wrapped{words: words, env: passed, dir: launch.Dir})
}

func (l *launcher) startWrapped(e *script.Evaluator, launch *Launch, w wrapper, c wrapped) env.Truth {
	c, ok := l.readOptions(w, launch.Scene, c)
	if ok && w.loads {
		c.env, ok = l.throughLoader(launch, c.words, c.env)
	}
	if !ok {
		e.Raise(script.Ran)
		return env.Maybe
	}
	saved, words := e.Env, c.words
	e.Env = c.env
	for w.assigns && len(words) > 0 && assignWord(e, words[0], launch.Syntax) {
		words = words[1:]
	}
	started := launch.handOver(e, e.Env, words)
	started.Dir, started.Interprets = c.dir, launch.Interprets
	e.Env = saved
	if len(words) == 0 {
		return env.Maybe
	}
	if w.resets != "" {
		if program := l.foundAfterReset(launch, words[0]); program != "" {
			started.Words = withProgram(program, words[0].Span, words[1:])
		}
	}
	if launch.Name() == "arch" && len(launch.Words) > len(words)+1 {
		started.Arch = platform.Arch(strings.TrimSuffix(launch.Words[1].Value.String()[1:], "e"))
	}
	return l.start(e, started)
}

// foundAfterReset returns the program that a bare name stands for under a wrapper that has dropped the library path, or "".
// The wrapper may search the user's PATH or the system's, so both must lead to it.
func (l *launcher) foundAfterReset(wrapper *Launch, word script.Word) string {
	system := l.view.System()
	name, known := word.Text()
	if !known || strings.Contains(name, "/") || !slices.ContainsFunc(wrapper.Dropped, func(d Drop) bool { return d.Name == system.LibraryPath }) {
		return ""
	}
	own := Find(l.view, wrapper.Scene, wrapper.Env, name)
	if own.Status != Found || own.Path != Find(l.view, wrapper.Scene, env.FromList([]string{"PATH=" + system.ServicePath}), name).Path {
		return ""
	}
	return own.Path
}

// clears says how a wrapper has been told to pass on no variables, or returns "".
func clears(launch *Launch) string {
	switch {
	case launch.Name() == "env" && len(launch.Words) > 1 && launch.Words[1].Value.String() == "-i":
		return "told by -i to clear the environment"
	case launch.Name() == "srun" && slurmExports(launch) == "NONE":
		return "told by --export=NONE to pass on no variables"
	case launch.Name() == "srun" && leavesOutLibraryPath(slurmExports(launch)):
		return "told by --export to pass on only the variables that it lists"
	}
	return ""
}

// slurmExports returns the list of variables that srun is to pass on, or "" if it has none or that is not known.
func slurmExports(launch *Launch) string {
	list := launch.Env.Get("SLURM_EXPORT_ENV").Value
	for i, word := range launch.Words {
		if strings.HasPrefix(word.Value.String(), "--export=") {
			_, list = word.Value.Cut(len("--export="))
		} else if word.Value.String() == "--export" && i+1 < len(launch.Words) {
			list = launch.Words[i+1].Value
		}
	}
	text, _ := list.Known()
	return text
}

func leavesOutLibraryPath(exports string) bool {
	names := strings.Split(exports, ",")
	return exports != "" && !strings.EqualFold(names[0], "ALL") && !slices.Contains(names, "LD_LIBRARY_PATH")
}

// reset returns the environment that a wrapper such as sudo leaves: no loader variables, and the rest in doubt.
func reset(launch *Launch, passed env.Env, why string) env.Env {
	doubted := passed.Doubted(launch.Word().Span)
	for _, facts := range env.WellKnown() {
		if !facts.Closed || facts.Role == env.ProgramFolders {
			continue
		}
		if value, set := launch.Env.Passed(facts.Name); set != env.No {
			launch.Dropped = slices.DeleteFunc(slices.Clone(launch.Dropped), func(d Drop) bool { return d.At == launch && d.Name == facts.Name })
			launch.drop(facts.Name, value, why)
		}
		doubted = doubted.Without(facts.Name)
	}
	return doubted
}

// assignWord carries out a NAME=VALUE argument, and reports whether the word is one.
func assignWord(e *script.Evaluator, word script.Word, syntax *env.Syntax) bool {
	a := script.ParseAssignment(word, syntax)
	if a == nil {
		return false
	}
	if !word.Span.Valid() { // on a #! line
		e.Env = e.Env.Export(a.Name, a.Value)
		return true
	}
	e.Assign(script.Setting{Assignment: a, Scope: script.OneCommand})
	return true
}

// preferredArch returns the slice that an arch command, here or further out, has a binary run as.
// Only the program that it names must have that slice, and Apple's own have every one.
func preferredArch(view *machine.View, launch *Launch) platform.Arch {
	for outer := launch; outer != nil; outer = outer.Parent {
		if outer.Arch == "" {
			continue
		}
		binary, err := object.Open(view, launch.Path)
		if err == nil && (binary.Slice(outer.Arch) != nil || outer == launch && !machine.BelongsToSystem(launch.Path)) {
			return outer.Arch
		}
	}
	return ""
}
