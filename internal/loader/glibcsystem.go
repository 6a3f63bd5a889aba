package loader

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"ldlens/internal/machine"
	"ldlens/internal/platform"
)

// A glibcSystem is what one installed ld.so brings to every process.
type glibcSystem struct {
	arch     platform.Arch
	version  platform.Version // zero if the interpreter does not say
	folders  []string         // the default path
	lib      string           // the value of $LIB
	cache    *linkerCache
	preloads string // /etc/ld.so.preload without its comments
}

type glibcKey struct {
	interpreter string
	arch        platform.Arch
}

var glibcSystems = machine.NewMemo(func(v *machine.View, key glibcKey) *glibcSystem {
	g := &glibcSystem{arch: key.arch}
	cachePath := g.readInterpreter(readWhole(v, key.interpreter))
	if g.folders == nil {
		g.folders = usualFolders(v, key.arch)
	}
	g.lib = strings.TrimPrefix(g.folders[0], "/usr")[1:]
	g.cache = readCache(v, cmp.Or(cachePath, "/etc/ld.so.cache"), g)
	g.preloads = strings.Join(configLines(v, "/etc/ld.so.preload"), " ")
	return g
})

// readWhole returns a small file's bytes, or nil.
func readWhole(v *machine.View, path string) []byte { return readStart(v, path, machine.MaxTextSize) }

func readStart(v *machine.View, path string, limit int64) []byte {
	info := v.Stat(path)
	reader, err := v.Open(info)
	if err != nil {
		return nil
	}
	defer reader.Close()
	data := make([]byte, min(info.Size, limit))
	n, _ := reader.ReadAt(data, 0) // what could be read is all there is to go on
	return data[:n]
}

// readInterpreter takes from ld.so's own strings what its distribution built into it, and returns the path of its cache.
func (g *glibcSystem) readInterpreter(data []byte) string {
	if _, rest, found := bytes.Cut(data, []byte("release version 2.")); found {
		minor, _, _ := bytes.Cut(rest[:min(len(rest), 4)], []byte("."))
		g.version, _ = platform.ParseVersion("2." + string(minor))
	}
	// The default folders are consecutive strings, each ending in a slash.
	for rest := data; g.folders == nil; {
		end := bytes.Index(rest, []byte("/\x00"))
		if end < 0 {
			break
		}
		for text := range bytes.SplitSeq(rest[pathStart(rest, end):], []byte{0}) {
			if len(text) < 2 || text[0] != '/' || text[len(text)-1] != '/' || !bytes.Contains(text, []byte("/lib")) {
				break
			}
			g.folders = append(g.folders, string(text[:len(text)-1]))
		}
		rest = rest[end+2:]
	}
	const cacheName = "/ld.so.cache"
	if end := bytes.Index(data, []byte(cacheName+"\x00")); end >= 0 {
		return string(data[pathStart(data, end) : end+len(cacheName)])
	}
	return ""
}

// pathStart returns where the absolute path begins that has a slash at an offset.
func pathStart(data []byte, slash int) int {
	for at := slash - 1; at >= 0 && data[at] > ' ' && data[at] < 0x7f; at-- {
		if data[at] == '/' {
			slash = at
		}
	}
	return slash
}

// usualFolders stands in for an interpreter that cannot be read.
func usualFolders(v *machine.View, arch platform.Arch) []string {
	triplet := ports[arch].triplet
	folders := []string{"/lib/" + triplet, "/usr/lib/" + triplet, "/lib", "/usr/lib"}
	if !v.Stat(folders[0]).Exists() && !v.Stat(folders[1]).Exists() && v.Stat("/usr/lib64/libc.so.6").Exists() {
		return []string{"/lib64", "/usr/lib64"}
	}
	return folders
}

// configLines returns a file's lines without comments or blanks.
func configLines(v *machine.View, path string) []string {
	var lines []string
	for line := range strings.Lines(string(readWhole(v, path))) {
		line, _, _ = strings.Cut(line, "#")
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

// ConfiguredFolders returns the folders that /etc/ld.so.conf names, in order. ld.so never
// reads that file: a library in one of them is found only once ldconfig has run.
func ConfiguredFolders(v *machine.View) []string {
	var folders []string
	seen := map[string]bool{}
	var read func(path string)
	read = func(path string) {
		if path = v.RealPath(path); seen[path] {
			return
		}
		seen[path] = true
		for _, line := range configLines(v, path) {
			if words := strings.Fields(line); words[0] == "include" {
				for _, pattern := range words[1:] {
					for _, file := range v.Glob(machine.Join(folderOf(path), pattern)) {
						read(file)
					}
				}
			} else if folder := strings.TrimRight(line, "/"); line[0] == '/' && !slices.Contains(folders, folder) {
				folders = append(folders, folder)
			}
		}
	}
	read("/etc/ld.so.conf")
	return folders
}
