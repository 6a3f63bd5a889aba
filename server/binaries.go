package server

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.lsp.dev/protocol"

	"ldlens/internal/analysis"
	"ldlens/internal/check"
	"ldlens/internal/diagnose"
	"ldlens/internal/fix"
	"ldlens/internal/launch"
	"ldlens/internal/layout"
	"ldlens/internal/machine"
	"ldlens/internal/patch"
	"ldlens/internal/source"
	"ldlens/internal/tree"
)

type treeResult struct {
	Text       string          `json:"text"`
	Tree       protocol.LSPAny `json:"tree"`
	Problems   []problem       `json:"problems"`
	Repairable bool            `json:"repairable"`
}

func (q *query) tree(_ context.Context, a *argument) (any, error) {
	if q.Entry.Path == "" {
		return nil, fmt.Errorf("%s is neither a binary nor a script", q.Name(q.Path))
	}
	pass, err := q.evaluate()
	if err != nil {
		return nil, err
	}
	l, findings, err := q.loading(pass, a)
	if err != nil {
		return nil, err
	}
	loaded := tree.Of(q.view, diagnose.Launch(pass, l))
	loaded.File = q.Name(l.Process.Images[0].File.Path)
	result := treeResult{Problems: q.problems(proved(findings))}
	for _, p := range result.Problems {
		changesBinary := func(r remedy) bool { return len(r.Commands) > 0 }
		result.Repairable = result.Repairable || q.file == nil && slices.ContainsFunc(p.Fixes, changesBinary)
	}
	result.Text = string(loaded.Text(tree.Style{FindingsFollow: true})) + describeProblems(result.Problems)
	// Unlike LSP's encoder, this one takes a path that is not UTF-8.
	result.Tree, err = json.Marshal(loaded)
	return result, err
}

// loading returns the launch that a command is about, and its findings.
func (q *query) loading(pass *analysis.Pass, a *argument) (*launch.Launch, []check.Finding, error) {
	switch {
	case q.file == nil && pass.Launches[0].Process == nil:
		return nil, nil, fmt.Errorf("%s is not a program or a library", q.Name(q.Path))
	case q.file == nil:
		return pass.Launches[0], check.Merge(q.alone()), nil
	case a.Line == nil:
		return nil, nil, errors.New("the tree of a script needs the line of a launch")
	}
	programs := q.programsByLine(pass)
	l := programs[*a.Line+1]
	for _, line := range slices.Sorted(maps.Keys(programs)) {
		// A command may be continued over several lines.
		statement := programs[line].Within(pass.Trace).Statement
		if l == nil && statement.Line() <= *a.Line+1 && *a.Line < statement.After().Line() {
			l = programs[line]
		}
	}
	if l == nil {
		return nil, nil, fmt.Errorf("line %d starts no binary that ldlens can find", *a.Line+1)
	}
	word := l.Within(pass.Trace).Word().Span
	here := func(span source.Span) bool { return span.Path() == word.Path() && span.Line() == word.Line() }
	return l, slices.DeleteFunc(check.Merge(q.Results()), func(f check.Finding) bool {
		return !here(f.Span) && !slices.ContainsFunc(f.Related, func(n analysis.Note) bool { return here(n.Span) })
	}), nil
}

// alone checks a binary for its own sake, as its tree shows it.
func (q *query) alone() []*check.Result {
	return []*check.Result{q.Checker.Check(q.view, q.Entry)}
}

// showTree serves a code lens in a client that has no view of its own.
func (q *query) showTree(ctx context.Context, a *argument) (any, error) {
	result, err := q.tree(ctx, a)
	if err != nil {
		return nil, err
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return nil, err
	}
	path := filepath.Join(cache, "ldlens", "tree.txt")
	page := writePage(path, result.(treeResult).Text)
	if page == "" {
		return nil, fmt.Errorf("cannot write %s", path)
	}
	return nil, protocol.Call(ctx, q.server.conn, protocol.MethodWindowShowDocument, &protocol.ShowDocumentParams{URI: page, TakeFocus: new(true)}, nil)
}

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
		return nil, errUntrusted
	}
	for path, info := range before {
		if *q.view.Stat(path) != info {
			return nil, fmt.Errorf("%s: %w", q.Name(path), patch.ErrChanged)
		}
	}
	originals, err := patch.Apply(ctx, q.view, remedy.Patches...)
	if refusal := (*patch.Refusal)(nil); errors.As(err, &refusal) {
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
