// Package container starts an image on paper, as a container runtime would: from its
// entry point and command, in its working folder, with its environment.
package container

import (
	"path"
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/archive"
	"ldlens/internal/env"
	"ldlens/internal/machine"
	"ldlens/internal/script"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

// StartFile is the path of the text that stands for the entry point and the command, one word after the other.
const StartFile = "/<entry point>"

// defaultPath is what a runtime gives a container whose image sets no PATH.
const defaultPath = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// Environment returns the variables that a container starts with, as NAME=VALUE.
func Environment(config archive.Config) []string {
	return append([]string{defaultPath}, config.Env...)
}

// Entry returns the entry point for a container of an image, on the machine that has the image's files.
func Entry(m *machine.Machine, config archive.Config) analysis.Entry {
	texts := slices.Concat(config.Entrypoint, config.Cmd)
	m.SetOverlay(StartFile, strings.Join(texts, "\n"))
	run := func(e *script.Evaluator, file *source.File) {
		var words []script.Word
		at := 0
		for _, text := range texts {
			span := file.Span(at, at+len(text))
			words, at = append(words, script.Word{Value: scan.Append(nil, span), Span: span}), span.End+1
		}
		e.Dir = path.Join("/", config.WorkingDir)
		e.Run(script.Command{Words: words, Statement: file.Span(0, len(file.Text)), Syntax: &env.Syntax{}})
	}
	return analysis.Entry{Path: StartFile, Format: &script.Format{Name: "image", Run: run}, Named: true}
}
