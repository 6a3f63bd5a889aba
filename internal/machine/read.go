package machine

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"unsafe"
)

// MaxTextSize is the size of the largest text file that is read.
const MaxTextSize = 8 << 20

// Why a path that exists cannot be read as text.
var (
	ErrNotAFile = errors.New("not a regular file")
	ErrTooLarge = fmt.Errorf("larger than the limit of %d MiB for a text file", MaxTextSize>>20)
	ErrUTF16    = errors.New("UTF-16 text; save it as UTF-8")
)

// IsUTF16 reports whether text starts with the byte-order mark of UTF-16, or as UTF-16 writes four plain characters.
func IsUTF16(text string) bool {
	const units = 4
	isPlainAt := func(low int) bool {
		for i := range units {
			if len(text) < 2*units || text[2*i+1-low] != 0 || text[2*i+low] < '\t' || text[2*i+low] > '~' {
				return false
			}
		}
		return true
	}
	return strings.HasPrefix(text, "\xff\xfe") || strings.HasPrefix(text, "\xfe\xff") || isPlainAt(0) || isPlainAt(1)
}

// Open opens the file that Stat described. The caller closes it.
func (v *View) Open(info *Info) (Reader, error) {
	if !info.IsFile() {
		return nil, info.pathError()
	}
	reader, err := v.sourceOf(info.Path).Open(info.Path)
	if err != nil {
		return nil, &fs.PathError{Op: "read", Path: info.Path, Err: err}
	}
	return reader, nil
}

func (i *Info) pathError() error {
	if i.Exists() {
		return &fs.PathError{Op: "read", Path: i.Path, Err: ErrNotAFile}
	}
	return &fs.PathError{Op: "read", Path: i.Path, Err: i.Err}
}

// headSize is as much of a file as Linux reads to choose an interpreter.
const headSize = 256

var heads = NewMemo(func(v *View, name string) string {
	return v.readHead(name, min(entries.Get(v, name).Size, headSize))
})

func (m *Machine) readHead(name string, size int64) string {
	reader, err := m.sourceOf(name).Open(name)
	if err != nil {
		return ""
	}
	defer reader.Close()
	head := make([]byte, size)
	n, _ := reader.ReadAt(head, 0)
	return unsafe.String(unsafe.SliceData(head), n) // nothing else refers to the bytes
}

// Head returns the first 256 bytes of a file as it is on disk, or "" if it cannot be read.
func (v *View) Head(name string) string {
	if info := v.Stat(name); info.IsFile() {
		return heads.Get(v, info.Path)
	}
	return ""
}

// ReadAll returns the text of the file that Stat described, without keeping it. It stops just past MaxTextSize.
func (v *View) ReadAll(info *Info) (string, error) {
	if info.Size > MaxTextSize {
		return "", &fs.PathError{Op: "read", Path: info.Path, Err: ErrTooLarge}
	}
	reader, err := v.Open(info)
	if err != nil {
		return "", err
	}
	defer reader.Close()
	text := make([]byte, 0, info.Size+1) // the size is only a hint, since files in /proc have none
	for len(text) <= MaxTextSize {
		n, err := reader.ReadAt(text[len(text):cap(text)], int64(len(text)))
		text = text[:len(text)+n]
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return "", err
		}
		text = slices.Grow(text, max(len(text), 512))
	}
	return unsafe.String(unsafe.SliceData(text), len(text)), nil // nothing else refers to the bytes
}

// Contents is like ReadAll for a path, but gives "" for a file that cannot be read.
func (v *View) Contents(name string) string {
	text, _ := v.ReadAll(v.Stat(name))
	return text
}

// RealPath returns the path by which results name a file: with links resolved
// if it exists, and otherwise as given.
func (v *View) RealPath(name string) string {
	if info := v.Stat(name); info.Exists() {
		return info.Path
	}
	return name
}
