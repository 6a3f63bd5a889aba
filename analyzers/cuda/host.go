package cuda

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/launch"
	"ldlens/internal/script"
	"ldlens/internal/source"
	"ldlens/internal/toolkit"
)

// hostVariable names the host compiler, for an nvcc that is new enough.
const hostVariable = "NVCC_CCBIN"

var (
	hostOptions = []string{"-ccbin", "--compiler-bindir"}
	// overrides are the options that turn nvcc's check of the host compiler off, or hide its choice.
	overrides = []string{"-allow-unsupported-compiler", "--allow-unsupported-compiler", "-D__NV_NO_HOST_COMPILER_CHECK", "-optf", "--options-file"}
)

// hostCompiler returns the program that nvcc would use, and the text that names it if any does.
func (s scene) hostCompiler(c choice) (program string, named script.Word) {
	if value, _ := s.env.Passed(hostVariable); value.Len() > 0 && c.ReadsHostVariable() {
		named = script.Word{Value: value, Span: value.Span()}
	}
	if value, _ := s.env.Passed("CUDAHOSTCXX"); value.Len() > 0 && !s.compilesDirectly() {
		named = script.Word{Value: value, Span: value.Span()}
	}
	for _, word := range s.options(hostOptions...) {
		named = word
	}
	var scene script.Scene
	if s.compilesDirectly() {
		scene = s.launch.Scene
	}
	hidden := slices.ContainsFunc(s.arguments(), func(word script.Word) bool {
		option, _, _ := strings.Cut(word.Value.String(), "=")
		return word.Many && s.compilesDirectly() || slices.Contains(overrides, option)
	})
	name, known := named.Text()
	// A distribution's nvcc brings its own gcc, and conda's is told of one as the environment is activated.
	ownChoice := name == "" && (c.Kind == toolkit.Distribution || s.env.Open() && c.Kind == toolkit.Conda)
	if hidden || !known || ownChoice {
		return "", named
	}
	// nvcc looks in its own folder first, which is where people link an older gcc.
	if folder := cmp.Or(name, c.Programs()); s.View.Stat(folder + "/gcc").IsFile() {
		return folder + "/gcc", named
	}
	if found := launch.Find(s.View, scene, s.env, cmp.Or(name, "gcc")); found.Status == launch.Found {
		return found.Path, named
	}
	return "", named
}

func (s scene) checkHostCompiler(c choice, doubts analysis.Doubts) {
	program, named := s.hostCompiler(c)
	host, known := toolkit.IdentifyCompiler(s.View, program)
	if !known {
		return
	}
	newest, certain := c.NewestHost(s.View, host.Family)
	if newest == 0 || host.Major <= newest {
		return
	}
	d := analysis.Diagnostic{
		Rule: hostRule, Doubts: doubts, Span: named.Span,
		Message: fmt.Sprintf("nvcc will refuse to compile: %s is %s, and %s takes %s %d at most", host.Path, host, c.Toolkit, host.Family, newest),
	}
	switch {
	case s.launch == nil && s.wrote(named.Span):
		d.Doubts = analysis.Unmet
	case s.launch == nil:
		d.Span = c.Span()
	case !certain || !s.compilesCUDA():
		d.Doubts |= analysis.MayGoUnused
	}
	if ignored, _ := s.env.Passed(hostVariable); ignored.Len() > 0 && !c.ReadsHostVariable() {
		d.Related = append(d.Related, analysis.Note{Span: ignored.Span(), Message: "the nvcc of " + c.String() + " does not read " + hostVariable})
	}
	if older, found := c.SuitableHost(s.View); found {
		d.Message += "; use " + older.Path
		d.Fixes = []analysis.Fix{{Title: "Compile with " + older.Path, Edits: s.useHost(older.Path, named)}}
	} else {
		s.offer(&d, s.choices(), func(t *toolkit.Toolkit) bool {
			newest, _ := t.NewestHost(s.View, host.Family)
			return host.Major <= newest
		})
	}
	cause := fmt.Sprint(c.Root, d.Span.Start)
	if s.launch != nil {
		cause += fmt.Sprint(" ", s.launch.Word().Span.Start) // each launch needs its own edit
	}
	s.report(cause, d)
}

// compilesCUDA reports whether nvcc is given a .cu file, which includes the header that makes the check.
func (s scene) compilesCUDA() bool {
	return slices.ContainsFunc(s.launch.Words, func(word script.Word) bool { return strings.HasSuffix(word.Value.String(), ".cu") })
}

func (s scene) useHost(program string, named script.Word) []source.Edit {
	switch {
	case named.Value.By() != nil:
		return named.Value.Rewrite(program)
	case !analysis.NeedsNoQuotes(program) || !s.compilesDirectly():
		return nil
	case len(named.Value) == 1 && named.Value[0].Verbatim():
		return named.Value[0].Origin.Replace(program)
	case named.Value == nil && s.wrote(s.launch.Word().Span):
		return s.launch.Word().Span.After().Replace(" -ccbin " + program)
	}
	return nil
}
