package diagnose

// This file is about a loader variable that is set in place of another.

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/env"
	"ldlens/internal/platform"
	"ldlens/internal/script"
	"ldlens/internal/source"
)

// foreignVariables returns the variables of the other systems' loaders.
func (d *diagnoser) foreignVariables() (names []string) {
	for _, other := range platform.Systems {
		if other != d.view.System() {
			names = append(names, other.LibraryPath, other.FallbackPath, other.Preload)
		}
	}
	return slices.Compact(names)
}

func (d *diagnoser) whyUnread(name string) string {
	switch {
	case d.view.OS == platform.Linux:
		return "only macOS reads"
	case platform.OfVariable(name) == d.view.System():
		return "is not searched for frameworks"
	case name != "LD_LIBRARY_PATH":
		return "macOS does not read"
	case d.view.Version.AtLeast(12, 0):
		return "macOS has not read since version 12"
	}
	return "macOS reads only for @rpath names and dlopen"
}

func foreignKey(a *env.Assignment) analysis.Key {
	return analysis.SettingKey(a.Span.Path(), fmt.Sprint(ForeignVariable.Rule(), a.Span.Line()))
}

// foreignSettings finds the settings of another system's variable that no launch was seen to miss.
func (d *diagnoser) foreignSettings() (causes []Cause) {
	settings := d.pass.Trace.Settings
	for _, foreign := range d.foreignVariables() {
		native := d.view.System().Counterpart(foreign)
		setsNative := func(s *script.Setting) bool {
			facts := env.About(s.Name)
			return facts.Role == env.About(native).Role && facts.System == d.view.OS
		}
		stillRead := foreign == "LD_LIBRARY_PATH" && !d.view.Version.AtLeast(12, 0)
		i := slices.IndexFunc(settings, func(s *script.Setting) bool {
			return s.Name == foreign && !s.Conditional && s.Effects.Level != script.OtherMachine && s.Value.Len() > 0
		})
		if i < 0 || stillRead || slices.ContainsFunc(settings, setsNative) || d.explained[occurrence{key: foreignKey(settings[i].Assignment)}] {
			continue
		}
		a := settings[i].Assignment
		c := because(ForeignVariable, "this sets %s, which %s; this system's loader reads %s", foreign, d.whyUnread(foreign), native)
		c.Span, c.Keys = a.NameSpan, []analysis.Key{foreignKey(a)}
		c.Doubts = analysis.Unmet | analysis.RunsElsewhere.If(!d.pass.Trace.Lasting || !d.namesNativeLibraries(a))
		c.offer(useNative(a, native, d.pass.Trace.Exit))
		causes = append(causes, c)
	}
	return causes
}

// namesNativeLibraries reports whether an assignment was evidently written for this system's files.
func (d *diagnoser) namesNativeLibraries(a *env.Assignment) bool {
	return slices.ContainsFunc(a.Value.Entries(), func(entry env.Entry) bool {
		name, _ := entry.Known()
		isLibrary := d.view.Stat(name).IsFile() && d.isNativeLibrary(path.Base(name))
		return entry.By() == a && !slices.Contains(sharedFolders, name) && (isLibrary || d.holdsLibraries(name))
	})
}

// useNative renames a variable, unless that would replace the native one.
func useNative(a *env.Assignment, native string, environment env.Env) analysis.Fix {
	if environment.Get(native).Set == env.Yes || !a.Span.InText() {
		return analysis.Fix{}
	}
	return analysis.Fix{Title: "Set " + native + " instead", Edits: rename(a, native)}
}

// useFallback turns DYLD_LIBRARY_PATH into its fallback, and adds the default folders that setting that would replace.
func useFallback(a *env.Assignment) analysis.Fix {
	if a == nil || !a.Span.InText() {
		return analysis.Fix{}
	}
	fix := analysis.Fix{Title: "Set " + fallbackOf(a.Name) + " instead", Edits: rename(a, fallbackOf(a.Name))}
	defaults := []string{"/usr/local/lib", "/usr/lib"}
	if a.Name == frameworkPath {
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
