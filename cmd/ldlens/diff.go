package main

import (
	"strings"
	"syscall"

	"ldlens/internal/machine"
	"ldlens/internal/object"
	"ldlens/internal/patch"
	"ldlens/internal/report"
	"ldlens/internal/terminal"
)

func (r *fixRun) writeDiff() error {
	out := r.buffer(r.stdout)
	for _, m := range r.safeFixes() {
		if err := m.putDiff(out, r.isTerminal(r.stdout) || out.Coloured); err != nil {
			return err
		}
	}
	r.conclude(fails(r.scanned.Findings))
	_, err := r.stdout.Write(out.Bytes)
	return err
}

// putDiff adds the changes to binaries as comments, and then those to text: exactly, unless a person is to read them.
func (m mending) putDiff(out *terminal.Buffer, forPerson bool) error {
	view := m.machine.View()
	for _, p := range m.Patches {
		putCommands(out, "# ", patch.Commands(view, p))
		view = object.Assume(view, p)
	}
	for _, change := range m.Changes {
		diff, err := report.Diff(patchName(m.machine.HostPath(change.Old.Path)), change.Old.Text, change.New)
		switch {
		case err != nil:
			return err
		case forPerson:
			report.PutDiff(out, diff)
		default:
			out.Bytes = append(out.Bytes, diff...)
		}
	}
	return nil
}

// patchName returns a real path as patch wants it: no link, and relative if it is below the working folder.
func patchName(path string) string {
	if cwd, err := syscall.Getwd(); err == nil && machine.Within(path, cwd) {
		return strings.TrimPrefix(path[len(cwd):], "/")
	}
	return path
}
