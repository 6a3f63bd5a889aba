package main

import (
	"errors"

	"github.com/spf13/cobra"

	"ldlens/analyzers/conflicts"
	"ldlens/internal/check"
	"ldlens/internal/report"
	"ldlens/internal/running"
	"ldlens/internal/tree"
	"ldlens/internal/workspace"
)

// addPIDFlag makes a command examine a running process in place of its arguments.
func (a *app) addPIDFlag(command *cobra.Command, examine func(*workspace.Workspace, *running.Process) error) {
	var pid int
	command.Flags().IntVar(&pid, "pid", 0, "examine the running process `N`, in place of files (Linux)")
	accepts, run := command.Args, command.RunE
	command.Args = func(command *cobra.Command, args []string) error {
		if accepts == nil || command.Flags().Changed("pid") {
			return nil
		}
		return accepts(command, args)
	}
	command.RunE = func(command *cobra.Command, args []string) error {
		if !command.Flags().Changed("pid") {
			return run(command, args)
		}
		if len(args) > 0 {
			return errors.New("--pid takes no paths: it examines what the process has mapped")
		}
		for _, name := range []string{"root", "os", "arch", "env", "target", "watch", "command"} {
			if command.Flags().Changed(name) {
				return errors.New("--pid cannot go with --" + name + ": it examines a process of this computer as it is")
			}
		}
		process, err := running.Read(pid)
		if err != nil {
			return err
		}
		w, err := a.workspace()
		if err != nil {
			return err
		}
		return examine(w, process)
	}
}

func (a *app) checkProcess(w *workspace.Workspace, process *running.Process) error {
	return a.show(w.Report(nil, []*check.Result{running.Check(w.OwnChecker(), process, conflicts.Analyzer)}))
}

func (a *app) drawProcess(w *workspace.Workspace, process *running.Process) error {
	view := w.OwnChecker().Machine.View()
	drawn := tree.OfProcess(view, running.Explain(view, process))
	a.conclude(drawn.HasChanged())
	if a.format == report.JSON {
		return report.WriteJSON(a.stdout, map[string]any{"trees": []*tree.Running{drawn}})
	}
	_, err := a.stdout.Write(drawn.Text(tree.Style{Colour: a.coloured(a.stdout)}))
	return err
}
