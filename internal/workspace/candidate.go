package workspace

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/check"
	"ldlens/internal/config"
	"ldlens/internal/lazy"
	"ldlens/internal/machine"
	"ldlens/internal/script"
	"ldlens/internal/script/formats"
	"ldlens/internal/script/sh"
	"ldlens/internal/source"
)

// A Location is a real path of a machine.
type Location struct {
	Machine *machine.Machine
	Path    string
}

// Host returns this computer's path for the location.
func (l Location) Host() string { return l.Machine.HostPath(l.Path) }

// LocationOf returns the file that a finding is in.
func LocationOf(f check.Finding) Location { return Location{f.Result.Checker.Machine, f.Span.Path()} }

// A Candidate is one way to reach an entry point. Links may give a file several.
type Candidate struct {
	Path    string         // where it was found
	Real    string         // on the target
	Entry   analysis.Entry // zero if the file turns out to be no entry point
	name    string         // how it was named, if it was
	project *project
	id      machine.FileID
	opener  *Workspace   // set if it is an archive
	typed   *source.File // set if it is a typed line, which is in no file
}

// Checker returns the checker that governs the candidate.
func (c *Candidate) Checker() *check.Checker { return c.project.checker }

// Location returns the file itself.
func (c *Candidate) Location() Location { return Location{c.Checker().Machine, c.Real} }

// Same reports whether two candidates, which may be nil, give the same result.
func (c *Candidate) Same(other *Candidate) bool {
	if c == nil || other == nil {
		return c == other
	}
	return c.project == other.project && c.Entry == other.Entry && c.Real == other.Real && c.opener == other.opener
}

// Check checks the entry point. An archive that cannot be read has a finding that says why, and that is the error too.
func (c *Candidate) Check(ctx context.Context) (*check.Result, error) {
	view := c.Checker().Machine.View()
	switch {
	case c.opener != nil:
		return c.opener.checkArchive(ctx, view, c)
	case c.typed != nil:
		view = view.AssumeText(c.typed)
	case c.Entry.Format != nil:
		view.Room = source.AwaitRoom(int(view.Stat(c.Real).Size))
		defer view.Room.Release()
	}
	return c.Checker().Check(view, c.Entry), nil
}

// NameOf returns how the user knows a candidate's file.
func (w *Workspace) NameOf(c *Candidate) string { return cmp.Or(c.name, w.spell(c.Path)) }

// Saved returns the candidate for a file or folder as it is on disk.
func (w *Workspace) Saved(name string) (*Candidate, error) {
	name, _ = w.splitMember(w.inRoot(name))
	c := &Candidate{Path: w.resolve(name), name: name}
	p, target, info, err := w.locate(region{name: name, path: c.Path})
	if err != nil {
		return nil, err
	}
	c.project, c.Real = p, info.Path
	if entry, known := entryFor(p.checker.Machine.View(), target); known && info.IsFile() {
		c.Entry = entry
		c.Entry.Named = true
	}
	return c, nil
}

// Opened returns the candidate for a text in an editor, which need not have been saved, or nil if
// it is outside the target. Shell means that the editor takes it for a shell script, whatever its name.
func (w *Workspace) Opened(name, text string, shell bool) *Candidate {
	path := w.resolve(name)
	p, target, info, _ := w.locate(region{name: name, path: path})
	if p == nil {
		return nil
	}
	c := &Candidate{Path: path, name: name, project: p, Real: target}
	if info.Exists() {
		c.Real = info.Path
	}
	head := text[:min(len(text), 256)]
	format := cmp.Or(formats.Detect(target, head), formats.Detect(c.Real, head))
	_, hasShebang := script.ParseShebang(head)
	switch {
	case filepath.Base(path) == config.FileName:
		format = settingsFormat
	case format == nil && shell && !hasShebang:
		format = sh.Format
	}
	excluded := matches(p.settings.Exclude, p.folder, path) || slices.ContainsFunc(w.regions, func(r region) bool {
		return machine.Within(path, r.path) && matches(w.options.Exclude, r.path, path)
	})
	if format != nil && !excluded {
		c.Entry = analysis.Entry{Path: target, Format: format, Named: true}
	}
	return c
}

func entryFor(view *machine.View, target string) (analysis.Entry, bool) {
	if filepath.Base(target) == config.FileName {
		return analysis.Entry{Path: target, Format: settingsFormat}, true
	}
	return check.EntryFor(view, target)
}

var shellLine = lazy.Regexp(`(?m)^\x{FEFF}?[ \t]*(?:(?:export|source|\.|cd|exec|env|set|unset|module|conda|if \[\[?)[ \t]|[A-Za-z_]\w*\+?=|(?:DY)?LD_\w+|"?(?:\$\w|\$\{|[.~]{0,2}/\w))`)

// mayBeShell reports whether a text of no known format, asked for by name, is read as shell.
// It takes some evidence, since "ldlens fix *" must not rewrite prose or another language.
func mayBeShell(view *machine.View, target string) bool {
	if _, foreign := script.ParseShebang(view.Head(target)); foreign || isOtherLanguage(target) {
		return false
	}
	file, err := view.Text(target)
	return err != nil || shellLine().MatchString(file.Text) // the check says why it cannot be read
}

// Choose keeps one candidate for each file: one that was named, or else the file itself before a link to it.
func Choose(found []*Candidate) []*Candidate {
	rank := func(c *Candidate) int {
		switch {
		case c.name != "":
			return 0
		case c.Entry.Path == c.Real:
			return 1
		}
		return 2
	}
	slices.SortFunc(found, func(a, b *Candidate) int { return cmp.Or(rank(a)-rank(b), strings.Compare(a.Path, b.Path)) })
	type file struct {
		machine *machine.Machine
		real    string
		id      machine.FileID
	}
	seen := make(map[file]bool, 2*len(found))
	return slices.DeleteFunc(found, func(c *Candidate) bool {
		byPath, byID := file{machine: c.Checker().Machine, real: c.Real}, file{machine: c.Checker().Machine, id: c.id}
		repeated := seen[byPath] || seen[byID]
		seen[byPath] = true
		// What a link leads to can change with no event at the link, so its ID is not kept.
		seen[byID] = seen[byID] || c.id != machine.FileID{} && rank(c) < 2
		return repeated
	})
}
