package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"ldlens/internal/env"
	"ldlens/internal/toolkit"
)

// A cudaError is one code, with the texts and names under which programs print it.
type cudaError struct {
	code    int
	rule    string // the rule of check that foresees it, or ""
	texts   []string
	explain func(*explainer) string
}

func cudaErrors() []cudaError {
	return []cudaError{
		{34, "cuda-stub-library", []string{"driver is a stub library", "cudaErrorStubLibrary", "CUDA_ERROR_STUB_LIBRARY", "using the stub version of"}, (*explainer).stub},
		{35, "cuda-driver-too-old", []string{"driver version is insufficient", "cudaErrorInsufficientDriver", "driver on your system is too old", "Found no NVIDIA driver"}, (*explainer).oldDriver},
		{36, "", []string{"not supported in the installed CUDA driver", "cudaErrorCallRequiresNewerDriver"}, (*explainer).behindToolkit},
		{98, "", []string{"invalid device function", "cudaErrorInvalidDeviceFunction"}, (*explainer).noKernel},
		{100, "cuda-device-list", []string{"no CUDA-capable device is", "cudaErrorNoDevice", "CUDA_ERROR_NO_DEVICE", "No CUDA GPUs are available"}, (*explainer).noDevice},
		{101, "", []string{"invalid device ordinal", "CUDA_ERROR_INVALID_DEVICE:"}, (*explainer).badOrdinal},
		{209, "cuda-no-gpu-code", []string{"no kernel image is available", "cudaErrorNoKernelImageForDevice", "CUDA_ERROR_NO_BINARY_FOR_GPU", "is not compatible with the current PyTorch"}, (*explainer).noKernel},
		{222, "", []string{"compiled with an unsupported toolchain", "cudaErrorUnsupportedPtxVersion", "CUDA_ERROR_UNSUPPORTED_PTX_VERSION"}, (*explainer).behindToolkit},
		{223, "", []string{"PTX JIT compilation was disabled", "cudaErrorJitCompilationDisabled"}, func(*explainer) string {
			return "the binary has only PTX for this GPU, and CUDA_DISABLE_PTX_JIT forbids compiling it; unset that, or build for the GPU's own architecture"
		}},
		{803, "cuda-driver-mismatch", []string{"unsupported display driver / cuda driver", "cudaErrorSystemDriverMismatch", "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH", "Driver/library version mismatch"}, (*explainer).mismatch},
		{804, "", []string{"forward compatibility was attempted", "cudaErrorCompatNotSupportedOnDevice", "CUDA_ERROR_COMPAT_NOT_SUPPORTED"}, (*explainer).mismatch},
	}
}

func cudaForms() (forms []form) {
	byCode := map[string]func(*explainer, []string) string{}
	for _, known := range cudaErrors() {
		explain := func(e *explainer, _ []string) string {
			cause := e.blameRule(known.rule, "cuda", "CUDA", "nvcc")
			if cause == "" {
				cause = known.explain(e)
			}
			return fmt.Sprintf("CUDA error %d: %s", known.code, cause)
		}
		byCode[strconv.Itoa(known.code)] = explain
		for _, text := range known.texts {
			forms = append(forms, form{text, "", cudaRule, explain})
		}
	}
	byCode["38"] = byCode["100"] // its number before CUDA 10.1
	numbered := func(e *explainer, p []string) string {
		if explain := byCode[p[0]]; explain != nil {
			return explain(e, nil)
		}
		return ""
	}
	const pattern = `(?i:cuda (?:runtime |driver )?(?:error|failure)(?: code)?|cu(?:da\w+|Init)(?:\(\d?\))? (?:returned|failed with(?: error)?))[ :=(#]+(\d+)\b`
	forms = append(forms, form{"communicate with the NVIDIA driver", "", cudaRule, func(e *explainer, _ []string) string { return "nvidia-smi finds no driver: " + e.noDevice() }})
	return append(forms, form{"CUDA", pattern, cudaRule, numbered}, form{"Cuda", pattern, cudaRule, numbered}, form{"cu", pattern, cudaRule, numbered})
}

func (e *explainer) noteToolkits() {
	for _, t := range toolkit.Find(e.view, e.env) {
		e.note("installed: %s (%s)", t, t.Kind)
	}
}

// driverFault says what is wrong with the driver as it stands, or returns "".
func (e *explainer) driverFault() string {
	fault, _ := toolkit.FindDriver(e.view).Fault(e.view, e.env)
	return fault
}

func (e *explainer) stub() string {
	if fault := e.driverFault(); fault != "" {
		return fault
	}
	for _, t := range toolkit.Find(e.view, e.env) {
		if library := t.Libraries() + "/stubs/" + toolkit.DriverLibrary; e.view.Stat(library).IsFile() {
			return library + " is a stub that wins wherever its folder is searched; keep that folder off the failing run's LD_LIBRARY_PATH and run path"
		}
	}
	return "a toolkit's stub was loaded in place of the real library; " + unsettled + "the present environment finds no stub. Look for a stubs folder in the failing run's LD_LIBRARY_PATH"
}

func (e *explainer) oldDriver() string {
	if fault := e.driverFault(); fault != "" {
		return fault
	}
	release := toolkit.ReleaseUnder(e.view, e.env)
	toolkits := toolkit.Find(e.view, e.env)
	e.noteToolkits()
	tooNew := slices.IndexFunc(toolkits, func(t *toolkit.Toolkit) bool { return !release.Runs(t.Version) })
	fits := slices.IndexFunc(toolkits, func(t *toolkit.Toolkit) bool { return !t.Version.IsZero() && release.Runs(t.Version) })
	switch {
	case release == "":
		return "the program's CUDA is newer than the driver, so update the driver; " + unsettled + "none gives the driver's version"
	case tooNew >= 0 && fits >= 0:
		return fmt.Sprintf("%s; update the driver, or use %s", release.Shortfall(toolkits[tooNew].Version), toolkits[fits])
	case tooNew >= 0:
		return release.Shortfall(toolkits[tooNew].Version) + "; update the driver"
	}
	return fmt.Sprintf("driver %s runs up to CUDA %d.x, so update it or use a build for that; "+unsettled+"no toolkit here is newer, so the program may bring its own", release, release.CUDA()[0])
}

func (e *explainer) behindToolkit() string {
	release := toolkit.FindDriver(e.view).Release
	e.noteToolkits()
	if release == "" {
		return "the program was built with a toolkit newer than the driver, so update the driver; " + unsettled + "none gives the driver's version"
	}
	return fmt.Sprintf("driver %s goes with CUDA %s, and the program uses PTX or a call from a later one; update the driver, "+
		"or build with CUDA %[2]s and for the GPU's own architecture", release, release.CUDA())
}

// deviceFault says what is wrong with the variables that choose GPUs, or returns "".
func (e *explainer) deviceFault() string {
	value, passed := e.env.Passed("CUDA_VISIBLE_DEVICES")
	if devices, known := value.Known(); known && passed == env.Yes {
		if flaw, flawed := toolkit.JudgeDevices(devices, len(toolkit.FindDriver(e.view).GPUs)); flawed {
			return "CUDA_VISIBLE_DEVICES " + flaw.Effect + "; set it to " + cmp.Or(flaw.Meant, "indexes from 0, joined by commas")
		}
		if toolkit.HidesAll(devices) {
			return "CUDA_VISIBLE_DEVICES is set to hide every GPU; unset it"
		}
	}
	if order := e.env.Likely("CUDA_DEVICE_ORDER"); order != "" {
		if flaw, flawed := toolkit.JudgeOrder(order); flawed {
			return "CUDA_DEVICE_ORDER " + flaw.Effect
		}
	}
	return ""
}

func (e *explainer) noDevice() string {
	if fault := cmp.Or(e.deviceFault(), e.driverFault()); fault != "" {
		return fault
	}
	if driver := toolkit.FindDriver(e.view); driver.Release != "" && driver.Kernel == "" {
		e.run("sudo", "modprobe", "nvidia")
		return "the driver's library is installed, but its kernel module is not loaded"
	}
	return "the driver saw no GPU; " + unsettled + "the driver is installed, and no variable hides the GPUs now. Check the failing run's CUDA_VISIBLE_DEVICES, and that its job was given a GPU"
}

func (e *explainer) badOrdinal() string {
	if fault := e.deviceFault(); fault != "" {
		return fault
	}
	if count := len(toolkit.FindDriver(e.view).GPUs); count > 0 {
		e.note("this machine's GPUs are numbered 0 to %d", count-1)
	}
	return "the program asked for a GPU number that is too high; the GPUs in CUDA_VISIBLE_DEVICES are numbered from 0 again"
}

func (e *explainer) mismatch() string {
	return cmp.Or(e.driverFault(), "the libcuda that was loaded does not suit the kernel module; "+unsettled+
		"the two versions match now. Reboot if the driver was updated, and keep any compat folder off the failing run's LD_LIBRARY_PATH")
}

func (e *explainer) noKernel() string {
	const cause = "the binary has no code for this GPU; "
	for _, model := range toolkit.FindDriver(e.view).Models() {
		e.note("this machine has %s", model)
	}
	gpu := toolkit.VersionAfter(e.text, "capability sm_")[0]
	if gpu == 0 && len(e.checker.GPUs) > 0 {
		gpu = e.checker.GPUs[0]
	}
	if gpu == 0 {
		return cause + "build it with -arch=native, or install a build that lists the GPU. The files here cannot settle which architecture the GPU has"
	}
	return fmt.Sprintf(cause+"build it with -arch=sm_%d, which takes %s, or install a build that lists that", gpu, toolkit.CompilersFor(gpu))
}
