package sh

import (
	"slices"
	"sort"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/script"
	"ldlens/internal/source"
)

// A code is parsed shell text, and where it stands.
//
// Text that is embedded in a host, such as a recipe, is first written out as the shell gets it, in a file of its own.
// Mistakes are found and fixes are worked out there, exactly as in a script.
//
// Invariant: no span of that file enters the trace. Each is first moved to its place in the host.
type code struct {
	*program
	file *source.File
	// The rest is for embedded text only.
	parts  []part
	host   source.Span // all of the text, as the host writes it
	escape script.Escape
	// scalar is what hostSyntax has made of the shell's own syntax for scalars, or nil.
	scalar *env.Syntax
}

// A part is one piece of embedded text.
type part struct {
	start, end int
	*env.Piece
}

// hole stands in embedded text for a piece that is unknown. The parser takes it for part of a word.
const hole = "…"

func embed(value env.Value, host source.Span, escape script.Escape, isZsh bool) *code {
	c := &code{parts: make([]part, 0, len(value)), host: host, escape: escape}
	var text strings.Builder
	text.Grow(value.Len())
	for i := range value {
		start, piece := text.Len(), &value[i]
		if piece.Kind == env.Known {
			text.WriteString(piece.Text)
		} else {
			text.WriteString(hole)
		}
		c.parts = append(c.parts, part{start, text.Len(), piece})
	}
	c.file, c.program = source.NewFile("", text.String()), parse(text.String(), isZsh)
	return c
}

func (c *code) isEmbedded() bool { return c.parts != nil }

// partAt returns the index of the part that holds the byte at an offset.
func (c *code) partAt(offset int) int {
	return sort.Search(len(c.parts), func(i int) bool { return c.parts[i].end > offset })
}

// isDirect reports whether a part is written in the line itself, and does not come from a variable.
func (p part) isDirect() bool { return p.Kind == env.Known && p.Site == p.Origin && p.Site.InText() }

// touching returns the parts of a range, with the empty ones at its ends.
func (c *code) touching(start, end int) []part {
	first := c.partAt(start)
	for first > 0 && c.parts[first-1].start == start {
		first--
	}
	return c.parts[first:max(first, min(c.partAt(end-1)+1, len(c.parts)), c.partAt(end))]
}

// value returns a range of embedded text with its origins.
func (c *code) value(start, end int) (value env.Value) {
	parts := c.touching(start, end)
	value = slices.Grow(value, len(parts))
	for _, p := range parts {
		from, to := max(start-p.start, 0), min(end-p.start, len(p.Text))
		if p.Text == "" {
			value = append(value, *p.Piece)
		} else if from < to {
			value = append(value, p.Slice(from, to))
		}
	}
	return value
}

// origin returns where a range of a part is written, with the escape that the host needs before its first byte.
func (c *code) origin(p part, start, end int) source.Span {
	if !p.Verbatim() {
		return p.Origin
	}
	at := p.Origin.Slice(max(start-p.start, 0), min(end, p.end)-p.start)
	if at.Len() > 0 && at.Start == p.Origin.Start && c.escape != nil {
		escaped, _ := c.escape(at.Before(), p.Text[:1])
		if len(escaped) > 1 && strings.HasSuffix(at.File.Text[:at.Start+1], escaped) {
			at.Start -= len(escaped) - 1
		}
	}
	return at
}

// place returns where a range of the text stands in the host. What a variable gave stands where the variable is expanded.
func (c *code) place(start, end int) (at source.Span) {
	if !c.isEmbedded() {
		return c.file.Span(start, end)
	}
	if start >= end {
		if start >= len(c.text) {
			return c.host.After()
		}
		return c.place(start, start+1).Before()
	}
	for _, p := range c.touching(start, end) {
		site := p.Site
		if p.isDirect() {
			site = c.origin(p, start, end)
		}
		if c.host.Contains(site) {
			at = at.Union(site)
		}
	}
	if !at.Valid() {
		return c.host
	}
	return at
}

// written returns the host's text that is exactly a range of the code, which may be in the setting of a variable.
func (c *code) written(start, end int) (source.Span, bool) {
	parts := c.touching(start, end)
	var at source.Span
	for _, p := range parts {
		switch {
		case p.Text == "" && (p.start == start || p.start == end):
		case p.isDirect() && c.host.Contains(p.Site), p.Verbatim() && p.start <= start && end <= p.end:
			at = at.Union(c.origin(p, start, end))
		default:
			return at, false
		}
	}
	return at, at.Valid()
}

// insertionPoint returns the place in the host for text that is added at an offset. It keeps to the word that the offset touches.
func (c *code) insertionPoint(offset int) (source.Span, bool) {
	side := func(at source.Span) source.Span { return at.After() }
	from := offset - 1
	if offset == 0 || offset < len(c.text) && strings.ContainsAny(c.text[from:offset], " \t\n") {
		side, from = source.Span.Before, offset
	}
	beside, other := c.place(from, from+1), c.place(2*offset-from-1, 2*offset-from)
	if c.host.Contains(beside) && beside != c.host && (beside != other || offset == 0) {
		return side(beside), true
	}
	at, ok := c.written(from, from+1)
	return side(at), ok
}

// dependsOnHost reports whether the blanks at a span lie beside a host's variable that is empty or unknown here.
// With the value that its author had in mind, they may be right.
func (c *code) dependsOnHost(at source.Span) bool {
	if !c.isEmbedded() || at.File != c.file {
		return false
	}
	return slices.ContainsFunc(c.touching(at.Start, at.End+1), func(p part) bool {
		afterBlank := p.start > 0 && c.text[p.start-1] == ' '
		beforeBlank := p.Kind == env.Known && strings.HasPrefix(c.text[p.end:], " ")
		return p.Text == "" && (afterBlank || beforeBlank)
	})
}

// inHost moves a span of the code's own file to the host, and leaves any other as it is.
func (c *code) inHost(at source.Span) source.Span {
	if !c.isEmbedded() || at.File != c.file {
		return at
	}
	if exact, ok := c.written(at.Start, at.End); ok {
		return exact
	}
	return c.place(at.Start, at.End)
}

// hostEdits returns edits of the code as edits of the host, or nil if one of them cannot be written there.
func (c *code) hostEdits(edits []source.Edit) (moved []source.Edit) {
	if !c.isEmbedded() {
		return edits
	}
	for _, whole := range edits {
		if whole.Span.File != c.file || c.escape == nil {
			return nil
		}
		steps := []source.Edit{whole}
		if _, ok := c.written(whole.Span.Start, whole.Span.End); !ok || whole.Span.Len() > 1 && len(c.touching(whole.Span.Start, whole.Span.End)) > 1 {
			steps = narrow(whole)
		}
		for _, edit := range steps {
			at, placed := c.written(edit.Span.Start, edit.Span.End)
			if edit.Span.Len() == 0 {
				at, placed = c.insertionPoint(edit.Span.Start)
			}
			if !placed || strings.Contains(edit.Text, hole) {
				return nil
			}
			text, escaped := c.escape(at, edit.Text)
			if !escaped {
				return nil
			}
			moved = append(moved, source.Edit{Span: at, Text: text})
		}
	}
	return moved
}

// narrow returns edits that change only what differs, so that the host's variables and escapes stay as they are written.
func narrow(edit source.Edit) []source.Edit {
	old, text := edit.Span.Text(), edit.Text
	if before, after, kept := strings.Cut(text, old); kept && old != "" {
		edits := []source.Edit{{Span: edit.Span.Before(), Text: before}, {Span: edit.Span.After(), Text: after}}
		return slices.DeleteFunc(edits, func(e source.Edit) bool { return e.Text == "" })
	}
	was, now := []rune(old), []rune(text)
	for len(was) > 0 && len(now) > 0 && was[0] == now[0] {
		edit.Span.Start += len(string(was[0]))
		was, now = was[1:], now[1:]
	}
	for len(was) > 0 && len(now) > 0 && was[len(was)-1] == now[len(now)-1] {
		edit.Span.End -= len(string(was[len(was)-1]))
		was, now = was[:len(was)-1], now[:len(now)-1]
	}
	return edit.Span.Replace(string(now))
}

// local is the reverse of place. It gives nowhere for a span that is not in the host's text.
func (c *code) local(at source.Span) source.Span {
	if !c.isEmbedded() || at.File == c.file {
		return at
	}
	if !c.host.Contains(at) {
		return source.Span{}
	}
	offset := func(inHost int) int {
		for _, p := range c.parts {
			switch {
			case !c.host.Contains(p.Site):
			case inHost <= p.Site.Start:
				return p.start
			case inHost <= p.Site.End && p.isDirect() && p.Verbatim():
				return p.start + inHost - p.Site.Start
			}
		}
		return len(c.text)
	}
	return c.file.Span(offset(at.Start), offset(at.End))
}

// hostSyntax returns the syntax that works a fix out in the shell's own text, and then writes it as the host needs it.
func (c *code) hostSyntax(own *env.Syntax) *env.Syntax {
	hosted := &env.Syntax{Reader: own.Reader, Separator: own.Separator, Source: own.Source}
	type fixer = func(a *env.Assignment, at source.Span, name string) []source.Edit
	atSpan := func(fix fixer) fixer {
		return func(a *env.Assignment, at source.Span, name string) []source.Edit {
			if inner := c.localAssignment(a); inner != nil && c.host.Contains(at) {
				return c.hostEdits(fix(inner, c.local(at), name))
			}
			return nil
		}
	}
	whole := func(fix func(*env.Assignment) []source.Edit) func(*env.Assignment) []source.Edit {
		return func(a *env.Assignment) []source.Edit {
			if inner := c.localAssignment(a); inner != nil {
				return c.hostEdits(fix(inner))
			}
			return nil
		}
	}
	hosted.Expand, hosted.KeepOld = atSpan(own.Expand), whole(own.KeepOld)
	hosted.Quote = func(a *env.Assignment, at source.Span, text string) (string, bool) {
		inner := c.localAssignment(a)
		if inner == nil || c.escape == nil || !c.host.Contains(at) {
			return "", false
		}
		quoted, canQuote := own.Quote(inner, c.local(at), text)
		escaped, canEscape := c.escape(at, quoted)
		return escaped, canQuote && canEscape
	}
	if own.Export != nil { // an array has none of these
		hosted.Guard, hosted.Export = atSpan(own.Guard), whole(own.Export)
		hosted.Prepend = func(statement source.Span, name, folder string) []source.Edit {
			return c.hostEdits(own.Prepend(c.local(statement), name, folder))
		}
	}
	return hosted
}

// localAssignment returns an assignment with spans of the code's own file, or nil if a variable gave its name.
func (c *code) localAssignment(a *env.Assignment) *env.Assignment {
	if !c.host.Contains(a.Span) || !strings.EqualFold(a.NameSpan.Text(), a.Name) {
		return nil
	}
	inner := *a
	inner.Span, inner.NameSpan, inner.ValueSpan = c.local(a.Span), c.local(a.NameSpan), c.local(a.ValueSpan)
	return &inner
}

// escapeIn returns how text is written inside the words of a command, so that the command gets it unchanged.
func (c *code) escapeIn(command source.Span) script.Escape {
	return func(at source.Span, text string) (string, bool) {
		if !command.Contains(at) {
			return text, !strings.ContainsFunc(text, func(r rune) bool { return r != '=' && needsQuotes(r) })
		}
		before := c.file.Span(c.local(command).Start, c.local(at).Start).Text()
		escaped, ok := quote(text, quoteAt(before))
		if len(text) == 1 && quoteAt(before+"'") == 0 && quoteAt(before) == 0 { // the place is just after a backslash
			escaped = `\` + text
		}
		if !ok {
			return "", false
		}
		return c.escapeForHost(at, escaped)
	}
}

func (c *code) escapeForHost(at source.Span, text string) (string, bool) {
	if !c.isEmbedded() {
		return text, true
	}
	if c.escape == nil {
		return "", false
	}
	return c.escape(at, text)
}
