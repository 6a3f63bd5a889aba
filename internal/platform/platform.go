// Package platform holds what is known of each system that can be a target, one row for each.
//
// Ask the row instead of switching on the system: view.System() gives the
// target's, and file.Format.System() that of the system a binary is for.
// A third system should need one more row here, and one more model in package loader.
package platform

import (
	"slices"
	"strings"
)

// An OS names an operating system as flags and settings do.
type OS string

// The systems that can be a target.
const (
	Linux OS = "linux"
	MacOS OS = "macos"
)

// A Format is a kind of binary file.
type Format uint8

// The formats.
const (
	ELF Format = iota + 1
	MachO
)

// A System is one row of the table. It must not be modified.
type System struct {
	OS         OS
	Name       string // for people
	Kernel     string // what uname -s prints
	ARM64Name  string // what uname -m prints on a 64-bit ARM processor
	Format     Format
	FormatName string
	// IgnoresCase means that the usual file system takes "Lib" and "lib" for one name.
	IgnoresCase bool

	// VariablePrefix starts the name of each variable that the loader reads.
	VariablePrefix string
	// LibraryPath lists folders that are searched before the system's.
	LibraryPath string
	// FallbackPath lists folders that are searched last. It is LibraryPath if there is no such variable.
	FallbackPath string
	// Preload lists libraries that are loaded first, separated by any of PreloadSeparators.
	Preload, PreloadSeparators string

	// RpathSeparator joins several folders in one rpath. It is "" if each needs an rpath of its own.
	RpathSeparator string
	// OriginTokens stand for the folder of a binary. The first is the one to recommend.
	OriginTokens []string
	// RpathTool changes the rpaths of a built binary.
	RpathTool string
	// LibrarySuffix ends the name of a shared library that has no version.
	LibrarySuffix string
	// ExtensionSuffix ends the name of an extension of Ruby or Perl.
	ExtensionSuffix string

	// Homes holds the users' home folders, and RootHome is the administrator's.
	Homes, RootHome string
	// ServicePath is the PATH that the service manager gives to what it starts.
	ServicePath string
	// Folders are the top-level folders that only this system has.
	Folders []string
	// Programs are those that scripts use, and that only this system has.
	Programs []string
	// userPaths are the PATH of a new user, newest release first.
	userPaths []pathSince
}

type pathSince struct {
	release Version
	path    string
}

const linuxPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// Systems is the table.
var Systems = []*System{
	{
		OS: Linux, Name: "Linux", Kernel: "Linux", ARM64Name: "aarch64",
		Format: ELF, FormatName: "ELF",
		VariablePrefix: "LD_", LibraryPath: "LD_LIBRARY_PATH", FallbackPath: "LD_LIBRARY_PATH",
		Preload: "LD_PRELOAD", PreloadSeparators: ": ",
		RpathSeparator: ":", OriginTokens: []string{"$ORIGIN", "${ORIGIN}"}, RpathTool: "patchelf", LibrarySuffix: ".so", ExtensionSuffix: ".so",
		Homes: "/home", RootHome: "/root", ServicePath: linuxPath,
		Folders:   []string{"/home", "/root", "/lib", "/lib32", "/lib64", "/proc", "/sys", "/snap", "/run", "/media"},
		Programs:  []string{"apt", "apt-get", "dnf", "yum", "pacman", "zypper", "apk", "systemctl", "ldconfig", "modprobe"},
		userPaths: []pathSince{{path: linuxPath}},
	},
	{
		OS: MacOS, Name: "macOS", Kernel: "Darwin", ARM64Name: "arm64",
		Format: MachO, FormatName: "Mach-O", IgnoresCase: true,
		VariablePrefix: "DYLD_", LibraryPath: "DYLD_LIBRARY_PATH", FallbackPath: "DYLD_FALLBACK_LIBRARY_PATH",
		Preload: "DYLD_INSERT_LIBRARIES", PreloadSeparators: ":",
		OriginTokens: []string{"@loader_path", "@executable_path"}, RpathTool: "install_name_tool", LibrarySuffix: ".dylib", ExtensionSuffix: ".bundle",
		Homes: "/Users", RootHome: "/var/root", ServicePath: "/usr/bin:/bin:/usr/sbin:/sbin",
		Folders: []string{"/Users", "/Applications", "/Library", "/System", "/Developer", "/Volumes", "/private"},
		Programs: []string{
			"brew", "defaults", "osascript", "launchctl", "softwareupdate", "sw_vers", "xcodebuild", "xcode-select", "xcrun",
			"codesign", "hdiutil", "diskutil", "otool", "install_name_tool", "lipo", "pbcopy",
		},
		userPaths: []pathSince{
			{Version{10, 10}, "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"},
			{path: "/usr/bin:/bin:/usr/sbin:/sbin:/usr/local/bin"},
		},
	},
}

// find returns the first row that passes a test, or nil.
func find(test func(*System) bool) *System {
	if i := slices.IndexFunc(Systems, test); i >= 0 {
		return Systems[i]
	}
	return nil
}

// System returns the row of a system, or nil for an unknown name.
func (os OS) System() *System { return find(func(s *System) bool { return s.OS == os }) }

// System returns the row of the system that runs a format, or nil for the zero Format.
func (f Format) System() *System { return find(func(s *System) bool { return s.Format == f }) }

// OfToken returns the system that expands the first name of an rpath entry, or nil.
func OfToken(name string) *System {
	return find(func(s *System) bool { return slices.Contains(s.OriginTokens, name) })
}

// OfVariable returns the system whose loader's variables are named like this one, or nil.
func OfVariable(name string) *System {
	return find(func(s *System) bool { return strings.HasPrefix(name, s.VariablePrefix) })
}

// OfProgram returns the only system that has a program of a name, or nil.
func OfProgram(name string) *System {
	return find(func(s *System) bool { return slices.Contains(s.Programs, name) })
}

// OfPath returns the only system that has the first folder of an absolute path, or nil.
func OfPath(path string) *System {
	top := topFolder(path)
	return find(func(s *System) bool { return slices.Contains(s.Folders, top) })
}

func topFolder(path string) string {
	if end := strings.IndexByte(path[min(1, len(path)):], '/'); end >= 0 {
		return path[:end+1]
	}
	return path
}

// OriginToken returns the system's word for the folder of the file that holds an rpath entry.
func (s *System) OriginToken() string { return s.OriginTokens[0] }

// Counterpart returns this system's name for a variable of another system's loader, or "".
func (s *System) Counterpart(foreign string) string {
	switch other := OfVariable(foreign); {
	case other == nil || other == s:
		return ""
	case foreign == other.LibraryPath || foreign == other.FallbackPath:
		return s.LibraryPath
	case foreign == other.Preload:
		return s.Preload
	}
	return ""
}

// UserPath returns the PATH that a user of a release has before any start-up file changes it.
func (s *System) UserPath(release Version) string {
	i := slices.IndexFunc(s.userPaths, func(p pathSince) bool { return release.Compare(p.release) >= 0 })
	return s.userPaths[i].path
}

// Processor returns what uname -m prints.
func (s *System) Processor(arch Arch) string {
	if arch == ARM64 {
		return s.ARM64Name
	}
	return string(arch)
}

// IsLibraryName reports whether a file is named as some system names shared libraries, as libz.so.1 and libz.1.dylib are.
func IsLibraryName(name string) bool {
	unversioned := strings.TrimRight(name, "0123456789.")
	return find(func(s *System) bool { return strings.HasSuffix(unversioned, s.LibrarySuffix) }) != nil
}
