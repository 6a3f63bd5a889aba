package check_test

import (
	"os"
	"runtime"
	"testing"

	"ldlens/analyzers"
	"ldlens/internal/analysis/analysistest"
	"ldlens/internal/check"
)

const (
	settings  = "# The survey's libraries.\nexport LD_LIBRARY_PATH=/opt/geo/lib\ncat <<END\n# a heading\nEND\n"
	dependant = "-- home/u/run.sh --\n. /home/u/env.sh\n/opt/geo/bin/survey\n-- check --\n/home/u/run.sh\n-- home/u/env.sh --\n"
)

func checkDependant(t *testing.T) *check.Result {
	checker := analysistest.Run(t, geo+dependant+settings, analyzers.All...).Checker
	view := checker.Machine.View()
	entry, _ := check.EntryFor(view, "/home/u/run.sh")
	return checker.Check(view, entry)
}

func TestOnlyAChangeToCommentsSparesADependantItsCheck(t *testing.T) {
	for text, spared := range map[string]bool{
		"# Reworded.\n\n" + settings + "# More.\n":                                  true,
		"export LD_LIBRARY_PATH=/opt/geo/lib # here\ncat <<END\n# a heading\nEND\n": true,
		"export LD_LIBRARY_PATH=/opt/old\ncat <<END\n# a heading\nEND\n":            false,
		"export LD_LIBRARY_PATH=/opt/geo/lib\ncat <<END\n# another heading\nEND\n":  false,
		"#export LD_LIBRARY_PATH=/opt/geo/lib\ncat <<END\n# a heading\nEND\n":       false,
		"\r\n" + settings: false,
		"# ldlens: ignore-file wrong-folder\n" + settings: false,
		settings + "if\n": false,
	} {
		result := checkDependant(t)
		result.Checker.Machine.SetOverlay("/home/u/env.sh", text)
		renewed := result.Renewed()
		if (renewed != nil) != spared {
			t.Errorf("spared should be %v for:\n%s", spared, text)
		}
		if renewed == nil {
			continue
		}
		if renewed.View.Stale() {
			t.Error("the renewed result is stale")
		}
		result.Checker.Machine.SetOverlay("/home/u/env.sh", "unset LD_LIBRARY_PATH\n")
		if !renewed.View.Stale() || renewed.Renewed() != nil {
			t.Error("the renewed result does not notice a later change")
		}
	}
}

func TestASavedCommentSparesADependantItsCheck(t *testing.T) {
	result := checkDependant(t)
	m := result.Checker.Machine
	if err := os.WriteFile(m.HostPath("/home/u/env.sh"), []byte(settings+"# More.\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	m.Refresh("/")
	runtime.GC() // the old text must outlive this
	if result.Renewed() == nil {
		t.Error("it is checked again")
	}
}

func TestOnlyAnOpenDocumentKeepsItsEvaluation(t *testing.T) {
	result := checkDependant(t)
	m := result.Checker.Machine
	if result.Pass(m.View()) != nil {
		t.Error("a file on disk keeps its trace")
	}
	m.SetOverlay(result.Path, "/opt/geo/bin/survey\n")
	open := result.Checker.Check(m.View(), result.Entry)
	if pass := open.Pass(m.View()); pass == nil || len(pass.Launches) != 1 {
		t.Fatalf("an open document gives %v", pass)
	}
	m.SetOverlay(result.Path, "\n")
	if open.Pass(m.View()) != nil {
		t.Error("an edited document gives its old evaluation")
	}
}
