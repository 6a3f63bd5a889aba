package workspace

import (
	"cmp"
	"path/filepath"
	"slices"

	"ldlens/internal/config"
	"ldlens/internal/diagnose/rpath"
	"ldlens/internal/env"
	"ldlens/internal/layout"
	"ldlens/internal/loader"
	"ldlens/internal/machine"
	"ldlens/internal/object"
	"ldlens/internal/target"
)

// namedTargets returns the targets of a project's settings, and what is wrong with the others.
func namedTargets(settings *config.Config) (targets []*target.Target, mistakes []config.Mistake) {
	for _, name := range settings.Targets {
		t, err := target.Parse(name.Text)
		if err != nil {
			mistakes = append(mistakes, config.Mistake{Span: name.Span, Message: err.Error()})
		} else {
			targets = append(targets, t)
		}
	}
	return targets, mistakes
}

// shipmentOf returns what a project ships and where, or nil if no target is named.
func (w *Workspace) shipmentOf(p *project) *target.Shipment {
	s := &target.Shipment{Targets: w.options.Targets, Arch: cmp.Or(w.options.Arch, p.settings.Arch)}
	if len(s.Targets) == 0 {
		s.Targets, _ = namedTargets(p.settings) // the file's own check reports the mistakes
	} else {
		s.Only = w.options.TargetsOnly
	}
	if len(s.Targets) == 0 {
		return nil
	}
	regions := w.regions
	if !s.Only && p.folder != "" {
		regions = append([]region{{path: p.folder}}, p.builds...)
	}
	m := p.checker.Machine
	for _, r := range regions {
		if name, inside := m.TargetPath(r.path); inside {
			s.Paths = append(s.Paths, name, m.View().RealPath(name)) // a link that is named stands for its file
			if !s.Only {
				s.Paths = append(s.Paths, linkedBuilds(m.View(), name)...)
			}
		}
	}
	slices.Sort(s.Paths)
	s.Paths = slices.Compact(s.Paths)
	s.Env = func(clean env.Env) env.Env { return w.configured(clean, p.settings) }
	return s
}

// linkedBuilds returns the real paths of the build folders that a project reaches through links.
func linkedBuilds(view *machine.View, folder string) (builds []string) {
	for _, child := range view.List(folder) {
		if child.Kind == machine.Link && layout.Made.Has(child.Name) {
			builds = append(builds, view.RealPath(machine.Join(folder, child.Name)))
		}
	}
	return builds
}

// folderWithLibraries returns a file's installation, widened to hold the folders that its run path names from its own place.
func folderWithLibraries(view *machine.View, file string) string {
	top := installationOf(file)
	binary, err := object.Open(view, file)
	if err != nil {
		return top
	}
	for _, entry := range binary.Slices[0].Rpaths {
		folder, known := rpath.Folder(view, &loader.Image{File: binary.Slices[0]}, entry)
		shared := rpath.SharedFolder(top, filepath.Clean(folder))
		if known && !filepath.IsAbs(entry) && machine.IsInstallation(shared) {
			top = shared
		}
	}
	return top
}
