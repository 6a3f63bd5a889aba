// Package fish is the front end for the fish shell.
package fish

import (
	"path"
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

// Format is fish.
var Format = &script.Format{Name: "fish", Patterns: []string{"*.fish"}, Interpreters: []string{"fish"}, Comment: "#", Run: run}

type shell struct {
	listshell.Shell
	functions  block.Functions
	inFunction *[]block.Local // the variables of the running function as a whole; nil outside one
	// library means that the file is loaded among others, whose functions it may call.
	library  bool
	homebrew string // the prefix that the last statement, a brew shellenv, printed into a pipe
}

func run(e *script.Evaluator, file *source.File) {
	sh := &shell{functions: block.Functions{}}
	sh.Shell = listshell.Shell{Runner: block.Runner{Evaluator: e, Do: sh.do, Exits: exits}, Dialect: "fish", Syntax: listSyntax, Word: sh.word}
	if _, started := script.ParseShebang(file.Text); started {
		sh.ReportLineEndings(file, "the kernel")
	} else if e.Shell == "" {
		e.Trace.Lasting, e.Dir, sh.library = true, "", true
	}
	sh.Block(parse(file))
}

// inert are the builtins and standard functions that change no variable and start nothing.
var inert = strings.Fields(`: _ abbr bg bind block breakpoint commandline complete count disown echo emit fg functions history isatty jobs math path
	printf pwd random realpath set_color status string ulimit umask wait trap fish_config fish_default_key_bindings fish_vi_key_bindings`)

var exits = map[string]block.Exit{"break": block.Break, "continue": block.Continue, "return": block.Return, "exit": block.Return}

func (sh *shell) do(s *block.Statement) env.Truth {
	if sh.IsPasted(s) {
		return env.Maybe
	}
	if roles[s.Keyword] == block.Opens {
		return sh.compound(s)
	}
	switch s.Keyword {
	case "set":
		return sh.set(s)
	case "not", "!":
		return sh.One(s.Rest(0)).Not()
	case "true", "false":
		return env.Is(s.Keyword == "true")
	case "test", "[", "contains", "type":
		return sh.test(s)
	case "export":
		sh.exportPairs(s)
	case "setenv":
		if len(s.Words) == 2 && env.IsName(s.Words[0].Text()) {
			sh.assign(s.Span, s.Words[0], s.Words[1:], "gx")
		} else {
			scan.Misassigned(sh.Evaluator, "setenv", s.Words)
		}
	case "fish_add_path":
		sh.addPath(s)
	case "alias":
		sh.functions[env.NamePrefix(strings.Trim(scan.Cover(s.Words).Text(), `"'`))] = nil
	default:
		return sh.command(s)
	}
	return env.Maybe
}

func (sh *shell) command(s *block.Statement) env.Truth {
	name, value, assigns := pair(s.Head())
	definition, defined := sh.functions[s.Keyword]
	switch {
	case assigns:
		return sh.withVariable(s, name, value)
	case s.Keyword == "module" || s.Keyword == "ml":
		return modulefile.Command(sh.Evaluator, sh.Words(s.Words, ""))
	case sh.followsHomebrew(s):
	case definition != nil:
		sh.call(definition, s)
	case slices.Contains(inert, s.Keyword):
	case (s.Keyword == "source" || s.Keyword == ".") && len(s.Words) == 1 && !s.Apart && s.Words[0].Text() != "-":
		return sh.source(s)
	case s.Keyword == "cd" || s.Keyword == "pushd" || s.Keyword == "popd":
		return sh.ChangeFolder(s)
	case s.Keyword == "command" && strings.HasPrefix(scan.Cover(s.Words).Text(), "-"):
		return sh.test(s)
	case s.Keyword == "command" || s.Keyword == "exec":
		sh.Launch(s, s.Words)
		if s.Keyword == "exec" {
			sh.Exit()
		}
	case s.Keyword == "builtin" || s.Keyword == "time":
		return sh.One(s.Rest(0))
	case defined || slices.Contains([]string{"", "source", ".", "eval", "read", "argparse"}, s.Keyword) || sh.mayBeFunction(s.Keyword):
		sh.Opaque(s.Span)
	default:
		if s.Quiet {
			sh.Raise(script.Ran)
		}
		return sh.Launch(s, s.All())
	}
	return env.Maybe
}

// followsHomebrew carries out eval (brew shellenv), or either half of brew shellenv | source. It reports whether the statement is one.
func (sh *shell) followsHomebrew(s *block.Statement) bool {
	prefix := sh.homebrew
	sh.homebrew = ""
	switch argument := scan.Cover(s.Words); {
	case s.Apart && len(s.Words) > 0 && s.Words[0].Text() == "shellenv":
		sh.homebrew = scan.HomebrewPrefix(sh.Evaluator, sh.Words(s.All(), ""))
		return sh.homebrew != ""
	case s.Keyword == "eval" || s.Keyword == "source" && !s.Apart && argument.Valid():
		c := scan.Over(argument)
		c.While(`"$`)
		prefix = ""
		if c.At("(") {
			if inner := statements(substitution(c)); len(inner) > 0 {
				prefix = scan.HomebrewPrefix(sh.Evaluator, sh.Words(inner[0].All(), ""))
			}
		}
	case s.Keyword != "source" && s.Keyword != "." || !s.Apart:
		return false
	}
	if prefix != "" {
		scan.EnterHomebrew(sh.Evaluator, prefix, s.Span)
	}
	return prefix != ""
}

// mayBeFunction reports whether fish could load a function of that name when it is first called.
func (sh *shell) mayBeFunction(name string) bool {
	if strings.ContainsAny(name, "/$(") {
		return false
	}
	if _, found := sh.Host.Which(sh.Evaluator, name); found == env.Yes {
		return false
	}
	home := sh.Env.Get("HOME").Value.String()
	return sh.library || strings.HasPrefix(name, "_") || strings.HasPrefix(name, "fish_") ||
		slices.ContainsFunc([]string{home + "/.config", "/etc", "/usr/share", "/usr/local/share", "/opt/homebrew/share"}, func(folder string) bool {
			return sh.View.Stat(path.Join(folder, "fish/functions", name+".fish")).Exists() ||
				sh.View.Stat(path.Join(folder, "fish/vendor_functions.d", name+".fish")).Exists()
		})
}

// withVariable runs NAME=VALUE COMMAND.
func (sh *shell) withVariable(s *block.Statement, name source.Span, value []source.Span) env.Truth {
	if len(s.Words) == 0 {
		command := "set "
		if scan.WellKnown(name.Text()) {
			command = "set -gx "
		}
		sh.Mistake(scan.Rename("foreign-syntax", name.Union(value[0].Before()), command+name.Text()+" ", "fish refuses the whole file: it sets "+name.Text()+" with set, not with ="))
		sh.Forget(name.Text(), name)
		return env.Maybe
	}
	defer sh.Restore([]block.Local{sh.hidden(name.Text())})
	sh.assign(s.Head(), name, value, forOneCommand)
	return sh.One(s.Rest(0))
}

func (sh *shell) source(s *block.Statement) env.Truth {
	words := sh.Words(s.Words, "")
	if len(words) != 1 {
		sh.Opaque(s.Span)
		return env.Maybe
	}
	return sh.Include(words[0], parse)
}

func (sh *shell) call(definition, s *block.Statement) {
	args, outer, own := sh.Args, sh.inFunction, []block.Local{}
	sh.Args, sh.inFunction = sh.Words(s.Words, ""), &own
	if option := slices.IndexFunc(definition.Words, func(word source.Span) bool { return word.Text() == "-a" || word.Text() == "--argument-names" }); option > 0 {
		for i, name := range definition.Words[option+1:] {
			if !env.IsName(name.Text()) {
				break
			}
			items := sh.Args[min(i, len(sh.Args)):min(i+1, len(sh.Args))]
			if slices.ContainsFunc(sh.Args, scan.IsMany) {
				items = []script.Word{scan.Unknown(name)}
			}
			sh.store(listshell.Assignment(name, name, nil, listSyntax), items, "f"+unwritten)
		}
	}
	sh.Until(block.Return, s.Span, func() { sh.Block(definition.Body) })
	sh.Restore(own)
	sh.Args, sh.inFunction = args, outer
}
