package server

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"
)

// codec encodes LSP's unions, which the connection's own codec does not.
type codec struct{}

func (codec) Marshal(value any) ([]byte, error) { return protocol.Marshal(value) }

func (codec) Unmarshal(data []byte, value any) error { return protocol.Unmarshal(data, value) }

// encode returns a value of our own as JSON.
func encode(value any) protocol.LSPAny {
	data, _ := protocol.Marshal(value) // its text is valid UTF-8, so it cannot fail
	return data
}

// A stream answers a frame that holds no message with an error, where jsonrpc2's would close the connection.
type stream struct{ jsonrpc2.Stream }

type pipe struct {
	io.Reader
	io.Writer
}

// Close leaves both ends to their owner.
func (pipe) Close() error { return nil }

func newStream(in io.Reader, out io.Writer) stream {
	return stream{jsonrpc2.NewHeaderStream(pipe{in, out})}
}

func (s stream) Read(ctx context.Context) (jsonrpc2.Message, int64, error) {
	frames := s.Stream.(interface {
		ReadFrame(context.Context) ([]byte, int64, error)
	})
	for {
		frame, size, err := frames.ReadFrame(ctx)
		if err != nil {
			return nil, 0, err
		}
		message, err := jsonrpc2.DecodeMessage(frame)
		if err == nil {
			return message, size, nil
		}
		refusal := jsonrpc2.ErrParse
		if json.Valid(frame) {
			refusal = jsonrpc2.ErrInvalidRequest
		}
		if _, err := s.Write(ctx, jsonrpc2.NewResponse(jsonrpc2.ID{}, nil, refusal)); err != nil {
			return nil, 0, err
		}
	}
}

// A method handles one kind of message.
type method struct {
	handle func(ctx context.Context, params []byte) (any, error)
	isCall bool
}

func decode[P any](data []byte) (*P, error) {
	params := new(P)
	if len(data) > 0 {
		if err := protocol.Unmarshal(data, params); err != nil {
			return nil, jsonrpc2.NewError(jsonrpc2.InvalidParams, "invalid parameters: "+plain(err.Error()))
		}
	}
	return params, nil
}

// request makes a method that holds up later messages until it calls jsonrpc2.Async.
func request[P, R any](handle func(context.Context, *P) (R, error)) method {
	return method{isCall: true, handle: func(ctx context.Context, data []byte) (any, error) {
		params, err := decode[P](data)
		if err != nil {
			return nil, err
		}
		return handle(ctx, params)
	}}
}

// notification makes a method that runs on the goroutine that reads, so it must not call the client.
func notification[P any](handle func(*P)) method {
	m := request(func(_ context.Context, params *P) (any, error) {
		handle(params)
		return nil, nil
	})
	m.isCall = false
	return m
}

func (s *server) methods() map[string]method {
	return map[string]method{
		protocol.MethodInitialize:                         request(s.initialize),
		protocol.MethodShutdown:                           request(s.shutdown),
		protocol.MethodWorkspaceDidChangeConfiguration:    notification(s.didChangeConfiguration),
		protocol.MethodWorkspaceDidChangeWorkspaceFolders: notification(s.didChangeWorkspaceFolders),
		protocol.MethodWorkspaceExecuteCommand:            request(s.executeCommand),
		protocol.MethodTextDocumentDidOpen:                notification(s.didOpen),
		protocol.MethodTextDocumentDidChange:              notification(s.didChange),
		protocol.MethodTextDocumentDidSave:                notification(s.didSave),
		protocol.MethodTextDocumentDidClose:               notification(s.didClose),
		protocol.MethodTextDocumentCodeAction:             request(s.codeAction),
		protocol.MethodTextDocumentHover:                  request(s.hover),
		protocol.MethodTextDocumentDefinition:             request(s.definition),
		protocol.MethodTextDocumentCompletion:             request(s.completion),
		protocol.MethodTextDocumentInlayHint:              request(s.inlayHint),
		protocol.MethodTextDocumentCodeLens:               request(s.codeLens),
	}
}

func (s *server) handler() jsonrpc2.Handler {
	methods := s.methods()
	cancellable := protocol.CancelHandler(func(ctx context.Context, message *jsonrpc2.Request) (any, error) {
		if err := s.admit(message.Method()); err != nil {
			return nil, err
		}
		m, known := methods[message.Method()]
		if !known || m.isCall != message.IsCall() {
			return nil, jsonrpc2.ErrMethodNotFound
		}
		result, err := m.handle(ctx, message.Params())
		if ctx.Err() != nil {
			return nil, protocol.ErrRequestCancelled
		}
		return result, err
	})
	return func(ctx context.Context, message *jsonrpc2.Request) (result any, err error) {
		defer func() {
			if failure := recover(); failure != nil {
				err = jsonrpc2.NewError(jsonrpc2.InternalError, plain(fmt.Sprintf("ldlens failed in %s: %v", message.Method(), failure)))
			}
			if err != nil {
				result, err = nil, s.refuse(message, err)
			}
		}()
		// The context is recycled on return, while a goroutine that passes on its end could still be reading it.
		return cancellable(context.WithoutCancel(ctx), message)
	}
}

// refuse returns the error for a failed message. For a notification any would close the connection.
func (s *server) refuse(message *jsonrpc2.Request, err error) error {
	coded, ok := errors.AsType[*jsonrpc2.Error](err)
	if !ok {
		coded = jsonrpc2.NewError(jsonrpc2.Code(protocol.LSPErrorCodesRequestFailed), plain(err.Error()))
	}
	if message.IsCall() {
		return coded
	}
	if coded.Code == jsonrpc2.InvalidParams || coded.Code == jsonrpc2.InternalError {
		s.notify(protocol.MethodWindowLogMessage, &protocol.LogMessageParams{Type: protocol.MessageTypeError, Message: message.Method() + ": " + coded.Message})
	}
	return nil
}
