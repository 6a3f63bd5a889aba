package images

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"ldlens/analyzers/exports"
	"ldlens/internal/analysis"
	"ldlens/internal/env"
	"ldlens/internal/launch"
	"ldlens/internal/layout"
	"ldlens/internal/machine"
	"ldlens/internal/script"
	"ldlens/internal/script/workflow"
)

const missingRule = "missing-program"

// isAsCopied reports whether the program's file was copied, and nothing can have changed it since.
func (s start) isAsCopied() bool {
	copied, isCopy := s.on.CopyOf(s.Path)
	return isCopy && s.on.IsUndisturbedSince(copied)
}

func (s start) checkMode() {
	if !s.isAsCopied() || !s.view.Stat(s.Path).IsFile() {
		return
	}
	copied, _ := s.on.CopyOf(s.Path)
	origin, _ := s.view.Origin(s.view.RealPath(s.Path))
	// Git keeps permissions. Loose files that a scan finds may have lost theirs in a download.
	isLoose := !s.pass.Entry.Named && layout.Repository(s.pass.View, origin) == ""
	s.report(analysis.Diagnostic{
		Rule: missingRule, Doubts: analysis.Unsure.If(isLoose), Message: s.Name() + " will not start: it has no execute permission (chmod +x)",
		Related: []analysis.Note{{Span: copied.Span, Message: "it is copied here, with the permissions that it has"}},
	})
}

// checkScript reports a copied script that the kernel will not start, and the mistakes in one that was followed.
func (s start) checkScript() {
	if !s.isAsCopied() {
		return
	}
	head := s.view.Head(s.Path)
	first, _, _ := strings.Cut(head, "\n")
	_, hasShebang := script.ParseShebang(head)
	switch {
	case !hasShebang && s.Parent == nil && s.Syntax.Source == "" && head != "" && !strings.Contains(head, "\x00"):
		s.report(analysis.Diagnostic{Rule: missingRule, Message: s.Name() + " will not start: it has no #! line, and no shell is there to take it for a script"})
	case s.Trace != nil:
		// They are reported as the script's own check reports them, so that the two are shown as one.
		own := &analysis.Pass{View: s.view, Trace: s.Trace}
		exports.Analyzer.Run(own)
		for _, d := range own.Diagnostics {
			if d.Severity == analysis.Error {
				s.pass.Report(d)
			}
		}
	case hasShebang && strings.HasSuffix(first, "\r"):
		s.report(analysis.Diagnostic{Rule: "carriage-return", Message: s.Name() + " will not start: it has CRLF line endings, so its #! line ends in a carriage return"})
	}
}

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
	if name := s.Name(); launch.IsUtility(name) && !s.on.Lacks(name) {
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
	explanations := []func() (analysis.Diagnostic, bool){s.copiedElsewhere, s.notInBase}
	if !strings.Contains(s.Word().Value.String(), "/") {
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
	return s.Word().Value.String() + " will not start: it"
}

func (s start) notInBase() (analysis.Diagnostic, bool) {
	d := analysis.Diagnostic{Rule: missingRule, Message: s.subject() + " is not in " + s.on.Title + ", and nothing installs it", Related: []analysis.Note{s.baseNote()}}
	if s.Name() == "nvcc" {
		d.Message += "; of CUDA's images, only the devel ones have it"
	}
	// What a folder of the context lacks may be built before the image is.
	isInCopiedFolder := false
	for _, copied := range s.on.Copies() {
		isInCopiedFolder = isInCopiedFolder || copied.IsFolder && machine.Within(s.Path, copied.At)
	}
	isNowhere := s.Path != "" && !s.on.MayHave(s.Path) && len(s.on.Copies()) > 0
	return d, !isInCopiedFolder && (s.on.Lacks(s.Name()) || isNowhere)
}

// lostBaseFolder finds that PATH has lost the folder in which the base keeps the program.
func (s start) lostBaseFolder() (analysis.Diagnostic, bool) {
	folder := s.on.FolderOf(s.Name())
	if folder == "" || s.on.PackagesMayBring(s.Name()) {
		return analysis.Diagnostic{}, false
	}
	return s.clobbered(folder)
}

// clobbered finds the setting that took a folder off PATH.
func (s start) clobbered(folder string) (analysis.Diagnostic, bool) {
	isFolder := func(entry env.Entry) bool { return path.Clean(entry.String()) == folder }
	search := s.Env.Get("PATH")
	if slices.ContainsFunc(search.Value.Entries(), isFolder) {
		return analysis.Diagnostic{}, false
	}
	for a := search.By; a != nil; a = a.Old.By {
		if slices.ContainsFunc(a.Old.Value.Entries(), isFolder) {
			d := analysis.Diagnostic{
				Rule: "clobbered-path", BreaksLaunch: true, Span: a.Span,
				Message: fmt.Sprintf("%s will not start: this replaces PATH instead of adding to it, so %s is lost", s.Name(), folder),
			}
			if a.Syntax.KeepOld != nil {
				d.Fixes = []analysis.Fix{{Title: "Keep the earlier entries of PATH", Edits: a.Syntax.KeepOld(a)}}
			}
			return d, true
		}
	}
	return analysis.Diagnostic{}, false
}

// lostSetting finds a setting of PATH that leads to the program, but does not reach it.
func (s start) lostSetting() (analysis.Diagnostic, bool) {
	if len(s.on.Copies()) == 0 {
		return analysis.Diagnostic{}, false
	}
	for _, setting := range s.settingsOf("PATH") {
		for _, entry := range setting.Value.Entries() {
			folder, known := entry.Known()
			folder = path.Clean(machine.Join(setting.Dir, folder))
			if !known || entry.By() != setting.Assignment || !s.view.Stat(folder+"/"+s.Name()).Executable() {
				continue
			}
			if d, holds := s.clobbered(folder); holds {
				return d, true
			}
			if s.isOutOfReach(setting) {
				return s.outOfReach(setting), true
			}
		}
	}
	return analysis.Diagnostic{}, false
}

// settingsOf returns the settings of a variable, the nearest before the launch first.
func (s start) settingsOf(name string) []*script.Setting {
	var earlier, later []*script.Setting
	for _, setting := range s.away.Trace.Settings {
		switch {
		case setting.Name != name:
		case setting.Step < s.Step:
			earlier = append(earlier, setting)
		default:
			later = append(later, setting)
		}
	}
	slices.Reverse(earlier)
	return append(earlier, later...)
}

// isOutOfReach reports whether a setting was made for the launch, but in a place from which it cannot reach it.
func (s start) isOutOfReach(setting *script.Setting) bool {
	if s.Env.Get(setting.Name).Descends(setting.Assignment) || setting.Scope != script.Global {
		return false
	}
	if setting.Step > s.Step {
		return setting.Syntax == workflow.Written && setting.Span.Start < s.Within(s.pass.Trace).Word().Span.Start
	}
	if setting.Subshell != nil {
		return setting.Subshell.Own && setting.Subshell.To < s.Step
	}
	return s.pass.Entry.Format == workflow.Format
}

func (s start) outOfReach(setting *script.Setting) analysis.Diagnostic {
	why := "is lost when this RUN instruction ends: only ENV lasts"
	switch file := workflow.FileFor(setting.Name); {
	case s.pass.Entry.Format != workflow.Format:
	case setting.Step > s.Step:
		why = "is written to " + file + ", which only later steps read: export it too"
	case !s.on.IsSameStart(setting.Effects):
		why = "is set in another job, whose steps run on another machine"
	default:
		why = "is lost when this step ends, since each step has a new shell: write it to " + file
	}
	d := analysis.Diagnostic{Rule: "export-in-own-shell", BreaksLaunch: true, Span: setting.Span, Message: s.Name() + " will fail: " + setting.Name + " " + why}
	if !s.pass.Trace.Owns(setting.Span.Path()) || setting.Subshell != nil && !setting.Subshell.Span.Contains(setting.Span) {
		d.Span, d.Related = setting.Subshell.Span.Before(), []analysis.Note{{Span: setting.Span, Message: setting.Name + " is set here"}}
	}
	s.replace(d.Span, "export-in-own-shell")
	return d
}

// copiedElsewhere finds that the program was copied, but not to where it is sought.
func (s start) copiedElsewhere() (analysis.Diagnostic, bool) {
	name, isBare := s.Name(), !strings.Contains(s.Word().Value.String(), "/")
	if s.Interprets || !isBare && s.on.MayHave(s.Path) && !s.on.HasOnlyCopies() || isBare && !s.on.HasOnlyCopies() {
		return analysis.Diagnostic{}, false
	}
	for _, copied := range s.on.Copies() {
		for _, place := range []string{copied.At, copied.At + "/" + name, copied.At + "/bin/" + name} {
			info := s.view.Stat(place)
			// A script of the user's may be named for a program of the base's.
			isDistinct := !isBare && !machine.BelongsToSystem(s.Path) || path.Ext(name) == ".sh" || !strings.HasPrefix(s.view.Head(place), "#!") && info.Executable()
			if path.Base(place) != name || !info.IsFile() || !isDistinct && (place != copied.At || !s.on.IsMinimal()) {
				continue
			}
			d := analysis.Diagnostic{Rule: missingRule, Related: []analysis.Note{{Span: copied.Span, Message: "it is copied here"}}}
			if d.Message = s.subject() + " does not exist; it is copied to " + place; isBare {
				d.Message = s.subject() + " is not on PATH; it is copied to " + place
			}
			if at := s.Word().Span; at.Text() == s.Word().Value.String() && s.pass.Entry.Format != workflow.Format {
				d.Fixes = []analysis.Fix{{Title: "Change it to " + place, Edits: s.pass.Respell(at, place)}}
			}
			return d, true
		}
	}
	return analysis.Diagnostic{}, false
}
