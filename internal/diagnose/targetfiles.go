package diagnose

// This file explains a library that a target does not get, and a file that is for another kind of system.

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/layout"
	"ldlens/internal/loader"
	"ldlens/internal/machine"
	"ldlens/internal/object"
)

// packageManagers are the folders in which a builder's own machine keeps what a clean one lacks.
var packageManagers = []struct{ folder, name string }{
	{"/opt/homebrew", "Homebrew"}, {"/usr/local/opt", "Homebrew"}, {"/usr/local/Cellar", "Homebrew"}, {"/home/linuxbrew", "Homebrew"},
	{"/opt/local", "MacPorts"}, {"/nix/store", "Nix"},
}

func managerOf(name string) string {
	for _, manager := range packageManagers {
		if machine.Within(name, manager.folder) {
			return manager.name
		}
	}
	return ""
}

// notShipped explains a library that is not loaded on the target.
func (a *arrival) notShipped(fault *loader.Fault) Cause {
	if fault.Step.Verdict == loader.WrongArch && a.process.Model == loader.Dyld {
		return a.missingSlice(fault)
	}
	c := Cause{Kind: Absent, Doubts: analysis.MayGoUnused}
	if !fault.Need.FellBack() {
		c = a.explainMiss(fault)
	}
	if a.process.Standalone && a.lacksPython(fault.Need) {
		c.Excuse, c.Doubts = "", analysis.UnknownHost
	}
	if c.Excuse != "" || c.Kind == UnusableFile {
		return c
	}
	need, home := fault.Need, a.atHome(fault.Need)
	if c.Copies != nil {
		if home != nil && !a.view.Stat(home.Image.Path).Exists() {
			c.Reason += "; on this machine it still loads from " + a.placeAtHome(home)
		}
		c.Doubts |= analysis.Unsure.If(a.isStaged(need, c.Copies[0]))
		return c
	}
	name, leaf := need.Name+a.neededBy(need.By), path.Base(need.Name)
	c.Evidence, c.Remedies = nil, nil
	switch {
	case managerOf(need.Name) != "":
		c.Reason = fmt.Sprintf("%s is %s's, and is not shipped", name, managerOf(need.Name))
	case a.target.IsTag:
		c.Reason = fmt.Sprintf("%s is not shipped, and the platform tag does not allow taking it from the system", name)
	default:
		c.Reason = fmt.Sprintf("%s is not shipped, and a clean system does not have it", name)
	}
	if home != nil && home.Image.Path != need.Name {
		c.Reason += "; on this machine it loads from " + a.placeAtHome(home)
	}
	if a.target.MayHave(need.Name) {
		c.Reason, c.Doubts = fmt.Sprintf("%s is not shipped, though most such systems have it", name), c.Doubts|analysis.Unsure
	}
	if need.FellBack() {
		c.note("dyld falls back on %s, which may be another version", need.Image.Path)
	}
	a.noteChain(&c, need.By)
	a.noteWaysToSupply(&c, need, leaf)
	return c
}

// lacksPython reports whether a request is for a libpython that is not shipped. Many a Python is built without one, so no host is counted on for it.
func (a *arrival) lacksPython(need *loader.Need) bool {
	wanted := Wanted{Name: need.Name, Near: []string{path.Dir(need.By.RealPath())}, For: need.By.File}
	return layout.Names{"libpython2*", "libpython3*"}.Has(path.Base(need.Name)) && Copies(a.view, wanted) == nil
}

// placeAtHome says where the machine that holds the files finds a library, and why there.
func (a *arrival) placeAtHome(need *loader.Need) string {
	place := path.Dir(path.Clean(need.Image.Path))
	if manager := managerOf(need.Image.RealPath()); manager != "" {
		place = manager + "'s " + place
	}
	if need.Winner.Owner != nil || need.Winner.Source == loader.Variable {
		place += ", by way of " + Via(need.Winner, need.By)
	}
	return place
}

// isStaged reports whether a copy lies below a folder that stands for /, as after make install DESTDIR=stage.
func (a *arrival) isStaged(need *loader.Need, folder string) bool {
	return slices.ContainsFunc(a.process.Search(a.view, need), func(step loader.Step) bool {
		sought := path.Dir(step.Path)
		stage, endsSo := strings.CutSuffix(folder, sought)
		_, isShipped := a.view.Origin(stage)
		return endsSo && isShipped && (machine.Within(sought, "/usr") || machine.Within(sought, "/opt"))
	})
}

func (a *arrival) noteWaysToSupply(c *Cause, need *loader.Need, leaf string) {
	requester := need.By.Name()
	switch {
	case a.target.IsTag && a.process.Model == loader.Dyld:
		c.note("to mend it, put %s in the wheel, as delocate-wheel does", leaf)
	case a.target.IsTag:
		c.note("to mend it, put %s in the wheel, as auditwheel repair does", leaf)
	case a.process.Model == loader.Dyld && !strings.HasPrefix(need.Name, "@"):
		c.note("to mend it, ship %s and make %s ask for it by way of @rpath or @loader_path", leaf, requester)
	default:
		c.note("to mend it, ship %s in a folder that the rpath of %s names by way of %s", leaf, requester, a.view.System().OriginToken())
	}
	c.note("or link it statically, or install its package on the target")
}

// missingSlice explains a library that has no code for the processor that its program runs on.
func (a *arrival) missingSlice(fault *loader.Fault) Cause {
	arch, leaf := a.program().File.Arch, path.Base(fault.Step.Path)
	c := because(RefusedOnTarget, "%s%s has no %s slice: it %s", leaf, a.neededBy(fault.Need.By), arch, fault.Step.Why)
	c.Keys = []analysis.Key{analysis.LoadKey(fault.Step.File.Path, string(arch))}
	c.note("to mend it, build %s with -arch x86_64 -arch arm64 (CMAKE_OSX_ARCHITECTURES), or join two builds with lipo -create", leaf)
	return c
}

// wrongSystem explains a file that is for another system, processor or C library.
func (a *arrival) wrongSystem(fault *loader.Fault) Cause {
	file, who := fault.Image.File, a.who(fault.Image)
	c := because(RefusedOnTarget, "%s %s", who, fault.Detail)
	c.Keys = []analysis.Key{analysis.LoadKey(file.Path, "another system")}
	switch {
	case file.Format != a.view.System().Format:
	case file.Format == object.MachO:
		if file.Arch != a.view.Arch {
			c.Reason = fmt.Sprintf("%s has no %s slice, only %s", who, a.view.Arch, file.Arch)
			c.note("to mend it, build it with -arch x86_64 -arch arm64 (CMAKE_OSX_ARCHITECTURES)")
		}
	case file.Arch != a.view.Arch:
		c.Reason = fmt.Sprintf("%s is built for %s, not %s", who, file.Arch, a.view.Arch)
	case a.process.Model != a.target.Loader || fault.Image != a.program():
		a.wrongCLibrary(&c, fault.Image)
	case fault.Kind == loader.MissingInterpreter:
		c.Reason = fmt.Sprintf("%s asks for the loader %s, which a clean system does not have", who, fault.Detail)
		c.note("to mend it, link it with -Wl,--dynamic-linker=%s", loader.Interpreter(a.target.Loader, file.Arch))
	}
	return c
}

func (a *arrival) wrongCLibrary(c *Cause, image *loader.Image) {
	other := loader.Glibc
	if a.target.Loader == loader.Glibc {
		other = loader.Musl
	}
	c.Reason = fmt.Sprintf("%s is built for %s, and %s has %s", a.who(image), other, a.target.Title, a.target.Loader)
	c.note("to mend it, build %s in the image %s", image.Name(), cmp.Or(a.target.Image, "of that system"))
	switch {
	case image != a.program():
		c.Doubts = analysis.MayGoUnused // musl loads it, and has some of what it asks for
	case !a.process.Standalone:
		c.note("or link it statically, with -static")
		c.note(`its loader %s is not there, so the shell will say "not found" of the program itself`, image.File.Interpreter)
	}
}

// hazards returns faults for what the loader lets pass, though it was not meant:
// one of glibc's libraries in a program for musl, and a system library that stands in for an absent one.
func (a *arrival) hazards() (faults []*loader.Fault) {
	hasMusl := a.process.Model == loader.Musl && a.target.Loader == loader.Musl
	for _, image := range a.process.Images {
		for _, need := range image.Needs {
			switch {
			case hasMusl && image != a.program() && need.Name == "libc.so.6":
				faults = append(faults, &loader.Fault{Kind: loader.WrongProgram, Image: image, Detail: "is built for glibc"})
			case need.FellBack():
				faults = append(faults, &loader.Fault{Kind: loader.MissingLibrary, Image: image, Need: need})
			}
		}
	}
	return faults
}
