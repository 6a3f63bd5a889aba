package sh

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"ldlens/internal/env"
	"ldlens/internal/script"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

// evaluateAssign expands the value of NAME=VALUE in any of its forms, and returns the
// function that stores it. Whole is the setting with its keyword, if it has one.
func (s *shell) evaluateAssign(node *syntax.Assign, whole source.Span, scope script.Scope, export bool) func() {
	name := node.Name.Value
	_, end := s.extent(node)
	a := &env.Assignment{Name: name, Span: whole, NameSpan: s.span(node.Name), ValueSpan: s.between(end, end)}
	outer := s.assigning
	s.assigning = name
	defer func() { s.assigning = outer }()
	if node.Append && s.dialect == dash {
		s.otherShellMistake(s.own(node.Name), "+=")
	}
	if node.Array != nil {
		if s.arrayMistake(node) {
			return func() {}
		}
		a.ValueSpan = s.span(node.Array)
		items := s.arrayItems(node)
		return func() { s.storeArray(a, items, scope) }
	}
	if node.Value != nil {
		a.ValueSpan, a.Value = s.span(node.Value), s.assignedValue(node.Value)
	}
	if node.Index != nil || s.Env.Get(name).Array {
		return func() { s.storeElement(a, node) }
	}
	if node.Append {
		a.Value = env.Concat(s.Expand(name, a.NameSpan, name), a.Value)
	}
	if strings.HasPrefix(s.code.text[end:], "\r") {
		// The carriage return is reported, and is the one cause of whatever this value breaks.
		a.Value = a.Value.Doubted(a.ValueSpan)
	}
	return func() { s.store(a, scope, export) }
}

// store sets a scalar.
func (s *shell) store(a *env.Assignment, scope script.Scope, export bool) {
	if a.Syntax == nil {
		a.Syntax = s.scalarSyntax()
	}
	if s.isTiedArray(a.Name) {
		s.tiedScalarMistake(a, scope)
		return
	}
	if s.dialect == zsh && s.option(uniqueEntries(a.Name)) != env.No {
		a.Value = unique(a.Value)
	}
	all := s.option(allExport)
	a.IsStrict = s.option(noUnset) != env.No
	s.Assign(script.Setting{Assignment: a, Scope: scope, Export: export || all == env.Yes, Guarded: s.guarded})
	if all == env.Maybe {
		s.SetExported(a.Name, s.Env.Get(a.Name).Exported.Or(env.Maybe))
	}
}

// set gives a variable a value that no assignment in the text spells out.
func (s *shell) set(name string, value env.Value, at source.Span) {
	if env.IsName(name) {
		s.store(scan.Implied(name, value, at, s.scalar.Reader), script.Loop, false)
	}
}

func (s *shell) arrayItems(node *syntax.Assign) []script.Word {
	var items []script.Word
	if node.Append {
		items = elements(s.lookup(node.Name.Value, s.span(node.Name), true), s.span(node.Name))
	}
	for _, element := range node.Array.Elems {
		if element.Index != nil || element.Value == nil {
			return []script.Word{{Value: env.Opaque(s.span(node.Array)), Many: true}}
		}
		items = s.appendFields(items, element.Value)
	}
	return items
}

func (s *shell) storeArray(a *env.Assignment, items []script.Word, scope script.Scope) {
	if s.isTiedArray(a.Name) {
		a.Name, a.Value = strings.ToUpper(a.Name), env.Join(scan.Values(items), ":")
		a.Syntax = s.arraySyntax()
		s.store(a, scope, false)
		return
	}
	old, variable := s.Env.Get(a.Name), s.arrayOf(items)
	if old.Frozen {
		variable = old.Doubted(a.Span)
	}
	s.Env = s.Env.With(a.Name, variable)
}

// storeElement sets one element. Only a replacement or an addition at the end keeps the array known.
func (s *shell) storeElement(a *env.Assignment, node *syntax.Assign) {
	old := s.lookup(a.Name, a.NameSpan, true)
	items := elements(old, a.Span)
	index, known := 0, s.dialect != zsh && !old.Frozen && !node.Append
	if node.Index != nil && known {
		n := s.arithmetic(node.Index)
		index, known = int(n.value), n.known
	}
	switch {
	case known && index >= 0 && index < len(old.Items):
		items[index] = script.Word{Value: a.Value}
	case known && index == len(items) && !slices.ContainsFunc(items, scan.IsMany):
		items = append(items, script.Word{Value: a.Value})
	default:
		items = []script.Word{{Value: env.Opaque(a.Span), Many: true}}
	}
	s.storeArray(a, items, script.Global)
}

// maxItems bounds the elements of an array that are kept.
const maxItems = 1024

// arrayOf returns the array of some words. After one that is Many, nothing is known.
func (s *shell) arrayOf(words []script.Word) env.Variable {
	variable := env.Variable{Array: true, Items: []env.Value{}, Set: env.Yes, Exported: env.No}
	for _, word := range words {
		if word.Many || len(variable.Items) == maxItems {
			variable.More = true
			break
		}
		variable.Items = append(variable.Items, word.Value)
	}
	switch {
	case len(variable.Items) > 0:
		variable.Value = variable.Items[0]
	case variable.More:
		variable.Value, variable.Set = env.Opaque(source.Span{}), env.Maybe
	default:
		variable.Set = env.No
	}
	return variable
}

// elements returns a variable as "${NAME[@]}" gives it.
func elements(variable env.Variable, at source.Span) []script.Word {
	if !variable.Array && variable.Set == env.No {
		return nil
	}
	if !variable.Array {
		return []script.Word{{Value: variable.Value, Span: at, Many: variable.Set == env.Maybe}}
	}
	words := make([]script.Word, len(variable.Items), len(variable.Items)+1)
	for i, item := range variable.Items {
		words[i] = script.Word{Value: item, Span: at}
	}
	if variable.More || variable.Items == nil {
		words = append(words, scan.Unknown(at))
	}
	return words
}

func (s *shell) unset(args []script.Word) env.Truth {
	functions := false
	for _, arg := range args {
		name, known := arg.Text()
		base, _, indexed := strings.Cut(arg.Value.String(), "[")
		switch {
		case indexed && env.IsName(base):
			s.Forget(base, arg.Span)
		case !known:
			s.Opaque(arg.Span)
		case strings.HasPrefix(name, "-"):
			functions = name == "-f"
		case functions:
			s.Env = s.Env.Without(functionKey(name))
		case s.Env.Get(name).Frozen:
			s.Forget(name, arg.Span)
		case env.IsName(name):
			s.Env = s.Env.Without(name)
		}
	}
	return env.Yes
}
