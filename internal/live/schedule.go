package live

import (
	"cmp"
	"slices"
	"time"

	"ldlens/internal/check"
	"ldlens/internal/parallel"
	"ldlens/internal/workspace"
)

// longestUnpublished is how long finished results wait for the others, which may move their findings.
const longestUnpublished = time.Second

// A point is an entry point of a Live workspace. Its fields are guarded by Live.mu.
type point struct {
	*workspace.Candidate
	result *check.Result // nil until it is first checked
	past   history
	held   bool // the result hides what an unfinished file gave, so only a new check can follow it
	// due means that it is in a queue, or being checked.
	due            bool
	queued, urgent bool
	typed          bool // it was edited since its result
}

func (s *state) idle() bool { return s.busy == 0 && len(s.queue) == 0 }

// reconcile makes the points agree with the candidates on disk and in the editor.
func (l *Live) reconcile() {
	candidates := slices.Clone(l.found)
	for _, d := range l.open {
		if d.candidate.Entry.Path != "" {
			candidates = append(candidates, d.candidate)
		}
	}
	old := l.points
	l.points = make(map[workspace.Location]*point, len(candidates))
	var binaries []*point
	for _, c := range workspace.Choose(candidates) {
		p := old[c.Location()]
		if p == nil {
			p = &point{}
		}
		delete(old, c.Location())
		renewed := !c.Same(p.Candidate)
		p.Candidate, l.points[c.Location()] = c, p
		// Scripts go first: they are few, and they take over the findings of the binaries that they launch.
		if renewed && c.Entry.Format == nil {
			binaries = append(binaries, p)
		} else if renewed {
			l.enqueue(p)
		}
	}
	for _, p := range binaries {
		l.enqueue(p)
	}
	for _, p := range old {
		l.index.replace(p, nil, l.pending)
	}
}

func (l *Live) enqueue(p *point) {
	if l.open[p.Location().Host()] != nil {
		l.hurry(p)
		parallel.Wake(l.typed)
	} else if !p.queued {
		p.due, p.queued, l.queue = true, true, append(l.queue, p)
		parallel.Wake(l.queued)
	}
}

func (l *Live) hurry(p *point) {
	if !p.urgent {
		p.due, p.urgent, l.urgent = true, true, append(l.urgent, p)
	}
}

// enqueueStale queues the points whose results no longer hold.
// If the disk has not changed, it looks only at those that read an open document.
func (l *Live) enqueueStale(s *state, diskChanged bool) {
	type pair struct {
		point  *point
		result *check.Result
	}
	l.mu.Lock()
	var all []pair
	for _, p := range s.points {
		if !p.due && (diskChanged || p.result.View.Typed()) {
			all = append(all, pair{p, p.result})
		}
	}
	l.mu.Unlock()
	// A point that is due is looked at when its check ends.
	all = slices.DeleteFunc(all, func(p pair) bool { return !p.result.View.Stale() })
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, p := range all {
		if l.state == s && p.point.result == p.result && !p.point.due {
			l.enqueue(p.point)
		}
	}
}

// checkUrgent checks the open documents that have changed, and publishes their findings.
func (l *Live) checkUrgent() bool {
	l.typing.Lock()
	defer l.typing.Unlock()
	l.reading.RLock()
	defer l.reading.RUnlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	s, points, done := l.state, l.urgent, newChange()
	if len(points) == 0 {
		return false
	}
	s.urgent = nil
	for _, p := range points {
		p.urgent = false
		l.run(s, p, done)
	}
	if l.state == s {
		l.flush(done)
		parallel.Wake(l.diskWork)
	}
	return true
}

// checkNext checks the first point in the queue.
func (l *Live) checkNext() bool {
	l.standAside()
	l.reading.RLock()
	defer l.reading.RUnlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	s := l.state
	if len(s.queue) == 0 {
		return false
	}
	p := s.queue[0]
	s.queue[0], s.queue, p.queued = nil, s.queue[1:], false
	s.busy++
	l.run(s, p, nil)
	s.checked++
	if !s.scanned && s.options.Progress != nil && l.state == s {
		s.options.Progress(s.checked, s.checked+len(s.queue)+s.busy-1)
	}
	if l.release(s) {
		parallel.Wake(l.diskWork)
	}
	return true
}

// release ends a piece of work, and publishes if it was the last. It reports whether it published.
func (l *Live) release(s *state) bool {
	s.busy--
	mayWait := !s.idle() && time.Since(s.flushed) < longestUnpublished
	if l.state != s || mayWait {
		return false
	}
	if s.idle() {
		l.unsent.Settled = l.unsent.Settled || !s.scanned || s.diskChanged || len(s.pending.keys) > 0
		if !s.scanned {
			for file := range l.names {
				s.pending.add(key{file: file}) // what an earlier state showed may be gone
			}
		}
		s.scanned, s.diskChanged = true, false
	}
	l.flush(s.pending)
	s.pending, s.flushed = newChange(), time.Now()
	return true
}

// run checks a point. It is called with l.mu held, and releases it during the check.
// What the new result changes is added to done, or to s.pending if done is nil.
func (l *Live) run(s *state, p *point, done *change) {
	c, old, typed, past, held := p.Candidate, p.result, p.typed, p.past, p.held
	if s.points[c.Location()] != p {
		return
	}
	l.mu.Unlock()
	var result *check.Result
	if old != nil && !held && old.Checker == c.Checker() && old.Entry == c.Entry {
		result = old.Renewed()
	}
	if result == nil {
		result, _ = c.Check(s.ctx) // a failure is a finding too
		held = l.holdBack(s, result, old, typed)
		if !held {
			past = past.after(result)
		}
	}
	l.mu.Lock()
	switch {
	case l.state != s || s.points[c.Location()] != p || p.queued || p.urgent:
		// The point is gone, or is about to be checked again.
	case result.View.Stale() || !c.Same(p.Candidate):
		l.enqueue(p)
	default:
		if result.Path != c.Real {
			s.lookAgain(c.Path, 0) // a link leads elsewhere now
			result.Path, result.Diagnostics = c.Real, nil
		}
		p.due, p.typed, p.past, p.held = false, false, past, held
		s.index.replace(p, result, cmp.Or(done, s.pending))
	}
}
