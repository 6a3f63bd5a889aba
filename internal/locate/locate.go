// Package locate finds where a missing program or library does exist. It looks
// near the files involved and where software is usually installed, and never
// walks a whole disk.
package locate

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"ldlens/internal/layout"
	"ldlens/internal/machine"
)

// prefixes are the usual roots of installed software, the likeliest first. ~ is the user's home.
var prefixes = []string{
	"/usr/local/cuda", "/usr/local", "/opt/homebrew", "/opt/local", "~/.local", "~",
	"/usr/local/*", "/opt/*", "/opt/*/*", "/Developer/NVIDIA/*", "/Developer/*",
	"/opt/homebrew/opt/*", "/usr/local/opt/*", "/usr/lib64/*", "/usr/lib/*mpi*", "/usr/lib/llvm-*", "/usr/lib/*-linux-gnu/*mpi*",
	"/usr/lib/nvidia-cuda-toolkit", "/usr/lib/wsl", "/usr/mpi/*/*", "/opt/intel/oneapi/*/latest", "/opt/nvidia/hpc_sdk/*/*/cuda/*",
	"/opt/nvidia/hpc_sdk/*/*/math_libs/*", "/opt/nvidia/hpc_sdk/*/*/compilers", "/opt/nvidia/hpc_sdk/*/*/comm_libs/*",
	"~/*", "~/.*", "~/opt/*", "/usr", "/snap",
}

var libraryFolders = []string{
	"lib", "lib64", "lib32", "lib/x86_64-linux-gnu", "lib/aarch64-linux-gnu",
	"extras/CUPTI/lib64", "extras/CUPTI/lib", "targets/x86_64-linux/lib", "targets/sbsa-linux/lib", "nvvm/lib64",
	"targets/aarch64-linux/lib", "lib/aarch64-linux-gnu/tegra", "lib/x86_64-linux-gnu/nvidia/current",
}

// oddPlaces hold libraries too, but are tried only when the usual places have none.
var oddPlaces = []string{
	"/Library/Frameworks", "~/Library/Frameworks", "/usr/local/lib/*", "/usr/lib/*-linux-gnu/*", "/usr/lib/oracle/*/*/lib",
	"/opt/*", "/opt/*/*", "/opt/*/lib/*", "/opt/homebrew/opt/*/lib/*/*", "/usr/local/opt/*/lib/*/*", "/Library/*/*/lib",
	"~/*/envs/*/lib", "~/.conda/envs/*/lib", "/opt/*/envs/*/lib", "~/*/build", "~/*/build/*",
	"~/.local/lib/python*/site-packages/nvidia/*/lib", "~/Downloads/*/lib", "~/Downloads/*/lib64",
	"/usr/lib/jvm/*/lib", "/usr/lib/jvm/*/lib/server", "/usr/lib/jvm/*/jre/lib/*/server", "/Library/Java/JavaVirtualMachines/*/Contents/Home/lib/server",
}

// A reach bounds the search round a nearby folder.
type reach struct {
	levels, folders int
	skipped         layout.Names // as well as layout.Bookkeeping
}

var (
	near = &reach{3, 400, layout.Names{"include", "man", "doc", "docs", "share", "node_modules"}}
	far  = &reach{8, 2000, layout.Names{"include", "man", "doc", "docs"}}
)

// A Query says where to look first.
type Query struct {
	Home string   // the user's home folder, or ""
	From string   // the file that asks, or ""; no copy is taken from a repository beside its own
	Near []string // folders of the files involved, the likeliest first
}

// Program returns the executable files with a name, the likeliest first.
func Program(view *machine.View, name string, query Query) []string {
	found := find(view, name, query, near, installations.Get(view, kindOfFolder{query.Home, strings.Join(layout.Programs, ":")}))
	return slices.DeleteFunc(found, func(program string) bool { return !view.Stat(program).Executable() })
}

// Library returns the files with a name, the likeliest first. The name may have
// slashes, as a framework's has. The caller judges whether each would load.
func Library(view *machine.View, name string, query Query) []string {
	if found := find(view, name, query, near, installations.Get(view, kindOfFolder{query.Home, strings.Join(libraryFolders, ":")})); found != nil {
		return found
	}
	query.Near = slices.DeleteFunc(slices.Clone(query.Near), machine.BelongsToSystem)
	return find(view, name, query, far, oddFolders.Get(view, query.Home))
}

func find(view *machine.View, name string, query Query, within *reach, elsewhere []string) (found []string) {
	first, _, _ := strings.Cut(name, "/")
	seen := map[string]bool{}
	try := func(folders []string, unrelated func(*machine.View, string) bool) {
		for _, folder := range folders {
			if !view.Lists(folder, first) {
				continue
			}
			candidate, resolved := machine.Join(folder, name), view.RealPath(folder)
			if !seen[resolved] && view.Stat(candidate).IsFile() && !unrelated(view, resolved) {
				seen[resolved], found = true, append(found, candidate)
			}
		}
	}
	for _, folder := range query.Near {
		try(surroundings.Get(view, place{view.RealPath(folder), query.Home, within}), query.inNeighbour)
	}
	try(elsewhere, query.inOtherCheckout)
	return found
}

// inNeighbour reports whether a real folder is in a repository that has nothing to do with the query:
// it holds none of the files involved, and does not lie below the one that asks.
func (q Query) inNeighbour(view *machine.View, folder string) bool {
	repository := layout.OuterRepository(view, folder)
	involved := func(name string) bool { return machine.Within(view.RealPath(name), repository) }
	if repository == "" || involved(q.From) || slices.ContainsFunc(q.Near, involved) {
		return false
	}
	if q.From == "" {
		return !slices.ContainsFunc(q.Near, func(near string) bool { return machine.Within(repository, view.RealPath(near)) })
	}
	return !machine.Within(repository, path.Dir(view.RealPath(q.From)))
}

// inOtherCheckout reports whether a query from one repository has come upon another in the user's home.
// Tools that are installed by cloning, as in ~/.pyenv or /opt/homebrew, do not count.
func (q Query) inOtherCheckout(view *machine.View, folder string) bool {
	belowHome, inHome := strings.CutPrefix(folder, view.RealPath(q.Home)+"/")
	if q.Home == "" || !inHome || strings.HasPrefix(belowHome, ".") {
		return false
	}
	return layout.Repository(view, view.RealPath(q.From)) != "" && q.inNeighbour(view, folder)
}

type kindOfFolder struct{ home, kinds string }

var installations = machine.NewMemo(func(view *machine.View, key kindOfFolder) (folders []string) {
	for _, pattern := range prefixes {
		for _, prefix := range newestFirst(view.Glob(atHome(pattern, key.home))) {
			for kind := range strings.SplitSeq(key.kinds, ":") {
				first, _, _ := strings.Cut(kind, "/")
				if folder := machine.Join(prefix, kind); view.Lists(prefix, first) && view.Stat(folder).IsFolder() {
					folders = append(folders, folder)
				}
			}
		}
	}
	return folders
})

var oddFolders = machine.NewMemo(func(view *machine.View, home string) (folders []string) {
	for _, pattern := range oddPlaces {
		// A last wildcard would match every library as well as the folders among them.
		parents, below := strings.CutSuffix(atHome(pattern, home), "/*")
		for _, parent := range newestFirst(view.Glob(parents)) {
			if below {
				folders = append(folders, newestFirst(far.appendSubfolders(view, nil, parent))...)
			} else {
				folders = append(folders, parent)
			}
		}
	}
	return folders
})

func atHome(pattern, home string) string {
	if rest, inHome := strings.CutPrefix(pattern, "~"); inHome {
		return machine.EscapeGlob(cmp.Or(home, "/nonexistent")) + rest
	}
	return pattern
}

// newestFirst puts later names first, since those are usually the newer versions.
func newestFirst(folders []string) []string {
	folders = folders[:min(len(folders), near.folders)]
	slices.Reverse(folders)
	return folders
}

type place struct {
	folder, home string
	*reach
}

// surroundings lists a folder, what is below it, then the same for the folders
// above it, stopping short of those that everything shares.
var surroundings = machine.NewMemo(func(view *machine.View, at place) (folders []string) {
	seen := map[string]bool{}
	top := at.folder
	for climbed := 0; climbed <= at.levels; climbed, top = climbed+1, path.Dir(top) {
		// A top-level folder is a project in a container, and a shared disk when it is reached from far below.
		isSharedDisk := strings.Count(top, "/") < 2 && climbed > 1
		isSystemFolder := machine.BelongsToSystem(top) && strings.Count(top, "/") < 3
		if top == at.home || !machine.IsInstallation(top) || isSharedDisk || isSystemFolder {
			if climbed == 0 {
				folders = append(folders, top)
			}
			break
		}
		level := []string{top}
		for depth := 0; depth <= at.levels && len(level) > 0; depth++ {
			var next []string
			for _, folder := range level {
				if len(folders) >= at.folders {
					return folders
				}
				if !seen[folder] {
					seen[folder], folders = true, append(folders, folder)
					next = at.appendSubfolders(view, next, folder)
				}
			}
			level = next
		}
	}
	return folders
})

func (r *reach) appendSubfolders(view *machine.View, folders []string, folder string) []string {
	for _, name := range view.List(folder) {
		if name.Kind == machine.Folder && !r.skipped.Has(name.Name) && !layout.Bookkeeping.Has(name.Name) {
			folders = append(folders, machine.Join(folder, name.Name))
		}
	}
	return folders
}
