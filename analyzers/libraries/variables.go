package libraries

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/env"
	"ldlens/internal/machine"
	"ldlens/internal/script"
	"ldlens/internal/source"
)

type counterpart struct{ foreign, native string }

// counterparts gives, for each system, the other's variables and what it calls them.
var counterparts = map[machine.OS][]counterpart{
	machine.Linux: {
		{"DYLD_LIBRARY_PATH", "LD_LIBRARY_PATH"}, {"DYLD_FALLBACK_LIBRARY_PATH", "LD_LIBRARY_PATH"}, {"DYLD_INSERT_LIBRARIES", "LD_PRELOAD"},
	},
	machine.MacOS: {{"LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH"}, {"LD_PRELOAD", "DYLD_INSERT_LIBRARIES"}},
}

// mistakenForLoaders are search paths that people expect the loader to read.
var mistakenForLoaders = []string{"LIBRARY_PATH", "LD_RUN_PATH", "PATH"}

func (c *checker) whyUnread(foreign string) string {
	switch {
	case c.view.OS == machine.Linux:
		return "only macOS reads"
	case strings.HasPrefix(foreign, "DYLD_"):
		return "is not searched for frameworks"
	case foreign != "LD_LIBRARY_PATH":
		return "macOS does not read"
	case c.view.Version.AtLeast(12, 0):
		return "macOS has not read since version 12"
	}
	return "macOS reads only for @rpath names and dlopen"
}

func foreignCause(a *env.Assignment) analysis.Key {
	return analysis.Key{Kind: analysis.KeySetting, File: a.Span.Path(), Name: fmt.Sprint(foreignRule, a.Span.Line())}
}

func (m *miss) variableForeign() bool {
	pairs := counterparts[m.view.OS]
	if native := m.searchVariable(m.leaf); native == "DYLD_FRAMEWORK_PATH" {
		pairs = []counterpart{{"LD_LIBRARY_PATH", native}, {"DYLD_LIBRARY_PATH", native}, {"DYLD_FALLBACK_LIBRARY_PATH", native}}
	}
	for _, pair := range pairs {
		value, _ := m.Env.Passed(pair.foreign)
		entry, found := m.entryHolding(value)
		if !found {
			continue
		}
		m.Rule = foreignRule
		m.Message = fmt.Sprintf("%s is in %s, but that is on %s, which %s; use %s", m.name, m.folders[0], pair.foreign, m.whyUnread(pair.foreign), pair.native)
		if by := entry.By(); by != nil {
			m.Span, m.Keys = by.NameSpan, append(m.Keys, foreignCause(by))
			m.offer(useNative(by, pair.native, m.Env))
		}
		return true
	}
	for _, name := range mistakenForLoaders {
		value, _ := m.Env.Passed(name)
		if entry, found := m.entryHolding(value); found && entry.Span().InText() {
			m.Related = append(m.Related, analysis.Note{Span: entry.Span(), Message: "the loader does not read " + name + ", only " + m.searchVariable(m.leaf)})
		}
	}
	return false
}

// useNative renames a variable, unless that would replace the native one or the script also serves the other system.
func useNative(a *env.Assignment, native string, environment env.Env) analysis.Fix {
	if environment.Get(native).Set == env.Yes || !a.Span.InText() {
		return analysis.Fix{}
	}
	portable := strings.Contains(a.Span.File.Text, "uname") || strings.Contains(a.Span.File.Text, "OSTYPE")
	return analysis.Fix{Title: "Set " + native + " instead", Preferred: !portable, Edits: rename(a, native)}
}

// useFallback turns DYLD_LIBRARY_PATH into its fallback, keeping the defaults that setting that would replace.
func useFallback(a *env.Assignment, environment env.Env) analysis.Fix {
	if a == nil || !a.Span.InText() {
		return analysis.Fix{}
	}
	fallback := fallbackOf(a.Name)
	fix := analysis.Fix{Title: "Set " + fallback + " instead", Preferred: environment.Get(fallback).Set == env.No, Edits: rename(a, fallback)}
	defaults := []string{"/usr/local/lib", "/usr/lib"}
	if strings.Contains(fallback, "FRAMEWORK") {
		defaults = []string{"/Library/Frameworks", "/System/Library/Frameworks"}
	}
	var last env.Entry
	for _, entry := range a.Value.Entries() {
		if folder, _ := entry.Known(); folder != "" && entry.By() == a {
			last, defaults = entry, slices.DeleteFunc(defaults, func(other string) bool { return other == folder })
		}
	}
	if last.Value != nil {
		for _, folder := range defaults {
			fix.Edits = append(fix.Edits, last.InsertAfter(folder)...)
		}
	}
	return fix
}

// rename changes a variable's name in an assignment, and in an export on the same line or the next.
func rename(a *env.Assignment, name string) (edits []source.Edit) {
	span := a.Span.Union(a.NameSpan)
	if at := strings.Index(span.File.Span(span.End, span.File.Line(span.After().Line()+1).End).Text(), "export "+a.Name); at >= 0 {
		if end := span.End + at + len("export "+a.Name); span.File.Span(end, end+1).Text() != "=" {
			span = span.File.Span(span.Start, end+1)
		}
	}
	for at, text := 0, span.Text(); at < len(text); {
		word := env.NamePrefix(text[at:])
		if word == a.Name {
			edits = append(edits, span.Slice(at, at+len(word)).Replace(name)...)
		}
		at += max(len(word), 1)
	}
	return edits
}

// checkForeignVariables reports a setting of the other system's variable that no launch was seen to miss.
func (c *checker) checkForeignVariables() {
	settings := c.pass.Trace.Settings
	for _, pair := range counterparts[c.view.OS] {
		role := env.About(pair.native).Role
		setsNative := func(s *script.Setting) bool {
			facts := env.About(s.Name)
			return facts.Role == role && facts.System == string(c.view.OS)
		}
		stillRead := pair.foreign == "LD_LIBRARY_PATH" && !c.view.Version.AtLeast(12, 0)
		i := slices.IndexFunc(settings, func(s *script.Setting) bool {
			return s.Name == pair.foreign && !s.Conditional && s.Effects.Level != script.OtherMachine && s.Value.Len() > 0
		})
		if i < 0 || stillRead || slices.ContainsFunc(settings, setsNative) || c.reported[occurrence{cause: foreignCause(settings[i].Assignment)}] {
			continue
		}
		a := settings[i].Assignment
		d := analysis.Diagnostic{
			Rule: foreignRule, Severity: analysis.Info, Span: a.NameSpan, Keys: []analysis.Key{foreignCause(a)}, Contextual: true,
			Message: fmt.Sprintf("this sets %s, which %s; the loader's variable is %s", a.Name, c.whyUnread(a.Name), pair.native),
			Fixes:   []analysis.Fix{useNative(a, pair.native, c.pass.Trace.Exit)},
		}
		if c.pass.Trace.Lasting && c.namesNativeLibraries(a) {
			d.Severity = analysis.Warning
		} else {
			d.Fixes[0].Preferred = false
		}
		c.pass.Report(d)
	}
}

// namesNativeLibraries reports whether an assignment was evidently written for this system's files.
func (c *checker) namesNativeLibraries(a *env.Assignment) bool {
	return slices.ContainsFunc(a.Value.Entries(), func(entry env.Entry) bool {
		name, _ := entry.Known()
		return entry.By() == a && !slices.Contains(sharedFolders, name) &&
			(c.holdsLibraries(name) || c.view.Stat(name).IsFile() && c.isNativeLibrary(path.Base(name)))
	})
}
