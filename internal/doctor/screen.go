package doctor

import (
	"strings"
	"unicode/utf8"

	"ldlens/internal/fix"
	"ldlens/internal/report"
	"ldlens/internal/terminal"
)

// widestColumn bounds the padding, so that one long entry does not push every line off the screen.
const widestColumn = 48

// Text returns the report as text.
func (r *Report) Text(coloured bool) []byte {
	s := &terminal.Buffer{Coloured: coloured}
	s.Line(terminal.Bold, r.Session())
	for _, t := range r.Tables() {
		t.put(s)
	}
	r.putFindings(s)
	return s.Bytes
}

// put writes the heading and the rows.
func (t Table) put(s *terminal.Buffer) {
	width := 0
	for _, row := range t.Rows {
		if size := utf8.RuneCountInString(row.Thing); size <= widestColumn {
			width = max(width, size)
		}
	}
	if t.Caveat != "" {
		t.Heading += " (" + t.Caveat + ")"
	}
	s.Line(terminal.Bold, t.Heading)
	for _, row := range t.Rows {
		s.Put(terminal.Plain, "  ", row.Thing)
		if row.Remark != "" {
			s.Put(terminal.Faint, strings.Repeat(" ", 2+max(width-utf8.RuneCountInString(row.Thing), 0)), row.Remark)
		}
		if row.Caveat != "" {
			s.Put(terminal.Faint, "; ", row.Caveat)
		}
		s.Line(terminal.Plain)
	}
}

func (r *Report) putFindings(s *terminal.Buffer) {
	if len(r.Findings) == 0 {
		s.Line(terminal.Green, "Nothing to change")
		return
	}
	s.Line(terminal.Bold, "What to change")
	var prover fix.Prover
	for _, f := range r.Findings {
		s.Put(terminal.Plain, "  ", r.place(f.Span), ": ")
		report.PutMessage(s, f.Diagnostic)
		if fixes := prover.Proved(f); len(fixes) > 0 {
			report.PutFix(s, "    ", fixes[0])
		}
	}
}
