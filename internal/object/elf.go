package object

import (
	"fmt"
	"path"
	"strings"

	"ldlens/internal/machine"
	"ldlens/internal/platform"
)

// The constants of the ELF specification. Package debug/elf has them too, but brings in DWARF and compression.
const (
	etExec, etDyn = 2, 3

	ptLoad, ptDynamic, ptInterp, ptGNUStack = 1, 2, 3, 0x6474e551
	pfExecute                               = 1

	shtNoBits = 8
)

// An elfMachine is what is known about one value of e_machine.
type elfMachine struct {
	narrow, wide   platform.Arch
	copyRelocation uint64
}

func aboutMachine(number uint16) elfMachine {
	switch number {
	case 3:
		return elfMachine{platform.I386, platform.I386, 5}
	case 62:
		return elfMachine{"x32", platform.AMD64, 5}
	case 183:
		return elfMachine{"arm64_32", platform.ARM64, 1024}
	case 40:
		return elfMachine{"arm", "arm", 20}
	case 20, 21:
		return elfMachine{"ppc", "ppc64", 19}
	case 22:
		return elfMachine{"s390", "s390x", 9}
	case 243:
		return elfMachine{"riscv32", "riscv64", 4}
	case 258:
		return elfMachine{"loong32", "loong64", 4}
	case 8:
		return elfMachine{"mips", "mips64", 126}
	}
	name := platform.Arch(fmt.Sprintf("ELF machine %d", number))
	return elfMachine{narrow: name, wide: name}
}

// A segment is a PT_LOAD.
type segment struct {
	extent
	address uint64
}

// An elfParser holds what is needed only while the headers are read.
type elfParser struct {
	*reader
	file     *File
	loads    []segment
	dynamic  extent
	interp   extent
	stripped bool // a segment of code or dynamic entries has no bytes, as in a file of debug information
}

func parseELF(r *reader, info *machine.Info) *File {
	header := r.bytes(extent{0, 52}, "the header")
	if header == nil {
		return nil
	}
	class, order := header[4], header[5]
	if allZero(header[16:]) {
		r.fail(ErrUnwritten, "the header is blank")
	} else if class < 1 || class > 2 || order < 1 || order > 2 {
		r.fail(ErrMalformed, "the header has an unknown class or byte order")
	}
	r.encoding = encoding{wide: class == 2, big: order == 2}
	if header = r.bytes(extent{0, r.pick(52, 64)}, "the header"); header == nil {
		return nil
	}
	about := aboutMachine(r.u16(header, 18))
	file := &File{Path: info.Path, Format: ELF, Arch: about.narrow, Bits: int(r.pick(32, 64)), BigEndian: r.big, OSABI: header[7]}
	if r.wide {
		file.Arch = about.wide
	}
	file.layout = &layout{info: info, size: r.size, encoding: r.encoding, elf: &elfLayout{copyRelocation: about.copyRelocation}}
	switch kind := r.u16(header, 16); {
	case kind == etExec || kind == etDyn:
		file.Executable = kind == etExec
		parseLoadable(r, file, header)
	case header[6] != 1 || r.u32(header, 20) > 1:
		r.fail(ErrMalformed, "the header has the wrong version or byte order")
	}
	return file
}

func parseLoadable(r *reader, file *File, header []byte) {
	p := elfParser{reader: r, file: file, loads: make([]segment, 0, 8)}
	p.readSegments(header)
	if !p.stripped {
		for _, load := range p.loads {
			r.holds(load.extent, "a segment")
		}
		file.Interpreter = string(cstring(r.bytes(p.interp, "the interpreter's name"), 0))
		if p.interp.size > 0 && file.Interpreter == "" {
			r.fail(ErrUnwritten, "the interpreter's name is blank")
		}
		file.Kind = p.kind(p.readDynamic())
		p.checkTail(header)
	}
	// eu-strip leaves the original's segments in a debug file, so only its sections give it away.
	if p.stripped || (r.err != nil || strings.HasSuffix(file.Path, ".debug")) && onlyDebugSections(r) {
		*file = File{Path: file.Path, Format: ELF, Arch: file.Arch, Bits: file.Bits, BigEndian: file.BigEndian, layout: file.layout}
		*file.layout.elf = elfLayout{}
		r.err = nil
	}
}

func (p *elfParser) readSegments(header []byte) {
	size, count := uint64(p.u16(header, p.pick(42, 54))), uint64(p.u16(header, p.pick(44, 56)))
	if size == 0 && count == 0 && allZero(header[p.pick(40, 52):]) {
		p.fail(ErrUnwritten, "the header is blank")
	} else if count > 0 && size != p.pick(32, 56) {
		p.fail(ErrMalformed, "the program headers have the wrong size")
	}
	table := p.bytes(extent{p.word(header, 28, 32), size * count}, "the table of segments")
	p.stripped = count == 0 && p.err == nil
	p.file.ExecutableStack = p.file.Arch == platform.AMD64 || p.file.Arch == platform.I386
	for ; len(table) > 0; table = table[size:] {
		place := extent{p.word(table, 4, 8), p.word(table, 16, 32)}
		executable := p.u32(table, p.pick(24, 4))&pfExecute != 0
		hollow := place.size == 0 && p.word(table, 20, 40) > 0
		switch p.u32(table, 0) {
		case ptLoad:
			p.loads = append(p.loads, segment{place, p.word(table, 8, 16)})
			p.stripped = p.stripped || hollow && executable && p.u32(table, p.pick(24, 4))&2 == 0
		case ptDynamic:
			p.dynamic = place
			p.stripped = p.stripped || hollow
		case ptInterp:
			p.interp = extent{place.offset, min(place.size, maxName)}
		case ptTLS:
			p.file.layout.elf.tlsSize = p.word(table, 20, 40)
		case ptGNUStack:
			p.file.ExecutableStack = executable
		}
		if len(table) == int(size) && allZero(table) && p.dynamic.size == 0 {
			p.fail(ErrUnwritten, "the table of segments is blank")
		}
	}
}

// checkTail looks for the zeros of a file that a linker has sized but not filled. They read as
// the end of the dynamic entries, but the last section's header comes after those and is never blank.
func (p *elfParser) checkTail(header []byte) {
	size, count := uint64(p.u16(header, p.pick(46, 58))), uint64(p.u16(header, p.pick(48, 60)))
	if table := p.word(header, 32, 40); table != 0 && count > 1 {
		if last := p.upTo(table+size*(count-1), size); len(last) > 0 && allZero(last) {
			p.fail(ErrUnwritten, "the table of sections is blank")
		}
	}
}

// offsetOf returns where an address is in the file, or 0 for no address.
func (p *elfParser) offsetOf(address uint64) uint64 {
	if address == 0 {
		return 0
	}
	for _, load := range p.loads {
		if address-load.address <= load.size {
			// An address at the very end is that of an empty table, unless the next segment starts there.
			if address-load.address < load.size || !p.startsSegment(address) {
				return load.offset + address - load.address
			}
		}
	}
	p.fail(ErrMalformed, "a dynamic entry points outside the segments")
	return 0
}

func (p *elfParser) startsSegment(address uint64) bool {
	for _, load := range p.loads {
		if load.address == address && load.size > 0 {
			return true
		}
	}
	return false
}

// kind tells a library that can also be run, such as libc, from a program that is not marked as PIE.
func (p *elfParser) kind(debugEntry bool) Kind {
	switch file := p.file; {
	case file.Executable || p.dynamic.size == 0:
		return Program
	case file.Interpreter != "" && (debugEntry || file.ID == "" && !strings.Contains(path.Base(file.Path), ".so")):
		return Program
	case file.ID != "":
		return Library
	}
	return Plugin
}

// findSection returns the header of a named section, or nil.
func findSection(r *reader, name string) []byte {
	header := r.upTo(0, 64)
	size, count := uint64(r.u16(header, r.pick(46, 58))), uint64(r.u16(header, r.pick(48, 60)))
	namesAt := size * uint64(r.u16(header, r.pick(50, 62)))
	table := r.bytes(extent{r.word(header, 32, 40), size * count}, "the table of sections")
	if namesAt >= uint64(len(table)) {
		return nil
	}
	names := r.bytes(sectionExtent(r, table[namesAt:]), "the names of the sections")
	for ; len(table) > 0; table = table[size:] {
		if at := r.u32(table, 0); at < uint64(len(names)) && string(cstring(names[:min(len(names), int(at)+len(name)+1)], at)) == name {
			return table[:size]
		}
	}
	return nil
}

func sectionExtent(r *reader, header []byte) extent {
	return extent{r.word(header, 16, 24), r.word(header, 20, 32)}
}

func elfSection(r *reader, name string) extent {
	if header := findSection(r, name); r.u32(header, 4) != shtNoBits {
		return sectionExtent(r, header)
	}
	return extent{}
}

func onlyDebugSections(r *reader) bool {
	earlier := r.err
	r.err = nil
	text := findSection(r, ".text")
	r.err = earlier
	return r.u32(text, 4) == shtNoBits
}
