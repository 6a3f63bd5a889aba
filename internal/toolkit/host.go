package toolkit

import (
	"path"
	"strconv"
	"strings"

	"ldlens/internal/machine"
	"ldlens/internal/platform"
)

// A HostCompiler is the C++ compiler that nvcc hands host code to.
type HostCompiler struct {
	Path   string
	Family string // "gcc" or "clang"
	Major  int
}

func (c HostCompiler) String() string { return c.Family + " " + strconv.Itoa(c.Major) }

var families = map[string]string{"gcc": "gcc", "g++": "gcc", "clang": "clang", "clang++": "clang"}

// IdentifyCompiler tells a Linux compiler's family and version from its real name, or from the files beside it.
func IdentifyCompiler(view *machine.View, program string) (HostCompiler, bool) {
	c := HostCompiler{Path: program}
	resolved := view.RealPath(program)
	words := strings.Split(path.Base(resolved), "-")
	for i, word := range words {
		if family := families[word]; family != "" {
			c.Family, c.Major = family, VersionAfter(strings.Join(words[i+1:], "-"), "")[0]
		}
	}
	if c.Family != "" && c.Major == 0 {
		// Several versions may share a prefix, and then nothing says which one this is.
		prefix := machine.EscapeGlob(path.Dir(path.Dir(resolved)))
		pattern := map[string]string{"gcc": "/lib/gcc/*/[0-9]*", "clang": "/lib/clang/[0-9]*"}[c.Family]
		if own := view.Glob(prefix + pattern); len(own) == 1 && !strings.HasPrefix(view.Head(resolved), "#!") {
			c.Major = VersionAfter(path.Base(own[0]), "")[0]
		}
	}
	return c, c.Major > 0 && view.OS == platform.Linux && view.Stat(resolved).Executable()
}

// NewestHost returns the highest major version of a compiler family that the toolkit
// takes, or 0. Certain means that its own header, which enforces it, says so.
func (t *Toolkit) NewestHost(view *machine.View, family string) (major int, certain bool) {
	text := textOf(view, header(view, t, "crt/host_config.h"))
	stated, listed := VersionAfter(text, "gcc versions later than ")[0], releaseFor(t.Version).gcc
	if family == "clang" {
		stated, listed = VersionAfter(text, "clang version must be less than ")[0]-1, releaseFor(t.Version).clang
	}
	switch {
	case stated > 0:
		return stated, true
	case text != "" && !strings.Contains(text, "unsupported GNU version"):
		return 0, false // people patch the check out
	}
	return listed, false
}

// SuitableHost returns the newest installed g++ that the toolkit takes.
func (t *Toolkit) SuitableHost(view *machine.View) (best HostCompiler, found bool) {
	newest, _ := t.NewestHost(view, "gcc")
	for _, pattern := range []string{"/usr/bin/g++", "/usr/bin/g++-*", "/usr/local/bin/g++-*", "/opt/rh/*/root/usr/bin/g++"} {
		for _, program := range view.Glob(pattern) {
			if c, ok := IdentifyCompiler(view, program); ok && c.Major <= newest && c.Major > best.Major {
				best, found = c, true
			}
		}
	}
	return best, found
}

// ReadsHostVariable reports whether the toolkit's nvcc may take its host compiler from NVCC_CCBIN.
func (t *Toolkit) ReadsHostVariable() bool { return t.Version.IsZero() || t.Version.AtLeast(12, 5) }
