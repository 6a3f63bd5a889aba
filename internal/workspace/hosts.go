package workspace

import (
	"path"
	"strings"

	"ldlens/internal/layout"
	"ldlens/internal/machine"
	"ldlens/internal/object"
)

// maxHostFolders bounds the folders that are searched for one host's plugins.
const maxHostFolders = 2000

func (p *project) hostOf(plugin string) string {
	for _, host := range p.settings.Hosts {
		program, inside := p.targetPath(host.Program.Text)
		if inside && program != plugin && matches(host.Plugins, p.folder, p.checker.Machine.HostPath(plugin)) {
			return program
		}
	}
	return ""
}

// pluginsOf returns the libraries that the settings give to a program.
func (p *project) pluginsOf(view *machine.View, program string) (plugins []string) {
	for _, host := range p.settings.Hosts {
		named, inside := p.targetPath(host.Program.Text)
		if !inside || view.RealPath(named) != view.RealPath(program) {
			continue
		}
		for _, pattern := range host.Plugins {
			top, _ := p.targetPath(pattern.Base())
			for _, file := range librariesBelow.Get(view, top) {
				if p.hostOf(file) == named {
					plugins = append(plugins, file)
				}
			}
		}
	}
	return plugins
}

var librariesBelow = machine.NewMemo(func(view *machine.View, top string) (libraries []string) {
	isLibrary := func(name string) bool {
		binary, err := object.Open(view, name)
		return err == nil && (binary.Slices[0].Kind == object.Library || binary.Slices[0].Kind == object.Plugin)
	}
	folders := []string{top}
	for i := 0; i < min(len(folders), maxHostFolders) && top != ""; i++ {
		for _, entry := range view.List(folders[i]) {
			name := path.Join(folders[i], entry.Name)
			switch {
			case entry.Kind == machine.Folder && !layout.Bookkeeping.Has(entry.Name):
				folders = append(folders, name)
			case strings.Contains(entry.Name, ".") && object.Sniff(view.Head(name)) != 0 && isLibrary(name):
				libraries = append(libraries, name)
			}
		}
	}
	return libraries
})
