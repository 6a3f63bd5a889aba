// Package toolkit finds CUDA toolkits and NVIDIA's driver, and knows which work together.
//
// Invariant: everything is read from files. A version that no file gives is zero, and supports no finding.
package toolkit

import (
	"path"
	"slices"
	"strings"

	"ldlens/internal/conda"
	"ldlens/internal/env"
	"ldlens/internal/layout"
	"ldlens/internal/machine"
	"ldlens/internal/platform"
)

// A Kind is how a toolkit was installed.
type Kind string

// The kinds of toolkit.
const (
	Installer    Kind = "NVIDIA installer"
	Distribution Kind = "distribution package"
	Conda        Kind = "conda"
	Wheels       Kind = "pip wheels"
	HPCSDK       Kind = "HPC SDK"
	Jetson       Kind = "Jetson"
)

// A Toolkit is one installed copy of CUDA. It has a compiler, a runtime or both.
type Toolkit struct {
	Root     string // real path
	Kind     Kind
	Version  platform.Version // major and minor
	Compiler string           // nvcc, or ""
	Runtime  string           // the shared libcudart under the name that programs ask for, or ""
}

func (t *Toolkit) String() string {
	if t.Version.IsZero() {
		return "the CUDA toolkit in " + t.Root
	}
	return "CUDA " + t.Version.String() + " in " + t.Root
}

// Programs returns the folder that holds nvcc.
func (t *Toolkit) Programs() string { return machine.Join(t.Root, "bin") }

// Libraries returns the folder that holds the runtime, or "".
func (t *Toolkit) Libraries() string {
	if t.Runtime == "" {
		return ""
	}
	return path.Dir(t.Runtime)
}

// runtimeFolders are where a root keeps libcudart, in the order that people spell them.
var runtimeFolders = []string{
	"lib64", "lib", "targets/x86_64-linux/lib", "targets/sbsa-linux/lib", "targets/aarch64-linux/lib",
	"lib/x86_64-linux-gnu", "lib/aarch64-linux-gnu",
}

// distributionRoots are the parts of Debian's toolkit, which is spread over /usr.
var distributionRoots = []string{"/usr/lib/cuda", "/usr/lib/nvidia-cuda-toolkit"}

// At returns the toolkit whose root is a folder, or nil.
func At(view *machine.View, folder string) *Toolkit {
	info := view.Stat(folder)
	if !info.IsFolder() {
		return nil
	}
	// A Mac's /usr/local/cuda is a folder of links into the toolkit.
	root := info.Path
	if nvcc := view.Stat(root + "/bin/nvcc"); nvcc.IsFile() && path.Base(path.Dir(nvcc.Path)) == "bin" && path.Base(nvcc.Path) == "nvcc" {
		root = path.Dir(path.Dir(nvcc.Path))
	}
	if slices.Contains(distributionRoots, root) {
		root = "/usr"
	}
	return toolkits.Get(view, root)
}

// Of returns the toolkit that an nvcc, or a library beside the runtime, belongs to, or nil.
func Of(view *machine.View, file string) *Toolkit {
	folder := path.Dir(view.RealPath(file))
	for _, part := range slices.Backward(append([]string{"bin"}, runtimeFolders...)) {
		if root, ok := strings.CutSuffix(folder, "/"+part); ok && root != "" {
			return At(view, root)
		}
	}
	return nil
}

// InFolder returns the toolkit whose runtime is in a folder, or nil.
func InFolder(view *machine.View, folder string) *Toolkit {
	if runtime := runtimeIn(view, folder); runtime != "" {
		return Of(view, runtime)
	}
	return nil
}

var toolkits = machine.NewMemo(func(view *machine.View, root string) *Toolkit {
	t := &Toolkit{Root: root}
	if nvcc := machine.Join(root, "bin/nvcc"); view.Stat(nvcc).IsFile() {
		t.Compiler = nvcc
	}
	for _, folder := range runtimeFolders {
		t.Runtime = runtimeIn(view, machine.Join(root, folder))
		if t.Runtime != "" {
			break
		}
	}
	if t.Compiler == "" && t.Runtime == "" {
		return nil
	}
	t.Kind = kindOf(view, root)
	t.Version = versionOf(view, t)
	return t
})

// runtimeIn prefers the shortest name with a version, which is the soname.
func runtimeIn(view *machine.View, folder string) (found string) {
	for _, listed := range view.StartingWith(folder, "libcudart.") {
		if name := listed.Name; IsRuntime(name) && view.Stat(machine.Join(folder, name)).IsFile() {
			if found == "" || NameVersion(found).IsZero() || !NameVersion(name).IsZero() && len(name) < len(path.Base(found)) {
				found = machine.Join(folder, name)
			}
		}
	}
	return found
}

// IsRuntime reports whether a path or library name is CUDA's shared runtime.
func IsRuntime(name string) bool {
	name = path.Base(name)
	return strings.HasPrefix(name, "libcudart.so") || strings.HasPrefix(name, "libcudart.") && strings.HasSuffix(name, ".dylib")
}

func kindOf(view *machine.View, root string) Kind {
	switch {
	case root == "/usr":
		return Distribution
	case layout.Packages.In(root):
		return Wheels
	case layout.IsConda(view, root):
		return Conda
	case layout.Names{"hpc_sdk"}.In(root):
		return HPCSDK
	case view.Stat(jetsonMarker).Exists():
		return Jetson
	}
	return Installer
}

// DefaultRoot is where tools look for a toolkit when nothing names one. It is most often a link.
const DefaultRoot = "/usr/local/cuda"

// usualRoots are where installers put toolkits. ~ is the user's home.
var usualRoots = []string{
	DefaultRoot, "/usr/local/cuda-*", "/opt/cuda", "/opt/cuda-*", "/opt/cuda/[0-9]*", "/opt/nvidia/cuda*", "/usr",
	"/opt/nvidia/hpc_sdk/*/*/cuda/[0-9]*", "/Developer/NVIDIA/CUDA-*", "~/cuda*", "~/opt/cuda*", "~/.local/cuda*",
}

// wheelRoots are where pip puts the runtime, below a Python prefix.
var wheelRoots = []string{"/lib/python3*/*-packages/nvidia/cuda_runtime", "/lib/python3*/*-packages/nvidia/cu[0-9]*"}

// Find returns the toolkits in the usual places, those that an environment names
// and their neighbours, and those of conda and pip. The newest comes first.
func Find(view *machine.View, environment env.Env) []*Toolkit {
	var found []*Toolkit
	for _, folder := range candidateRoots(view, environment) {
		if t := At(view, folder); t != nil && !slices.ContainsFunc(found, t.Same) {
			found = append(found, t)
		}
	}
	slices.SortStableFunc(found, func(a, b *Toolkit) int { return b.Version.Compare(a.Version) })
	return found
}

// Compilers returns those of Find's toolkits that have nvcc and pass a test, which may be nil.
func Compilers(view *machine.View, environment env.Env, suits func(*Toolkit) bool) []*Toolkit {
	return slices.DeleteFunc(Find(view, environment), func(t *Toolkit) bool { return t.Compiler == "" || suits != nil && !suits(t) })
}

// Same reports whether two toolkits are one installation.
func (t *Toolkit) Same(other *Toolkit) bool { return t.Root == other.Root }

// HomeVariables name a toolkit's root, each for its own readers.
var HomeVariables = []string{"CUDA_HOME", "CUDA_PATH", "CUDAToolkit_ROOT", "CUDA_ROOT"}

func candidateRoots(view *machine.View, environment env.Env) (folders []string) {
	home := environment.Likely("HOME")
	for _, pattern := range usualRoots {
		if pattern[0] == '/' || home != "" {
			folders = append(folders, view.Glob(strings.Replace(pattern, "~", machine.EscapeGlob(home), 1))...)
		}
	}
	for _, name := range HomeVariables {
		if folder := path.Clean(environment.Likely(name)); path.IsAbs(folder) {
			// A cluster keeps its versions side by side, and the one named may be gone.
			stem := strings.TrimRight(folder, "0123456789.")
			folders = append(append(folders, folder), view.Glob(machine.EscapeGlob(stem)+"[0-9]*")...)
		}
	}
	prefixes := append(conda.All(view, environment), environment.Likely("VIRTUAL_ENV"), home+"/.local", "/usr/local")
	for _, name := range []string{"PATH", view.System().LibraryPath} {
		for _, entry := range environment.Get(name).Value.Likely().Entries() {
			if folder, known := entry.Known(); known && path.IsAbs(folder) {
				prefixes = append(prefixes, path.Dir(path.Clean(folder)))
			}
		}
	}
	for _, prefix := range prefixes {
		if len(prefix) > 1 {
			folders = append(folders, prefix)
			for _, pattern := range wheelRoots {
				folders = append(folders, view.Glob(machine.EscapeGlob(prefix)+pattern)...)
			}
		}
	}
	return folders
}
