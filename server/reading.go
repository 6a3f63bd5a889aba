package server

import (
	"context"
	"path"
	"sync"
	"time"
)

// readings shows the progress of each archive that takes long to read.
type readings struct {
	server *server
	mu     sync.Mutex
	byName map[string]*progress
}

// report is the workspace's Options.Reading.
func (r *readings) report(name string, done, total int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	p := r.byName[name]
	switch {
	case done == total && p != nil:
		p.finish()
		delete(r.byName, name)
	case done == total || !r.server.client.progress:
	case p == nil:
		ctx, finish := context.WithCancel(r.server.ctx)
		r.byName[name] = &progress{finish: finish}
		go r.show(ctx, r.byName[name], plain(path.Base(name)))
	default:
		p.done.Store(done)
		p.total.Store(total)
	}
}

func (r *readings) show(reading context.Context, p *progress, name string) {
	select {
	case <-reading.Done():
	case <-time.After(progressInterval):
		r.server.showProgress(reading, p, "reading "+name, func(int64, int64) string { return "reading " + name })
	}
}
