package toolkit

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"ldlens/internal/platform"
)

type version = platform.Version

// A release is one toolkit: the driver that it came with, and the newest host compilers that it takes.
type release struct {
	version    version
	driver     Release
	gcc, clang int // 0 if not known
}

var releases = []release{
	{version{7, 0}, "346.46", 0, 0}, {version{7, 5}, "352.31", 4, 0}, {version{8, 0}, "367.48", 5, 3},
	{version{9, 0}, "384.81", 6, 3}, {version{9, 1}, "387.26", 6, 4}, {version{9, 2}, "396.26", 7, 5},
	{version{10, 0}, "410.48", 7, 6}, {version{10, 1}, "418.39", 8, 8}, {version{10, 2}, "440.33", 8, 8},
	{version{11, 0}, "450.36.06", 9, 9}, {version{11, 1}, "455.23", 10, 10}, {version{11, 2}, "460.27.03", 10, 11},
	{version{11, 3}, "465.19.01", 10, 11}, {version{11, 4}, "470.42.01", 11, 12}, {version{11, 5}, "495.29.05", 11, 12},
	{version{11, 6}, "510.39.01", 11, 13}, {version{11, 7}, "515.43.04", 11, 13}, {version{11, 8}, "520.61.05", 11, 14},
	{version{12, 0}, "525.60.13", 12, 14}, {version{12, 1}, "530.30.02", 12, 15}, {version{12, 2}, "535.54.03", 12, 15},
	{version{12, 3}, "545.23.06", 12, 16}, {version{12, 4}, "550.54.14", 13, 17}, {version{12, 5}, "555.42.02", 13, 17},
	{version{12, 6}, "560.28.03", 13, 18}, {version{12, 8}, "570.26", 14, 19}, {version{12, 9}, "575.51.03", 14, 19},
	{version{13, 0}, "580.65.06", 15, 20}, {version{13, 1}, "590.44.01", 15, 21}, {version{13, 2}, "595.45.04", 15, 21},
	{version{13, 3}, "610.43.02", 0, 0},
}

func releaseFor(v version) release {
	if i := slices.IndexFunc(releases, func(r release) bool { return r.version == version{v[0], v[1]} }); i >= 0 {
		return releases[i]
	}
	return release{}
}

// majorFloors are the oldest drivers for the majors that have minor-version compatibility.
var majorFloors = map[int]Release{11: "450.36.06", 12: "525.60.13", 13: "580"}

// OldestDriver returns the oldest Linux driver on which a runtime starts, or "".
func OldestDriver(runtime platform.Version) Release {
	return cmp.Or(majorFloors[runtime[0]], releaseFor(runtime).driver)
}

// Runs reports whether a runtime may start on the driver. What is not known may.
func (r Release) Runs(runtime platform.Version) bool {
	return r == "" || r.Compare(OldestDriver(runtime)) >= 0
}

// CUDA returns the newest toolkit whose PTX the driver compiles, which nvidia-smi shows; or zero.
func (r Release) CUDA() platform.Version {
	branch := VersionAfter(string(r), "")[0]
	for _, known := range slices.Backward(releases) {
		if branch >= VersionAfter(string(known.driver), "")[0] {
			return known.version
		}
	}
	return platform.Version{}
}

// CompilesPTX reports whether the driver may take PTX from a toolkit.
func (r Release) CompilesPTX(toolkit platform.Version) bool {
	return r == "" || releaseFor(toolkit).driver == "" || r.CUDA().Compare(toolkit) >= 0
}

// macSystems are the first and last macOS 10.N that each toolkit is for. Few of NVIDIA's own lists survive.
var macSystems = map[version][2]int{
	{2, 0}: {5, 5}, {2, 1}: {5, 5}, {2, 2}: {5, 5}, {2, 3}: {5, 6}, {3, 0}: {5, 6}, {3, 1}: {5, 6}, {3, 2}: {5, 6},
	{4, 0}: {6, 6}, {4, 1}: {6, 7}, {4, 2}: {6, 7}, {5, 0}: {6, 8}, {5, 5}: {7, 9}, {6, 0}: {8, 9}, {6, 5}: {8, 9},
	{7, 0}: {9, 10}, {7, 5}: {9, 11}, {8, 0}: {11, 12}, {9, 0}: {12, 13}, {9, 1}: {12, 13}, {9, 2}: {13, 13},
	{10, 0}: {13, 13}, {10, 1}: {13, 13}, {10, 2}: {13, 13},
}

// MacSystems returns the first and last macOS that a toolkit is for, if that is known.
func MacSystems(toolkit platform.Version) (first, last platform.Version, known bool) {
	span, known := macSystems[toolkit]
	return version{10, span[0]}, version{10, span[1]}, known
}

// SuitsMac reports whether a toolkit may work on a macOS.
func SuitsMac(toolkit, system platform.Version) bool {
	first, last, known := MacSystems(toolkit)
	system[2] = 0
	return !known || system.Compare(first) >= 0 && system.Compare(last) <= 0
}

// ForMac returns the numbers of the toolkits that are for a macOS, oldest first.
func ForMac(system platform.Version) (suitable []string) {
	for _, toolkit := range slices.SortedFunc(maps.Keys(macSystems), version.Compare) {
		if SuitsMac(toolkit, system) {
			suitable = append(suitable, toolkit.String())
		}
	}
	return suitable
}

// architectures holds the first toolkit that compiles for each GPU, and the first that no longer does.
var architectures = map[int][2]version{
	10: {{}, {6, 5}}, 11: {{}, {7}}, 12: {{}, {7}}, 13: {{}, {7}}, 20: {{3}, {9}}, 21: {{3, 2}, {9}},
	30: {{4, 2}, {11}}, 32: {{5}, {11}}, 35: {{5}, {12}}, 37: {{6, 5}, {12}},
	50: {{6}, {13}}, 52: {{6, 5}, {13}}, 53: {{6, 5}, {13}}, 60: {{8}, {13}}, 61: {{8}, {13}}, 62: {{8}, {13}},
	70: {{9}, {13}}, 72: {{9}, {13}}, 75: {{10}}, 80: {{11}}, 86: {{11, 1}}, 87: {{11, 4}}, 88: {{13}}, 89: {{11, 8}}, 90: {{11, 8}},
	100: {{12, 8}}, 101: {{12, 8}, {13}}, 103: {{12, 9}}, 110: {{13}}, 120: {{12, 8}}, 121: {{12, 9}},
}

// Compiles reports whether a toolkit may compile for an architecture, as in 86 for sm_86.
func Compiles(toolkit platform.Version, sm int) bool {
	span, known := architectures[sm]
	if !known || toolkit.IsZero() {
		return true
	}
	return toolkit.Compare(span[0]) >= 0 && (span[1].IsZero() || toolkit.Compare(span[1]) < 0)
}

// CompilersFor says in words which toolkits compile for an architecture.
func CompilersFor(sm int) string {
	span, known := architectures[sm]
	if !known {
		return "a toolkit that knows it"
	}
	if span[1].IsZero() {
		return "CUDA " + span[0].String() + " or later"
	}
	return "CUDA " + cmp.Or(span[0], version{1}).String() + " or later, but older than " + span[1].String()
}

// sonames says which toolkits have a library under each of its names, where its number is not simply theirs.
var sonames = map[string]string{
	"libcudart.so.11.0": "11.x", "libnvrtc.so.11.2": "11.2 to 11.8", "libcublas.so.10": "10.1 or 10.2", "libcublasLt.so.10": "10.1 or 10.2",
	"libcufft.so.10": "10.1 to 11.8", "libcufft.so.11": "12.x", "libcufft.so.12": "13.x",
	"libcusparse.so.10": "10.1 or 10.2", "libcusparse.so.11": "11.x", "libcusparse.so.12": "12.x or 13.x",
	"libcusolver.so.10": "10.1 to 11.0", "libcusolver.so.11": "11.1 to 12.9", "libcusolver.so.12": "13.x", "libcurand.so.10": "10.1 or later",
}

// libraryStems start the names of a toolkit's libraries.
var libraryStems = []string{"libcudart.", "libcublas", "libcufft.", "libcusparse.", "libcusolver.", "libcurand.", "libnvrtc.", "libnvJitLink.", "libcupti."}

// ToolkitsWith says in words which toolkits have a library, or returns "" if it is none of theirs.
func ToolkitsWith(name string) string {
	number := NameVersion(name)
	switch {
	case sonames[name] != "":
		return "CUDA " + sonames[name]
	case !slices.ContainsFunc(libraryStems, func(stem string) bool { return strings.HasPrefix(name, stem) }):
		return ""
	case number.IsZero():
		return "the CUDA toolkit"
	case strings.Contains(name, number.String()):
		return "CUDA " + number.String()
	}
	return "CUDA " + strconv.Itoa(number[0]) + ".x"
}
