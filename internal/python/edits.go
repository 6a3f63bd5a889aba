package python

// This file writes fixes. Their spans are in a Python file, or in the JSON strings of a notebook.

import (
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"ldlens/internal/platform"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

func inNotebook(span source.Span) bool { return path.Ext(span.Path()) == ".ipynb" }

// MoveImport returns the edits that put one import before an earlier one, or nil unless each is a line at the top level.
func MoveImport(later, earlier source.Span) []source.Edit {
	if !isImportLine(later) || !isImportLine(earlier) || later.File != earlier.File || later.Start <= earlier.Start {
		return nil
	}
	if inNotebook(later) {
		return append(earlier.Before().Replace(later.Text()+`\n`), later.Replace("")...)
	}
	line := strings.TrimRight(later.Lines().Text(), "\r\n") + later.File.Newline()
	return append(earlier.Before().Replace(line), later.Lines().Replace("")...)
}

func isImportLine(span source.Span) bool {
	if !span.InText() || parseImport(span.Text()) == nil {
		return false
	}
	if !inNotebook(span) {
		return span.Column() == 1 && !strings.Contains(span.Lines().Text(), ";")
	}
	lead, rest := span.Lead(), span.File.Text[span.End:]
	startsLine := strings.HasSuffix(lead, `"`) || strings.HasSuffix(lead, `\n`)
	endsLine := strings.HasPrefix(rest, `"`) || strings.HasPrefix(rest, `\n`)
	return startsLine && endsLine && !strings.Contains(span.Text(), `"`)
}

// OpenInstead returns the edits that give a call a library's path in place of the literal that is its first argument, or nil.
// The path of a library near the file starts from __file__, or from a notebook's folder, so that they can move together.
func OpenInstead(call source.Span, library string) []source.Edit {
	if !call.InText() {
		return nil
	}
	literal := firstLiteral(call)
	if !literal.Valid() {
		return nil
	}
	relative, err := filepath.Rel(path.Dir(call.Path()), library)
	isNear := err == nil && !strings.HasPrefix(relative, "../../")
	if inNotebook(call) {
		if isNear {
			library = "./" + relative
		}
		escaped, _ := scan.EscapeJSON(literal, strconv.Quote(library)) // a string always has a spelling
		return literal.Replace(escaped)
	}
	importing, hasOS := importOS(call)
	if !isNear || !hasOS {
		return literal.Replace(strconv.Quote(library))
	}
	return append(importing, literal.Replace("os.path.join(os.path.dirname(os.path.abspath(__file__)), "+strconv.Quote(relative)+")")...)
}

// firstLiteral returns the first argument of a call, if that is one string and names a library's file. find_library takes no such name.
func firstLiteral(call source.Span) source.Span {
	written := scan.Append(nil, call)
	if inNotebook(call) {
		written = scan.JSONText(call)
	}
	text, known := written.Known()
	tokens, _ := tokenize(text, 0, 0, 0)
	if !known || len(tokens) == 0 {
		return source.Span{}
	}
	argument := split(tokens[len(tokens)-1].inner, ",")[0]
	if len(argument) != 1 || argument[0].kind != quoted || !platform.IsLibraryName(strings.Trim(argument[0].text, `"'`)) {
		return source.Span{}
	}
	return written.Slice(argument[0].start, argument[0].end).Span()
}

// importOS returns the edits, if any are needed, after which the name os stands for that module at a place. It reports false if there are none.
func importOS(at source.Span) ([]source.Edit, bool) {
	var first source.Span
	isImported := false
	for _, s := range outlineOf(at.File).statements {
		imports := parseImport(s.text)
		isAbove := s.start < at.Start && s.indent == 0 && imports != nil && imports[0].module != "__future__"
		isPlain := slices.ContainsFunc(imports, func(i importing) bool { return topOf(i.module) == "os" && i.members == nil && i.aliases[0] == "" })
		tokens, _ := tokenize(s.text, 0, 0, 0)
		if mayBind(tokens, "os") && (!isPlain || s.indent > 0) {
			return nil, false
		}
		isImported = isImported || isAbove && isPlain
		if isAbove && !first.Valid() {
			first = at.File.Span(s.start, s.start)
		}
	}
	if isImported || !first.Valid() {
		return nil, isImported
	}
	return first.Replace("import os" + at.File.Newline()), true
}

// mayBind reports whether a name stands anywhere but beside a dot or after "from".
func mayBind(tokens []token, name string) bool {
	for i, t := range tokens {
		isOwner := i+1 < len(tokens) && tokens[i+1].text == "."
		isQualified := i > 0 && (tokens[i-1].text == "." || tokens[i-1].text == "from")
		if t.text == name && !isOwner && !isQualified || mayBind(t.inner, name) {
			return true
		}
	}
	return false
}
