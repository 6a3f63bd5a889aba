package sh

import (
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/machine"
	"ldlens/internal/script"
	"ldlens/internal/script/modulefile"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

// A hook is well-known code that start-up files eval or source, and the variables
// that matter here which it changes. Knowing it keeps the others known.
type hook struct {
	// names are programs, files without their extension, or folders. One is a whole word of the eval, or of the path that is sourced.
	names   string
	changes []string
}

var hooks = []hook{
	{"dircolors lesspipe ssh-agent keychain starship zoxide direnv thefuck zsh-syntax-highlighting zsh-autosuggestions p10k p10k-instant-prompt- oh-my-zsh", nil},
	{"shellenv", []string{"PATH", "MANPATH", "INFOPATH", "HOMEBREW_PREFIX", "HOMEBREW_CELLAR"}},
	{"nvm", []string{"PATH", "NVM_BIN"}},
	{"pyenv rbenv nodenv jenv goenv plenv fzf", []string{"PATH"}},
	{"completion completions bash_completion bash-completion git-completion register-python-argcomplete", nil},
}

// wordsOf splits a command or a path into whole names.
func wordsOf(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r != '-' && !env.InName(r) })
}

func (s *shell) runHook(words []string, at source.Span) bool {
	if s.homebrew != "" && slices.Contains(words, "shellenv") {
		scan.EnterHomebrew(s.Evaluator, s.homebrew, at)
		s.homebrew = ""
		return true
	}
	i := slices.IndexFunc(hooks, func(h hook) bool {
		return slices.ContainsFunc(strings.Fields(h.names), func(name string) bool { return slices.Contains(words, name) })
	})
	if i < 0 {
		return false
	}
	for _, name := range hooks[i].changes {
		s.Forget(name, at)
	}
	return true
}

func (s *shell) source(args []script.Word) env.Truth {
	if len(args) > 0 && args[0].Value.String() == "--" {
		args = args[1:]
	}
	if len(args) == 0 {
		return env.Maybe
	}
	word := s.searchSourced(args[0])
	if (s.interactive || s.homebrew != "") && s.runHook(wordsOf(word.Value.String()+" "+word.Span.Text()), word.Span) {
		return env.Maybe
	}
	arguments, status := s.Env.Get(argumentsKey), env.Maybe
	hasOwn := len(args) > 1 && s.dialect != dash
	found := s.Source(word, s.mayFail(), func(file *source.File) {
		if modulefile.Init(s.Evaluator, file) {
			return
		}
		s.noteSourced(file)
		if hasOwn {
			s.setArguments(args[1:])
		}
		sourced := s.sourced
		s.sourced = word.Value
		status = s.inFrame(nil, word.Span, func() env.Truth { return s.runCode(s.parsed(file)) })
		s.sourced = sourced
		if hasOwn {
			s.Env = s.Env.With(argumentsKey, arguments)
		}
	})
	if found != env.Yes {
		s.print(env.Opaque(word.Span))
	}
	return found.And(status)
}

// searchSourced looks for a name without a slash on PATH, as the dot command does.
func (s *shell) searchSourced(word script.Word) script.Word {
	name, known := word.Text()
	if !known || strings.Contains(name, "/") {
		return word
	}
	for _, entry := range s.Env.Get("PATH").Value.Entries() {
		folder, known := entry.Known()
		if !known && s.TestFile('f', word.Value) != env.Yes {
			word.Value = word.Value.Doubted(word.Span)
			break
		}
		if candidate := machine.Join(folder, name); known && s.View.Stat(candidate).IsFile() {
			word.Value = env.Computed(candidate, word.Span)
			break
		}
	}
	return word
}

func (s *shell) eval(args []script.Word, at source.Span) env.Truth {
	if len(args) == 0 {
		return env.Yes
	}
	at = at.Union(args[len(args)-1].Span)
	if _, known := scan.KnownTexts(args); known {
		evaluated := s.embedArguments(args)
		if len(evaluated.unread) == 0 {
			return s.nested(at, func() env.Truth { return s.runCode(evaluated) })
		}
	}
	s.print(env.Opaque(at))
	words := wordsOf(at.Text())
	has := func(word string) bool { return slices.Contains(words, word) }
	switch {
	case has("path_helper"):
		s.pathHelper(at)
	case slices.ContainsFunc(condaNames, has) && has("shell") || has("__conda_setup"):
		s.Forget("PATH", at)
	case args[0].Value.String() == "set" || strings.HasPrefix(args[0].Value.String(), "set --"):
		s.setArguments([]script.Word{{Value: env.Opaque(at), Many: true}})
	case !s.runHook(words, at):
		s.Opaque(at)
		if s.frame != nil {
			// The code may also return.
			s.frame.statuses = append(s.frame.statuses, env.Maybe)
			s.frame.returned = script.Join(s.frame.returned, s.State, at)
		}
	}
	return env.Maybe
}

// embedArguments returns the code that the arguments of eval or trap make.
func (s *shell) embedArguments(args []script.Word) *code {
	at := args[0].Span.Union(args[len(args)-1].Span)
	return embed(env.Join(scan.Values(args), " "), at, s.code.escapeIn(at), s.dialect == zsh)
}
