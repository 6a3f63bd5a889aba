package diagnose

// This file holds the reasons why a fault may not matter (its doubts), or is no fault at all (its excuse).

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/diagnose/rpath"
	"ldlens/internal/launch"
	"ldlens/internal/layout"
	"ldlens/internal/loader"
	"ldlens/internal/machine"
	"ldlens/internal/object"
	"ldlens/internal/script"
	"ldlens/internal/toolkit"
)

const (
	replacedFirst = "the script changes that file first"
	hostSupplies  = "a program of the same installation opens it without this fault"
)

// isAfterBuild reports whether an earlier command may have built or installed something.
func isAfterBuild(started *launch.Launch) bool { return started.Effects.Level >= script.Built }

// excuse says why none of a launch's faults should be reported, or returns "".
func (l *load) excuse() string {
	file := l.program().File
	switch {
	case l.pass.IsProbe(l.Launch):
		return "the script only tries the program, and starts it again in a way that loads"
	case !l.onItsOwn():
		return ""
	case l.isForOtherSystem():
		return "it is built for another system"
	case layout.InCondaCache(l.view, file.Path):
		return "nothing runs from conda's cache of packages"
	case l.isCargosOwn(file.Path):
		return "cargo starts it with a search path"
	case l.isLibtoolsOwn(file.Path):
		return "libtool's wrapper starts it with a search path"
	}
	return ""
}

// isCargosOwn reports whether a binary is a test, a build script or a macro that cargo made and runs.
func (d *diagnoser) isCargosOwn(file string) bool {
	isProfile := func(folder string) bool { return d.view.Stat(folder + "/.cargo-lock").IsFile() }
	folder := path.Dir(file)
	above := path.Dir(folder)
	return path.Base(folder) == "deps" && isProfile(above) || path.Base(above) == "build" && isProfile(path.Dir(above))
}

// isLibtoolsOwn reports whether a binary is the real file behind a wrapper script or a .la file.
func (d *diagnoser) isLibtoolsOwn(file string) bool {
	folder, name := path.Dir(file), strings.TrimPrefix(path.Base(file), "lt-")
	stem, _, _ := strings.Cut(name, ".")
	isBeside := func(name string) bool { return d.view.Stat(machine.Join(path.Dir(folder), name)).IsFile() }
	return path.Base(folder) == ".libs" && (isBeside(name) || isBeside(stem+".la"))
}

func (l *load) wrongProgram() *loader.Fault {
	if i := slices.IndexFunc(l.process.Faults, func(fault *loader.Fault) bool { return fault.Kind == loader.WrongProgram }); i >= 0 {
		return l.process.Faults[i]
	}
	return nil
}

// builtForOtherMachine returns the remark on a cross build, or on one of the builds that a package ships for every platform.
func (l *load) builtForOtherMachine() (Cause, bool) {
	fault := l.wrongProgram()
	if !l.onItsOwn() || fault == nil || l.isInstalled() || l.isNamedPlugin() {
		return Cause{}, false
	}
	c := Cause{Kind: RefusedFile, Launch: l.Launch, Effect: "not checked", Reason: fmt.Sprint(l.subject, " ", fault.Detail), Doubts: analysis.RunsElsewhere}
	if l.program().File.Arch.IsTarget() {
		c.Reason += "; name its target with --os and --arch"
	}
	c.Keys = []analysis.Key{analysis.SystemKey(fault.Detail)}
	return c, true
}

// isNamedPlugin reports whether the user asks about a library of this system's format that lies where a host keeps its plugins.
// Builds for other machines lie in a build folder, or one that names their platform.
func (l *load) isNamedPlugin() bool {
	file := l.program().File
	isInSettings := strings.HasPrefix(file.Path, l.pass.Home()+"/.") && layout.Installed(l.view, file.Path) == "" && !layout.Names{".cache"}.In(file.Path)
	isDeployed := isInSettings || layout.Plugins.In(path.Dir(file.Path))
	isForeign := file.Format != l.view.System().Format || file.Arch == l.view.Arch || layout.NamesPlatform(file.Path) || layout.Build.In(file.Path)
	return l.pass.Entry.Named && l.process.Standalone && isDeployed && !isForeign
}

// isForOtherSystem reports whether a file that the loader does not refuse is for a BSD, for Android, or for musl on a glibc system.
func (l *load) isForOtherSystem() bool {
	const systemV, gnu = 0, 3
	file := l.program().File
	switch {
	case l.wrongProgram() != nil:
		return false
	case file.Format != l.view.System().Format, file.OSABI != systemV && file.OSABI != gnu:
		return true
	case !l.process.Standalone:
		return false
	case l.process.Model == loader.Musl:
		shell := loader.Closure(l.view, loader.Request{Program: standIn})
		return shell != nil && shell.Model != loader.Musl
	}
	return slices.ContainsFunc(l.program().Needs, func(need *loader.Need) bool {
		return need.Outcome == loader.Missing && strings.TrimRight(need.Name, ".0123456789") == "libc.so"
	})
}

// isInstalled reports whether a program has been put where this machine's programs go.
func (l *load) isInstalled() bool {
	folder := path.Dir(l.Path)
	switch {
	case l.process.Standalone:
		return false
	case launch.Find(l.view, l.Scene, l.Env, l.subject).Path == l.Path:
		return true
	case l.program().File.Format != l.view.System().Format, layout.Build.In(folder), machine.BelongsToSystem(folder):
		return false
	}
	return path.Base(folder) == "MacOS" || path.Base(folder) == "bin" && !layout.NamesPlatform(folder)
}

// excuse says why a missing library is no fault, or returns "".
func (m *miss) excuse(c Cause) string {
	file := m.program().File
	isSearchedFor := file.Kind == object.Library && (file.Format == object.ELF || strings.HasPrefix(file.ID, "@rpath/"))
	switch {
	case slices.ContainsFunc(m.steps, func(step loader.Step) bool { return step.Path != "" && m.Effects.Touches(step.Path) }):
		return replacedFirst
	case m.tried != nil && m.need.Role == loader.Opened && c.Kind == WrongListedFile && c.Copies == nil && !strings.Contains(m.need.Name, "/"):
		return "the program that opens it may have it in a folder of its own"
	case !m.process.Standalone || c.Copies == nil:
		return ""
	case m.nearbyHostMends(m.fault):
		return hostSupplies
	case m.hostCouldFind(c) && isSearchedFor && m.holds(path.Dir(file.Path)):
		return "the two libraries are in one folder, so a search that finds one finds both"
	}
	return ""
}

// hostCouldFind reports whether the library is here, and a search path of the host's is all that it takes.
func (m *miss) hostCouldFind(c Cause) bool {
	return c.Copies != nil && m.usesRunPath() && !c.inBinary && c.Kind.Rule() == Absent.Rule()
}

// doubts returns the reasons why a missing library may not matter.
func (m *miss) doubts(c Cause) analysis.Doubts {
	program, found := m.program().File.Path, c.Copies != nil
	toBeMade := !found || c.Kind == StaleCache || m.awaitsInstallation(c.Copies[0])
	doubts := analysis.AwaitsBuild.If(isAfterBuild(m.Launch) && toBeMade)
	if m.process.Standalone {
		return doubts | analysis.UnknownHost |
			analysis.Packaged.If(found && !c.inBinary && machine.BelongsToSystem(program)) |
			analysis.HasLauncher.If(m.hostCouldFind(c) && inOtherPackage(program, c.Copies[0]))
	}
	driverless := toolkit.IsDriverLibrary(m.need.Name) && !toolkit.FindDriver(m.view).Present()
	return doubts |
		analysis.UnknownHost.If(m.tried != nil && m.need.Role != loader.Preloaded) |
		analysis.MayRunElsewhere.If(driverless) |
		analysis.RunsElsewhere.If(driverless && m.onItsOwn()) |
		analysis.Packaged.If(m.launcherCouldFind(c) && isPrivate(program)) |
		analysis.FilesMayChange.If(!found && slices.ContainsFunc(m.steps, m.mayAppear)) |
		analysis.UnknownFolder.If(c.Kind != UnusableFile && slices.ContainsFunc(m.steps, fromWorkingFolder))
}

func (l *load) launcherCouldFind(c Cause) bool {
	return l.onItsOwn() && !l.process.Standalone && c.Copies != nil && !c.inBinary
}

func (m *miss) mayAppear(step loader.Step) bool {
	return step.Source != loader.Default && step.Path != "" && m.Effects.MayCreate(step.Path)
}

func fromWorkingFolder(step loader.Step) bool {
	return strings.HasPrefix(step.Path, emptyFolder) && !isPadding(step)
}

// isPrivate reports whether a program is a package's helper, which only the package's own launcher starts.
func isPrivate(program string) bool {
	return machine.BelongsToSystem(program) && strings.Count(path.Dir(program), "/") > 2
}

// inOtherPackage reports whether a folder is in another package of a file's Python environment, whose import would load it.
func inOtherPackage(file, folder string) bool {
	bundledByWheel := layout.Names{"*.libs", "*.dylibs"}.Has(path.Base(folder))
	return layout.Names{"site-packages", "dist-packages"}.Has(path.Base(rpath.SharedFolder(file, folder))) && !bundledByWheel
}

// awaitsInstallation reports whether a copy is still where it was built, and the program is not.
func (m *miss) awaitsInstallation(folder string) bool {
	isBuilt := layout.Build.In(folder) || m.Dir != "" && machine.Within(folder, m.Dir)
	return isBuilt && !machine.IsInstallation(rpath.SharedFolder(m.program().File.Path, folder))
}

// doubts returns the reasons why a missing symbol or version may not matter.
func (k *lack) doubts(c Cause) analysis.Doubts {
	fault := k.fault
	lazyLibrary := c.Kind != HiddenCopy && fault.Lazy && fault.Image != k.program()
	noCopy := c.Kind != HiddenCopy && c.Copies == nil
	// A program runs without versions, so that matters only where an entry of the user's put a stranger's copy first.
	onlyWarns := fault.Kind == loader.NoVersionInfo
	return analysis.UnknownHost.If(k.process.Standalone) |
		analysis.AwaitsBuild.If(noCopy && isAfterBuild(k.Launch)) |
		analysis.MayGoUnused.If(lazyLibrary) |
		analysis.Packaged.If(lazyLibrary && noCopy && machine.BelongsToSystem(fault.Image.Path)) |
		analysis.StillLoads.If(onlyWarns) |
		analysis.Unsure.If(onlyWarns && (c.Kind != HiddenCopy || !c.Span.InText()))
}
