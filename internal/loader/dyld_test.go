package loader_test

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"
	"testing"

	"ldlens/internal/loader"
	"ldlens/internal/platform"
	"ldlens/internal/testenv"
)

// One release for each stretch in which the rules stay the same.
const (
	oldDyld = "10.5,10.7,10.11,11.7"
	newDyld = "12.6,13.6,26.0"
	anyDyld = oldDyld + "," + newDyld
	from107 = "10.7,10.11,11.7," + newDyld

	rpathApp  = "exe /app needs=@rpath/liba.dylib:f "
	macCopies = "\nlib /a/liba.dylib id=@rpath/liba.dylib defines=f\nlib /b/liba.dylib id=@rpath/liba.dylib defines=f\n"
	noLiba    = "MissingLibrary(app liba.dylib)"
	kit       = "Kit.framework/Versions/A/Kit"
	kitApp    = "exe /app needs=/gone/" + kit + "\n"
)

func TestDyldSearch(t *testing.T) {
	const usrLocal, kitAndLeaf = rpathApp + "\nlib /usr/local/lib/liba.dylib defines=f", kitApp + "lib /f/" + kit + "\nlib /l/Kit"
	play(t, anyDyld, []scene{
		{name: "rpaths in order", machine: rpathApp + "rpath=/gone,/b,/a" + macCopies, want: "/b/liba.dylib"},
		{name: "the variable beats an absolute name", machine: "exe /app needs=/a/liba.dylib" + macCopies, env: "DYLD_LIBRARY_PATH=/b", want: "/b/liba.dylib"},
		{name: "an unknown entry", machine: rpathApp + "rpath=/a" + macCopies, env: "DYLD_LIBRARY_PATH=?", want: "?liba.dylib"},
		{name: "an empty entry is the root", machine: rpathApp + macCopies + "lib /liba.dylib defines=f", dir: "/a", env: "DYLD_LIBRARY_PATH=:/b", want: "/liba.dylib"},
		{name: "a bare name is in the working folder", machine: "exe /app needs=liba.dylib rpath=/b" + macCopies, dir: "/a", want: "/a/liba.dylib"},
		{name: "and uses no rpath", machine: "exe /app needs=liba.dylib rpath=/b" + macCopies, dir: "/tmp", want: noLiba},
		{name: "letter case", machine: "exe /app needs=/A/LibA.dylib" + macCopies, want: "/A/LibA.dylib"},
		{name: "bad files are skipped", machine: rpathApp + "rpath=/x,/y,/z,/a" + macCopies + "lib /x/liba.dylib arch=arm64\nlib /y/liba.dylib format=elf\ndir /z/liba.dylib", want: "/a/liba.dylib"},
		{name: "a bundle is no library", machine: rpathApp + "rpath=/a\nplugin /a/liba.dylib defines=f", want: "BadLibrary(app liba.dylib)"},
		{name: "a file that lacks a symbol ends the search", machine: rpathApp + "rpath=/x,/a" + macCopies + "lib /x/liba.dylib", want: "/x/liba.dylib MissingSymbol(app liba.dylib _f)"},
		{name: "LD_LIBRARY_PATH", systems: oldDyld, machine: rpathApp + macCopies, env: "LD_LIBRARY_PATH=/a", want: "/a/liba.dylib"},
		{name: "LD_LIBRARY_PATH", systems: newDyld, machine: rpathApp + macCopies, env: "LD_LIBRARY_PATH=/a", want: noLiba},
		{name: "LD_LIBRARY_PATH is only for @rpath", machine: "exe /app needs=/gone/liba.dylib" + macCopies, env: "LD_LIBRARY_PATH=/a", want: noLiba},
		{name: "suffix", machine: rpathApp + "rpath=/a" + macCopies + "lib /a/liba_debug.dylib defines=f", env: "DYLD_IMAGE_SUFFIX=_debug", want: "/a/liba_debug.dylib"},
		{name: "a newer versioned copy", systems: from107, machine: "exe /app needs=/a/libv.dylib\nlib /a/libv.dylib\nlib /v/any.dylib id=/a/libv.dylib version=2", env: "DYLD_VERSIONED_LIBRARY_PATH=/v", want: "/v/any.dylib"},
		{name: "the newest versioned copy", systems: from107, machine: "exe /app needs=/a/libv.dylib\nlib /a/libv.dylib\nlib /v/l id=/a/libv.dylib version=2\nlib /w/l id=/a/libv.dylib version=4\nlib /w/m id=/a/libv.dylib version=3", env: "DYLD_VERSIONED_LIBRARY_PATH=/v:/w", want: "/w/l"},
		{name: "a versioned copy and no original", systems: "10.15,14.5", machine: "exe /app needs=/a/libv.dylib\nlib /v/libv.dylib id=/a/libv.dylib", env: "DYLD_VERSIONED_LIBRARY_PATH=/v", want: "/v/libv.dylib"},
		{name: "a token in a variable", systems: newDyld, machine: rpathApp + macCopies, dir: "/", env: "DYLD_LIBRARY_PATH=@executable_path/b", want: "/b/liba.dylib"},
		{name: "a token in a fallback", systems: newDyld, machine: rpathApp + macCopies, dir: "/", env: "DYLD_FALLBACK_LIBRARY_PATH=@loader_path/b", want: "/b/liba.dylib"},
		{name: "a token in a variable", systems: oldDyld, machine: rpathApp + macCopies, dir: "/", env: "DYLD_LIBRARY_PATH=@executable_path/b", want: noLiba},
		{name: "an unsigned copy is skipped", systems: "14.5 arm64", machine: rpathApp + "rpath=/x,/a" + macCopies + "lib /x/liba.dylib sign=none", want: "/a/liba.dylib"},
		{name: "an unsigned weak library is absent", systems: "14.5 arm64", machine: "exe /app weak=/l\nlib /l sign=none"},
		{name: "an equal versioned copy", machine: "exe /app needs=/a/libv.dylib\nlib /a/libv.dylib\nlib /v/any.dylib id=/a/libv.dylib", env: "DYLD_VERSIONED_LIBRARY_PATH=/v", want: "/a/libv.dylib"},
		{name: "again by the real name", systems: newDyld, machine: "exe /app needs=/x/link.dylib\nlink /x/link.dylib liba.dylib\nlib /x/liba.dylib arch=arm64" + macCopies, env: "DYLD_LIBRARY_PATH=/a", want: "/a/liba.dylib"},

		{name: "default fallback", systems: oldDyld + ",12.6,13.6", machine: usrLocal, want: "/usr/local/lib/liba.dylib"},
		{name: "default fallback", systems: "14.5,26.0", machine: usrLocal, want: noLiba},
		{name: "default fallback, old SDK", systems: "14.5,26.0", machine: rpathApp + "minos=13 sdk=13.3\nlib /usr/local/lib/liba.dylib defines=f", want: "/usr/local/lib/liba.dylib"},
		{name: "an empty variable replaces it", machine: usrLocal, env: "DYLD_FALLBACK_LIBRARY_PATH=", want: noLiba},
		{name: "the fallback comes last", machine: rpathApp + "rpath=/a" + macCopies, env: "DYLD_FALLBACK_LIBRARY_PATH=/b", want: "/a/liba.dylib"},
		{name: "home", systems: oldDyld, machine: rpathApp + "\nlib /Users/u/lib/liba.dylib defines=f", env: "HOME=/Users/u", want: "/Users/u/lib/liba.dylib"},
		{name: "home", systems: newDyld, machine: rpathApp + "\nlib /Users/u/lib/liba.dylib defines=f", env: "HOME=/Users/u", want: noLiba},

		{name: "frameworks", machine: kitAndLeaf, env: "DYLD_FRAMEWORK_PATH=/f DYLD_LIBRARY_PATH=/l", want: "/f/" + kit},
		{name: "a framework by its leaf", systems: "10.5,10.8", machine: kitAndLeaf, env: "DYLD_LIBRARY_PATH=/l", want: "/l/Kit"},
		{name: "a framework by its leaf", systems: "10.9,14.5", machine: kitAndLeaf, env: "DYLD_LIBRARY_PATH=/l", want: "MissingLibrary(app Kit)"},
		{name: "framework fallback", systems: oldDyld + ",13.6", machine: kitApp + "lib /Library/Frameworks/" + kit, want: "/Library/Frameworks/" + kit},
	})
}

func TestDyldRpathStack(t *testing.T) {
	const oldKit = "exe /app needs=/a/" + kit + "\nlib /a/" + kit + " needs=@loader_path/../liba.dylib "
	const mid = "\nlib /m/libm.dylib needs=@rpath/liba.dylib "
	play(t, anyDyld, []scene{
		{name: "inherited", machine: "exe /app needs=/m/libm.dylib rpath=@loader_path/a" + mid + macCopies, want: "/m/libm.dylib /a/liba.dylib"},
		{name: "own first", machine: "exe /app needs=/m/libm.dylib rpath=/a" + mid + "rpath=@loader_path/../b" + macCopies, want: "/m/libm.dylib /b/liba.dylib"},
		{name: "not from a sibling", machine: "exe /app needs=/s needs=/m/libm.dylib\nlib /s rpath=/a" + mid + macCopies, want: "/s /m/libm.dylib MissingLibrary(libm.dylib liba.dylib)"},
		{name: "from the way down", machine: "exe /app needs=/s needs=/m/libm.dylib\nlib /s rpath=/a needs=/m/libm.dylib" + mid + macCopies, want: "/s /m/libm.dylib /a/liba.dylib"},
		{name: "loaded by install name", systems: from107, machine: rpathApp + "needs=/m/libm.dylib rpath=/a" + mid + "rpath=/b" + macCopies, want: "/a/liba.dylib /m/libm.dylib"},
		{name: "loaded by path", systems: "10.6", machine: rpathApp + "needs=/m/libm.dylib rpath=/a" + mid + "rpath=/b" + macCopies, want: "/a/liba.dylib /m/libm.dylib"},
		{name: "same absolute install name", machine: "exe /app needs=/x/lib needs=/y/lib\nlib /x/lib id=/y/lib\nlib /y/lib", want: "/x/lib"},
		{name: "loaded by a bare install name", systems: newDyld, machine: "exe /app needs=/x/l needs=bare\nlib /x/l id=bare", dir: "/tmp", want: "/x/l"},
		{name: "loaded by a bare install name", systems: oldDyld, machine: "exe /app needs=/x/l needs=bare\nlib /x/l id=bare", dir: "/tmp", want: "/x/l MissingLibrary(app bare)"},
		{name: "the program itself", systems: newDyld, machine: "exe /app needs=/x/l\nlib /x/l needs=@loader_path/../app", want: "/x/l"},
		{name: "an old framework's own folder", systems: "13.6,26.0", machine: oldKit + "minos=11 sdk=12.3" + macCopies, want: "/a/" + kit + " /a/liba.dylib"},
		{name: "a new framework's own folder", systems: newDyld, machine: oldKit + "minos=11 sdk=13" + macCopies, want: "/a/" + kit + " MissingLibrary(Kit liba.dylib)"},
		{name: "no slash", systems: "10.10,14.5", program: "/a/app", machine: "exe /a/app needs=@rpath/liba.dylib rpath=@loader_path" + macCopies, dir: "/", want: "/a/liba.dylib"},
		{name: "no slash", systems: "10.9", program: "/a/app", machine: "exe /a/app needs=@rpath/liba.dylib rpath=@loader_path" + macCopies, dir: "/", want: noLiba},
		{name: "the folder as invoked", systems: oldDyld, program: "/b/app", machine: "exe /a/app needs=@executable_path/liba.dylib\nlink /b/app ../a/app" + macCopies, want: "/b/liba.dylib"},
		{name: "the real folder", systems: newDyld, program: "/b/app", machine: "exe /a/app needs=@executable_path/liba.dylib\nlink /b/app ../a/app" + macCopies, want: "/a/liba.dylib"},
		{name: "no program", machine: "plugin /app needs=@rpath/liba.dylib rpath=@executable_path/../Frameworks", want: "?liba.dylib"},
		{name: "no program, but found", machine: "plugin /app needs=@rpath/liba.dylib rpath=@executable_path/x,/a" + macCopies, want: "/a/liba.dylib"},
	})
}

func TestDyldPluginsAndInserts(t *testing.T) {
	open := func(name string) []loader.Plugin { return []loader.Plugin{{Name: name}} }
	const siblings = "exe /app defines=f\nplugin /p defines=g\nplugin /q undefined=f,g"
	play(t, anyDyld, []scene{
		{name: "a leaf uses rpaths", machine: "exe /app rpath=/a" + macCopies, dir: "/tmp", plugins: open("liba.dylib"), want: "/a/liba.dylib"},
		{name: "rpaths, then the working folder", systems: oldDyld + ",12.6", machine: "exe /app rpath=/a" + macCopies, dir: "/b", plugins: open("liba.dylib"), want: "/a/liba.dylib"},
		{name: "the working folder first", systems: "13.6,26.0", machine: "exe /app rpath=/a" + macCopies, dir: "/b", plugins: open("liba.dylib"), want: "/b/liba.dylib"},
		{name: "LD_LIBRARY_PATH first", systems: oldDyld, machine: "exe /app" + macCopies, env: "LD_LIBRARY_PATH=/a DYLD_LIBRARY_PATH=/b", plugins: open("liba.dylib"), want: "/a/liba.dylib"},
		{name: "a path falls back", systems: "10.5", machine: "exe /app" + macCopies, env: "DYLD_FALLBACK_LIBRARY_PATH=/a", plugins: open("/x/liba.dylib"), want: "/a/liba.dylib"},
		{name: "a path does not", systems: from107, machine: "exe /app" + macCopies, env: "DYLD_FALLBACK_LIBRARY_PATH=/a", plugins: open("/x/liba.dylib"), want: noLiba},
		{name: "a path uses the defaults", systems: "12.6", machine: "exe /app\nlib /usr/local/lib/liba.dylib", plugins: open("/x/liba.dylib"), want: "/usr/local/lib/liba.dylib"},
		{name: "a system leaf", systems: "11.7," + newDyld, machine: "exe /app", dir: "/tmp", plugins: open("libz.dylib"), want: "/usr/lib/libz.dylib"},
		{name: "local sibling", machine: siblings, plugins: []loader.Plugin{{Name: "/p"}, {Name: "/q"}}, want: "/p /q MissingSymbol(q _g)"},
		{name: "global sibling", machine: siblings, plugins: []loader.Plugin{{Name: "/p", Global: true}, {Name: "/q"}}, want: "/p /q"},
		{name: "inserted", machine: "exe /app undefined=f" + macCopies, env: "DYLD_INSERT_LIBRARIES=/a/liba.dylib", want: "/a/liba.dylib"},
		{name: "a local sibling's library", machine: "exe /app\nplugin /p needs=/l\nlib /l defines=g\nplugin /q undefined=g", plugins: []loader.Plugin{{Name: "/p"}, {Name: "/q"}}, want: "/p /l /q"},
		{name: "a leaf that is loaded", systems: "13.6,26.0", machine: "exe /app needs=/a/liba.dylib" + macCopies, dir: "/tmp", plugins: open("liba.dylib"), want: "/a/liba.dylib"},
		{name: "inserted from the library path", systems: newDyld, machine: "exe /app" + macCopies, dir: "/", env: "DYLD_LIBRARY_PATH=/b DYLD_INSERT_LIBRARIES=liba.dylib", want: "/b/liba.dylib"},
		{name: "inserted from the library path", systems: oldDyld, machine: "exe /app" + macCopies, dir: "/", env: "DYLD_LIBRARY_PATH=/b DYLD_INSERT_LIBRARIES=liba.dylib", want: noLiba},
		{name: "inserted from no default fallback", systems: "13.6", machine: "exe /app\nlib /usr/local/lib/liba.dylib", dir: "/", env: "DYLD_INSERT_LIBRARIES=liba.dylib", want: noLiba},
		{name: "an inserted bundle", machine: "exe /app\nplugin /p", env: "DYLD_INSERT_LIBRARIES=/p", want: "BadLibrary(app p)"},
		{name: "an empty insert", machine: "exe /app\nlib /l", env: "DYLD_INSERT_LIBRARIES=/l:", want: "/l MissingLibrary(app .)"},
		{name: "no insert", machine: "exe /app", env: "DYLD_INSERT_LIBRARIES="},
		{name: "inserted by @rpath", machine: "exe /app rpath=/a" + macCopies, env: "DYLD_INSERT_LIBRARIES=@rpath/liba.dylib", want: noLiba},
	})
}

func TestDyldSymbolsAndChecks(t *testing.T) {
	const lacking, duplicate = "exe /app needs=/l:f flags=lazy\nlib /l", "exe /app needs=/l\nlib /l rpath=/x,/x minos=15 "
	play(t, anyDyld, []scene{
		{name: "two-level", machine: "exe /app needs=/l:f needs=/m\nlib /l\nlib /m defines=f", want: "/l /m MissingSymbol(app l _f)"},
		{name: "re-exported", machine: "exe /app needs=/l:f\nlib /l reexport=/m\nlib /m reexport=/n,/l\nlib /n defines=f", want: "/l /m /n"},
		{name: "a circle of re-exports", machine: "exe /app needs=/l:f\nlib /l reexport=/m\nlib /m reexport=/l", want: "/l /m MissingSymbol(app l _f)"},
		{name: "a missing re-export", machine: "exe /app needs=/l:f\nlib /l reexport=/m", want: "/l MissingLibrary(l m)"},
		{name: "re-exported from the system", machine: "exe /app needs=/l:f\nlib /l reexport=/usr/lib/libz.1.dylib", want: "/l /usr/lib/libz.1.dylib"},
		{name: "weak", machine: "exe /app needs=/l:f needs=/m:g weak=/l,/m\nlib /m", want: "/m"},
		{name: "lazy", machine: lacking, want: "/l MissingSymbol(app l _f lazy)"},
		{name: "bound at launch", systems: newDyld, machine: lacking, env: "DYLD_BIND_AT_LAUNCH=1", want: "/l MissingSymbol(app l _f lazy)"},
		{name: "bound at launch", systems: oldDyld, machine: lacking, env: "DYLD_BIND_AT_LAUNCH=1", want: "/l MissingSymbol(app l _f)"},
		{name: "forced flat", systems: oldDyld, machine: "exe /app needs=/l:f needs=/m\nlib /l\nlib /m defines=f", env: "DYLD_FORCE_FLAT_NAMESPACE=1", want: "/l /m"},
		{name: "flat and lazy", machine: "exe /app undefined=f flags=lazy", want: "MissingSymbol(app _f lazy)"},
		{name: "flat and lazy, with dlopen", machine: "exe /app undefined=f flags=lazy needs=/dl:dlopen\nlib /dl defines=dlopen", want: "/dl"},
		{name: "flat, with dlopen", machine: "exe /app undefined=f needs=/dl:dlopen\nlib /dl defines=dlopen", want: "/dl MissingSymbol(app _f)"},
		{name: "flat, with no host", machine: "plugin /app undefined=PyErr_Occurred"},
		{name: "flat, with system libraries that may have it", machine: "exe /app needs=/usr/lib/libz.1.dylib needs=/l\nlib /l undefined=inflate", want: "/usr/lib/libz.1.dylib /l"},

		{name: "compatibility", systems: "10.5,10.13", machine: "exe /app needs=/l:f wants=/l:2\nlib /l", want: "/l TooOld(app l 2.0)"},
		{name: "compatibility, old library", systems: "10.14,11.7", machine: "exe /app needs=/l wants=/l:2\nlib /l minos=10.13", want: "/l TooOld(app l 2.0)"},
		{name: "compatibility, new library", systems: "10.14,11.7", machine: "exe /app needs=/l wants=/l:2\nlib /l", want: "/l"},
		{name: "compatibility", systems: newDyld, machine: "exe /app needs=/l wants=/l:2\nlib /l minos=10.9", want: "/l"},
		{name: "too new", systems: "10.15,14.5", machine: "exe /app needs=/l\nlib /l minos=15", want: "/l TooNew(l 15.0)"},
		{name: "an unknown load command", systems: "10.5", machine: "exe /app needs=/l\nlib /l minos=10.6", want: "BadLibrary(app l)"},

		{name: "duplicate rpath", systems: "15.3,26.0", machine: duplicate + "sdk=15.4", want: "/l"},
		{name: "duplicate rpath", systems: "15.4,15.6", machine: duplicate + "sdk=15.4", want: "BadLibrary(app l)"},
		{name: "duplicate rpath, old SDK", systems: "15.4", machine: duplicate + "sdk=15.2", want: "/l"},
		{name: "duplicate rpath, SDK 26", systems: "15.4,26.0", machine: duplicate + "sdk=26", want: "BadLibrary(app l)"},
		{name: "duplicate rpath in a program", systems: "15.4", machine: "exe /app rpath=/x,/x"},
		{name: "duplicate rpath in a program", systems: "26.0", machine: "exe /app rpath=/x,/x", want: "RefusedImage(app)"},
		{name: "duplicate dylib", systems: "15.4", machine: "lib /app needs=/l needs=/l minos=15\nlib /l", want: "/l RefusedImage(app)"},

		{name: "stale", systems: "14.5 arm64", machine: "exe /app needs=/l\nlib /l sign=stale", want: "/l RefusedImage(l)"},
		{name: "an unsigned library", systems: "14.5 arm64", machine: "exe /app needs=/l\nlib /l sign=none", want: "/l RefusedImage(l)"},
		{name: "unsigned", systems: "11.7 arm64", machine: "exe /app sign=none", want: "RefusedImage(app)"},
		{name: "stale under Rosetta", systems: "14.5 arm64", machine: "exe /app arch=x86_64 sign=stale"},
		{name: "Rosetta needs Intel libraries", systems: "14.5 arm64", machine: "exe /app arch=x86_64 needs=/l\nlib /l", want: "MissingLibrary(app l)"},
		{name: "universal runs natively", systems: "14.5 arm64", machine: "exe /app arch=universal needs=/l\nlib /l", want: "/l"},
		{name: "arm64 on Intel", systems: "14.5", machine: "exe /app arch=arm64", want: "WrongProgram(app)"},
		{name: "i386", systems: "10.14", machine: "exe /app arch=i386"},
		{name: "i386", systems: "10.15", machine: "exe /app arch=i386", want: "WrongProgram(app)"},
	})
}

func TestDyldRestrictions(t *testing.T) {
	const sip, bare = "exe /usr/bin/app needs=@rpath/liba.dylib" + macCopies, "exe /usr/bin/app\nplugin /p needs=liba.dylib" + macCopies
	play(t, anyDyld, []scene{
		{name: "setuid", machine: rpathApp + "mode=4755" + macCopies, env: "DYLD_LIBRARY_PATH=/a", want: noLiba},
		{name: "marked", systems: "10.5", machine: rpathApp + "flags=restrict" + macCopies, env: "DYLD_LIBRARY_PATH=/a", want: "/a/liba.dylib"},
		{name: "marked", systems: from107, machine: rpathApp + "flags=restrict" + macCopies, env: "DYLD_LIBRARY_PATH=/a", want: noLiba},
		{name: "SIP", systems: "10.10", program: "/usr/bin/app", machine: sip, env: "DYLD_LIBRARY_PATH=/a", want: "/a/liba.dylib"},
		{name: "SIP", systems: "10.11,14.5", program: "/usr/bin/app", machine: sip, env: "DYLD_LIBRARY_PATH=/a", want: noLiba},
		{name: "relative names", systems: "10.11", program: "/usr/bin/app", machine: bare, dir: "/a", plugins: []loader.Plugin{{Name: "/p"}}, want: "/p BadLibrary(p liba.dylib)"},
		{name: "relative names", systems: "14.5", program: "/usr/bin/app", machine: bare, dir: "/a", plugins: []loader.Plugin{{Name: "/p"}}, want: "/p MissingLibrary(p liba.dylib)"},
		{name: "the program's tokens", machine: rpathApp + "mode=4755 rpath=@loader_path/a,@executable_path/a,/b" + macCopies, want: "/b/liba.dylib"},
		{name: "its own folder in a name", systems: newDyld, machine: "exe /app mode=4755 needs=@loader_path/a/liba.dylib" + macCopies, want: "/a/liba.dylib"},
		{name: "its own folder in a name", systems: oldDyld, machine: "exe /app mode=4755 needs=@loader_path/a/liba.dylib" + macCopies, want: "BadLibrary(app liba.dylib)"},
		{name: "@executable_path in a name", systems: newDyld, machine: "exe /app mode=4755 needs=@executable_path/a/liba.dylib" + macCopies, want: noLiba},
		{name: "a library's token", machine: "exe /app mode=4755 needs=/l\nlib /l needs=@loader_path/a/liba.dylib" + macCopies, want: "/l /a/liba.dylib"},
		{name: "no /usr/local/lib", machine: rpathApp + "mode=4755\nlib /usr/local/lib/liba.dylib defines=f", want: noLiba},
		{name: "hardened", systems: "10.13", machine: rpathApp + "sign=hardened" + macCopies, env: "DYLD_LIBRARY_PATH=/a", want: "/a/liba.dylib"},
		{name: "hardened", systems: "10.14,14.5", machine: rpathApp + "sign=hardened" + macCopies, env: "DYLD_LIBRARY_PATH=/a", want: noLiba},
		{name: "library validation", systems: "14.5", machine: rpathApp + "sign=hardened rpath=@executable_path/a" + macCopies, want: "BadLibrary(app liba.dylib)"},
	})
}

func TestWhatRestrictedProgramsLose(t *testing.T) {
	for _, c := range []struct {
		system, program  string
		restricted       loader.Restriction
		ignored, deleted string
	}{
		{"linux", "/bin/sh", loader.Unrestricted, "", ""},
		{"linux", "/usr/bin/sudo", loader.Setuid, "LD_LIBRARY_PATH", "LD_LIBRARY_PATH"},
		{"musl", "/usr/bin/sudo", loader.Setuid, "LD_LIBRARY_PATH", ""},
		{"macos 10.10", "/bin/sh", loader.Unrestricted, "", ""},
		{"macos 11.7", "/bin/sh", loader.SIP, "DYLD_X LD_LIBRARY_PATH", "DYLD_X LD_LIBRARY_PATH"},
		{"macos 12.0", "/bin/sh", loader.SIP, "DYLD_X", "DYLD_X"},
		{"macos 12.0", "/usr/local/bin/own", loader.Unrestricted, "", ""},
		{"macos 12.0", "/usr/bin/elf", loader.SIP, "DYLD_X", "DYLD_X"},
	} {
		process := loader.Closure(build(t, c.system, "exe /usr/local/bin/own\nexe /usr/bin/elf format=elf"), loader.Request{Program: c.program})
		those := func(lost func(string) bool) string {
			return strings.Join(slices.DeleteFunc([]string{"DYLD_X", "LD_LIBRARY_PATH", "PATH"}, func(name string) bool { return !lost(name) }), " ")
		}
		if process.Restricted != c.restricted || those(process.Ignores) != c.ignored || those(process.Strips) != c.deleted || process.Faults != nil {
			t.Errorf("%+v: %q ignores %q, strips %q, with %s", c, process.Restricted, those(process.Ignores), those(process.Strips), faults(process))
		}
	}
}

func TestSystemLibraries(t *testing.T) {
	const cocoa = "/System/Library/Frameworks/Cocoa.framework/Versions/A/Cocoa"
	const standIn = "exe /app needs=/usr/lib/libz.1.dylib\nlib /b/libz.1.dylib needs=/l:f\nlib /l"
	play(t, "10.15,14.5", []scene{
		{name: "named", machine: "exe /app needs=/usr/lib/libnew.dylib:f", want: "/usr/lib/libnew.dylib"},
		{name: "a whole old system", systems: "10.15", machine: "exe /app needs=/usr/lib/libnew.dylib\nexe /usr/lib/dyld", want: "MissingLibrary(app libnew.dylib)"},
		{name: "made from a folder", machine: rpathApp + "rpath=/usr/lib", want: noLiba},
		{name: "well known", machine: "exe /app needs=@rpath/libc++.1.dylib rpath=/usr/lib", want: "/usr/lib/libc++.1.dylib"},
		{name: "through a link", machine: "exe /app needs=/a/libz.dylib\nlink /a/libz.dylib ../usr/lib/libz.1.dylib", want: "/usr/lib/libz.1.dylib"},
		{name: "through two links", machine: "exe /app needs=/a/libz.dylib\nlink /a/libz.dylib libz.1.dylib\nlink /a/libz.1.dylib /usr/lib/libz.1.dylib", want: "/usr/lib/libz.1.dylib"},
		{name: "through a linked folder", machine: "exe /app needs=/a/libz.dylib\ndir /usr/lib\nlink /a usr/lib", want: "/usr/lib/libz.dylib"},
		{name: "through an rpath and a link", systems: "14.5", machine: rpathApp + "rpath=/a\nlink /a/liba.dylib /usr/lib/libz.1.dylib", want: noLiba},
		{name: "a stand-in lacks a symbol", systems: "14.5", machine: standIn, env: "DYLD_LIBRARY_PATH=/b", want: "/b/libz.1.dylib /l MissingSymbol(libz.1.dylib l _f)"},
		{name: "a stand-in lacks a symbol", systems: "15.0", machine: standIn, env: "DYLD_LIBRARY_PATH=/b", want: "/b/libz.1.dylib /l MissingSymbol(libz.1.dylib l _f lazy)"},
		{name: "in the cryptex", systems: "14.5", machine: "exe /app needs=/usr/lib/libw.dylib\nlib /System/Volumes/Preboot/Cryptexes/OS/usr/lib/libw.dylib", want: "/System/Volumes/Preboot/Cryptexes/OS/usr/lib/libw.dylib"},
		{name: "Swift", machine: "exe /app needs=@rpath/libswiftCore.dylib rpath=/usr/lib/swift", want: "/usr/lib/swift/libswiftCore.dylib"},
		{name: "Swift", systems: "10.13", machine: "exe /app needs=@rpath/libswiftCore.dylib rpath=/usr/lib/swift", want: "MissingLibrary(app libswiftCore.dylib)"},
		{name: "Python 2", systems: "12.2", machine: "exe /app needs=/usr/lib/libpython2.7.dylib", want: "/usr/lib/libpython2.7.dylib"},
		{name: "Python 2", systems: "12.3", machine: "exe /app needs=/usr/lib/libpython2.7.dylib", want: "MissingLibrary(app libpython2.7.dylib)"},
		{name: "never shipped", machine: "exe /app needs=/usr/lib/libssl.1.1.dylib", want: "MissingLibrary(app libssl.1.1.dylib)"},
		{name: "aborting stub", machine: "exe /app needs=/usr/lib/libcrypto.dylib", want: "/usr/lib/libcrypto.dylib RefusedImage(libcrypto.dylib)"},
		{
			name: "overridden", systems: "12.6,26.0", machine: "exe /app needs=" + cocoa + "\nlib /b/libpng.dylib", env: "DYLD_LIBRARY_PATH=/b",
			want: cocoa + " OverriddenSystem(Cocoa libPng.dylib __cg_png_create_info_struct lazy)",
		},
		{
			name: "overridden", systems: "10.15,11.7", machine: "exe /app needs=" + cocoa + "\nlib /b/libpng.dylib\nlib /b/libiconv.2.dylib defines=iconv", env: "DYLD_LIBRARY_PATH=/b",
			want: cocoa + " OverriddenSystem(Cocoa libPng.dylib __cg_png_create_info_struct)",
		},
		{name: "nothing uses it", machine: "exe /app\nlib /b/libpng.dylib", env: "DYLD_LIBRARY_PATH=/b"},
		{name: "another architecture", machine: "exe /app needs=" + cocoa + "\nlib /b/libpng.dylib arch=arm64", env: "DYLD_LIBRARY_PATH=/b", want: cocoa},
	})
	v := build(t, "macos", "lib /b/libjpeg.9.dylib\nlink /b/libjpeg.dylib libjpeg.9.dylib\nlib /b/libiconv.2.dylib defines=iconv")
	if got := loader.Overrides(v, "/b"); len(got) != 1 || got[0].File != "/b/libjpeg.dylib" || !strings.HasSuffix(got[0].Victim, "/libJPEG.dylib") {
		t.Errorf("overrides: %v", got)
	}
}

func TestTheSharedCacheListsWhatIsThere(t *testing.T) {
	const tcl, header, imageSize = "/System/Library/Frameworks/Tcl.framework/", 0x200, 32
	listed := []string{"/usr/lib/libSystem.B.dylib", "/usr/lib/libffi.dylib", "/usr/lib/libnew.1.2.dylib", "/usr/lib/swift/libswiftCore.dylib", tcl + "Versions/8.5/Tcl"}
	cache := append([]byte("dyld_v1  arm64e"), make([]byte, header+imageSize*len(listed)-15)...)
	for at, value := range map[int]int{0x10: header, 0x1c0: header, 0x1c4: len(listed)} {
		binary.LittleEndian.PutUint32(cache[at:], uint32(value))
	}
	for i, path := range listed {
		binary.LittleEndian.PutUint32(cache[header+i*imageSize+24:], uint32(len(cache)))
		cache = append(cache, path+"\x00"...)
	}
	for name, found := range map[string]bool{
		"@rpath/libffi.dylib": true, "@rpath/libffi.7.dylib": false, "/usr/lib/libffi.7.dylib": false, "@rpath/libffi.so": false, "/usr/lib/libfoo.dylib": false,
		"/usr/lib/libnew.dylib": true, "/usr/lib/libnew.1.dylib": true, "/usr/lib/libnew.1.2.3.dylib": true, "/usr/lib/libnew.12.dylib": false,
		"/usr/lib/swift/libswiftCore.dylib": true, "/usr/lib/swift/libswiftLater.dylib": false,
		tcl + "Tcl": true, tcl + "Versions/Current/Tcl": true, tcl + "Versions/8.5/Tcl": true, tcl + "Versions/8.6/Tcl": false,
	} {
		v := build(t, "macos 13.6 arm64", "exe /app needs="+name)
		testenv.WriteFile(t, v.HostPath("/System/Library/dyld/dyld_shared_cache_arm64e"), string(cache))
		if process := loader.Load(v, loader.Request{Program: "/app"}); (process.Faults == nil) != found {
			t.Errorf("%s: %s", name, outcome(process))
		}
	}
}

func TestEditedHeaders(t *testing.T) {
	// The fields of a 64-bit segment, counted from its name.
	const name, address, memorySize, protection = 0, 16, 24, 52
	field := func(segment string, at int, value string) func([]byte) []byte {
		return func(data []byte) []byte {
			copy(data[bytes.Index(data, []byte(segment+"\x00"))+at:], value)
			return data
		}
	}
	// A dylib_use_command has its flags where the name would start.
	use := func(flags byte) func([]byte) []byte {
		return func(data []byte) []byte {
			command := data[bytes.Index(data, []byte("FLAG/gone"))-24:]
			copy(command[8:], "\x1c\x00\x00\x00\x00\x18\x74\x1a")
			copy(command[24:], []byte{flags, 0, 0, 0})
			return data
		}
	}
	const weak, reexport = 1, 2
	for _, c := range []struct {
		system, library string
		edit            func([]byte) []byte
		want            string // in the reason for the fault; "" for none
	}{
		{"26.1", "", field("__DATA", name, "__DATA_CONST"), "SG_READ_ONLY"},
		{"26.1", "minos=15 sdk=15.5", field("__DATA", name, "__DATA_CONST"), ""},
		{"15.5", "sdk=16", field("__DATA", name, "__DATA_CONST"), "SG_READ_ONLY"},
		{"26.1", "", field("__DATA", protection, "\x07"), "not rw-"},
		{"15.5", "", field("__TEXT", protection, "\x07"), "not r-x"},
		{"15.5", "minos=10.9 sdk=10.14", field("__TEXT", protection, "\x07"), ""},
		{"15.3", "", field("__TEXT", protection, "\x07"), ""},
		{"15.5", "", field("__LINKEDIT", protection, "\x03"), "not r--"},
		{"15.5", "", field("__DATA", memorySize, "\x01\x00"), "filesize exceeds"},
		{"15.5", "", field("__DATA", address, "\x00\x20"), "overlap"},
		{"15.5", "", field("__TEXT", address, "\x00\x00\x10"), "out of order"},
		{"26.1", "", field("__LINKEDIT", name, "__DATA\x00\x00\x00\x00"), "duplicate segment"},
		{"14.5 arm64", "", func(data []byte) []byte { data[8] = 2; return data }, "arm64e"},
		{"15.5", "needs=FLAG/gone", use(weak), ""},
		{"15.5", "needs=FLAG/gone", use(weak | reexport), "/gone"},
	} {
		v := build(t, "macos "+c.system, "exe /app needs=/l\nlib /l "+c.library)
		rewrite(t, v, "/l", c.edit)
		got := ""
		for _, fault := range loader.Load(v, loader.Request{Program: "/app"}).Faults {
			got += fault.Need.Name + " " + fault.Step.Why
		}
		if !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%s %s: got %q, want %q", c.system, c.library, got, c.want)
		}
	}
}

func TestEditedLoadCommands(t *testing.T) {
	const loadDylib, idDylib, weakDylib, rpath, environment, uuid, note = 0xc, 0xd, 0x80000018, 0x8000001c, 0x27, 0x1b, 0x31
	for _, c := range []struct {
		system, machine string
		from, to        uint32 // the first command of one kind becomes another
		want            string
	}{
		{"macos 11.7", "exe /app needs=/l:f", loadDylib, weakDylib, "MissingLibrary(app l _f)"},
		{"macos 14.5", rpathApp + "rpath=DYLD_LIBRARY_PATH=/x:@executable_path/b,/a" + macCopies, rpath, environment, "/b/liba.dylib"},
		{"macos 10.6", rpathApp + "rpath=DYLD_LIBRARY_PATH=/b,/a" + macCopies, rpath, environment, "/a/liba.dylib"},
		{"macos 11.7", rpathApp + "flags=restrict rpath=DYLD_LIBRARY_PATH=/b,/a" + macCopies, rpath, environment, "/b/liba.dylib"},
		{"macos 14.5", "exe /app rpath=DYLD_INSERT_LIBRARIES=@loader_path/b/liba.dylib" + macCopies, rpath, environment, "/b/liba.dylib"},
		{"macos 15.4", "lib /app", loadDylib, note, "RefusedImage(app)"},
		{"macos 15.4", "lib /app minos=15 sdk=15.2", loadDylib, note, ""},
		{"macos 15.4", "lib /app", idDylib, note, "RefusedImage(app)"},
		{"macos 15.4", "lib /app", uuid, note, "RefusedImage(app)"},
		{"macos 15.3", "lib /app", uuid, note, ""},
	} {
		v := build(t, c.system, c.machine)
		rewrite(t, v, "/app", func(data []byte) []byte {
			at := 32
			for binary.LittleEndian.Uint32(data[at:]) != c.from {
				at += int(binary.LittleEndian.Uint32(data[at+4:]))
			}
			binary.LittleEndian.PutUint32(data[at:], c.to)
			return data
		})
		if got := outcome(loader.Load(v, loader.Request{Program: "/app"})); got != c.want {
			t.Errorf("%s, %s: got %q, want %q", c.system, c.machine, got, c.want)
		}
	}
}

func TestAStandInHostHasNoRestrictionsAndAnySymbol(t *testing.T) {
	for system, preload := range map[string]string{"linux": "LD_PRELOAD", "macos": "DYLD_INSERT_LIBRARIES"} {
		request := loader.Request{Program: "/usr/bin/sudo", Env: environment(preload + "=/l:/gone"), StandIn: true}
		if got := outcome(loader.Load(build(t, system, "lib /l undefined=f"), request)); got != "/l MissingLibrary(sudo gone)" {
			t.Errorf("%s: %s", system, got)
		}
	}
}

func TestChoosingASlice(t *testing.T) {
	v := build(t, "macos 14.5 arm64", "exe /app arch=universal needs=/l\nlib /l\nexe /native")
	for program, want := range map[string]string{"/app": "MissingLibrary(app l)", "/native": "WrongProgram(native)"} {
		if got := outcome(loader.Load(v, loader.Request{Program: program, Arch: platform.AMD64})); got != want {
			t.Errorf("%s: %s", program, got)
		}
	}
}
