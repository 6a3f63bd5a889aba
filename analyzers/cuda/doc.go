// Package cuda checks that a script's CUDA toolkit, driver, compiler and GPU suit one another.
//
// # Rule cuda-wrong-home
//
// CUDA_HOME or one of its kin names something that exists but is no toolkit's
// root. Builds add bin/nvcc and include to it, and find neither. CUDACXX is the
// opposite: it must name nvcc itself. A path given to -ccbin or to CMake's CUDA settings must exist.
//
//	export CUDA_HOME=/usr/local/cuda/lib64
//
// The fix names the toolkit that the path lies in, or else the installed ones.
//
// # Rule cuda-off-path
//
// A toolkit or cuDNN is installed, but part of it is not where it is looked for.
// It is a warning when cuDNN cannot open its own parts, and information when a
// start-up file names a toolkit whose nvcc or libraries it leaves off the path.
//
// # Rule cuda-mixed-toolkits
//
// The nvcc on PATH, CUDA_HOME and the library path come from different toolkits.
// Code is then compiled by one version and linked or run with another.
//
//	export CUDA_HOME=/usr/local/cuda-12.4
//	export PATH=/usr/local/cuda-11.8/bin:$PATH
//
// A toolkit that is added to the end of PATH, behind another's nvcc, counts too,
// as does building a PyTorch extension with another major version than PyTorch's.
// The fix brings the odd one into line. Two toolkits whose libraries have
// different names may share the library path.
//
// # Rule cuda-stub-library
//
// A program loads one of the stubs that toolkits supply for linking. Every CUDA
// call then fails with error 34. The stubs folder belongs in LIBRARY_PATH or
// after -L. On LD_LIBRARY_PATH it does harm once it holds a libcuda.so.1.
//
// # Rule cuda-driver-mismatch
//
// The libcuda that wins the search does not suit the kernel module that is loaded.
// An old compat folder gives error 803, as does an upgrade without a reboot.
// A newer compat folder is right for a data-centre GPU, and gives 804 on a GeForce.
//
// # Rule cuda-driver-too-old
//
// The driver is older than the CUDA runtime allows, which gives error 35. From
// CUDA 11 only the major version counts, so 12.4 runs on the driver of 12.0.
//
// # Rule cuda-no-driver
//
// A script starts a CUDA program on a machine with no NVIDIA driver. That is
// information, since build machines have none. It is a warning if the driver is
// installed but the loader does not find its library.
//
// # Rule cuda-missing-kext
//
// A Mac has the CUDA driver's libraries but not its kernel extension, so programs
// find no GPU. Early installers left CUDAKext unticked by default.
//
// # Rule cuda-unsupported-system
//
// The toolkit is not for this version of macOS. The fix names an installed one that is.
//
// # Rule cuda-host-compiler
//
// The C++ compiler that nvcc would use is newer than the toolkit accepts. The fix
// passes an installed older one with -ccbin.
//
// # Rule cuda-device-list
//
// CUDA_VISIBLE_DEVICES or CUDA_DEVICE_ORDER does not say what was meant. The driver
// reads indexes or UUIDs joined by commas, and stops at the first bad item.
//
//	export CUDA_VISIBLE_DEVICES=cuda:0
//
// An empty value and -1 hide the GPUs on purpose, and are not reported.
//
// # Rule cuda-architecture-list
//
// A list of GPU architectures is malformed, or names one that the toolkit cannot
// compile for. TORCH_CUDA_ARCH_LIST takes 8.6, CUDAARCHS takes 86, and nvcc takes sm_86.
//
// # Rule cuda-no-gpu-code
//
// A binary has neither machine code nor usable PTX for a GPU that the settings name
// or, if they name none, for any of this machine's. Its kernels fail with error 209
// or 222, and a program that does not check computes nothing.
package cuda
