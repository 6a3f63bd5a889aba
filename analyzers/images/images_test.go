package images_test

import (
	"strings"
	"testing"

	"ldlens/analyzers"
	"ldlens/internal/analysis/analysistest"
	"ldlens/internal/check"
	"ldlens/internal/shown"
)

// Every rule runs, since others judge the same lines and only one finding may be left of each fault.
func TestFiles(t *testing.T) { analysistest.Files(t, analyzers.All...) }

func TestWhatIsPassedOverIsListed(t *testing.T) {
	for file, want := range map[string]string{
		"Dockerfile --\n# escape=`\nFROM debian":                                                          "backtick",
		"Dockerfile --\nFROM mcr.microsoft.com/windows/nanoserver\nRUN dir":                               "for Windows",
		"Dockerfile --\nFROM debian\nRUN {{ install }}":                                                   "rewrite this line",
		".github/workflows/a.yml --\njobs: {a: {runs-on: windows-2022, steps: [run: dir]}}":               "on Windows",
		".github/workflows/a.yml --\njobs: {a: {runs-on: ubuntu-24.04, steps: [{run: ls, shell: pwsh}]}}": "sh's family",
	} {
		checker := analysistest.NewChecker(t, "-- p/"+file+"\n", analyzers.All...)
		name, _, _ := strings.Cut(file, " ")
		entry, _ := check.EntryFor(checker.Machine.View(), "/p/"+name)
		if listed := checker.Check(checker.Machine.View(), entry).Unjudged; len(listed) != 1 || !strings.Contains(listed[0].Why, want) {
			t.Errorf("%q lists %v; want %q", file, listed, want)
		}
	}
}

func TestAWordForTheRunnersFileIsNotShown(t *testing.T) {
	outcome := analysistest.Run(t, `
-- p/.github/workflows/ci.yml --
jobs:
  test:
    runs-on: ubuntu-24.04
    steps:
      - run: echo swordfish >> $GITHUB_ENV # want "NAME=VALUE"
      - run: echo swordfish >> GITHUB_ENV # want "missing-dollar"
      - run: echo WORD=swordfish >> $GITHUB_PATH # want "bare folder"
`, analyzers.All...)
	for _, finding := range outcome.Findings {
		excerpt := shown.Fault(finding.Span, finding.Message)
		if text := finding.Message + excerpt.Before + excerpt.Marked + excerpt.After; strings.Contains(text, "swordfish") {
			t.Errorf("it is shown in %q", text)
		}
	}
}
