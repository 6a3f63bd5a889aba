package libraries

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"ldlens/analyzers/rpaths"
	"ldlens/internal/diagnose/rpath"
	"ldlens/internal/env"
	"ldlens/internal/loader"
	"ldlens/internal/locate"
	"ldlens/internal/machine"
	"ldlens/internal/object"
	"ldlens/internal/toolkit"
	"ldlens/internal/tree"
)

// usable returns the slice of a file that the program could load as a library, or nil.
func (l *load) usable(name string) *object.File {
	binary, err := object.Open(l.view, name)
	if err != nil || binary.Format != l.program().File.Format || toolkit.IsStub(l.view, name) || toolkit.IsCompat(l.view, name) {
		return nil
	}
	if file := binary.Slice(l.program().File.Arch); file != nil && (file.Kind == object.Library || file.Kind == object.Plugin) {
		return file
	}
	return nil
}

// anchors returns the folders that a launch is known to concern.
func (l *load) anchors(requester *loader.Image, steps []loader.Step) []string {
	anchors := []string{path.Dir(tree.RealPath(requester)), path.Dir(tree.RealPath(l.program()))}
	for _, step := range steps {
		if (step.Source == loader.Variable || step.Source == loader.OwnPath) && path.IsAbs(step.Path) && !fromWorkingFolder(step) {
			// What is left of a path that has gone is where its successor is likeliest to be.
			if folder := locate.ExistingFolder(l.view, step.Path); machine.IsInstallation(folder) && !machine.BelongsToSystem(folder) {
				anchors = append(anchors, folder)
			} else if step.Source == loader.Variable {
				anchors = append(anchors, path.Dir(step.Path))
			}
		}
	}
	const mostAnchors = 8
	anchors = slices.Compact(anchors)
	return append(anchors[:min(len(anchors), mostAnchors)], l.Dir, path.Dir(l.pass.Entry.Path))
}

// copies returns the folders that hold a usable library, the closest to an anchor first and each file once.
func (l *load) copies(leaf string, anchors []string, fits func(*object.File) bool) (folders []string) {
	var candidates []string
	for _, anchor := range anchors {
		// The installations that hold the anchor, however deep it is, in the user's spelling.
		for prefix := anchor; path.IsAbs(prefix) && machine.IsInstallation(prefix); prefix = path.Dir(prefix) {
			candidates = append(candidates, path.Join(prefix, "lib64", leaf), path.Join(prefix, "lib", leaf))
		}
	}
	candidates = append(candidates, locate.Library(l.view, leaf, l.pass.Near(slices.Clone(anchors)...))...)
	seen := map[string]bool{}
	for _, candidate := range candidates {
		if file := l.usable(candidate); file != nil && !seen[file.Path] && fits(file) {
			seen[file.Path] = true
			folders = append(folders, cmp.Or(strings.TrimSuffix(candidate, "/"+leaf), "/"))
		}
	}
	slices.SortStableFunc(folders, func(a, b string) int { return closeness(b, anchors) - closeness(a, anchors) })
	return folders
}

// closeness is the depth of the deepest folder that a folder shares with an anchor. A top-level one counts for nothing.
func closeness(folder string, anchors []string) int {
	depth := 1
	for _, anchor := range anchors {
		if shared := rpath.SharedFolder(folder, anchor); machine.IsInstallation(shared) {
			depth = max(depth, strings.Count(shared, "/"))
		}
	}
	return depth
}

func (m *miss) findCopies() {
	anchors := m.anchors(m.need.By, m.steps)
	var refused []string
	for _, step := range m.steps {
		if step.Verdict == loader.Refused && step.File != nil {
			refused = append(refused, step.File.Path)
		}
	}
	m.folders = m.copies(m.leaf, anchors, func(file *object.File) bool {
		return file.Path != tree.RealPath(m.need.By) && !slices.Contains(refused, file.Path)
	})
	if m.folders == nil && m.process.Model == loader.Dyld && m.usesRunPath() {
		if i := slices.IndexFunc(cachedFolders, m.isFoundIn); i >= 0 {
			m.folders, m.inBinary = []string{cachedFolders[i]}, true
		}
	}
	if len(m.folders) > 1 {
		m.preferWorkingCopies()
	}
	m.sure = firstIsClear(m.folders, anchors) &&
		(!rpaths.InBuildFolder(m.folders[0]) || m.checkoutOf(m.folders[0]) == m.checkoutOf(tree.RealPath(m.program())))
}

// checkoutOf returns the project that holds a path, or "". Another project's build is no clear choice.
func (c *checker) checkoutOf(name string) string {
	for ; path.IsAbs(name) && machine.IsInstallation(name); name = path.Dir(name) {
		if c.view.Stat(name+"/.git").Exists() || c.view.Stat(name+"/ldlens.toml").Exists() {
			return name
		}
	}
	return ""
}

// cachedFolders hold the libraries of macOS that are asked for through @rpath, and that are not on disk.
var cachedFolders = []string{"/usr/lib", "/usr/lib/swift"}

func (m *miss) isFoundIn(folder string) bool {
	request := withFolder(m.request, "DYLD_FALLBACK_LIBRARY_PATH", folder)
	return slices.ContainsFunc(loader.Closure(m.view, request).Images, func(image *loader.Image) bool { return gets(image, m.fault) })
}

// preferWorkingCopies drops the copies that would lack a symbol, if any would not.
func (m *miss) preferWorkingCopies() {
	const mostTried = 8
	working := slices.DeleteFunc(slices.Clone(m.folders[:min(len(m.folders), mostTried)]), func(folder string) bool {
		return slices.ContainsFunc(loader.Load(m.view, withFolder(m.request, m.searchVariable(m.leaf), folder)).Faults, func(fault *loader.Fault) bool {
			return fault.Image.Path == m.need.By.Path && (fault.Symbols != nil || fault.Version != "" || fault.Kind == loader.TooOld)
		})
	})
	if len(working) > 0 {
		m.folders = working
	}
}

// withFolder returns a request with a folder first in a search path.
func withFolder(request loader.Request, variable, folder string) loader.Request {
	value := env.Text(folder)
	if old, _ := request.Env.Passed(variable); old.Empty() != env.Yes {
		value = env.Concat(value, env.Text(":"), old)
	}
	request.Env = request.Env.With(variable, env.Variable{Value: value, Set: env.Yes, Exported: env.Yes})
	return request
}

// mostFollowOns bounds the further libraries that one fix goes on to find.
const mostFollowOns = 8

// nextMiss returns a library that is missed only once a fix has brought its requester in, and the folder that clearly has it.
func (l *load) nextMiss(view *machine.View, request loader.Request) (*loader.Need, string) {
	for _, fault := range loader.Closure(view, request).Faults {
		need := fault.Need
		if fault.Kind != loader.MissingLibrary || need.By.File == nil ||
			slices.ContainsFunc(l.process.Images, func(image *loader.Image) bool { return tree.RealPath(image) == need.By.File.Path }) {
			continue
		}
		anchors := l.anchors(need.By, nil)
		if folders := l.copies(loader.Tail(need.Name), anchors, func(*object.File) bool { return true }); firstIsClear(folders, anchors) {
			return need, folders[0]
		}
	}
	return nil, ""
}

func firstIsClear(folders, anchors []string) bool {
	return len(folders) == 1 || len(folders) > 1 && closeness(folders[0], anchors) > closeness(folders[1], anchors)
}

// meant makes a folder the clear choice if it holds a usable copy, and reports whether it does.
func (m *miss) meant(folder string) bool {
	if m.usable(machine.Join(folder, m.leaf)) == nil {
		return false
	}
	others := slices.DeleteFunc(m.folders, func(other string) bool { return m.view.RealPath(other) == m.view.RealPath(folder) })
	m.folders, m.sure = slices.Insert(others, 0, folder), true
	return true
}
