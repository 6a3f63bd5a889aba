package opened

import (
	"archive/zip"
	"path"
	"slices"
	"strings"

	"ldlens/internal/archive"
	"ldlens/internal/loader"
	"ldlens/internal/machine"
	"ldlens/internal/platform"
)

// This file holds JNA's search: jna.library.path, the loader's own, the system's folders, and last the class path.

// jnaSearch returns the search of the folders that the user has named, and whether all are known.
func (p Program) jnaSearch(command javaCommand) (search Search, allKnown bool) {
	search = command.searchOf(jnaPath)
	if _, isGiven := command.properties[jniPath]; isGiven && search.Remark == "" {
		search.Remark = "JNA does not search " + jniPath
	}
	search.Folders, allKnown = p.folders(slices.Concat(search.Entries, p.entries(p.View.System().LibraryPath)))
	_, hasMore := command.properties["jna.platform.library.path"]
	return search, allKnown && !hasMore
}

// jnaMayFind reports whether JNA may find a library in another way than by its plain name in the user's folders.
func (p Program) jnaMayFind(name string, folders, classPlaces []string) bool {
	if p.View.OS == platform.MacOS {
		folders = append(slices.Clip(folders), p.Dir, p.Env.Likely("HOME")+"/lib")
	}
	hasVersion := func(folder string) bool { return loader.HoldsAny(p.View, machine.EscapeGlob(folder), name) }
	isShipped := func(place string) bool { return mayShip(p.View, place, "lib"+name+p.View.System().LibrarySuffix) }
	return slices.ContainsFunc(folders, hasVersion) || loader.SystemMayHave(p.View, p.Path, name) || slices.ContainsFunc(classPlaces, isShipped)
}

// mayShip reports whether a folder or a jar of the class path has a file, or leads to other jars.
func mayShip(view *machine.View, place, file string) bool {
	info := view.Stat(place)
	if info.IsFolder() {
		// The folder is named for the system, as linux-x86-64 and darwin are.
		system := machine.EscapeGlob(place) + "/" + strings.ToLower(view.System().Kernel) + "*/"
		return view.Stat(place+"/"+file).Exists() || view.Glob(system+machine.EscapeGlob(file)) != nil
	}
	jar, done, _ := archive.Zip(view, info)
	defer done()
	isIt := func(member *zip.File) bool { return path.Base(member.Name) == file || path.Ext(member.Name) == ".jar" }
	return slices.ContainsFunc(jar.File, isIt) || manifestField(readMember(jar, manifestName), "Class-Path") != ""
}
