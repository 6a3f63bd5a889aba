package modulefile

import (
	"encoding/json"
	"path"
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/script"
	"ldlens/internal/source"
)

// A record is what is remembered of a loaded module.
type record struct {
	Name, Path string
	Asked      string // the name by which it was loaded
	Family     string
	Sticky     bool
	// Users counts the modules that need it, and ForUsers means that it goes with the last of them.
	Users    int
	ForUsers bool
	// Inactive means that Lmod has set it aside, until MODULEPATH has it again.
	Inactive bool
}

// loadedKey holds the records as JSON, so that two branches which load the same modules agree.
const loadedKey = "module list"

// loaded returns the modules that this evaluation has loaded, and whether there can be no others.
func loaded(e *script.Evaluator) (records []record, complete bool) {
	text, known := stored(e, loadedKey)
	earlier, _ := e.Env.Lookup("LOADEDMODULES")
	if known && text != "" {
		_ = json.Unmarshal([]byte(text), &records) // remember wrote it
	}
	return records, known && earlier.Value.Empty() == env.Yes && !e.Env.Open()
}

// remember changes the list of loaded modules.
func remember(e *script.Evaluator, change func([]record) []record) {
	if _, known := stored(e, loadedKey); known {
		records, _ := loaded(e)
		text, _ := json.Marshal(change(records)) // plain fields always encode
		store(e, loadedKey, string(text))
	}
}

// amend changes the record of one loaded module.
func amend(e *script.Evaluator, name string, change func(*record)) {
	remember(e, func(records []record) []record {
		if i := slices.IndexFunc(records, func(r record) bool { return r.Name == name }); i >= 0 {
			change(&records[i])
		}
		return records
	})
}

func isVersionOf(full, name string) bool { return full == name || strings.HasPrefix(full, name+"/") }

// findLoaded returns the first active module that passes a test.
func findLoaded(e *script.Evaluator, test func(record) bool) (record, bool) {
	records, _ := loaded(e)
	i := slices.IndexFunc(records, func(r record) bool { return !r.Inactive && test(r) })
	if i < 0 {
		return record{}, false
	}
	return records[i], true
}

func named(name string) func(record) bool {
	return func(r record) bool {
		return isVersionOf(r.Name, name) || r.Asked == name || strings.Contains(name, "/") && strings.HasPrefix(r.Name, name+".")
	}
}

// shortName returns a module's name without its version.
func shortName(name string) string {
	if !strings.Contains(name, "/") {
		return name
	}
	return path.Dir(name)
}

func giveUp(e *script.Evaluator, at source.Span) env.Truth {
	e.Opaque(at)
	return env.Maybe
}

func load(e *script.Evaluator, word script.Word) env.Truth {
	asked, known := word.Text()
	if !known {
		return giveUp(e, word.Span)
	}
	if present, found := findLoaded(e, named(asked)); found && toolIn(e) != lmod {
		amend(e, present.Name, func(r *record) { r.ForUsers = false })
		return env.Yes
	}
	found := find(e, asked)
	if found.absent {
		reportMissingVersion(e, word)
	}
	if found.file == nil {
		return giveUp(e, word.Span)
	}
	// Lmod keeps one version of a module. Environment Modules adds or refuses a second, as the site has chosen.
	rival, hasRival := findLoaded(e, func(r record) bool { return shortName(r.Name) == shortName(found.name) })
	switch {
	case hasRival && toolIn(e) == lmod:
		drop(e, rival, word.Span)
	case hasRival && rival.Name == found.name:
		return env.Yes
	case hasRival:
		return giveUp(e, word.Span)
	}
	remember(e, func(records []record) []record {
		records = slices.DeleteFunc(records, func(r record) bool { return shortName(r.Name) == shortName(found.name) })
		return append(records, record{Name: found.name, Path: found.file.Path, Asked: asked, Sticky: found.sticky})
	})
	e.Enter(found.file, word.Span, func() { evaluate(e, found.file, found.name, false) })
	return env.Yes
}

// unload unloads a module by the name that a user gives. A sticky one stays unless it is forced out.
func unload(e *script.Evaluator, word script.Word, forced bool) env.Truth {
	present, found := findLoaded(e, named(word.Value.String()))
	_, known := word.Text()
	_, complete := loaded(e)
	switch {
	case !found && complete && known:
		return env.Yes
	case !found, present.Users > 0 && toolIn(e) != lmod: // Environment Modules may unload its users too
		return giveUp(e, word.Span)
	case present.Sticky && !forced:
		keep(e, present, word.Span)
		return env.Maybe
	}
	drop(e, present, word.Span)
	return env.Yes
}

// keep does what happens to a sticky module in place of being unloaded: Lmod loads it again.
func keep(e *script.Evaluator, module record, at source.Span) {
	if toolIn(e) == lmod {
		load(e, script.Word{Value: env.Text(module.Name), Span: at})
	}
}

// drop undoes a loaded module.
func drop(e *script.Evaluator, module record, at source.Span) {
	remember(e, func(records []record) []record {
		return slices.DeleteFunc(records, func(r record) bool { return r.Name == module.Name })
	})
	file, err := e.View.Text(module.Path)
	if err != nil {
		e.Opaque(at)
		return
	}
	e.Enter(file, at, func() { evaluate(e, file, module.Name, true) })
}

func purge(e *script.Evaluator, at source.Span, forced bool) env.Truth {
	records, complete := loaded(e)
	if !complete {
		return giveUp(e, at)
	}
	for _, module := range slices.Backward(records) {
		_, stillLoaded := findLoaded(e, named(module.Name))
		switch {
		case module.Sticky && !forced && toolIn(e) != lmod && slices.ContainsFunc(records, func(r record) bool { return r.Users > 0 }):
			return giveUp(e, at) // what it needs may stay with it
		case stillLoaded && (forced || !module.Sticky):
			drop(e, module, at)
		}
	}
	for _, module := range records {
		if module.Sticky && !forced {
			keep(e, module, at)
		}
	}
	remember(e, func(records []record) []record {
		return slices.DeleteFunc(records, func(r record) bool { return r.Inactive })
	})
	return env.Yes
}

// followHierarchy does what Lmod does once MODULEPATH has changed: each module is sought again by the name that loaded it.
func followHierarchy(e *script.Evaluator, at source.Span) {
	records, _ := loaded(e)
	for _, module := range records {
		found := newSearch(e, lmod).resolve(module.Asked, maxAliases)
		_, active := findLoaded(e, named(module.Name))
		switch {
		case active && found.file != nil && found.file.Path == module.Path, !active && (found.absent || !module.Inactive):
		case toolIn(e) != lmod || found.file == nil && !found.absent:
			e.Opaque(at)
		case found.absent:
			drop(e, module, at)
			module.Inactive = true
			remember(e, func(records []record) []record { return append(records, module) })
		default:
			load(e, script.Word{Value: env.Text(module.Asked), Span: at})
		}
	}
}
