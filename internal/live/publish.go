package live

import (
	"maps"
	"slices"

	"ldlens/internal/analysis"
	"ldlens/internal/check"
	"ldlens/internal/parallel"
	"ldlens/internal/source"
	"ldlens/internal/workspace"
)

// flush merges the findings that a change bears on, and publishes the files in which they differ.
func (l *Live) flush(c *change) {
	var results []*check.Result
	for p := range l.component(c) {
		results = append(results, p.result)
	}
	byFile := map[string][]check.Finding{}
	for _, f := range workspace.Merge(results) {
		file := workspace.LocationOf(f).Host()
		byFile[file] = append(byFile[file], f)
	}
	for k := range c.keys {
		if k.file != "" {
			l.show(k.file, byFile[k.file])
		}
	}
	if len(l.outbox) > 0 || l.unsent.Settled {
		parallel.Wake(l.outgoing)
	}
}

// show publishes the findings in the file at a real path: under each name by
// which it is open, or else under the one name by which the user knows it.
func (l *Live) show(path string, findings []check.Finding) {
	var names []string
	if latest := l.open[path]; latest != nil {
		if p := l.points[latest.candidate.Location()]; p != nil && p.due {
			return // it is shown when that check ends
		}
		findings = slices.DeleteFunc(findings, func(f check.Finding) bool { return f.Span.File.Text != latest.Text })
		for _, d := range l.documentsOf(path) {
			names = append(names, d.Name)
			// A tab with another text keeps the findings that were made for that text.
			if d.Text == latest.Text {
				l.put(File{Name: d.Name, Findings: findings, Open: true, Version: d.Version, real: path})
			}
		}
	} else if len(findings) > 0 {
		names = []string{l.name(workspace.LocationOf(findings[0]))}
		l.put(File{Name: names[0], Findings: findings, real: path})
	}
	for _, name := range l.names[path] {
		// The name of a link may have passed to another file.
		if !slices.Contains(names, name) && l.shown[name].real == path {
			delete(l.shown, name)
			l.outbox[name] = File{Name: name}
		}
	}
	l.names[path] = names
	if names == nil {
		delete(l.names, path)
	}
}

// put queues a file for publishing, unless the editor already shows the same.
func (l *Live) put(file File) {
	old, wasShown := l.shown[file.Name]
	l.shown[file.Name] = file
	newVersion := file.Open && (!old.Open || file.Version != old.Version)
	if !wasShown || newVersion || !slices.EqualFunc(file.Findings, old.Findings, looksSame) {
		file.Names = l.namesIn(file.Findings)
		l.outbox[file.Name] = file
	}
}

func (s *state) name(at workspace.Location) string {
	if d := s.open[at.Host()]; d != nil {
		return d.Name
	}
	if p := s.points[at]; p != nil {
		return s.NameOf(p.Candidate)
	}
	return s.Name(at.Machine, at.Path)
}

func (s *state) namesIn(findings []check.Finding) map[string]string {
	names := map[string]string{}
	for _, f := range findings {
		for _, note := range f.Related {
			if at := (workspace.Location{Machine: f.Result.Checker.Machine, Path: note.Span.Path()}); at.Path != "" {
				names[at.Host()] = s.name(at)
			}
		}
	}
	return names
}

func looksSame(a, b check.Finding) bool {
	return a.Rule == b.Rule && a.Severity == b.Severity && a.Message == b.Message && samePlace(a.Span, b.Span) &&
		slices.EqualFunc(a.Related, b.Related, func(a, b analysis.Note) bool { return a.Message == b.Message && samePlace(a.Span, b.Span) })
}

func samePlace(a, b source.Span) bool {
	return a == b || a.Path() == b.Path() && a.Line() == b.Line() && (!a.InText() || a.Text() == b.Text() && a.Lead() == b.Lead())
}

// send publishes the outbox. While a slow reader holds it up, newer findings for a file replace older.
func (l *Live) send() bool {
	l.mu.Lock()
	update := l.unsent
	update.Files = slices.Collect(maps.Values(l.outbox))
	l.unsent, l.outbox = Update{}, map[string]File{}
	l.mu.Unlock()
	if len(update.Files) > 0 || update.Settled {
		l.publish(update)
	}
	return false
}
