package libraries

import (
	"fmt"
	"slices"
	"strings"

	"ldlens/analyzers/rpaths"
	"ldlens/internal/analysis"
	"ldlens/internal/diagnose/rpath"
	"ldlens/internal/loader"
	"ldlens/internal/machine"
	"ldlens/internal/object"
	"ldlens/internal/tree"
)

// runPath returns the images whose run paths a loader would search for a need, if all were inherited.
func runPath(need *loader.Need) (owners []*loader.Image) {
	for ; need != nil; need = need.By.LoadedBy {
		if need.By.File != nil {
			owners = append(owners, need.By)
		}
	}
	return owners
}

// repairs returns what may be wrong with an entry, the likeliest first.
func repairs(file *object.File, entry string) (flaws []rpath.Flaw) {
	token := rpath.OriginToken(rpath.System(file))
	if flaw, flawed := rpath.Judge(entry, rpath.System(file)); flawed {
		if entry == "" {
			flaw.Repair = []string{token}
		}
		return []rpath.Flaw{flaw}
	}
	if rest, ok := strings.CutPrefix(entry, "@executable_path"); ok {
		return []rpath.Flaw{{Problem: "starts from the program's folder, not the library's own", Repair: []string{token + rest}}}
	}
	if strings.HasPrefix(entry, "/") {
		return []rpath.Flaw{{Problem: "has lost its " + token + ", perhaps to a shell", Repair: []string{token + entry}}}
	}
	return nil
}

// rpathBroken finds the run path entry that was meant to find the library.
func (m *miss) rpathBroken() bool {
	if !m.usesRunPath() {
		return false
	}
	var flawed []loader.Step
	for _, step := range m.steps {
		if step.Owner == nil {
			continue
		}
		for _, flaw := range repairs(step.Owner.File, step.Entry) {
			if slices.ContainsFunc(flaw.Repair, func(entry string) bool { return m.reaches(step.Owner, entry) }) {
				m.blameRpath(step, flaw.Problem)
				m.offerPatch(rpaths.Repair(step.Owner.File, step.Entry, flaw.Repair...))
				return true
			}
			if flaw.Rule != "" && flaw.Rule != rpath.EmptyRule {
				step.Why = flaw.Problem
				flawed = append(flawed, step)
			}
		}
	}
	if flawed != nil {
		m.blameRpath(flawed[0], flawed[0].Why)
		if m.folders != nil {
			m.changeRpath(flawed[0], m.folders[0])
		}
		return true
	}
	return m.folders != nil && m.rpathDead()
}

// rpathDead blames an entry that leads nowhere, if it was left by a build or starts from the binary.
func (m *miss) rpathDead() bool {
	for _, step := range m.steps {
		if step.Owner == nil {
			continue
		}
		folder, known := rpath.Folder(m.view, step.Owner, step.Entry)
		switch {
		case !known || m.view.Stat(folder).Exists():
		case strings.HasPrefix(step.Entry, "/") && rpaths.InBuildFolder(folder):
			m.blameRpath(step, "names a build folder that is not there")
			m.changeRpath(step, m.folders[0])
			return true
		case strings.HasPrefix(step.Entry, "/") && resembles(step.Entry, m.folders[0]):
			m.blameRpath(step, "leads to no folder")
			m.changeRpath(step, m.folders[0])
			return true
		case !strings.HasPrefix(step.Entry, "/") && machine.IsInstallation(rpath.SharedFolder(step.Owner.File.Path, m.folders[0])):
			m.blameRpath(step, "leads to no folder")
			return true
		}
	}
	return false
}

func (m *miss) usesRunPath() bool {
	return strings.HasPrefix(m.need.Name, "@rpath/") || m.process.Model != loader.Dyld && !strings.Contains(m.need.Name, "/")
}

func (m *miss) reaches(owner *loader.Image, entry string) bool {
	folder, known := rpath.Folder(m.view, owner, entry)
	return known && m.meant(m.view.RealPath(folder))
}

func (m *miss) blameRpath(step loader.Step, problem string) {
	where := "is not found, and"
	if m.folders != nil {
		where = "is in " + m.folders[0] + ", but"
	}
	m.inBinary = true
	m.Message = fmt.Sprintf("%s %s the %s %s of %s %s", m.name, where, step.Source, rpath.Quote(step.Entry), tree.Name(step.Owner), problem)
	m.Keys = append(m.Keys, analysis.RpathKey(step.Owner.File.Path, step.Entry))
}

func (m *miss) changeRpath(step loader.Step, folder string) {
	m.offerPatch(rpaths.Repair(step.Owner.File, step.Entry, m.entryFor(step.Owner, folder)))
}

// entryFor returns the run path entry by which an image should reach a folder.
func (l *load) entryFor(image *loader.Image, folder string) string {
	if image == l.program() && slices.Contains([]loader.Restriction{loader.Setuid, loader.Capabilities, loader.Marked}, l.process.Restricted) {
		return folder // the loader would not expand a token
	}
	return rpath.EntryFor(l.view, image, folder)
}

func (m *miss) offerPatch(fix analysis.Fix) {
	fix = m.completed(fix)
	fix.Preferred = fix.Preferred && m.sure
	m.offer(fix)
}

func (m *miss) runpathNotInherited() bool {
	if m.process.Model != loader.Glibc || !m.usesRunPath() {
		return false
	}
	for _, owner := range runPath(m.need)[1:] {
		for _, entry := range owner.File.Rpaths {
			if !m.reaches(owner, entry) {
				continue
			}
			why := "a runpath serves only the file that has it"
			if !owner.File.Runpath {
				why = "the runpath of " + tree.Name(m.need.By) + " turns inherited rpaths off"
			}
			m.inBinary = true
			m.Message = fmt.Sprintf("%s is in %s, which %s searches, but %s", m.name, m.folders[0], tree.Name(owner), why)
			return true
		}
	}
	return false
}

// nameWrong explains a library that is asked for by a path.
func (m *miss) nameWrong() bool {
	switch {
	case askedByVariable(m.need):
		return false
	case isRelative(m.need):
		m.Message = m.name + " is not a full path, so it is sought from the working folder and in no rpath"
	case m.usesRunPath() && m.process.Model == loader.Dyld && !slices.ContainsFunc(m.steps, func(s loader.Step) bool { return s.Owner != nil }):
		m.Message = m.name + " is not found, as there is no LC_RPATH to search"
	case m.usesRunPath() || m.folders == nil:
		return false
	default:
		m.Message = m.name + " does not exist"
	}
	if m.folders != nil {
		m.Message += "; the library is in " + m.folders[0]
	}
	m.inBinary = m.inBinary || !m.usesRunPath()
	return true
}

// patchFor returns the fix that makes the requester find the copy in a folder.
func (m *miss) patchFor(folder string) analysis.Fix {
	if askedByVariable(m.need) || m.need.By.File == nil {
		return analysis.Fix{}
	}
	return m.completed(m.reach(m.need, folder))
}

func (l *load) reach(need *loader.Need, folder string) analysis.Fix {
	file, leaf := need.By.File, loader.Tail(need.Name)
	entry := l.entryFor(need.By, folder)
	patch := object.Patch{Path: file.Path}
	name := leaf
	if file.Format == object.MachO {
		name = "@rpath/" + leaf
	}
	switch {
	case strings.Contains(folder, ":") && file.Format == object.ELF:
		return analysis.Fix{}
	case need.Name == name:
		patch.AddRpaths = []string{entry}
		return analysis.Fix{Title: fmt.Sprintf("Add the rpath %s to %s", entry, tree.Name(need.By)), Patches: []object.Patch{patch}}
	case file.Format == object.ELF:
		patch.AddRpaths = []string{entry}
	case !slices.ContainsFunc(file.Rpaths, func(old string) bool {
		reached, known := rpath.Folder(l.view, need.By, old)
		return known && l.view.RealPath(reached) == l.view.RealPath(folder)
	}):
		name = strings.TrimSuffix(entry, "/") + "/" + leaf
	}
	patch.ChangeNeeds = map[string]string{need.Name: name}
	return analysis.Fix{Title: fmt.Sprintf("Make %s load %s", tree.Name(need.By), name), Patches: []object.Patch{patch}}
}

// completed adds the patches for the libraries that a fix brings in, and that
// then miss their own neighbours. The result is preferred if ldlens may apply it.
func (l *load) completed(fix analysis.Fix) analysis.Fix {
	if fix.Patches == nil {
		return fix
	}
	view := object.Assume(l.view, fix.Patches[0])
	for range mostFollowOns {
		need, folder := l.nextMiss(view, l.request)
		if need == nil {
			break
		}
		for _, patch := range l.reach(need, folder).Patches {
			view, fix.Patches = object.Assume(view, patch), append(fix.Patches, patch)
		}
	}
	if len(fix.Patches) > 1 {
		fix.Title += ", and mend the libraries that it loads"
	}
	fix.Preferred = !slices.ContainsFunc(fix.Patches, func(patch object.Patch) bool { return machine.BelongsToSystem(patch.Path) })
	return fix
}
