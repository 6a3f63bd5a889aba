package opened

// This file follows a Ruby or Perl program's unconditional requires to its native extensions.

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"ldlens/internal/loader"
	"ldlens/internal/machine"
	"ldlens/internal/source"
)

// A language is what differs between Ruby and Perl. Its lists are separated by spaces.
type language struct {
	variable string // the search path for modules
	preload  string // the option that names a module
	// versions are folders whose name is the interpreter's version, from its prefix.
	versions string
	// folders hold modules, in order. They start from the prefix, ~ or $GEM_HOME, and % stands for the version.
	folders string
	// read follows one file.
	read func(*scripted, *source.File, source.Span)
	// require follows a module by its name.
	require func(*scripted, string, source.Span)
}

var ruby = &language{
	variable: "RUBYLIB", preload: "-r", versions: "lib/ruby/[0-9]*", read: (*scripted).readRuby, require: (*scripted).requireRuby,
	folders: "lib/ruby/site_ruby/% lib/ruby/site_ruby/%/*-* lib/ruby/vendor_ruby lib/*/ruby/vendor_ruby/% lib/ruby/% lib/ruby/%/*-*-* lib/*/ruby/% " +
		"$GEM_HOME/gems/*/lib ~/.gem/ruby/%/gems/*/lib ~/.local/share/gem/ruby/%/gems/*/lib lib/ruby/gems/%/gems/*/lib ../var/lib/gems/%/gems/*/lib",
}

var perl = &language{
	variable: "PERL5LIB", preload: "-M", versions: "share/perl/5.*.* lib/5.* lib/perl5/5.*.*", read: (*scripted).readPerl, require: (*scripted).requirePerl,
	folders: "local/lib/*/perl/% local/share/perl/% lib/*/perl5/* share/perl5 lib/site_perl/%/*-* lib/site_perl/% " +
		"lib/perl5/site_perl/%/*-* lib/perl5/site_perl/% local/lib64/perl5 lib64/perl5/vendor_perl",
}

func (p Program) ruby() ([]Library, []Search) { return p.extensions(ruby, p.Dir), nil }
func (p Program) perl() ([]Library, []Search) { return p.extensions(perl, ""), nil }

// An installation is an interpreter, and the settings that tell it where modules are.
type installation struct {
	*language
	prefix, home, gemHome string
	listed                string // the folders of options and of the variable, joined by colons
}

// A scriptedRun is what an interpreter is asked to run: a file or some code.
type scriptedRun struct {
	installation
	file, code string
	preloads   string // separated by spaces
	dir        string // the working folder, where it matters
}

// extensions reads an interpreter's command line, and returns the extensions that it is sure to open.
func (p Program) extensions(l *language, dir string) []Library {
	run := scriptedRun{installation: installation{language: l, home: p.Env.Likely("HOME"), gemHome: p.Env.Likely("GEM_HOME")}, dir: dir}
	var span source.Span
	var included []string
	for args := p.Words[1:]; len(args) > 0 && run.file+run.code == ""; args = args[1:] {
		text, known := args[0].Text()
		option, value := text[:min(len(text), 2)], text[min(len(text), 2):]
		if value == "" && len(args) > 1 && slices.Contains([]string{"-e", "-I", l.preload}, option) {
			args = args[1:]
			value, known = args[0].Text()
		}
		span = args[0].Span
		switch {
		case !known:
			return nil
		case option == "-e":
			run.code = value
		case option == "-I":
			included = append(included, p.file(value))
		case option == l.preload:
			run.preloads += value + " "
		case text == "-w":
		case strings.HasPrefix(text, "-") || p.file(text) == "":
			return nil
		default:
			run.file = p.View.RealPath(p.file(text))
		}
	}
	listed, allKnown := []string(nil), true
	if p.Env.Gives(l.variable) {
		listed, allKnown = p.folders(p.entries(l.variable))
	}
	// Bundler chooses the versions itself.
	if run.file+run.code == "" || !allKnown || slices.Contains(included, "") || p.Env.Gives("BUNDLE_GEMFILE") {
		return nil
	}
	run.prefix, run.listed = path.Join(p.View.RealPath(p.Path), "../.."), strings.Join(append(included, listed...), ":")
	libraries := slices.Clone(extensionsOf.Get(p.View, run))
	for i := range libraries {
		libraries[i].Span = cmp.Or(libraries[i].Span, span)
	}
	return libraries
}

// A scripted is one run being followed.
type scripted struct {
	scriptedRun
	view      *machine.View
	seen      map[string]bool
	libraries []Library
	// isLost means that the code may have changed where modules come from, or have started again.
	isLost bool
}

var extensionsOf = machine.NewMemo(func(view *machine.View, run scriptedRun) []Library {
	s := &scripted{scriptedRun: run, view: view, seen: map[string]bool{}}
	for name := range strings.FieldsSeq(run.preloads) {
		s.require(s, name, source.Span{})
	}
	s.read(s, source.NewFile("", strings.NewReplacer("; ", "\n", ";", "\n").Replace(run.code)), source.Span{})
	s.load(run.file, source.Span{})
	return s.libraries
})

// placesOf returns the groups of folders that are searched. A name that several of a group have, as two versions of a gem do, is not followed.
var placesOf = machine.NewMemo(func(view *machine.View, in installation) (places [][]string) {
	for folder := range strings.FieldsFuncSeq(in.listed, func(r rune) bool { return r == ':' }) {
		places = append(places, view.Glob(machine.EscapeGlob(folder)+"/*-thread-multi*"), []string{folder})
	}
	var versions []string
	for pattern := range strings.FieldsSeq(in.versions) {
		versions = append(versions, view.Glob(path.Join(machine.EscapeGlob(in.prefix), pattern))...)
	}
	version := "*"
	if len(versions) == 1 {
		version = path.Base(versions[0])
	}
	for pattern := range strings.FieldsSeq(strings.ReplaceAll(in.folders, "%", version)) {
		top := in.prefix
		first, rest, _ := strings.Cut(pattern, "/")
		switch first {
		case "~":
			top, pattern = in.home, rest
		case "$GEM_HOME":
			top, pattern = in.gemHome, rest
		}
		if top != "" {
			places = append(places, view.Glob(path.Join(machine.EscapeGlob(top), pattern)))
		}
	}
	return places
})

// find returns the first file that has one of some names, or "".
func (s *scripted) find(names ...string) string {
	for _, name := range names {
		for _, group := range placesOf.Get(s.view, s.installation) {
			holders := slices.DeleteFunc(slices.Clone(group), func(folder string) bool { return !s.view.Stat(folder + "/" + name).IsFile() })
			if len(holders) > 1 {
				return ""
			}
			if len(holders) == 1 {
				return holders[0] + "/" + name
			}
		}
	}
	return ""
}

// load opens an extension, or follows a file of code.
func (s *scripted) load(name string, span source.Span) {
	if name == "" || s.isLost || s.seen[name] || len(s.seen) == maxModules {
		return
	}
	s.seen[name] = true
	if slices.Contains([]string{".so", ".bundle"}, path.Ext(name)) {
		// Ruby shares an extension's symbols, and Perl does when the module asks it to.
		s.libraries = append(s.libraries, Library{Plugin: loader.Plugin{Name: name, Lazy: true, Global: true}, Span: span})
	} else if file, err := s.view.Text(name); err == nil && len(file.Text) <= maxSourceBytes {
		s.read(s, file, span)
	}
}
