package target

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"ldlens/internal/platform"
)

// movingImages are official images whose plain tags follow Debian's releases. They come with many packages.
var movingImages = []string{"python", "golang", "rust", "node", "gcc", "ruby", "perl", "php", "buildpack-deps"}

// OfImage returns the systems that a container image may be, the oldest first, or nil if it is not known.
// The reference is in lower case, with no digest, and an official image's has no registry. A tag that moves from one release to the next gives several.
func OfImage(reference string) []*Target {
	folder, last := path.Split(reference)
	name, tag, _ := strings.Cut(last, ":")
	official := folder == ""
	words := strings.Split(tag, "-")
	if t := ofSystem(name + "@" + strings.TrimPrefix(words[0], "stream")); official && t != nil {
		return []*Target{t}
	}
	if t := ofRedHatImage(folder + name); t != nil {
		return []*Target{t.WithPackages()}
	}
	if t := ofTag(name); folder == "quay.io/pypa/" && t != nil {
		return []*Target{ofBuildImage(t).WithPackages()}
	}
	for _, word := range words {
		if t := ofTagWord(word); t != nil {
			return []*Target{t.WithPackages()}
		}
	}
	var names []string
	switch {
	case official && name == "alpine":
		return []*Target{ofSystem("alpine@3.24")}
	case slices.ContainsFunc(words, func(word string) bool { return strings.TrimRight(word, "0123456789.") == "alpine" }):
		names = []string{"alpine@3.24"}
	case official && (name == "debian" || slices.Contains(movingImages, name)):
		names = []string{"debian@11", "debian@12", "debian@13"}
	case official && name == "ubuntu" && (tag == "" || tag == "latest"):
		names = []string{"ubuntu@24.04", "ubuntu@26.04"}
	}
	var targets []*Target
	for _, name := range names {
		targets = append(targets, ofSystem(name).WithPackages())
	}
	return targets
}

// ofRedHatImage returns the system of a name such as registry.access.redhat.com/ubi9/ubi-minimal, or nil.
func ofRedHatImage(name string) *Target {
	parts := strings.Split(name, "/")
	if len(parts) < 2 || !slices.Contains([]string{"registry.access.redhat.com", "registry.redhat.io", "redhat"}, parts[0]) {
		return nil
	}
	system, _, _ := strings.Cut(parts[1], "-")
	return ofTagWord(system)
}

// IsRedHatBase reports whether a name is that of one of Red Hat's base images, and not of one with a language on top.
func IsRedHatBase(name string) bool {
	last, _, _ := strings.Cut(path.Base(name), "-")
	return ofRedHatImage(name) != nil && strings.TrimRight(last, "0123456789") == "ubi"
}

// ofTagWord returns the system that one word of an image's tag names, as "bookworm" and "ubuntu22.04" do, or nil.
func ofTagWord(word string) *Target {
	name := strings.TrimRight(word, "0123456789.")
	if name != word {
		return ofSystem(name + "@" + word[len(name):])
	}
	return cmp.Or(ofSystem("debian@"+word), ofSystem("ubuntu@"+word))
}

// ofBuildImage returns the system in the image that is named for a wheel tag. It has more than the tag allows.
func ofBuildImage(tag *Target) *Target {
	_, glibc := Split(tag.Newest(GLIBC))
	return cmp.Or(ofSystem("glibc@"+glibc), ofSystem("alpine@3.22"))
}

// OfRunner returns the system of a GitHub-hosted runner's label, or nil.
func OfRunner(label string) *Target {
	words := strings.Split(strings.ToLower(label), "-")
	if len(words) < 2 || words[0] != "ubuntu" && words[0] != "macos" {
		return nil
	}
	system, number, size := words[0], words[1], strings.Join(words[2:], "-")
	if number == "latest" {
		number = map[string]string{"ubuntu": "24.04", "macos": "26"}[system]
	}
	arch := "x86_64"
	release, _ := platform.ParseVersion(number)
	isAppleSilicon := system == "macos" && (size == "xlarge" || size == "" && release.AtLeast(14, 0))
	namesARM := func(word string) bool { return word == "arm" || word == "arm64" || word == "aarch64" }
	if isAppleSilicon || slices.ContainsFunc(words, namesARM) {
		arch = "arm64"
	}
	t, err := Parse(system + "@" + number + "/" + arch)
	if err != nil {
		return nil
	}
	return t.WithPackages()
}
