// Package watch says which paths in some folders may have changed.
//
// Invariant: once Add has returned, a change in the folder is reported, or Lost
// is. A folder that the system will not watch is polled. Reports are hints, and
// may name paths that are as they were.
package watch

import (
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/fsnotify/fsnotify"

	"ldlens/internal/machine"
	"ldlens/internal/parallel"
)

// A burst of events is reported once it pauses, or has gone on for a while.
const (
	pause        = 5 * time.Millisecond
	longestBurst = 50 * time.Millisecond
)

// A Batch is what happened since the last was taken.
type Batch struct {
	// Paths were made, changed or removed. A folder among them stands for all that is
	// below it. If it was moved or replaced, nothing there is watched until it is added again.
	Paths []string
	// Dropped means that some watches have ended for that reason.
	Dropped bool
	// Lost means that anything may have changed, and that nothing is watched now.
	Lost bool
}

// A Watcher watches folders, but not their subfolders. It is safe for concurrent use.
type Watcher struct {
	// Ready receives when there is a batch to take.
	Ready chan struct{}

	system *fsnotify.Watcher // nil if the system has none to give
	budget Budget
	wake   chan struct{} // tells the poller that it has folders
	done   chan struct{}
	tasks  sync.WaitGroup

	// mu is held while the system is called, so it must not be needed to receive events.
	mu      sync.Mutex
	watched map[string]int // what each costs
	spent   int
	polled  map[string]*snapshot

	pendingMu sync.Mutex
	pending   map[string]bool // true where the name may now be another folder
	lost      bool
}

// New returns a watcher of no folders. The caller closes it.
func New(budget Budget) *Watcher {
	w := &Watcher{
		Ready: make(chan struct{}, 1), budget: budget, wake: make(chan struct{}, 1), done: make(chan struct{}),
		watched: map[string]int{}, polled: map[string]*snapshot{}, pending: map[string]bool{},
	}
	if budget.Limit > 0 {
		w.system, _ = fsnotify.NewWatcher() // without one, every folder is polled
	}
	if w.system != nil {
		w.tasks.Go(func() { w.receive(w.system.Events, w.system.Errors) })
	}
	w.tasks.Go(w.poll)
	return w
}

// Close releases every watch.
func (w *Watcher) Close() {
	close(w.done)
	if w.system != nil {
		w.system.Close()
	}
	w.tasks.Wait()
}

// Add watches a folder, given by its real path, and reports whether it was not watched before.
// A file can be added too, for the sake of writes by way of its other names, but it is never polled.
func (w *Watcher) Add(folder string) bool {
	// These show the running system: they change all the time, and mean nothing to a launch later on.
	if machine.Within(folder, "/dev") && !machine.Within(folder, "/dev/shm") || machine.Within(folder, "/proc") || machine.Within(folder, "/sys") {
		return false
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.watched[folder] > 0 || w.polled[folder] != nil {
		return false
	}
	if cost, possible := w.budget.cost(folder); possible && w.system != nil && w.spent+cost <= w.budget.Limit {
		err := w.system.Add(folder)
		if err == nil {
			w.watched[folder], w.spent = cost, w.spent+cost
			return true
		}
		_ = w.system.Remove(folder) // kqueue may have opened some of its names
	}
	names, err := look(folder)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return false
	}
	w.polled[folder] = &snapshot{names}
	parallel.Wake(w.wake)
	return true
}

// Drop stops watching the folders that are unwanted.
func (w *Watcher) Drop(unwanted func(folder string) bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for folder, cost := range w.watched {
		if unwanted(folder) {
			_ = w.system.Remove(folder) // the watch of a deleted folder has ended by itself
			delete(w.watched, folder)
			w.spent -= cost
		}
	}
	maps.DeleteFunc(w.polled, func(folder string, _ *snapshot) bool { return unwanted(folder) })
}

// Take returns what has happened, which may be nothing.
func (w *Watcher) Take() Batch {
	w.pendingMu.Lock()
	pending, lost := w.pending, w.lost
	w.pending, w.lost = map[string]bool{}, false
	w.pendingMu.Unlock()

	// A watch follows its folder when that moves, and ends for good when it is deleted.
	replaced := map[string]bool{}
	w.mu.Lock()
	for path, renewed := range pending {
		if renewed && (w.watched[path] > 0 || w.polled[path] != nil) {
			replaced[path] = true
		}
	}
	w.mu.Unlock()
	dropped := lost || len(replaced) > 0
	if dropped {
		w.Drop(func(folder string) bool { return lost || machine.WithinAny(folder, replaced) })
	}
	return Batch{Paths: slices.Sorted(maps.Keys(pending)), Dropped: dropped, Lost: lost}
}

// maxPending bounds the memory of a batch that is slow to be taken.
const maxPending = 1 << 14

func (w *Watcher) note(path string, renewed bool) {
	w.pendingMu.Lock()
	defer w.pendingMu.Unlock()
	if len(w.pending) < maxPending {
		w.pending[path] = w.pending[path] || renewed
	} else {
		w.lost = true
	}
}

// receive gathers events, and signals Ready at the end of each burst.
func (w *Watcher) receive(events <-chan fsnotify.Event, failures <-chan error) {
	settled := time.NewTimer(0)
	settled.Stop()
	var began time.Time
	for {
		select {
		case event, open := <-events:
			if !open {
				return
			}
			// fsnotify spells a name in the root folder with two slashes.
			w.note(filepath.Clean(event.Name), event.Has(fsnotify.Create|fsnotify.Remove|fsnotify.Rename))
		case err := <-failures:
			w.pendingMu.Lock()
			w.lost = w.lost || errors.Is(err, fsnotify.ErrEventOverflow)
			w.pendingMu.Unlock()
		case <-settled.C:
			began = time.Time{}
			parallel.Wake(w.Ready)
			continue
		case <-w.done:
			return
		}
		if began.IsZero() {
			began = time.Now()
		}
		settled.Reset(min(pause, longestBurst-time.Since(began)))
	}
}
