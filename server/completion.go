package server

import (
	"context"
	"path"
	"strings"

	"go.lsp.dev/protocol"

	"ldlens/internal/analysis"
	"ldlens/internal/env"
	"ldlens/internal/machine"
	"ldlens/internal/script"
	"ldlens/internal/source"
)

const (
	maxCompletions = 500
	// wordBreaks end a path or a name, in any of the formats.
	wordBreaks = "=:;,( \t\"'<>[|&"
)

// completion reads the line itself, since what is being typed seldom parses.
func (s *server) completion(ctx context.Context, params *protocol.CompletionParams) (*protocol.CompletionList, error) {
	return askEvaluated(ctx, s, params.TextDocument.URI, func(q *query, pass *analysis.Pass) *protocol.CompletionList {
		offset := q.offset(q.file, params.Position)
		lead := q.file.Span(offset, offset).Lead()
		if comment := q.Entry.Format.Comment; comment != "" && strings.HasPrefix(strings.TrimSpace(lead), comment) {
			return nil
		}
		start := strings.LastIndexAny(lead, wordBreaks) + 1
		// A quote may close in the middle of a path, as in "$PREFIX"/lib.
		if start > 1 && lead[start-1] == '"' && strings.HasPrefix(lead[start:], "/") && !strings.Contains(wordBreaks, lead[start-2:start-1]) {
			start = strings.LastIndexAny(lead[:start-1], wordBreaks) + 1
		}
		word, before := lead[start:], lead[:start]
		tail := func(separators string) source.Span {
			return q.file.Span(offset-len(word)+strings.LastIndexAny(word, separators)+1, offset)
		}
		setting := q.settingAt(pass, offset)
		switch name := tail("${"); {
		case name.Len() < len(word) && (name.Len() == 0 || env.IsName(name.Text())):
			return q.variableNames(name)
		case strings.Contains(word, "/") && (setting != nil || strings.Contains(before, "=")):
			return q.folderNames(q.folderOf(pass, strings.ReplaceAll(word, `"`, ""), offset), tail("/"), setting)
		case !strings.HasSuffix(before, "=") && !strings.HasSuffix(before, ":") && (word == "" || env.IsName(word)):
			return q.variableNames(name)
		}
		return nil
	})
}

func (q *query) settingAt(pass *analysis.Pass, offset int) *script.Setting {
	for _, setting := range pass.Trace.Settings {
		if q.holds(setting.ValueSpan, offset) {
			return setting
		}
	}
	return nil
}

func (q *query) variableNames(typed source.Span) *protocol.CompletionList {
	list := &protocol.CompletionList{}
	for _, facts := range env.WellKnown() {
		if (facts.System == "" || facts.System == q.view.OS) && strings.HasPrefix(strings.ToUpper(facts.Name), strings.ToUpper(typed.Text())) {
			list.Items = append(list.Items, protocol.CompletionItem{
				Label: facts.Name, Kind: protocol.CompletionItemKindVariable, Documentation: protocol.String(facts.Help),
				TextEdit: &protocol.TextEdit{Range: q.rangeOf(typed), NewText: facts.Name},
			})
		}
	}
	return list
}

// folderOf returns the folder that a half-typed path is in, or "" if that is not known.
func (q *query) folderOf(pass *analysis.Pass, word string, offset int) string {
	first, rest, _ := strings.Cut(word[:strings.LastIndexByte(word, '/')+1], "/")
	name := strings.Trim(first, "${}")
	switch {
	case first == "~":
		name = "HOME"
	case name == first:
		return machine.Join(path.Dir(q.Entry.Path), first+"/"+rest)
	}
	value := pass.Start.Get(name).Value
	for _, setting := range pass.Trace.Settings {
		if setting.Span.Path() == q.Path && setting.Span.End >= offset {
			break
		}
		if setting.Name == name {
			value = setting.Value
		}
	}
	if folder, known := value.Likely().Known(); known && folder != "" {
		return machine.Join(path.Dir(q.Entry.Path), folder+"/"+rest)
	} else if name == "PWD" {
		return machine.Join(path.Dir(q.Entry.Path), rest)
	}
	return ""
}

// folderNames offers a folder's subfolders, and its files too where the variable names libraries.
func (q *query) folderNames(folder string, typed source.Span, setting *script.Setting) *protocol.CompletionList {
	list := &protocol.CompletionList{}
	files := setting != nil && (env.About(setting.Name).Role == env.Preloads || env.About(setting.Name).Role == env.Plugin)
	for _, name := range q.view.StartingWith(folder, typed.Text()) {
		list.IsIncomplete = len(list.Items) == maxCompletions
		if list.IsIncomplete {
			break
		}
		kind := protocol.CompletionItemKindFile
		if name.Kind == machine.Folder || name.Kind == machine.Link && q.view.Stat(machine.Join(folder, name.Name)).IsFolder() {
			kind = protocol.CompletionItemKindFolder
		}
		hidden := name.Name[0] == '.' && typed.Len() == 0
		if text, ok := spell(name.Name, typed, setting); ok && !hidden && (files || kind == protocol.CompletionItemKindFolder) {
			list.Items = append(list.Items, protocol.CompletionItem{Label: name.Name, Kind: kind, TextEdit: &protocol.TextEdit{Range: q.rangeOf(typed), NewText: text}})
		}
	}
	// Hidden names come once a dot is typed.
	list.IsIncomplete = list.IsIncomplete || typed.Len() == 0
	return list
}

// spell writes a file's name so that it stays text, or returns false if it cannot.
func spell(name string, at source.Span, setting *script.Setting) (string, bool) {
	switch {
	case plain(name) != name || strings.Contains(name, ":"):
		return "", false
	case setting != nil && setting.Syntax.Quote != nil:
		return setting.Syntax.Quote(setting.Assignment, at, name)
	}
	return name, !strings.ContainsAny(name, wordBreaks+"`$\\*?]{})!#~")
}
