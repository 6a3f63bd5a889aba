// Package rpath reads and rewrites the run path entries of a binary.
package rpath

import (
	"path"
	"path/filepath"
	"strings"

	"ldlens/internal/loader"
	"ldlens/internal/machine"
	"ldlens/internal/object"
	"ldlens/internal/platform"
)

// Origin returns the real folder that $ORIGIN or @loader_path stands for in an image.
func Origin(view *machine.View, image *loader.Image) string {
	if image.File.Format == object.ELF && image.LoadedBy != nil {
		return view.RealPath(path.Dir(image.Path)) // ld.so does not follow a link to a library
	}
	return path.Dir(image.File.Path)
}

// Folder returns the folder that an image's entry names, if that depends on nothing but the image.
func Folder(view *machine.View, image *loader.Image, entry string) (string, bool) {
	first, _, _ := strings.Cut(entry, "/")
	switch rest := entry[len(first):]; {
	case entry == "" || strings.Contains(rest, "$"):
		return "", false
	case first == "":
		return entry, true
	case platform.OfToken(first) != image.File.Format.System(), first == "@executable_path" && image.File.Kind != object.Program:
		return "", false
	default:
		return Origin(view, image) + rest, true
	}
}

// EntryFor returns the entry by which an image should reach a folder: relative
// if both are parts of one installation, which may then be moved.
func EntryFor(view *machine.View, image *loader.Image, folder string) string {
	origin := Origin(view, image)
	for _, spelling := range []string{folder, view.RealPath(folder)} {
		if shared := SharedFolder(origin, spelling); machine.IsInstallation(shared) {
			relative, _ := filepath.Rel(origin, spelling)
			if relative == "." && view.OS == platform.MacOS && !view.Version.AtLeast(10, 10) {
				relative = "" // dyld expanded a token only before a slash
			}
			return below(image.File.Format.System().OriginToken(), relative)
		}
	}
	return folder
}

// SharedFolder returns the deepest folder that holds two absolute paths.
func SharedFolder(a, b string) string {
	for a != "/" && a != "." && !machine.Within(b, a) {
		a = path.Dir(a)
	}
	return a
}

// Quote shows an entry in a message.
func Quote(entry string) string {
	if entry == "" {
		return `""`
	}
	return entry
}
