package opened

// This file reads package.json, and finds a package's main file and its addon.

import (
	"cmp"
	"encoding/json"
	"path"
	"slices"
	"strings"

	"ldlens/internal/layout"
	"ldlens/internal/lazy"
	"ldlens/internal/loader"
	"ldlens/internal/machine"
	"ldlens/internal/script/scan"
)

// A manifest is what matters here of a package.json.
type manifest struct {
	Main    string
	Exports any
	Scripts map[string]string
	Binary  struct { // node-pre-gyp's
		Name   string `json:"module_name"`
		Folder string `json:"module_path"`
	}
}

var manifests = machine.NewMemo(func(view *machine.View, folder string) (m manifest) {
	if file, err := view.Text(folder + "/package.json"); err == nil {
		_ = json.Unmarshal([]byte(scan.Body(file).Text()), &m) // what cannot be read stays empty
	}
	return m
})

// PackageScripts returns the top folder and the scripts of the package that holds a folder.
func PackageScripts(view *machine.View, folder string) (top string, scripts map[string]string) {
	file := layout.Nearest(view, folder, "package.json")
	if file == "" {
		return "", nil
	}
	return path.Dir(file), manifests.Get(view, path.Dir(file)).Scripts
}

// resolveFile returns the file that Node loads for a path, or "".
func resolveFile(view *machine.View, name string) string {
	if name == "" {
		return ""
	}
	main := path.Join(name, cmp.Or(manifests.Get(view, name).Main, "index"))
	for _, base := range []string{name, main, main + "/index"} {
		for _, suffix := range []string{"", ".js", ".json", ".node"} {
			if view.Stat(base + suffix).IsFile() {
				return base + suffix
			}
		}
	}
	return ""
}

// resolvePackage returns the file that Node loads for a package's name, or "". How is "import" or "require".
func resolvePackage(view *machine.View, folder, how string) string {
	exported := manifests.Get(view, folder).Exports
	if folder == "" || exported == nil {
		return resolveFile(view, folder)
	}
	for {
		switch value := exported.(type) {
		case string:
			return resolveFile(view, path.Join(folder, value))
		case map[string]any:
			exported = nil
			for _, condition := range []string{"default", how, "node", "node-addons", "."} { // the last that is there wins
				if choice, isThere := value[condition]; isThere {
					exported = choice
				}
			}
		default:
			return ""
		}
	}
}

// packageAddon returns the addon of the package that holds a folder, by its name or as the only one: the one
// that node-pre-gyp installed, that node-gyp built, or that was shipped for this machine. It returns "" if that leaves a choice.
func packageAddon(view *machine.View, folder, name string) string {
	top, _ := PackageScripts(view, folder)
	if top == "" {
		return ""
	}
	file := cmp.Or(machine.EscapeGlob(strings.TrimSuffix(name, ".node")), "*") + ".node"
	system := strings.ToLower(view.System().Kernel) + "-" + strings.Replace(string(view.Arch), "x86_64", "x64", 1) // as Node names it
	patterns := []string{"build/Release/" + file, "prebuilds/" + system + "/" + file}
	if binary := manifests.Get(view, top).Binary; binary.Name != "" {
		folders := templateField().ReplaceAllString(machine.EscapeGlob(binary.Folder), "*")
		patterns = []string{path.Join(folders, machine.EscapeGlob(binary.Name)+".node")}
	}
	for _, pattern := range patterns {
		addons := view.Glob(machine.EscapeGlob(top) + "/" + pattern)
		if len(addons) > 1 && !loader.HasMusl(view) {
			addons = slices.DeleteFunc(slices.Clone(addons), isForMusl)
		}
		if len(addons) == 1 {
			return addons[0]
		}
		if len(addons) > 1 {
			break
		}
	}
	return ""
}

func isForMusl(addon string) bool {
	return slices.Contains(strings.Split(path.Base(addon), "."), "musl")
}

// templateField matches a field of node-pre-gyp's, such as {arch}.
var templateField = lazy.Regexp(`\{[^}]*\}?`)
