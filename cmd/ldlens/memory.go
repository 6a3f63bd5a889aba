package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"sync/atomic"

	"ldlens/internal/script/formats"
)

// A pacing says how much memory a job trades for time.
type pacing struct {
	// heap is the size at which the heap is collected. The first time it may be a quarter larger, and most commands end before that.
	heap int64
	// growth is the percentage by which a larger heap grows between collections.
	growth     int
	largePages bool
}

var (
	serving      = pacing{heap: 12 << 20, growth: 50}
	oneShortFile = pacing{heap: 40 << 20, growth: 50}
	manyFiles    = pacing{heap: 40 << 20, growth: 50, largePages: true}
	// Much of what one file needs stays in use until its end, so an early collection frees little.
	oneLongFile = pacing{heap: 80 << 20, growth: 100, largePages: true}
)

// Near these limits the collector works harder, rather than let the process grow.
const (
	usualLimit   = 850 << 20
	archiveLimit = 160 << 20
)

const (
	// goFirstHeap is the heap at which Go first collects, when GOGC is 100.
	goFirstHeap = 4 << 20
	// besideHeap is a generous allowance for the runtime's own memory.
	besideHeap = 28 << 20
)

var (
	paced            sync.Once
	readLargeArchive atomic.Bool
)

// paceCollector lets the heap grow to a size before it is collected, unless GOGC or GOMEMLIMIT is set.
func paceCollector(p pacing) {
	paced.Do(func() {
		if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
			return
		}
		first := p.heap + p.heap/4
		if p.largePages {
			useLargePages(first)
		}
		pace(int(100*first/goFirstHeap), first+besideHeap)
		runtime.AddCleanup(new(*int), paceNextCycle, p)
	})
}

// paceNextCycle runs some time after each collection.
func paceNextCycle(p pacing) {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	live := max(int64(sample[0].Value.Uint64()), goFirstHeap)
	growth := int(100*p.heap/live) - 100
	switch {
	case growth > p.growth:
		pace(growth, p.heap+besideHeap) // the limit holds if more is in use after the next collection
	case readLargeArchive.Load():
		pace(p.growth, archiveLimit)
	default:
		pace(p.growth, usualLimit)
	}
	runtime.AddCleanup(new(*int), paceNextCycle, p)
}

func pace(growth int, limit int64) {
	debug.SetGCPercent(growth)
	debug.SetMemoryLimit(limit)
}

// saveMemory keeps the process small once a large archive is met.
func saveMemory(archiveSize int64) {
	const large = 32 << 20
	if archiveSize > large {
		readLargeArchive.Store(true)
	}
}

// pacingFor chooses by what a command's arguments name. A binary or an archive counts as short, since little of it is read.
func pacingFor(args []string) pacing {
	if len(args) != 1 {
		return manyFiles
	}
	const longText = 256 << 10
	switch info, err := os.Stat(args[0]); {
	case err != nil:
	case info.IsDir():
		return manyFiles
	case info.Size() > longText && formats.ByName(args[0]) != nil:
		return oneLongFile
	}
	return oneShortFile
}
