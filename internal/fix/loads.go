package fix

import (
	"slices"

	"ldlens/internal/analysis"
	"ldlens/internal/env"
	"ldlens/internal/launch"
	"ldlens/internal/loader"
	"ldlens/internal/machine"
)

// compareLoads objects where a launch that works as it is would run another program, or load other libraries.
func (c *comparison) compareLoads() verdict {
	if c.fix.Class == analysis.Choice {
		return safe // it is asked about in any case
	}
	at := func(s *side, l *launch.Launch) position { return s.positionOf(l.Within(s.Trace).Word().Span, l.Name()) }
	for _, p := range pairUp(c, func(s *side) []*launch.Launch { return s.Launches }, at) {
		for i := range min(len(p.before), len(p.after)) {
			if c.loadsOtherwise(p.before[i], p.after[i]) {
				return suggested
			}
		}
	}
	return safe
}

func (c *comparison) loadsOtherwise(before, after *launch.Launch) bool {
	undecided := before.Status == launch.Undecidable || before.Process != nil && before.Process.Undecided > 0
	if undecided && c.fix.Class == analysis.Reorder {
		return true // a program that cannot be seen may rely on the old order
	}
	if undecided {
		before = c.withoutMendedSettings(after)
	}
	if !loads(before) || before.Process != nil && before.Process.Undecided > 0 {
		return false
	}
	view := c.after.viewOf(after)
	if after.Status != launch.Undecidable && (!loads(after) || view.RealPath(before.Path) != view.RealPath(after.Path)) {
		return true
	}
	return before.Process != nil && after.Process != nil && swapsLibrary(before.Process, after.Process)
}

// viewOf returns the machine on which a launch takes place.
func (s *side) viewOf(l *launch.Launch) *machine.View {
	if l.Effects.Site != nil {
		return l.Effects.Site.View()
	}
	return s.View
}

// withoutMendedSettings works out how a launch goes today, where a mistake left its variables unknown.
// A setting that is misspelt is taken to have no effect.
func (c *comparison) withoutMendedSettings(after *launch.Launch) *launch.Launch {
	environment := after.Env
	for name := range c.affected {
		if facts := env.About(name); facts.IsList() || facts.Role == env.Preloads {
			environment = environment.With(name, c.withoutMendedEntries(environment.Get(name)))
		}
	}
	view := c.before.viewOf(after)
	today := launch.Find(view, after.Scene, environment, after.Word().Value.String())
	if !isKnown(after.Word().Value) || c.after.readsAny(after.Word().Span, c.affected) {
		today.Status = launch.Undecidable
	}
	if today.Status == launch.Found && after.Process != nil {
		today.Plugins, today.Arch = after.Plugins, after.Arch
		today.Process = loader.Load(view, today.Request())
	}
	return today
}

// withoutMendedEntries takes out of a search path what is written on an edited line.
func (c *comparison) withoutMendedEntries(variable env.Variable) env.Variable {
	var kept []env.Value
	for _, entry := range variable.Value.Entries() {
		isMended := func(piece env.Piece) bool { return c.after.touches(piece.Origin.Lines()) }
		if entry.Empty() != env.Yes && !slices.ContainsFunc(entry.Value, isMended) {
			kept = append(kept, entry.Value)
		}
	}
	variable.Value = env.Join(kept, ":")
	return variable
}

// swapsLibrary reports whether a library that loaded before gives way to another file of its name.
func swapsLibrary(before, after *loader.Process) bool {
	now := map[string]string{}
	for _, image := range after.Images[1:] {
		now[image.Name()] = image.RealPath()
	}
	return slices.ContainsFunc(before.Images[1:], func(image *loader.Image) bool {
		file, loaded := now[image.Name()]
		return loaded && file != image.RealPath()
	})
}
