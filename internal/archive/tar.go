package archive

import (
	"archive/tar"
	"cmp"
	"errors"
	"io"
	"math"
	"path"
	"slices"
	"strings"

	"ldlens/internal/machine"
)

const blockSize = 512

func (f *Files) readTar(file *io.SectionReader) error {
	entries, err := f.listTar(file, true)
	if err != nil {
		return err
	}
	f.compressed = slices.ContainsFunc(entries, func(e entry) bool { return e.node.stream != nil && !e.node.stream.direct })
	return f.add(entries)
}

// A tarPass is the first pass through a tar file. Package tar skips a member by Seek.
type tarPass struct {
	cursor
	files  *Files
	stream *stream
	// counted is how far the content has been counted against the limit.
	counted int64
}

// listTar returns a tar file's entries, and keeps excerpts of those that cannot be read directly.
// Seekable means that any part of the file is quick to reach.
func (f *Files) listTar(file *io.SectionReader, seekable bool) (entries []entry, err error) {
	p := &tarPass{files: f, stream: &stream{packed: file}}
	if err := p.open(seekable); err != nil {
		return nil, err
	}
	defer p.content.Close()
	for archive := tar.NewReader(p); ; {
		end := p.counted
		header, err := archive.Next()
		switch {
		case errors.Is(err, io.EOF) && p.at < end+blockSize && !f.ownRoot:
			return nil, ErrCutOff // some builders write no end to a layer
		case errors.Is(err, io.EOF):
			return entries, p.finish()
		case errors.Is(err, tar.ErrHeader) && len(entries) == 0:
			return nil, refuse("it holds no tar archive")
		case err != nil:
			return nil, err
		case header.Typeflag == tar.TypeXGlobalHeader:
			continue
		}
		e, err := p.entryOf(header, archive)
		if err != nil {
			return nil, err
		}
		entries = append(entries, e)
	}
}

func (p *tarPass) open(seekable bool) (err error) {
	s := p.stream
	if s.packing, err = packingOf(s.packed); err != nil {
		return err
	}
	s.direct = s.packing == plain && seekable
	switch {
	case s.direct:
		p.content = io.NopCloser(s.packed)
	case s.packing == gzipped:
		p.content, err = openGzip(s)
	default:
		p.content, err = s.packing.open(s.packed)
	}
	return err
}

func (p *tarPass) Read(buffer []byte) (int, error) {
	if p.at > p.files.allowance.limit {
		return 0, p.files.allowance.expand(math.MaxUint64)
	}
	return p.cursor.Read(buffer)
}

// Seek goes forwards from the present place, which is all that package tar asks for.
func (p *tarPass) Seek(distance int64, _ int) (int64, error) {
	if p.stream.direct {
		p.at += distance
		return p.stream.packed.Seek(p.at, io.SeekStart)
	}
	err := skip(&p.cursor, distance)
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return p.at, err
}

// finish reads to the end of a compressed file, where its checksum is.
func (p *tarPass) finish() error {
	const mostPadding = 64 << 20
	if p.stream.packing == plain {
		return nil
	}
	padding, err := io.Copy(io.Discard, io.LimitReader(&p.cursor, mostPadding))
	if padding == mostPadding {
		return refuse("it goes on for more than the limit of %d MiB after its last entry", mostPadding>>20)
	}
	return err
}

func (p *tarPass) entryOf(header *tar.Header, content io.Reader) (entry, error) {
	f := p.files
	name, err := f.cleanName(header.Name)
	err = cmp.Or(err, f.allowance.addMember(len(name)+len(header.Linkname)), f.allowance.expand(uint64(max(p.at-p.counted, 0))))
	if err != nil {
		return entry{}, err
	}
	p.counted = p.at
	n := &node{kind: machine.Special, mode: uint16(header.Mode & 0o7777), uid: uint32(header.Uid)}
	switch header.Typeflag {
	case tar.TypeDir:
		n.kind, n.children = machine.Folder, map[string]*node{}
	case tar.TypeSymlink:
		n.kind, n.link = machine.Link, header.Linkname[:min(len(header.Linkname), maxPath)]
	case tar.TypeLink:
		n.kind = machine.Absent
		n.link, err = f.cleanName(header.Linkname)
	case tar.TypeReg, tar.TypeCont, tar.TypeGNUSparse:
		n.kind, n.size, n.precious = machine.File, header.Size, isPrecious(name)
		err = p.readFile(n, isSparse(header), content)
	}
	return entry{name, n}, err
}

func isSparse(header *tar.Header) bool {
	return header.Typeflag == tar.TypeGNUSparse || header.PAXRecords["GNU.sparse.major"] != "" || header.PAXRecords["GNU.sparse.size"] != ""
}

// isPrecious reports whether a file is a loader, or lies where a system keeps its settings.
func isPrecious(name string) bool {
	base := path.Base(name)
	return strings.HasPrefix(base, "ld-") || strings.HasPrefix(base, "ld64.") || strings.HasPrefix(name, "/etc/ld.so.")
}

func (p *tarPass) readFile(n *node, sparse bool, content io.Reader) error {
	if err := p.files.allowance.expand(uint64(n.size)); err != nil {
		return err
	}
	if !sparse {
		n.stream, n.offset = p.stream, p.at
		p.counted += n.size
		if p.stream.direct || n.size == 0 {
			return nil
		}
		p.stream.files = append(p.stream.files, n)
	}
	kept, err := excerptOf(content, n)
	if err == nil {
		p.files.keeper.keep(n, kept)
	}
	return err
}
