package cuda

import (
	_ "embed"
	"path"
	"slices"

	"ldlens/internal/analysis"
	"ldlens/internal/env"
	"ldlens/internal/launch"
	"ldlens/internal/platform"
	"ldlens/internal/python"
	"ldlens/internal/script"
	"ldlens/internal/source"
)

//go:embed doc.go
var doc string

// Analyzer reports CUDA's faults, in launches and in what a start-up file leaves behind.
var Analyzer = &analysis.Analyzer{Name: "cuda", Doc: doc, Run: run}

const (
	homeRule         = "cuda-wrong-home"
	offPathRule      = "cuda-off-path"
	mixedRule        = "cuda-mixed-toolkits"
	stubRule         = "cuda-stub-library"
	mismatchRule     = "cuda-driver-mismatch"
	oldDriverRule    = "cuda-driver-too-old"
	noDriverRule     = "cuda-no-driver"
	kextRule         = "cuda-missing-kext"
	systemRule       = "cuda-unsupported-system"
	hostRule         = "cuda-host-compiler"
	devicesRule      = "cuda-device-list"
	architectureRule = "cuda-architecture-list"
	codeRule         = "cuda-no-gpu-code"
)

// A scene is a moment at which the environment matters: a launch, or the end of a file that is there for its settings.
type scene struct {
	*analysis.Pass
	env    env.Env
	launch *launch.Launch // nil at the end of the file
	place  source.Span    // if it is valid, where findings go whose cause is not in the file
}

func run(pass *analysis.Pass) {
	file := scene{Pass: pass}
	selects, starts := file.checkSettings(), false
	for _, l := range pass.Launches {
		if l.Effects.Level == script.OtherMachine {
			continue
		}
		s := file
		s.env, s.launch = l.Env, l
		starts = starts || !launch.IsUtility(l.Name())
		switch {
		case l.Name() == "nvcc" && pass.Entry.Format != nil:
			s.checkCompilation()
		case isBuild(l) && pass.Entry.Format != nil:
			s.checkBuild(selects)
		case selects && python.IsInterpreter(l.Name()):
			// PyTorch and Triton compile as they run, so what the script itself chooses has to agree.
			s.checkMixture(slices.DeleteFunc(s.choices(), func(c choice) bool { return !s.wrote(c.Span()) }))
		}
		s.checkExtension()
		s.checkPythonSettings()
		if l.Process != nil {
			s.checkProcess()
		}
	}
	file.checkImage()
	if selects && (pass.Trace.Lasting || !starts) {
		file.env = file.likelyExit()
		file.checkExit()
	}
}

// The programs that may call nvcc.
var (
	builders   = []string{"make", "gmake", "cmake", "ninja", "meson", "bazel", "scons", "configure"}
	installers = []string{"pip", "pip3"}
)

func isBuild(l *launch.Launch) bool {
	if slices.Contains(builders, l.Name()) || slices.Contains(installers, l.Name()) {
		return true
	}
	return python.IsInterpreter(l.Name()) && slices.ContainsFunc(l.Words, func(word script.Word) bool {
		return path.Base(word.Value.String()) == "setup.py" || word.Value.String() == "pip"
	})
}

// report records a finding. Those of one rule and cause are shown as one, since a script may start many programs alike.
func (s scene) report(cause string, d analysis.Diagnostic) {
	d.Keys = append(d.Keys, analysis.SettingKey(s.Entry.Path, d.Rule+" "+cause))
	if s.place.InText() && !s.wrote(d.Span) {
		if d.Span.InText() {
			d.Related = append(d.Related, analysis.Note{Span: d.Span, Message: "the cause is here"})
		}
		d.Span = s.place
	}
	if s.launch != nil {
		s.ReportLaunch(s.launch, d)
	} else if s.wrote(d.Span) {
		d.Contextual = true // a later start-up file may put it right
		s.Report(d)
	}
}

// wrote reports whether a span is in the script or in what it sources.
func (s scene) wrote(span source.Span) bool { return span.InText() && s.Trace.Owns(span.Path()) }

// subject says who meets a fault.
func (s scene) subject() string {
	if s.launch == nil {
		return "CUDA programs"
	}
	return s.launch.Name()
}

func (s scene) onMac() bool { return s.View.OS == platform.MacOS }
