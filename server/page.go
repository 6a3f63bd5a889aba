package server

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"path"
	"slices"
	"strings"

	"go.lsp.dev/uri"

	"ldlens/internal/analysis"
	"ldlens/internal/check"
	"ldlens/internal/machine"
	"ldlens/internal/script/typed"
	"ldlens/internal/shown"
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
}

func (q *query) newPageWriter() *pageWriter {
	return &pageWriter{query: q, fixes: map[string]analysis.Fix{}, folders: q.server.workspaceFolders()}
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

// shortName returns a path of the target from the workspace folder that holds it, or else in full.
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
	return file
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

// maxProblems bounds the problems on a page, since each has its fixes proved.
const maxProblems = 50

// findingRows returns a row for each finding, the gravest first.
func (w *pageWriter) findingRows(findings []check.Finding) (rows []row) {
	slices.SortStableFunc(findings, func(a, b check.Finding) int { return int(a.Severity) - int(b.Severity) })
	for _, d := range proved(findings[:min(len(findings), maxProblems)]) {
		rows = append(rows, w.problemRow(d, nil))
	}
	return withRest(rows, len(findings), "")
}

// withRest counts what a list leaves out.
func withRest(rows []row, total int, advice string) []row {
	if total > len(rows) {
		return append(rows, rowOf(styled(styleFaint, fmt.Sprintf("and %d more%s", total-len(rows), advice))))
	}
	return rows
}

// problemRow shows a finding whose fixes are proved: its message, its line, what to do, and then the evidence.
func (w *pageWriter) problemRow(d analysis.Diagnostic, commands []string) row {
	r := rowOf(styled(toneOf(d.Severity), d.Severity.String()), words(d.Message), part{Text: d.Rule, Style: styleFaint, Rule: d.Rule})
	r.Kind, r.Tone = rowProblem, toneOf(d.Severity)
	if at := w.link(d.Span); at.Text != "" && d.Span.InText() {
		line := shown.Fault(d.Span, d.Message)
		r.Rows = append(r.Rows, rowOf(at, styled(styleCode, strings.TrimSpace(line.Before+line.Marked+line.After))))
	} else if at.Text != "" && d.Span.Path() != w.Path {
		r.Rows = append(r.Rows, rowOf(styled(styleFaint, "in"), at))
	}
	for i, offer := range d.Fixes {
		r.Rows = append(r.Rows, w.fixRows(d, offer, i == 0)...)
	}
	r.Rows = append(r.Rows, commandRows(commands)...)
	for _, note := range d.Related {
		r.Rows = append(r.Rows, rowOf(w.link(note.Span), styled(styleFaint, note.Message)))
	}
	return r
}

func commandRows(commands []string) []row {
	if len(commands) == 0 {
		return nil
	}
	lines := make([]string, len(commands))
	for i, command := range commands {
		lines[i] = plain(command)
	}
	return []row{{Kind: rowCommand, Text: strings.Join(lines, "\n")}}
}

// button returns the part that applies a fix of a finding.
func (w *pageWriter) button(d analysis.Diagnostic, offer analysis.Fix) part {
	hash := fnv.New64a()
	fmt.Fprint(hash, d.Message, d.Span.Path(), d.Span.Line(), offer.Title)
	button := part{Text: plain(offer.Title), Fix: fmt.Sprintf("%x", hash.Sum64())}
	w.fixes[button.Fix] = offer
	return button
}

// obstacleTo says why a fix cannot be a button, or returns "".
func (w *pageWriter) obstacleTo(offer analysis.Fix) string {
	switch {
	case slices.ContainsFunc(offer.Edits, func(edit source.Edit) bool { return typed.Holds(edit.Span) }):
		return "Do this in the terminal."
	case len(offer.Patches) > 0 && !w.server.currentSettings().Trusted:
		return "Trust this workspace to change the binary from here."
	}
	return ""
}

func (w *pageWriter) fixRows(d analysis.Diagnostic, offer analysis.Fix, isBest bool) []row {
	button, remark := w.button(d, offer), "a suggestion"
	switch {
	case w.obstacleTo(offer) != "":
		button.Fix, remark = "", w.obstacleTo(offer)
	case len(offer.Patches) > 0:
		remark = "changes the binary, after asking"
	case offer.Safe:
		remark = "safe: nothing else changes"
	}
	if isBest {
		button.Style = styleStrong
	}
	byHand := commandRows(w.commandsFor(offer))
	if !isBest && byHand != nil {
		byHand = []row{fold("by hand", byHand)}
	}
	return append([]row{rowOf(button, styled(styleFaint, remark))}, byHand...)
}

type fixResult struct {
	Text string `json:"text"`
	// Edited has the first change in each text file. The editor has not saved them.
	Edited    []place `json:"edited"`
	LineFeeds bool    `json:"lineFeeds"`
}

// applyFix applies a fix that a page offers. It makes the page again, so that the fix is proved for the files as they are now.
func (q *query) applyFix(ctx context.Context, a *argument) (any, error) {
	w := q.newPageWriter()
	if err := w.write(a); err != nil {
		return nil, err
	}
	offer, offered := w.fixes[a.Fix]
	if !offered {
		return nil, errors.New("the files have changed, and that fix no longer applies")
	}
	var result fixResult
	edited := map[uri.URI]bool{}
	for _, edit := range offer.Edits {
		at := q.placeOf(edit.Span)
		if !edited[at.URI] {
			edited[at.URI], result.Edited = true, append(result.Edited, at)
		}
	}
	result.LineFeeds = len(offer.Edits) > 0 && removesCarriageReturns(offer.Edits[0].Span.File, offer.Edits)
	switch {
	case len(offer.Patches) == 0:
		return result, q.applyEdits(ctx, plain(offer.Title), offer.Edits)
	case !q.server.currentSettings().Trusted:
		return nil, errUntrusted
	}
	repair, err := q.patchBinaries(ctx, offer)
	if !repair.Repaired {
		result = fixResult{}
	}
	result.Text = repair.Text
	return result, err
}
