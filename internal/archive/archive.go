// Package archive reads wheels, zip and tar files and container images in place, as sources for a machine.
//
// Invariant: nothing is written, and no name or size in an archive is trusted. Memory holds the
// list of members and a bounded share of their bytes. The rest is decompressed again when it is read.
package archive

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"ldlens/internal/machine"
	"ldlens/internal/object"
	"ldlens/internal/platform"
)

// Mark follows an archive's name in the path of a member, as in "pkg.whl!/pkg/_core.so".
const Mark = "!"

// The limits. An archive may expand to maxRatio times its size, but always to leastExpansion and never past mostExpansion.
const (
	maxMembers     = 1_000_000
	maxRatio       = 100
	leastExpansion = 8 << 30
	mostExpansion  = 64 << 30
	maxPath        = 4096
	maxNameBytes   = 256 << 20
)

// ErrCutOff is wrapped by the error for an archive that ends too soon.
var ErrCutOff = errors.New("it is cut off, or still being written")

// An Archive is an opened file, or an OCI folder.
type Archive struct {
	// Files are the members. They are nil for an archive of images.
	Files *Files
	// Images has one image for each name and platform.
	Images []*Image
}

// endings are the names by which a file claims to be an archive.
var endings = []string{".whl", ".zip", ".jar", ".tar", ".tgz", ".tar.gz", ".tzst", ".tar.zst", ".tar.xz", ".tar.bz2"}

// IsWheel reports whether a name is that of a Python wheel.
func IsWheel(name string) bool { return path.Ext(name) == ".whl" }

// Is reports whether a path is an archive by its name or its content, or is an OCI folder.
func Is(view *machine.View, name string) bool {
	info := view.Stat(name)
	switch {
	case info.IsFolder():
		return view.Stat(machine.Join(name, layoutFile)).IsFile()
	case !info.IsFile():
		return false
	case slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(name, ending) }):
		return true
	case isZip(view.Head(name)):
		return true
	case !strings.Contains(view.Head(name), "\x00") || object.Sniff(view.Head(name)) != 0:
		return false
	}
	file, err := view.Open(info)
	if err != nil {
		return false
	}
	defer file.Close()
	return holdsTar(io.NewSectionReader(file, 0, info.Size))
}

func isZip(head string) bool {
	return strings.HasPrefix(head, "PK\x03\x04") || strings.HasPrefix(head, "PK\x05\x06")
}

func holdsTar(file *io.SectionReader) bool {
	const magicAt = 257
	packing, err := packingOf(file)
	if err != nil {
		return false
	}
	content, err := packing.open(file)
	if err != nil {
		return false
	}
	defer content.Close()
	header := make([]byte, blockSize)
	_, err = io.ReadFull(content, header)
	return err == nil && bytes.HasPrefix(header[magicAt:], []byte("ustar"))
}

// Open reads the list of an archive's members, or of its images. Reading stops when ctx ends.
// Progress, if not nil, is told how many bytes have been read. Its calls never overlap.
func Open(ctx context.Context, view *machine.View, name string, progress func(done, total int64)) (*Archive, error) {
	info := view.Stat(name)
	disk := &meter{ctx: ctx, progress: progress}
	if info.IsFolder() {
		images, err := (&imageStore{view: view, folder: info.Path, disk: disk}).images()
		return &Archive{Images: images}, err
	}
	file, err := disk.open(view, info)
	if err != nil {
		return nil, err
	}
	files := newFiles(info.Size)
	// A jar that can be run starts with a script.
	if ending := path.Ext(name); isZip(view.Head(name)) || ending == ".whl" || ending == ".jar" || ending == ".zip" {
		err = files.readZip(file, name)
	} else {
		err = files.readTar(file)
	}
	if err != nil {
		return nil, reworded(err)
	}
	inside, err := machine.New(machine.Options{Source: files, Root: Mark, OS: platform.Linux})
	if err != nil {
		return nil, err
	}
	store := &imageStore{view: inside.View(), folder: "/", outer: files}
	if !store.isOCI() && store.saved() == nil {
		return &Archive{Files: files}, nil
	}
	images, err := store.images()
	return &Archive{Images: images}, err
}

// A refusal is an error that is already worded for the user.
type refusal string

func (r refusal) Error() string { return string(r) }

func refuse(format string, args ...any) error { return refusal(fmt.Sprintf(format, args...)) }

// reworded says what the error of a decoder means.
func reworded(err error) error {
	var worded refusal
	switch {
	case err == nil, errors.As(err, &worded), errors.Is(err, ErrCutOff), errors.Is(err, context.Canceled):
		return err
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF):
		return ErrCutOff
	}
	return refuse("it is damaged (%v)", err)
}

// An allowance counts what an archive holds against the limits.
type allowance struct {
	limit                     int64
	bytes, members, nameBytes atomic.Int64
}

func (a *allowance) expand(size uint64) error {
	if size > mostExpansion || a.bytes.Add(int64(size)) > a.limit {
		return refuse("it expands to more than the limit of %d GiB for an archive of its size", a.limit>>30)
	}
	return nil
}

func (a *allowance) addMember(nameBytes int) error {
	if a.members.Add(1) > maxMembers {
		return refuse("it has more than the limit of 1,000,000 members")
	}
	if a.nameBytes.Add(int64(nameBytes)) > maxNameBytes {
		return refuse("its names are longer than the limit of %d MiB in all", maxNameBytes>>20)
	}
	return nil
}

// A meter counts the bytes that are read from disk.
type meter struct {
	ctx      context.Context
	progress func(done, total int64)

	mu          sync.Mutex
	done, total int64
}

// A meteredFile stays open for as long as anything refers to it.
type meteredFile struct {
	*meter
	reader machine.Reader
}

func (m *meter) open(view *machine.View, info *machine.Info) (*io.SectionReader, error) {
	reader, err := view.Open(info)
	if err != nil {
		return nil, err
	}
	file := &meteredFile{m, reader}
	runtime.AddCleanup(file, func(reader machine.Reader) { reader.Close() }, reader)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.total += info.Size
	return io.NewSectionReader(file, 0, info.Size), nil
}

func (f *meteredFile) ReadAt(buffer []byte, offset int64) (int, error) {
	if f.ctx.Err() != nil {
		return 0, f.ctx.Err()
	}
	n, err := f.reader.ReadAt(buffer, offset)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.done += int64(n)
	if f.progress != nil && f.done < f.total {
		f.progress(f.done, f.total)
	}
	runtime.KeepAlive(f)
	return n, err
}
