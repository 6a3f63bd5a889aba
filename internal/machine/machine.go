// Package machine is how analysis sees the target: its system, and its files.
//
// Invariant: a View records every answer that it gives, including "absent" and
// each symlink followed. A result holds while its recorded answers do, so code
// that reads the target through package os leaves stale diagnostics behind, and
// can escape the root.
//
// All files come from a Source. Paths here are the target's, absolute and separated by slashes, unless they
// are called host paths.
package machine

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"

	"ldlens/internal/platform"
)

// Options describe a target. Whatever is left zero is read from the root.
type Options struct {
	Root string // the host folder that is the target's /; "" for this computer
	// Source, if not nil, holds the target's files. Root is then only the
	// absolute name by which the user knows its /, such as "/dist/geo.whl!".
	Source  Source
	OS      platform.OS
	Version platform.Version
	Arch    platform.Arch
	// Mounts are host folders outside Root that the user asked to have checked.
	// Each appears on the target under its own path.
	Mounts []string
}

// A Machine is a target, with what has been learnt about its files.
// It is safe for concurrent use.
type Machine struct {
	Options

	rootAsGiven string
	foldCase    bool
	tables      [maxMemos]atomic.Value
	epoch       *atomic.Uint64 // counts invalidations, for its overlays too
	overlaid    *overlaid      // the source, if the machine is an Overlay's
	overlays    sync.Map       // real path to the text of an open document
}

// New returns the machine that the options describe.
func New(options Options) (*Machine, error) {
	m := &Machine{Options: options, rootAsGiven: options.Root, epoch: new(atomic.Uint64)}
	if m.Source == nil {
		if err := m.resolveRoot(); err != nil {
			return nil, err
		}
		m.Source = disk(m.Root)
	}
	m.detectSystem()
	// A Mac's own disk already ignores case, or was deliberately formatted not to.
	m.foldCase = m.System().IgnoresCase && (m.Root != "" || runtime.GOOS != "darwin")
	return m, nil
}

func (m *Machine) resolveRoot() error {
	if m.Root == "" {
		return nil
	}
	given, err := filepath.Abs(m.Root)
	if err != nil {
		return fmt.Errorf("root: %w", err)
	}
	resolved, err := filepath.EvalSymlinks(given)
	if err != nil {
		return fmt.Errorf("root: %w", err)
	}
	if info, err := os.Stat(resolved); err != nil || !info.IsDir() {
		return fmt.Errorf("root: %s is not a folder", m.Root)
	}
	m.rootAsGiven, m.Root = given, strings.TrimSuffix(resolved, "/")
	return nil
}

// HostPath returns this computer's path for a real path of the target.
func (m *Machine) HostPath(path string) string {
	if m.isMounted(path) {
		return path
	}
	return m.Root + path
}

// TargetPath returns the target's path for an absolute host path, or false if
// it is outside both the root and the mounts. The last name is not resolved.
func (m *Machine) TargetPath(host string) (string, bool) {
	if m.Root == "" {
		return host, true
	}
	if path, ok := m.underRoot(host); ok {
		return path, true
	}
	if folder, err := filepath.EvalSymlinks(filepath.Dir(host)); err == nil {
		return m.underRoot(filepath.Join(folder, filepath.Base(host)))
	}
	return "", false
}

func (m *Machine) underRoot(host string) (string, bool) {
	for _, root := range []string{m.Root, m.rootAsGiven} {
		if Within(host, root) {
			return cmp.Or(host[len(root):], "/"), true
		}
	}
	return host, m.HostPath(host) == host
}

// Within reports whether a clean path is the folder or lies below it.
func Within(path, folder string) bool {
	rest, ok := strings.CutPrefix(path, folder)
	return ok && (rest == "" || rest[0] == '/' || folder == "/")
}

// Join returns name as seen from a folder. Unlike path.Join it keeps "..",
// whose meaning depends on symlinks.
func Join(folder, name string) string {
	switch {
	case strings.HasPrefix(name, "/"):
		return name
	case strings.HasSuffix(folder, "/"):
		return folder + name
	}
	return folder + "/" + name
}
