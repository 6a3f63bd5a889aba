// Package cgo is the front end for the #cgo LDFLAGS lines of a Go module.
//
// Invariant: a scan opens a .go file only if it is part of a built program that
// needs some library beyond the system's. It starts from go.mod and the programs.
package cgo

import (
	"cmp"
	"debug/buildinfo"
	"path"
	"slices"
	"strings"

	"ldlens/internal/machine"
	"ldlens/internal/object"
	"ldlens/internal/script"
	"ldlens/internal/script/linkage"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

// The formats are a module's go.mod, and one of its files.
var (
	Module = &script.Format{Name: "Go module", Patterns: []string{"go.mod"}, Comment: "//", Run: runModule}
	File   = &script.Format{Name: "Go", Patterns: []string{"*.go"}, OnRequest: true, Comment: "//", Run: runFile}
)

type module struct {
	*script.Evaluator
	Sources
	only *source.File // if it is not nil, programs that lack this file are left out
}

func runModule(e *script.Evaluator, file *source.File) {
	(&module{e, SourcesAt(e.View, path.Dir(file.Path)), nil}).traceAll()
}

func runFile(e *script.Evaluator, file *source.File) {
	if headerOf(file).directives == nil {
		return
	}
	// Tags of the user's own may let the file into a build.
	take(e, &linkage.Output{LinkedAt: map[string]source.Span{}}, file, tagsFor(e.View))
	(&module{e, SourcesAt(e.View, path.Dir(file.Path)), file}).traceAll()
}

// traceAll finds the module's programs where go build and go install usually leave them.
func (m *module) traceAll() {
	if m.Module == "" {
		return
	}
	commands := m.View.Glob(machine.EscapeGlob(m.Folder) + "/cmd/*")
	for _, folder := range slices.Concat([]string{m.Folder, m.Folder + "/bin", m.Folder + "/build", m.Folder + "/dist", m.Folder + "/out"}, commands) {
		for _, name := range m.View.List(folder) {
			if name.Kind == machine.File && slices.Contains([]string{"", ".so", ".dylib"}, path.Ext(name.Name)) {
				m.trace(folder+"/"+name.Name, false)
			}
		}
	}
	workspace, _, _ := strings.Cut(m.Env.Likely("GOPATH"), ":")
	installed := cmp.Or(m.Env.Likely("GOBIN"), cmp.Or(workspace, m.Env.Likely("HOME")+"/go")+"/bin")
	for _, command := range append(commands, m.Module) {
		m.trace(installed+"/"+path.Base(command), true)
	}
}

// runtimeLibraries are those that Go's own packages link.
var runtimeLibraries = []string{"libc", "libpthread", "libresolv", "libdl", "libm", "libSystem", "CoreFoundation", "Security"}

// programs gives what the go command wrote into a binary that needs more than those, or nil.
var programs = machine.NewMemo(func(view *machine.View, name string) *buildinfo.BuildInfo {
	isOther := func(need object.Dependency) bool {
		stem, _, _ := strings.Cut(path.Base(need.Name), ".")
		return !slices.Contains(runtimeLibraries, stem)
	}
	binary, err := object.Open(view, name)
	if err != nil || !slices.ContainsFunc(binary.Slices[0].Needs, isOther) {
		return nil
	}
	reader, err := view.Open(view.Stat(name))
	if err != nil {
		return nil
	}
	defer reader.Close()
	info, _ := buildinfo.Read(reader) // it is nil for a program in another language
	return info
})

// trace hands over a binary with the flags of all its packages, if this module made it.
func (m *module) trace(binary string, installed bool) {
	if !m.View.Stat(binary).Executable() && path.Ext(binary) == "" {
		return
	}
	info := programs.Get(m.View, binary)
	if info == nil {
		return
	}
	set := tagsFor(m.View)
	for _, setting := range info.Settings {
		if setting.Key == "-tags" {
			set = append(set, strings.Split(setting.Value, ",")...)
		}
	}
	main := info.Path
	if main == "command-line-arguments" && !installed {
		main = m.Module // it was built from files, as by go build main.go
	}
	hasNoFlags := func(file *source.File) bool { return headerOf(file).directives == nil }
	files := slices.DeleteFunc(slices.Collect(m.files(m.folderOf(main), set)), hasNoFlags)
	if len(files) == 0 || m.only != nil && !slices.Contains(files, m.only) {
		return
	}
	// The go command refuses @loader_path, and runs tests from a temporary folder, where $ORIGIN is of no use.
	output := &linkage.Output{Absolute: true, LinkedAt: map[string]source.Span{}}
	for _, file := range files {
		m.Trace.Own(file)
		take(m.Evaluator, output, file, set)
	}
	if output.Span.Valid() {
		output.Add = func(folder string) []source.Edit { return m.addRpath(output.Linking(folder), folder) }
		output.Record(m.Evaluator, installed, binary)
	}
}

// take gives an output the flags of a file's directives.
func take(e *script.Evaluator, output *linkage.Output, file *source.File, set tags) {
	h, outer := headerOf(file), e.Conditional
	defer func() { e.Conditional = outer }()
	e.Conditional = !set.admit(path.Base(file.Path)) || !set.satisfy(h.constraint)
	for _, d := range h.directives {
		if !set.satisfy(d.constraint) {
			continue
		}
		earlier := len(output.Folders)
		output.Span = d.span
		output.Take(e, path.Dir(file.Path), d.words())
		for _, folder := range output.Folders[earlier:] {
			output.LinkedAt[folder] = d.span
		}
	}
}

// addRpath adds a folder at the end of a directive.
func (m *module) addRpath(directive source.Span, folder string) []source.Edit {
	prefix := ""
	if machine.Within(folder, m.Folder) {
		here := path.Dir(directive.Path())
		for prefix = "${SRCDIR}"; !machine.Within(folder, here); here = path.Dir(here) {
			prefix += "/.."
		}
		folder = strings.TrimPrefix(folder, here)
	}
	if !scan.Plain(folder) {
		return nil
	}
	return directive.After().Replace(" -Wl,-rpath," + prefix + folder)
}
