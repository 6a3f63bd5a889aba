package platform

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

// An Arch is a processor architecture.
type Arch string

// The architectures that rules name. A binary may have another.
const (
	AMD64 Arch = "x86_64"
	ARM64 Arch = "arm64"
	I386  Arch = "i386"
)

// A Version is a major, minor and patch number. The zero Version is unknown.
type Version [3]int

// NewestMacOS stands in where the release of macOS is not known.
var NewestMacOS = Version{26}

// ParseVersion reads one to three numbers separated by dots.
func ParseVersion(text string) (Version, bool) {
	var version Version
	for i, part := range strings.Split(text, ".") {
		number, err := strconv.Atoi(part)
		if err != nil || number < 0 || i == len(version) {
			return Version{}, false
		}
		version[i] = number
	}
	return version, true
}

// Compare orders two versions. With slices.Compare, both would be moved to the heap in every other package.
func (v Version) Compare(w Version) int {
	for i := range v {
		if v[i] != w[i] {
			return cmp.Compare(v[i], w[i])
		}
	}
	return 0
}

// AtLeast reports whether v is major.minor or later.
func (v Version) AtLeast(major, minor int) bool { return v.Compare(Version{major, minor}) >= 0 }

// IsZero reports whether the version is unknown.
func (v Version) IsZero() bool { return v == Version{} }

func (v Version) String() string {
	if v[2] == 0 {
		return fmt.Sprintf("%d.%d", v[0], v[1])
	}
	return fmt.Sprintf("%d.%d.%d", v[0], v[1], v[2])
}

// ParseOS reads "linux", "macos" or "macos@14.5".
func ParseOS(text string) (OS, Version, error) {
	name, number, versioned := strings.Cut(text, "@")
	version, ok := ParseVersion(number)
	if OS(name) == Linux && versioned {
		return "", Version{}, fmt.Errorf("%q names no system, since Linux has no one version: name a target instead, as in --target glibc@2.17 or --target ubuntu@20.04", text)
	}
	if system := OS(name); system.System() != nil && ok == versioned {
		return system, version, nil
	}
	return "", Version{}, fmt.Errorf("unknown system %q: use linux, macos or macos@VERSION", text)
}

// ParseArch reads a target's architecture.
func ParseArch(text string) (Arch, error) {
	switch text {
	case "x86_64", "amd64":
		return AMD64, nil
	case "arm64", "aarch64":
		return ARM64, nil
	}
	return "", fmt.Errorf("unknown architecture %q: use x86_64 or arm64", text)
}

// IsTarget reports whether a target can have this processor, so that --arch accepts it.
func (a Arch) IsTarget() bool {
	_, err := ParseArch(string(a))
	return err == nil
}
