// Package needs works out the oldest systems that some binaries run on, and what holds them there.
//
// Invariant: it asks the same rows as check --target does, so the two agree.
package needs

import (
	"cmp"
	"maps"
	"slices"

	"ldlens/internal/loader"
	"ldlens/internal/machine"
	"ldlens/internal/object"
	"ldlens/internal/platform"
	"ldlens/internal/target"
)

// A Report is what one file, folder or archive needs. A version is nil where none is asked for.
type Report struct {
	File    string  `json:"file"`
	Glibc   *string `json:"glibc"`
	Glibcxx *string `json:"glibcxx"`
	MacOS   *string `json:"macos"`
	Musl    bool    `json:"musl"`
	// Outside are the libraries that are neither in the path nor part of a clean system.
	Outside []string `json:"outside"`
	// Unreached are libraries in the path that a file which needs them does not find by itself.
	Unreached []string `json:"unreached"`
	// Tag is the oldest wheel tag that fits, once Bundle is in the wheel.
	Tag      *string  `json:"tag"`
	Bundle   []string `json:"bundle"`
	Holds    []Hold   `json:"holds"`
	Systems  []System `json:"systems"`
	Binaries int      `json:"binaries"`

	askedBy map[string]string // the first file that needs each library of Outside and Unreached
	barsTag string            // what even the newest tag does not allow, or ""
}

// A Hold is the newest version of one family that is asked for, and who asks.
type Hold struct {
	Version string   `json:"version"`
	Files   []string `json:"files"`
	Symbols []string `json:"symbols"` // those of the first file
	// Without is the version that the other files would need, or "".
	Without string `json:"without,omitempty"`
}

// A System is a release of a distribution, or of macOS, and whether the path runs on it.
type System struct {
	Name string `json:"name"`
	Runs bool   `json:"runs"`
	// Install are the libraries of Outside that must first be installed there.
	Install []string `json:"install,omitempty"`

	title string
}

// A demand is a symbol version that a part asks of a library outside the path.
type demand struct {
	*part
	object.Requirement
}

// Of returns what the binaries at or below a real path need, if only that path is shipped.
func Of(view *machine.View, top string) (*Report, error) {
	s, err := newSurvey(view, top)
	if err != nil {
		return nil, err
	}
	r := &Report{Outside: []string{}, Unreached: []string{}, Bundle: []string{}, Holds: []Hold{}, Systems: []System{}, askedBy: map[string]string{}}
	files := map[string]bool{}
	for _, p := range s.parts {
		files[p.Path], r.Musl = true, r.Musl || p.model == loader.Musl
		r.addLibraries(p)
	}
	r.Binaries = len(files)
	slices.Sort(r.Outside)
	slices.Sort(r.Unreached)
	r.addSymbolVersions(s.parts)
	r.addDeploymentTarget(s.parts)
	if len(s.parts) > 0 {
		own := commonestPlatform(s.parts)
		r.addSystems(own)
		r.addTag(own)
	}
	return r, nil
}

func (r *Report) addLibraries(p *part) {
	add := func(list *[]string, name string) {
		if r.askedBy[name] == "" {
			*list, r.askedBy[name] = append(*list, name), p.name
		}
	}
	for _, name := range p.lacksOn(p.clean()) {
		add(&r.Outside, name)
	}
	for _, i := range p.unreached {
		add(&r.Unreached, p.Needs[i].Name)
	}
}

// lacksOn returns the libraries, and the loader, that neither the path nor a target has for a part.
func (p *part) lacksOn(t *target.Target) (names []string) {
	if p.Kind == object.Program && p.Interpreter != "" && p.Interpreter != loader.Interpreter(p.model, p.Arch) {
		names = append(names, p.Interpreter)
	}
	for _, i := range p.external {
		if p.Format == object.MachO || !t.HasLibrary(p.Needs[i].Name, p.Arch) {
			names = append(names, p.Needs[i].Name)
		}
	}
	return names
}

func demandsOf(parts []*part) (demands []demand) {
	for _, p := range parts {
		if p.symbols == nil {
			continue
		}
		for _, required := range p.symbols.Versions {
			if slices.Contains(p.external, required.Need) {
				demands = append(demands, demand{p, required})
			}
		}
	}
	return demands
}

func (r *Report) addSymbolVersions(parts []*part) {
	families := map[string][]demand{}
	for _, d := range demandsOf(parts) {
		if !d.Weak {
			families[target.Family(d.Version)] = append(families[target.Family(d.Version)], d)
		}
	}
	for _, family := range []string{target.GLIBC, target.GLIBCXX, "CXXABI", "GCC"} {
		if families[family] == nil {
			continue
		}
		hold := holdOf(families[family])
		r.Holds = append(r.Holds, hold)
		_, number := target.Split(hold.Version)
		switch family {
		case target.GLIBC:
			r.Glibc = &number
		case target.GLIBCXX:
			r.Glibcxx = &number
		}
	}
}

// holdOf returns the newest of some demands of one family.
func holdOf(demands []demand) Hold {
	slices.SortStableFunc(demands, func(a, b demand) int { return target.CompareVersions(b.Version, a.Version) })
	first := demands[0]
	hold, holders := Hold{Version: first.Version, Symbols: []string{}}, map[*part]bool{}
	for _, d := range demands {
		switch {
		case holders[d.part]:
		case target.CompareVersions(d.Version, first.Version) == 0:
			hold.Files, holders[d.part] = append(hold.Files, d.name), true
		default:
			hold.Without = cmp.Or(hold.Without, d.Version)
		}
	}
	for _, symbol := range first.symbols.Imports() {
		if symbol.Version == first.Version {
			hold.Symbols = append(hold.Symbols, symbol.Name)
		}
	}
	return hold
}

// firstAppleSilicon is the oldest macOS that any arm64 code can ask for.
var firstAppleSilicon = platform.Version{11}

// oldestMac returns the release that each Mach-O file needs. Beside an Intel slice, an arm64 one for macOS 11 asks for nothing.
func oldestMac(parts []*part) map[string]platform.Version {
	releases, hasIntel := map[string]platform.Version{}, map[string]bool{}
	for _, p := range parts {
		hasIntel[p.name] = hasIntel[p.name] || p.Arch == platform.AMD64
	}
	for _, p := range parts {
		asksNothing := p.Arch == platform.ARM64 && hasIntel[p.name] && p.MinOS.Compare(firstAppleSilicon) <= 0
		if p.Format == object.MachO && !asksNothing && p.MinOS.Compare(releases[p.name]) > 0 {
			releases[p.name] = p.MinOS
		}
	}
	return releases
}

func newestOf(releases map[string]platform.Version) platform.Version {
	return slices.MaxFunc(append(slices.Collect(maps.Values(releases)), platform.Version{}), platform.Version.Compare)
}

func (r *Report) addDeploymentTarget(parts []*part) {
	releases := oldestMac(parts)
	newest := newestOf(releases)
	if newest.IsZero() {
		return
	}
	hold := Hold{Version: "macOS " + newest.String(), Symbols: []string{}}
	for _, name := range slices.Sorted(maps.Keys(releases)) {
		if releases[name] == newest {
			hold.Files = append(hold.Files, name)
			delete(releases, name)
		}
	}
	if len(releases) > 0 {
		hold.Without = "macOS " + newestOf(releases).String()
	}
	r.MacOS, r.Holds = new(newest.String()), append(r.Holds, hold)
}
