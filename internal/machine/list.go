package machine

import (
	"path"
	"slices"
	"strings"
)

// A Name is one name in a folder.
type Name struct {
	Name string
	Kind Kind // links are not followed
}

var listings = NewMemo(func(v *View, folder string) []Name {
	if source, records := v.Source.(recordingSource); records {
		return source.list(v, folder)
	}
	return v.readFolder(folder)
})

var foldedNames = NewMemo(func(v *View, folder string) map[string]string {
	names := listings.Get(v, folder)
	folded := make(map[string]string, len(names))
	for _, name := range names {
		folded[strings.ToLower(name.Name)] = name.Name
	}
	return folded
})

// List returns a folder's names in order, or nil if it cannot be read.
func (v *View) List(folder string) []Name {
	if info := v.Stat(folder); info.IsFolder() {
		return listings.Get(v, info.Path)
	}
	return nil
}

func (m *Machine) readFolder(folder string) []Name {
	names, _ := m.PeekList(folder) // an unreadable folder shows no names
	return names
}

// MaxGlobMatches is the most paths that Glob returns.
const MaxGlobMatches = 4096

// Glob returns the paths that match an absolute pattern in the syntax of
// path.Match, in order. As in a shell, a wildcard does not match a leading dot.
func (v *View) Glob(pattern string) []string {
	matches := []string{""}
	for part := range strings.SplitSeq(strings.Trim(pattern, "/"), "/") {
		var next []string
		for _, folder := range matches {
			next = v.appendMatches(next, folder+"/", part)
		}
		matches = next[:min(len(next), MaxGlobMatches)]
	}
	return matches
}

func (v *View) appendMatches(matches []string, folder, pattern string) []string {
	if !strings.ContainsAny(pattern, `*?[\`) {
		if v.Lstat(folder + pattern).Exists() {
			matches = append(matches, folder+pattern)
		}
		return matches
	}
	for _, name := range v.List(folder) {
		if ok, _ := path.Match(pattern, name.Name); ok && (name.Name[0] != '.' || pattern[0] == '.') {
			matches = append(matches, folder+name.Name)
		}
	}
	return matches
}

var globEscaper = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`)

// EscapeGlob returns the pattern that matches just this text.
func EscapeGlob(text string) string { return globEscaper.Replace(text) }

// StartingWith returns the names in a folder that have a prefix, in order.
func (v *View) StartingWith(folder, prefix string) []Name {
	names := v.List(folder)
	from, _ := slices.BinarySearchFunc(names, prefix, func(n Name, prefix string) int { return strings.Compare(n.Name, prefix) })
	to := from
	for to < len(names) && strings.HasPrefix(names[to].Name, prefix) {
		to++
	}
	return names[from:to]
}

// Lists reports whether a folder has exactly this name. One listing serves for every name that is ever sought.
func (v *View) Lists(folder, name string) bool {
	names := v.StartingWith(folder, name)
	return len(names) > 0 && names[0].Name == name
}
