// Package makefile is the front end for GNU make's files.
//
// A makefile is taken to be run with no variables on the command line, so that
// ?= gives its default. Any other variable that it does not set is unknown.
package makefile

import (
	"path"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/script"
	"ldlens/internal/script/block"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

// Format is a makefile.
var Format = &script.Format{Name: "Makefile", Patterns: []string{"Makefile", "makefile", "GNUmakefile", "*.mk", "make.inc"}, Comment: "#", Run: run}

type maker struct {
	block.Runner
	start     env.Env
	doubted   env.Env  // as the last file that could not be read left it
	names     []string // of the variables that have been set, in order
	bound     map[string]env.Value
	expanding map[string]bool
	used      map[string]bool
	assigning string
	// undecided are the settings of linker flags that may or may not have been made.
	undecided []*env.Assignment
	lost      []env.Value // each $ORIGIN that make has taken for a variable
	rules
	exportAll bool
	inRecipe  bool
	fragment  bool // some other makefile includes this one
	// unread means that an included file could not be read, and evaluates that $(eval) was passed over.
	unread, evaluates bool
}

func run(e *script.Evaluator, file *source.File) {
	// A generated makefile is not where anything is mended.
	if head := strings.ToLower(file.Line(1).Text() + file.Line(2).Text() + file.Line(3).Text()); strings.Contains(head, "generated") {
		return
	}
	m := &maker{Runner: block.Runner{Evaluator: e}, start: e.Env, expanding: map[string]bool{}, used: map[string]bool{}}
	m.Do, m.targets, m.specific = m.do, map[string]*rule{}, map[string][]source.Span{}
	if strings.Contains(path.Base(file.Path), ".") {
		e.Dir, e.Conditional, m.fragment = "", true, true
	}
	e.Raise(script.Ran)
	m.read(file, path.Base(file.Path))
	if !e.Dead {
		m.export()
		m.build()
	}
}

func (m *maker) read(file *source.File, name string) {
	earlier, _ := m.Env.Lookup(key("MAKEFILE_LIST"))
	scan.Store(m.Evaluator, key("MAKEFILE_LIST"), env.Concat(earlier.Value, env.Text(" "+name)), file.Span(0, 0))
	m.List(parse(file))
}

func (m *maker) do(s *block.Statement) env.Truth {
	switch s.Keyword {
	case recipeLine:
		m.addRecipe(s.Span)
	case "ifeq", "ifneq", "ifdef", "ifndef":
		m.Choose(s, m.holds, func(arm *block.Statement) { m.List(arm.Body) })
	case "include", "-include", "sinclude":
		m.include(s.Words[0], s.Keyword != "include")
	case "define":
		name, operator, _ := cutOperator(s.Words[0])
		body := s.Words[1]
		if !body.Valid() {
			body = s.Span.After()
		}
		m.assign(&env.Assignment{Span: s.Span, NameSpan: name, ValueSpan: body}, operator.Text())
	case "undefine":
		m.Env = m.Env.With(key(s.Words[0].Text()), env.Variable{Set: env.No, Exported: env.No})
	case otherLine:
		m.line(s.Span)
	}
	return env.Maybe
}

func (m *maker) holds(arm *block.Statement) env.Truth {
	keyword, c := arm.Keyword, scan.Over(arm.Words[0])
	if keyword == "else" {
		keyword = c.Name().Text()
		c.While(scan.Blanks)
	}
	holds := env.Maybe
	switch {
	case keyword == "":
		return env.Yes
	case strings.HasSuffix(keyword, "def"):
		if name, known := m.expand(c.Span).Known(); known {
			holds = m.variable(name).Value.Empty().Not()
		}
	case c.At("("):
		inner, _ := c.Bracketed(')', false)
		if sides := arguments(inner, 2); len(sides) == 2 {
			holds = scan.Equal(m.expand(scan.Trim(sides[0])), m.expand(scan.Trim(sides[1])))
		}
	case c.At(`"'`):
		left := c.Through(c.Take(1).Text())
		c.While(scan.Blanks)
		holds = scan.Equal(m.expand(left), m.expand(c.Through(c.Take(1).Text())))
	}
	if strings.HasPrefix(keyword, "ifn") {
		return holds.Not()
	}
	return holds
}

func (m *maker) include(text source.Span, optional bool) {
	files, all := names(m.expand(text))
	for _, name := range files {
		if strings.HasSuffix(name, ".d") || strings.HasSuffix(name, ".Po") {
			continue // the compiler's list of headers
		}
		absolute, known := m.Absolute(env.Text(name))
		if file, err := m.View.Text(absolute); known && err == nil {
			m.Enter(file, text, func() { m.read(file, name) })
		} else if !optional || strings.Contains(name, "*") {
			all, optional = false, false
		}
	}
	if !all && !optional {
		m.unread = true
		for _, changed := range m.Env.Changed(m.doubted) {
			if strings.HasPrefix(changed, key("")) {
				m.Env = m.Env.With(changed, m.Env.Get(changed).Doubted(text))
			}
		}
		m.doubted = m.Env
	}
}

func (m *maker) line(line source.Span) {
	before, operator, after := cutOperator(line)
	if strings.HasSuffix(operator.Text(), ":") {
		m.rule(line, before, after)
		return
	}
	c, exported := scan.Over(before), env.Maybe
	for {
		word := scan.Over(c.Span).Until(scan.Blanks).Text()
		if word != "export" && word != "unexport" && word != "override" && word != "private" || word == c.Text() && operator.Len() > 0 {
			break
		}
		if strings.HasSuffix(word, "export") {
			exported = env.Is(word == "export")
		}
		c.Accept(word)
		c.While(scan.Blanks)
	}
	listed, _ := names(m.expand(c.Span))
	if operator.Len() > 0 {
		m.assign(&env.Assignment{Span: line, NameSpan: c.Span, ValueSpan: after}, operator.Text())
	} else if exported != env.Maybe && c.Done() {
		m.exportAll = exported == env.Yes
	}
	for _, name := range listed {
		if variable := m.variable(name); exported != env.Maybe {
			variable.Exported = exported
			m.store(name, variable)
		}
	}
}

func (m *maker) store(name string, variable env.Variable) {
	if _, seen := m.Env.Lookup(key(name)); !seen {
		m.names = append(m.names, name)
	}
	m.Env = m.Env.With(key(name), variable)
}

func (m *maker) assign(a *env.Assignment, operator string) {
	name, known := m.expand(a.NameSpan).Known()
	if !known {
		return
	}
	a.Name, a.Syntax = name, syntax
	old := m.variable(name)
	_, seen := m.Env.Lookup(key(name))
	value := env.Value{{Text: a.ValueSpan.Text(), Origin: a.ValueSpan, Var: deferred}}
	if operator == "+=" && seen && len(old.Value) > 0 && old.Value[0].Var != deferred && old.Value[0].Kind == env.Known || strings.HasPrefix(operator, ":") {
		m.assigning = name
		value = append(env.Text(""), m.expand(a.ValueSpan)...)
		m.assigning = ""
	}
	switch {
	case operator == "?=" && old.Set == env.Yes:
		return
	case operator == "?=" && (seen && old.Set == env.Maybe || m.unread):
		value = env.Opaque(a.ValueSpan)
	case operator == "!=":
		value = m.shell(m.expand(a.ValueSpan), a.ValueSpan)
	case operator == "+=" && old.Value.Empty() != env.Yes && (seen || old.Set == env.Yes || m.unread):
		value = env.Concat(old.Value, env.Text(" "), value)
	}
	if m.Conditional && strings.Contains(a.ValueSpan.Text(), "-rpath") {
		m.undecided = append(m.undecided, a)
	}
	m.store(name, env.Variable{Value: m.Bounded(value, a.Span), Set: env.Yes, Exported: old.Exported, By: a})
}
