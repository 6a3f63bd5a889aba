package server

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"testing"

	"ldlens/internal/fixture"
	"ldlens/internal/machine"
	"ldlens/internal/testenv"
)

type (
	shownPart struct {
		Text, URI, Fix, Rule string
		Line                 *int
	}
	shownRow struct {
		Kind, Tone, Text string
		Folded           bool
		Parts            []shownPart
		Rows             []shownRow
	}
	shownPage struct {
		Title    string
		Verdict  struct{ Tone, Text, Reason string }
		Sections []struct {
			Heading, Remark string
			Rows            []shownRow
		}
		Line   int
		Launch object
	}
)

func (e *editor) page(argument object) (p shownPage) {
	e.t.Helper()
	e.call(execute, run("ldlens.page", argument), &p)
	return p
}

func (e *editor) pageOf(path string) shownPage {
	e.t.Helper()
	return e.page(object{"kind": "tree", "uri": e.uri(path)})
}

func walk(rows []shownRow, depth int, visit func(shownRow, int)) {
	for _, r := range rows {
		visit(r, depth)
		walk(r.Rows, depth+1, visit)
	}
}

// section draws a section: "!" marks the way to a fault, "+" a closed fold, <> a link and [] a button.
func (p shownPage) section(heading string) (text string) {
	for _, s := range p.Sections {
		if s.Heading != heading {
			continue
		}
		text = s.Remark + "\n"
		walk(s.Rows, 0, func(r shownRow, depth int) {
			text += strings.Repeat("  ", depth) + map[bool]string{true: "! "}[r.Tone == "error"] + map[bool]string{true: "+ "}[r.Folded] + r.Text
			for _, part := range r.Parts {
				switch {
				case part.Fix != "":
					text += "[" + part.Text + "] "
				case part.URI != "":
					text += "<" + part.Text + "> "
				default:
					text += part.Text + " "
				}
			}
			text = strings.TrimSuffix(text, " ") + "\n"
		})
	}
	return text
}

// press applies the first fix on a page.
func (e *editor) press(argument object) (result struct {
	Text   string
	Edited []shownPart
},
) {
	e.t.Helper()
	argument = maps.Clone(argument)
	walk(e.page(argument).Sections[0].Rows, 0, func(r shownRow, _ int) {
		if len(r.Parts) > 0 && r.Parts[0].Fix != "" && argument["fix"] == nil {
			argument["fix"] = r.Parts[0].Fix
		}
	})
	e.call(execute, run("ldlens.applyFix", argument), &result)
	return result
}

const atlas = `-- machine --
exe /p/bin/atlas needs=libmap.so.1:_Z6renderi,zoom needs=libc.so.6 runpath=$ORIGIN/../lib
exe /p/bin/globe needs=libmap.so.1:spin runpath=$ORIGIN/../lib
exe /p/bin/lost needs=libmid.so runpath=$ORIGIN/../lib
exe /p/bin/wrapped needs=libmap.so.1:zoom
lib /p/lib/libmid.so needs=libgone.so.3
lib /p/lib/libmap.so.1 defines=_Z6renderi,zoom,pan
lib /p/old/libmap.so.1 defines=zoom,tilt
-- p/start.sh --
#!/bin/sh
LD_LIBRARY_PATH=/p/lib /p/bin/wrapped
`

func scanned(t *testing.T, archive string, extras object) *editor {
	t.Helper()
	e := edit(t, archive, extras)
	e.saw("ldlens/changed", "")
	return e
}

func TestPageGivesAVerdict(t *testing.T) {
	e := scanned(t, atlas, nil)
	for path, want := range map[string]string{
		"/p/bin/atlas":       "ok: Loads",
		"/p/bin/lost":        "error: Will fail",
		"/p/bin/globe":       "error: Will fail",
		"/p/bin/wrapped":     "info: Loads by way of start.sh:2",
		"/p/lib/libmap.so.1": "error: Loads, but globe fails with it",
		"/p/old/libmap.so.1": "ok: Loads",
	} {
		verdict := e.pageOf(path).Verdict
		equal(t, path+" "+verdict.Tone+": "+verdict.Text, path+" "+want)
	}
	linked := scanned(t, atlas+"LD_LIBRARY_PATH=/p/old /p/bin/atlas\n", nil)
	equal(t, linked.pageOf("/p/bin/atlas").Verdict.Text, "Loads on its own, but fails when start.sh:3 starts it")
	// The program's own finding folds into that of its script.
	started := scanned(t, atlas+"/p/bin/globe\n", nil)
	equal(t, started.pageOf("/p/lib/libmap.so.1").Verdict.Text, "Loads, but globe fails with it")
	// Problems lists nothing for a program that its script starts properly.
	equal(t, e.pageOf("/p/bin/wrapped").section("Problems"), "")
	contains(t, e.pageOf("/p/bin/globe").section("Problems"), e.expect("/p/bin/globe", "missing-symbol")[0].Message)
	contains(t, e.pageOf("/p/bin/lost").section("Load tree"), "! libmid.so <lib/libmid.so> runpath $ORIGIN/../lib\n  ! libgone.so.3 not found\n    + tried ")
}

func TestVerdictIsAsGraveAsTheLaunchInProblems(t *testing.T) {
	const layout = "-- machine --\nexe /p/plot needs=libgeo.so:area\nlib /p/old/libgeo.so\nlib /p/new/libgeo.so defines=area\n"
	verdict := scanned(t, layout+"-- p/run.sh --\n#!/bin/sh\nexport LD_LIBRARY_PATH=/p/old:/p/new\n./plot\n", nil).pageOf("/p/plot").Verdict
	equal(t, verdict.Tone+": "+verdict.Text, "error: Will fail in run.sh:3")
	contains(t, verdict.Reason, "hides the copy in /p/new")
}

func TestSentenceShortensEveryPathInTheWorkspace(t *testing.T) {
	w := &pageWriter{query: &query{view: new(machine.Machine).View()}, folders: []string{"/p"}}
	equal(t, w.sentence("/p/lbi does not exist; /p/lib and /opt/p/lib do"), "…/lbi does not exist; …/lib and /opt/p/lib do")
}

func TestPageOfALibrary(t *testing.T) {
	e := scanned(t, atlas, nil)
	p := e.pageOf("/p/lib/libmap.so.1")
	contains(t, p.section("Loaded by"), "1 of 3 will fail\nfails <bin/globe>\n", "loads <bin/atlas>\n", "loads <start.sh:2> through wrapped\n")
	contains(t, p.section("Other copies"), "<old/libmap.so.1> lacks render(int) and pan; also has tilt")
	contains(t, p.section("Symbols"), "Exports 3 symbols\n  render(int) used by atlas\n  pan\n")
	contains(t, p.section("Runs on"), "Ubuntu")
	contains(t, e.pageOf("/p/bin/globe").section("Symbols"), "  spin missing\n")
	for _, filter := range []string{"RENDER(i", "_Z6"} {
		found := e.page(object{"kind": "tree", "uri": e.uri("/p/bin/atlas"), "filter": filter}).section("Symbols")
		contains(t, found, "Needs 2 symbols, 1 matching\n  render(int) from libmap.so.1\nExports")
	}
}

func TestPageShowsNoPadding(t *testing.T) {
	p := scanned(t, "-- machine --\nexe /p/build/app needs=libc.so.6 runpath=/p/build,,\n", nil).pageOf("/p/build/app")
	equal(t, p.Verdict.Text, "Loads")
	equal(t, p.section("This file"), "\nPath build/app\nRun path /p/build\n")
}

func TestButtonsApplyFixes(t *testing.T) {
	testenv.PrivateCache(t)
	e := scanned(t, copies+"-- p/run.sh --\n"+shadowed, nil)
	e.answers["workspace/applyEdit"] = object{"applied": true}
	plot := object{"kind": "tree", "uri": e.uri("/p/plot")}
	contains(t, e.page(plot).section("Problems"), "<run.sh:1> ", "[Move /opt/new before /opt/old] safe")
	equal(t, e.press(plot).Edited[0].URI, e.uri("/p/run.sh"))
	var request struct{ Edit workspaceEdit }
	must(t, json.Unmarshal([]byte(e.saw("workspace/applyEdit", "")), &request))
	contains(t, applied(shadowed, request.Edit.Changes[e.uri("/p/run.sh")]), "/opt/new:/opt/old")
	plot["fix"] = "0"
	e.fails(execute, run("ldlens.applyFix", plot), requestFailed, "no longer applies")

	e = scanned(t, misbuilt, object{"initializationOptions": object{"trusted": false}})
	app := object{"kind": "tree", "uri": e.uri("/p/bin/app")}
	problems := e.page(app).section("Problems")
	contains(t, problems, "Trust this workspace", "install_name_tool")
	equal(t, strings.Contains(problems, "["), false)
	e.notify("workspace/didChangeConfiguration", object{"settings": object{"trusted": true}})
	e.answers[question] = object{"title": "Repair"}
	contains(t, e.press(app).Text, "Repaired")
	e.expect("/p/bin/app")
}

func (e *editor) lenses(text string) (lenses []struct{ Command lspCommand }) {
	e.t.Helper()
	e.call("textDocument/codeLens", e.cursor(text), &lenses)
	return lenses
}

func TestPageOfALaunchFollowsItsLine(t *testing.T) {
	e := edit(t, copies, nil)
	const good, bad = "LD_LIBRARY_PATH=/opt/new ./plot\n", "LD_LIBRARY_PATH=/opt/old:/opt/new ./plot\n"
	argument := e.lenses(good + bad)[1].Command.Arguments[0].(object)
	argument["kind"] = "tree"
	for _, step := range []struct{ text, want string }{
		{"\n" + good + bad, "2 Will fail"},
		{good + good + good + bad, "3 Will fail"},
		{good + good + good + "LD_LIBRARY_PATH=/opt/new:/opt/old ./plot\n", "3 Loads"},
	} {
		e.change("/p/run.sh", object{"text": step.text})
		p := e.page(argument)
		equal(t, fmt.Sprint(p.Line, " ", p.Verdict.Text), step.want)
		argument["line"], argument["launch"] = p.Line, p.Launch
	}
	e.change("/p/run.sh", object{"text": "ls\n"})
	e.fails(execute, run("ldlens.page", argument), requestFailed, "no longer starts plot")
}

func TestTreeMarksTheCopyThatLacksASymbol(t *testing.T) {
	e := edit(t, copies, nil)
	argument := e.lenses(shadowed)[0].Command.Arguments[0].(object)
	argument["kind"] = "tree"
	contains(t, e.page(argument).section("Load tree"), "\n! libgeo.so.2 </opt/old/libgeo.so.2> LD_LIBRARY_PATH lacks geo_area\n  hides </opt/new/libgeo.so.2>")
}

func TestLensCountsWhatProblemsLists(t *testing.T) {
	e := edit(t, copies, nil)
	contains(t, e.lenses(shadowed)[0].Command.Title, "with 1 problem")
	equal(t, strings.Contains(e.lenses("# ldlens: ignore-file shadowed-library\n" + shadowed)[0].Command.Title, "problem"), false)
}

func TestFailingLaunchOffersTheFixOfItsCause(t *testing.T) {
	const setting = "export LD_LIBRARY_PATH=/opt/old:/opt/new\n"
	e := edit(t, copies+"-- p/env.sh --\n"+setting, nil)
	for _, text := range []string{setting + "./pl‸ot\n", ". ./env.sh\n./pl‸ot\n", setting + "./plot a\n./pl‸ot b\n"} {
		offers := e.actions(e.cursor(text))
		if len(offers) == 0 || offers[0].Title != "Move /opt/new before /opt/old" || strings.Contains(fmt.Sprint(offers), "Ignore") {
			t.Errorf("%q offers %+v", text, offers)
		}
	}
	equal(t, len(e.actions(e.cursor(setting+"./plot\nLD_LIBRARY_PATH=/opt/new ./pl‸ot\n"))), 0)
}

var atHome = object{"initializationOptions": object{"env": object{"HOME": "/home/u", "SHELL": "/bin/bash"}}}

const shadowingProfile = "-- home/u/.profile --\n\nexport LD_LIBRARY_PATH=/opt/old:/opt/new\n"

func TestFaultNamesTheStartUpLineBehindIt(t *testing.T) {
	e := edit(t, copies+shadowingProfile+"-- p/run.sh --\n./plot\n", atHome)
	contains(t, fmt.Sprint(e.expect("/p/run.sh", "shadowed-library")[0].RelatedInformation), e.uri("/home/u/.profile")+" {{1 ")
}

func TestDoctorAndRulePages(t *testing.T) {
	e := edit(t, copies+shadowingProfile+mistake, atHome)
	p := e.page(object{"kind": "doctor"})
	equal(t, p.Sections[0].Heading, "What to change")
	contains(t, p.section("What to change"), "<~/.profile:3> ", "[")
	contains(t, p.section("LD_LIBRARY_PATH"), "/opt/old <~/.profile:2>\n")
	contains(t, e.page(object{"kind": "rule", "name": "shadowed-library"}).section(""), "first usable")
	e.fails(execute, run("ldlens.page", object{"kind": "rule", "name": "none"}), requestFailed, "no rule")
	e.fails(execute, run("ldlens.page", object{"kind": "other"}), requestFailed, "no page of the kind")
}

func TestServerAsksOnlyWhatTheEditorCanDo(t *testing.T) {
	e := edit(t, copies, object{"capabilities": object{}})
	e.open("/p/run.sh", shadowed)
	e.fails(execute, run("ldlens.fixAll", object{"uri": e.uri("/p/run.sh")}), requestFailed, "does not take edits")
	e.call(execute, run("ldlens.showTree", object{"uri": e.uri("/p/plot")}), nil)
	e.saw("window/showMessage", "tree.txt")
	for _, m := range e.received {
		if m.Method == "workspace/applyEdit" || m.Method == "window/showDocument" {
			t.Error("the server sent", m.Method)
		}
	}
}

func TestFindingNamesTheBuildThatDroppedASymbol(t *testing.T) {
	const program, library = "exe /p/bin/atlas runpath=$ORIGIN/../lib needs=libmap.so:", "lib /p/lib/libmap.so defines="
	e := scanned(t, "-- machine --\n"+program+"zoom\n"+library+"zoom,pan\n", nil)
	says := func(change, text string) string {
		t.Helper()
		fixture.Write(t, e.target, change)
		var said string
		e.until(text, func(message) bool {
			said = fmt.Sprint(e.shown[e.uri("/p/bin/atlas")].Diagnostics)
			return strings.Contains(said, text)
		})
		return said
	}
	says(library+"pan", "the last build of libmap.so dropped")
	contains(t, e.pageOf("/p/lib/libmap.so").section("Problems"), "the last build of libmap.so dropped")
	says(library+"pan,"+strings.Repeat("tilt", 100), "a recent build of libmap.so dropped")
	fixture.Write(t, e.target, library+"zoom")
	e.expect("/p/bin/atlas")
	// No build dropped what the program has only now come to need.
	equal(t, strings.Contains(says(program+"spin", "spin"), "dropped"), false)
}

// In cmakeProject, the installed program cannot find its library.
const cmakeProject = `-- machine --
exe /p/install/bin/atlas needs=libmap.so:zoom needs=libc.so.6
lib /p/install/lib/libmap.so defines=zoom
exe /p/build/atlas needs=libmap.so:zoom needs=libc.so.6 runpath=/p/build,
lib /p/build/libmap.so defines=zoom
-- p/build/CMakeCache.txt --
CMAKE_HOME_DIRECTORY:INTERNAL=/p
CMAKE_INSTALL_PREFIX:PATH=/p/install
-- p/build/install_manifest.txt --
/p/install/bin/atlas
/p/install/lib/libmap.so
-- p/CMakeLists.txt --
project(atlas C)
add_library(map SHARED map.c)
add_executable(atlas main.c)
target_link_libraries(atlas map)
install(TARGETS atlas map)
`

func TestStrayColonLeavesAPageDecided(t *testing.T) {
	e := scanned(t, cmakeProject+"-- home/u/.profile --\nexport LD_LIBRARY_PATH=/opt/other:\n", atHome)
	equal(t, e.pageOf("/p/build/libmap.so").Verdict.Text, "Loads")
	p := e.pageOf("/p/install/bin/atlas")
	equal(t, p.Verdict.Tone+": "+p.Verdict.Text, "error: Will fail")
	contains(t, p.section("Problems"), "<CMakeLists.txt:3> ")
	contains(t, p.section("This file"), "Started from /p assumed")
}

func TestLongTreesFoldWhatLoads(t *testing.T) {
	archive, needs := "-- machine --\n", ""
	for i := range 20 {
		archive += fmt.Sprintf("lib /p/lib/lib%d.so\n", i)
		needs += fmt.Sprintf(" needs=lib%d.so", i)
	}
	tree := scanned(t, archive+"exe /p/bin/app runpath=$ORIGIN/../lib"+needs+" needs=libgone.so\n", nil).pageOf("/p/bin/app").section("Load tree")
	contains(t, tree, "\nlib11.so <lib/lib11.so> ", "\n! libgone.so not found\n", "\n+ 8 more that load\n  lib12.so ")
}
