package workspace

import (
	"context"
	"iter"
	"maps"
	"path/filepath"
	"slices"

	"ldlens/internal/config"
	"ldlens/internal/machine"
)

// An Observer follows the scans of an Inventory. Entering and Blank may be called by several goroutines at once.
type Observer interface {
	// Entering is told of a folder on disk before it is listed.
	Entering(folder string)
	// Blank is told of a file that starts with zeros, as a binary does while it is linked.
	Blank(Location)
	// Keeps reports whether an entry point that is no longer found should stay listed for now.
	Keeps(*Candidate) bool
}

// An Inventory is a workspace's entry points, kept current by scanning only
// what has changed. It belongs to one goroutine.
type Inventory struct {
	workspace *Workspace
	observer  Observer

	found  map[string]*Candidate // by path
	walked map[string]place      // the folders in which entry points are looked for
	extra  []region
	links  map[string]*machine.View // what was read to follow each link
}

// Inventory scans the workspace. It gives up when ctx ends.
func (w *Workspace) Inventory(ctx context.Context, observer Observer) *Inventory {
	s := w.newScan(ctx, observer)
	_ = s.run(w.regions) // a path that is missing is scanned when it appears
	v := &Inventory{workspace: w, observer: observer, found: map[string]*Candidate{}, walked: s.walked, extra: s.extra, links: s.links}
	v.replace(nil, s)
	return v
}

// Candidates returns every way to reach an entry point.
func (v *Inventory) Candidates() []*Candidate { return slices.Collect(maps.Values(v.found)) }

// Walks reports whether entry points are looked for in a folder.
func (v *Inventory) Walks(folder string) bool { return v.walked[folder].region != nil }

// Links returns what was read to follow each link. The folders that those views read must be watched.
func (v *Inventory) Links() iter.Seq2[string, *machine.View] { return maps.All(v.links) }

func (v *Inventory) regions() []region { return slices.Concat(v.workspace.regions, v.extra) }

// Outdated reports whether changes at some paths call for a new workspace,
// because settings have changed or a region is somewhere else.
func (v *Inventory) Outdated(changed map[string]bool) bool {
	if len(changed) == 0 {
		return false
	}
	for path := range changed {
		if filepath.Base(path) == config.FileName && v.Walks(filepath.Dir(path)) {
			return true
		}
	}
	w := v.workspace
	rootIsRewritten := w.root.file != "" && machine.WithinAny(w.root.file, changed)
	if rootIsRewritten || slices.ContainsFunc(v.regions(), w.hasMoved) {
		return true
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for folder, p := range w.projects {
		file := machine.Join(folder, config.FileName)
		if folder != "" && machine.WithinAny(file, changed) && (p.folder == folder || w.peek(file).Exists()) {
			return true
		}
	}
	return false
}

// hasMoved reports whether the links on the way to a region now lead elsewhere.
func (w *Workspace) hasMoved(r region) bool {
	if r.builder == nil {
		return w.resolve(r.link) != r.path
	}
	m := r.builder.checker.Machine
	target, _ := m.TargetPath(r.link)
	return filepath.Clean(m.HostPath(m.View().RealPath(target))) != r.path
}

// Rescan looks for entry points again at and below some paths, and reports whether they differ.
// Outdated means that it came upon another region, which calls for a new workspace.
func (v *Inventory) Rescan(ctx context.Context, changed map[string]bool) (differs, outdated bool) {
	s := v.workspace.newScan(ctx, v.observer)
	tops, hadFolders := map[string]bool{}, false
	for path := range changed {
		if v.Walks(filepath.Dir(path)) || v.found[path] != nil || v.links[path] != nil {
			tops[path] = true
		}
	}
	unchanged := func(r region) bool { return !machine.WithinAny(r.path, changed) }
	for _, r := range slices.DeleteFunc(v.regions(), unchanged) {
		tops[r.path] = true
	}
	if len(tops) == 0 {
		return false, false
	}
	for path := range tops {
		hadFolders = hadFolders || v.Walks(path)
	}
	// As in the first scan, build folders come last, so that they take only the folders that nothing else does.
	s.extra = slices.DeleteFunc(slices.Clone(v.extra), unchanged)
	v.revisit(s, tops)
	_ = s.run(slices.DeleteFunc(slices.Clone(v.workspace.regions), unchanged)) // as in the first scan
	if slices.ContainsFunc(s.extra, func(r region) bool { return !slices.Contains(v.extra, r) }) {
		return false, true
	}
	take(v.walked, tops, hadFolders)
	take(v.links, tops, hadFolders)
	maps.Copy(v.walked, s.walked)
	maps.Copy(v.links, s.links)
	return v.replace(take(v.found, tops, hadFolders), s), false
}

// revisit starts to scan those of some paths that are in folders already walked.
func (v *Inventory) revisit(s *scan, paths map[string]bool) {
	for path := range paths {
		parent := filepath.Dir(path)
		// A path below another is covered by that one's scan.
		if v.Walks(parent) && !machine.WithinAny(parent, paths) {
			at := v.walked[parent]
			s.spawn(func() { s.visit(at.region, at.project, path, s.peek(path).Kind) })
		}
	}
}

// take removes and returns what a map has for some paths, and for all below them if deep is set.
func take[V any](known map[string]V, paths map[string]bool, deep bool) map[string]V {
	taken, keys := map[string]V{}, maps.Keys(paths)
	if deep {
		keys = maps.Keys(known)
	}
	for path := range keys {
		if value, ok := known[path]; ok && machine.WithinAny(path, paths) {
			taken[path] = value
			delete(known, path)
		}
	}
	return taken
}

// replace lists what a scan found in place of the old candidates, and reports whether they differ.
func (v *Inventory) replace(old map[string]*Candidate, s *scan) (differs bool) {
	for _, c := range s.found {
		// A file that was named may lie in a folder that is scanned as well.
		if other := v.found[c.Path]; other == nil || other.name == "" {
			v.found[c.Path] = c
		}
	}
	for _, c := range s.found {
		differs = differs || old[c.Path] == nil || *old[c.Path] != *v.found[c.Path]
	}
	for path, c := range old {
		switch {
		case v.found[path] != nil:
		case v.observer.Keeps(c):
			v.found[path] = c
		default:
			differs = true
		}
	}
	return differs
}
