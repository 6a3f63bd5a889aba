package loader

import (
	"sync"

	"ldlens/internal/object"
)

// worthSharing is how many libraries must be waiting before another core is asked to read their symbols.
const worthSharing = 12

// A helper reads the symbols of libraries while the search for the others goes on.
type helper struct {
	files chan *object.File // nil while it is not running
	done  sync.WaitGroup
}

// readAhead hands the helper an image that has just been added, and starts it once there is enough to do.
func (b *builder) readAhead(image *Image) {
	unread := b.Images[len(b.symbols):]
	switch {
	case !b.launch.bind:
	case b.helper.files != nil:
		b.helper.offer(image)
	case len(unread) == worthSharing:
		files, view := make(chan *object.File, 128), b.v.View()
		b.helper.files = files
		for _, image := range unread {
			b.helper.offer(image)
		}
		b.helper.done.Go(func() {
			defer func() { _ = recover() }() // the builder meets the same panic, where its caller can catch it
			for file := range files {
				fileSymbols.Get(view, file)
			}
		})
	}
}

func (h *helper) offer(image *Image) {
	if image.File != nil && len(h.files) < cap(h.files) {
		h.files <- image.File
	}
}

func (b *builder) stopReadingAhead() {
	if b.helper.files != nil {
		close(b.helper.files)
		b.helper.done.Wait()
		b.helper.files = nil
	}
}
