package patch

import (
	"encoding/binary"
	"slices"

	"github.com/blacktop/go-macho/types"

	"ldlens/internal/object"
)

var big = binary.BigEndian

const fatMagic64 = 0xcafebabf

// rewrite returns a thin or fat Mach-O file with every slice patched.
func rewrite(data []byte, c *change) ([]byte, error) {
	const headerSize, entrySize, maxAlignment = 8, 20, 16
	if len(data) < headerSize {
		return nil, object.ErrIncomplete
	}
	if magic := big.Uint32(data); magic == fatMagic64 {
		return nil, obstacle("it has a 64-bit fat header")
	} else if types.Magic(magic) != types.MagicFat {
		return rewriteSlice(data, c.Slices[0], c.after[0])
	}
	header, ok := within(data, 0, uint64(headerSize+entrySize*len(c.Slices)))
	if !ok || int(big.Uint32(data[4:])) != len(c.Slices) {
		return nil, obstacle("some of its slices cannot be read")
	}
	out, parts := slices.Clone(header), []part{{0, uint64(len(header))}}
	for i, file := range c.Slices {
		at := headerSize + i*entrySize + 8 // the offset, the size, then the alignment
		place := part{uint64(big.Uint32(data[at:])), uint64(big.Uint32(data[at+4:]))}
		parts = append(parts, place)
		slice, ok := within(data, place.offset, place.size)
		alignment := big.Uint32(data[at+8:])
		if !ok || alignment > maxAlignment {
			return nil, object.ErrMalformed
		}
		slice, err := rewriteSlice(slice, file, c.after[i])
		if err != nil {
			return nil, err
		}
		out = padded(out, 1<<alignment)
		big.PutUint32(out[at:], uint32(len(out)))
		big.PutUint32(out[at+4:], uint32(len(slice)))
		out = append(out, slice...)
	}
	return out, refusePayload(inMemory(data), parts)
}

func padded(data []byte, unit int) []byte {
	return append(data, make([]byte, (unit-len(data)%unit)%unit)...)
}
