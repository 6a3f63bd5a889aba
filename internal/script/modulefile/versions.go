package modulefile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"ldlens/internal/lazy"
)

// compareVersions orders two versions as a tool does.
func (t tool) compareVersions(a, b string) int {
	if t == lmod {
		return strings.Compare(lmodWeight(a), lmodWeight(b))
	}
	return cmp.Or(strings.Compare(dictionaryWeight(a), dictionaryWeight(b)), strings.Compare(a, b))
}

var (
	numbers      = lazy.Regexp(`[0-9]+`)
	versionParts = lazy.Regexp(`[0-9]+|[a-z]+|-p|[^.]`)
)

// padded makes numbers sort by their value.
func padded(number string) string { return fmt.Sprintf("%020s", number) }

// dictionaryWeight sorts as Tcl's dictionary order does: numbers by value, and letters whatever their case.
func dictionaryWeight(version string) string {
	return numbers().ReplaceAllStringFunc(strings.ToLower(version), padded)
}

// Lmod's marks for the end of a version, and for a patch level. Other words sort before both, so 2.0rc1 is older than 2.0.
const (
	final   = "*zfinal"
	patched = "*zfinal-"
)

func lmodWeight(version string) string {
	var parts []string
	for _, part := range append(versionParts().FindAllString(strings.ToLower(version), -1), "zfinal") {
		switch {
		case part[0] >= '0' && part[0] <= '9':
			parts = append(parts, padded(part))
			continue
		case part == "-" || part == "p" || part == "-p":
			part = patched
		case slices.Contains([]string{"pre", "preview", "rc"}, part):
			part = "*c"
		case part == "dev":
			part = "*@"
		default:
			part = "*" + part
		}
		// Zeros and dashes before a word count for nothing.
		if part != final {
			parts = withoutTrailing(parts, patched)
		}
		parts = withoutTrailing(parts, padded("0"))
		if part == final {
			parts = withoutTrailing(parts, patched)
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, ".")
}

func withoutTrailing(parts []string, part string) []string {
	for len(parts) > 0 && parts[len(parts)-1] == part {
		parts = parts[:len(parts)-1]
	}
	return parts
}
