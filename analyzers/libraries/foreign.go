package libraries

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"ldlens/analyzers/rpaths"
	"ldlens/internal/analysis"
	"ldlens/internal/diagnose/rpath"
	"ldlens/internal/launch"
	"ldlens/internal/loader"
	"ldlens/internal/machine"
	"ldlens/internal/object"
)

// skipForeign reports whether the binary was built for another machine, as in a
// cross build or a package that ships builds for every platform, and says so once.
func (l *load) skipForeign() bool {
	i := slices.IndexFunc(l.process.Faults, func(fault *loader.Fault) bool { return fault.Kind == loader.WrongProgram })
	if i < 0 {
		return rpath.System(l.program().File) != l.view.OS || l.hasOtherLibc()
	}
	if l.isInstalled() {
		return false
	}
	why := l.process.Faults[i].Detail
	l.pass.ReportLaunch(l.Launch, analysis.Diagnostic{
		Rule: refusedRule, Severity: analysis.Info, Keys: []analysis.Key{{Kind: analysis.KeySystem, Name: why}},
		Message: fmt.Sprintf("not checked: %s %s; name its target with --os and --arch", l.subject, why),
	})
	return true
}

// hasOtherLibc reports whether an ELF file is for a BSD, for Android, or for musl on a glibc system.
func (l *load) hasOtherLibc() bool {
	const systemV, gnu = 0, 3
	if abi := l.program().File.OSABI; abi != systemV && abi != gnu {
		return true
	}
	if !l.process.Standalone {
		return false
	}
	if l.process.Model == loader.Musl {
		shell := loader.Closure(l.view, loader.Request{Program: standIn})
		return shell != nil && shell.Model != loader.Musl
	}
	return slices.ContainsFunc(l.program().Needs, func(need *loader.Need) bool {
		return need.Outcome == loader.Missing && strings.HasPrefix(need.Name, "libc.so")
	})
}

// isUnpacked reports whether the binary is in conda's cache of packages, from where nothing runs.
func (l *load) isUnpacked() bool {
	cache, rest, found := strings.Cut(l.program().File.Path, "/pkgs/")
	for folder := path.Dir(rest); found && folder != "."; folder = path.Dir(folder) {
		if l.view.Stat(cache + "/pkgs/" + folder + "/info/index.json").IsFile() {
			return true
		}
	}
	return false
}

// platformWords in a path mark it as one of several builds.
var platformWords = []string{"arm", "aarch", "x86", "x64", "amd64", "386", "ppc", "riscv", "s390", "mips", "linux", "darwin", "mac", "osx", "ios", "sysroot", "rootfs", "test"}

func namesPlatform(name string) bool {
	return slices.ContainsFunc(platformWords, func(word string) bool { return strings.Contains(strings.ToLower(name), word) })
}

// isInstalled reports whether a program has been put where this machine's programs go.
func (l *load) isInstalled() bool {
	folder := path.Dir(l.Path)
	switch {
	case l.process.Standalone:
		return false
	case launch.Find(l.view, l.Scene, l.Env, l.subject).Path == l.Path:
		return true
	case rpath.System(l.program().File) != l.view.OS, rpaths.InBuildFolder(folder), machine.BelongsToSystem(folder):
		return false
	}
	return path.Base(folder) == "MacOS" || path.Base(folder) == "bin" && !namesPlatform(folder)
}

// checkExtension reports a Python module that is not for the processor of its environment's interpreter.
func (c *checker) checkExtension(started *launch.Launch) {
	file := started.Process.Images[0].File
	prefix, _, installed := strings.Cut(file.Path, "/lib/python")
	if name := path.Base(file.Path); !installed || !strings.Contains(name, ".cpython-") && !strings.Contains(name, ".abi3.") {
		return
	}
	python := loader.Closure(c.view, loader.Request{Program: prefix + "/bin/python3"})
	module, _ := object.Open(c.view, file.Path)
	if python == nil {
		return
	}
	host := python.Images[0].File
	// A wheel may hold a module for each platform, with the platform in its name.
	named := file.Format == object.ELF && !strings.Contains(file.Path, ".abi3.")
	if host.Format == file.Format && module.Slice(host.Arch) == nil && !named {
		c.pass.ReportLaunch(started, analysis.Diagnostic{
			Rule: unusableRule, Severity: analysis.Warning, Keys: []analysis.Key{analysis.PathKey(file.Path)},
			Message: fmt.Sprintf("%s will not load: it is %s, and %s/bin/python3 runs as %s", path.Base(file.Path), file.Arch, prefix, host.Arch),
		})
	}
}
