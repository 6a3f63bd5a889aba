package makefile

import (
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/script"
	"ldlens/internal/script/linkage"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

// deferred marks a piece of a variable that is source text, to be expanded at each use.
const deferred = "deferred text"

func key(name string) string { return "make " + name }

var defaults = map[string]env.Value{
	"CC": env.Text("cc"), "CXX": env.Text("g++"), "FC": env.Text("f77"), "LD": env.Text("ld"), "AR": env.Text("ar"), "RM": env.Text("rm -f"),
	"MAKE": env.Text("make"), "SHELL": env.Text("/bin/sh"), ".SHELLFLAGS": env.Text("-c"),
}

// isOptional reports whether a variable is one that makefiles leave for the user, who by default does not set it.
func isOptional(name string) bool {
	return strings.HasSuffix(name, "FLAGS") && name != "MAKEFLAGS" || strings.HasSuffix(name, "LIBS") ||
		slices.Contains([]string{"OS", "DESTDIR", "CROSS_COMPILE", "TARGET_ARCH", "LOADLIBES", "EXEEXT"}, name)
}

// variable returns a variable as it is stored, from the makefile or else from outside it.
func (m *maker) variable(name string) env.Variable {
	if variable, seen := m.Env.Lookup(key(name)); seen {
		return variable
	}
	if m.configured != nil && !m.unread {
		return m.configured.variable(name)
	}
	outer, seen := m.start.Lookup(name)
	switch {
	case m.unread:
		return env.Variable{Value: env.Opaque(source.Span{})}
	case (name == "CURDIR" || name == "PWD") && m.Dir != "":
		return env.Variable{Value: env.Text(m.Dir), Set: env.Yes, Exported: env.No}
	case seen && name != "SHELL" && name != "PWD":
		return outer
	case defaults[name] != nil:
		return env.Variable{Value: defaults[name], Set: env.Yes, Exported: env.No}
	case isOptional(name):
		return env.Variable{Set: env.No, Exported: env.No}
	}
	variable := m.start.Get(name)
	if variable.Set == env.Maybe {
		variable.Value, variable.Exported = env.Value(nil).Doubted(source.Span{}), env.No
	}
	return variable
}

// value returns what a variable expands to.
func (m *maker) value(name string, at source.Span) (value env.Value) {
	if bound, isBound := m.binding(name); isBound {
		return bound
	}
	variable := m.variable(name)
	if m.expanding[name] {
		m.reportRecursion(name, variable, at)
		return env.Opaque(at)
	}
	m.expanding[name], m.used[name] = true, true
	defer delete(m.expanding, name)
	switch {
	case len(variable.Value) != 1:
	case variable.Value[0].Var == deferred:
		return m.expand(variable.Value[0].Origin)
	default:
		return slices.Clip(variable.Value)
	}
	for _, piece := range variable.Value {
		if piece.Var == deferred {
			value = append(value, m.expand(piece.Origin)...)
		} else {
			value = append(value, piece)
		}
	}
	return m.Bounded(value, at)
}

func (m *maker) reportRecursion(name string, variable env.Variable, at source.Span) {
	by := variable.By
	if by == nil || !by.ValueSpan.Contains(at) || !env.About(name).IsList() {
		return
	}
	_, operator, _ := cutOperator(by.Span)
	// += expands at once what it adds to a variable that := has set, as a file that is not seen may have.
	appendsLazily := operator.Text() == "+=" && variable.Value[0].Kind == env.Known && !m.fragment && !m.evaluates
	if operator.Text() != "=" && !appendsLazily {
		return
	}
	mistake := script.Mistake{
		Rule: "recursive-variable", Span: at, Title: "Assign with :=", Choice: appendsLazily,
		Message: "make stops here: with " + operator.Text() + ", " + name + " is expanded at each use, and so refers to itself for ever",
	}
	if !usesLaterVariable(by) {
		mistake.Edits = operator.Replace(":=")
	}
	m.Mistake(mistake)
	m.store(name, variable.Doubted(at))
}

// expandRecipe is expand for a line of a recipe, whose continuations make leaves to the shell, less one tab.
func (m *maker) expandRecipe(line source.Span) (value env.Value) {
	if !strings.Contains(line.Text(), "\n") {
		return m.expand(line)
	}
	for c := scan.Over(line); !c.Done(); {
		start := c.Start
		for c.Until(`$\`); !c.Done() && !scan.Over(c.Span).Continuation(); c.Until(`$\`) {
			skipEscaped(c)
		}
		value = append(value, m.expand(c.Since(start))...)
		start = c.Start
		if c.Continuation() {
			c.Accept("\t")
			value = append(value, env.Computed("\\\n", c.Since(start))...)
		}
	}
	return value
}

// expand returns source text with its references expanded.
func (m *maker) expand(text source.Span) (value env.Value) {
	if !m.Depth.Enter(m.Evaluator, text) {
		return env.Opaque(text)
	}
	defer m.Depth.Leave()
	isRecipe := m.inRecipe && len(m.expanding) == 0
	if references := strings.Count(text.Text(), "$"); references > 0 {
		value = make(env.Value, 0, min(2*references+1, scan.MaxItems))
	}
	for c := scan.Over(text); !c.Done() && len(value) <= scan.MaxItems; {
		plain := c.Until(`$\`)
		switch start := c.Start; {
		case c.Continuation():
			c.While(scan.Blanks)
			plain = plain.Slice(0, len(strings.TrimRight(plain.Text(), scan.Blanks)))
			value = append(scan.Append(value, plain), env.Computed(" ", c.Since(plain.End))...)
		case c.Accept("$$"), !isRecipe && c.Accept(`\#`):
			value = scan.Append(scan.Append(value, plain), c.Since(start+1))
		case c.At("$"):
			value = append(scan.Append(value, plain), m.reference(c)...)
		default:
			value = scan.Append(value, plain.Union(c.Take(1)))
		}
	}
	return m.Bounded(value, text)
}

func (m *maker) reference(c *scan.Cursor) env.Value {
	start := c.Take(1).Start
	if !c.At("({") {
		return m.letter(c, start)
	}
	inner, closed := c.Bracketed(closer(c.Peek()), false)
	at, head := c.Since(start), scan.Over(inner)
	written := outside(head, scan.Blanks+":")
	switch {
	case !closed:
		return env.Opaque(at)
	case head.At(scan.Blanks):
		head.While(scan.Blanks)
		return m.function(written.Text(), head.Span, at)
	case written.Text() == "ORIGIN" && m.variable("ORIGIN").Set != env.Yes && linkage.MentionsRpath(at):
		return m.loseOrigin("", at)
	}
	name, known := m.expand(written).Known()
	if !known {
		return env.Opaque(at)
	}
	value := script.Expansion(m.value(name, at), name, at, m.assigning)
	if from, to, found := scan.Cut(head.Span, "="); head.Accept(":") && found {
		pattern, replacement := m.expand(from.Slice(1, from.Len())), m.expand(to)
		if !strings.Contains(pattern.String(), "%") {
			pattern, replacement = env.Concat(env.Text("%"), pattern), env.Concat(env.Text("%"), replacement)
		}
		return textFunction("patsubst", []env.Value{pattern, replacement, value}, at)
	}
	return value
}

// letter expands a reference with no brackets, which takes only one letter for the name.
func (m *maker) letter(c *scan.Cursor, start int) env.Value {
	meant := scan.Over(c.Span).Name()
	name := c.Take(1).Text()
	if bound, isBound := m.binding(name); isBound {
		return bound.Expanded(name, c.Since(start))
	}
	if meant.Len() < 2 || m.variable(name).Set == env.Yes {
		return m.value(name, c.Since(start)).Expanded(name, c.Since(start))
	}
	at := c.File.Span(start, meant.End)
	c.Start = at.End
	if meant.Text() == "ORIGIN" {
		return m.loseOrigin("RIGIN", at)
	}
	if lead := at.Lead(); strings.Contains(lead, "PATH") && strings.Contains(lead, "=") && !strings.Contains(lead, "echo") || strings.Contains(lead, "-rpath") {
		mistake := scan.Rename("one-letter-variable", at, "$("+meant.Text()+")",
			"make reads "+at.Text()+" as $"+name+" and then "+meant.Text()[1:]+": a longer name needs brackets")
		if by := m.variable(meant.Text()).By; by != nil && by.ValueSpan.Contains(at) {
			mistake.Edits = referring(by, by.Name, mistake.Edits)
		}
		m.Mistake(mistake)
	}
	return env.Opaque(at)
}

func (m *maker) loseOrigin(left string, at source.Span) env.Value {
	lost := linkage.Lose("make", left, at)
	const maxLost = 100
	if len(m.lost) < maxLost && linkage.MentionsRpath(at) && !strings.Contains(at.Lead(), "echo") {
		m.lost = append(m.lost, lost)
	}
	return lost
}

// binding returns a variable that foreach, call or the present rule gives.
func (m *maker) binding(name string) (env.Value, bool) {
	if value, isBound := m.bound[name]; isBound || m.making == nil {
		return value, isBound
	}
	text, isAutomatic := m.making.automatic(name)
	if !isAutomatic {
		return nil, false
	}
	return env.Text(text), true
}

// with runs code while some variables have given values.
func (m *maker) with(bindings map[string]env.Value, body func()) {
	outer := m.bound
	for name, value := range outer {
		if _, hidden := bindings[name]; !hidden {
			bindings[name] = value
		}
	}
	m.bound = bindings
	body()
	m.bound = outer
}

// names returns the known words of a value, and whether that is all of them.
func names(value env.Value) (words []string, all bool) {
	all = true
	for _, field := range scan.Fields(value, scan.Space) {
		if word, known := field.Known(); known {
			words = append(words, word)
		} else {
			all = false
		}
	}
	return words, all
}
