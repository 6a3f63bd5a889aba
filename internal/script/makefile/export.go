package makefile

import (
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/script"
	"ldlens/internal/script/block"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

var syntax = &env.Syntax{
	Reader: "make", Separator: ":",
	Quote: scan.Unquoted,
	Expand: func(a *env.Assignment, at source.Span, name string) []source.Edit {
		if strings.HasSuffix(at.Lead(), "$") {
			at.Start--
		}
		return referring(a, name, at.Replace("$("+name+")"))
	},
	Guard: func(_ *env.Assignment, at source.Span, name string) []source.Edit {
		return at.Replace("$(if $(" + name + ")," + at.Text() + ")")
	},
	KeepOld: func(a *env.Assignment) []source.Edit {
		return referring(a, a.Name, scan.Trim(a.ValueSpan).After().Replace(":$("+a.Name+")"))
	},
	Export: func(a *env.Assignment) []source.Edit { return a.NameSpan.Before().Replace("export ") },
}

// referring completes some edits that make an assignment refer to a variable. If that is its own, it needs := too.
// It returns nil if := would change more, as it does in place of += or ?=.
func referring(a *env.Assignment, name string, edits []source.Edit) []source.Edit {
	_, operator, _ := cutOperator(a.Span)
	switch {
	case name != a.Name || strings.HasSuffix(operator.Text(), ":="):
		return edits
	case operator.Text() != "=" || usesLaterVariable(a):
		return nil
	}
	return append(operator.Replace(":="), edits...)
}

// usesLaterVariable reports whether a value refers to another variable that the makefile sets further down.
func usesLaterVariable(a *env.Assignment) bool {
	type lastSettingKey struct{}
	lastSetting := source.Derive(a.Span.File, lastSettingKey{}, func() map[string]int {
		starts := map[string]int{}
		for s := range block.Walk(parse(a.Span.File)) {
			before, operator, _ := cutOperator(s.Span)
			if words := strings.Fields(before.Text()); len(words) > 0 && strings.HasSuffix(operator.Text(), "=") {
				name := words[len(words)-1] // after any export or override
				starts[name] = max(starts[name], s.Span.Start)
			}
		}
		return starts
	})
	return slices.ContainsFunc(referencesIn(a.ValueSpan), func(name string) bool { return name != a.Name && lastSetting[name] > a.Span.Start })
}

// referencesIn returns the names in the $(…) and ${…} of some text.
func referencesIn(text source.Span) (names []string) {
	for c := scan.Over(text); !c.Done(); {
		c.Through("$")
		if !c.Accept("$") && c.While("({").Len() > 0 {
			names = append(names, c.Name().Text())
		}
	}
	return names
}

// exportAbove gives the recipes a folder in a search path, by a setting above a rule.
func exportAbove(rule source.Span, name, folder string) []source.Edit {
	old := "$(if $(" + name + "),:$(" + name + "))"
	if name == "PATH" {
		old = ":$(PATH)"
	}
	if !scan.Plain(folder) {
		return nil
	}
	return scan.InsertLine(rule, "export "+name+" := "+folder+old)
}

// export puts variables into the environment of the recipes, as they are once everything has been read.
func (m *maker) export() {
	for _, name := range slices.Clone(m.names) {
		m.exportOne(name)
	}
}

func (m *maker) exportOne(name string) {
	variable := m.variable(name)
	if m.exportAll {
		variable.Exported = env.Yes
	}
	// A loader's variable that is neither exported nor used is left for the rule about that.
	forgotten := env.About(name).System != "" && variable.By != nil && !refersTo(variable.By.Span.File, name)
	if !env.IsName(name) || variable.Exported == env.No && !forgotten || variable.Exported == env.Maybe && !scan.WellKnown(name) {
		return
	}
	at := source.Span{}
	if variable.By != nil {
		at = variable.By.Span
	}
	m.assigning = name
	value := m.value(name, at)
	m.assigning = ""
	if m.variable(name).By == nil || variable.Exported == env.Maybe || m.evaluates || m.reportQuotes(variable.By, value) {
		m.Env = m.Env.With(name, env.Variable{Value: value.Doubted(at), Exported: variable.Exported})
		return
	}
	a := *variable.By
	a.Value = value
	m.Assign(script.Setting{Assignment: &a, Export: variable.Exported == env.Yes})
}

type referenceKey struct{ name string }

// refersTo reports whether a makefile expands a variable anywhere outside its comments.
func refersTo(file *source.File, name string) bool {
	return source.Derive(file, referenceKey{name}, func() bool {
		for s := range block.Walk(parse(file)) {
			if slices.Contains(referencesIn(s.Span.Union(scan.Cover(s.Words))), name) {
				return true
			}
		}
		return false
	})
}

func (m *maker) reportQuotes(a *env.Assignment, value env.Value) bool {
	written := scan.Trim(a.ValueSpan)
	text := written.Text()
	if !env.About(a.Name).IsList() || !strings.ContainsAny(value.String(), `"'`) || len(text) < 2 || !scan.Over(written).At(`"'`) {
		return false
	}
	mistake := script.Mistake{Rule: "literal-quotes", Span: written, Message: "make has no quoting, so the quotes become part of " + a.Name}
	if strings.Count(text, text[:1]) == 2 {
		mistake.Title, mistake.Edits = "Remove the quotes", written.Replace(strings.ReplaceAll(text, text[:1], ""))
	}
	m.Mistake(mistake)
	return true
}
