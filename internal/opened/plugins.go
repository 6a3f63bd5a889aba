package opened

// This file finds the plugins that nobody has declared: those beside a program, and those that its command line or a variable names.

import (
	"path"
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/layout"
	"ldlens/internal/loader"
	"ldlens/internal/machine"
	"ldlens/internal/object"
	"ldlens/internal/platform"
	"ldlens/internal/script"
)

// maxPlugins bounds the plugins of one launch that are known only by their place.
const maxPlugins = 64

// pluginOptions name a library that a program is to open.
var pluginOptions = []string{"--plugin", "-plugin", "--load", "--load-plugin", "--loadmodule", "--module", "-fplugin"}

// computedPlugin returns a library as a file opens it that works out its name.
func computedPlugin(view *machine.View, caller *object.File, name string) loader.Plugin {
	return loader.Plugin{Name: name, Lazy: computedFlags(caller.DlopenCalls(view))&rtldNow == 0, Caller: caller.Path}
}

// pluginsBeside returns the libraries in the plugin folders of a program that opens names which it works out.
func pluginsBeside(view *machine.View, program, caller *object.File) (libraries []Library) {
	folder := path.Dir(program.Path)
	parents := []string{folder}
	if top := path.Dir(folder); machine.IsInstallation(top) && (layout.Programs.Has(path.Base(folder)) || path.Base(folder) == "MacOS") {
		own := top + "/lib/" + path.Base(program.Path)
		parents = append(parents, own)
		if top != "/usr/local" && path.Base(top) != ".local" { // many programs share those
			parents = append(parents, top, top+"/lib")
		}
	}
	var near, remote []string
	for _, parent := range parents {
		near = append(near, pluginFiles(view, parent, 1)...)
	}
	// A game keeps them below the folder of each of its variants, as in base/addons/tool/bin.
	if machine.IsInstallation(folder) && !layout.Programs.Has(path.Base(folder)) {
		const levels = 2
		for _, entry := range view.List(folder) {
			if entry.Kind == machine.Folder && len(remote) < maxPlugins {
				remote = append(remote, pluginFiles(view, path.Join(folder, entry.Name), levels)...)
			}
		}
	}
	files := slices.Concat(near, remote)
	files = files[:min(len(files), maxPlugins)]
	// A library that a plugin links is no plugin itself.
	var linked []string
	for _, file := range files {
		if binary, err := object.Open(view, file); err == nil {
			for _, need := range binary.Slices[0].Needs {
				linked = append(linked, stem(need.Name))
			}
		}
	}
	for i, file := range files {
		library := Library{Plugin: computedPlugin(view, caller, file), Need: Guessed}
		if i >= len(near) {
			library.Need = Remote
		}
		if !slices.Contains(linked, stem(file)) {
			libraries = append(libraries, library)
		}
	}
	return libraries
}

// pluginFiles returns the libraries in a folder's plugin folders.
func pluginFiles(view *machine.View, parent string, levels int) (files []string) {
	for _, name := range layout.Plugins {
		files = append(files, librariesIn(view, path.Join(parent, name), levels)...)
	}
	return files
}

// librariesIn returns the libraries of a folder, and of its folders some levels down.
func librariesIn(view *machine.View, folder string, levels int) (files []string) {
	for _, entry := range view.List(folder) {
		switch {
		case len(files) >= maxPlugins:
			return files
		case platform.IsLibraryName(entry.Name):
			files = append(files, path.Join(folder, entry.Name))
		case entry.Kind == machine.Folder && levels > 0 && !layout.NamesPlatform(entry.Name):
			files = append(files, librariesIn(view, path.Join(folder, entry.Name), levels-1)...)
		}
	}
	return files
}

// pluginArguments returns the libraries that a program which can open one is given as arguments.
// A tool of the system's may only read the file, so there an option, or a folder named after the program, must show that it is a plugin.
func (p Program) pluginArguments(program *object.File) (libraries []Library) {
	for i, word := range p.Words[1:] {
		text, known := word.Text()
		option := p.Words[i].Value.String()
		if name, value, isJoined := strings.Cut(text, "="); isJoined {
			option, text = name, value
		}
		if !known || !namesLibrary(text) || !program.Uses(p.View, "dlopen") {
			continue
		}
		file := p.file(text)
		isMarked := slices.Contains(pluginOptions, option) || path.Base(path.Dir(file)) == path.Base(program.Path)
		if p.View.Stat(file).IsFile() && (isMarked || Computes(p.View, program) && !p.runsCode()) {
			libraries = append(libraries, Library{Plugin: computedPlugin(p.View, program, file), Span: word.Span, Need: Optional})
		}
	}
	return libraries
}

// namesLibrary reports whether a path is that of a library, or of a framework's.
func namesLibrary(name string) bool {
	return platform.IsLibraryName(path.Base(name)) || path.Base(path.Dir(name)) == path.Base(name)+".framework"
}

// pluginVariables returns the libraries that are listed in the variables whose names a file holds. That file may be nil.
func (p Program) pluginVariables(opener *object.File) (libraries []Library) {
	if opener == nil || !opener.Uses(p.View, "getenv", "secure_getenv") {
		return nil
	}
	for name, variable := range p.Env.All() {
		if variable.By == nil || env.About(name).Role != env.Other || !platform.IsLibraryName(path.Base(variable.Value.String())) {
			continue
		}
		for _, entry := range p.entries(name) {
			text, known := entry.Known()
			if file := p.file(text); known && p.View.Stat(file).IsFile() && opener.HasConstant(p.View, name) {
				libraries = append(libraries, Library{Plugin: computedPlugin(p.View, opener, file), Span: entry.Span(), Need: Optional})
			}
		}
	}
	return libraries
}

// runsCode reports whether the program is given a script, so that its further arguments are that script's.
func (p Program) runsCode() bool {
	return slices.ContainsFunc(p.Words[1:], func(word script.Word) bool {
		return slices.Contains([]string{"-c", "-m", "-e", "-jar", "-cp"}, word.Value.String()) ||
			slices.Contains([]string{".py", ".js", ".rb", ".pl", ".lua", ".sh", ".java"}, path.Ext(word.Value.String()))
	}) || strings.HasPrefix(p.View.Head(p.file(p.Words[1].Value.String())), "#!")
}
