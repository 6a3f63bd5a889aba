package targets

import (
	"cmp"
	_ "embed"
	"path"
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/diagnose"
	"ldlens/internal/launch"
	"ldlens/internal/layout"
	"ldlens/internal/loader"
	"ldlens/internal/object"
	"ldlens/internal/platform"
	"ldlens/internal/script"
	"ldlens/internal/target"
)

//go:embed doc.go
var doc string

// Analyzer is the family of rules on named targets.
var Analyzer = &analysis.Analyzer{Name: "targets", Doc: doc, Run: run}

type checker struct {
	*analysis.Pass
	*target.Shipment
}

func run(pass *analysis.Pass) {
	if pass.Shipment == nil {
		return
	}
	c := checker{pass, pass.Shipment}
	if pass.Entry.Format != nil {
		c.checkOutputs()
		c.checkScript()
		return
	}
	for _, d := range c.findings(pass.Entry.Path) {
		pass.Report(d)
	}
	if c.Only {
		for _, cause := range diagnose.UnboundAnywhere(pass, pass.Launches[0], c.isShipped) {
			pass.ReportLaunch(cause.Launch, cause.Diagnostic())
		}
	}
}

// isShipped reports whether a real path goes to the targets. A project's tests do not, nor what a package manager put in it.
func (c checker) isShipped(name string) bool {
	top := c.Top(name)
	if top == "" || c.Only {
		return top != ""
	}
	return !layout.Tests.In(path.Dir(name[len(top):])) && layout.InstalledBelow(c.View, top, path.Dir(name)) == ""
}

// findings returns what is wrong with a binary on the targets, each on the binary itself.
func (c checker) findings(name string) (found []analysis.Diagnostic) {
	binary, err := object.Open(c.View, name)
	if err != nil || binary.Slices[0].Kind == object.Other {
		return nil
	}
	if !c.isShipped(binary.Info.Path) {
		return c.linkToOutside(name, binary)
	}
	var visits []diagnose.Visit
	for _, t := range c.targetsFor(binary) {
		for _, arch := range c.archesFor(t, binary) {
			visits = append(visits, c.visit(t, arch, binary.Info.Path))
		}
	}
	for _, cause := range diagnose.OnTargets(c.Pass, visits...) {
		d := cause.Diagnostic()
		d.Span, d.Contextual = cause.Launch.Word().Span, cause.Copies != nil
		d.Doubts |= analysis.RunsElsewhere.If(cause.Kind == diagnose.RefusedOnTarget && c.isOneOfSeveralBuilds(binary, cause))
		found = append(found, d)
	}
	for _, visit := range visits {
		found = append(found, c.fixedPaths(visit.Pass)...)
	}
	return found
}

// targetsFor returns the targets that run a binary's format. A project may also be built for the machine that it is on.
func (c checker) targetsFor(binary *object.Binary) []*target.Target {
	fitting := slices.DeleteFunc(slices.Clone(c.Targets), func(t *target.Target) bool { return t.OS() != binary.Format.System().OS })
	if len(fitting) == 0 && c.Only {
		return c.Targets
	}
	return fitting
}

// archesFor returns the processors of a target on which to judge a binary.
func (c checker) archesFor(t *target.Target, binary *object.Binary) (arches []platform.Arch) {
	if t.Arches != nil {
		return t.Arches
	}
	if t.OS() == platform.Linux {
		arch := cmp.Or(c.Arch, binary.Slices[0].Arch)
		if loader.Interpreter(t.Loader, arch) == "" {
			arch = platform.AMD64 // no row is known for its processor
		}
		return []platform.Arch{arch}
	}
	// Each slice promises to run on its own kind of Mac.
	if binary.Slice(platform.ARM64) != nil && t.Version.AtLeast(11, 0) {
		arches = append(arches, platform.ARM64)
	}
	if binary.Slice(platform.AMD64) != nil || c.Arch == platform.AMD64 || arches == nil {
		arches = append(arches, platform.AMD64)
	}
	return arches
}

// visit loads a binary on a target.
func (c checker) visit(t *target.Target, arch platform.Arch, name string) diagnose.Visit {
	there := c.On(c.View, t, arch)
	start := c.StartOn(there)
	started := launch.Binary(there, name, "", start)
	if t.IsTag && t.OS() == platform.MacOS { // Rosetta does not help a wheel
		started.Arch = arch
		started.Process = loader.Load(there, started.Request())
	}
	return diagnose.Visit{Target: t, Pass: &analysis.Pass{
		View: there, Entry: analysis.Entry{Path: name, Named: c.Entry.Named}, Start: start,
		Trace: &script.Trace{Exit: start}, Launches: []*launch.Launch{started},
	}}
}

// isOneOfSeveralBuilds reports whether a refused file lies under the name of its own platform, as in a package that has one for each.
func (c checker) isOneOfSeveralBuilds(binary *object.Binary, cause diagnose.Cause) bool {
	name, file := binary.Info.Path, binary.Slices[0]
	below := strings.TrimPrefix(name, c.Top(name))
	if slices.ContainsFunc(strings.Split(path.Base(name), "."), func(part string) bool { return strings.HasPrefix(part, "cpython-") }) {
		below = path.Dir(below) // every Python module names its platform
	}
	isAboutItself := cause.Fault.Kind == loader.WrongProgram || cause.Fault.Kind == loader.MissingInterpreter
	if !isAboutItself || !layout.NamesPlatform(below) {
		return false
	}
	isForeign := func(t *target.Target) bool {
		return t.OS() != file.Format.System().OS || binary.Slice(c.archesFor(t, binary)[0]) == nil
	}
	hasItsOwnTarget := func(t *target.Target) bool { return t.Loader == cause.Launch.Process.Model }
	return file.Kind != object.Program || slices.ContainsFunc(c.Targets, isForeign) || slices.ContainsFunc(c.Targets, hasItsOwnTarget)
}
