// Package diagnose turns the faults that a loader meets into causes: what is
// wrong, which text is to blame, where a good copy is, and what would mend it.
//
// Invariant: this is the only place that decides a cause. The rules, explain, the
// tree and the hover show what it returns, so they cannot disagree. It sets no
// severity: a cause states its doubts, and package analysis weighs them.
package diagnose

import (
	"cmp"
	"path"
	"slices"

	"ldlens/internal/analysis"
	"ldlens/internal/diagnose/rpath"
	"ldlens/internal/env"
	"ldlens/internal/launch"
	"ldlens/internal/loader"
	"ldlens/internal/machine"
	"ldlens/internal/object"
	"ldlens/internal/script"
	"ldlens/internal/source"
)

// maxFaults bounds the faults of one launch that are explained. The rest show once those are mended.
const maxFaults = 64

// emptyFolder stands in for a working folder that holds nothing.
const emptyFolder = "/nonexistent/any working folder"

// An Outcome is one launch, diagnosed.
type Outcome struct {
	// Process is the load that was judged; nil if the program is no binary. It differs from the
	// launch's own where that left a search undecided which no working folder should decide.
	Process *loader.Process
	Causes  []Cause // those with an excuse too
}

// Entry returns the causes to report for an entry point: those of its launches, and of the settings that it leaves behind.
func Entry(pass *analysis.Pass) (causes []Cause) {
	d := newDiagnoser(pass)
	for _, started := range pass.Launches {
		causes = append(causes, d.diagnose(started).Causes...)
	}
	if d.onItsOwn() {
		causes = append(causes, d.olderLibrary(pass.Launches[0])...)
	} else {
		causes = append(causes, d.settingCauses()...)
	}
	causes = slices.DeleteFunc(causes, func(c Cause) bool { return c.Excuse != "" })
	d.namePackages(causes)
	return causes
}

// Launch diagnoses one launch of an entry point.
func Launch(pass *analysis.Pass, started *launch.Launch) Outcome {
	d := newDiagnoser(pass)
	d.explainsExcused = true
	return d.diagnose(started)
}

// Binary diagnoses a binary as if a request had launched it.
func Binary(view *machine.View, request loader.Request) Outcome {
	return Loaded(view, request, loader.Load(view, request))
}

// Loaded is like Binary, for a request that the caller has loaded, perhaps without symbols.
func Loaded(view *machine.View, request loader.Request, process *loader.Process) Outcome {
	if process != nil && isSound(process) {
		return Outcome{Process: process}
	}
	pass := passOf(view, request, process)
	return Launch(pass, pass.Launches[0])
}

// passOf returns the pass of a binary that a request launches.
func passOf(view *machine.View, request loader.Request, process *loader.Process) *analysis.Pass {
	program := machine.Join(request.Dir, request.Program)
	word := script.Word{Value: env.Text(program), Span: source.Binary(view.RealPath(program))}
	command := &script.Command{Scene: script.Scene{Dir: request.Dir}, Words: []script.Word{word}, Env: request.Env, Statement: word.Span}
	started := &launch.Launch{Command: command, Status: launch.Found, Path: program, Arch: request.Arch, Process: process}
	for _, plugin := range request.Plugins {
		started.Plugins = append(started.Plugins, launch.Plugin{Plugin: plugin})
	}
	return &analysis.Pass{
		View: view, Entry: analysis.Entry{Path: program, Named: true}, Start: request.Env,
		Trace: &script.Trace{Exit: request.Env}, Launches: []*launch.Launch{started},
	}
}

func isSound(process *loader.Process) bool { return len(process.Faults) == 0 && process.Undecided == 0 }

// A diagnoser works on one entry point.
type diagnoser struct {
	pass *analysis.Pass
	view *machine.View
	// explained saves work, since a script may start one program many times.
	explained map[occurrence]bool
	// explainsExcused means that the faults of a launch are explained even if it is excused as a whole.
	explainsExcused bool
}

// An occurrence is a fault under one setting of the search path. Another setting may need a remedy of its own.
type occurrence struct {
	key     analysis.Key
	setting source.Span
}

func newDiagnoser(pass *analysis.Pass) *diagnoser {
	return &diagnoser{pass: pass, view: pass.View, explained: map[occurrence]bool{}}
}

// onItsOwn reports whether the entry point is the binary, so that how it is started is a guess.
func (d *diagnoser) onItsOwn() bool { return d.pass.Entry.Format == nil }

// diagnose explains what keeps a program from starting, and then what fails once it runs.
func (d *diagnoser) diagnose(started *launch.Launch) Outcome {
	if started.Process == nil {
		return Outcome{Causes: d.damaged(started)}
	}
	outcome := Outcome{Process: started.Process}
	if !isSound(started.Process) {
		l := d.load(started)
		outcome = Outcome{l.process, l.startCauses()}
	}
	outcome.Causes = slices.Concat(outcome.Causes, d.unfitPlugins(started), d.openedCauses(started), d.pythonCauses(started))
	return outcome
}

func (l *load) startCauses() []Cause {
	excuse := l.excuse()
	if remark, isForeign := l.builtForOtherMachine(); isForeign && !l.explainsExcused {
		return []Cause{remark}
	}
	if excuse != "" && !l.explainsExcused {
		return nil
	}
	causes := l.causes()
	for i := range causes {
		causes[i].Excuse = cmp.Or(causes[i].Excuse, excuse)
	}
	return causes
}

// A load is one launch, as the loader saw it.
type load struct {
	*diagnoser
	*launch.Launch
	request loader.Request
	process *loader.Process
	subject string // who fails: "plot"
	// tried is the setting that is being tried, if the program only stands in for those that will get it.
	tried *env.Assignment
}

func (d *diagnoser) asLaunched(started *launch.Launch) *load {
	return &load{diagnoser: d, Launch: started, request: started.Request(), process: started.Process, subject: path.Base(started.Path)}
}

// load is like asLaunched, but decides the searches that no working folder should decide.
func (d *diagnoser) load(started *launch.Launch) *load {
	l := d.asLaunched(started)
	if l.request.Dir == "" && l.process.Undecided > 0 && slices.ContainsFunc(l.process.Images, l.mustWorkAnywhere) {
		l.request.Dir = emptyFolder
		l.process = cmp.Or(loader.Load(d.view, l.request), l.process)
	}
	return l
}

// mustWorkAnywhere reports whether an image has a relative entry or name that
// should not be given the benefit of an unknown working folder.
func (l *load) mustWorkAnywhere(image *loader.Image) bool {
	if image.File == nil {
		return false
	}
	// dyld takes a token that it does not know for a folder's name, so any name or entry may be relative.
	if l.onItsOwn() && (image.File.Format == object.MachO || slices.ContainsFunc(image.Needs, isRelative)) {
		return true
	}
	return slices.ContainsFunc(image.File.Rpaths, func(entry string) bool {
		flaw, flawed := rpath.Judge(entry, image.File.Format.System().OS)
		mayBeMeant := flaw.Rule == rpath.RelativeRule || flaw.Rule == rpath.EmptyRule
		return flawed && (l.onItsOwn() || !mayBeMeant)
	})
}

func (l *load) program() *loader.Image { return l.process.Images[0] }

// causes explains the faults of the launch.
func (l *load) causes() []Cause {
	causes := l.join(l.explainEach(l.process.Faults[:min(len(l.process.Faults), maxFaults)], func(fault *loader.Fault) (Cause, bool) {
		if l.tried != nil && !isListed(firstRequest(fault)) {
			return Cause{}, false // it is the stand-in's own
		}
		return l.explain(fault), true
	}))
	if more := len(l.process.Faults) - maxFaults; more > 0 && len(causes) > 0 {
		causes[len(causes)-1].note("the launch has %d further faults, which are explained once these are mended", more)
	}
	if l.process.Exhausted {
		limit := because(TooManyPlaces, "loading %s tries more than %d places, so its later libraries are not checked", l.subject, loader.MaxPlaces)
		limit.Launch = l.Launch
		causes = append(causes, limit)
	}
	return causes
}

// explainEach explains the faults that no earlier launch has met. The function may say that one does not count.
func (l *load) explainEach(faults []*loader.Fault, explain func(*loader.Fault) (Cause, bool)) (causes []Cause) {
	for _, fault := range faults {
		if len(causes) == maxFaults || l.explained[l.occurrence(faultKey(fault))] || l.plugin(fault).Preload {
			continue
		}
		if c, counts := explain(fault); counts {
			causes = append(causes, l.inContext(fault, c))
		}
	}
	return causes
}

func (l *load) explain(fault *loader.Fault) Cause {
	switch fault.Kind {
	case loader.MissingLibrary, loader.BadLibrary:
		return l.explainMiss(fault)
	case loader.MissingSymbol, loader.MissingVersion, loader.TooOld, loader.OverriddenSystem, loader.NoVersionInfo:
		return l.explainLack(fault)
	default:
		return l.explainRefusal(fault)
	}
}

func (l *load) occurrence(key analysis.Key) occurrence {
	if by := l.Env.Get(l.view.System().LibraryPath).By; by != nil {
		return occurrence{key, by.Span}
	}
	return occurrence{key: key}
}

// inContext adds to a fault's cause what follows from the launch that meets it.
func (l *load) inContext(fault *loader.Fault, c Cause) Cause {
	c.Launch, c.Fault, c.faults, c.Effect = l.Launch, fault, []*loader.Fault{fault}, l.effect(fault)
	if c.Kind == NewerThanTarget || c.Kind == RefusedOnTarget {
		c.Keys = append(c.Keys, faultKey(fault)) // its own key comes first, since that is the same on every target
	} else {
		c.Keys = slices.Insert(c.Keys, 0, faultKey(fault))
	}
	if request := firstRequest(fault); !c.Span.InText() && request != nil && request.Image != nil {
		l.blamePreload(request, &c)
	}
	l.inPython(fault, &c)
	if plugin := l.plugin(fault); plugin.Span.InText() && plugin.Span != c.Span {
		c.noteAt(plugin.Span, "this is what opens "+path.Base(plugin.Name))
	}
	if isAfterBuild(l.Launch) {
		c.Doubts |= analysis.FilesMayChange
		c.note("this is judged by the files as they are now; an earlier command may change them")
	}
	c.Doubts |= analysis.InBranch.If(l.Branched)
	if l.Effects.Touches(l.Path) || l.Effects.Touches(fault.Image.Path) {
		c.Excuse = replacedFirst
	}
	if l.tried != nil {
		c.Launch = nil
		if !l.pass.Trace.Owns(c.Span.Path()) {
			c.Span = l.tried.ValueSpan
		}
	}
	if c.Excuse == "" {
		for _, key := range c.Keys {
			l.explained[l.occurrence(key)], l.explained[occurrence{key: key}] = true, true
		}
	}
	return c
}

// isListed reports whether a library is a preload or a plugin, which a variable or a call names and no binary does.
func isListed(need *loader.Need) bool { return need != nil && need.Role != loader.Linked }

// firstRequest returns the call of dlopen, or else the program's own request, that leads to a fault, or nil.
func firstRequest(fault *loader.Fault) *loader.Need {
	need := fault.Need
	isOpened := func() bool { return need != nil && need.Role == loader.Opened }
	for image := fault.Image; image.LoadedBy != nil && !isOpened(); image = need.By {
		need = image.LoadedBy
	}
	return need
}

// plugin returns the dlopen that meets a fault, or the zero Plugin.
func (l *load) plugin(fault *loader.Fault) launch.Plugin {
	if i := slices.Index(l.process.Plugins, firstRequest(fault)); i >= 0 {
		return l.Plugins[i]
	}
	return launch.Plugin{}
}
