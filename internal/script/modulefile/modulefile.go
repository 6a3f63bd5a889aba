package modulefile

import (
	"path"
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/script"
	"ldlens/internal/script/block"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

// Tcl is the format of Environment Modules. Its files are known by their first line: see IsTcl.
var Tcl = &script.Format{Name: "Tcl modulefile", Comment: "#", Run: runEntry}

// Lua is Lmod's format.
var Lua = &script.Format{
	Name:     "Lua modulefile",
	Patterns: []string{"modulefiles/*.lua", "modulefiles/*/*.lua", "modulefiles/*/*/*.lua", "modulefiles/*/*/*/*.lua", "mod*/*/[0-9]*.lua", "mod*/*/*/[0-9]*.lua"},
	Comment:  "--",
	Run:      runEntry,
}

// IsTcl reports whether the start of a file marks it as a Tcl modulefile.
func IsTcl(head string) bool {
	return strings.HasPrefix(strings.TrimPrefix(head, source.BOM), "#%Module")
}

func runEntry(e *script.Evaluator, file *source.File) {
	e.Trace.Lasting, e.Dir = true, ""
	evaluate(e, file, "", false)
}

// A module is one evaluation of a modulefile, in either language.
type module struct {
	block.Runner
	file      *source.File
	name      string // with its version; "" if the file is checked on its own
	unloading bool
	syntax    *env.Syntax
	// restored are the variables that unloading puts back. That waits until the end, as later lines may read them.
	restored map[string]env.Variable
}

func evaluate(e *script.Evaluator, file *source.File, name string, unloading bool) {
	m := &module{Runner: block.Runner{Evaluator: e}, file: file, name: name, unloading: unloading, restored: map[string]env.Variable{}}
	m.Until(block.Return, file.Span(0, 0), func() {
		if isLua(file) {
			m.syntax = luaSyntax
			lua{m}.block(parseLua(file))
		} else {
			m.syntax, m.Do, m.Exits = tclSyntax, (&tcl{module: m}).do, tclExits
			m.List(parseTcl(scan.Body(file)))
		}
	})
	for name, variable := range m.restored {
		e.Env = e.Env.With(name, variable)
	}
}

func (m *module) isLmod() bool { return isLua(m.file) || toolIn(m.Evaluator) == lmod }

// local returns the key of one of the file's own variables.
func (m *module) local(name string) string { return m.file.Path + " " + name }

func (m *module) mode() string {
	if m.unloading {
		return "unload"
	}
	return "load"
}

// fullName returns the module's name and version, changed by a function.
func (m *module) fullName(at source.Span, part func(string) string) env.Value {
	if m.name == "" {
		return env.Opaque(at)
	}
	return env.Computed(part(m.name), at)
}

func (m *module) isLoaded(name env.Value) env.Truth {
	_, complete := loaded(m.Evaluator)
	text, known := name.Known()
	_, found := findLoaded(m.Evaluator, func(r record) bool { return r.Name != m.name && named(text)(r) })
	if known && (found || complete && m.name != "") {
		return env.Is(found)
	}
	return env.Maybe
}

// inert are the commands that change no variable.
var inert = []string{
	"module-whatis", "whatis", "help", "puts", "set-alias", "unset-alias", "set-function", "set-shell-function",
	"extensions", "LmodMessage", "LmodWarning", "reportWarning", "module-version", "complete", "global", "remove-property",
}

// act carries out a command that both languages have, given in its Tcl spelling, and reports whether it is one.
func (m *module) act(verb string, args []script.Word, at source.Span) bool {
	switch {
	case changes[verb] != 0 && len(args) >= 2:
		m.alter(verb, args[0], args[1:], at)
	case verb == "unsetenv" && len(args) == 1 && env.IsName(args[0].Value.String()):
		if !m.unloading {
			m.Env = m.Env.Without(args[0].Value.String())
		}
	case verb == "module" && len(args) > 0:
		return m.subcommand(args)
	case slices.Contains([]string{"load", "try-load", "unload"}, verb):
		return m.subcommand(append([]script.Word{{Value: env.Text(verb), Span: at}}, args...))
	case verb == "depends-on" || verb == "prereq-all" || verb == "prereq" && m.isLmod():
		return m.require(args, verb == "depends-on" || !m.isLmod())
	case verb == "prereq" && len(args) > 0:
		// Any one of them will do.
		present := slices.IndexFunc(args, func(word script.Word) bool { return m.isLoaded(word.Value) == env.Yes })
		return m.require(args[max(present, 0):][:1], true)
	case m.unloading:
		return slices.Contains(inert, verb) || slices.Contains([]string{"always-load", "conflict", "family", "add-property"}, verb)
	case verb == "always-load":
		each(m.Evaluator, args, load)
	case verb == "conflict":
		return !slices.ContainsFunc(args, m.conflictsWith)
	case verb == "family" && len(args) == 1:
		return m.joinFamily(args[0])
	case verb == "add-property":
		if len(args) == 2 && scan.Is(args[1].Value, "sticky") && toolIn(m.Evaluator) != environmentModules {
			amend(m.Evaluator, m.name, func(r *record) { r.Sticky = true })
		}
	default:
		return slices.Contains(inert, verb)
	}
	return true
}

// subcommand carries out, or undoes, a module command inside a modulefile. It reports whether it understood.
func (m *module) subcommand(args []script.Word) bool {
	verb := args[0].Value.String()
	loads := verb == "load" || verb == "add"
	switch {
	case loads && !m.isLmod() && !slices.ContainsFunc(args, isOption):
		return m.require(args[1:], true)
	case !m.unloading:
		command(m.Evaluator, args)
	case loads || verb == "try-load":
		command(m.Evaluator, append([]script.Word{{Value: env.Text("unload"), Span: args[0].Span}}, args[1:]...))
	case verb == "use":
		use(m.Evaluator, args[0].Span, slices.DeleteFunc(slices.Clone(args[1:]), isOption), remove)
	default:
		return verb == "unload" || verb == "unuse"
	}
	return true
}

func isOption(word script.Word) bool { return strings.HasPrefix(word.Value.String(), "-") }

// require makes the module a user of others, or undoes that. It reports whether they are there, or may be loaded.
func (m *module) require(words []script.Word, mayLoad bool) bool {
	for _, word := range words {
		needed, present := findLoaded(m.Evaluator, named(word.Value.String()))
		switch {
		case m.unloading && present && needed.ForUsers && needed.Users == 1:
			drop(m.Evaluator, needed, word.Span)
		case m.unloading:
			amend(m.Evaluator, needed.Name, func(r *record) { r.Users-- })
		case present:
			amend(m.Evaluator, needed.Name, func(r *record) { r.Users++ })
		case !mayLoad:
			return m.name == ""
		default:
			load(m.Evaluator, word)
			needed, _ = findLoaded(m.Evaluator, named(word.Value.String()))
			amend(m.Evaluator, needed.Name, func(r *record) { r.Users, r.ForUsers = 1, true })
		}
	}
	return true
}

// conflictsWith reports whether another module of some name is loaded, so that this one is refused.
func (m *module) conflictsWith(word script.Word) bool {
	_, found := findLoaded(m.Evaluator, func(r record) bool { return r.Name != m.name && named(word.Value.String())(r) })
	return found
}

// joinFamily has Lmod put the module in place of another of its family. It reports whether the outcome is known.
func (m *module) joinFamily(word script.Word) bool {
	family := word.Value.String()
	rival, found := findLoaded(m.Evaluator, func(r record) bool { return r.Family == family })
	if found && m.isLmod() {
		drop(m.Evaluator, rival, word.Span)
	}
	amend(m.Evaluator, m.name, func(r *record) { r.Family = family })
	return !found || m.isLmod()
}

// joinPath joins names with slashes.
func joinPath(names []env.Value, at source.Span) env.Value {
	var joined env.Value
	for i, name := range names {
		if i > 0 && !strings.HasPrefix(name.String(), "/") {
			joined = append(joined, env.Computed("/", name.Span().Before())...)
		}
		joined = append(joined, name...)
	}
	if text, known := joined.Known(); known && strings.Contains(text+"/", "//") {
		return env.Computed(path.Clean(text), at)
	}
	return joined
}

// keepOld turns a setenv into the command that adds to a search path.
func keepOld(command string) func(*env.Assignment) []source.Edit {
	return func(a *env.Assignment) []source.Edit {
		if !strings.HasPrefix(a.Span.Text(), "setenv") {
			return nil
		}
		return a.Span.Slice(0, len("setenv")).Replace(command)
	}
}
