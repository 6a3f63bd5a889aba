package python

// This file lets a file use the constants of another, as in "from .compat import WINDOWS".

import (
	"path"
	"strings"
)

// isConstantName reports whether a name is written as Python's constants are. Others are too often changed later.
func isConstantName(name string) bool {
	return name == strings.ToUpper(name) && name != strings.ToLower(name)
}

// constantsIn returns the constants of another module, or nil. After a change to sys.path, its name may lead to another file.
func (e *evaluator) constantsIn(module string) map[string]value {
	if e.world == nil || e.constantsOf == nil || module == "" || e.patched[module] || e.hasPrepended {
		return nil
	}
	return e.constantsOf(module, e.name)
}

// constantsFor evaluates a module, without carrying out its steps, if it is the program's own or in the package of its user.
func (w *walker) constantsFor(name, user string) map[string]value {
	constants, isSeen := w.constants[name]
	if isSeen {
		return constants
	}
	found := w.locate(name)
	if path.Ext(found.file) != ".py" || !w.isOwn(found.file) && topOf(name) != topOf(user) {
		return nil
	}
	w.constants[name] = nil // it may import its user
	file, err := w.view.Text(found.file)
	if err != nil {
		return nil
	}
	constants = map[string]value{}
	// It may be imported at any time, so nothing is known of its environment or its folder.
	apart := world{view: w.view, installation: w.installation, variables: map[string]value{Unknown: {}}, patched: w.patched, constantsOf: w.constantsOf}
	e := apart.evaluate(file, found.file, unitOf(name, found).identity).evaluator
	for key, bound := range e.names.values {
		if isConstantName(key) && firstWord(key) == key {
			constants[key] = portable(e.constant(bound))
		}
	}
	for _, s := range outlineOf(file).statements {
		if firstWord(s.text) == "global" {
			for _, shared := range e.header(s) {
				constants[shared.text] = value{}
			}
		}
	}
	w.constants[name] = constants
	return constants
}

// portable returns what another file can know of a value. Functions and objects belong to their own file's evaluator.
func portable(v value) value {
	if !v.isConstant() {
		return value{}
	}
	return v
}
