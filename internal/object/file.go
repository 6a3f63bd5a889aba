// Package object reads what a loader reads of ELF and Mach-O files.
//
// Invariant: no size or offset in a file is trusted. A damaged or half-written
// file gives an error, never a panic or a large allocation.
package object

import (
	"errors"

	"ldlens/internal/machine"
	"ldlens/internal/platform"
)

// A Format is a kind of binary file.
type Format = platform.Format

// The formats.
const (
	ELF   = platform.ELF
	MachO = platform.MachO
)

// A Kind is what a binary is for.
type Kind uint8

// The kinds of binary.
const (
	Other Kind = iota // an object file, core dump or debug file: never loaded
	Program
	Library
	Plugin // a Mach-O bundle, or an ELF shared object with no soname
)

// Why a file cannot be read as a binary. Open wraps them with the details.
var (
	ErrNotBinary  = errors.New("not an ELF or Mach-O file")
	ErrIncomplete = errors.New("cut short or still being written")
	ErrMalformed  = errors.New("malformed")
	// ErrUnwritten is the ErrIncomplete of a file that has its full size, but zeros where a linker has yet to write.
	ErrUnwritten error = unwritten{}
)

type unwritten struct{}

func (unwritten) Error() string { return "still being written, or filled with zeros" }
func (unwritten) Unwrap() error { return ErrIncomplete }

// A Binary is a file on disk: one File, or one for each slice of a fat Mach-O.
type Binary struct {
	Info   *machine.Info
	Format Format
	Slices []*File
}

// A File is the immutable header of one architecture's code.
type File struct {
	Path   string // real path on the target
	Format Format
	Kind   Kind
	Arch   platform.Arch
	ID     string // soname or install name
	Needs  []Dependency
	// Rpaths are the LC_RPATHs as written, or the ELF run path that is in force, split at colons.
	Rpaths []string

	Bits      int // 32 or 64
	BigEndian bool

	Runpath         bool   // ELF: Rpaths is DT_RUNPATH, not DT_RPATH
	Interpreter     string // ELF: PT_INTERP
	OSABI           uint8  // ELF: 0 for System V, 3 for GNU
	Executable      bool   // ELF: ET_EXEC or DF_1_PIE, which glibc does not load as a library
	BindNow         bool   // ELF: linked with -z now
	NoDefaultPaths  bool   // ELF: linked with -z nodefaultlib
	NoDlopen        bool   // ELF: linked with -z nodlopen
	ExecutableStack bool   // ELF: PT_GNU_STACK asks for one, or is absent where that means the same

	MinOS, SDK    platform.Version // Mach-O; a zero SDK is "n/a"
	Compatibility platform.Version // Mach-O: the library's own compatibility version
	Current       platform.Version // Mach-O: the library's own version
	Platform      string           // Mach-O: "macOS", "iOS" and so on; "" if the file does not say
	Environment   []string         // Mach-O: each LC_DYLD_ENVIRONMENT, as NAME=VALUE
	Required      []uint32         // Mach-O: the kinds of load command that dyld must understand
	Umbrella      string           // Mach-O: the framework that LC_SUB_FRAMEWORK makes this a part of
	TwoLevel      bool             // Mach-O: not linked with -flat_namespace
	Flaws         Flaws            // Mach-O
	PointerAuth   bool             // Mach-O: arm64e
	Static        bool             // Mach-O: a program that runs without dyld
	Restrict      bool             // Mach-O: has a __RESTRICT,__restrict section

	layout  *layout
	patched bool
}

// A layout says where a slice's tables are. It is the key of all that is read
// later, and patched copies of a File share it.
type layout struct {
	info       *machine.Info
	base, size uint64 // the slice's place in the file
	encoding
	elf     *elfLayout
	macho   *machoLayout
	outline *Outline
}

// An extent is a range of bytes.
type extent struct{ offset, size uint64 }

// A Dependency is one DT_NEEDED or dylib load command.
type Dependency struct {
	Name          string
	Weak          bool
	Reexport      bool
	Compatibility platform.Version // Mach-O: the least that is accepted
}

// Slice returns the file for an architecture, or nil.
func (b *Binary) Slice(arch platform.Arch) *File {
	for _, file := range b.Slices {
		if file.Arch == arch {
			return file
		}
	}
	return nil
}

// Info describes the file on disk as it was when it was read.
func (f *File) Info() *machine.Info { return f.layout.info }
