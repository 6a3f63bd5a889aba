package opened

// This file finds the platform plugin, without which a Qt application aborts.

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/loader"
	"ldlens/internal/machine"
	"ldlens/internal/object"
	"ldlens/internal/platform"
	"ldlens/internal/script/flat"
)

// qtGui and qtCore are the names of Qt's libraries, up to their first dot.
var (
	qtGui  = []string{"libQt5Gui", "libQt6Gui", "QtGui"}
	qtCore = []string{"libQt5Core", "libQt6Core", "QtCore"}
)

// qtVariables choose the plugin.
var qtVariables = []string{"QT_QPA_PLATFORM", "QT_QPA_PLATFORM_PLUGIN_PATH", "QT_PLUGIN_PATH"}

// qtConstructors make an application, which opens the plugin.
var qtConstructors = []string{
	"_ZN15QGuiApplicationC1ERiPPci", "_ZN15QGuiApplicationC2ERiPPci", "_ZN12QApplicationC1ERiPPci", "_ZN12QApplicationC2ERiPPci",
}

// qtRedirections are the calls by which a program may choose the plugin's folder itself.
var qtRedirections = []string{
	"_ZN16QCoreApplication14addLibraryPathERK7QString", "_ZN16QCoreApplication15setLibraryPathsERK11QStringList",
	"_ZN16QCoreApplication15setLibraryPathsERK5QListI7QStringE", "_Z7qputenvPKcRK10QByteArray", "_Z7qputenvPKc14QByteArrayView", "setenv", "putenv",
}

// qtPluginFolders are where builds of Qt keep their plugins, from their prefix.
var qtPluginFolders = []string{"plugins", "lib*/qt%/plugins", "lib/*/qt%/plugins", "share/qt/plugins", "PlugIns"}

func imageNamed(process *loader.Process, names []string) *loader.Image {
	for _, image := range process.Images {
		name, _, _ := strings.Cut(image.Name(), ".")
		// A Python binding has the name of a framework, but is no library.
		if slices.Contains(names, name) && image.File != nil && (strings.HasPrefix(name, "lib") || strings.HasSuffix(image.Path, name)) {
			return image
		}
	}
	return nil
}

// A qtApplication is a process that needs a platform plugin.
type qtApplication struct {
	Program
	program   *object.File
	gui, core *loader.Image // core is gui where Qt's core is not loaded
}

func (p Program) qt(process *loader.Process, gui *loader.Image) ([]Library, []Search) {
	if gui == nil || slices.ContainsFunc(qtVariables, p.Sets) {
		return nil, nil
	}
	q := qtApplication{p, process.Images[0].File, gui, cmp.Or(imageNamed(process, qtCore), gui)}
	// An interpreter that has loaded Qt may never make an application. It is taken to where it has somewhere to show one.
	hasDisplay := p.hasDisplay() || p.Env.Likely("QT_QPA_PLATFORM") != ""
	if !q.program.Uses(p.View, qtConstructors...) && (process.Opener(gui) == nil || !hasDisplay) {
		return nil, nil
	}
	files := q.pluginFiles()
	folders, allKnown := q.platformFolders()
	var libraries []Library
	for _, name := range files {
		if file := q.firstPlugin(folders, name); file != "" {
			libraries = append(libraries, Library{Plugin: loader.Plugin{Name: file, Lazy: true, Caller: q.core.File.Path}, Need: Likely, Group: "Qt"})
		}
	}
	// A binding tells Qt where its plugins are, and so may a program.
	choosesFolder := process.Opener(gui) != nil || q.program.Uses(p.View, qtRedirections...)
	if libraries != nil || files == nil || !allKnown || choosesFolder {
		return libraries, nil
	}
	name := files[len(files)-1]
	search := Search{Name: "platforms/" + name, What: "Qt's platform plugin " + name, Setting: "QT_PLUGIN_PATH", IsVariable: true, Folders: folders}
	if direct := "QT_QPA_PLATFORM_PLUGIN_PATH"; p.Env.Gives(direct) {
		search.Name, search.Setting = name, direct
	}
	search.Entries = p.entries(search.Setting)
	return nil, []Search{search}
}

// pluginFiles returns the names of the plugins that Qt tries, or nil if they are not known.
func (q qtApplication) pluginFiles() (files []string) {
	value, _ := q.Env.Passed("QT_QPA_PLATFORM")
	list, known := value.Known()
	if q.Env.Gives("QT_QPA_PLATFORM") && !known {
		return nil
	}
	for i, word := range q.Words[:max(len(q.Words)-1, 0)] {
		if strings.TrimPrefix(word.Value.String(), "--") == "platform" || word.Value.String() == "-platform" {
			list, known = q.Words[i+1].Text()
			if !known {
				return nil
			}
		}
	}
	switch {
	case list != "":
	case q.View.OS == platform.MacOS:
		list = "cocoa"
	case q.Env.Likely("WAYLAND_DISPLAY") != "" || q.Env.Likely("XDG_SESSION_TYPE") == "wayland":
		list = "wayland;xcb"
	default:
		list = "xcb"
	}
	for platform := range strings.SplitSeq(strings.ToLower(list), ";") {
		platform, _, _ = strings.Cut(platform, ":")
		files = append(files, "libq"+platform+q.View.System().LibrarySuffix)
		if platform == "wayland" { // older releases have another name for it
			files = append(files, "libqwayland-generic"+q.View.System().LibrarySuffix)
		}
	}
	return files
}

// platformFolders returns the folders in which Qt looks for the plugin, in order, and whether there may be no others.
func (q qtApplication) platformFolders() (folders []string, allKnown bool) {
	listed := func(variable string) ([]string, bool) {
		if !q.Env.Gives(variable) {
			return nil, !q.Env.Open()
		}
		return q.folders(slices.DeleteFunc(q.entries(variable), func(entry env.Entry) bool { return entry.Empty() == env.Yes }))
	}
	folders, directKnown := listed("QT_QPA_PLATFORM_PLUGIN_PATH")
	roots, rootsKnown := listed("QT_PLUGIN_PATH")
	if !directKnown || !rootsKnown {
		return nil, false
	}
	programFolder := path.Dir(q.program.Path)
	for _, root := range slices.Concat(folders, roots, q.ownRoots(programFolder), []string{programFolder}) {
		folders = append(folders, root+"/platforms")
	}
	return folders, true
}

// ownRoots returns the plugin folder that a qt.conf names, or else those that Qt may have been built with.
func (q qtApplication) ownRoots(programFolder string) (roots []string) {
	base, plugins := programFolder, "plugins"
	if path.Base(programFolder) == "MacOS" {
		base, plugins = path.Dir(programFolder), "PlugIns"
		roots = []string{base + "/PlugIns"}
	}
	isComplete := roots != nil
	for _, name := range []string{base + "/Resources/qt.conf", programFolder + "/qt6.conf", programFolder + "/qt.conf"} {
		if file, err := q.View.Text(name); err == nil {
			paths := flat.Section(file, "Paths")
			isComplete = isComplete || paths != nil
			prefix := machine.Join(base, cmp.Or(paths["Prefix"], "."))
			roots = append(roots, path.Clean(machine.Join(prefix, cmp.Or(paths["Plugins"], plugins))))
		}
	}
	if isComplete && q.program.Uses(q.View, qtConstructors...) {
		return roots
	}
	for _, prefix := range q.prefixes() {
		if prefix == "/usr" {
			roots = append(roots, q.View.Glob("/usr/lib/qt/plugins")...) // Arch keeps Qt 5's there
		}
		for _, pattern := range qtPluginFolders {
			roots = append(roots, q.View.Glob(machine.EscapeGlob(prefix)+"/"+strings.Replace(pattern, "%", q.major(), 1))...)
		}
	}
	return roots
}

// prefixes returns where Qt may take itself to be installed.
func (q qtApplication) prefixes() []string {
	core := q.core.File
	if machine.BelongsToSystem(core.Path) {
		return []string{"/usr", "/usr/local"}
	}
	// A relocatable Qt asks dladdr where it is. Not every Qt that calls dladdr is one, so the built-in prefix counts too.
	var builtIn []string
	if prefix := core.Marker(q.View, "qt_prfxpath="); path.IsAbs(prefix) {
		builtIn = []string{prefix}
	}
	if builtIn != nil && !core.Uses(q.View, "dladdr") {
		return builtIn
	}
	libraries, _, inFramework := strings.Cut(core.Path, ".framework/")
	if !inFramework {
		libraries = core.Path
	}
	return append([]string{path.Join(libraries, "../.."), path.Join(libraries, "../../.."), path.Dir(libraries)}, builtIn...)
}

// major returns the major version of Qt as its libraries' names give it, or a pattern for any.
func (q qtApplication) major() string {
	if rest, named := strings.CutPrefix(path.Base(q.gui.Path), "libQt"); named {
		return rest[:1]
	}
	return "*"
}

// firstPlugin returns the first file of a name that is not for another major version of Qt, which Qt passes over.
func (q qtApplication) firstPlugin(folders []string, name string) string {
	isOthers := func(need object.Dependency) bool {
		return strings.HasPrefix(need.Name, "libQt") && !strings.HasPrefix(need.Name, "libQt"+q.major())
	}
	for _, folder := range folders {
		binary, err := object.Open(q.View, folder+"/"+name)
		if err == nil && !slices.ContainsFunc(binary.Slices[0].Needs, isOthers) {
			return folder + "/" + name
		}
	}
	return ""
}
