package server

import (
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/diagnose"
	"ldlens/internal/launch"
	"ldlens/internal/source"
	"ldlens/internal/tree"
)

// describeImport says what the Python import, or the call that opens a library, at an offset loads. It returns "" if there is none.
func (q *query) describeImport(pass *analysis.Pass, offset int) (string, source.Span) {
	for _, l := range pass.Launches {
		if l.Python == nil || l.Process == nil {
			continue
		}
		var span source.Span
		var paragraphs []string
		outcome := diagnose.Launch(pass, l)
		for _, cause := range outcome.Causes {
			if q.holds(cause.Span, offset) && cause.Excuse == "" {
				span, paragraphs = cause.Span, append(paragraphs, "**Problem:** "+prose(tree.Describe(cause)))
			}
		}
		at := slices.IndexFunc(l.Plugins, func(plugin launch.Plugin) bool { return plugin.Load != nil && q.holds(plugin.Span, offset) })
		if at >= 0 {
			span = l.Plugins[at].Span
			paragraphs = append(paragraphs, describeLibraries(q.librariesOpenedAt(span, l, outcome)))
		}
		if span.Len() > 0 {
			return strings.Join(paragraphs, "\n\n"), span
		}
	}
	return "", source.Span{}
}

// librariesOpenedAt returns the libraries that the plugins of one import or call are the first to ask for.
func (q *query) librariesOpenedAt(span source.Span, l *launch.Launch, outcome diagnose.Outcome) []*tree.Library {
	var names []string
	for i, need := range l.Process.Plugins {
		if l.Plugins[i].Span == span {
			names = append(names, need.Name)
		}
	}
	for _, image := range l.Process.Images {
		for _, need := range image.Needs {
			if isFirst := need.Image == nil || need.Image.LoadedBy == need; isFirst && l.PluginOf(image).Span == span {
				names = append(names, need.Name)
			}
		}
	}
	return slices.DeleteFunc(tree.Of(q.view, outcome).Libraries, func(library *tree.Library) bool { return !slices.Contains(names, library.Name) })
}
