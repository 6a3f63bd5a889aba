package cmake

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/platform"
	"ldlens/internal/script"
	"ldlens/internal/script/block"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

// command returns what carries out a command, which has at least one word, or nil if it is not modelled.
func command(name string) func(*project, *block.Statement, []script.Word) {
	switch name {
	case "set":
		return (*project).setCommand
	case "unset":
		return (*project).unset
	case "option":
		return (*project).option
	case "list", "string":
		return (*project).change
	case "file", "get_filename_component":
		return (*project).computePath
	case "include":
		return (*project).include
	case "add_subdirectory":
		return (*project).addSubdirectory
	case "project", "enable_language", "find_package":
		return (*project).require
	case "add_executable", "add_library":
		return (*project).addTarget
	case "set_target_properties", "set_property":
		return (*project).setProperties
	case "target_link_options", "target_link_libraries", "target_link_directories", "add_link_options", "link_libraries", "link_directories":
		return (*project).addFlags
	case "cmake_minimum_required", "cmake_policy":
		return (*project).setPolicy
	case "set_tests_properties":
		return (*project).testProperties
	case "install":
		return (*project).install
	}
	return nil
}

func index(words []script.Word, keyword string) int {
	return slices.IndexFunc(words, func(word script.Word) bool { return scan.Is(word.Value, keyword) })
}

func list(words []script.Word) env.Value { return env.Join(scan.Values(words), ";") }

func (p *project) setCommand(s *block.Statement, words []script.Word) {
	name, known := words[0].Text()
	cache, parent := index(words, "CACHE"), index(words, "PARENT_SCOPE")
	switch variable, isEnvironment := strings.CutPrefix(name, "ENV{"); {
	case !known:
	case isEnvironment:
		p.setEnvironment(s, strings.TrimSuffix(variable, "}"), words)
	case parent > 0:
		scan.Store(p.Evaluator, p.parentKey()+name, list(words[1:parent]), s.Span)
	case cache > 0:
		value := list(words[1:cache])
		old, inCache := p.build.cache[name]
		_, seen := p.Env.Lookup(cached + name)
		isForced := index(words, "FORCE") > 0 || index(words, "INTERNAL") > 0
		isFirst := !seen && (!inCache || scan.Is(value, old))
		if isForced || isFirst {
			scan.Store(p.Evaluator, cached+name, value, s.Span)
			p.noteSetting(name, value, s)
		}
	case len(words) == 1:
		p.unset(s, words)
	default:
		p.set(name, list(words[1:]), s.Span)
		p.noteSetting(name, list(words[1:]), s)
	}
}

func (p *project) unset(_ *block.Statement, words []script.Word) {
	p.Env = p.Env.With(normal+words[0].Value.String(), env.Variable{Set: env.No})
}

// escapePolicy is the variable that stands for the policy which escapes an installed rpath. It is new from CMake 3.16.
const escapePolicy = "policy CMP0095"

func (p *project) setPolicy(s *block.Statement, words []script.Word) {
	switch {
	case len(words) == 3 && scan.Is(words[1].Value, "CMP0095"):
		p.set(escapePolicy, words[2].Value, s.Span)
	case len(words) > 1 && scan.Is(words[0].Value, "VERSION"):
		versions := strings.Split(words[1].Value.String(), "...")
		var major, minor int
		_, _ = fmt.Sscanf(versions[len(versions)-1], "%d.%d", &major, &minor) // what cannot be read counts as old
		choice := "OLD"
		if (platform.Version{major, minor}).AtLeast(3, 16) {
			choice = "NEW"
		}
		p.set(escapePolicy, env.Text(choice), s.Span)
	}
}

// option leaves the choice unknown until a build folder shows which was made.
func (p *project) option(s *block.Statement, words []script.Word) {
	if name := words[0].Value.String(); p.variable(name).Set != env.Yes {
		scan.Store(p.Evaluator, cached+name, env.Opaque(s.Span), s.Span)
	}
}

// change carries out list and string, of which only appending is modelled.
func (p *project) change(s *block.Statement, words []script.Word) {
	if len(words) < 2 || !scan.Is(words[0].Value, "APPEND") {
		if len(words) < 2 || !scan.Is(words[0].Value, "REMOVE_DUPLICATES") {
			p.forgetNamed(s)
		}
		return
	}
	name := words[1].Value.String()
	old, added := p.variable(name).Value, list(words[2:])
	if s.Keyword == "string" {
		added = env.Join(scan.Values(words[2:]), "")
	} else if old.Empty() != env.Yes {
		added = env.Concat(env.Text(";"), added)
	}
	p.set(name, env.Concat(old, added), s.Span)
	p.noteSetting(name, added, s)
}

func (p *project) computePath(s *block.Statement, words []script.Word) {
	p.forgetNamed(s)
	switch {
	case s.Keyword == "file" && len(words) == 4 && scan.Is(words[0].Value, "RELATIVE_PATH"):
		from, to := below(nil, words[2].Value), below(nil, words[3].Value)
		if relative, err := filepath.Rel(from, to); err == nil && from != "" && to != "" && from != to {
			p.set(words[1].Value.String(), env.Computed(relative, s.Span), s.Span)
		}
	case s.Keyword == "file" || len(words) != 3:
	case scan.Is(words[2].Value, "ABSOLUTE") && p.fromSources(words[1].Value) != "":
		p.set(words[0].Value.String(), env.Computed(p.fromSources(words[1].Value), s.Span), s.Span)
	case scan.Is(words[2].Value, "DIRECTORY") && below(nil, words[1].Value) == words[1].Value.String():
		p.set(words[0].Value.String(), scan.Map(words[1].Value, s.Span, path.Dir), s.Span)
	}
}

var syntax = &env.Syntax{
	Reader: "CMake", Separator: ":", Quote: scan.AsItIs, KeepOld: scan.KeepOld("$ENV{", "}"),
	Expand: func(_ *env.Assignment, at source.Span, name string) []source.Edit {
		return at.Replace("$ENV{" + name + "}")
	},
	Prepend: func(statement source.Span, name, folder string) []source.Edit {
		if name != "PATH" || !scan.Plain(folder) || !scan.StartsLine(statement) {
			return nil
		}
		return scan.InsertLine(statement, `set(ENV{PATH} "`+folder+`:$ENV{PATH}")`)
	},
}

func (p *project) setEnvironment(s *block.Statement, name string, words []script.Word) {
	switch {
	case !env.IsName(name):
	case len(words) != 2 || strings.Contains(words[1].Value.String(), ";"):
		p.Forget(name, s.Span)
	default:
		p.Assign(script.Setting{Export: true, Assignment: &env.Assignment{
			Name: name, Span: s.Span, NameSpan: words[0].Span, ValueSpan: words[1].Span, Value: words[1].Value, Syntax: syntax,
		}})
	}
}
