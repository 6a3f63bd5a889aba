package object

// This file reads what an ELF file says, in its notes and its code, of the libraries that it opens.

import (
	"bytes"
	"encoding/json"
	"path"
	"slices"
	"strings"

	"ldlens/internal/machine"
	"ldlens/internal/platform"
)

// maxCodeBytes is the largest section of code, or of constants, that is searched.
const maxCodeBytes = 32 << 20

// A DlopenNote is one entry of .note.dlopen. Any one of its names will do.
type DlopenNote struct {
	Names    []string `json:"soname"`
	Priority string   `json:"priority"` // required, recommended or suggested
}

// A DlopenCall is one place in the code that calls dlopen.
type DlopenCall struct {
	Name  string // "" if it is worked out at run time
	Flags uint64 // 0 if they are
}

// Uses reports whether the file imports a symbol with one of some names. They lack the underscore that Mach-O adds.
func (f *File) Uses(v *machine.View, names ...string) bool {
	_, found := f.importOf(v, names...)
	return found
}

func (f *File) importOf(v *machine.View, names ...string) (packedImport, bool) {
	symbols, err := f.Symbols(v)
	if err != nil {
		return packedImport{}, false
	}
	prefix := f.SymbolFor("")
	for _, symbol := range symbols.imports {
		name, isC := strings.CutPrefix(symbols.names[symbol.start:symbol.end], prefix)
		if isC && slices.Contains(names, name) {
			return symbol, true
		}
	}
	return packedImport{}, false
}

// DlopenNotes returns the libraries that the file declares that it opens.
func (f *File) DlopenNotes(v *machine.View) []DlopenNote {
	if f.Format != ELF {
		return nil
	}
	return dlopenNotes.Get(v, f.layout)
}

var dlopenNotes = machine.NewMemo(func(v *machine.View, slice *layout) []DlopenNote {
	return read(v, slice, parseDlopenNotes).value
})

func parseDlopenNotes(r *reader) (notes []DlopenNote) {
	const headerSize, dlopenKind, largest = 12, 0x407c0c0a, 1 << 20
	padded := func(size uint64) uint64 { return (size + 3) &^ 3 }
	section := elfSection(r, ".note.dlopen")
	data := r.upTo(section.offset, min(section.size, largest))
	for at := uint64(0); at+headerSize <= uint64(len(data)); {
		text := at + headerSize + padded(r.u32(data, at))
		var entries []DlopenNote
		if r.u32(data, at+8) == dlopenKind && json.Unmarshal(cstring(data, text), &entries) == nil {
			notes = append(notes, entries...)
		}
		at = text + padded(r.u32(data, at+4))
	}
	return notes
}

// DlopenCalls returns the file's calls of dlopen, in the order of its code. It reads ELF for x86-64 and arm64.
func (f *File) DlopenCalls(v *machine.View) []DlopenCall {
	symbol, imported := f.importOf(v, "dlopen")
	if !imported || f.Format != ELF || f.BigEndian || f.Arch != platform.AMD64 && f.Arch != platform.ARM64 {
		return nil
	}
	return dlopenCalls.Get(v, callSearch{f.layout, f.Arch, uint64(symbol.index)})
}

type callSearch struct {
	slice  *layout
	arch   platform.Arch
	symbol uint64
}

var dlopenCalls = machine.NewMemo(func(v *machine.View, search callSearch) []DlopenCall {
	return read(v, search.slice, search.run).value
})

// A loadedSection is a section's bytes, and the address at which they are loaded.
type loadedSection struct {
	data    []byte
	address uint64
}

func loadSection(r *reader, name string) loadedSection {
	header := findSection(r, name)
	place := sectionExtent(r, header)
	if place.size > maxCodeBytes {
		return loadedSection{}
	}
	return loadedSection{r.bytes(place, "a section"), r.word(header, 12, 16)}
}

// arguments are the first two of a call. Each is nil unless it is a constant.
type arguments [2]*uint64

func (s callSearch) run(r *reader) (calls []DlopenCall) {
	var slots []uint64 // where the loader writes the function's address
	for _, table := range []extent{s.slice.elf.lazy, s.slice.elf.eager} {
		for _, entry := range r.records(table, s.slice.elf.relocationSize, "the table of relocations") {
			if r.u64(entry, 8)>>32 == s.symbol {
				slots = append(slots, r.u64(entry, 0))
			}
		}
	}
	stubs := []loadedSection{loadSection(r, ".plt"), loadSection(r, ".plt.sec"), loadSection(r, ".plt.got")}
	find := x86Calls
	if s.arch == platform.ARM64 {
		find = arm64Calls
	}
	const mostCalls = 256
	found := find(loadSection(r, ".text"), stubs, slots)
	constants := loadSection(r, ".rodata")
	for _, given := range found[:min(len(found), mostCalls)] {
		var call DlopenCall
		if given[0] != nil && *given[0] == 0 {
			continue // it asks for the program itself
		}
		if given[0] != nil {
			name := cstring(constants.data, *given[0]-constants.address)
			call.Name = string(name[:min(len(name), maxName)])
		}
		if given[1] != nil {
			call.Flags = *given[1]
		}
		calls = append(calls, call)
	}
	return calls
}

// LibraryConstants returns the file's first few constant strings that are, as a whole, the name or the path of a library.
func (f *File) LibraryConstants(v *machine.View) []string { return libraryConstants.Get(v, f.layout) }

var libraryConstants = machine.NewMemo(func(v *machine.View, slice *layout) []string {
	return read(v, slice, func(r *reader) (names []string) {
		const most = 64
		for text := range bytes.SplitSeq(constantsOf(r, slice), []byte{0}) {
			if len(names) < most && len(text) <= maxName && isLibraryConstant(string(text)) {
				names = append(names, string(text))
			}
		}
		return names
	}).value
})

// constantsOf returns the section that holds a file's strings.
func constantsOf(r *reader, slice *layout) []byte {
	if slice.macho == nil {
		return loadSection(r, ".rodata").data
	}
	section := machoSection(r, "__TEXT,__cstring")
	return r.upTo(section.offset, min(section.size, maxCodeBytes))
}

// HasConstant reports whether a text is one of the file's strings. A linker may store it as the end of a longer one.
func (f *File) HasConstant(v *machine.View, text string) bool {
	return heldConstants.Get(v, markerSearch{f.layout, text})
}

var heldConstants = machine.NewMemo(func(v *machine.View, search markerSearch) bool {
	return read(v, search.slice, func(r *reader) bool {
		return bytes.Contains(constantsOf(r, search.slice), []byte(search.prefix+"\x00"))
	}).value
})

func isLibraryConstant(text string) bool {
	isOdd := func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune("%*?:=", r) }
	name := path.Base(text)
	return platform.IsLibraryName(name) && name[0] != '.' && !strings.ContainsFunc(text, isOdd)
}

// Marker returns the rest of the first constant string of an ELF file that starts with a prefix, or "".
// Some products keep their version or their folder in one, for tools to read.
func (f *File) Marker(v *machine.View, prefix string) string {
	if f.Format != ELF {
		return ""
	}
	return markers.Get(v, markerSearch{f.layout, prefix})
}

type markerSearch struct {
	slice  *layout
	prefix string
}

var markers = machine.NewMemo(func(v *machine.View, search markerSearch) string {
	return read(v, search.slice, func(r *reader) string {
		_, rest, _ := bytes.Cut(loadSection(r, ".rodata").data, []byte("\x00"+search.prefix))
		return string(cstring(rest[:min(len(rest), maxName)], 0))
	}).value
})
