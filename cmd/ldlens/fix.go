package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"ldlens/internal/analysis"
	"ldlens/internal/fix"
	"ldlens/internal/machine"
	"ldlens/internal/object"
	"ldlens/internal/patch"
	"ldlens/internal/report"
	"ldlens/internal/terminal"
	"ldlens/internal/workspace"
)

func (a *app) fixCommand() *cobra.Command {
	var diff, binaries bool
	command := &cobra.Command{
		Use:     "fix [flags] [PATH...]",
		Short:   "Apply the fixes that are proved and clearly right, then show what is left",
		Example: "  ldlens fix --diff\n  ldlens fix run.sh\n  ldlens fix --binaries build/",
		RunE: func(command *cobra.Command, paths []string) error {
			accept := func(f analysis.Fix) bool { return binaries || len(f.Patches) == 0 }
			if diff {
				return a.diff(command.Context(), orHere(paths), accept)
			}
			return a.fix(command.Context(), orHere(paths), accept)
		},
	}
	a.addScanFlags(command)
	command.Flags().BoolVar(&diff, "diff", false, "change nothing, and print the changes as a diff")
	command.Flags().BoolVar(&binaries, "binaries", false, "also repair the rpaths and library names in binaries")
	return command
}

// A mending is the plan for one machine.
type mending struct {
	fix.Plan
	machine *machine.Machine
	name    func(path string) string
}

func plan(scanned *workspace.Report, accept func(analysis.Fix) bool) (mendings []mending) {
	for _, target := range scanned.Targets {
		name := func(path string) string { return scanned.Name(target.Machine, path) }
		wanted := func(f analysis.Fix) bool { return accept(f) && scanned.MayApply(target.Machine, f) }
		mendings = append(mendings, mending{fix.Mend(target.Results, wanted), target.Machine, name})
	}
	return mendings
}

func (a *app) fix(ctx context.Context, paths []string, accept func(analysis.Fix) bool) error {
	scanned, err := a.scan(ctx, paths)
	if err != nil {
		return err // a mistyped command changes nothing
	}
	log := a.stdout
	if a.format != report.Text {
		log = a.stderr
	}
	out := a.buffer(log)
	err = applyAll(ctx, plan(scanned, accept), out)
	if len(out.Bytes) == 0 && err == nil {
		return a.show(scanned)
	}
	out.Line(terminal.Plain)
	_, writeErr := log.Write(out.Bytes)
	return errors.Join(err, writeErr, a.check(ctx, paths))
}

func applyAll(ctx context.Context, mendings []mending, out *terminal.Buffer) (err error) {
	// An interrupt waits for the file in hand, so that no half-made copy is left beside it.
	ctx, stop := untilInterrupt(ctx)
	defer stop()
	for _, m := range mendings {
		err = errors.Join(err, m.apply(ctx, out))
	}
	return errors.Join(err, context.Cause(ctx))
}

func untilInterrupt(ctx context.Context) (context.Context, context.CancelFunc) {
	return signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
}

// apply writes the plan, and lists the steps that took effect.
func (m mending) apply(ctx context.Context, out *terminal.Buffer) (problems error) {
	untouched := map[string]bool{}
	for _, change := range m.Changes {
		untouched[change.Old.Path] = ctx.Err() != nil
		if ctx.Err() != nil {
			continue
		}
		if err := change.Write(m.machine); err != nil {
			untouched[change.Old.Path], problems = true, errors.Join(problems, err)
		}
	}
	kept := map[string]bool{}
	for _, step := range m.Steps {
		files := filesOf(step.Fix)
		if ctx.Err() != nil && len(step.Fix.Patches) > 0 || slices.ContainsFunc(files, func(path string) bool { return untouched[path] }) {
			continue
		}
		originals, err := patch.Apply(context.WithoutCancel(ctx), m.machine.View(), step.Fix.Patches...)
		if err == nil {
			m.putFixed(out, step)
		}
		for _, original := range originals {
			if !kept[original.File] { // a later copy already holds the first repair
				out.Line(terminal.Plain, "To put the original back:")
				putCommands(out, "    ", []string{original.Restore})
			}
			kept[original.File] = true
		}
		if err == nil {
			continue
		}
		for _, p := range step.Fix.Patches {
			untouched[p.Path] = true // later steps build on this one
		}
		if refusal, ok := errors.AsType[*patch.Refusal](err); ok {
			out.Put(terminal.Yellow, "not changed ")
			out.Line(terminal.Plain, refusal.File, ": ", refusal.Advice())
			putCommands(out, "    ", refusal.Commands)
		} else {
			problems = errors.Join(problems, err)
		}
	}
	return problems
}

// filesOf returns the real paths that a fix changes, the text files first.
func filesOf(f analysis.Fix) (paths []string) {
	for _, edit := range f.Edits {
		paths = append(paths, edit.Span.Path())
	}
	for _, p := range f.Patches {
		paths = append(paths, p.Path)
	}
	return paths
}

func (m mending) putFixed(out *terminal.Buffer, step fix.Step) {
	at := report.Location{File: m.name(filesOf(step.Fix)[0])}
	if len(step.Fix.Edits) > 0 {
		at = report.Finding{Show: m.name}.Locate(step.Fix.Edits[0].Span)
	}
	out.Put(terminal.Green, "fixed ")
	out.Put(terminal.Bold, at.String(), ": ")
	out.Put(terminal.Plain, step.Fix.Title)
	out.Line(terminal.Faint, " [", step.Finding.Rule, "]")
}

func putCommands(out *terminal.Buffer, prefix string, commands []string) {
	for _, command := range commands {
		out.Line(terminal.Plain, prefix, command)
	}
}

func (a *app) diff(ctx context.Context, paths []string, accept func(analysis.Fix) bool) error {
	if a.format != report.Text {
		return errors.New("--diff prints a diff, so it takes no --format")
	}
	scanned, err := a.scan(ctx, paths)
	if err != nil {
		return err
	}
	out := a.buffer(a.stdout)
	for _, m := range plan(scanned, accept) {
		if err := m.putDiff(out, a.isTerminal(a.stdout) || out.Coloured); err != nil {
			return err
		}
	}
	a.conclude(fails(scanned.Findings))
	_, err = a.stdout.Write(out.Bytes)
	return err
}

// putDiff adds the changes to binaries as comments, and then those to text: exactly, unless a person is to read them.
func (m mending) putDiff(out *terminal.Buffer, forPerson bool) error {
	view := m.machine.View()
	for _, p := range m.Patches {
		putCommands(out, "# ", patch.Commands(view, p))
		view = object.Assume(view, p)
	}
	for _, change := range m.Changes {
		diff, err := report.Diff(patchName(m.machine.HostPath(change.Old.Path)), change.Old.Text, change.New)
		switch {
		case err != nil:
			return err
		case forPerson:
			report.PutDiff(out, diff)
		default:
			out.Bytes = append(out.Bytes, diff...)
		}
	}
	return nil
}

// patchName returns a real path as patch wants it: no link, and relative if it is below the working folder.
func patchName(path string) string {
	if cwd, err := syscall.Getwd(); err == nil && machine.Within(path, cwd) {
		return strings.TrimPrefix(path[len(cwd):], "/")
	}
	return path
}
