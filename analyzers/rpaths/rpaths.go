package rpaths

import (
	_ "embed"
	"fmt"
	"path"
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/diagnose/rpath"
	"ldlens/internal/layout"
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
	if b.wantsRemarks() {
		b.checkDead(entries)
		b.checkDuplicates()
		b.checkInstallName()
	}
}

func (b *binary) name() string { return path.Base(b.File.Path) }

// wantsRemarks reports whether the user asked about this very file, and could change how it is built.
func (b *binary) wantsRemarks() bool {
	return b.pass.Entry.Named && layout.Installed(b.pass.View, b.File.Path) == ""
}

func (b *binary) report(rule string, doubts analysis.Doubts, entry, problem string, fixes ...analysis.Fix) {
	b.pass.Report(analysis.Diagnostic{
		Rule: rule, Doubts: doubts, Span: b.span, Keys: []analysis.Key{analysis.RpathKey(b.Path, entry)}, Fixes: fixes,
		Message: fmt.Sprintf("the rpath %s of %s %s", rpath.Quote(entry), b.name(), problem),
	})
}

func (b *binary) checkEntry(entry string) {
	flaw, flawed := rpath.Judge(entry, b.File.Format.System().OS)
	if !flawed {
		return
	}
	const setuidOrSetgid = 0o6000
	isPrivileged := b.pass.View.Stat(b.File.Path).Mode&setuidOrSetgid != 0
	remove := rpath.Remove(b.File, entry)
	inBuild := layout.BuildTree(b.pass.View, b.File.Path) != ""
	isPadding := b.File.IsPadding(entry) && (inBuild || entry == b.File.Rpaths[len(b.File.Rpaths)-1])
	if isPadding && inBuild {
		remove = analysis.Fix{} // the install step needs the room
	}
	switch {
	case isPrivileged && !strings.HasPrefix(entry, "/"):
		b.report(flaw.Rule, analysis.Unmet, entry, flaw.Problem+", so whoever starts this setuid program can choose its libraries", remove)
	case isPadding || !b.wantsRemarks():
	case flaw.Repair != nil:
		b.report(flaw.Rule, analysis.Untidy, entry, flaw.Problem, flaw.Fix(b.File, entry), remove)
	default:
		b.report(flaw.Rule, analysis.Untidy, entry, flaw.Problem, remove)
	}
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
	b.report("dead-rpath", analysis.Untidy, dead[0], problem, analysis.Fix{
		Title: "Remove the rpaths of " + b.name() + " that lead nowhere", Patches: []object.Patch{{Path: b.File.Path, RemoveRpaths: dead}},
	})
}

func (b *binary) isDead(entry string) bool {
	folder, known := rpath.Folder(b.pass.View, b.Image, entry)
	_, flawed := rpath.Judge(entry, b.File.Format.System().OS)
	// Meson pads a run path with a folder below $ORIGIN too.
	isPadding := b.File.IsPadding(path.Base(entry))
	if flawed || !known || isPadding || b.File.Format != b.pass.View.System().Format {
		return false
	}
	info := b.pass.View.Stat(folder)
	inSharedCache := b.File.Format == object.MachO && machine.BelongsToSystem(path.Clean(folder))
	return !info.IsFolder() && !info.Denied() && !inSharedCache
}

func (b *binary) checkDuplicates() {
	repeated, fix := rpath.KeepOnce(b.File)
	if repeated == nil {
		return
	}
	doubts, problem := analysis.Untidy, "is listed more than once"
	if b.File.Format == object.MachO {
		doubts, problem = 0, problem+", which macOS 15.4 and later refuse in a file linked with a recent SDK"
	}
	b.report("duplicate-rpath", doubts, repeated[0], problem, fix)
}

func (b *binary) checkInstallName() {
	id := b.File.ID
	if b.File.Format != object.MachO || b.File.Kind != object.Library || id == "" || id[0] == '/' || id[0] == '@' {
		return
	}
	better := "@rpath/" + path.Base(id)
	b.pass.Report(analysis.Diagnostic{
		Rule: "bare-install-name", Span: b.span,
		Message: fmt.Sprintf("the install name of %s is %s, so programs that link to it will look for it in the working folder", b.name(), id),
		Fixes:   []analysis.Fix{{Title: "Change the install name to " + better, Patches: []object.Patch{{Path: b.File.Path, ID: better}}}},
	})
}
