package rpath

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/object"
)

// Replace returns the patch that puts other entries, or none, in place of one.
func Replace(file *object.File, entry string, with ...string) object.Patch {
	patch := object.Patch{Path: file.Path}
	with = slices.DeleteFunc(slices.Clone(with), func(other string) bool { return slices.Contains(file.Rpaths, other) })
	if len(with) == 0 {
		patch.RemoveRpaths = []string{entry}
	} else {
		patch.ChangeRpaths, patch.AddRpaths = map[string]string{entry: with[0]}, with[1:]
	}
	return patch
}

// Change returns the fix that changes one entry of a file to others.
func Change(file *object.File, entry string, with ...string) analysis.Fix {
	return analysis.Fix{
		Title:   fmt.Sprintf("Change the rpath %s of %s to %s", Quote(entry), path.Base(file.Path), strings.Join(with, " and ")),
		Patches: []object.Patch{Replace(file, entry, with...)},
	}
}

// Remove returns the fix that takes an entry out of a file's run path.
func Remove(file *object.File, entry string) analysis.Fix {
	return analysis.Fix{Title: fmt.Sprintf("Remove the rpath %s from %s", Quote(entry), path.Base(file.Path)), Patches: []object.Patch{Replace(file, entry)}}
}

// Fix returns the fix that puts a flaw's repair in place of its entry.
func (f Flaw) Fix(file *object.File, entry string) analysis.Fix {
	fix := Change(file, entry, f.Repair...)
	if f.Rule == MangledRule || f.Rule == ForeignRule || f.Rule == JoinedRule {
		fix.Class = analysis.Spelling
	}
	return fix
}

// PutBefore returns the fix that puts an entry, new or not, just before another. The rest keep their order.
func PutBefore(file *object.File, entry, before string) analysis.Fix {
	fix := analysis.Fix{Title: fmt.Sprintf("Put %s before %s in the rpath of %s", entry, Quote(before), path.Base(file.Path))}
	start := slices.Index(file.Rpaths, before)
	if start < 0 || file.IsPadding(before) {
		return fix
	}
	// A patch cannot insert, so each entry takes the text of the one before it.
	patch, carried := object.Patch{Path: file.Path, ChangeRpaths: map[string]string{}}, entry
	for _, old := range file.Rpaths[start:] {
		if !file.IsPadding(old) {
			patch.ChangeRpaths[old], carried = carried, old
		}
		if old == entry {
			fix.Class = analysis.Reorder
			break
		}
	}
	if fix.Class != analysis.Reorder {
		patch.AddRpaths = []string{carried}
	}
	fix.Patches = []object.Patch{patch}
	return fix
}

// KeepOnce returns a file's repeated entries, and the fix that keeps the first of each.
func KeepOnce(file *object.File) (repeated []string, fix analysis.Fix) {
	counts := map[string]int{}
	for _, entry := range file.Rpaths {
		counts[entry]++
		if counts[entry] == 2 && entry != "" {
			repeated = append(repeated, entry)
		}
	}
	return repeated, analysis.Fix{
		Title:   "Remove the repeated rpaths of " + path.Base(file.Path),
		Patches: []object.Patch{{Path: file.Path, RemoveRpaths: repeated, AddRpaths: repeated}},
	}
}
