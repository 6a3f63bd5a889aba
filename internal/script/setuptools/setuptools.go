// Package setuptools tells how the extension modules that a setup.py describes are linked.
// It is no format of its own: the file is also a Python program, whose front end calls it.
package setuptools

import (
	"path"
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/layout"
	"ldlens/internal/machine"
	"ldlens/internal/python"
	"ldlens/internal/script"
	"ldlens/internal/script/linkage"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

// extensions are the functions that describe a module, and take the arguments of setuptools' own.
var extensions = []string{"Extension", "Pybind11Extension", "CppExtension", "CUDAExtension"}

const rpathKeyword = "runtime_library_dirs"

// Note records the facts about a setup.py's modules. Prefixes are the environments in which they may have been installed.
func Note(e *script.Evaluator, file *source.File, prefixes []string) {
	folder := path.Dir(file.Path)
	defer func(outer bool) { e.Conditional = outer }(e.Conditional)
	for _, call := range python.Calls(e.View, file, extensions...) {
		e.Conditional = call.Nested
		output := link(e, call, folder)
		module := moduleOf(call)
		if module == "" {
			continue
		}
		find := func(patterns ...string) (files []string) {
			for _, pattern := range patterns {
				stem := pattern + "/" + machine.EscapeGlob(module)
				files = slices.Concat(files, e.View.Glob(stem+".*.so"), e.View.Glob(stem+".so"))
			}
			return files
		}
		top := machine.EscapeGlob(folder)
		usable := find(top, top+"/src", top+"/python")
		output.Record(e, false, usable...)
		for _, prefix := range prefixes {
			installed := find(machine.EscapeGlob(prefix) + "/lib/python*/site-packages")
			output.Record(e, true, installed...)
			usable = append(usable, installed...)
		}
		// The copy in build is on its way elsewhere, and an entry with $ORIGIN is meant for there.
		if len(usable) == 0 && !slices.ContainsFunc(output.Rpaths, isRelative) {
			output.Record(e, false, find(top+"/build/lib.*")...)
		}
	}
}

func isRelative(entry *linkage.Entry) bool { return !path.IsAbs(entry.Value.String()) }

// moduleOf returns the path of a call's module below the top of the packages, without its ending. It is "" if unknown.
func moduleOf(call python.Call) string {
	name := call.Named["name"].Items
	if len(call.Positional) > 0 {
		name = call.Positional[0]
	}
	dotted, _ := env.Join(name, " ").Known()
	return strings.ReplaceAll(dotted, ".", "/")
}

func link(e *script.Evaluator, call python.Call, folder string) *linkage.Output {
	// A library of another package, such as PyTorch's, is loaded when that package is imported.
	output := &linkage.Output{Span: call.Callee, Open: call.Spread, Supplied: layout.Packages.In}
	searched, rpaths := call.Named["library_dirs"], call.Named[rpathKeyword]
	if searched.Span.Valid() {
		output.Span = searched.Span
		output.WhyNone = "library_dirs is only for the linker, and the module has no " + rpathKeyword
	}
	output.TakeFolders(folder, searched.Items)
	for _, item := range rpaths.Items {
		for _, entry := range linkage.Split(item, e.View.OS) {
			output.Rpaths = append(output.Rpaths, linkage.NewEntry(e, entry, rpaths.Span))
		}
	}
	output.Take(e, folder, call.Named["extra_link_args"].Items)
	output.Add = func(entry string) []source.Edit { return addRpath(call, entry) }
	return output
}

func addRpath(call python.Call, entry string) []source.Edit {
	given, quoted := call.Named[rpathKeyword].Span, `"`+entry+`"`
	c := scan.Over(given)
	switch {
	case !linkage.IsPlain(entry), !given.Valid() && call.Spread:
		return nil
	case !given.Valid():
		return linkage.AddItem(call.Last, rpathKeyword+"=["+quoted+"]")
	case given.Text() == "[]", given.Text() == "None":
		return given.Replace("[" + quoted + "]")
	case c.Name().End == given.End:
		return given.After().Replace(" + [" + quoted + "]")
	case strings.HasPrefix(given.Text(), "[") && !slices.ContainsFunc(call.Named[rpathKeyword].Items, env.Value.Blank):
		return given.Slice(1, 1).Replace(quoted + ", ")
	}
	return nil
}
