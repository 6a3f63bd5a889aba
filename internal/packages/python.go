package packages

// This file reads the records of conda and of installed wheels.

import (
	"cmp"
	"encoding/json"
	"path"
	"slices"
	"strings"

	"ldlens/internal/conda"
	"ldlens/internal/layout"
	"ldlens/internal/machine"
	"ldlens/internal/terminal"
)

// fromConda finds a package that some environment of this machine has, or once had, for a file of a conda environment.
func fromConda(view *machine.View, query Query) (Answer, bool) {
	own := path.Dir(query.User)
	for machine.IsInstallation(own) && own != "." && !layout.IsConda(view, own) {
		own = path.Dir(own)
	}
	if query.User == "" || !layout.IsConda(view, own) {
		return Answer{}, false
	}
	install := func(clause, name string, options ...string) (Answer, bool) {
		return Answer{clause, terminal.Command(slices.Concat([]string{"conda", "install", "-p", own}, options, []string{name})...)}, isPackageName(name)
	}
	if record, found := condaLibraries.Get(view, own)[query.Library]; found {
		return install("it has gone from conda's package "+record.Name+", which is installed", record.Name, "--force-reinstall")
	}
	for _, prefix := range slices.Concat(conda.All(view, query.Env), []string{own, path.Join(own, "../..")}) {
		record, found := condaLibraries.Get(view, prefix)[query.Library]
		for _, file := range view.Glob(machine.EscapeGlob(prefix) + "/pkgs/*/lib/" + machine.EscapeGlob(query.Library)) {
			found = found || json.Unmarshal([]byte(view.Contents(path.Join(file, "../../info/index.json"))), &record) == nil
		}
		if found {
			return install("conda's package "+record.Name+" "+record.Version+" has it", record.Name+"="+record.Version)
		}
	}
	return Answer{}, false
}

type condaRecord struct{ Name, Version string }

// condaLibraries maps the files in an environment's lib folder to their packages.
var condaLibraries = machine.NewMemo(func(view *machine.View, prefix string) map[string]condaRecord {
	owners := map[string]condaRecord{}
	for _, name := range view.Glob(machine.EscapeGlob(prefix) + "/conda-meta/*.json") {
		var record struct {
			condaRecord
			Files []string
		}
		if json.Unmarshal([]byte(view.Contents(name)), &record) != nil {
			continue
		}
		for _, file := range record.Files {
			if folder, library := path.Split(file); folder == "lib/" {
				owners[library] = record.condaRecord
			}
		}
	}
	return owners
})

// wheelWords give the word in a wheel's name for the libraries whose own name is not there.
var wheelWords = map[string]string{"cudart": "runtime", "cublaslt": "cublas", "cufftw": "cufft", "nvtoolsext": "nvtx", "nvinfer": "tensorrt"}

// fromWheel finds a requirement of the wheel that needs the library, which is named for it and is not installed.
func fromWheel(view *machine.View, query Query) (Answer, bool) {
	packages := layout.Names{"site-packages", "dist-packages"}.Root(query.User)
	if packages == "" {
		return Answer{}, false
	}
	library := normalise(query.Library[:strings.IndexByte(query.Library+".", '.')])
	word, _, _ := strings.Cut(strings.TrimPrefix(library, "lib"), "_")
	word = cmp.Or(wheelWords[word], word)
	installed := map[string]string{}
	for _, folder := range view.Glob(machine.EscapeGlob(packages) + "/*.dist-info") {
		name, _, _ := strings.Cut(path.Base(folder), "-")
		installed[normalise(name)] = folder
	}
	owner := ownerOf(view, installed, strings.TrimPrefix(query.User, packages+"/"))
	for line := range strings.Lines(view.Contents(installed[owner] + "/METADATA")) {
		requirement, found := strings.CutPrefix(line, "Requires-Dist:")
		requirement, _, _ = strings.Cut(requirement, ";")
		requirement = strings.Join(strings.FieldsFunc(requirement, func(r rune) bool { return strings.ContainsRune(" ()\r\n", r) }), "")
		name := requirement[:strings.IndexAny(requirement+"=", "=<>!~[@")]
		words := strings.Split(normalise(name), "_")
		isNamedForIt := slices.Contains(words, word) || slices.Contains(words, "lib"+word)
		if found && isNamedForIt && installed[normalise(name)] == "" && isPackageName(name) {
			return Answer{owner + " requires the wheel " + name + ", which is not installed", terminal.Command("pip", "install", requirement)}, true
		}
	}
	return Answer{}, false
}

// ownerOf returns the installed wheel that has a file, given from the folder of packages, or "".
func ownerOf(view *machine.View, installed map[string]string, file string) string {
	top, _, _ := strings.Cut(file, "/")
	if name := normalise(strings.TrimSuffix(top, ".libs")); installed[name] != "" {
		return name
	}
	for name, folder := range installed {
		for line := range strings.Lines(view.Contents(folder + "/RECORD")) {
			if strings.HasPrefix(line, file+",") {
				return name
			}
		}
	}
	return ""
}

func normalise(name string) string {
	return strings.NewReplacer("-", "_", ".", "_").Replace(strings.ToLower(name))
}
