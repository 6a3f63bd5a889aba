package cuda

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/diagnose/rpath"
	"ldlens/internal/env"
	"ldlens/internal/loader"
	"ldlens/internal/object"
	"ldlens/internal/script"
	"ldlens/internal/toolkit"
)

// reportStub reports a stub that wins a search. The entry is the environment's that led there, if any did.
func (s scene) reportStub(winner loader.Step, entry env.Entry, doubts analysis.Doubts) {
	driver, library, folder := toolkit.FindDriver(s.View), winner.Path, path.Dir(winner.Path)
	d := analysis.Diagnostic{
		Rule: stubRule, Span: entry.Span(), Keys: []analysis.Key{analysis.PathKey(folder)},
		Doubts:  doubts | analysis.Unsure.If(!driver.Present()), // on a build machine it is what lets a program start
		Message: fmt.Sprintf("%s will not reach the GPU: %s is a stub for linking, whose every call fails", s.subject(), library),
	}
	if toolkit.IsDriverLibrary(library) && driver.Library != "" {
		d.Message += ", and it hides " + path.Join(path.Dir(driver.Library), toolkit.DriverLibrary)
	}
	resolved := s.View.RealPath(library)
	isStrayLink := path.Dir(resolved) != s.View.RealPath(folder) && path.Base(folder) != "stubs"
	switch {
	case isStrayLink:
		d.Related = append(d.Related, analysis.Note{Message: library + " is a link to " + resolved + ": delete the link"})
	case winner.Owner != nil:
		owner := winner.Owner.File
		d.Keys = append(d.Keys, analysis.RpathKey(owner.Path, winner.Entry))
		d.Related = append(d.Related, analysis.Note{Message: "the run path of " + path.Base(owner.Path) + " has the entry " + winner.Entry})
		d.Fixes = runPathFixes(owner, winner.Entry)
	case entry.Value == nil:
		d.Related = append(d.Related, analysis.Note{Message: "the loader searches that folder by default: take " + folder + " out of ld.so.conf, and run ldconfig"})
	case driver.Present():
		d.Fixes = []analysis.Fix{s.removal(entry)}
	}
	s.report(folder, d)
}

// runPathFixes returns the patches that keep a run path entry from leading to the stubs.
// The toolkit's real libraries are in the folder above them.
func runPathFixes(file *object.File, entry string) []analysis.Fix {
	above, isStubs := strings.CutSuffix(strings.TrimRight(entry, "/"), "/stubs")
	if !isStubs || slices.Contains(file.Rpaths, above) {
		return []analysis.Fix{rpath.Remove(file, entry)}
	}
	return []analysis.Fix{rpath.Change(file, entry, above), rpath.Remove(file, entry)}
}

// removal returns the fix that takes a toolkit's stubs or compat folder off the
// library path. Where it stands alone, the toolkit's real libraries take its place.
func (s scene) removal(entry env.Entry) analysis.Fix {
	fix := analysis.Fix{Title: "Remove " + entry.String() + " from the library path", Edits: entry.Remove()}
	if fix.Edits != nil || entry.By() == nil {
		return fix
	}
	by := entry.By()
	if line := by.Span.File.Line(by.Span.Line()); by.Value.String() == entry.String() && line.Text() == by.Span.Text() {
		fix.Title, fix.Edits = "Remove the setting of "+by.Name, line.File.Span(line.Start, line.End+1).Replace("")
	}
	if by.Name != s.View.System().LibraryPath {
		return fix
	}
	above := path.Dir(path.Clean(entry.String()))
	for _, folder := range []string{above, above + "/lib64"} {
		if toolkit.InFolder(s.View, folder) != nil {
			fix.Title, fix.Edits = "Change it to "+folder, entry.Rewrite(folder)
		}
	}
	return fix
}

// checkImage reports a container image that links the stub to the driver's name, and leaves it on the library path.
func (s scene) checkImage() {
	variable := s.Trace.Exit.Get("LD_LIBRARY_PATH")
	settings := s.Trace.Settings
	if variable.By == nil || len(settings) == 0 || settings[len(settings)-1].Effects.Level != script.OtherMachine {
		return
	}
	for _, entry := range variable.Value.Entries() {
		if path.Base(entry.String()) == "stubs" && s.linksStub() {
			s.report(entry.String(), analysis.Diagnostic{
				Rule: stubRule, Doubts: analysis.Unmet, Span: entry.Span(), Fixes: []analysis.Fix{s.removal(entry)},
				Message: "programs in the image will not reach the GPU: the stub stubs/" + toolkit.DriverLibrary + " stays on LD_LIBRARY_PATH, and hides the driver's; set it only for the build",
			})
		}
	}
}

// linksStub reports whether the commands give the stub the driver's name, and do not remove that again.
func (s scene) linksStub() (linked bool) {
	for _, l := range s.Launches {
		isLink := func(word script.Word) bool {
			name := path.Join(l.Dir, word.Value.String())
			return path.Base(name) == toolkit.DriverLibrary && path.Base(path.Dir(name)) == "stubs"
		}
		switch l.Name() {
		case "ln", "cp":
			linked = linked || isLink(l.Words[len(l.Words)-1])
		case "rm", "unlink":
			linked = linked && !slices.ContainsFunc(l.Words, isLink)
		}
	}
	return linked
}
