package modulefile

import (
	"path"
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/script"
	"ldlens/internal/script/block"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

// A tcl evaluates the part of Tcl that modulefiles use.
type tcl struct {
	*module
	unread bool // a command that is not understood ran, and may have set any Tcl variable
}

var tclExits = map[string]block.Exit{"return": block.Return, "continue": block.Return}

func (t *tcl) do(s *block.Statement) env.Truth {
	if !t.command(s) {
		t.unread = true
		t.Opaque(s.Span)
	}
	return env.Maybe
}

// script runs a word as code.
func (t *tcl) script(word source.Span) { t.List(parseTcl(unwrap(word))) }

func (t *tcl) words(spans []source.Span) []script.Word {
	words := make([]script.Word, len(spans))
	for i, span := range spans {
		words[i] = t.word(span)
	}
	return words
}

// command reports whether it understood.
func (t *tcl) command(s *block.Statement) bool {
	switch verb, words := s.Keyword, s.Words; {
	case verb == "if":
		t.conditional(words)
	case verb == "proc" || slices.Contains(inert, verb):
	case verb == "set" && len(words) == 2 && env.IsName(words[0].Text()):
		scan.Store(t.Evaluator, t.local(words[0].Text()), t.word(words[1]).Value, s.Span)
	case verb == "foreach" && len(words) == 3:
		return t.foreach(words[0].Text(), t.word(words[1]).Value, words[2])
	case changes[verb] != 0 && len(words) > 0 && (scan.Misassigned(t.Evaluator, verb, words) || scan.Pasted(t.Evaluator, s.Span, "module")):
		t.Opaque(s.Span)
	default:
		return t.act(verb, t.words(words), s.Span)
	}
	return true
}

func (t *tcl) foreach(name string, list env.Value, body source.Span) bool {
	if text, known := list.Known(); !known || !env.IsName(name) || strings.ContainsAny(text, `{"\`) || strings.Contains(body.Text(), "continue") {
		return false
	}
	for _, item := range scan.Fields(list, scan.Space) {
		scan.Store(t.Evaluator, t.local(name), item, body)
		t.script(body)
	}
	return true
}

// conditional runs the words after an if or elseif.
func (t *tcl) conditional(words []source.Span) {
	if len(words) > 2 && words[1].Text() == "then" {
		words = slices.Delete(slices.Clone(words), 1, 2)
	}
	if len(words) < 2 || !t.Depth.Enter(t.Evaluator, words[0]) {
		return
	}
	defer t.Depth.Leave()
	t.Branch(t.test(unwrap(words[0])), words[0], func() { t.script(words[1]) }, func() {
		if rest := words[2:]; len(rest) > 0 && rest[0].Text() == "elseif" {
			t.conditional(rest[1:])
		} else if len(rest) > 0 {
			t.script(rest[len(rest)-1])
		}
	})
}

// test decides one operand, its negation, or a comparison of two.
func (t *tcl) test(expression source.Span) env.Truth {
	c := scan.Over(scan.Trim(expression))
	negated := c.Accept("!")
	var words []source.Span
	for c.While(scan.Space); !c.Done(); c.While(scan.Space) {
		words = append(words, tclWord(c, scan.Space))
	}
	switch {
	case len(words) == 1 && negated:
		return scan.Nonzero(t.word(words[0]).Value).Not()
	case len(words) == 1:
		return scan.Nonzero(t.word(words[0]).Value)
	case len(words) != 3 || negated:
	case words[1].Text() == "eq" || words[1].Text() == "==":
		return scan.Equal(t.word(words[0]).Value, t.word(words[2]).Value)
	case words[1].Text() == "ne" || words[1].Text() == "!=":
		return scan.Equal(t.word(words[0]).Value, t.word(words[2]).Value).Not()
	}
	return env.Maybe
}

var fileTests = map[string]byte{"exists": 'e', "isdirectory": 'd', "isfile": 'f'}

// substitute returns the result of a command in brackets.
func (t *tcl) substitute(code, at source.Span) env.Value {
	commands := parseTcl(code)
	if len(commands) != 1 || len(commands[0].Words) == 0 || !t.Depth.Enter(t.Evaluator, at) {
		return env.Opaque(at)
	}
	defer t.Depth.Leave()
	verb, topic := commands[0].Keyword, commands[0].Words[0].Text()
	args := scan.Values(t.words(commands[0].Words[1:]))
	switch one := len(args) == 1; {
	case verb == "file" && topic == "join" && len(args) > 0 && !strings.Contains(env.Join(args, "/").String(), "//"):
		return joinPath(args, at)
	case verb == "file" && topic == "dirname" && one:
		return scan.Map(args[0], at, path.Dir)
	case verb == "file" && topic == "tail" && one:
		return scan.Map(args[0], at, path.Base)
	case verb == "file" && fileTests[topic] != 0 && one:
		return scan.Bit(t.TestFile(fileTests[topic], args[0]), at)
	case verb == "info" && topic == "exists" && one:
		if name, ok := environmentName(args[0].String()); ok {
			return scan.Bit(t.Lookup(name, at, true).Set, at)
		}
	case verb == "getenv" && len(args) == 0 && env.IsName(topic):
		return t.Expand(topic, at, "")
	case verb == "is-loaded" && len(args) == 0:
		return scan.Bit(t.isLoaded(t.word(commands[0].Words[0]).Value), at)
	case verb == "is-saved" && len(args) == 0:
		return scan.Bit(t.TestFile('f', env.Concat(t.Env.Get("HOME").Value, env.Text("/.module/"+topic))), at)
	case verb == "module-info" && topic == "mode" && one:
		return scan.Bit(scan.Equal(scan.Map(args[0], at, strings.NewReplacer("remove", "unload").Replace), env.Text(t.mode())), at)
	case verb == "module-info" && topic == "mode":
		return env.Computed(t.mode(), at)
	case verb == "module-info" && topic == "name":
		return t.fullName(at, path.Clean)
	case verb == "catch" || verb == "eval" || verb == "set":
		t.unread = true
		t.Opaque(at)
	}
	return env.Opaque(at)
}
