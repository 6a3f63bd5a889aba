package workspace

import (
	"path"

	"ldlens/internal/fix"
	"ldlens/internal/layout"
	"ldlens/internal/machine"
	"ldlens/internal/object"
)

// Ownership says whether a fix may change a real path of a machine. The file must be named
// itself, or lie below a named folder and be neither excluded nor part of a package. Since
// the path is the real one, a link that leads out of the folder gives no right.
func (w *Workspace) Ownership(m *machine.Machine, file string) fix.Ownership {
	if !m.OnDisk(file) {
		return fix.NotOwn
	}
	view, best := m.View(), fix.NotOwn
	for _, r := range w.regions {
		named, inside := m.TargetPath(r.path)
		if !inside {
			continue
		}
		named = view.RealPath(named)
		switch {
		case named == file || w.isOwnBelow(view, named, file):
			return fix.Own
		case view.Stat(named).IsFile() && object.Sniff(view.Head(file)) != 0 && layout.Installed(view, file) == "" &&
			w.isOwnBelow(view, installationOf(named), file):
			best = fix.Alongside
		}
	}
	return best
}

// installationOf returns a file's folder, or the prefix if that folder is its bin.
func installationOf(file string) string {
	folder := path.Dir(file)
	if layout.Programs.Has(path.Base(folder)) && machine.IsInstallation(path.Dir(folder)) {
		return path.Dir(folder)
	}
	return folder
}

func (w *Workspace) isOwnBelow(view *machine.View, folder, file string) bool {
	if !machine.Within(file, folder) || machine.BelongsToSystem(file) || layout.InstalledBelow(view, folder, file) != "" {
		return false
	}
	host := view.HostPath(file)
	return !w.isExcluded(w.projectAt(host), view.HostPath(folder), host)
}

// isExcluded reports whether its project's settings exclude a path of this computer, or the options do as seen from a folder.
func (w *Workspace) isExcluded(p *project, folder, file string) bool {
	return matches(p.settings.Exclude, p.folder, file) || matches(w.options.Exclude, folder, file)
}
