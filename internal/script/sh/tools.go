package sh

import (
	"path"
	"slices"
	"strings"

	"ldlens/internal/conda"
	"ldlens/internal/env"
	"ldlens/internal/machine"
	"ldlens/internal/platform"
	"ldlens/internal/script"
	"ldlens/internal/script/modulefile"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

// mayBeTool reports whether a name is one that a login shell often exports as a function.
func mayBeTool(name string) bool { return name == "module" || name == "ml" }

var (
	condaNames = []string{"conda", "mamba", "micromamba"}
	toolNames  = []string{"module", "ml", "spack", "launchctl"}
)

// tool runs a command that changes the environment through code which cannot be
// followed, but whose effect is known. It reports whether the command is one.
func (s *shell) tool(name string, words []script.Word) (env.Truth, bool) {
	isConda := slices.Contains(condaNames, name)
	if !s.direnv && !isConda && !slices.Contains(toolNames, name) {
		return env.Maybe, false
	}
	args, at := words[1:], words[0].Span.Union(words[len(words)-1].Span)
	verb := ""
	if len(args) > 0 {
		verb = args[0].Value.String()
	}
	switch {
	case s.isReadable(name):
		return env.Maybe, false
	case name == "module" && verb != "", name == "ml" && s.isFunction(name) == env.No:
		s.print(env.Opaque(at))
		return modulefile.Command(s.Evaluator, args), true
	case isConda && verb == "activate":
		s.checkCondaHook(name, at)
		s.condaActivate(args[1:], at)
	case isConda && verb == "deactivate", name == "spack" && (verb == "load" || verb == "env"):
		s.Opaque(at)
	case name == "launchctl" && verb == "setenv" && len(args) == 2:
		return env.Maybe, scan.Misassigned(s.Evaluator, "launchctl setenv", []source.Span{args[1].Span})
	case name == "launchctl" && verb == "setenv" && len(args) == 3:
		s.launchctlSetenv(args[1], args[2], at)
	case s.direnv && s.isFunction(name) == env.No:
		return env.Maybe, s.direnvFunction(name, args, at)
	default:
		return env.Maybe, false
	}
	return env.Maybe, true
}

// isReadable reports whether a name is a function that does its own work. The real conda and module eval a program's output.
func (s *shell) isReadable(name string) bool {
	return s.isFunction(name) == env.Yes && !slices.ContainsFunc(s.definitions[name], func(f *function) bool { return f.body == nil || f.code.has(script.Spelt, "eval") })
}

// checkCondaHook reports an activation by the conda program, which cannot change the shell that runs it.
func (s *shell) checkCondaHook(name string, at source.Span) {
	if name != "conda" || !s.isPlainScript() || s.code.isEmbedded() || s.guarded {
		return
	}
	mayBeDefined := s.Env.Open() || s.isFunction(name) != env.No
	if mayBeDefined || s.Trace.Mentioned(script.Spelt, "eval", "bashrc", "profile", "bash_profile", "module") {
		return
	}
	if program, found := s.Host.Which(s.Evaluator, name); found == env.Yes {
		mistake := script.Mistake{
			Rule: script.OtherShellRule, Weight: script.Likely, Span: at,
			Message: "conda activate will fail: it is a function of interactive shells, and a script has to source conda.sh first",
		}
		mistake.Choice = true
		hook := path.Dir(path.Dir(s.View.RealPath(program))) + "/etc/profile.d/conda.sh"
		if s.View.Stat(hook).IsFile() && scan.Plain(hook) && scan.StartsLine(at) {
			mistake.Title, mistake.Edits = "Source "+hook, scan.InsertLine(at, ". "+hook)
		}
		s.Mistake(mistake)
	}
}

// prepend puts a folder first in a search path, on behalf of the command at a span.
func (s *shell) prepend(name string, folder env.Value, at source.Span) {
	old := s.Env.Get(name).Value
	switch old.Empty() {
	case env.No:
		folder = env.Concat(folder, env.Text(":"), old)
	case env.Maybe:
		folder = env.Concat(folder, env.Value{{Kind: env.Gap, Origin: at, Guess: env.Concat(env.Text(":"), old.Likely())}})
	}
	s.export(name, folder, at)
}

func (s *shell) export(name string, value env.Value, at source.Span) {
	s.store(scan.Implied(name, value, at, s.scalar.Reader), script.Global, true)
}

func (s *shell) condaActivate(args []script.Word, at source.Span) {
	names, known := scan.KnownTexts(args)
	name := strings.Join(names, " ")
	if strings.Contains(name, "/") {
		name, known = s.Absolute(env.Text(name))
	}
	prefix, found := conda.Prefix(s.View, s.Env, name)
	if !known || !found {
		s.Opaque(at)
		return
	}
	s.prepend("PATH", env.Computed(prefix+"/bin", at), at)
	s.export("CONDA_PREFIX", env.Computed(prefix, at), at)
	for _, file := range s.View.Glob(machine.EscapeGlob(prefix) + "/etc/conda/activate.d/*.sh") {
		s.source([]script.Word{{Value: env.Computed(file, at), Span: at}})
	}
}

// launchctlSetenv sets a variable for programs that launchd starts later, but not for this shell.
func (s *shell) launchctlSetenv(name, value script.Word, at source.Span) {
	text, known := name.Text()
	if !known || !env.IsName(text) {
		return
	}
	if s.View.OS == platform.MacOS && s.View.Version.AtLeast(10, 11) && strings.HasPrefix(text, "DYLD_") {
		s.Mistake(script.Mistake{
			Rule: "dropped-variable", Weight: script.Likely, Span: name.Span,
			Message: "with System Integrity Protection (SIP), launchctl setenv does not pass on " + text,
		})
		return
	}
	before := s.Env
	s.store(&env.Assignment{Name: text, Span: at, NameSpan: name.Span, ValueSpan: value.Span, Value: value.Value}, script.OneCommand, true)
	s.Env = before
}

// pathHelper does what macOS's path_helper prints: the system's folders first, then the other old entries.
func (s *shell) pathHelper(at source.Span) {
	var folders []string
	for _, name := range append([]string{"/etc/paths"}, s.View.Glob("/etc/paths.d/*")...) {
		if file, err := s.View.Text(name); err == nil {
			for line := range strings.Lines(file.Text) {
				line = strings.TrimSpace(line)
				if line != "" {
					folders = append(folders, line)
				}
			}
		}
	}
	if len(folders) == 0 {
		s.Forget("PATH", at)
		return
	}
	value := env.Concat(env.Computed(strings.Join(folders, ":")+":", at), s.Env.Get("PATH").Value)
	s.export("PATH", unique(value), at)
}

// direnvFunction runs one of the functions that direnv gives an .envrc, and reports whether the name is one.
func (s *shell) direnvFunction(name string, args []script.Word, at source.Span) bool {
	absolute := func(word script.Word) env.Value {
		if folder, known := s.Absolute(word.Value); known && folder != word.Value.String() {
			return env.Computed(path.Clean(folder), word.Span)
		}
		return word.Value
	}
	variable := "PATH"
	switch name {
	case "path_add":
		if len(args) > 0 && env.IsName(args[0].Value.String()) {
			variable, args = args[0].Value.String(), args[1:]
		}
		fallthrough
	case "PATH_add":
		for _, arg := range slices.Backward(args) {
			s.prepend(variable, absolute(arg), at)
		}
	case "expand_path":
		if len(args) != 1 {
			return false
		}
		s.printLine(absolute(args[0]))
	case "watch_file", "watch_dir", "log_status", "log_error", "strict_env", "unstrict_env", "env_vars_required", "direnv_version", "MANPATH_add":
	case "has":
		s.print(env.Opaque(at))
	case "use", "layout", "dotenv", "dotenv_if_exists", "source_env", "source_env_if_exists", "source_up", "source_up_if_exists", "source_url", "load_prefix", "PATH_rm":
		s.Opaque(at)
	default:
		return false
	}
	return true
}
