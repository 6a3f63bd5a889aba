package sh

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/platform"
	"ldlens/internal/script"
	"ldlens/internal/source"
)

// lookup returns a variable or a special parameter.
func (s *shell) lookup(name string, at source.Span, guarded bool) env.Variable {
	if variable, ok := s.special(name, at); ok {
		return variable
	}
	if !guarded && s.option(noUnset) != env.No {
		return s.Demand(name, at)
	}
	return s.Lookup(name, at, guarded)
}

func (s *shell) special(name string, at source.Span) (env.Variable, bool) {
	holding := func(parts ...env.Value) (env.Variable, bool) {
		return env.Variable{Value: env.Concat(parts...), Set: env.Yes}, true
	}
	switch name {
	case "@", "*":
		return s.Env.Get(argumentsKey), true
	case "#":
		return holding(count(elements(s.Env.Get(argumentsKey), at), at))
	case "0":
		return holding(s.zeroth)
	case "?":
		if s.status == env.Yes {
			return holding(env.Computed("0", at))
		}
	case "-":
		if s.interactive {
			return holding(env.Opaque(at), env.Text("i"), env.Opaque(at))
		}
		if s.sourcedByScript() && strings.Contains(at.File.Line(at.Line()).Text()+at.File.Line(at.Line()+1).Text(), "*i*") {
			return holding(env.Computed("hB", at)) // the test asks only whether there is an i
		}
	case "PS1":
		if s.interactive {
			return holding(env.Opaque(at), env.Text(" "))
		}
		if _, assigned := s.Env.Lookup(name); !assigned && s.sourcedByScript() {
			return env.Variable{Set: env.No}, true
		}
	case "PWD":
		if s.Dir != "" {
			return holding(env.Computed(s.Dir, at))
		}
	case "BASH_SOURCE":
		if s.dialect == dash || s.dialect == zsh {
			return env.Variable{Set: env.No}, true
		}
		return env.Variable{Value: s.sourced, Items: []env.Value{s.sourced}, More: true, Array: true, Set: env.Yes}, true
	case "BASH_VERSION", "ZSH_VERSION":
		if strings.EqualFold(name, string(s.dialect)+"_version") {
			return holding(env.Opaque(at), env.Text("."), env.Opaque(at))
		}
		if s.dialect != posix {
			return env.Variable{Set: env.No}, true
		}
	case "OSTYPE":
		if s.dialect == bash || s.dialect == zsh {
			return holding(s.systemType(at))
		}
	case "RANDOM", "SECONDS", "LINENO", "OPTIND", "OPTARG", "REPLY", "BASH_REMATCH", "PIPESTATUS", "_", "OLDPWD":
	default:
		if name != "" && name[0] >= '1' && name[0] <= '9' {
			if position, err := strconv.Atoi(name); err == nil {
				return elementOf(s.Env.Get(argumentsKey), position-1), true
			}
		}
		if s.isTiedArray(name) {
			return s.tiedArray(name, at), true
		}
		if env.IsName(name) {
			return env.Variable{}, false
		}
	}
	return env.Variable{Value: env.Opaque(at)}, true
}

func (s *shell) systemType(at source.Span) env.Value {
	switch {
	case s.View.OS == platform.MacOS:
		return env.Concat(env.Computed("darwin", at), env.Opaque(at))
	case s.View.Stat("/etc/alpine-release").Exists():
		return env.Concat(env.Computed("linux", at), env.Opaque(at))
	}
	return env.Concat(env.Computed("linux-gnu", at), env.Opaque(at))
}

// enterContext sets up what the program that reads a kind of file provides to it.
func (s *shell) enterContext(file *source.File) {
	if s.Shell != "" {
		return
	}
	slurm, pbs := s.code.directives("#SBATCH"), s.code.directives("#PBS")
	switch {
	case script.IsStartup(file.Path) || s.Trace.Lasting:
		s.interactive, s.sourced = true, env.Text(file.Path)
	case path.Base(file.Path) == ".envrc":
		s.direnv, s.Trace.Lasting = true, true
	case slurm != nil:
		// The scheduler runs a copy of the script, from the folder where it was submitted.
		s.zeroth, s.sourced = env.Opaque(source.Span{}), env.Opaque(source.Span{})
		s.Env, s.slurm = s.Env.Export("SLURM_SUBMIT_DIR", env.Text(s.Dir)), true
		if slices.Contains(slurm, "--export=NONE") {
			s.Env = s.Env.Export("SLURM_EXPORT_ENV", env.Text("NONE"))
		}
	case pbs != nil:
		s.zeroth, s.sourced = env.Opaque(source.Span{}), env.Opaque(source.Span{})
		s.Env, s.Dir = s.Env.Export("PBS_O_WORKDIR", env.Text(s.Dir)), ""
	}
}

// directives returns the words of a scheduler's comments. It reads only those above the first command, as schedulers do.
func (p *program) directives(mark string) (words []string) {
	head := p.text
	if len(p.statements) > 0 {
		head = head[:p.statements[0].Pos().Offset()]
	}
	for line := range strings.Lines(head) {
		if strings.HasPrefix(line, mark) {
			words = append(words, strings.Fields(line)...)
		}
	}
	return words
}
