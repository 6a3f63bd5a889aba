package server

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/doctor"
	"ldlens/internal/explain"
	"ldlens/internal/machine"
	"ldlens/internal/source"
	"ldlens/internal/workspace"
)

type advice struct {
	Text     string    `json:"text"`
	Problems []problem `json:"problems"`
}

func (q *query) doctor(context.Context, *argument) (any, error) {
	examined := doctor.Examine(q.Checker, workspace.LoginEnvironment(q.Checker), nil)
	var text strings.Builder
	err := examined.Write(&text)
	return advice{text.String(), q.problems(proved(examined.Findings))}, err
}

func (q *query) explain(_ context.Context, a *argument) (any, error) {
	if len(a.Text) > machine.MaxTextSize {
		return nil, fmt.Errorf("the text is %w: select the part with the error", machine.ErrTooLarge)
	}
	folders := []string{q.Path}
	if !q.view.Stat(q.Path).IsFolder() {
		folders = []string{path.Dir(q.Path)}
	}
	for _, folder := range q.server.workspaceFolders() {
		if target, inside := q.view.TargetPath(folder); inside {
			folders = append(folders, target)
		}
	}
	var problems []problem
	// The text is no file of the target, so it has no path.
	for _, found := range explain.Log(q.Checker, source.NewFile("", a.Text), folders...) {
		p := q.problems([]analysis.Diagnostic{found.Diagnostic})[0]
		isListed := slices.ContainsFunc(p.Fixes, func(r remedy) bool { return slices.Equal(r.Commands, found.Commands) })
		if len(found.Commands) > 0 && !isListed {
			p.Fixes = append(p.Fixes, remedy{Title: "Run this", Commands: found.Commands})
		}
		for i, related := range found.Related {
			if related.Span.InText() && related.Span.Path() != "" {
				p.Related[i].Message = fmt.Sprintf("%s:%d: %s", plain(q.Name(related.Span.Path())), related.Span.Line(), p.Related[i].Message)
			}
		}
		problems = append(problems, p)
	}
	if len(problems) == 0 {
		return advice{Text: "There is no error here that ldlens recognises.\n"}, nil
	}
	return advice{strings.TrimPrefix(describeProblems(problems), "\n"), problems}, nil
}
