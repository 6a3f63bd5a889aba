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

// How large the heap may grow before it is collected. The first time it may be a quarter larger, and most commands end before that.
const (
	commandHeap = 40 << 20
	serverHeap  = 12 << 20
)

// Near these limits the collector works harder, rather than let the process grow.
const (
	usualLimit   = 850 << 20
	archiveLimit = 160 << 20
)

const (
	// leastGrowth is the percentage by which a larger heap grows between collections.
	leastGrowth = 50
	// goFirstHeap is the heap at which Go first collects, when GOGC is 100.
	goFirstHeap = 4 << 20
	// besideHeap is a generous allowance for the runtime's own memory.
	besideHeap = 28 << 20
	// largePages is how much of the heap is asked for in large pages. What is never touched costs nothing.
	largePages = 256 << 20
)

var (
	pacing           sync.Once
	readLargeArchive atomic.Bool
)

// paceCollector lets the heap grow to a size before it is collected, unless GOGC or GOMEMLIMIT is set.
// IsLarge means a command on many files or on a long one, which is likely to fill that heap at once.
func paceCollector(heap int64, isLarge bool) {
	pacing.Do(func() {
		if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
			return
		}
		first := heap + heap/4
		if isLarge {
			useLargePages(largePages)
		}
		pace(int(100*first/goFirstHeap), first+besideHeap)
		runtime.AddCleanup(new(*int), paceNextCycle, heap)
	})
}

// paceNextCycle runs some time after each collection.
func paceNextCycle(heap int64) {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	live := max(int64(sample[0].Value.Uint64()), goFirstHeap)
	growth := int(100*heap/live) - 100
	switch {
	case growth > leastGrowth:
		pace(growth, heap+besideHeap) // the limit holds if more is in use after the next collection
	case readLargeArchive.Load():
		pace(leastGrowth, archiveLimit)
	default:
		pace(leastGrowth, usualLimit)
	}
	runtime.AddCleanup(new(*int), paceNextCycle, heap)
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

// isLargeJob reports whether a command's arguments name anything but one short script, or one binary or archive.
func isLargeJob(args []string) bool {
	if len(args) != 1 {
		return true
	}
	const longText = 64 << 10
	info, err := os.Stat(args[0])
	return err == nil && (info.IsDir() || info.Size() > longText && formats.ByName(args[0]) != nil)
}
