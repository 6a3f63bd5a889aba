package watch

import (
	"maps"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"ldlens/internal/machine"
	"ldlens/internal/parallel"
)

const (
	shortestPoll = 250 * time.Millisecond
	// idleShare is how many times longer the poller rests than it works.
	idleShare = 50
)

// A stamp differs whenever a name's file does.
type stamp struct {
	inode                   uint64
	mode                    uint32
	size, modified, changed int64
}

// A snapshot is a polled folder as it was last seen. Only the poller changes it.
type snapshot struct{ names map[string]stamp }

func look(folder string) (map[string]stamp, error) {
	found, err := os.ReadDir(folder)
	names := make(map[string]stamp, len(found))
	for _, name := range found {
		var stat unix.Stat_t
		if unix.Lstat(machine.Join(folder, name.Name()), &stat) != nil {
			continue
		}
		s := stamp{inode: stat.Ino, mode: uint32(stat.Mode)} //nolint:unconvert // 16 bits on macOS
		if !name.IsDir() {
			s.size, s.modified, s.changed = stat.Size, stat.Mtim.Nano(), stat.Ctim.Nano()
		}
		names[name.Name()] = s
	}
	return names, err
}

// poll sleeps until there are folders to poll, and then takes a small share of one core.
func (w *Watcher) poll() {
	var due <-chan time.Time
	var tookBefore time.Duration
	for {
		select {
		case <-w.wake:
			if due == nil {
				due = time.After(shortestPoll)
			}
		case <-due:
			w.mu.Lock()
			polled := maps.Clone(w.polled)
			w.mu.Unlock()
			began, changed := time.Now(), false
			for folder, last := range polled {
				changed = w.compare(folder, last) || changed
			}
			if changed {
				parallel.Wake(w.Ready)
			}
			// One slow round may only mean that the computer stalled, which is no reason for a long rest.
			took := time.Since(began)
			due = nil
			if len(polled) > 0 {
				due = time.After(max(shortestPoll, idleShare*min(took, tookBefore)))
			}
			tookBefore = took
		case <-w.done:
			return
		}
	}
}

func (w *Watcher) compare(folder string, last *snapshot) (changed bool) {
	now, _ := look(folder) // a folder that is gone has no names
	for _, names := range []map[string]stamp{last.names, now} {
		for name := range names {
			if before, after := last.names[name], now[name]; before != after {
				w.note(machine.Join(folder, name), before.inode != after.inode)
				changed = true
			}
		}
	}
	last.names = now
	return changed
}
