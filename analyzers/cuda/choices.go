package cuda

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/diagnose"
	"ldlens/internal/env"
	"ldlens/internal/launch"
	"ldlens/internal/machine"
	"ldlens/internal/script"
	"ldlens/internal/source"
	"ldlens/internal/toolkit"
)

// A choice is one way in which the environment selects a toolkit.
type choice struct {
	variable string // "" for an nvcc that is named by its path
	env.Entry
	*toolkit.Toolkit
}

func (c choice) name() string {
	if c.variable == "" {
		return "the command"
	}
	return c.variable
}

func (c choice) described() string {
	if c.variable == "PATH" {
		return machine.Join(c.Value.String(), "nvcc") + ", of " + c.String()
	}
	return c.String()
}

// toolkitIn returns the toolkit with a compiler that a folder selects when a variable holds it, or nil.
func (s scene) toolkitIn(variable string, value env.Value) (t *toolkit.Toolkit) {
	folder, known := value.Known()
	switch {
	case !known || !path.IsAbs(folder):
	case variable == "PATH":
		if s.View.Stat(folder + "/nvcc").Executable() {
			t = toolkit.Of(s.View, folder+"/nvcc")
		}
	case variable == s.View.System().LibraryPath:
		t = toolkit.InFolder(s.View, folder)
	default:
		t = toolkit.At(s.View, folder)
	}
	if t == nil || t.Compiler == "" {
		return nil // a runtime that a package brings along is no choice of toolkit
	}
	return t
}

// along returns the toolkits on a variable, up to its first unknown entry.
func (s scene) along(variable string) (choices []choice) {
	value, _ := s.env.Passed(variable)
	for _, entry := range value.Entries() {
		if _, known := entry.Known(); !known {
			break
		}
		if t := s.toolkitIn(variable, entry.Value); t != nil {
			choices = append(choices, choice{variable, entry, t})
		}
	}
	return choices
}

func (s scene) compilesDirectly() bool { return s.launch != nil && s.launch.Name() == "nvcc" }

func (s scene) compiler() (choice, bool) {
	if !s.compilesDirectly() {
		choices := s.along("PATH")
		return append(choices, choice{})[0], choices != nil
	}
	c := choice{"PATH", s.launch.Entry, toolkit.Of(s.View, s.launch.Path)}
	if c.Value == nil {
		c.variable, c.Value = "", s.launch.Word().Value
	}
	return c, s.launch.Status == launch.Found && c.Toolkit != nil
}

// choices returns what the home variables, PATH and the library path select, in that order.
func (s scene) choices() (choices []choice) {
	compiler, compiles := s.compiler()
	for _, name := range toolkit.HomeVariables {
		// nvcc reads none of them, so one counts against it only if the script sets both.
		if homes := s.along(name); len(homes) == 1 && (!s.compilesDirectly() || compiler.variable != "" && s.wrote(homes[0].Span())) {
			choices = append(choices, homes[0])
		}
	}
	if compiles {
		choices = append(choices, compiler)
	}
	if libraries := s.along(s.View.System().LibraryPath); libraries != nil {
		// Only a library of the same name can hide the compiler's own.
		rival := slices.IndexFunc(libraries, func(c choice) bool {
			return choices != nil && path.Base(c.Runtime) == path.Base(choices[len(choices)-1].Runtime)
		})
		choices = append(choices, libraries[max(rival, 0)])
	}
	return choices
}

// blame returns the first of some choices that the script itself makes, or nowhere.
func (s scene) blame(choices []choice) source.Span {
	for _, c := range choices {
		if s.wrote(c.Span()) {
			return c.Span()
		}
	}
	return source.Span{}
}

// switchTo returns the fix that makes some choices select another toolkit.
// An entry that is built from another variable has no edit of its own, and follows that.
func (s scene) switchTo(t *toolkit.Toolkit, choices []choice) analysis.Fix {
	fix := analysis.Fix{Title: "Use " + t.String()}
	for _, c := range choices {
		folder := t.Root
		switch c.variable {
		case "":
			continue
		case "PATH":
			folder = t.Programs()
		case s.View.System().LibraryPath:
			folder = t.Libraries()
		}
		on := s.along(c.variable)
		later := slices.IndexFunc(on, func(other choice) bool { return other.Same(t) })
		switch {
		case folder == "":
		case s.wrote(c.Span()) && later > 0 && on[later].By() == c.By():
			fix.Edits = append(fix.Edits, on[later].MoveBefore(c.Entry)...)
		case s.wrote(c.Span()):
			fix.Edits = append(fix.Edits, c.Rewrite(folder)...)
		case later > 0 && s.wrote(on[later].Span()):
			fix.Edits = append(fix.Edits, prependInstead(on[later])...)
		case s.launch != nil && s.launch.Syntax.Prepend != nil && env.About(c.variable).IsList():
			fix.Edits = append(fix.Edits, s.launch.Syntax.Prepend(s.launch.Statement, c.variable, folder)...)
		}
	}
	return fix
}

// prependInstead turns PATH=$PATH:x into PATH=x:$PATH.
func prependInstead(c choice) []source.Edit {
	removal := c.Remove()
	if removal == nil {
		return nil
	}
	value := c.By().ValueSpan
	if strings.HasPrefix(value.Text(), `"`) {
		value = value.Slice(1, value.Len())
	}
	return append(value.Before().Replace(c.Span().Text()+c.By().Syntax.Separator), removal...)
}

// checkMixture reports choices that disagree, and returns whether there are any.
func (s scene) checkMixture(choices []choice) bool {
	choices = slices.DeleteFunc(slices.Clone(choices), func(c choice) bool { return c.Version.IsZero() })
	var usual, odd []choice
	for _, candidate := range choices {
		agrees := func(c choice) bool { return c.Version == candidate.Version }
		if agreeing := slices.DeleteFunc(slices.Clone(choices), func(c choice) bool { return !agrees(c) }); s.weight(agreeing) > s.weight(usual) {
			usual, odd = agreeing, slices.DeleteFunc(slices.Clone(choices), agrees)
		}
	}
	at := s.blame(slices.Concat(odd, usual))
	if len(odd) == 0 || !at.Valid() {
		return false
	}
	d := analysis.Diagnostic{
		Rule: mixedRule, Span: at,
		Message: fmt.Sprintf("builds will mix two toolkits: %s gives %s, but %s", odd[0].name(), odd[0].Toolkit, describe(usual)),
		Fixes:   []analysis.Fix{s.switchTo(usual[0].Toolkit, odd)},
	}
	d.Doubts = analysis.Unsure.If(!s.compilesDirectly() && s.onlyInherited(odd))
	for _, c := range choices {
		if c.Span() != at {
			d.Related = append(d.Related, analysis.Note{Span: c.Span(), Message: c.name() + " gives " + c.described()})
		}
	}
	s.report(odd[0].Root+usual[0].Root, d)
	return true
}

// checkHiddenCompiler reports a toolkit that the script adds to PATH behind another's nvcc, and returns whether there is one.
func (s scene) checkHiddenCompiler() bool {
	on := s.along("PATH")
	own := slices.IndexFunc(on, func(c choice) bool { return s.wrote(c.Span()) })
	isNamedByPath := s.compilesDirectly() && s.launch.Entry.Value == nil
	if own <= 0 || isNamedByPath {
		return false
	}
	if on[0].Same(on[own].Toolkit) || on[0].Version == on[own].Version && !on[0].Version.IsZero() {
		return false
	}
	s.report(on[0].Root+on[own].Root, analysis.Diagnostic{
		Rule: mixedRule, Span: on[own].Span(),
		Message: fmt.Sprintf("the nvcc of %s is never run: earlier on PATH is %s", on[own].Toolkit, on[0].described()),
		Fixes:   []analysis.Fix{s.switchTo(on[own].Toolkit, on[:1])},
	})
	return true
}

// weight counts what the script says for more than what it inherits.
func (s scene) weight(choices []choice) (weight int) {
	for _, c := range choices {
		weight++
		if s.wrote(c.Span()) {
			weight += 2
		}
	}
	return weight
}

// onlyInherited reports whether the odd choices are all entries of search paths to
// which the script adds no toolkit. A build that goes by CUDA_HOME never meets them.
func (s scene) onlyInherited(odd []choice) bool {
	return !slices.ContainsFunc(odd, func(c choice) bool { return !env.About(c.variable).IsList() || s.blame(s.along(c.variable)).Valid() })
}

func describe(choices []choice) string {
	var names []string
	for _, c := range choices {
		names = append(names, c.name())
	}
	if len(names) == 1 {
		return names[0] + " gives " + choices[0].String()
	}
	return diagnose.List(names) + " give " + choices[0].String()
}

// selectors returns the variables that select a toolkit.
func (s scene) selectors() []string {
	return append([]string{"PATH", s.View.System().LibraryPath}, toolkit.HomeVariables...)
}

// likelyExit returns the environment at the end of the file, with the settings that
// an eval or an early return has put in doubt taken as written. It does so only
// if no undecided branch chooses between toolkits.
func (s scene) likelyExit() env.Env {
	exit := s.Trace.Exit
	for _, name := range s.selectors() {
		variable := s.Trace.Exit.Get(name)
		if _, known := variable.Value.Known(); known && variable.Exported != env.Maybe {
			continue
		}
		var settings []*script.Setting
		for _, setting := range s.Trace.Settings {
			if setting.Name == name && setting.Scope == script.Global && setting.Subshell == nil {
				settings = append(settings, setting)
			}
		}
		if s.branchesChoose(settings) {
			return s.Trace.Exit
		}
		if variable.Exported == env.Yes || slices.ContainsFunc(settings, func(setting *script.Setting) bool { return setting.Export }) {
			exit = exit.With(name, env.Variable{Value: variable.Value.Likely(), Set: env.Yes, Exported: env.Yes})
		}
	}
	return exit
}

func (s scene) branchesChoose(settings []*script.Setting) bool {
	roots, conditional := map[string]bool{}, false
	for _, setting := range settings {
		for _, entry := range setting.Value.Entries() {
			if t := s.toolkitIn(setting.Name, entry.Value); t != nil && entry.By() == setting.Assignment {
				roots[t.Root], conditional = true, conditional || setting.Conditional
			}
		}
	}
	return conditional && len(roots) > 1
}
