package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
)

// How large the heap may grow before it is collected. The first time it may be half as large again, and most commands end before that.
const (
	commandHeap = 40 << 20
	serverHeap  = 12 << 20
)

const (
	// leastGrowth is the percentage by which a larger heap grows between collections.
	leastGrowth = 50
	// memoryLimit makes the collector work harder, rather than let the process pass a gigabyte.
	memoryLimit = 850 << 20
	// goFirstHeap is the heap at which Go first collects, when GOGC is 100.
	goFirstHeap = 4 << 20
)

var pacing sync.Once

// paceCollector lets the heap grow to a size before it is collected, unless GOGC or GOMEMLIMIT say otherwise.
func paceCollector(heap uint64) {
	pacing.Do(func() {
		if os.Getenv("GOMEMLIMIT") == "" {
			debug.SetMemoryLimit(memoryLimit)
		}
		if os.Getenv("GOGC") == "" {
			debug.SetGCPercent(int((100 + leastGrowth) * heap / goFirstHeap))
			runtime.AddCleanup(new(*int), paceNextCycle, heap)
		}
	})
}

// paceNextCycle runs after each collection.
func paceNextCycle(heap uint64) {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	live := max(sample[0].Value.Uint64(), goFirstHeap)
	debug.SetGCPercent(max(int(100*heap/live)-100, leastGrowth))
	runtime.AddCleanup(new(*int), paceNextCycle, heap)
}
