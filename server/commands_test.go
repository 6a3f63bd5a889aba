package server

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"testing"

	"go.lsp.dev/uri"

	"ldlens/internal/fixture"
	"ldlens/internal/testenv"
)

type shownTree struct {
	Text string
	Tree struct {
		File      string
		Libraries []struct{ Name, Path string }
	}
	Problems []struct {
		URI, Severity, Rule string
		Line                *int
		Related             []any
		Fixes               []struct{ Commands []string }
	}
	Repairable bool
}

func TestCodeLensOpensTheTreeOfItsLaunch(t *testing.T) {
	e := edit(t, installed, nil)
	var lenses []struct {
		Range   span
		Command lspCommand
	}
	e.call("textDocument/codeLens", e.cursor("ls\n"+shadowed+"LD_LIBRARY_PATH=/opt/new \\\n  nohup ./wrapper‸\n"), &lenses)
	equal(t, len(lenses), 2)
	equal(t, fmt.Sprint(lenses[0].Range.Start, lenses[1].Range.Start), "{2 0} {4 8}")
	contains(t, lenses[0].Command.Title, "plot loads", "1 problem")

	e.call(execute, object{"command": lenses[0].Command.Command, "arguments": lenses[0].Command.Arguments}, nil)
	var shown struct{ URI uri.URI }
	must(t, json.Unmarshal([]byte(e.saw("window/showDocument", "")), &shown))
	page, err := os.ReadFile(shown.URI.FsPath())
	must(t, err)
	contains(t, string(page), "/opt/old/libgeo.so.2", "[shadowed-library]")

	var tree shownTree
	e.call(execute, run("ldlens.tree", object{"uri": e.uri("/p/run.sh"), "line": 3}), &tree)
	equal(t, fmt.Sprint(tree.Tree.File, tree.Tree.Libraries[0], len(tree.Problems)), e.root+"/p/plot{libgeo.so.2 /opt/new/libgeo.so.2} 0")
	e.fails(execute, run("ldlens.tree", object{"uri": e.uri("/p/run.sh"), "line": 1}), requestFailed, "line 2 starts no binary")
	e.fails(execute, run("ldlens.tree", object{"uri": e.uri("/opt/notes.txt")}), requestFailed, "neither a binary nor a script")
}

const (
	misbuiltApp = "exe /p/bin/app needs=@rpath/libgeo.dylib rpath=$ORIGIN/../lib"
	misbuilt    = "-- machine --\nmacos 14.5 arm64\nlib /p/lib/libgeo.dylib id=@rpath/libgeo.dylib\n" + misbuiltApp + "\n"
	question    = "window/showMessageRequest"
)

func TestRepairAsksFirstAndNeedsTrust(t *testing.T) {
	testenv.PrivateCache(t)
	e := edit(t, misbuilt, object{"initializationOptions": object{"trusted": false}})
	app := object{"uri": e.uri("/p/bin/app")}
	e.expect("/p/bin/app", "missing-library")
	var tree shownTree
	e.call(execute, run("ldlens.tree", app), &tree)
	if problem := tree.Problems[0]; !tree.Repairable || problem.Line != nil || problem.Related == nil || problem.URI != app["uri"] {
		t.Errorf("got %+v", tree)
	}
	contains(t, tree.Text, "install_name_tool", tree.Problems[0].Fixes[0].Commands[0])

	e.answers[question] = object{"title": "Repair"}
	e.notify("workspace/didChangeConfiguration", object{"settings": object{"ldlens": object{"codeLens": false}}})
	e.fails(execute, run("ldlens.repair", app), requestFailed, "not trusted")
	e.notify("workspace/didChangeConfiguration", object{"settings": object{"ldlens": object{"trusted": true}}})
	for _, answer := range []string{"Cancel", "Repair"} {
		before, err := os.ReadFile(e.root + "/p/bin/app")
		must(t, err)
		equal(t, bytes.Equal(before, fixture.Bytes(t, e.target, misbuiltApp)), true)
		e.answers[question] = object{"title": answer}
		var result struct{ Repaired bool }
		e.call(execute, run("ldlens.repair", app), &result)
		equal(t, result.Repaired, answer == "Repair")
	}
	contains(t, e.saw(question, ""), "/p/bin/app")
	e.expect("/p/bin/app")
}

func TestRepairLeavesABinaryThatWasRebuiltMeanwhile(t *testing.T) {
	testenv.PrivateCache(t)
	e := edit(t, misbuilt, nil)
	e.expect("/p/bin/app", "missing-library")
	e.answers[question] = nil
	id := e.begin(execute, run("ldlens.repair", object{"uri": e.uri("/p/bin/app")}))
	asked := e.until("question", func(m message) bool { return m.Method == question })
	fixture.Write(t, e.target, "exe /p/bin/app")
	e.expect("/p/bin/app")
	e.send(object{"id": asked.ID, "result": object{"title": "Repair"}})
	contains(t, fmt.Sprint(e.reply(id).Error), "changed")
}

func TestQuickFixThatChangesABinaryIsACommand(t *testing.T) {
	testenv.PrivateCache(t)
	e := edit(t, misbuilt+"-- p/run.sh --\nbin/app\n", nil)
	e.answers[question] = object{"title": "Repair"}
	e.open("/p/run.sh", "bin/app\n")
	e.expect("/p/run.sh", "missing-library")
	for _, offer := range e.actions(e.cursor("‸bin/app\n")) {
		if offer.Command.Command != "" {
			equal(t, offer.IsPreferred, false)
			e.call(execute, object{"command": offer.Command.Command, "arguments": offer.Command.Arguments}, nil)
			break
		}
	}
	e.saw(question, "")
	e.expect("/p/run.sh")
}

func TestStatusDoctorAndExplain(t *testing.T) {
	e := edit(t, installed+"-- home/u/.profile --\n"+mistake, object{"initializationOptions": object{"env": object{"HOME": "/home/u", "SHELL": "/bin/sh"}}})
	e.saw("ldlens/changed", "")
	var status struct {
		Target, Root, Toolkit string
		Files                 int
	}
	e.call(execute, object{"command": "ldlens.status"}, &status)
	equal(t, status, fmt.Sprintf("{Linux x86_64 %s CUDA 12.4 3}", e.root))

	var result shownTree
	e.call(execute, run("ldlens.doctor", object{}), &result)
	contains(t, result.Text, ".profile", "12.4")
	contains(t, fmt.Sprint(result.Problems), e.uri("/home/u/.profile")+" error "+mistakeRule)

	const log = "./plot: error while loading shared libraries: libgeo.so.2: cannot open shared object file: No such file or directory"
	e.call(execute, run("ldlens.explain", object{"text": log}), &result)
	contains(t, result.Text, "libgeo.so.2", "[log-missing-library]")
	e.call(execute, run("ldlens.explain", object{"text": "all is well"}), &result)
	contains(t, result.Text, "no error")
	if result.Problems == nil || len(result.Problems) > 0 {
		t.Errorf("problems: %#v", result.Problems)
	}
}
