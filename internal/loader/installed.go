package loader

import (
	"errors"
	"io/fs"
	"slices"
	"strings"

	"ldlens/internal/machine"
	"ldlens/internal/platform"
)

// This file answers those who look for a library by its short name, such as "z", and take any version of it.

// HoldsAny reports whether the folders of a pattern have any file that could be taken for a short name.
func HoldsAny(v *machine.View, folders, name string) bool {
	name = machine.EscapeGlob(name)
	return v.Glob(folders+"/lib"+name+".*") != nil || v.OS == platform.MacOS && v.Glob(folders+"/"+name+".*") != nil
}

// SystemMayHave reports whether the system's own folders or its cache may have a library of a short name, for a program.
func SystemMayHave(v *machine.View, program, name string) bool {
	return IsPartOfMusl("lib"+name+".so") || shortNames.Get(v, shortName{program, name})
}

type shortName struct{ program, name string }

var shortNames = machine.NewMemo(func(v *machine.View, key shortName) bool {
	folders := []string{"/usr/lib", "/usr/local/lib", "/lib", "/lib64", "/usr/lib64", "/usr/local/lib64", "/usr/lib/*-linux-*", "/usr/lib/gcc/*/*"}
	if v.OS == platform.MacOS {
		folders = []string{"/usr/lib", "/usr/local/lib", "/Library/Frameworks", "/System/Library/Frameworks"}
	}
	if slices.ContainsFunc(folders, func(folder string) bool { return HoldsAny(v, folder, key.name) }) {
		return true
	}
	if v.OS != platform.MacOS {
		return mayBeCached(v, "lib"+key.name+".")
	}
	// The shared cache has the libraries that are not on disk. A name with a capital is taken for one of its frameworks.
	process := Closure(v, Request{Program: key.program, Dir: "/", Plugins: []Plugin{{Name: "lib" + key.name + ".dylib"}}})
	return key.name != strings.ToLower(key.name) || process == nil || process.Faults == nil
})

// mayBeCached reports whether ld.so.cache may list a library whose name starts with some text, for any processor.
func mayBeCached(v *machine.View, start string) (listed bool) {
	file, err := v.Text("/etc/ld.so.cache")
	if err != nil {
		return !errors.Is(err, fs.ErrNotExist)
	}
	parseCache(file.Text, func(entry cacheEntry) { listed = listed || strings.HasPrefix(entry.name, start) })
	return listed
}
