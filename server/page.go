package server

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/machine"
	"ldlens/internal/script/typed"
	"ldlens/internal/source"
)

// A page is a report that any editor can draw without knowing what it is about. All its strings are plain text.
type page struct {
	Title    string    `json:"title"`
	Subtitle string    `json:"subtitle"`
	Verdict  *verdict  `json:"verdict,omitzero"`
	Sections []section `json:"sections"`
	// Line and Launch replace those of the argument, so that the page stays with a launch that moves.
	Line   *int        `json:"line,omitzero"`
	Launch *launchMark `json:"launch,omitzero"`
}

type verdict struct {
	Tone   style  `json:"tone"`
	Text   string `json:"text"`
	Reason string `json:"reason"`
}

type section struct {
	Heading string `json:"heading"`
	Remark  string `json:"remark,omitzero"`
	Rows    []row  `json:"rows"`
	// Filtered means that the argument's filter narrows its rows.
	Filtered bool `json:"filtered,omitzero"`
}

// A row is a line of parts, or a block of Text, with the rows that belong below it.
type row struct {
	Kind   rowKind `json:"kind,omitzero"`
	Tone   style   `json:"tone,omitzero"`
	Parts  []part  `json:"parts"`
	Text   string  `json:"text,omitzero"`
	Rows   []row   `json:"rows"`
	Folded bool    `json:"folded,omitzero"` // the rows below it are hidden at first
}

type rowKind string

const (
	rowProblem rowKind = "problem"
	rowProse   rowKind = "prose"
	rowExample rowKind = "example" // Text is lines of a file
	rowCommand rowKind = "command" // Text is for copying
)

// A part is some words. It may lead to a place, open a rule's page, or apply a fix.
type part struct {
	place
	Text  string `json:"text"`
	Style style  `json:"style,omitzero"`
	Rule  string `json:"rule,omitzero"`
	Fix   string `json:"fix,omitzero"` // the id to give ldlens.applyFix
}

type style string

const (
	styleCode   style = "code"
	styleFaint  style = "faint"
	styleStrong style = "strong"
	toneOK      style = "ok"
	toneInfo    style = "info"
	toneWarning style = "warning"
	toneError   style = "error"
)

func toneOf(severity analysis.Severity) style { return style(min(severity, analysis.Info).String()) }

func styled(how style, text string) part { return part{Text: plain(text), Style: how} }

func words(text string) part { return styled("", text) }

// rowOf returns a row of the parts that have some text.
func rowOf(parts ...part) row {
	return row{Parts: slices.DeleteFunc(parts, func(p part) bool { return p.Text == "" })}
}

func fold(title string, rows []row) row {
	return row{Parts: []part{styled(styleFaint, title)}, Rows: rows, Folded: true}
}

// A pageWriter makes one page.
type pageWriter struct {
	*query
	page
	fixes   map[string]analysis.Fix // those on the page, by id
	folders []string                // of the workspace
	home    string                  // the user's folder on the target, or ""
}

func (q *query) newPageWriter() *pageWriter {
	home := q.Checker.Start(q.view, analysis.Entry{}).Likely("HOME")
	return &pageWriter{query: q, fixes: map[string]analysis.Fix{}, folders: q.server.workspaceFolders(), home: strings.TrimSuffix(home, "/")}
}

func (w *pageWriter) write(a *argument) error {
	switch a.Kind {
	case "tree":
		return w.putBinary(a)
	case "doctor":
		w.putDoctor()
		return nil
	case "explain":
		return w.putExplanations(a)
	case "rule":
		return w.putRule(a.Name)
	}
	return fmt.Errorf("there is no page of the kind %q: the kinds are tree, doctor, explain and rule", a.Kind)
}

func (q *query) page(_ context.Context, a *argument) (any, error) {
	w := q.newPageWriter()
	err := w.write(a)
	return w.page, err
}

// add adds a section, unless it is empty.
func (w *pageWriter) add(s section) {
	if len(s.Rows) > 0 {
		w.Sections = append(w.Sections, s)
	}
}

// shortName returns a path of the target from the workspace folder or the home folder that holds it, or else in full.
func (w *pageWriter) shortName(file string) string {
	name := w.Name(w.view.RealPath(file))
	for _, folder := range w.folders {
		if name != folder && machine.Within(name, folder) {
			short := strings.TrimPrefix(name, strings.TrimSuffix(folder, "/")+"/")
			if len(w.folders) > 1 {
				short = path.Join(path.Base(folder), short)
			}
			return short
		}
	}
	file = path.Join(w.view.RealPath(path.Dir(file)), path.Base(file)) // without the dots of $ORIGIN/../lib
	if w.home != "" && machine.Within(file, w.home) {
		return "~" + file[len(w.home):]
	}
	return file
}

// sentence returns a message with an ellipsis for the workspace's own folder in its paths.
func (w *pageWriter) sentence(message string) string {
	if len(w.folders) == 1 && w.view.Root == "" {
		message = strings.ReplaceAll(" "+message, " "+w.folders[0]+"/", " …/")[1:]
	}
	return plain(message)
}

// link returns the part that names a place, and leads to it if it is a file of this computer.
func (w *pageWriter) link(at source.Span) part {
	switch {
	case typed.Holds(at):
		return styled(styleFaint, "in the terminal")
	case !path.IsAbs(at.Path()):
		return part{}
	}
	link := styled(styleCode, w.shortName(at.Path()))
	if at.InText() {
		link.Text += fmt.Sprintf(":%d", at.Line())
		link.place = w.placeOf(at)
	} else if info := w.view.Stat(at.Path()); info.IsFile() && w.view.OnDisk(info.Path) {
		link.place = w.placeOf(source.Binary(info.Path))
	}
	return link
}

func (w *pageWriter) fileLink(file string) part { return w.link(source.Binary(file)) }
