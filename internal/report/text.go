package report

import (
	"fmt"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/source"
	"ldlens/internal/terminal"
)

var severityColours = [...]terminal.Colour{
	analysis.Error: terminal.Red, analysis.Warning: terminal.Yellow, analysis.Info: terminal.Cyan, analysis.Hint: terminal.Cyan,
}

func (r Report) text() []byte {
	out := &terminal.Buffer{Coloured: r.Coloured}
	for _, f := range r.Findings {
		f.PutHeading(out)
		f.putExcerpt(out, f.Span)
		f.putDetails(out, "  ")
		out.Line(terminal.Plain)
	}
	if r.ListsUnjudged {
		for _, place := range r.Unjudged {
			out.Put(terminal.Bold, Location{File: place.Path, Line: place.Line, Column: place.Column}.String(), ": ")
			out.Put(terminal.Cyan, "not judged: ")
			out.Line(terminal.Plain, place.Why)
		}
	}
	return out.Bytes
}

// PutHeading adds the line that gives a finding's place, severity, message and rule.
func (f Finding) PutHeading(out *terminal.Buffer) {
	out.Put(terminal.Bold, f.Locate(f.Span).String(), ": ")
	PutMessage(out, f.Diagnostic)
}

// PutMessage adds the rest of a heading, after its place.
func PutMessage(out *terminal.Buffer, d analysis.Diagnostic) {
	out.Put(severityColours[d.Severity], d.Severity.String(), ": ")
	out.Put(terminal.Plain, d.Message)
	out.Line(terminal.Faint, " [", d.Rule, "]")
}

func (f Finding) putExcerpt(out *terminal.Buffer, span source.Span) {
	e, ok := excerptOf(span, f.Message)
	if !ok {
		return
	}
	number := fmt.Sprintf("%5d", span.Line())
	out.Put(terminal.Faint, number, " | ")
	out.Line(terminal.Plain, e.before, e.marked, e.after)
	out.Put(terminal.Faint, strings.Repeat(" ", len(number)), " | ")
	out.Line(severityColours[f.Severity], strings.Repeat(" ", width(e.before)), strings.Repeat("~", max(width(e.marked), 1)))
}

func (f Finding) putDetails(out *terminal.Buffer, indent string) {
	for i, note := range f.Related {
		out.Put(terminal.Cyan, indent, "note: ")
		if at := f.Locate(note.Span); at.File != "" {
			out.Put(terminal.Plain, at.String(), ": ")
		}
		out.Line(terminal.Plain, note.Message)
		if i == 0 && f.Span.Path() == LogPath && note.Span.Path() != LogPath {
			f.putExcerpt(out, note.Span) // the line that is to blame for a log's error
		}
	}
	for _, fix := range f.Fixes {
		PutFix(out, indent, fix)
	}
	if len(f.Commands) > 0 {
		out.Line(terminal.Green, indent, "run:")
	}
	for _, command := range f.Commands {
		out.Line(terminal.Plain, indent, "    ", command)
	}
}

// PutFix adds the line that offers a proved fix.
func PutFix(out *terminal.Buffer, indent string, fix analysis.Fix) {
	label := "option: "
	if fix.Safe {
		label = "fix: "
	}
	out.Put(terminal.Green, indent, label)
	out.Line(terminal.Plain, fix.Title)
}

// Tally counts the findings by severity, as in "1 error, 2 warnings".
func (r Report) Tally() string {
	var counts [analysis.Off]int
	for _, f := range r.Findings {
		counts[min(f.Severity, analysis.Info)]++
	}
	var parts []string
	for severity, noun := range [...]string{analysis.Error: "error", analysis.Warning: "warning", analysis.Info: "remark"} {
		if counts[severity] > 0 {
			parts = append(parts, Count(counts[severity], noun))
		}
	}
	if len(parts) == 0 {
		return "no problems"
	}
	return strings.Join(parts, ", ")
}

// Advice says which command mends how many of the errors and warnings. Each counts under its best fix.
func (r Report) Advice() (text string) {
	command, safe, suggested := "ldlens fix", 0, 0
	for _, f := range r.Findings {
		if !f.Severity.IsProblem() || len(f.Fixes) == 0 || f.OutOfReach {
			continue
		}
		if f.Fixes[0].Safe {
			safe++
		} else {
			suggested++
		}
		if len(f.Fixes[0].Patches) > 0 {
			command = "ldlens fix --binaries"
		}
	}
	if safe > 0 {
		text = fmt.Sprintf(` "%s" mends %d.`, command, safe)
	}
	if suggested > 0 {
		text += fmt.Sprintf(` "%s --ask" offers %s.`, command, Count(suggested, "suggestion"))
	}
	return text
}
