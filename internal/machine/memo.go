package machine

import (
	"sync"
	"sync/atomic"
)

const maxMemos = 96

var memoCount int // written only while packages initialise

// A Memo shares the answers of one function of the target's files between all
// views of a machine. An answer lasts until something that it read changes.
//
// Answers are shared between goroutines, so they must not be modified.
// Computing an answer must never ask for that same answer.
type Memo[K comparable, V any] struct {
	id      int
	compute func(*View, K) V
}

// NewMemo returns a memo of compute. Call it in a package-level declaration.
func NewMemo[K comparable, V any](compute func(*View, K) V) *Memo[K, V] {
	memoCount++
	return &Memo[K, V]{memoCount - 1, compute}
}

// A cell is one answer's place in the graph of what was read.
type cell struct {
	reads   []*cell   // fixed once the answer is computed
	info    *Info     // the answer, if it is about a path
	text    *heldText // the answer, if it is a text
	typed   bool      // the answer rests on an overlay
	stale   atomic.Bool
	checked atomic.Uint64 // the last epoch at which nothing below was stale
}

func (c *cell) outdated(epoch uint64) bool {
	if c.stale.Load() {
		return true
	}
	if c.checked.Load() == epoch {
		return false
	}
	for _, read := range c.reads {
		if read.outdated(epoch) {
			c.stale.Store(true)
			return true
		}
	}
	c.checked.Store(epoch)
	return false
}

type slot[V any] struct {
	cell
	once  sync.Once
	ready atomic.Bool
	value V
}

type table[K comparable, V any] struct {
	mu    sync.RWMutex
	slots map[K]*slot[V]
	made  atomic.Uint64 // counts the slots ever made
	// forgotten counts the answers found to be out of date, but for those about overlays.
	forgotten atomic.Uint64
}

func (m *Memo[K, V]) table(machine *Machine) *table[K, V] {
	holder := &machine.tables[m.id]
	if holder.Load() == nil {
		holder.CompareAndSwap(nil, &table[K, V]{slots: map[K]*slot[V]{}})
	}
	return holder.Load().(*table[K, V])
}

func (t *table[K, V]) peek(key K) *slot[V] {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.slots[key]
}

// replace puts an empty slot in place of old, unless another goroutine already has.
func (t *table[K, V]) replace(key K, old *slot[V]) *slot[V] {
	t.mu.Lock()
	defer t.mu.Unlock()
	current := t.slots[key]
	if current == nil || current == old {
		current = &slot[V]{}
		t.slots[key] = current
		t.made.Add(1)
	}
	return current
}

// Get returns the answer for a key, and records that the view read it.
func (m *Memo[K, V]) Get(v *View, key K) V {
	if v.assumed != nil {
		if value, ok := v.assumed.answer(assumedKey{v.Machine, m.id, key}); ok {
			return value.(V)
		}
	}
	s := m.shared(v.Machine, key)
	v.record(&s.cell)
	if v.assumed != nil && v.assumed.affects(&s.cell) {
		value := m.compute(v, key)
		v.assumed.values[assumedKey{v.Machine, m.id, key}] = value
		return value
	}
	return s.value
}

func (m *Memo[K, V]) shared(machine *Machine, key K) *slot[V] {
	t := m.table(machine)
	s := t.peek(key)
	if s == nil || s.stale.Load() || s.ready.Load() && s.outdated(machine.epoch.Load()) {
		s = t.replace(key, s)
	}
	if !s.ready.Load() {
		s.once.Do(func() {
			// If compute panics, the next caller tries again.
			defer func() { s.stale.CompareAndSwap(false, !s.ready.Load()) }()
			view := machine.View()
			s.value = m.compute(view, key)
			s.reads = distinct(view.reads)
			s.typed = view.Typed()
			switch value := any(&s.value).(type) {
			case **Info:
				if machine.overlaid == nil { // an overlay's paths are not those of any file that can change
					s.info = *value
				}
			case **heldText:
				s.text = *value
				_, s.typed = machine.overlays.Load(key)
			}
			s.ready.Store(true)
		})
	}
	return s
}

// Assume returns a view like v in which the answer for key is value, and every
// answer built on it is worked out again. What the new view reads counts as read by v.
func (m *Memo[K, V]) Assume(v *View, key K, value V) *View {
	assumed := v.assumed.extend(assumedKey{v.Machine, m.id, key}, value, &m.shared(v.Machine, key).cell)
	return &View{Machine: v.Machine, parent: v, assumed: assumed}
}
