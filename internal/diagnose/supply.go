package diagnose

import (
	"slices"
	"strings"

	"ldlens/internal/analysis"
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
			causes[i] = c.withPackage(d.view, d.pass.Start, quick)
		}
	}
}

// WithPackage adds to the cause of an absent library which package has it, or how to find that out.
func (c Cause) WithPackage(view *machine.View, environment env.Env) Cause {
	if !c.lacksPackage() {
		return c
	}
	return c.withPackage(view, environment, false)
}

func (c Cause) lacksPackage() bool {
	if c.Fault == nil || c.Fault.Need == nil || c.Kind != Absent && (c.Kind != BrokenRpath || c.Copies != nil) {
		return false
	}
	name := c.Fault.Need.Name
	return !toolkit.IsDriverLibrary(name) && (!strings.Contains(name, "/") || strings.HasPrefix(name, "@rpath/"))
}

func (c Cause) withPackage(view *machine.View, environment env.Env, quick bool) Cause {
	need := c.Fault.Need
	answer := packages.For(view, packages.Query{Library: need.Name, User: need.By.RealPath(), Arch: need.By.File.Arch, Env: environment, Quick: quick})
	advice := "to find its package, run: "
	if answer.Clause != "" {
		c.Reason, advice = c.Reason+"; "+answer.Clause, "to install it, run: "
	}
	if answer.Command != "" {
		c.Evidence = append(slices.Clip(c.Evidence), analysis.Note{Message: advice + answer.Command})
	}
	return c
}
