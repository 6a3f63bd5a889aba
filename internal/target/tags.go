package target

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"ldlens/internal/loader"
	"ldlens/internal/platform"
)

// tagProcessors are the endings of wheel tags.
var tagProcessors = []struct {
	name   string
	arches []platform.Arch
	// firstPolicy is the last number of its oldest manylinux tag.
	firstPolicy int
}{
	{"x86_64", []platform.Arch{platform.AMD64}, oldestGlibc},
	{"aarch64", []platform.Arch{platform.ARM64}, 17},
	{name: "arm64", arches: []platform.Arch{platform.ARM64}},
	{name: "universal2", arches: []platform.Arch{platform.AMD64, platform.ARM64}},
	{"i686", []platform.Arch{platform.I386}, oldestGlibc},
	{"armv7l", []platform.Arch{"arm"}, 17},
	{"ppc64le", []platform.Arch{"ppc64"}, 17},
	{"s390x", []platform.Arch{"s390x"}, 17},
	{"riscv64", []platform.Arch{"riscv64"}, 31},
}

// OfWheel returns what the name of a wheel's file promises. It is nil for a wheel that names no system known here.
func OfWheel(file string) (targets []*Target) {
	stem := strings.TrimSuffix(path.Base(file), ".whl")
	for tag := range strings.SplitSeq(stem[strings.LastIndexByte(stem, '-')+1:], ".") {
		t := ofTag(tag)
		if t != nil && !slices.ContainsFunc(targets, func(other *Target) bool { return other.Name == t.Name }) {
			targets = append(targets, t)
		}
	}
	return targets
}

// ofTag returns the target of a wheel tag, with or without its processor, or nil.
func ofTag(tag string) *Target {
	var ending string
	var arches []platform.Arch
	for _, processor := range tagProcessors {
		if rest, ends := strings.CutSuffix(tag, "_"+processor.name); ends {
			tag, ending, arches = rest, "_"+processor.name, processor.arches
		}
	}
	kind, number, _ := strings.Cut(tag, "_")
	version, _ := platform.ParseVersion(strings.ReplaceAll(number, "_", "."))
	if i := slices.IndexFunc(policies, func(p policy) bool { return tag != "" && p.alias == tag }); i >= 0 {
		kind, version = "manylinux", platform.Version{2, policies[i].glibc}
	}
	var t *Target
	switch {
	case kind == "manylinux":
		t = ofManylinux(version, arches)
	case kind == "macosx":
		t = ofMac(version)
	case kind == "musllinux" && (version == platform.Version{1, 1} || version == platform.Version{1, 2}):
		t = &Target{Loader: loader.Musl, Image: "quay.io/pypa/musllinux_1_2", libraries: []string{"libz.so.1"}}
	}
	if t == nil {
		return nil
	}
	t.Name = fmt.Sprintf("%s_%d_%d%s", kind, version[0], version[1], ending)
	t.Title, t.Arches, t.IsTag = t.Name, arches, true
	return t
}

// ofManylinux returns what a tag allows. One with no policy of its own may use as much as the next that has one.
func ofManylinux(version platform.Version, arches []platform.Arch) *Target {
	t := ofGlibc(version)
	if t == nil {
		return nil
	}
	glibc := version[1]
	if i := slices.IndexFunc(policies, func(p policy) bool { return p.glibc >= glibc }); i >= 0 {
		if arches != nil && arches[0] != platform.AMD64 {
			t.newest = append(t.newest, strings.Fields(policies[i].elsewhere)...)
		}
		t.newest = append(t.newest, strings.Fields(policies[i].newest)...)
	}
	t.libraries, t.banned = strings.Fields(manylinuxLibraries), strings.Fields(zlibInternals)
	if glibc >= 12 {
		t.libraries = append(t.libraries, "libexpat.so.1")
	}
	if glibc >= 24 {
		t.libraries = append(t.libraries, "libmvec.so.1")
	}
	if glibc < 34 {
		t.banned = append(t.banned, "uncompress2")
	}
	return t
}

// LinuxTags returns the wheel tags that are in use for a C library and a processor, the oldest first.
func LinuxTags(model loader.Model, arch platform.Arch) (tags []*Target) {
	for _, processor := range tagProcessors {
		if !slices.Equal(processor.arches, []platform.Arch{arch}) {
			continue
		}
		if model == loader.Musl {
			// Nothing in a binary shows that musl 1.1 would do.
			return []*Target{ofTag("musllinux_1_2_" + processor.name)}
		}
		for _, p := range policies {
			if p.glibc >= processor.firstPolicy {
				tags = append(tags, ofTag(fmt.Sprintf("manylinux_2_%d_%s", p.glibc, processor.name)))
			}
		}
		break
	}
	return tags
}
