package fix_test

import (
	"errors"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
	"golang.org/x/tools/txtar"

	"ldlens/analyzers"
	"ldlens/internal/analysis"
	"ldlens/internal/analysis/analysistest"
	"ldlens/internal/check"
	"ldlens/internal/fix"
	"ldlens/internal/patch"
	"ldlens/internal/testenv"
)

func TestOnlyProvedFixesAreOffered(t *testing.T) {
	// The rule objects to the word "bad", and proposes each of these in its place.
	proposals := []string{"bad", "/opt/geo/bin/survey", "$unknown", `"`, "true"}
	objector := &analysis.Analyzer{Run: func(pass *analysis.Pass) {
		file := pass.Trace.Files[0]
		if at := strings.Index(file.Text, "bad\n"); at >= 0 {
			d := analysis.Diagnostic{Rule: "bad", Severity: analysis.Error, Span: file.Span(at, at+3)}
			for _, text := range proposals {
				d.Fixes = append(d.Fixes, analysis.Fix{Title: text, Edits: d.Span.Replace(text)})
			}
			pass.Report(d)
		}
	}}
	outcome := analysistest.Run(t, `
-- machine --
exe /opt/geo/bin/survey needs=libgeo.so.1
exe /usr/bin/bad
-- home/u/run.sh --
bad
-- want --
/home/u/run.sh:1 "bad"
-- fixed/home/u/run.sh --
true
`, append(slices.Clone(analyzers.All), objector)...)
	if proved := new(fix.Prover).Proved(outcome.Findings[0]); len(proved) != 1 || proved[0].Title != "true" {
		t.Errorf("proved: %+v", proved)
	}
}

func TestASuppressionChangesNothingElse(t *testing.T) {
	for name, row := range map[string]struct {
		file, text string
		want       []string // what stands above each comment
	}{
		"in a string":   {"run.sh", "#!/bin/sh\n# Notes.\nexport A='a\nb' PATH=PATH:/bin\n", []string{"# Notes.\n"}},
		"below the top": {"modulefiles/a/1", "#%Module\nsetenv LD_LIBARY_PATH /usr/lib\n", []string{"#%Module\n", "#%Module\n"}},
	} {
		checker := analysistest.NewChecker(t, "-- "+row.file+" --\n"+row.text, analyzers.All...)
		entry, _ := check.EntryFor(checker.Machine.View(), "/"+row.file)
		finding := check.Merge([]*check.Result{checker.Check(checker.Machine.View(), entry)})[0]
		var above []string
		for _, offered := range new(fix.Prover).Suppressions(finding, "#") {
			above = append(above, finding.Span.File.Line(offered.Edits[0].Span.Line()-1).Text()+"\n")
		}
		if !slices.Equal(above, row.want) {
			t.Errorf("%s: comments go below %q, want %q", name, above, row.want)
		}
	}
}

func plannedChange(t *testing.T) (fix.Change, func() error, string) {
	t.Helper()
	outcome := analysistest.Run(t, `
-- machine --
link /home/u/.bashrc dotfiles/rc
-- home/u/dotfiles/rc --
export A = 1 # want "space"
-- check --
/home/u/.bashrc
`, analyzers.All...)
	change, m := outcome.Plan.Changes[0], outcome.Checker.Machine
	return change, func() error { return change.Write(m) }, m.HostPath("/home/u")
}

func TestWriteKeepsModeAndLinks(t *testing.T) {
	change, write, home := plannedChange(t)
	attributes := unix.Setxattr(home+"/dotfiles/rc", "user.mark", []byte("x"), 0) == nil
	if err := errors.Join(os.Chmod(home+"/dotfiles/rc", 0o640), write()); err != nil {
		t.Fatal(err)
	}
	text, _ := os.ReadFile(home + "/.bashrc")
	info, _ := os.Stat(home + "/.bashrc")
	link, _ := os.Readlink(home + "/.bashrc")
	names, _ := os.ReadDir(home + "/dotfiles")
	if string(text) != change.New || !strings.HasPrefix(change.New, "export A=1 ") || info.Mode() != 0o640 || link != "dotfiles/rc" || len(names) != 1 {
		t.Errorf("got %q, mode %v, link %q, files %v", text, info.Mode(), link, names)
	}
	if _, err := unix.Getxattr(home+"/dotfiles/rc", "user.mark", nil); attributes && err != nil {
		t.Errorf("the extended attribute is lost: %v", err)
	}
}

func TestWriteLeavesAHardLink(t *testing.T) {
	change, write, home := plannedChange(t)
	err := errors.Join(os.Link(home+"/dotfiles/rc", home+"/other"), write())
	if text, _ := os.ReadFile(home + "/.bashrc"); err == nil || !strings.Contains(err.Error(), "hard links") || string(text) != change.Old.Text {
		t.Errorf("got %v, %q", err, text)
	}
}

func TestWriteLeavesAFileThatChanged(t *testing.T) {
	_, write, home := plannedChange(t)
	testenv.WriteFile(t, home+"/dotfiles/rc", "newer work\n")
	err := write()
	text, _ := os.ReadFile(home + "/.bashrc")
	if names, _ := os.ReadDir(home + "/dotfiles"); !errors.Is(err, patch.ErrChanged) || string(text) != "newer work\n" || len(names) != 1 {
		t.Errorf("got %v, %q, files %v", err, text, names)
	}
}

// TestClassOfEachFix checks the best fix of each script in testdata/classes.txt against its name.
func TestClassOfEachFix(t *testing.T) {
	archive, err := txtar.ParseFile("testdata/classes.txt")
	if err != nil {
		t.Fatal(err)
	}
	checker := analysistest.NewChecker(t, string(txtar.Format(archive)), analyzers.All...)
	var results []*check.Result
	for _, file := range archive.Files {
		if entry, ok := check.EntryFor(checker.Machine.View(), "/"+file.Name); ok {
			entry.Named = true
			results = append(results, checker.Check(checker.Machine.View(), entry))
		}
	}
	got := map[string]string{}
	for _, finding := range check.Merge(results) {
		if !finding.Severity.IsProblem() {
			continue
		}
		switch fixes := new(fix.Prover).Proved(finding); {
		case len(fixes) == 0:
			got[finding.Span.Path()] = "none"
		case fixes[0].Safe:
			got[finding.Span.Path()] = "safe"
		default:
			got[finding.Span.Path()] = "asked"
		}
	}
	for _, result := range results {
		want, _, _ := strings.Cut(path.Base(result.Path), "-")
		if want == "sound" {
			want = ""
		}
		if got[result.Path] != want {
			t.Errorf("%s: the best fix is %q", result.Path, got[result.Path])
		}
	}
}
