package workspace

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"ldlens/internal/analysis"
	"ldlens/internal/archive"
	"ldlens/internal/check"
	"ldlens/internal/config"
	"ldlens/internal/machine"
	"ldlens/internal/parallel"
	"ldlens/internal/platform"
	"ldlens/internal/target"
)

// Options are what the command line or the editor says. They override ldlens.toml.
type Options struct {
	Analyzers []*analysis.Analyzer
	Root      string
	// Source, if not nil, holds the target's files, and Root only names it.
	Source  machine.Source
	OS      platform.OS
	Version platform.Version
	Arch    platform.Arch
	// Targets are the systems that the files are shipped to, in place of those that ldlens.toml names.
	Targets []*target.Target
	// TargetsOnly means that just the paths given are shipped to Targets, and that they are judged nowhere else.
	TargetsOnly bool
	// Environ is this process's environment. A target with a root never sees it.
	Environ []string
	// Env, a list of NAME=VALUE, is added to the starting environment.
	Env []string
	// Command, if not "", is a shell line that Check checks too, as if it were typed in the working folder.
	Command string
	// Python, if not "", is the interpreter that the user has selected for Python files.
	Python string
	// Login makes entry points start from the user's start-up files, evaluated.
	Login      bool
	Severities map[string]analysis.Severity
	// Exclude applies below each path given.
	Exclude []config.Pattern
	// Progress, if not nil, is told how many entry points a scan has checked. Calls never overlap.
	Progress func(done, total int)
	// Reading, if not nil, is told how many bytes of an archive have been read, and 0 of 0 at the end. Calls may overlap.
	Reading func(name string, done, total int64)
}

// SetSystem takes the names of the target's system and processor, but not one that is "" or wrong.
func (o *Options) SetSystem(os, arch string) (mistakes error) {
	if system, version, err := platform.ParseOS(os); err == nil {
		o.OS, o.Version = system, version
	} else if os != "" {
		mistakes = err
	}
	if processor, err := platform.ParseArch(arch); err == nil {
		o.Arch = processor
	} else if arch != "" {
		mistakes = errors.Join(mistakes, err)
	}
	return mistakes
}

// SetExclude takes those of some texts that are patterns.
func (o *Options) SetExclude(texts []string) (mistakes error) {
	o.Exclude = nil
	for _, text := range texts {
		if pattern, err := config.ParsePattern(text); err == nil {
			o.Exclude = append(o.Exclude, pattern)
		} else {
			mistakes = errors.Join(mistakes, err)
		}
	}
	return mistakes
}

// A Workspace is some paths, and the targets that they are checked for. It is safe for concurrent use.
type Workspace struct {
	options Options
	cwd     string
	host    *machine.Machine // this computer
	base    *machine.Machine // what the options alone describe
	regions []region         // the paths given
	// spellings are the regions' names by their paths, and relative is whether any is relative.
	spellings map[string]string
	relative  bool
	root      rootArchive

	mu       sync.Mutex
	projects map[string]*project // by the real path of any folder that they govern
	machines map[string]*machine.Machine
}

// A region is a file or folder in which entry points are looked for.
type region struct {
	name string // as it was spelt
	path string // absolute, with the links among its folders resolved
	link string // absolute, with its links not yet resolved
	// builder is the project that names this as a build folder, of which only the binaries count.
	builder *project
}

// New returns the workspace of some paths, which need not exist yet.
func New(options Options, paths ...string) (*Workspace, error) {
	if slices.Contains(paths, "") {
		return nil, errors.New("a path is empty") // as from a variable that is not set
	}
	// Unlike os.Getwd, this ignores $PWD, from which ".." may lead elsewhere.
	cwd, err := syscall.Getwd()
	if err != nil {
		return nil, fmt.Errorf("the working folder: %w", err)
	}
	w := &Workspace{options: options, cwd: cwd, projects: map[string]*project{}, machines: map[string]*machine.Machine{}}
	if w.host, err = w.machineFor(machine.Options{}); err != nil {
		return nil, err
	}
	w.spellings = make(map[string]string, len(paths))
	if err := w.enterRoot(); err != nil {
		return nil, err
	}
	options = w.options
	target := machine.Options{Root: options.Root, Source: options.Source, OS: options.OS, Version: options.Version, Arch: options.Arch}
	if w.base, err = w.machineFor(target); err != nil {
		return nil, err
	}
	w.regions = make([]region, len(paths))
	parallel.For(len(paths), func(i int) {
		name, _ := w.splitMember(w.inRoot(paths[i]))
		w.regions[i] = region{name: filepath.Clean(name), path: w.resolve(name), link: under(cwd, name)}
	})
	for _, r := range w.regions {
		w.spellings[r.path] = r.name
		w.relative = w.relative || !filepath.IsAbs(r.name)
		if _, inside := w.base.TargetPath(r.path); !inside {
			target.Mounts = append(target.Mounts, w.mountFor(r.path))
		}
	}
	if slices.Contains(target.Mounts, "/") {
		return nil, errors.New("/ is outside the root, and checking it would mix this computer with the target")
	}
	w.base, err = w.machineFor(target)
	return w, err
}

// see returns the machine through which a path is read before its project is known, and the path there.
func (w *Workspace) see(path string) (*machine.Machine, string) {
	if target, inside := w.base.TargetPath(path); inside {
		return w.base, target
	}
	return w.host, path
}

// peek describes a name in a real folder as it is now.
func (w *Workspace) peek(path string) *machine.Info {
	m, target := w.see(path)
	return m.PeekInfo(target)
}

// mountFor returns what the target must see of this computer for a path outside its root to be checked.
// A file brings its installation or its folder, unless that would stand in for one of the target's own.
func (w *Workspace) mountFor(path string) string {
	host := w.host.View()
	if host.Stat(path).IsFolder() {
		return path
	}
	for _, folder := range []string{folderWithLibraries(host, path), filepath.Dir(path)} {
		if !w.base.View().Stat(folder).Exists() && !machine.BelongsToSystem(folder) {
			return folder
		}
	}
	return path
}

// resolve makes a path absolute and follows its links, inside the root if it is
// there. A last name that leads to a file is kept, since a script can tell.
func (w *Workspace) resolve(name string) string {
	m, target := w.see(under(w.cwd, name))
	view := m.View()
	if info := view.Stat(target); info.IsFolder() {
		return filepath.Clean(m.HostPath(info.Path))
	}
	return filepath.Join(m.HostPath(view.RealPath(filepath.Dir(target))), filepath.Base(target))
}

// machineFor shares one machine between the projects that have the same target.
func (w *Workspace) machineFor(options machine.Options) (*machine.Machine, error) {
	slices.Sort(options.Mounts)
	options.Mounts = slices.Clip(slices.Compact(options.Mounts))
	key := fmt.Sprintf("%q", []any{options.Root, options.OS, options.Version.String(), options.Arch, options.Mounts})
	if w.machines[key] == nil {
		m, err := machine.New(options)
		if err != nil {
			return nil, err
		}
		w.machines[key] = m
	}
	return w.machines[key], nil
}

// Machines returns the machines that have been used so far.
func (w *Workspace) Machines() []*machine.Machine {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Collect(maps.Values(w.machines))
}

// Checker returns the checker that governs the working folder, or the root if that is elsewhere, for work that has no file.
func (w *Workspace) Checker() *check.Checker {
	if _, inside := w.base.TargetPath(w.cwd); !inside {
		return w.projectOf(w.base.Root).checker
	}
	return w.projectOf(w.cwd).checker
}

// OwnChecker returns the checker for the machine that the options alone describe, whatever a project says.
func (w *Workspace) OwnChecker() *check.Checker { return w.projectOf("").checker }

func (w *Workspace) locate(r region) (*project, string, *machine.Info, error) {
	p := r.builder
	if p == nil {
		p = w.projectAt(r.path)
	}
	target, inside := p.checker.Machine.TargetPath(r.path)
	if !inside {
		return nil, "", nil, fmt.Errorf("%s is outside the root", r.name)
	}
	info := p.checker.Machine.View().Stat(target)
	if !info.Exists() {
		return p, target, info, &fs.PathError{Op: "cannot read", Path: r.name, Err: info.Err}
	}
	return p, target, info, nil
}

// Name returns how the user would name a real path of a machine: by way of the
// paths that they gave if it is below one, and otherwise in full.
func (w *Workspace) Name(m *machine.Machine, path string) string { return w.spell(m.HostPath(path)) }

func (w *Workspace) spell(path string) string {
	for folder := path; len(folder) > 1; folder = filepath.Dir(folder) {
		if name, given := w.spellings[folder]; given {
			return filepath.Join(name, path[len(folder):])
		}
		if name, given := w.spellings[strings.TrimSuffix(folder, archive.Mark)]; given {
			return name + archive.Mark + path[len(folder):]
		}
	}
	if rest, below := strings.CutPrefix(path, w.cwd+"/"); below && w.relative {
		return rest
	}
	return path
}
