package object

import (
	"slices"
	"strings"
)

// IsPadding reports whether an entry of the file's run path only keeps room for the one that
// an install step will write. CMake ends the run path with colons, and Meson with a row of X.
func (f *File) IsPadding(entry string) bool {
	if f.Format != ELF || strings.Trim(entry, "X") != "" {
		return false
	}
	if entry != "" {
		return true
	}
	firstEmpty := slices.Index(f.Rpaths, "")
	return firstEmpty >= 0 && !slices.ContainsFunc(f.Rpaths[firstEmpty:], func(later string) bool { return later != "" })
}
