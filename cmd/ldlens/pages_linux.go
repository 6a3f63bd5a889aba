package main

import (
	"runtime"
	"runtime/debug"

	"golang.org/x/sys/unix"
)

// useLargePages asks the kernel to give the start of the heap in pages of 2 MiB. A short command
// otherwise spends a seventh of its time on the first touch of each small page. It leaves the collector off.
func useLargePages(size int64) {
	debug.SetGCPercent(-1)
	// Go reuses the addresses of what it has freed, and the advice stays with them.
	_ = unix.Madvise(make([]byte, size), unix.MADV_HUGEPAGE) // a kernel without large pages refuses, which is harmless
	runtime.GC()
}
