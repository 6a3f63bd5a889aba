package python

import (
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"ldlens/internal/source"
)

// MoveImport returns the edits that put one import before an earlier one, or nil unless each is a line at the top level.
func MoveImport(later, earlier source.Span) []source.Edit {
	isLine := func(span source.Span) bool {
		return span.InText() && span.Column() == 1 && parseImport(span.Text()) != nil && !strings.Contains(span.Lines().Text(), ";")
	}
	if !isLine(later) || !isLine(earlier) || later.File != earlier.File || later.Start <= earlier.Start {
		return nil
	}
	line := strings.TrimRight(later.Lines().Text(), "\r\n") + later.File.Newline()
	return append(earlier.Before().Replace(line), later.Lines().Replace("")...)
}

// OpenInstead returns the edits that give a call a library's path in place of the literal that is its first
// argument, or nil. The path of a library near the file is built from __file__, so that they can move together.
func OpenInstead(call source.Span, library string) []source.Edit {
	tokens, _ := tokenize(call.Text(), 0, call.Start, 0)
	if len(tokens) == 0 {
		return nil
	}
	argument := split(tokens[len(tokens)-1].inner, ",")[0]
	if len(argument) != 1 || argument[0].kind != quoted {
		return nil
	}
	literal := call.File.Span(argument[0].start, argument[0].end)
	relative, err := filepath.Rel(path.Dir(call.Path()), library)
	if err != nil || strings.HasPrefix(relative, "../../") {
		return literal.Replace(strconv.Quote(library))
	}
	edits := literal.Replace("os.path.join(os.path.dirname(os.path.abspath(__file__)), " + strconv.Quote(relative) + ")")
	var first source.Span
	for _, s := range outlineOf(call.File).statements {
		imports := parseImport(s.text)
		switch {
		case s.start > call.Start || s.indent > 0 || imports == nil || imports[0].module == "__future__":
		case slices.ContainsFunc(imports, func(i importing) bool { return i.module == "os" && i.members == nil && i.aliases[0] == "" }):
			return edits
		case !first.Valid():
			first = call.File.Span(s.start, s.start)
		}
	}
	if !first.Valid() {
		return nil
	}
	return append(first.Replace("import os"+call.File.Newline()), edits...)
}
