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
	// A repair adds entries after the padding, so only a lone empty entry at the start is certainly none.
	return len(f.Rpaths) > 1 && slices.Contains(f.Rpaths[1:], "")
}
