package docker

import (
	"path"
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/machine"
	"ldlens/internal/script"
	"ldlens/internal/script/scan"
	"ldlens/internal/script/sh"
	"ldlens/internal/source"
)

// A startup is a CMD or an ENTRYPOINT: some words, or else a line for the shell.
type startup struct {
	words   []script.Word
	line    *sh.Line
	escape  script.Escape
	keyword source.Span
	stage   *stage // the one that it is written in
}

func (b *builder) startupOf(rest source.Span) *startup {
	s := &startup{words: execForm(rest), escape: scan.EscapeJSON, keyword: b.keyword, stage: b.stage}
	switch text := rest.Text(); {
	case s.words != nil || strings.Trim(text, "[ ]") == "":
	case strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]") && strings.HasPrefix(strings.TrimLeft(text, "[ "), "'"):
		b.reportSingleQuotes(rest)
	case strings.HasPrefix(text, "[") && !strings.HasPrefix(text, "[ -"):
		// It is a list that cannot be read here.
	default:
		s.line = &sh.Line{Text: joined(rest), Span: rest, Escape: sh.Verbatim}
	}
	return s
}

func (b *builder) reportSingleQuotes(list source.Span) {
	mistake := script.Mistake{
		Rule: "foreign-syntax", Span: list,
		Message: "the program will not start: a list in single quotes is not JSON, so the shell is given it with its brackets",
	}
	if !strings.ContainsAny(list.Text(), `"\`) {
		mistake.Title, mistake.Edits = "Use double quotes", list.Replace(strings.ReplaceAll(list.Text(), "'", `"`))
	}
	b.Mistake(mistake)
}

// healthCheckOf returns the command of a HEALTHCHECK instruction, or nil.
func (b *builder) healthCheckOf(rest source.Span) *startup {
	c := scan.Over(rest)
	if !strings.EqualFold(c.Until(scan.Space+"[").Text(), "CMD") {
		return nil
	}
	c.While(scan.Space + `\`)
	return b.startupOf(c.Span)
}

// start starts a container of the image, and its health check.
func (b *builder) start() {
	if b.stage.windows || b.Dead {
		return
	}
	b.dropArguments()
	entrypoint, cmd := b.stage.entrypoint, b.stage.cmd
	if entrypoint != nil && (entrypoint.words != nil || entrypoint.line != nil) {
		b.launch(entrypoint, cmd.arguments(), false)
	} else if cmd != nil {
		b.launch(cmd, []script.Word{scan.Unknown(source.Span{})}, entrypoint == nil && b.baseMayTake(cmd))
	}
	if b.stage.healthCheck != nil {
		b.launch(b.stage.healthCheck, nil, false)
	}
}

// baseMayTake reports whether the base's own entry point may take a CMD for its arguments, and not for a program.
func (b *builder) baseMayTake(cmd *startup) bool {
	m := b.machine()
	if !m.IsKnown() || !m.Interprets() || cmd.words == nil {
		return !m.IsKnown()
	}
	name := cmd.words[0].Value.String()
	if file := b.View.Stat(machine.Join(b.Dir, name)); file.IsFile() {
		return !file.Executable() && path.Ext(name) != ".sh"
	}
	return strings.HasPrefix(name, "-") || strings.ContainsAny(name, "/.") && !strings.Contains(name, " ")
}

// launch starts a command. A line for the shell takes no further arguments.
func (b *builder) launch(s *startup, arguments []script.Word, guarded bool) {
	switch {
	case s.line != nil:
		line := *s.line
		line.Shell = b.shell()
		b.evaluate(line, s.keyword)
	case s.words != nil && path.Ext(s.words[0].Value.String()) != ".wasm": // a WebAssembly runtime finds that by its own rules
		b.exec(script.Command{Words: slices.Concat(s.words, arguments), Statement: s.keyword, Syntax: syntax, Escape: s.escape, Guarded: guarded})
	}
}

// arguments returns what a CMD adds to an ENTRYPOINT. Without one, whoever starts the container may add anything.
func (s *startup) arguments() []script.Word {
	switch {
	case s == nil:
		return []script.Word{scan.Unknown(source.Span{})}
	case s.line != nil:
		return []script.Word{{Value: env.Text("/bin/sh")}, {Value: env.Text("-c")}, {Value: s.line.Text, Span: s.line.Span}}
	}
	return s.words
}

// exec starts a program with no shell in between.
func (b *builder) exec(command script.Command) {
	first := command.Words[0]
	name, known := first.Text()
	program, argument, hasSpace := strings.Cut(name, " ")
	_, afterDollar, _ := strings.Cut(name, "$")
	variable := env.NamePrefix(strings.TrimPrefix(afterDollar, "{"))
	setting, _, isSetting := strings.Cut(program, "=")
	mistake := script.Mistake{Span: first.Span}
	switch {
	case !known || command.Guarded || b.View.Stat(path.Join(b.Dir, name)).Exists() || b.View.Stat(name).Exists():
	case isSetting && env.IsName(setting):
		mistake.Rule = "assignment-as-program"
		mistake.Message = "the program will not start: no shell reads this, so " + setting + "=… is taken for the program's name; put env before it"
	case slices.Contains([]string{"source", ".", "cd", "export", "exec"}, name):
		mistake.Rule = "missing-program"
		mistake.Message = name + " will not start: it is part of a shell, and no shell reads this"
	case hasSpace && (strings.HasPrefix(argument, "-") || strings.HasPrefix(argument, "/") || !strings.Contains(program, "/") || b.View.Stat(program).IsFile()):
		mistake.Rule = "unsplit-command"
		mistake.Message = "the program will not start: no shell splits the string that begins with " + strings.TrimSpace(program+" "+flagIn(argument)) + ", so all of it is taken for the program's name"
		isInDockerfile := first.Span.File == command.Statement.File
		if isInDockerfile && first.Span.Text() == name && !strings.ContainsAny(name, `'$&|;<>*`) {
			mistake.Title, mistake.Edits = "Give each word its own string", first.Span.Replace(strings.Join(strings.Fields(name), `", "`))
		}
	case variable != "" && (b.Env.Get(variable).By != nil || variable == "HOME"), strings.HasPrefix(name, "~/"):
		mistake.Rule = "unexpanded-program"
		mistake.Message = "the program will not be found: no shell reads a list, so $ and ~ stay literal in its name"
	}
	if mistake.Rule == "" {
		b.Run(command)
		return
	}
	b.Mistake(mistake)
	b.Raise(script.Built)
}

// flagIn returns the one-letter option that some arguments start with, or "". The rest may be secret.
func flagIn(arguments string) string {
	if first, _, _ := strings.Cut(arguments, " "); len(first) == 2 && first[0] == '-' {
		return first
	}
	return ""
}
