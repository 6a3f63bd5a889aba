package server

import (
	"fmt"
	"strings"
	"testing"
)

const noArea = "./plot: symbol lookup error: ./plot: undefined symbol: geo_area"

func TestExplainLeadsToTheGuiltyLine(t *testing.T) {
	e := edit(t, copies+"-- p/run.sh --\n#!/bin/sh\n"+shadowed, nil)
	var result shownTree
	e.call(execute, run("ldlens.explain", object{"text": noArea}), &result)
	contains(t, result.Text, "/p/run.sh:2: the cause is here [shadowed-library]", "fix: Move /opt/new before /opt/old")

	e.call(execute, run("ldlens.explain", object{"text": "cannot connect to X server"}), &result)
	contains(t, result.Text, "\n      export QT_QPA_PLATFORM=offscreen\n")
}

func TestExplainFollowsTheSettingsForSeverity(t *testing.T) {
	for setting, want := range map[string]string{"warning": "warning: ", "off": "no error"} {
		e := edit(t, copies+fmt.Sprintf("-- p/ldlens.toml --\n[severity]\nlog-missing-symbol = %q\n", setting), nil)
		var result shownTree
		e.call(execute, run("ldlens.explain", object{"text": noArea}), &result)
		contains(t, result.Text, want)
	}
}

func TestHoverShowsNoSecret(t *testing.T) {
	e := edit(t, copies, nil)
	for _, text := range []string{
		"WO‸RD=hunter2\n", "export PYTORCH_TO‸KEN=hunter2\n", "WORD=hunter2 ./pl‸ot -u me:hunter2\n",
		"export PA‸TH=\"/opt:$PATH\nexport DB=pg://me:hunter2@h\nexport A=a\"\n",
	} {
		if got := e.hover(text); strings.Contains(got, "hunter2") {
			t.Errorf("%q shows %s", text, got)
		}
	}
}
