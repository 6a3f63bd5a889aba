// Package conda finds conda installations and their environments.
package conda

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"ldlens/internal/env"
	"ldlens/internal/layout"
	"ldlens/internal/machine"
)

// The usual places of an installation are each of these names in each of these folders.
const (
	installNames   = "miniconda3 anaconda3 miniforge3 mambaforge micromamba miniconda anaconda miniforge conda miniconda2 anaconda2"
	installFolders = "~ ~/opt ~/.local/share /opt /usr/local"
)

// Prefix returns the real folder of the environment that "conda activate" would
// choose. "" and "base" mean the installation's own. A relative path is not resolved.
func Prefix(view *machine.View, environment env.Env, nameOrPath string) (string, bool) {
	f := newFinder(view, environment)
	var candidates []string
	switch {
	case strings.Contains(nameOrPath, "/"):
		candidates = []string{f.expand(nameOrPath)}
	case nameOrPath == "" || nameOrPath == "base" || nameOrPath == "root":
		candidates = f.roots()
	default:
		for _, folder := range f.envsFolders() {
			candidates = append(candidates, machine.Join(folder, nameOrPath))
		}
		for _, listed := range f.listed() {
			if path.Base(listed) == nameOrPath {
				candidates = append(candidates, listed)
			}
		}
	}
	found := cmp.Or(f.existing(candidates)...)
	return found, found != ""
}

// All returns the real folder of every environment that can be found, the installations first.
func All(view *machine.View, environment env.Env) []string {
	f := newFinder(view, environment)
	candidates := append(f.roots(), f.environment.Likely("CONDA_PREFIX"))
	for _, folder := range f.envsFolders() {
		candidates = append(candidates, view.Glob(machine.EscapeGlob(folder)+"/*")...)
	}
	return f.existing(append(candidates, f.listed()...))
}

// A finder goes by likely values, since conda's own hook is an eval that puts everything in doubt.
type finder struct {
	view        *machine.View
	environment env.Env
	home        string
}

func newFinder(view *machine.View, environment env.Env) finder {
	return finder{view, environment, environment.Likely("HOME")}
}

func (f finder) expand(name string) string {
	first, rest, _ := strings.Cut(name, "/")
	if f.home != "" && slices.Contains([]string{"~", "$HOME", "${HOME}"}, first) {
		return path.Join(f.home, rest)
	}
	return name
}

func (f finder) existing(candidates []string) (prefixes []string) {
	for _, folder := range candidates {
		if !path.IsAbs(folder) || !layout.IsConda(f.view, folder) {
			continue
		}
		if resolved := f.view.RealPath(folder); !slices.Contains(prefixes, resolved) {
			prefixes = append(prefixes, resolved)
		}
	}
	return prefixes
}

// roots returns the installations, the one in use first.
func (f finder) roots() []string {
	programs := []string{f.environment.Likely("CONDA_EXE")}
	for _, entry := range f.environment.Get("PATH").Value.Likely().Entries() {
		if folder, known := entry.Known(); known {
			programs = append(programs, folder+"/conda")
		}
	}
	var candidates []string
	for _, program := range programs {
		if info := f.view.Stat(program); info.IsFile() {
			candidates = append(candidates, path.Dir(path.Dir(info.Path)))
		}
	}
	candidates = append(candidates, f.environment.Likely("MAMBA_ROOT_PREFIX"))
	for _, prefix := range append([]string{f.environment.Likely("CONDA_PREFIX")}, f.listed()...) {
		if root, _, named := strings.Cut(prefix, "/envs/"); named || f.view.Stat(prefix+"/bin/conda").IsFile() {
			candidates = append(candidates, root)
		}
	}
	for folder := range strings.FieldsSeq(installFolders) {
		for name := range strings.FieldsSeq(installNames) {
			candidates = append(candidates, f.expand(folder)+"/"+name)
		}
	}
	// A micromamba root may hold environments without being one.
	return slices.DeleteFunc(candidates, func(folder string) bool { return !f.view.Stat(folder).IsFolder() })
}

// envsFolders returns the folders that hold named environments, in conda's order.
func (f finder) envsFolders() []string {
	folders := strings.Split(f.environment.Likely("CONDA_ENVS_PATH")+":"+f.environment.Likely("CONDA_ENVS_DIRS"), ":")
	roots := f.roots()
	for _, folder := range append([]string{f.home, f.home + "/.conda", f.home + "/.config/conda"}, roots...) {
		if file, err := f.view.Text(folder + "/.condarc"); err == nil {
			for _, listed := range envsDirs(file.Text) {
				folders = append(folders, f.expand(listed))
			}
		}
	}
	for i, root := range roots {
		folders = append(folders, root+"/envs")
		if i == 0 {
			folders = append(folders, f.home+"/.conda/envs")
		}
	}
	return slices.DeleteFunc(append(folders, f.home+"/.conda/envs"), func(folder string) bool { return !path.IsAbs(folder) })
}

// listed returns the environments that conda has recorded for the user.
func (f finder) listed() (prefixes []string) {
	if file, err := f.view.Text(f.home + "/.conda/environments.txt"); err == nil {
		for line := range strings.Lines(file.Text) {
			prefixes = append(prefixes, strings.TrimSpace(line))
		}
	}
	return prefixes
}

// envsDirs reads the envs_dirs list of a .condarc.
func envsDirs(text string) []string {
	var settings struct {
		Folders []string `yaml:"envs_dirs"`
	}
	_ = yaml.Unmarshal([]byte(text), &settings) // what cannot be read names no folder
	return settings.Folders
}
