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
	EachCase(t, "testdata/*.txtar", func(t *testing.T, archive string) { Run(t, archive, analyzers...) })
}

// EachCase runs a test on each case of the archives that match a pattern.
func EachCase(t *testing.T, pattern string, test func(t *testing.T, archive string)) {
	t.Helper()
	names, err := filepath.Glob(pattern)
	if len(names) == 0 {
		t.Fatalf("no archives match %s: %v", pattern, err)
	}
	for _, name := range names {
		t.Run(strings.TrimSuffix(filepath.Base(name), ".txtar"), func(t *testing.T) {
			archive, err := os.ReadFile(name)
			if err != nil {
				t.Fatal(err)
			}
			runCases(t, string(archive), test)
		})
	}
}

func runCases(t *testing.T, archive string, test func(*testing.T, string)) {
	parts := strings.Split("\n"+archive, "\n-- case ")
	if len(parts) == 1 {
		test(t, archive)
		return
	}
	shared := ""
	if _, files, found := strings.Cut(parts[0], "\n-- "); found {
		shared = "-- " + files
	}
	for _, part := range parts[1:] {
		name, own, _ := strings.Cut(part, " --\n")
		t.Run(name, func(t *testing.T) { test(t, strings.TrimRight(own, "\n")+"\n"+shared) })
	}
}
