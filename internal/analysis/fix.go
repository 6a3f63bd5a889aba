package analysis

import (
	"ldlens/internal/object"
	"ldlens/internal/source"
)

// A Class says how much a fix decides for its user.
type Class uint8

// The classes. Only a fix that makes no choice can be safe.
const (
	Choice   Class = iota // another name, version or folder, an added folder, a removed entry or a moved line
	Reorder               // it only reorders what the author named
	Spelling              // it says what the author evidently wrote
)

// A Fix is one remedy: edits to text, patches to binaries, or both.
type Fix struct {
	Title string // a verb phrase
	Class Class
	// Reveals means that it makes a line do what its author meant, so the faults
	// that the mistake was hiding are not held against it. A Spelling fix always does.
	Reveals bool
	Edits   []source.Edit
	Patches []object.Patch
	// Safe means that it may be applied without asking. Only package fix sets it, once that is proved.
	Safe bool
}

// MayReveal reports whether new findings after the fix were there already, hidden by the mistake.
func (f Fix) MayReveal() bool { return f.Reveals || f.Class == Spelling }

// Paths returns the real paths of the files that the fix changes, the text files first.
func (f Fix) Paths() (paths []string) {
	for _, file := range source.Files(f.Edits) {
		paths = append(paths, file.Path)
	}
	for _, patch := range f.Patches {
		paths = append(paths, patch.Path)
	}
	return paths
}
