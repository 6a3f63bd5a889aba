package rpaths

import (
	_ "embed"
	"fmt"
	"path"
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/diagnose/rpath"
	"ldlens/internal/loader"
	"ldlens/internal/machine"
	"ldlens/internal/object"
	"ldlens/internal/source"
)

//go:embed doc.go
var doc string

// Analyzer checks the entry point, if it is a binary.
var Analyzer = &analysis.Analyzer{Name: "rpaths", Doc: doc, Run: run}

// maxEntries bounds the entries of one file that are remarked on.
const maxEntries = 256

type binary struct {
	*loader.Image
	pass *analysis.Pass
	span source.Span
}

func run(pass *analysis.Pass) {
	if pass.Entry.Format != nil || pass.Launches[0].Process == nil {
		return
	}
	l := pass.Launches[0]
	span := l.Word().Span
	i := slices.IndexFunc(l.Process.Images, func(image *loader.Image) bool { return image.File != nil && image.File.Path == span.Path() })
	// Nobody should edit the system's files, so there is nothing to say about those that work.
	if i < 0 || machine.BelongsToSystem(span.Path()) {
		return
	}
	b := &binary{l.Process.Images[i], pass, span}
	b.checkBuildFolders()
	entries := b.File.Rpaths[:min(len(b.File.Rpaths), maxEntries)]
	for i, entry := range entries {
		if !slices.Contains(entries[:i], entry) {
			b.checkEntry(entry)
		}
	}
	b.checkDead(entries)
	b.checkDuplicates()
	b.checkInstallName()
}

func (b *binary) name() string { return path.Base(b.File.Path) }

func (b *binary) remark(rule string, severity analysis.Severity, entry, problem string, fixes ...analysis.Fix) {
	b.pass.Report(analysis.Diagnostic{
		Rule: rule, Severity: severity, Span: b.span, Keys: []analysis.Key{analysis.RpathKey(b.Path, entry)}, Fixes: fixes,
		Message: fmt.Sprintf("the rpath %s of %s %s", rpath.Quote(entry), b.name(), problem),
	})
}

func (b *binary) checkEntry(entry string) {
	view := b.pass.View
	remove := analysis.Fix{Title: "Remove the rpath " + rpath.Quote(entry), Patches: []object.Patch{rpath.Replace(b.File, entry)}}
	flaw, flawed := rpath.Judge(entry, rpath.System(b.File))
	if !flawed {
		return
	}
	severity := analysis.Info
	const setuidOrSetgid = 0o6000
	switch {
	case view.Stat(b.File.Path).Mode&setuidOrSetgid != 0 && !strings.HasPrefix(entry, "/"):
		severity = analysis.Warning
		flaw.Problem += ", so whoever starts this setuid program can choose its libraries"
		remove.Preferred = true
	case flaw.Rule == rpath.EmptyRule:
		severity = analysis.Hint // CMake pads a build's run path with colons
	}
	var fixes []analysis.Fix
	if flaw.Repair != nil && severity != analysis.Warning {
		fixes = append(fixes, Repair(b.File, entry, flaw.Repair...))
	}
	b.remark(flaw.Rule, severity, entry, flaw.Problem, append(fixes, remove)...)
}

// checkDead makes one remark for all, since a binary that may be installed in several ways has many.
func (b *binary) checkDead(entries []string) {
	dead := slices.DeleteFunc(slices.Clone(entries), func(entry string) bool { return !b.isDead(entry) })
	if len(dead) == 0 {
		return
	}
	problem := "leads to no folder"
	if len(dead) > 1 {
		problem += ", nor does " + strings.Join(dead[1:], " or ")
	}
	b.remark("dead-rpath", analysis.Hint, dead[0], problem, analysis.Fix{
		Title: "Remove the dead rpaths of " + b.name(), Patches: []object.Patch{{Path: b.File.Path, RemoveRpaths: dead}},
	})
}

func (b *binary) isDead(entry string) bool {
	folder, known := rpath.Folder(b.pass.View, b.Image, entry)
	if _, flawed := rpath.Judge(entry, rpath.System(b.File)); flawed || !known || rpath.System(b.File) != b.pass.View.OS {
		return false
	}
	info := b.pass.View.Stat(folder)
	inSharedCache := b.File.Format == object.MachO && machine.BelongsToSystem(path.Clean(folder))
	return !info.IsFolder() && !info.Denied() && !inSharedCache
}

// Repair returns the fix that changes one entry of a file to others.
func Repair(file *object.File, entry string, with ...string) analysis.Fix {
	return analysis.Fix{
		Title:   fmt.Sprintf("Change the rpath %s of %s to %s", rpath.Quote(entry), path.Base(file.Path), strings.Join(with, " and ")),
		Patches: []object.Patch{rpath.Replace(file, entry, with...)},
	}
}

// KeepOnce returns the fix for a file's repeated entries.
func KeepOnce(file *object.File) (repeated []string, fix analysis.Fix) {
	counts := map[string]int{}
	for _, entry := range file.Rpaths {
		if counts[entry]++; counts[entry] == 2 && entry != "" {
			repeated = append(repeated, entry)
		}
	}
	return repeated, analysis.Fix{
		Title:   "Keep each rpath of " + path.Base(file.Path) + " once",
		Patches: []object.Patch{{Path: file.Path, RemoveRpaths: repeated, AddRpaths: repeated}},
	}
}

func (b *binary) checkDuplicates() {
	repeated, fix := KeepOnce(b.File)
	if repeated == nil {
		return
	}
	severity, problem := analysis.Hint, "is listed more than once"
	if b.File.Format == object.MachO {
		severity, problem = analysis.Info, problem+", which macOS 15.4 and later refuse in a file linked with a recent SDK"
	}
	b.remark("duplicate-rpath", severity, repeated[0], problem, fix)
}

func (b *binary) checkInstallName() {
	id := b.File.ID
	if b.File.Format != object.MachO || b.File.Kind != object.Library || id == "" || id[0] == '/' || id[0] == '@' {
		return
	}
	better := "@rpath/" + path.Base(id)
	b.pass.Report(analysis.Diagnostic{
		Rule: "bare-install-name", Severity: analysis.Info, Span: b.span,
		Message: fmt.Sprintf("the install name of %s is %s, so what links to it will seek it in the working folder", b.name(), id),
		Fixes:   []analysis.Fix{{Title: "Change the install name to " + better, Patches: []object.Patch{{Path: b.File.Path, ID: better}}}},
	})
}
