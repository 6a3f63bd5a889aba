package loader

// worthSharing is how many libraries must be waiting before another core is asked to read their symbols.
const worthSharing = 12

// readAhead has the helper read the symbols of an image that has just been added, once there is enough to do.
func (b *builder) readAhead(image *Image) {
	unread := b.Images[len(b.symbols):]
	switch {
	case !b.launch.bind:
	case b.helper.IsRunning():
		b.offer(image)
	case len(unread) == worthSharing:
		for _, image := range unread {
			b.offer(image)
		}
	}
}

func (b *builder) offer(image *Image) {
	if b.helperView == nil {
		b.helperView = b.v.View()
	}
	if file, view := image.File, b.helperView; file != nil {
		b.helper.Offer(func() { fileSymbols.Get(view, file) })
	}
}
