package workspace

import (
	"path/filepath"
	"slices"

	"ldlens/internal/analysis"
	"ldlens/internal/machine"
	"ldlens/internal/script"
	"ldlens/internal/source"
)

// MayApply reports whether a fix keeps to the text that the user asked about: the entry
// points, and what they source from the folders named or from beside the files named.
// Excluded files, the system's files and start-up files must be named themselves.
func (r *Report) MayApply(m *machine.Machine, fix analysis.Fix) bool {
	return !slices.ContainsFunc(source.Files(fix.Edits), func(file *source.File) bool {
		at := Location{m, file.Path}
		return !r.checked[at] && !r.workspace.isAtHand(at)
	})
}

func (w *Workspace) isAtHand(at Location) bool {
	host := at.Host()
	p := w.projectAt(host)
	if machine.BelongsToSystem(at.Path) || matches(p.settings.Exclude, p.folder, host) {
		return false
	}
	if machine.Within(at.Path, "/etc") { // as a unit's EnvironmentFile is
		return slices.ContainsFunc(w.regions, func(r region) bool { return machine.Within(r.path, at.Machine.HostPath("/etc")) })
	}
	return slices.ContainsFunc(w.regions, func(r region) bool {
		folder := r.path
		if !w.host.View().Stat(folder).IsFolder() {
			folder = filepath.Dir(folder)
		}
		return machine.Within(host, folder) && !matches(w.excluded(), folder, host) && (!script.IsStartup(host) || script.IsStartup(r.path))
	})
}

// withdrawPreference leaves it to the user to apply the fixes that MayApply refuses.
func (r *Report) withdrawPreference() {
	for i := range r.Findings {
		finding := &r.Findings[i]
		finding.Fixes = slices.Clone(finding.Fixes)
		for j, fix := range finding.Fixes {
			finding.Fixes[j].Preferred = fix.Preferred && r.MayApply(finding.Result.Checker.Machine, fix)
		}
	}
}
