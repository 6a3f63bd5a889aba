package checkout_test

import (
	"path/filepath"
	"testing"

	"ldlens/internal/checkout"
	"ldlens/internal/machine"
	"ldlens/internal/testenv"
)

func TestCheckedInFilesAreThoseThatGitTracks(t *testing.T) {
	git := testenv.Tool(t, "git")
	top, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	tracked := map[string]bool{"a": true, "build/kept": true, "tools/with-a-long-name": true, "planned": true, "tools/fresh": false}
	for name := range tracked {
		testenv.WriteFile(t, filepath.Join(top, name), name)
	}
	testenv.Run(t, top, git, "init", "-q")
	testenv.Run(t, top, git, "add", "a", "build/kept", "tools/with-a-long-name")
	testenv.Run(t, top, git, "add", "--intent-to-add", "planned") // an entry with extended flags
	m, err := machine.New(machine.Options{})
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range tracked {
		if got := checkout.IsCheckedIn(m.View(), filepath.Join(top, name)); got != want {
			t.Errorf("%s: checked in is %v", name, got)
		}
	}
}
