package check

import (
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/source"
)

const directive = "ldlens: ignore"

// A suppression is a rule that a comment silences on a line, or on line 0 for the whole file.
type suppression struct {
	rule string
	line int
}

type suppressionsKey struct{}

func suppressed(d analysis.Diagnostic) bool {
	if !d.Span.InText() {
		return false
	}
	file := d.Span.File
	silenced := source.Derive(file, suppressionsKey{}, func() map[suppression]bool { return readSuppressions(file) })
	isSilenced := func(rule string) bool {
		return silenced[suppression{rule, 0}] || silenced[suppression{rule, d.Span.Line()}]
	}
	return len(silenced) > 0 && (isSilenced(d.Rule) || slices.ContainsFunc(formerRules[d.Rule], isSilenced))
}

// formerRules are the rules under which the first release reported what a rule reports now.
var formerRules = map[string][]string{"swallowed-setting": {"clobbered-path", "missing-folder", "unexpanded-text"}}

var commentMarks = []string{"#", "//", "<!--", ";", "--"}

func readSuppressions(file *source.File) map[suppression]bool {
	silenced := map[suppression]bool{}
	if !strings.Contains(file.Text, directive) {
		return silenced
	}
	number := 0
	var waiting []string // rules of comments on lines of their own, which apply to the next statement
	for line := range strings.Lines(strings.TrimPrefix(file.Text, source.BOM)) {
		number++
		before, rest, found := strings.Cut(line, directive)
		before = strings.TrimSpace(before)
		found = found && slices.ContainsFunc(commentMarks, func(mark string) bool { return strings.HasSuffix(before, mark) })
		rest, wholeFile := strings.CutPrefix(rest, "-file")
		rules := strings.FieldsFunc(rest, func(r rune) bool { return r == ',' || r <= ' ' })
		switch {
		case found && wholeFile:
			for _, rule := range rules {
				silenced[suppression{rule, 0}] = true
			}
			continue
		case found:
			if waiting = append(waiting, rules...); slices.Contains(commentMarks, before) {
				continue
			}
		}
		for _, rule := range waiting {
			silenced[suppression{rule, number}] = true
		}
		if !continues(line) {
			waiting = nil
		}
	}
	return silenced
}

func continues(line string) bool { return strings.HasSuffix(strings.TrimRight(line, "\r\n"), `\`) }

// Suppressions proposes the fixes that silence a finding on its line and in its
// file, for a format with such a comment mark. Neither is ever preferred.
func Suppressions(d analysis.Diagnostic, comment string) []analysis.Fix {
	if comment == "" || !d.Span.InText() {
		return nil
	}
	file := d.Span.File
	insert := func(line int, text string) []source.Edit {
		at := file.Line(line)
		if line == 1 && strings.HasPrefix(file.Text, source.BOM) {
			at.Start = len(source.BOM)
		}
		return at.Before().Replace(at.After().Indent() + comment + " " + text + " " + d.Rule + file.Newline())
	}
	statement := d.Span.Line()
	for statement > 1 && continues(file.Line(statement-1).Text()) {
		statement--
	}
	// The comments at the top may have to stay there: #!, #%Module, # syntax=.
	top := 1
	for strings.HasPrefix(strings.TrimPrefix(file.Line(top).Text(), source.BOM), comment) && file.Line(top).End < len(file.Text) {
		top++
	}
	fixes := []analysis.Fix{{Title: "Ignore " + d.Rule + " in this file", Edits: insert(top, directive+"-file")}}
	if statement >= top {
		fixes = slices.Insert(fixes, 0, analysis.Fix{Title: "Ignore " + d.Rule + " on this line", Edits: insert(statement, directive)})
	}
	return fixes
}
