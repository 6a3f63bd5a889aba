package csh

import (
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/script"
	"ldlens/internal/script/block"
	"ldlens/internal/script/listshell"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

// compound runs a statement that holds others, and reports whether it is one.
func (sh *shell) compound(s *block.Statement) bool {
	switch s.Keyword {
	case "if then":
		sh.Choose(s, sh.armHolds, func(arm *block.Statement) {
			if arm.Keyword == "else" && len(arm.Words) > 0 && arm.Words[0].Text() != "if" {
				sh.One(arm.Rest(0))
			}
			sh.List(arm.Body)
		})
	case "if":
		sh.inlineIf(s)
	case "foreach":
		sh.foreach(s)
	case "while":
		sh.Rounds(s.Span, func() { sh.List(s.Body) })
	case "switch":
		sh.switchOn(s)
	case "(":
		inner, _, _ := block.Parenthesized(s.All())
		sh.InSubshell(script.Parentheses, s.Span, func() {
			outer := sh.Runner
			sh.Runner = block.Runner{Evaluator: outer.Evaluator, Do: outer.Do, Exits: exits, Guarded: outer.Guarded, Depth: outer.Depth}
			sh.List(statements(inner))
			sh.Runner = outer
		})
	default:
		return false
	}
	return true
}

func (sh *shell) armHolds(arm *block.Statement) env.Truth {
	words := arm.Words
	if arm.Keyword == "else" {
		if len(words) == 0 || words[0].Text() != "if" {
			return env.Yes
		}
		words = words[1:]
	}
	if last := len(words) - 1; last >= 0 && words[last].Text() == "then" {
		words = words[:last]
	}
	return sh.test(words)
}

func (sh *shell) inlineIf(s *block.Statement) {
	test, command, ok := block.Parenthesized(s.Words)
	if !ok {
		sh.Opaque(s.Span)
		return
	}
	holds := sh.test(test)
	if holds == env.No {
		sh.Words(command, "") // csh expands the whole line first, so an unset variable stops it all the same
	}
	sh.Branch(holds, s.Span, func() { sh.One(s.Rest(len(s.Words) - len(command))) }, nil)
}

func (sh *shell) foreach(s *block.Statement) {
	items, _, ok := block.Parenthesized(s.Words[min(1, len(s.Words)):])
	if !ok || !env.IsName(s.Words[0].Text()) {
		sh.Opaque(s.Span)
		return
	}
	sh.Each(s, sh.Words(items, ""), func(item env.Value) {
		sh.store(listshell.Assignment(s.Span, s.Words[0], s.Words[1:], setSyntax), []script.Word{{Value: item}}, script.Loop)
	})
}

func (sh *shell) switchOn(s *block.Statement) {
	subject := env.Opaque(s.Span)
	if inner, _, _ := block.Parenthesized(s.Words); len(inner) == 1 {
		subject = sh.one(inner[0])
	}
	matches := func(arm *block.Statement) env.Truth {
		if len(arm.Words) == 0 {
			return env.Yes
		}
		label := arm.Words[0]
		return scan.Match(sh.one(label.Slice(0, len(strings.TrimSuffix(label.Text(), ":")))), subject)
	}
	if s.Next != nil {
		sh.Choose(s.Next, matches, func(arm *block.Statement) {
			sh.Until(block.EndSwitch, s.Span, func() {
				for ; arm != nil && !sh.Dead && sh.Spend(arm.Span); arm = arm.Next {
					sh.List(arm.Body)
				}
			})
		})
	}
}

// test decides an expression. It leaves arithmetic undecided.
func (sh *shell) test(words []source.Span) env.Truth {
	if len(words) == 0 || !sh.Depth.Enter(sh.Evaluator, words[0]) {
		return env.Maybe
	}
	defer sh.Depth.Leave()
	if left, or, right := block.CutLast(words, "||"); or != "" {
		return sh.test(left).Or(sh.test(right))
	}
	if left, and, right := block.CutLast(words, "&&"); and != "" {
		return sh.test(left).And(sh.test(right))
	}
	if inner, rest, ok := block.Parenthesized(words); ok && len(rest) == 0 {
		return sh.test(inner)
	}
	switch first := words[0].Text(); {
	case first == "!" && len(words) != 4:
		return sh.test(words[1:]).Not()
	case len(words) == 1 && first[0] == '!':
		return scan.Nonzero(sh.one(words[0].Slice(1, len(first)))).Not()
	case len(words) == 1:
		return scan.Nonzero(sh.one(words[0]))
	case len(words) == 2 && first == "-X":
		if name, known := sh.one(words[1]).Known(); known {
			_, found := sh.Host.Which(sh.Evaluator, name)
			return found
		}
	case len(words) == 2 && slices.Contains([]string{"-e", "-d", "-f", "-x", "-r"}, first):
		return sh.TestFile(first[1], sh.one(words[1]))
	case len(words) == 3:
		return compare(sh.one(words[0]), words[1].Text(), sh.one(words[2]))
	}
	return env.Maybe
}

func compare(left env.Value, operator string, right env.Value) env.Truth {
	switch operator {
	case "==":
		return scan.Equal(left, right)
	case "!=":
		return scan.Equal(left, right).Not()
	case "=~":
		return scan.Match(right, left)
	case "!~":
		return scan.Match(right, left).Not()
	}
	return env.Maybe
}
