package live

import (
	"context"
	"maps"
	"path/filepath"
	"runtime/debug"
	"sync"
	"time"

	"ldlens/internal/machine"
	"ldlens/internal/workspace"
	"ldlens/watch"
)

// sweepDelay is how long after some work its leftovers are dropped.
const sweepDelay = 300 * time.Millisecond

// A follower turns changes on disk into work, for one state. It belongs to one goroutine.
type follower struct {
	live      *Live
	state     *state
	watcher   *watch.Watcher
	inventory *workspace.Inventory
	found     []*workspace.Candidate // the inventory's, as they were last reconciled

	// added are the folders that have just begun to be watched. Changes made there before that raised no event.
	added  map[string]bool
	adding sync.Mutex // guards added during a scan

	probes  uint64    // the machines' Probes when folders were last watched
	changes uint64    // their Changes when stale results were last sought
	linked  uint64    // their Changes when links were last followed
	size    uint64    // their Size after the last sweep
	sweepAt time.Time // zero if there is no need to sweep
}

func (l *Live) followDisk(ctx context.Context, watcher *watch.Watcher) {
	defer watcher.Close()
	f := &follower{}
	timer := time.NewTimer(0)
	for {
		var batch watch.Batch
		select {
		case <-watcher.Ready:
			batch = watcher.Take()
		case <-l.diskWork:
		case <-timer.C:
		case <-ctx.Done():
			return
		}
		if batch.Lost {
			if l.reload(l.current()) {
				continue
			}
			batch.Paths = append(batch.Paths, "/")
		}
		if s := l.current(); s != f.state {
			f = &follower{live: l, state: s, watcher: watcher, added: map[string]bool{}}
			f.work(func() {
				f.inventory = s.Inventory(s.ctx, f)
				f.reconcile()
			})
			l.mu.Lock()
			l.release(s)
			l.mu.Unlock()
		}
		f.work(func() { f.apply(batch) })
		f.sweep()
		if due := f.nextDue(); due.IsZero() {
			timer.Stop()
		} else {
			timer.Reset(time.Until(due))
		}
	}
}

func (f *follower) reconcile() {
	f.found = f.inventory.Candidates()
	l := f.live
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.state == f.state {
		l.found = f.found
		l.reconcile()
	}
}

// Entering implements workspace.Observer.
func (f *follower) Entering(folder string) {
	f.live.standAside()
	f.watch(folder, folder)
}

// watch watches a folder, or a file in it.
func (f *follower) watch(path, folder string) {
	if f.watcher.Add(path) {
		f.adding.Lock()
		defer f.adding.Unlock()
		f.added[folder] = true
	}
}

// Blank implements workspace.Observer. It arranges for another look at the file.
func (f *follower) Blank(at workspace.Location) {
	f.live.isUnfinished(f.state, at.Machine, at.Machine.View().Stat(at.Path))
}

// Keeps implements workspace.Observer. A binary that is being linked again keeps its place, and its findings.
func (f *follower) Keeps(c *workspace.Candidate) bool {
	m := c.Checker().Machine
	if !f.live.isUnfinished(f.state, m, m.View().Stat(c.Entry.Path)) {
		return false
	}
	f.live.mu.Lock()
	defer f.live.mu.Unlock()
	f.state.lookAgain(c.Path, vanishingTime)
	return true
}

// work holds back the pool's findings until all that a change makes stale has been queued.
func (f *follower) work(do func()) {
	l := f.live
	l.reading.RLock()
	defer l.reading.RUnlock()
	l.mu.Lock()
	if f.state.idle() {
		f.state.flushed = time.Now()
	}
	f.state.busy++
	l.mu.Unlock()
	do()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.release(f.state)
}

// apply acts on the paths that events name, and on those that are due for another look.
func (f *follower) apply(batch watch.Batch) {
	s := f.state
	paths, saved, edited := f.takeDue()
	events := map[string]bool{}
	for _, path := range batch.Paths {
		events[path], paths[path] = true, true
	}
	var changed []string
	for _, m := range s.Machines() {
		changed = append(changed, refresh(m, paths, saved)...)
	}
	if saved {
		for _, path := range changed {
			paths[path] = true
		}
	}
	f.noteChanged(changed)
	if changes := f.sum((*machine.Machine).Changes); changes != f.linked {
		f.linked = changes
		for link, view := range f.inventory.Links() {
			if view.Stale() {
				events[link], paths[link] = true, true
			}
		}
		f.live.followLinks()
	}
	if f.inventory.Outdated(events) && f.live.reload(s) {
		return
	}
	differs, outdated := f.inventory.Rescan(s.ctx, paths)
	if outdated && f.live.reload(s) {
		return
	}
	if differs {
		f.reconcile()
	}
	f.watchDependencies(batch.Dropped)
	changes := f.sum((*machine.Machine).Changes)
	if changes != f.changes || edited {
		f.live.enqueueStale(s, changes != f.changes)
	}
	f.changes = changes
}

// sum adds up a count over the machines.
func (f *follower) sum(count func(*machine.Machine) uint64) (total uint64) {
	for _, m := range f.state.Machines() {
		total += count(m)
	}
	return total
}

// refresh makes a machine look again at some paths, or at all, and returns those that differ.
// It adds their other hard links to the paths, since a write may have made a script of any of them.
func refresh(m *machine.Machine, paths map[string]bool, all bool) []string {
	var targets []string
	for path := range paths {
		all = all || machine.Within(m.Root, path)
		if target, inside := m.TargetPath(path); inside {
			targets = append(targets, target)
		}
	}
	for _, twin := range m.HardLinks(targets) {
		targets, paths[filepath.Clean(m.HostPath(twin))] = append(targets, twin), true
	}
	if all {
		targets = append(targets, "/")
	}
	changed := m.Refresh(targets...)
	// A file can be written twice within the grain of its timestamps.
	for _, target := range targets {
		m.Forget(target)
	}
	return hostPaths(m, changed)
}

func hostPaths(m *machine.Machine, targets []string) []string {
	for i, target := range targets {
		targets[i] = filepath.Clean(m.HostPath(target))
	}
	return targets
}

// takeDue returns the paths that are due for another look, and whether a document was saved or edited.
func (f *follower) takeDue() (paths map[string]bool, saved, edited bool) {
	l, now := f.live, time.Now()
	l.mu.Lock()
	defer l.mu.Unlock()
	paths = map[string]bool{}
	for path, due := range f.state.later {
		if !due.After(now) {
			paths[path] = true
			delete(f.state.later, path)
		}
	}
	saved, edited = l.saved, l.edited
	l.saved, l.edited = false, false
	return paths, saved, edited
}

// noteChanged remembers what has just changed, for isUnfinished.
func (f *follower) noteChanged(changed []string) {
	if len(changed) == 0 {
		return
	}
	f.live.mu.Lock()
	defer f.live.mu.Unlock()
	s, now := f.state, time.Now()
	s.diskChanged, s.lastChange = true, now
	maps.DeleteFunc(s.changedAt, func(_ string, at time.Time) bool { return now.Sub(at) > linkingTime })
	for _, path := range changed {
		s.changedAt[path] = now
	}
}

func (f *follower) nextDue() time.Time {
	f.live.mu.Lock()
	defer f.live.mu.Unlock()
	next := f.sweepAt
	for _, due := range f.state.later {
		if next.IsZero() || due.Before(next) {
			next = due
		}
	}
	return next
}

// dependencies returns the paths that must be watched, each with the folder in which its watch sees changes.
// They are the folders in which something has been looked up, and those above a root.
func (f *follower) dependencies() map[string]string {
	paths := map[string]string{}
	for _, m := range f.state.Machines() {
		for _, folder := range hostPaths(m, m.Folders()) {
			paths[folder] = folder
		}
		for above := m.Root; len(above) > 1; {
			above = filepath.Dir(above)
			paths[above] = above
		}
	}
	// Only a watch on an entry point itself sees a write by way of any of its names.
	for _, c := range f.found {
		if at := c.Location(); at.Machine.View().Stat(at.Path).HardLinked {
			paths[at.Host()] = filepath.Dir(at.Host())
		}
	}
	return paths
}

// watchDependencies watches what has been read, and then catches up on what changed before its watch began.
func (f *follower) watchDependencies(mayHaveLostWatches bool) {
	if probes := f.sum((*machine.Machine).Probes); probes != f.probes || mayHaveLostWatches {
		f.probes = probes
		for path, folder := range f.dependencies() {
			f.watch(path, folder)
		}
	}
	if len(f.added) == 0 {
		return
	}
	var changed []string
	for _, m := range f.state.Machines() {
		targets := map[string]bool{}
		for folder := range f.added {
			if target, inside := m.TargetPath(folder); inside {
				targets[target] = true
			}
		}
		changed = append(changed, hostPaths(m, m.RefreshIn(targets))...)
	}
	f.added = map[string]bool{}
	f.noteChanged(changed)
	f.live.mu.Lock()
	defer f.live.mu.Unlock()
	for _, path := range changed {
		f.state.lookAgain(path, 0)
	}
}

// sweep drops the answers and watches that no result needs, once there are enough to be worth it.
func (f *follower) sweep() {
	l := f.live
	if f.sweepAt.IsZero() && f.sum((*machine.Machine).Size) > f.size+f.size/4 {
		f.sweepAt = time.Now().Add(sweepDelay)
	}
	if f.sweepAt.IsZero() || time.Now().Before(f.sweepAt) {
		return
	}
	f.sweepAt = time.Now().Add(sweepDelay)
	if !l.reading.TryLock() {
		return
	}
	views := map[*machine.Machine][]*machine.View{}
	for _, view := range f.inventory.Links() {
		views[view.Machine] = append(views[view.Machine], view)
	}
	l.mu.Lock()
	for _, p := range f.state.points {
		if p.result != nil {
			views[p.Checker().Machine] = append(views[p.Checker().Machine], p.result.View)
		}
	}
	l.mu.Unlock()
	for _, m := range f.state.Machines() {
		m.Sweep(views[m])
	}
	l.reading.Unlock()
	debug.FreeOSMemory() // a server may now be idle for hours
	f.size, f.sweepAt = f.sum((*machine.Machine).Size), time.Time{}
	needed := f.dependencies()
	f.watcher.Drop(func(folder string) bool { return needed[folder] == "" && !f.inventory.Walks(folder) })
}
