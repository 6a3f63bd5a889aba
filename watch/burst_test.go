package watch

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/fsnotify/fsnotify"
)

func TestBurstIsReportedOnceItPausesOrHasGoneOnLongEnough(t *testing.T) {
	for name, test := range map[string]struct {
		events int
		want   time.Duration
	}{"one": {1, pause}, "a few": {4, 3*3*time.Millisecond + pause}, "endless": {100, longestBurst}} {
		synctest.Test(t, func(t *testing.T) {
			w, events, began := New(Budget{}), make(chan fsnotify.Event), time.Now()
			defer w.Close()
			w.tasks.Go(func() { w.receive(events, nil) })
			w.tasks.Go(func() {
				for range test.events {
					select {
					case events <- fsnotify.Event{Name: "/p/file", Op: fsnotify.Write}:
					case <-w.done:
					}
					time.Sleep(3 * time.Millisecond)
				}
			})
			<-w.Ready
			if got, batch := time.Since(began), w.Take(); got != test.want || len(batch.Paths) != 1 {
				t.Errorf("%s: %q after %v, want one path after %v", name, batch.Paths, got, test.want)
			}
		})
	}
}
