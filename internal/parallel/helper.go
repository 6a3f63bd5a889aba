package parallel

import "sync"

// A Helper does, on another core, work that its owner is about to need. The zero Helper is ready.
//
// Invariant: a job may be dropped, so no result depends on one.
type Helper struct {
	jobs chan func() // nil while it is not running
	done sync.WaitGroup
}

// Offer queues a job, unless the helper is far behind.
func (h *Helper) Offer(job func()) {
	if h.jobs == nil {
		const backlog = 512
		h.jobs = make(chan func(), backlog)
		h.done.Go(h.work)
	}
	select {
	case h.jobs <- job:
	default:
	}
}

func (h *Helper) work() {
	defer func() { _ = recover() }() // the owner meets the same panic, where its caller can catch it
	for job := range h.jobs {
		job()
	}
}

// IsRunning reports whether it has been offered a job since it was last stopped.
func (h *Helper) IsRunning() bool { return h.jobs != nil }

// Stop waits for the jobs that are queued.
func (h *Helper) Stop() {
	if h.jobs != nil {
		close(h.jobs)
		h.done.Wait()
		h.jobs = nil
	}
}
