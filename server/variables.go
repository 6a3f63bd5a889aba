package server

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/env"
	"ldlens/internal/machine"
	"ldlens/internal/shown"
	"ldlens/internal/source"
)

// A mention is a variable where a file reads or sets it.
type mention struct {
	name  string
	span  source.Span
	value env.Value
	unset bool
	by    *env.Assignment // the setting to go to from here
	dir   string          // the working folder, if it is known
}

// mentionAt returns the innermost variable at an offset. Of a line that runs often, the last time counts.
func (q *query) mentionAt(pass *analysis.Pass, offset int) (found mention, ok bool) {
	offer := func(m mention) {
		if q.holds(m.span, offset) && (!ok || m.span.Len() <= found.span.Len()) {
			found, ok = m, true
		}
	}
	for _, setting := range pass.Trace.Settings {
		m := mention{name: setting.Name, span: setting.NameSpan, value: setting.Value, by: cmp.Or(setter(setting.Old), setting.Assignment), dir: setting.Dir}
		offer(m)
		m.span = setting.ValueSpan
		offer(m)
	}
	for _, read := range pass.Trace.Reads {
		offer(mention{name: read.Name, span: read.Span, value: read.Variable.Value, unset: read.Variable.Set == env.No, by: setter(*read.Variable)})
	}
	return found, ok
}

// setter returns the assignment that most likely gave a variable its value, or nil.
func setter(variable env.Variable) *env.Assignment {
	return cmp.Or(variable.By, variable.Value.Likely().By())
}

// describeVariable says nothing of a variable that has no bearing on loading or paths, since it may be a secret.
func (q *query) describeVariable(m mention) string {
	facts, likely := env.About(m.name), m.value.Likely()
	entries := likely.Entries()
	if facts.Role == env.Preloads {
		entries = likely.Split(q.view.System().PreloadSeparators)
	}
	isPaths := slices.ContainsFunc(entries, q.isPath) && !slices.ContainsFunc(entries, func(e env.Entry) bool { return e.Len() > 0 && !q.isPath(e) })
	if facts.Name == "" && !isPaths || !shown.Setting(m.name, likely.String()) {
		return ""
	}
	lines := []string{strings.TrimSpace(code(m.name) + " " + prose(facts.Help)), ""}
	_, known := m.value.Known()
	_, guessed := likely.Known()
	switch {
	case m.unset:
		lines = append(lines, "It is not set here.")
	case len(entries) == 0 && known:
		lines = append(lines, "It is empty here.")
	case likely.Len() == 0:
		lines = append(lines, "Its value here is not known.")
	case !isPaths && (facts.Role == env.Option || facts.Role == env.Other):
		lines = append(lines, code(likely.String())+" — "+q.origin(likely))
	default:
		for i, entry := range entries[:min(len(entries), maxRows)] {
			lines = append(lines, fmt.Sprintf("%d. %s", i+1, q.describeEntry(entry, m.dir)))
		}
		if more := len(entries) - maxRows; more > 0 {
			lines = append(lines, "", fmt.Sprintf("And %d more.", more))
		}
		if guessed && !known {
			lines = append(lines, "", "This is its likely value: code that ldlens cannot decide may change it.")
		}
	}
	return strings.Join(lines, "\n")
}

// isPath reports whether an entry is a path. A key in base64 may start with a slash too, but not with a real folder.
func (q *query) isPath(entry env.Entry) bool {
	text := entry.String()
	first, _, _ := strings.Cut(strings.TrimPrefix(text, "/"), "/")
	return strings.HasPrefix(text, "/") && q.view.Stat("/"+first).Exists() || slices.Contains([]string{".", "..", "~"}, first)
}

func (q *query) describeEntry(entry env.Entry, dir string) string {
	text, known := entry.Known()
	switch {
	case !known && entry.Len() == 0:
		return "not known"
	case !known:
		return code(entry.String()) + " — partly known, " + q.origin(entry.Value)
	case text == "":
		return "an empty entry — " + q.origin(env.Concat(entry.Value, entry.Before(), entry.After()))
	case text[0] != '/' && (dir == "" || !strings.Contains(text, "/") && text != "."):
		return code(text) + " — relative, " + q.origin(entry.Value)
	}
	folder, state := machine.Join(dir, text), "**does not exist**"
	info := q.view.Stat(folder)
	switch {
	case info.Exists():
		state = "exists"
	case info.Denied():
		state = "cannot be read"
	}
	if kit := q.toolkitAt(folder); kit != "" {
		state += ", " + kit
	}
	return code(text) + " — " + state + ", " + q.origin(entry.Value)
}

// origin says which line put a value into its variable.
func (q *query) origin(value env.Value) string {
	span := value.Span()
	if !span.Valid() && len(value) > 0 {
		span = value[0].Origin // in a start-up file
	}
	switch {
	case !span.InText():
		return "from the starting environment"
	case span.Path() == q.Path:
		return fmt.Sprintf("from line %d", span.Line())
	}
	return fmt.Sprintf("from line %d of %s", span.Line(), code(path.Base(span.Path())))
}
