// Package typed is the front end for a line that is typed at a shell's prompt.
package typed

import (
	"path"

	"ldlens/internal/env"
	"ldlens/internal/script"
	"ldlens/internal/script/sh"
	"ldlens/internal/source"
)

// FileName stands for the line. It is taken to lie in the folder where the line is typed.
const FileName = "<command>"

// Format is a typed line. No file has it.
var Format = &script.Format{Name: "command", Run: run}

// Holds reports whether a span is in a typed line.
func Holds(span source.Span) bool { return path.Base(span.Path()) == FileName }

func run(e *script.Evaluator, file *source.File) {
	shell := "bash"
	if path.Base(e.Env.Likely("SHELL")) == "zsh" {
		shell = "zsh"
	}
	whole := file.Span(0, len(file.Text))
	sh.Evaluate(e, sh.Line{Text: env.Literal(whole), Span: whole, Escape: sh.Verbatim, Shell: shell})
}
