package e2e

import (
	"debug/buildinfo"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"ldlens/internal/testenv"
)

const (
	version     = "1.2.3"
	releaseName = "ldlens-" + version + "-" + runtime.GOOS + "-" + runtime.GOARCH
)

// checkout returns the root of the checkout. It also looks at every file, so that go test's cache sees a change to any.
func checkout(t *testing.T) string {
	t.Helper()
	root, err := filepath.Abs("..")
	must(t, err)
	must(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && slices.Contains([]string{".git", "node_modules", "dist"}, entry.Name()) {
			return fs.SkipDir
		}
		_, _ = os.Lstat(path)
		return err
	}))
	return root
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// release runs the release script for this platform, and returns the folder of its output.
func release(t *testing.T, flags ...string) string {
	t.Helper()
	out := t.TempDir()
	args := slices.Concat([]string{"scripts/release", "--out", out}, flags, []string{version, runtime.GOOS + "/" + runtime.GOARCH})
	testenv.Run(t, checkout(t), "bash", args...)
	return out
}

// unpackRelease returns the folder of an unpacked release archive.
func unpackRelease(t *testing.T) string {
	t.Helper()
	out := release(t, "--no-vsix")
	testenv.Run(t, out, "tar", "-xzf", releaseName+".tar.gz")
	return filepath.Join(out, releaseName)
}

// project returns a copy of the macOS example, under a name with a space and an accent.
func project(t *testing.T) string {
	t.Helper()
	scratch, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	folder := filepath.Join(scratch, "café project")
	must(t, os.CopyFS(folder, os.DirFS("../examples/macos")))
	return folder
}

// doesItsMainJob finds and mends the example's faults with a program that has only an empty home folder to lean on.
func doesItsMainJob(t *testing.T, program string) {
	t.Helper()
	folder, home := project(t), t.TempDir()
	for _, step := range []struct {
		args, says string
		status     int
	}{
		{"check", "solver/run.sh:5:26: error: ", 1},
		{"fix --binaries --ask", "fixed solver/bin/report", 0},
		{"check", " in 9 files checked", 0},
		{"tree solver/bin/report", "/lib/libtable.dylib [rpath @loader_path/../lib]", 0},
	} {
		command := exec.CommandContext(t.Context(), program, strings.Fields(step.args)...)
		command.Dir, command.Env, command.Stdin = folder, []string{"HOME=" + home}, strings.NewReader("y\n")
		output, err := command.CombinedOutput()
		if command.ProcessState.ExitCode() != step.status || !strings.Contains(string(output), step.says) {
			t.Fatalf("ldlens %s: %v, want status %d and %q in:\n%s", step.args, err, step.status, step.says, output)
		}
	}
}

func TestReleaseArchive(t *testing.T) {
	folder := unpackRelease(t)
	program := filepath.Join(folder, "ldlens")
	doesItsMainJob(t, program)
	if got := testenv.Run(t, folder, program, "--version"); got != "ldlens version "+version+"\n" {
		t.Errorf("--version prints %q", got)
	}
	info, err := buildinfo.ReadFile(program)
	must(t, err)
	if settings := fmt.Sprint(info.Settings); !strings.Contains(settings, "{CGO_ENABLED 0}") {
		t.Errorf("built with %s", settings)
	}
}

func TestInstallFromClone(t *testing.T) {
	root, scratch := checkout(t), t.TempDir()
	// The clone is of the working tree as it would be committed, so that a file which git ignores is missed.
	git := []string{"--git-dir", filepath.Join(scratch, "origin"), "--work-tree", root, "-c", "user.name=test", "-c", "user.email=test@localhost"}
	testenv.Run(t, scratch, "git", "init", "-q", "--bare", "origin")
	testenv.Run(t, root, "git", append(git, "add", "-A")...)
	testenv.Run(t, root, "git", append(git, "commit", "-qm", "test", "--no-gpg-sign", "--no-verify")...)
	testenv.Run(t, scratch, "git", "clone", "-q", "origin", "clone")
	t.Setenv("GOBIN", filepath.Join(scratch, "bin"))
	t.Setenv("CGO_ENABLED", "0") // with -trimpath, this shares the release's compiled packages
	testenv.Run(t, filepath.Join(scratch, "clone"), "go", "install", "-trimpath", "./cmd/ldlens")
	must(t, os.RemoveAll(filepath.Join(scratch, "clone")))
	doesItsMainJob(t, filepath.Join(scratch, "bin", "ldlens"))
}
