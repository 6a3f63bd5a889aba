package machine

import (
	"errors"
	"io"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// A disk is the source for a folder of this computer. The empty disk is all of it.
type disk string

func (d disk) Lstat(name string) *Info {
	host, info := string(d)+name, &Info{Path: name}
	var stat unix.Stat_t
	err := unix.Lstat(host, &stat)
	if err != nil {
		errors.As(err, &info.Err)
		return info
	}
	// What changes without mattering, such as a folder's times, is left out, so that equal answers are equal structs.
	mode := uint32(stat.Mode) //nolint:unconvert // 16 bits on macOS
	info.Mode, info.UID = mode&0o7777, stat.Uid
	switch mode & unix.S_IFMT {
	case unix.S_IFREG:
		info.Kind, info.Size, info.HardLinked = File, stat.Size, stat.Nlink > 1
		info.ID = FileID{uint64(stat.Dev), stat.Ino} //nolint:unconvert // 32 bits on macOS
		info.Modified, info.Changed = stat.Mtim.Nano(), stat.Ctim.Nano()
	case unix.S_IFDIR:
		info.Kind = Folder
	case unix.S_IFLNK:
		info.Kind = Link
		if info.Link, err = os.Readlink(host); err != nil {
			return &Info{Path: name, Err: unix.ENOENT}
		}
	default:
		info.Kind = Special
	}
	return info
}

func (d disk) List(folder string) ([]Name, error) {
	found, err := os.ReadDir(string(d) + folder)
	names := make([]Name, len(found))
	for i, entry := range found {
		names[i] = Name{entry.Name(), KindOf(entry.Type())}
	}
	return names, err
}

// KindOf returns the kind of name that a mode describes.
func KindOf(mode fs.FileMode) Kind {
	switch mode.Type() {
	case 0:
		return File
	case fs.ModeDir:
		return Folder
	case fs.ModeSymlink:
		return Link
	}
	return Special
}

func (d disk) Open(name string) (Reader, error) {
	// The flags guard against a file that has become a FIFO or a link since it was described.
	fd, err := unix.Open(string(d)+name, unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NONBLOCK|unix.O_NOFOLLOW, 0)
	if err != nil {
		return nil, err
	}
	return descriptor(fd), nil
}

// A descriptor reads with pread, since a mapping would fault if a linker cut the file short.
type descriptor int

func (d descriptor) ReadAt(buffer []byte, offset int64) (int, error) {
	done := 0
	for done < len(buffer) {
		n, err := unix.Pread(int(d), buffer[done:], offset+int64(done))
		switch {
		case errors.Is(err, unix.EINTR):
			continue
		case err != nil:
			return done, err
		case n == 0:
			return done, io.EOF
		}
		done += n
	}
	return done, nil
}

func (d descriptor) Close() error { return unix.Close(int(d)) }

var capabilities = NewMemo(func(v *View, name string) bool {
	reader, err := v.Open(entries.Get(v, name))
	if err != nil {
		return false
	}
	defer reader.Close()
	fd, onDisk := reader.(descriptor)
	if !onDisk {
		return false
	}
	size, err := unix.Fgetxattr(int(fd), "security.capability", nil)
	return err == nil && size > 0
})

// HasCapabilities reports whether setcap has been run on the file that Stat described.
func (v *View) HasCapabilities(info *Info) bool { return capabilities.Get(v, info.Path) }
