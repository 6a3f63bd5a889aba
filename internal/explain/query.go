package explain

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"ldlens/internal/lazy"
	"ldlens/internal/platform"
	"ldlens/internal/toolkit"
)

// readings are the lines of deviceQuery whose first number is within bounds on every GPU.
var readings = []struct {
	label    string
	min, max float64
}{
	{"ajor revision number", 1, 99}, {"inor revision number", 0, 99}, {"Major/Minor version number", 1, 99},
	{"Total amount of global memory", 1, 1e15}, {"Total amount of constant memory", 1024, 1e9}, {"Total amount of shared memory per block", 1024, 1e9},
	{"registers available per block", 1024, 1e9}, {"Warp size", 16, 128}, {"Maximum number of threads per block", 256, 1e5},
	{"dimension of a block", 1, 1e6}, {"dimension of a grid", 1, 1e12}, {"Clock rate", 0, 1e12},
}

func queryForms() []form {
	forms := []form{
		{"no device supporting CUDA", "", queryRule, (*explainer).emulated},
		{"Device Emulation (CPU)", "", queryRule, (*explainer).emulated},
		{"Runtime Version", `CUDA Driver Version / Runtime Version:?\s+(\d+)\.\d+ / (\d+)\.\d+`, queryRule, (*explainer).versions},
		{`: ""`, `Device \d+: ""`, queryRule, (*explainer).nonsense},
	}
	for _, reading := range readings {
		forms = append(forms, form{reading.label, "", queryRule, func(e *explainer, _ []string) string {
			if !impossible(e.text) {
				return ""
			}
			return e.nonsense(nil)
		}})
	}
	return forms
}

var firstNumber = lazy.Regexp(`^[^:]*:\s*\(?(-?\d+(?:\.\d+)?)`)

func impossible(line string) bool {
	for _, reading := range readings {
		if _, rest, found := strings.Cut(line, reading.label); found {
			number, err := strconv.ParseFloat(firstGroup(firstNumber(), rest), 64)
			return err == nil && (number < reading.min || number > reading.max)
		}
	}
	return false
}

func (e *explainer) versions(p []string) string {
	if toolkit.VersionAfter(p[0], "")[0] >= toolkit.VersionAfter(p[1], "")[0] {
		return ""
	}
	return fmt.Sprintf("the driver is for CUDA %s, and cannot run the runtime of CUDA %s: %s", p[0], p[1], cmp.Or(e.driverFault(), "update the driver, or use the older toolkit"))
}

func (e *explainer) emulated([]string) string {
	return "deviceQuery reached no GPU through the driver, whatever its verdict: " + cmp.Or(e.deviceFault(), e.driverFault(), e.macMismatch(),
		unsettled+"the driver is installed. Check that the GPU is NVIDIA's, and that the driver is not older than the toolkit")
}

func (e *explainer) nonsense([]string) string {
	if strings.Contains(e.log.Text, "Device Emulation (CPU)") {
		return e.emulated(nil)
	}
	const mostShown = 6
	for line := e.line; line < e.line+40 && len(e.Related) < mostShown; line++ {
		if impossible(e.lineAt(line)) {
			e.noteAt(e.log.Line(line), "no GPU has this value")
		}
	}
	return "deviceQuery printed values that the driver never filled in, so a pass means nothing: the toolkit and the driver do not match. " +
		"Install both from one release, and build the samples again; " + cmp.Or(e.driverFault(), e.macMismatch(), unsettled+"they do not show which of the two is at fault")
}

// macMismatch names a toolkit that is not for this macOS, or returns "".
func (e *explainer) macMismatch() string {
	for _, t := range toolkit.Find(e.view, e.env) {
		if e.view.OS == platform.MacOS && !toolkit.SuitsMac(t.Version, e.view.Version) {
			return fmt.Sprintf("%s is not for macOS %s", t, e.view.Version)
		}
	}
	return ""
}
