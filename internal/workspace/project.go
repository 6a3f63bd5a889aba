package workspace

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/check"
	"ldlens/internal/config"
	"ldlens/internal/machine"
)

// A project is the files that one ldlens.toml governs, or those that none does.
type project struct {
	folder   string // of the ldlens.toml; "" if there is none
	settings *config.Config
	checker  *check.Checker
	builds   []region
}

// projectAt returns the project of a resolved file or folder.
func (w *Workspace) projectAt(path string) *project {
	m, target := w.see(path)
	if !m.View().Lstat(target).IsFolder() {
		path = filepath.Dir(path)
	}
	return w.projectOf(path)
}

func (w *Workspace) projectOf(folder string) *project {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.nearest(folder)
}

func (w *Workspace) nearest(folder string) *project {
	if w.projects[folder] == nil {
		w.projects[folder] = w.ownOrInherited(folder)
	}
	return w.projects[folder]
}

func (w *Workspace) ownOrInherited(folder string) *project {
	switch root := w.base.Root; {
	case folder == "":
		return w.newProject("", &config.Config{})
	case folder != root && machine.Within(root, folder): // settings above the root do not reach into it
		return w.nearest("")
	}
	m, path := w.see(filepath.Join(folder, config.FileName))
	if file, err := m.View().Text(path); err == nil {
		return w.newProject(folder, config.Parse(file))
	}
	if folder == "/" {
		return w.nearest("")
	}
	return w.nearest(filepath.Dir(folder))
}

// under returns the path that a setting means, from the folder of its file.
func under(folder, name string) string { return filepath.Clean(machine.Join(folder, name)) }

func (w *Workspace) newProject(folder string, settings *config.Config) *project {
	p := &project{folder: folder, settings: settings}
	m, problems := w.targetOf(p)
	p.checker = &check.Checker{
		Machine:    m,
		Start:      w.starter(m, settings),
		Excludes:   func(path string) bool { return w.isExcluded(w.projectAt(m.HostPath(path)), w.cwd, m.HostPath(path)) },
		Severities: map[string]analysis.Severity{},
		GPUs:       settings.GPUs,
	}
	for _, pair := range settings.Severities {
		if severity, err := analysis.ParseSeverity(pair.Value.Text); err == nil {
			p.checker.Severities[pair.Key.Text] = severity
		}
	}
	maps.Copy(p.checker.Severities, w.options.Severities)
	if len(settings.Hosts) > 0 {
		p.checker.Host, p.checker.Plugins = p.hostOf, p.pluginsOf
	}
	for _, build := range settings.Build {
		if target, inside := p.targetPath(build.Text); inside {
			path := filepath.Clean(m.HostPath(m.View().RealPath(target)))
			p.builds = append(p.builds, region{name: w.spell(path), path: path, link: m.HostPath(target), builder: p})
		} else {
			problems = append(problems, config.Mistake{Span: build.Span, Message: build.Text + " is outside the root"})
		}
	}
	p.checker.Shipment = w.shipmentOf(p)
	p.checker.Analyzers = withSettings(w.options.Analyzers, problems)
	return p
}

// targetOf returns the machine that the options and a project's settings describe together.
func (w *Workspace) targetOf(p *project) (*machine.Machine, []config.Mistake) {
	given, settings := w.options, p.settings
	options := machine.Options{Root: given.Root, Source: given.Source, OS: given.OS, Version: given.Version, Arch: cmp.Or(given.Arch, settings.Arch)}
	if given.OS == "" || given.OS == settings.OS && given.Version.IsZero() {
		options.OS, options.Version = settings.OS, settings.Version
	}
	options.Mounts = slices.Clone(w.base.Mounts)
	file := filepath.Join(p.folder, config.FileName)
	if _, inside := w.base.TargetPath(file); !inside && p.folder != "" {
		options.Mounts = append(options.Mounts, file)
	}
	var problems []config.Mistake
	if given.Root == "" && settings.Root.Text != "" {
		m, err := w.machineFor(w.rooted(options, p))
		if err == nil {
			return m, nil
		}
		problems = []config.Mistake{{Span: settings.Root.Span, Message: err.Error()}}
	}
	m, err := w.machineFor(options)
	if err != nil {
		return w.base, problems // the root has just gone
	}
	return m, problems
}

// rooted adds a project's own root, and mounts what the project has outside it.
func (w *Workspace) rooted(options machine.Options, p *project) machine.Options {
	options.Root = w.resolve(under(p.folder, p.settings.Root.Text))
	outside := []string{p.folder}
	for _, build := range p.settings.Build {
		if !filepath.IsAbs(build.Text) {
			outside = append(outside, w.resolve(under(p.folder, build.Text)))
		}
	}
	options.Mounts = slices.DeleteFunc(outside, func(folder string) bool { return folder == "/" || machine.Within(folder, options.Root) })
	return options
}

// targetPath returns the target's path for one in the settings, where an absolute path is already the target's.
func (p *project) targetPath(name string) (string, bool) {
	if filepath.IsAbs(name) {
		return filepath.Clean(name), true
	}
	return p.checker.Machine.TargetPath(under(p.folder, name))
}

// matches reports whether one of the patterns matches a path, as seen from a folder.
func matches(patterns []config.Pattern, folder, path string) bool {
	if len(patterns) == 0 || path == folder {
		return false
	}
	relative, below := strings.CutPrefix(path, folder+"/")
	if !below {
		relative, _ = filepath.Rel(folder, path) // both are absolute
	}
	return slices.ContainsFunc(patterns, func(pattern config.Pattern) bool { return pattern.Match(relative) })
}
