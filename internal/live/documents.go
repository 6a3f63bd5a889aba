package live

import (
	"ldlens/internal/parallel"
	"ldlens/internal/workspace"
)

// maxUrgent bounds the other entry points that are checked before a document's findings go out.
const maxUrgent = 16

// A Document is a file as an editor has it.
type Document struct {
	Name    string // its absolute path
	Text    string
	Version int32
	// HidesMark means that Text starts with a byte-order mark which the file has, and the editor does not show.
	HidesMark bool
	// HidesReturns means that the lines of Text end in CRLF, as the file's do, and the editor shows them with LF.
	HidesReturns bool
	// Shell means that the editor takes it for a shell script, whatever its name.
	Shell bool
}

type document struct {
	Document
	candidate *workspace.Candidate // nil if it is outside the target
}

// SetDocument makes an editor's text stand for a file, and checks it at once.
func (l *Live) SetDocument(text Document) {
	l.mu.Lock()
	defer l.mu.Unlock()
	d := l.documents[text.Name]
	if d == nil {
		d = &document{}
		l.documents[text.Name] = d
	}
	d.Document = text
	l.install(d)
}

// CloseDocument goes back to the file on disk.
func (l *Live) CloseDocument(name string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if d := l.documents[name]; d != nil {
		delete(l.documents, name)
		l.uninstall(d)
		l.reconcile()
		parallel.Wake(l.diskWork)
	}
}

// Saved looks again at everything that a result depends on, in case a build went unnoticed.
func (l *Live) Saved() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.saved = true
	parallel.Wake(l.diskWork)
}

// documentsOf returns the open documents that stand for the file at a real path. Links may give it several.
func (l *Live) documentsOf(path string) (found []*document) {
	for _, d := range l.documents {
		if d.candidate != nil && d.candidate.Location().Host() == path {
			found = append(found, d)
		}
	}
	return found
}

// uninstall stops a document from standing for its file.
func (l *Live) uninstall(d *document) {
	if d.candidate == nil {
		return
	}
	at := d.candidate.Location()
	d.candidate = nil
	l.pending.add(key{file: at.Host()})
	if l.open[at.Host()] != d {
		return
	}
	at.Machine.DropOverlay(at.Path)
	l.edited = true
	delete(l.open, at.Host())
	for _, other := range l.documentsOf(at.Host()) {
		l.install(other)
	}
}

// followLinks installs again the documents whose names now lead to other files.
func (l *Live) followLinks() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, d := range l.documents {
		if !l.Opened(d.Name, d.Text, d.Shell).Same(d.candidate) {
			l.install(d)
		}
	}
}

// install makes a document stand for its file, and has it checked.
func (l *Live) install(d *document) {
	c := l.Opened(d.Name, d.Text, d.Shell)
	renewed := !c.Same(d.candidate)
	if c == nil || d.candidate != nil && d.candidate.Location() != c.Location() {
		l.uninstall(d)
	}
	if c == nil {
		return
	}
	at := c.Location()
	renewed = renewed || l.open[at.Host()] != d
	d.candidate, l.open[at.Host()] = c, d
	at.Machine.SetOverlay(at.Path, d.Text)
	l.edited = true
	if renewed {
		l.reconcile()
	}
	// Findings in a sourced file come from its callers as well.
	if p := l.points[at]; p != nil {
		p.typed = true
		l.hurry(p)
	} else {
		l.flush(newChange().add(key{file: at.Host()}))
		parallel.Wake(l.diskWork)
	}
	others := 0
	for _, related := range []set{l.index.byKey[key{file: at.Host()}], l.index.callers[at]} {
		for p := range related {
			others++
			if others > maxUrgent {
				break
			}
			l.hurry(p)
		}
	}
	parallel.Wake(l.typed)
}
