package explain

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/ianlancetaylor/demangle"

	"ldlens/internal/lazy"
	"ldlens/internal/machine"
	"ldlens/internal/object"
	"ldlens/internal/platform"
	"ldlens/internal/terminal"
)

// maxReferences bounds the undefined references that are explained. One absent library gives hundreds.
const maxReferences = 3

// maxLibraries bounds the project's libraries that are searched for a symbol.
const maxLibraries = 200

// linkerForms are the errors of GNU ld, gold, lld, mold and Apple's ld.
func linkerForms() []form {
	unlinked, undefined := (*explainer).unlinked, (*explainer).undefinedReference
	return []form{
		{" -l", `(?:cannot find|unable to find library|library not found for) -l(:?[\w.+-]*[\w+])`, buildRule, unlinked},
		{"library ", `(?:ld: library '|mold: fatal: library not found: )([\w.+-]+)`, buildRule, unlinked},
		{"try using -rpath", `(\S+), needed by (\S+), not found`, buildRule, (*explainer).indirect},
		{"DSO missing from command line", file + `: error adding symbols: DSO missing from command line`, buildRule, func(_ *explainer, p []string) string {
			return fmt.Sprintf("the program uses %s itself, and the link does not name it; add %s after the object files", p[0], linkOption(p[0]))
		}},
		{"undefined reference to ", "undefined reference to [`'‘]([^'’]+)['’]", buildRule, undefined},
		{"error: undefined symbol: ", `(?:lld|mold)[\w.-]*: error: undefined symbol: (.*\S)`, buildRule, undefined},
		{`", referenced from:`, `"_?([^"]+)", referenced from:`, buildRule, undefined},
	}
}

func linkOption(library string) string {
	stem, _, _ := strings.Cut(path.Base(library), ".")
	if path.IsAbs(library) && !strings.HasPrefix(stem, "lib") {
		return terminal.Command(library)
	}
	return terminal.Command("-l" + strings.TrimPrefix(stem, "lib"))
}

var incompatible = lazy.Regexp(`skipping incompatible (\S+) when searching`)

func (e *explainer) unlinked(p []string) string {
	name, suffix := p[0], e.view.System().LibrarySuffix
	leaves := []string{"lib" + name + suffix, "lib" + name + ".a"}
	if exact, isExact := strings.CutPrefix(name, ":"); isExact {
		leaves = []string{exact}
	}
	if skipped := firstGroup(incompatible(), e.lineAt(e.line-1)); skipped != "" {
		return skipped + " is for another architecture than the one that is built for; install or build the library for that one"
	}
	for _, leaf := range leaves {
		file := cmp.Or(e.anywhere(leaf)...)
		if file != "" && !e.view.Stat(file).Exists() {
			return file + " is a dangling link; point it at the library, or install the development package again"
		}
		if file != "" {
			e.prepend("LIBRARY_PATH", path.Dir(file))
			return fmt.Sprintf("%s is in %s, which the linker does not search; pass %s", leaf, path.Dir(file), terminal.Command("-L"+path.Dir(file)))
		}
	}
	var files []string
	for _, folder := range slices.Concat(e.folders, e.libraryPath(), e.systemFolders()) {
		files = append(files, e.view.Glob(machine.EscapeGlob(folder+"/lib"+name)+".*")...)
	}
	for _, file := range append(files, e.files()...) {
		if strings.HasPrefix(path.Base(file), "lib"+name+".") && platform.IsLibraryName(path.Base(file)) {
			return fmt.Sprintf("%s is there, but the linker needs the name %s, a symlink that the development package (-dev or -devel) adds; "+
				"install that, make the link, or pass the file's path", file, leaves[0])
		}
	}
	if strings.HasPrefix(name, "lib") || platform.IsLibraryName(name) {
		return fmt.Sprintf("-l%s asks for %s, since the linker adds lib and the ending itself; write %s", name, leaves[0], linkOption(name))
	}
	return leaves[0] + " is in no usual place here; install its development package (-dev or -devel), or build it first and pass its folder with -L"
}

func (e *explainer) indirect(p []string) string {
	e.references = maxReferences // those that follow are this library's
	if file := cmp.Or(e.anywhere(p[0])...); file != "" {
		return fmt.Sprintf("%s needs %s, which is in %s; -L does not count for a library's own needs, so pass %s", p[1], p[0], path.Dir(file), terminal.Command("-Wl,-rpath,"+path.Dir(file)))
	}
	return fmt.Sprintf("%s needs %s, which is in no usual place here: %s", p[1], p[0], e.whereFrom(p[0], ""))
}

// usualLibraries are the system's libraries that are most often left out of a link.
var usualLibraries = []string{"libm.so.6", "libstdc++.so.6", "libgomp.so.1", "libgfortran.so.5", "libatomic.so.1", "libz.so.1", "libcrypto.so.3", "libssl.so.3"}

func (e *explainer) undefinedReference(p []string) string {
	if e.references == maxReferences || strings.HasPrefix(p[0], "symbol ") {
		return ""
	}
	e.references++
	symbol, _, _ := strings.Cut(p[0], "@")
	if symbol == "main" {
		return "no object file of the link defines main; add the one that does, or pass -c or -shared if no program is meant"
	}
	libraries := slices.DeleteFunc(slices.Clone(e.files()), func(file string) bool { return path.Ext(file) != ".a" && !platform.IsLibraryName(path.Base(file)) })
	libraries = libraries[:min(len(libraries), maxLibraries)]
	for _, folder := range e.systemFolders() {
		for _, leaf := range usualLibraries {
			libraries = append(libraries, folder+"/"+leaf)
		}
	}
	var exact string
	var near []string // the libraries that have only something like it
	for _, library := range libraries {
		switch defined := e.nearest(library, symbol); {
		case defined == symbol:
			exact = cmp.Or(exact, library)
		case defined != "":
			near = append(near, library)
		}
	}
	// An older copy of a library still has what its newest build has changed.
	isNewerCopy := func(library string) bool {
		return path.Base(library) == path.Base(exact) && e.view.Stat(library).Modified > e.view.Stat(exact).Modified
	}
	if i := slices.IndexFunc(near, func(library string) bool { return exact == "" || isNewerCopy(library) }); i >= 0 {
		return fmt.Sprintf(`%s has %s, not %s: the two were compiled with other declarations, another C++ string ABI, or without extern "C" on one side`, near[i], e.nearest(near[i], symbol), symbol)
	}
	if exact != "" {
		e.references = maxReferences
		return fmt.Sprintf("%s is in %s, which is not linked, or comes too early; put %s after the files that use it", symbol, exact, linkOption(exact))
	}
	return "nothing in the link defines " + symbol + ", and no library of the project does; add the source file or library that has it, after the files that use it"
}

// nearest returns a symbol if a library defines it, or else a function of the same name that it does define, or "".
func (e *explainer) nearest(library, symbol string) (near string) {
	function := functionName(symbol)
	for _, defined := range e.definedWith(library, function[strings.LastIndex(function, ":")+1:]) {
		if e.view.System().Format == object.MachO {
			defined = strings.TrimPrefix(defined, "_")
		}
		// The linker spells a name in full.
		if defined = demangle.Filter(defined); defined == symbol || near == "" && functionName(defined) == function {
			near = defined
		}
	}
	return near
}

// functionName returns a symbol without its parameters and ABI tags.
func functionName(symbol string) string {
	return symbol[:strings.IndexAny(symbol+"(", "([")]
}

// definedWith returns the symbols of a shared or static library that have some text in their names.
func (e *explainer) definedWith(library, text string) []string {
	if file := e.binary(library); file != nil {
		return file.ExportsWith(e.view, text)
	}
	return slices.DeleteFunc(e.archiveIndex(library), func(name string) bool { return !strings.Contains(name, text) })
}

// archiveIndex returns the symbols that the first member of a GNU archive lists: after a count, that many offsets, then the names.
func (e *explainer) archiveIndex(library string) []string {
	const start, sizeAt, headerEnd, maxIndex = "!<arch>\n/ ", 56, 68, 8 << 20
	head := e.view.Head(library)
	if !strings.HasPrefix(head, start) || len(head) < headerEnd {
		return nil
	}
	size, _ := strconv.Atoi(strings.TrimSpace(head[sizeAt : headerEnd-2]))
	reader, err := e.view.Open(e.view.Stat(library))
	if err != nil {
		return nil
	}
	defer reader.Close()
	index := make([]byte, min(max(size, 4), maxIndex))
	if _, err := reader.ReadAt(index, headerEnd); err != nil {
		return nil
	}
	names := min(4+4*int64(binary.BigEndian.Uint32(index)), int64(len(index)))
	return strings.Split(string(index[names:]), "\x00")
}
