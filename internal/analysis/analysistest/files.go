package analysistest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"ldlens/internal/analysis"
)

// Files runs each archive in the package's testdata folder as a test of its own.
//
// Lines of the form "-- case NAME --" cut an archive into several tests. Each has
// its own files first, and then those that stand before the first such line.
func Files(t *testing.T, analyzers ...*analysis.Analyzer) {
	t.Helper()
	names, err := filepath.Glob("testdata/*.txtar")
	if len(names) == 0 {
		t.Fatalf("no archives in testdata: %v", err)
	}
	for _, name := range names {
		t.Run(strings.TrimSuffix(filepath.Base(name), ".txtar"), func(t *testing.T) {
			archive, err := os.ReadFile(name)
			if err != nil {
				t.Fatal(err)
			}
			runCases(t, string(archive), analyzers)
		})
	}
}

func runCases(t *testing.T, archive string, analyzers []*analysis.Analyzer) {
	parts := strings.Split("\n"+archive, "\n-- case ")
	if len(parts) == 1 {
		Run(t, archive, analyzers...)
		return
	}
	shared := ""
	if _, files, found := strings.Cut(parts[0], "\n-- "); found {
		shared = "-- " + files
	}
	for _, part := range parts[1:] {
		name, own, _ := strings.Cut(part, " --\n")
		t.Run(name, func(t *testing.T) { Run(t, strings.TrimRight(own, "\n")+"\n"+shared, analyzers...) })
	}
}
