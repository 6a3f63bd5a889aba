package cuda

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/launch"
	"ldlens/internal/loader"
	"ldlens/internal/machine"
	"ldlens/internal/platform"
	"ldlens/internal/script"
	"ldlens/internal/source"
	"ldlens/internal/toolkit"
)

// checkExit checks the environment that a start-up file leaves for whatever is run next.
func (s scene) checkExit() {
	s.checkDriverOnPath()
	choices := s.choices()
	if s.checkMixture(choices) || s.checkHiddenCompiler() || !s.blame(choices).Valid() {
		return
	}
	s.checkSupport(choices, analysis.Unmet)
	s.checkKext(s.blame(choices))
	if compiler, found := s.compiler(); found {
		s.checkHostCompiler(compiler, analysis.Unsure)
	}
	s.checkCompleteness(choices)
}

// checkDriverOnPath looks at a libcuda that the library path puts before the driver's.
func (s scene) checkDriverOnPath() {
	value, _ := s.env.Passed(s.View.System().LibraryPath)
	for _, entry := range value.Entries() {
		folder, known := entry.Known()
		library := machine.Join(folder, toolkit.DriverLibrary)
		switch {
		case !known || s.onMac():
			return
		case s.View.Stat(library).IsFile():
			s.checkDriverLibrary(loader.Step{Path: library}, entry, analysis.Unmet)
			return
		case path.Base(folder) == "stubs" && s.View.Stat(folder+"/libcuda.so").IsFile():
			s.report(folder, analysis.Diagnostic{
				Rule: stubRule, Doubts: analysis.Untidy, Span: entry.Span(), Fixes: []analysis.Fix{s.removal(entry)},
				Message: folder + " is for linking: a program that opens libcuda.so by that name gets the stub, and no GPU",
			})
		}
	}
}

// checkSupport checks the chosen toolkit against the system and the driver.
// Unless the choice lasts, a toolkit that is too new may be building for another machine.
func (s scene) checkSupport(choices []choice, doubts analysis.Doubts) {
	if choices == nil || choices[0].Version.IsZero() {
		return
	}
	t := choices[0].Toolkit
	if s.onMac() {
		s.checkSystem(t.Version, t.String(), choices)
		return
	}
	release := toolkit.ReleaseUnder(s.View, s.env)
	if release.Runs(t.Version) {
		return
	}
	d := analysis.Diagnostic{
		Rule: oldDriverRule, Doubts: doubts, Span: s.blame(choices),
		Message: "programs built with " + t.String() + " will not run here: " + release.Shortfall(t.Version),
	}
	s.offer(&d, choices, func(other *toolkit.Toolkit) bool { return release.Runs(other.Version) })
	s.report("toolkit", d)
}

func (s scene) checkSystem(version platform.Version, what string, choices []choice) {
	system := platform.Version{s.View.Version[0], s.View.Version[1]}
	if toolkit.SuitsMac(version, system) {
		return
	}
	first, last, _ := toolkit.MacSystems(version)
	needs := "has no CUDA"
	if suitable := toolkit.ForMac(system); len(suitable) > 0 {
		needs = "needs CUDA " + strings.Join(suitable, " or ")
	}
	d := analysis.Diagnostic{
		Rule: systemRule, Span: s.blame(choices),
		Message: fmt.Sprintf("%s is for macOS %s; %s %s", what, strings.Join(slices.Compact([]string{first.String(), last.String()}), " to "), system, needs),
	}
	s.offer(&d, choices, func(t *toolkit.Toolkit) bool { return toolkit.SuitsMac(t.Version, system) })
	s.report(version.String(), d)
}

func (s scene) checkKext(at source.Span) {
	if driver := toolkit.FindDriver(s.View); s.onMac() && driver.LacksKext(s.View) {
		s.report("", analysis.Diagnostic{
			Rule: kextRule, Span: at, Keys: []analysis.Key{analysis.PathKey("CUDA.kext")},
			Message: s.subject() + " will find no GPU: " + toolkit.KextAdvice,
		})
	}
}

// checkCompleteness remarks on a toolkit of which the file sets up only a part.
func (s scene) checkCompleteness(choices []choice) {
	t, at := choices[0].Toolkit, s.blame(choices)
	remark := func(what, folder, variable string) {
		s.report(variable, analysis.Diagnostic{
			Rule: offPathRule, Doubts: analysis.Unsure, Span: at, Keys: []analysis.Key{analysis.ProgramKey(what)},
			Message: fmt.Sprintf("%s of %s will not be found: add %s to %s", what, t, folder, variable),
		})
	}
	if launch.Find(s.View, script.Scene{}, s.env, "nvcc").Status == launch.Missing {
		remark("nvcc", t.Programs(), "PATH")
	}
	if t.Runtime != "" && t.Kind != toolkit.Conda && toolkit.Plain(s.View, s.env, path.Base(t.Runtime)).Verdict == loader.Absent {
		remark("the shared libraries", t.Libraries(), s.View.System().LibraryPath)
	}
}
