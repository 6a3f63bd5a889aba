package workspace

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/archive"
	"ldlens/internal/check"
	"ldlens/internal/container"
	"ldlens/internal/layout"
	"ldlens/internal/machine"
	"ldlens/internal/object"
	"ldlens/internal/parallel"
	"ldlens/internal/script/pyfile"
	"ldlens/internal/source"
	"ldlens/internal/target"
)

// isBuiltWheel reports whether a scan opens a file as an archive. It opens no others.
func isBuiltWheel(file string) bool {
	return archive.IsWheel(file) && layout.Wheels.Has(path.Base(path.Dir(file)))
}

// contents are the files of an archive, or of one image in it, on a machine of their own.
type contents struct {
	checker *check.Checker
	files   *archive.Files
	image   *archive.Image // nil unless it is one
	// file is the archive's real path on the machine that holds it, and top is where its members are on the checker's.
	file, top string
}

// openArchive reads the list of an archive's members, and tells the user how far it has come until done is called.
func (w *Workspace) openArchive(ctx context.Context, view *machine.View, file string) (opened *archive.Archive, done func(), err error) {
	var progress func(read, total int64)
	done = func() {}
	if w.options.Reading != nil {
		name := w.Name(view.Machine, file)
		progress = func(read, total int64) { w.options.Reading(name, read, total) }
		done = func() { w.options.Reading(name, 0, 0) }
	}
	opened, err = archive.Open(ctx, view, file, progress)
	return opened, done, err
}

// mounted returns an archive's members as a folder beside it.
func (w *Workspace) mounted(p *project, file string, files *archive.Files) (*contents, error) {
	if err := files.CheckLinks(); err != nil {
		return nil, err
	}
	checker, top := *p.checker, file+archive.Mark
	m, err := files.On(p.checker.Machine, top)
	checker.Machine, checker.Host, checker.Plugins, checker.Shipment = m, nil, nil, shipmentOfArchive(p.checker.Shipment, file, files)
	return &contents{checker: &checker, files: files, file: file, top: top}, err
}

// shipmentOfArchive says where an archive's members go, given where its project's files do.
// A wheel goes to the systems that its name promises, unless the user asks about others.
func shipmentOfArchive(project *target.Shipment, file string, files *archive.Files) *target.Shipment {
	paths := []string{file + archive.Mark}
	var promised []*target.Target
	if archive.IsWheel(file) && !project.IsOnly() {
		promised = target.OfWheel(files.TaggedName(file))
	}
	switch {
	case promised != nil:
		return &target.Shipment{Targets: promised, Paths: paths, Only: true}
	case project == nil:
		return nil
	}
	return &target.Shipment{Targets: project.Targets, Paths: paths, Arch: project.Arch, Env: project.Env, Only: project.Only}
}

// checkArchive checks all that an archive holds. The result is that of one entry point, the archive.
// Its findings have the members' paths and no fixes, and it covers the members that were checked.
func (w *Workspace) checkArchive(ctx context.Context, view *machine.View, c *Candidate) (*check.Result, error) {
	whole := &check.Result{Checker: c.Checker(), Entry: c.Entry, Path: view.RealPath(c.Entry.Path), View: view}
	opened, done, err := w.openArchive(ctx, view, c.Entry.Path)
	defer done()
	if err == nil && opened.Files != nil {
		err = w.checkMembers(ctx, c.project, opened.Files, whole)
	} else if err == nil {
		err = w.checkImages(c.project, opened.Images, whole)
	}
	slices.Sort(whole.Covers)
	if err != nil {
		refusal := analysis.Diagnostic{Rule: check.UnreadableRule, Span: source.Binary(whole.Path), Message: "not checked: " + err.Error()}
		whole.Diagnostics, whole.Unjudged, whole.Covers = []analysis.Diagnostic{refusal.Weighed()}, nil, nil
	}
	return whole, err
}

func (w *Workspace) checkMembers(ctx context.Context, p *project, files *archive.Files, whole *check.Result) error {
	in, err := w.mounted(p, whole.Path, files)
	if err != nil {
		return err
	}
	entries := in.entries()
	results := make([]*check.Result, len(entries))
	parallel.For(len(entries), func(i int) {
		if ctx.Err() == nil {
			results[i] = in.checker.Check(in.checker.Machine.View(), entries[i])
		}
	})
	if err := cmp.Or(ctx.Err(), files.Err()); err != nil {
		return err
	}
	in.relay(results, whole)
	// What was read outside the archive counts as read for it, so that a change there is noticed.
	for _, result := range results {
		for _, info := range result.View.Names() {
			if !machine.Within(info.Path, in.top) {
				whole.View.Lstat(info.Path)
			}
		}
	}
	return nil
}

// entries returns the members that a scan of a folder would check. Of a wheel, only the binaries count.
func (in *contents) entries() []analysis.Entry {
	names := slices.DeleteFunc(in.files.Paths(), func(name string) bool {
		return skipsFile(name) || slices.ContainsFunc(strings.Split(path.Dir(name), "/"), skipsFolder)
	})
	entries := make([]analysis.Entry, len(names))
	parallel.For(len(names), func(i int) {
		name := in.top + names[i]
		if !isPromising(name, in.checker.Machine.Peek(name)) {
			return
		}
		entry, known := check.EntryFor(in.checker.Machine.View(), name)
		if known && !pyfile.Is(entry.Format) && (entry.Format == nil || !archive.IsWheel(in.file)) {
			entries[i] = entry
		}
	})
	return slices.DeleteFunc(entries, func(entry analysis.Entry) bool { return entry.Path == "" })
}

// outside returns the path by which a file of the contents' machine is known on the machine that holds the archive.
func (in *contents) outside(name string) string {
	switch {
	case name == container.StartFile && in.image != nil:
		return in.file
	case in.image != nil || machine.Within(name, in.top) && name != in.top:
		return in.file + archive.Mark + in.files.Member(name[len(in.top):])
	}
	return name
}

// relay adds the results for some members to that for the whole archive.
func (in *contents) relay(results []*check.Result, whole *check.Result) {
	renamed := map[*source.File]*source.File{}
	rename := func(span source.Span) source.Span {
		switch name := in.outside(span.Path()); {
		case span.Path() == "":
			return source.Span{}
		case !span.InText() || name == in.file:
			return source.Binary(name)
		case renamed[span.File] == nil:
			renamed[span.File] = source.NewFile(name, span.File.Text)
		}
		return renamed[span.File].Span(span.Start, span.End)
	}
	for _, finding := range check.Merge(results) {
		d := container.Placed(finding.Diagnostic)
		// It has been weighed against the other members already, and has nothing to do with files outside.
		d.Span, d.Related = rename(d.Span), slices.Clone(d.Related)
		d.Fixes, d.Keys, d.Subject, d.Contextual, d.Relayed = nil, nil, "", false, false
		for i, note := range d.Related {
			d.Related[i].Span = rename(note.Span)
		}
		whole.Diagnostics = append(whole.Diagnostics, d)
	}
	for _, result := range results {
		whole.Covers = append(whole.Covers, in.outside(result.Path))
		for _, place := range result.Unjudged {
			if place.Path = in.outside(place.Path); place.Path == in.file {
				place.Line, place.Column = 0, 0
			}
			whole.Unjudged = append(whole.Unjudged, place)
		}
	}
}

// splitMember cuts a name such as "pkg.whl!/pkg/_core.so" into an archive and a member, unless a file has that very name.
func (w *Workspace) splitMember(name string) (file, member string) {
	file, member, marked := strings.Cut(name+"/", archive.Mark+"/")
	if !marked || under(w.cwd, file) == w.root.file || w.exists(name) || !w.exists(file) {
		return name, ""
	}
	return file, path.Join("/", member)
}

func (w *Workspace) exists(name string) bool {
	m, target := w.see(under(w.cwd, name))
	return m.View().Lstat(target).Exists()
}

// enter returns the contents of an archive, or of the image in it that is for the project's processor.
func (w *Workspace) enter(p *project, file string) (*contents, error) {
	view := p.checker.Machine.View()
	opened, done, err := w.openArchive(context.Background(), view, file)
	defer done()
	switch {
	case err != nil:
		return nil, err
	case opened.Files != nil:
		return w.mounted(p, view.RealPath(file), opened.Files)
	}
	return w.unpacked(p, view.RealPath(file), archive.Choose(opened.Images, view.Arch))
}

// A Place is a file or folder on the target of a checker.
type Place struct {
	Checker *check.Checker
	Path    string
	Name    string // how the user knows it
}

// find returns the place that a name stands for. That of an archive is the folder of its
// members, and that of an image is the program that it ends up running.
func (w *Workspace) find(name string) (Place, *contents, error) {
	file, member := w.splitMember(w.inRoot(name))
	p, at, _, err := w.locate(region{name: file, path: w.resolve(file)})
	if err != nil {
		return Place{}, nil, err
	}
	// Most names are of binaries, which are about to be opened anyway.
	if _, err := object.Open(p.checker.Machine.View(), at); err == nil || !archive.Is(p.checker.Machine.View(), at) {
		return Place{p.checker, at, name}, nil, nil
	}
	in, err := w.enter(p, at)
	if err != nil {
		return Place{}, nil, fmt.Errorf("%s: %w", file, err)
	}
	if member == "" && in.image != nil {
		member, err = container.Program(in.checker, in.image.Config)
		name += archive.Mark + member
	}
	place := Place{in.checker, path.Join(in.top, in.files.PathOf(member)), name}
	if err == nil && !in.checker.Machine.View().Stat(place.Path).Exists() {
		err = fmt.Errorf("it has no member %s", member[1:])
	}
	if err = cmp.Or(in.files.Err(), err); err != nil {
		return Place{}, nil, fmt.Errorf("%s: %w", file, err)
	}
	return place, in, nil
}

// Binaries returns the file that a name stands for, or each program and library of an archive.
func (w *Workspace) Binaries(name string) (places []Place, err error) {
	place, in, err := w.find(name)
	if err != nil {
		return nil, err
	}
	if in == nil || place.Path != in.top {
		return []Place{place}, nil
	}
	for _, entry := range in.entries() {
		binary, err := object.Open(in.checker.Machine.View(), entry.Path)
		if entry.Format == nil && (err != nil || binary.Slices[0].Kind != object.Other) {
			places = append(places, Place{in.checker, entry.Path, name + strings.TrimPrefix(in.outside(entry.Path), in.file)})
		}
	}
	if err := in.files.Err(); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if places == nil {
		return nil, fmt.Errorf("%s: it holds no program or library", name)
	}
	return places, nil
}
