package docker

import (
	"os"
	"path"
	"slices"
	"strings"
	"unicode"

	"ldlens/internal/env"
	"ldlens/internal/platform"
	"ldlens/internal/source"
)

// presetBy returns patterns for the variables that a well-known image sets, beside search paths. It returns nil for any other image.
func presetBy(image string) []string {
	const everywhere = "LANG LC_* container "
	switch image {
	case "scratch", "debian", "ubuntu", "alpine", "busybox", "fedora", "centos", "rockylinux", "almalinux", "amazonlinux", "archlinux":
		return strings.Fields(everywhere)
	case "python":
		return strings.Fields(everywhere + "PYTHON_* GPG_KEY")
	case "node":
		return strings.Fields(everywhere + "NODE_VERSION YARN_VERSION")
	case "golang":
		return strings.Fields(everywhere + "GOLANG_VERSION GOPATH GOTOOLCHAIN")
	case "rust":
		return strings.Fields(everywhere + "RUST_VERSION RUSTUP_HOME CARGO_HOME")
	case "gcc":
		return strings.Fields(everywhere + "GCC_* GPG_KEYS")
	case "nvidia/cuda", "nvcr.io/nvidia/cuda":
		return strings.Fields(everywhere + "CUDA_VERSION CUDA_PKG_VERSION CUDNN_VERSION NCCL_VERSION NV*")
	}
	return nil
}

// from starts a stage. An argument in its base is taken to have its default.
func (b *builder) from(rest source.Span) {
	b.stage.variables, b.begun = b.Env, true
	line := strings.ToLower(os.Expand(joined(rest).String(), func(name string) string {
		if value := b.global[name]; value.Len() > 0 {
			return value.Likely().String()
		}
		return "…"
	}))
	fields := slices.DeleteFunc(strings.Fields(line), func(field string) bool { return strings.HasPrefix(field, "--") })
	if len(fields) == 0 {
		return
	}
	next := b.stages[fields[0]]
	if next == nil {
		next = baseStage(fields[0], rest)
		next.windows = namesWindows(strings.TrimSuffix(line, strings.Join(fields[1:], " ")))
	}
	copied := *next
	b.stage, b.Env = &copied, copied.variables
	if len(fields) == 3 {
		b.stages[fields[2]] = b.stage
	}
}

// baseStage returns what is known of an image by its name.
func baseStage(reference string, at source.Span) *stage {
	image := strings.TrimPrefix(strings.TrimPrefix(reference, "docker.io/"), "library/")
	image = image[:strings.IndexAny(image+":", ":@")]
	base := &stage{preset: presetBy(image)}
	if base.preset == nil {
		base.variables = base.variables.Doubted(at)
	}
	for _, facts := range env.WellKnown() {
		if base.preset != nil && (facts.IsList() || facts.Closed) {
			base.variables = base.variables.With(facts.Name, env.Variable{Value: env.Opaque(source.Span{})})
		}
	}
	if image != "scratch" && !slices.Contains(strings.Split(path.Dir(image), "/"), "distroless") {
		// Base images add to the PATH that Docker gives them.
		list := env.Value{{Kind: env.Gap}, {Text: platform.Linux.System().ServicePath}}
		base.variables = base.variables.With("PATH", env.Variable{Value: list, Set: env.Yes, Exported: env.Yes})
	}
	return base
}

var windowsWords = []string{"windows", "windowsservercore", "servercore", "nanoserver", "powershell", "cmd"}

// namesWindows reports whether an image, a platform or a shell is one of Windows, by the whole words of its name.
func namesWindows(name string) bool {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return !unicode.IsLetter(r) })
	return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(windowsWords, word) })
}

// hasDrive reports whether a value in some settings starts with a drive's letter, as C:\tools does.
func hasDrive(settings string) bool {
	return slices.ContainsFunc(strings.FieldsFunc(settings, func(r rune) bool { return strings.ContainsRune(` ="';`, r) }), func(value string) bool {
		return len(value) > 2 && unicode.IsLetter(rune(value[0])) && (value[1:3] == `:\` || value[1:3] == ":/" && unicode.IsUpper(rune(value[0])))
	})
}
