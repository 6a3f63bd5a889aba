package source

import (
	"context"

	"golang.org/x/sync/semaphore"
)

// maxTextAtOnce bounds the texts that are worked on side by side, since that takes up to 300 times their memory.
const maxTextAtOnce = 2 * largeText

var textInWork = semaphore.NewWeighted(maxTextAtOnce)

// AwaitRoom waits until a text of some size may be worked on, and returns the function that ends that work.
// The work must not call it again.
func AwaitRoom(size int) (release func()) {
	weight := int64(min(size, maxTextAtOnce))
	_ = textInWork.Acquire(context.Background(), weight) // it fails only if the context ends
	return func() { textInWork.Release(weight) }
}
