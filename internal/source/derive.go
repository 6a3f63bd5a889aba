package source

import (
	"slices"
	"sync"
	"sync/atomic"
)

// A parse takes some thirty times the memory of its text, so only those of recently used files are kept.
const (
	maxKeptText  = 192 << 10
	minKeptFiles = 2         // however large they are
	largeText    = 512 << 10 // only one larger file is kept
	leastText    = 1 << 10   // what a smaller file counts for
)

// derivations are all that has been derived from one file.
type derivations struct {
	values sync.Map
	reused atomic.Bool // since it last came up for dropping
}

// kept lists the files that have derivations, oldest first.
var kept struct {
	sync.Mutex
	files []*File
	text  int
}

// Derive computes something from the text, such as its parse, and keeps it under a key while the file is in use.
// It may be computed again later, so nothing may rest on the identity of the result.
func Derive[T any](f *File, key any, compute func() T) T {
	d := f.derivations()
	value, ok := d.values.Load(key)
	if !ok {
		value, _ = d.values.LoadOrStore(key, sync.OnceValue(compute))
	} else if !d.reused.Load() {
		d.reused.Store(true)
	}
	return value.(func() T)()
}

func (f *File) derivations() *derivations {
	if d := f.derived.Load(); d != nil {
		return d
	}
	d := &derivations{}
	// A text with no path is part of another, and goes when that is done with.
	if !f.derived.CompareAndSwap(nil, d) || f.Path == "" {
		return f.derivations()
	}
	keep(f)
	return d
}

func (f *File) weight() int { return max(len(f.Text), leastText) }

// keep adds a file to those kept, and drops the oldest that were not used again.
func keep(f *File) {
	kept.Lock()
	defer kept.Unlock()
	if len(f.Text) > largeText {
		dropIf(func(other *File) bool { return len(other.Text) > largeText })
	}
	kept.text += f.weight()
	for turns := 2 * len(kept.files); turns > 0 && kept.text > maxKeptText && len(kept.files) >= minKeptFiles; turns-- {
		oldest := kept.files[0]
		kept.files[0], kept.files = nil, kept.files[1:]
		if oldest.derived.Load().reused.Swap(false) {
			kept.files = append(kept.files, oldest)
		} else {
			oldest.derived.Store(nil)
			kept.text -= oldest.weight()
		}
	}
	kept.files = append(kept.files, f)
}

// Retire drops what was derived from a version of a file that a newer one has replaced.
func (f *File) Retire() {
	kept.Lock()
	defer kept.Unlock()
	dropIf(func(other *File) bool { return other == f })
}

// dropIf drops the derivations of the first kept file that passes a test. The caller holds the lock.
func dropIf(test func(*File) bool) {
	if i := slices.IndexFunc(kept.files, test); i >= 0 {
		kept.files[i].derived.Store(nil)
		kept.text -= kept.files[i].weight()
		kept.files = slices.Delete(kept.files, i, i+1)
	}
}
