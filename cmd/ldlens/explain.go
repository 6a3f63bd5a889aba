package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"ldlens/internal/explain"
	"ldlens/internal/machine"
	"ldlens/internal/report"
	"ldlens/internal/source"
)

const standardInput = "<stdin>"

func (a *app) explainCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "explain [flags] [LOG]",
		Short:   "Explain a loader, CUDA or build error, from a file or standard input",
		Example: "  ./app 2>&1 | ldlens explain\n  ldlens explain slurm-1234.out",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, names []string) error {
			if len(names) == 0 || names[0] == "-" {
				return a.explain(standardInput, a.stdin)
			}
			file, err := os.Open(names[0])
			if err != nil {
				return err
			}
			defer file.Close()
			return a.explain(names[0], file)
		},
	}
	a.addBatchFlags(command, report.Formats...)
	// However short the log is, the search for its launch reads a whole project.
	command.PreRun = func(*cobra.Command, []string) { paceCollector(manyFiles) }
	return command
}

func (a *app) explain(name string, input io.Reader) error {
	w, err := a.workspace()
	if err != nil {
		return err
	}
	if a.isTerminal(input) {
		a.say("Paste the error, then press Enter and Ctrl-D.")
	}
	text, err := io.ReadAll(io.LimitReader(input, machine.MaxTextSize+1))
	if err != nil {
		return err
	}
	if len(text) > machine.MaxTextSize {
		return fmt.Errorf("%s is %w: pass the part with the error, as from tail", name, machine.ErrTooLarge)
	}
	if machine.IsUTF16(string(text)) {
		return fmt.Errorf("%s is %w", name, machine.ErrUTF16)
	}
	checker := w.Checker()
	show := func(path string) string {
		if path == report.LogPath {
			return name
		}
		return w.Name(checker.Machine, path)
	}
	var findings []report.Finding
	for _, found := range explain.Log(checker, source.NewFile(report.LogPath, string(text)), foldersOf(checker.Machine, name)...) {
		findings = append(findings, report.Finding{Diagnostic: found.Diagnostic, Show: show, Commands: found.Commands})
	}
	if len(findings) == 0 && a.format == report.Text {
		a.say("There is no error here that ldlens recognises.")
	}
	r := a.report(findings)
	a.conclude(r.Fails())
	return r.Write(a.stdout, a.format)
}

// foldersOf returns the working folder and the log's folder, as far as they are on the target.
func foldersOf(m *machine.Machine, log string) (folders []string) {
	for _, folder := range []string{".", filepath.Dir(log)} {
		absolute, _ := filepath.Abs(folder) // the workspace has already found the working folder
		resolved, _ := filepath.EvalSymlinks(absolute)
		if target, inside := m.TargetPath(resolved); inside && resolved != "" {
			folders = append(folders, target)
		}
	}
	return folders
}
