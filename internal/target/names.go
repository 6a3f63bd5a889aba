package target

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"ldlens/internal/loader"
	"ldlens/internal/locate"
	"ldlens/internal/platform"
)

// Parse returns the target of a name, such as debian@12, debian@12/arm64 or manylinux_2_28_x86_64.
func Parse(name string) (*Target, error) {
	system, processor, hasProcessor := strings.Cut(strings.ToLower(strings.TrimSpace(name)), "/")
	t := cmp.Or(ofSystem(system), ofTag(system))
	if t == nil {
		return nil, fmt.Errorf("unknown target %q: %s", name, suggestion(system))
	}
	if hasProcessor {
		arch, err := platform.ParseArch(processor)
		if err != nil {
			return nil, fmt.Errorf("target %q: %w", name, err)
		}
		t.Name, t.Title, t.Arches = t.Name+"/"+string(arch), t.Title+" "+string(arch), []platform.Arch{arch}
	}
	return t, nil
}

// ParseAll returns the targets of the names that are known, and what is wrong with the others.
func ParseAll(names []string) (targets []*Target, err error) {
	for _, name := range names {
		t, unknown := Parse(name)
		if unknown == nil {
			targets = append(targets, t)
		}
		err = errors.Join(err, unknown)
	}
	return targets, err
}

// ofSystem returns the target that NAME@VERSION stands for, or nil.
func ofSystem(text string) *Target {
	name, number, _ := strings.Cut(text, "@")
	version, _ := platform.ParseVersion(number)
	switch name {
	case "glibc":
		return ofGlibc(version)
	case "macos":
		return ofMac(version)
	}
	for _, d := range distributions {
		for _, known := range d.names {
			i := slices.IndexFunc(d.releases, func(r release) bool { return r.isCalled(number) })
			if known[0] == name && i >= 0 {
				return d.releases[i].target(name, known[1])
			}
		}
	}
	return nil
}

// isCalled reports whether a text is the release's number, that of one of its updates, or its code name.
func (r release) isCalled(text string) bool {
	_, isNumber := platform.ParseVersion(text)
	return isNumber && strings.HasPrefix(text+".", r.number+".") || text != "" && text == r.codename
}

func (r release) target(name, title string) *Target {
	t := &Target{Name: name + "@" + r.number, Title: title + " " + r.number, Loader: loader.Glibc, Image: r.image}
	if r.newest == "" {
		t.Loader, t.Image, t.libraries = loader.Musl, name+":"+r.number, []string{"libz.so.1"}
		t.likely = []string{"libssl.so.3", "libcrypto.so.3"} // for apk
		return t
	}
	t.newest, t.libraries = strings.Fields(r.newest), strings.Fields(distributionLibraries+r.measured)
	if r.measured == "" {
		t.likely = strings.Fields(usualLibraries)
	}
	return t
}

// ofGlibc returns any system with a release of glibc. Nothing is known of the age of its C++ library.
func ofGlibc(version platform.Version) *Target {
	if version[0] != 2 || version[1] < oldestGlibc || version[1] > newestGlibc {
		return nil
	}
	t := &Target{
		Name: "glibc@" + version.String(), Title: "glibc " + version.String(), Loader: loader.Glibc,
		newest: []string{"GLIBC_" + version.String()}, libraries: strings.Fields(compilerLibraries),
	}
	for _, image := range buildImages {
		if image.glibc <= version[1] {
			t.Image = cmp.Or(t.Image, image.name)
		}
	}
	return t
}

func ofMac(version platform.Version) *Target {
	major := version[0]
	if major < 10 || major == 10 && version[1] == 0 || major > 15 && major != 26 {
		return nil
	}
	number := strings.TrimSuffix(version.String(), ".0")
	return &Target{Name: "macos@" + number, Title: "macOS " + number, Loader: loader.Dyld, Version: version}
}

// Unlimited holds, for each loader, a clean system on which no version is too new.
var Unlimited = map[loader.Model]*Target{
	loader.Glibc: {Name: "glibc", Title: "a clean system", Loader: loader.Glibc, libraries: strings.Fields(compilerLibraries)},
	loader.Musl:  {Name: "musl", Title: "a clean system", Loader: loader.Musl},
	loader.Dyld:  {Name: "dyld", Title: "a clean system", Loader: loader.Dyld, Version: platform.NewestMacOS},
}

// Systems returns every release of the distributions and of macOS, each line from its oldest.
func Systems() (all []*Target) {
	for _, d := range distributions {
		for _, r := range d.releases {
			all = append(all, r.target(d.names[0][0], d.names[0][1]))
		}
	}
	for _, number := range macReleases {
		all = append(all, ofSystem("macos@"+number))
	}
	return all
}

// Names returns the names to offer. Others are known too, such as glibc's other releases.
func Names() (names []string) {
	for _, d := range distributions {
		for _, known := range d.names {
			for _, r := range d.releases {
				names = append(names, known[0]+"@"+r.number)
			}
		}
	}
	for _, number := range macReleases {
		names = append(names, "macos@"+number)
	}
	for _, p := range policies {
		names = append(names, fmt.Sprint("glibc@2.", p.glibc), fmt.Sprint("manylinux_2_", p.glibc))
	}
	return append(names, "musllinux_1_1", "musllinux_1_2")
}

// suggestion names the known targets that are spelt most like a text, and have the closest numbers.
func suggestion(text string) string {
	const mostSlips, offered = 2, 3
	word, number := wordAndNumber(text)
	names, fewest := []string(nil), mostSlips
	for _, name := range Names() {
		known, _ := wordAndNumber(name)
		switch slips := locate.Distance(word, known, mostSlips); {
		case slips < fewest:
			names, fewest = []string{name}, slips
		case slips == fewest:
			names = append(names, name)
		}
	}
	if names == nil {
		return "name one such as ubuntu@22.04, debian@12, rhel@9, amazonlinux@2023, alpine@3.20, glibc@2.28, manylinux_2_28, musllinux_1_2 or macos@13"
	}
	gap := func(name string) int {
		_, known := wordAndNumber(name)
		return max(known-number, number-known)
	}
	slices.SortStableFunc(names, func(a, b string) int { return gap(a) - gap(b) })
	return "the nearest are " + strings.Join(names[:min(len(names), offered)], ", ")
}

// wordAndNumber takes "ubuntu:20.04" apart as "ubuntu" and 2004. A text with no number is taken to mean the newest.
func wordAndNumber(text string) (word string, number int) {
	parts := strings.FieldsFunc(text, func(r rune) bool { return r < '0' || r > '9' })
	parts = append(parts, "", "")
	major, err := strconv.Atoi(parts[0])
	minor, _ := strconv.Atoi(parts[1]) // it may have none
	if err != nil {
		major = 1 << 20
	}
	end := strings.IndexFunc(text+"@", func(r rune) bool { return r < 'a' || r > 'z' })
	return text[:end], 100*major + minor
}
