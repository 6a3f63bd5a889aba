package guest

import (
	"cmp"
	"slices"
	"strings"

	"ldlens/internal/target"
)

// A row is what is known of one family of images, beyond their system. Its lists are separated by spaces.
type row struct {
	known bool // the rest of the row is complete
	// minimal means that it holds no libraries but those of a clean system.
	minimal bool
	// bare means that it holds no programs, not even a shell.
	bare bool
	// static means that it holds no C library.
	static bool
	// renewed means that its C++ library is later than its system's.
	renewed bool
	// interprets means that its entry point hands a CMD that is no program to an interpreter.
	interprets bool
	// without are the libraries of a clean system that it leaves out, and extra the stems of those that a minimal one adds.
	without, extra string
	// preset are patterns for the variables that it sets, beside search paths.
	preset string
	// path and libraryPath are what its ENV puts first in PATH and in LD_LIBRARY_PATH.
	path, libraryPath string
	// tools are the programs in the last folder of path, and lacks those that it is known not to have.
	tools, lacks string
	folder       string // its WORKDIR
	// bookworm is the first version whose plain tag is Debian 12 or later.
	bookworm string
	cuda     string // the release of the toolkit that it holds
}

const driverFolders = "/usr/local/nvidia/lib:/usr/local/nvidia/lib64"

// rowOf returns the row for an image's name and the words of its tag.
func rowOf(name string, tag []string) row {
	switch name {
	case "scratch":
		return row{known: true, minimal: true, bare: true, static: true}
	case "debian", "ubuntu", "alpine":
		return row{known: true, minimal: true, lacks: "nvcc python python3"}
	case "fedora", "centos", "rockylinux", "almalinux", "amazonlinux", "archlinux", "oraclelinux":
		return row{known: true, minimal: true, lacks: "nvcc apt apt-get apk"}
	case "busybox":
		return row{known: true, lacks: "bash apt apt-get apk"}
	case "python":
		return row{
			known: true, minimal: slices.Contains(tag, "slim"), preset: "PYTHON_* GPG_KEY",
			path: "/usr/local/bin", tools: "python pip", lacks: "nvcc", bookworm: "3.12",
		}
	case "node":
		return row{known: true, interprets: true, preset: "NODE_VERSION YARN_VERSION", path: "/usr/local/bin", tools: "node npm", bookworm: "21"}
	case "golang":
		return row{known: true, preset: "GOLANG_VERSION GOPATH GOTOOLCHAIN", path: "/go/bin:/usr/local/go/bin", tools: "go gofmt", folder: "/go", bookworm: "1.21"}
	case "rust":
		return row{known: true, preset: "RUST_VERSION RUSTUP_HOME CARGO_HOME", path: "/usr/local/cargo/bin", tools: "cargo rustc rustup", bookworm: "1.73"}
	case "buildpack-deps", "perl":
		return row{known: true}
	case "ruby":
		return row{known: true, preset: "RUBY_* GEM_HOME BUNDLE_*", path: "/usr/local/bundle/bin"}
	case "gcc":
		return row{known: true, renewed: true, preset: "GCC_* GPG_KEYS", bookworm: "12"}
	case "nvidia/cuda", "nvcr.io/nvidia/cuda":
		return cudaRow(tag)
	case "pytorch/pytorch", "nvcr.io/nvidia/pytorch", "nvcr.io/nvidia/tensorflow", "nvcr.io/nvidia/tritonserver", "nvcr.io/nvidia/tensorrt":
		return row{libraryPath: driverFolders}
	}
	if target.IsRedHatBase(name) {
		return row{known: true, lacks: "nvcc apt apt-get apk"}
	}
	return row{}
}

func cudaRow(tag []string) row {
	cuda := row{
		known: true, preset: "CUDA_VERSION CUDA_PKG_VERSION CUDNN_VERSION NCCL_VERSION NV* LIBRARY_PATH",
		path: "/usr/local/nvidia/bin:/usr/local/cuda/bin", libraryPath: driverFolders, cuda: tag[0],
	}
	if slices.Contains(tag, "devel") {
		cuda.tools = "nvcc"
	} else if slices.Contains(tag, "runtime") || slices.Contains(tag, "base") {
		cuda.lacks = "nvcc"
	}
	return cuda
}

// distroless returns the base for a name below gcr.io/distroless, such as "cc-debian12".
func distroless(name string, tag []string) Base {
	flavour, release, _ := strings.Cut(name, "-debian")
	hasShell := slices.Contains(tag, "debug")
	base := Base{
		row:     row{known: true, minimal: true, bare: !hasShell, preset: "SSL_CERT_FILE", lacks: "bash"},
		Systems: target.OfImage("debian:" + cmp.Or(release, "13")),
	}
	switch flavour {
	case "static":
		base.static, base.Systems = true, nil
	case "base", "base-nossl":
		base.without, base.extra = "libstdc++.so.6 libgcc_s.so.1", "libssl libcrypto"
	case "cc":
		base.extra = "libssl libcrypto libgomp"
	default:
		base.row = row{lacks: "bash"}
	}
	if slices.Contains(tag, "nonroot") {
		base.folder = "/home/nonroot"
	}
	if hasShell {
		base.path = "/busybox"
	} else {
		base.lacks += " sh"
	}
	return base
}

// mirrors are the starts of names under which the official images are served too.
var mirrors = []string{
	"docker.io/", "public.ecr.aws/docker/", "mirror.gcr.io/", "library/",
	"public.ecr.aws/amazonlinux/", "public.ecr.aws/ubuntu/", "quay.io/centos/", "quay.io/rockylinux/", "rockylinux/",
}

func isAmong(list, word string) bool { return slices.Contains(strings.Fields(list), word) }
