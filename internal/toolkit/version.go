package toolkit

import (
	"bytes"
	"encoding/json"
	"path"
	"strconv"
	"strings"

	"ldlens/internal/machine"
	"ldlens/internal/platform"
)

// versionSources are the ways to learn a toolkit's version, the most trusted first.
// A container image has no version file, and a distribution's has no root of its own.
var versionSources = []func(*machine.View, *Toolkit) platform.Version{
	fromVersionFile, fromConda, fromHeader, fromWheel, fromRuntime, fromFolderName, fromCompiler,
}

func versionOf(view *machine.View, t *Toolkit) platform.Version {
	for _, source := range versionSources {
		if version := source(view, t); !version.IsZero() {
			return platform.Version{version[0], version[1]}
		}
	}
	return platform.Version{}
}

// leadingNumber returns the digits and dots that start text.
func leadingNumber(text string) string {
	rest := strings.TrimLeft(text, "0123456789.")
	return strings.TrimRight(text[:len(text)-len(rest)], ".")
}

// VersionAfter returns the dotted number that follows the first marker in text, or zero.
func VersionAfter(text, marker string) platform.Version {
	_, rest, _ := strings.Cut(text, marker)
	version, _ := platform.ParseVersion(leadingNumber(rest))
	return version
}

// NameVersion returns the number in a library's name: 11.0 for libcudart.so.11.0, 7.5 for libcudart.7.5.dylib.
func NameVersion(name string) platform.Version {
	name = path.Base(name)
	if strings.Contains(name, ".so") {
		return VersionAfter(name, ".so.")
	}
	return VersionAfter(name, ".")
}

func textOf(view *machine.View, name string) string {
	file, err := view.Text(name)
	if err != nil {
		return ""
	}
	return file.Text
}

func fromVersionFile(view *machine.View, t *Toolkit) platform.Version {
	var about struct{ CUDA struct{ Version string } }
	if json.Unmarshal([]byte(textOf(view, t.Root+"/version.json")), &about) == nil {
		return VersionAfter(about.CUDA.Version, "")
	}
	return VersionAfter(textOf(view, t.Root+"/version.txt"), "CUDA Version ")
}

func fromNames(view *machine.View, folder string, prefixes ...string) platform.Version {
	for _, prefix := range prefixes {
		for _, name := range view.StartingWith(folder, prefix) {
			if version := VersionAfter(name.Name, prefix); !version.IsZero() {
				return version
			}
		}
	}
	return platform.Version{}
}

func fromConda(view *machine.View, t *Toolkit) platform.Version {
	return fromNames(view, t.Root+"/conda-meta", "cuda-nvcc-tools-", "cuda-nvcc-", "cuda-cudart-", "cudatoolkit-", "cuda-version-")
}

func fromWheel(view *machine.View, t *Toolkit) platform.Version {
	if t.Kind != Wheels {
		return platform.Version{}
	}
	site := path.Dir(path.Dir(t.Root))
	return fromNames(view, site, "nvidia_cuda_runtime_cu"+strconv.Itoa(NameVersion(t.Runtime)[0])+"-", "nvidia_cuda_runtime-")
}

// headerPatterns are where a root keeps its headers.
var headerPatterns = []string{"/include/", "/targets/*/include/"}

func header(view *machine.View, t *Toolkit, name string) string {
	for _, pattern := range headerPatterns {
		if found := view.Glob(machine.EscapeGlob(t.Root) + pattern + name); len(found) > 0 {
			return found[0]
		}
	}
	return ""
}

func fromHeader(view *machine.View, t *Toolkit) platform.Version {
	number := searchFile(view, header(view, t, "cuda.h"), "#define CUDA_VERSION ")[0]
	return platform.Version{number / 1000, number % 1000 / 10}
}

// fromRuntime trusts a soname only up to 10.2: every 11.x calls itself 11.0, and later ones give the major alone.
func fromRuntime(view *machine.View, t *Toolkit) platform.Version {
	version := NameVersion(view.RealPath(t.Runtime))
	if version[2] == 0 && version.AtLeast(11, 0) {
		return platform.Version{}
	}
	return version
}

func fromFolderName(_ *machine.View, t *Toolkit) platform.Version {
	parent, name := path.Split(strings.ToLower(t.Root))
	if path.Base(parent) != "cuda" && !strings.HasPrefix(name, "cuda-") || !strings.Contains(name, ".") {
		return platform.Version{}
	}
	return VersionAfter(strings.TrimPrefix(name, "cuda-"), "")
}

func fromCompiler(view *machine.View, t *Toolkit) platform.Version {
	return searchFile(view, t.Compiler, "Cuda compilation tools, release ")
}

// searchFile returns the version after the first marker in a file, which is read in pieces and not kept.
func searchFile(view *machine.View, name, marker string) platform.Version {
	const pieceSize, overlap, limit = 64 << 10, 128, 64 << 20
	reader, err := view.Open(view.Stat(name))
	if err != nil {
		return platform.Version{}
	}
	defer reader.Close()
	piece := make([]byte, pieceSize+overlap)
	for offset := int64(0); offset < limit && err == nil; offset += pieceSize {
		var n int
		n, err = reader.ReadAt(piece, offset)
		if at := bytes.Index(piece[:n], []byte(marker)); at >= 0 && (at < pieceSize || err != nil) {
			return VersionAfter(string(piece[at:min(n, at+overlap)]), marker)
		}
	}
	return platform.Version{}
}
