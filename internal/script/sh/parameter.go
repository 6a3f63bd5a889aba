package sh

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"mvdan.cc/sh/v3/syntax"

	"ldlens/internal/env"
	"ldlens/internal/script"
	"ldlens/internal/script/linkage"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

// An operand is a parameter, with its subscript applied.
type operand struct {
	name  string
	at    source.Span
	value env.Value
	set   env.Truth
	// items are the elements, if it stands for all of an array and does not join them.
	items  []script.Word
	isList bool
}

func unknownOperand(at source.Span) operand { return operand{at: at, value: env.Opaque(at)} }

func (s *shell) parameter(out []segment, p *syntax.ParamExp, inQuotes, assigned bool) []segment {
	result := segment{quoting: expanded}
	if inQuotes || s.dialect == zsh && p.Split != syntax.OptOn && s.option(wordSplit) == env.No {
		result = segment{quoting: quoted, vanishes: !inQuotes}
	}
	o := s.operand(p, inQuotes)
	if p.Exp != nil && p.Exp.Op <= syntax.AssignUnsetOrNull {
		chosen, decided := s.alternative(&o, p, inQuotes, assigned)
		if decided {
			if s.join(chosen).Empty() == env.Yes { // ${NAME:-} is still an expansion of NAME
				result.value = env.Value{}.Expanded(o.name, o.at)
			}
			return append(append(out, result), chosen...)
		}
	} else if p.Exp != nil || p.Repl != nil || p.Slice != nil || p.Length || len(p.Modifiers) > 0 {
		value, known := s.transform(o, p)
		if !known {
			result.value, result.many = env.Opaque(o.at), o.isList
			return append(out, result)
		}
		o.value, o.isList = value, false
	}
	if !o.isList {
		result.value = script.Expansion(o.value, o.name, o.at, s.assigning)
		return append(out, result)
	}
	for i, item := range o.items {
		if i > 0 {
			out = append(out, segment{quoting: boundary})
		}
		result.value, result.many = script.Expansion(item.Value, o.name, o.at, s.assigning), item.Many
		out = append(out, result)
	}
	return out
}

func (s *shell) operand(p *syntax.ParamExp, inQuotes bool) operand {
	at := s.span(p)
	if p.Flags != nil || p.NestedParam != nil {
		return s.zshOperand(p)
	}
	if p.Param == nil || p.Names != 0 || p.Width || p.IsSet || p.GlobSubst == syntax.OptOn || p.RcExpand == syntax.OptOn {
		return unknownOperand(at)
	}
	name, subscript := p.Param.Value, ""
	if word, ok := p.Index.(*syntax.Word); ok {
		subscript = plain(word)
	}
	if p.Excl {
		var known bool
		name, known = s.lookup(name, at, true).Value.Known()
		if !known || !env.IsName(name) || p.Index != nil {
			return operand{at: at, value: env.Opaque(at), isList: p.Index != nil, items: []script.Word{{Value: env.Opaque(at), Many: true}}}
		}
	}
	variable := s.lookup(name, at, p.Exp != nil)
	if s.parameterMistake(p, variable) || variable.Array && name != "@" && s.option(kshArrays) != env.No {
		return unknownOperand(at)
	}
	if name == "ORIGIN" && variable.Set != env.Yes && p.Exp == nil && !s.code.has(script.Assigned, name) {
		s.lostOrigin = true
		variable.Value = linkage.Lose("the shell", "", s.code.inHost(s.own(p)))
	}
	switch {
	case name == "@" || name == "*":
		subscript = name
	case p.Index == nil && s.dialect == zsh && variable.Array:
		subscript = "*"
	case p.Index == nil:
		return operand{name: name, at: at, value: variable.Value, set: variable.Set}
	}
	if subscript == "@" || subscript == "*" {
		if s.dialect == zsh && !variable.Array {
			variable = env.Variable{Array: true}
		}
		return s.listOperand(name, at, variable, subscript == "*" && inQuotes && !p.Length)
	}
	index := s.arithmetic(p.Index)
	if s.dialect == zsh {
		index.known = index.known && index.value > 0 && variable.Array
		index.value--
	}
	if !index.known || index.value < 0 || variable.Frozen && variable.Items == nil {
		return unknownOperand(at)
	}
	element := elementOf(variable, int(index.value))
	return operand{name: name, at: at, value: element.Value, set: element.Set}
}

func (s *shell) listOperand(name string, at source.Span, variable env.Variable, joined bool) operand {
	o := operand{name: name, at: at, set: variable.Set, items: elements(variable, at), isList: !joined}
	separator, known := s.separators().Known()
	o.value = env.Join(scan.Values(o.items), separator[:min(len(separator), 1)])
	if !known || variable.More || variable.Array && variable.Items == nil {
		o.value = env.Opaque(at)
	}
	return o
}

func elementOf(variable env.Variable, index int) env.Variable {
	items := elements(variable, source.Span{})
	switch {
	case len(items) > 0 && items[min(index, len(items)-1)].Many:
		return env.Variable{Value: env.Opaque(source.Span{})}
	case index < len(items):
		return env.Variable{Value: items[index].Value, Set: env.Yes}
	}
	return env.Variable{Set: env.No}
}

// alternative handles ${x:-word} and its kin. It returns the word if that is
// surely chosen, and otherwise leaves the result in the operand.
func (s *shell) alternative(o *operand, p *syntax.ParamExp, inQuotes, assigned bool) (chosen []segment, decided bool) {
	op, present := p.Exp.Op, o.set
	if op == syntax.AlternateUnsetOrNull || op == syntax.DefaultUnsetOrNull || op == syntax.ErrorUnsetOrNull || op == syntax.AssignUnsetOrNull {
		present = o.value.Empty().Not()
	}
	useWord, kept := present.Not(), o.value
	if op == syntax.AlternateUnset || op == syntax.AlternateUnsetOrNull {
		useWord, kept, o.isList = present, nil, false
	}
	o.value = kept
	if useWord == env.No {
		return nil, false
	}
	if op == syntax.ErrorUnset || op == syntax.ErrorUnsetOrNull {
		o.value = kept.Doubted(o.at)
		return nil, false
	}
	text := expanded
	if inQuotes {
		text = quoted
	} else if s.dialect == zsh {
		text = bare
	}
	s.branch(useWord, o.at, func() env.Truth {
		if p.Exp.Word != nil {
			chosen = s.segments(nil, p.Exp.Word.Parts, text, assigned)
		}
		if op == syntax.AssignUnset || op == syntax.AssignUnsetOrNull {
			s.set(o.name, s.join(chosen), o.at)
		}
		return env.Yes
	}, nil)
	if useWord == env.Yes {
		return chosen, true
	}
	// ${LIST:+:$LIST} adds whole entries or none, which keeps the entry beside it known.
	word := s.join(chosen)
	o.value = env.Either(word, kept, o.at)
	if kept == nil && len(o.value) == 1 && (strings.HasPrefix(word.String(), ":") || strings.HasSuffix(word.String(), ":")) {
		o.value = env.Value{o.value[0]}
		o.value[0].Kind = env.Gap
	}
	o.items = []script.Word{{Value: o.value, Many: true}}
	return nil, false
}

// transform applies an operator that needs the whole value.
func (s *shell) transform(o operand, p *syntax.ParamExp) (env.Value, bool) {
	text, known := o.value.Known()
	ascii := utf8.RuneCountInString(text) == len(text)
	switch {
	case p.Length && o.isList:
		return count(o.items, o.at), p.Exp == nil
	case o.isList:
		return nil, false
	case p.Length:
		return env.Computed(strconv.Itoa(len(text)), o.at), known && ascii && p.Exp == nil
	case len(p.Modifiers) > 0:
		return s.modifiers(o.value, p)
	case p.Slice != nil:
		from, to, ok := s.sliceBounds(p.Slice, len(text))
		return o.value.Slice(from, to), ok && known && ascii
	case p.Repl != nil:
		pattern, ok := s.pattern(p.Repl.Orig)
		value, replaced := replace(o.value, pattern, s.value(p.Repl.With), p.Repl.All)
		return value, ok && replaced && (p.Repl.With == nil || !strings.ContainsAny(s.text(p.Repl.With), `\~'`))
	}
	switch op := p.Exp.Op; op {
	case syntax.RemSmallPrefix, syntax.RemLargePrefix, syntax.RemSmallSuffix, syntax.RemLargeSuffix:
		pattern, ok := s.pattern(p.Exp.Word)
		if ok && (ascii || !strings.ContainsAny(pattern, "?[")) {
			return trim(o.value, pattern, op)
		}
	case syntax.LowerAll:
		return env.Computed(strings.ToLower(text), o.at), known && ascii && p.Exp.Word == nil
	case syntax.UpperAll:
		return env.Computed(strings.ToUpper(text), o.at), known && ascii && p.Exp.Word == nil
	}
	return nil, false
}

func count(items []script.Word, at source.Span) env.Value {
	if slices.ContainsFunc(items, scan.IsMany) {
		return env.Opaque(at)
	}
	return env.Computed(strconv.Itoa(len(items)), at)
}

func (s *shell) sliceBounds(slice *syntax.Slice, size int) (from, to int, known bool) {
	offset, length := number{known: true}, number{int64(size), true}
	if slice.Offset != nil {
		offset = s.arithmetic(slice.Offset)
	}
	if slice.Length != nil {
		length = s.arithmetic(slice.Length)
	}
	from = int(offset.value)
	if from < 0 {
		from += size
	}
	to = from + int(min(length.value, int64(size)))
	if length.value < 0 {
		to = size + int(length.value)
	}
	return from, to, offset.known && length.known && from >= 0 && from <= to
}
