package toolkit

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/loader"
	"ldlens/internal/machine"
	"ldlens/internal/platform"
)

// Open returns the step at which an image's dlopen of a name ends, and whether that is decided.
// A step with no Path means that nothing is found.
func Open(view *machine.View, process *loader.Process, by *loader.Image, name string) (step loader.Step, decided bool) {
	for _, image := range process.Images {
		if image.File != nil && image.LoadedBy != nil && image.File.ID == name {
			return image.LoadedBy.Winner, true
		}
	}
	for _, step := range process.Search(view, &loader.Need{Name: name, By: by, Role: loader.Opened}) {
		if step.Verdict == loader.Usable || step.Verdict == loader.NotKnown || step.Stops {
			return step, step.Verdict == loader.Usable
		}
	}
	return loader.Step{}, true
}

// Plain returns the step at which a Linux program with no run path finds a library. Its Verdict is Usable, Absent or NotKnown.
func Plain(view *machine.View, environment env.Env, name string) loader.Step {
	if process := loader.Closure(view, loader.Request{Program: "/bin/sh", Env: environment}); process != nil && view.OS == platform.Linux {
		if step, decided := Open(view, process, process.Images[0], name); decided {
			return step
		}
	}
	return loader.Step{Verdict: loader.NotKnown}
}

// Fault says what keeps programs from the GPU under an environment, with the remedy, or returns "".
// The library is the libcuda at fault.
func (d *Driver) Fault(view *machine.View, environment env.Env) (fault, library string) {
	step := Plain(view, environment, DriverLibrary)
	removal := "; take it out of LD_PRELOAD, or its folder out of /etc/ld.so.conf.d and run sudo ldconfig"
	if step.Source == loader.Variable {
		removal = "; take " + path.Dir(step.Path) + " off LD_LIBRARY_PATH"
	}
	switch conflict, _ := d.Conflict(view, step.Path); {
	case !d.Present():
		return "this machine has no NVIDIA driver; install one, or give the container the GPU (docker run --gpus all)", ""
	case d.LacksKext(view):
		return KextAdvice, d.Library
	case IsStub(view, step.Path):
		return step.Path + " is a stub for linking, and comes before the driver's library" + removal, step.Path
	case conflict != "" && IsCompat(view, step.Path):
		return conflict + removal, step.Path
	case conflict != "":
		return conflict, step.Path
	case step.Verdict == loader.Absent && d.Library != "":
		return "the driver's library is not searched; add " + path.Dir(d.Library) + " to LD_LIBRARY_PATH", d.Library
	}
	return "", ""
}

// consumerModels are the GPUs that forward compatibility does not serve.
var consumerModels = []string{"GeForce", "TITAN"}

// Conflict says why a libcuda does not work with the kernel module that is loaded, with
// the error code that programs then get. The code is 0 if nothing speaks against it.
func (d *Driver) Conflict(view *machine.View, library string) (why string, code int) {
	release := LibraryRelease(view, library)
	if d.Platform == "WSL" && release != "" && !machine.Within(view.RealPath(library), "/usr/lib/wsl") {
		return fmt.Sprintf("%s is from a Linux driver, and hides the one that Windows supplies in %s; remove that package", library, path.Dir(d.Library)), 100
	}
	if release == "" || d.Kernel == "" || release.Compare(d.Kernel) == 0 {
		return "", 0
	}
	consumer := slices.IndexFunc(d.GPUs, func(model string) bool {
		return slices.ContainsFunc(consumerModels, func(brand string) bool { return strings.Contains(model, brand) })
	})
	switch {
	case release.Compare(d.Kernel) < 0:
		return fmt.Sprintf("%s is from driver %s, older than the kernel's %s", library, release, d.Kernel), 803
	case !IsCompat(view, library):
		return fmt.Sprintf("%s is from driver %s, but the kernel still runs %s; reboot to load the new module", library, release, d.Kernel), 803
	case consumer >= 0:
		return fmt.Sprintf("%s is for forward compatibility, which the %s does not support", library, d.GPUs[consumer]), 804
	}
	return "", 0
}

// Through returns the release that a program meets when it loads a libcuda, which may be "" for none.
func (d *Driver) Through(view *machine.View, library string) Release {
	if IsCompat(view, library) {
		return LibraryRelease(view, library)
	}
	return d.Release
}

// ReleaseUnder returns the release that a program with no run path meets under an environment, or "".
func ReleaseUnder(view *machine.View, environment env.Env) Release {
	return FindDriver(view).Through(view, Plain(view, environment, DriverLibrary).Path)
}

// Shortfall says what a runtime needs that the driver is not.
func (r Release) Shortfall(runtime platform.Version) string {
	name := runtime.String()
	if runtime.AtLeast(11, 0) {
		name = strconv.Itoa(runtime[0])
	}
	return fmt.Sprintf("CUDA %s needs driver %s or later, and this machine has %s", name, OldestDriver(runtime), r)
}

// KextAdvice is the cause and the remedy when LacksKext holds.
const KextAdvice = "the CUDA driver is installed without its kernel extension, CUDA.kext; run the driver's installer again and tick CUDAKext"

// LacksKext reports whether a Mac has only the upper half of the driver. After 10.13 the other half is of no use.
func (d *Driver) LacksKext(view *machine.View) bool {
	return view.OS == platform.MacOS && !view.Version.AtLeast(10, 14) && d.Library != "" && d.Kext == ""
}

// Unfit says why none of a binary's codes runs on a GPU, with the error code that a kernel's
// launch then gives. The code is 0 if one does run, or if there are none.
func Unfit(codes []Code, gpu int, driver Release) (why string, code int) {
	var names []string
	for _, c := range codes {
		names = append(names, c.String())
		switch {
		case !c.RunsOn(gpu):
		case !c.PTX || driver.CompilesPTX(c.Toolkit):
			return "", 0
		default:
			why, code = fmt.Sprintf("for sm_%d it has only PTX from CUDA %s, and driver %s compiles up to %s", gpu, c.Toolkit, driver, driver.CUDA()), 222
		}
	}
	if code == 0 && names != nil {
		why, code = fmt.Sprintf("it has code for %s, and none that runs on sm_%d", strings.Join(slices.Compact(names), ", "), gpu), 209
	}
	if code != 0 {
		why += fmt.Sprintf("; build it with -arch=sm_%d", gpu)
	}
	return why, code
}
