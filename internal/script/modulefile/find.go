package modulefile

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"ldlens/internal/machine"
	"ldlens/internal/script"
	"ldlens/internal/source"
)

// A match is what a search for a module's name gives. With no file, the module is absent or it is not known which is meant.
type match struct {
	name   string // with its version
	file   *source.File
	absent bool
	sticky bool
}

// A search looks for modules as one tool does.
type search struct {
	*script.Evaluator
	tool  tool
	trees []string
	// more means that MODULEPATH goes on with trees that are not known.
	more bool
}

func newSearch(e *script.Evaluator, t tool) search {
	s := search{Evaluator: e, tool: t}
	for _, entry := range e.Env.Get("MODULEPATH").Value.Entries() {
		tree, known := e.Absolute(entry.Value)
		if !known || e.Effects().Level == script.OtherMachine {
			s.more = true
			break
		}
		s.trees = append(s.trees, tree)
	}
	return s
}

// find returns the module that a name stands for. Where the tool is not known, both must agree, unless a Lua file shows it to be Lmod.
func find(e *script.Evaluator, name string) match {
	t := toolIn(e)
	if t != eitherTool {
		return newSearch(e, t).resolve(name, maxAliases)
	}
	ofLmod := newSearch(e, lmod).resolve(name, maxAliases)
	if ofLmod.file != nil && isLua(ofLmod.file) {
		store(e, toolKey, string(lmod))
		return ofLmod
	}
	other := newSearch(e, environmentModules).resolve(name, maxAliases)
	switch {
	case other.absent && ofLmod.file != nil:
		return ofLmod // whoever wrote the name has the tool that knows it
	case ofLmod.absent, other.file == ofLmod.file:
		other.absent = other.absent && ofLmod.absent
		return other
	}
	return match{}
}

func isLua(file *source.File) bool { return strings.HasSuffix(file.Path, ".lua") }

// maxAliases bounds a chain of names that stand for one another, and the depth of folders of versions.
const maxAliases = 8

// resolve searches the trees. Environment Modules takes the first that has the name, and Lmod the best of them all.
func (s search) resolve(name string, depth int) match {
	if depth == 0 {
		return match{}
	}
	name = strings.TrimSuffix(path.Clean(name), ".lua")
	if s.tool == environmentModules {
		name = strings.Replace(name, "@", "/", 1)
	}
	first := match{absent: !s.more}
	for _, tree := range s.trees {
		if found := s.resolveIn([]string{tree}, name, depth); !found.absent {
			first = found
			break
		}
	}
	if s.tool != lmod || len(s.trees) < 2 || first.file == nil || s.Env.Likely("LMOD_TMOD_FIND_FIRST") != "" {
		return first
	}
	best := s.resolveIn(s.trees, name, depth)
	// Lmod too takes the first, if any module has folders of versions.
	isDeep := func(tree string) bool { return s.View.Glob(machine.EscapeGlob(tree)+"/*/*/*") != nil }
	if best.file != first.file && slices.ContainsFunc(s.trees, isDeep) {
		return match{}
	}
	return best
}

// resolveIn searches some trees as if they were one.
func (s search) resolveIn(trees []string, name string, depth int) match {
	r := s.rulesFor(trees, name)
	if target := r.names[name]; target != "" {
		return s.resolve(target, depth-1)
	}
	for _, tree := range trees {
		if file := s.open(path.Join(tree, name)); file != nil {
			return match{name: name, file: file, sticky: slices.ContainsFunc(r.sticky, func(tagged string) bool { return isVersionOf(name, tagged) })}
		}
	}
	module, wanted, candidates := name, "default", s.versions(trees, name)
	if candidates == nil && path.Dir(name) != "." {
		module, wanted = path.Dir(name), path.Base(name)
		candidates = slices.DeleteFunc(s.versions(trees, module), func(version string) bool { return !s.completes(wanted, version) })
	}
	marked := r.names[module+"/default"]
	switch {
	case r.unread || depth == 0:
		return match{}
	case len(candidates) == 0:
		return match{absent: true}
	case marked != "" && (wanted == "default" || wanted != "latest" && slices.Contains(candidates, path.Base(marked))):
		if found := s.resolveIn(trees, marked, depth-1); !found.absent {
			return found
		}
		return match{}
	case wanted == "default" && slices.Contains(candidates, wanted):
		return s.resolveIn(trees, module+"/default", depth-1)
	}
	return s.resolveIn(trees, module+"/"+candidates[len(candidates)-1], depth-1)
}

// completes reports whether what is asked for may stand for a version, as 2 does for 2.1.
func (s search) completes(wanted, version string) bool {
	rest, isPrefix := strings.CutPrefix(version, wanted)
	return wanted == "default" || wanted == "latest" && s.tool != lmod || isPrefix && strings.IndexAny(rest, ".-+_=") == 0
}

// rulesFor gathers the rules that bear on a name. The user's own win, then those of earlier trees, but of several defaults the highest.
func (s search) rulesFor(trees []string, name string) *rules {
	r := &rules{names: map[string]string{}}
	r.unread = s.Env.Likely("MODULERCFILE")+s.Env.Likely("LMOD_MODULERCFILE")+s.Env.Likely("LMOD_MODULERC") != ""
	names := strings.Split(name, "/")
	for _, tree := range slices.Backward(trees) {
		later := maps.Clone(r.names)
		for i := range len(names) + 1 {
			module := path.Join(names[:i]...)
			r.read(s.View, s.tool, path.Join(tree, module), module)
		}
		for symbol, target := range later {
			if path.Base(symbol) == "default" && s.tool.compareVersions(target, r.names[symbol]) > 0 {
				r.names[symbol] = target
			}
		}
	}
	if home := s.Env.Likely("HOME"); home != "" {
		r.read(s.View, s.tool, home, "")
	}
	return r
}

func (s search) open(name string) *source.File {
	if file, err := s.View.Text(name + ".lua"); err == nil && s.tool == lmod {
		return file
	}
	if file, err := s.View.Text(name); err == nil && IsTcl(file.Text) {
		return file
	}
	return nil
}

// versions lists what some trees have below a module's name, lowest first.
func (s search) versions(trees []string, module string) (names []string) {
	for _, tree := range trees {
		for _, entry := range s.View.List(path.Join(tree, module)) {
			name := strings.TrimSuffix(entry.Name, ".lua")
			full := path.Join(tree, module, name)
			hidden := strings.HasPrefix(name, ".") || strings.HasSuffix(name, "~")
			if !hidden && (s.View.Stat(full).IsFolder() || s.open(full) != nil) {
				names = append(names, name)
			}
		}
	}
	slices.SortFunc(names, s.tool.compareVersions)
	return slices.Compact(names)
}

// reportMissingVersion speaks up only where the module is there in other versions.
func reportMissingVersion(e *script.Evaluator, word script.Word) {
	module, version := path.Split(word.Value.String())
	if module == "" || e.Conditional || !word.Span.Valid() || version == "latest" {
		return
	}
	s := newSearch(e, lmod)
	if others := s.versions(s.trees, module); others != nil {
		e.Mistake(script.Mistake{
			Rule: "missing-module", Weight: script.Likely, Span: word.Span,
			Message: fmt.Sprintf("%s%s will not load: MODULEPATH has it only in version %s", module, version, strings.Join(others, ", ")),
		})
	}
}
