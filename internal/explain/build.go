package explain

import (
	"cmp"
	"fmt"
	"path"
	"strconv"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/terminal"
	"ldlens/internal/toolkit"
)

func buildForms() []form {
	const absent = `: (?i:command not found|not found|No such file or directory)`
	mpi, nvcc := (*explainer).noMPI, (*explainer).noNvcc
	return []form{
		{"MPI not found", "", buildRule, mpi},
		{"No MPI compiler found", "", buildRule, func(e *explainer, parts []string) string {
			e.Doubts = analysis.Guarded // later samples pass over that one and go on
			return e.noMPI(parts)
		}},
		{"Could NOT find MPI", "", buildRule, mpi},
		{"mpi", `\b(?:mpicc|mpicxx|mpic\+\+|mpif90|mpifort|mpi\.h)` + absent + `|command not found: mpi[cf]|'mpi\.h' file not found`, buildRule, mpi},
		{"nvcc", `\bnvcc'?` + absent + `|command not found: nvcc|Command 'nvcc' not found|No such file or directory: '\S*nvcc'|Failed to find nvcc`, buildRule, nvcc},
		{"No CMAKE_CUDA_COMPILER could be found", "", buildRule, nvcc},
		{"CUDA_HOME environment variable is not set", "", buildRule, (*explainer).noHome},
		{"detected CUDA version", `detected CUDA version \((\S+)\) mismatches`, buildRule, (*explainer).otherThanTorch},
		{"cuda", `fatal error: '?cuda(?:_runtime(?:_api)?)?\.h`, buildRule, (*explainer).noHeader},
		{"unsupported GNU version", "", buildRule, (*explainer).hostTooNew},
		{"Unsupported gpu architecture", `Unsupported gpu architecture '(?:sm|compute)_(\d{2,3})`, buildRule, (*explainer).unknownArchitecture},
		{"Unknown CUDA arch", `Unknown CUDA arch \((.*?)\)`, buildRule, (*explainer).badArchList},
	}
}

func (e *explainer) noMPI([]string) string {
	const rest = ". To build everything else, run make -k"
	return "the build needs an MPI compiler: " + cmp.Or(e.offPath("mpicxx"), e.offPath("mpicc"), "none is installed; install Open MPI or MPICH") + rest
}

// newestCompiler returns the newest toolkit that has nvcc and passes a test, which may be nil; or nil.
func (e *explainer) newestCompiler(suits func(*toolkit.Toolkit) bool) *toolkit.Toolkit {
	return cmp.Or(toolkit.Compilers(e.view, e.env, suits)...)
}

const noCompiler = "no toolkit here has nvcc; install one. The driver and pip's CUDA wheels do not include it"

func (e *explainer) noNvcc([]string) string {
	if message := e.blameKey(analysis.ProgramKey("nvcc")); message != "" {
		return message
	}
	installed := e.newestCompiler(nil)
	switch {
	case strings.Contains(e.text, "/nvcc") && installed != nil:
		e.set("CUDA_HOME", installed.Root)
		return "the build looks for nvcc in the wrong folder; the toolkit is in " + installed.Root
	case e.onPath("nvcc") == "" && installed != nil:
		e.prepend("PATH", installed.Programs())
		return "nvcc is in " + installed.Programs() + ", which is not on PATH"
	}
	return cmp.Or(e.offPath("nvcc"), noCompiler)
}

func (e *explainer) noHome([]string) string {
	if installed := e.newestCompiler(nil); installed != nil {
		e.set("CUDA_HOME", installed.Root)
		return "the build does not know that CUDA is in " + installed.Root
	}
	return noCompiler
}

func (e *explainer) otherThanTorch(p []string) string {
	wanted := toolkit.VersionAfter(e.text+" "+e.lineAt(e.line+1), "PyTorch (")
	if wanted.IsZero() {
		return "PyTorch was built with another major version of CUDA than " + p[0] + "; the log does not say which"
	}
	cause := fmt.Sprintf("PyTorch was built with CUDA %s, and the build found %s; ", wanted, p[0])
	if fitting := e.newestCompiler(func(t *toolkit.Toolkit) bool { return t.Version[0] == wanted[0] }); fitting != nil {
		e.set("CUDA_HOME", fitting.Root)
		return cause + "use " + fitting.String()
	}
	return fmt.Sprintf("%sinstall CUDA %d, or a PyTorch built for %s", cause, wanted[0], p[0])
}

func (e *explainer) hostTooNew([]string) string {
	const cause = "the default gcc is newer than this toolkit accepts; "
	// The error comes from a header, whose path says which toolkit it is.
	t := toolkit.Of(e.view, e.onPath("nvcc"))
	if root, _, found := strings.Cut(e.text, "/include/"); found {
		root, _, _ = strings.Cut(root, "/targets/")
		t = cmp.Or(toolkit.At(e.view, path.Clean(root)), t)
	}
	if t != nil {
		if older, found := t.SuitableHost(e.view); found {
			return cause + "pass nvcc " + terminal.Command("-ccbin", older.Path) + ", or for CMake set CUDAHOSTCXX to that"
		}
	}
	if newest := toolkit.VersionAfter(e.text, "later than ")[0]; newest > 0 {
		return fmt.Sprintf(cause+"install g++ %d and pass it with -ccbin, or use a newer toolkit", newest)
	}
	return cause + "install an older g++ and pass it with -ccbin, or use a newer toolkit"
}

func (e *explainer) unknownArchitecture(p []string) string {
	sm, _ := strconv.Atoi(p[0])
	cause := fmt.Sprintf("sm_%d needs %s", sm, toolkit.CompilersFor(sm))
	if fitting := e.newestCompiler(func(t *toolkit.Toolkit) bool { return !t.Version.IsZero() && toolkit.Compiles(t.Version, sm) }); fitting != nil {
		return fmt.Sprintf("%s; build with %s, or drop that architecture", cause, fitting)
	}
	e.noteToolkits()
	return cause + ", and no installed toolkit fits; install one, or drop that architecture"
}

func (e *explainer) badArchList(p []string) string {
	if _, flaw, flawed := toolkit.TorchList.Read(p[0]); flawed && flaw.Meant != "" {
		e.set("TORCH_CUDA_ARCH_LIST", flaw.Meant)
		return "TORCH_CUDA_ARCH_LIST is malformed; it should be " + flaw.Meant
	}
	return fmt.Sprintf("this PyTorch does not know the architecture %q; update it, or set TORCH_CUDA_ARCH_LIST to a list such as 8.0;8.6+PTX", p[0])
}

func (e *explainer) noHeader([]string) string {
	if installed := e.newestCompiler(nil); installed != nil {
		return "the compiler does not search the toolkit's headers; pass " + terminal.Command("-I"+installed.Root+"/include") + ", or compile with nvcc"
	}
	return noCompiler
}
