package sh

import (
	"path"

	"mvdan.cc/sh/v3/syntax"

	"ldlens/internal/env"
	"ldlens/internal/script"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

// A Line is shell text that a host hands to a shell: a recipe, a RUN instruction, the operand of sh -c.
type Line struct {
	// Text is what the shell gets, once the host has undone its escapes and expanded its variables.
	// It may have several lines, and unknown pieces.
	Text env.Value
	// Span is all of it as the host writes it.
	Span source.Span
	// Escape writes a fix in the host's syntax. If it is nil, no fix is offered.
	Escape script.Escape
	// Shell is the name or path of the shell. If it is "", the text is taken to be for any POSIX shell.
	Shell string
	// Options are those that the shell is given, with spaces between them. Other words among them are passed over.
	Options string
	// Args are $0 and the arguments. Without them there are none.
	Args []script.Word
	// Guarded means that the host provides for the line's failure.
	Guarded bool
	// MayBeForWindows means that its host would give it to cmd.exe on Windows, and does not say which system it is for.
	MayBeForWindows bool
	// Prepend, if it is not nil, adds a folder for a launch by a setting of the host's, and not in the shell text.
	Prepend func(statement source.Span, name, folder string) []source.Edit
	// Start, if it is not nil, is called for each program in place of Evaluator.Run.
	Start func(script.Command) env.Truth
}

// Verbatim is the Escape of a host that has no escapes.
func Verbatim(_ source.Span, text string) (string, bool) { return text, true }

// An Export is the export of a well-known variable with which a line ends. Nothing in that shell can use it.
type Export struct {
	Name             string
	Keyword, Setting source.Span
	// Alone means that the line does nothing else.
	Alone bool
}

// Evaluate runs a line in a shell of its own, which inherits the evaluator's exported variables and working folder.
// Its settings, mistakes and launches go into the evaluator's trace, at their places in the host.
// It returns the export that the line ends with, or nil.
func Evaluate(e *script.Evaluator, line Line) (last *Export) {
	d := posix
	if line.Shell != "" {
		d = dialectNamed(e, path.Base(line.Shell))
	}
	e.InOwnShell(line.Span, func() {
		s := newShell(e, d, line.Args[min(1, len(line.Args)):])
		s.line, s.sourced, s.zeroth = &line, env.Opaque(source.Span{}), env.Opaque(source.Span{})
		if len(line.Args) > 0 && line.Args[0].Many {
			s.setArguments(line.Args)
		} else if len(line.Args) > 0 {
			s.zeroth = line.Args[0].Value
		}
		s.startWith(line.Options)
		s.runMain(embed(line.Text, line.Span, line.Escape, d == zsh))
		last = s.lastExport()
		s.code.statements, s.code.scalar = nil, nil // the trace refers to the code, and these are far larger than its text
	})
	return last
}

func (s *shell) lastExport() *Export {
	statements := s.code.statements
	if len(statements) == 0 || len(s.code.unread) > 0 {
		return nil
	}
	command, alone := statements[len(statements)-1].Cmd, len(statements) == 1
	if chain, ok := command.(*syntax.BinaryCmd); ok && chain.Op == syntax.AndStmt {
		command, alone = chain.Y.Cmd, false
	}
	c, ok := command.(*syntax.DeclClause)
	if !ok || c.Variant.Value != "export" || len(c.Args) != 1 || c.Args[0].Name == nil || !scan.WellKnown(c.Args[0].Name.Value) {
		return nil
	}
	return &Export{Name: c.Args[0].Name.Value, Keyword: s.span(c.Variant), Setting: s.span(c.Args[0]), Alone: alone}
}

// Words returns the words that a shell makes of some arguments, such as a variable that holds linker flags. It leaves no trace.
func Words(e *script.Evaluator, arguments env.Value) (words []script.Word) {
	e.Unrecorded(func() {
		Evaluate(e, Line{Text: env.Concat(env.Text("program "), arguments), Span: arguments.Span(), Start: func(command script.Command) env.Truth {
			if command.Words[0].Value.String() == "program" {
				words = command.Words[1:]
			}
			return env.Maybe
		}})
	})
	return words
}

// Output returns what some shell text prints. It leaves no trace.
func Output(e *script.Evaluator, text env.Value) (output env.Value) {
	e.Unrecorded(func() {
		e.Env = e.Env.Inherited()
		s := newShell(e, posix, nil)
		s.code, s.zeroth = embed(text, text.Span(), nil, false), env.Opaque(source.Span{})
		output = s.capture(script.CommandSubstitution, text.Span(), func() env.Truth { return s.runCode(s.code) })
		if len(s.code.unread) > 0 {
			output = env.Opaque(text.Span())
		}
	})
	return output
}
