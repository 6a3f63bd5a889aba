package server

import (
	"errors"
	"os/exec"
	"strings"
	"testing"
	"time"

	"ldlens/internal/analysis"
	"ldlens/internal/fixture"
	"ldlens/internal/testenv"
	"ldlens/internal/workspace"
)

const (
	mistake     = "export PATH = /opt\n"
	mistakeRule = "space-around-equals"

	parseError, invalidRequest, methodNotFound, invalidParams = -32700, -32600, -32601, -32602
	notInitialized, cancelled, requestFailed                  = -32002, -32800, -32803
)

func (e *editor) endsWith(want error) {
	e.t.Helper()
	select {
	case err := <-e.ended:
		if !errors.Is(err, want) {
			e.t.Errorf("the server ended with %v, want %v", err, want)
		}
	case <-time.After(patience):
		e.t.Error("the server is still running")
	}
}

func TestLifeCycle(t *testing.T) {
	e := connect(t, workspace.Options{})
	e.open("/early.sh", mistake)
	e.fails("textDocument/hover", object{}, notInitialized, "")
	e.root = t.TempDir()
	e.initialize("", nil)
	e.fails("initialize", object{}, invalidRequest, "already")
	e.call("shutdown", nil, nil)
	e.open("/late.sh", mistake)
	e.fails("textDocument/hover", object{}, invalidRequest, "shut down")
	e.notify("exit", nil)
	e.endsWith(nil)
	equal(t, len(e.shown), 0)
}

func TestEndsWithItsEditor(t *testing.T) {
	e := edit(t, "-- p/run.sh --\n", nil)
	e.notify("exit", nil)
	e.endsWith(ErrNoShutdown)

	e = edit(t, "-- p/run.sh --\n", nil)
	e.toServer.Close()
	e.endsWith(nil)

	process := exec.CommandContext(t.Context(), testenv.Tool(t, "sleep"), "60")
	must(t, process.Start())
	e = edit(t, "-- p/run.sh --\n", object{"processId": process.Process.Pid})
	must(t, process.Process.Kill())
	_ = process.Wait()
	e.endsWith(nil)
}

func TestBadMessagesLeaveItServing(t *testing.T) {
	e := edit(t, "-- p/run.sh --\n", nil)
	for body, code := range map[string]int{`{"jsonrpc":"2.0",`: parseError, "\xff\x00": parseError, `[]`: invalidRequest, `7`: invalidRequest, `{"id":1}`: invalidRequest} {
		e.frame(body)
		if reply := e.until("refusal", func(m message) bool { return m.Error != nil }); reply.Error.Code != code || string(reply.ID) != "null" {
			t.Errorf("%q gave %+v for id %s, want %d", body, *reply.Error, reply.ID, code)
		}
	}
	e.notify("$/unknown", object{})
	e.notify("$/cancelRequest", object{"id": object{}})
	e.notify("textDocument/didOpen", object{"textDocument": 7})
	e.notify("textDocument/didOpen", nil)
	e.notify("textDocument/hover", object{})
	e.notify("textDocument/didOpen", object{"textDocument": object{"uri": "untitled:Untitled-1", "text": mistake}})
	e.change("/p/never-opened.sh", object{"text": mistake})
	e.send(object{"id": 999, "result": "to no request"})
	e.fails("unknown/method", object{}, methodNotFound, "")
	e.fails("textDocument/hover", object{"position": "start"}, invalidParams, "")
	e.fails(execute, object{"command": "ldlens.unknown"}, invalidParams, "unknown command")
	e.fails(execute, run("ldlens.tree", object{"uri": e.uri("/p/absent")}), requestFailed, "no such file")

	e.open("/p/run.sh", "")
	far := object{"line": 1 << 30, "character": 1 << 30}
	e.change("/p/run.sh", object{"range": object{"start": far, "end": object{"line": 0, "character": 0}}, "text": mistake})
	for _, method := range []string{"hover", "definition", "completion", "codeAction", "inlayHint", "codeLens"} {
		e.call("textDocument/"+method, object{"textDocument": object{"uri": e.uri("/p/run.sh")}, "position": far, "range": object{"start": far, "end": far}}, nil)
		e.call("textDocument/"+method, object{"textDocument": object{"uri": e.uri("/p/absent.sh")}}, nil)
	}
	e.expect("/p/run.sh", mistakeRule)
}

func TestPanicInARuleLeavesTheOthersWorking(t *testing.T) {
	root, _ := fixture.Build(t, "-- p/run.sh --\n"+mistake)
	e := connect(t, workspace.Options{Root: root, Analyzers: []*analysis.Analyzer{{Name: "faulty", Run: func(*analysis.Pass) { panic("boom") }}}})
	e.root = root
	e.initialize("/p", nil)
	e.expect("/p/run.sh", mistakeRule)
	contains(t, e.shown[e.uri("/p/run.sh")].Diagnostics[0].Message, "faulty", "boom")
	e.open("/p/run.sh", "")
	e.expect("/p/run.sh")
}

func TestBackToBackEditsEndOnTheLast(t *testing.T) {
	e := edit(t, "-- p/run.sh --\n", nil)
	e.open("/p/run.sh", mistake)
	start := object{"line": 0, "character": 0}
	for range 2000 {
		e.change("/p/run.sh", object{"range": object{"start": start, "end": start}, "text": "\n"})
	}
	e.until("the last version", func(message) bool {
		p := e.shown[e.uri("/p/run.sh")]
		if p.Version != nil {
			equal(t, p.Diagnostics[0].Range.Start.Line, *p.Version-1)
		}
		return p.Version != nil && *p.Version == e.version
	})
}

func TestRequestCanBeCancelledAndHoldsNothingUp(t *testing.T) {
	e := edit(t, "-- p/run.sh --\n"+mistake, nil)
	e.answers["workspace/applyEdit"] = nil // it is never answered
	id := e.begin(execute, run("ldlens.fixAll", object{"uri": e.uri("/p/run.sh")}))
	e.saw("workspace/applyEdit", "")
	e.open("/p/run.sh", "")
	e.expect("/p/run.sh")
	e.notify("$/cancelRequest", object{"id": id})
	if reply := e.reply(id); reply.Error == nil || reply.Error.Code != cancelled {
		t.Errorf("got %+v", reply)
	}
}

func TestFirstScanShowsProgress(t *testing.T) {
	e := edit(t, "-- p/run.sh --\n"+mistake, object{"capabilities": object{"window": object{"workDoneProgress": true}}})
	e.saw("$/progress", `"end"`)
	e.expect("/p/run.sh", mistakeRule)
	contains(t, e.saw("$/progress", ""), `"begin"`, strings.Trim(e.saw("window/workDoneProgress/create", ""), "{}"))
}

func TestWorkspaceFolders(t *testing.T) {
	root, _ := fixture.Build(t, "-- a/run.sh --\n"+mistake+"-- b/run.sh --\n"+mistake+"-- c/run.sh --\n"+mistake)
	e := connect(t, workspace.Options{Root: root})
	e.root = root
	folder := func(path string) object { return object{"uri": e.uri(path), "name": path} }
	e.initialize("/a", object{"workspaceFolders": []any{folder("/a"), folder("/b")}})
	e.expect("/a/run.sh", mistakeRule)
	e.expect("/b/run.sh", mistakeRule)
	e.notify("workspace/didChangeWorkspaceFolders", object{"event": object{"added": []any{folder("/c")}, "removed": []any{folder("/a")}}})
	e.expect("/c/run.sh", mistakeRule)
	e.expect("/a/run.sh")
	e.expect("/b/run.sh", mistakeRule)
}

func TestSettingsApplyWithoutARestart(t *testing.T) {
	e := edit(t, "-- machine --\nlib /opt/geo/libgeo.so\nexe /p/app needs=libgeo.so\n-- p/run.sh --\n"+mistake, object{
		"capabilities":          object{"workspace": object{"configuration": true}},
		"initializationOptions": object{"severity": object{mistakeRule: "warning"}},
	})
	equal(t, e.expect("/p/run.sh", mistakeRule)[0].Severity, 2)
	e.expect("/p/app", "missing-library")

	e.notify("workspace/didChangeConfiguration", object{"settings": object{"ldlens": object{"env": object{"LD_LIBRARY_PATH": "/opt/geo"}, "os": "amiga"}}})
	e.expect("/p/app")
	e.saw("window/showMessage", "amiga")
	equal(t, e.expect("/p/run.sh", mistakeRule)[0].Severity, 2)

	e.answers["workspace/configuration"] = []any{object{"exclude": []string{"*.sh"}}}
	e.notify("workspace/didChangeConfiguration", object{"settings": nil})
	e.expect("/p/run.sh")
	e.expect("/p/app", "missing-library")
}

func TestEverySettingOfTheWrongTypeIsNamed(t *testing.T) {
	e := edit(t, "-- p/run.sh --\n"+mistake, object{"initializationOptions": object{"env": []int{1}, "targets": "debian@12", "severity": object{mistakeRule: "warning"}}})
	contains(t, e.saw("window/showMessage", ""), "ignored: env has a value of the wrong type; targets has a value of the wrong type")
	equal(t, e.expect("/p/run.sh", mistakeRule)[0].Severity, 2)
}
