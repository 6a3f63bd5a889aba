package loader

import (
	"fmt"
	"strings"
)

// spareStaticTLS is the most that glibc keeps for libraries that are opened later: 1664 bytes, and what alignment leaves over.
const spareStaticTLS = 1664 + 128

// checkStaticTLS refuses a library that dlopen has no room for in the static block of thread-local data.
// A library that the program starts with is counted before that block is made, and always fits.
func (b *builder) checkStaticTLS(group *group) {
	if !group.opened || !b.launch.bind {
		return
	}
	for _, image := range group.fresh {
		size := image.File.StaticTLS(b.v)
		if size == 0 {
			continue
		}
		if b.staticTLS+size <= spareStaticTLS {
			b.staticTLS += size
			continue
		}
		if tunables := b.setting(glibcTunables).text; strings.Contains(tunables, "glibc.rtld.") || strings.Contains(tunables, unknown) {
			return // they can make the block larger
		}
		b.fault(Fault{Kind: RefusedImage, Image: image, Need: image.LoadedBy, Detail: fmt.Sprintf(
			"needs %d bytes of static TLS, and at most %d are left, so dlopen cannot allocate memory in static TLS block; "+
				"name it in LD_PRELOAD, or build it without -ftls-model=initial-exec", size, spareStaticTLS-b.staticTLS)})
	}
}
