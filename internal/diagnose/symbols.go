package diagnose

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/ianlancetaylor/demangle"

	"ldlens/internal/lazy"
	"ldlens/internal/machine"
	"ldlens/internal/object"
)

// The bounds on a name. Back-references let a short mangled name stand for a huge one.
const (
	maxMangled       = 1024
	maxDemangledBits = 11
	maxShown         = 240
)

// Demangle returns a C++ or Rust symbol as its source spells it, and any other as it is. A very long one is cut short.
func Demangle(symbol string) string {
	return shorten(plainStrings().ReplaceAllString(demangled(symbol), "string$1"))
}

func demangled(symbol string, options ...demangle.Option) string {
	mangled := symbol
	if strings.HasPrefix(symbol, "__") {
		mangled = symbol[1:] // Mach-O puts an underscore before every name
	}
	if len(mangled) > maxMangled {
		return symbol
	}
	name, err := demangle.ToString(mangled, append(options, demangle.MaxLength(maxDemangledBits))...)
	if err != nil {
		return symbol
	}
	return name
}

func shorten(name string) string {
	if len(name) <= maxShown {
		return name
	}
	return strings.ToValidUTF8(name[:maxShown], "") + "…"
}

var (
	plainStrings = lazy.Regexp(`basic_string<char, std::(?:__1::)?char_traits<char>, std::(?:__1::)?allocator<char> ?>(?: (>))?`)
	newStringABI = lazy.Regexp(`\b__cxx11::|\[abi:cxx11\]`)
	libcxx       = lazy.Regexp(`\b__1::|\[abi:\w+\]`)
	// versionedNamespace matches such inline namespaces as fmt::v10, absl::lts_20240116 and icu_74.
	versionedNamespace = lazy.Regexp(`\b(?:[vV]|abi|\w*_[a-zA-Z]{0,3})\d[\d_]*::`)
	identifier         = lazy.Regexp(`[A-Za-z_]\w*`)
)

// A spelling is a symbol in the forms by which it is compared with another.
type spelling struct {
	full  string // geo::area(double)
	name  string // geo::area
	plain bool   // it is not mangled
}

func spellingOf(symbol string, format object.Format) spelling {
	if demangled(symbol) == symbol {
		if format == object.MachO {
			symbol = strings.TrimPrefix(symbol, "_")
		}
		return spelling{symbol, symbol, true}
	}
	name := demangled(symbol, demangle.NoParams, demangle.NoTemplateParams)
	return spelling{plainStrings().ReplaceAllString(demangled(symbol), "string$1"), without(name, newStringABI, libcxx), false}
}

// without returns a name without spaces, and without the parts that some patterns match.
func without(name string, patterns ...func() *regexp.Regexp) string {
	for _, pattern := range patterns {
		name = pattern().ReplaceAllString(name, "")
	}
	return strings.ReplaceAll(name, " ", "")
}

// differOnlyIn returns the test that two C++ symbols are the same but for what some patterns match.
func differOnlyIn(patterns ...func() *regexp.Regexp) func(wanted, had spelling) bool {
	return func(wanted, had spelling) bool {
		return !wanted.plain && !had.plain && wanted.full != had.full && without(wanted.full, patterns...) == without(had.full, patterns...)
	}
}

// nearMatches are the ways in which a library may have nearly the symbol that is wanted, the closest first.
var nearMatches = []struct {
	holds func(wanted, had spelling) bool
	words string
}{
	{differOnlyIn(newStringABI), "which uses the other C++ string ABI; build both with the same _GLIBCXX_USE_CXX11_ABI"},
	{differOnlyIn(newStringABI, libcxx), "which uses the other C++ library; build both with libstdc++, or both with libc++"},
	{differOnlyIn(versionedNamespace), "in another inline namespace; build against the version that is loaded"},
	{func(wanted, had spelling) bool { return wanted.plain && !had.plain && wanted.name == had.name }, `with C++ linkage; declare it extern "C" in the library`},
	{func(wanted, had spelling) bool { return !wanted.plain && had.plain && wanted.name == had.name }, `with C linkage; declare it extern "C" where it is used`},
	{func(wanted, had spelling) bool { return !wanted.plain && wanted.full == had.full }, "from another build; build both from the same source with the same compiler"},
	{func(wanted, had spelling) bool { return !wanted.plain && wanted.name == had.name }, "with another signature; build against the headers of this copy"},
}

// nearMatch says, as a clause, what a library has in place of a symbol. It returns "" if it has nothing like it.
func nearMatch(view *machine.View, library *object.File, symbol, version string) string {
	versions := slices.DeleteFunc(slices.Clone(versionsOf(view, library)), func(other string) bool { return !library.Defines(view, symbol, other) })
	if len(versions) > 0 && version != "" && !slices.Contains(versions, version) {
		return fmt.Sprintf("it has %s only in version %s", Demangle(symbol), FirstFew(versions, asIs))
	}
	wanted := spellingOf(symbol, library.Format)
	// A mangled name holds each identifier as it is, but not the name of an operator.
	owner, _, _ := strings.Cut(wanted.name, "operator")
	words := identifier().FindAllString(owner, -1)
	if words == nil {
		return ""
	}
	names := slices.DeleteFunc(library.ExportsWith(view, words[len(words)-1]), func(name string) bool { return name == symbol })
	had := make([]spelling, len(names))
	for i, name := range names {
		had[i] = spellingOf(name, library.Format)
	}
	for _, match := range nearMatches {
		if i := slices.IndexFunc(had, func(had spelling) bool { return match.holds(wanted, had) }); i >= 0 {
			return fmt.Sprintf("it has %s, %s", Demangle(names[i]), match.words)
		}
	}
	return ""
}
