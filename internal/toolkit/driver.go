package toolkit

import (
	"path"
	"slices"
	"strings"

	"ldlens/internal/layout"
	"ldlens/internal/machine"
	"ldlens/internal/object"
	"ldlens/internal/platform"
)

// DriverLibrary is the name under which Linux programs open the driver.
const DriverLibrary = "libcuda.so.1"

const jetsonMarker = "/etc/nv_tegra_release"

// A Release is a Linux driver's version as NVIDIA writes it, such as 580.65.06; "" if unknown.
type Release string

// Compare orders two releases.
func (r Release) Compare(other Release) int {
	return VersionAfter(string(r), "").Compare(VersionAfter(string(other), ""))
}

// releaseOf returns the release that starts text. WSL and Jetson name their libcuda 1.1, which is none.
func releaseOf(text string) Release {
	if number := leadingNumber(text); strings.Contains(number, ".") && VersionAfter(number, "").AtLeast(100, 0) {
		return Release(number)
	}
	return ""
}

// LibraryRelease returns the release that a libcuda's real file is named for.
func LibraryRelease(view *machine.View, library string) Release {
	return releaseOf(strings.TrimPrefix(path.Base(view.RealPath(library)), "libcuda.so."))
}

// A Driver is what is installed of NVIDIA's driver.
type Driver struct {
	Kernel   Release  // Linux: the module that is loaded
	Library  string   // the installed libcuda, which is no stub; or ""
	Release  Release  // the kernel module's, or else the library's
	Kext     string   // macOS: the kernel extension, or ""
	Platform string   // "WSL", "Jetson", "container" or ""
	GPUs     []string // their models, where the kernel lists them
}

// Present reports whether any part of the driver is installed. A machine with none is a build machine.
func (d *Driver) Present() bool { return d.Kernel != "" || d.Library != "" || d.Kext != "" }

// driverPlaces are where each platform has the driver's library.
var driverPlaces = map[platform.OS][]struct{ folder, platform string }{
	platform.Linux: {
		{"/usr/lib/wsl/lib", "WSL"}, {"/usr/local/nvidia/lib64", "container"},
		{"/usr/lib/aarch64-linux-gnu/tegra", "Jetson"}, {"/usr/lib/aarch64-linux-gnu/nvidia", "Jetson"},
		{"/usr/lib/x86_64-linux-gnu", ""}, {"/usr/lib/x86_64-linux-gnu/nvidia/current", ""}, {"/usr/lib/aarch64-linux-gnu", ""},
		{"/usr/lib64", ""}, {"/usr/lib64/nvidia", ""}, {"/usr/lib", ""}, {"/run/opengl-driver/lib", ""}, {"/.singularity.d/libs", "container"},
	},
	platform.MacOS: {{"/usr/local/cuda/lib", ""}},
}

// kextFolders are where macOS looks for kernel extensions.
var kextFolders = []string{"/Library/Extensions", "/System/Library/Extensions"}

const macFramework = "/Library/Frameworks/CUDA.framework"

// FindDriver returns the target's driver. It is never nil.
func FindDriver(view *machine.View) *Driver { return drivers.Get(view, struct{}{}) }

var drivers = machine.NewMemo(func(view *machine.View, _ struct{}) *Driver {
	d, name := &Driver{}, DriverLibrary
	if view.OS == platform.MacOS {
		name = "libcuda.dylib"
	}
	for _, place := range driverPlaces[view.OS] {
		if library := place.folder + "/" + name; view.Stat(library).Size > 0 && !IsStub(view, library) {
			d.Library, d.Platform, d.Release = library, place.platform, LibraryRelease(view, library)
			break
		}
	}
	if view.OS == platform.MacOS {
		d.readMac(view)
	} else {
		d.readKernel(view)
	}
	return d
})

func (d *Driver) readMac(view *machine.View) {
	if d.Library == "" && view.Stat(macFramework).IsFolder() {
		d.Library = macFramework
	}
	for _, folder := range kextFolders {
		if view.Stat(folder + "/CUDA.kext").IsFolder() {
			d.Kext = folder + "/CUDA.kext"
		}
	}
}

func (d *Driver) readKernel(view *machine.View) {
	about, _, _ := strings.Cut(textOf(view, "/proc/driver/nvidia/version"), "\n")
	for word := range strings.FieldsSeq(textOf(view, "/sys/module/nvidia/version") + " " + about) {
		d.Kernel = releaseOf(word)
		if d.Kernel != "" {
			d.Release = d.Kernel
			break
		}
	}
	for _, name := range view.Glob("/proc/driver/nvidia/gpus/*/information") {
		_, model, _ := strings.Cut(textOf(view, name), "Model:")
		model, _, _ = strings.Cut(model, "\n")
		d.GPUs = append(d.GPUs, strings.TrimSpace(model))
	}
}

// driverLibraries come with the driver, never with a toolkit.
var driverLibraries = []string{"libcuda.", "libnvidia-", "libnvcuvid.", "libnvoptix."}

// IsDriverLibrary reports whether a library name is one that only a machine with the driver has.
func IsDriverLibrary(name string) bool {
	return strings.Contains(name, "CUDA.framework/") ||
		slices.ContainsFunc(driverLibraries, func(prefix string) bool { return strings.HasPrefix(path.Base(name), prefix) })
}

// IsNVIDIAs reports whether a file is named as the libraries of a toolkit and the driver are.
func IsNVIDIAs(name string) bool { return layout.Names{"libcu*", "libnv*", "libnpp*"}.Has(name) }

// IsStub reports whether a file is one of the libraries that a toolkit has for linking only.
func IsStub(view *machine.View, library string) bool {
	folder, name := path.Split(view.RealPath(library))
	if path.Base(folder) == "stubs" {
		return IsNVIDIAs(name)
	}
	if !strings.HasPrefix(name, "libcuda.so") {
		return false
	}
	// A copy of the stub has the driver's whole interface, yet needs not even the C library.
	binary, err := object.Open(view, library)
	return err == nil && len(binary.Slices[0].Needs) == 0 && binary.Slices[0].Defines(view, "cuLaunchKernel", "")
}

// IsCompat reports whether a libcuda is from a forward-compatibility package.
func IsCompat(view *machine.View, library string) bool {
	// Its folder is compat, or cuda-compat in conda, and may have a lib below it.
	return layout.Names{"compat", "cuda-compat"}.In(path.Dir(view.RealPath(library)))
}
