package server

import (
	"context"
	"errors"
	"slices"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"ldlens/internal/analysis"
	"ldlens/internal/launch"
	"ldlens/internal/report"
	"ldlens/internal/script"
	"ldlens/internal/source"
	"ldlens/internal/toolkit"
)

const (
	showTreeCommand = "ldlens.showTree"
	repairCommand   = "ldlens.repair"
)

// An argument is what any command takes.
type argument struct {
	URI  uri.URI `json:"uri,omitzero"`
	Line *int    `json:"line,omitzero"`
	Text string  `json:"text,omitzero"`
	Name string  `json:"name,omitzero"`
	Fix  string  `json:"fix,omitzero"` // the title of a fix on the line, or the id of one on a page

	Kind    string      `json:"kind,omitzero"`   // of a page
	Filter  string      `json:"filter,omitzero"` // for the symbols on a binary's page
	Launch  *launchMark `json:"launch,omitzero"`
	Command string      `json:"command,omitzero"` // the line that was typed in a terminal, whose output is Text
	Earlier []argument  `json:"earlier,omitzero"` // the commands before it, each with its folder
}

// A command's query has a file only if its argument names a text.
type command func(q *query, ctx context.Context, a *argument) (any, error)

func (s *server) commands() map[string]command {
	return map[string]command{
		"ldlens.tree":      (*query).tree,
		showTreeCommand:    (*query).showTree,
		repairCommand:      (*query).repair,
		"ldlens.needs":     (*query).needs,
		"ldlens.doctor":    (*query).doctor,
		"ldlens.explain":   (*query).explain,
		"ldlens.fixAll":    (*query).fixAll,
		"ldlens.status":    (*query).status,
		"ldlens.page":      (*query).page,
		"ldlens.applyFix":  (*query).applyFix,
		"ldlens.terminal":  (*query).terminal,
		"ldlens.findError": (*query).findError,
		"ldlens.rule":      (*query).rule,
	}
}

func (s *server) executeCommand(ctx context.Context, params *protocol.ExecuteCommandParams) (result any, err error) {
	run, known := s.commands()[params.Command]
	if !known {
		return nil, jsonrpc2.Errorf(jsonrpc2.InvalidParams, "unknown command %q", params.Command)
	}
	a, err := decode[argument](append(params.Arguments, nil)[0])
	if err != nil {
		return nil, err
	}
	path, ok := s.pathOf(a.URI)
	if !ok {
		path = append(s.workspaceFolders(), ".")[0]
	}
	err = s.query(ctx, path, func(q *query) error {
		result, err = run(q, ctx, a)
		return err
	})
	return result, err
}

func (s *server) workspaceFolders() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.folders)
}

var errNotText = errors.New("this is not a script or build file that ldlens reads")

func (q *query) fixAll(ctx context.Context, _ *argument) (any, error) {
	if q.file == nil {
		return nil, errNotText
	}
	type result struct {
		Fixed     int    `json:"fixed"`
		Text      string `json:"text"`
		LineFeeds bool   `json:"lineFeeds"`
	}
	edits, count := q.mend(nil)
	if len(edits) == 0 {
		return result{Text: "Nothing here has a safe fix. The quick-fix menu has any suggestions."}, nil
	}
	done := result{count, "Mended " + report.Count(count, "problem") + ".", removesCarriageReturns(q.file, edits)}
	return done, q.applyEdits(ctx, "Apply ldlens's safe fixes", edits)
}

func (q *query) applyEdits(ctx context.Context, label string, edits []source.Edit) error {
	if !q.server.client.appliesEdits {
		return errors.New("this editor does not take edits from a command: use the quick fixes on the line instead")
	}
	edit := q.workspaceEdit(edits)
	if edit == nil {
		return protocol.ErrContentModified
	}
	var answer protocol.ApplyWorkspaceEditResult
	err := protocol.Call(ctx, q.server.conn, protocol.MethodWorkspaceApplyEdit, &protocol.ApplyWorkspaceEditParams{Label: &label, Edit: *edit}, &answer)
	if err == nil && !answer.Applied {
		return errors.New("the editor did not apply the edits")
	}
	return err
}

func (q *query) status(context.Context, *argument) (any, error) {
	files, busy := q.live.Status()
	return struct {
		Target  string `json:"target"`
		Root    string `json:"root"`
		Toolkit string `json:"toolkit"`
		Files   int    `json:"files"`
		Busy    bool   `json:"busy"`
	}{q.view.Describe(), plain(q.view.Root), toolkitName(q.activeToolkit()), files, busy}, nil
}

// activeToolkit returns the toolkit whose nvcc a terminal would run, or else the newest installed.
func (q *query) activeToolkit() *toolkit.Toolkit {
	start := q.Checker.Start(q.view, analysis.Entry{})
	if nvcc := launch.Find(q.view, script.Scene{}, start, "nvcc"); nvcc.Status == launch.Found {
		if kit := toolkit.Of(q.view, nvcc.Path); kit != nil {
			return kit
		}
	}
	return append(slices.Clip(toolkit.Find(q.view, start)), nil)[0]
}

func (q *query) rule(_ context.Context, a *argument) (any, error) {
	rule, err := q.server.ruleNamed(a.Name)
	return map[string]string{"name": a.Name, "text": markdownOf(rule)}, err
}
