package docker

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/layout"
	"ldlens/internal/machine"
	"ldlens/internal/script/flat"
	"ldlens/internal/script/scan"
	"ldlens/internal/script/yamltext"
	"ldlens/internal/source"
)

// maxClimb is how many folders, from a file's own upwards, may hold a Compose file or a workflow that names it.
const maxClimb = 4

// foldersAbove returns a file's folder, and the next few above it in its repository.
func foldersAbove(view *machine.View, file string) (folders []string) {
	for folder := path.Dir(file); len(folders) < maxClimb && folder != "/"; folder = path.Dir(folder) {
		folders = append(folders, folder)
		if layout.IsRepository(view, folder) {
			break
		}
	}
	return folders
}

// contextOf returns a Dockerfile's context: the one that a Compose file or a workflow gives it, or else its own folder.
// It returns "" if the file copies things that only a folder further up has.
func contextOf(view *machine.View, file *source.File) string {
	var copied []string
	for _, i := range parse(file) {
		copied = append(copied, i.sources()...)
	}
	if len(copied) == 0 {
		return ""
	}
	folders := foldersAbove(view, file.Path)
	for _, folder := range folders {
		if context := contexts.Get(view, folder)[file.Path]; context != "" {
			return context
		}
	}
	own := path.Dir(file.Path)
	isFurtherUp := func(name string) bool {
		has := func(folder string) bool { return view.Stat(path.Join(folder, name)).Exists() }
		return !has(own) && slices.ContainsFunc(folders, has)
	}
	if slices.ContainsFunc(copied, isFurtherUp) {
		return ""
	}
	return own
}

// contexts maps the Dockerfiles that a folder's Compose files and workflows build to their contexts.
var contexts = machine.NewMemo(func(view *machine.View, folder string) map[string]string {
	found := map[string]string{}
	add := func(context, dockerfile string) {
		if view.Stat(context).IsFolder() {
			found[view.RealPath(dockerfile)] = view.RealPath(context)
		}
	}
	for _, job := range entriesOf(view, view.Glob(machine.EscapeGlob(folder)+"/.github/workflows/*.y*ml"), "jobs") {
		for _, step := range job.Get("steps").Items() {
			for _, b := range buildsOf(step) {
				from := path.Join(folder, step.Get("working-directory").Text())
				add(path.Join(from, b.context), path.Join(from, cmp.Or(b.file, path.Join(b.context, "Dockerfile"))))
			}
		}
	}
	for _, service := range servicesIn(view, folder) {
		if context, dockerfile := builtFrom(folder, service); context != "" {
			add(context, dockerfile)
		}
	}
	return found
})

type stepBuild struct{ context, file string }

// buildsOf returns the images that a workflow's step builds, by Docker's action or by its command.
func buildsOf(step yamltext.Node) (builds []stepBuild) {
	if strings.HasPrefix(step.Get("uses").Text(), "docker/build-push-action@") {
		return []stepBuild{{step.Get("with", "context").Text(), step.Get("with", "file").Text()}}
	}
	for line := range strings.Lines(strings.ReplaceAll(step.Get("run").Text(), "\\\n", " ")) {
		words := strings.Fields(line)
		if len(words) < 3 || words[0] != "docker" && words[0] != "podman" || !slices.Contains(words[1:3], "build") {
			continue
		}
		if i := max(slices.Index(words, "-f"), slices.Index(words, "--file")); i >= 0 && i+2 < len(words) {
			builds = append(builds, stepBuild{words[len(words)-1], words[i+1]})
		}
	}
	return builds
}

// entriesOf returns the values in one mapping at the top of some YAML files.
func entriesOf(view *machine.View, names []string, key string) (entries []yamltext.Node) {
	for _, name := range names {
		if file, err := view.Text(name); err == nil {
			top, _ := yamltext.Parse(file) // the file's own check reports that
			for _, pair := range top.Get(key).Pairs() {
				entries = append(entries, pair.Value)
			}
		}
	}
	return entries
}

func servicesIn(view *machine.View, folder string) []yamltext.Node {
	return entriesOf(view, view.Glob(machine.EscapeGlob(folder)+"/*compose*.y*ml"), "services")
}

// builtFrom returns the context and the Dockerfile of a service in a folder's Compose file, or "" if it builds none.
func builtFrom(folder string, service yamltext.Node) (context, dockerfile string) {
	build := service.Get("build")
	if !build.Exists() || build.Get("dockerfile_inline").Exists() {
		return "", ""
	}
	context = path.Clean(machine.Join(folder, withDefaults(cmp.Or(build.Text(), build.Get("context").Text(), "."))))
	return context, path.Clean(machine.Join(context, withDefaults(cmp.Or(build.Get("dockerfile").Text(), "Dockerfile"))))
}

// envFilesOf returns the real paths of the files from which a service in a folder's Compose file takes its environment.
func envFilesOf(view *machine.View, folder string, service yamltext.Node) (files []string) {
	for _, item := range service.Get("env_file").Items() {
		files = append(files, view.RealPath(machine.Join(folder, withDefaults(item.Get("path").Or(item).Text()))))
	}
	return files
}

// IsEnvFile reports whether a Compose service takes its environment from a file, whose paths are then the image's.
func IsEnvFile(view *machine.View, file string) bool {
	return slices.ContainsFunc(foldersAbove(view, file), func(folder string) bool {
		return slices.ContainsFunc(servicesIn(view, folder), func(service yamltext.Node) bool {
			return slices.Contains(envFilesOf(view, folder, service), file)
		})
	})
}

// setByFiles returns the variables that a service's env_file may set. The loader's are among them, since such a file is often replaced.
func setByFiles(view *machine.View, folder string, service yamltext.Node) (names []string) {
	for _, name := range envFilesOf(view, folder, service) {
		names = append(names, "LD_LIBRARY_PATH", "LD_PRELOAD")
		if file, err := view.Text(name); err == nil {
			for line := range flat.Statements(file, "#") {
				names = append(names, env.NamePrefix(strings.TrimPrefix(line.Text(), "export ")))
			}
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return !scan.WellKnown(name) })
}

// setBy returns the well-known variables that a service may set. One that mounts libraries counts as setting the loader's path.
func setBy(view *machine.View, folder string, service yamltext.Node) []string {
	names := setByFiles(view, folder, service)
	if slices.ContainsFunc(service.Get("volumes").Items(), mountsLibraries) {
		names = append(names, "LD_LIBRARY_PATH")
	}
	for _, a := range assignments(service.Get("environment")) {
		if scan.WellKnown(a.Name) {
			names = append(names, a.Name)
		}
	}
	return names
}

// setByCompose returns what the Compose services that build a Dockerfile may set. Their own check starts the image with that.
func setByCompose(view *machine.View, dockerfile string) (names []string) {
	for _, folder := range foldersAbove(view, dockerfile) {
		for _, service := range servicesIn(view, folder) {
			if _, built := builtFrom(folder, service); built != "" && view.RealPath(built) == dockerfile {
				names = append(names, setBy(view, folder, service)...)
			}
		}
	}
	return names
}

// overrideOf returns the services of the file that Compose lays over another unasked, as it does compose.override.yaml over compose.yaml.
func overrideOf(view *machine.View, name string) yamltext.Node {
	for _, found := range view.Glob(machine.EscapeGlob(strings.TrimSuffix(name, path.Ext(name))) + ".override.y*ml") {
		if file, err := view.Text(found); err == nil {
			top, _ := yamltext.Parse(file) // the file's own check reports that
			return top.Get("services")
		}
	}
	return yamltext.Node{}
}
