package meson

import (
	"encoding/json"
	"fmt"
	"path"
	"strings"

	"ldlens/internal/machine"
	"ldlens/internal/script/linkage"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

// A build is a folder in which Meson has been set up. The zero build stands for none.
type build struct {
	folder  string
	options map[string]string // those that are text or true or false
	targets []builtTarget
}

type builtTarget struct {
	Name, Type string
	DefinedIn  string   `json:"defined_in"`
	Files      []string `json:"filename"`
	Installed  []string `json:"install_filename"`
}

type recordKey struct{}

// decode returns what one of Meson's records holds. One that is half written holds less.
func decode[T any](file *source.File) T {
	return source.Derive(file, recordKey{}, func() (record T) {
		_ = json.Unmarshal([]byte(file.Text), &record)
		return record
	})
}

// buildsOf returns a project's builds, or the zero build if it has none.
func buildsOf(view *machine.View, sources string) (builds []build) {
	for _, file := range linkage.FindInBuilds(view, sources, "meson-info/meson-info.json") {
		info, records := decode[struct{ Directories struct{ Source string } }](file), path.Dir(file.Path)
		if view.RealPath(info.Directories.Source) != sources || len(builds) == linkage.MaxBuilds {
			continue
		}
		b := build{folder: path.Dir(records), options: map[string]string{}}
		if targets, err := view.Text(records + "/intro-targets.json"); err == nil {
			b.targets = decode[[]builtTarget](targets)
		}
		if options, err := view.Text(records + "/intro-buildoptions.json"); err == nil {
			b.takeOptions(options)
		}
		builds = append(builds, b)
	}
	if builds == nil {
		return []build{{}}
	}
	return builds
}

func (b build) takeOptions(file *source.File) {
	type option struct {
		Name  string
		Value any
	}
	for _, o := range decode[[]option](file) {
		switch o.Value.(type) {
		case string, bool:
			b.options[o.Name] = fmt.Sprint(o.Value)
		}
	}
}

// target hands over the files that a call makes.
func (p *project) target(c call) {
	name, _ := c.first()
	linked := linkage.Output{Span: c.name}
	linked.Take(p.Evaluator, p.build.folder, items(list(p.stored(projectFlags, c.name), c.keywords["link_args"].value, c.keywords["dependencies"].value)))
	if _, hidden := c.keywords["kwargs"]; hidden {
		linked.Open = true
	}
	built, installed := p.withRpath(linked, c, "build_rpath"), p.withRpath(linked, c, "install_rpath")
	installed.WhyNone = "Meson takes away the build's rpath when it installs, and the target has no install_rpath"
	for _, t := range p.build.targets {
		isSameKind := (t.Type == "executable") == (c.name.Text() == "executable")
		if t.Name == name && isSameKind && p.View.RealPath(t.DefinedIn) == c.name.Path() {
			built.Record(p.Evaluator, false, t.Files...)
			installed.Record(p.Evaluator, true, t.Installed...)
		}
	}
}

// withRpath returns an output with the entries that one of its target's keywords gives.
func (p *project) withRpath(output linkage.Output, c call, keyword string) *linkage.Output {
	given := c.keywords[keyword]
	output.Rpaths = output.Rpaths[:len(output.Rpaths):len(output.Rpaths)]
	for _, value := range scan.Fields(given.value, ":"+beforeItem) {
		entry := linkage.NewEntry(p.Evaluator, value, given.span)
		if entry.Span.End+len("'") == given.span.End {
			entry.Spell = p.spellAtEnd(given.span)
		}
		output.Rpaths = append(output.Rpaths, entry)
	}
	output.Add = func(entry string) []source.Edit {
		switch text := given.span.Text(); {
		case !linkage.IsPlain(entry), !c.last.Valid():
			return nil
		case text == "":
			return linkage.AddItem(c.last, keyword+": '"+p.finishString(entry))
		case text == "''":
			return given.span.Replace("'" + p.finishString(entry))
		case isOneString(given.span):
			return given.span.Slice(len(text)-1, len(text)).Replace(":" + p.finishString(entry))
		}
		return append(given.span.Before().Replace("':'.join(["), given.span.After().Replace(", '"+p.finishString(entry)+"])")...)
	}
	return &output
}

func isOneString(at source.Span) bool {
	return strings.HasPrefix(at.Text(), "'") && strings.HasSuffix(at.Text(), "'") && strings.Count(at.Text(), "'") == 2
}

// spellAtEnd returns the Spell of the entry with which an argument ends.
func (p *project) spellAtEnd(argument source.Span) func(source.Span, ...string) []source.Edit {
	return func(at source.Span, entries ...string) []source.Edit {
		edits := linkage.InString(at, entries...)
		if edits == nil || at.End+len("'") != argument.End || !isOneString(argument) {
			return edits
		}
		return at.Union(argument.After()).Replace(p.finishString(entries[0]))
	}
}

// finishString spells an entry and the quote after it. It asks Meson for the folder of libraries, which differs among systems.
func (p *project) finishString(entry string) string {
	if prefix, found := strings.CutSuffix(entry, "/"+p.build.options["libdir"]); found && strings.HasSuffix(prefix, "/..") {
		return prefix + "' / get_option('libdir')"
	}
	return entry + "'"
}
