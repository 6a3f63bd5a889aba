package images

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"ldlens/analyzers/exports"
	"ldlens/internal/analysis"
	"ldlens/internal/checkout"
	"ldlens/internal/diagnose"
	"ldlens/internal/launch"
	"ldlens/internal/layout"
	"ldlens/internal/loader"
	"ldlens/internal/machine"
	"ldlens/internal/platform"
	"ldlens/internal/script"
	"ldlens/internal/script/workflow"
	"ldlens/internal/target"
)

// checkLoad reports a copied binary that does not load.
func (s start) checkLoad() {
	if s.Process.Standalone || !s.isTrusted() {
		return
	}
	if len(s.Process.Faults) == 0 && s.Process.Undecided > 0 {
		s.Launch = s.againstLibc()
	}
	if len(s.Process.Faults) == 0 {
		return
	}
	if s.on.Newest() == nil {
		s.checkWithoutSystem(s.Process.Faults[0])
		return
	}
	if !slices.ContainsFunc(s.Process.Faults, s.isCertain) {
		return
	}
	s.blameSettings()
	for _, cause := range diagnose.OnTargets(s.pass, diagnose.Visit{Target: s.on.Newest(), Pass: s.passThere()}) {
		if d := cause.Diagnostic(); s.isCertain(cause.Fault) {
			d.Related = append(d.Related, s.baseNote())
			if cause.Fault.Kind == loader.MissingLibrary {
				need := cause.Fault.Need
				d.Related = slices.Concat(d.Related, s.leftBehind(need), s.setInOtherStage(), s.outsideContainer(need))
			}
			d.Doubts &^= analysis.HasLauncher | analysis.Packaged
			s.report(d)
			s.blameLiteralText()
		}
	}
}

// againstLibc returns the launch with only the program's faults against the system's glibc.
// A library path that is not known may lead to any other library, but another glibc would need its own loader.
func (s start) againstLibc() *launch.Launch {
	request := s.Request()
	request.Env = request.Env.Without("LD_LIBRARY_PATH")
	l, process := *s.Launch, *loader.Load(s.view, request)
	process.Faults = slices.DeleteFunc(slices.Clone(process.Faults), func(fault *loader.Fault) bool {
		return fault.Image != process.Images[0] || target.Family(fault.Version) != target.GLIBC
	})
	l.Process = &process
	return &l
}

// blameLiteralText makes the finding just reported a consequence of a ~ or $ that stays literal in the launch's library path.
func (s start) blameLiteralText() {
	setting, found := s.Env.Get(s.view.System().LibraryPath).By, s.pass.Diagnostics
	last := found[len(found)-1]
	for i, d := range found {
		if setting != nil && last.Rule == "missing-on-target" && d.Rule == "unexpanded-text" && setting.Span.Contains(d.Span) {
			found[i].Keys = slices.Concat(d.Keys, last.Keys)
		}
	}
}

// isTrusted reports whether the binary that was copied is the one that runs. A build may replace what came with a folder.
func (s start) isTrusted() bool {
	copied, isCopy := s.on.CopyOf(s.Path)
	origin, _ := s.view.Origin(s.view.RealPath(s.Path))
	return isCopy && (!copied.IsFolder || s.on.IsUndisturbedSince(copied) || checkout.IsCheckedIn(s.pass.View, origin))
}

// checkWithoutSystem reports what can be told on a base that has no C library, or one that is not known.
func (s start) checkWithoutSystem(fault *loader.Fault) {
	d := analysis.Diagnostic{Rule: "refused-on-target", Related: []analysis.Note{s.baseNote()}}
	file := fault.Image.File
	// A runner that is not known may be a Mac, but no image is.
	isRefused := s.on.IsKnown() || file.Format == platform.MacOS.System().Format && !s.inWorkflow()
	switch {
	case fault.Kind == loader.WrongProgram && isRefused && s.isCertain(fault):
		d.Message = fmt.Sprintf("%s will not start on %s: it %s", s.Name(), s.on.Title, fault.Detail)
	case fault.Kind == loader.MissingInterpreter && s.on.HasNoLibc() && !s.on.IsLibcChanged():
		d.Message = fmt.Sprintf("%s will not start on %s: it is linked dynamically, and its loader %s is not there", s.Name(), s.on.Title, file.Interpreter)
		d.Related = append(d.Related, analysis.Note{Message: "to mend it, link it statically, or use a base that has its C library"})
	default:
		return
	}
	s.report(d)
}

// isCertain reports whether a fault holds whatever else the base, its packages and its commands have brought.
func (s start) isCertain(fault *loader.Fault) bool {
	switch fault.Kind {
	case loader.WrongProgram:
		return s.on.IsArchKnown || fault.Image.File.Format != s.view.System().Format
	case loader.MissingInterpreter:
		isForGlibc := s.Process.Model == loader.Glibc && s.on.Newest().Loader == loader.Musl
		return !s.on.IsLibcChanged() && (isForGlibc || !s.on.MayHaveLibrary(path.Base(fault.Detail)))
	case loader.MissingLibrary:
		return s.isCertainlyMissing(fault.Need)
	case loader.MissingVersion, loader.MissingSymbol:
		if fault.Need == nil || fault.Need.Image == nil || fault.Need.Image.File == nil {
			return false
		}
		if target.Family(fault.Version) == target.GLIBC {
			return !s.on.IsLibcChanged()
		}
		return !fault.Need.Image.File.IsOutline() || !s.on.MayHaveNewerLibraries()
	}
	return true
}

func (s start) isCertainlyMissing(need *loader.Need) bool {
	isChanged := func(step loader.Step) bool { return step.Path != "" && s.on.IsChanged(step.Path) }
	if s.on.IsLinkerConfigured() || s.on.IsLibcChanged() || slices.ContainsFunc(s.Process.Search(s.view, need), isChanged) {
		return false
	}
	if !s.on.MayHaveLibrary(need.Name) {
		return true
	}
	// No package supplies a library of the user's own, though a script may install it.
	if copied, isCopy := s.on.CopyOf(s.copyThere(need.Name)); isCopy {
		return s.on.IsUndisturbedSince(copied)
	}
	return s.on.Disturbances() == 0 && s.copyInProject(need) != ""
}

// copyThere returns a copy of a library that was copied to the guest, or "".
func (s start) copyThere(library string) string {
	near := []string{path.Dir(s.Path)}
	for _, copied := range s.on.Copies() {
		near = append(near, copied.At, path.Dir(copied.At))
	}
	if copies := diagnose.Copies(s.view, diagnose.Wanted{Name: library, Near: near}); len(copies) > 0 {
		return copies[0]
	}
	return ""
}

// copyInProject returns a copy of a library that lies with the program's own file, or "".
func (s start) copyInProject(need *loader.Need) string {
	home := s.pass.View
	program, _ := s.view.Origin(s.view.RealPath(s.Path))
	top := cmp.Or(layout.Repository(home, program), path.Dir(home.RealPath(s.pass.Entry.Path)))
	copies := diagnose.Copies(home, diagnose.Wanted{Name: need.Name, Near: []string{path.Dir(program), top}, For: need.By.File})
	if i := slices.IndexFunc(copies, func(name string) bool { return machine.Within(name, top) }); i >= 0 {
		return copies[i]
	}
	return ""
}

// leftBehind notes a missing library that the project has, and that nothing copies.
func (s start) leftBehind(need *loader.Need) []analysis.Note {
	for _, step := range s.Process.Search(s.view, need) {
		if copied, isOmitted := s.on.Omitted(path.Clean(step.Path)); isOmitted {
			return []analysis.Note{{Span: copied.Span, Message: "this would copy " + need.Name + ", but .dockerignore keeps it out"}}
		}
	}
	library := s.copyInProject(need)
	if library == "" || s.copyThere(need.Name) != "" {
		return nil
	}
	copied, _ := s.on.CopyOf(s.Path)
	return []analysis.Note{{Span: copied.Span, Message: "this copies the program, but nothing copies " + library}}
}

// setInOtherStage notes an ENV instruction that would have made the launch load, had it been in this stage.
func (s start) setInOtherStage() []analysis.Note {
	for _, setting := range s.settingsOf(s.view.System().LibraryPath) {
		if !s.inWorkflow() && !s.on.IsSameStart(setting.Effects) && setting.Span.File == s.on.Named.File && s.loadsWith(setting) {
			return []analysis.Note{{Span: setting.Span, Message: setting.Name + " is set in another stage, and COPY --from takes files but no ENV"}}
		}
	}
	return nil
}

// outsideContainer notes that a job in a container has searched the workspace by the runner's name for it.
func (s start) outsideContainer(need *loader.Need) []analysis.Note {
	isRunners := func(step loader.Step) bool { return machine.Within(step.Path, workflow.RunnersWork) }
	if !s.inWorkflow() || s.view.Stat(workflow.RunnersWork).Exists() || !slices.ContainsFunc(s.Process.Search(s.view, need), isRunners) {
		return nil
	}
	return []analysis.Note{{Message: "${{ github.workspace }} is the host's path; in a container, use $GITHUB_WORKSPACE"}}
}

// passThere returns the launch as the entry point of its own script, on the guest. What the guest's view lacks counts as absent in it.
func (s start) passThere() *analysis.Pass {
	trace := s.away.Trace
	for outer := s.Parent; outer != nil; outer = outer.Parent {
		if outer.Trace != nil && outer.Trace.Owns(s.Word().Span.Path()) {
			trace = outer.Trace
			break
		}
	}
	l, command := *s.Launch, *s.Command
	l.Command, command.Effects = &command, script.Effects{}
	return &analysis.Pass{
		View: s.view, Entry: s.pass.Entry, Start: s.Env, Trace: trace, Launches: []*launch.Launch{&l}, Destination: s.pass.Destination,
	}
}

// blameSettings reports the settings that would have made the launch load, had they reached it.
func (s start) blameSettings() {
	var keys []analysis.Key
	for _, fault := range s.Process.Faults {
		if fault.Need != nil && fault.Image.File != nil {
			keys = append(keys, analysis.LoadKey(fault.Image.File.Path, fault.Need.Name))
		}
	}
	for _, setting := range s.settingsOf(s.view.System().LibraryPath) {
		if s.isOutOfReach(setting) && s.loadsWith(setting) {
			d := s.outOfReach(setting)
			d.Keys = keys
			s.report(d)
			return
		}
	}
	there := s.passThere()
	exports.Analyzer.Run(there)
	for _, d := range there.Diagnostics {
		if d.BreaksLaunch && slices.ContainsFunc(d.Keys, func(key analysis.Key) bool { return slices.Contains(keys, key) }) {
			s.pass.Diagnostics = slices.DeleteFunc(s.pass.Diagnostics, func(said analysis.Diagnostic) bool { return said.Rule == d.Rule && said.Span == d.Span })
			s.report(d)
		}
	}
}

func (s start) loadsWith(setting *script.Setting) bool {
	request := s.Request()
	request.Env = request.Env.Export(setting.Name, setting.Value)
	process := loader.Load(s.view, request)
	return len(process.Faults) == 0 && process.Undecided <= s.Process.Undecided
}
