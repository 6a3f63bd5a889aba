package loader

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"ldlens/internal/machine"
	"ldlens/internal/object"
	"ldlens/internal/platform"
)

// An elfPort is how Linux systems name things for one architecture.
type elfPort struct {
	glibc, musl string // the interpreters
	triplet     string
	platform    string // AT_PLATFORM
	cacheFlags  uint32 // of its entries in ld.so.cache
}

var ports = map[platform.Arch]elfPort{
	platform.AMD64: {"/lib64/ld-linux-x86-64.so.2", "/lib/ld-musl-x86_64.so.1", "x86_64-linux-gnu", "x86_64", 0x303},
	platform.ARM64: {"/lib/ld-linux-aarch64.so.1", "/lib/ld-musl-aarch64.so.1", "aarch64-linux-gnu", "aarch64", 0xa03},
	platform.I386:  {"/lib/ld-linux.so.2", "/lib/ld-musl-i386.so.1", "i386-linux-gnu", "i686", 0x3},
	"arm":          {"/lib/ld-linux-armhf.so.3", "/lib/ld-musl-armhf.so.1", "arm-linux-gnueabihf", "v7l", 0x903},
	"ppc64":        {"/lib64/ld64.so.2", "/lib/ld-musl-powerpc64le.so.1", "powerpc64le-linux-gnu", "", 0},
	"s390x":        {"/lib/ld64.so.1", "/lib/ld-musl-s390x.so.1", "s390x-linux-gnu", "", 0},
	"riscv64":      {"/lib/ld-linux-riscv64-lp64d.so.1", "/lib/ld-musl-riscv64.so.1", "riscv64-linux-gnu", "", 0},
}

// Interpreter returns where a Linux system keeps its loader, or "" for a processor that is not known.
func Interpreter(model Model, arch platform.Arch) string {
	if model == Musl {
		return ports[arch].musl
	}
	return ports[arch].glibc
}

// setUpELF chooses the loader. It returns why the file cannot run on the target, given what its header alone said.
func setUpELF(b *builder, file *object.File, unfit string) string {
	path := file.Interpreter
	if path != "" && b.launch.interpreter != "" {
		path = b.launch.interpreter
	}
	if b.Standalone {
		path = hostInterpreter(b.v, file)
	} else if path != "" && path[0] != '/' {
		b.usedDir, path = true, machine.Join(cmp.Or(b.launch.dir, unknown), path)
	}
	interpreter := interpreter{path: path}
	found := files.Get(b.v, path)
	if found.binary != nil && found.binary.Format == object.ELF {
		interpreter.file = found.binary.Slice(file.Arch)
	}
	b.Restricted = privilege(b, file)
	if strings.Contains(leafOf(path), "musl") || leafOf(path) == "libc.so" {
		b.Model, b.rules = Musl, &musl{interpreter: interpreter, folders: muslFolders.Get(b.v, path)}
	} else if standIn := muslForGlibc(b.v, interpreter); standIn != nil {
		b.Model, b.rules = Musl, standIn
	} else {
		b.Model, b.rules = Glibc, &glibc{interpreter, glibcSystems.Get(b.v, glibcKey{path, file.Arch})}
	}
	switch absent := found.verdict == Absent && found.binary == nil && !strings.HasPrefix(path, unknown); {
	case b.v.System().Format != file.Format:
	case b.Standalone && otherSystem(b.v, file) != "":
		return "is built for " + otherSystem(b.v, file)
	case interpreter.file != nil: // a foreign architecture that is installed runs through an emulator
		return ""
	case unfit != "" || !absent || path == "":
	case !b.Standalone:
		b.fault(Fault{Kind: MissingInterpreter, Image: b.Images[0], Detail: file.Interpreter})
		b.refused = true
	case file.Arch != b.v.Arch || anyLoader(b.v, file.Arch):
		return "is built for " + string(b.Model) + " on " + string(file.Arch) + ", which is not installed"
	}
	return unfit
}

// otherSystem names what a library is for, if that is not the target's kind of Linux. Packages often ship one for each.
func otherSystem(v *machine.View, file *object.File) string {
	for _, need := range file.Needs {
		switch number, versioned := strings.CutPrefix(need.Name, "libc.so."); {
		case versioned && number[:min(len(number), 1)] != "6":
			return "a BSD or another Unix, not Linux"
		case need.Name == "liblog.so" || need.Name == "libandroid.so" || need.Name == "libc++_shared.so":
			return "Android"
		case strings.HasPrefix(need.Name, "libc.musl-") && v.Stat(ports[file.Arch].glibc).Exists() && !v.Stat("/lib/"+need.Name).Exists():
			return "musl, and this system uses glibc"
		}
	}
	return ""
}

func anyLoader(v *machine.View, arch platform.Arch) bool {
	port := ports[arch]
	return v.Stat(port.glibc).Exists() || v.Stat(port.musl).Exists()
}

// hostInterpreter returns the loader that a library's host most likely has.
func hostInterpreter(v *machine.View, file *object.File) string {
	port := ports[file.Arch]
	for _, need := range file.Needs {
		switch {
		case need.Name == "libc.so.6":
			return port.glibc
		case need.Name == "libc.so" || strings.HasPrefix(need.Name, "libc.musl-"):
			return port.musl
		}
	}
	if !v.Stat(port.glibc).Exists() && v.Stat(port.musl).Exists() {
		return port.musl
	}
	return port.glibc
}

func privilege(b *builder, file *object.File) Restriction {
	if b.hostUnknown() || b.launch.interpreter != "" {
		return Unrestricted
	}
	if changesUser(b.v, file.Info()) {
		return Setuid
	}
	// Capabilities cost system calls to read, so they are left alone where they would change nothing.
	matters := b.launch.given(ldLibraryPath).set || b.launch.given(ldPreload).set ||
		slices.ContainsFunc(file.Rpaths, func(entry string) bool { return strings.Contains(entry, "$") })
	if matters && (b.v.Root != "" || os.Getuid() != 0) && b.v.HasCapabilities(file.Info()) {
		return Capabilities
	}
	return Unrestricted
}

// An interpreter is the loader's own file, which is in memory from the start but joins the list when it is first needed.
type interpreter struct {
	path string
	file *object.File // nil if it cannot be read
}

func (i interpreter) image(b *builder, need *Need) *Image {
	if i.file == nil {
		return nil
	}
	need.Winner = Step{Path: i.path, File: i.file}
	return b.addOnce(need)
}

func (interpreter) open(b *builder, _ *Image) { b.loadBreadthFirst() }

// preloadAll loads a list whose items are separated by colons or white space.
func (b *builder) preloadAll(list string, role Role) {
	if b.Images[0].File.Interpreter == "" && !b.Standalone { // a static program has no loader
		return
	}
	for name := range strings.FieldsFuncSeq(list, func(c rune) bool { return c == ':' || c == ' ' || role == SystemPreload && c < ' ' }) {
		b.preload(name, role)
	}
}

// origin returns the value of $ORIGIN. Only the program's has its links resolved, by the kernel that started it.
func (p *Process) origin(image *Image) string {
	if image.index == 0 && !p.Standalone && p.launch.interpreter == "" {
		return folderOf(image.File.Path)
	}
	return folderOf(image.Path)
}

// rpathStep returns the step for one entry of an image's run path. A build tool's
// padding is relative to the working folder, but nobody means a library to be found there.
func rpathStep(owner *Image, entry string) Step {
	step := Step{Source: Rpath, Owner: owner, Entry: entry, tentative: owner.File.IsPadding(entry)}
	if owner.File.Runpath {
		step.Source = Runpath
	}
	return step
}
