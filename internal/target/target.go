// Package target holds the systems that can be named, such as ubuntu@20.04 and manylinux_2_28.
//
// Invariant: a target is a row of data. It becomes a machine whose system libraries
// are outlines, and the loaders judge that machine like any other.
package target

import (
	"path"
	"slices"
	"strings"

	"ldlens/internal/loader"
	"ldlens/internal/object"
	"ldlens/internal/platform"
)

// A Target is a clean system, or what a wheel tag promises of every system. It must not be modified once this package has returned it.
type Target struct {
	Name    string // as in "ubuntu@20.04"
	Title   string // as in "Ubuntu 20.04"
	Loader  loader.Model
	Version platform.Version // of macOS
	// Arches are the processors that its name gives. Without any, it has whichever a binary is for.
	Arches []platform.Arch
	// Image is a container image in which to build for it, or "".
	Image string
	// IsTag means a wheel tag, whose libraries are those that its policy allows.
	IsTag bool

	// newest holds the last version of each family that is known to end, as in "GLIBC_2.31".
	newest []string
	// libraries are the names that it has beside those of its C library.
	libraries []string
	// likely are names that it may well have too.
	likely []string
	// banned are symbols that it does not promise, whatever their version.
	banned []string
	// hasPackages means that more has been installed, so that nothing is known to be absent.
	hasPackages bool
}

// OS returns the target's kind of system.
func (t *Target) OS() platform.OS {
	if t.Loader == loader.Dyld {
		return platform.MacOS
	}
	return platform.Linux
}

// IsDebian reports whether the target is a release of Debian or of Ubuntu.
func (t *Target) IsDebian() bool {
	family, _, _ := strings.Cut(t.Name, "@")
	return family == "debian" || family == "ubuntu"
}

// WithPackages returns the target as it is once unknown packages are installed. Its own libraries stay as old as they are.
func (t *Target) WithPackages() *Target {
	changed := *t
	changed.hasPackages = true
	return &changed
}

// glibcParts are the libraries that glibc itself installs, with the releases that do.
var glibcParts = []struct{ names, from, until string }{
	{names: "libc.so.6 libm.so.6 libdl.so.2 librt.so.1 libpthread.so.0 libutil.so.1 libresolv.so.2 libanl.so.1 libnsl.so.1"},
	{names: "libmvec.so.1", from: "GLIBC_2.22"},
	{names: "libcrypt.so.1", until: "GLIBC_2.28"},
	{names: "libBrokenLocale.so.1 libthread_db.so.1 libnss_compat.so.2 libnss_dns.so.2 libnss_files.so.2"},
}

// Libraries returns the names of the libraries that a Linux target has for a processor, its loader first.
func (t *Target) Libraries(arch platform.Arch) []string {
	names := append([]string{path.Base(loader.Interpreter(t.Loader, arch))}, t.libraries...)
	if t.Loader != loader.Glibc || t.IsTag {
		return names
	}
	for _, part := range glibcParts {
		hasCome, hasGone := part.from == "" || t.Has(part.from), part.until != "" && t.Has(part.until)
		if hasCome && !hasGone {
			names = append(names, strings.Fields(part.names)...)
		}
	}
	return names
}

// HasLibrary reports whether a Linux target has a library for a processor.
func (t *Target) HasLibrary(name string, arch platform.Arch) bool {
	return t.Loader == loader.Musl && loader.IsPartOfMusl(name) || slices.Contains(t.libraries, name) || slices.Contains(t.Libraries(arch), name)
}

// LoaderOf returns the loader that a binary was built for, or "" for an ELF file that would take any.
func LoaderOf(file *object.File) loader.Model {
	if file.Format == object.MachO {
		return loader.Dyld
	}
	names := []string{path.Base(file.Interpreter)}
	for _, need := range file.Needs {
		names = append(names, need.Name)
	}
	isMusl := func(name string) bool {
		return name == "libc.so" || strings.HasPrefix(name, "libc.musl-") || strings.HasPrefix(name, "ld-musl-")
	}
	glibcs := append(strings.Fields(glibcParts[0].names), "libmvec.so.1", path.Base(loader.Interpreter(loader.Glibc, file.Arch)))
	isGlibc := func(name string) bool { return slices.Contains(glibcs, name) }
	switch {
	case slices.ContainsFunc(names, isMusl):
		return loader.Musl
	case file.Interpreter != "" || slices.ContainsFunc(names[1:], isGlibc):
		return loader.Glibc
	}
	return ""
}

// MayHave reports whether a library that the row does not list is one that such a system often has.
func (t *Target) MayHave(library string) bool { return slices.Contains(t.likely, library) }

// Defines reports whether the target's libraries have a symbol under a version. Either may be "".
func (t *Target) Defines(symbol, version string) bool {
	return !slices.Contains(t.banned, symbol) && t.Has(version)
}

// Has reports whether the target's libraries define a symbol version. One of a family that is not known is believed.
func (t *Target) Has(version string) bool {
	if version == "GLIBC_PRIVATE" {
		return !t.IsTag
	}
	// A "current" version of ncurses is not kept by later releases.
	numbered, isPassing := strings.CutSuffix(version, ".current")
	newest := t.Newest(Family(numbered))
	return newest == "" || slices.Contains(t.newest, version) || !isPassing && CompareVersions(version, newest) <= 0
}

// Newest returns the target's last version of a family, such as "GLIBC_2.31", or "" if that is not known.
func (t *Target) Newest(family string) string {
	for _, version := range t.newest {
		if Family(version) == family {
			return version
		}
	}
	return ""
}

// Compare orders targets of one kind from the oldest.
func Compare(a, b *Target) int {
	for _, family := range []string{GLIBC, GLIBCXX} {
		if order := CompareVersions(a.Newest(family), b.Newest(family)); order != 0 {
			return order
		}
	}
	return a.Version.Compare(b.Version)
}
