// Package cmake is the front end for CMakeLists.txt. It evaluates a project once
// for each of its build folders, whose cache decides the options and says which
// target made which file.
package cmake

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/platform"
	"ldlens/internal/script"
	"ldlens/internal/script/block"
	"ldlens/internal/script/linkage"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

// Format is a CMakeLists.txt. The files that it includes are read through it.
var Format = &script.Format{Name: "CMake", Patterns: []string{"CMakeLists.txt"}, Comment: "#", Run: run}

type project struct {
	block.Runner
	build     build
	system    *platform.System
	functions block.Functions
	targets   []*target
	byName    map[string]*target
	flags     []script.Word // for the linker, in all later targets
	scopes    int           // how many functions and folders deep it is
	// late are the settings of defaults for targets, since the last target.
	late []*block.Statement
	// unread means that code of the project could not be followed, and may have set anything.
	unread bool
	calls  int
	first  source.Span // the statement of the top file that led to the first target
	cxx    bool        // the project is in C++
	// askedSystem means that the present condition has read a variable that tells systems apart.
	askedSystem bool
	// dependsOnSystem means that such a condition chooses among rpaths.
	dependsOnSystem bool
	// testsEnvironment means that a condition has read the loader's search path.
	testsEnvironment bool
	entries          []*linkage.Entry // as they are set, whether or not they reach a target
}

func run(e *script.Evaluator, file *source.File) {
	start := e.State
	e.Raise(script.Ran)
	for i, folder := range buildFolders(e.View, path.Dir(file.Path)) {
		e.State = start
		p := evaluate(e, file, folder, e.View.System())
		if !e.Dead {
			p.finish()
		}
		if i == 0 && !e.Dead && p.dependsOnSystem {
			p.compareSystems(file)
		}
	}
}

// evaluate configures a project, in a build folder, for a system.
func evaluate(e *script.Evaluator, file *source.File, folder build, system *platform.System) *project {
	p := &project{Runner: block.Runner{Evaluator: e}, build: folder, system: system, functions: block.Functions{}, byName: map[string]*target{}}
	p.Do, p.Exits = p.do, exits
	// A subfolder's file, checked on its own, has whatever its parents set.
	if !slices.ContainsFunc(parse(file), func(s *block.Statement) bool { return s.Keyword == "cmake_minimum_required" || s.Keyword == "project" }) {
		p.unread, e.Conditional = true, true
	} else {
		p.setFolders("CMAKE_", env.Text(path.Dir(file.Path)), folder.value())
	}
	p.folder(file, folder.value())
	return p
}

func (p *project) setFolders(prefix string, sources, binaries env.Value) {
	p.set(prefix+"SOURCE_DIR", sources, source.Span{})
	p.set(prefix+"BINARY_DIR", binaries, source.Span{})
}

func (p *project) folder(file *source.File, binaries env.Value) {
	p.setFolders("CMAKE_CURRENT_", env.Text(path.Dir(file.Path)), binaries)
	first := len(p.targets)
	p.file(file)
	// What applies to a whole folder is read at its end.
	for _, t := range p.targets[first:] {
		if t.folder == nil {
			environment := p.Env
			t.folder = &environment
		}
	}
}

func (p *project) file(file *source.File) {
	outer := p.variable("CMAKE_CURRENT_LIST_DIR").Value
	p.set("CMAKE_CURRENT_LIST_DIR", env.Text(path.Dir(file.Path)), source.Span{})
	p.Until(block.Return, file.Span(0, 0), func() { p.List(parse(file)) })
	p.set("CMAKE_CURRENT_LIST_DIR", outer, source.Span{})
}

// parentKey starts the key of a variable that is set for the scope round the present one.
func (p *project) parentKey() string { return "cmake-parent-" + strconv.Itoa(p.scopes) + " " }

// scoped runs code whose variables are its own.
func (p *project) scoped(body func()) {
	outer := p.Env
	p.scopes++
	body()
	inner, parent := p.Env, p.parentKey()
	p.Env = outer
	p.scopes--
	for _, key := range inner.Changed(outer) {
		if name, found := strings.CutPrefix(key, parent); found {
			p.Env = p.Env.With(normal+name, inner.Get(key))
		} else if !strings.HasPrefix(key, normal) {
			p.Env = p.Env.With(key, inner.Get(key))
		}
	}
}

var exits = map[string]block.Exit{"break": block.Break, "continue": block.Continue, "return": block.Return}

func (p *project) do(s *block.Statement) env.Truth {
	if len(p.targets) == 0 && p.Depth == 1 {
		p.first = s.Span
	}
	definition, defined := p.functions[s.Keyword]
	switch {
	case s.Keyword == "if":
		p.choose(s)
	case s.Keyword == "while":
		p.Rounds(s.Span, func() { p.List(s.Body) })
	case s.Keyword == "block":
		p.scoped(func() { p.List(s.Body) })
	case len(s.Words) == 0 && !defined:
	case s.Keyword == "function" || s.Keyword == "macro":
		p.functions.Define(p.Evaluator, strings.ToLower(s.Words[0].Text()), s)
	case s.Keyword == "foreach":
		p.foreach(s)
	case slices.Contains(makePythonModule, s.Keyword):
		if words := p.words(s.Words); len(words) > 0 {
			p.addTarget(s, words)
		}
	case definition != nil && p.calls < maxCalls:
		p.call(definition, p.words(s.Words))
	case defined:
		p.unread = true
	case slices.Contains(runPrograms, s.Keyword):
		p.runCommands(s)
	case command(s.Keyword) != nil:
		if words := p.words(s.Words); len(words) > 0 {
			command(s.Keyword)(p, s, words)
		}
	default:
		p.forgetNamed(s)
		if !slices.Contains(makeNoTarget, s.Keyword) {
			p.late = nil // it may be a package's own command that makes one
		}
	}
	return env.Maybe
}

// makeNoTarget are common commands that are not modelled, and make no program or library.
var makeNoTarget = strings.Fields(`message configure_file export enable_testing include_directories add_definitions add_compile_options
	add_compile_definitions add_dependencies target_include_directories target_compile_options target_compile_definitions
	target_compile_features target_sources find_library find_path find_program get_target_property mark_as_advanced source_group`)

// forgetNamed makes unknown the variables that a command names, since those that are not modelled put their results there.
func (p *project) forgetNamed(s *block.Statement) {
	for _, word := range s.Words {
		if _, seen := p.Env.Lookup(normal + word.Text()); seen {
			p.Env = p.Env.With(normal+word.Text(), env.Variable{Value: env.Opaque(word)})
		}
	}
}

func (p *project) foreach(s *block.Statement) {
	items := p.words(s.Words[1:])
	switch keywords := env.Join(scan.Values(items[:min(2, len(items))]), " ").String(); {
	case keywords == "IN ITEMS":
		items = items[2:]
	case keywords == "IN LISTS" && len(items) == 3:
		items = scan.AllGuessed(scan.Fields(p.variable(items[2].Value.String()).Value, ";"))
	case strings.HasPrefix(keywords, "IN ") || strings.HasPrefix(keywords, "RANGE"):
		items = []script.Word{scan.Unknown(s.Span)}
	}
	name := s.Words[0].Text()
	p.Each(s, items, func(item env.Value) { p.set(name, item, s.Span) })
	p.Env = p.Env.With(normal+name, env.Variable{Value: env.Opaque(s.Span)})
}

// maxCalls bounds the depth of calls, which a recursive function whose tests cannot be decided would not end.
const maxCalls = 6

func (p *project) call(definition *block.Statement, args []script.Word) {
	p.calls++
	defer func() { p.calls-- }()
	body := func() {
		parameters := definition.Words[1:]
		for i, parameter := range parameters {
			value := env.Opaque(parameter)
			if i < len(args) && !slices.ContainsFunc(args[:i], scan.IsMany) {
				value = args[i].Value
			}
			p.set(parameter.Text(), value, parameter)
		}
		p.set("ARGV", list(args), definition.Span)
		p.set("ARGN", list(args[min(len(parameters), len(args)):]), definition.Span)
		p.List(definition.Body)
	}
	if definition.Keyword == "macro" {
		body()
		return
	}
	p.scoped(func() { p.Until(block.Return, definition.Span, body) })
}

// fromSources returns the path that a value names from the present folder of sources, or "".
func (p *project) fromSources(value env.Value) string {
	return below(p.variable("CMAKE_CURRENT_SOURCE_DIR").Value, value)
}

// below returns the path that a value names from a folder, or "" if that is not known.
func below(folder, value env.Value) string {
	name, known := value.Known()
	if !path.IsAbs(name) {
		base, baseKnown := folder.Known()
		name, known = base+"/"+name, known && baseKnown && path.IsAbs(base)
	}
	if !known {
		return ""
	}
	return path.Clean(name)
}

func (p *project) include(s *block.Statement, words []script.Word) {
	name, known := words[0].Text()
	candidates := []string{p.fromSources(words[0].Value)}
	isModule := known && !strings.ContainsAny(name, "./")
	if isModule {
		candidates = nil
		for _, folder := range scan.Fields(p.variable("CMAKE_MODULE_PATH").Value, ";") {
			candidates = append(candidates, below(folder, env.Text(name+".cmake")))
		}
	}
	for _, candidate := range candidates {
		if file, err := p.View.Text(candidate); err == nil {
			if p.CanEnter(file) {
				p.Enter(file, s.Span, func() { p.file(file) })
			}
			return
		}
	}
	p.unread = p.unread || !isModule // one of CMake's own modules sets no rpath
}

func (p *project) addSubdirectory(s *block.Statement, words []script.Word) {
	file, err := p.View.Text(p.fromSources(words[0].Value) + "/CMakeLists.txt")
	if err != nil || words[0].Many {
		p.late = nil // it may have targets
		return
	}
	name := words[0].Value
	if len(words) > 1 && !scan.Is(words[1].Value, "EXCLUDE_FROM_ALL") {
		name = words[1].Value
	} else if here := p.fromSources(nil); path.IsAbs(name.String()) {
		name = env.Text(strings.TrimPrefix(name.String(), here+"/"))
	}
	binaries := env.Opaque(s.Span)
	if folder := below(p.variable("CMAKE_CURRENT_BINARY_DIR").Value, name); folder != "" {
		binaries = env.Text(folder)
	}
	p.scoped(func() { p.Enter(file, s.Span, func() { p.folder(file, binaries) }) })
}
