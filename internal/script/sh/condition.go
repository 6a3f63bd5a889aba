package sh

import (
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"ldlens/internal/env"
	"ldlens/internal/script"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

// test decides the arguments of test or [.
func (s *shell) test(args []script.Word) env.Truth {
	if slices.ContainsFunc(args, scan.IsMany) {
		return env.Maybe
	}
	is := func(i int, text string) bool { return args[i].Value.String() == text }
	switch {
	case len(args) == 0:
		return env.No
	case len(args) == 1:
		return args[0].Value.Empty().Not()
	case len(args) == 3 && !is(1, "-a") && !is(1, "-o") && (!is(0, "!") || is(1, "=") || is(1, "!=")) && !is(0, "("):
		return s.compare(args[0].Value, args[1].Value.String(), args[2].Value)
	}
	if is(0, "(") && is(len(args)-1, ")") && len(args) <= 5 {
		return s.test(args[1 : len(args)-1])
	}
	if slices.ContainsFunc(args, func(w script.Word) bool { return w.Value.String() == "(" }) {
		return env.Maybe
	}
	for _, connective := range []string{"-o", "-a"} {
		for i := 1; i < len(args)-1; i++ {
			if !is(i, connective) {
				continue
			}
			left, right := s.test(args[:i]), s.test(args[i+1:])
			// With a word missing, the shell reports an error.
			if is(0, "!") && len(args) == 4 || i == 1 || i == len(args)-2 {
				return env.Maybe
			} else if connective == "-o" {
				return left.Or(right)
			}
			return left.And(right)
		}
	}
	switch {
	case is(0, "!"):
		return s.test(args[1:]).Not()
	case len(args) == 2:
		return s.testUnary(args[0].Value.String(), args[1].Value, args[1].Span)
	}
	return env.Maybe
}

func (s *shell) testUnary(op string, value env.Value, at source.Span) env.Truth {
	switch op {
	case "-z":
		return value.Empty()
	case "-n":
		return value.Empty().Not()
	case "-v":
		if name, known := value.Known(); known && env.IsName(name) {
			return s.lookup(name, at, true).Set
		}
	case "-e", "-f", "-d", "-L", "-h", "-x", "-r", "-s", "-w":
		return s.TestFile(op[1], value)
	}
	return env.Maybe
}

func (s *shell) compare(a env.Value, op string, b env.Value) env.Truth {
	if op == "==" && s.dialect != bash {
		return env.Maybe // an error in the other shells
	}
	if op != "=" && op != "==" && op != "!=" {
		if !strings.HasPrefix(op, "-") {
			return env.Maybe
		}
		return calculate(op, decimal(a), decimal(b)).isTrue()
	}
	same := scan.Equal(a, b)
	if s.asksIfSourced(a, b) {
		same = env.Maybe
	}
	if op == "!=" {
		return same.Not()
	}
	return same
}

// asksIfSourced reports whether a comparison is the entry point asking if it was run or sourced, which either may be.
func (s *shell) asksIfSourced(a, b env.Value) bool {
	return s.Shell == "" && s.frame == nil && len(a) == 1 && len(b) == 1 && (a[0].Var == "BASH_SOURCE" || b[0].Var == "BASH_SOURCE")
}

// testExpression decides the inside of [[ ]].
func (s *shell) testExpression(expression syntax.TestExpr) env.Truth {
	switch x := expression.(type) {
	case *syntax.Word:
		return s.value(x).Empty().Not()
	case *syntax.ParenTest:
		return s.testExpression(x.X)
	case *syntax.UnaryTest:
		if x.Op == syntax.TsNot {
			return s.negatedTest(x.X)
		}
		if word, ok := x.X.(*syntax.Word); ok {
			return s.testUnary(x.Op.String(), s.value(word), s.span(word))
		}
	case *syntax.BinaryTest:
		if x.Op == syntax.AndTest || x.Op == syntax.OrTest {
			return s.connect(s.testExpression(x.X), x)
		}
		left, isWord := x.X.(*syntax.Word)
		if right, ok := x.Y.(*syntax.Word); ok && isWord {
			return s.testBinary(s.value(left), x.Op, right)
		}
	}
	return env.Maybe
}

// negatedTest applies ! to the first test only: the parser gives it all that follows.
func (s *shell) negatedTest(expression syntax.TestExpr) env.Truth {
	if x, ok := expression.(*syntax.BinaryTest); ok && (x.Op == syntax.AndTest || x.Op == syntax.OrTest) {
		return s.connect(s.negatedTest(x.X), x)
	}
	return s.testExpression(expression).Not()
}

// connect finishes a chain of && and ||, which the parser nests to the right whatever their precedence.
func (s *shell) connect(left env.Truth, x *syntax.BinaryTest) env.Truth {
	if x.Op == syntax.OrTest {
		return left.Or(s.testExpression(x.Y))
	}
	rest, first := x.Y, s.testExpression
	if not, ok := rest.(*syntax.UnaryTest); ok && not.Op == syntax.TsNot {
		rest, first = not.X, s.negatedTest
	}
	if next, ok := rest.(*syntax.BinaryTest); ok && (next.Op == syntax.AndTest || next.Op == syntax.OrTest) {
		return s.connect(left.And(first(next.X)), next)
	}
	return left.And(first(rest))
}

func (s *shell) testBinary(left env.Value, op syntax.BinTestOperator, right *syntax.Word) env.Truth {
	switch op {
	case syntax.TsMatch, syntax.TsMatchShort, syntax.TsNoMatch:
		matched := s.matches(left, right)
		if text := s.text(right); strings.Contains(text, "$") && !strings.Contains(text, "$(") && s.asksIfSourced(left, s.value(right)) {
			matched = env.Maybe
		}
		if op == syntax.TsNoMatch {
			return matched.Not()
		}
		return matched
	case syntax.TsReMatch:
		return s.matchesExpression(left, right)
	case syntax.TsBefore, syntax.TsAfter:
		return env.Maybe // it depends on the locale
	}
	return s.compare(left, op.String(), s.value(right))
}

// matchesExpression decides =~.
func (s *shell) matchesExpression(subject env.Value, word *syntax.Word) env.Truth {
	text, known := subject.Known()
	var expression strings.Builder
	for _, seg := range s.segments(nil, word.Parts, bare, false) {
		part, knownPart := seg.value.Known()
		known = known && knownPart
		if seg.quoting == quoted && s.dialect == bash {
			part = regexp.QuoteMeta(part)
		}
		expression.WriteString(part)
	}
	if !known || strings.Contains(text, "\n") || s.option(noCaseMatch) != env.No {
		return env.Maybe
	}
	compiled, err := regexp.CompilePOSIX(expression.String())
	if err != nil {
		return env.Maybe
	}
	return env.Is(compiled.MatchString(text))
}
