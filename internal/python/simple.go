package python

// This file evaluates the statements that have no clauses.

import (
	"cmp"
	"slices"
	"strings"
)

// simple evaluates a statement that has no clauses.
func (e *evaluator) simple(s statement) flow {
	word := firstWord(s.text)
	switch word {
	case "import", "from":
		e.imports(s)
	case "raise":
		if s.text == "raise SystemExit" {
			return quits
		}
		if strings.HasPrefix(s.text, "raise SystemExit(") {
			e.expression(e.header(s))
		}
		return raises
	case "break":
		return breaks
	case "continue":
		return continues
	case "return":
		if e.frame != nil {
			e.frame.give(e.expression(e.header(s)))
		}
		return returns
	case "yield":
		e.yield(e.header(s))
	case "global", "nonlocal":
		if e.frame != nil {
			e.frame.shared = append(e.frame.shared, e.header(s)...)
		}
	case "del":
		e.delete(s)
	case "pass", "assert":
	default:
		e.assignment(e.tokens(s))
	}
	return goesOn
}

func (e *evaluator) delete(s statement) {
	isOfPath := uses(s.text, "sys.path[")
	switch {
	case e.world == nil || uses(s.text, "sys.modules["):
	case isOfPath && strings.HasSuffix(s.text, "path[0]"):
		e.add(step{kind: removeStep})
	case !isOfPath:
		e.assign(e.header(s), value{})
	}
}

// mayMatter picks the few statements that are worth reading in a file that only imports.
func mayMatter(text string) bool {
	const short = 200
	return len(text) < short && (strings.Contains(text, "exit(") || strings.Contains(text, "import_module(") || strings.Contains(text, "skip("))
}

func (e *evaluator) imports(s statement) {
	for _, found := range parseImport(s.text) {
		e.add(step{kind: importStep, name: found.module, members: found.members})
		if e.world == nil {
			continue
		}
		if found.members == nil && found.aliases[0] == "" {
			e.bind(topOf(found.module), referenceTo(topOf(found.module)))
		} else if found.members == nil {
			e.bind(found.aliases[0], referenceTo(found.module))
		}
		for i, member := range found.members {
			e.bind(cmp.Or(found.aliases[i], member), referenceTo(absolute(found.module, e.parent)+"."+member))
		}
		if slices.Contains(found.members, "*") {
			for name, constant := range e.constantsIn(absolute(found.module, e.parent)) {
				e.bind(name, constant)
			}
			for _, member := range starred[found.module] {
				e.bind(member, referenceTo(found.module+"."+member))
			}
		}
	}
}

// starred are the names that matter of those which "from module import *" brings.
var starred = map[string][]string{
	"ctypes":      {"CDLL", "PyDLL", "cdll", "pydll", "RTLD_GLOBAL", "RTLD_LOCAL"},
	"ctypes.util": {"find_library"},
	"os.path":     {"join", "dirname", "abspath", "realpath"},
	"pathlib":     {"Path"},
}

// assignment evaluates an assignment, or an expression on its own.
func (e *evaluator) assignment(tokens []token) {
	if target, operand, adds := cut(tokens, "+="); adds {
		e.assign(target, sum(e.expression(target), e.expression(operand)))
		return
	}
	updates := func(t token) bool {
		return t.kind == operator && len(t.text) == 2 && strings.ContainsAny(t.text[:1], "-*/%&|^@")
	}
	if at := slices.IndexFunc(tokens, updates); at >= 0 {
		e.assign(tokens[:at], value{})
		return
	}
	if has(tokens, "lambda") {
		target, _, _ := cut(tokens, "=")
		e.assign(target, value{})
		return
	}
	parts := split(tokens, "=")
	result := e.expression(parts[len(parts)-1])
	for _, target := range parts[:len(parts)-1] {
		target, _, _ = cut(target, ":")
		e.assign(target, result)
	}
}

func (e *evaluator) assign(target []token, to value) {
	last := len(target) - 1
	switch {
	case last < 0 || e.world == nil:
	case last == 0 && target[0].kind == word:
		e.bind(target[0].text, to)
	case last == 0:
		e.assign(target[0].inner, to)
	case has(target, ","):
		parts := split(target, ",")
		for i, part := range parts {
			if to.kind == list && len(to.items) == len(parts) {
				e.assign(part, to.items[i])
			} else {
				e.assign(part, value{})
			}
		}
	case target[last].text == "[":
		e.store(target[:last], target[last].inner, to)
	case last >= 2 && target[last-1].text == ".":
		e.setAttribute(e.expression(target[:last-1]), target[last].text, to)
	}
}

// alter notes that a list or a dict is changed in place. What its other names then hold is not known.
func (e *evaluator) alter(target []token, container, to value) {
	e.work += len(e.names.values) / 8
	for name, other := range e.names.values {
		if other.kind == container.kind && other.start == container.start {
			e.names.set(name, value{})
		}
	}
	e.assign(target, to)
}
