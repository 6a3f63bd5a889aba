package machine

import "io"

// A Source is where a machine's files come from: this computer, a folder, or
// anything else that can list and read them, such as an archive.
//
// A machine follows links, ignores case and remembers answers by itself. So a
// source is only ever given a clean, absolute path with no link among its folders.
// It must be safe for concurrent use.
type Source interface {
	// Lstat describes a name without following it, and reads the text of a link.
	// For a name that is not there it gives Absent, with the reason in Err.
	Lstat(name string) *Info
	// List returns a folder's names in order.
	List(folder string) ([]Name, error)
	// Open opens a regular file.
	Open(name string) (Reader, error)
}

// A Reader reads a regular file at any offset.
type Reader interface {
	io.ReaderAt
	io.Closer
}

// sourceOf returns the source that holds a real path.
func (m *Machine) sourceOf(name string) Source {
	if m.isMounted(name) {
		return disk("")
	}
	return m.Source
}

func (m *Machine) isMounted(name string) bool {
	for _, mount := range m.Mounts {
		if Within(name, mount) {
			return true
		}
	}
	return false
}

// OnDisk reports whether HostPath gives a file of this computer for a real path, which can be watched and written.
func (m *Machine) OnDisk(name string) bool {
	_, onDisk := m.sourceOf(name).(disk)
	return onDisk
}

// These ask the source afresh, and keep and record nothing. They are for
// choosing entry points among many files, and not for analysis.

// PeekInfo describes a name in a real folder, as Lstat does.
func (m *Machine) PeekInfo(name string) *Info {
	if name == "/" {
		return rootInfo
	}
	info := m.sourceOf(name).Lstat(name)
	for _, mount := range m.Mounts {
		leadsToMount := name != mount && Within(mount, name)
		if leadsToMount && !info.IsFolder() {
			return &Info{Path: name, Kind: Folder, Mode: rootInfo.Mode}
		}
	}
	return info
}

// PeekList returns the names in a real folder, as List does.
func (m *Machine) PeekList(folder string) ([]Name, error) { return m.sourceOf(folder).List(folder) }

// Peek returns the first bytes of the regular file at a real path, as Head does.
func (m *Machine) Peek(name string) string { return m.readHead(name, headSize) }
