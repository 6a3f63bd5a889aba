package server

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"syscall"
	"time"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"
)

// A client is what the editor can do.
type client struct {
	clientOptions
	progress, configuration, versionedEdits bool
	appliesEdits, showsDocuments            bool
	markup                                  protocol.MarkupKind
	refreshes                               []string // the requests that make it ask again
}

// admit keeps to the life cycle, and starts the workspace at the first message after initialize.
func (s *server) admit(method string) error {
	s.mu.Lock()
	phase, started := s.phase, s.live != nil
	s.mu.Unlock()
	switch {
	case method == protocol.MethodExit && phase == shutDown:
		s.end(nil)
	case method == protocol.MethodExit:
		s.end(ErrNoShutdown)
	case phase == created && method != protocol.MethodInitialize:
		return jsonrpc2.NewError(jsonrpc2.ServerNotInitialized, "the server is not initialized")
	case phase == shutDown:
		return jsonrpc2.NewError(jsonrpc2.InvalidRequest, "the server is shut down")
	case phase == initialized && method == protocol.MethodInitialize:
		return jsonrpc2.NewError(jsonrpc2.InvalidRequest, "the server is already initialized")
	case phase == initialized && !started:
		return s.restart()
	}
	return nil
}

func (s *server) initialize(_ context.Context, params *protocol.InitializeParams) (*protocol.InitializeResult, error) {
	s.client = clientOf(&params.Capabilities)
	s.encoding = chooseEncoding(orZero(params.Capabilities.General).PositionEncodings)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.phase, s.settings = initialized, initialSettings(params.InitializationOptions, &s.client.clientOptions)
	folders, _ := params.WorkspaceFolders.Get()
	s.folders = pathsOf(folders)
	//nolint:staticcheck // clients without workspace folders still send these
	if root, _ := params.RootPath.Get(); len(folders) == 0 && params.RootURI != nil {
		s.folders = pathsOf([]protocol.WorkspaceFolder{{URI: *params.RootURI}})
	} else if len(folders) == 0 && root != "" {
		s.folders = pathsOf([]protocol.WorkspaceFolder{{URI: uri.File(root)}})
	}
	s.untitled, _ = os.Getwd() // Serve has made sure that there is one
	if len(s.folders) > 0 {
		s.untitled = s.folders[0]
	}
	// A number that no process has is from another machine, or from outside this container.
	if params.ProcessID != nil && isRunning(int(*params.ProcessID)) {
		go s.followEditor(int(*params.ProcessID))
	}
	info := protocol.ServerInfo{Name: "ldlens", Version: protocol.NewOptional(s.options.Version)}
	return &protocol.InitializeResult{Capabilities: s.capabilities(), ServerInfo: info}, nil
}

// orZero returns an optional part of a message, or its default.
func orZero[T any](part *T) T { return *cmp.Or(part, new(T)) }

func clientOf(can *protocol.ClientCapabilities) client {
	window, w := orZero(can.Window), orZero(can.Workspace)
	c := client{
		markup: protocol.MarkupKindMarkdown, progress: orZero(window.WorkDoneProgress), showsDocuments: orZero(window.ShowDocument).Support,
		configuration: orZero(w.Configuration), appliesEdits: orZero(w.ApplyEdit), versionedEdits: orZero(orZero(w.WorkspaceEdit).DocumentChanges),
	}
	if formats := orZero(orZero(can.TextDocument).Hover).ContentFormat; len(formats) > 0 && !slices.Contains(formats, c.markup) {
		c.markup = protocol.MarkupKindPlainText
	}
	if orZero(orZero(w.InlayHint).RefreshSupport) {
		c.refreshes = append(c.refreshes, protocol.MethodWorkspaceInlayHintRefresh)
	}
	if orZero(orZero(w.CodeLens).RefreshSupport) {
		c.refreshes = append(c.refreshes, protocol.MethodWorkspaceCodeLensRefresh)
	}
	return c
}

func (s *server) capabilities() protocol.ServerCapabilities {
	yes := protocol.Boolean(true)
	return protocol.ServerCapabilities{
		PositionEncoding: s.encoding,
		// Whole texts cannot drift from the editor's, as ranges do where carriage returns are the very fault.
		TextDocumentSync:       &protocol.TextDocumentSyncOptions{OpenClose: new(true), Change: new(protocol.TextDocumentSyncKindFull), Save: yes},
		CompletionProvider:     &protocol.CompletionOptions{TriggerCharacters: []string{"/", "$"}},
		HoverProvider:          yes,
		DefinitionProvider:     yes,
		InlayHintProvider:      yes,
		CodeLensProvider:       &protocol.CodeLensOptions{},
		CodeActionProvider:     &protocol.CodeActionOptions{CodeActionKinds: []protocol.CodeActionKind{protocol.CodeActionKindQuickFix, fixAllKind}},
		ExecuteCommandProvider: protocol.ExecuteCommandOptions{Commands: slices.Sorted(maps.Keys(s.commands()))},
		Workspace: &protocol.WorkspaceOptions{
			WorkspaceFolders: &protocol.WorkspaceFoldersServerCapabilities{Supported: new(true), ChangeNotifications: yes},
		},
	}
}

func (s *server) shutdown(context.Context, *protocol.LSPAny) (any, error) {
	s.stop()
	return nil, nil
}

func isRunning(pid int) bool { return pid > 0 && !errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) }

// followEditor ends the server if the editor dies while something else holds its pipes open.
func (s *server) followEditor(pid int) {
	for isRunning(pid) {
		select {
		case <-time.After(time.Second):
		case <-s.ctx.Done():
			return
		}
	}
	s.end(nil)
}

func pathsOf(folders []protocol.WorkspaceFolder) (paths []string) {
	for _, folder := range folders {
		if path, ok := filePath(folder.URI); ok {
			paths = append(paths, path)
		}
	}
	return paths
}

func (s *server) didChangeWorkspaceFolders(params *protocol.DidChangeWorkspaceFoldersParams) {
	removed, added := pathsOf(params.Event.Removed), pathsOf(params.Event.Added)
	s.mu.Lock()
	kept := slices.DeleteFunc(slices.Clone(s.folders), func(folder string) bool {
		return slices.Contains(removed, folder) || slices.Contains(added, folder)
	})
	s.folders = slices.Concat(kept, added)
	s.mu.Unlock()
	s.warn(s.restart())
}
