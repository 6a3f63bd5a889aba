package server

import (
	"slices"
	"strings"

	"go.lsp.dev/protocol"

	"ldlens/internal/live"
	"ldlens/internal/source"
)

var shellLanguages = []protocol.LanguageKind{"shellscript", "sh", "bash", "zsh", "shell"}

func (s *server) document(path string) (live.Document, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	d, open := s.documents[path]
	return d, open
}

func (s *server) setDocument(d live.Document) {
	s.mu.Lock()
	s.documents[d.Name] = d
	s.mu.Unlock()
	s.workspace().SetDocument(d)
}

func (s *server) didOpen(params *protocol.DidOpenTextDocumentParams) {
	item := params.TextDocument
	if path, ok := pathOf(item.URI); ok {
		s.setDocument(s.marked(live.Document{Name: path, Text: item.Text, Version: item.Version, Shell: slices.Contains(shellLanguages, item.LanguageID)}))
	}
}

// marked gives a document the byte-order mark of its file, since the editor will save it with one.
func (s *server) marked(d live.Document) live.Document {
	if d.HidesMark {
		d.Text, d.HidesMark = strings.TrimPrefix(d.Text, source.BOM), false
	}
	// A file that is not yet saved has no mark.
	_ = s.workspace().Read(d.Name, func(subject *live.Subject) error {
		if strings.HasPrefix(subject.Checker.Machine.Peek(subject.Path), source.BOM) && !strings.HasPrefix(d.Text, source.BOM) {
			d.Text, d.HidesMark = source.BOM+d.Text, true
		}
		return nil
	})
	return d
}

func (s *server) didChange(params *protocol.DidChangeTextDocumentParams) {
	path, _ := pathOf(params.TextDocument.URI)
	d, open := s.document(path)
	if !open {
		return
	}
	for _, change := range params.ContentChanges {
		switch change := change.(type) {
		case *protocol.TextDocumentContentChangeWholeDocument:
			if d.Text = change.Text; d.HidesMark {
				d.Text = source.BOM + d.Text
			}
		case *protocol.TextDocumentContentChangePartial:
			file, m := source.NewFile(path, d.Text), s.mapperFor(path)
			span := file.Span(m.offset(file, change.Range.Start), m.offset(file, change.Range.End))
			d.Text = d.Text[:span.Start] + change.Text + d.Text[span.End:]
		}
	}
	d.Version = params.TextDocument.Version
	s.setDocument(d)
}

func (s *server) didSave(params *protocol.DidSaveTextDocumentParams) {
	path, _ := pathOf(params.TextDocument.URI)
	if d, open := s.document(path); open && s.marked(d) != d {
		s.setDocument(s.marked(d))
	}
	s.workspace().Saved()
}

func (s *server) didClose(params *protocol.DidCloseTextDocumentParams) {
	path, _ := pathOf(params.TextDocument.URI)
	s.mu.Lock()
	delete(s.documents, path)
	s.mu.Unlock()
	s.workspace().CloseDocument(path)
}
