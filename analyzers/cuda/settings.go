package cuda

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/destination"
	"ldlens/internal/env"
	"ldlens/internal/launch"
	"ldlens/internal/machine"
	"ldlens/internal/python"
	"ldlens/internal/script"
	"ldlens/internal/source"
	"ldlens/internal/toolkit"
)

var archLists = map[string]*toolkit.ArchList{"TORCH_CUDA_ARCH_LIST": toolkit.TorchList, "CUDAARCHS": toolkit.CMakeList}

// checkSettings checks the values of CUDA's own variables, and reports whether the file may select a toolkit.
func (s scene) checkSettings() (selects bool) {
	type judgement struct {
		at    source.Span
		value string
	}
	selectors, judged := s.selectors(), map[judgement]bool{}
	for _, setting := range s.Trace.Settings {
		here := setting.Effects.Level != script.OtherMachine
		selects = selects || here && slices.Contains(selectors, setting.Name)
		if !strings.Contains(setting.Name, "CUDA") {
			continue
		}
		value, known := setting.Value.Known()
		if !known || judged[judgement{setting.Span, value}] {
			continue
		}
		judged[judgement{setting.Span, value}] = true
		var flaw toolkit.Flaw
		flawed, rule := false, devicesRule
		switch list := archLists[setting.Name]; {
		case list != nil:
			_, flaw, flawed = list.Read(value)
			rule = architectureRule
		case setting.Name == "CUDA_VISIBLE_DEVICES":
			flaw, flawed = toolkit.JudgeDevices(value, s.countGPUs(setting))
		case setting.Name == "CUDA_DEVICE_ORDER":
			flaw, flawed = toolkit.JudgeOrder(value)
		case here && (setting.Name == "CUDACXX" || slices.Contains(toolkit.HomeVariables, setting.Name)):
			s.checkHome(setting, value)
		}
		if flawed && s.reachesPrograms(setting) {
			s.Report(flawIn(setting.Name, setting.Value, rule, flaw, setting.ValueSpan))
		}
	}
	return selects
}

// checkPythonSettings checks the GPUs that a Python program's own code chooses through os.environ.
func (s scene) checkPythonSettings() {
	if s.launch.Python == nil {
		return
	}
	for _, setting := range s.launch.Python.Settings {
		isOwn := s.wrote(setting.Site) && !setting.InShell
		if !isOwn || setting.Variable != "CUDA_VISIBLE_DEVICES" || strings.Contains(setting.Value, python.Unknown) {
			continue
		}
		if flaw, flawed := toolkit.JudgeDevices(setting.Value, 0); flawed {
			d := flawIn(setting.Variable, nil, devicesRule, flaw, setting.Site)
			d.Fixes = nil // the value may be spelt in any way
			s.Report(d)
		}
	}
}

// reachesPrograms tells a setting from a script's own variable of the same name, which it may yet rework.
func (s scene) reachesPrograms(setting *script.Setting) bool {
	passes := func(environment env.Env) bool {
		_, passed := environment.Passed(setting.Name)
		return passed == env.Yes && environment.Get(setting.Name).By == setting.Assignment
	}
	if passes(s.Trace.Exit) || slices.ContainsFunc(s.Launches, func(l *launch.Launch) bool { return !launch.IsUtility(l.Name()) && passes(l.Env) }) {
		return true
	}
	reworked := slices.ContainsFunc(s.Trace.Settings, func(later *script.Setting) bool {
		return later.Old.By == setting.Assignment && later.Scope != script.OneCommand
	})
	return setting.Export && !reworked
}

// countGPUs returns 0 unless the script is sure to run on this machine's GPUs.
func (s scene) countGPUs(setting *script.Setting) int {
	if setting.Conditional || s.Destination().Machine != analysis.ThisMachine || destination.IsJob(s.Trace) {
		return 0
	}
	return len(toolkit.FindDriver(s.View).GPUs)
}

func flawIn(name string, value env.Value, rule string, flaw toolkit.Flaw, at source.Span) analysis.Diagnostic {
	d := analysis.Diagnostic{Rule: rule, Doubts: analysis.StillLoads.If(!flaw.Total), Span: at, Message: name + " " + flaw.Effect}
	if flaw.Meant != "" {
		d.Message += "; write " + flaw.Meant
		d.Fixes = []analysis.Fix{{Title: "Change it to " + flaw.Meant, Class: analysis.Spelling, Edits: value.Rewrite(flaw.Meant)}}
	}
	return d
}

// rootMarks show that a folder with no nvcc and no runtime is still a root to some readers, as Numba's is.
var rootMarks = []string{"include/cuda.h", "nvvm/libdevice"}

// checkHome leaves a path that is absent, a list or a bin folder to the rules for every home variable.
func (s scene) checkHome(setting *script.Setting, value string) {
	info, wantsCompiler := s.View.Stat(value), setting.Name == "CUDACXX"
	marked := func(mark string) bool { return s.View.Stat(machine.Join(value, mark)).Exists() }
	switch {
	case !path.IsAbs(value) || setting.Effects.Level >= script.Built || setting.Effects.Touches(value):
		return
	case wantsCompiler && (info.IsFile() || info.Denied() || strings.Contains(value, " ") || !info.Exists() && setting.Conditional):
		return
	case !wantsCompiler && (!info.Exists() || path.Base(value) == "bin" || toolkit.At(s.View, value) != nil || slices.ContainsFunc(rootMarks, marked)):
		return
	case !s.reachesPrograms(setting):
		return
	}
	d := analysis.Diagnostic{
		Rule: homeRule, Span: setting.ValueSpan, Keys: []analysis.Key{analysis.PathKey(path.Clean(value))},
		Message: fmt.Sprintf("builds will not find CUDA: %s must be a toolkit's root, and %s has no bin/nvcc", setting.Name, value),
	}
	if wantsCompiler {
		d.Message = "CMake will not find CUDA: CUDACXX must be nvcc itself, and " + value + " is not a program"
	}
	roots := s.rootsFor(value)
	d.Doubts = analysis.NoTrace.If(len(roots) == 0)
	for i, root := range roots {
		if wantsCompiler {
			root = machine.Join(root, "bin/nvcc")
		}
		if i == 0 {
			d.Message += "; use " + root
		}
		d.Fixes = append(d.Fixes, analysis.Fix{Title: "Change it to " + root, Edits: setting.Value.Rewrite(root)})
	}
	s.Report(d)
}

// rootsFor returns the toolkit that a path lies in, as the path spells it, or else the installed ones.
func (s scene) rootsFor(value string) (roots []string) {
	for folder := path.Clean(value); strings.Count(folder, "/") > 1; folder = path.Dir(folder) {
		if t := toolkit.At(s.View, folder); t != nil && t.Compiler != "" && folder != "/usr/local" {
			return []string{folder}
		}
	}
	for _, t := range toolkit.Compilers(s.View, s.Start, nil) {
		roots = append(roots, t.Root)
	}
	return roots[:min(len(roots), maxOffered)]
}

// maxOffered bounds the installed toolkits that one finding offers.
const maxOffered = 3
