package images

// This file blames a setting that would have made a launch work, had it reached it.

import (
	"fmt"
	"path"
	"slices"

	"ldlens/internal/analysis"
	"ldlens/internal/env"
	"ldlens/internal/launch"
	"ldlens/internal/machine"
	"ldlens/internal/script"
	"ldlens/internal/script/workflow"
)

// lostBaseFolder finds that PATH has lost the folder in which the base keeps the program.
func (s start) lostBaseFolder() (analysis.Diagnostic, bool) {
	folder := s.on.FolderOf(s.Name())
	if folder == "" || s.on.Disturbances() > 0 || s.on.PackagesMayBring(s.Name()) {
		return analysis.Diagnostic{}, false
	}
	return s.clobbered(folder)
}

// lostSystemFolders finds that PATH has lost the folders of the programs that every system has.
func (s start) lostSystemFolders() (analysis.Diagnostic, bool) {
	isSystems := func(entry env.Entry) bool {
		return slices.Contains([]string{"/bin", "/usr/bin"}, path.Clean(entry.String()))
	}
	search := s.Env.Get("PATH").Value
	_, known := search.Known()
	// A Dockerfile's ENV is judged by what it leaves in the image.
	if !s.inWorkflow() || !known || !launch.IsEveryday(s.Name()) || slices.ContainsFunc(search.Entries(), isSystems) {
		return analysis.Diagnostic{}, false
	}
	return s.clobbered("/usr/bin")
}

// clobbered finds the setting that took a folder off PATH.
func (s start) clobbered(folder string) (analysis.Diagnostic, bool) {
	isFolder := func(entry env.Entry) bool { return path.Clean(entry.String()) == folder }
	isLiteral := func(entry env.Entry) bool { return entry.String() == "$PATH" || entry.String() == "${PATH}" }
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
			entries := a.Value.Entries()
			if i := slices.IndexFunc(entries, isLiteral); i >= 0 {
				d.Message += ": no shell reads it, and $PATH stays literal"
				d.Keys = []analysis.Key{analysis.PathKey(entries[i].String())}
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
	isDropped := slices.ContainsFunc(s.Dropped, func(drop launch.Drop) bool { return drop.Name == setting.Name })
	if isDropped || s.Env.Get(setting.Name).Descends(setting.Assignment) || setting.Scope != script.Global {
		return false
	}
	if setting.Step > s.Step {
		return setting.Syntax == workflow.Written && setting.Span.Start < s.Within(s.pass.Trace).Word().Span.Start
	}
	if setting.Subshell != nil {
		return setting.Subshell.Kind == script.OwnShell && setting.Subshell.To < s.Step && s.on.IsSameStart(setting.Effects)
	}
	// A step that has a value of its own was not counting on another.
	hasOwn := s.Env.Get(setting.Name).By != nil
	return s.inWorkflow() && !hasOwn && (s.on.IsSameStart(setting.Effects) || setting.Syntax == workflow.Written)
}

func (s start) outOfReach(setting *script.Setting) analysis.Diagnostic {
	why := "is lost when this RUN instruction ends: only ENV lasts"
	switch file := workflow.FileFor(setting.Name); {
	case !s.inWorkflow():
	case setting.Step > s.Step:
		why = "is written to " + file + ", which only later steps read: export it too"
	case !s.on.IsSameStart(setting.Effects):
		why = "is set in another job, whose steps run on another machine"
	case setting.Subshell == nil:
		why = "is set in the env of another step, which is for that step alone"
	default:
		why = "is lost when this step ends, since each step has a new shell: write it to " + file
	}
	d := analysis.Diagnostic{Rule: "export-in-own-shell", BreaksLaunch: true, Span: setting.Span, Message: s.Name() + " will fail: " + setting.Name + " " + why}
	if setting.Subshell != nil && !setting.Subshell.Span.Contains(setting.Span) {
		d.Span, d.Related = setting.Subshell.Span.Before(), []analysis.Note{{Span: setting.Span, Message: setting.Name + " is set here"}}
	}
	s.replace(d.Span, "export-in-own-shell")
	return d
}
