package libraries

import (
	_ "embed"
	"fmt"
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
	"ldlens/internal/tree"
)

//go:embed doc.go
var doc string

// Analyzer reports the faults of every launch.
var Analyzer = &analysis.Analyzer{Name: "libraries", Doc: doc, Run: run}

const (
	missingRule  = "missing-library"
	unusableRule = "unusable-library"
	shadowedRule = "shadowed-library"
	symbolRule   = "missing-symbol"
	cacheRule    = "stale-cache"
	droppedRule  = "dropped-variable"
	foreignRule  = "foreign-variable"
	refusedRule  = "refused-binary"
	newerRule    = "newer-system"
)

// maxFaults bounds the faults of one launch that are explained. The rest show once those are mended.
const maxFaults = 64

// A checker is the analyzer's state for one pass.
type checker struct {
	pass *analysis.Pass
	view *machine.View
	// reported holds the causes that have a finding, since a script may start one program many times.
	reported map[occurrence]bool
}

// An occurrence is a cause under one setting of the search path. Another setting may need a fix of its own.
type occurrence struct {
	cause   analysis.Key
	setting source.Span
}

func (l *load) markReported(cause analysis.Key) {
	l.reported[l.occurrence(cause)], l.reported[occurrence{cause: cause}] = true, true
}

func (l *load) occurrence(cause analysis.Key) occurrence {
	for _, name := range []string{"LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH"} {
		if by := l.Env.Get(name).By; by != nil {
			return occurrence{cause, by.Span}
		}
	}
	return occurrence{cause: cause}
}

// A load is one launch that has faults.
type load struct {
	*checker
	*launch.Launch
	request loader.Request
	process *loader.Process
	subject string // who fails: "plot"
	// standsIn is the setting that is being tried, if the program only stands in for those that will get it.
	standsIn *env.Assignment
}

func run(pass *analysis.Pass) {
	c := &checker{pass: pass, view: pass.View, reported: map[occurrence]bool{}}
	for _, started := range pass.Launches {
		if process := started.Process; process != nil && (len(process.Faults) > 0 || process.Undecided > 0) {
			(&load{checker: c, Launch: started, request: started.Request(), process: process, subject: path.Base(started.Path)}).check()
		} else if process == nil && started.Status == launch.Found {
			c.checkDamaged(started)
		}
	}
	if pass.Entry.Format != nil {
		c.checkExit()
		c.checkForeignVariables()
	} else if started := pass.Launches[0]; started.Process != nil && started.Process.Standalone {
		c.checkExtension(started)
	}
}

// elsewhere stands in for a working folder that holds nothing.
const elsewhere = "/nonexistent/any working folder"

func (l *load) check() {
	if l.pass.IsProbe(l.Launch) {
		return
	}
	if l.request.Dir == "" && l.process.Undecided > 0 && slices.ContainsFunc(l.process.Images, l.dependsOnFolder) {
		l.request.Dir = elsewhere
		l.process = loader.Load(l.view, l.request)
	}
	if l.onItsOwn() && (l.skipForeign() || l.isUnpacked()) {
		return
	}
	if l.process.Exhausted {
		l.pass.ReportLaunch(l.Launch, analysis.Diagnostic{
			Rule: script.LimitRule, Severity: analysis.Info,
			Message: fmt.Sprintf("loading %s tries more than %d places, so its later libraries are not checked", l.subject, loader.MaxPlaces),
		})
	}
	for _, fault := range l.process.Faults[:min(len(l.process.Faults), maxFaults)] {
		if !l.reported[l.occurrence(cause(fault))] && !l.plugin(fault).Preload && (l.standsIn == nil || askedByVariable(root(fault))) {
			l.explain(fault)
		}
	}
}

// dependsOnFolder reports whether an image has a relative entry or name that
// should not be given the benefit of an unknown working folder.
func (l *load) dependsOnFolder(image *loader.Image) bool {
	if image.File == nil {
		return false
	}
	// dyld takes a token that it does not know for a folder's name, so any name or entry may be relative.
	return l.onItsOwn() && (image.File.Format == object.MachO || slices.ContainsFunc(image.Needs, isRelative)) || slices.ContainsFunc(image.File.Rpaths, func(entry string) bool {
		flaw, flawed := rpath.Judge(entry, rpath.System(image.File))
		return flawed && (l.onItsOwn() || flaw.Rule != rpath.RelativeRule && flaw.Rule != rpath.EmptyRule)
	})
}

// onItsOwn reports whether the entry point is the binary, so that how it is started is a guess.
func (l *load) onItsOwn() bool { return l.pass.Entry.Format == nil }

func (l *load) program() *loader.Image { return l.process.Images[0] }

func (l *load) explain(fault *loader.Fault) {
	switch fault.Kind {
	case loader.MissingLibrary, loader.BadLibrary:
		l.explainMiss(fault)
	case loader.MissingSymbol, loader.MissingVersion, loader.TooOld, loader.OverriddenSystem, loader.NoVersionInfo:
		l.explainLack(fault)
	default:
		l.explainRefusal(fault)
	}
}

// cause names a fault in the same words whichever program meets it.
func cause(fault *loader.Fault) analysis.Key {
	switch {
	case fault.Kind == loader.RefusedImage || fault.Kind == loader.TooNew:
		return analysis.LoadKey(tree.RealPath(fault.Image), fault.Detail)
	case fault.Step.Verdict == loader.Refused && fault.Step.File != nil:
		return analysis.LoadKey(fault.Step.File.Path, fault.Step.Why)
	case fault.Kind == loader.OverriddenSystem:
		return overrideCause(fault.Need.Name)
	case askedByVariable(fault.Need) && fault.Need.Image == nil:
		return analysis.PathKey(fault.Need.Name)
	case fault.Need != nil:
		return analysis.LoadKey(tree.RealPath(fault.Image), fault.Need.Name)
	case fault.Symbols != nil:
		return analysis.LoadKey(tree.RealPath(fault.Image), fault.Symbols[0])
	}
	return analysis.LoadKey(tree.RealPath(fault.Image), fault.Detail)
}

// askedByVariable reports whether a library is a preload or a plugin, which no binary names.
func askedByVariable(need *loader.Need) bool { return need != nil && need.Role != loader.Linked }

// root returns the program's own request that leads to a fault, or nil.
func root(fault *loader.Fault) *loader.Need {
	need := fault.Need
	for image := fault.Image; image.LoadedBy != nil; image = need.By {
		need = image.LoadedBy
	}
	return need
}

// plugin returns the dlopen that meets a fault, or the zero Plugin.
func (l *load) plugin(fault *loader.Fault) launch.Plugin {
	if i := slices.Index(l.process.Plugins, root(fault)); i >= 0 {
		return l.Plugins[i]
	}
	return launch.Plugin{}
}

// effect is the first half of a message.
func (l *load) effect(fault *loader.Fault) string {
	switch plugin := l.plugin(fault); {
	case fault.Kind == loader.NoVersionInfo:
		return l.subject + " will print a warning"
	case fault.Kind == loader.TooNew:
		return l.subject + " may fail"
	case plugin.Module != "":
		return l.subject + " will fail to import " + plugin.Module
	case plugin.Variable != "":
		return l.subject + " will fail to open its " + plugin.Variable
	case plugin.Name != "":
		return l.subject + " will fail to open " + path.Base(plugin.Name)
	case l.process.Model != loader.Dyld && askedByVariable(fault.Need) && fault.Need.Image == nil:
		return l.subject + " will run without its preload"
	case l.process.Standalone && l.onItsOwn():
		return l.subject + " will not load"
	}
	return l.subject + " will fail"
}

// neededBy is an aside that names an image, unless it is the one that the message starts with.
func (l *load) neededBy(image *loader.Image) string {
	if image == l.program() {
		return ""
	}
	return ", which " + tree.Name(image) + " needs,"
}

// report completes a finding whose message is only the cause.
func (l *load) report(fault *loader.Fault, d analysis.Diagnostic) {
	if l.Effects.Touches(l.Path) || l.Effects.Touches(fault.Image.Path) {
		return // the script replaces the file before it uses it
	}
	d.Message = l.effect(fault) + ": " + d.Message
	d.Keys = slices.Insert(d.Keys, 0, cause(fault))
	if plugin := l.plugin(fault); plugin.Span.InText() && plugin.Span != d.Span {
		d.Related = append(d.Related, analysis.Note{Span: plugin.Span, Message: path.Base(plugin.Name) + " is opened because of this"})
	}
	if l.Effects.Level >= script.Built {
		d.Severity = max(d.Severity, analysis.Warning)
		d.Related = append(d.Related, analysis.Note{Message: "this is judged by the files as they are now; an earlier command may change them"})
	}
	if l.Branched {
		d.Severity = max(d.Severity, analysis.Warning) // the test that leads here may provide for it
	}
	for i, fix := range d.Fixes {
		// The interpreter on a #! line belongs to someone else's installation.
		d.Fixes[i].Preferred = fix.Preferred && d.Severity.IsProblem() && (fix.Patches == nil || !l.Interprets)
	}
	for _, shared := range d.Keys {
		l.markReported(shared)
	}
	if l.standsIn == nil {
		l.pass.ReportLaunch(l.Launch, d)
		return
	}
	if d.Contextual = true; !l.pass.Trace.Owns(d.Span.Path()) {
		d.Span = l.standsIn.ValueSpan
	}
	l.pass.Report(d)
}
