package explain

import (
	"fmt"
	"path"
	"slices"

	"ldlens/internal/lazy"
	"ldlens/internal/machine"
)

func qtForms() []form {
	return []form{
		{"connect to", `(?:qt\.qpa\.\w+|QXcbConnection): [Cc]ould not connect to display|cannot connect to X server`, runtimeRule, func(e *explainer, _ []string) string {
			e.set("QT_QPA_PLATFORM", "offscreen")
			return "Qt's platform plugin loads, but there is no display to connect to; set DISPLAY, as ssh -X or xvfb-run does, or run without windows"
		}},
		{"libxcb-cursor0 is needed", "", runtimeRule, func(e *explainer, _ []string) string {
			if len(e.copies(failure{library: "libxcb-cursor.so.0"})) > 0 || noDisplay().MatchString(e.log.Text) {
				return "" // Qt prints this whatever went wrong
			}
			return "Qt's xcb platform plugin needs libxcb-cursor.so.0, which is not installed; its package is libxcb-cursor0 or xcb-util-cursor"
		}},
		{"Qt platform plugin", `(?i:could not (load|find|find or load)) the Qt platform plugin "(\w+)"(?: in "([^"]*)")?`, runtimeRule, (*explainer).qtPlugin},
		{"Cannot mix incompatible Qt library", `Cannot mix incompatible Qt library \(([^)]+)\) with this library \(([^)]+)\)`, runtimeRule, func(e *explainer, p []string) string {
			e.noteSettings("QT_PLUGIN_PATH", "QT_QPA_PLATFORM_PLUGIN_PATH")
			return fmt.Sprintf("parts of two Qt installations were loaded, %s and %s; keep the other's folders off %s and QT_PLUGIN_PATH", p[0], p[1], e.view.System().LibraryPath)
		}},
	}
}

var noDisplay = lazy.Regexp(`ould not connect to display`)

// qtPlugins returns the files of a platform plugin: in the folder that the log names, the project, Python's packages and the system.
func (e *explainer) qtPlugins(name, folder string) []string {
	leaf := "libq" + name + e.view.System().LibrarySuffix
	var named, installed []string
	if path.IsAbs(folder) {
		named = e.view.Glob(machine.EscapeGlob(folder) + "/" + leaf)
		named = append(named, e.view.Glob(machine.EscapeGlob(folder)+"/platforms/"+leaf)...)
	}
	for _, packages := range e.pythonFolders() {
		installed = slices.Concat(installed, e.view.Glob(packages+"/*/Qt*/plugins/platforms/"+leaf), e.view.Glob(packages+"/../../../plugins/platforms/"+leaf))
	}
	for _, qt := range []string{"/usr/lib/*/qt*", "/usr/lib*/qt*", "/opt/*", "/opt/homebrew/share/qt"} {
		installed = append(installed, e.view.Glob(qt+"/plugins/platforms/"+leaf)...)
	}
	return slices.Concat(named, e.named(leaf), installed)
}

func (e *explainer) qtPlugin(p []string) string {
	verb, name, folder := p[0], p[1], p[2]
	if noDisplay().MatchString(e.log.Text) {
		return ""
	}
	if path.Base(path.Join(folder, "../..")) == "cv2" {
		return "opencv-python points Qt at its own platform plugin in " + folder + ", which does not suit the program's Qt; install opencv-python-headless in its place"
	}
	plugins := e.qtPlugins(name, folder)
	e.noteSettings("QT_PLUGIN_PATH", "QT_QPA_PLATFORM_PLUGIN_PATH", "QT_QPA_PLATFORM")
	if len(plugins) == 0 {
		return fmt.Sprintf("Qt's platform plugin %s (libq%[1]s) is in no usual place here; install it with the libraries that it needs, or name another in QT_QPA_PLATFORM", name)
	}
	if verb != "find" {
		if message := e.unloadable(plugins[0]); message != "" {
			return "Qt cannot load its platform plugin " + plugins[0] + ": " + message
		}
	}
	if verb == "load" {
		e.set("QT_DEBUG_PLUGINS", "1")
		return plugins[0] + " finds all its libraries on this machine; " + unsettled + "there may be no display, or the plugin may be from another Qt. Run this and try again, and Qt will say which"
	}
	e.set("QT_QPA_PLATFORM_PLUGIN_PATH", path.Dir(plugins[0]))
	return fmt.Sprintf("Qt's platform plugin is %s, where this program does not look; if it is from the program's own Qt, name its folder", plugins[0])
}
