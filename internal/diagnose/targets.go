package diagnose

// This file explains why a launch fails on a named system, such as ubuntu@20.04.

import (
	"cmp"
	"slices"

	"ldlens/internal/analysis"
	"ldlens/internal/launch"
	"ldlens/internal/loader"
	"ldlens/internal/machine"
	"ldlens/internal/target"
)

// A Visit is an entry point, evaluated on an overlay of one target.
type Visit struct {
	Target *target.Target
	Pass   *analysis.Pass
}

// OnTargets returns why the launches of an entry point fail on some targets. The first argument is its pass
// on the machine that holds the files. What fails on several targets is one cause, told of the oldest.
// A cause has Copies only if the target is given a file that would do, so that a launcher may mend it.
func OnTargets(here *analysis.Pass, visits ...Visit) (causes []Cause) {
	visits = slices.SortedStableFunc(slices.Values(visits), func(a, b Visit) int { return target.Compare(a.Target, b.Target) })
	places := map[analysis.Key]int{}
	var titles [][]string
	for _, visit := range visits {
		for _, c := range visit.causes(here) {
			place, met := places[c.Keys[0]]
			switch {
			case !met:
				places[c.Keys[0]] = len(causes)
				causes, titles = append(causes, c), append(titles, []string{visit.Target.Title})
			case !slices.Contains(titles[place], visit.Target.Title):
				titles[place] = append(titles[place], visit.Target.Title)
				causes[place].Doubts &= c.Doubts
				if c.limit != "" {
					causes[place].Evidence = slices.Insert(causes[place].Evidence, len(titles[place])-2, analysis.Note{Message: c.limit})
				}
			}
		}
	}
	for i := range causes {
		causes[i].Effect += " on " + List(titles[i])
	}
	var joined []Cause
	for _, group := range gather(causes, sameAbsence) {
		joined = append(joined, joinMisses(group))
	}
	return joined
}

func (v Visit) causes(here *analysis.Pass) (causes []Cause) {
	d := newDiagnoser(v.Pass)
	for _, started := range v.Pass.Launches {
		if started.Process == nil {
			continue
		}
		a := &arrival{load: d.load(started), target: v.Target, here: here}
		if a.excuse() == "" {
			causes = append(causes, a.causes()...)
		}
	}
	return slices.DeleteFunc(causes, func(c Cause) bool { return c.Excuse != "" })
}

// An arrival is one launch on a target.
type arrival struct {
	*load
	target *target.Target
	here   *analysis.Pass
}

func (a *arrival) causes() []Cause {
	faults := slices.Concat(a.process.Faults, a.hazards())
	causes := a.join(a.explainEach(faults, func(fault *loader.Fault) (Cause, bool) { return a.explain(fault), true }))
	for i, c := range causes {
		if c.Kind < NewerThanTarget {
			causes[i].Kind = NotOnTarget
		}
	}
	return causes
}

func (a *arrival) explain(fault *loader.Fault) Cause {
	switch fault.Kind {
	case loader.MissingLibrary, loader.BadLibrary:
		return a.notShipped(fault)
	case loader.WrongProgram, loader.MissingInterpreter:
		return a.wrongSystem(fault)
	case loader.TooNew:
		return a.deploymentTarget(fault)
	case loader.RefusedImage:
		c := a.explainRefusal(fault)
		c.Kind = RefusedOnTarget
		return c
	default:
		if lacksOnTarget(fault) {
			return a.tooNew(fault)
		}
		return a.explainLack(fault)
	}
}

// atHome returns the same request for a library, as the machine that holds the files meets it, or nil.
func (a *arrival) atHome(need *loader.Need) *loader.Need {
	program, copied := a.view.Origin(a.program().RealPath())
	if !copied {
		return nil
	}
	request := loader.Request{Program: program, Env: a.here.Start, Arch: a.program().File.Arch}
	for _, image := range cmp.Or(loader.Closure(a.here.View, request), &loader.Process{}).Images {
		i := slices.IndexFunc(image.Needs, func(other *loader.Need) bool { return other.Name == need.Name && other.Image != nil })
		if i >= 0 {
			return cmp.Or(image.Needs[i].Image.LoadedBy, image.Needs[i])
		}
	}
	return nil
}

// UnboundAnywhere returns the causes of a launch on this machine that no target can mend: symbols that a
// binary expects of no library in particular, and that nothing defines. An outline cannot tell those.
func UnboundAnywhere(pass *analysis.Pass, started *launch.Launch, isShipped func(path string) bool) (causes []Cause) {
	isUnbound := func(fault *loader.Fault) bool {
		return fault != nil && fault.Kind == loader.MissingSymbol && fault.Need == nil && isShipped(fault.Image.RealPath())
	}
	isStranger := func(image *loader.Image) bool {
		return !isShipped(image.RealPath()) && !machine.BelongsToSystem(image.RealPath())
	}
	process := started.Process
	if process == nil || process.Model == loader.Dyld || !slices.ContainsFunc(process.Faults, isUnbound) || slices.ContainsFunc(process.Images, isStranger) {
		return nil
	}
	for _, c := range Launch(pass, started).Causes {
		if isUnbound(c.Fault) && c.Excuse == "" {
			c.Kind = NotOnTarget
			causes = append(causes, c)
		}
	}
	return causes
}
