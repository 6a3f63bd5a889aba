// Package csh is the front end for csh and tcsh.
package csh

import (
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/script"
	"ldlens/internal/script/block"
	"ldlens/internal/script/listshell"
	"ldlens/internal/script/modulefile"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

// Format is csh and tcsh.
var Format = &script.Format{
	Name:         "csh",
	Patterns:     []string{"*.csh", "*.tcsh", ".cshrc", ".tcshrc", ".login", "csh.cshrc", "csh.login", "cshrc", "tcshrc"},
	Interpreters: []string{"csh", "tcsh"},
	Comment:      "#",
	Run:          run,
}

type shell struct {
	listshell.Shell
	statement *block.Statement // the one being run
	aliases   map[string]bool
}

func run(e *script.Evaluator, file *source.File) {
	sh := &shell{aliases: map[string]bool{}}
	sh.Shell = listshell.Shell{Runner: block.Runner{Evaluator: e, Do: sh.do, Exits: exits}, Dialect: "csh", Syntax: setenvSyntax, Word: sh.word}
	if _, started := script.ParseShebang(file.Text); !started && e.Shell == "" {
		// It is there to be sourced.
		e.Name, e.Trace.Lasting = env.Opaque(source.Span{}), true
	}
	sh.List(sh.read(file))
}

func (sh *shell) read(file *source.File) []*block.Statement {
	sh.ReportLineEndings(file, "csh")
	return parse(file)
}

// inert are the builtins that change no variable and start nothing.
var inert = strings.Fields(`: alloc bg bindkey builtins complete dirs echo echotc fg filetest glob hashstat history jobs kill limit log ls-F
	notify onintr printenv rehash sched settc setty stop suspend telltc umask unalias uncomplete unhash unlimit wait where which`)

var exits = map[string]block.Exit{"break": block.Break, "continue": block.Continue, "breaksw": block.EndSwitch, "exit": block.Return}

func (sh *shell) do(s *block.Statement) env.Truth {
	sh.statement = s
	if sh.IsPasted(s) || sh.compound(s) {
		return env.Maybe
	}
	switch s.Keyword {
	case "setenv":
		sh.setenv(s)
	case "set":
		sh.set(s)
	case "unset", "unsetenv":
		sh.unset(s)
	case "@", "shift":
		sh.Args = []script.Word{scan.Unknown(s.Span)}
		if name := env.NamePrefix(scan.Cover(s.Words).Text()); name != "" {
			sh.store(&env.Assignment{Name: name, Span: s.Span, NameSpan: s.Words[0], ValueSpan: s.Span.After(), Syntax: setSyntax}, sh.Args, script.Loop)
		}
	case "alias":
		if len(s.Words) > 1 {
			sh.aliases[s.Words[0].Text()] = true
		}
	default:
		return sh.command(s)
	}
	return env.Yes
}

func (sh *shell) command(s *block.Statement) env.Truth {
	switch {
	case s.Keyword == "module" || s.Keyword == "ml":
		return modulefile.Command(sh.Evaluator, sh.Words(s.Words, ""))
	case s.Keyword == "eval" && sh.followsHomebrew(s):
	case s.Keyword == "goto":
		sh.Skip(s.Span, "goto is not followed")
		sh.Opaque(s.Span)
		sh.Exit()
	case s.Keyword == "" || s.Keyword == "eval" || s.Keyword == "repeat" || strings.HasSuffix(s.Keyword, ":") && len(s.Keyword) > 1,
		sh.aliases[s.Keyword] && !strings.Contains(s.Span.Text(), "/") || sh.reportBourne(s):
		sh.Opaque(s.Span)
	case s.Keyword == "source" && len(s.Words) > 0:
		return sh.source(s)
	case s.Keyword == "cd" || s.Keyword == "chdir" || s.Keyword == "pushd" || s.Keyword == "popd":
		return sh.ChangeFolder(s)
	case slices.Contains(inert, s.Keyword) || sh.aliases[s.Keyword]:
		sh.Words(s.Words, "")
	case s.Keyword == "exec":
		sh.One(s.Rest(0))
		sh.Exit()
	case s.Keyword == "time" || s.Keyword == "nice" || s.Keyword == "nohup":
		return sh.One(s.Rest(slices.IndexFunc(append(slices.Clip(s.Words), s.Span), func(word source.Span) bool { return !scan.Over(word).At("+-") })))
	default:
		if s.Quiet {
			sh.Raise(script.Ran)
		}
		return sh.Launch(s, s.All())
	}
	return env.Maybe
}

// followsHomebrew carries out eval `brew shellenv`, and reports whether the statement is that.
func (sh *shell) followsHomebrew(s *block.Statement) bool {
	var words []script.Word
	for word := range strings.FieldsSeq(strings.Trim(scan.Cover(s.Words).Text(), "\"`")) {
		words = append(words, script.Word{Value: env.Text(word)})
	}
	prefix := scan.HomebrewPrefix(sh.Evaluator, words)
	if prefix != "" {
		scan.EnterHomebrew(sh.Evaluator, prefix, s.Span)
	}
	return prefix != ""
}

func (sh *shell) source(s *block.Statement) env.Truth {
	words := sh.Words(s.Words, "")
	if len(words) == 0 {
		return env.Maybe
	}
	if outer := sh.Args; len(words) > 1 {
		sh.Args = words[1:]
		defer func() { sh.Args = outer }()
	}
	return sh.Include(words[0], sh.read)
}

// reportBourne reports a setting that is written as sh would have it, and whether the statement is one.
func (sh *shell) reportBourne(s *block.Statement) bool {
	c := scan.Over(s.Span)
	exports := s.Keyword == "export" && c.Accept("export") && !sh.aliases["export"]
	c.While(scan.Blanks)
	name := c.Name().Text()
	if name == "" || !c.Accept("=") {
		return false
	}
	mistake := script.Mistake{Rule: "foreign-syntax", Span: c.Since(s.Span.Start), Message: name + " is not set: NAME=VALUE is sh's syntax, and csh needs setenv or set"}
	switch {
	case hasBourneForms(s.Span.Lines().Text()): // the line would still fail
	case exports && len(s.Words) == 1, !exports && len(s.Words) == 0 && scan.WellKnown(name):
		mistake.Title, mistake.Edits = "Use setenv", mistake.Span.Replace("setenv "+name+" ")
	case !exports && len(s.Words) == 0:
		mistake.Title, mistake.Edits = "Use set", s.Span.Before().Replace("set ")
	case !exports:
		mistake.Title, mistake.Edits = "Put env before the setting", s.Span.Before().Replace("env ")
	}
	sh.Mistake(mistake)
	return true
}

func hasBourneForms(line string) bool {
	return strings.Contains(line, "$(") || strings.Contains(line, "[[") || strings.Contains(line, ":-")
}
