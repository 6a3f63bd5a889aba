package server

// This file answers the requests about what is under the cursor: a variable, a launch or an import.

import (
	"cmp"
	"context"
	"strings"

	"go.lsp.dev/protocol"

	"ldlens/internal/analysis"
	"ldlens/internal/source"
)

// maxRows bounds the entries or libraries that a hover lists.
const maxRows = 40

func (s *server) hover(ctx context.Context, params *protocol.HoverParams) (*protocol.Hover, error) {
	return askEvaluated(ctx, s, params.TextDocument.URI, func(q *query, pass *analysis.Pass) *protocol.Hover {
		offset := q.offset(q.file, params.Position)
		var text string
		var span source.Span
		if m, ok := q.mentionAt(pass, offset); ok {
			text, span = q.describeVariable(m), m.span
		}
		// In $APP/run the variable is the smaller thing, and in a bare $APP the launch says more.
		if l := q.launchAt(pass, offset); l != nil && (text == "" || l.Word().Span.Len() <= span.Len()+len(`""`)) {
			if launched := q.describeLaunch(pass, l); launched != "" {
				text, span = strings.TrimPrefix(text+"\n\n"+launched, "\n\n"), l.Word().Span
			}
		}
		if text == "" {
			text, span = q.describeImport(pass, offset)
		}
		if text == "" {
			return nil
		}
		return &protocol.Hover{Contents: &protocol.MarkupContent{Kind: s.client.markup, Value: text}, Range: new(q.rangeOf(span))}
	})
}

func (s *server) definition(ctx context.Context, params *protocol.DefinitionParams) ([]protocol.Location, error) {
	return askEvaluated(ctx, s, params.TextDocument.URI, func(q *query, pass *analysis.Pass) []protocol.Location {
		if span := q.definitionAt(pass, q.offset(q.file, params.Position)); span.Path() != "" {
			return []protocol.Location{s.location(q.Name(span.Path()), span)}
		}
		return nil
	})
}

// definitionAt returns where a variable was set, or the start of a file that is sourced or launched.
func (q *query) definitionAt(pass *analysis.Pass, offset int) source.Span {
	if m, ok := q.mentionAt(pass, offset); ok && m.by != nil {
		return cmp.Or(m.by.NameSpan, m.by.Span)
	}
	for _, visit := range pass.Trace.Visits {
		if visit.Source && q.holds(visit.Word.Span, offset) {
			if file, err := q.view.Text(visit.Path); err == nil {
				return file.Span(0, 0)
			}
		}
	}
	if l := q.launchAt(pass, offset); l != nil && l.Trace != nil && len(l.Trace.Files) > 0 {
		return l.Trace.Files[0].Span(0, 0)
	}
	return source.Span{}
}
