package object

import (
	"cmp"
	"slices"

	"ldlens/internal/machine"
)

// A Patch is a change to how a binary finds its libraries. It applies to every slice.
type Patch struct {
	Path         string   // real path on the target
	AddRpaths    []string // appended, unless present
	RemoveRpaths []string // every copy goes; one that is also added is kept once, in its first place
	// ChangeRpaths replaces entries in place, and ChangeNeeds renames dependencies, old to new.
	ChangeRpaths, ChangeNeeds map[string]string
	ID                        string // a new soname or install name, or ""
}

// Patched returns the header as it would be after a patch. A Mach-O counts as freshly signed ad hoc.
func (f *File) Patched(patch Patch) *File {
	changed := *f
	changed.patched = true
	changed.Rpaths = patch.rpaths(f.Rpaths)
	changed.ID = cmp.Or(patch.ID, f.ID)
	changed.Needs = slices.Clone(f.Needs)
	for i, need := range f.Needs {
		changed.Needs[i].Name = cmp.Or(patch.ChangeNeeds[need.Name], need.Name)
	}
	if f.Format == ELF && (len(changed.Rpaths) == 0) != (len(f.Rpaths) == 0) {
		changed.Runpath = len(changed.Rpaths) > 0 // a first run path is a DT_RUNPATH
	}
	return &changed
}

func (p Patch) rpaths(old []string) []string {
	var entries []string
	for _, entry := range old {
		if !slices.Contains(p.RemoveRpaths, entry) {
			entries = append(entries, cmp.Or(p.ChangeRpaths[entry], entry))
		} else if slices.Contains(p.AddRpaths, entry) && !slices.Contains(entries, entry) {
			entries = append(entries, entry)
		}
	}
	for _, entry := range p.AddRpaths {
		if !slices.Contains(entries, entry) {
			entries = append(entries, entry)
		}
	}
	return entries
}

// Assume returns a view like v in which a patch has been applied.
func Assume(v *machine.View, patch Patch) *machine.View {
	binary, err := Open(v, patch.Path)
	if err != nil {
		return v
	}
	changed := &Binary{Info: binary.Info, Format: binary.Format}
	for _, file := range binary.Slices {
		changed.Slices = append(changed.Slices, file.Patched(patch))
	}
	return binaries.Assume(v, binary.Info.Path, result[*Binary]{value: changed})
}
