package sh

import (
	"slices"
	"strings"
	"sync"

	"ldlens/internal/env"
	"ldlens/internal/script"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

// builtinNames are the commands that are not programs. Those that builtin does not handle change nothing that matters here.
var builtinNames = sync.OnceValue(func() map[string]bool {
	names := map[string]bool{}
	for name := range strings.FieldsSeq(`
		: . [ alias bg bind break builtin caller cd command compgen complete compopt continue declare dirs disown echo enable
		eval exec exit export false fc fg getopts hash help history jobs kill let local logout mapfile popd printf pushd pwd read
		readarray readonly return set shift shopt source suspend test times trap true type typeset ulimit umask unalias unset wait
		autoload bindkey compctl compdef disable emulate float functions integer limit noglob nocorrect print rehash setopt
		unfunction unhash unlimit unsetopt vared whence where which zcompile zle zmodload zparseopts zstyle`) {
		names[name] = true
	}
	return names
})

// builtin runs a built-in command, and reports whether the name is one.
func (s *shell) builtin(name string, words []script.Word) (env.Truth, bool) {
	if !builtinNames()[name] {
		return env.Maybe, false
	}
	if status, ok := s.controlBuiltin(name, words); ok {
		return status, true
	}
	args, at := words[1:], words[0].Span
	switch name {
	case ":", "true":
		return env.Yes, true
	case "false":
		return env.No, true
	case "[":
		if len(args) == 0 || args[len(args)-1].Value.String() != "]" {
			return env.Maybe, true
		}
		return s.test(args[:len(args)-1]), true
	case "test":
		return s.test(args), true
	case "echo":
		return s.echo(args, at), true
	case "printf":
		return s.printf(args, at), true
	case "pwd":
		return s.pwd(args, at), true
	case "cd", "pushd":
		return s.cd(args, at, name == "pushd"), true
	case "popd":
		return s.popd(args, at), true
	case "type", "hash", "which", "whence":
		return s.describe(name == "which", args, at), true
	}
	s.variableBuiltin(name, args, at)
	s.print(env.Opaque(at))
	return env.Maybe, true
}

func (s *shell) controlBuiltin(name string, words []script.Word) (env.Truth, bool) {
	args, at := words[1:], words[0].Span
	switch name {
	case "exit", "logout":
		return s.exit(), true
	case "return":
		return s.leaveFrame(words), true
	case "break", "continue":
		return s.leaveLoop(args, name == "continue"), true
	case ".", "source":
		if name == "source" && s.dialect == dash {
			s.otherShellMistake(s.code.local(at), name)
		}
		return s.source(args), true
	case "eval":
		return s.eval(args, at), true
	case "exec":
		return s.exec(args), true
	case "command", "builtin", "noglob", "nocorrect":
		return s.commandBuiltin(args, at), true
	case "shift":
		return s.shift(args, at), true
	case "unset":
		return s.unset(args), true
	case "set":
		return s.setBuiltin(args, at), true
	}
	return env.Maybe, false
}

func (s *shell) variableBuiltin(name string, args []script.Word, at source.Span) {
	switch name {
	case "read", "getopts", "vared", "zparseopts", "integer", "float":
		s.forgetNamed(args)
	case "mapfile", "readarray":
		s.forgetNamed(args[max(len(args)-1, 0):])
	case "print":
		s.printsToVariable(args)
	case "trap":
		if slices.ContainsFunc(args, func(arg script.Word) bool { return scan.Is(arg.Value, "DEBUG") }) {
			s.setOption(unseenSetting, env.Maybe)
		}
		if s.reached != nil && len(args) > 1 {
			s.traps = append(s.traps, s.embedArguments(args[:1]))
		}
	case "let":
		s.Opaque(at)
	case "export", "local", "declare", "typeset", "readonly":
		d := declarer{keyword: name}
		for _, arg := range args {
			if !d.takeOption(arg.Value.String()) {
				s.declareWord(d, arg)
			}
		}
	case "alias", "autoload":
		for _, arg := range args {
			defined, _, _ := strings.Cut(arg.Value.String(), "=")
			// An alias for a command, such as ls or cd, nearly always runs that command.
			if _, found := s.Host.Which(s.Evaluator, defined); found != env.Yes && !builtinNames()[defined] {
				s.defineAs(defined, &function{isAlias: name == "alias"})
			}
		}
	case "shopt", "setopt", "unsetopt":
		s.namedOptions(name, args)
	case "emulate":
		s.emulate(args, at)
	}
}

// forgetNamed makes unknown the variables that a command fills.
func (s *shell) forgetNamed(args []script.Word) env.Truth {
	for i, arg := range args {
		previous := ""
		if i > 0 {
			previous = args[i-1].Value.String()
		}
		name, _, _ := strings.Cut(arg.Value.String(), "?")
		switch _, known := arg.Text(); {
		case strings.HasPrefix(previous, "-") && strings.ContainsAny(previous[len(previous)-1:], "pdnNtu") && (s.dialect != zsh || !known):
		case !known && i == len(args)-1 && !arg.Many:
			s.Opaque(arg.Span)
		case env.NamePrefix(name) != "":
			name = env.NamePrefix(name)
			s.set(name, env.Opaque(arg.Span), arg.Span)
			s.Forget(name, arg.Span) // it may now be an array
		}
	}
	return env.Maybe
}

func (s *shell) exec(args []script.Word) env.Truth {
	if len(args) == 0 {
		s.print(env.Opaque(s.current))
		return env.Yes
	}
	switch args[0].Value.String() {
	case "-a":
		args = args[min(2, len(args)):]
	case "--":
		args = args[1:]
	}
	if len(args) > 0 && !strings.HasPrefix(args[0].Value.String(), "-") {
		s.program(args)
	}
	// A script that starts itself again, to put its settings into effect, gets past this line the second time.
	if s.Branches() > 0 && slices.ContainsFunc(args, func(w script.Word) bool { return strings.Trim(w.Span.Text(), `"`) == "$0" }) {
		return env.Maybe
	}
	return s.exit()
}

func (s *shell) commandBuiltin(args []script.Word, at source.Span) env.Truth {
	if len(args) == 0 {
		return env.Yes
	}
	switch name, known := args[0].Text(); {
	case name == "-v" || name == "-V":
		return s.describe(name == "-v", args[1:], at)
	case name == "--":
		return s.commandBuiltin(args[1:], at)
	case strings.HasPrefix(name, "-"):
		s.print(env.Opaque(at))
		s.Raise(script.Ran)
		return env.Maybe
	case known:
		return s.builtinOrProgram(name, args)
	}
	return s.program(args)
}

// describe is command -v, type and which: does a command exist, and where?
func (s *shell) describe(printsPath bool, args []script.Word, at source.Span) env.Truth {
	names := slices.DeleteFunc(slices.Clone(args), func(w script.Word) bool { return strings.HasPrefix(w.Value.String(), "-") })
	output, found := env.Opaque(at), env.Maybe
	if texts, known := scan.KnownTexts(names); known && len(texts) == 1 && s.isFunction(texts[0]) == env.No && !builtinNames()[texts[0]] {
		var where string
		where, found = s.Host.Which(s.Evaluator, texts[0])
		if strings.Contains(texts[0], "/") {
			where = texts[0]
		}
		switch {
		case found != env.Yes && (s.Env.Open() || mayBeTool(texts[0])):
			found = env.Maybe
		case !printsPath || len(args) > 1:
		case found == env.Yes && strings.HasPrefix(where, "/"):
			output = env.Computed(where+"\n", at)
		case found == env.No && s.dialect != zsh:
			output = nil
		}
	}
	s.print(output)
	return found
}
