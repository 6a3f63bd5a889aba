package server

import (
	"context"
	"errors"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"ldlens/internal/analysis"
	"ldlens/internal/live"
	"ldlens/internal/machine"
	"ldlens/internal/source"
)

// A query is a request about one file or folder.
type query struct {
	*live.Subject
	mapper
	server *server
	live   *live.Live
	view   *machine.View
	file   *source.File // nil unless the subject is a text
}

// query answers a request without holding up later messages. It fails if one of those changes the subject first.
func (s *server) query(ctx context.Context, path string, answer func(*query) error) error {
	d, open := s.document(path)
	running := s.workspace()
	jsonrpc2.Async(ctx)
	return running.Read(path, func(subject *live.Subject) error {
		q := &query{Subject: subject, mapper: s.mapperFor(path), server: s, live: running, view: subject.Checker.Machine.View()}
		if open || q.Entry.Format != nil {
			q.file, _ = q.view.Text(q.Path) // the file's own diagnostic says why it cannot be read
		}
		if open && q.file != nil && q.file.Text != d.Text {
			return protocol.ErrContentModified
		}
		return answer(q)
	})
}

// ask answers a request about a text. About anything else there is nothing to say.
func ask[R any](ctx context.Context, s *server, u uri.URI, answer func(*query) (R, error)) (result R, err error) {
	path, ok := s.pathOf(u)
	if !ok {
		return result, nil
	}
	err = s.query(ctx, path, func(q *query) (err error) {
		if q.file != nil {
			result, err = answer(q)
		}
		return err
	})
	if !errors.Is(err, protocol.ErrContentModified) {
		err = nil
	}
	return result, err
}

// askEvaluated is like ask, for a request that needs the file evaluated.
func askEvaluated[R any](ctx context.Context, s *server, u uri.URI, answer func(*query, *analysis.Pass) R) (R, error) {
	return ask(ctx, s, u, func(q *query) (result R, err error) {
		if q.Entry.Path == "" {
			return result, nil
		}
		pass, err := q.evaluate()
		if err != nil {
			return result, err
		}
		return answer(q, pass), nil
	})
}

func (q *query) evaluate() (*analysis.Pass, error) {
	pass, err := q.Evaluate(q.view)
	if err == nil && q.file != nil && pass.Trace.Files[0].Text != q.file.Text {
		return nil, protocol.ErrContentModified
	}
	return pass, err
}

// holds reports whether a span is in the query's file and touches an offset.
func (q *query) holds(span source.Span, offset int) bool {
	return span.Path() == q.file.Path && span.Start <= offset && offset <= span.End
}
