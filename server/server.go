// Package server is the language server. It is the only package that speaks LSP.
//
// Invariant: notifications are handled one at a time and in order, and nothing
// that a client sends in a whole frame ends the connection, except exit.
// Positions become byte offsets here, and go no further.
package server

import (
	"context"
	"errors"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"

	"ldlens/internal/analysis"
	"ldlens/internal/live"
	"ldlens/internal/workspace"
)

// Options are what the command line gives the server. The client's settings add to them.
type Options struct {
	Workspace workspace.Options
	Version   string
}

// ErrNoShutdown means that the client sent exit without shutdown, for which LSP asks for a failing status.
var ErrNoShutdown = errors.New("the editor sent exit before shutdown")

// longestFarewell bounds the wait for work that is stuck, as on a pipe that nobody reads.
const longestFarewell = 2 * time.Second

// A phase is a stage of LSP's life cycle.
type phase uint8

const (
	created phase = iota
	initialized
	shutDown
)

type server struct {
	options Options
	conn    jsonrpc2.Conn
	ctx     context.Context // for work that outlives a message
	end     context.CancelCauseFunc
	rules   func() []analysis.Rule
	links   sync.Map      // a rule's name to the URI of its text
	changed chan struct{} // wakes announceChanges
	tokens  atomic.Int64  // numbers the reports of progress, since a token may be used only once

	// These are set by initialize, and then only read.
	client   client
	encoding encoding
	untitled string // the folder in which untitled documents are taken to lie

	// restarting orders changes to the live workspace. It is taken before mu.
	restarting sync.Mutex

	mu        sync.Mutex
	phase     phase
	live      *live.Live
	settings  settings
	folders   []string
	documents map[string]live.Document // by path
	scan      *progress
}

// Serve speaks LSP until the editor says exit or goes away, or ctx ends.
func Serve(ctx context.Context, stdin io.Reader, stdout io.Writer, options Options) error {
	if _, err := workspace.New(options.Workspace); err != nil {
		return err
	}
	s := &server{
		options: options, changed: make(chan struct{}, 1), documents: map[string]live.Document{},
		conn:  jsonrpc2.NewConn(newStream(stdin, stdout), jsonrpc2.WithCodec(codec{})),
		rules: sync.OnceValue(func() []analysis.Rule { return workspace.Rules(options.Workspace.Analyzers) }),
	}
	s.ctx, s.end = context.WithCancelCause(ctx)
	defer s.end(nil)
	s.conn.Go(s.ctx, s.handler())
	go s.announceChanges()
	var err error
	select {
	case <-s.conn.Done():
		err = s.conn.Err()
	case <-s.ctx.Done():
	}
	if cause := context.Cause(s.ctx); errors.Is(cause, ErrNoShutdown) {
		err = cause
	}
	s.end(nil)
	farewell, stopped := context.WithTimeout(context.Background(), longestFarewell)
	go func() {
		s.stop()
		stopped()
	}()
	<-farewell.Done()
	return err
}

// stop ends the live workspace for good.
func (s *server) stop() {
	s.restarting.Lock()
	defer s.restarting.Unlock()
	s.mu.Lock()
	running := s.live
	s.live, s.phase = nil, shutDown
	s.mu.Unlock()
	if running != nil {
		running.Stop()
	}
}

// workspace returns the live workspace, which is nil outside the working phase.
func (s *server) workspace() *live.Live {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.live
}

// notify sends a notification. If that fails the connection is ending, which Serve sees.
func (s *server) notify(method string, params any) { _ = s.conn.Notify(s.ctx, method, params) }

// warn tells the user of a problem that is in no file, if there is one.
func (s *server) warn(err error) {
	if err == nil {
		return
	}
	oneLine := strings.ReplaceAll(err.Error(), "\n", "; ")
	s.notify(protocol.MethodWindowShowMessage, &protocol.ShowMessageParams{Type: protocol.MessageTypeWarning, Message: "ldlens: " + plain(oneLine)})
}

// announceChanges has the client ask again for what it shows, after changes on disk.
func (s *server) announceChanges() {
	const patience = 5 * time.Second
	for {
		select {
		case <-s.changed:
		case <-s.ctx.Done():
			return
		}
		s.notify("ldlens/changed", nil)
		ctx, cancel := context.WithTimeout(s.ctx, patience)
		for _, method := range s.client.refreshes {
			_, _ = s.conn.Call(ctx, method, nil, nil) // a client that fails to refresh shows old hints
		}
		cancel()
	}
}
