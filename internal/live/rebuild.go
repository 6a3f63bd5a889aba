package live

import (
	"path"
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/check"
	"ldlens/internal/diagnose"
	"ldlens/internal/machine"
	"ldlens/internal/object"
)

// A history is what an entry point loaded when it was last checked. It shows which
// build took a symbol away, which no look at the disk can. It is immutable.
type history struct {
	files map[string]*machine.Info // by real path; the system's own are left out
	// lacking has the binaries that lacked a symbol, each with the rebuilt files that dropped it, if those are known.
	lacking map[string][]*machine.Info
}

// lacker returns the binary that lacks a symbol according to a finding, or "".
func lacker(d analysis.Diagnostic) string {
	isOfSymbols := d.Rule == diagnose.AbsentSymbol.Rule() || d.Rule == diagnose.HiddenCopy.Rule()
	if !isOfSymbols || len(d.Keys) == 0 || d.Keys[0].Kind != analysis.KeyLoad {
		return ""
	}
	return d.Keys[0].File
}

// after returns the history that ends with a new result, and makes that result's findings name the builds to blame.
func (h history) after(result *check.Result) history {
	next := history{files: map[string]*machine.Info{}}
	for _, file := range append(slices.Clip(result.Covers), result.Path) {
		if !machine.BelongsToSystem(file) {
			next.files[file] = result.View.Stat(file)
		}
	}
	for i, d := range result.Diagnostics {
		binary := lacker(d)
		if binary == "" {
			continue
		}
		builds, lackedBefore := h.lacking[binary]
		if !lackedBefore {
			builds = h.rebuilt(next, result.View, d)
		}
		if next.lacking == nil {
			next.lacking = map[string][]*machine.Info{}
		}
		next.lacking[binary] = builds
		result.Diagnostics[i].Message += next.blame(builds)
	}
	if next.lacking == nil && h.lostFiles(result) {
		return h // a clean build removes a library before it makes it again
	}
	return next
}

func (h history) lostFiles(result *check.Result) bool {
	for file := range h.files {
		if !result.Reads(file) {
			return slices.ContainsFunc(result.Diagnostics, func(d analysis.Diagnostic) bool { return d.Rule == diagnose.Absent.Rule() })
		}
	}
	return false
}

// rebuilt returns the binaries whose new build is all that has changed for a finding.
func (h history) rebuilt(next history, view *machine.View, d analysis.Diagnostic) (builds []*machine.Info) {
	binary := lacker(d)
	if !isSameBuild(h.files[binary], next.files[binary]) {
		return nil // it may have come to need something new
	}
	for file, now := range next.files {
		switch {
		case !h.hadBuildOf(file):
			return nil // another file is loaded now
		case !isSameBuild(h.files[file], now) && object.Sniff(view.Head(file)) != 0:
			builds = append(builds, now)
		}
	}
	// A finding that knows which library is at fault has its path in a key.
	named := slices.IndexFunc(d.Keys, func(key analysis.Key) bool {
		return key.Kind == analysis.KeyLoad && path.IsAbs(key.Name) && view.Lstat(key.Name).IsFile()
	})
	return slices.DeleteFunc(builds, func(build *machine.Info) bool { return named >= 0 && build.Path != d.Keys[named].Name })
}

// hadBuildOf reports whether a file was loaded, perhaps with another version in its name.
func (h history) hadBuildOf(file string) bool {
	stem, _, _ := strings.Cut(path.Base(file), ".")
	for old := range h.files {
		if old == file || path.Dir(old) == path.Dir(file) && strings.HasPrefix(path.Base(old), stem+".") {
			return true
		}
	}
	return false
}

func isSameBuild(a, b *machine.Info) bool {
	return a != nil && b != nil && a.ID == b.ID && a.Modified == b.Modified && a.Size == b.Size
}

// blame returns the clause that names some builds, or "" if there are none or they are no longer loaded.
func (h history) blame(builds []*machine.Info) string {
	if len(builds) == 0 || !h.hadBuildOf(builds[0].Path) {
		return ""
	}
	build := "the last build"
	// Linking the same code again gives a file of the same size, which is no news.
	if now := h.files[builds[0].Path]; now == nil || now.Size != builds[0].Size {
		build = "a recent build"
	}
	if len(builds) == 1 {
		build += " of " + path.Base(builds[0].Path)
	}
	return "; " + build + " dropped what is missing"
}
