package object

import (
	"bytes"
	"cmp"
	"iter"
	"math"
	"slices"

	"ldlens/internal/machine"
)

const (
	stbLocal, stbWeak = 0, 2
	hiddenVersion     = 0x8000
)

// An elfSymbolParser holds the tables while they are boiled down.
type elfSymbolParser struct {
	*reader
	tables    *elfLayout
	exports   *elfExports
	strings   []byte // the part of the string table that is in memory
	stringsAt uint64
	versions  []Requirement
	required  map[uint16]int16 // a version's number to its place in versions
	scanned   uint64           // bytes of names, which may overlap
}

func parseELFSymbols(r *reader, tables *elfLayout) *Symbols {
	p := elfSymbolParser{reader: r, tables: tables, exports: &elfExports{versioned: tables.versym != 0}}
	if tables.symbols != 0 {
		p.prefetch()
		count := p.readHashTable()
		p.readDefinedVersions()
		p.readRequiredVersions()
		p.markCopies()
		p.readSymbols(count)
	}
	symbols := r.list.symbols()
	symbols.elf, symbols.Versions = p.exports, p.versions
	return symbols
}

// prefetch reads all the tables at once if they are small and lie together, as most do.
func (p *elfSymbolParser) prefetch() {
	const versionsAndRelocations, slack = 2 << 10, 16 << 10
	t := p.tables
	first, last := t.strings.offset, t.strings.offset+t.strings.size
	for _, start := range []uint64{t.symbols, t.gnuHash, t.versym, t.verdef, t.verneed} {
		if start != 0 {
			first, last = min(first, start), max(last, start)
		}
	}
	if last-first < min(4*t.strings.size+slack, scanSize) {
		p.upTo(first, last-first+versionsAndRelocations)
	}
}

// name returns a string, which lasts until the next scan. If it has to go to the file, it reads a range that holds it.
func (p *elfSymbolParser) name(at uint64, around extent) []byte {
	table := p.tables.strings
	if at >= table.size {
		p.fail(ErrMalformed, "a name lies outside the string table")
	}
	for size := around.size; p.err == nil; size *= 4 {
		rest := p.strings[min(at-p.stringsAt, uint64(len(p.strings))):]
		switch end := bytes.IndexByte(rest, 0); {
		case p.scanned > MaxTableBytes:
			p.fail(ErrMalformed, "the names of its symbols are larger than the limit of 256 MiB")
		case end > 0:
			p.scanned += uint64(end)
			return rest[:end]
		case end == 0:
			p.fail(ErrUnwritten, "the string table is blank")
		case at+uint64(len(rest)) == table.size:
			p.fail(ErrMalformed, "a name has no end")
		}
		p.strings, p.stringsAt = p.scan(table.offset+around.offset, min(size, table.size-around.offset)), around.offset
	}
	return nil
}

// markCopies notes the data of which a program has its own copy. It imports those, although it defines them.
func (p *elfSymbolParser) markCopies() {
	if !p.tables.program {
		return
	}
	for i, kind := range relocations(p.reader, p.tables, p.tables.eager) {
		if at := i - p.exports.first; kind == p.tables.copyRelocation && at < uint64(len(p.exports.symbols)) {
			p.exports.symbols[at].copied = true
		}
	}
}

// A nameUse is a symbol whose name has yet to be read.
type nameUse struct {
	at, index uint32
	version   uint16
	flags     uint8
	defined   bool
}

func (p *elfSymbolParser) readSymbols(count uint64) {
	size, infoAt, sectionAt := p.pick(16, 24), p.pick(12, 4), p.pick(14, 6)
	var versym []byte
	if p.tables.versym != 0 {
		versym = p.bytes(extent{p.tables.versym, count * 2}, "the table of versions")
	}
	uses, order := slices.Grow(p.names[0], len(p.exports.symbols)), p.encoding
	for i, entry := range p.records(extent{p.tables.symbols, count * size}, size, "the symbol table") {
		if at, binding := order.u32(entry, 0), entry[infoAt]>>4; binding != stbLocal && at != 0 {
			uses = append(uses, nameUse{uint32(at), uint32(i), order.u16(versym, 2*i), flagIf(binding == stbWeak, weakImport), order.u16(entry, sectionAt) != 0})
		} else if i > 0 && allZero(entry) {
			p.fail(ErrUnwritten, "the symbol table is blank")
		}
	}
	p.names[0], p.strings = uses, nil
	for _, use := range p.inTableOrder(uses) {
		name := p.name(uint64(use.at), extent{uint64(use.at) / scanSize * scanSize, scanSize + maxName})
		if at := uint64(use.index) - p.exports.first; !use.defined {
			p.addImport(name, use)
		} else if at < uint64(len(p.exports.symbols)) {
			export := &p.exports.symbols[at]
			export.check, export.version, export.defined = checkOf(name), use.version, true
			if use.flags |= copiedImport; export.copied {
				p.addImport(name, use)
			}
		}
	}
	if p.tables.strings.size >= scanSize { // otherwise they were read in this order
		slices.SortFunc(p.list.imports, func(a, b packedImport) int { return cmp.Compare(a.index, b.index) })
	}
}

// inTableOrder groups symbols by the part of the string table that has their names, so that one scan serves each group.
func (p *elfSymbolParser) inTableOrder(uses []nameUse) []nameUse {
	parts := uint32(min(p.tables.strings.size, math.MaxUint32) / scanSize)
	if parts == 0 {
		return uses
	}
	starts := make([]int, parts+2)
	for _, use := range uses {
		starts[min(use.at/scanSize, parts)+1]++
	}
	for part := range parts {
		starts[part+1] += starts[part]
	}
	p.names[1] = slices.Grow(p.names[1], len(uses))[:len(uses)]
	for _, use := range uses {
		part := min(use.at/scanSize, parts)
		p.names[1][starts[part]] = use
		starts[part]++
	}
	return p.names[1]
}

func flagIf(condition bool, flag uint8) uint8 {
	if condition {
		return flag
	}
	return 0
}

func (p *elfSymbolParser) addImport(name []byte, use nameUse) {
	from, versioned := p.required[use.version&^hiddenVersion]
	if !versioned {
		from = Anywhere
	}
	p.list.add(p.reader, name, packedImport{key: keyOf(name), index: use.index, from: from, flags: use.flags})
}

// relocations yields the symbol and type of each relocation that has a symbol.
func relocations(r *reader, tables *elfLayout, part extent) iter.Seq2[uint64, uint64] {
	return func(yield func(symbol, kind uint64) bool) {
		shift := r.pick(8, 32)
		for _, entry := range r.records(part, max(tables.relocationSize, 1), "the table of relocations") {
			if info := r.word(entry, 4, 8); info>>shift != 0 && !yield(info>>shift, info&(1<<shift-1)) {
				return
			}
		}
	}
}

var relocatedSymbols = machine.NewMemo(func(v *machine.View, slice *layout) result[map[uint32]Binding] {
	return read(v, slice, slice.elf.parseBindings)
})

func (l *elfLayout) parseBindings(r *reader) map[uint32]Binding {
	bindings := map[uint32]Binding{}
	for symbol := range relocations(r, l, l.lazy) {
		bindings[uint32(symbol)] = AtFirstCall
	}
	for symbol := range relocations(r, l, l.eager) {
		bindings[uint32(symbol)] = AtLoad
	}
	return bindings
}
