// Package modulefile follows the module command of Environment Modules and Lmod
// through Tcl and Lua modulefiles, and is the front end for those files.
package modulefile

import (
	"path"
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/script"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

var quietOptions = []string{"-q", "--quiet", "-s", "--silent", "-t", "--terse", "-p", "--prepend", "--ignore_cache", "--ignore-cache", "-v", "--verbose", "--redirect"}

var queries = []string{"config", "is-used", "overview", "avail", "av", "list", "li", "show", "display", "help", "whatis", "spider", "keyword", "search", "save", "savelist", "is-loaded", "is-avail"}

// Command carries out the words after "module" or "ml", and says whether that succeeds.
// Whatever cannot be followed may have changed any variable.
func Command(e *script.Evaluator, args []script.Word) env.Truth {
	before := e.Env.Get("MODULEPATH").Value.String()
	works := command(e, args)
	if e.Env.Get("MODULEPATH").Value.String() != before && toolIn(e) != environmentModules && !e.Env.Open() {
		followHierarchy(e, args[0].Span)
	}
	return works
}

func command(e *script.Evaluator, args []script.Word) env.Truth {
	var operands []script.Word
	how, forced := prepend, false
	for _, arg := range args {
		text, known := arg.Text()
		switch {
		case !known:
			return giveUp(e, arg.Span)
		case text == "-a" || text == "--append":
			how = appendTo
		case text == "-f" || text == "--force":
			forced = true
		case slices.Contains(quietOptions, text):
		case strings.HasPrefix(text, "-"):
			return giveUp(e, arg.Span)
		default:
			operands = append(operands, arg)
		}
	}
	if len(operands) == 0 {
		return env.Maybe
	}
	verb, operands := operands[0], operands[1:]
	switch name := verb.Value.String(); {
	case name == "load" || name == "add":
		return each(e, operands, load)
	case name == "try-load" || name == "try-add":
		return each(e, operands, tryLoad)
	case slices.Contains([]string{"unload", "rm", "del", "remove", "delete"}, name):
		return each(e, operands, func(e *script.Evaluator, word script.Word) env.Truth { return unload(e, word, forced) })
	case (name == "swap" || name == "switch") && len(operands) == 2:
		return unload(e, operands[0], true).And(load(e, operands[1]))
	case (name == "swap" || name == "switch") && len(operands) == 1:
		old := script.Word{Value: env.Text(shortName(operands[0].Value.String())), Span: operands[0].Span}
		return unload(e, old, true).And(load(e, operands[0]))
	case name == "purge":
		return purge(e, verb.Span, forced)
	case name == "unuse":
		use(e, verb.Span, operands, remove)
	case name == "use":
		use(e, verb.Span, operands, how)
	case slices.Contains(queries, name):
		return env.Maybe
	default:
		// ml takes a module's name for a request to load it. Any other verb is found nowhere, and so is opaque.
		return each(e, append([]script.Word{verb}, operands...), load)
	}
	return env.Yes
}

func each(e *script.Evaluator, words []script.Word, action func(*script.Evaluator, script.Word) env.Truth) env.Truth {
	works := env.Yes
	for _, word := range words {
		works = works.And(action(e, word))
	}
	return works
}

func tryLoad(e *script.Evaluator, word script.Word) env.Truth {
	if name, known := word.Text(); known && find(e, name).absent {
		return env.Yes
	}
	return load(e, word)
}

func use(e *script.Evaluator, at source.Span, words []script.Word, how change) {
	var trees []env.Value
	for _, word := range words {
		for _, folder := range scan.Fields(word.Value, ":") {
			if name, known := e.Absolute(folder); known {
				trees = append(trees, env.Text(path.Clean(name)))
			} else {
				trees = append(trees, env.Opaque(word.Span))
			}
		}
	}
	setTrees(e, changed(e.Env.Get("MODULEPATH").Value, trees, how, toolIn(e) == lmod), at)
}
