package machine

import (
	"io/fs"
	"slices"
	"sync"
	"weak"

	"ldlens/internal/source"
)

// A heldText is the answer about a file's text. One from the disk is held only while something
// else refers to it, and is read again after that, so memory does not grow with the files read.
type heldText struct {
	path string
	err  error
	file *source.File // set if it cannot be read again cheaply

	mu     sync.Mutex
	recent weak.Pointer[source.File]
}

var texts = NewMemo(func(v *View, name string) *heldText {
	if text, open := v.overlays.Load(name); open {
		return holding(name, text.(string))
	}
	held := v.readText(name)
	if held.file != nil && v.OnDisk(name) {
		held.file, held.recent = nil, weak.Make(held.file)
	}
	return held
})

func (v *View) readText(name string) *heldText {
	text, err := v.ReadAll(v.Stat(name))
	if err != nil {
		return &heldText{path: name, err: err}
	}
	return holding(name, text)
}

func holding(name, text string) *heldText {
	switch {
	case len(text) > MaxTextSize:
		return &heldText{path: name, err: &fs.PathError{Op: "read", Path: name, Err: ErrTooLarge}}
	case IsUTF16(text):
		return &heldText{path: name, err: &fs.PathError{Op: "read", Path: name, Err: ErrUTF16}}
	}
	return &heldText{path: name, file: source.NewFile(name, text)}
}

// get returns the text. If the file has changed meanwhile, the answer is about to be found stale.
func (t *heldText) get(m *Machine) (*source.File, error) {
	if t.file != nil || t.err != nil {
		return t.file, t.err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if file := t.recent.Value(); file != nil {
		return file, nil
	}
	again := m.View().readText(t.path)
	t.recent = weak.Make(again.file)
	return again.file, again.err
}

// Text returns a file's bytes, or the editor's if it is open there.
// A file that was copied to an Overlay keeps the path that it came from.
func (v *View) Text(name string) (*source.File, error) {
	name = v.RealPath(name)
	if origin, copied := v.Origin(name); copied {
		return v.Home().Text(origin)
	}
	return texts.Get(v, name).get(v.Machine)
}

// AssumeText returns a view like v in which the file's path holds this version of it.
func (v *View) AssumeText(file *source.File) *View {
	return texts.Assume(v, file.Path, &heldText{file: file})
}

// SetOverlay makes text stand for the file at a real path, until DropOverlay.
func (m *Machine) SetOverlay(name, text string) {
	m.overlays.Store(name, text)
	if old := texts.table(m).peek(name); old != nil && old.ready.Load() {
		old.value.file.Retire()
	}
	texts.forget(m, name)
}

// DropOverlay goes back to the file on disk.
func (m *Machine) DropOverlay(name string) {
	m.overlays.Delete(name)
	texts.forget(m, name)
}

// IsOpen reports whether an editor's text stands for the file at a real path.
func (m *Machine) IsOpen(name string) bool {
	_, open := m.overlays.Load(name)
	return open
}

// Reread brings a stale view up to date, if all that has changed is the text of files whose new version is accepted.
// Otherwise it returns nil. Accepts reads that version through the view that it is given.
func (v *View) Reread(accepts func(fresh *View, path string) bool) *View {
	fresh, epoch := &View{Machine: v.Machine, reads: make([]*cell, 0, len(v.reads))}, v.epoch.Load()
	for _, c := range v.reads {
		if !c.outdated(epoch) {
			fresh.record(c)
			continue
		}
		var name string
		again := v.View()
		switch {
		case c.text != nil:
			name = c.text.path
		case c.info != nil && isSameButForText(c.info, again.Lstat(c.info.Path)):
			name = c.info.Path
		default:
			return nil
		}
		if !accepts(again, name) {
			return nil
		}
		for _, read := range again.reads {
			if !slices.Contains(fresh.reads, read) { // or the way to the file would pile up with each edit
				fresh.record(read)
			}
		}
	}
	return fresh
}

func isSameButForText(old, now *Info) bool {
	return old.IsFile() && now.IsFile() && old.Mode == now.Mode && (old.Size == 0) == (now.Size == 0)
}
