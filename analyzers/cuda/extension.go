package cuda

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/env"
	"ldlens/internal/launch"
	"ldlens/internal/python"
	"ldlens/internal/script"
	"ldlens/internal/script/pyfile"
	"ldlens/internal/source"
	"ldlens/internal/toolkit"
)

// checkExtension checks the toolkit that PyTorch picks when a setup.py describes a CUDA extension.
func (s scene) checkExtension() {
	run := s.launch.Python
	if usesPip(s.launch) {
		run = launch.SetupPy(s.View, s.launch)
	}
	if run == nil || run.Calls == nil || s.launch.Effects.Level >= script.Built {
		return
	}
	if slices.ContainsFunc([]string{"CUDA_HOME", "CUDA_PATH", "PATH"}, run.Sets) {
		return // it chooses a toolkit itself
	}
	torch := toolkit.TorchVersion(s.View, run.Packages["torch"])
	home, chosenBy, decided := s.torchHome()
	if !decided || torch.ROCm {
		return
	}
	d := analysis.Diagnostic{Rule: homeRule, Span: chosenBy}
	suits := func(t *toolkit.Toolkit) bool { return torch.CUDA.IsZero() || t.Version[0] == torch.CUDA[0] }
	found := toolkit.At(s.View, home)
	switch {
	case torch.CPU:
		d.Message = "this PyTorch was built without CUDA, and says that CUDA_HOME is not set whatever it holds; install a build for CUDA"
		d.Span, d.Doubts, suits = source.Span{}, analysis.Absent, func(*toolkit.Toolkit) bool { return false }
	case home == "":
		d.Message = "CUDA_HOME is not set, nvcc is not on PATH, and " + toolkit.DefaultRoot + " does not exist"
		d.Doubts = analysis.Absent.If(len(toolkit.Compilers(s.View, s.env, suits)) == 0)
	case !s.View.Stat(home + "/bin/nvcc").Exists():
		d.Message = "PyTorch takes " + home + " for CUDA_HOME, and that has no bin/nvcc"
		d.Keys = []analysis.Key{analysis.PathKey(home)}
	case found != nil && !found.Version.IsZero() && !suits(found):
		d.Rule, d.Message = mixedRule, fmt.Sprintf("PyTorch was built with CUDA %s, but would compile with %s", torch.CUDA, found)
	default:
		return
	}
	d.Message = "the extension will not build: " + d.Message
	if others := toolkit.Compilers(s.View, s.env, suits); len(others) > 0 {
		d.Message += "; set CUDA_HOME to " + others[0].Root
		d.Fixes = []analysis.Fix{s.switchTo(others[0], s.choices())}
	}
	if s.launch.Syntax == pyfile.Syntax {
		s.place, d.Fixes = run.Calls[0], nil
	} else {
		d.Related = []analysis.Note{{Span: run.Calls[0], Message: "this needs nvcc"}}
	}
	s.report("torch", d)
}

func usesPip(l *launch.Launch) bool {
	isPip := func(word script.Word) bool { return word.Value.String() == "pip" }
	return slices.Contains(installers, l.Name()) || l.Python != nil && slices.ContainsFunc(l.Words, isPip)
}

// torchHome returns the folder that PyTorch takes for the toolkit, or "", and the text that chooses it.
func (s scene) torchHome() (home string, chosenBy source.Span, decided bool) {
	for _, name := range []string{"CUDA_HOME", "CUDA_PATH"} {
		value, set := python.Getenv(s.env, name)
		if folder, known := value.Known(); set != env.No && (folder != "" || !known) {
			return folder, value.Span(), known && path.IsAbs(folder) && !strings.Contains(folder, ":")
		}
	}
	compiler := launch.Find(s.View, s.launch.Scene, s.env, "nvcc")
	if compiler.Status == launch.Found {
		return path.Dir(path.Dir(compiler.Path)), compiler.Entry.Span(), true
	}
	if s.View.Stat(toolkit.DefaultRoot).Exists() {
		home = toolkit.DefaultRoot
	}
	return home, source.Span{}, compiler.Status != launch.Undecidable
}
