package images_test

import (
	"strings"
	"testing"

	"ldlens/analyzers"
	"ldlens/internal/analysis/analysistest"
	"ldlens/internal/shown"
)

// Every rule runs, since others judge the same lines and only one finding may be left of each fault.
func TestFiles(t *testing.T) { analysistest.Files(t, analyzers.All...) }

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
