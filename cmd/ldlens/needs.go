package main

import (
	"bytes"
	"errors"

	"github.com/spf13/cobra"

	"ldlens/internal/needs"
	"ldlens/internal/report"
)

func (a *app) needsCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "needs [flags] PATH...",
		Short:   "Show the oldest systems that binaries run on, and what holds them there",
		Example: "  ldlens needs build/app\n  ldlens needs dist/\n  ldlens needs --format json wheelhouse/*.whl",
		Args:    cobra.MinimumNArgs(1),
		RunE:    func(_ *cobra.Command, names []string) error { return a.needs(names) },
	}
	a.addBatchFlags(command, report.Text, report.JSON)
	return command
}

func (a *app) needs(names []string) error {
	w, err := a.workspace(names...)
	if err != nil {
		return err
	}
	reports := []*needs.Report{}
	var problems error
	for _, name := range names {
		found, err := w.Needs(name)
		if err == nil {
			reports = append(reports, found)
		}
		problems = errors.Join(problems, err)
	}
	if a.format == report.JSON {
		return errors.Join(problems, report.WriteJSON(a.stdout, map[string]any{"needs": reports}))
	}
	var texts [][]byte
	for _, found := range reports {
		texts = append(texts, found.Text(a.coloured(a.stdout)))
	}
	_, err = a.stdout.Write(bytes.Join(texts, []byte("\n")))
	return errors.Join(problems, err)
}
