package libraries_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"ldlens/analyzers/libraries"
	"ldlens/analyzers/rpaths"
	"ldlens/internal/analysis/analysistest"
)

// TestArchives runs each archive below testdata. One that has no fixed/ files lists, under
// "fixes", the titles of the fixes that are made. They must leave no problem behind.
func TestArchives(t *testing.T) {
	names, err := filepath.Glob("testdata/*/*.txtar")
	if len(names) == 0 {
		t.Fatalf("no archives in testdata: %v", err)
	}
	for _, name := range names {
		t.Run(strings.TrimSuffix(strings.TrimPrefix(name, "testdata/"), ".txtar"), func(t *testing.T) {
			t.Parallel()
			data, err := os.ReadFile(name)
			if err != nil {
				t.Fatal(err)
			}
			archive, want, showsFixed := string(data), "", false
			for _, file := range txtar.Parse(data).Files {
				showsFixed = showsFixed || strings.HasPrefix(file.Name, "fixed/")
				if file.Name == "fixes" {
					want = string(file.Data)
					archive += "-- empty --\n-- fixed/empty --\n" // a fixed file asks for the check after the fixes
				}
			}
			got := ""
			for _, step := range analysistest.Run(t, archive, libraries.Analyzer, rpaths.Analyzer).Plan.Steps {
				got += step.Fix.Title + "\n"
			}
			if !showsFixed && got != want {
				t.Errorf("fixes:\n%swant:\n%s", got, want)
			}
		})
	}
}
