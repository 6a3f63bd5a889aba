package cmake

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/script/block"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

func (p *project) holds(arm *block.Statement) env.Truth {
	if arm.Keyword == "else" {
		return env.Yes
	}
	reads := func(word source.Span) bool { return strings.Trim(word.Text(), `"$`) == "ENV{"+p.system.LibraryPath+"}" }
	p.testsEnvironment = p.testsEnvironment || slices.ContainsFunc(arm.Words, reads)
	return p.test(arm.Words)
}

func (p *project) test(words []source.Span) env.Truth {
	if len(words) == 0 || !p.Depth.Enter(p.Evaluator, words[0]) {
		return env.Maybe
	}
	defer p.Depth.Leave()
	// AND and OR have the same precedence, from left to right.
	left, connective, right := block.CutLast(words, "AND", "OR")
	switch inner, rest, parenthesized := block.Parenthesized(words); {
	case connective == "AND":
		return p.test(left).And(p.test(right))
	case connective == "OR":
		return p.test(left).Or(p.test(right))
	case parenthesized && len(rest) == 0:
		return p.test(inner)
	case words[0].Text() == "NOT":
		return p.test(words[1:]).Not()
	case len(words) == 1:
		return p.isTrue(words[0])
	case len(words) == 2:
		return p.unary(words[0].Text(), p.value(words[1], ""))
	case len(words) == 3 && words[1].Text() == "STREQUAL":
		return scan.Equal(p.operand(words[0]), p.operand(words[2]))
	case len(words) == 3 && words[1].Text() == "MATCHES":
		return matches(p.operand(words[0]), p.value(words[2], ""))
	}
	return env.Maybe
}

func (p *project) unary(operator string, operand env.Value) env.Truth {
	name, known := operand.Known()
	switch {
	case !known:
	case operator == "DEFINED" && !strings.Contains(name, "{"):
		return p.variable(name).Set
	case operator == "TARGET" && p.byName[name] != nil && !p.byName[name].conditional:
		return env.Yes
	case operator == "EXISTS" && path.IsAbs(name):
		return p.TestFile('e', operand)
	}
	return env.Maybe
}

func matches(value, pattern env.Value) env.Truth {
	text, known := value.Known()
	expression, patternKnown := pattern.Known()
	if !known || !patternKnown || strings.ContainsAny(expression, `\{`) || len(expression) > scan.MaxDepth {
		return env.Maybe
	}
	matched, err := regexp.MatchString(expression, text)
	if err != nil {
		return env.Maybe
	}
	return env.Is(matched)
}

// operand returns the value of a word in a comparison, where an unquoted one may name a variable.
func (p *project) operand(word source.Span) env.Value {
	value := p.value(word, "")
	name, known := value.Known()
	if !known || isQuoted(word) || !env.IsName(name) {
		return value
	}
	if variable := p.variable(name); variable.Set == env.Yes || variable.Set == env.Maybe && name == strings.ToUpper(name) {
		return variable.Value
	}
	return value
}

func (p *project) isTrue(word source.Span) env.Truth {
	value := p.value(word, "")
	name, known := value.Known()
	switch {
	case !known:
		return env.Maybe
	case isOn(value) == env.No:
		return env.No
	case slices.Contains([]string{"ON", "YES", "TRUE", "Y"}, strings.ToUpper(name)) || scan.Nonzero(value) == env.Yes:
		return env.Yes
	case isQuoted(word):
		return env.Maybe
	}
	return isOn(p.variable(name).Value)
}

// isOn says whether a value is not one of CMake's words for false.
func isOn(value env.Value) env.Truth {
	text, known := value.Known()
	if !known {
		return env.Maybe
	}
	text = strings.ToUpper(text)
	return env.Is(!slices.Contains([]string{"", "0", "OFF", "NO", "FALSE", "N", "IGNORE", "NOTFOUND"}, text) && !strings.HasSuffix(text, "-NOTFOUND"))
}
