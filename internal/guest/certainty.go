package guest

// This file says how far a machine's view can be trusted: what may have come or changed without being seen.

import (
	"path"
	"slices"
	"strings"

	"ldlens/internal/machine"
	"ldlens/internal/script"
)

// Copies returns what has been laid on the machine, in order.
func (m *Machine) Copies() []Copy { return m.copies }

// CopyOf returns the copy that brought a path.
func (m *Machine) CopyOf(name string) (Copy, bool) {
	if _, isLaid := m.view.Origin(m.view.RealPath(name)); isLaid {
		for _, c := range slices.Backward(m.copies) {
			if machine.Within(m.view.RealPath(name), c.At) {
				return c, true
			}
		}
	}
	return Copy{}, false
}

// Omitted returns the copy that would have brought a path, but for its context's ignore file.
func (m *Machine) Omitted(name string) (Copy, bool) {
	for _, c := range slices.Backward(m.copies) {
		if c.layer.Omit == nil || !machine.Within(name, c.At) {
			continue
		}
		from := path.Join(c.layer.From, strings.TrimPrefix(name, c.At))
		if m.home.Stat(from).IsFile() && c.layer.Omit.Omits(from, false) {
			return c, true
		}
	}
	return Copy{}, false
}

// IsUndisturbedSince reports whether nothing that may write anywhere has run since a copy.
func (m *Machine) IsUndisturbedSince(c Copy) bool { return m.disturbances == c.disturbances }

// HasInstalledSince reports whether a package manager has run since a copy.
func (m *Machine) HasInstalledSince(c Copy) bool { return m.installs > c.installs }

// IsChanged reports whether something unknown was written at a path, in it, or over a folder above it.
func (m *Machine) IsChanged(name string) bool { return slices.ContainsFunc(m.changed, overlaps(name)) }

// systemFolders hold what a base or its packages bring.
var systemFolders = []string{"/bin", "/sbin", "/lib", "/lib64", "/usr", "/etc", "/var", "/run", "/proc", "/dev", "/sys", "/busybox"}

// MayHave reports whether a path that the view lacks may be there all the same.
func (m *Machine) MayHave(name string) bool {
	isSystems := slices.ContainsFunc(systemFolders, func(folder string) bool { return machine.Within(name, folder) })
	if !m.known || m.isRunner || m.disturbances > 0 || m.IsChanged(name) {
		return true
	}
	return !m.bare && (isSystems || m.hasUnknownPackages())
}

// HasOnlyCopies reports whether nothing has been added to a known base but by copying files.
func (m *Machine) HasOnlyCopies() bool {
	return m.known && m.disturbances == 0 && !m.hasUnknownPackages()
}

// IsSameStart reports whether some effects are on a machine that the same text names.
func (m *Machine) IsSameStart(effects script.Effects) bool {
	return Of(effects) != nil && Of(effects).Named == m.Named
}

// Lacks reports whether neither the base nor a package has brought a program of some name.
func (m *Machine) Lacks(program string) bool {
	return (m.bare || slices.Contains(m.lacks, program)) && m.disturbances == 0 && !m.PackagesMayBring(program)
}

// libraryFolders are searched by a loader, or by ldconfig.
var libraryFolders = []string{"/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/usr/local/lib64", "/usr/glibc-compat"}

// holdUnknown reports whether something unknown has been written in any of some folders, or over them. A product is known.
func (m *Machine) holdUnknown(folders []string) bool {
	return slices.ContainsFunc(m.changed, func(changed string) bool {
		return slices.ContainsFunc(folders, overlaps(changed)) && !m.isProduct(changed)
	})
}

// IsLibcChanged reports whether something unknown has been put where the system's libraries are.
func (m *Machine) IsLibcChanged() bool {
	switch {
	case m.holdUnknown(libraryFolders):
		return true
	case m.isMusl():
		return m.disturbances > 0 || m.PackagesMayBring("glibc")
	}
	return m.mayHaveOtherSources() && (m.HasPackage("libc6") || m.HasPackage("glibc"))
}

// mayHaveOtherSources reports whether packages may come from another release than the base's own.
func (m *Machine) mayHaveOtherSources() bool {
	isSources := func(c Copy) bool { return overlaps("/etc/apt")(c.At) || overlaps("/etc/yum.repos.d")(c.At) }
	return m.disturbances > 0 || m.IsChanged("/etc/apt") || m.IsChanged("/etc/yum.repos.d") || slices.ContainsFunc(m.copies, isSources)
}

// MayHaveNewerLibraries reports whether the libraries beside the C library may be later than the system's row has them.
func (m *Machine) MayHaveNewerLibraries() bool {
	return !m.known || m.renewed || m.IsLibcChanged() || m.mayHaveOtherSources()
}

// IsLinkerConfigured reports whether the loader may have been told of folders that are not known.
// glibc learns of those in ld.so.conf only once ldconfig has run.
func (m *Machine) IsLinkerConfigured() bool {
	isMusls := func(name string) bool { return strings.HasPrefix(name, "/etc/ld-musl-") }
	return m.IsChanged(cacheFile) || slices.ContainsFunc(m.changed, isMusls) || m.hasUnknownFolders() && m.disturbances > 0
}

func (m *Machine) hasUnknownFolders() bool {
	return m.IsChanged("/etc/ld.so.conf") || m.IsChanged("/etc/ld.so.conf.d")
}

// MayHaveLibrary reports whether the base or a package may bring a library that the view lacks.
func (m *Machine) MayHaveLibrary(name string) bool {
	stem, _, _ := strings.Cut(name, ".")
	return !m.minimal || slices.Contains(m.extra, stem) || m.disturbances > 0 || m.hasUnknownPackages() || m.IsLibcChanged()
}

// LacksLibrary reports whether a library is neither the system's nor can have been brought along.
func (m *Machine) LacksLibrary(name string) bool {
	isLeftOut := m.onlyLibc && isCompilers(name)
	isSystems := m.Newest() == nil || m.Newest().HasLibrary(name, m.view.Arch) && !isLeftOut
	return !isSystems && !m.MayHaveLibrary(name) && !m.MayHaveMade(name)
}
