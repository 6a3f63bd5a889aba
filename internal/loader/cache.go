package loader

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/machine"
	"ldlens/internal/platform"
)

// A linkerCache is the part of ld.so.cache that serves one architecture.
type linkerCache struct {
	choices    map[string]cacheChoice
	unreadable bool
}

// A cacheChoice is the one entry for a name that ld.so tries.
type cacheChoice struct {
	path      string
	rank      int // lower wins
	uncertain bool
}

// A cacheEntry is one line of ldconfig -p.
type cacheEntry struct {
	name, path string
	flags      uint32
	level      string // its folder under glibc-hwcaps
	legacy     uint64 // the older hardware capability bits
}

func readCache(v *machine.View, path string, g *glibcSystem) *linkerCache {
	file, err := v.Text(path)
	if err != nil {
		return &linkerCache{unreadable: errors.Is(err, fs.ErrPermission) || errors.Is(err, machine.ErrTooLarge)}
	}
	cache, flags := &linkerCache{choices: make(map[string]cacheChoice, len(file.Text)/64)}, ports[g.arch].cacheFlags
	parseCache(file.Text, func(entry cacheEntry) {
		if entry.flags != flags && (flags != 0 || files.Get(v, entry.path).slice(g.arch) == nil) {
			return
		}
		rank, usable := g.rank(v, entry)
		if best, seen := cache.choices[entry.name]; usable != env.No && (!seen || rank < best.rank) {
			cache.choices[entry.name] = cacheChoice{entry.path, rank, usable == env.Maybe}
		}
	})
	return cache
}

func (g *glibcSystem) rank(v *machine.View, entry cacheEntry) (int, env.Truth) {
	const tlsAndArch = 1<<63 | 1<<1
	if entry.level == "" {
		return len(x86Levels), env.Is(entry.legacy == 0 || entry.legacy&^tlsAndArch == 0 && g.hasLegacyFolders())
	}
	for i, level := range x86Levels {
		if level.name == entry.level && g.hasLevels() {
			return i, supports(v, i)
		}
	}
	return 0, env.No
}

// cached returns the path that the cache gives for a name, or "", and whether that is certain.
func (g *glibcSystem) cached(name string) (string, bool) {
	choice := g.cache.choices[name]
	return choice.path, !choice.uncertain && !g.cache.unreadable
}

// A table is a file of little-endian records, which reads as zeros past its end.
type table string

func (t table) u32(at uint64) uint64 {
	if at+4 > uint64(len(t)) {
		return 0
	}
	return uint64(binary.LittleEndian.Uint32([]byte(t[at : at+4])))
}

func (t table) text(at uint64) string {
	const longest = 4096
	rest := t[min(at, uint64(len(t))):]
	text, _, _ := strings.Cut(string(rest[:min(len(rest), longest)]), "\x00")
	return text
}

// parseCache visits the entries in order. Like ld.so, it ignores a file that it does not understand.
func parseCache(data string, visit func(cacheEntry)) {
	const headerSize, entrySize, levelBit = 48, 24, 1 << 30
	if strings.HasPrefix(data, "ld.so-1.7.0") { // the old format comes first, then the new
		data = data[min((16+12*table(data).u32(12)+7)&^7, uint64(len(data))):]
	}
	cache := table(data)
	count := cache.u32(20)
	if !strings.HasPrefix(data, "glibc-ld.so.cache1.1") || headerSize+count*entrySize > uint64(len(data)) {
		return
	}
	levels := levelNames(cache)
	for at := uint64(headerSize); count > 0; count, at = count-1, at+entrySize {
		entry := cacheEntry{name: cache.text(cache.u32(at + 4)), path: cache.text(cache.u32(at + 8)), flags: uint32(cache.u32(at))}
		if low, high := cache.u32(at+16), cache.u32(at+20); high>>30 == levelBit>>30 {
			entry.level = cache.text(cache.u32(levels + 4*low))
		} else {
			entry.legacy = high<<32 | low
		}
		visit(entry)
	}
}

// levelNames returns where the extension that names the glibc-hwcaps folders is.
func levelNames(cache table) uint64 {
	const magic, levelsTag, mostSections = 0xeaa42174, 1, 16
	extension := cache.u32(32)
	for i := uint64(0); cache.u32(extension) == magic && i < min(cache.u32(extension+4), mostSections); i++ {
		if section := extension + 8 + 16*i; cache.u32(section) == levelsTag {
			return cache.u32(section + 8)
		}
	}
	return 0
}

// CacheOf returns an ld.so.cache that leads from each library's name to a path, as ldconfig would write it.
func CacheOf(arch platform.Arch, paths map[string]string) string {
	const headerSize, entrySize = 48, 24
	data := binary.LittleEndian.AppendUint32([]byte("glibc-ld.so.cache1.1"), uint32(len(paths)))
	data = append(data, make([]byte, headerSize-len(data))...)
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(paths)) {
		at := uint32(headerSize + entrySize*len(paths) + text.Len())
		for _, field := range []uint32{ports[arch].cacheFlags, at, at + uint32(len(name)) + 1, 0, 0, 0} {
			data = binary.LittleEndian.AppendUint32(data, field)
		}
		text.WriteString(name + "\x00" + paths[name] + "\x00")
	}
	return string(data) + text.String()
}
