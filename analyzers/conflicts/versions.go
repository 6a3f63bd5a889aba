package conflicts

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/diagnose"
	"ldlens/internal/loader"
)

// renamed gives the family of the libraries whose versions differ in more than numbers.
var renamed = map[string]string{"libgtk-x11": "libgtk", "libgdk-x11": "libgdk", "libmpich": "libmpi"}

// family returns what the sonames of a library's major versions share, or "" for a name without a version.
// A number may be part of the name, as in libpng16.so.16, libgtk-3.so.0 and libQt6Core.so.6.
func family(soname string) string {
	name, number, _ := strings.Cut(soname, ".so")
	unnumbered := strings.TrimRight(name, "0123456789.")
	if unnumbered == name && number == "" {
		return ""
	}
	if len(name) > len("libQt5") && strings.HasPrefix(name, "libQt") {
		return "libQt" + strings.TrimLeft(name[len("libQt"):], "0123456789")
	}
	if number == "" && !strings.HasSuffix(unnumbered, "-") && !strings.Contains(name, ".") {
		return "" // as plugin1.so
	}
	name = strings.TrimSuffix(unnumbered, "-")
	return cmp.Or(renamed[name], name)
}

func (s subject) checkVersions() {
	if s.process.Model == loader.Dyld {
		return // each import names its library
	}
	firsts := make(map[string]*loader.Image, len(s.process.Images))
	for _, image := range s.process.Images[1:] {
		name := family(image.File.ID)
		first := firsts[name]
		if first == nil {
			firsts[name] = image
		} else if name != "" && first.File.ID != image.File.ID && !s.reportMisled(first, image) {
			s.reportMisled(image, first)
		}
	}
}

// reportMisled reports a file that was linked with one version, and whose calls reach the other. It says whether there is one.
func (s subject) reportMisled(reached, meant *loader.Image) bool {
	needs := func(image, library *loader.Image) bool {
		return slices.ContainsFunc(image.Needs, func(need *loader.Need) bool { return need.Image == library })
	}
	for _, user := range s.process.Images {
		// A library that needs its other version stands in for it on purpose.
		if !needs(user, meant) || user == reached || needs(meant, reached) || needs(user, reached) {
			continue
		}
		symbol := s.misledImport(user, reached, meant)
		if symbol == "" {
			continue
		}
		s.report(meant, analysis.Diagnostic{
			Rule: "two-versions", Related: []analysis.Note{origin(reached), origin(meant)}, Keys: []analysis.Key{analysis.LoadKey(user.File.Path, meant.File.ID)},
			Message: fmt.Sprintf("%s may crash: %s was built for %s, but its calls, such as %s, reach %s, which is loaded first; build both against one version",
				s.name(), user.Name(), meant.File.ID, diagnose.Demangle(symbol), reached.File.ID),
		})
		return true
	}
	return false
}

// misledImport returns an import that both versions define, if the loader takes it from the one that was not meant.
func (s subject) misledImport(user, reached, meant *loader.Image) string {
	scope := s.process.Scope(user)
	if at := slices.Index(scope, reached); at < 0 || at > slices.Index(scope, meant) {
		return ""
	}
	symbols, err := user.File.Symbols(s.View)
	if err != nil {
		return ""
	}
	for _, symbol := range symbols.Imports() {
		if !symbol.Weak && reached.File.Defines(s.View, symbol.Name, symbol.Version) && meant.File.Defines(s.View, symbol.Name, symbol.Version) {
			return symbol.Name
		}
	}
	return ""
}
