package server

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"
	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"ldlens/internal/analysis"
	"ldlens/internal/check"
	"ldlens/internal/diagnose"
	"ldlens/internal/fix"
	"ldlens/internal/source"
)

const fixAllKind protocol.CodeActionKind = "source.fixAll.ldlens"

// These bound the findings for which one request proves fixes and suppressions, as when a whole file is selected.
const (
	maxProved     = 64
	maxSuppressed = 8
)

func (s *server) codeAction(ctx context.Context, params *protocol.CodeActionParams) ([]protocol.CodeAction, error) {
	wanted := func(kind protocol.CodeActionKind) bool {
		return slices.ContainsFunc(params.Context.Only, func(only protocol.CodeActionKind) bool {
			return strings.HasPrefix(string(kind)+".", string(only)+".")
		})
	}
	return ask(ctx, s, params.TextDocument.URI, func(q *query) (actions []protocol.CodeAction, err error) {
		if len(params.Context.Only) == 0 || wanted(protocol.CodeActionKindQuickFix) {
			actions = q.quickFixes(ctx, params.Range)
		}
		if wanted(fixAllKind) {
			edits, _ := q.mend(func(f analysis.Fix) bool { return f.Class == analysis.Spelling })
			if action, ok := q.action(analysis.Fix{Title: "Repair spelling mistakes", Edits: edits}); ok && len(edits) > 0 {
				action.Kind = new(fixAllKind)
				actions = append(actions, action)
			}
		}
		return actions, nil
	})
}

// touches reports whether a span is on some lines of the file, which count from 1.
func (q *query) touches(span source.Span, first, last int) bool {
	return span.Path() == q.Path && span.Line() <= last && span.After().Line() >= first
}

// findingsOn returns the findings on some lines of the file, and those that make the launches there fail.
func (q *query) findingsOn(first, last int) []check.Finding {
	findings := check.Merge(q.Results())
	isElsewhere := func(f check.Finding) bool { return !q.touches(f.Span, first, last) }
	var concerns []func(check.Finding) bool
	if q.Entry.Path != "" && slices.ContainsFunc(findings, isElsewhere) {
		if pass, err := q.evaluate(); err == nil {
			for line, l := range q.programsByLine(pass) {
				if first <= line && line <= last {
					concerns = append(concerns, concerning(pass, l, diagnose.Launch(pass, l)))
				}
			}
		}
	}
	return slices.DeleteFunc(findings, func(f check.Finding) bool {
		return isElsewhere(f) && !slices.ContainsFunc(concerns, func(concerns func(check.Finding) bool) bool { return concerns(f) })
	})
}

func (q *query) quickFixes(ctx context.Context, at protocol.Range) []protocol.CodeAction {
	first, last := int(at.Start.Line)+1, int(at.End.Line)+1
	findings := q.findingsOn(first, last)
	// The findings under the cursor come before the others on its line.
	start, end := q.offset(q.file, at.Start), q.offset(q.file, at.End)
	distance := func(f check.Finding) int {
		if f.Span.Path() != q.Path {
			return len(q.file.Text)
		}
		return max(f.Span.Start-end, start-f.Span.End, 0)
	}
	slices.SortStableFunc(findings, func(a, b check.Finding) int { return distance(a) - distance(b) })
	prover := fix.Prover{Ownership: fix.Only(q.Path)}
	var fixes, suppressions []protocol.CodeAction
	for i, f := range findings[:min(len(findings), maxProved)] {
		if ctx.Err() != nil {
			break
		}
		line := first
		if q.touches(f.Span, first, last) {
			line = f.Span.Line()
		}
		fixes = q.appendActions(fixes, f, line, prover.Proved(f))
		if format := q.Entry.Format; format != nil && i < maxSuppressed && q.touches(f.Span, first, last) {
			suppressions = q.appendActions(suppressions, f, line, prover.Suppressions(f, format.Comment))
		}
	}
	return append(fixes, suppressions...)
}

// appendActions adds the fixes of a finding that is offered on a line.
func (q *query) appendActions(actions []protocol.CodeAction, f check.Finding, line int, fixes []analysis.Fix) []protocol.CodeAction {
	name := q.Name(q.Path)
	diagnostic := q.server.diagnostic(f, q.Name(f.Span.Path()), q.Name)
	for _, offer := range fixes {
		action, ok := q.action(offer)
		if len(offer.Patches) > 0 {
			// The command asks first, and only then makes the edits as well.
			argument := argument{URI: q.server.uriOf(name), Line: new(line - 1), Fix: action.Title}
			action.Edit, action.Command = nil, protocol.Command{Title: action.Title, Command: repairCommand, Arguments: []protocol.LSPAny{encode(argument)}}
			ok = ok && q.server.currentSettings().Trusted
		}
		i := slices.IndexFunc(actions, func(other protocol.CodeAction) bool {
			return other.Title == action.Title && reflect.DeepEqual(other.Edit, action.Edit)
		})
		switch {
		case ok && i >= 0:
			actions[i].Diagnostics = append(actions[i].Diagnostics, diagnostic)
		case ok:
			action.Diagnostics = []protocol.Diagnostic{diagnostic}
			actions = append(actions, action)
		}
	}
	return actions
}

// action returns a fix's edits as a quick fix, or false if a file has changed since they were made.
func (q *query) action(offer analysis.Fix) (protocol.CodeAction, bool) {
	action := protocol.CodeAction{Title: plain(offer.Title), Kind: new(protocol.CodeActionKindQuickFix)}
	// One key applies a preferred fix, which is too little to change a binary by.
	if offer.Safe && len(offer.Patches) == 0 {
		action.IsPreferred = new(true)
	}
	if command := q.server.client.LineFeedsCommand; command != "" && removesCarriageReturns(q.file, offer.Edits) {
		action.Command = protocol.Command{Title: action.Title, Command: command}
	}
	action.Edit = q.workspaceEdit(offer.Edits)
	return action, action.Edit != nil
}

func removesCarriageReturns(file *source.File, edits []source.Edit) bool {
	if !strings.Contains(file.Text, "\r\n") {
		return false
	}
	text, err := source.Apply(file, edits)
	return err == nil && !strings.Contains(text, "\r\n")
}

// workspaceEdit returns nil if an open document is no longer the text that the edits are for.
func (q *query) workspaceEdit(edits []source.Edit) *protocol.WorkspaceEdit {
	edits = slices.Clone(edits)
	slices.SortStableFunc(edits, func(a, b source.Edit) int { return cmp.Or(a.Span.Start-b.Span.Start, a.Span.End-b.Span.End) })
	result := &protocol.WorkspaceEdit{}
	for _, file := range source.Files(edits) {
		name := q.Name(file.Path)
		d, open := q.server.document(name)
		if open && d.Text != file.Text {
			return nil
		}
		change := &protocol.TextDocumentEdit{}
		change.TextDocument.URI = q.server.uriOf(name)
		if open {
			change.TextDocument.Version = &d.Version
		}
		var converted []protocol.TextEdit
		for _, edit := range edits {
			if edit.Span.Path() == file.Path {
				edit := q.server.mapperFor(name).edit(edit)
				if edit.Range.Start == edit.Range.End && edit.NewText == "" {
					continue // no edit can reach a byte-order mark that the editor hides
				}
				converted, change.Edits = append(converted, edit), append(change.Edits, &edit)
			}
		}
		switch {
		case converted == nil:
			return nil
		case q.server.client.versionedEdits:
			result.DocumentChanges = append(result.DocumentChanges, change)
		case result.Changes == nil:
			result.Changes = map[uri.URI][]protocol.TextEdit{change.TextDocument.URI: converted}
		default:
			result.Changes[change.TextDocument.URI] = converted
		}
	}
	return result
}

// mend returns the edits of the safe fixes that change only this file, and how many fixes they are.
func (q *query) mend(accept func(analysis.Fix) bool) (edits []source.Edit, count int) {
	plan := fix.Mend(q.Results(), fix.Scope{Ownership: fix.Only(q.Path), Accepts: accept})
	for _, change := range plan.Changes {
		if !utf8.ValidString(change.Old.Text) {
			return nil, 0 // until the editor opens it, its characters cannot be counted as the editor will
		}
		for _, edit := range udiff.Strings(change.Old.Text, change.New) {
			edits = append(edits, source.Edit{Span: change.Old.Span(edit.Start, edit.End), Text: edit.New})
		}
	}
	return edits, len(plan.Steps)
}
