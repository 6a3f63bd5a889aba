package loader

import (
	"fmt"
	"slices"

	"ldlens/internal/machine"
	"ldlens/internal/object"
)

const (
	imageIO = "/System/Library/Frameworks/ImageIO.framework/Versions/A/Resources/"
	// imageUsers and dataUsers are the frameworks that load ImageIO and CoreData, directly or not.
	imageUsers = " ImageIO AppKit Cocoa Carbon ApplicationServices Quartz QuartzCore CoreImage AVFoundation WebKit GLUT SwiftUI "
	dataUsers  = " CoreData AppKit Cocoa WebKit "
)

// fragileLibraries are loaded by frameworks whose own needs cannot be read, and
// share a name with a common library that lacks one of Apple's symbols.
var fragileLibraries = []struct{ path, symbol, users string }{
	{imageIO + "libJPEG.dylib", "__cg_jpeg_resync_to_restart", imageUsers},
	{imageIO + "libPng.dylib", "__cg_png_create_info_struct", imageUsers},
	{imageIO + "libTIFF.dylib", "__cg_TIFFClientOpen", imageUsers},
	{imageIO + "libGIF.dylib", "__cg_DGifCloseFile", imageUsers},
	{"/usr/lib/libiconv.2.dylib", "_iconv", " AppKit Cocoa Carbon ApplicationServices libcups libarchive "},
	{"/usr/lib/libsqlite3.dylib", "_sqlite3_intarray_bind", dataUsers},
}

// checkOverrides reports the fragile libraries that DYLD_LIBRARY_PATH replaces.
func (d *dyld) checkOverrides(b *builder, g *group) {
	if b.setting(libraryPath).text == "" {
		return
	}
	for _, library := range fragileLibraries {
		user := slices.IndexFunc(b.Images, func(image *Image) bool {
			return image.File == nil && hasWord(library.users, leafOf(stemOf(image.Path)))
		})
		if user < g.start() || len(g.fresh) == 0 {
			continue
		}
		need := &Need{Name: library.path, By: b.Images[user]}
		d.search(&search{View: b.v, process: b.Process, need: need, loading: b})
		copied := need.Winner.File
		if need.Winner.Source != Variable || copied == nil || !lacks(b.v, copied, library.symbol) {
			continue
		}
		need.Image = &Image{Path: need.Winner.Path, File: copied, LoadedBy: need, parent: need.By}
		b.fault(Fault{Kind: OverriddenSystem, Image: need.By, Need: need, Step: need.Winner, Symbols: []string{library.symbol},
			Lazy:   !d.old, // since macOS 12 the cache is patched with a bad address, and is not linked again
			Detail: fmt.Sprintf("replaces the system's %s, and lacks what %s imports from that", leafOf(library.path), leafOf(need.By.Path))})
	}
}

// lacks reports whether a library certainly does not export a symbol.
func lacks(v *machine.View, file *object.File, symbol string) bool {
	_, err := file.Symbols(v)
	return err == nil && !file.Defines(v, symbol, "") && !machine.BelongsToSystem(file.Path) &&
		!slices.ContainsFunc(file.Needs, func(need object.Dependency) bool { return need.Reexport })
}

// An Override is a file that takes the place of a system library, and breaks the frameworks that load that.
type Override struct{ File, Victim string }

// Overrides returns the files in a folder that would do harm if it were on DYLD_LIBRARY_PATH.
func Overrides(v *machine.View, folder string) []Override {
	var overrides []Override
	for _, library := range fragileLibraries {
		path := inFolder(folder, leafOf(library.path))
		if file := files.Get(v, path).slice(v.Arch); file != nil && file.Format == object.MachO && lacks(v, file, library.symbol) {
			overrides = append(overrides, Override{v.Lstat(path).Path, library.path})
		}
	}
	return overrides
}
