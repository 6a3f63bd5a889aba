package plist

import (
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/platform"
	"ldlens/internal/script"
	"ldlens/internal/script/flat"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

// Paths is a list of folders that path_helper puts on PATH.
var Paths = &script.Format{Name: "path_helper list", Patterns: []string{"etc/paths", "etc/paths.d/*"}, Run: runPaths}

// Conf is launchd.conf, a list of launchctl's commands.
var Conf = &script.Format{Name: "launchd.conf", Patterns: []string{"launchd.conf", ".launchd.conf"}, Comment: "#", Run: runConf}

func startSession(e *script.Evaluator, reader string) *env.Syntax {
	flat.Fresh(e, platform.MacOS, launchdPath(), "HOME", "USER")
	e.Trace.Lasting = true
	return &env.Syntax{Reader: reader, Separator: ":", Quote: scan.AsItIs}
}

func runPaths(e *script.Evaluator, file *source.File) {
	syntax := startSession(e, "path_helper")
	for line := range flat.Statements(file, "#") {
		if strings.Contains(line.Text(), "PATH=") {
			e.Mistake(script.Mistake{Rule: "foreign-syntax", Span: line, Message: "this does not set PATH: path_helper takes each line for one folder"})
		} else if e.Spend(line) {
			value := env.Concat(e.Env.Get("PATH").Value, env.Text(":"), env.Literal(line))
			e.Assign(script.Setting{Export: true, Assignment: &env.Assignment{Name: "PATH", Span: line, NameSpan: line, ValueSpan: line, Value: value, Syntax: syntax}})
		}
	}
}

func runConf(e *script.Evaluator, file *source.File) {
	syntax := startSession(e, "launchd")
	for line := range flat.Statements(file, "#") {
		words := flat.Lexer{Quotes: `"'`}.Words(line)
		switch {
		case e.View.OS == platform.MacOS && e.View.Version.AtLeast(10, 10):
			e.Mistake(script.Mistake{Rule: "unread-file", Span: line, Message: "nothing here takes effect: macOS has not read launchd.conf since 10.10; run launchctl setenv from a launch agent"})
			return
		case len(words) == 3 && words[0].Span.Text() == "setenv":
			flat.Set(e, syntax, words[1].Span, words[2])
		}
	}
}
