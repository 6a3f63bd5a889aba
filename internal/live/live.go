// Package live keeps a workspace's findings current as files and open documents change.
//
// Invariant: once it is idle, a Live workspace shows what a fresh check would, except
// that it can say which build dropped a symbol.
// Paths here are this computer's, unless they are called the target's.
// All waiting goes through package time, so tests set the clock with testing/synctest.
package live

import (
	"context"
	"runtime"
	"sync"
	"time"

	"ldlens/internal/check"
	"ldlens/internal/parallel"
	"ldlens/internal/workspace"
	"ldlens/watch"
)

// A Live workspace checks again whatever a change on disk or in an editor makes stale.
// It is safe for concurrent use.
//
// One goroutine follows the disk, one checks the documents being typed in, a pool
// checks the rest, and one publishes. None of them runs while nothing changes.
type Live struct {
	publish func(Update)
	life    context.Context // ends at Stop
	stop    context.CancelFunc
	tasks   sync.WaitGroup
	// reading is read-locked while a view is in use, and write-locked to sweep. It is taken before mu.
	reading sync.RWMutex
	// typing is write-locked while documents are checked, so that other work waits.
	typing sync.RWMutex

	// Each of these wakes one of the goroutines, in the order above.
	diskWork, typed, queued, outgoing chan struct{}

	mu sync.Mutex
	*state
	documents map[string]*document // by the editor's path
	shown     map[string]File      // by name
	names     map[string][]string  // under which each real path is shown
	outbox    map[string]File      // by name
	unsent    Update               // what goes out with the outbox
	// These tell the disk's goroutine that a document was saved, or that an overlay changed.
	saved, edited bool
}

// A state is all that depends on the settings. A change to them starts a new one.
type state struct {
	*workspace.Workspace
	ctx     context.Context // ends with the state
	abandon context.CancelFunc

	// These are what the workspace was made from.
	options workspace.Options
	paths   []string

	found  []*workspace.Candidate // on disk
	open   map[string]*document   // by real path; the latest edited, if a file is open under several names
	points map[workspace.Location]*point
	index  index

	urgent, queue []*point
	busy          int // checks that are running, and one while the disk is being read
	scanned       bool
	diskChanged   bool      // the disk has changed since the last settled update
	checked       int       // how many checks the pool has done
	pending       *change   // what the pool has done that is not yet published
	flushed       time.Time // when findings were last published, or when the work began

	lastChange time.Time            // on disk
	changedAt  map[string]time.Time // recent changes on disk
	later      map[string]time.Time // when to look at a path again
}

// An Update is a change to what is shown.
type Update struct {
	Files []File
	// Settled means that all work had finished, after a scan or a change other than typing.
	Settled bool
}

// A File is all the findings in one file.
type File struct {
	Name     string
	Findings []check.Finding
	// Open means that the findings are for a Version of a document.
	Open    bool
	Version int32
	// Names holds how the user knows the other files that the findings mention, by their real paths.
	Names map[string]string

	real string // the path of the file itself
}

// Start scans the paths, and then follows them until Stop. Calls of publish never overlap.
func Start(options workspace.Options, paths []string, publish func(Update)) (*Live, error) {
	return start(options, paths, publish, watch.SystemBudget())
}

func start(options workspace.Options, paths []string, publish func(Update), budget watch.Budget) (*Live, error) {
	workers := runtime.GOMAXPROCS(0)
	ctx, stop := context.WithCancel(context.Background())
	l := &Live{
		publish: publish, life: ctx, stop: stop,
		diskWork: make(chan struct{}, 1), typed: make(chan struct{}, 1), outgoing: make(chan struct{}, 1), queued: make(chan struct{}, workers),
		documents: map[string]*document{}, shown: map[string]File{}, names: map[string][]string{}, outbox: map[string]File{},
	}
	if err := l.Reset(options, paths); err != nil {
		stop()
		return nil, err
	}
	l.tasks.Go(func() { l.followDisk(ctx, watch.New(budget)) })
	serve := func(wake <-chan struct{}, work func() bool) {
		l.tasks.Go(func() {
			for ctx.Err() == nil {
				if !work() {
					select {
					case <-wake:
					case <-ctx.Done():
					}
				}
			}
		})
	}
	serve(l.typed, l.checkUrgent)
	serve(l.outgoing, l.send)
	for range workers {
		serve(l.queued, l.checkNext)
	}
	return l, nil
}

// Stop ends all work and releases the watches.
func (l *Live) Stop() {
	l.stop()
	l.tasks.Wait()
}

// Reset scans again with other options or paths. After an error, the old ones stay in force.
func (l *Live) Reset(options workspace.Options, paths []string) error {
	return l.begin(options, paths, nil)
}

// reload starts a state again from its own options, unless another has replaced it.
func (l *Live) reload(old *state) bool { return l.begin(old.options, old.paths, old) == nil }

// begin starts a state in place of an old one, or of any if old is nil.
func (l *Live) begin(options workspace.Options, paths []string, old *state) error {
	w, err := workspace.New(options, paths...)
	l.mu.Lock()
	defer l.mu.Unlock()
	if err != nil || old != nil && old != l.state {
		return err
	}
	if l.state != nil {
		l.abandon()
	}
	l.state = &state{
		Workspace: w, options: options, paths: paths, open: map[string]*document{}, points: map[workspace.Location]*point{},
		index: newIndex(), pending: newChange(), busy: 1, flushed: time.Now(),
		changedAt: map[string]time.Time{}, later: map[string]time.Time{},
	}
	l.ctx, l.abandon = context.WithCancel(l.life)
	for _, d := range l.documents {
		d.candidate = nil
	}
	for _, d := range l.documents {
		l.install(d)
	}
	parallel.Wake(l.diskWork)
	return nil
}

func (l *Live) current() *state {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.state
}

// standAside waits while documents are being checked.
func (l *Live) standAside() {
	l.typing.RLock()
	defer l.typing.RUnlock()
}

// Status returns the number of entry points, and whether the first scan is still going on.
func (l *Live) Status() (files int, scanning bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.points), !l.scanned
}

// Report returns all that is known now.
func (l *Live) Report() *workspace.Report {
	l.mu.Lock()
	defer l.mu.Unlock()
	var candidates []*workspace.Candidate
	var results []*check.Result
	for _, p := range l.points {
		if p.result != nil {
			candidates, results = append(candidates, p.Candidate), append(results, p.result)
		}
	}
	return l.Workspace.Report(candidates, results)
}

// Watch calls show after the first scan and whenever the findings change, until ctx ends.
func Watch(ctx context.Context, options workspace.Options, paths []string, show func(*workspace.Report)) error {
	changed, due := true, make(chan struct{}, 1)
	l, err := Start(options, paths, func(update Update) {
		changed = changed || len(update.Files) > 0
		if changed && update.Settled {
			changed = false
			parallel.Wake(due)
		}
	})
	if err != nil {
		return err
	}
	defer l.Stop()
	for _, path := range paths {
		if _, err := l.current().Saved(path); err != nil {
			return err
		}
	}
	for {
		select {
		case <-due:
			show(l.Report())
		case <-ctx.Done():
			return nil
		}
	}
}
