package fish

import (
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/script"
	"ldlens/internal/script/block"
	"ldlens/internal/script/listshell"
	"ldlens/internal/script/scan"
)

func (sh *shell) compound(s *block.Statement) env.Truth {
	switch {
	case s.Keyword == "begin":
		return sh.Block(s.Body)
	case s.Keyword == "if":
		sh.Choose(s, sh.holds, func(arm *block.Statement) { sh.Block(arm.Body[conditionLength(arm):]) })
	case s.Keyword == "while":
		sh.Rounds(s.Span, func() {
			sh.holds(s)
			sh.Block(s.Body[conditionLength(s):])
		})
	case s.Keyword == "for" && len(s.Words) >= 2 && env.IsName(s.Words[0].Text()):
		sh.Each(s, sh.Words(s.Words[2:], ""), func(item env.Value) {
			sh.store(listshell.Assignment(s.Span, s.Words[0], s.Words[1:], listSyntax), []script.Word{{Value: item}}, unwritten)
		})
	case s.Keyword == "switch" && s.Next != nil:
		sh.switchOn(s)
	case s.Keyword == "function" && len(s.Words) > 0:
		sh.functions.Define(sh.Evaluator, s.Words[0].Text(), s)
	default:
		sh.Opaque(s.Span)
	}
	return env.Maybe
}

// condition returns the command after an arm's keywords. It is nil for a plain else, and where a begin follows.
func condition(arm *block.Statement) *block.Statement {
	if arm.Keyword == "else" {
		return arm.Rest(1)
	}
	return arm.Rest(0)
}

// conditionLength counts the statements at the start of an arm's body that are still part of its condition.
func conditionLength(arm *block.Statement) (n int) {
	if arm.Keyword == "else" && len(arm.Words) == 0 {
		return 0
	}
	if first := condition(arm); len(arm.Body) > 0 && (first == nil || first.Keyword == "not" && len(first.Words) == 0) {
		n++
	}
	for n < len(arm.Body) && (arm.Body[n].Join != block.Always || arm.Apart && arm.Body[n].Apart) {
		n++
	}
	return n
}

func (sh *shell) holds(arm *block.Statement) env.Truth {
	if arm.Keyword == "else" && len(arm.Words) == 0 {
		return env.Yes
	}
	outer := sh.Guarded
	defer func() { sh.Guarded = outer }()
	sh.Guarded = true
	first, rest := condition(arm), arm.Body[:conditionLength(arm)]
	if first == nil || first.Keyword == "not" && len(first.Words) == 0 {
		sh.List(rest)
		return env.Maybe
	}
	return sh.List(append([]*block.Statement{first}, rest...))
}

func (sh *shell) switchOn(s *block.Statement) {
	subject := env.Join(scan.Values(sh.Words(s.Words, "")), " ")
	matches := func(arm *block.Statement) env.Truth {
		found := env.No
		for _, pattern := range sh.Words(arm.Words, "") {
			found = found.Or(scan.Match(pattern.Value, subject))
		}
		return found
	}
	sh.Choose(s.Next, matches, func(arm *block.Statement) { sh.Block(arm.Body) })
}

// test decides test, contains, and the search for a program by type or command.
func (sh *shell) test(s *block.Statement) env.Truth {
	reads := len(sh.Trace.Reads)
	args := sh.Words(s.Words, "")
	for i := range sh.Trace.Reads[reads:] {
		sh.Trace.Reads[reads+i].Guarded = true
	}
	switch {
	case len(args) == 0 || args[0].Many:
	case s.Keyword == "contains":
		if scan.Is(args[0].Value, "--") {
			args = args[1:]
		}
		if len(args) > 0 && !args[0].Many && !strings.HasPrefix(args[0].Value.String(), "-") {
			return scan.Contains(scan.Values(args[1:]), args[0].Value)
		}
	case slices.ContainsFunc(args, scan.IsMany):
	case s.Keyword == "[":
		return sh.expression(scan.Values(args[:len(args)-1]))
	case s.Keyword == "test":
		return sh.expression(scan.Values(args))
	case len(args) == 2:
		name, known := args[1].Text()
		_, defined := sh.functions[name]
		if _, found := sh.Host.Which(sh.Evaluator, name); known && (found == env.Yes || s.Keyword == "command" || !defined && !sh.mayBeFunction(name)) {
			return found
		}
	}
	return env.Maybe
}

func (sh *shell) expression(args []env.Value) env.Truth {
	if len(args) < 2 || len(args) > 4 {
		return env.Maybe
	}
	switch first, second := args[0].String(), args[1].String(); {
	case len(args) == 3 && second == "=":
		return scan.Equal(args[0], args[2])
	case len(args) == 3 && second == "!=":
		return scan.Equal(args[0], args[2]).Not()
	case first == "!":
		return sh.expression(args[1:]).Not()
	case len(args) != 2:
	case first == "-z":
		return args[1].Empty()
	case first == "-n":
		return args[1].Empty().Not()
	case len(first) == 2 && first[0] == '-' && strings.ContainsAny(first, "edfxrsL"):
		return sh.TestFile(first[1], args[1])
	}
	return env.Maybe
}
