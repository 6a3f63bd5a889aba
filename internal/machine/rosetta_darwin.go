package machine

import "golang.org/x/sys/unix"

// underRosetta reports whether this process is an Intel program on Apple silicon.
func underRosetta() bool {
	translated, err := unix.SysctlUint32("sysctl.proc_translated")
	return err == nil && translated == 1
}
