package server

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"go.lsp.dev/uri"

	"ldlens/internal/fixture"
	"ldlens/internal/source"
	"ldlens/internal/testenv"
	"ldlens/internal/workspace"
)

const (
	copies = `-- machine --
lib /opt/old/libgeo.so.2 defines=geo_init
lib /opt/new/libgeo.so.2 defines=geo_init,geo_area
exe /p/plot needs=libgeo.so.2:geo_area
`
	shadowed = "export LD_LIBRARY_PATH=/opt/old:/opt/new\n./plot\n"
)

func TestDiagnosticHasItsPlaceNotesAndRule(t *testing.T) {
	e := edit(t, copies+"-- p/env.sh --\nexport LD_LIBRARY_PATH=/opt/old:/opt/new\n-- p/run.sh --\n. ./env.sh\n./plot\n", nil)
	d := e.expect("/p/env.sh", "shadowed-library")[0]
	equal(t, d.Range, span{position{0, 23}, position{0, 31}})
	var notes []location
	for _, note := range d.RelatedInformation {
		notes = append(notes, note.Location)
	}
	if launch := (location{e.uri("/p/run.sh"), span{position{1, 0}, position{1, 6}}}); !slices.Contains(notes, launch) {
		t.Errorf("no note at the launch: %v", notes)
	}
	page, err := os.ReadFile(uri.URI(d.CodeDescription.Href).FsPath())
	must(t, err)
	var rule struct{ Text string }
	e.call(execute, run("ldlens.rule", object{"name": d.Code}), &rule)
	equal(t, string(page), rule.Text)
	contains(t, rule.Text, "# shadowed-library\n\n", "loader")
	e.fails(execute, run("ldlens.rule", object{"name": "../x"}), requestFailed, "no rule")

	e = edit(t, "-- p/run.sh --\n"+mistake, object{"initializationOptions": object{"ruleScheme": "ldlens-rule"}})
	equal(t, e.expect("/p/run.sh", mistakeRule)[0].CodeDescription.Href, "ldlens-rule:/"+mistakeRule+".md")
}

func TestOpenDocumentStandsForItsFile(t *testing.T) {
	e := edit(t, "-- p/run.sh --\n"+mistake, nil)
	e.expect("/p/run.sh", mistakeRule)
	e.open("/p/run.sh", "")
	e.expect("/p/run.sh")
	equal(t, *e.shown[e.uri("/p/run.sh")].Version, e.version)
	e.close("/p/run.sh")
	e.expect("/p/run.sh", mistakeRule)

	// It need not be saved, nor in the workspace, nor named like a script.
	e.open("/tmp/un café/notes", mistake)
	e.expect("/tmp/un café/notes", mistakeRule)
	e.close("/tmp/un café/notes")
	e.expect("/tmp/un café/notes")
}

func TestFolderOpenedThroughALinkKeepsItsSpelling(t *testing.T) {
	root, _ := fixture.Build(t, "-- machine --\nlink /work p\n-- p/run.sh --\n"+mistake)
	e := connect(t, workspace.Options{Root: root})
	e.root = root
	e.initialize("/work", nil)
	e.expect("/work/run.sh", mistakeRule)
	testenv.WriteFile(t, root+"/p/caf\xe9.sh", "export LD_LIBRARY_PATH = /caf\xe9\n")
	e.expect("/work/caf\xe9.sh", mistakeRule)
}

func TestPositionEncodings(t *testing.T) {
	const line = "A=é😀; export LD_LIBRARY_PATH=/opt/old:/opt/new; ./plot\n"
	for encoding, start := range map[string]int{"utf-8": 33, "utf-16": 30, "utf-32": 29, "ebcdic": 30} {
		e := edit(t, copies+"-- p/run.sh --\n"+source.BOM+"A=1; "+line, object{"capabilities": object{"general": object{"positionEncodings": []string{encoding}}}})
		e.open("/p/run.sh", line)
		equal(t, e.expect("/p/run.sh", "byte-order-mark", "shadowed-library")[1].Range.Start.Character, start)
		e.change("/p/run.sh", object{"range": object{"start": object{"line": 0, "character": start}, "end": object{"line": 0, "character": start + 9}}, "text": ""})
		e.expect("/p/run.sh", "byte-order-mark")
	}
	file := source.NewFile("/run.sh", source.BOM+"export")
	equal(t, mapper{encoding: "utf-16"}.position(file.Span(5, 5)).Character, 2)
}

func TestAMarkThatTheEditorHidesStaysReportedUntilItIsSavedAway(t *testing.T) {
	const text = "#!/bin/sh\nls\n"
	e := edit(t, "-- p/run.sh --\n"+source.BOM+text, nil)
	e.open("/p/run.sh", text)
	e.expect("/p/run.sh", "byte-order-mark")
	document, start := object{"uri": e.uri("/p/run.sh")}, object{"line": 0, "character": 0}
	for _, offered := range e.actions(object{"textDocument": document, "range": object{"start": start, "end": start}}) {
		contains(t, offered.Title, "Ignore")
	}
	testenv.WriteFile(t, e.root+"/p/run.sh", text)
	e.notify("textDocument/didSave", object{"textDocument": document})
	e.expect("/p/run.sh")
}

func (e *editor) actions(params object, only ...string) (actions []action) {
	e.t.Helper()
	params["context"] = object{"diagnostics": []any{}, "only": only}
	e.call("textDocument/codeAction", params, &actions)
	return actions
}

func TestQuickFixesMendOrSilence(t *testing.T) {
	e := edit(t, copies, nil)
	actions := e.actions(e.cursor(strings.Replace(shadowed, "old", "o‸ld", 1)))
	first := actions[0].Edit.Changes[e.uri("/p/run.sh")]
	equal(t, applied(shadowed, first), "export LD_LIBRARY_PATH=/opt/new:/opt/old\n./plot\n")
	if !actions[0].IsPreferred || first[0].Range.Start.Character < 23 {
		t.Errorf("the first fix is not preferred, or not minimal: %+v", actions[0])
	}
	contains(t, actions[len(actions)-2].Title+actions[len(actions)-1].Title, "on this line", "in this file")
	for i, action := range actions {
		e.change("/p/run.sh", object{"text": applied(shadowed, action.Edit.Changes[e.uri("/p/run.sh")])})
		e.expect("/p/run.sh")
		equal(t, action.IsPreferred, i == 0)
	}
	equal(t, len(e.actions(e.cursor(shadowed+"‸"))), 0)
}

func TestFixAllOnSaveMakesOnlySpellingRepairs(t *testing.T) {
	e := edit(t, copies, object{"capabilities": object{"workspace": object{"applyEdit": true, "workspaceEdit": object{"documentChanges": true}}}})
	const text = "export LD_LIBRARY_PATH = /opt/old:/opt/new # 😀\nexport CPATH = /opt\n./plot\n"
	actions := e.actions(e.cursor("‸"+text), "source.fixAll")
	equal(t, len(actions), 1)
	equal(t, actions[0].Kind, "source.fixAll.ldlens")
	change := actions[0].Edit.DocumentChanges[0]
	equal(t, *change.TextDocument.Version, e.version)
	equal(t, applied(text, change.Edits), strings.ReplaceAll(text, " = ", "="))
	equal(t, len(e.actions(e.cursor("‸"+shadowed), "source.fixAll.ldlens")), 0)

	// The command goes on to the fault that the mistake was hiding.
	e.open("/p/run.sh", text)
	e.answers["workspace/applyEdit"] = object{"applied": true}
	var result struct{ Fixed int }
	e.call(execute, run("ldlens.fixAll", object{"uri": e.uri("/p/run.sh")}), &result)
	var request struct{ Edit workspaceEdit }
	must(t, json.Unmarshal([]byte(e.saw("workspace/applyEdit", "")), &request))
	equal(t, applied(text, request.Edit.DocumentChanges[0].Edits), "export LD_LIBRARY_PATH=/opt/new:/opt/old # 😀\nexport CPATH=/opt\n./plot\n")
	equal(t, result.Fixed, 3)
}

func TestCarriageReturnsCanBeRemoved(t *testing.T) {
	e := edit(t, copies, object{"initializationOptions": object{"lineFeedsCommand": "editor.useLF"}})
	const text = "export LD_LIBRARY_PATH=/opt/new\r\n\r\n./plot\r\n"
	for _, kind := range []string{"quickfix", "source.fixAll"} {
		fix := e.actions(e.cursor("‸"+text), kind)[0]
		equal(t, applied(text, fix.Edit.Changes[e.uri("/p/run.sh")]), strings.ReplaceAll(text, "\r", ""))
		equal(t, fix.Command.Command, "editor.useLF")
	}
	e.answers["workspace/applyEdit"] = object{"applied": true}
	var result struct{ LineFeeds bool }
	e.call(execute, run("ldlens.fixAll", object{"uri": e.uri("/p/run.sh")}), &result)
	equal(t, result.LineFeeds, true)
}
