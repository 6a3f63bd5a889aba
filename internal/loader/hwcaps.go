package loader

import (
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/machine"
	"ldlens/internal/platform"
)

// x86Levels are the folders under glibc-hwcaps, best first, with the flags in /proc/cpuinfo that each adds.
var x86Levels = []struct {
	name  string
	flags []string
}{
	{"x86-64-v4", []string{"avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"}},
	{"x86-64-v3", []string{"avx2", "bmi1", "bmi2", "f16c", "fma", "movbe"}},
	{"x86-64-v2", []string{"cx16", "popcnt", "sse4_1", "sse4_2", "ssse3"}},
}

// processors holds the words that describe this computer's first processor; none under a root.
var processors = machine.NewMemo(func(v *machine.View, _ struct{}) []string {
	if v.Root != "" {
		return nil
	}
	about, err := v.Text("/proc/cpuinfo")
	if err != nil {
		return nil
	}
	first, _, _ := strings.Cut(about.Text, "\n\n")
	return strings.Fields(first)
})

// supports says whether the processor has one of the levels. One that is not known is taken to
// have x86-64-v3, as all have for a decade.
func supports(v *machine.View, level int) env.Truth {
	words := processors.Get(v, struct{}{})
	if words == nil {
		if level == 0 {
			return env.Maybe
		}
		return env.Yes
	}
	return env.Is(!slices.ContainsFunc(x86Levels[level].flags, func(flag string) bool { return !slices.Contains(words, flag) }))
}

// platform returns the value of $PLATFORM, which glibc changes on Intel's processors.
func (g *glibcSystem) platform(v *machine.View) string {
	if g.arch == platform.AMD64 && slices.Contains(processors.Get(v, struct{}{}), "GenuineIntel") && supports(v, 1) == env.Yes {
		return "haswell"
	}
	return ports[g.arch].platform
}

func (g *glibcSystem) hasLevels() bool {
	return g.arch == platform.AMD64 && (g.version.IsZero() || g.version.AtLeast(2, 33))
}

func (g *glibcSystem) hasLegacyFolders() bool {
	return !g.version.IsZero() && !g.version.AtLeast(2, 37)
}

// A searchFolder is one folder of a search path, with those inside it that are tried first.
type searchFolder struct {
	info       *machine.Info
	prefix     string // with one slash at the end
	subfolders []subfolder
}

type subfolder struct {
	path    string // with one slash at the end
	certain bool   // the processor is known to use it
}

type folderKey struct {
	path   string
	system *glibcSystem
}

var searchFolders = machine.NewMemo(func(v *machine.View, key folderKey) *searchFolder {
	g, folder := key.system, &searchFolder{prefix: strings.TrimRight(key.path, "/") + "/"}
	if folder.info = v.Stat(folder.prefix); !folder.info.IsFolder() {
		return folder
	}
	for level := 0; g.hasLevels() && level < len(x86Levels); level++ {
		path := folder.prefix + "glibc-hwcaps/" + x86Levels[level].name + "/"
		if v.Stat(path).IsFolder() && supports(v, level) != env.No {
			folder.subfolders = append(folder.subfolders, subfolder{path, supports(v, level) == env.Yes})
		}
	}
	if g.hasLegacyFolders() {
		folder.addLegacy(v, g, folder.prefix+"tls/")
		folder.addLegacy(v, g, folder.prefix)
	}
	return folder
})

// addLegacy adds the folders named for the platform and the architecture, then their parent.
func (f *searchFolder) addLegacy(v *machine.View, g *glibcSystem, parent string) {
	add := func(path string) {
		if path != f.prefix && v.Stat(path).IsFolder() {
			f.subfolders = append(f.subfolders, subfolder{path, true})
		}
	}
	name := ports[g.arch].platform + "/"
	if g.arch == platform.AMD64 && v.Stat(parent+"haswell/").IsFolder() && g.platform(v) == "haswell" {
		add(parent + "haswell/" + name)
		add(parent + "haswell/")
	}
	add(parent + name)
	add(parent)
}
