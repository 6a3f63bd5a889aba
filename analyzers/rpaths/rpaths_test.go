package rpaths_test

import (
	"os"
	"testing"

	"ldlens/analyzers/rpaths"
	"ldlens/internal/analysis/analysistest"
)

// TestArchives counts the findings too, since an archive does not fail on a remark that it does not want.
func TestArchives(t *testing.T) {
	for name, want := range map[string]int{"named": 6, "scanned": 1, "padding": 1, "shipped": 3} {
		t.Run(name, func(t *testing.T) {
			archive, err := os.ReadFile("testdata/" + name + ".txtar")
			if err != nil {
				t.Fatal(err)
			}
			if got := analysistest.Run(t, string(archive), rpaths.Analyzer).Findings; len(got) != want {
				t.Errorf("%d findings, want %d", len(got), want)
			}
		})
	}
}
