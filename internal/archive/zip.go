package archive

import (
	"archive/zip"
	"bufio"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"strings"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zstd"

	"ldlens/internal/machine"
)

func (f *Files) readZip(file *io.SectionReader, name string) error {
	isWheel := IsWheel(name)
	archive, err := zip.NewReader(file, file.Size())
	if errors.Is(err, zip.ErrFormat) {
		return whyNoZip(file)
	} else if err != nil {
		return err
	}
	archive.RegisterDecompressor(zip.Deflate, newInflater)
	archive.RegisterDecompressor(zstd.ZipMethodWinZip, zstd.ZipDecompressor())
	entries := make([]entry, len(archive.File))
	for i, member := range archive.File {
		if entries[i], err = f.zipEntry(file, member, isWheel); err != nil {
			return err
		}
	}
	if isWheel {
		f.install(entries, pythonOf(name))
	}
	return f.add(entries)
}

// Zip opens a zip file as it is. One that cannot be read has no members. Their content can be read until done is called.
func Zip(view *machine.View, info *machine.Info) (members *zip.Reader, done func(), err error) {
	file, err := view.Open(info)
	if err != nil {
		return &zip.Reader{}, func() {}, err
	}
	members, err = zip.NewReader(file, info.Size)
	return cmp.Or(members, &zip.Reader{}), func() { _ = file.Close() }, err
}

// IsCutOff reports whether a zip file lacks its end, as it does while it is written.
func IsCutOff(view *machine.View, info *machine.Info) bool {
	_, done, err := Zip(view, info)
	done()
	return errors.Is(err, zip.ErrFormat)
}

// whyNoZip words the lack of the list of members, which ends a zip file.
func whyNoZip(file *io.SectionReader) error {
	head := make([]byte, 4)
	if n, _ := file.ReadAt(head, 0); n < len(head) || isZip(string(head)) {
		return ErrCutOff
	}
	return refuse("it is not a zip file")
}

func (f *Files) zipEntry(file *io.SectionReader, member *zip.File, isWheel bool) (entry, error) {
	const encrypted = 1
	name, err := f.cleanName(strings.ReplaceAll(member.Name, `\`, "/"))
	err = cmp.Or(err, f.allowance.addMember(len(name)), f.allowance.expand(member.UncompressedSize64))
	mode := member.Mode()
	switch {
	case err != nil:
		return entry{}, err
	case member.Flags&encrypted != 0:
		return entry{}, refuse("its member %q is encrypted", member.Name)
	case mode.IsDir() || strings.HasSuffix(member.Name, `\`):
		return entry{name, newFolder()}, nil
	case mode.Type() == fs.ModeSymlink && !isWheel: // installers write a wheel's link as a file that holds its text
		text, err := linkText(member)
		return entry{name, &node{kind: machine.Link, mode: 0o777, link: text}}, err
	}
	n := &node{kind: machine.File, mode: uint16(mode.Perm()), size: int64(member.UncompressedSize64)}
	if hasNoMode := member.ExternalAttrs>>16 == 0; hasNoMode {
		n.mode = 0o755
	}
	n.stream = &stream{packed: file, packing: zipped, member: member, resumable: member.Method == zip.Deflate, files: []*node{n}}
	return entry{name, n}, nil
}

func linkText(member *zip.File) (string, error) {
	content, err := member.Open()
	if err != nil {
		return "", err
	}
	defer content.Close()
	text, err := io.ReadAll(io.LimitReader(content, maxPath))
	return string(text), err
}

// excerptOfMember makes the excerpt of a zipped file, and tests its checksum if that takes no further reading.
func (s *stream) excerptOfMember(file *node) (*excerpt, error) {
	content, err := s.member.Open()
	if err != nil {
		return nil, err
	}
	c := &cursor{content: content}
	defer content.Close()
	kept, err := excerptOf(c, file)
	if err == nil && c.at == file.size {
		_, err = io.Copy(io.Discard, c)
	}
	return kept, err
}

// deflated returns the compressed bytes of a resumable stream.
func (s *stream) deflated() (*io.SectionReader, error) {
	if s.packing != zipped {
		return s.packed, nil
	}
	start, err := s.member.DataOffset()
	return io.NewSectionReader(s.packed, start, int64(min(s.member.CompressedSize64, uint64(s.packed.Size())))), err
}

// An inflater decompresses a member with memory that earlier members used.
type inflater struct {
	io.Reader
	input *bufio.Reader
}

var inflaters = sync.Pool{New: func() any { return &inflater{flate.NewReader(nil), bufio.NewReaderSize(nil, 32<<10)} }}

func newInflater(packed io.Reader) io.ReadCloser {
	i := inflaters.Get().(*inflater)
	i.input.Reset(packed)
	_ = i.Reader.(flate.Resetter).Reset(i.input, nil) // it only clears its state
	return i
}

func (i *inflater) Close() error {
	i.input.Reset(nil)
	inflaters.Put(i)
	return nil
}
