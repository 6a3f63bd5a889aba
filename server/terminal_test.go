package server

import (
	"fmt"
	"strings"
	"testing"
)

type shownCause struct {
	Where, Message string
	Fix            shownPart
	OfBuild        bool
}

func (e *editor) causes(argument object) []shownCause {
	e.t.Helper()
	var result struct{ Causes []shownCause }
	e.call(execute, run("ldlens.terminal", argument), &result)
	return result.Causes
}

func TestTerminalBlamesWhatTheCommandRan(t *testing.T) {
	const setting = "export LD_LIBRARY_PATH=/opt/old:/opt/new\n"
	e := edit(t, copies+"-- p/a.sh --\n#!/bin/sh\n"+shadowed+"-- p/b.sh --\n#!/bin/sh\n\n"+shadowed+"-- p/etc/env.sh --\n"+setting, nil)
	for _, row := range []struct{ earlier, command, want string }{
		{"ls", "./a.sh", "a.sh:2 Move /opt/new before /opt/old"},
		{"ls", "./b.sh --fast", "b.sh:3 Move /opt/new before /opt/old"},
		{"ls", "sh b.sh", "b.sh:3 Move /opt/new before /opt/old"},
		{"source env.sh", "./plot", "etc/env.sh:1 Move /opt/new before /opt/old"},
		{"cd ../etc && . ./env.sh", "./plot", "etc/env.sh:1 Move /opt/new before /opt/old"},
		{"ls", "LD_LIBRARY_PATH=/opt/old:/opt/new ./plot", " "},
		{setting, "./plot", " "},
	} {
		earlier := []object{{"command": row.earlier, "uri": e.uri("/p/etc")}}
		// VS Code often misses the output of a command that ends at once.
		for _, output := range []string{"starting\n" + noArea + "\n", ""} {
			causes := e.causes(object{"text": output, "command": row.command, "uri": e.uri("/p"), "earlier": earlier})
			if len(causes) != 1 {
				t.Fatalf("%s with the output %q: %+v", row.command, output, causes)
			}
			equal(t, row.command+": "+causes[0].Where+" "+causes[0].Fix.Text, row.command+": "+row.want)
			contains(t, causes[0].Message, "hides the copy in /opt/new")
		}
	}
}

func TestTerminalIsSilentOnOtherFailures(t *testing.T) {
	e := edit(t, copies+"-- p/run.sh --\n"+shadowed, nil)
	for _, text := range []string{"", "FAIL: TestArea\n", "bash: gti: command not found\n", "ls: cannot access 'x': No such file or directory\n"} {
		equal(t, e.causes(object{"text": text, "command": "gti status", "uri": e.uri("/p")}), "[]")
	}
	equal(t, e.causes(object{"text": "usage: run.sh FILE\n", "command": "sh run.sh", "uri": e.uri("/p")}), "[]")
	earlier := []object{{"command": "LD_LIBRARY_PATH=/opt/old ./plot", "uri": e.uri("/p")}}
	equal(t, e.causes(object{"command": "LD_LIBRARY_PATH=/opt/new ./plot", "uri": e.uri("/p"), "earlier": earlier}), "[]")
	equal(t, e.causes(object{"text": "/usr/bin/ld: cannot find -lgeo\n", "command": "make"})[0].OfBuild, true)
}

func TestTerminalShowsNoSecret(t *testing.T) {
	e := edit(t, copies, nil)
	argument := object{
		"kind": "explain", "uri": e.uri("/p"), "text": "token hunter2\nhunter2 " + noArea + "\n",
		"command": "WORD=hunter2 LD_LIBRARY_PATH=/opt/old:/opt/new ./plot -u me:hunter2", "earlier": []object{{"command": "export KEY=hunter2", "uri": e.uri("/p")}},
	}
	p := e.page(argument)
	contains(t, p.section("What to change"), "in the terminal ", "Move /opt/new before /opt/old Do this in the terminal.", "undefined symbol: geo_area")
	if shown := fmt.Sprint(p, e.causes(argument)); strings.Contains(shown, "hunter2") {
		t.Error(shown)
	}
}

func TestErrorsInALineAreFound(t *testing.T) {
	e := edit(t, copies, nil)
	for line, want := range map[string]string{
		noArea:                         "symbol lookup error: ./plot: undefined symbol: geo_area",
		"bash: gti: command not found": "",
		"Warp size: 32":                "",
		"all is well":                  "",
	} {
		var found struct{ Text string }
		e.call(execute, run("ldlens.findError", object{"text": line}), &found)
		equal(t, found.Text, want)
	}
}

func TestTerminalBlamesTheBuildFile(t *testing.T) {
	const output = "install/bin/atlas: error while loading shared libraries: libmap.so: cannot open shared object file: No such file or directory\n"
	e := edit(t, cmakeProject, nil)
	equal(t, e.causes(object{"text": output, "command": "install/bin/atlas", "uri": e.uri("/p")})[0].Where, "CMakeLists.txt:3")
}

func TestFixForTheTerminalIsACommandToCopy(t *testing.T) {
	e := edit(t, "-- machine --\nexe /p/plot needs=libgeo.so:area\nlib /opt/geo/lib/libgeo.so defines=area\n-- home/u/.profile --\nexport LD_LIBRARY_PATH=:\n", atHome)
	p := e.page(object{"kind": "explain", "command": "./plot", "uri": e.uri("/p")})
	contains(t, p.section("What to change"), "Do this in the terminal.\n  export LD_LIBRARY_PATH=\"/opt/geo/lib")
}

func TestTerminalSparesScriptsAndLinesThatDidNotFail(t *testing.T) {
	const lost = "/p/plot: error while loading shared libraries: libgeo.so: cannot open shared object file: No such file or directory\n"
	e := edit(t, "-- machine --\nexe /p/plot needs=libgeo.so:area\nlib /opt/geo/lib/libgeo.so defines=area\n-- p/run.sh --\n#!/bin/sh\n./plot\n", nil)
	equal(t, e.causes(object{"text": lost, "command": "ctest", "uri": e.uri("/p")})[0].Where, "plot")
	equal(t, e.causes(object{"text": lost, "command": "sh run.sh", "uri": e.uri("/p")})[0].Where, "run.sh:2")

	earlier := []object{{"command": "LD_LIBRARY_PATH=/opt/geo/lib64 ./plot --help", "uri": e.uri("/p")}}
	cause := e.causes(object{"text": lost, "command": "./plot", "uri": e.uri("/p"), "earlier": earlier})[0]
	contains(t, cause.Message, "which is not searched")
}

func TestTerminalIsSilentOnAModuleThatIsNowhere(t *testing.T) {
	e := edit(t, copies+"-- p/src/charts.py --\n", nil)
	for module, want := range map[string]int{"maps": 0, "charts": 1} {
		text := "ModuleNotFoundError: No module named '" + module + "'\n"
		equal(t, len(e.causes(object{"text": text, "command": "python3 a.py", "uri": e.uri("/p")})), want)
	}
}
