package target

import (
	"hash/fnv"
	"io/fs"
	"maps"
	"math"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"ldlens/internal/loader"
	"ldlens/internal/machine"
	"ldlens/internal/object"
	"ldlens/internal/platform"
	"ldlens/internal/toolkit"
)

// LibraryFolder holds a baseline's libraries. Its name is ours, so that no file of the user's lands in it.
const LibraryFolder = "/usr/lib/system"

// programFolders hold programs that no row lists.
var programFolders = []string{"/bin", "/sbin", "/usr/bin", "/usr/sbin"}

// packageFolders are where packages are installed.
var packageFolders = []string{"/usr", "/lib", "/lib64", "/opt", "/Applications", "/Library"}

// A baseline is the source of a clean system. What the row cannot tell is reported as a path that may not be looked at.
type baseline struct {
	*Target
	arch    platform.Arch
	files   map[string]content
	folders map[string]map[string]machine.Kind
}

// A content is what a file of a baseline holds.
type content interface {
	machine.Reader
	Size() int64
}

// A Text is a machine.Reader for a file that is only described.
type Text struct{ *strings.Reader }

// Close implements machine.Reader.
func (Text) Close() error { return nil }

// System returns the clean system with a processor, as a machine's options.
func (t *Target) System(arch platform.Arch) machine.Options {
	return t.system(arch, t.Searched(arch)...)
}

// Searched returns the folders that a Linux target's loader searches by itself.
func (t *Target) Searched(arch platform.Arch) []string {
	triplet := platform.Linux.System().Processor(arch) + "-linux-gnu"
	searched := []string{"/lib/" + triplet, "/usr/lib/" + triplet, "/lib", "/usr/lib"}
	if !t.IsDebian() {
		searched = slices.Insert(searched, 2, "/lib64", "/usr/lib64")
	}
	if t.Loader == loader.Musl { // glibc reaches it only through its cache
		searched = append(searched, "/usr/local/lib")
	}
	return searched
}

// system returns the clean system whose loader also searches some folders.
func (t *Target) system(arch platform.Arch, searched ...string) machine.Options {
	b := &baseline{Target: t, arch: arch, files: map[string]content{}, folders: map[string]map[string]machine.Kind{}}
	for _, folder := range programFolders {
		b.add(folder, machine.Folder)
	}
	if t.OS() == platform.Linux {
		b.addLinux(append(searched, LibraryFolder))
	}
	options := machine.Options{Root: "/" + t.Name + "!", Source: b, OS: t.OS(), Version: t.Version, Arch: arch}
	if t.OS() == platform.MacOS && arch == platform.ARM64 && !t.Version.AtLeast(11, 0) {
		options.Version = platform.Version{11} // the first for Apple silicon
	}
	return options
}

func (b *baseline) addLinux(searched []string) {
	interpreter := loader.Interpreter(b.Loader, b.arch)
	if interpreter == "" {
		return
	}
	for _, name := range b.Libraries(b.arch)[1:] {
		b.addFile(LibraryFolder+"/"+name, b.library(name))
	}
	// The models read these from a real loader, and from musl's file of folders.
	own := b.library(path.Base(interpreter))
	_, glibc := Split(b.Newest(GLIBC))
	own.Strings = []string{"release version " + glibc + "."}
	for _, folder := range searched {
		own.Strings = append(own.Strings, folder+"/")
		b.add(folder, machine.Folder)
	}
	b.addFile(interpreter, own)
	if b.Loader == loader.Musl {
		folders := Text{strings.NewReader(strings.Join(searched, "\n"))}
		b.addFile("/etc/"+strings.TrimSuffix(own.ID, ".so.1")+".path", folders)
	}
}

func (b *baseline) library(name string) *object.Outline {
	return &object.Outline{Kind: object.Library, Arch: b.arch, ID: name, Defines: b.Defines}
}

func (b *baseline) addFile(name string, file content) {
	b.files[name] = file
	b.add(name, machine.File)
}

func (b *baseline) add(name string, kind machine.Kind) {
	if kind == machine.Folder && b.folders[name] == nil {
		b.folders[name] = map[string]machine.Kind{}
	}
	if name != "/" {
		b.add(path.Dir(name), machine.Folder)
		b.folders[path.Dir(name)][path.Base(name)] = kind
	}
}

// file returns what is at a path, or nil. A driver's libraries are left to the host, so they count as there.
func (b *baseline) file(name string) content {
	if path.Dir(name) == LibraryFolder && toolkit.IsDriverLibrary(name) {
		return b.library(path.Base(name))
	}
	return b.files[name]
}

func (b *baseline) isUnknown(name string) bool {
	folder := path.Dir(name)
	if slices.Contains(programFolders, folder) {
		lacksBash := b.Loader == loader.Musl && !b.IsTag && !b.hasPackages
		return path.Base(name) != "bash" || !lacksBash
	}
	// A package may put anything in the system's folders, but for another copy of the system's own libraries.
	isOwn := b.files[LibraryFolder+"/"+path.Base(name)] != nil
	return b.hasPackages && !isOwn && slices.ContainsFunc(packageFolders, func(top string) bool { return machine.Within(name, top) })
}

func (b *baseline) Lstat(name string) *machine.Info {
	file := b.file(name)
	switch {
	case file != nil:
		return &machine.Info{Path: name, Kind: machine.File, Mode: 0o755, Size: file.Size(), ID: idOf(name)}
	case b.folders[name] != nil:
		return &machine.Info{Path: name, Kind: machine.Folder, Mode: 0o755}
	case b.isUnknown(name):
		return &machine.Info{Path: name, Err: unix.EACCES}
	}
	return &machine.Info{Path: name, Err: unix.ENOENT}
}

// idOf gives each file an identity of its own, on a device that no disk has.
func idOf(name string) machine.FileID {
	hash := fnv.New64a()
	hash.Write([]byte(name))
	return machine.FileID{Device: math.MaxUint64, Inode: hash.Sum64()}
}

func (b *baseline) List(folder string) (names []machine.Name, err error) {
	for _, name := range slices.Sorted(maps.Keys(b.folders[folder])) {
		names = append(names, machine.Name{Name: name, Kind: b.folders[folder][name]})
	}
	return names, nil
}

func (b *baseline) Open(name string) (machine.Reader, error) {
	if file := b.file(name); file != nil {
		return file, nil
	}
	return nil, fs.ErrNotExist
}
