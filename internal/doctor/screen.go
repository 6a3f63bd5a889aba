package doctor

import (
	"io"
	"strings"
	"unicode/utf8"

	"ldlens/internal/fix"
	"ldlens/internal/report"
	"ldlens/internal/terminal"
)

// widestColumn bounds the padding, so that one long entry does not push every line off the screen.
const widestColumn = 48

type screen struct {
	*Report
	terminal.Buffer
}

// Write writes the report as text.
func (r *Report) Write(w io.Writer) error {
	s := &screen{r, terminal.Buffer{Coloured: r.Coloured}}
	s.Line(terminal.Bold, r.Session())
	for _, t := range r.Tables() {
		s.table(t)
	}
	s.putFindings()
	_, err := w.Write(s.Bytes)
	return err
}

// table puts a heading and its rows.
func (s *screen) table(t Table) {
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

func (s *screen) putFindings() {
	if len(s.Findings) == 0 {
		s.Line(terminal.Green, "Nothing to change")
		return
	}
	s.Line(terminal.Bold, "What to change")
	var prover fix.Prover
	for _, f := range s.Findings {
		s.Put(terminal.Plain, "  ", s.place(f.Span), ": ")
		report.PutMessage(&s.Buffer, f.Diagnostic)
		if fixes := prover.Proved(f); len(fixes) > 0 {
			report.PutFix(&s.Buffer, "    ", fixes[0])
		}
	}
}
