package object

import (
	"bytes"
	"math"
	"slices"

	"ldlens/internal/machine"
)

// maxDefinitions bounds the answer to one search by name.
const maxDefinitions = 512

// A Definition is a symbol that a file defines, whether or not it exports it.
type Definition struct {
	Name  string
	Local bool // it is static, or its visibility is hidden
}

// ExportsWith returns the exported symbols that have some text in their names.
func (f *File) ExportsWith(v *machine.View, text string) (names []string) {
	for _, found := range definitions.Get(v, definitionSearch{f.layout, text, false, maxDefinitions}) {
		if !found.Local {
			names = append(names, found.Name)
		}
	}
	return names
}

// Exports returns all the exported symbols, sorted. They are read afresh, since they are too many to keep.
func (f *File) Exports(v *machine.View) (names []string) {
	for _, found := range read(v, f.layout, definitionSearch{slice: f.layout, most: math.MaxInt}.run).value {
		if !found.Local {
			names = append(names, found.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Unexported returns a symbol that the file defines and does not export. A stripped file shows none.
func (f *File) Unexported(v *machine.View, name string) (Definition, bool) {
	for _, found := range definitions.Get(v, definitionSearch{f.layout, name, true, maxDefinitions}) {
		if found.Name == name {
			return found, !f.Defines(v, name, "")
		}
	}
	return Definition{}, false
}

type definitionSearch struct {
	slice     *layout
	text      string
	fullTable bool // ELF: read the linker's table, and not the loader's
	most      int
}

var definitions = machine.NewMemo(func(v *machine.View, search definitionSearch) []Definition {
	return read(v, search.slice, search.run).value
})

func (s definitionSearch) run(r *reader) (found []Definition) {
	table, strings, size := s.tables(r)
	names, text := r.bytes(strings, "the string table"), []byte(s.text)
	for _, entry := range r.records(table, size, "the symbol table") {
		at := min(r.u32(entry, 0), uint64(len(names)))
		name := cstring(names[at:min(at+maxName, uint64(len(names)))], 0)
		defined, local := s.classify(r, entry)
		if defined && bytes.Contains(name, text) {
			found = append(found, Definition{string(name), local})
		}
		if len(found) == s.most || !r.charge(uint64(len(name))) {
			break
		}
	}
	return found
}

func (s definitionSearch) tables(r *reader) (symbols, strings extent, entrySize uint64) {
	switch {
	case s.slice.elf == nil:
		return s.slice.macho.symbols, s.slice.macho.strings, r.pick(12, 16)
	case s.fullTable:
		return elfSection(r, ".symtab"), elfSection(r, ".strtab"), r.pick(16, 24)
	}
	return elfSection(r, ".dynsym"), s.slice.elf.strings, r.pick(16, 24)
}

func (s definitionSearch) classify(r *reader, entry []byte) (defined, local bool) {
	if s.slice.elf != nil {
		return r.u16(entry, r.pick(14, 6)) != 0, entry[r.pick(12, 4)]>>4 == stbLocal
	}
	const debugBits, privateBit, inSection, externalBit = 0xe0, 0x10, 0x0e, 0x01
	kind := entry[4]
	return kind&(debugBits|inSection) == inSection, kind&(privateBit|externalBit) != externalBit
}
