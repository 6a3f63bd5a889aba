package main

import (
	"errors"

	"github.com/spf13/cobra"

	"ldlens/server"
)

func (a *app) serveCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "serve [flags]",
		Short: "Run the language server on standard input and output",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			options, err := a.options()
			if err != nil {
				return err
			}
			paceCollector(serving)
			err = server.Serve(command.Context(), a.stdin, a.stdout, server.Options{Workspace: options, Version: version()})
			if errors.Is(err, server.ErrNoShutdown) {
				a.status, err = 1, nil // as LSP asks
			}
			return err
		},
	}
	a.addTargetFlags(command)
	command.Flags().Bool("stdio", false, "do nothing: some editors always pass it")
	return command
}
