package sh

import (
	"cmp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"ldlens/internal/env"
	"ldlens/internal/script"
	"ldlens/internal/script/linkage"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

func (s *shell) call(c *syntax.CallExpr) env.Truth {
	if s.callMistake(c) {
		return env.Maybe
	}
	if len(c.Args) == 0 {
		s.substituted = env.Yes
		for _, assign := range c.Assigns {
			s.evaluateAssign(assign, s.span(assign), script.Global, false)()
		}
		return s.substituted
	}
	if name := plain(c.Args[0]); (name == "echo" || name == ":") && !s.capturing && !s.Recording() && len(c.Assigns) == 0 && s.isFunction(name) == env.No {
		for _, word := range c.Args[1:] {
			s.discard(word.Parts)
		}
		return env.Yes
	}
	words := s.fields(c.Args)
	if len(c.Assigns) == 0 {
		// A command that is all another's output is often a setting, as in $(tool env).
		if isSubstitution(c.Args) && slices.ContainsFunc(words, scan.IsMany) {
			defer s.Opaque(s.span(c))
		}
		return s.dispatch(words)
	}
	if s.prefixMistake(c, words) {
		return env.Maybe
	}
	return s.withPrefix(c.Assigns, words)
}

// isSubstitution reports whether some words are one command substitution, with no quotes.
func isSubstitution(words []*syntax.Word) bool {
	_, substitutes := words[0].Parts[0].(*syntax.CmdSubst)
	return substitutes && len(words) == 1 && len(words[0].Parts) == 1
}

// withPrefix runs a command with variables set for it alone.
func (s *shell) withPrefix(assigns []*syntax.Assign, words []script.Word) env.Truth {
	hidden := make([]env.Variable, len(assigns))
	for i, assign := range assigns {
		old := s.Env.Get(assign.Name.Value)
		store := s.evaluateAssign(assign, s.span(assign), script.OneCommand, false)
		hidden[i] = s.Env.Get(assign.Name.Value)
		if hidden[i].By != old.By {
			hidden[i] = hidden[i].Doubted(s.span(assign)) // X=${X:=y} cmd, on which shells differ
		}
		store()
	}
	given := s.Env
	status := s.dispatch(words)
	changed := given.Changed(s.Env)
	for i, assign := range slices.Backward(assigns) {
		// Shells differ on whether it outlasts a special built-in, and on what a function may do with it.
		if len(words) == 0 || slices.Contains(specialBuiltins, words[0].Value.String()) || slices.Contains(changed, assign.Name.Value) {
			hidden[i] = hidden[i].Doubted(s.span(assign))
			hidden[i].Exported = env.Maybe
		}
		s.Env = s.Env.With(assign.Name.Value, hidden[i])
	}
	return status
}

var specialBuiltins = []string{".", ":", "eval", "set", "shift", "unset", "trap", "source"}

// dispatch runs an expanded command: a function, a built-in or a program.
func (s *shell) dispatch(words []script.Word) env.Truth {
	if len(words) == 0 || s.Dead {
		return env.Maybe
	}
	name, known := words[0].Text()
	if !known {
		// What a host puts in the place of a command may be any code, such as a setting.
		unwritten := s.code.isEmbedded() && s.code.local(words[0].Span).Text() == hole && words[0].Value.Likely().Empty() != env.Yes
		if unwritten || s.mayBeFunction(words[0]) {
			s.Opaque(words[0].Span)
		}
		return s.program(words)
	}
	if s.Recording() && (builtinNames()[name] || s.isFunction(name) != env.No || mayBeTool(name)) {
		s.NoteCall(script.Builtin, words...)
	}
	if status, ok := s.tool(name, words); ok {
		return status
	}
	if status, ok := s.callFunction(name, words); ok {
		return status
	}
	return s.builtinOrProgram(name, words)
}

func (s *shell) builtinOrProgram(name string, words []script.Word) env.Truth {
	if status, ok := s.builtin(name, words); ok {
		return status
	}
	return s.program(words)
}

func (s *shell) mayBeFunction(word script.Word) bool {
	if strings.Contains(word.Value.String(), "/") {
		return false
	}
	for name := range s.definitions {
		if scan.Equal(word.Value, env.Text(name)) != env.No {
			return true
		}
	}
	return false
}

func (s *shell) program(words []script.Word) env.Truth {
	status := s.start(words)
	if s.capturing {
		s.homebrew = cmp.Or(scan.HomebrewPrefix(s.Evaluator, words), s.homebrew)
		output, known := s.outputOf(words)
		if !known {
			output = env.Opaque(words[0].Span)
		} else {
			status = env.Yes
		}
		s.print(output)
	}
	return status
}

// start hands a program to the host of the line, or else launches it.
func (s *shell) start(words []script.Word) env.Truth {
	if s.option(unseenSetting) != env.No {
		s.Opaque(words[0].Span)
	}
	command := script.Command{
		Words: words, Statement: s.current, Syntax: s.scalarSyntax(), Guarded: s.mayFail(),
		Escape: s.code.escapeIn(words[0].Span.Union(words[len(words)-1].Span)),
	}
	if s.line != nil && s.line.Prepend != nil && s.code.isEmbedded() {
		hosts := *command.Syntax
		hosts.Prepend, command.Syntax = s.line.Prepend, &hosts
	}
	if s.line != nil && s.line.Start != nil {
		return s.line.Start(command)
	}
	if s.lostOrigin {
		s.noteLostOrigins(words)
	}
	return s.Run(command)
}

// noteLostOrigins hands the rules on build files each rpath of a command whose $ORIGIN the shell has expanded.
func (s *shell) noteLostOrigins(words []script.Word) {
	c := s.code
	spell := func(at source.Span, entries ...string) []source.Edit {
		return c.hostEdits(c.local(at).Replace(strings.ReplaceAll(entries[0], "$", `\$`)))
	}
	for _, rpath := range linkage.Parse(words[1:], s.View.OS).Rpaths {
		entry := &linkage.Entry{Value: rpath.Value, Spell: spell}
		_, entry.Span = entry.Lost()
		if entry.Span.Valid() {
			s.Trace.Facts = append(s.Trace.Facts, entry)
		}
	}
}

// mayFail reports whether the code, or its host, provides for the failure of what is running.
func (s *shell) mayFail() bool { return s.guarded || s.line != nil && s.line.Guarded }
