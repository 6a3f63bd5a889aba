package toolkit

import (
	"encoding/binary"
	"io"
	"slices"
	"strconv"

	"ldlens/internal/machine"
	"ldlens/internal/object"
	"ldlens/internal/platform"
)

// A Code is one compiled form of some kernels.
type Code struct {
	PTX bool // otherwise SASS, the GPU's machine code
	SM  int  // 86 for sm_86
	// Variant is "a" for code that is for that architecture alone, "f" for its family, or "".
	Variant string
	Toolkit platform.Version // for PTX, the toolkit whose language version it has
}

func (c Code) String() string {
	if c.PTX {
		return "compute_" + strconv.Itoa(c.SM) + c.Variant
	}
	return "sm_" + strconv.Itoa(c.SM) + c.Variant
}

// RunsOn reports whether the code can run on a GPU.
func (c Code) RunsOn(gpu int) bool {
	switch {
	case c.Variant == "a":
		return gpu == c.SM
	case c.PTX && c.Variant == "":
		return gpu >= c.SM
	}
	return gpu >= c.SM && gpu/10 == c.SM/10
}

// A Container holds the forms of one source file's kernels.
type Container []Code

var sectionNames = map[object.Format]string{object.ELF: ".nv_fatbin", object.MachO: "__NV_CUDA,__nv_fatbin"}

// HasKernels reports whether a binary holds GPU code. It reads only the section table.
func HasKernels(view *machine.View, file *object.File) bool {
	return sections.Get(view, slice{file.Path, file.Arch}).size > 0
}

// Kernels returns each form of GPU code that a binary has for its own kernels, once.
func Kernels(view *machine.View, file *object.File) (codes []Code) {
	all := Containers(view, file)
	// nvcc's link step puts first a container that has machine code but no kernels.
	if len(all) > 1 && file.Kind == object.Program && !slices.ContainsFunc(all[0], func(c Code) bool { return c.PTX }) {
		all = all[1:]
	}
	for _, container := range all {
		for _, code := range container {
			if !slices.Contains(codes, code) {
				codes = append(codes, code)
			}
		}
	}
	return codes
}

// Containers lists the GPU code in a binary. A damaged section lists nothing.
func Containers(view *machine.View, file *object.File) []Container {
	if !HasKernels(view, file) {
		return nil
	}
	return containers.Get(view, slice{file.Path, file.Arch})
}

// A slice names one architecture's part of a binary.
type slice struct {
	path string
	arch platform.Arch
}

type section struct{ offset, size int64 }

var sections = machine.NewMemo(func(view *machine.View, in slice) (found section) {
	if file, err := object.Open(view, in.path); err == nil && file.Slice(in.arch) != nil {
		found.offset, found.size, _ = file.Slice(in.arch).Section(view, sectionNames[file.Format])
	}
	return found
})

var containers = machine.NewMemo(func(view *machine.View, in slice) []Container {
	at := sections.Get(view, in)
	reader, err := view.Open(view.Stat(in.path))
	if err != nil {
		return nil
	}
	defer reader.Close()
	return readContainers(io.NewSectionReader(reader, at.offset, at.size))
})

// The layout of a fat binary. Only headers are read: the payloads run to hundreds of megabytes.
const (
	containerMagic      = 0xBA55ED50
	containerHeaderSize = 16
	entryHeaderSize     = 48 // the part that every version has
	kindPTX, kindSASS   = 1, 2
	flagArchOnly        = 0x100000
	flagFamily          = 0x200000
	maxHeaders          = 1 << 18
)

func readContainers(r *io.SectionReader) (all []Container) {
	le, budget := binary.LittleEndian, maxHeaders
	var head [containerHeaderSize]byte
	for at := int64(0); at+containerHeaderSize <= r.Size(); {
		if _, err := r.ReadAt(head[:], at); err != nil || budget <= 0 {
			return nil
		}
		budget--
		if le.Uint64(head[:]) == 0 {
			at += 8 // the linker's padding
			continue
		}
		start, size := at+int64(le.Uint16(head[6:])), le.Uint64(head[8:])
		if le.Uint32(head[:]) != containerMagic || start < at+containerHeaderSize || size > uint64(r.Size()) {
			return nil
		}
		container, ok := readEntries(io.NewSectionReader(r, start, int64(size)), &budget)
		if !ok {
			return nil
		}
		all, at = append(all, container), start+int64(size)
	}
	return all
}

func readEntries(r *io.SectionReader, budget *int) (container Container, ok bool) {
	le := binary.LittleEndian
	var head [entryHeaderSize]byte
	for at := int64(0); at < r.Size(); *budget-- {
		_, err := r.ReadAt(head[:], at)
		header, payload := le.Uint32(head[4:]), le.Uint64(head[8:])
		if err != nil || header < entryHeaderSize || payload > uint64(r.Size()) || *budget <= 0 {
			return nil, false
		}
		at += int64(header) + int64(payload)
		kind := le.Uint16(head[:])
		code := Code{PTX: kind == kindPTX, SM: int(le.Uint32(head[28:]))}
		if flags := le.Uint64(head[40:]); flags&flagArchOnly != 0 {
			code.Variant = "a"
		} else if flags&flagFamily != 0 {
			code.Variant = "f"
		}
		if code.PTX {
			code.Toolkit = toolkitOfPTX(int(le.Uint16(head[26:])), int(le.Uint16(head[24:])))
		}
		if kind == kindPTX || kind == kindSASS {
			container = append(container, code)
		}
	}
	return container, true
}

// toolkitOfPTX returns the first toolkit with a PTX version: 7.N came with 11.N, and so on. There was no 12.7.
func toolkitOfPTX(major, minor int) platform.Version {
	switch {
	case major < 7:
		return platform.Version{}
	case major == 8 && minor >= 7:
		minor++
	}
	return platform.Version{major + 4, minor}
}
