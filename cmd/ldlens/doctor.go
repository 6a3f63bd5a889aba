package main

import (
	"os"

	"github.com/spf13/cobra"

	"ldlens/internal/doctor"
	"ldlens/internal/fix"
	"ldlens/internal/layout"
	"ldlens/internal/machine"
	"ldlens/internal/report"
	"ldlens/internal/workspace"
)

func (a *app) doctorCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "doctor [flags]",
		Short: "Examine your start-up files and CUDA installation",
		Args:  cobra.NoArgs,
		RunE:  func(*cobra.Command, []string) error { return a.doctor() },
	}
	a.addBatchFlags(command, report.Formats...)
	return command
}

func (a *app) doctor() error {
	options, err := a.options()
	if err != nil {
		return err
	}
	options.Login = true
	w, err := workspace.New(options)
	if err != nil {
		return err
	}
	checker := w.Checker()
	var terminal []string
	if checker.Machine.Root == "" {
		terminal = os.Environ()
	}
	examined := doctor.Examine(checker, workspace.LoginEnvironment(checker), terminal)
	a.conclude(fails(examined.Findings))
	if a.format == report.Text {
		_, err := a.stdout.Write(examined.Text(a.coloured(a.stdout)))
		return err
	}
	findings, _ := report.Prove(examined.Findings, w.Name, startupOwnership)
	return a.report(findings).Write(a.stdout, a.format)
}

// startupOwnership takes the files that a login reads for the user's own, unless the system has them.
func startupOwnership(m *machine.Machine, path string) fix.Ownership {
	if machine.BelongsToSystem(path) || machine.Within(path, "/etc") || layout.Installed(m.View(), path) != "" {
		return fix.NotOwn
	}
	return fix.Own
}
