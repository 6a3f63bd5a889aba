// Package meson is the front end for meson.build. It evaluates a project once for each
// of its build folders, whose records give the options and say which target made which file.
package meson

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/script"
	"ldlens/internal/script/block"
	"ldlens/internal/script/linkage"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

// Format is a meson.build.
var Format = &script.Format{Name: "Meson", Patterns: []string{"meson.build"}, Comment: "#", Run: run}

type project struct {
	block.Runner
	build build
	top   string // the project's folder; "" if a subfolder's file is checked on its own
	here  string // the folder of the present file
}

// projectFlags is the key of the linker flags that every later target gets.
const projectFlags = "meson flags of the project"

func key(name string) string { return "meson " + name }

func run(e *script.Evaluator, file *source.File) {
	start, top, builds := e.State, "", []build{{}}
	if statements := parse(file); len(statements) > 0 && statements[0].Keyword == "project" {
		top = path.Dir(file.Path)
		builds = buildsOf(e.View, top)
	}
	for _, b := range builds {
		e.State = start
		e.Conditional = top == ""
		p := &project{Runner: block.Runner{Evaluator: e}, build: b, top: top}
		p.Do, p.Exits = p.do, exits
		scan.Store(e, projectFlags, list(), source.Span{})
		p.file(file)
	}
}

func (p *project) file(file *source.File) {
	outer := p.here
	p.here = path.Dir(file.Path)
	p.Until(block.Return, file.Span(0, 0), func() { p.List(parse(file)) })
	p.here = outer
}

var exits = map[string]block.Exit{"break": block.Break, "continue": block.Continue, "subdir_done": block.Return}

func (p *project) do(s *block.Statement) env.Truth {
	c := scan.Over(s.Words[0])
	switch {
	case s.Keyword == "if":
		p.Choose(s, p.holds, func(arm *block.Statement) { p.List(arm.Body) })
	case s.Keyword == "foreach":
		p.foreach(s)
	case accept(c, "+="):
		scan.Store(p.Evaluator, key(s.Keyword), add(p.stored(key(s.Keyword), s.Head()), p.expression(c)), s.Span)
	case accept(c, "="):
		scan.Store(p.Evaluator, key(s.Keyword), p.expression(c), s.Span)
	default:
		p.expression(scan.Over(s.Span))
	}
	return env.Maybe
}

func (p *project) holds(arm *block.Statement) env.Truth {
	if arm.Keyword == "else" {
		return env.Yes
	}
	return truth(p.expression(scan.Over(arm.Words[0])))
}

func (p *project) foreach(s *block.Statement) {
	names, rest, _ := scan.Cut(s.Words[0], ":")
	p.Each(s, scan.AllGuessed(items(p.expression(scan.Over(rest)))), func(item env.Value) {
		for name := range strings.SplitSeq(names.Text(), ",") {
			scan.Store(p.Evaluator, key(strings.TrimSpace(name)), item, s.Span)
		}
	})
}

func (p *project) stored(key string, at source.Span) env.Value {
	if variable, seen := p.Env.Lookup(key); seen {
		return variable.Value
	}
	return env.Opaque(at)
}

func (p *project) variable(name source.Span) env.Value {
	return p.stored(key(name.Text()), name).Expanded(name.Text(), name)
}

// first returns a call's first argument, if that is known.
func (c call) first() (string, bool) {
	if len(c.positional) == 0 {
		return "", false
	}
	return c.positional[0].Known()
}

func (p *project) function(c call) env.Value {
	name, known := c.first()
	switch c.name.Text() {
	case "executable", "library", "shared_library", "shared_module", "both_libraries":
		p.target(c)
	case "get_option":
		if value, given := p.build.options[name]; given {
			return env.Text(value)
		}
	case "join_paths":
		var joined env.Value
		for _, part := range items(list(c.positional...)) {
			joined = joinPaths(joined, part)
		}
		return joined
	case "dependency":
		return list() // what it adds is the same at every build, and so is in the binary already
	case "declare_dependency":
		return list(c.keywords["link_args"].value, c.keywords["dependencies"].value)
	case "add_project_link_arguments", "add_global_link_arguments":
		flags := list(c.positional...)
		(&linkage.Output{Span: c.name}).Take(p.Evaluator, p.build.folder, items(flags))
		scan.Store(p.Evaluator, projectFlags, add(p.stored(projectFlags, c.name), flags), c.name)
	case "subdir":
		file, err := p.View.Text(path.Join(p.here, name, "meson.build"))
		// A subfolder's own subfolders are checked on their own, as it is.
		if known && err == nil && p.top != "" {
			p.Enter(file, c.name, func() { p.file(file) })
		}
	case "find_program", "run_command":
		if slices.Contains(linkage.Rewriters, name) {
			p.Trace.Facts = append(p.Trace.Facts, linkage.Rewrite{})
		}
	}
	return env.Opaque(c.name)
}

func (p *project) method(receiver source.Span, value env.Value, c call) env.Value {
	folder := ""
	switch c.name.Text() {
	case "format":
		return scan.Substitute(value, func(number source.Span) env.Value {
			i, err := strconv.Atoi(number.Text())
			if err != nil || i >= len(c.positional) {
				return env.Opaque(number)
			}
			return c.positional[i]
		})
	case "join":
		if separator, known := value.Known(); known {
			return env.Join(items(list(c.positional...)), separator)
		}
	case "system":
		if strings.HasSuffix(receiver.Text(), "_machine") {
			return env.Text(strings.ToLower(p.View.System().Kernel))
		}
	case "extension_module":
		p.target(c)
	case "find_library":
		var flags []env.Value
		for _, folder := range items(c.keywords["dirs"].value) {
			flags = append(flags, env.Concat(env.Text("-L"), folder))
		}
		return list(flags...)
	case "current_source_dir":
		folder = p.here
	case "project_source_root", "global_source_root", "source_root":
		folder = p.top
	case "project_build_root", "global_build_root", "build_root":
		folder = p.build.folder
	case "current_build_dir":
		if p.build.folder != "" {
			folder = p.build.folder + strings.TrimPrefix(p.here, p.top)
		}
	}
	if folder == "" {
		return env.Opaque(c.name)
	}
	return env.Text(folder)
}
