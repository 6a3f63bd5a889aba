// Package opened finds the libraries that a program opens once it runs: those that its
// code or its notes name, its plugins, Qt's platform plugin, Mesa's driver, JNI libraries,
// Node addons, and the extensions of Ruby and Perl.
//
// Invariant: it only says what is asked for, and how much hangs on it. Package loader
// tries each request, and package diagnose decides whether a failure is a fault.
package opened

import (
	"path"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/loader"
	"ldlens/internal/machine"
	"ldlens/internal/script"
	"ldlens/internal/source"
)

// A Program is a launch of a binary.
type Program struct {
	View *machine.View
	*script.Command
	Path string // as it was found
	// Sets reports whether the code that it runs sets a variable by itself.
	Sets func(name string) bool
}

// A Library is one request.
type Library struct {
	loader.Plugin
	// Span is the text that asks for it, if any does.
	Span source.Span
	Need Need
	// Group is the same for requests of which any one will do; "" for one that stands alone.
	Group string
}

// A Need says how much the program depends on a library.
type Need uint8

// The needs.
const (
	Required Need = iota // the program cannot go on without it
	Likely               // an ordinary run opens it
	Optional             // the program may do without it, so it counts only if it is here
	Guessed              // nothing shows that it is opened but its place
	Remote               // it may be another program's, and counts only if a search path hides what it needs
	Runtime              // it is the program's own runtime, and is opened only for the sake of the others
)

// A Search is one that a product makes by itself, and that finds nothing.
type Search struct {
	Name    string // of the file, with the folder that the product joins to each entry, if there is one
	What    string // the file, for people: "Qt's platform plugin libqxcb.so"
	Setting string // what the user can list folders in
	// IsVariable means that Setting is a variable of the environment.
	IsVariable bool
	Entries    []env.Entry // of Setting
	Folders    []string    // all that were searched
	Defaults   []string    // those that are searched unless Setting is given
	Span       source.Span // the text that asks for it, if any does
	Remark     string      // more evidence, or ""
	// IsOptional means that the program may never make the search, so that it counts only if the file is here.
	IsOptional bool
}

// runtimes are the programs that run a language, and open the native libraries which its code names.
var runtimes = map[string]func(Program) ([]Library, []Search){
	"java": Program.java, "ruby": Program.ruby, "perl": Program.perl,
	"node": Program.node, "nodejs": Program.node, "electron": Program.node, "Electron": Program.node,
}

// ByCode returns the libraries that the code which a runtime is given opens, in order, and those that it looks for in vain.
func (p Program) ByCode() ([]Library, []Search) {
	if libraries := runtimes[strings.TrimRight(path.Base(p.Path), "0123456789.")]; libraries != nil {
		return libraries(p)
	}
	return nil, nil
}

// file returns the full path of a file that the launch names, or "" if that is not known or the script changes it first.
func (p Program) file(name string) string {
	if !path.IsAbs(name) && p.Dir == "" {
		return ""
	}
	full := path.Clean(machine.Join(p.Dir, name))
	if p.Effects.Touches(full) {
		return ""
	}
	return full
}

// folders returns the folders of a search path, and whether all are known. An empty entry is the working folder.
func (p Program) folders(entries []env.Entry) (folders []string, allKnown bool) {
	for _, entry := range entries {
		text, known := entry.Known()
		folder := p.file(text)
		if !known || folder == "" {
			return folders, false
		}
		folders = append(folders, folder)
	}
	return folders, true
}

// entries returns those of a variable, as the program gets it.
func (p Program) entries(variable string) []env.Entry {
	value, _ := p.Env.Passed(variable)
	if value.Empty() == env.Yes {
		return nil
	}
	return value.Entries()
}

// firstFile returns the file of a name in the first folder that has one, or "".
func firstFile(view *machine.View, folders []string, name string) string {
	for _, folder := range folders {
		if file := path.Join(folder, name); view.Stat(file).IsFile() {
			return file
		}
	}
	return ""
}

// stem returns what the names of a library's versions share: libz for /lib/libz.so.1.
func stem(name string) string {
	first, _, _ := strings.Cut(path.Base(name), ".")
	return strings.TrimRight(first, "0123456789-_")
}
