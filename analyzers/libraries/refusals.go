package libraries

import (
	"errors"
	"path"

	"ldlens/analyzers/rpaths"
	"ldlens/internal/analysis"
	"ldlens/internal/launch"
	"ldlens/internal/loader"
	"ldlens/internal/machine"
	"ldlens/internal/object"
	"ldlens/internal/script"
	"ldlens/internal/tree"
)

// explainRefusal reports a fault in a file's own content.
func (l *load) explainRefusal(fault *loader.Fault) {
	d := analysis.Diagnostic{Rule: refusedRule, Severity: analysis.Error, Message: tree.Describe(fault)}
	if fault.Image == l.program() && fault.Kind != loader.MissingInterpreter && l.onItsOwn() {
		d.Message = "it " + fault.Detail
	}
	switch fault.Kind {
	case loader.TooNew:
		d.Rule, d.Severity = newerRule, analysis.Warning
		for _, other := range l.process.Faults {
			if other.Kind == loader.TooNew && other != fault {
				l.markReported(cause(other))
				d.Related = append(d.Related, analysis.Note{Message: tree.Describe(other)})
			}
		}
	case loader.MissingInterpreter, loader.WrongProgram:
		if l.onItsOwn() {
			d.Severity = analysis.Warning // it may be meant for a container or another machine
		} else if l.Conditional && namesPlatform(l.Path) {
			d.Severity = analysis.Info // a branch for another machine
		}
	case loader.RefusedImage:
		l.mendRefusal(fault.Image.File, &d)
	default:
	}
	l.report(fault, d)
}

// checkDamaged reports the launch of a binary that cannot be read, unless it is still being written.
func (c *checker) checkDamaged(started *launch.Launch) {
	if object.Sniff(c.view.Head(started.Path)) == 0 || started.Effects.Level >= script.Built || started.Effects.Touches(started.Path) {
		return
	}
	if _, err := object.Open(c.view, started.Path); errors.Is(err, object.ErrIncomplete) && !errors.Is(err, object.ErrUnwritten) {
		c.pass.ReportLaunch(started, analysis.Diagnostic{
			Rule: refusedRule, Severity: analysis.Warning, Keys: []analysis.Key{analysis.PathKey(c.view.RealPath(started.Path))},
			Message: started.Name() + " will fail: " + started.Path + " " + object.WhyNotBinary(c.view, started.Path),
		})
	}
}

// mendRefusal adds the fixes for the refusals that a patch can mend. The proof drops those that do not apply.
func (l *load) mendRefusal(file *object.File, d *analysis.Diagnostic) {
	if file == nil || file.Format != object.MachO {
		return
	}
	signature, _ := file.Signature(l.view)
	ours := !machine.BelongsToSystem(file.Path) && signature.Kind != object.Identity
	if repeated, fix := rpaths.KeepOnce(file); repeated != nil {
		fix.Preferred = ours
		d.Fixes, d.Keys = append(d.Fixes, fix), append(d.Keys, analysis.RpathKey(file.Path, repeated[0]))
		return
	}
	if !file.Signed() || file.Verify(l.view) != nil {
		// Every patch ends by signing, so an empty one does only that.
		// A signature vouches for the content, so it is made unasked only for the file that the user named.
		d.Fixes = append(d.Fixes, analysis.Fix{
			Title: "Sign " + path.Base(file.Path) + " ad hoc", Preferred: ours && file == l.program().File, Patches: []object.Patch{{Path: file.Path}},
		})
	}
}
