package main

import (
	"context"
	"errors"
	"strings"

	"ldlens/internal/workspace"
)

// checkLine checks a shell line as if it were typed in the working folder, and any paths with it.
func (a *app) checkLine(ctx context.Context, line string, paths []string, watch bool) error {
	switch {
	case strings.TrimSpace(line) == "":
		return errors.New("--command is empty: give it a shell line, as in -c './solver case.yaml'")
	case watch:
		return errors.New("--command cannot be used with --watch")
	}
	options, err := a.scanOptions()
	if err != nil {
		return err
	}
	options.Command = line
	w, err := workspace.New(options, paths...)
	if err != nil {
		return err
	}
	scanned, err := w.Check(ctx)
	if scanned == nil {
		return err
	}
	return errors.Join(err, a.show(scanned))
}
