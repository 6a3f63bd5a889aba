package python

import (
	"path"
	"slices"

	"ldlens/internal/object"
)

// This file has another core read the files that a walker is about to ask for. It only fills the machine's memos.

// readModule reads the symbols of an extension, which the loader will want.
func (w *walker) readModule(file string) {
	if w.scout == nil {
		return
	}
	view := w.view.View()
	w.scout.Offer(func() {
		if binary, err := object.Open(view, file); err == nil {
			_, _ = binary.Slices[0].Symbols(view) // the loader reports any error
		}
	})
}

// readAhead has the scout read the submodules that some steps import, the last first, so that it and the walker seldom meet.
func (w *walker) readAhead(steps []step, u unit) {
	if w.scout == nil {
		return
	}
	for _, s := range slices.Backward(steps) {
		if s.kind != importStep || s.caught&badImport != 0 {
			continue
		}
		name := absolute(s.name, u.parent)
		w.offerSource(name)
		if name == u.parent {
			for _, member := range s.members {
				w.offerSource(name + "." + member)
			}
		}
	}
}

func (w *walker) offerSource(name string) {
	parent, leaf := splitName(name)
	_, isSeen := w.modules[name]
	if isSeen || w.modules[parent] == nil {
		return
	}
	if found, _ := w.find(w.view, w.modules[parent].folders, leaf); path.Ext(found.file) == ".py" {
		view, key := w.view.View(), w.keyOf(unitOf(name, found))
		w.scout.Offer(func() { sources.Get(view, key) })
	}
}
