package sh

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"ldlens/internal/env"
	"ldlens/internal/script"
	"ldlens/internal/source"
)

// A declarer is export, local, declare, typeset or readonly, with its options.
type declarer struct {
	keyword, on, off string
}

func (d declarer) has(options string) bool { return strings.ContainsAny(d.on, options) }

func (d declarer) exports() bool { return d.keyword == "export" && !d.has("n") || d.has("x") }

func (d declarer) mayBeLocal() bool {
	return d.keyword == "local" || (d.keyword == "declare" || d.keyword == "typeset") && !d.has("g")
}

// takeOption reports whether the text is an option.
func (d *declarer) takeOption(text string) bool {
	switch {
	case strings.HasPrefix(text, "-"):
		d.on += text[1:]
	case strings.HasPrefix(text, "+"):
		d.off += text[1:]
	default:
		return false
	}
	return true
}

func (s *shell) declaration(c *syntax.DeclClause) env.Truth {
	if s.declarationMistake(c) {
		return env.Maybe
	}
	d := declarer{keyword: c.Variant.Value}
	// All the words are expanded before any is assigned: export A=1 B=$A does not see the new A.
	var steps []func()
	for _, arg := range c.Args {
		whole := s.span(c.Variant).Union(s.span(arg))
		switch {
		case arg.Name == nil && d.takeOption(plain(arg.Value)):
		case d.has("fFp"):
			s.print(env.Opaque(whole))
			return env.Maybe
		case arg.Name == nil:
			for _, word := range s.appendFields(nil, arg.Value) {
				steps = append(steps, func() { s.declareWord(d, word) })
			}
		case arg.Naked:
			steps = append(steps, func() { s.declare(d, arg.Name.Value, whole, nil) })
		default:
			store := s.evaluateAssign(arg, whole, s.scopeOf(d), d.exports())
			steps = append(steps, func() { s.declare(d, arg.Name.Value, whole, store) })
		}
	}
	for _, step := range steps {
		step()
	}
	return env.Yes
}

func (s *shell) scopeOf(d declarer) script.Scope {
	if d.mayBeLocal() && s.frame != nil && s.frame.function != nil {
		return script.Local
	}
	return script.Global
}

// declareWord handles an argument that is known only once expanded, as in export "A=$B".
func (s *shell) declareWord(d declarer, word script.Word) {
	name, _, assigns := strings.Cut(word.Value.String(), "=")
	switch {
	case !env.IsName(name):
		if _, known := word.Text(); !known {
			s.Opaque(word.Span)
		}
	case assigns:
		a := script.ParseAssignment(word, s.scalarSyntax())
		s.declare(d, name, word.Span, func() { s.store(a, s.scopeOf(d), d.exports()) })
	default:
		s.declare(d, name, word.Span, nil)
	}
}

// declare applies a declarer to one variable. Store, if not nil, assigns its value.
func (s *shell) declare(d declarer, name string, at source.Span, store func()) {
	if s.isTiedArray(name) && !d.has("h") {
		name = strings.ToUpper(name)
		if d.keyword == "local" && store == nil {
			s.makeLocal(name)
			s.Forget(name, at)
			return
		}
	}
	if d.has("U") && s.dialect == zsh {
		s.setOption(uniqueEntries(name), env.Yes)
		if variable := s.Env.Get(name); store == nil && variable.Set == env.Yes {
			variable.Value = unique(variable.Value)
			s.Env = s.Env.With(name, variable)
		}
	}
	// In zsh, -x makes a variable global.
	if d.mayBeLocal() && (s.dialect != zsh || !d.has("x") || d.keyword == "local") && s.makeLocal(name) {
		s.startLocal(name, at, store != nil)
	}
	if store != nil {
		store()
	}
	s.applyAttributes(d, name, at)
}

// startLocal gives a new local variable the value that its shell starts it with.
func (s *shell) startLocal(name string, at source.Span, assigned bool) {
	old := s.Env.Get(name)
	local := env.Variable{Set: env.No, Exported: old.Exported}
	switch {
	case s.dialect == zsh:
		local = env.Variable{Set: env.Yes, Exported: env.No}
	case !assigned && (s.dialect != bash || old.Set != env.No && old.Exported != env.No):
		// dash keeps the value, and so does bash if it came from NAME=VALUE before the call.
		local = old.Doubted(at)
	}
	s.Env = s.Env.With(name, local)
}

func (s *shell) applyAttributes(d declarer, name string, at source.Span) {
	variable := s.Env.Get(name)
	if d.keyword == "export" && d.on+d.off == "" && variable.Set == env.Yes && variable.Exported == env.Yes {
		return
	}
	switch {
	case d.has("n") && d.keyword != "export":
		// A reference: either name may now change the other.
		target, known := variable.Value.Known()
		if !known || !env.IsName(target) {
			s.Opaque(at)
		} else {
			s.freeze(target, at)
		}
		s.freeze(name, at)
		return
	case d.has("iluAETFLRZ"):
		s.freeze(name, at)
		variable = s.Env.Get(name)
	case d.has("a") && variable.Set == env.No:
		variable = s.arrayOf(nil)
	}
	switch {
	case d.exports():
		variable.Exported = env.Yes
		if s.dialect == zsh && variable.Set == env.No && !variable.Array {
			variable.Set = env.Maybe
		}
	case d.keyword == "export" || strings.Contains(d.off, "x"):
		variable.Exported = env.No
	}
	variable.Frozen = variable.Frozen || d.keyword == "readonly" || d.has("r")
	s.Env = s.Env.With(name, variable)
}

// freeze makes a variable unknown from now on.
func (s *shell) freeze(name string, at source.Span) {
	variable := s.Env.Get(name).Doubted(at)
	variable.Frozen = true
	s.Env = s.Env.With(name, variable)
}
