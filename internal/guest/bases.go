package guest

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/layout"
	"ldlens/internal/loader"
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

// OfImage returns what is known of a container image by its reference.
func OfImage(reference string) *Base {
	title, _, isPinned := strings.Cut(reference, "@")
	plain := strings.ToLower(title)
	for _, mirror := range mirrors {
		plain = strings.TrimPrefix(plain, mirror)
	}
	folder, last := path.Split(plain)
	name, tag, _ := strings.Cut(last, ":")
	words := strings.Split(tag, "-")
	base := Base{Systems: target.OfImage(plain), row: rowOf(folder+name, words)}
	major, _, hasMinor := strings.Cut(base.bookworm, ".")
	isLatest := slices.Contains([]string{"", "latest", "slim", "stable"}, words[0]) || hasMinor && words[0] == major
	switch {
	case folder == "gcr.io/distroless/":
		base = distroless(name, words)
	case strings.Contains(tag, "…"):
		base.Systems = nil
	case base.isMusl() && !base.known && folder != "":
		base.Systems = nil // images that others build on Alpine often add glibc
	case len(base.Systems) > 1 && isLatest && !isPinned:
		base.Systems = base.Systems[len(base.Systems)-1:]
	case len(base.Systems) > 1 && isAtLeast(words[0], base.bookworm):
		base.Systems = base.Systems[1:]
	}
	if base.isMusl() && base.known {
		base.lacks = slices.Concat(base.lacks, []string{"bash", "apt", "apt-get"})
	} else if base.isDebian() {
		base.lacks = with(base.lacks, "apk")
	}
	base.Title = title
	return &base
}

func isAtLeast(version, least string) bool {
	given, isVersion := platform.ParseVersion(version)
	wanted, isListed := platform.ParseVersion(least)
	return isVersion && isListed && given.Compare(wanted) >= 0
}

// OfRunner returns what is known of a GitHub runner by its label.
func OfRunner(label string) *Base {
	base := &Base{Title: label}
	if system := target.OfRunner(label); system != nil {
		base.Systems, base.row = []*target.Target{system}, row{known: true, renewed: true, isRunner: true}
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

// Interprets reports whether the base's entry point hands a command that is no program to an interpreter.
func (b *Base) Interprets() bool { return b.interprets }

// CUDA returns the release of CUDA that the base's tag names, as in "12.4.1", or "".
func (b *Base) CUDA() string { return b.cuda }

// IsKnown reports whether the base has a row, so that its variables, folder and entry point are known.
func (b *Base) IsKnown() bool { return b.known }

// MaySet reports whether the base may set a variable.
func (b *Base) MaySet(name string) bool {
	return !b.known || b.isRunner || layout.Names{"LANG", "LC_*", "container"}.Has(name) || layout.Names(b.preset).Has(name)
}

// FolderOf returns the folder in which the base keeps a program that only its own PATH reaches, or "".
func (b *Base) FolderOf(program string) string {
	if !slices.Contains(b.tools, program) {
		return ""
	}
	return b.path[strings.LastIndexByte(b.path, ':')+1:]
}

// Folder returns the folder in which a base that is known starts a program.
func (b *Base) Folder() string { return cmp.Or(b.folder, "/") }

// isDebian reports whether the base is known to be Debian or Ubuntu.
func (b *Base) isDebian() bool { return b.known && b.Newest() != nil && b.Newest().IsDebian() }

// Environment returns the variables that the base starts a program with. The span names the base.
func (b *Base) Environment(at source.Span) (start env.Env) {
	programs := env.Text(strings.TrimPrefix(b.path+":"+platform.Linux.System().ServicePath, ":"))
	libraries := env.Text(b.libraryPath)
	more := env.Value{{Kind: env.Gap}}
	if !b.known {
		start, programs, libraries = start.Doubted(at), env.Concat(programs, more), env.Concat(libraries, more)
	}
	start = start.Export("PATH", programs)
	if b.libraryPath != "" {
		start = start.Export("LD_LIBRARY_PATH", libraries)
	}
	return start
}
