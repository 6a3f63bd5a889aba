package diagnose

import (
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/machine"
	"ldlens/internal/packages"
	"ldlens/internal/toolkit"
)

// namePackages says where to get each absent library that is about to be reported.
func (d *diagnoser) namePackages(causes []Cause) {
	// A scan of the system's own files does not wait for apt's lists.
	quick := !d.pass.Entry.Named && machine.BelongsToSystem(d.pass.Entry.Path)
	for i, c := range causes {
		if c.lacksPackage() && c.Severity().IsProblem() && (d.pass.Destination == nil || c.Diagnostic().Unjudged(d.pass.Destination) == "") {
			causes[i] = c.WithPackage(d.view, d.pass.Start, quick)
		}
	}
}

func (c Cause) lacksPackage() bool {
	if c.Fault == nil || c.Fault.Need == nil || c.Kind != Absent && (c.Kind != BrokenRpath || c.Copies != nil) {
		return false
	}
	name := c.Fault.Need.Name
	return !toolkit.IsDriverLibrary(name) && (!strings.Contains(name, "/") || strings.HasPrefix(name, "@rpath/"))
}

// WithPackage adds to the cause of an absent library which package has it, or how to find that out.
// Quick leaves out the records that are slow to read.
func (c Cause) WithPackage(view *machine.View, environment env.Env, quick bool) Cause {
	if !c.lacksPackage() {
		return c
	}
	need := c.Fault.Need
	answer := packages.For(view, packages.Query{Library: need.Name, User: need.By.RealPath(), Arch: need.By.File.Arch, Env: environment, Quick: quick})
	advice := "to find its package, run: "
	if answer.Clause != "" {
		c.Reason, advice = c.Reason+"; "+answer.Clause, "to install it, run: "
	}
	if answer.Command != "" {
		c.Evidence = slices.Clip(c.Evidence) // the caller's cause keeps its own
		c.note("%s%s", advice, answer.Command)
	}
	return c
}
