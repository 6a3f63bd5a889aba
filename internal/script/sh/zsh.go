package sh

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"ldlens/internal/env"
	"ldlens/internal/script"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

// isTiedArray reports whether a name is zsh's array form of a search path.
func (s *shell) isTiedArray(name string) bool {
	return s.dialect == zsh && (name == "path" || name == "manpath" || name == "fpath" || name == "cdpath")
}

func (s *shell) tiedArray(name string, at source.Span) env.Variable {
	scalar := strings.ToUpper(name)
	var items []script.Word
	for _, entry := range s.Lookup(scalar, at, false).Value.Entries() {
		_, known := entry.Known()
		items = append(items, script.Word{Value: entry.Value, Many: !known})
	}
	return s.arrayOf(items)
}

// tiedScalarMistake handles path=word. That is right for a search path, and a disaster for a file's name.
func (s *shell) tiedScalarMistake(a *env.Assignment, scope script.Scope) {
	name := a.Name
	a.Name = strings.ToUpper(name)
	text := strings.ReplaceAll(a.ValueSpan.Text(), "${", "$")
	switch {
	case name != "path" || strings.Contains(text, "$PATH"):
	case strings.Contains(text, "$path"):
		if strings.Contains(text, ":$path") || strings.Contains(text, "$path:/") {
			s.Evaluator.Mistake(script.Mistake{
				Rule: "zsh-tied-path", Span: a.NameSpan, Title: "Use PATH", Choice: true,
				Edits:   append(a.NameSpan.Replace("PATH"), a.ValueSpan.Replace(strings.Replace(a.ValueSpan.Text(), "$path", "$PATH", 1))...),
				Message: "in zsh, path is an array, so its entries are joined by spaces here and commands are no longer found: use PATH",
			})
		}
	default:
		weight := script.Likely
		if scope == script.Local && !s.startsProgramAfter(a.Span) {
			weight = script.Remark
		}
		s.Mistake(script.Mistake{
			Rule: "zsh-tied-path", Weight: weight, Span: a.NameSpan,
			Message: fmt.Sprintf("in zsh, %s is tied to %s, so this replaces the search path and commands are no longer found: use another name", name, a.Name),
		})
	}
	s.Forget(a.Name, a.Span)
}

// unique drops the repeats in a search path, as typeset -U does.
func unique(value env.Value) env.Value {
	if _, known := value.Known(); !known {
		return value.Doubted(value.Span())
	}
	var out env.Value
	var seen []string
	for _, entry := range value.Entries() {
		if text := entry.String(); !slices.Contains(seen, text) {
			out, seen = env.Concat(out, entry.Before(), entry.Value), append(seen, text)
		}
	}
	return out
}

// zshOperand handles a nested expansion, and the flag by which a file finds itself: ${(%):-%x}.
func (s *shell) zshOperand(p *syntax.ParamExp) operand {
	at := s.span(p)
	if inner, ok := p.NestedParam.(*syntax.ParamExp); ok && p.Flags == nil && p.Index == nil {
		if segments := s.parameter(nil, inner, false, false); !slices.ContainsFunc(segments, func(seg segment) bool { return seg.many || seg.quoting == boundary }) {
			return operand{at: at, value: s.join(segments), set: env.Maybe}
		}
	}
	if text := s.text(p); text == "${(%):-%x}" || text == "${(%):-%N}" && (s.frame == nil || s.frame.function == nil) {
		if s.sourced.Empty() == env.No {
			return operand{at: at, value: s.sourced, set: env.Yes}
		}
	}
	// A default after flags is transformed by them, so it must not be chosen.
	return operand{at: at, value: env.Opaque(at), isList: true, items: []script.Word{{Value: env.Opaque(at), Many: true}}}
}

func (s *shell) modifiers(value env.Value, p *syntax.ParamExp) (env.Value, bool) {
	for _, modifier := range p.Modifiers {
		if len(modifier.Value) != 1 {
			return nil, false
		}
		value = s.modify(value, modifier.Value[0], s.span(p))
	}
	return value, true
}

// shortModifiers applies the modifiers after an unbraced expansion, as in $0:A:h,
// which the parser leaves as text. It returns how much of that text they take.
func (s *shell) shortModifiers(value env.Value, p *syntax.ParamExp, next syntax.WordPart) (env.Value, int) {
	if _, ok := next.(*syntax.Lit); !ok {
		return value, 0
	}
	text, taken := s.text(next), 0
	for ; len(text) >= taken+2 && text[taken] == ':' && strings.IndexByte("aAcehlPqQrstugfFwW&", text[taken+1]) >= 0; taken += 2 {
		value = s.modify(value, text[taken+1], s.span(p))
	}
	return value, taken
}

func (s *shell) modify(value env.Value, modifier byte, at source.Span) env.Value {
	text, known := value.Known()
	absolute, rooted := s.Absolute(value)
	switch {
	case !known || text == "" || strings.Contains(text, "//"):
	case modifier == 'h':
		return scan.Dirname(value, at)
	case modifier == 't' && !strings.HasSuffix(text, "/"):
		return env.Computed(path.Base(text), at)
	case modifier == 'a' && rooted:
		return env.Computed(path.Clean(absolute), at)
	case modifier == 'A' && rooted && s.View.Stat(path.Clean(absolute)).Exists():
		return env.Computed(s.View.RealPath(path.Clean(absolute)), at)
	case modifier == 'P' && rooted && s.View.Stat(absolute).Exists():
		return env.Computed(s.View.RealPath(absolute), at)
	}
	return env.Opaque(at)
}
