package source

import (
	"sync"
	"sync/atomic"
	"testing"
)

func TestWorkThatGrowsLargeTakesTurns(t *testing.T) {
	var large atomic.Int32
	var work sync.WaitGroup
	rooms := []*Room{AwaitRoom(10), AwaitRoom(10), AwaitRoom(10)}
	for _, room := range rooms {
		work.Go(func() {
			defer room.Release()
			room.Grow(maxTextAtOnce)
			if large.Add(1) > 1 || textInWork.TryAcquire(1) {
				t.Error("other work has room beside the large one")
			}
			large.Add(-1)
		})
	}
	work.Wait()
	rooms[0].Grow(2 * maxTextAtOnce)
	AwaitRoom(maxTextAtOnce).Release() // it waits for ever if any share was kept
}
