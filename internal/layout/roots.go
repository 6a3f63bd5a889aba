package layout

import (
	"path"
	"slices"
	"strings"

	"ldlens/internal/machine"
)

// stores are the last names of the folders in which package managers keep what they download or build.
var stores = []string{
	"/.cargo/registry", "/.cargo/git", "/.rustup/toolchains", "/go/pkg/mod", "/.conda/pkgs", "/.pixi/envs",
	"/.npm", "/.nvm/versions", "/.pnpm-store", "/.yarn/cache", "/.m2/repository", "/.gradle/caches", "/.nuget/packages",
	"/.conan/data", "/.conan2/p", "/.pyenv/versions", "/.rbenv/versions", "/.gem", "/vendor/bundle", "/.cache/uv", "/.cache/pip",
	"/.julia/artifacts", "/.julia/packages", "/Cellar", "/Caskroom", "/nix/store", "/gnu/store", "/spack/opt/spack",
}

// markers are the names that a package manager leaves at the top of a folder that it fills.
var markers = []string{"pyvenv.cfg", "conda-meta", ".spack-db"}

// Installed returns the outermost folder of a package manager that holds a real path, or "".
// Examples are node_modules, a virtual environment, a conda installation and Homebrew's Cellar.
// The system's own folders do not count: see machine.BelongsToSystem.
func Installed(view *machine.View, name string) string { return InstalledBelow(view, "", name) }

// InstalledBelow is like Installed, but looks only on the way down from a folder.
func InstalledBelow(view *machine.View, top, name string) string {
	for folder := range downTo(name) {
		if len(folder) > len(top) && isFilledByManager(view, folder) {
			return folder
		}
	}
	return ""
}

func isFilledByManager(view *machine.View, folder string) bool {
	if Packages.Has(path.Base(folder)) || slices.ContainsFunc(stores, func(store string) bool { return strings.HasSuffix(folder, store) }) {
		return true
	}
	if path.Base(folder) == "pkgs" && holds(view, folder, "urls.txt", "urls") {
		return true // conda's cache, apart from an installation
	}
	// An environment made in a home folder, or at the top of a repository, does not make all of that a package.
	return holds(view, folder, markers...) && machine.IsInstallation(folder) && !IsRepository(view, folder)
}

func holds(view *machine.View, folder string, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return view.Lstat(machine.Join(folder, name)).Exists() })
}

// IsVenv reports whether a folder is a Python virtual environment.
func IsVenv(view *machine.View, folder string) bool { return holds(view, folder, "pyvenv.cfg") }

// IsConda reports whether a folder is a conda environment. A partial copy of a
// machine may lack conda's records, so a Python in an envs folder counts too.
func IsConda(view *machine.View, folder string) bool {
	return holds(view, folder, "conda-meta", "etc/profile.d/conda.sh") ||
		path.Base(path.Dir(folder)) == "envs" && holds(view, folder, "bin/python")
}

// InCondaCache reports whether a path is in a package that conda has unpacked, from where nothing runs.
func InCondaCache(view *machine.View, name string) bool {
	cache := Names{"pkgs"}.Root(name)
	for folder := range downTo(name) {
		if cache != "" && len(folder) > len(cache) && holds(view, folder, "info/index.json") {
			return true
		}
	}
	return false
}

// IsRepository reports whether a folder is the top of a repository, a submodule or a worktree.
func IsRepository(view *machine.View, folder string) bool {
	return holds(view, folder, VersionControl...)
}

// Repository returns the top of the nearest repository that holds a path, or "".
// A repository of a whole home folder or system, as for dotfiles, does not count.
func Repository(view *machine.View, name string) string {
	if !path.IsAbs(name) || !machine.IsInstallation(name) {
		return ""
	}
	if IsRepository(view, name) {
		return name
	}
	return repositories.Get(view, path.Dir(name))
}

// repositories holds the answer of Repository for a folder, which all its files share.
var repositories = machine.NewMemo(func(view *machine.View, folder string) string {
	for ; machine.IsInstallation(folder); folder = path.Dir(folder) {
		if IsRepository(view, folder) {
			return folder
		}
	}
	return ""
})

// OuterRepository is like Repository, but takes a submodule for a part of the repository that holds it.
func OuterRepository(view *machine.View, name string) (top string) {
	for inner := Repository(view, name); inner != ""; inner = Repository(view, path.Dir(inner)) {
		top = inner
	}
	return top
}

// Nearest returns the path of a name in the closest folder, from an absolute one upwards, that has it, or "".
func Nearest(view *machine.View, folder, name string) string {
	for ; path.IsAbs(folder); folder = path.Dir(folder) {
		if file := path.Join(folder, name); view.Stat(file).Exists() {
			return file
		}
		if folder == "/" {
			break
		}
	}
	return ""
}
