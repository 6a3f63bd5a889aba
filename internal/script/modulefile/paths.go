package modulefile

import (
	"slices"
	"strconv"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/script"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

// A change is a way to alter a variable.
type change uint8

const (
	replace change = iota + 1
	prepend
	appendTo
	remove
)

var changes = map[string]change{"setenv": replace, "pushenv": replace, "prepend-path": prepend, "append-path": appendTo, "remove-path": remove}

// alter carries out a command that changes a variable, or undoes it if the module is being unloaded.
func (m *module) alter(verb string, variable script.Word, words []script.Word, at source.Span) {
	name, _ := variable.Text()
	if !env.IsName(name) {
		m.Opaque(at)
		return
	}
	how, value := changes[verb], env.Join(scan.Values(words), ":")
	// Environment Modules leaves the ~ for the shell to expand, and so does not find the folder again to unload it.
	expandsHome := how != replace && (!m.unloading || m.isLmod())
	if rest, found := scan.CutPrefix(value, "~/"); found && expandsHome {
		value = joinPath([]env.Value{m.Env.Get("HOME").Value.Expanded("HOME", value.Slice(0, 1).Span()), rest}, at)
	}
	pushed := "module pushed " + m.name + " " + name
	switch {
	case m.unloading && verb == "pushenv":
		m.restored[name] = m.Env.Get(pushed)
	case m.unloading && how == replace:
		m.restored[name] = env.Variable{Set: env.No, Exported: env.No}
	case m.unloading && how == remove:
	case m.unloading || how == remove:
		m.release(name, scan.Items(value), at)
	case how == replace:
		m.Env = m.Env.With(pushed, m.Env.Get(name))
		m.export(variable, words, value, at)
	default:
		m.share(name, scan.Items(value))
		m.export(variable, words, changed(m.Env.Get(name).Value, scan.Items(value), how, m.isLmod()), at)
	}
}

func (m *module) export(variable script.Word, words []script.Word, value env.Value, at source.Span) {
	name := variable.Value.String()
	if quoted := strings.Index(variable.Span.Text(), name); quoted > 0 {
		variable.Span = variable.Span.Slice(quoted, quoted+len(name))
	}
	m.Assign(script.Setting{Export: true, Assignment: &env.Assignment{
		Name: name, Span: at, NameSpan: variable.Span, ValueSpan: words[0].Span.Union(words[len(words)-1].Span), Value: value, Syntax: m.syntax,
	}})
}

// sharers returns the key under which it is counted how often a folder was added to a search path that had it, and that count.
func (m *module) sharers(variable string, folder env.Value) (key string, count int, known bool) {
	key = "module sharers " + variable + " " + folder.String()
	text, known := stored(m.Evaluator, key)
	count, _ = strconv.Atoi(text)
	return key, count, known
}

// share counts the folders that a search path has already, since each stays until all who added it are gone.
func (m *module) share(variable string, folders []env.Value) {
	present := scan.Items(m.Env.Get(variable).Value)
	for _, folder := range folders {
		if key, count, known := m.sharers(variable, folder); known && scan.Contains(present, folder) == env.Yes {
			store(m.Evaluator, key, strconv.Itoa(count+1))
		}
	}
}

// release takes out of a search path the folders that nothing else has added.
func (m *module) release(variable string, folders []env.Value, at source.Span) {
	var gone []env.Value
	for _, folder := range folders {
		key, count, countKnown := m.sharers(variable, folder)
		_, folderKnown := folder.Known()
		switch {
		case !countKnown || !folderKnown:
			m.Forget(variable, at)
			return
		case count > 0:
			store(m.Evaluator, key, strconv.Itoa(count-1))
		default:
			gone = append(gone, folder)
		}
	}
	value := changed(m.Env.Get(variable).Value, gone, remove, false)
	set := value.Empty().Not()
	m.Env = m.Env.With(variable, env.Variable{Value: value, Set: set, Exported: set})
}

// changed returns a search path after a change. Lmod moves a folder that is there already, and Environment Modules leaves it.
func changed(old env.Value, folders []env.Value, how change, moves bool) env.Value {
	items := scan.Items(old)
	if old.Empty() == env.Maybe {
		items = []env.Value{old.Doubted(old.Span())}
		items[0][0].Kind = env.Gap
	}
	without := func(list, others []env.Value) []env.Value {
		return slices.DeleteFunc(slices.Clone(list), func(item env.Value) bool { return scan.Contains(others, item) == env.Yes })
	}
	if moves || how == remove {
		items = without(items, folders)
	} else {
		folders = without(folders, items)
	}
	switch how {
	case prepend:
		items = slices.Concat(folders, items)
	case appendTo:
		items = slices.Concat(items, folders)
	}
	return scan.List(items)
}
