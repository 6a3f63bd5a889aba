package server

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.lsp.dev/protocol"

	"ldlens/internal/analysis"
	"ldlens/internal/fix"
	"ldlens/internal/layout"
	"ldlens/internal/machine"
	"ldlens/internal/patch"
)

type repairResult struct {
	Repaired bool   `json:"repaired"`
	Text     string `json:"text"`
}

var errUntrusted = errors.New("ldlens does not change binaries in a workspace that is not trusted")

func (q *query) repair(ctx context.Context, a *argument) (any, error) {
	if !q.server.currentSettings().Trusted {
		return nil, errUntrusted
	}
	remedy := q.chooseRepair(a)
	if len(remedy.Patches) == 0 {
		return repairResult{false, "ldlens has no repair for this binary."}, nil
	}
	return q.patchBinaries(ctx, remedy)
}

// patchBinaries asks the user, and then applies a fix that changes binaries.
func (q *query) patchBinaries(ctx context.Context, remedy analysis.Fix) (repairResult, error) {
	var names []string
	before := map[string]machine.Info{}
	for _, change := range remedy.Patches {
		if _, seen := before[change.Path]; !seen {
			before[change.Path], names = *q.view.Stat(change.Path), append(names, plain(q.Name(change.Path)))
		}
	}
	files := strings.Join(names, ", ")
	if agreed, err := q.confirm(ctx, "Change "+files+" in place? "+plain(remedy.Title)+"."); !agreed {
		return repairResult{false, "Nothing was changed."}, err
	}
	// The question may have stood for a long while.
	if !q.server.currentSettings().Trusted {
		return repairResult{}, errUntrusted
	}
	for path, info := range before {
		if *q.view.Stat(path) != info {
			return repairResult{}, fmt.Errorf("%s: %w", q.Name(path), patch.ErrChanged)
		}
	}
	originals, err := patch.Apply(ctx, q.view, remedy.Patches...)
	if refusal, ok := errors.AsType[*patch.Refusal](err); ok {
		return repairResult{false, strings.Join(append([]string{plain(err.Error())}, refusal.Commands...), "\n")}, nil
	}
	if err == nil && len(remedy.Edits) > 0 {
		err = q.applyEdits(ctx, plain(remedy.Title), remedy.Edits)
	}
	message := "Repaired " + files + ". To undo that:"
	for _, original := range originals {
		message += "\n" + original.Restore
	}
	return repairResult{true, message}, err
}

// ownBinaries lets the repair of an open binary reach the libraries that it loads, unless a package manager keeps them.
func (q *query) ownBinaries(path string) fix.Ownership {
	if path != q.Path && (machine.BelongsToSystem(path) || layout.Installed(q.view, path) != "") {
		return fix.NotOwn
	}
	return fix.Own
}

// chooseRepair returns the fix that a quick fix names, or all of a binary's best fixes as one.
func (q *query) chooseRepair(a *argument) (remedy analysis.Fix) {
	if q.file != nil && a.Line != nil {
		for _, d := range proved(q.findingsOn(*a.Line+1, *a.Line+1)) {
			if i := slices.IndexFunc(d.Fixes, func(f analysis.Fix) bool { return plain(f.Title) == a.Fix }); i >= 0 {
				return d.Fixes[i]
			}
		}
	}
	if q.file != nil || q.Entry.Path == "" {
		return remedy
	}
	plan := fix.Mend(q.alone(), fix.Scope{Ownership: q.ownBinaries, Accepts: func(f analysis.Fix) bool { return len(f.Edits) == 0 }, Suggestions: true})
	var titles []string
	for _, step := range plan.Steps {
		titles = append(titles, step.Fix.Title)
	}
	return analysis.Fix{Title: strings.Join(titles, ". "), Patches: plan.Patches}
}

func (q *query) confirm(ctx context.Context, question string) (bool, error) {
	const yes = "Repair"
	params := &protocol.ShowMessageRequestParams{
		// VS Code makes a link of "[text](address)" in a message, and a file may be named so.
		Message: strings.ReplaceAll(question, "](", "] ("),
		Type:    protocol.MessageTypeWarning, Actions: []protocol.MessageActionItem{{Title: yes}, {Title: "Cancel"}},
	}
	var answer *protocol.MessageActionItem
	err := protocol.Call(ctx, q.server.conn, protocol.MethodWindowShowMessageRequest, params, &answer)
	return err == nil && answer != nil && answer.Title == yes, err
}
