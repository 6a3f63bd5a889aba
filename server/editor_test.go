package server

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/textproto"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"go.lsp.dev/uri"

	"ldlens/analyzers"
	"ldlens/internal/fixture"
	"ldlens/internal/machine"
	"ldlens/internal/workspace"
)

func TestMain(m *testing.M) {
	// Rules' pages go to the cache folder, which is below one of these.
	home, err := os.MkdirTemp("", "ldlens-home")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(home)
	os.Setenv("HOME", home)
	os.Setenv("XDG_CACHE_HOME", home)
	m.Run()
}

type object = map[string]any

// The wire's types are spelt out again here, so that the tests do not share the server's encoder.
type (
	message struct {
		ID     json.RawMessage
		Method string
		Params json.RawMessage
		Result json.RawMessage
		Error  *struct {
			Code    int
			Message string
		}
	}
	position struct{ Line, Character int }
	span     struct{ Start, End position }
	location struct {
		URI   string
		Range span
	}
	diagnostic struct {
		Range              span
		Severity           int
		Code, Message      string
		CodeDescription    struct{ Href string }
		RelatedInformation []struct {
			Location location
			Message  string
		}
	}
	published struct {
		URI         string
		Version     *int
		Diagnostics []diagnostic
	}
	textEdit struct {
		Range   span
		NewText string
	}
	workspaceEdit struct {
		Changes         map[string][]textEdit
		DocumentChanges []struct {
			TextDocument struct{ Version *int }
			Edits        []textEdit
		}
	}
	lspCommand struct {
		Title, Command string
		Arguments      []any
	}
	action struct {
		Title, Kind string
		IsPreferred bool
		Edit        workspaceEdit
		Command     lspCommand
	}
)

// An editor is the client's end of a pair of pipes to a running server.
type editor struct {
	t        testing.TB
	root     string
	target   machine.Options
	toServer *os.File
	incoming chan message
	ended    chan error
	// answers holds the result to give for each of the server's requests; by default, null.
	answers  map[string]any
	received []message // the server's requests and notifications
	shown    map[string]published
	opened   []string
	lastID   int
	version  int
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func connect(t testing.TB, options workspace.Options) *editor {
	t.Helper()
	stdin, toServer, err := os.Pipe()
	must(t, err)
	fromServer, stdout, err := os.Pipe()
	must(t, err)
	e := &editor{t: t, toServer: toServer, incoming: make(chan message, 1<<14), ended: make(chan error, 1), answers: object{}, shown: map[string]published{}}
	options.Analyzers = append(options.Analyzers, analyzers.All...)
	done := make(chan struct{})
	go func() {
		e.ended <- Serve(t.Context(), stdin, stdout, Options{Workspace: options, Version: "test"})
		stdout.Close()
		close(done)
	}()
	go e.receive(fromServer)
	t.Cleanup(func() {
		toServer.Close()
		<-done
		stdin.Close()
	})
	return e
}

func (e *editor) receive(pipe *os.File) {
	defer pipe.Close()
	defer close(e.incoming)
	for in := bufio.NewReader(pipe); ; {
		header, err := textproto.NewReader(in).ReadMIMEHeader()
		size, _ := strconv.Atoi(header.Get("Content-Length"))
		body := make([]byte, size)
		var m message
		if _, failed := io.ReadFull(in, body); cmp.Or(err, failed, json.Unmarshal(body, &m)) != nil {
			return
		}
		e.incoming <- m
	}
}

// edit starts a server on the folder /p of a small machine. The extras are more parameters of initialize.
func edit(t testing.TB, archive string, extras object) *editor {
	t.Helper()
	root, target := fixture.Build(t, archive)
	e := connect(t, workspace.Options{Root: root, Arch: target.Arch})
	e.root, e.target = root, target
	e.initialize("/p", extras)
	return e
}

// capable is what a test's editor can do, unless the test says otherwise.
var capable = object{"workspace": object{"applyEdit": true}, "window": object{"showDocument": object{"support": true}}}

func (e *editor) initialize(folder string, extras object) {
	params := object{"processId": nil, "rootUri": e.uri(folder), "capabilities": capable}
	maps.Copy(params, extras)
	e.call("initialize", params, nil)
	e.notify("initialized", object{})
}

func (e *editor) uri(path string) string { return string(uri.File(e.root + path)) }

func (e *editor) frame(body string) {
	_, err := fmt.Fprintf(e.toServer, "Content-Length: %d\r\n\r\n%s", len(body), body)
	must(e.t, err)
}

func (e *editor) send(m object) {
	m["jsonrpc"] = "2.0"
	body, err := json.Marshal(m)
	must(e.t, err)
	e.frame(string(body))
}

func (e *editor) notify(method string, params any) {
	e.send(object{"method": method, "params": params})
}

// patience is how long a test waits for what must come. It is long, for the sake of a loaded computer.
const patience = time.Minute

// until takes in messages, and answers the server's requests, up to one that is wanted.
func (e *editor) until(what string, wanted func(message) bool) message {
	e.t.Helper()
	for timeout := time.After(patience); ; {
		select {
		case m, open := <-e.incoming:
			if !open {
				e.t.Fatalf("the server ended before %s", what)
			}
			e.note(m)
			if wanted(m) {
				return m
			}
		case <-timeout:
			e.t.Fatalf("no %s; showing %+v", what, e.shown)
		}
	}
}

func (e *editor) note(m message) {
	switch answer, special := e.answers[m.Method]; m.Method {
	case "":
	case "textDocument/publishDiagnostics":
		var p published
		must(e.t, json.Unmarshal(m.Params, &p))
		e.shown[p.URI] = p
	default:
		e.received = append(e.received, m)
		if m.ID != nil && (!special || answer != nil) {
			e.send(object{"id": m.ID, "result": answer})
		}
	}
}

// saw returns the parameters of the first message of a method that hold some text, waiting for one if need be.
func (e *editor) saw(method, text string) string {
	e.t.Helper()
	matches := func(m message) bool { return m.Method == method && strings.Contains(string(m.Params), text) }
	if i := slices.IndexFunc(e.received, matches); i >= 0 {
		return string(e.received[i].Params)
	}
	return string(e.until(method+" "+text, matches).Params)
}

func (e *editor) begin(method string, params any) int {
	e.lastID++
	e.send(object{"id": e.lastID, "method": method, "params": params})
	return e.lastID
}

func (e *editor) reply(id int) message {
	e.t.Helper()
	return e.until("reply", func(m message) bool { return m.Method == "" && string(m.ID) == strconv.Itoa(id) })
}

func (e *editor) call(method string, params, result any) {
	e.t.Helper()
	reply := e.reply(e.begin(method, params))
	if reply.Error != nil {
		e.t.Fatalf("%s: %+v", method, *reply.Error)
	}
	if result != nil {
		must(e.t, json.Unmarshal(reply.Result, result))
	}
}

func (e *editor) fails(method string, params any, code int, text string) {
	e.t.Helper()
	if reply := e.reply(e.begin(method, params)); reply.Error == nil || reply.Error.Code != code || !strings.Contains(reply.Error.Message, text) {
		e.t.Errorf("%s gave %s and error %+v, want %d with %q", method, reply.Result, reply.Error, code, text)
	}
}

const execute = "workspace/executeCommand"

func run(name string, argument object) object {
	return object{"command": name, "arguments": []any{argument}}
}

func (e *editor) open(path, text string) {
	e.version++
	e.opened = append(e.opened, path)
	e.notify("textDocument/didOpen", object{"textDocument": object{"uri": e.uri(path), "languageId": "shellscript", "version": e.version, "text": text}})
}

func (e *editor) close(path string) {
	e.opened = slices.DeleteFunc(e.opened, func(open string) bool { return open == path })
	e.notify("textDocument/didClose", object{"textDocument": object{"uri": e.uri(path)}})
}

func (e *editor) change(path string, changes ...object) {
	e.version++
	e.notify("textDocument/didChange", object{"textDocument": object{"uri": e.uri(path), "version": e.version}, "contentChanges": changes})
}

// expect waits for a file's errors and warnings to be of just these rules.
func (e *editor) expect(path string, rules ...string) []diagnostic {
	e.t.Helper()
	var problems []diagnostic
	matches := func(message) bool {
		p, published := e.shown[e.uri(path)]
		problems = slices.DeleteFunc(slices.Clone(p.Diagnostics), func(d diagnostic) bool { return d.Severity > 2 })
		// The scan may publish for the file on disk before the server hears that it is open.
		current := published && (p.Version == nil && !slices.Contains(e.opened, path) || p.Version != nil && *p.Version == e.version)
		return current && slices.EqualFunc(problems, rules, func(d diagnostic, rule string) bool { return d.Code == rule })
	}
	if !matches(message{}) {
		e.until(fmt.Sprint(path, " with ", rules), matches)
	}
	return problems
}

// cursor opens /p/run.sh with a text without its one "‸", and returns the parameters for a request there.
func (e *editor) cursor(text string) object {
	const path = "/p/run.sh"
	before, after, _ := strings.Cut(text, "‸")
	e.open(path, before+after)
	at := object{"line": strings.Count(before, "\n"), "character": len(utf16.Encode([]rune(before[strings.LastIndex(before, "\n")+1:])))}
	return object{"textDocument": object{"uri": e.uri(path)}, "position": at, "range": object{"start": at, "end": at}, "context": object{"diagnostics": []any{}}}
}

// applied returns a text after edits in UTF-16 positions, which cannot lie inside a line's ending.
func applied(text string, edits []textEdit) string {
	offset := func(at position) int {
		lines := strings.SplitAfter(text, "\n")
		units := utf16.Encode([]rune(strings.TrimRight(lines[at.Line], "\r\n")))
		return len(strings.Join(lines[:at.Line], "")) + len(string(utf16.Decode(units[:min(at.Character, len(units))])))
	}
	result, done := "", 0
	for _, edit := range edits {
		result, done = result+text[done:offset(edit.Range.Start)]+edit.NewText, offset(edit.Range.End)
	}
	return result + text[done:]
}

func contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}

func equal(t testing.TB, got, want any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("\n got %v\nwant %v", got, want)
	}
}
