package server

import (
	"encoding/json"
	"strings"
	"testing"

	"ldlens/internal/testenv"
)

func TestCarriageReturnsThatTheEditorHidesAreStillReported(t *testing.T) {
	const text = "#!/bin/sh\nexport PATH=/usr/bin:$PATH\nls\n"
	e := edit(t, "-- p/run.sh --\n"+strings.ReplaceAll(text, "\n", "\r\n"), nil)
	e.open("/p/run.sh", text)
	e.expect("/p/run.sh", "carriage-return")
	e.change("/p/run.sh", object{"text": text + "ls\n"})
	e.expect("/p/run.sh", "carriage-return")
	testenv.WriteFile(t, e.root+"/p/run.sh", text+"ls\n")
	e.notify("textDocument/didSave", object{"textDocument": object{"uri": e.uri("/p/run.sh")}})
	e.expect("/p/run.sh")
}

func TestAnUntitledScriptIsCheckedFromTheWorkspaceFolder(t *testing.T) {
	const name = "untitled:Untitled-1"
	e := edit(t, copies, nil)
	e.notify("textDocument/didOpen", object{"textDocument": object{"uri": name, "languageId": "shellscript", "version": 1, "text": shadowed}})
	e.until("its finding", func(message) bool { return len(e.shown[name].Diagnostics) > 0 })
	found := e.shown[name].Diagnostics[0]
	equal(t, found.Code, "shadowed-library")
	var actions json.RawMessage
	e.call("textDocument/codeAction", object{"textDocument": object{"uri": name}, "range": found.Range, "context": object{"diagnostics": []any{}}}, &actions)
	contains(t, string(actions), "/opt/new", `"`+name+`"`)
	e.notify("textDocument/didClose", object{"textDocument": object{"uri": name}})
	e.until("it to be cleared", func(message) bool { return len(e.shown[name].Diagnostics) == 0 })
}

func TestQuickFixEditsTheTabThatAskedForIt(t *testing.T) {
	e := edit(t, "-- machine --\nlink /p/other.sh run.sh\n-- p/run.sh --\n"+mistake, nil)
	params := e.cursor("‸" + mistake)
	e.open("/p/other.sh", mistake)
	for _, name := range []string{"/p/run.sh", "/p/other.sh"} {
		params["textDocument"] = object{"uri": e.uri(name)}
		equal(t, applied(mistake, e.actions(params)[0].Edit.Changes[e.uri(name)]), "export PATH=/opt\n")
	}
}
