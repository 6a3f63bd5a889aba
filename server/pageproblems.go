package server

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"slices"
	"strings"

	"go.lsp.dev/uri"

	"ldlens/internal/analysis"
	"ldlens/internal/check"
	"ldlens/internal/script/typed"
	"ldlens/internal/shown"
	"ldlens/internal/source"
)

// This file puts findings on a page, and applies the fixes that are offered with them.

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
	r := rowOf(styled(toneOf(d.Severity), d.Severity.String()), words(w.sentence(d.Message)), part{Text: d.Rule, Style: styleFaint, Rule: d.Rule})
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
	r.Rows = append(r.Rows, w.noteRows(d.Related)...)
	return r
}

// noteRows shows the notes that lead to a line, and folds the others if they are several.
func (w *pageWriter) noteRows(notes []analysis.Note) (rows []row) {
	var details []row
	for _, note := range notes {
		r := rowOf(w.link(note.Span), styled(styleFaint, w.sentence(note.Message)))
		if note.Span.InText() {
			rows = append(rows, r)
		} else {
			details = append(details, r)
		}
	}
	if len(details) > 1 {
		return append(rows, fold("details", details))
	}
	return append(rows, details...)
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
	button := part{Text: w.sentence(offer.Title), Fix: fmt.Sprintf("%x", hash.Sum64())}
	w.fixes[button.Fix] = offer
	return button
}

func isTyped(edit source.Edit) bool { return typed.Holds(edit.Span) }

// linesToType returns the commands that a fix would put before the one that was typed.
func linesToType(offer analysis.Fix) (commands []string) {
	for _, edit := range offer.Edits {
		command := strings.TrimRight(edit.Text, "; \n")
		isWhole := command != "" && strings.ContainsAny(edit.Text[len(command):], ";\n")
		if isTyped(edit) && edit.Span.Len() == 0 && isWhole {
			commands = append(commands, command)
		}
	}
	return commands
}

// obstacleTo says why a fix cannot be a button, or returns "".
func (w *pageWriter) obstacleTo(offer analysis.Fix) string {
	switch {
	case slices.ContainsFunc(offer.Edits, isTyped):
		return "Do this in the terminal."
	case len(offer.Patches) > 0 && !w.server.currentSettings().Trusted:
		return "Trust this workspace to change the binary from here."
	}
	return ""
}

func (w *pageWriter) fixRows(d analysis.Diagnostic, offer analysis.Fix, isBest bool) []row {
	button, remark := w.button(d, offer), "a suggestion: check that it is what you mean"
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
	byHand := commandRows(append(w.commandsFor(offer), linesToType(offer)...))
	if !isBest && byHand != nil {
		byHand = []row{fold("as a command", byHand)}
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
