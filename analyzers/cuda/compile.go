package cuda

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/python"
	"ldlens/internal/script"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
	"ldlens/internal/toolkit"
)

// inquiries are the options with which nvcc compiles nothing.
var inquiries = []string{"-V", "--version", "-h", "--help", "--list-gpu-arch", "--list-gpu-code", "-dryrun", "--dryrun", "-arch-ls", "-code-ls"}

// checkCompilation checks a launch of nvcc.
func (s scene) checkCompilation() {
	compiler, found := s.compiler()
	if !found || len(s.launch.Words) == 1 || s.launch.Effects.Touches(s.launch.Path) {
		return
	}
	choices := s.choices()
	if !s.checkMixture(choices) && !s.checkHiddenCompiler() {
		s.checkSupport(choices, analysis.Unsure)
	}
	if slices.ContainsFunc(s.launch.Words, func(word script.Word) bool { return slices.Contains(inquiries, word.Value.String()) }) {
		return
	}
	s.checkHostCompiler(compiler, 0)
	s.checkNamedPrograms(hostOptions...)
	for _, word := range s.options("-arch", "--gpu-architecture") {
		s.checkArchOption(word)
	}
	for _, word := range s.options("-arch", "--gpu-architecture", "-code", "--gpu-code", "-gencode", "--generate-code") {
		for item := range strings.FieldsFuncSeq(word.Value.String(), func(r rune) bool { return strings.ContainsRune(`=,[]"`, r) }) {
			if sm := max(toolkit.VersionAfter(item, "sm_")[0], toolkit.VersionAfter(item, "compute_")[0]); !strings.Contains(item, "…") {
				s.checkArchitecture(compiler, sm, word.Span)
			}
		}
	}
}

// checkArchOption catches another tool's spelling, such as 86 or 8.6, after nvcc's -arch.
func (s scene) checkArchOption(word script.Word) {
	value, _ := word.Text()
	for _, list := range archLists {
		if sms, _, _ := list.Read(value); len(sms) == 1 {
			meant := fmt.Sprint("sm_", sms[0])
			d := flawIn("-arch", word.Value, architectureRule, toolkit.Flaw{Effect: "stops the build: nvcc takes " + meant + ", not " + value, Total: true}, word.Span)
			if len(word.Value) == 1 && word.Value[0].Verbatim() && strings.Trim(value, "0123456789.") == "" {
				d.Fixes = []analysis.Fix{{Title: "Change it to " + meant, Class: analysis.Spelling, Edits: word.Value[0].Origin.Replace(meant)}}
			}
			s.report(fmt.Sprint(word.Span.Start), d)
		}
	}
}

// arguments returns the launch's words. Nvcc, whoever calls it, takes more from two variables.
func (s scene) arguments() []script.Word {
	var own []script.Word
	if s.launch != nil {
		own = s.launch.Words
	}
	return slices.Concat(s.flagsIn("NVCC_PREPEND_FLAGS"), own, s.flagsIn("NVCC_APPEND_FLAGS"))
}

func (s scene) flagsIn(variable string) (flags []script.Word) {
	value, _ := s.env.Passed(variable)
	for _, flag := range scan.Fields(value.Likely(), scan.Space) {
		flags = append(flags, script.Word{Value: flag, Span: flag.Span()})
	}
	return flags
}

// options returns the words that give a value to any of some options, with the option itself cut off.
func (s scene) options(names ...string) (values []script.Word) {
	words := s.arguments()
	for i, word := range words {
		name, _, attached := strings.Cut(word.Value.String(), "=")
		switch {
		case !slices.Contains(names, name):
		case attached:
			_, word.Value = word.Value.Cut(len(name) + 1)
			values = append(values, word)
		case i+1 < len(words):
			values = append(values, words[i+1])
		}
	}
	return values
}

// checkBuild checks a launch of a program that may call nvcc.
func (s scene) checkBuild(selects bool) {
	s.checkNamedPrograms("-DCMAKE_CUDA_COMPILER", "-DCMAKE_CUDA_HOST_COMPILER", "-DCUDAToolkit_ROOT", "-DCUDA_TOOLKIT_ROOT_DIR")
	var sms []int
	var at []source.Span
	for _, word := range s.options("-DCMAKE_CUDA_ARCHITECTURES", "-DCMAKE_CUDA_ARCHITECTURES:STRING") {
		value, _ := word.Text()
		listed, flaw, flawed := toolkit.CMakeList.Read(value)
		if flawed {
			s.report(value, flawIn("CMAKE_CUDA_ARCHITECTURES", word.Value, architectureRule, flaw, word.Span))
		}
		sms, at = append(sms, listed...), append(at, slices.Repeat([]source.Span{word.Span}, len(listed))...)
	}
	// Python and pip build PyTorch's extensions, and the other tools read CMake's list.
	variable := "CUDAARCHS"
	if python.IsInterpreter(s.launch.Name()) || slices.Contains(installers, s.launch.Name()) {
		variable = "TORCH_CUDA_ARCH_LIST"
	}
	list, _ := s.env.Passed(variable)
	if text, known := list.Known(); known && s.wrote(list.Span()) {
		listed, _, _ := archLists[variable].Read(text)
		sms, at = append(sms, listed...), append(at, slices.Repeat([]source.Span{list.Span()}, len(listed))...)
	}
	host, _ := s.env.Passed("CUDAHOSTCXX")
	setsHost := s.launch.Name() == "cmake" && s.wrote(host.Span())
	if !selects && sms == nil && !setsHost {
		return
	}
	choices := s.choices()
	if choices == nil || s.checkMixture(choices) {
		return
	}
	s.checkSupport(choices, analysis.Unsure)
	if compiler, found := s.compiler(); found && setsHost {
		s.checkHostCompiler(compiler, analysis.MayGoUnused)
	}
	for i, sm := range sms {
		if !slices.ContainsFunc(choices, func(c choice) bool { return toolkit.Compiles(c.Version, sm) }) {
			s.checkArchitecture(choices[0], sm, at[i])
		}
	}
}

// checkNamedPrograms reports a compiler or a toolkit that an option names, and that is not there.
func (s scene) checkNamedPrograms(options ...string) {
	for _, word := range s.options(options...) {
		if name, known := word.Text(); known && path.IsAbs(name) && !s.launch.Conditional && !s.launch.Effects.MayCreate(name) && !s.View.Stat(name).Exists() {
			s.report(name, analysis.Diagnostic{Rule: homeRule, Doubts: analysis.Absent, Span: word.Span, Keys: []analysis.Key{analysis.PathKey(name)}, Message: s.subject() + " will stop: " + name + " does not exist"})
		}
	}
}

func (s scene) checkArchitecture(c choice, sm int, at source.Span) {
	if toolkit.Compiles(c.Version, sm) {
		return
	}
	d := analysis.Diagnostic{
		Rule: architectureRule, Doubts: analysis.MayRunElsewhere, Span: at,
		Message: fmt.Sprintf("nvcc will stop: %s cannot compile for sm_%d, which needs %s", c.Toolkit, sm, toolkit.CompilersFor(sm)),
	}
	s.offer(&d, s.choices(), func(t *toolkit.Toolkit) bool { return toolkit.Compiles(t.Version, sm) })
	s.report(fmt.Sprint(c.Root, sm), d)
}

// offer names the installed toolkits that pass a test, with a fix for each.
func (s scene) offer(d *analysis.Diagnostic, choices []choice, suits func(*toolkit.Toolkit) bool) {
	installed := toolkit.Compilers(s.View, s.env, func(t *toolkit.Toolkit) bool { return !t.Version.IsZero() && suits(t) })
	for i, t := range installed[:min(len(installed), maxOffered)] {
		if i == 0 {
			d.Message += "; " + t.String() + " would do"
		}
		d.Fixes = append(d.Fixes, s.switchTo(t, choices))
	}
}
