package explain

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"ldlens/internal/diagnose"
	"ldlens/internal/loader"
	"ldlens/internal/machine"
	"ldlens/internal/object"
	"ldlens/internal/packages"
	"ldlens/internal/platform"
	"ldlens/internal/toolkit"
)

// This file words a failed load that does not happen here, from the log's text and the copies of its library.

// unloadable says why a plugin does not load here, for a log that gives no reason, or returns "".
func (e *explainer) unloadable(plugin string) string {
	if message := e.flaw(failure{library: plugin}, plugin); message != "" || e.binary(plugin) == nil {
		return message
	}
	if causes := diagnose.Binary(e.view, e.request(plugin)).Causes; len(causes) > 0 {
		return e.word(causes[0])
	}
	return ""
}

func (e *explainer) request(program string) loader.Request {
	return loader.Request{Program: program, Dir: cmp.Or(e.folders...), Env: e.env}
}

func (e *explainer) word(cause diagnose.Cause) string {
	cause = cause.WithPackage(e.view, e.env, false)
	e.Related = append(e.Related, cause.Evidence...)
	return cause.Message()
}

// copies returns the copies of a failure's library that would serve, the best first.
func (e *explainer) copies(f failure) []string {
	wanted := diagnose.Wanted{Name: f.library, Home: e.env.Likely("HOME"), Symbol: f.symbol, Version: f.version}
	requester := e.file(cmp.Or(f.requester, f.program))
	for _, file := range append([]string{requester, f.library}, e.named(path.Base(f.library))...) {
		if path.IsAbs(file) {
			wanted.Near = append(wanted.Near, path.Dir(file))
		}
	}
	wanted.Near, wanted.For = slices.Concat(wanted.Near, e.libraryPath(), e.pythonLibraryFolders()), e.binary(requester)
	return diagnose.Copies(e.view, wanted)
}

func (e *explainer) libraryPath() []string {
	return slices.DeleteFunc(strings.Split(e.env.Likely(e.view.System().LibraryPath), ":"), func(folder string) bool { return !path.IsAbs(folder) })
}

// missing explains a library that was not found.
func (e *explainer) missing(f failure) string {
	if message := e.cause(f); message != "" {
		return message
	}
	if message := e.flaw(f, f.library); path.IsAbs(f.library) && message != "" {
		return message // glibc says of a file for another processor that it is absent
	}
	copies, name := e.copies(f), f.library
	if e.otherMachine != "" {
		return name + " is not installed where the program ran, or its folder is not searched there: " + e.whereFrom(name, e.file(f.requester))
	}
	if strings.Contains(name, "/") && e.view.OS == platform.Linux && !slices.Contains(copies, name) {
		if len(copies) > 0 {
			e.note("a file of that name is %s", copies[0])
		}
		if !path.IsAbs(name) {
			return name + " is opened by a relative path, so it is looked for only from the working folder of the failing run"
		}
		return name + " is opened by its path, and is not there"
	}
	if len(copies) == 0 {
		other := diagnose.OtherVersion(e.view, nil, loader.Tail(name), append(e.libraryPath(), e.systemFolders()...))
		return name + " is not in any usual place on this machine: " + cmp.Or(other, e.whereFrom(name, e.file(f.requester)))
	}
	folder := path.Dir(copies[0])
	switch {
	case copies[0] == name:
		return name + " exists now: it was made after the error, or the log is from another machine or a container"
	case slices.Contains(e.libraryPath(), folder):
		return fmt.Sprintf("%s is in %s, which is searched now: the failing run had another environment, as under sudo, cron, a service or an editor", name, folder)
	case slices.Contains(loader.ConfiguredFolders(e.view), folder) && !machine.BelongsToSystem(folder):
		e.run("sudo", "ldconfig")
		return fmt.Sprintf("%s is in %s, which is searched only through ld.so.cache, and that may be out of date", name, folder)
	case machine.BelongsToSystem(folder) && toolkit.Plain(e.view, e.env, name).Path != "":
		return fmt.Sprintf("%s is in %s now: it was installed after the error, or the log is from another machine or a container", name, folder)
	}
	e.prepend(e.view.System().FallbackPath, folder)
	return fmt.Sprintf("%s is in %s, which is not searched", name, folder)
}

// whereFrom says how to get a library that is not installed. The user is the file that needs it, or "".
func (e *explainer) whereFrom(name, user string) string {
	leaf := path.Base(name)
	switch which := toolkit.ToolkitsWith(leaf); {
	case toolkit.IsDriverLibrary(name):
		return "it comes with NVIDIA's driver, not with a toolkit; install the driver, or give the container the GPU (docker run --gpus all)"
	case strings.HasPrefix(leaf, "libcudnn"):
		return fmt.Sprintf("it is part of cuDNN %d, which is installed apart from the toolkit", toolkit.NameVersion(leaf)[0])
	case which != "":
		return "it is part of " + which + "; install that, or a build of the program for a toolkit that is there. A link to another version does not work"
	}
	if e.otherMachine == "" {
		answer := packages.For(e.view, packages.Query{Library: leaf, User: user, Env: e.env})
		if answer.Command != "" {
			e.Commands = append(e.Commands, answer.Command)
		}
		if answer.Clause != "" {
			return answer.Clause
		}
	}
	return "install the package that has it. If it is in an unusual place, the files here cannot settle where"
}

// unusable explains a file that the loader found and could not read.
func (e *explainer) unusable(f failure, complaint string) string {
	if message := e.cause(f); message != "" {
		return message
	}
	files := []string{e.file(f.library)}
	if !strings.Contains(f.library, "/") {
		files = e.anywhere(f.library)
	}
	for _, file := range files {
		if message := e.flaw(f, file); message != "" {
			return message
		}
	}
	if binary := e.binary(f.library); binary != nil {
		return fmt.Sprintf("%s was refused (%s), though it is a sound %s library: the program that loads it has another architecture; use one for both", f.library, complaint, binary.Arch)
	}
	return fmt.Sprintf("%s was refused (%s), so it is damaged, or for another system or architecture; "+unsettled+"no such file is here", f.library, complaint)
}

// flaw says why a file that is here can never be loaded, or returns "".
func (e *explainer) flaw(f failure, file string) string {
	why := object.WhyNotBinary(e.view, file)
	if binary := e.binary(file); binary != nil && binary.Format != e.view.System().Format {
		why = "is built for " + binary.Format.System().Name
	} else if binary != nil && binary.Arch != e.view.Arch {
		why = fmt.Sprintf("is built for %s, not %s", binary.Arch, e.view.Arch)
	}
	if why == "" || !e.view.Lstat(file).Exists() {
		return ""
	}
	if copies := e.copies(f); len(copies) > 0 {
		return fmt.Sprintf("%s %s; a usable copy is %s", file, why, copies[0])
	}
	return fmt.Sprintf("%s %s: replace it with a build for this machine", file, why)
}

// symbolFamilies say what a missing symbol or version means by its name alone.
var symbolFamilies = []struct{ prefixes, advice string }{
	{"GLIBC_", "it was built for a newer glibc; get a build for an older system, or build it where it runs. Do not put another libc on the library path"},
	{"_ZN3c10 _ZNK3c10 _ZN2at _ZNK2at _ZN5torch _ZN6caffe2", "it was built against another PyTorch; reinstall it for the one that is installed"},
	{"Py _Py", "it was built for another version of Python; reinstall it with the interpreter that imports it"},
	{"GLIBCXX_ CXXABI_", "it was built with a newer GCC; install a newer libstdc++, or build it where it runs"},
	{"GFORTRAN_", "it was built with a newer gfortran; install a newer libgfortran"},
}

func familyAdvice(f failure) string {
	for _, family := range symbolFamilies {
		for prefix := range strings.FieldsSeq(family.prefixes) {
			if strings.HasPrefix(f.symbol, prefix) || strings.HasPrefix(f.symbol, "_"+prefix) || strings.HasPrefix(f.version, prefix) {
				return family.advice
			}
		}
	}
	return ""
}

// lacking explains a missing symbol or symbol version.
func (e *explainer) lacking(f failure) string {
	if message := e.cause(f); message != "" {
		return message
	}
	if cause, found := e.unbound(f); found {
		return e.word(cause)
	}
	what := cmp.Or(diagnose.Demangle(f.symbol), "version "+f.version)
	var copies []string
	lack := "and no loaded library has it"
	if f.library != "" {
		copies, lack = e.copies(f), "which "+f.library+" lacks"
	}
	if slices.ContainsFunc(copies, func(file string) bool {
		return path.IsAbs(f.library) && e.view.RealPath(file) == e.view.RealPath(f.library)
	}) {
		e.otherMachine = fmt.Sprintf("here, %s has %s", f.library, what)
	}
	if len(copies) > 0 && e.otherMachine == "" && !strings.HasPrefix(f.version, "GLIBC_") {
		e.prepend(e.view.System().LibraryPath, path.Dir(copies[0]))
		return fmt.Sprintf("%s lacks %s and was loaded in place of %s, which has it", f.library, what, copies[0])
	}
	advice := cmp.Or(e.supplier(f), familyAdvice(f), unsettled+"most often an older copy of a library came first, or it was linked without a library that it uses")
	return fmt.Sprintf("%s needs %s, %s: %s", cmp.Or(f.requester, "the program"), what, lack, advice)
}

// unbound asks diagnose about a symbol that a plugin expects of whatever opens it.
func (e *explainer) unbound(f failure) (diagnose.Cause, bool) {
	plugin := e.file(f.requester)
	if f.symbol == "" || e.binary(plugin) == nil {
		return diagnose.Cause{}, false
	}
	return diagnose.Unbound(e.view, e.request(plugin), f.symbol, e.hostOf(f))
}

// hostOf returns the program that the log names, or else the first of the project's that keeps the symbol to itself, or "".
func (e *explainer) hostOf(f failure) string {
	if named := e.file(f.program); named != "" {
		return named
	}
	for _, entry := range e.programs() {
		if _, hides := e.binary(entry.Path).Unexported(e.view, f.symbol); hides {
			return entry.Path
		}
	}
	return ""
}

// supplier names a copy of one of the requester's libraries that has the symbol, or returns "".
func (e *explainer) supplier(f failure) string {
	requester := e.binary(e.file(f.requester))
	if requester == nil || f.library != "" {
		return ""
	}
	const mostTried = 50
	for _, need := range requester.Needs[:min(len(requester.Needs), mostTried)] {
		f.library = need.Name
		if copies := e.copies(f); len(copies) > 0 {
			return copies[0] + " has it, so the failing run loaded another copy of that library"
		}
	}
	return ""
}
