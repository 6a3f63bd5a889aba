package server

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"ldlens/internal/analysis"
	"ldlens/internal/diagnose"
	"ldlens/internal/loader"
	"ldlens/internal/machine"
	"ldlens/internal/report"
	"ldlens/internal/tree"
)

// loadTree shows what a binary loads. The way to each fault is marked and open, and what the system's libraries load is folded.
func (w *pageWriter) loadTree(l *loading) section {
	t := treeWriter{pageWriter: w, below: map[string][]*tree.Library{}, lacks: map[string][]string{}}
	for _, library := range l.tree.Libraries {
		t.below[library.NeededBy] = append(t.below[library.NeededBy], library)
	}
	for _, cause := range faultsOf(l.Outcome) {
		t.note(cause, l.Process)
	}
	root := l.Process.Images[0].Path
	s := section{Heading: "Load tree", Remark: countLibraries(len(l.tree.Libraries)), Rows: t.rows(root)}
	if len(l.tree.Libraries) == 0 {
		s.Remark, s.Rows = "", []row{rowOf(styled(styleFaint, "It needs no libraries."))}
	}
	for _, lack := range t.lacks[root] {
		s.Rows = slices.Insert(s.Rows, 0, rowOf(styled(styleStrong, l.launch.Name()), styled(toneError, lack)))
		s.Rows[0].Tone = toneError
	}
	return s
}

type treeWriter struct {
	*pageWriter
	below map[string][]*tree.Library // by the path of the file that needs them
	lacks map[string][]string        // what is wrong with each loaded file
}

// lackingLibrary returns the library that should have had a symbol or a version, or nil if that is not known.
func lackingLibrary(cause diagnose.Cause, process *loader.Process) *loader.Image {
	if cause.Fault.Need != nil {
		return cause.Fault.Need.Image
	}
	for _, image := range process.Images {
		isNamed := func(key analysis.Key) bool { return isImageOf(image, key.Name) }
		if image != cause.Fault.Image && slices.ContainsFunc(cause.Keys, isNamed) {
			return image
		}
	}
	return nil
}

func (t treeWriter) note(cause diagnose.Cause, process *loader.Process) {
	fault, lacking := cause.Fault, lackingLibrary(cause, process)
	missing := cmp.Or(diagnose.FirstFew(fault.Symbols, diagnose.Demangle), fault.Version)
	switch {
	case fault.Need != nil && fault.Need.Image == nil: // its own row says that it is not found
	case lacking != nil && missing != "":
		t.lacks[lacking.Path] = append(t.lacks[lacking.Path], "lacks "+missing)
	case missing != "":
		t.lacks[fault.Image.Path] = append(t.lacks[fault.Image.Path], "needs "+missing+", which no loaded library has")
	default:
		t.lacks[fault.Image.Path] = append(t.lacks[fault.Image.Path], cmp.Or(fault.Detail, "is refused"))
	}
}

// mostSideBySide is how many libraries are listed before the healthy ones are folded, as the modules of a Python program are.
const mostSideBySide = 12

func (t treeWriter) rows(parent string) (rows []row) {
	libraries := t.below[parent]
	delete(t.below, parent)
	var surplus []row
	for i, library := range libraries {
		r := t.libraryRow(library)
		if i >= mostSideBySide && library.Status == tree.Found && r.Tone == "" {
			surplus = append(surplus, r)
		} else {
			rows = append(rows, r)
		}
	}
	if len(surplus) > 1 {
		return append(rows, fold(fmt.Sprintf("%d more that load", len(surplus)), surplus))
	}
	return append(rows, surplus...)
}

func (t treeWriter) libraryRow(library *tree.Library) row {
	name, via := styled(styleStrong, library.Name), library.Via
	if library.Status == tree.Found && library.Name == *library.Path {
		name, via = styled(styleStrong, path.Base(library.Name)), ""
	}
	var r row
	switch library.Status {
	case tree.Found:
		r = rowOf(name, t.fileLink(*library.Path), styled(styleFaint, t.sentence(via)))
		for _, lack := range t.lacks[*library.Path] {
			r.Tone, r.Parts = toneError, append(r.Parts, styled(toneError, lack))
		}
	case tree.Missing:
		r = rowOf(name, styled(toneError, "not found"))
		r.Tone = toneError
	case tree.Absent:
		r = rowOf(name, styled(styleFaint, "not found, but optional"))
	case tree.Unknown:
		r = rowOf(name, styled(toneInfo, "depends on how the program is started"))
	}
	for _, hidden := range library.Hides {
		r.Rows = append(r.Rows, rowOf(styled(styleFaint, "hides"), t.fileLink(hidden.Path), styled(styleFaint, t.sentence(hidden.Via))))
	}
	if len(library.Tried) > 0 {
		r.Rows = append(r.Rows, fold("tried "+report.Count(len(library.Tried), "place"), t.triedRows(library.Tried)))
	}
	if library.Status != tree.Found {
		return r
	}
	r.Rows = append(r.Rows, t.rows(*library.Path)...)
	if slices.ContainsFunc(r.Rows, func(below row) bool { return below.Tone == toneError }) {
		r.Tone = toneError
	}
	r.Folded = r.Tone == "" && len(r.Rows) > 0 && machine.BelongsToSystem(*library.Path)
	return r
}

func (t treeWriter) triedRows(places []tree.Place) (rows []row) {
	for _, tried := range places {
		at := t.fileLink(tried.Path)
		if !path.IsAbs(tried.Path) {
			at = styled(styleCode, cmp.Or(tried.Path, "an entry"))
		}
		rows = append(rows, rowOf(at, words(tried.Why), styled(styleFaint, t.sentence(tried.Via))))
	}
	return rows
}
