package locate

import (
	"path"
	"slices"
	"strings"

	"ldlens/internal/layout"
	"ldlens/internal/machine"
)

// A Miss says where an absent path goes wrong, and what may have been meant.
type Miss struct {
	// From and To are the offsets in the path of the first name that leads nowhere.
	From, To int
	// Dangling is the place that is absent, if that name is a link.
	Dangling string
	// Meant are the names that would make the whole path exist, the likeliest first.
	Meant []string
}

// With returns the path with another name in place of the wrong one.
func (m Miss) With(absent, name string) string { return absent[:m.From] + name + absent[m.To:] }

// NearMiss looks at an absolute path that is absent.
func NearMiss(view *machine.View, absent string) Miss {
	var miss Miss
	for miss.To < len(absent) {
		miss.From = miss.To + 1
		miss.To = miss.From + strings.IndexByte(absent[miss.From:]+"/", '/')
		if !view.Stat(absent[:miss.To]).Exists() {
			break
		}
	}
	if view.Lstat(absent[:miss.To]).Kind == machine.Link {
		miss.Dangling = view.Stat(absent[:miss.To]).Path
	}
	wrong := absent[miss.From:miss.To]
	seen := map[string]bool{} // names that lead to one place are one suggestion
	for _, name := range slices.Backward(view.List(absent[:miss.From])) {
		if !resembles(wrong, name.Name, miss.Dangling != "") {
			continue
		}
		if place := view.Stat(miss.With(absent, name.Name)); place.Exists() && !seen[place.Path] {
			seen[place.Path], miss.Meant = true, append(miss.Meant, name.Name)
		}
	}
	return miss
}

func resembles(wrong, name string, dangling bool) bool {
	switch {
	case wrong == name:
		return false
	case layout.Libraries.Has(wrong):
		return name == "lib" || name == "lib64"
	case layout.Conventional.Has(wrong):
		return false
	case withoutVersion(wrong) == withoutVersion(name):
		return withoutVersion(wrong) != wrong || dangling || withoutVersion(name) != "" && path.Ext(name) != ""
	}
	return strings.EqualFold(wrong, name) || strings.TrimSpace(wrong) == name || min(len(wrong), len(name)) >= 3 && Distance(wrong, name, 1) <= 1
}

func withoutVersion(name string) string { return strings.TrimRight(name, "0123456789.-_") }

// Distance counts the letters to add, drop, change or swap to turn a into b. Past a limit it returns limit+1.
func Distance(a, b string, limit int) int {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	switch {
	case a == "" || b == "":
		return min(len(a)+len(b), limit+1)
	case limit == 0 || max(len(a)-len(b), len(b)-len(a)) > limit:
		return limit + 1
	}
	least := min(Distance(a[1:], b, limit-1), Distance(a, b[1:], limit-1), Distance(a[1:], b[1:], limit-1))
	if len(a) > 1 && len(b) > 1 && a[0] == b[1] && a[1] == b[0] {
		least = min(least, Distance(a[2:], b[2:], limit-1))
	}
	return least + 1
}

// ExistingFolder returns the nearest folder above an absolute path that exists.
func ExistingFolder(view *machine.View, name string) string {
	for name = path.Dir(name); name != "/" && !view.Stat(name).IsFolder(); {
		name = path.Dir(name)
	}
	return name
}
