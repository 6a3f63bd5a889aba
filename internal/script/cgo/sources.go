package cgo

import (
	"iter"
	"path"
	"strings"

	"ldlens/internal/layout"
	"ldlens/internal/machine"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

// Sources are the files of a Go module.
type Sources struct {
	view *machine.View
	// Module is its name. That and Folder are "" for files that are in no module.
	Module, Folder string
}

// SourcesAt returns the module that a folder is in.
func SourcesAt(view *machine.View, folder string) Sources {
	manifest, err := view.Text(layout.Nearest(view, folder, "go.mod"))
	if err != nil {
		return Sources{view: view}
	}
	for line := range scan.Lines(scan.Body(manifest)) {
		if words := strings.Fields(line.Text()); len(words) > 1 && words[0] == "module" {
			return Sources{view, strings.Trim(words[1], `"`), path.Dir(manifest.Path)}
		}
	}
	return Sources{view: view}
}

// folderOf returns the folder of one of the module's packages, or "" for any other.
func (s Sources) folderOf(imported string) string {
	if s.Module == "" || !machine.Within(imported, s.Module) {
		return ""
	}
	return path.Join(s.Folder, strings.TrimPrefix(imported, s.Module))
}

// files yields those that are built for the package in a folder, and for the packages of the module that it imports.
func (s Sources) files(folder string, set tags) iter.Seq[*source.File] {
	return func(yield func(*source.File) bool) {
		seen := map[string]bool{"": true}
		for pending := []string{folder}; len(pending) > 0; pending = pending[1:] {
			if seen[pending[0]] {
				continue
			}
			seen[pending[0]] = true
			for _, name := range s.view.List(pending[0]) {
				if !set.admit(name.Name) {
					continue
				}
				file, err := s.view.Text(machine.Join(pending[0], name.Name))
				if err != nil || !set.satisfy(headerOf(file).constraint) {
					continue
				}
				if !yield(file) {
					return
				}
				for _, imported := range headerOf(file).imports {
					pending = append(pending, s.folderOf(imported))
				}
			}
		}
	}
}

// Imports returns what the package in a folder imports under some build tags, by itself and through the module's other packages.
// It reads only the first files of a large module.
func (s Sources) Imports(folder string, given []string) (imports []string) {
	const maxFiles = 200
	read := 0
	for file := range s.files(folder, append(tagsFor(s.view), given...)) {
		imports, read = append(imports, headerOf(file).imports...), read+1
		if read == maxFiles {
			break
		}
	}
	return imports
}
