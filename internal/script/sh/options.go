package sh

import (
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/script"
	"ldlens/internal/source"
)

// An option changes what a script means. It is kept in the environment under this key, so that it forks with branches.
type option string

const (
	allExport     option = "-allexport"
	noGlob        option = "-noglob"
	noUnset       option = "-nounset"
	nullGlob      option = "-nullglob"
	lastPipe      option = "-lastpipe"
	noCaseMatch   option = "-nocasematch"
	wordSplit     option = "-shwordsplit"
	kshArrays     option = "-ksharrays"
	unseenSetting option = "-keyword"  // set -k or a DEBUG trap, by which any command may get settings that it does not show
	otherGlobbing option = "-globbing" // any that changes what a pattern matches
)

// options gives the letters and names by which each is set. A name is in lower case, with no underscores.
var options = []struct {
	key   option
	names []string
}{
	{allExport, []string{"a", "allexport"}},
	{noGlob, []string{"f", "noglob"}},
	{noUnset, []string{"u", "nounset"}},
	{nullGlob, []string{"nullglob"}},
	{lastPipe, []string{"lastpipe"}},
	{noCaseMatch, []string{"nocasematch"}},
	{wordSplit, []string{"shwordsplit"}},
	{kshArrays, []string{"ksharrays"}},
	{unseenSetting, []string{"k", "keyword"}},
	{otherGlobbing, []string{"dotglob", "globdots", "nocaseglob", "failglob"}},
}

// uniqueEntries is what zsh's typeset -U turns on for one variable.
func uniqueEntries(name string) option { return option("-unique " + name) }

func (s *shell) option(key option) env.Truth {
	if variable, seen := s.Env.Shared(string(key)); seen {
		return variable.Set
	}
	return env.No
}

func (s *shell) setOption(key option, on env.Truth) {
	s.Env = s.Env.With(string(key), env.Variable{Set: on, Exported: env.No})
}

// setNamedOption sets an option by one of its names, or by its letter.
func (s *shell) setNamedOption(name string, on env.Truth) {
	if len(name) > 1 {
		name = strings.ToLower(strings.ReplaceAll(name, "_", ""))
	}
	for _, o := range options {
		switch {
		case !slices.Contains(o.names, name), (name == "f" || name == "k") && s.dialect == zsh:
		case o.key == otherGlobbing:
			s.setOption(o.key, env.Maybe)
		default:
			s.setOption(o.key, on)
		}
	}
}

// startWith takes the options with which the shell is started, as in "bash -eu -o pipefail". It passes over other words.
func (s *shell) startWith(options string) {
	words := strings.Fields(options)
	words = words[slices.IndexFunc(words, IsShell)+1:] // those before the shell's name are a wrapper's, such as env's
	for i, word := range words {
		if isOption(word) && env.IsName(word[1:]) {
			s.setLetters(word, strings.Join(words[i+1:min(i+2, len(words))], ""))
		}
	}
}

func isOption(word string) bool { return len(word) > 1 && (word[0] == '-' || word[0] == '+') }

// setLetters carries out a word such as -eu. An o in it stands for the option that the next word names.
func (s *shell) setLetters(word, next string) {
	for _, letter := range strings.Split(word[1:], "") {
		if letter == "o" {
			letter = next
		}
		s.setNamedOption(letter, env.Is(word[0] == '-'))
	}
}

func (s *shell) setBuiltin(args []script.Word, at source.Span) env.Truth {
	if len(args) == 0 {
		s.print(env.Opaque(at))
	}
	for ; len(args) > 0; args = args[1:] {
		word, next := args[0].Value.String(), ""
		switch {
		case word == "--":
			s.setArguments(args[1:])
			return env.Yes
		case !isOption(word):
			s.setArguments(args)
			return env.Yes
		case strings.Contains(word, "A"):
			return s.forgetNamed(args[1:min(len(args), 2)])
		case strings.Contains(word, "o") && len(args) > 1:
			args, next = args[1:], args[1].Value.String()
		}
		s.setLetters(word, next)
	}
	return env.Yes
}

// namedOptions is shopt, setopt or unsetopt.
func (s *shell) namedOptions(builtin string, args []script.Word) {
	on := env.Is(builtin != "unsetopt")
	for _, arg := range args {
		switch text := arg.Value.String(); {
		case builtin != "shopt" || !strings.HasPrefix(text, "-"):
			s.setNamedOption(text, on)
		case strings.ContainsAny(text, "su"):
			on = env.Is(strings.Contains(text, "s"))
		default:
			return
		}
	}
}

// emulate is zsh's way to act as another shell, from now on or for the code after -c.
func (s *shell) emulate(args []script.Word, at source.Span) {
	for i, arg := range args {
		switch arg.Value.String() {
		case "sh", "ksh":
			s.setOption(wordSplit, env.Maybe)
			s.setOption(kshArrays, env.Is(i == len(args)-1).And(env.Maybe))
		case "-c":
			s.eval(args[i+1:], at)
			return
		}
	}
}
