package patch

import (
	"bytes"
	"cmp"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"io"
	"slices"

	"github.com/blacktop/go-macho/types"
)

// A part is a range of a file that its headers describe.
type part struct{ offset, size uint64 }

// maxPadding is the largest page, and so the most that a tool pads a file by.
const maxPadding = 64 << 10

// refusePayload returns a hazard if a file holds anything but padding outside its parts. Self-extracting
// and bundled programs find such data by its place in the file, which a repair would change.
func refusePayload(file *io.SectionReader, parts []part) error {
	slices.SortFunc(parts, func(a, b part) int { return cmp.Compare(a.offset, b.offset) })
	size, end := uint64(file.Size()), uint64(0)
	for _, next := range parts {
		if next.size == 0 {
			continue
		}
		if next.offset > end && !isPadding(file, end, next.offset-end) {
			return payloadAt(end)
		}
		end = max(end, next.offset+next.size)
	}
	if size > end && (size-end > maxPadding || !isPadding(file, end, size-end)) {
		return payloadAt(end)
	}
	return nil
}

func payloadAt(offset uint64) hazard {
	return hazard(fmt.Sprintf("from byte %d it holds data that its headers do not account for, which a repair could lose", offset))
}

// isPadding reports whether a range holds only zeros, and the letters that patchelf writes over what it has moved.
func isPadding(file io.ReaderAt, offset, size uint64) bool {
	buffer := make([]byte, min(size, maxPadding))
	for end := offset + size; offset < end; offset += maxPadding {
		chunk := buffer[:min(end-offset, maxPadding)]
		if _, err := file.ReadAt(chunk, int64(offset)); err != nil || len(bytes.TrimLeft(chunk, "\x00XZ")) > 0 {
			return false
		}
	}
	return true
}

// elfTables returns the places of the file header and of the tables of segments and sections.
func elfTables(content io.ReaderAt, file *elf.File) (header, segments, sections part) {
	start := io.NewSectionReader(content, 0, 64)
	var wide elf.Header64
	if file.Class == elf.ELFCLASS64 {
		_ = binary.Read(start, file.ByteOrder, &wide) // package elf has read the same bytes
	} else {
		var h elf.Header32
		_ = binary.Read(start, file.ByteOrder, &h)
		wide = elf.Header64{Ehsize: h.Ehsize, Phoff: uint64(h.Phoff), Phentsize: h.Phentsize, Shoff: uint64(h.Shoff), Shentsize: h.Shentsize}
	}
	return part{0, uint64(wide.Ehsize)},
		part{wide.Phoff, uint64(wide.Phentsize) * uint64(len(file.Progs))},
		part{wide.Shoff, uint64(wide.Shentsize) * uint64(len(file.Sections))}
}

func elfParts(content io.ReaderAt, file *elf.File) []part {
	header, segments, sections := elfTables(content, file)
	parts := []part{header, segments, sections}
	for _, segment := range file.Progs {
		parts = append(parts, part{segment.Off, segment.Filesz})
	}
	for _, section := range file.Sections {
		if section.Type != elf.SHT_NOBITS {
			parts = append(parts, part{section.Offset, section.FileSize})
		}
		if section.Type != elf.SHT_STRTAB || section.Flags&elf.SHF_ALLOC != 0 {
			continue
		}
		// Linkers put the table of sections after the last strings. patchelf 0.19 leaves it there, and writes another.
		word := 4 * uint64(file.Class)
		former := part{(section.Offset + section.FileSize + word - 1) / word * word, sections.size}
		if slices.Equal(sectionNames(content, file, former), sectionNames(content, file, sections)) {
			parts = append(parts, former)
		}
	}
	return parts
}

// sectionNames returns the name fields in a table of sections, sorted, or nil if it cannot be read.
func sectionNames(content io.ReaderAt, file *elf.File, table part) (names []uint32) {
	data := make([]byte, table.size)
	if _, err := content.ReadAt(data, int64(table.offset)); err != nil {
		return nil
	}
	for header := range slices.Chunk(data, len(data)/len(file.Sections)) {
		names = append(names, file.ByteOrder.Uint32(header))
	}
	slices.Sort(names)
	return names
}

// parts leaves out what follows a signature, since a new signature is written there.
func (m *image) parts() (parts []part) {
	end := uint64(len(m.data))
	if signature := m.find(types.LC_CODE_SIGNATURE); len(signature) >= 16 {
		end = uint64(little.Uint32(signature[8:])) + uint64(little.Uint32(signature[12:]))
	}
	for s := range m.segments() {
		offset := min(s.get(fileOffset), end)
		parts = append(parts, part{offset, min(s.get(fileSize), end-offset)})
	}
	return parts
}

func inMemory(data []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
}
