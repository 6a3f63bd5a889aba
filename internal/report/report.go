// Package report writes findings as text, JSON, SARIF or GitHub annotations.
//
// Invariant: users' text stays text in every format, and a file's
// lines reach the output only through package shown.
package report

import (
	"fmt"
	"io"
	"slices"

	"ldlens/internal/analysis"
	"ldlens/internal/check"
	"ldlens/internal/source"
)

// A Format is a way to write findings.
type Format string

// The formats.
const (
	Text   Format = "text"
	JSON   Format = "json"
	SARIF  Format = "sarif"
	GitHub Format = "github"
)

// Formats are all the formats.
var Formats = []Format{Text, JSON, SARIF, GitHub}

// A Finding is a diagnostic whose fixes are proved.
type Finding struct {
	analysis.Diagnostic
	// Show returns the path by which the reader knows a file of the target.
	Show func(path string) string
	// Commands are ready to paste into a shell.
	Commands []string
	// OutOfReach means that each fix changes a file which is not the user's own, so the fix command offers none.
	OutOfReach bool
}

// A Report is the findings of one run.
type Report struct {
	Findings []Finding
	// Unjudged have the paths by which the reader knows their files.
	Unjudged []check.Unjudged
	// ListsUnjudged adds those to the text. JSON always has them.
	ListsUnjudged bool
	Coloured      bool
	// Version and Rules describe the tool in SARIF.
	Version string
	Rules   func() []analysis.Rule
}

// Write writes the report.
func (r Report) Write(w io.Writer, format Format) (err error) {
	switch format {
	case JSON:
		return r.writeJSON(w)
	case SARIF:
		return WriteJSON(w, r.sarif())
	case GitHub:
		_, err = w.Write(r.annotations())
	case Text:
		_, err = w.Write(r.text())
	}
	return err
}

// Fails reports whether there is an error or a warning.
func (r Report) Fails() bool {
	return slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Severity.IsProblem() })
}

// A Location is a place as a reader knows it. A binary has only a file, and nowhere has nothing.
type Location struct {
	File      string `json:"file,omitempty"`
	Line      int    `json:"line,omitempty"`
	Column    int    `json:"column,omitempty"`
	EndLine   int    `json:"endLine,omitempty"`
	EndColumn int    `json:"endColumn,omitempty"` // of the character after the last
}

// Locate returns the place of the finding, or of one of its notes.
func (f Finding) Locate(span source.Span) Location {
	if span.Path() == "" {
		return Location{}
	}
	end := span.After()
	return Location{f.Show(span.Path()), span.Line(), span.Column(), end.Line(), end.Column()}
}

func (l Location) String() string {
	if l.Line == 0 {
		return l.File
	}
	return fmt.Sprintf("%s:%d:%d", l.File, l.Line, l.Column)
}

// Count returns a number and its noun, as in "2 errors".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
