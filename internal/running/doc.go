// Package running reads a process of this computer from /proc: what it has mapped, and why.
//
// It only reads. The process is not stopped, traced or signalled.
//
// # Rule stale-mapping
//
// A running process has a program or a library mapped that has since been rebuilt,
// removed or overwritten, or whose name now leads to another file. It goes on with
// the old code until it is started again. A file that was overwritten in place, as
// cp does, has lost its relocations, and crashes the process at the next call.
//
// Only "ldlens check --pid" reports this.
package running
