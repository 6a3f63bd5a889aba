package main

import (
	"fmt"
	"io"
	"path"
	"sync"
	"time"
)

const (
	progressDelay    = 300 * time.Millisecond // a shorter scan shows nothing
	progressInterval = 100 * time.Millisecond
	eraseLine        = "\r\x1b[K"
)

// A progress is a counter on one line of a terminal, which is erased at the end.
type progress struct {
	w     io.Writer
	next  time.Time
	shown bool
	mu    sync.Mutex
}

func (p *progress) update(done, total int) {
	p.show(done == total, func() string { return fmt.Sprintf("checking %d of %d files", done, total) })
}

// read shows how much of an archive has been read.
func (p *progress) read(name string, done, total int64) {
	saveMemory(total)
	p.show(done == total, func() string { return fmt.Sprintf("reading %q: %d%%", path.Base(name), 100*done/total) })
}

func (p *progress) show(finished bool, text func() string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch now := time.Now(); {
	case finished && p.shown:
		fmt.Fprint(p.w, eraseLine)
		p.shown = false
	case !finished && now.After(p.next):
		fmt.Fprint(p.w, eraseLine, text())
		p.next, p.shown = now.Add(progressInterval), true
	}
}
