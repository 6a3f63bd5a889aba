package makefile

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/script"
	"ldlens/internal/script/scan"
	"ldlens/internal/script/sh"
	"ldlens/internal/source"
)

// arities are the numbers of arguments of the functions that take more than one. The last argument may hold commas.
var arities = map[string]int{
	"subst": 3, "patsubst": 3, "if": 3, "foreach": 3, "findstring": 2, "filter": 2, "filter-out": 2, "addprefix": 2, "addsuffix": 2,
	"call": -1, "or": -1,
}

func (m *maker) function(name string, text, at source.Span) env.Value {
	args := []source.Span{text}
	if arities[name] != 0 {
		args = arguments(text, arities[name])
	}
	switch {
	case name == "error" && !m.inRecipe && !m.Conditional:
		m.Skip(at, "a plain make stops here, so no recipe is checked")
		m.Exit()
		return nil
	case name == "info" || name == "warning" || name == "error":
		return nil
	case name == "eval":
		m.evaluates = true
		return nil
	case name == "if" && len(args) > 1:
		return m.choose(m.expand(scan.Trim(args[0])), args[1:], at)
	case name == "foreach" && len(args) == 3:
		return m.foreach(scan.Trim(args[0]).Text(), m.expand(args[1]), args[2], at)
	case len(args) < arities[name]:
		return env.Opaque(at)
	}
	values := make([]env.Value, len(args))
	for i, arg := range args {
		values[i] = m.expand(arg)
	}
	switch name {
	case "call":
		return m.call(values, at)
	case "shell":
		return m.shell(values[0], at)
	case "wildcard", "abspath", "realpath":
		return m.files(name, values[0], at)
	case "strip":
		return env.Join(scan.Fields(values[0], scan.Space), " ")
	case "or":
		first := slices.IndexFunc(values, func(value env.Value) bool { return isBlank(value) != env.Yes })
		if first >= 0 && isBlank(values[first]) == env.No {
			return env.Join(scan.Fields(values[first], scan.Space), " ")
		}
	case "addprefix":
		var words []env.Value
		for _, word := range scan.Fields(values[1], scan.Space) {
			words = append(words, env.Concat(values[0], word))
		}
		if _, known := values[1].Known(); known && len(words)*len(values[0]) < scan.MaxItems {
			return env.Join(words, " ")
		}
	}
	return textFunction(name, values, at)
}

func isBlank(value env.Value) env.Truth { return env.Join(scan.Fields(value, scan.Space), "").Empty() }

func (m *maker) choose(test env.Value, arms []source.Span, at source.Span) env.Value {
	switch blank := isBlank(test); {
	case blank == env.No:
		return m.expand(arms[0])
	case blank == env.Maybe:
		return env.Opaque(at)
	case len(arms) > 1:
		return m.expand(arms[1])
	}
	return nil
}

func (m *maker) foreach(name string, list env.Value, body, at source.Span) env.Value {
	if _, known := list.Known(); !known {
		return env.Opaque(at)
	}
	var results []env.Value
	size := 0
	for _, item := range scan.Fields(list, scan.Space) {
		m.with(map[string]env.Value{name: item}, func() { results = append(results, m.expand(body)) })
		size += len(results[len(results)-1])
		if size > scan.MaxItems {
			return env.Opaque(at)
		}
	}
	return env.Join(results, " ")
}

func (m *maker) call(args []env.Value, at source.Span) (value env.Value) {
	name, known := args[0].Known()
	name = strings.TrimSpace(name)
	if !known || m.expanding[name] {
		return env.Opaque(at)
	}
	bindings := map[string]env.Value{}
	for i := range max(len(args), 10) {
		bindings[strconv.Itoa(i)] = env.Join(args[min(i, len(args)):min(i+1, len(args))], "")
	}
	m.with(bindings, func() { value = m.value(name, at).Expanded(name, at) })
	return value
}

// shell returns what a command prints, with spaces for its line breaks.
func (m *maker) shell(line env.Value, at source.Span) env.Value {
	return scan.Map(sh.Output(m.Evaluator, line), at, func(text string) string {
		return strings.ReplaceAll(strings.TrimRight(text, "\n"), "\n", " ")
	})
}

func (m *maker) files(function string, list env.Value, at source.Span) env.Value {
	words, all := names(list)
	var found []string
	for _, word := range words {
		name, known := m.Absolute(env.Text(word))
		all = all && known && word[0] != '~'
		switch {
		case function == "abspath":
			found = append(found, path.Clean(name))
		case function == "realpath" && m.View.Stat(name).Exists():
			found = append(found, m.View.RealPath(name))
		case function == "wildcard":
			for _, match := range scan.Glob(m.Evaluator, script.Word{Value: env.Text(word)}) {
				found, all = append(found, match.Value.String()), all && !match.Many
			}
		}
	}
	if !all {
		return env.Opaque(at)
	}
	return env.Computed(strings.Join(found, " "), at)
}

// stem returns what % stands for when a word matches a pattern.
func stem(pattern, word string) (string, bool) {
	prefix, suffix, wild := strings.Cut(pattern, "%")
	if !wild {
		return "", pattern == word
	}
	rest, starts := strings.CutPrefix(word, prefix)
	rest, ends := strings.CutSuffix(rest, suffix)
	return rest, starts && ends
}

// textFunction applies a function that needs only the text of its arguments.
func textFunction(name string, values []env.Value, at source.Span) env.Value {
	args := make([]string, len(values))
	for i, value := range values {
		var known bool
		args[i], known = value.Known()
		if !known {
			return env.Opaque(at)
		}
	}
	last := args[len(args)-1]
	words := strings.Fields(last)
	if len(last)*(len(args[0])+len(args[len(args)/2])) > 1<<26 && len(args) > 1 {
		return env.Opaque(at) // the work, or the result, would be out of all proportion
	}
	switch change := wordFunction(name, args); {
	case change != nil:
		for i := range words {
			words[i] = change(words[i])
		}
	case name == "subst" && args[0] != "":
		return env.Computed(strings.ReplaceAll(last, args[0], args[1]), at)
	case name == "findstring" && strings.Contains(last, args[0]):
		return env.Computed(args[0], at)
	case name == "findstring":
		words = nil
	case name == "firstword":
		words = words[:min(1, len(words))]
	case name == "lastword":
		words = words[max(len(words)-1, 0):]
	case name == "sort":
		words = slices.Compact(slices.Sorted(slices.Values(words)))
	default:
		return env.Opaque(at)
	}
	return env.Computed(strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), " "), at)
}

// wordFunction returns what a function does to each word of its last argument, or nil.
func wordFunction(name string, args []string) func(string) string {
	switch name {
	case "patsubst":
		return func(word string) string {
			middle, matches := stem(args[0], word)
			if !matches {
				return word
			} else if !strings.Contains(args[0], "%") {
				return args[1]
			}
			return strings.Replace(args[1], "%", middle, 1)
		}
	case "filter", "filter-out":
		patterns := strings.Fields(args[0])
		return func(word string) string {
			if slices.ContainsFunc(patterns, func(pattern string) bool { _, matches := stem(pattern, word); return matches }) != (name == "filter") {
				return ""
			}
			return word
		}
	case "addsuffix":
		return func(word string) string { return word + args[0] }
	case "notdir":
		return func(word string) string { _, file := path.Split(word); return file }
	case "basename":
		return func(word string) string { return strings.TrimSuffix(word, path.Ext(word)) }
	case "dir":
		return func(word string) string { folder, _ := path.Split(word); return cmp.Or(folder, "./") }
	}
	return nil
}
