package cmake

import (
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/platform"
	"ldlens/internal/script"
	"ldlens/internal/script/linkage"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

// The starts of the keys under which variables are kept.
const (
	normal = "cmake "
	cached = "cmake-cache "
)

// otherSystems are unset on a target that is not that system.
var otherSystems = strings.Fields("APPLE CMAKE_HOST_APPLE WIN32 CMAKE_HOST_WIN32 MSVC MINGW CYGWIN ANDROID IOS EMSCRIPTEN")

// systemVariables tell Linux from macOS. LINUX is unknown on Linux, since an old CMake does not set it.
var systemVariables = strings.Fields("APPLE CMAKE_HOST_APPLE LINUX CMAKE_SYSTEM_NAME CMAKE_HOST_SYSTEM_NAME")

// variable returns a variable. One that the project does not set is unknown, unless the target or the cache decides it.
func (p *project) variable(name string) env.Variable {
	variable, seen := p.Env.Lookup(normal + name)
	if seen && variable.Set != env.No {
		return variable
	}
	if stored, isCached := p.Env.Lookup(cached + name); isCached {
		return stored
	}
	if text, isCached := p.build.cache[name]; isCached {
		return env.Variable{Value: env.Text(text), Set: env.Yes}
	}
	if seen {
		return variable
	}
	return p.preset(name)
}

// preset returns what CMake itself gives a variable.
func (p *project) preset(name string) env.Variable {
	var text string
	mac := p.system.OS == platform.MacOS
	p.askedSystem = p.askedSystem || slices.Contains(systemVariables, name)
	switch {
	case name == "LINUX" && mac:
		return env.Variable{Set: env.No}
	case name == "UNIX", name == "APPLE" && mac, name == "CMAKE_HOST_UNIX", name == "CMAKE_HOST_APPLE" && mac:
		text = "1"
	case name == "CMAKE_SYSTEM_NAME" || name == "CMAKE_HOST_SYSTEM_NAME":
		text = p.system.Kernel
	case name == "CMAKE_SYSTEM_PROCESSOR" || name == "CMAKE_HOST_SYSTEM_PROCESSOR":
		text = p.View.System().Processor(p.View.Arch)
	case name == "CMAKE_INSTALL_BINDIR":
		text = "bin"
	case slices.Contains(otherSystems, name), isDefaultProperty(name) && !p.unread:
		return env.Variable{Set: env.No}
	default:
		return env.Variable{Value: env.Opaque(source.Span{})}
	}
	return env.Variable{Value: env.Text(text), Set: env.Yes}
}

func (p *project) set(name string, value env.Value, at source.Span) {
	scan.Store(p.Evaluator, normal+name, value, at)
}

// words expands a command's arguments, and splits the unquoted ones into their items.
func (p *project) words(spans []source.Span) (words []script.Word) {
	for i, span := range spans {
		// The first word may name the variable that the rest are for.
		assigning := ""
		if i > 0 {
			assigning = spans[0].Text()
		}
		value := p.value(span, assigning)
		if isQuoted(span) {
			words = append(words, script.Word{Value: value, Span: span})
			continue
		}
		for _, item := range scan.Fields(value, ";") {
			_, known := item.Known()
			words = append(words, script.Word{Value: item, Span: span, Many: !known})
		}
		if len(words) > scan.MaxItems {
			return []script.Word{scan.Unknown(span)}
		}
	}
	return words
}

func isQuoted(span source.Span) bool {
	_, long := scan.Over(span).LongBracket()
	return long || strings.HasPrefix(span.Text(), `"`)
}

func (p *project) value(span source.Span, assigning string) env.Value {
	c := scan.Over(span)
	if text, long := c.LongBracket(); long {
		return env.Literal(text)
	}
	if c.At(`"`) {
		span = c.Quoted()
	}
	return p.expand(span, assigning)
}

func (p *project) expand(text source.Span, assigning string) (value env.Value) {
	for c := scan.Over(text); !c.Done(); {
		value = scan.Append(value, c.Until(`\$`))
		switch start := c.Start; {
		case c.Continuation():
		case c.Accept(`\`):
			if escaped := c.Take(1).Text(); strings.ContainsAny(escaped, "trn;") {
				value = append(value, env.Opaque(c.Since(start))...)
			} else {
				value = append(value, env.Computed(escaped, c.Since(start))...)
			}
		case c.Sees("${"), c.Sees("$ENV{"), c.Sees("$CACHE{"):
			kind := c.Until("{").Text()
			inner, _ := c.Bracketed('}', false)
			value = append(value, p.reference(kind, inner, c.Since(start), assigning)...)
		case c.Sees("$<"):
			c.Take(1)
			c.Bracketed('>', false)
			value = append(value, env.Opaque(c.Since(start))...)
		default:
			value = scan.Append(value, c.Take(1))
		}
		if len(value) > scan.MaxItems {
			break
		}
	}
	return p.Bounded(value, text)
}

func (p *project) reference(kind string, inner, at source.Span, assigning string) env.Value {
	if !p.Depth.Enter(p.Evaluator, at) {
		return env.Opaque(at)
	}
	defer p.Depth.Leave()
	name, known := p.expand(inner, "").Known()
	_, seen := p.Env.Lookup(normal + name)
	switch {
	case !known || kind == "$CACHE":
		return env.Opaque(at)
	case name == "ORIGIN" && !seen:
		return linkage.Lose("CMake", "", at)
	case kind == "$ENV" && env.About(name).Role == env.LibraryFolders && assigning != "ENV{"+name+"}":
		return env.Opaque(at) // it is whatever the builder has
	case kind == "$ENV":
		return script.Expansion(p.Env.Get(name).Value, name, at, strings.TrimSuffix(strings.TrimPrefix(assigning, "ENV{"), "}"))
	case name == "CMAKE_INSTALL_RPATH" && assigning != name:
		p.late = nil // it is handed on
	}
	return script.Expansion(p.variable(name).Value, name, at, assigning)
}
