package opened

// This file finds the driver that Mesa opens when a program first draws with OpenGL.

import (
	"path"
	"slices"

	"ldlens/internal/layout"
	"ldlens/internal/loader"
	"ldlens/internal/machine"
	"ldlens/internal/platform"
)

var (
	// glDispatchers choose a vendor's library, and glToolkits make a context with one.
	glDispatchers = []string{"libGL", "libGLX", "libEGL"}
	glToolkits    = layout.Names{"libglut.so*", "libglfw.so*", "libGLEW.so*"}
	// driverFolders are where systems keep Mesa's drivers, apart from the dri folder beside it.
	driverFolders = []string{"/usr/lib/dri", "/usr/lib64/dri", "/usr/lib/xorg/modules/dri"}
)

const (
	driverVariable = "LIBGL_DRIVERS_PATH"
	softwareDriver = "swrast_dri.so" // Mesa falls back on it, and it needs what the others need
)

// hasDisplay reports whether the program has somewhere to show a window.
func (p Program) hasDisplay() bool {
	return p.View.OS == platform.MacOS || p.Env.Likely("DISPLAY")+p.Env.Likely("WAYLAND_DISPLAY") != ""
}

// systemGL returns the system's OpenGL library, if the program or one of its plugins itself asks for OpenGL.
// One that is only reached through a toolkit such as Qt is often never used.
func systemGL(process *loader.Process) *loader.Image {
	gl := imageNamed(process, glDispatchers)
	if gl == nil || !machine.BelongsToSystem(gl.File.Path) {
		return nil
	}
	asked := slices.Concat(process.Images[0].Needs, process.Plugins)
	for _, plugin := range process.Plugins {
		if plugin.Image != nil {
			asked = append(asked, plugin.Image.Needs...)
		}
	}
	draws := func(need *loader.Need) bool {
		return slices.Contains(glDispatchers, stem(need.Name)) || glToolkits.Has(path.Base(need.Name))
	}
	if !slices.ContainsFunc(asked, draws) {
		return nil
	}
	return gl
}

// graphics returns Mesa's libraries, or the search for a driver that finds none.
func (p Program) graphics(process *loader.Process, gl *loader.Image) ([]Library, []Search) {
	// With indirect rendering, the display's server does the drawing.
	if gl == nil || p.Sets(driverVariable) || p.Env.Gives("LIBGL_ALWAYS_INDIRECT") || process.Opener(gl) != nil && !p.hasDisplay() {
		return nil, nil
	}
	folder := path.Dir(gl.File.Path)
	isMesas := func(file string) bool { return slices.Contains([]string{"libGLX_mesa", "libGLX_indirect"}, stem(file)) }
	vendors := p.View.Glob(machine.EscapeGlob(folder) + "/libGLX_*.so.0")
	if slices.ContainsFunc(vendors, func(file string) bool { return !isMesas(file) }) {
		return nil, nil // the display may be that vendor's
	}
	search := Search{Name: softwareDriver, What: "Mesa's driver " + softwareDriver, Setting: driverVariable, IsVariable: true}
	search.Folders = append([]string{folder + "/dri"}, driverFolders...)
	if p.Env.Gives(driverVariable) {
		var allKnown bool
		search.Defaults, search.Entries = search.Folders, p.entries(driverVariable)
		search.Folders, allKnown = p.folders(search.Entries)
		if !allKnown {
			return nil, nil
		}
	}
	mesa, driver := firstFile(p.View, []string{folder}, "libGLX_mesa.so.0"), anyDriver(p.View, search.Folders)
	// Since version 24.2, Mesa links its drivers.
	linksDrivers := p.View.Glob(machine.EscapeGlob(folder)+"/libgallium-*.so") != nil
	if mesa != "" && driver == "" && !linksDrivers && p.hasDisplay() {
		if anyDriver(p.View, search.Defaults) == "" {
			search.Remark = "the drivers are in the package libgl1-mesa-dri or mesa-dri-drivers"
		}
		return nil, []Search{search}
	}
	// The drivers are large, and only a folder of the user's can hide what they need.
	isOutsider := func(image *loader.Image) bool { return !machine.BelongsToSystem(image.Path) }
	if !p.Env.Gives(p.View.System().LibraryPath) && !slices.ContainsFunc(process.Images, isOutsider) {
		return nil, nil
	}
	var libraries []Library
	for _, file := range []string{mesa, driver} {
		if file != "" {
			libraries = append(libraries, Library{Plugin: loader.Plugin{Name: file, Global: true, Caller: gl.File.Path}, Need: Remote})
		}
	}
	return libraries, nil
}

// anyDriver returns the software driver, or else another, or "".
func anyDriver(view *machine.View, folders []string) string {
	for _, pattern := range []string{softwareDriver, "*_dri.so"} {
		for _, folder := range folders {
			if drivers := view.Glob(machine.EscapeGlob(folder) + "/" + pattern); drivers != nil {
				return drivers[0]
			}
		}
	}
	return ""
}
