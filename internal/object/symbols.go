package object

import (
	"hash/maphash"
	"iter"

	"ldlens/internal/machine"
)

// Symbols are what one file imports and exports.
type Symbols struct {
	// Versions are the ELF symbol versions that the file requires.
	Versions []Requirement

	imports []packedImport
	names   string // the imports' names, end to end
	elf     *elfExports
	outline *Outline
	trie    []byte
	nlist   map[string]struct{} // the exports of a Mach-O that has no trie
}

// A Requirement is one version that an ELF file asks of one library.
type Requirement struct {
	Need    int // an index in File.Needs, or Anywhere
	Version string
	Weak    bool
}

// Where an import is looked for, if not in the library that an index in File.Needs names.
const (
	Anywhere     = -1 // ELF without a version, and the flat namespace
	InItself     = -2
	InProgram    = -3
	AmongTheWeak = -4 // in any image that has weak definitions
)

// An Import is a symbol that a file expects of another.
type Import struct {
	Name    string
	Version string // ELF
	Need    int    // an index in File.Needs, or one of the places above
	Weak    bool   // it may be absent
	Copied  bool   // ELF: the program has its own copy of this data, which does not count as a definition
	packed  packedImport
}

// A packedImport is small and holds no pointer, since a workspace has millions.
type packedImport struct {
	start, end uint32 // in Symbols.names
	key        symbolKey
	index      uint32 // ELF: in the symbol table
	// from is Import.Need in a Mach-O. In ELF it is an index in Symbols.Versions, or Anywhere.
	from  int16
	flags uint8
}

const (
	weakImport = 1 << iota
	lazyImport
	copiedImport
)

// A symbolKey stands for an ELF name: the hash that the file's table uses, and
// an unrelated one that takes the place of comparing text, so that no string table is kept.
type symbolKey struct{ gnu, check uint32 }

var checkSeed = maphash.MakeSeed()

func checkOf(name []byte) uint32 { return uint32(maphash.Bytes(checkSeed, name)) }

func keyOf(name []byte) symbolKey {
	hash := uint32(5381)
	for _, c := range name {
		hash = hash*33 + uint32(c)
	}
	return symbolKey{hash, checkOf(name)}
}

var symbolTables = machine.NewMemo(func(v *machine.View, slice *layout) result[*Symbols] {
	return read(v, slice, slice.parseSymbols)
})

func (l *layout) parseSymbols(r *reader) *Symbols {
	if l.outline != nil {
		return &Symbols{outline: l.outline}
	}
	if l.elf != nil {
		return parseELFSymbols(r, l.elf)
	}
	return parseMachOSymbols(r, l.macho)
}

// Symbols reads the file's symbol tables, once for all views.
func (f *File) Symbols(v *machine.View) (*Symbols, error) {
	table := symbolTables.Get(v.Holder(f.Path), f.layout)
	return table.value, table.err
}

// Defines reports whether the file itself exports a symbol, under a version if one is given.
// A Mach-O name has its leading underscore.
func (f *File) Defines(v *machine.View, name, version string) bool {
	symbols, err := f.Symbols(v)
	if err != nil {
		return false
	}
	return symbols.Find(&Import{Name: name, Version: version, packed: packedImport{key: keyOf([]byte(name))}}).Found
}

// Imports returns the names of the symbols that the file imports, or nil if they cannot be read.
func (f *File) Imports(v *machine.View) []string {
	symbols, err := f.Symbols(v)
	if err != nil {
		return nil
	}
	names := make([]string, 0, len(symbols.imports))
	for _, symbol := range symbols.Imports() {
		names = append(names, symbol.Name)
	}
	return names
}

// Imports yields each import with its number, in the file's order.
func (s *Symbols) Imports() iter.Seq2[int, Import] {
	return func(yield func(int, Import) bool) {
		for i := range s.imports {
			if !yield(i, s.Import(i)) {
				return
			}
		}
	}
}

// Import returns an import by its number.
func (s *Symbols) Import(i int) Import {
	packed := s.imports[i]
	symbol := Import{
		Name: s.names[packed.start:packed.end], Need: int(packed.from), packed: packed,
		Weak: packed.flags&weakImport != 0, Copied: packed.flags&copiedImport != 0,
	}
	if s.elf != nil && packed.from >= 0 {
		symbol.Need, symbol.Version = s.Versions[packed.from].Need, s.Versions[packed.from].Version
	}
	return symbol
}

// An Export is the answer to a lookup in one file.
type Export struct {
	Found bool
	// Forward, if not empty, is the name under which a Mach-O takes the symbol from the library File.Needs[Need].
	Forward string
	Need    int
	// Damaged means that the table is broken on the way to the symbol, so that it may be there after all.
	Damaged bool
}

// Find looks for an import among the file's own exports.
func (s *Symbols) Find(symbol *Import) Export {
	switch {
	case s.outline != nil:
		return Export{Found: s.outline.Defines(symbol.Name, symbol.Version)}
	case s.elf != nil:
		return Export{Found: s.elf.defines(symbol)}
	case s.nlist != nil:
		_, found := s.nlist[symbol.Name]
		return Export{Found: found}
	}
	return findInTrie(s.trie, symbol.Name)
}

// A Binding says when the loader looks for an import.
type Binding uint8

// The bindings.
const (
	Never Binding = iota // nothing refers to the symbol
	AtFirstCall
	AtLoad
)

// Binding says when one of the file's imports is bound by default. For ELF this reads
// the relocations, which is worth doing only for a symbol that is missing.
func (f *File) Binding(v *machine.View, symbol *Import) Binding {
	binding := AtLoad
	if f.Format == ELF {
		binding = relocatedSymbols.Get(v, f.layout).value[symbol.packed.index]
	} else if symbol.packed.flags&lazyImport != 0 {
		binding = AtFirstCall
	}
	if binding == AtFirstCall && f.BindNow {
		return AtLoad
	}
	return binding
}

// An importList gathers imports in reused memory.
type importList struct {
	imports []packedImport
	names   []byte
}

func (l *importList) add(r *reader, name []byte, symbol packedImport) {
	if len(l.names)+len(name) > MaxTableBytes/4 {
		r.fail(ErrMalformed, "the names of its imports are larger than the limit of 64 MiB")
		return
	}
	symbol.start = uint32(len(l.names))
	l.names = append(l.names, name...)
	symbol.end = uint32(len(l.names))
	l.imports = append(l.imports, symbol)
}

// symbols returns new Symbols with a copy of the list.
func (l *importList) symbols() *Symbols {
	return &Symbols{imports: append([]packedImport(nil), l.imports...), names: string(l.names)}
}

// wideKeyOf is a quicker key, for names that no ELF hash table is asked about.
func wideKeyOf(name []byte) symbolKey {
	hash := maphash.Bytes(checkSeed, name)
	return symbolKey{uint32(hash >> 32), uint32(hash)}
}
