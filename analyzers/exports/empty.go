package exports

import (
	"fmt"
	"path"
	"slices"

	"ldlens/internal/analysis"
	"ldlens/internal/env"
	"ldlens/internal/launch"
	"ldlens/internal/loader"
	"ldlens/internal/script"
	"ldlens/internal/script/scan"
)

// checkEmpty reports an empty entry, which means the working folder, if a file there hides the one that was meant.
func (c *checker) checkEmpty(setting *script.Setting, entry env.Entry) {
	separator := entry.Before()
	if separator == nil || separator[0].By != setting.Assignment && entry.After() != nil {
		separator = entry.After()
	}
	// An empty entry at the edge of the old value was there before.
	if separator == nil || len(entry.Value) == 0 && slices.ContainsFunc(setting.Old.Value.Entries(), isEmpty) {
		return
	}
	stray, found := c.findStray(setting)
	if !found {
		return
	}
	d := analysis.Diagnostic{
		Rule: "empty-entry", Span: separator.Span().Union(entry.Span()),
		Message: fmt.Sprintf("this leaves an empty entry in %s, which means the working folder, so the %s there hides %s", setting.Name, path.Base(stray), stray),
	}
	switch {
	case !setting.Span.Contains(d.Span):
		d.Span = setting.ValueSpan
	case len(entry.Value) > 0 && entry.Value[0].Var != "":
		name := entry.Value[0].Var
		d.Message = fmt.Sprintf("%s is not set, so %s", name, d.Message)
		if setting.Syntax.Guard != nil {
			d.Fixes = choice("Add the colon only if "+name+" is set", setting.Syntax.Guard(setting.Assignment, d.Span, name))
		}
	case len(entry.Value) == 0 && separator.Span().Text() == ":":
		d.Fixes = choice("Remove the empty entry", separator.Span().Replace(""))
	}
	c.Report(d)
}

func isEmpty(entry env.Entry) bool { return entry.Empty() == env.Yes }

// findStray returns the first program or library that a launch would get, were it not for an empty entry of a setting.
func (c *checker) findStray(setting *script.Setting) (hidden string, found bool) {
	for _, l := range launchesBetween(c.Launches, setting.Step, end) {
		variable := l.Env.Get(setting.Name)
		library := libraryFromEmptyEntry(l, setting.Name)
		programFromEmptyEntry := setting.Name == "PATH" && isEmpty(l.Entry) && len(l.Entry.Before())+len(l.Entry.After()) > 0
		if library == "" && !programFromEmptyEntry || !variable.Descends(setting.Assignment) {
			continue
		}
		variable.Value = env.Join(scan.Fields(variable.Value, ":"), ":")
		tidied := launch.Find(c.View, l.Scene, l.Env.With(setting.Name, variable), l.Word().Value.String())
		if programFromEmptyEntry && tidied.Status == launch.Found && c.View.RealPath(tidied.Path) != c.View.RealPath(l.Path) {
			return tidied.Path, true
		}
		if library == "" {
			continue
		}
		request := l.Request()
		request.Env = tidied.Env
		for _, image := range loader.Closure(c.View, request).Images[1:] {
			if path.Base(image.Path) == path.Base(library) && image.File != nil && image.File.Path != c.View.RealPath(library) {
				return image.Path, true
			}
		}
	}
	return "", false
}

// libraryFromEmptyEntry returns the first library that a launch gets through an empty entry of a variable, or "".
func libraryFromEmptyEntry(l *launch.Launch, variable string) string {
	if l.Process == nil {
		return ""
	}
	for _, image := range l.Process.Images {
		if image.LoadedBy == nil || image.LoadedBy.Winner.Variable != variable {
			continue
		}
		if entry, listed := l.EntryOf(image.LoadedBy.Winner); listed && isEmpty(entry) {
			return image.Path
		}
	}
	return ""
}
