package machine

import (
	"cmp"
	"fmt"
	"path"
	"runtime"
	"slices"
	"strings"

	"ldlens/internal/platform"
)

// System returns what is known of the target's system.
func (m *Machine) System() *platform.System { return m.OS.System() }

// archMarkers are files that only a system of one architecture has, in order of trust.
var archMarkers = []struct {
	path string
	arch platform.Arch
}{
	{"/lib64/ld-linux-x86-64.so.2", platform.AMD64},
	{"/lib/ld-musl-x86_64.so.1", platform.AMD64},
	{"/lib/ld-linux-aarch64.so.1", platform.ARM64},
	{"/lib/ld-musl-aarch64.so.1", platform.ARM64},
	{"/opt/homebrew", platform.ARM64},
	{"/usr/local/Homebrew", platform.AMD64},
}

func (m *Machine) detectSystem() {
	// A separate machine: these answers come before letter case is settled.
	view := (&Machine{Options: Options{Source: m.Source}, epoch: m.epoch}).View()
	if m.OS != platform.Linux && m.Version.IsZero() {
		if version, isMac := macVersion(view); isMac {
			m.OS, m.Version = platform.MacOS, version
		}
	}
	m.OS = cmp.Or(m.OS, platform.Linux)
	if m.OS == platform.MacOS {
		m.Version = cmp.Or(m.Version, platform.NewestMacOS)
	}
	for _, marker := range archMarkers {
		if m.Arch == "" && m.Root != "" && view.Stat(marker.path).Exists() {
			m.Arch = marker.arch
		}
	}
	if m.Arch == "" && m.OS == platform.MacOS && (m.Root != "" || runtime.GOOS != "darwin") {
		// Apple silicon runs both kinds of program, so it is the guess that raises no false alarm.
		const thinIntel = "\xcf\xfa\xed\xfe\x07\x00\x00\x01"
		m.Arch = platform.ARM64
		if !m.Version.AtLeast(11, 0) || strings.HasPrefix(view.Head("/bin/sh"), thinIntel) {
			m.Arch = platform.AMD64
		}
	}
	m.Arch = cmp.Or(m.Arch, hostArch(runtime.GOARCH, underRosetta()))
}

// macVersion reads a Mac's release, which is zero if its files do not tell.
func macVersion(view *View) (version platform.Version, isMac bool) {
	// The second file reads 10.16, for any release from 11 on, to a program that asks for old version numbers.
	for _, name := range []string{".SystemVersionPlatform.plist", "SystemVersion.plist"} {
		about, err := view.Text("/System/Library/CoreServices/" + name)
		if err != nil {
			continue
		}
		_, rest, _ := strings.Cut(about.Text, "<key>ProductVersion</key>")
		_, rest, _ = strings.Cut(rest, "<string>")
		number, _, _ := strings.Cut(rest, "<")
		isMac = true
		if found, ok := platform.ParseVersion(number); ok && found != (platform.Version{10, 16}) {
			return found, true
		}
	}
	return platform.Version{}, isMac
}

// hostArch returns this computer's processor, given the one that ldlens was built for.
func hostArch(built string, translated bool) platform.Arch {
	if translated {
		return platform.ARM64
	}
	arch, _ := platform.ParseArch(built)
	return cmp.Or(arch, platform.AMD64)
}

// DefaultPath returns the PATH that a user has before any start-up file changes it.
func (m *Machine) DefaultPath() string { return m.System().UserPath(m.Version) }

// systemFolders hold what the system's own installer and package manager put there.
var systemFolders = []string{"/bin", "/sbin", "/lib", "/lib32", "/lib64", "/usr", "/System"}

// BelongsToSystem reports whether a real path is one that users should not edit.
func BelongsToSystem(path string) bool {
	return !Within(path, "/usr/local") && !Within(path, "/usr/src") &&
		slices.ContainsFunc(systemFolders, func(folder string) bool { return Within(path, folder) })
}

// IsInstallation tells one project's or product's folder from those that everything shares.
func IsInstallation(folder string) bool {
	return !slices.Contains([]string{"/", "/home", "/Users", "/opt", "/usr", "/Applications", "/Library", "/Developer", "/srv", "/var", "/tmp", "/mnt", "/Volumes"}, folder) &&
		!slices.Contains([]string{"/home", "/Users"}, path.Dir(folder))
}

// Describe names the target for people, as in "macOS 14.5 arm64".
func (m *Machine) Describe() string {
	if m.OS == platform.MacOS {
		return fmt.Sprintf("%s %s %s", m.System().Name, m.Version, m.Arch)
	}
	return m.System().Name + " " + string(m.Arch)
}
