package server

import (
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"go.lsp.dev/protocol"

	"ldlens/internal/source"
)

// An encoding is the unit in which a client counts characters.
type encoding = protocol.PositionEncodingKind

// chooseEncoding takes the client's favourite among those that LSP defines.
func chooseEncoding(offered []encoding) encoding {
	known := []encoding{protocol.PositionEncodingKindUTF16, protocol.PositionEncodingKindUTF8, protocol.PositionEncodingKindUTF32}
	for _, kind := range offered {
		if slices.Contains(known, kind) {
			return kind
		}
	}
	return known[0]
}

func (m mapper) width(r rune) uint32 {
	switch m.encoding {
	case protocol.PositionEncodingKindUTF8:
		return uint32(utf8.RuneLen(r))
	case protocol.PositionEncodingKindUTF32:
		return 1
	}
	return uint32(utf16.RuneLen(r))
}

// offset returns the byte that a position means. One past the end of its line means that end.
func (m mapper) offset(file *source.File, at protocol.Position) int {
	line := file.Line(int(at.Line) + 1)
	if at.Line == 0 && !m.showsMark && strings.HasPrefix(file.Text, source.BOM) {
		line.Start = len(source.BOM)
	}
	text, counted := strings.TrimSuffix(line.Text(), "\r"), uint32(0)
	for i, r := range text {
		if counted >= at.Character {
			return line.Start + i
		}
		counted += m.width(r)
	}
	return line.Start + len(text)
}

// A mapper turns spans into ranges in one file as the editor has it.
type mapper struct {
	encoding encoding
	// showsMark means that the editor counts a byte-order mark as a character.
	showsMark bool
	// hidesReturns means that the editor shows lines that end in CRLF as if they ended in LF.
	hidesReturns bool
}

func (m mapper) position(at source.Span) (position protocol.Position) {
	if !at.InText() {
		return position
	}
	lead := at.Lead()
	position.Line = uint32(at.Line() - 1)
	if position.Line == 0 && !m.showsMark {
		lead = strings.TrimPrefix(lead, source.BOM)
	}
	for _, r := range lead {
		position.Character += m.width(r)
	}
	return position
}

func (m mapper) rangeOf(span source.Span) protocol.Range {
	return protocol.Range{Start: m.position(span), End: m.position(span.After())}
}

// edit returns a text edit. LSP has no position between a carriage return and its line feed, so it takes in both.
func (m mapper) edit(edit source.Edit) protocol.TextEdit {
	span, text := edit.Span, edit.Text
	insideLineEnd := func(offset int) bool { return offset > 0 && strings.HasPrefix(span.File.Text[offset-1:], "\r\n") }
	if insideLineEnd(span.End) {
		span.End, text = span.End+1, text+"\n"
	}
	if insideLineEnd(span.Start) {
		span.Start, text = span.Start-1, "\r"+text
	}
	if m.hidesReturns {
		text = strings.ReplaceAll(text, "\r\n", "\n")
		if text == strings.ReplaceAll(span.File.Text[span.Start:span.End], "\r\n", "\n") {
			return protocol.TextEdit{} // the editor would see no change
		}
	}
	return protocol.TextEdit{Range: m.rangeOf(span), NewText: text}
}

func (s *server) mapperFor(path string) mapper {
	d, open := s.document(path)
	return mapper{s.encoding, open && !d.HidesMark, d.HidesReturns}
}

func (s *server) location(path string, span source.Span) protocol.Location {
	return protocol.Location{URI: s.uriOf(path), Range: s.mapperFor(path).rangeOf(span)}
}
