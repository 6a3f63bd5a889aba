package server

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"
	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"ldlens/internal/analysis"
	"ldlens/internal/check"
	"ldlens/internal/diagnose"
	"ldlens/internal/launch"
	objfile "ldlens/internal/object"
	"ldlens/internal/tree"
)

// A loading is a binary on its own, or one launch of a script, as the loader would see it.
type loading struct {
	diagnose.Outcome
	pass   *analysis.Pass
	launch *launch.Launch
	binary *objfile.File
	tree   *tree.Tree
}

// loading returns the launch that a command is about.
func (q *query) loading(a *argument) (*loading, error) {
	if q.Entry.Path == "" {
		return nil, fmt.Errorf("%s is neither a binary nor a script", q.Name(q.Path))
	}
	pass, err := q.evaluate()
	var l *launch.Launch
	switch {
	case err != nil:
	case q.file == nil && pass.Launches[0].Process == nil:
		err = fmt.Errorf("%s is not a program or a library", q.Name(q.Path))
	case q.file == nil:
		l = pass.Launches[0]
	case a.Line == nil:
		err = errors.New("the tree of a script needs the line of a launch")
	default:
		l, err = q.launchFor(pass, a)
	}
	if err != nil {
		return nil, err
	}
	return q.load(pass, l), nil
}

func (q *query) load(pass *analysis.Pass, l *launch.Launch) *loading {
	outcome := diagnose.Launch(pass, l)
	return &loading{outcome, pass, l, l.Process.Images[0].File, tree.Of(q.view, outcome)}
}

// findingsOf returns what is found for a launch, or for a binary when it is checked for its own sake.
func (q *query) findingsOf(l *loading) []check.Finding {
	if q.file == nil {
		return check.Merge(q.alone())
	}
	return keep(check.Merge(q.Results()), concerning(l.pass, l.launch, l.Outcome))
}

// alone checks a binary for its own sake, as its tree shows it.
func (q *query) alone() []*check.Result {
	return []*check.Result{q.Checker.Check(q.view, q.Entry)}
}

type treeResult struct {
	Text       string          `json:"text"`
	Tree       protocol.LSPAny `json:"tree"`
	Problems   []problem       `json:"problems"`
	Repairable bool            `json:"repairable"`
}

func (q *query) tree(_ context.Context, a *argument) (any, error) {
	l, err := q.loading(a)
	if err != nil {
		return nil, err
	}
	l.tree.File = q.Name(l.binary.Path)
	result := treeResult{Problems: q.problems(q.findingsOf(l))}
	for _, p := range result.Problems {
		changesBinary := func(r remedy) bool { return len(r.Commands) > 0 }
		result.Repairable = result.Repairable || q.file == nil && slices.ContainsFunc(p.Fixes, changesBinary)
	}
	result.Text = string(l.tree.Text(tree.Style{FindingsFollow: true})) + describeProblems(result.Problems)
	// Unlike LSP's encoder, this one takes a path that is not UTF-8.
	result.Tree, err = json.Marshal(l.tree)
	return result, err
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
	// The editor may have the last tree open, and must not see half of this one.
	err = errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), renameio.WriteFile(path, []byte(result.(treeResult).Text), 0o600))
	switch {
	case err != nil:
		return nil, err
	case !q.server.client.showsDocuments:
		q.server.notify(protocol.MethodWindowShowMessage, &protocol.ShowMessageParams{Type: protocol.MessageTypeInfo, Message: "ldlens: the tree is in " + plain(path)})
		return nil, nil
	}
	return nil, protocol.Call(ctx, q.server.conn, protocol.MethodWindowShowDocument, &protocol.ShowDocumentParams{URI: uri.File(path), TakeFocus: new(true)}, nil)
}
