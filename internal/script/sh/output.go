package sh

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"ldlens/internal/env"
	"ldlens/internal/platform"
	"ldlens/internal/script"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

// outputKey holds what has been printed into a command substitution or a pipe.
const outputKey = ">"

func (s *shell) print(values ...env.Value) {
	if !s.capturing {
		return
	}
	output, _ := s.Env.Lookup(outputKey)
	if last := len(output.Value) - 1; last >= 0 && output.Value[last].Kind != env.Known && len(values) == 1 && values[0].Len() == 0 {
		return
	}
	value := s.Bounded(env.Concat(output.Value, env.Concat(values...)), s.current)
	s.Env = s.Env.With(outputKey, env.Variable{Value: value, Set: env.Yes, Exported: env.No})
}

func (s *shell) printLine(value env.Value) env.Truth {
	s.print(value, env.Text("\n"))
	return env.Yes
}

// capture runs code in a subshell, and returns what it prints.
func (s *shell) capture(kind script.SubshellKind, at source.Span, body func() env.Truth) env.Value {
	capturing, assigning, current := s.capturing, s.assigning, s.current
	s.capturing, s.assigning = true, ""
	status, end := s.isolated(kind, at, func() env.Truth {
		s.Env = s.Env.With(outputKey, env.Variable{Set: env.Yes, Exported: env.No})
		return body()
	})
	s.capturing, s.assigning, s.current, s.status, s.substituted = capturing, assigning, current, env.Maybe, status
	if end.Dead {
		return env.Opaque(at)
	}
	return end.Env.Get(outputKey).Value
}

func (s *shell) substitute(p *syntax.CmdSubst) env.Value {
	at := s.span(p)
	if s.parenthesesMistake(p) || len(p.Stmts) > 0 && p.Stmts[0].Cmd == nil { // $(<file)
		s.substituted = env.Maybe
		return env.Opaque(at)
	}
	backquotes, current := s.inBackquotes, s.current
	s.inBackquotes = backquotes || p.Backquotes
	output := s.capture(script.CommandSubstitution, at, func() env.Truth {
		status := env.Yes
		// The statement to put a setting before stays the one that holds the substitution.
		for _, statement := range p.Stmts {
			s.current = current
			status = s.statement(statement)
		}
		return status
	})
	s.inBackquotes = backquotes
	for last := len(output) - 1; last >= 0 && output[last].Kind == env.Known; last-- {
		size := len(strings.TrimRight(output[last].Text, "\n"))
		output = env.Concat(output[:last], output[last:last+1].Slice(0, size))
		if size > 0 {
			break
		}
	}
	// An unknown end may be line feeds, whose removal reaches back into known text.
	if _, end := scan.KnownEnds(output); end == "" && strings.Contains(output.String(), "\n") {
		output = env.Opaque(at)
	}
	return output.Expanded("", at)
}

// outputOf returns what a program prints, if that is known.
func (s *shell) outputOf(words []script.Word) (env.Value, bool) {
	texts, known := scan.KnownTexts(words)
	if s.macLacks(words) || !known {
		return nil, false
	}
	if path.Base(texts[0]) == "tr" && s.input != nil {
		return translate(s.input, texts[1:], words[0].Span)
	}
	line := scan.Output(s.Evaluator, words, words[0].Span)
	if line.Blank() {
		return nil, false
	}
	_, found := s.Host.Which(s.Evaluator, texts[0])
	return env.Concat(line, env.Text("\n")), found != env.No
}

// macLacks reports whether a command resolves a path in a way that this Mac is too old for.
func (s *shell) macLacks(words []script.Word) bool {
	name := path.Base(words[0].Value.String())
	if s.View.OS != platform.MacOS || name != "readlink" && name != "realpath" {
		return false
	}
	why := ""
	switch program, found := s.Host.Which(s.Evaluator, words[0].Value.String()); {
	case name == "realpath" && found == env.No && !s.View.Version.AtLeast(13, 0):
		why = "there is no realpath before macOS 13"
	case name == "readlink" && len(words) > 2 && words[1].Value.String() == "-f" && !s.View.Version.AtLeast(12, 3):
		if program != "/usr/bin/readlink" {
			return found != env.Yes
		}
		why = "readlink has no -f before macOS 12.3"
	}
	if why != "" && !s.guarded && s.Branches() == 0 {
		s.Mistake(script.Mistake{Rule: "foreign-syntax", Span: words[0].Span, Message: "this gives an empty path: " + why + "; use cd and pwd -P"})
	}
	return why != ""
}

// translate is tr, as it is used to change the case of a system's name.
func translate(input env.Value, sets []string, at source.Span) (env.Value, bool) {
	text, known := input.Known()
	switch strings.Join(sets, " ") {
	case "A-Z a-z", "[A-Z] [a-z]", "[:upper:] [:lower:]":
		return env.Computed(strings.ToLower(text), at), known && !strings.ContainsFunc(text, func(r rune) bool { return r > 127 })
	}
	return nil, false
}

func (s *shell) echo(args []script.Word, at source.Span) env.Truth {
	if !s.capturing {
		return env.Yes
	}
	// Shells differ on options and backslashes, which unknown text may hold.
	line := env.Join(scan.Values(args), " ")
	_, known := line.Known()
	isPartial := !known || slices.ContainsFunc(args, scan.IsMany)
	if text := line.String(); isPartial && !s.saving || strings.HasPrefix(text, "-") || strings.Contains(text, `\`) {
		line = line.Doubted(at)
	}
	return s.printLine(line)
}

func (s *shell) printf(args []script.Word, at source.Span) env.Truth {
	if s.printsToVariable(args) {
		return env.Maybe
	}
	output := env.Opaque(at)
	if len(args) == 2 && !args[1].Many {
		switch args[0].Value.String() {
		case "%s":
			output = args[1].Value
		case `%s\n`:
			output = env.Concat(args[1].Value, env.Text("\n"))
		}
	}
	s.print(output)
	return env.Yes
}

// printsToVariable carries out the -v of printf or print, and reports whether there is one.
func (s *shell) printsToVariable(args []script.Word) bool {
	if len(args) < 2 {
		return false
	}
	attached, found := scan.CutPrefix(args[0].Value, "-v")
	switch {
	case found && len(attached) == 0:
		s.forgetNamed(args[1:2])
	case found:
		s.forgetNamed([]script.Word{{Value: attached, Span: args[0].Span}})
	}
	return found
}
