package env

import (
	"slices"
	"strings"

	"ldlens/internal/platform"
)

// A Role is what a variable's value means to whoever reads it.
type Role uint8

// The roles.
const (
	Other          Role = iota
	ProgramFolders      // a search path for programs
	LibraryFolders      // a search path for a loader
	OtherFolders        // a search path for something else
	Preloads            // libraries loaded before the program's own
	Plugin              // one library that the program opens
	Home                // one folder, the root of an installation
	Option              // read by a program or library, but names no file
)

// Facts are what is known about a variable by its name alone.
type Facts struct {
	Name string
	Role Role
	// System is the one whose loader alone reads the variable, or "".
	System platform.OS
	// Closed means that the variable is unset unless the starting environment has it.
	Closed bool
	// Stable means that code which cannot be read is trusted to leave it alone.
	Stable bool
	// Readers are the programs that open a Plugin variable's library, by file name.
	Readers []string
	// Marker is a program, relative to a Home variable's folder, by which the right folder is known.
	Marker string
	Help   string
}

// IsList reports whether the value is a search path.
func (f Facts) IsList() bool {
	return f.Role == ProgramFolders || f.Role == LibraryFolders || f.Role == OtherFolders
}

var matlab = []string{"MATLAB", "matlab"}

var known = []Facts{
	{Name: "PATH", Role: ProgramFolders, Closed: true, Help: "Folders searched for programs."},
	{Name: "HOME", Stable: true, Help: "The user's home folder."},
	{Name: "USER", Stable: true, Help: "The user's name."},

	{Name: "LD_LIBRARY_PATH", Role: LibraryFolders, System: platform.Linux, Closed: true, Help: "Folders searched for libraries before the system's."},
	{Name: "LD_PRELOAD", Role: Preloads, System: platform.Linux, Closed: true, Help: "Libraries loaded before all others."},
	{Name: "LD_BIND_NOW", Role: Option, System: platform.Linux, Closed: true, Help: "If not empty, every symbol is bound at start."},
	{Name: "LD_DEBUG", Role: Option, System: platform.Linux, Help: "Makes ld.so print what it does: libs, symbols, all."},
	{Name: "GLIBC_TUNABLES", Role: Option, System: platform.Linux, Closed: true, Help: "Settings of glibc, as name=value joined by colons."},

	{Name: "DYLD_LIBRARY_PATH", Role: LibraryFolders, System: platform.MacOS, Closed: true, Help: "Folders searched for every library, even the system's, before its own path."},
	{Name: "DYLD_FALLBACK_LIBRARY_PATH", Role: LibraryFolders, System: platform.MacOS, Closed: true, Help: "Folders searched for libraries that are not at their own path."},
	{Name: "DYLD_FRAMEWORK_PATH", Role: LibraryFolders, System: platform.MacOS, Closed: true, Help: "Folders searched for every framework before its own path."},
	{Name: "DYLD_FALLBACK_FRAMEWORK_PATH", Role: LibraryFolders, System: platform.MacOS, Closed: true, Help: "Folders searched for frameworks that are not at their own path."},
	{Name: "DYLD_VERSIONED_LIBRARY_PATH", Role: LibraryFolders, System: platform.MacOS, Closed: true, Help: "Folders whose libraries win if they are newer."},
	{Name: "DYLD_VERSIONED_FRAMEWORK_PATH", Role: LibraryFolders, System: platform.MacOS, Closed: true, Help: "Folders whose frameworks win if they are newer."},
	{Name: "DYLD_INSERT_LIBRARIES", Role: Preloads, System: platform.MacOS, Closed: true, Help: "Libraries loaded before all others."},
	{Name: "DYLD_IMAGE_SUFFIX", Role: Option, System: platform.MacOS, Closed: true, Help: "A suffix, such as _debug, tried first on each library's name."},
	{Name: "DYLD_BIND_AT_LAUNCH", Role: Option, System: platform.MacOS, Closed: true, Help: "Binds every symbol at start."},

	{Name: "BLAS_VERSION", Role: Plugin, Closed: true, Readers: matlab, Help: "The BLAS library that MATLAB opens."},
	{Name: "LAPACK_VERSION", Role: Plugin, Closed: true, Readers: matlab, Help: "The LAPACK library that MATLAB opens."},

	{Name: "LIBRARY_PATH", Role: OtherFolders, Help: "Folders that the compiler searches when linking. The loader does not read it."},
	{Name: "LD_RUN_PATH", Role: OtherFolders, Help: "The rpath that GNU ld writes when given no -rpath."},
	{Name: "CPATH", Role: OtherFolders, Help: "Folders searched for headers."},
	{Name: "PKG_CONFIG_PATH", Role: OtherFolders, Help: "Folders searched for .pc files."},
	{Name: "CMAKE_PREFIX_PATH", Role: OtherFolders, Help: "Installations that CMake searches for packages."},
	{Name: "PYTHONPATH", Role: OtherFolders, Help: "Folders searched for Python modules."},
	{Name: "QT_PLUGIN_PATH", Role: Option, Help: "Folders searched for Qt's plugins."},
	{Name: "QT_QPA_PLATFORM_PLUGIN_PATH", Role: Option, Help: "Folders searched for Qt's platform plugin."},
	{Name: "MODULEPATH", Role: OtherFolders, Help: "Folders searched for modulefiles."},

	{Name: "CUDA_HOME", Role: Home, Marker: "bin/nvcc", Help: "The CUDA toolkit's root, for PyTorch, Numba and many builds."},
	{Name: "CUDA_PATH", Role: Home, Marker: "bin/nvcc", Help: "The CUDA toolkit's root, for CMake, CuPy and NVIDIA's samples."},
	{Name: "CUDA_ROOT", Role: Home, Marker: "bin/nvcc", Help: "The CUDA toolkit's root, for JAX and PyCUDA."},
	{Name: "CUDAToolkit_ROOT", Role: Home, Marker: "bin/nvcc", Help: "The CUDA toolkit's root, for CMake."},
	{Name: "JAVA_HOME", Role: Home, Marker: "bin/java", Help: "The root of a Java installation."},
	{Name: "CUDACXX", Role: Option, Help: "The nvcc that CMake uses."},
	{Name: "CUDAHOSTCXX", Role: Option, Help: "The host compiler that CMake gives to nvcc."},
	{Name: "CUDAARCHS", Role: Option, Help: "GPU architectures for CMake, such as 80-real;90."},
	{Name: "TORCH_CUDA_ARCH_LIST", Role: Option, Help: "GPU architectures for PyTorch extensions, such as 8.0;9.0+PTX."},
	{Name: "CUDA_VISIBLE_DEVICES", Role: Option, Help: "The GPUs that a program sees: indexes or UUIDs, joined by commas."},
	{Name: "CUDA_DEVICE_ORDER", Role: Option, Help: "How GPUs are numbered: FASTEST_FIRST or PCI_BUS_ID."},
	{Name: "CUDA_LAUNCH_BLOCKING", Role: Option, Help: "1 makes each kernel launch wait, for debugging."},
}

// optionPrefixes start the names of variables that libraries read from the environment.
var optionPrefixes = []string{"DYLD_PRINT_", "CULA_", "NCCL_", "OMP_", "KMP_", "MKL_", "OPENBLAS_", "OPENMM_", "OMPI_MCA_", "CUBLAS_", "TF_CPP_", "PYTORCH_"}

var knownByName = func() map[string]*Facts {
	byName := make(map[string]*Facts, len(known))
	for i := range known {
		byName[known[i].Name] = &known[i]
	}
	return byName
}()

// About returns the facts about a name. For a name that means nothing here they are zero.
func About(name string) Facts {
	if facts := knownByName[name]; facts != nil {
		return *facts
	}
	if len(name) > len("OMP_") && name[0] >= 'A' && name[0] <= 'Z' && slices.ContainsFunc(optionPrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
		return Facts{Name: name, Role: Option}
	}
	return Facts{}
}

// WellKnown returns the facts about every variable that has a line of help.
func WellKnown() []Facts { return known }

// IsName reports whether text can name a variable.
func IsName(text string) bool { return text != "" && NamePrefix(text) == text }

// InName reports whether a character can be part of a variable's name.
func InName(r rune) bool {
	return r == '_' || r >= '0' && r <= '9' || r|0x20 >= 'a' && r|0x20 <= 'z'
}

// NamePrefix returns the longest start of text that can name a variable.
func NamePrefix(text string) string {
	for i := range len(text) {
		c := text[i]
		if letter := c|0x20 >= 'a' && c|0x20 <= 'z'; !letter && c != '_' && (i == 0 || c < '0' || c > '9') {
			return text[:i]
		}
	}
	return text
}
