package archive

import (
	"bufio"
	"errors"
	"io"

	"github.com/klauspost/compress/gzip"
)

// gzipRuns reads a gzip file of one run or several, and learns whether it has just one.
type gzipRuns struct {
	*gzip.Reader
	stream  *stream
	input   *bufio.Reader
	deflate *io.SectionReader // the file without its first header; nil once a second run is met
}

func openGzip(s *stream) (io.ReadCloser, error) {
	file := io.NewSectionReader(s.packed, 0, s.packed.Size())
	input := bufio.NewReaderSize(file, readSize)
	reader, err := gzip.NewReader(input)
	if err != nil {
		return nil, err
	}
	reader.Multistream(false)
	read, _ := file.Seek(0, io.SeekCurrent) // that cannot fail
	start := read - int64(input.Buffered())
	return &gzipRuns{reader, s, input, io.NewSectionReader(s.packed, start, s.packed.Size()-start)}, nil
}

func (g *gzipRuns) Read(buffer []byte) (int, error) {
	n, err := g.Reader.Read(buffer)
	if !errors.Is(err, io.EOF) {
		return n, err
	}
	if next, _ := g.input.Peek(2); string(next) == "\x1f\x8b" {
		g.deflate, err = nil, g.Reset(g.input)
		g.Multistream(false)
	} else if g.deflate != nil {
		g.stream.packed, g.stream.resumable = g.deflate, true
	}
	return n, err
}
