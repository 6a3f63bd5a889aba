package layout

import (
	"path"

	"ldlens/internal/machine"
)

// BuildTree returns the top of the build that holds a file, or "". CMake's and Meson's are known under any name.
func BuildTree(view *machine.View, file string) string {
	for folder := path.Dir(file); machine.IsInstallation(folder); folder = path.Dir(folder) {
		if holds(view, folder, "CMakeCache.txt", "meson-info") {
			return folder
		}
	}
	return Build.Root(path.Dir(file))
}
