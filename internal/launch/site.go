package launch

import (
	"slices"

	"ldlens/internal/env"
	"ldlens/internal/script"
	"ldlens/internal/script/formats"
)

// An Away is what a file did on the machines that it describes. It is among the Facts of that file's trace.
// Its paths are those of each launch's Effects.Site, and mean nothing on the machine that is being read.
type Away struct {
	Trace    *script.Trace
	Launches []*Launch
}

// AwayIn returns what a trace did on other machines, or nil.
func AwayIn(trace *script.Trace) *Away {
	for _, fact := range trace.Facts {
		if away, isAway := fact.(*Away); isAway {
			return away
		}
	}
	return nil
}

// Binaries returns the real paths, on the machine that is being read, of the binaries that were copied away and loaded there.
func (a *Away) Binaries() (paths []string) {
	for _, l := range a.Launches {
		if l.Process == nil || l.Effects.Site == nil {
			continue
		}
		for _, image := range l.Process.Images {
			if image.File == nil {
				continue
			}
			if origin, isCopy := l.Effects.Site.View().Origin(image.File.Path); isCopy {
				paths = append(paths, origin)
			}
		}
	}
	return paths
}

// fromHere returns an evaluation on sites as the machine that is being read sees it: with its text, and with nothing found.
func fromHere(trace *script.Trace, launches []*Launch) (*script.Trace, []*Launch) {
	elsewhere := script.Effects{Level: script.OtherMachine}
	seen := *trace
	seen.Visits, seen.Settings = nil, make([]*script.Setting, len(trace.Settings))
	seen.Facts = append(slices.Clip(trace.Facts), &Away{trace, launches})
	for i, setting := range trace.Settings {
		copied := *setting
		copied.Effects, seen.Settings[i] = elsewhere, &copied
	}
	own := make([]*Launch, 0, len(launches))
	for _, l := range launches {
		if trace.Owns(l.Word().Span.Path()) {
			command := *l.Command
			command.Effects = elsewhere
			isDecided := l.Process != nil && l.Process.Undecided == 0 || l.Trace != nil
			own = append(own, &Launch{Command: &command, JudgedAway: isDecided})
		}
	}
	return &seen, own
}

// arrive points the launcher at the site of a launch, if it has one.
// Whether a program is there is seldom decided on a site, so one that the script has looked for counts as provided for.
func (l *launcher) arrive(launch *Launch) {
	if site := launch.Effects.Site; site != nil {
		l.view = site.View()
		launch.Guarded = launch.Guarded || launch.Conditional && slices.Contains(l.sought, launch.Name())
	}
	if launch.Effects.Site != nil && launch.Name() == "which" && len(launch.Words) > 1 {
		l.sought = append(l.sought, launch.Words[1].Value.String())
	}
}

// ranOnSite tells a launch's site of it. It returns its status, and whether nothing more is to be noted of its effects.
// A command that the site knows is there to be done, and not to be tested, so what follows its && is no branch.
func ranOnSite(e *script.Evaluator, launch *Launch) (status env.Truth, isNoted bool) {
	if e.Site() == nil {
		return env.Maybe, false
	}
	site, known := e.Site().Ran(launch.Command)
	e.MoveTo(site)
	if known && !launch.Guarded {
		return env.Yes, true
	}
	// A binary of the user's is taken to install nothing.
	return env.Maybe, known || launch.Process != nil && formats.ByInterpreter(launch.Name()) == nil
}
