package patch

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"

	"ldlens/internal/machine"
)

// A draft is the copy of a binary that is being changed.
type draft struct {
	original *machine.Info
	host     string // the original's host path, which holds no symlink
	source   *os.File
	stat     unix.Stat_t
	copy     *renameio.PendingFile
	kept     string // the original's copy in the cache, until the repair is made
}

func newDraft(v *machine.View, original *machine.Info) (d *draft, err error) {
	d = &draft{original: original, host: v.HostPath(original.Path)}
	if err := d.unchanged(); err != nil {
		return nil, err
	}
	if d.source, err = os.Open(d.host); err != nil {
		return nil, err
	}
	d.copy, err = renameio.NewPendingFile(d.host, renameio.WithTempDir(filepath.Dir(d.host)))
	if err != nil {
		return nil, errors.Join(err, d.source.Close())
	}
	return d, nil
}

func (d *draft) discard() {
	_ = d.copy.Cleanup() // a stray copy is harmless, and the caller has a better error to report
	_ = d.source.Close()
	if d.kept != "" {
		_ = os.Remove(d.kept)
	}
}

// content reads the original from its start.
func (d *draft) content() *io.SectionReader { return io.NewSectionReader(d.source, 0, d.original.Size) }

func (d *draft) unchanged() error {
	was := d.original
	if err := unix.Lstat(d.host, &d.stat); err != nil || d.stat.Ino != was.ID.Inode || d.stat.Size != was.Size ||
		d.stat.Mtim.Nano() != was.Modified || d.stat.Ctim.Nano() != was.Changed {
		return ErrChanged
	}
	return nil
}

func (d *draft) read() ([]byte, error) {
	data := make([]byte, d.original.Size)
	_, err := io.ReadFull(d.source, data)
	return data, err
}

// keepMetadata gives the copy the original's owner, extended attributes and mode,
// in that order, since a change of owner clears setuid bits and capabilities.
func (d *draft) keepMetadata() error {
	if err := d.copy.Chown(int(d.stat.Uid), int(d.stat.Gid)); err != nil {
		return err
	}
	if err := d.keepAttributes(); err != nil {
		return err
	}
	return unix.Fchmod(int(d.copy.Fd()), d.original.Mode)
}

func (d *draft) keepAttributes() error {
	const maxAttributeSize = 64 << 10
	names, value := make([]byte, maxAttributeSize), make([]byte, maxAttributeSize)
	size, err := unix.Flistxattr(int(d.source.Fd()), names)
	if err != nil {
		return nil // the file system has no attributes
	}
	for name := range bytes.FieldsFuncSeq(names[:size], func(r rune) bool { return r == 0 }) {
		n, err := unix.Fgetxattr(int(d.source.Fd()), string(name), value)
		if err == nil {
			err = unix.Fsetxattr(int(d.copy.Fd()), string(name), value[:n], 0)
		}
		// The system sets other labels by itself, and does not always let us.
		if err != nil && string(name) == "security.capability" {
			return err
		}
	}
	return nil
}
