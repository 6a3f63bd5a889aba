package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"ldlens/internal/analysis"
	"ldlens/internal/check"
	"ldlens/internal/diagnose"
	"ldlens/internal/loader"
	"ldlens/internal/object"
	"ldlens/internal/parallel"
	"ldlens/internal/report"
	"ldlens/internal/tree"
	"ldlens/internal/workspace"
)

func (a *app) treeCommand() *cobra.Command {
	var all, symbols bool
	command := &cobra.Command{
		Use:     "tree [flags] BINARY...",
		Short:   "Show what a binary loads, from where, and why",
		Example: "  ldlens tree build/app\n  ldlens tree --symbols --env LD_LIBRARY_PATH=/opt/old/lib build/app",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, names []string) error {
			w, err := a.workspace(names...)
			if err != nil {
				return err
			}
			trees, err := buildTrees(w, names, symbols)
			a.conclude(slices.ContainsFunc(trees, (*tree.Tree).Fails))
			return errors.Join(err, a.writeTrees(trees, all))
		},
	}
	a.addBatchFlags(command, report.Text, report.JSON)
	command.Flags().BoolVar(&all, "all", false, "repeat a library under every file that needs it")
	command.Flags().BoolVar(&symbols, "symbols", false, "also bind every symbol, and list those that are missing")
	a.addPIDFlag(command, a.drawProcess)
	return command
}

// buildTrees returns the trees of the names that are binaries, and what is wrong with the others.
func buildTrees(w *workspace.Workspace, names []string, symbols bool) ([]*tree.Tree, error) {
	cwd, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	found, unread := make([][]workspace.Place, len(names)), make([]error, len(names))
	parallel.For(len(names), func(i int) { found[i], unread[i] = w.Binaries(names[i]) })
	places := slices.Concat(found...)
	trees, problems := make([]*tree.Tree, len(places)), make([]error, len(places))
	parallel.For(len(places), func(i int) { trees[i], problems[i] = buildTree(places[i], cwd, symbols) })
	return slices.DeleteFunc(trees, func(t *tree.Tree) bool { return t == nil }), errors.Join(slices.Concat(unread, problems)...)
}

func buildTree(place workspace.Place, cwd string, symbols bool) (*tree.Tree, error) {
	checker, path, name := place.Checker, place.Path, place.Name
	view := checker.Machine.View()
	request := loader.Request{Program: path, Env: checker.Start(view, analysis.Entry{Path: path})}
	if dir, inside := view.TargetPath(cwd); inside {
		request.Dir = dir
	}
	load := loader.Closure // it reads no symbols, which makes it fast
	if symbols {
		load = loader.Load
	}
	process := load(view, request)
	if process == nil {
		_, err := object.Open(view, path)
		err = cmp.Or(check.Unsupported(view.Head(path)), err)
		return nil, fmt.Errorf("%s: %w", name, cmp.Or(err, errors.New("not a program or a library")))
	}
	t := tree.Of(view, diagnose.Loaded(view, request, process))
	t.File = name
	return t, nil
}

func (a *app) writeTrees(trees []*tree.Tree, all bool) error {
	if a.format == report.JSON {
		return report.WriteJSON(a.stdout, map[string]any{"trees": trees})
	}
	style := tree.Style{Colour: a.coloured(a.stdout), All: all}
	texts := make([][]byte, len(trees))
	parallel.For(len(trees), func(i int) { texts[i] = trees[i].Text(style) })
	out := bufio.NewWriterSize(a.stdout, 64<<10)
	for _, text := range texts {
		_, _ = out.Write(text) // Flush returns the error
	}
	return out.Flush()
}
