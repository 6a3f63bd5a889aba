package object

import "slices"

// elfExports is a file's own hash table, GNU or System V.
type elfExports struct {
	buckets []uint32
	symbols []elfExport
	first   uint64 // the number of symbols[0] in the symbol table
	gnu     bool

	versioned bool     // it has DT_VERSYM
	versions  []string // by number; the base version has no name
	defined   []string // sorted
}

type elfExport struct {
	// link is the name's hash with a low bit that ends the chain or, for System V, the next symbol.
	link    uint32
	check   uint32
	version uint16
	defined bool
	copied  bool
}

// readHashTable returns the number of symbols, which only the hash table gives.
func (p *elfSymbolParser) readHashTable() uint64 {
	count := uint64(0)
	switch {
	case p.tables.gnuHash != 0:
		count = p.readGNUHash()
	case p.tables.hash != 0:
		header := p.bytes(extent{p.tables.hash, 8}, "the hash table")
		count = p.u32(header, 4)
		p.readLinks(p.readBuckets(p.tables.hash+8, p.u32(header, 0)), count)
	}
	if len(p.exports.symbols) == 0 { // then the table says nothing about the imports
		for _, part := range []extent{p.tables.eager, p.tables.lazy} {
			for symbol := range relocations(p.reader, p.tables, part) {
				count = max(count, symbol+1)
			}
		}
	}
	return count
}

func (p *elfSymbolParser) readGNUHash() uint64 {
	header := p.bytes(extent{p.tables.gnuHash, 16}, "the hash table")
	first := p.u32(header, 4)
	chains := p.readBuckets(p.tables.gnuHash+16+p.u32(header, 8)*p.pick(4, 8), p.u32(header, 0))
	p.exports.gnu, p.exports.first = true, first
	if p.err != nil {
		return 0
	}
	last := uint64(slices.Max(p.exports.buckets))
	if last == 0 || last < first {
		return first
	}
	for p.holds(extent{chains + 4*(last-first), 4}, "the hash table") {
		link := p.u32(p.peek(chains+4*(last-first), 4, 128), 0)
		if link == 0 {
			p.fail(ErrUnwritten, "the hash table is blank")
		} else if link&1 != 0 {
			break
		}
		last++
	}
	p.readLinks(chains, last+1-first)
	return last + 1
}

// readBuckets returns where the buckets end.
func (p *elfSymbolParser) readBuckets(start, count uint64) uint64 {
	if count == 0 {
		p.fail(ErrUnwritten, "the hash table is blank")
	}
	table := p.bytes(extent{start, 4 * count}, "the hash table")
	buckets, order := make([]uint32, len(table)/4), p.encoding
	for i := range buckets {
		buckets[i] = uint32(order.u32(table[4*i:], 0))
	}
	p.exports.buckets = buckets
	return start + 4*count
}

func (p *elfSymbolParser) readLinks(start, count uint64) {
	if size := count * p.pick(16, 24); size > MaxTableBytes {
		p.fail(ErrMalformed, "the hash table is too large")
	}
	table := p.bytes(extent{start, 4 * count}, "the hash table")
	symbols, order := make([]elfExport, len(table)/4), p.encoding
	for i := range symbols {
		symbols[i].link = uint32(order.u32(table[4*i:], 0))
		if symbols[i].link == 0 && p.exports.gnu {
			p.fail(ErrUnwritten, "the hash table is blank")
		}
	}
	p.exports.symbols = symbols
}

func (e *elfExports) defines(symbol *Import) bool {
	if len(e.symbols) == 0 {
		return false
	}
	key, count := symbol.packed.key, uint64(len(e.symbols))
	if !e.gnu {
		at := uint64(e.buckets[systemVHash(symbol.Name)%uint32(len(e.buckets))])
		for steps := count; at != 0 && at < count && steps > 0; at, steps = uint64(e.symbols[at].link), steps-1 {
			if e.matches(&e.symbols[at], symbol) {
				return true
			}
		}
		return false
	}
	for at := uint64(e.buckets[key.gnu%uint32(len(e.buckets))]) - e.first; at < count; at++ {
		export := &e.symbols[at]
		if export.link|1 == key.gnu|1 && e.matches(export, symbol) {
			return true
		}
		if export.link&1 != 0 {
			break
		}
	}
	return false
}

// matches follows check_match in glibc's dl-lookup.c.
func (e *elfExports) matches(export *elfExport, symbol *Import) bool {
	const oldestVersion = 2
	number, visible := int(export.version&^hiddenVersion), export.version&hiddenVersion == 0
	switch {
	case !export.defined || export.check != symbol.packed.key.check:
		return false
	case symbol.Version == "":
		return visible || number <= oldestVersion
	case number < len(e.versions) && e.versions[number] != "":
		return e.versions[number] == symbol.Version
	}
	return visible
}

func systemVHash(name string) uint32 {
	var hash uint32
	for i := range len(name) {
		hash = hash<<4 + uint32(name[i])
		hash ^= hash >> 24 & 0xf0
	}
	return hash & 0x0fffffff
}

// DefinedVersions returns the symbol versions that an ELF file defines, sorted as text.
func (s *Symbols) DefinedVersions() []string {
	if s.elf == nil {
		return nil
	}
	return s.elf.defined
}

// DefinesVersion reports whether an ELF file defines a symbol version.
func (s *Symbols) DefinesVersion(version string) bool {
	if s.outline != nil {
		return s.outline.Defines("", version)
	}
	_, defined := slices.BinarySearch(s.DefinedVersions(), version)
	return defined
}

// DefinesVersions reports whether an ELF file defines any.
func (s *Symbols) DefinesVersions() bool { return s.outline != nil || len(s.DefinedVersions()) > 0 }

// HasVersionTable reports whether an ELF file gives its symbols version numbers at all.
func (s *Symbols) HasVersionTable() bool { return s.elf != nil && s.elf.versioned }
