package launch

import (
	"cmp"
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/machine"
	"ldlens/internal/object"
	"ldlens/internal/script"
)

// unwrap launches the command that a wrapper is given.
func (l *launcher) unwrap(e *script.Evaluator, launch *Launch, w wrapper, passed env.Env) env.Truth {
	if why := cmp.Or(w.resets, clears(launch)); why != "" {
		passed = reset(launch, passed, why)
	}
	words, passed, ok := w.skipOptions(launch.Words[1:], passed)
	if ok && w.loads {
		passed, ok = l.throughLoader(launch, words, passed)
	}
	if !ok {
		e.Raise(script.Ran)
		return env.Maybe
	}
	saved := e.Env
	e.Env = passed
	for w.assigns && len(words) > 0 && assignWord(e, words[0], launch.Syntax) {
		words = words[1:]
	}
	command := *launch.Command
	command.Scene, command.Words, command.Env = e.Scene(), words, e.Env
	e.Env = saved
	if len(words) == 0 {
		return env.Maybe
	}
	started := &Launch{Command: &command, Interprets: launch.Interprets}
	if launch.Name() == "arch" && len(launch.Words) > len(words)+1 {
		started.Arch = machine.Arch(strings.TrimSuffix(launch.Words[1].Value.String()[1:], "e"))
	}
	return l.start(e, started)
}

// clears says how a wrapper has been told to pass on no variables, or returns "".
func clears(launch *Launch) string {
	has := func(option string) bool {
		return slices.ContainsFunc(launch.Words, func(word script.Word) bool { return word.Value.String() == option })
	}
	switch name := launch.Name(); {
	case name == "env" && len(launch.Words) > 1 && launch.Words[1].Value.String() == "-i":
		return "told by -i to clear the environment"
	case name == "srun" && (has("--export=NONE") || launch.Env.Get("SLURM_EXPORT_ENV").Value.String() == "NONE" && !has("--export=ALL")):
		return "told by --export=NONE to pass on no variables"
	}
	return ""
}

func isAmong(list, word string) bool { return slices.Contains(strings.Fields(list), word) }

// skipOptions returns the command after a wrapper's options, and the environment that they leave. It reports whether it could tell.
func (w wrapper) skipOptions(words []script.Word, passed env.Env) ([]script.Word, env.Env, bool) {
	if w.verbs != "" {
		if len(words) == 0 || !isAmong(w.verbs, words[0].Value.String()) {
			return nil, passed, false
		}
		words = words[1:]
	}
	for len(words) > 0 && strings.HasPrefix(words[0].Value.String(), "-") {
		option, attached := words[0].Value.String(), words[0]
		words = words[1:]
		if option == "--" {
			break
		}
		count, known := w.valuesOf(option)
		if !known || count > len(words) {
			return nil, passed, false
		}
		values := words[:count]
		if name, _, hasValue := strings.Cut(option, "="); hasValue && count == 0 {
			_, attached.Value = attached.Value.Cut(len(name) + 1)
			option, values = name, []script.Word{attached}
		}
		switch {
		case w.assigns && isAmong("- -i --ignore-environment", option):
			passed = env.Env{}
		case w.assigns && w.resets == "" && count == 1:
			passed = unset(passed, values[0])
		case isAmong(w.sets, option):
			passed = set(passed, values)
		case count == 1 && strings.HasPrefix(values[0].Value.String(), "set env"):
			return nil, passed, false // a debugger is told to change the environment
		}
		words = words[count:]
	}
	return words[min(w.operands, len(words)):], passed, true
}

// valuesOf returns how many words follow an option, if that is known and the option leaves the program here.
func (w wrapper) valuesOf(option string) (count int, known bool) {
	isLong := strings.HasPrefix(option, "--")
	movesProgram := func(start string) bool { return strings.HasPrefix(option, start) }
	switch {
	case isAmong(w.paired, option):
		return 2, true
	case isAmong(w.valued, option):
		return 1, true
	case isAmong(w.flags, option):
		return 0, true
	case w.assigns || isAmong("-h --help --version", option):
		return 0, false
	case slices.ContainsFunc([]string{"--export=", "--chdir", "--container", "--wdir", "--cd=", "--prefix", "--multi-prog"}, movesProgram):
		return 0, false
	case isLong && strings.Contains(option, "="), w.others == noValue:
		return 0, true
	case w.others == oneValue && (isLong || len(option) == len("-o")):
		return 1, true
	}
	// Several letters may share one dash, and the last may have its value attached.
	for i := 1; i < len(option) && !isLong; i++ {
		switch letter := "-" + option[i:i+1]; {
		case isAmong(w.valued, letter) && i+1 == len(option):
			return 1, true
		case isAmong(w.valued, letter):
			return 0, w.sets == "" || letter == "-n" && strings.Trim(option[2:], "0123456789") == "" // MPI has long options with one dash
		case !isAmong(w.flags, letter):
			return 0, false
		}
	}
	return 0, !isLong
}

// set gives the program the variables that an option's values name: NAME=VALUE, several joined by commas, or NAME VALUE.
func set(passed env.Env, values []script.Word) env.Env {
	with := func(name string, value env.Value) {
		passed = passed.With(name, env.Variable{Value: value, Set: env.Yes, Exported: env.Yes})
	}
	if len(values) == 2 {
		with(values[0].Value.String(), values[1].Value)
		return passed
	}
	for _, word := range values {
		for _, pair := range word.Value.Split(",") {
			if a := script.ParseAssignment(script.Word{Value: pair.Value}, nil); a != nil {
				with(a.Name, a.Value)
			} else if _, known := pair.Known(); !known {
				passed = passed.Doubted(word.Span)
			}
		}
	}
	return passed
}

func unset(passed env.Env, word script.Word) env.Env {
	if name, known := word.Text(); known {
		return passed.Without(name)
	}
	return passed.Doubted(word.Span)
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
		e.Env = e.Env.With(a.Name, env.Variable{Value: a.Value, Set: env.Yes, Exported: env.Yes})
		return true
	}
	e.Assign(script.Setting{Assignment: a, Scope: script.OneCommand})
	return true
}

// preferredArch returns the slice that an arch command, here or further out, has a binary run as.
// Only the program that it names must have that slice, and Apple's own have every one.
func preferredArch(view *machine.View, launch *Launch) machine.Arch {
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
