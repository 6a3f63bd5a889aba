package python

// This file follows calls from one module into another that opens libraries, or prepares for that.

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"ldlens/internal/layout"
)

// A wrapper is a module that opens libraries only once one of its functions is called, or one of the program's own that acts.
type wrapper struct {
	*code
	unit
	// entries are its functions and classes that may lead to a library.
	entries []string
}

// runCall follows the call of another module's function, if that module is a wrapper.
func (w *walker) runCall(s step, g guard) {
	parent, _ := splitName(s.name)
	module := cmp.Or(makerOf(s.name), parent)
	called, isWrapper := w.wrappers[module]
	if top := w.result.Packages[topOf(s.name)]; top != "" && called.entries == nil && w.isOwn(top) {
		w.mayBuild = true
	}
	if !isWrapper || s.args == nil || w.depth >= maxDepth {
		return
	}
	w.depth++
	defer func() { w.depth-- }()
	c, from := called.call(w.world, s.name[len(module)+1:], *s.args), len(w.result.Loads)
	called.caller = " " + strconv.Itoa(from)
	w.runSteps(c.steps, called.unit, g)
	if c.isVague {
		return
	}
	// Its libraries are now known, so none is taken to come from elsewhere.
	for i := from; i < len(w.result.Loads); i++ {
		if load := &w.result.Loads[i]; load.Module == "" {
			load.Loader = nil
		}
	}
}

// instanceName returns the name of the object that the call of a class, at an offset in its file, makes.
func instanceName(class string, offset int) string { return class + "(" + strconv.Itoa(offset) + ")" }

// makerOf returns the module whose class made the object that a dotted name starts with, or "".
func makerOf(name string) string {
	class, _, isInstance := strings.Cut(name, "(")
	if !isInstance {
		return ""
	}
	module, _ := splitName(class)
	return module
}

// entriesOf returns the functions and classes at the top of a file that make one of some calls, themselves or through each other.
func entriesOf(all []statement, calls []string) (entries []string) {
	for count := -1; count < len(entries) && len(entries) < maxOpened; {
		count = len(entries)
		owner := ""
		for _, s := range all {
			switch {
			case s.indent == 0 && (s.keyword == "def" || s.keyword == "class"):
				owner = firstWord(strings.TrimSpace(s.text[len(s.keyword):])) + "("
			case s.indent == 0:
				owner = ""
			case owner != "" && !slices.Contains(entries, owner) && (uses(s.text, calls...) || uses(s.text, entries...)):
				entries = append(entries, owner)
			}
		}
	}
	return entries
}

// importedEntries returns the entries of the wrappers that an import reaches, within one package or the program's own files.
func (w *walker) importedEntries(s step, u unit) (entries []string) {
	if s.kind != importStep || len(w.wrappers) == 0 {
		return nil
	}
	target := absolute(s.name, u.parent)
	if topOf(target) != topOf(u.name) && layout.Packages.In(u.file) {
		return nil
	}
	entries = w.wrappers[target].entries
	for _, member := range s.members {
		entries = append(slices.Clip(entries), w.wrappers[target+"."+member].entries...)
	}
	return entries
}

// runImports carries out the imports of a file that seems to do nothing else. It stops, and reports true, as soon as the file
// must be evaluated in full: its variables may decide an import that matters, or it calls an entry of a wrapper that it imports.
func (w *walker) runImports(c *code, u unit, g guard) (needsEvaluation bool) {
	w.prepare(c, u)
	for i, s := range c.steps {
		if s.isUndecided && c.isShort && g.caught&badImport == 0 && !w.isStandard(u.file) && w.mayBringMore(s, u) {
			return true
		}
		w.runSteps(c.steps[i:i+1], u, g)
		if entries := w.importedEntries(s, u); entries != nil && uses(w.view.Contents(u.file), entries...) {
			return true
		}
	}
	return false
}

// mayBringMore reports whether an import names a module that is here, is not Python's own, and is not yet known to be needed.
func (w *walker) mayBringMore(s step, u unit) bool {
	target := absolute(s.name, u.parent)
	isNew := func(name string) bool {
		if v := w.modules[name]; v != nil && v.caught&badImport == 0 {
			return false
		}
		found := w.locate(name)
		return found.file+found.stray != "" && !w.isStandard(found.file)
	}
	return isNew(target) || slices.ContainsFunc(s.members, func(member string) bool { return isNew(target + "." + member) })
}

// noteWrapper keeps a file that has been run, if calling it may bear on what is loaded.
func (w *walker) noteWrapper(c *code, u unit) {
	calls := slices.Clone(openers)
	for _, s := range c.steps {
		calls = append(calls, w.importedEntries(s, u)...)
	}
	if c.isUnsettled || len(calls) > len(openers) || w.isOwn(u.file) {
		w.wrappers[u.name] = wrapper{c, u, entriesOf(outlineOf(u.text).statements, calls)}
	}
}
