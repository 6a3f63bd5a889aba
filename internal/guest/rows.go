package guest

import (
	"cmp"
	"slices"
	"strings"

	"ldlens/internal/target"
)

// A row is what is known of one family of images, beyond their system.
type row struct {
	names []string
	known bool // the rest of the row is complete
	// minimal means that it holds no libraries but those of a clean system.
	minimal bool
	// bare means that it holds no programs, not even a shell.
	bare bool
	// static means that it holds no C library.
	static bool
	// onlyLibc means that it leaves out the compiler's libraries, which a clean system has.
	onlyLibc bool
	// renewed means that its C++ library is later than its system's.
	renewed bool
	// interprets means that its entry point hands a CMD that is no program to an interpreter.
	interprets bool
	// isRunner means that it is one of GitHub's runners, which may hold any program and set any variable.
	isRunner bool
	// extra are the stems of the libraries that a minimal one adds to a clean system.
	extra []string
	// configured are the folders that it has added to ld.so.conf.
	configured []string
	// preset are patterns for the variables that it sets, beside search paths.
	preset []string
	// path and libraryPath are what its ENV puts first in PATH and in LD_LIBRARY_PATH.
	path, libraryPath string
	// tools are the programs in the last folder of path, and lacks those that it is known not to have.
	tools, lacks []string
	folder       string // its WORKDIR
	// bookworm is the first version whose plain tag is Debian 12 or later.
	bookworm string
	cuda     string // the release of the toolkit that it holds
}

const driverFolders = "/usr/local/nvidia/lib:/usr/local/nvidia/lib64"

var notOnRedHat = []string{"nvcc", "apt", "apt-get", "apk"}

var rows = []row{
	{names: []string{"scratch"}, known: true, minimal: true, bare: true, static: true},
	{names: []string{"debian", "ubuntu", "alpine"}, known: true, minimal: true, lacks: []string{"nvcc", "python", "python3"}},
	{
		names: []string{"fedora", "centos", "rockylinux", "almalinux", "amazonlinux", "archlinux", "oraclelinux"},
		known: true, minimal: true, lacks: notOnRedHat,
	},
	{names: []string{"busybox"}, known: true, lacks: []string{"bash", "apt", "apt-get", "apk"}},
	{names: []string{"buildpack-deps", "perl"}, known: true},
	{
		names: []string{"python"}, known: true, preset: []string{"PYTHON_*", "GPG_KEY"},
		path: "/usr/local/bin", tools: []string{"python", "pip"}, lacks: []string{"nvcc"}, bookworm: "3.12",
	},
	{
		names: []string{"node"}, known: true, interprets: true, preset: []string{"NODE_VERSION", "YARN_VERSION"},
		path: "/usr/local/bin", tools: []string{"node", "npm"}, bookworm: "21",
	},
	{
		names: []string{"golang"}, known: true, preset: []string{"GOLANG_VERSION", "GOPATH", "GOTOOLCHAIN"},
		path: "/go/bin:/usr/local/go/bin", tools: []string{"go", "gofmt"}, folder: "/go", bookworm: "1.21",
	},
	{
		names: []string{"rust"}, known: true, preset: []string{"RUST_VERSION", "RUSTUP_HOME", "CARGO_HOME"},
		path: "/usr/local/cargo/bin", tools: []string{"cargo", "rustc", "rustup"}, bookworm: "1.73",
	},
	{names: []string{"ruby"}, known: true, preset: []string{"RUBY_*", "GEM_HOME", "BUNDLE_*"}, path: "/usr/local/bundle/bin"},
	{names: []string{"gcc"}, known: true, renewed: true, preset: []string{"GCC_*", "GPG_KEYS"}, configured: []string{"/usr/local/lib64"}, bookworm: "12"},
	{
		names: []string{"nvidia/cuda", "nvcr.io/nvidia/cuda"}, known: true,
		preset: []string{"CUDA_VERSION", "CUDA_PKG_VERSION", "CUDNN_VERSION", "NCCL_VERSION", "NV*", "LIBRARY_PATH"},
		path:   "/usr/local/nvidia/bin:/usr/local/cuda/bin", libraryPath: driverFolders, configured: []string{"/usr/local/cuda/lib64"},
	},
	{
		names:       []string{"pytorch/pytorch", "nvcr.io/nvidia/pytorch", "nvcr.io/nvidia/tensorflow", "nvcr.io/nvidia/tritonserver", "nvcr.io/nvidia/tensorrt"},
		libraryPath: driverFolders,
	},
}

// rowOf returns the row for an image's name, with what the words of its tag add to it.
func rowOf(name string, tag []string) (found row) {
	if target.IsRedHatBase(name) {
		return row{known: true, lacks: notOnRedHat}
	}
	if i := slices.IndexFunc(rows, func(r row) bool { return slices.Contains(r.names, name) }); i >= 0 {
		found = rows[i]
	}
	switch {
	case name == "python":
		found.minimal = slices.Contains(tag, "slim")
	case !slices.Contains(found.names, "nvidia/cuda"):
	case slices.Contains(tag, "devel"):
		found.cuda, found.tools = tag[0], []string{"nvcc"}
	case slices.Contains(tag, "runtime") || slices.Contains(tag, "base"):
		found.cuda, found.lacks = tag[0], []string{"nvcc"}
	}
	return found
}

// distroless returns the base for a name below gcr.io/distroless, such as "cc-debian12".
func distroless(name string, tag []string) Base {
	flavour, release, _ := strings.Cut(name, "-debian")
	hasShell := slices.Contains(tag, "debug")
	base := Base{
		row:     row{known: true, minimal: true, bare: !hasShell, preset: []string{"SSL_CERT_FILE"}},
		Systems: target.OfImage("debian:" + cmp.Or(release, "13")),
	}
	switch flavour {
	case "static":
		base.static, base.Systems = true, nil
	case "base", "base-nossl":
		base.onlyLibc, base.extra = true, []string{"libssl", "libcrypto"}
	case "cc":
		base.extra = []string{"libssl", "libcrypto", "libgomp"}
	default:
		base.row = row{}
	}
	if slices.Contains(tag, "nonroot") {
		base.folder = "/home/nonroot"
	}
	base.lacks = []string{"bash", "sh"}
	if hasShell {
		base.path, base.lacks = "/busybox", []string{"bash"}
	}
	return base
}

// mirrors are the starts of names under which the official images are served too.
var mirrors = []string{
	"docker.io/", "public.ecr.aws/docker/", "mirror.gcr.io/", "library/",
	"public.ecr.aws/amazonlinux/", "public.ecr.aws/ubuntu/", "quay.io/centos/", "quay.io/rockylinux/", "rockylinux/",
}
