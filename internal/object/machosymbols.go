package object

import (
	"bytes"
	"encoding/binary"
)

// A machoSymbolParser gathers each import once, however often it is bound.
type machoSymbolParser struct {
	*reader
	tables  *machoLayout
	seen    map[importIdentity]int
	scanned int // bytes of names, which may overlap
}

type importIdentity struct {
	name symbolKey
	from int16
	weak uint8
}

func parseMachOSymbols(r *reader, tables *machoLayout) *Symbols {
	p := machoSymbolParser{reader: r, tables: tables, seen: map[importIdentity]int{}}
	p.readBinds(r.bytes(tables.bind, "the bind opcodes"), 0)
	p.readBinds(r.bytes(tables.lazyBind, "the lazy bind opcodes"), lazyImport)
	p.readChainedImports(r.bytes(tables.chained, "the chained fixups"))
	trie := r.bytes(tables.trie, "the export trie")
	const emptyTrie = 16 // an empty root, padded
	if len(trie) > emptyTrie && allZero(trie) && tables.symbols.size == 0 {
		r.fail(ErrUnwritten, "the export trie is blank")
	}
	var nlist map[string]struct{}
	if !tables.compressed && len(trie) == 0 || len(trie) > 0 && allZero(trie) {
		if nlist = p.readNlist(); len(trie) > emptyTrie && len(nlist) > 0 {
			r.fail(ErrUnwritten, "the export trie is blank")
		}
	}
	symbols := r.list.symbols()
	if symbols.trie = bytes.Clone(trie); len(trie) == 0 {
		symbols.nlist = nlist
	}
	return symbols
}

// add takes an ordinal as dyld numbers them: libraries from 1, and special places from 0 down.
func (p *machoSymbolParser) add(name []byte, ordinal int64, flags uint8) {
	special := [...]int16{InItself, InProgram, Anywhere, AmongTheWeak}
	var from int16
	switch {
	case len(name) == 0:
		p.fail(ErrUnwritten, "the name of an import is blank")
	case ordinal > int64(p.tables.needs) || ordinal <= -int64(len(special)):
		p.fail(ErrMalformed, "an import names a library that the file does not load")
	case !p.tables.twoLevel && !p.tables.compressed && ordinal >= 0: // a bind's ordinal counts whatever the header says
		from = Anywhere
	case ordinal > 0:
		from = int16(ordinal - 1)
	default:
		from = special[-ordinal]
	}
	if !p.affords(name) {
		return
	}
	identity := importIdentity{wideKeyOf(name), from, flags & weakImport}
	if at, repeated := p.seen[identity]; repeated {
		p.list.imports[at].flags &= flags
		return
	}
	p.seen[identity] = len(p.list.imports)
	p.list.add(p.reader, name, packedImport{from: from, flags: flags})
}

func (p *machoSymbolParser) affords(name []byte) bool {
	if p.scanned += len(name); p.scanned > MaxTableBytes {
		p.fail(ErrMalformed, "the names of its symbols are larger than the limit of 256 MiB")
	}
	return p.err == nil
}

// A stream reads the numbers and strings of bind opcodes and trie nodes.
type stream struct {
	rest   []byte
	broken bool
}

func (s *stream) number() uint64 {
	n, size := binary.Uvarint(s.rest)
	if size == 0 || size < -binary.MaxVarintLen64 {
		s.rest, s.broken = nil, true
		return 0
	}
	s.rest = s.rest[max(size, -size):] // a negative addend of ten bytes overflows, and is only skipped
	return n
}

func (s *stream) text() []byte {
	text, end := s.rest, bytes.IndexByte(s.rest, 0)
	if end < 0 {
		s.rest, s.broken = nil, true
		return text
	}
	s.rest = text[end+1:]
	return text[:end]
}

// The bind opcodes, by their high four bits.
const (
	bindDone = iota
	bindOrdinal
	bindLongOrdinal
	bindSpecialOrdinal
	bindSymbol
	bindType
	bindAddend
	bindSegment
	bindAdvance
	bindOnce
	bindAndAdvance
	bindAndAdvanceScaled
	bindRepeatedly
	bindThreaded
)

func (p *machoSymbolParser) readBinds(opcodes []byte, lazy uint8) {
	var (
		name    []byte
		ordinal int64
		flags   uint8
		added   bool // since the symbol or library was last set
	)
	s := stream{rest: opcodes}
	for len(s.rest) > 0 && p.err == nil {
		opcode, operand := s.rest[0]>>4, s.rest[0]&0xf
		s.rest = s.rest[1:]
		switch opcode {
		case bindDone:
			if lazy == 0 {
				return
			}
		case bindOrdinal:
			ordinal, added = int64(operand), false
		case bindLongOrdinal:
			ordinal, added = int64(s.number()), false
		case bindSpecialOrdinal:
			ordinal, added = int64(int8(operand<<4)>>4), false
		case bindSymbol:
			name, flags, added = s.text(), lazy|flagIf(operand&1 != 0, weakImport), false
		case bindAddend, bindSegment, bindAdvance, bindAndAdvance:
			s.number()
		case bindRepeatedly:
			s.number()
			s.number()
		case bindThreaded:
			if operand == 0 {
				s.number()
			}
		case bindType, bindOnce, bindAndAdvanceScaled:
		default:
			s.broken = true
		}
		if s.broken {
			p.fail(ErrMalformed, "the bind opcodes cannot be read")
		} else if opcode >= bindOnce && opcode <= bindRepeatedly && !added {
			p.add(name, ordinal, flags)
			added = true
		}
	}
}

func (p *machoSymbolParser) readChainedImports(fixups []byte) {
	if len(fixups) == 0 {
		return
	}
	at, names, count, format := p.u32(fixups, 8), p.u32(fixups, 12), p.u32(fixups, 16), p.u32(fixups, 20)
	if format == 0 {
		p.fail(ErrUnwritten, "the chained fixups are blank")
	} else if format > 3 || p.u32(fixups, 24) != 0 || at+count*(2<<format) > uint64(len(fixups)) {
		p.fail(ErrMalformed, "the chained fixups cannot be read")
	}
	for ; count > 0 && p.err == nil; count, at = count-1, at+2<<format {
		entry := p.u32(fixups, at)
		bits, nameAt := 8, entry>>9
		if format == 3 {
			bits, nameAt = 16, p.u32(fixups, at+4)
		}
		ordinal := int64(entry & (1<<bits - 1))
		if ordinal > 1<<bits-16 {
			ordinal -= 1 << bits
		}
		p.add(cstring(fixups, names+nameAt), ordinal, flagIf(entry>>bits&1 != 0, weakImport))
	}
}

// readNlist returns the exports in the symbol table. If that is all the file has, it also reads the imports.
func (p *machoSymbolParser) readNlist() map[string]struct{} {
	const (
		debugBits, privateBit, typeBits, externalBit = 0xe0, 0x10, 0x0e, 0x01
		undefined, prebound                          = 0x0, 0xc
		lazyReference, weakReference                 = 0x1, 0x40
		flatOrdinal, programOrdinal                  = 0xfe, 0xff
	)
	exports := map[string]struct{}{}
	table, names := p.bytes(p.tables.symbols, "the symbol table"), p.bytes(p.tables.strings, "the string table")
	for size := p.pick(12, 16); len(table) > 0 && p.err == nil; table = table[size:] {
		kind, description := table[4], p.u16(table, 6)
		if allZero(table[:size]) {
			p.fail(ErrUnwritten, "the symbol table is blank")
		}
		if kind&(debugBits|privateBit|externalBit) != externalBit {
			continue
		}
		name, ordinal := cstring(names, p.u32(table, 0)), int64(description>>8)
		switch {
		case len(name) == 0:
			p.fail(ErrUnwritten, "the string table is blank")
		case kind&typeBits != undefined && kind&typeBits != prebound:
			if p.affords(name) {
				exports[string(name)] = struct{}{}
			}
		case !p.tables.compressed:
			if ordinal >= flatOrdinal {
				ordinal -= programOrdinal + 1
			}
			p.add(name, ordinal, flagIf(description&0xf == lazyReference, lazyImport)|flagIf(description&weakReference != 0, weakImport))
		}
	}
	return exports
}
