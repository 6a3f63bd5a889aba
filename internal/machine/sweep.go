package machine

import "maps"

// A store is a memo's table, whatever its types.
type store interface {
	keep(map[*cell]bool)
	size() int
}

// visit calls do once for each cell at or below the cells that has not been seen.
func visit(cells []*cell, seen map[*cell]bool, do func(*cell)) {
	for _, c := range cells {
		if !seen[c] {
			seen[c] = true
			do(c)
			visit(c.reads, seen, do)
		}
	}
}

// Names returns the answer about each path that the view's answers rest on.
func (v *View) Names() (names []*Info) {
	visit(v.reads, map[*cell]bool{}, func(c *cell) {
		if c.info != nil {
			names = append(names, c.info)
		}
	})
	return names
}

// Size counts the answers that the machine holds.
func (m *Machine) Size() (size uint64) {
	for i := range m.tables {
		if t, ok := m.tables[i].Load().(store); ok {
			size += uint64(t.size())
		}
	}
	for _, overlay := range m.overlayMachines() {
		size += overlay.Size()
	}
	return size
}

// Sweep drops every answer that none of the live views depends on.
// No view may be in use meanwhile.
func (m *Machine) Sweep(live []*View) {
	marked := make(map[*cell]bool, m.Size())
	for _, view := range live {
		visit(view.reads, marked, func(*cell) {})
	}
	m.keep(marked)
	for _, overlay := range m.overlayMachines() {
		overlay.keep(marked)
	}
}

func (m *Machine) keep(marked map[*cell]bool) {
	for i := range m.tables {
		if t, ok := m.tables[i].Load().(store); ok {
			t.keep(marked)
		}
	}
}

func (m *Machine) overlayMachines() (machines []*Machine) {
	for _, s := range overlaidMachines.current(m, func(*Overlay) bool { return true }) {
		if s.ready.Load() {
			machines = append(machines, s.value)
		}
	}
	return machines
}

func (t *table[K, V]) keep(marked map[*cell]bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	maps.DeleteFunc(t.slots, func(_ K, s *slot[V]) bool { return !marked[&s.cell] })
}

func (t *table[K, V]) size() int {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return len(t.slots)
}
