package object

import (
	"strings"

	"ldlens/internal/machine"
	"ldlens/internal/platform"
)

// An Outline is an ELF file that is described, and not read: a part of a system that is known only by name.
// A machine.Source gives one from Open, in place of the file's bytes.
type Outline struct {
	Kind Kind
	Arch platform.Arch
	ID   string
	// Strings are those that a model reads out of the real file, as it does from a loader.
	Strings []string
	// Defines reports whether the file has a symbol under a version. Either may be "", for any.
	Defines func(symbol, version string) bool
}

// Size returns how many bytes the file holds, to whatever reads them.
func (o *Outline) Size() int64 { return int64(len(o.text())) }

func (o *Outline) text() string { return "\x7fELF\x00" + strings.Join(o.Strings, "\x00") + "\x00" }

// ReadAt implements machine.Reader.
func (o *Outline) ReadAt(buffer []byte, offset int64) (int, error) {
	return strings.NewReader(o.text()).ReadAt(buffer, offset)
}

// Close implements machine.Reader.
func (*Outline) Close() error { return nil }

func (o *Outline) binary(info *machine.Info) *Binary {
	file := &File{Path: info.Path, Format: ELF, Kind: o.Kind, Arch: o.Arch, ID: o.ID, BigEndian: o.Arch == "s390x"}
	file.layout = &layout{info: info, elf: &elfLayout{}, outline: o}
	return &Binary{Info: info, Format: ELF, Slices: []*File{file}}
}

// IsOutline reports whether the file is only described, so that its symbols cannot be listed.
func (f *File) IsOutline() bool { return f.layout.outline != nil }
