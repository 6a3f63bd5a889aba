package machine

import (
	"maps"
	"path"
	"slices"
	"strings"
)

func (m *Memo[K, V]) forget(machine *Machine, key K) {
	if s := m.table(machine).peek(key); s != nil {
		m.drop(machine, s)
	}
}

func (m *Memo[K, V]) drop(machine *Machine, s *slot[V]) {
	s.stale.Store(true)
	machine.epoch.Add(1)
	if !s.ready.Load() || !s.typed {
		m.table(machine).forgotten.Add(1)
	}
}

// current returns the slots whose keys are wanted, but for those known to be stale.
func (m *Memo[K, V]) current(machine *Machine, wanted func(K) bool) map[K]*slot[V] {
	t := m.table(machine)
	t.mu.RLock()
	defer t.mu.RUnlock()
	slots := map[K]*slot[V]{}
	for key, s := range t.slots {
		if !s.stale.Load() && wanted(key) {
			slots[key] = s
		}
	}
	return slots
}

// recheck forgets an answer unless it still holds, and reports whether it did.
// One that is being worked out may have looked too early, so it is forgotten too.
func (m *Memo[K, V]) recheck(machine *Machine, s *slot[V], holds func(V) bool) bool {
	if s == nil || s.stale.Load() || s.ready.Load() && holds(s.value) {
		return false
	}
	m.drop(machine, s)
	return true
}

func (m *Machine) recheckEntry(name string, s *slot[*Info]) bool {
	return entries.recheck(m, s, func(old *Info) bool { return *m.PeekInfo(name) == *old })
}

// recheckAll looks again at the names and listings that are wanted, and returns the paths that differ.
// A name that is still being looked up is no sign of a change, unless it is one of the suspects.
func (m *Machine) recheckAll(wantsName, wantsListing func(string) bool, suspects map[string]bool) (changed []string) {
	for name, s := range entries.current(m, wantsName) {
		if answered := s.ready.Load(); m.recheckEntry(name, s) && (answered || suspects[name]) {
			changed = append(changed, name)
		}
	}
	for folder, s := range listings.current(m, wantsListing) {
		if listings.recheck(m, s, func(old []Name) bool { return slices.Equal(m.readFolder(folder), old) }) {
			changed = append(changed, folder)
		}
	}
	return changed
}

// Refresh looks again at every name known at or below the real paths, and at
// the folders that list them, and makes the views that saw otherwise stale.
// It returns the paths that differ. Refresh("/") is a full poll; a path that
// no answer depends on costs next to nothing.
func (m *Machine) Refresh(paths ...string) (changed []string) {
	roots := map[string]bool{}
	for _, name := range paths {
		s := entries.table(m).peek(name)
		if name == "/" || s != nil && (!s.ready.Load() || s.value.IsFolder() || m.PeekInfo(name).IsFolder()) {
			roots[name] = true
		} else if m.recheckEntry(name, s) {
			changed = append(changed, name)
		}
		folder := path.Dir(name)
		if name != "/" && listings.recheck(m, listings.table(m).peek(folder), func(old []Name) bool { return m.listed(name, old) }) {
			changed = append(changed, folder)
		}
	}
	if len(roots) == 0 {
		return changed
	}
	below := func(name string) bool { return WithinAny(name, roots) }
	return append(changed, m.recheckAll(below, below, roots)...)
}

// listed reports whether a listing is still right about one name.
func (m *Machine) listed(name string, listing []Name) bool {
	kind := Absent
	if i, found := slices.BinarySearchFunc(listing, path.Base(name), func(n Name, name string) int { return strings.Compare(n.Name, name) }); found {
		kind = listing[i].Kind
	}
	return m.PeekInfo(name).Kind == kind
}

// WithinAny reports whether a clean, absolute path is at or below one of the folders.
func WithinAny(path string, folders map[string]bool) bool {
	for ; path != ""; path = path[:max(strings.LastIndexByte(path, '/'), 0)] {
		if folders[path] {
			return true
		}
	}
	return folders["/"]
}

// RefreshIn is like Refresh, for just the names directly in some real folders.
func (m *Machine) RefreshIn(folders map[string]bool) (changed []string) {
	return m.recheckAll(func(name string) bool { return folders[path.Dir(name)] }, func(folder string) bool { return folders[folder] }, nil)
}

// Forget makes the views that read a file stale even if it looks unchanged,
// as it does when a linker fills it through a mapping. It leaves a folder alone.
func (m *Machine) Forget(name string) {
	entries.recheck(m, entries.table(m).peek(name), (*Info).IsFolder)
}

// HardLinks returns the known real paths of the files that these real paths name or last named, if they have several.
// A write by way of one name changes them all.
func (m *Machine) HardLinks(paths []string) (names []string) {
	ids := map[FileID]bool{}
	note := func(info *Info) {
		if info.HardLinked {
			ids[info.ID] = true
		}
	}
	for _, name := range paths {
		note(m.PeekInfo(name))
		if s := entries.table(m).peek(name); s != nil && s.ready.Load() {
			note(s.value)
		}
	}
	if len(ids) == 0 {
		return nil
	}
	for name, s := range entries.current(m, func(string) bool { return true }) {
		if s.ready.Load() && ids[s.value.ID] {
			names = append(names, name)
		}
	}
	return names
}

// Folders returns the real folders on disk in which some known answer could change.
func (m *Machine) Folders() []string {
	watched := map[string]bool{}
	entries.current(m, func(name string) bool {
		watched[path.Dir(name)] = true
		return false
	})
	for folder := range listings.current(m, func(string) bool { return true }) {
		watched[folder] = true
	}
	maps.DeleteFunc(watched, func(folder string, _ bool) bool { return !m.OnDisk(folder) })
	return slices.Sorted(maps.Keys(watched))
}

// Changes counts the answers found to be out of date, other than by typing in an overlay.
func (m *Machine) Changes() uint64 {
	return entries.table(m).forgotten.Load() + listings.table(m).forgotten.Load() + texts.table(m).forgotten.Load()
}

// Probes counts the times that the disk was asked about a name or for a listing.
// While it stays the same, Folders gains nothing.
func (m *Machine) Probes() uint64 {
	return entries.table(m).made.Load() + listings.table(m).made.Load()
}
