package object

import (
	"ldlens/internal/machine"
	"ldlens/internal/platform"
)

const (
	ptTLS       = 7
	dfStaticTLS = 0x10
)

// StaticTLS returns how many bytes of thread-local data a library needs in the block that each thread
// is given as it starts. That is all of its own, if it reaches any with the initial-exec model.
func (f *File) StaticTLS(v *machine.View) int {
	if f.Format != ELF || f.layout.elf.tlsSize == 0 || !f.layout.elf.hasStaticTLS || !usesOwnStaticTLS.Get(v, f).value {
		return 0
	}
	return int(min(f.layout.elf.tlsSize, 1<<30))
}

// threadOffsetRelocations are the kinds of relocation that the initial-exec model leaves.
var threadOffsetRelocations = map[platform.Arch]uint64{platform.AMD64: 18, platform.ARM64: 1030}

// The flag alone is not enough, since a library that only uses another's variable, such as errno, has it too.
var usesOwnStaticTLS = machine.NewMemo(func(v *machine.View, f *File) result[bool] {
	imported := map[uint64]bool{}
	if symbols, err := f.Symbols(v); err == nil {
		for _, symbol := range symbols.Imports() {
			imported[uint64(symbol.packed.index)] = true
		}
	}
	wanted, known := threadOffsetRelocations[f.Arch]
	return read(v, f.layout, func(r *reader) bool {
		tables := f.layout.elf
		for _, entry := range r.records(tables.eager, max(tables.relocationSize, 1), "the table of relocations") {
			if info := r.word(entry, 4, 8); known && info&(1<<32-1) == wanted && !imported[info>>32] {
				return true
			}
		}
		return false
	})
})
