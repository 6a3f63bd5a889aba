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
	if path, ok := s.pathOf(item.URI); ok {
		s.setDocument(s.asSaved(live.Document{Name: path, Text: item.Text, Version: item.Version, Shell: slices.Contains(shellLanguages, item.LanguageID)}))
	}
}

// asSaved gives a document what its editor hides and will save all the same:
// the file's byte-order mark, and the carriage returns of its line ends.
func (s *server) asSaved(d live.Document) live.Document {
	d.Text = asShown(d)
	onDisk := ""
	// A file that is not yet saved, or cannot be read, hides nothing.
	_ = s.workspace().Read(d.Name, func(subject *live.Subject) (err error) {
		view := subject.Checker.Machine.View()
		onDisk, err = view.ReadAll(view.PeekInfo(subject.Path))
		return err
	})
	lines := strings.Count(onDisk, "\n")
	d.HidesMark = strings.HasPrefix(onDisk, source.BOM) && !strings.HasPrefix(d.Text, source.BOM)
	d.HidesReturns = lines > 0 && strings.Count(onDisk, "\r\n") == lines && !strings.Contains(d.Text, "\r\n")
	return withText(d, d.Text)
}

// asShown returns a document's text as the editor has it.
func asShown(d live.Document) string {
	if d.HidesMark {
		d.Text = strings.TrimPrefix(d.Text, source.BOM)
	}
	if d.HidesReturns {
		return strings.ReplaceAll(d.Text, "\r\n", "\n")
	}
	return d.Text
}

// withText gives a document a text from the editor, with what the editor hides.
func withText(d live.Document, text string) live.Document {
	d.HidesReturns = d.HidesReturns && !strings.Contains(text, "\r\n")
	if d.HidesReturns {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	if d.HidesMark {
		text = source.BOM + text
	}
	d.Text = text
	return d
}

func (s *server) didChange(params *protocol.DidChangeTextDocumentParams) {
	path, _ := s.pathOf(params.TextDocument.URI)
	d, open := s.document(path)
	if !open {
		return
	}
	for _, change := range params.ContentChanges {
		switch change := change.(type) {
		case *protocol.TextDocumentContentChangeWholeDocument:
			d = withText(d, change.Text)
		case *protocol.TextDocumentContentChangePartial:
			file, m := source.NewFile(path, asShown(d)), mapper{encoding: s.encoding, showsMark: true}
			span := file.Span(m.offset(file, change.Range.Start), m.offset(file, change.Range.End))
			d = withText(d, file.Text[:span.Start]+change.Text+file.Text[span.End:])
		}
	}
	d.Version = params.TextDocument.Version
	s.setDocument(d)
}

func (s *server) didSave(params *protocol.DidSaveTextDocumentParams) {
	path, _ := s.pathOf(params.TextDocument.URI)
	if d, open := s.document(path); open {
		if saved := s.asSaved(d); saved != d {
			s.setDocument(saved)
		}
	}
	s.workspace().Saved()
}

func (s *server) didClose(params *protocol.DidCloseTextDocumentParams) {
	path, _ := s.pathOf(params.TextDocument.URI)
	s.mu.Lock()
	delete(s.documents, path)
	s.mu.Unlock()
	s.workspace().CloseDocument(path)
}
