package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"ldlens/internal/live"
	"ldlens/internal/report"
	"ldlens/internal/workspace"
)

const clearScreen = "\x1b[H\x1b[2J"

// watch reports whenever the findings change. It ends at an interrupt, with the status of its last report.
func (a *app) watch(ctx context.Context, paths []string) error {
	options, err := a.batchOptions()
	if err != nil {
		return err
	}
	ctx, stop := untilInterrupt(ctx)
	defer stop()
	var writeErr error
	err = live.Watch(ctx, options, paths, func(scanned *workspace.Report) {
		if a.format == report.Text && a.isTerminal(a.stdout) {
			fmt.Fprint(a.stdout, clearScreen)
		}
		if writeErr = errors.Join(writeErr, a.show(scanned)); writeErr != nil {
			stop()
		} else if a.format == report.Text {
			a.say("Checked at " + time.Now().Format(time.TimeOnly) + ". Watching for changes; Ctrl-C stops.")
		}
	})
	return errors.Join(err, writeErr)
}
