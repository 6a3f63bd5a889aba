package diagnose

// This file explains the faults that lie in a file's own content.

import (
	"errors"
	"path"

	"ldlens/internal/analysis"
	"ldlens/internal/diagnose/rpath"
	"ldlens/internal/launch"
	"ldlens/internal/layout"
	"ldlens/internal/loader"
	"ldlens/internal/object"
)

func (l *load) explainRefusal(fault *loader.Fault) Cause {
	c := because(RefusedFile, "%s %s", fault.Image.RealPath(), fault.Detail)
	if fault.Kind == loader.MissingInterpreter {
		c = because(RefusedFile, "the interpreter of %s, %s, does not exist", fault.Image.Name(), fault.Detail)
	} else if fault.Image == l.program() && l.onItsOwn() {
		c.Reason = "it " + fault.Detail
	}
	switch fault.Kind {
	case loader.TooNew:
		c.Kind = NewerSystem
		for _, other := range l.process.Faults {
			if other.Kind == loader.TooNew && other != fault {
				c.Keys = append(c.Keys, faultKey(other))
				c.note("%s %s", other.Image.RealPath(), other.Detail)
			}
		}
	case loader.MissingInterpreter, loader.WrongProgram:
		c.Doubts = analysis.MayRunElsewhere.If(l.onItsOwn()) | analysis.RunsElsewhere.If(l.Conditional && layout.NamesPlatform(l.Path))
	case loader.RefusedImage:
		l.mendRefusal(fault.Image.File, &c)
	default:
	}
	return c
}

// mendRefusal adds the remedies for the refusals that a patch can mend. The proof drops those that do not apply.
func (l *load) mendRefusal(file *object.File, c *Cause) {
	if file == nil || file.Format != object.MachO {
		return
	}
	if repeated, fix := rpath.KeepOnce(file); repeated != nil {
		c.Keys = append(c.Keys, analysis.RpathKey(file.Path, repeated[0]))
		c.offer(fix)
	} else if !file.Signed() || file.Verify(l.view) != nil {
		// Every patch ends by signing, so an empty one does only that.
		c.offer(analysis.Fix{Title: "Sign " + path.Base(file.Path) + " ad hoc", Patches: []object.Patch{{Path: file.Path}}})
	}
}

// damaged explains the launch of a binary that is cut short, unless it is still being written.
func (d *diagnoser) damaged(started *launch.Launch) []Cause {
	mayChange := isAfterBuild(started) || started.Effects.Touches(started.Path)
	if started.Status != launch.Found || mayChange || object.Sniff(d.view.Head(started.Path)) == 0 {
		return nil
	}
	if _, err := object.Open(d.view, started.Path); !errors.Is(err, object.ErrIncomplete) || errors.Is(err, object.ErrUnwritten) {
		return nil
	}
	return []Cause{{
		Kind: RefusedFile, Launch: started, Effect: started.Name() + " will fail", Reason: started.Path + " " + object.WhyNotBinary(d.view, started.Path),
		Doubts: analysis.FilesMayChange, Keys: []analysis.Key{analysis.PathKey(d.view.RealPath(started.Path))},
	}}
}
