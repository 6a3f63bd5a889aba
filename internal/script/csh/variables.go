package csh

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/script"
	"ldlens/internal/script/block"
	"ldlens/internal/script/listshell"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

// A shell variable is kept as one that is not exported. Where the environment
// has one of the same name, the shell's is kept under this key instead, and hides it.
func shadow(name string) string { return "csh " + name }

var (
	setenvSyntax = &env.Syntax{
		Reader: "csh", Separator: ":", Quote: listshell.Quote, Expand: scan.Expander("${", "}"), KeepOld: scan.KeepOld("${", "}"), Prepend: prepend,
		Source: "source",
	}
	setSyntax  = &env.Syntax{Reader: "csh", Separator: ":", Quote: listshell.Quote, Expand: scan.Expander("${", "}"), Export: toSetenv}
	pathSyntax = &env.Syntax{
		Reader: "csh", Separator: " ", Quote: listshell.QuoteItem, Expand: scan.Expander("${", "}"),
		KeepOld: func(a *env.Assignment) []source.Edit {
			if !strings.HasSuffix(a.Span.Text(), ")") {
				return a.ValueSpan.Replace("(" + a.ValueSpan.Text() + " $path)")
			}
			return a.ValueSpan.After().Replace(" $path")
		},
	}
)

func toSetenv(a *env.Assignment) []source.Edit {
	if strings.HasSuffix(a.Span.Text(), ")") || strings.TrimSpace(a.Span.Before().Union(a.NameSpan.Before()).Text()) != "set" {
		return nil
	}
	return a.Span.Before().Union(a.ValueSpan.Before()).Replace("setenv " + a.Name + " ")
}

func prepend(statement source.Span, name, folder string) []source.Edit {
	quoted, ok := listshell.Quote(&env.Assignment{}, source.Span{}, folder)
	if !ok || !scan.StartsLine(statement) {
		return nil
	}
	whenSet := "setenv " + name + " " + quoted + `:"${` + name + `}"`
	if name == "PATH" {
		return scan.InsertLine(statement, whenSet)
	}
	return scan.InsertLine(statement, ifSet(statement, name, whenSet, "setenv "+name+" "+quoted))
}

// ifSet spells a choice between two commands, in lines that start where a statement does.
func ifSet(at source.Span, name, yes, no string) string {
	return strings.Join([]string{"if ($?" + name + ") then", "    " + yes, "else", "    " + no, "endif"}, at.File.Newline()+at.Indent())
}

func (sh *shell) isSet(name string, at source.Span) env.Truth {
	if _, hidden := sh.Env.Lookup(shadow(name)); hidden || !env.IsName(name) {
		return env.Maybe
	}
	return sh.Lookup(name, at, true).Set
}

func (sh *shell) lookup(name string, at source.Span, assigning string) []script.Word {
	_, err := strconv.Atoi(name)
	switch hidden, isHidden := sh.Env.Lookup(shadow(name)); {
	case name == "0":
		return []script.Word{{Value: sh.Name.Expanded(name, at)}}
	case err == nil:
		return pick(sh.Args, name, at)
	case name == "argv" || name == "*":
		return sh.Args
	case name == "path":
		return listshell.Folders(sh.Lookup("PATH", at, false).Value, "PATH", at, assigning)
	case name == "home":
		name = "HOME"
	case (name == "cwd" || name == "PWD") && sh.Dir != "":
		return []script.Word{{Value: env.Computed(sh.Dir, at)}}
	case !env.IsName(name) || name == "PWD" || isHidden && sh.Env.Open():
		return []script.Word{scan.Unknown(at)}
	case isHidden:
		return listshell.Listed(hidden, name, at, "")
	}
	variable := sh.Demand(name, at)
	if variable.Set == env.No {
		sh.reportUndefined(name, at)
		return []script.Word{scan.Unknown(at)}
	}
	return listshell.Listed(variable, name, at, assigning)
}

func (sh *shell) reportUndefined(name string, at source.Span) {
	if sh.Conditional {
		return
	}
	mistake := script.Mistake{
		Rule: "undefined-variable", Weight: script.Likely, Span: at, MayWorkThere: true,
		Message: "csh abandons the file here when " + name + " is not set, as it is not now; test $?" + name + " first",
	}
	if s := sh.statement; s.Keyword == "setenv" && s.Span.Contains(at) && scan.StartsLine(s.Span) && s.Join == block.Always {
		text, from, to := s.Span.Text(), at.Start-s.Span.Start, at.End-s.Span.Start
		before, found := strings.CutSuffix(text[:from], ":")
		after := text[to:]
		if !found {
			after, found = strings.CutPrefix(after, ":")
		}
		if line := at.File.Line(s.Span.After().Line()); found && !strings.Contains(at.File.Span(s.Span.End, line.End).Text(), ";") {
			mistake.Choice = true
			mistake.Title, mistake.Edits = "Test whether "+name+" is set", s.Span.Replace(ifSet(s.Span, name, text, before+after))
		}
	}
	sh.Mistake(mistake)
}

func (sh *shell) setenv(s *block.Statement) {
	if len(s.Words) == 0 || scan.Misassigned(sh.Evaluator, "setenv", s.Words) {
		return
	}
	name, _ := sh.one(s.Words[0]).Known()
	if !env.IsName(name) {
		sh.Opaque(s.Span)
		return
	}
	a, words := listshell.Assignment(s.Span, s.Words[0], s.Words[1:], setenvSyntax), sh.Words(s.Words[1:], name)
	a.Name, a.Value = name, env.Join(scan.Values(words), " ")
	if len(words) > 1 {
		a.Value = env.Opaque(a.ValueSpan)
		if len(s.Words) > 2 && !slices.ContainsFunc(words, scan.IsMany) {
			sh.reportSpace(a)
		}
	}
	if old := sh.Env.Get(name); old.Set != env.No && old.Exported == env.No {
		sh.Env = sh.Env.With(shadow(name), old)
	}
	sh.Assign(script.Setting{Assignment: a, Export: true})
}

func (sh *shell) reportSpace(a *env.Assignment) {
	mistake := script.Mistake{Rule: "unquoted-space", Span: a.ValueSpan, Message: a.Name + " is not set: the space splits the value, and setenv takes only one"}
	if text := a.ValueSpan.Text(); !strings.ContainsAny(text, "\"'`\\~()") && !strings.Contains(text, " /") && !strings.Contains(text, " $") && !strings.Contains(text, " :") {
		mistake.Title, mistake.Edits = "Quote the value", a.ValueSpan.Replace(`"`+text+`"`)
	} else if env.About(a.Name).IsList() && !strings.ContainsAny(text, "\"'`\\()") {
		mistake.Rule, mistake.Title = "wrong-separator", "Separate the entries with a colon"
		mistake.Edits = a.ValueSpan.Replace(strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r <= ' ' || r == ':' }), ":"))
	}
	sh.Mistake(mistake)
}

// set carries out each NAME, NAME=WORD, NAME = WORD or NAME = (WORDS) of a set command.
func (sh *shell) set(s *block.Statement) {
	for words := s.Words; len(words) > 0; {
		c := scan.Over(words[0])
		name := c.Name()
		words = words[1:]
		if c.Done() && len(words) > 0 && words[0].Text() == "=" {
			c, words = scan.Over(words[0]), words[1:]
		}
		assigns := c.Accept("=")
		if name.Len() == 0 || !assigns && !c.Done() {
			sh.Opaque(s.Span)
			return
		}
		value, end := []source.Span{c.Span}, c.Span
		if inner, rest, isList := block.Parenthesized(words); assigns && c.Done() && isList {
			value, end, words = inner, words[len(inner)+1], rest
		} else if assigns && c.Done() && len(words) > 0 && c.Start > name.End+1 {
			value, end, words = words[:1], words[0], words[1:]
		}
		if name.Text() == "path" && len(value) == 1 && end == value[0] && len(words) > 0 && scan.Over(words[0]).At("/$~") {
			list := end.Union(scan.Cover(words))
			mistake := scan.Rename("foreign-syntax", list, "("+list.Text()+")", "path gets only its first folder: csh needs parentheses round a list")
			if strings.ContainsAny(list.Text(), "()") {
				mistake.Edits = nil
			}
			sh.Mistake(mistake)
			sh.Forget("PATH", list)
			return
		}
		sh.assign(&env.Assignment{
			Name: name.Text(), Span: s.Span.Before().Union(end), NameSpan: name, ValueSpan: cmp.Or(scan.Cover(value), end.Before()), Syntax: setSyntax,
		}, value)
	}
}

func (sh *shell) assign(a *env.Assignment, value []source.Span) {
	if a.Name == "path" {
		a.Name, a.Syntax = "PATH", pathSyntax
		a.Value = listshell.SearchPath(sh.Words(value, "PATH"))
		sh.Assign(script.Setting{Assignment: a, Export: true})
		return
	}
	if sh.Env.Get(a.Name).Exported == env.Yes && env.About(a.Name).IsList() && !setsLater(a) {
		sh.Mistake(script.Mistake{
			Rule: "set-for-setenv", Weight: script.Likely, Span: a.NameSpan, Title: "Use setenv", Edits: toSetenv(a), Choice: true,
			Message: "programs do not see this " + a.Name + ": set makes a variable of the shell, and leaves the environment's alone",
		})
		sh.Forget(a.Name, a.Span)
		return
	}
	sh.store(a, sh.Words(value, a.Name), script.Global)
}

type setenvKey struct{ name string }

// setsLater reports whether a setenv of the same name follows an assignment, which is then only a step towards it.
func setsLater(a *env.Assignment) bool {
	file := a.Span.File
	return source.Derive(file, setenvKey{a.Name}, func() (last int) {
		for s := range block.Walk(parse(file)) {
			// It may follow a test on the same line.
			words := s.All()
			for i := 1; i < len(words); i++ {
				if words[i-1].Text() == "setenv" && words[i].Text() == a.Name {
					last = max(last, words[i].Start)
				}
			}
		}
		return last
	}) >= a.Span.End
}

func (sh *shell) store(a *env.Assignment, words []script.Word, scope script.Scope) {
	a.Value = env.Join(scan.Values(words), " ")
	key := a.Name
	old, seen := sh.Env.Lookup(a.Name)
	if _, hidden := sh.Env.Lookup(shadow(a.Name)); hidden || seen && old.Exported != env.No && old.Set != env.No && old.By != nil || old.Exported == env.Yes {
		key = shadow(a.Name)
		scan.Store(sh.Evaluator, key, a.Value, a.Span)
	} else {
		sh.Assign(script.Setting{Assignment: a, Scope: scope})
		if !env.About(key).Closed {
			sh.SetExported(key, env.No)
		}
	}
	sh.SetItems(key, words)
	if a.Name == "argv" {
		sh.Args = []script.Word{scan.Unknown(a.Span)}
	}
}

func (sh *shell) unset(s *block.Statement) {
	for _, word := range s.Words {
		name := word.Text()
		_, hidden := sh.Env.Lookup(shadow(name))
		switch exported := sh.Env.Get(name).Exported; {
		case !env.IsName(name):
			sh.Opaque(word)
		case hidden && s.Keyword == "unset":
			sh.Env = sh.Env.With(shadow(name), env.Variable{Value: env.Opaque(word)})
		case s.Keyword == "unsetenv" && (exported != env.No || hidden):
			sh.Env = sh.Env.Without(name)
		case s.Keyword == "unset" && exported != env.Yes:
			sh.Forget(name, word)
		}
	}
}
