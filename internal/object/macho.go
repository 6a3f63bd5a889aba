package object

import (
	"cmp"
	"fmt"
	"iter"
	"slices"

	"github.com/blacktop/go-macho/types"

	"ldlens/internal/machine"
	"ldlens/internal/platform"
)

// maxCommandBytes limits a slice's load commands. dyld's own limit was 32 KiB for years.
const maxCommandBytes = 4 << 20

var bigEndian = encoding{big: true}

// A machoLayout holds the places of the tables in __LINKEDIT.
type machoLayout struct {
	symbols, strings     extent
	bind, lazyBind, trie extent
	chained, signature   extent
	compressed           bool // it has bind opcodes or chained fixups, so the loader does not read nlist
	twoLevel             bool
	needs                int
}

func parseSlices(r *reader, info *machine.Info) []*File {
	head := r.upTo(0, 8+32*maxSlices)
	if len(head) < 4 || head[0] != 0xca {
		return []*File{parseMachO(r, info)}
	}
	fat := encoding{big: true, wide: head[3] == 0xbf}
	size := fat.pick(20, 32)
	table := r.bytes(extent{8, fat.u32(head, 4) * size}, "the table of slices")
	var files, variants []*File
	for whole := r.size; len(table) > 0 && r.err == nil; table = table[size:] {
		slice := extent{fat.word(table, 8, 8), fat.word(table, 12, 16)}
		if r.base, r.size, r.window = 0, whole, nil; slice.size == 0 {
			r.fail(ErrUnwritten, "the table of slices is blank")
		}
		if !r.holds(slice, "a slice") {
			break
		}
		r.base, r.size = slice.offset, slice.size
		if file := parseMachO(r, info); isVariant(fat.u32(table, 0), fat.u32(table, 4)) {
			variants = append(variants, file)
		} else {
			files = append(files, file)
		}
	}
	return append(files, variants...)
}

// isVariant reports whether a slice is x86_64h or arm64e, which count only if there is no plain one.
func isVariant(cpu, subtype uint64) bool {
	return types.CPU(cpu) == types.CPUAmd64 && subtype&0xff == 8 || types.CPU(cpu) == types.CPUArm64 && subtype&0xff == 2
}

func machoArch(cpu types.CPU) platform.Arch {
	switch cpu {
	case types.CPUAmd64:
		return platform.AMD64
	case types.CPUArm64:
		return platform.ARM64
	case types.CPUI386:
		return platform.I386
	case types.CPUArm:
		return "arm"
	case types.CPUPpc:
		return "ppc"
	case types.CPUPpc64:
		return "ppc64"
	}
	return platform.Arch(fmt.Sprintf("Mach-O CPU %#x", uint32(cpu)))
}

func machoKind(kind types.HeaderFileType) Kind {
	switch kind {
	case types.MH_EXECUTE:
		return Program
	case types.MH_DYLIB:
		return Library
	case types.MH_BUNDLE:
		return Plugin
	}
	return Other
}

func parseMachO(r *reader, info *machine.Info) *File {
	const usualHeaders = 4096
	r.peek(0, 32, usualHeaders)
	head := r.bytes(extent{0, 28}, "the header")
	switch {
	case head == nil:
		return nil
	case allZero(head[12:]):
		r.fail(ErrUnwritten, "the header is blank")
	case Sniff(string(head[:4])) != MachO: // a slice of a universal static library
		r.refuse(ErrNotBinary)
	}
	r.encoding = encoding{big: head[0] == 0xfe, wide: head[0] == 0xcf || head[3] == 0xcf}
	tables := &machoLayout{twoLevel: types.HeaderFlag(r.u32(head, 24)).TwoLevel()}
	file := &File{
		Path: info.Path, Format: MachO, Kind: machoKind(types.HeaderFileType(r.u32(head, 12))),
		Arch: machoArch(types.CPU(r.u32(head, 4))), Bits: int(r.pick(32, 64)), BigEndian: r.big, TwoLevel: tables.twoLevel,
		layout: &layout{info: info, base: r.base, size: r.size, encoding: r.encoding, macho: tables},
	}
	file.PointerAuth = file.Arch == platform.ARM64 && isVariant(r.u32(head, 4), r.u32(head, 8))
	file.Static = file.Kind == Program && !types.HeaderFlag(r.u32(head, 24)).DyldLink()
	if file.Kind != Other {
		headers := machoHeaders(r)
		checkCommands(r, file, headers)
		readNames(r, file, headers)
		file.Flaws = findFlaws(r, file, headers)
		tables.needs = len(file.Needs)
		checkTail(r, tables)
	}
	return file
}

// machoHeaders returns the header with the load commands.
func machoHeaders(r *reader) []byte {
	head := r.upTo(0, 28)
	if size := r.u32(head, 20); size > maxCommandBytes || r.u32(head, 16) > size/8 {
		r.fail(ErrMalformed, "the load commands have an impossible size")
	} else if size == 0 {
		r.fail(ErrUnwritten, "it has no load commands")
	}
	return r.bytes(extent{0, r.pick(28, 32) + r.u32(head, 20)}, "the list of load commands")
}

// commands yields each load command that lies within the headers.
func commands(r *reader, headers []byte) iter.Seq2[types.LoadCmd, []byte] {
	return func(yield func(types.LoadCmd, []byte) bool) {
		at := r.pick(28, 32)
		for count := r.u32(headers, 16); count > 0 && r.err == nil; count-- {
			kind, size := r.u32(headers, at), r.u32(headers, at+4)
			switch {
			case size == 0 && at < uint64(len(headers)):
				r.fail(ErrUnwritten, "a load command is blank")
			case size < 8 || at+size > uint64(len(headers)):
				r.fail(ErrMalformed, "a load command has an impossible size")
			case !yield(types.LoadCmd(kind), headers[at:at+size]):
				return
			}
			at += size
		}
	}
}

// checkCommands checks every size and offset against the file, and notes where the tables are.
func checkCommands(r *reader, file *File, headers []byte) {
	tables := file.layout.macho
	table := func(command []byte, at, entrySize uint64) extent {
		part := extent{r.u32(command, at), r.u32(command, at+4) * entrySize}
		r.holds(part, "a table")
		return part
	}
	for kind, command := range commands(r, headers) {
		if kind&types.LC_REQ_DYLD != 0 && len(file.Required) < 32 && !slices.Contains(file.Required, uint32(kind)) {
			file.Required = append(file.Required, uint32(kind))
		}
		switch kind {
		case types.LC_SEGMENT, types.LC_SEGMENT_64:
			checkSegment(r, file, command)
		case types.LC_SYMTAB:
			tables.symbols, tables.strings = table(command, 8, r.pick(12, 16)), table(command, 16, 1)
		case types.LC_DYLD_INFO, types.LC_DYLD_INFO_ONLY:
			tables.bind, tables.lazyBind, tables.compressed = table(command, 16, 1), table(command, 32, 1), true
			tables.trie = cmp.Or(tables.trie, table(command, 40, 1))
		case types.LC_DYLD_EXPORTS_TRIE:
			tables.trie = table(command, 8, 1)
		case types.LC_DYLD_CHAINED_FIXUPS:
			tables.chained, tables.compressed = table(command, 8, 1), true
		case types.LC_CODE_SIGNATURE:
			tables.signature = table(command, 8, 1)
		}
	}
}

func checkSegment(r *reader, file *File, command []byte) {
	r.holds(readSegment(r, command).file, "a segment")
	for _, header := range sections(r, command) {
		file.Restrict = file.Restrict || string(cstring(header[16:32], 0)) == "__RESTRICT" && string(cstring(header[:16], 0)) == "__restrict"
	}
}

// sections yields the place and the header of each section in a segment's command.
func sections(r *reader, command []byte) iter.Seq2[extent, []byte] {
	return func(yield func(extent, []byte) bool) {
		at, size := r.pick(56, 72), r.pick(68, 80)
		for count := r.u32(command, at-8); count > 0; count, at = count-1, at+size {
			if at+size > uint64(len(command)) {
				r.fail(ErrMalformed, "a segment has more sections than fit in its load command")
				return
			}
			header := command[at : at+size]
			if !yield(extent{r.u32(header, r.pick(40, 48)), r.word(header, 36, 40)}, header) {
				return
			}
		}
	}
}

func machoSection(r *reader, name string) extent {
	for kind, command := range commands(r, machoHeaders(r)) {
		if kind != types.LC_SEGMENT && kind != types.LC_SEGMENT_64 {
			continue
		}
		for section, header := range sections(r, command) {
			if section.offset > 0 && string(cstring(header[16:32], 0))+","+string(cstring(header[:16], 0)) == name {
				return section
			}
		}
	}
	return extent{}
}

// checkTail looks for the zeros of a file that a linker has sized but not filled.
// Blank bind opcodes read as "no imports", but the names and the signature come after them.
func checkTail(r *reader, tables *machoLayout) {
	const tail = 256
	if size := min(tables.strings.size, tail); size > 1 && tables.symbols.size > 0 {
		if allZero(r.peek(tables.strings.offset+tables.strings.size-size, size, 2*tail)) {
			r.fail(ErrUnwritten, "the string table is blank")
		}
	}
	if tables.signature.size > 0 && allZero(r.upTo(tables.signature.offset, 4)) {
		r.fail(ErrUnwritten, "the signature is blank")
	}
}
