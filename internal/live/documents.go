package live

import (
	"ldlens/internal/analysis"
	"ldlens/internal/check"
	"ldlens/internal/needs"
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
		wake(l.diskWork)
	}
}

// Saved looks again at everything that a result depends on, in case a build went unnoticed.
func (l *Live) Saved() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.saved = true
	wake(l.diskWork)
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
		wake(l.diskWork)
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
	wake(l.typed)
}

// A Subject is a file that an editor asks about. It is valid only during Read.
type Subject struct {
	Checker *check.Checker
	Path    string // the real path on the target
	// Entry has no Path if the file is no entry point.
	Entry analysis.Entry

	live  *Live
	state *state
}

// Read calls use with a file or folder, which may then be read through views of its machine.
func (l *Live) Read(name string, use func(*Subject) error) error {
	l.reading.RLock()
	defer l.reading.RUnlock()
	l.mu.Lock()
	s := &Subject{live: l, state: l.state}
	var c *workspace.Candidate
	if d := l.documents[name]; d != nil {
		c = d.candidate
	}
	l.mu.Unlock()
	if c == nil {
		var err error
		if c, err = s.state.Saved(name); err != nil {
			return err
		}
	}
	s.Checker, s.Path, s.Entry = c.Checker(), c.Real, c.Entry
	defer wake(l.diskWork) // the machine remembers what is read, so those folders need watches
	return use(s)
}

// Name returns how the user knows a real path of the subject's target.
func (s *Subject) Name(path string) string {
	s.live.mu.Lock()
	defer s.live.mu.Unlock()
	return s.state.name(workspace.Location{Machine: s.Checker.Machine, Path: path})
}

// Needs returns what the subject needs of the system that it is copied to.
func (s *Subject) Needs() (*needs.Report, error) {
	return s.state.Needs(s.Checker.Machine.HostPath(s.Path))
}

// Results returns up-to-date results for all the entry points that have a say in the subject's findings.
func (s *Subject) Results() (results []*check.Result) {
	at := workspace.Location{Machine: s.Checker.Machine, Path: s.Path}
	s.live.mu.Lock()
	points := s.state.component(newChange().add(key{file: at.Host()}))
	own := s.state.points[at]
	checked := own != nil && own.result != nil
	if checked {
		points[own] = struct{}{}
	}
	for p := range points {
		if p.Checker().Machine == at.Machine {
			results = append(results, p.result)
		}
	}
	s.live.mu.Unlock()
	for i, result := range results {
		if result.View.Stale() {
			results[i] = result.Checker.Check(at.Machine.View(), result.Entry)
		}
	}
	if !checked && s.Entry.Path != "" {
		results = append(results, s.Checker.Check(at.Machine.View(), s.Entry))
	}
	return results
}
