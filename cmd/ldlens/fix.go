package main

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"path"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"ldlens/internal/analysis"
	"ldlens/internal/config"
	"ldlens/internal/fix"
	"ldlens/internal/machine"
	"ldlens/internal/patch"
	"ldlens/internal/report"
	"ldlens/internal/terminal"
	"ldlens/internal/workspace"
)

func (a *app) fixCommand() *cobra.Command {
	r := &fixRun{app: a, log: a.stdout, failed: map[string]bool{}, repaired: map[string]bool{}}
	command := &cobra.Command{
		Use:     "fix [flags] [PATH...]",
		Short:   "Apply the safe fixes, then show what is left",
		Example: "  ldlens fix --diff\n  ldlens fix --ask run.sh\n  ldlens fix --ask --binaries build/",
		RunE: func(command *cobra.Command, paths []string) error {
			r.paths = orHere(paths)
			return r.run(command.Context())
		},
	}
	a.addScanFlags(command)
	command.Flags().BoolVar(&r.ask, "ask", false, "also show each suggestion, and ask whether to apply it")
	command.Flags().BoolVar(&r.diff, "diff", false, "change nothing, and print the safe fixes as a diff")
	command.Flags().BoolVar(&r.binaries, "binaries", false, "also repair the rpaths and library names in binaries")
	command.MarkFlagsMutuallyExclusive("ask", "diff")
	return command
}

// A fixRun is one run of the fix command.
type fixRun struct {
	*app
	ask, diff, binaries bool // its own flags

	paths   []string
	scanned *workspace.Report // the files as they are now
	log     io.Writer         // where the steps are listed
	// failed are the files that could not be changed. They are not tried again.
	failed   map[string]bool
	repaired map[string]bool
	problems error
}

// A mending is a plan for one machine.
type mending struct {
	fix.Plan
	machine *machine.Machine
	name    func(path string) string
}

func (r *fixRun) scope(m *machine.Machine) fix.Scope {
	return fix.Scope{
		Ownership: func(path string) fix.Ownership { return r.scanned.Workspace.Ownership(m, path) },
		Accepts: func(f analysis.Fix) bool {
			return (r.binaries || len(f.Patches) == 0) && !r.hasFailed(m, f)
		},
	}
}

// hasFailed reports whether a fix changes a file that could not be changed before.
func (r *fixRun) hasFailed(m *machine.Machine, f analysis.Fix) bool {
	return slices.ContainsFunc(f.Paths(), func(path string) bool { return r.failed[m.HostPath(path)] })
}

func (r *fixRun) mending(m *machine.Machine, plan fix.Plan) mending {
	scanned := r.scanned
	return mending{plan, m, func(path string) string { return scanned.Name(m, path) }}
}

// safeFixes plans the safe fixes for each machine that has any.
func (r *fixRun) safeFixes() (mendings []mending) {
	for _, target := range r.scanned.Targets {
		if plan := fix.Mend(target.Results, r.scope(target.Machine)); len(plan.Steps) > 0 {
			mendings = append(mendings, r.mending(target.Machine, plan))
		}
	}
	return mendings
}

func (r *fixRun) run(ctx context.Context) (err error) {
	if r.format != report.Text {
		if r.diff {
			return errors.New("--diff prints a diff, so it takes no --format")
		}
		r.log = r.stderr
	}
	r.scanned, err = r.scan(ctx, r.paths)
	if err != nil {
		return err // a mistyped command changes nothing
	}
	if r.diff {
		return r.writeDiff()
	}
	err = r.apply(ctx, r.safeFixes()...)
	if err == nil && r.ask {
		err = r.askAll(ctx)
	}
	if err == nil {
		err = r.show(r.scanned)
	}
	return errors.Join(r.problems, err)
}

// apply writes some plans, lists what they did, and checks the files again.
func (r *fixRun) apply(ctx context.Context, mendings ...mending) error {
	if len(mendings) == 0 {
		return nil
	}
	out := r.buffer(r.log)
	// An interrupt waits for the file in hand, so that no half-made copy is left beside it.
	writing, stop := untilInterrupt(ctx)
	for _, m := range mendings {
		r.write(writing, m, out)
	}
	interrupt := context.Cause(writing)
	stop()
	out.Line(terminal.Plain)
	if _, err := r.log.Write(out.Bytes); err != nil || interrupt != nil {
		return errors.Join(err, interrupt)
	}
	var err error
	if slices.ContainsFunc(mendings, mending.changesSettings) {
		r.scanned, err = r.scan(ctx, r.paths)
	} else {
		r.scanned, err = r.scanned.Again(ctx)
	}
	return err
}

func (m mending) changesSettings() bool {
	return slices.ContainsFunc(m.Changes, func(change fix.Change) bool { return path.Base(change.Old.Path) == config.FileName })
}

func untilInterrupt(ctx context.Context) (context.Context, context.CancelFunc) {
	return signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
}

// write puts a plan on disk, and lists the steps that took effect.
func (r *fixRun) write(ctx context.Context, m mending, out *terminal.Buffer) {
	fail := func(path string) { r.failed[m.machine.HostPath(path)] = true }
	for _, change := range m.Changes {
		if ctx.Err() != nil {
			fail(change.Old.Path)
		} else if err := change.Write(m.machine); err != nil {
			fail(change.Old.Path)
			r.problems = errors.Join(r.problems, err)
		}
	}
	for _, step := range m.Steps {
		if ctx.Err() != nil && len(step.Fix.Patches) > 0 || r.hasFailed(m.machine, *step.Fix) {
			continue
		}
		originals, err := patch.Apply(context.WithoutCancel(ctx), m.machine.View(), step.Fix.Patches...)
		if err == nil {
			m.putFixed(out, step)
		}
		r.putRestores(out, originals)
		if err == nil {
			continue
		}
		for _, p := range step.Fix.Patches {
			fail(p.Path) // later steps build on this one
		}
		if refusal, ok := errors.AsType[*patch.Refusal](err); ok {
			out.Put(terminal.Yellow, "not changed ")
			out.Line(terminal.Plain, refusal.File, ": ", refusal.Advice())
			putCommands(out, "    ", refusal.Commands)
		} else {
			r.problems = errors.Join(r.problems, err)
		}
	}
}

// putRestores says how to undo the first repair of each binary. A later copy already holds that repair.
func (r *fixRun) putRestores(out *terminal.Buffer, originals []patch.Original) {
	for _, original := range originals {
		if !r.repaired[original.File] {
			out.Line(terminal.Plain, "To put the original back:")
			putCommands(out, "    ", []string{original.Restore})
		}
		r.repaired[original.File] = true
	}
}

func (m mending) putFixed(out *terminal.Buffer, step fix.Step) {
	at := report.Location{File: m.name(step.Fix.Paths()[0])}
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
