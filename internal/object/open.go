package object

import (
	"fmt"
	"strings"

	"ldlens/internal/machine"
)

// maxSlices tells a fat Mach-O from a Java class, which has the same magic and then a version of 45 or more.
const maxSlices = 32

// Sniff returns the format that a file's first bytes announce, or 0.
func Sniff(head string) Format {
	if len(head) < 4 {
		return 0
	}
	switch head[:4] {
	case "\x7fELF":
		return ELF
	case "\xcf\xfa\xed\xfe", "\xce\xfa\xed\xfe", "\xfe\xed\xfa\xcf", "\xfe\xed\xfa\xce":
		return MachO
	case "\xca\xfe\xba\xbe", "\xca\xfe\xba\xbf":
		if len(head) >= 8 && head[4:7] == "\x00\x00\x00" && head[7] > 0 && head[7] <= maxSlices {
			return MachO
		}
	}
	return 0
}

// A result is what a memo keeps of a function that can fail.
type result[T any] struct {
	value T
	err   error
}

var binaries = machine.NewMemo(func(v *machine.View, path string) result[*Binary] {
	info := v.Stat(path)
	return read(v, &layout{info: info, size: uint64(info.Size)}, func(r *reader) *Binary { return parse(r, info) })
})

// Open reads a binary's headers, once for all views.
func Open(v *machine.View, path string) (*Binary, error) {
	info := v.Stat(path)
	if !info.Exists() {
		_, err := v.Open(info)
		return nil, err
	}
	opened := binaries.Get(v.Holder(info.Path), info.Path)
	return opened.value, opened.err
}

// read runs a parser on a slice of a file.
func read[T any](v *machine.View, slice *layout, parser func(*reader) T) result[T] {
	info := v.Stat(slice.info.Path)
	if info.IsFile() && *info != *slice.info {
		return result[T]{err: fmt.Errorf("%w: it changed while it was read", ErrIncomplete)}
	}
	file, err := v.Open(info)
	if err != nil {
		return result[T]{err: err}
	}
	defer file.Close()
	r := newReader(file, slice)
	defer r.release()
	if value := parser(r); r.err == nil {
		return result[T]{value: value}
	}
	return result[T]{err: r.err}
}

func parse(r *reader, info *machine.Info) *Binary {
	const usualHeaders = 1024
	if outline, isOutline := r.from.(*Outline); isOutline {
		return outline.binary(info)
	}
	head := r.upTo(0, usualHeaders)
	binary := &Binary{Info: info, Format: Sniff(string(head[:min(len(head), 8)]))}
	switch binary.Format {
	case ELF:
		binary.Slices = []*File{parseELF(r, info)}
	case MachO:
		binary.Slices = parseSlices(r, info)
	default:
		r.refuse(ErrNotBinary)
	}
	return binary
}

// IsBlank reports whether a file's first bytes are zeros, as they are until GNU ld has nearly finished.
func IsBlank(head string) bool { return strings.HasPrefix(head, "\x00\x00\x00\x00\x00\x00\x00\x00") }

// Section returns where a named section lies in the file on disk. A Mach-O name
// includes the segment, as in "__NV_CUDA,__nv_fatbin".
func (f *File) Section(v *machine.View, name string) (offset, size int64, ok bool) {
	found := read(v, f.layout, func(r *reader) extent {
		find := machoSection
		if f.Format == ELF {
			find = elfSection
		}
		section := find(r, name)
		r.holds(section, "a section")
		return section
	}).value
	return int64(f.layout.base + found.offset), int64(found.size), found.size > 0
}
