package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"ldlens/internal/check"
	"ldlens/internal/report"
	"ldlens/internal/terminal"
	"ldlens/internal/workspace"
)

func (a *app) checkCommand() *cobra.Command {
	var watch bool
	command := &cobra.Command{
		Use:   "check [flags] [PATH...]",
		Short: "Check scripts, build files, binaries, archives, images, or folders of them",
		Example: "  ldlens check\n" +
			"  ldlens check run.sh train.py build/\n" +
			"  ldlens check -c 'mpirun -np 4 ./solver'\n" +
			"  ldlens check dist/geo-1.0-cp312-cp312-manylinux_2_28_x86_64.whl image.tar\n" +
			"  ldlens check --root /mnt/mac --os macos@14.5 --format json /mnt/mac/Users/me/app",
		RunE: func(command *cobra.Command, paths []string) error {
			switch {
			case !command.Flags().Changed("command"):
			case strings.TrimSpace(a.line) == "":
				return errors.New("--command is empty: give it a shell line, as in -c './solver case.yaml'")
			case watch:
				return errors.New("--command cannot be used with --watch")
			default:
				return a.check(command.Context(), paths)
			}
			if len(paths) == 0 && workspace.IsArchive(a.root) {
				paths, a.root = []string{a.root}, "" // with no path, an image is checked from its entry point
			}
			if watch {
				return a.watch(command.Context(), orHere(paths))
			}
			return a.check(command.Context(), orHere(paths))
		},
	}
	a.addScanFlags(command)
	command.Flags().StringVarP(&a.line, "command", "c", "", "check a shell `LINE` as if it were typed in the working folder")
	command.Flags().BoolVar(&watch, "watch", false, "report again whenever the findings change")
	a.addPIDFlag(command, a.checkProcess)
	return command
}

func orHere(paths []string) []string {
	if len(paths) == 0 {
		return []string{"."}
	}
	return paths
}

func (a *app) check(ctx context.Context, paths []string) error {
	scanned, err := a.scan(ctx, paths)
	if scanned == nil {
		return err
	}
	if err != nil && scanned.Checked == 0 && a.format == report.Text {
		return err // that nothing was checked goes without saying
	}
	return errors.Join(err, a.show(scanned))
}

// scan checks the paths. An error about some of them comes with the report on the rest.
func (a *app) scan(ctx context.Context, paths []string) (*workspace.Report, error) {
	w, err := a.workspace(paths...)
	if err != nil {
		return nil, err
	}
	return w.Check(ctx)
}

// show writes the findings, and sets the exit status.
func (a *app) show(scanned *workspace.Report) error {
	a.conclude(fails(scanned.Findings))
	for _, folder := range scanned.Barred {
		a.say("ldlens: not checked: " + folder + ": permission denied")
	}
	for _, file := range scanned.Skipped {
		if (file.Named || scanned.Checked == 0) && !a.unjudged {
			a.say("ldlens: not checked: " + file.Name + ": " + file.Why)
		}
	}
	findings, unproved := report.Prove(scanned.Findings, scanned.Name, scanned.Workspace.Ownership)
	r := a.report(findings)
	r.Unjudged, r.ListsUnjudged = unjudgedIn(scanned), a.unjudged
	err := r.Write(a.stdout, a.format)
	if scanned.Checked == 0 {
		a.say(whyNothing(r.Unjudged[len(scanned.Skipped):]))
	} else if a.format == report.Text && err == nil {
		out := a.buffer(a.stderr)
		out.Put(terminal.Bold, r.Tally(), " in ", report.Count(scanned.Checked, "file"), " checked.")
		out.Line(terminal.Plain, r.Advice())
		if len(r.Unjudged) > 0 && !a.unjudged {
			out.Line(terminal.Plain, countUnjudged(len(r.Unjudged)))
		}
		if unproved > 0 {
			out.Line(terminal.Plain, "Fixes are not shown for ", report.Count(unproved, "finding"), " in files that have very many.")
		}
		a.remark(out)
	}
	return err
}

func whyNothing(unjudged []check.Unjudged) string {
	if len(unjudged) > 0 {
		return "Nothing was checked: " + unjudged[0].Why + "."
	}
	return "Nothing was checked: no script, build file or binary was found."
}

// unjudgedIn returns the files that were skipped, and then the places in those that were checked.
func unjudgedIn(scanned *workspace.Report) (places []check.Unjudged) {
	for _, file := range scanned.Skipped {
		places = append(places, check.Unjudged{Path: file.Name, Why: file.Why})
	}
	for _, target := range scanned.Targets {
		for _, result := range target.Results {
			for _, place := range result.Unjudged {
				place.Path = scanned.Name(target.Machine, place.Path)
				places = append(places, place)
			}
		}
	}
	return places
}

func countUnjudged(places int) string {
	if places == 1 {
		return "1 place is not judged; --unjudged shows it."
	}
	return fmt.Sprintf("%d places are not judged; --unjudged lists them.", places)
}

func fails(findings []check.Finding) bool {
	return slices.ContainsFunc(findings, func(f check.Finding) bool { return f.Severity.IsProblem() })
}

func (a *app) report(findings []report.Finding) report.Report {
	return report.Report{Findings: findings, Coloured: a.coloured(a.stdout), Version: version(), Rules: allRules}
}
