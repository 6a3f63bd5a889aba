package loader

import (
	"strings"

	"ldlens/internal/machine"
	"ldlens/internal/platform"
)

// readSharedCache returns the versions, by stem, of the libraries in a real Mac's shared cache, or nil if there is none to read.
func readSharedCache(v *machine.View, arch platform.Arch) map[string][]string {
	const listAndPaths = 2 << 20
	for _, folder := range []string{cryptex + "/System/Library/dyld/", "/System/Library/dyld/"} {
		for _, variant := range []string{"e", "h", ""} {
			if start := readStart(v, folder+"dyld_shared_cache_"+string(arch)+variant, listAndPaths); start != nil {
				return parseSharedCache(start)
			}
		}
	}
	return nil
}

// parseSharedCache reads the list of images, which lies with their paths near the start of the file.
func parseSharedCache(data []byte) map[string][]string {
	const oldList, newList, imageSize, pathAt = 0x18, 0x1c0, 32, 24
	cache, list := table(data), uint64(oldList)
	if headerSize := cache.u32(0x10); headerSize > newList+4 {
		list = newList
	}
	at, count := cache.u32(list), cache.u32(list+4)
	if !strings.HasPrefix(string(cache), "dyld_v1") || at+count*imageSize > uint64(len(cache)) {
		return nil
	}
	stems := make(map[string][]string, count)
	for ; count > 0; count, at = count-1, at+imageSize {
		path := cache.text(cache.u32(at + pathAt))
		if !strings.HasPrefix(path, "/") {
			return nil
		}
		path = strings.Clone(path)
		stems[stemOf(path)] = append(stems[stemOf(path)], versionIn(path))
	}
	if stems["/usr/lib/libSystem"] == nil { // then the format is not the one that is known here
		return nil
	}
	return stems
}
