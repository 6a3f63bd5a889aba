package machine

import (
	"path"
	"strings"

	"golang.org/x/sys/unix"
)

// A Kind is what a name in a folder stands for.
type Kind uint8

// The kinds of name.
const (
	Absent Kind = iota // see Info.Err
	File
	Folder
	Link
	Special // a device, FIFO or socket: never opened
)

// maxLinkHops is Linux's limit on the symlinks in one path.
const maxLinkHops = 40

// Info is the immutable answer about one path.
type Info struct {
	Path string // with links resolved; for Absent, the name at which the walk stopped
	Kind Kind
	Err  unix.Errno // for Absent: ENOENT, ENOTDIR, ELOOP, EACCES and so on
	Mode uint32     // permission, setuid and setgid bits
	UID  uint32
	Size int64
	Link string // for Link, its text
	ID   FileID
	// HardLinked means that the file has other names too.
	HardLinked bool
	// Modified and Changed are a file's mtime and ctime in Unix nanoseconds.
	Modified, Changed int64
}

// A FileID is the same for all hard links to a file.
type FileID struct{ Device, Inode uint64 }

// Exists reports whether there is anything at the path.
func (i *Info) Exists() bool { return i.Kind != Absent }

// IsFile reports whether the path is a regular file.
func (i *Info) IsFile() bool { return i.Kind == File }

// IsFolder reports whether the path is a folder.
func (i *Info) IsFolder() bool { return i.Kind == Folder }

// Executable reports whether the path is a regular file with an execute bit.
func (i *Info) Executable() bool { return i.Kind == File && i.Mode&0o111 != 0 }

// Denied reports whether the path could not be looked at, so that it may exist after all.
func (i *Info) Denied() bool { return i.Err == unix.EACCES || i.Err == unix.EPERM }

var rootInfo = &Info{Path: "/", Kind: Folder, Mode: 0o755}

// entries holds the lstat of each name asked for in a real folder.
var entries = NewMemo(func(v *View, name string) *Info {
	if source, records := v.Source.(recordingSource); records {
		return source.lstat(v, name)
	}
	return v.PeekInfo(name)
})

// folders resolves the folder part of a path, which most questions share with others.
var folders = NewMemo(func(v *View, folder string) *Info { return v.walk(rootInfo, folder, true) })

// Stat follows every link in a path. A path that is not absolute is absent.
func (v *View) Stat(name string) *Info { return v.resolve(name, true) }

// Lstat is like Stat, but does not follow a link in the last name.
func (v *View) Lstat(name string) *Info { return v.resolve(name, false) }

func (v *View) resolve(name string, follow bool) *Info {
	if !strings.HasPrefix(name, "/") || len(name) >= unix.PathMax {
		return &Info{Path: name, Err: unix.ENOENT}
	}
	slash := strings.LastIndexByte(name, '/')
	folder := folders.Get(v, name[:slash+1])
	switch last := name[slash+1:]; {
	case !folder.Exists() || last == "":
		return folder
	case folder.Path == name[:slash] && last != "." && last != "..":
		// The path is already real, so it serves as the key without being rebuilt.
		info := entries.Get(v, name)
		leadsOn := info.Kind == Link && follow || info.Kind == Absent && v.foldCase
		if !leadsOn {
			return info
		}
	}
	return v.walk(folder, name[slash+1:], follow)
}

func (v *View) walk(at *Info, rest string, followLast bool) *Info {
	for hops := 0; rest != ""; {
		name, after, more := strings.Cut(rest, "/")
		rest = after
		if name == "" || name == "." {
			continue
		}
		next := v.child(at, name)
		switch {
		case next.Kind == Link && (more || followLast):
			hops++
			if hops > maxLinkHops {
				return &Info{Path: next.Path, Err: unix.ELOOP}
			}
			if strings.HasPrefix(next.Link, "/") {
				at = rootInfo
			}
			rest = next.Link
			if more {
				rest += "/" + after
			}
		case !next.Exists():
			return next
		case more && !next.IsFolder():
			return &Info{Path: next.Path, Err: unix.ENOTDIR}
		default:
			at = next
		}
	}
	return at
}

func (v *View) child(folder *Info, name string) *Info {
	if name == ".." {
		return entries.Get(v, path.Dir(folder.Path))
	}
	info := entries.Get(v, Join(folder.Path, name))
	if info.Err == unix.ENOENT && v.foldCase {
		if onDisk, ok := foldedNames.Get(v, folder.Path)[strings.ToLower(name)]; ok {
			return entries.Get(v, Join(folder.Path, onDisk))
		}
	}
	return info
}
