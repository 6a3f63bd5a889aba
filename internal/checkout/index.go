package checkout

import (
	"encoding/binary"
	"strings"

	"ldlens/internal/layout"
	"ldlens/internal/machine"
)

// IsCheckedIn reports whether a file came with its repository, and so was not built here.
// Without git's index, that is taken of any file outside a build folder that is not ignored.
func IsCheckedIn(view *machine.View, name string) bool {
	top := layout.Repository(view, name)
	if top == "" {
		return false
	}
	relative := name[len(top)+1:]
	if tracked := indexes.Get(view, top); tracked != nil {
		return tracked[relative]
	}
	return !layout.Made.In(relative) && !isIgnored(view, top, name)
}

// indexes holds the paths that git tracks in each repository, or nil if they cannot be read.
var indexes = machine.NewMemo(func(view *machine.View, top string) map[string]bool {
	data, err := view.ReadAll(view.Stat(top + "/.git/index"))
	if err != nil {
		return nil
	}
	return parseIndex(data)
})

// parseIndex reads versions 2 and 3 of git's index, which are the ones that it writes by default.
func parseIndex(data string) map[string]bool {
	const (
		headerSize = 12
		flagsAt    = 60 // in an entry, after its times, sizes and hash
		extended   = 0x40
	)
	if len(data) < headerSize || data[:7] != "DIRC\x00\x00\x00" || data[7] != 2 && data[7] != 3 {
		return nil
	}
	tracked, rest := map[string]bool{}, data[headerSize:]
	for range binary.BigEndian.Uint32([]byte(data[8:headerSize])) {
		nameAt := flagsAt + 2
		if len(rest) < nameAt+2 {
			return nil
		}
		if rest[flagsAt]&extended != 0 {
			nameAt += 2
		}
		name, _, _ := strings.Cut(rest[nameAt:], "\x00")
		size := (nameAt + len(name) + 8) &^ 7
		if name == "" || size > len(rest) {
			return nil
		}
		tracked[name], rest = true, rest[size:]
	}
	return tracked
}
