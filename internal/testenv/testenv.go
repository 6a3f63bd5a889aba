// Package testenv finds the outside tools and real installations that tests use as oracles.
//
// A test skips when what it needs is absent, except in CI, where it fails.
package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Missing skips the test for want of something, or fails it when CI=true.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("%s is not installed", what)
	}
	t.Skipf("%s is not installed", what)
}

// Tool returns the path of a program on PATH.
func Tool(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, name)
	}
	return path
}

// Files demands that each pattern matches something that is installed.
func Files(t testing.TB, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if found, _ := filepath.Glob(pattern); found == nil {
			Missing(t, pattern)
		}
	}
}

// Tree returns the real path of a folder that .ci/run installs under $LDLENS_TEST_TREES.
func Tree(t testing.TB, name string) string {
	t.Helper()
	trees := os.Getenv("LDLENS_TEST_TREES")
	path, err := filepath.EvalSymlinks(filepath.Join(trees, name))
	if trees == "" || err != nil {
		Missing(t, "$LDLENS_TEST_TREES/"+name)
	}
	return path
}

// Run runs a tool in a folder and returns its output. The test fails if the tool does.
func Run(t testing.TB, folder, tool string, args ...string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), Tool(t, tool), args...)
	command.Dir = folder
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", command, err, output)
	}
	return string(output)
}

// WriteFile writes a file and the folders above it. Text that starts with #! is made executable.
func WriteFile(t testing.TB, path, text string) {
	t.Helper()
	mode := os.FileMode(0o644)
	if len(text) >= 2 && text[:2] == "#!" {
		mode = 0o755
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), mode); err != nil {
		t.Fatal(err)
	}
}
