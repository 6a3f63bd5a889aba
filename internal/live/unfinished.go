package live

import (
	"errors"
	"path"
	"slices"
	"strings"
	"syscall"
	"time"

	"ldlens/internal/analysis"
	"ldlens/internal/archive"
	"ldlens/internal/check"
	"ldlens/internal/machine"
	"ldlens/internal/object"
	"ldlens/internal/parallel"
	"ldlens/internal/source"
)

// A linker removes its output, makes it again, fills it, perhaps through a mapping
// that raises no events, and lets it be executed last. Each state is given time to pass.
const (
	vanishingTime = 500 * time.Millisecond
	closingTime   = 200 * time.Millisecond // for a program without its execute bit, or a text that is being saved
	malformedTime = time.Second
	linkingTime   = 5 * time.Second // since the last write
	soonestRetry  = 20 * time.Millisecond
)

// isUnfinished reports whether a path seems to be in the middle of being written or
// replaced, and if so arranges for it to be looked at again.
func (l *Live) isUnfinished(s *state, m *machine.Machine, info *machine.Info) bool {
	age, patience := time.Since(time.Unix(0, info.Changed)).Abs(), time.Duration(0)
	// A path below a file is absent, but that file has not gone.
	if info.Err == syscall.ENOTDIR || info.Exists() && (!info.IsFile() || age >= linkingTime) {
		return false
	}
	host := m.HostPath(info.Path)
	l.mu.Lock()
	changed, seenChanging := s.changedAt[host]
	open := s.open[host] != nil
	l.mu.Unlock()
	if open {
		return false // the editor's text stands for it
	}
	if info.Exists() {
		patience = patienceFor(m.View(), info, seenChanging)
	} else if seenChanging {
		age, patience = time.Since(changed), vanishingTime
	}
	if age >= patience {
		return false
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	s.lookAgain(host, min(max(soonestRetry, age/4), patience-age))
	parallel.Wake(l.diskWork)
	return true
}

// wasOvertaken reports whether a file has come, gone or been replaced since it was looked at,
// as when a checkout runs ahead of its events. If so it arranges for another look.
func (l *Live) wasOvertaken(s *state, m *machine.Machine, info *machine.Info) bool {
	// A path that fails for another reason, such as a loop of links, is judged by the names on its way.
	if info.IsFolder() || !info.Exists() && info.Err != syscall.ENOENT {
		return false
	}
	now := m.PeekInfo(info.Path)
	// A binary is read in parts, which may be of different builds. Other files, such as logs, may grow all the time.
	if now.Kind == info.Kind && now.ID == info.ID && (isSameBuild(now, info) || object.Sniff(m.View().Head(info.Path)) == 0) {
		return false
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	s.lookAgain(m.HostPath(info.Path), soonestRetry)
	parallel.Wake(l.diskWork)
	return true
}

// patienceFor returns how long after its last change a file may still be unfinished.
func patienceFor(view *machine.View, info *machine.Info, seenChanging bool) time.Duration {
	head, name := view.Head(info.Path), path.Base(info.Path)
	switch {
	case info.Size == 0 && (strings.Contains(name, ".so") || strings.HasSuffix(name, ".dylib")), object.IsBlank(head):
		return linkingTime
	case info.Size > 0 && head == "":
		return linkingTime // it was removed or emptied between the look and the read
	case info.Size == 0 && seenChanging && path.Ext(name) == "":
		return linkingTime
	case info.Size == 0 && seenChanging:
		return closingTime // an editor empties a file as it saves
	case archive.IsWheel(name) && archive.IsCutOff(view, info):
		return linkingTime
	case object.Sniff(head) == 0:
		return 0
	}
	switch binary, err := object.Open(view, info.Path); {
	case errors.Is(err, object.ErrIncomplete):
		return linkingTime
	case err != nil:
		return malformedTime
	case binary.Slices[0].Kind == object.Program && !info.Executable():
		return closingTime
	}
	return 0
}

func (s *state) lookAgain(path string, after time.Duration) {
	if due, waiting := s.later[path]; !waiting || time.Until(due) > after {
		s.later[path] = time.Now().Add(after)
	}
}

// holdBack keeps a new result from raising or clearing an alarm because of a file that is still being written.
// Typed means that the entry point has been edited since the old result. It reports whether there is such a file.
func (l *Live) holdBack(s *state, result, old *check.Result, typed bool) bool {
	if len(result.Diagnostics) == 0 && (old == nil || len(old.Diagnostics) == 0 && slices.Equal(old.Covers, result.Covers)) {
		return false
	}
	m, view := result.Checker.Machine, result.View
	l.mu.Lock()
	diskIsBusy := time.Since(s.lastChange) < linkingTime
	l.mu.Unlock()
	inFlux := func(info *machine.Info) bool {
		return l.isUnfinished(s, m, info) || diskIsBusy && l.wasOvertaken(s, m, info)
	}
	if !slices.ContainsFunc(view.Names(), inFlux) {
		if !view.Stat(result.Path).Exists() {
			// It was deleted and is about to be dropped, or it is a document that was never saved.
			result.Diagnostics = slices.DeleteFunc(result.Diagnostics, func(d analysis.Diagnostic) bool { return d.Rule == check.UnreadableRule })
		}
		return false
	}
	moved := func(d analysis.Diagnostic) bool { return rewritten(view, d.Span.File) }
	if old != nil && !typed && !slices.ContainsFunc(old.Diagnostics, moved) {
		result.Diagnostics, result.Covers = old.Diagnostics, old.Covers
		return true
	}
	// What the text alone shows is current, so that typing goes on during a link.
	result.Diagnostics = slices.DeleteFunc(result.Diagnostics, func(d analysis.Diagnostic) bool {
		return d.Contextual || !d.Span.InText() || d.Rule == check.UnreadableRule
	})
	return true
}

// rewritten reports whether a text has changed, and has not merely been emptied or removed.
func rewritten(view *machine.View, old *source.File) bool {
	if old.Binary {
		return false
	}
	file, err := view.Text(old.Path)
	return err == nil && file.Text != "" && file.Text != old.Text
}
