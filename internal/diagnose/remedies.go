package diagnose

// This file builds the remedies that work whatever keeps a library out of reach: a search path, and a run path.

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/diagnose/rpath"
	"ldlens/internal/env"
	"ldlens/internal/layout"
	"ldlens/internal/loader"
	"ldlens/internal/machine"
	"ldlens/internal/object"
)

const (
	// maxRounds bounds how deep a remedy follows the libraries that it brings in, and that then miss their own.
	maxRounds = 8
	// maxAddedFolders bounds the folders that one remedy sets out to add. Each is searched for every library.
	maxAddedFolders = 16
)

// A goal is a request for a library, and the folder whose copy it should get.
type goal struct {
	need   *loader.Need
	folder string
}

// remediesFor returns the remedies for libraries that are missing for one reason, the best first.
func (l *load) remediesFor(group []Cause) []analysis.Fix {
	first := group[0]
	var goals []goal
	folders := map[string]bool{}
	for _, c := range group {
		goals, folders[c.Copies[0]] = append(goals, goal{c.Fault.Need, c.Copies[0]}), true
	}
	if len(folders) > maxAddedFolders {
		return first.Remedies
	}
	var all Cause
	for _, fix := range first.Remedies {
		all.offer(l.withFurtherPatches(fix, goals[1:]))
	}
	if isListed(first.Fault.Need) && strings.Contains(first.Fault.Need.Name, "/") {
		return all.Remedies
	}
	const mostCopiesOffered = 3
	for _, folder := range first.Copies[:min(len(first.Copies), mostCopiesOffered)] {
		if l.isOtherProjectsBuild(folder) {
			continue
		}
		goals[0].folder = folder
		patch, setting := l.withFurtherPatches(l.reach(goals[0]), goals[1:]), l.addFolders(goals)
		if first.inBinary {
			all.offer(patch, setting)
		} else {
			all.offer(setting, patch)
		}
	}
	for i := range all.Remedies {
		// The faults past the limit were there before, and are not the remedy's doing.
		all.Remedies[i].Reveals = len(l.process.Faults) > maxFaults
	}
	return all.Remedies
}

// isOtherProjectsBuild reports whether a folder is in a build that the program should not come to depend on.
func (l *load) isOtherProjectsBuild(folder string) bool {
	return layout.Build.In(folder) && layout.OuterRepository(l.view, folder) != layout.OuterRepository(l.view, l.program().File.Path)
}

// stillMissing returns what a changed launch goes on missing: the goals that are not yet met,
// and the libraries that are asked for only now, where one copy is clearly the closest.
func (l *load) stillMissing(view *machine.View, request loader.Request, goals []goal) (missing []goal) {
	faults := loader.Closure(view, request).Faults
	for _, fault := range faults[:min(len(faults), maxFaults)] {
		need := fault.Need
		if fault.Kind != loader.MissingLibrary || need.By.File == nil {
			continue
		}
		if i := slices.IndexFunc(goals, func(g goal) bool { return g.need.Name == need.Name }); i >= 0 {
			missing = append(missing, goal{need, goals[i].folder})
			continue
		}
		if slices.ContainsFunc(l.process.Images, func(image *loader.Image) bool { return image.RealPath() == need.By.File.Path }) {
			continue
		}
		near := l.foldersNear(need.By, nil)
		folders, _ := l.splitStale(l.foldersWith(need.Name, near, func(*object.File) bool { return true }), loader.Tail(need.Name))
		if len(folders) == 1 || len(folders) > 1 && closeness(folders[0], near) > closeness(folders[1], near) {
			missing = append(missing, goal{need, folders[0]})
		}
	}
	return missing
}

const frameworkPath = "DYLD_FRAMEWORK_PATH"

// searchVariable returns the variable whose folders are searched first for a library.
func (l *load) searchVariable(library string) string {
	if l.process.Model == loader.Dyld && strings.Contains(loader.Tail(library), ".framework/") {
		return frameworkPath
	}
	return l.program().File.Format.System().LibraryPath
}

// fallbackOf returns the variable that is searched last in place of one that is searched first, if there is one.
func fallbackOf(variable string) string {
	return strings.Replace(strings.Replace(variable, "FALLBACK_", "", 1), "DYLD_", "DYLD_FALLBACK_", 1)
}

// withFolders returns a request with some folders first in a search path.
func withFolders(request loader.Request, variable string, folders ...string) loader.Request {
	value := env.Text(strings.Join(folders, ":"))
	if old, _ := request.Env.Passed(variable); old.Empty() != env.Yes {
		value = env.Concat(value, env.Text(":"), old)
	}
	request.Env = request.Env.With(variable, env.Variable{Value: value, Set: env.Yes, Exported: env.Yes})
	return request
}

// sharedFolders hold so many libraries that, on DYLD_LIBRARY_PATH, one is likely to replace the system's.
var sharedFolders = []string{"/usr/local/lib", "/opt/homebrew/lib", "/opt/local/lib", "/sw/lib"}

// addFolders returns the remedy that adds folders to the launch's search path, beside its closest entry.
func (l *load) addFolders(goals []goal) analysis.Fix {
	if !l.Statement.InText() {
		return analysis.Fix{}
	}
	variable := l.searchVariable(goals[0].need.Name)
	if slices.Contains(sharedFolders, goals[0].folder) || l.ownEntries(fallbackOf(variable)) != nil {
		variable = fallbackOf(variable)
	}
	var folders []string
	for round := 0; round < maxRounds && goals != nil; round++ {
		for _, g := range goals {
			if !slices.Contains(folders, g.folder) {
				folders = append(folders, g.folder)
			}
		}
		goals = l.stillMissing(l.view, withFolders(l.request, variable, folders...), nil)
	}
	fix := analysis.Fix{Title: fmt.Sprintf("Add %s to %s", FirstFew(folders, asIs), variable)}
	if entries := l.ownEntries(variable); entries != nil {
		slices.Reverse(entries)
		closest := slices.MaxFunc(entries, func(a, b env.Entry) int {
			return closeness(a.String(), folders[:1]) - closeness(b.String(), folders[:1])
		})
		for _, folder := range folders {
			fix.Edits = append(fix.Edits, closest.InsertAfter(folder)...)
		}
	}
	if fix.Edits == nil {
		fix.Edits = l.prepend(variable, strings.Join(folders, ":")).Edits
	}
	return fix
}

func (l *load) prepend(variable, folder string) analysis.Fix {
	if l.Syntax == nil || l.Syntax.Prepend == nil || !l.Statement.InText() {
		return analysis.Fix{}
	}
	return analysis.Fix{Title: fmt.Sprintf("Put %s first in %s", folder, variable), Edits: l.Syntax.Prepend(l.Statement, variable, folder)}
}

// ownEntries returns the known entries of a variable that are written in the same file as the launch.
func (l *load) ownEntries(variable string) (entries []env.Entry) {
	value, _ := l.Env.Passed(variable)
	for _, entry := range value.Entries() {
		if folder, _ := entry.Known(); folder != "" && entry.Span().InText() && entry.Span().Path() == l.Statement.Path() {
			entries = append(entries, entry)
		}
	}
	return entries
}

func searchBefore(folder string, entry env.Entry) analysis.Fix {
	return analysis.Fix{Title: fmt.Sprintf("Search %s before %s", folder, entry.String()), Edits: entry.InsertBefore(folder)}
}

func (m *miss) changeEntry(entry env.Entry, folder string) []analysis.Fix {
	fixes := []analysis.Fix{{Title: fmt.Sprintf("Change %s to %s", entry.String(), folder), Edits: entry.Rewrite(folder)}}
	if m.fault.Kind == loader.BadLibrary {
		fixes = append(fixes, searchBefore(folder, entry))
	}
	return fixes
}

// changeRpath returns the remedy that points the entry behind a step at the best copy, if there is one.
func (m *miss) changeRpath(step loader.Step) analysis.Fix {
	if m.copies == nil || m.isOtherProjectsBuild(m.copies[0]) {
		return analysis.Fix{}
	}
	return rpath.Change(step.Owner.File, step.Entry, m.entryFor(step.Owner, m.copies[0]))
}

// entryFor returns the run path entry by which an image should reach a folder.
func (l *load) entryFor(image *loader.Image, folder string) string {
	if image == l.program() && slices.Contains([]loader.Restriction{loader.Setuid, loader.Capabilities, loader.Marked}, l.process.Restricted) {
		return folder // the loader would not expand a token
	}
	return rpath.EntryFor(l.view, image, folder)
}

// reach returns the patch that makes a requester find the copy in a folder.
func (l *load) reach(g goal) analysis.Fix {
	by, leaf := g.need.By, loader.Tail(g.need.Name)
	if isListed(g.need) || by.File == nil || machine.BelongsToSystem(by.File.Path) {
		return analysis.Fix{}
	}
	if by.File.Format == object.ELF && strings.Contains(g.folder, ":") {
		return analysis.Fix{} // the colon would split the entry
	}
	entry, name := l.entryFor(by, g.folder), leaf
	if by.File.Format == object.MachO {
		name = "@rpath/" + leaf
	}
	patch := object.Patch{Path: by.File.Path}
	switch {
	case g.need.Name == name:
		patch.AddRpaths = []string{entry}
		return analysis.Fix{Title: fmt.Sprintf("Add the rpath %s to %s", entry, by.Name()), Patches: []object.Patch{patch}}
	case by.File.Format == object.ELF:
		patch.AddRpaths = []string{entry}
	case !l.rpathLeadsTo(g):
		name = strings.TrimSuffix(entry, "/") + "/" + leaf
	}
	patch.ChangeNeeds = map[string]string{g.need.Name: name}
	return analysis.Fix{Title: fmt.Sprintf("Make %s load %s", by.Name(), name), Patches: []object.Patch{patch}}
}

func (l *load) rpathLeadsTo(g goal) bool {
	isGoal := func(folder string) bool { return l.view.RealPath(folder) == l.view.RealPath(g.folder) }
	return slices.ContainsFunc(requesters(g.need), func(owner *loader.Image) bool { return l.firstFolder(owner, owner.File.Rpaths, isGoal) != "" })
}

// withFurtherPatches adds to a patch those for the libraries that would still be missing after it.
// A spelling is left as it is, since any addition would be a choice.
func (l *load) withFurtherPatches(fix analysis.Fix, goals []goal) analysis.Fix {
	if fix.Patches == nil || fix.Class != analysis.Choice {
		return fix
	}
	view, tried, applied := l.view, map[string]bool{}, 0
	for round := 0; round < maxRounds && applied < len(fix.Patches); round++ {
		for _, patch := range fix.Patches[applied:] {
			view = object.Assume(view, patch)
		}
		applied = len(fix.Patches)
		var further []object.Patch
		for _, g := range l.stillMissing(view, l.request, goals) {
			if patches := l.reach(g).Patches; patches != nil && !tried[g.need.Name] {
				tried[g.need.Name], further = true, joinPatch(further, patches[0])
			}
		}
		fix.Patches = append(fix.Patches, further...)
	}
	if len(fix.Patches) > 1 {
		fix.Title += ", and do the same for the other missing libraries"
	}
	return fix
}

// joinPatch adds a patch that reach made to a list, which has one patch for each file.
func joinPatch(patches []object.Patch, patch object.Patch) []object.Patch {
	i := slices.IndexFunc(patches, func(other object.Patch) bool { return other.Path == patch.Path })
	if i < 0 {
		i, patches = len(patches), append(patches, object.Patch{Path: patch.Path, ChangeNeeds: map[string]string{}})
	}
	maps.Copy(patches[i].ChangeNeeds, patch.ChangeNeeds)
	for _, entry := range patch.AddRpaths {
		if !slices.Contains(patches[i].AddRpaths, entry) {
			patches[i].AddRpaths = append(patches[i].AddRpaths, entry)
		}
	}
	return patches
}
