package python

import (
	"path"
	"slices"
	"sync"

	"ldlens/internal/machine"
	"ldlens/internal/object"
)

// A scout reads, on another core, the files that a walker is about to ask for.
//
// Invariant: it only fills the machine's memos, so no result depends on it.
type scout struct {
	machine *machine.Machine
	jobs    chan func(*machine.View) // nil until the first
	done    sync.WaitGroup
}

// offer queues a job, unless the scout is far behind.
func (s *scout) offer(job func(*machine.View)) {
	if s.jobs == nil {
		const backlog = 512
		s.jobs = make(chan func(*machine.View), backlog)
		s.done.Go(s.work)
	}
	select {
	case s.jobs <- job:
	default:
	}
}

func (s *scout) work() {
	defer func() { _ = recover() }() // the walker will meet the same panic, and it is reported there
	for job := range s.jobs {
		job(s.machine.View())
	}
}

func (s *scout) stop() {
	if s.jobs != nil {
		close(s.jobs)
		s.done.Wait()
	}
}

// readModule reads the symbols of an extension, which the loader will want.
func (s *scout) readModule(file string) {
	if s == nil {
		return
	}
	s.offer(func(view *machine.View) {
		if binary, err := object.Open(view, file); err == nil {
			_, _ = binary.Slices[0].Symbols(view) // the loader reports any error
		}
	})
}

// readAhead has the scout read the submodules that some steps import, the last first, so that it and the walker seldom meet.
func (w *walker) readAhead(steps []step, u unit) {
	if w.scout == nil {
		return
	}
	for _, s := range slices.Backward(steps) {
		if s.kind != importStep || s.caught&badImport != 0 {
			continue
		}
		name := absolute(s.name, u.parent)
		w.offerSource(name)
		if name == u.parent {
			for _, member := range s.members {
				w.offerSource(name + "." + member)
			}
		}
	}
}

func (w *walker) offerSource(name string) {
	parent, leaf := splitName(name)
	_, isSeen := w.modules[name]
	if isSeen || w.modules[parent] == nil {
		return
	}
	if found, _ := w.find(w.view, w.modules[parent].folders, leaf); path.Ext(found.file) == ".py" {
		key := w.keyOf(unitOf(name, found))
		w.scout.offer(func(view *machine.View) { sources.Get(view, key) })
	}
}
