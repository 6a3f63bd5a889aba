package archive

import (
	"archive/zip"
	"bufio"
	"bytes"
	"cmp"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// A packing is a kind of compression.
type packing uint8

const (
	plain packing = iota
	gzipped
	zstandard
	zipped // a member of a zip file
)

const (
	readSize      = 128 << 10
	maxZstdWindow = 128 << 20 // what the zstd program accepts unasked
)

func packingOf(file *io.SectionReader) (packing, error) {
	head := make([]byte, 10)
	n, _ := file.ReadAt(head, 0) // a failure shows again when the content is read
	switch magic := string(head[:n]); {
	case strings.HasPrefix(magic, "\x1f\x8b"):
		return gzipped, nil
	case strings.HasPrefix(magic, "\x28\xb5\x2f\xfd"), head[0]&0xf0 == 0x50 && strings.HasPrefix(magic[1:], "\x2a\x4d\x18"):
		return zstandard, nil
	case strings.HasPrefix(magic, "\xfd7zXZ\x00"):
		return plain, refuse("it is compressed with xz, and only gzip and zstd are read")
	case strings.HasPrefix(magic, "BZh") && strings.HasSuffix(magic, "1AY&SY"):
		return plain, refuse("it is compressed with bzip2, and only gzip and zstd are read")
	}
	return plain, nil
}

func buffered(file *io.SectionReader, from int64) *bufio.Reader {
	return bufio.NewReaderSize(io.NewSectionReader(file, from, file.Size()-from), int(min(readSize, file.Size())))
}

// open returns the content of a file from its start.
func (p packing) open(file *io.SectionReader) (io.ReadCloser, error) {
	switch p {
	case gzipped:
		return gzip.NewReader(buffered(file, 0))
	case zstandard:
		decoder, err := zstd.NewReader(buffered(file, 0), zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(false), zstd.WithDecoderMaxWindow(maxZstdWindow))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	}
	return io.NopCloser(buffered(file, 0)), nil
}

// A stream is the content of a tar file, or of one member of a zip file. Unless it is direct, it can only be read forwards.
type stream struct {
	packed  *io.SectionReader
	packing packing
	direct  bool
	member  *zip.File // if it is zipped
	files   []*node   // in order

	recalling sync.Mutex
	mu        sync.Mutex
	parked    *cursor
	// resumable means that the content is one run of deflate, so that reading can go on from any of the marks.
	resumable bool
	marks     []flate.InflateCheckpoint
}

// A cursor is a place in a stream.
type cursor struct {
	content io.ReadCloser
	at      int64
}

func (c *cursor) Read(buffer []byte) (int, error) {
	n, err := c.content.Read(buffer)
	c.at += int64(n)
	return n, err
}

var skipBuffers = sync.Pool{New: func() any { return new([readSize]byte) }}

// skip reads past some bytes, in larger steps than io.Discard takes.
func skip(r io.Reader, count int64) error {
	buffer := skipBuffers.Get().(*[readSize]byte)
	defer skipBuffers.Put(buffer)
	for ; count > 0; count -= readSize {
		if _, err := io.ReadFull(r, buffer[:min(count, readSize)]); err != nil {
			return err
		}
	}
	return nil
}

// seek returns a cursor at an offset, by the shortest way there. The caller gives up the cursor that it has, which may be nil.
func (s *stream) seek(c *cursor, offset int64) (*cursor, error) {
	s.mu.Lock()
	if c == nil {
		c, s.parked = s.parked, nil
	}
	var mark flate.InflateCheckpoint
	for _, earlier := range s.marks {
		if earlier.UncompressedOffset <= offset {
			mark = earlier
		}
	}
	s.mu.Unlock()
	if c == nil || c.at > offset || c.at < mark.UncompressedOffset {
		if c != nil {
			c.content.Close()
		}
		content, err := s.restart(mark)
		if err != nil {
			return nil, err
		}
		c = &cursor{content, mark.UncompressedOffset}
	}
	return c, skip(c, offset-c.at)
}

// park keeps a cursor for the next reader, who is likely to want a later member.
func (s *stream) park(c *cursor) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.packing != zipped {
		c, s.parked = s.parked, c
	}
	if c != nil {
		c.content.Close()
	}
}

// restart returns the content from a mark on. The zero mark is the start.
func (s *stream) restart(mark flate.InflateCheckpoint) (io.ReadCloser, error) {
	switch {
	case !s.resumable && s.packing == zipped:
		return s.member.Open()
	case !s.resumable:
		return s.packing.open(s.packed)
	}
	packed, err := s.deflated()
	if err != nil {
		return nil, err
	}
	options := []flate.ReaderOpt{flate.WithEobCallback(s.noteMark)}
	if mark.UncompressedOffset > 0 {
		options = append(options, flate.WithResumeFrom(mark))
	}
	return flate.NewReaderOpts(buffered(packed, mark.CompressedOffset), options...), nil
}

// noteMark keeps a place to resume from every so often. Each costs 32 KiB.
func (s *stream) noteMark(mark flate.InflateCheckpoint) {
	const leastGap, mostMarks = 4 << 20, 128
	last := s.files[len(s.files)-1]
	next := max(leastGap, (last.offset+last.size)/mostMarks)
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.marks) > 0 {
		next += s.marks[len(s.marks)-1].UncompressedOffset
	}
	if mark.UncompressedOffset >= next && !mark.Final {
		mark.Window = bytes.Clone(mark.Window)
		s.marks = append(s.marks, mark)
	}
}

// recall reads a file's excerpt from the stream, and those of its neighbours, which are likely to be wanted next.
func (s *stream) recall(wanted *node, keeper *keeper) (*excerpt, error) {
	s.recalling.Lock()
	defer s.recalling.Unlock()
	if kept := wanted.excerpt.Load(); kept != nil && !kept.headOnly {
		return kept, nil
	}
	if s.packing == zipped {
		kept, err := s.excerptOfMember(wanted)
		if err == nil {
			keeper.keepRecalled(wanted, kept)
		}
		return kept, err
	}
	var found *excerpt
	var c *cursor
	for _, file := range s.neighbours(wanted) {
		if kept := file.excerpt.Load(); file != wanted && kept != nil && !kept.headOnly {
			continue
		}
		var err error
		if c, err = s.seek(c, file.offset); err != nil {
			return nil, err
		}
		kept, err := excerptOf(c, file)
		if err != nil {
			return nil, err
		}
		keeper.keepRecalled(file, kept)
		if file == wanted {
			found = kept
		}
	}
	s.park(c)
	return found, nil
}

// neighbours returns a file with those round it. It goes back only if the stream must be started again anyway.
func (s *stream) neighbours(file *node) []*node {
	const reach = 4 << 20
	from := file.offset - reach
	s.mu.Lock()
	if s.parked != nil && s.parked.at <= file.offset {
		from = max(from, s.parked.at)
	}
	s.mu.Unlock()
	first, _ := slices.BinarySearchFunc(s.files, from, func(n *node, offset int64) int { return cmp.Compare(n.offset, offset) })
	end, _ := slices.BinarySearchFunc(s.files, file.offset+file.size+reach, func(n *node, offset int64) int { return cmp.Compare(n.offset+n.size, offset) })
	return s.files[first:end]
}
