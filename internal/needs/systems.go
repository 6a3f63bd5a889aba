package needs

// This file holds the parts against the rows of systems and of wheel tags.

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"ldlens/internal/loader"
	"ldlens/internal/object"
	"ldlens/internal/platform"
	"ldlens/internal/target"
	"ldlens/internal/toolkit"
)

// commonestPlatform returns the parts for the system that most are for. A package may also hold helpers for others.
func commonestPlatform(parts []*part) []*part {
	type builtFor struct {
		model loader.Model
		arch  platform.Arch
	}
	platformOf := func(p *part) builtFor {
		if p.Format == object.MachO {
			return builtFor{model: p.model}
		}
		return builtFor{p.model, p.Arch}
	}
	counts, best := map[builtFor]int{}, builtFor{}
	for _, p := range parts {
		// A file that needs no C library decides nothing, unless all are like that.
		own := platformOf(p)
		counts[own]++
		leads := best.model == "" || counts[own] > counts[best]
		if best == (builtFor{}) || p.model != "" && leads {
			best = own
		}
	}
	return slices.DeleteFunc(slices.Clone(parts), func(p *part) bool { return platformOf(p) != best && platformOf(p) != builtFor{arch: best.arch} })
}

func modelOf(parts []*part) (model loader.Model) {
	for _, p := range parts {
		model = cmp.Or(model, p.model)
	}
	return model
}

// lackingOn returns the libraries that must be added to a target for some parts. A driver's are left to the host.
func lackingOn(t *target.Target, parts []*part) []string {
	var names []string
	for _, p := range parts {
		names = append(names, p.lacksOn(t)...)
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), toolkit.IsDriverLibrary)
}

func (r *Report) addSystems(parts []*part) {
	model, demands, mac := modelOf(parts), demandsOf(parts), newestOf(oldestMac(parts))
	for _, t := range target.Systems() {
		if (t.Loader == loader.Dyld) != (model == loader.Dyld) {
			continue
		}
		isUnmet := func(d demand) bool { return !d.Weak && !t.Has(d.Version) }
		system := System{Name: t.Name, title: t.Title}
		system.Runs = cmp.Or(model, t.Loader) == t.Loader && !slices.ContainsFunc(demands, isUnmet) && t.Version.Compare(mac) >= 0
		if system.Runs {
			system.Install = slices.DeleteFunc(lackingOn(t, parts), t.MayHave)
		}
		r.Systems = append(r.Systems, system)
	}
}

func (r *Report) addTag(parts []*part) {
	model := cmp.Or(modelOf(parts), loader.Glibc)
	if model == loader.Dyld {
		r.Tag, r.Bundle = macTag(parts), append(r.Bundle, lackingOn(target.Unlimited[model], parts)...)
		return
	}
	tags := target.LinuxTags(model, parts[0].Arch)
	if tags == nil {
		return
	}
	bundle, demands := lackingOn(tags[len(tags)-1], parts), demandsOf(parts)
	for _, t := range tags {
		r.barsTag = cmp.Or(barredVersion(t, demands), bannedSymbol(t, parts))
		if r.barsTag == "" && len(lackingOn(t, parts)) == len(bundle) {
			r.Tag, r.Bundle = &t.Name, append(r.Bundle, bundle...)
			return
		}
	}
}

// barredVersion names a version that a tag does not allow, and who asks for it, or returns "".
// Like auditwheel, it counts weak demands too, and leaves out those made of the loader.
func barredVersion(t *target.Target, demands []demand) string {
	for _, d := range demands {
		if !t.Has(d.Version) && d.Needs[d.Need].Name != path.Base(loader.Interpreter(t.Loader, d.Arch)) {
			return d.Version + " in " + d.name
		}
	}
	return ""
}

// bannedSymbol names what a part takes from the system's libz against a tag's ban, or returns "".
func bannedSymbol(t *target.Target, parts []*part) string {
	for _, p := range parts {
		if !slices.ContainsFunc(p.external, func(i int) bool { return p.Needs[i].Name == "libz.so.1" }) {
			continue
		}
		for _, symbol := range p.symbols.Imports() {
			if !symbol.Weak && !t.Defines(symbol.Name, "") {
				return symbol.Name + " in " + p.name
			}
		}
	}
	return ""
}

// macTag returns the tag for the processors that every file has a slice for, or nil if there is none.
func macTag(parts []*part) *string {
	files, slicesOf := map[string]bool{}, map[platform.Arch]map[string]bool{platform.AMD64: {}, platform.ARM64: {}}
	for _, p := range parts {
		files[p.name] = true
		if slicesOf[p.Arch] != nil {
			slicesOf[p.Arch][p.name] = true
		}
	}
	hasIntel, hasARM := len(slicesOf[platform.AMD64]) == len(files), len(slicesOf[platform.ARM64]) == len(files)
	processor, least := "universal2", platform.Version{10, 9}
	switch {
	case !hasIntel && !hasARM:
		return nil
	case !hasARM:
		processor = string(platform.AMD64)
	case !hasIntel:
		processor, least = string(platform.ARM64), firstAppleSilicon
	}
	used := slices.DeleteFunc(slices.Clone(parts), func(p *part) bool { return len(slicesOf[p.Arch]) != len(files) })
	release := slices.MaxFunc([]platform.Version{least, newestOf(oldestMac(used))}, platform.Version.Compare)
	if release.AtLeast(11, 0) && release[1] > 0 {
		release = nextMac(release) // from macOS 11 on, installers know only tags that end in 0
	}
	return new(fmt.Sprintf("macosx_%d_%d_%s", release[0], release[1], processor))
}

func nextMac(release platform.Version) platform.Version {
	if release[0] == 15 {
		return platform.Version{26}
	}
	return platform.Version{release[0] + 1}
}
