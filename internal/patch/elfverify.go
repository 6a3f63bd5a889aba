package patch

import (
	"bytes"
	"crypto/sha256"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"slices"
)

// pageSize is the smallest page of any processor.
const pageSize = 4096

// compareELF returns how patchelf's output differs from the original in a way that it should not.
// patchelf exits with success from many layouts that it ruins, and which ones depends on its release.
func compareELF(original io.ReaderAt, before *elf.File, patched io.ReaderAt) error {
	after, err := elf.NewFile(patched)
	if err != nil {
		return err
	}
	if after.Entry != before.Entry {
		return errors.New("the entry point has moved")
	}
	if err := checkSegments(patched, after); err != nil {
		return err
	}
	unmatched := slices.Clone(after.Sections)
	for _, old := range before.Sections {
		i := slices.IndexFunc(unmatched, func(s *elf.Section) bool { return s.Name == old.Name && s.Type == old.Type })
		if i < 0 {
			return errors.New("its table of sections is overwritten")
		}
		moved := unmatched[i]
		unmatched = slices.Delete(unmatched, i, i+1)
		switch allowed := access(before, old); {
		case access(after, moved)&allowed != allowed:
			return fmt.Errorf("section %s is no longer loaded as it was", old.Name)
		case moved.Addr != old.Addr && isPinned(old):
			return fmt.Errorf("section %s has moved", old.Name)
		case !isRewritten(old) && !bytes.Equal(digest(original, old), digest(patched, moved)):
			return fmt.Errorf("section %s has changed", old.Name)
		}
	}
	return compareSymbols(before, after)
}

// checkSegments checks that the segments can be mapped, and that the loader finds its own tables in them.
func checkSegments(content io.ReaderAt, file *elf.File) error {
	_, table, _ := elfTables(content, file)
	var end uint64
	for _, segment := range file.Progs {
		sound := true
		switch segment.Type {
		case elf.PT_LOAD:
			sound = segment.Vaddr >= end && segment.Filesz <= segment.Memsz && (segment.Vaddr-segment.Off)%pageSize == 0
			end = segment.Vaddr + segment.Memsz
		case elf.PT_PHDR:
			sound = mapped(file, segment.Vaddr, table) != 0
		case elf.PT_DYNAMIC, elf.PT_INTERP, elf.PT_GNU_EH_FRAME:
			sound = mapped(file, segment.Vaddr, part{segment.Off, segment.Filesz}) != 0
		default:
		}
		if !sound {
			return fmt.Errorf("a %s segment is misplaced", segment.Type)
		}
	}
	return nil
}

// access returns what a process may do with all of a section; nothing if it is not loaded.
func access(file *elf.File, section *elf.Section) elf.ProgFlag {
	if section.Flags&elf.SHF_ALLOC == 0 || section.Size == 0 {
		return 0
	}
	if section.Type != elf.SHT_NOBITS {
		return mapped(file, section.Addr, part{section.Offset, section.Size}) & neededAccess(section)
	}
	for _, load := range file.Progs {
		holds := load.Vaddr <= section.Addr && section.Addr+section.Size <= load.Vaddr+load.Memsz
		if load.Type == elf.PT_LOAD && holds && section.Flags&elf.SHF_TLS == 0 {
			return load.Flags & neededAccess(section)
		}
	}
	return 0
}

func neededAccess(section *elf.Section) elf.ProgFlag {
	needed := elf.PF_R
	if section.Flags&elf.SHF_WRITE != 0 {
		needed |= elf.PF_W
	}
	if section.Flags&elf.SHF_EXECINSTR != 0 {
		needed |= elf.PF_X
	}
	return needed
}

// mapped returns what a process may do with a part of the file at an address; nothing if it is not there.
func mapped(file *elf.File, address uint64, content part) elf.ProgFlag {
	allowed, end := elf.PF_R|elf.PF_W|elf.PF_X, address+content.size
	for page := address - address%pageSize; page < end; page += pageSize {
		load := ownerOf(file, page)
		if load == nil || load.Vaddr-load.Off != address-content.offset {
			return 0
		}
		if load.Memsz > load.Filesz && min(end, page+pageSize) > load.Vaddr+load.Filesz { // the loader clears that
			return 0
		}
		allowed &= load.Flags
	}
	return allowed
}

// ownerOf returns the segment that a page is mapped from. Of two that share a page, the later one takes it.
func ownerOf(file *elf.File, page uint64) *elf.Prog {
	for _, load := range slices.Backward(file.Progs) {
		if load.Type == elf.PT_LOAD && load.Vaddr < page+pageSize && page < load.Vaddr+load.Memsz {
			return load
		}
	}
	return nil
}

// isPinned reports whether code may hold a section's address. Only the loader's own tables can move.
func isPinned(section *elf.Section) bool {
	switch section.Type {
	case elf.SHT_PROGBITS, elf.SHT_NOBITS, elf.SHT_INIT_ARRAY, elf.SHT_FINI_ARRAY, elf.SHT_PREINIT_ARRAY:
		emptyTLS := section.Type == elf.SHT_NOBITS && section.Flags&elf.SHF_TLS != 0
		return section.Flags&elf.SHF_ALLOC != 0 && section.Name != ".interp" && !emptyTLS
	default:
		return false
	}
}

// isRewritten reports whether patchelf has reason to change a section, or the section has no bytes.
func isRewritten(section *elf.Section) bool {
	return slices.Contains([]elf.SectionType{
		elf.SHT_NULL, elf.SHT_NOBITS, elf.SHT_DYNAMIC, elf.SHT_STRTAB, elf.SHT_DYNSYM, elf.SHT_SYMTAB, elf.SHT_GNU_VERNEED,
	}, section.Type)
}

func digest(content io.ReaderAt, section *elf.Section) []byte {
	hash := sha256.New()
	_, _ = io.Copy(hash, io.NewSectionReader(content, int64(section.Offset), int64(section.FileSize))) // a short read gives another digest
	return hash.Sum(nil)
}

func compareSymbols(before, after *elf.File) error {
	old, _ := before.DynamicSymbols() // a file may have none
	now, _ := after.DynamicSymbols()
	same := func(a, b elf.Symbol) bool {
		return a.Name == b.Name && a.Version == b.Version && a.Info == b.Info && a.Size == b.Size
	}
	if !slices.EqualFunc(old, now, same) {
		return errors.New("its symbols have changed")
	}
	return nil
}
