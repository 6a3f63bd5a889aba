package destination

import (
	"path"
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/layout"
	"ldlens/internal/machine"
	"ldlens/internal/script/docker"
	"ldlens/internal/script/formats"
)

// imageFolders hold Dockerfiles whose context is a folder above.
var imageFolders = []string{"", "docker", "Docker", "dockerfiles", "container", "containers", ".devcontainer", ".docker", "deploy", "ci", ".ci"}

// maxClimb bounds the folders above a script in which its Dockerfile is sought.
const maxClimb = 6

// image finds a Dockerfile that copies the file or its folder by name, or runs a file of its name.
func image(pass *analysis.Pass) (analysis.Destination, bool) {
	view, file := pass.View, pass.View.RealPath(pass.Entry.Path)
	top := layout.Repository(view, file)
	folder := path.Dir(file)
	for range maxClimb {
		for _, below := range imageFolders {
			for _, dockerfile := range dockerfilesIn(view, folder, below) {
				if dockerfile.uses(folder, file) {
					return other("it runs in the image that " + dockerfile.path + " describes"), true
				}
			}
		}
		if folder == top || !machine.IsInstallation(path.Dir(folder)) {
			break
		}
		folder = path.Dir(folder)
	}
	return here, false
}

// dockerfilesIn returns the Dockerfiles of a folder. One of imageFolders may keep each image in a folder of its own.
func dockerfilesIn(view *machine.View, context, below string) []dockerfile {
	folder := path.Join(context, below)
	found := slices.Clone(dockerfiles.Get(view, folder))
	for _, name := range view.List(folder) {
		if below != "" && name.Kind == machine.Folder {
			found = append(found, dockerfiles.Get(view, machine.Join(folder, name.Name))...)
		}
	}
	return found
}

// A dockerfile is what a Dockerfile copies, and the words that it runs.
type dockerfile struct {
	path           string
	sources, words []string
}

var dockerfiles = machine.NewMemo(func(view *machine.View, folder string) (found []dockerfile) {
	for _, name := range view.List(folder) {
		file := machine.Join(folder, name.Name)
		if name.Kind == machine.Folder || formats.ByName(file) != docker.Format {
			continue
		}
		if text, err := view.Text(file); err == nil {
			sources, words := docker.Uses(text)
			found = append(found, dockerfile{file, sources, words})
		}
	}
	return found
})

func (d dockerfile) uses(context, file string) bool {
	var inCopiedFolder bool
	for _, source := range d.sources {
		// The context may be further up than the Dockerfile, so a source is matched at the end of the path.
		for folder := context; machine.IsInstallation(folder); folder = path.Dir(folder) {
			copied := path.Join(folder, source)
			if matches, _ := path.Match(copied, file); matches && path.Base(source) != "*" {
				return true
			}
			copied = strings.TrimSuffix(copied, "/*")
			isPartOfContext := copied != folder && machine.Within(copied, folder) && copied != path.Dir(d.path)
			if isPartOfContext && isThereToBeCopied(copied, file) {
				return true
			}
			inCopiedFolder = inCopiedFolder || machine.Within(file, copied)
		}
	}
	// COPY . also takes the scripts that only the host runs.
	return inCopiedFolder && slices.ContainsFunc(d.words, func(word string) bool { return path.Base(word) == path.Base(file) })
}

// isThereToBeCopied reports whether a file is in a folder of scripts, or in one that is laid out like the image's root.
func isThereToBeCopied(folder, file string) bool {
	return path.Dir(file) == folder || slices.ContainsFunc([]string{"/usr", "/etc", "/opt"}, func(top string) bool { return machine.Within(file, folder+top) })
}

// KeepsPermissions reports whether a file that an image or a runner is given has the same permissions there as here.
// Git keeps them. Loose files that a scan finds may have lost theirs in a download.
func KeepsPermissions(pass *analysis.Pass, file string) bool {
	return pass.Entry.Named || layout.Repository(pass.View, file) != ""
}
