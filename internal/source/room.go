package source

import (
	"context"

	"golang.org/x/sync/semaphore"
)

// maxTextAtOnce bounds the texts that are worked on side by side, since that takes up to 300 times their memory.
const maxTextAtOnce = 2 * largeText

var textInWork = semaphore.NewWeighted(maxTextAtOnce)

// A Room is one piece of work's share of maxTextAtOnce.
type Room struct {
	weight   int64
	released bool
}

// AwaitRoom waits until a text of some size may be worked on. The work must not call it again.
func AwaitRoom(size int) *Room {
	room := &Room{}
	room.Grow(size)
	return room
}

// Grow waits until the work may have text of a larger size in all. It does nothing if the room is nil or released.
func (r *Room) Grow(size int) {
	weight := int64(min(size, maxTextAtOnce))
	if r == nil || r.released || weight <= r.weight {
		return
	}
	if !textInWork.TryAcquire(weight - r.weight) {
		// Two that kept their shares while they waited could wait for each other.
		textInWork.Release(r.weight)
		_ = textInWork.Acquire(context.Background(), weight) // it fails only if the context ends
	}
	r.weight = weight
}

// Release ends the work.
func (r *Room) Release() {
	textInWork.Release(r.weight)
	r.released = true
}
