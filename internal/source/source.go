// Package source names places in files and changes to them.
//
// Invariant: every position is a byte offset. Lines, columns and UTF-16 units
// are computed only where a result leaves the program.
package source

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// A File is one immutable version of a file's text.
type File struct {
	Path   string // on the target, with links resolved
	Text   string
	Binary bool // a binary has a path but no text, lines or columns

	linesOnce sync.Once
	lines     []int // the offset at which each line starts
	derived   atomic.Pointer[derivations]
}

// NewFile returns a text file.
func NewFile(path, text string) *File { return &File{Path: path, Text: text} }

// Binary returns the span that stands for the whole of a binary.
func Binary(path string) Span { return Span{File: &File{Path: path, Binary: true}} }

// Span returns the bytes from start up to end, clamped to the text.
func (f *File) Span(start, end int) Span {
	start = min(max(start, 0), len(f.Text))
	return Span{f, start, min(max(end, start), len(f.Text))}
}

func (f *File) lineStarts() []int {
	f.linesOnce.Do(func() {
		f.lines = make([]int, 1, strings.Count(f.Text, "\n")+1)
		start := 0
		for line := range strings.Lines(f.Text) {
			start += len(line)
			if strings.HasSuffix(line, "\n") {
				f.lines = append(f.lines, start)
			}
		}
	})
	return f.lines
}

// LineOf returns the number, from 1, of the line that holds an offset.
func (f *File) LineOf(offset int) int {
	next, _ := slices.BinarySearch(f.lineStarts(), offset+1)
	return next
}

// Line returns a line, numbered from 1, without its line feed.
// A line past the last is the empty span at the end of the file.
func (f *File) Line(number int) Span {
	starts := f.lineStarts()
	number = max(number, 1)
	switch {
	case number > len(starts):
		return f.Span(len(f.Text), len(f.Text))
	case number == len(starts):
		return f.Span(starts[number-1], len(f.Text))
	}
	return f.Span(starts[number-1], starts[number]-1)
}

// Newline returns the line ending that text added to the file should use.
func (f *File) Newline() string {
	if strings.HasSuffix(f.Line(1).Text(), "\r") {
		return "\r\n"
	}
	return "\n"
}
