package guest

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/loader"
	"ldlens/internal/machine"
	"ldlens/internal/platform"
	"ldlens/internal/source"
	"ldlens/internal/target"
)

// A Base is what is known of an image or a runner before anything is done on it.
type Base struct {
	Title string
	// Systems are those that it may be, the oldest first. Nothing is known of its C library if there are none.
	Systems []*target.Target
	row
}

// A row is what is known of one family of images, beyond their system.
type row struct {
	known bool // the rest of the row is complete
	// minimal means that it holds no libraries but those of a clean system.
	minimal bool
	// bare means that it holds no programs, not even a shell.
	bare bool
	// static means that it holds no C library.
	static bool
	// without are the libraries of a clean system that it leaves out.
	without string
	// preset are patterns for the variables that it sets, beside search paths.
	preset string
	// path and libraryPath are what its ENV puts first in PATH and in LD_LIBRARY_PATH.
	path, libraryPath string
	// tools are the programs in the last folder of path, and lacks those that it is known not to have.
	tools, lacks string
	folder       string // its WORKDIR
	// bookworm is the first version whose plain tag is Debian 12 or later.
	bookworm string
}

const driverFolders = "/usr/local/nvidia/lib:/usr/local/nvidia/lib64"

// rowOf returns the row for an image's name and the words of its tag.
func rowOf(name string, tag []string) row {
	switch name {
	case "scratch":
		return row{known: true, minimal: true, bare: true, static: true}
	case "debian", "ubuntu", "alpine", "fedora", "centos", "rockylinux", "almalinux", "amazonlinux", "archlinux", "oraclelinux":
		return row{known: true, minimal: true, lacks: "nvcc"}
	case "busybox":
		return row{known: true, lacks: "bash"}
	case "python":
		return row{known: true, minimal: slices.Contains(tag, "slim"), preset: "PYTHON_* GPG_KEY", bookworm: "3.12", lacks: "nvcc"}
	case "node":
		return row{known: true, preset: "NODE_VERSION YARN_VERSION", bookworm: "21"}
	case "golang":
		return row{known: true, preset: "GOLANG_VERSION GOPATH GOTOOLCHAIN", path: "/go/bin:/usr/local/go/bin", tools: "go gofmt", folder: "/go", bookworm: "1.21"}
	case "rust":
		return row{known: true, preset: "RUST_VERSION RUSTUP_HOME CARGO_HOME", path: "/usr/local/cargo/bin", tools: "cargo rustc rustup", bookworm: "1.73"}
	case "gcc":
		return row{known: true, preset: "GCC_* GPG_KEYS", bookworm: "12"}
	case "nvidia/cuda", "nvcr.io/nvidia/cuda":
		cuda := row{known: true, preset: "CUDA_VERSION CUDA_PKG_VERSION CUDNN_VERSION NCCL_VERSION NV* LIBRARY_PATH"}
		cuda.path, cuda.libraryPath = "/usr/local/nvidia/bin:/usr/local/cuda/bin", driverFolders
		if slices.Contains(tag, "devel") {
			cuda.tools = "nvcc"
		} else if slices.Contains(tag, "runtime") || slices.Contains(tag, "base") {
			cuda.lacks = "nvcc"
		}
		return cuda
	case "pytorch/pytorch", "nvcr.io/nvidia/pytorch", "nvcr.io/nvidia/tensorflow", "nvcr.io/nvidia/tritonserver", "nvcr.io/nvidia/tensorrt":
		return row{libraryPath: driverFolders}
	}
	return row{}
}

// distroless returns the base for a name below gcr.io/distroless, such as "cc-debian12".
func distroless(name string, tag []string) Base {
	flavour, release, _ := strings.Cut(name, "-debian")
	base := Base{row: row{known: true, minimal: true, bare: !slices.Contains(tag, "debug"), preset: "SSL_CERT_FILE", lacks: "bash"}}
	base.Systems = target.OfImage("debian:" + cmp.Or(release, "13"))
	switch flavour {
	case "static":
		base.static, base.Systems = true, nil
	case "base", "base-nossl":
		base.without = "libstdc++.so.6 libgcc_s.so.1"
	case "cc":
	default:
		base.row = row{}
	}
	if slices.Contains(tag, "nonroot") {
		base.folder = "/home/nonroot"
	}
	if !base.bare {
		base.path = "/busybox"
	}
	return base
}

// OfImage returns what is known of a container image by its reference.
func OfImage(reference string) *Base {
	plain, _, _ := strings.Cut(strings.ToLower(reference), "@")
	for _, mirror := range []string{"docker.io/", "public.ecr.aws/docker/", "mirror.gcr.io/", "library/"} {
		plain = strings.TrimPrefix(plain, mirror)
	}
	folder, last := path.Split(plain)
	name, tag, _ := strings.Cut(last, ":")
	words := strings.Split(tag, "-")
	base := Base{Systems: target.OfImage(plain), row: rowOf(folder+name, words)}
	switch {
	case folder == "gcr.io/distroless/":
		base = distroless(name, words)
	case strings.Contains(tag, "…"), base.isMusl() && !base.known && folder != "":
		base.Systems = nil // images that others build on Alpine often add glibc
	case len(base.Systems) > 1 && tag == "" && !strings.Contains(reference, "@"), len(base.Systems) > 1 && tag == "latest":
		base.Systems = base.Systems[len(base.Systems)-1:]
	case len(base.Systems) > 1 && isAtLeast(words[0], base.bookworm):
		base.Systems = base.Systems[1:]
	}
	if base.isMusl() && base.known {
		base.lacks += " bash"
	}
	base.Title, _, _ = strings.Cut(reference, "@")
	return &base
}

func isAtLeast(version, least string) bool {
	given, isVersion := machine.ParseVersion(version)
	wanted, isListed := machine.ParseVersion(least)
	return isVersion && isListed && given.Compare(wanted) >= 0
}

// OfRunner returns what is known of a GitHub runner by its label.
func OfRunner(label string) *Base {
	base := &Base{Title: label}
	if system := target.OfRunner(label); system != nil {
		base.Systems, base.known, base.preset = []*target.Target{system}, true, "*"
	}
	return base
}

// Newest returns the latest system that the base may be, or nil. What is too new for it fails on all.
func (b *Base) Newest() *target.Target {
	if len(b.Systems) == 0 {
		return nil
	}
	return b.Systems[len(b.Systems)-1]
}

func (b *Base) isMusl() bool { return b.Newest() != nil && b.Newest().Loader == loader.Musl }

// IsMinimal reports whether the base holds little but a clean system.
func (b *Base) IsMinimal() bool { return b.minimal }

// HasNoLibc reports whether the base is known to hold no C library, and so no loader.
func (b *Base) HasNoLibc() bool { return b.static }

// LeavesOut reports whether the base is known to lack one of the compiler's libraries.
func (b *Base) LeavesOut(library string) bool {
	return slices.Contains(strings.Fields(b.without), library) || b.isMusl() && b.minimal && library == "libstdc++.so.6"
}

// IsKnown reports whether the base has a row, so that its variables, folder and entry point are known.
func (b *Base) IsKnown() bool { return b.known }

// MaySet reports whether the base may set a variable.
func (b *Base) MaySet(name string) bool {
	return !b.known || slices.ContainsFunc(strings.Fields("LANG LC_* container "+b.preset), func(pattern string) bool {
		matched, _ := path.Match(pattern, name)
		return matched
	})
}

// LibraryFolders returns what the base is known to put on LD_LIBRARY_PATH.
func (b *Base) LibraryFolders() []string {
	return strings.FieldsFunc(b.libraryPath, func(r rune) bool { return r == ':' })
}

// FolderOf returns the folder in which the base keeps a program that only its own PATH reaches, or "".
func (b *Base) FolderOf(program string) string {
	if !slices.Contains(strings.Fields(b.tools), program) {
		return ""
	}
	return b.path[strings.LastIndexByte(b.path, ':')+1:]
}

// Folder returns the folder in which a base that is known starts a program.
func (b *Base) Folder() string { return cmp.Or(b.folder, "/") }

// Shell returns the dialect of the base's /bin/sh, or "" if it may be any.
func (b *Base) Shell() string {
	if b.known && b.Newest() != nil {
		if family, _, _ := strings.Cut(b.Newest().Name, "@"); family == "debian" || family == "ubuntu" {
			return "dash"
		}
	}
	return ""
}

// Environment returns the variables that the base starts a program with. The span names the base.
func (b *Base) Environment(at source.Span) (start env.Env) {
	programs := env.Text(strings.TrimPrefix(b.path+":"+platform.Linux.System().ServicePath, ":"))
	libraries := env.Text(b.libraryPath)
	more := env.Value{{Kind: env.Gap}}
	if !b.known {
		start, programs, libraries = start.Doubted(at), env.Concat(programs, more), env.Concat(libraries, more)
	}
	start = start.With("PATH", env.Variable{Value: programs, Set: env.Yes, Exported: env.Yes})
	if b.libraryPath != "" {
		start = start.With("LD_LIBRARY_PATH", env.Variable{Value: libraries, Set: env.Yes, Exported: env.Yes})
	}
	return start
}
