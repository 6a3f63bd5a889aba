package object

import (
	"io"

	"ldlens/internal/machine"
)

// Rehearse makes the reads that loading a binary would, so that a source
// which is slow to read again can learn which parts of the file to keep.
func Rehearse(from io.ReaderAt, size int64) {
	run := func(slice *layout, parser func(*reader)) bool {
		r := newReader(from, slice)
		defer r.release()
		parser(r)
		return r.err == nil
	}
	var binary *Binary
	info := &machine.Info{Kind: machine.File, Size: size}
	if !run(&layout{info: info, size: uint64(size)}, func(r *reader) { binary = parse(r, info) }) {
		return
	}
	for _, file := range binary.Slices {
		if file.Kind == Other {
			continue
		}
		run(file.layout, func(r *reader) { file.layout.parseSymbols(r) })
		if file.Format == ELF {
			run(file.layout, func(r *reader) { file.layout.elf.parseBindings(r) })
			run(file.layout, func(r *reader) { findSection(r, ".text") })
		}
	}
}
