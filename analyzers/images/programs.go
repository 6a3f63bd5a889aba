package images

import (
	"path"
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/env"
	"ldlens/internal/guest"
	"ldlens/internal/launch"
	"ldlens/internal/layout"
	"ldlens/internal/machine"
	"ldlens/internal/shown"
)

const missingRule = "missing-program"

// places returns the paths at which the program is sought, and whether those are all.
func (s start) places() (places []string, isComplete bool) {
	name, known := s.Word().Text()
	switch {
	case !known || name == "":
		return nil, false
	case path.IsAbs(name) || strings.Contains(name, "/") && s.Dir != "":
		return []string{path.Clean(machine.Join(s.Dir, name))}, true
	case strings.Contains(name, "/"):
		return nil, false
	}
	// What unknown code has added is unlikely to hold a program that is known to be somewhere else.
	isComplete = true
	for _, entry := range s.Env.Get("PATH").Value.Entries() {
		folder, known := entry.Known()
		if known && (path.IsAbs(folder) || s.Dir != "") {
			places = append(places, path.Join(machine.Join(s.Dir, folder), name))
		} else if len(entry.Value) != 1 || entry.Value[0].Kind != env.Gap || entry.Value[0].Origin.Valid() {
			isComplete = false
		}
	}
	return places, isComplete
}

// checkAbsent reports a program that was not found, if there is more to go on than that.
func (s start) checkAbsent() {
	isBare := !strings.Contains(s.Word().Value.String(), "/")
	if d, isLost := s.lostSystemFolders(); isBare && isLost {
		s.report(d)
		return
	}
	if launch.IsUtility(s.Name()) && !s.on.Lacks(s.Name()) {
		return
	}
	places, isComplete := s.places()
	mayBeThere := func(place string) bool {
		info := s.view.Stat(place)
		return info.Exists() || info.Denied() || s.on.IsChanged(place)
	}
	if !isComplete || slices.ContainsFunc(places, mayBeThere) {
		return
	}
	explanations := []func() (analysis.Diagnostic, bool){s.ignored, s.copiedElsewhere, s.notCheckedOut, s.notInBase}
	if isBare {
		explanations = slices.Insert(explanations, 0, s.lostBaseFolder, s.lostSetting)
	}
	for _, explain := range explanations {
		if d, holds := explain(); holds {
			d.Keys = append(d.Keys, analysis.ProgramKey(s.Word().Value.String()))
			s.report(d)
			return
		}
	}
}

// subject returns how a message about the program starts.
func (s start) subject() string {
	for outer := s.Launch; outer.Interprets; outer = outer.Parent {
		if !outer.Parent.Interprets {
			return outer.Parent.Name() + " will not start: its interpreter " + s.Word().Value.String()
		}
	}
	if shown.MayBeValue(s.Word().Span) {
		return "this word is run as a program, but it"
	}
	name, _ := shown.Program(s.Word().Value.String())
	return name + " will not start: it"
}

func (s start) notInBase() (analysis.Diagnostic, bool) {
	d := analysis.Diagnostic{Rule: missingRule, Message: s.subject() + " is not in " + s.on.Title + ", and nothing installs it", Related: []analysis.Note{s.baseNote()}}
	if s.Name() == "nvcc" {
		d.Message += "; of CUDA's images, only the devel ones have it"
	}
	// What a folder of the context lacks may be built before the image is.
	isInCopiedFolder := slices.ContainsFunc(s.on.Copies(), func(c guest.Copy) bool { return c.IsFolder && machine.Within(s.Path, c.At) })
	isNowhere := s.Path != "" && !s.on.MayHave(s.Path) && len(s.on.Copies()) > 0
	// A branch may be there for another base, which an argument chooses.
	return d, !s.Branched && !isInCopiedFolder && (s.on.Lacks(s.Name()) || isNowhere)
}

// ignored finds that the context has the program, and its ignore file keeps it out.
func (s start) ignored() (analysis.Diagnostic, bool) {
	places, _ := s.places()
	for _, place := range places {
		if copied, isOmitted := s.on.Omitted(place); isOmitted && s.on.HasOnlyCopies() {
			return analysis.Diagnostic{
				Rule: missingRule, Message: s.subject() + " is not copied, since .dockerignore keeps it out",
				Related: []analysis.Note{{Span: copied.Span, Message: "this would copy it"}},
			}, true
		}
	}
	return analysis.Diagnostic{}, false
}

// notCheckedOut finds that a job starts a program of the repository, and has not fetched the repository.
func (s start) notCheckedOut() (analysis.Diagnostic, bool) {
	name := s.Word().Value.String()
	if !s.inWorkflow() || len(s.on.Copies()) > 0 || !s.on.HasOnlyCopies() || path.IsAbs(name) || !strings.Contains(name, "/") {
		return analysis.Diagnostic{}, false
	}
	d := analysis.Diagnostic{Rule: missingRule, Message: s.subject() + " is in the repository, and this job has not run actions/checkout"}
	return d, s.pass.View.Stat(path.Join(path.Dir(s.pass.Entry.Path), "../..", name)).IsFile()
}

// copiedElsewhere finds that the program was copied, but not to where it is sought.
func (s start) copiedElsewhere() (analysis.Diagnostic, bool) {
	written := s.Word().Value.String()
	for _, place := range s.otherPlaces() {
		copied, isCopy := s.on.CopyOf(place)
		if path.Base(place) != s.Name() || !isCopy || !s.view.Stat(place).IsFile() || !s.isOnlyOne(place, copied) {
			continue
		}
		d := analysis.Diagnostic{
			Rule: missingRule, Message: s.subject() + " does not exist; it is copied to " + place,
			Related: []analysis.Note{{Span: copied.Span, Message: "it is copied here"}},
		}
		if !strings.Contains(written, "/") {
			d.Message = s.subject() + " is not on PATH; it is copied to " + place
		}
		if at := s.Word().Span; at.Text() == written && !s.inWorkflow() {
			d.Fixes = []analysis.Fix{{Title: "Change it to " + place, Edits: s.pass.Respell(at, place)}}
		}
		return d, true
	}
	return analysis.Diagnostic{}, false
}

// otherPlaces returns where the program may have been copied to, and where an earlier shell's cd would have found it.
func (s start) otherPlaces() (places []string) {
	for _, copied := range s.on.Copies() {
		places = append(places, copied.At, path.Join(copied.At, s.Name()), path.Join(copied.At, "bin", s.Name()))
	}
	for _, visit := range s.away.Trace.Visits {
		if !visit.Source && visit.Step < s.Step && s.on.IsSameStart(visit.Effects) {
			places = append(places, path.Join(visit.Path, s.Word().Value.String()))
		}
	}
	return places
}

// isOnlyOne reports whether a copied file must be the program that is meant, since nothing else can have brought one of its name.
func (s start) isOnlyOne(place string, copied guest.Copy) bool {
	isBare := !strings.Contains(s.Word().Value.String(), "/")
	isBinary := !strings.HasPrefix(s.view.Head(place), "#!") && s.view.Stat(place).Executable()
	isShellScript := path.Ext(place) == ".sh"
	switch {
	case s.Interprets || !s.on.IsKnown() || s.on.Disturbances() > 0:
		return false
	case copied.IsFolder && machine.Within(s.Path, copied.At) && layout.Build.In(strings.TrimPrefix(s.Path, copied.At)):
		return false // it may be built before the image is
	case s.on.HasOnlyCopies() && !isBare && !machine.BelongsToSystem(s.Path):
		return true
	case s.on.HasOnlyCopies():
		// A script of the user's may be named for a program of the base's.
		return isBinary || isShellScript || place == copied.At && s.on.IsMinimal()
	}
	// A package may bring a program that the project holds too, unless that was copied by name.
	origin, _ := s.view.Origin(copied.At)
	isWholeProject := machine.Within(s.pass.Entry.Path, origin)
	return isShellScript || isBinary && !isWholeProject && !s.on.HasPackage(s.Name())
}
