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

// A wrapper is a program that runs its argument. An option that its row does not
// name stops the analysis there, unless it is written --name=value.
type wrapper struct {
	flags    string // options without a value, separated by spaces
	valued   string // options whose value is the next word, or attached
	paired   string // options that take two words
	operands int    // words between the options and the command
	assigns  bool   // NAME=VALUE words may come before the command
	loads    bool   // it is the dynamic loader, and the command runs in its own process
	// resets says why the environment does not get through, or is "" if it does.
	resets string
}

var mpiLauncher = wrapper{
	flags:  "--oversubscribe -oversubscribe --allow-run-as-root --tag-output --use-hwthread-cpus --report-bindings --display-map -l -v -q",
	paired: "--mca -mca",
	valued: "-n -np --np -N -c -ppn -npernode --npernode -H -host --host -hosts -hostfile --hostfile -machinefile --machinefile -f --map-by -map-by --bind-to -bind-to --rank-by -x",
}

// elfLoader is ld.so, started by hand.
var elfLoader = wrapper{flags: "--inhibit-cache", valued: "--library-path --preload --argv0", loads: true}

var wrappers = map[string]wrapper{
	"ld.so":                 elfLoader,
	"ld-linux.so.2":         elfLoader,
	"ld-linux-x86-64.so.2":  elfLoader,
	"ld-linux-aarch64.so.1": elfLoader,
	"ld-musl-x86_64.so.1":   elfLoader,
	"ld-musl-aarch64.so.1":  elfLoader,

	"env":        {flags: "- -i --ignore-environment -S", valued: "-u --unset", assigns: true},
	"nohup":      {},
	"setsid":     {flags: "-f -w -c --fork --wait"},
	"nice":       {valued: "-n"},
	"ionice":     {flags: "-t", valued: "-c -n"},
	"time":       {flags: "-p -v -l -a", valued: "-f -o"},
	"timeout":    {flags: "--foreground --preserve-status -v", valued: "-s -k", operands: 1},
	"stdbuf":     {valued: "-i -o -e"},
	"taskset":    {flags: "-c -a --cpu-list", operands: 1},
	"numactl":    {flags: "-l --localalloc", valued: "-C -N -m -i -p"},
	"caffeinate": {flags: "-d -i -m -s -u -dims -is", valued: "-t"},
	"arch":       {flags: "-x86_64 -arm64 -arm64e -i386"},
	"gdb":        {flags: "-q -batch --batch --args", valued: "-ex -x"},
	"valgrind":   {flags: "-q -v"},
	"strace":     {flags: "-f -c -t -tt -T", valued: "-e -o -s"},
	"xvfb-run":   {flags: "-a", valued: "-s -n"},
	"srun": {
		flags: "--pty -l -u -v --label --unbuffered --exclusive --overlap --exact -K --kill-on-bad-exit --export=ALL --export=NONE",
		valued: "-n -N -c -p -t -J -o -e -w -G -A --ntasks --nodes --gres --gpus --cpus-per-task --mem --partition --time --mpi " +
			"--ntasks-per-node --gpus-per-node --gpus-per-task --cpu-bind --cpu_bind --gpu-bind --output --error --job-name --jobid --account --wait",
	},
	"mpirun":  mpiLauncher,
	"mpiexec": mpiLauncher,
	"sudo":    {flags: "-E -H -n -S -b --preserve-env", valued: "-u -g", assigns: true, resets: "run through sudo, which resets the environment"},
}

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

func (w wrapper) skipOptions(words []script.Word, passed env.Env) ([]script.Word, env.Env, bool) {
	for len(words) > 0 && strings.HasPrefix(words[0].Value.String(), "-") {
		option := words[0].Value.String()
		words = words[1:]
		valued := strings.Fields(w.valued)
		switch {
		case option == "--":
		case w.assigns && (option == "-" || option == "-i" || option == "--ignore-environment"):
			passed = env.Env{}
		case option == "-x" && len(words) > 0 && strings.Contains(words[0].Value.String(), "PATH="):
			return nil, passed, false // mpirun sets it for the program
		case slices.Contains(strings.Fields(w.paired), option):
			words = words[min(2, len(words)):]
		case slices.Contains(valued, option) && len(words) > 0:
			if w.resets == "" && w.assigns {
				passed = unset(passed, words[0])
			}
			words = words[1:]
		case slices.Contains(strings.Fields(w.flags), option):
		case w.assigns || strings.HasPrefix(option, "--export") || strings.HasPrefix(option, "--chdir") || strings.HasPrefix(option, "--container"):
			return nil, passed, false
		case strings.HasPrefix(option, "--") && strings.Contains(option, "="):
		case len(option) > 2 && slices.Contains(valued, option[:2]):
		default:
			return nil, passed, false
		}
	}
	return words[min(w.operands, len(words)):], passed, true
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
