//go:build linux

package accuracy

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"ldlens/internal/platform"
	"ldlens/internal/report"
	"ldlens/internal/testenv"
	"ldlens/internal/workspace"
)

// A corpus is real software for one target.
type corpus struct {
	name, system string
	arch         platform.Arch // "" for this computer's
	folders      []string
	// pinned means that the tests' set-up installs it, so that all that is wrong with it is known.
	pinned bool
}

func corpora(t *testing.T) (all []corpus) {
	if *more != "" {
		all = append(all, corpus{name: "more", system: "linux", folders: filepath.SplitList(*more)})
	}
	if *only {
		return all
	}
	system := []string{"/usr/bin", "/etc"}
	if *full {
		system[0] = "/usr"
	}
	return append(all,
		corpus{"system", "linux", "", system, false},
		corpus{"conda and CUDA", "linux", "", []string{testenv.Tree(t, "py"), testenv.Tree(t, "cuda")}, true},
		corpus{"Intel Mac", "macos@14.5", platform.AMD64, []string{testenv.Tree(t, "mac-x64")}, true},
		corpus{"Apple silicon", "macos@14.5", platform.ARM64, []string{testenv.Tree(t, "mac-arm64"), testenv.Tree(t, "sharp")}, true},
	)
}

func (c corpus) flags() []string { return []string{"--os", c.system, "--arch", string(c.arch)} }

// files returns the entry points that a check of the corpus finds.
func (c corpus) files(t *testing.T) (texts, binaries []string) {
	system, version, err := platform.ParseOS(c.system)
	must(t, err)
	w, err := workspace.New(workspace.Options{OS: system, Version: version, Arch: c.arch}, c.folders...)
	must(t, err)
	found, err := w.Check(t.Context())
	must(t, err)
	for _, target := range found.Targets {
		for _, result := range target.Results {
			if result.Entry.Format == nil {
				binaries = append(binaries, result.Path)
			} else {
				texts = append(texts, result.Path)
			}
		}
	}
	slices.Sort(texts)
	slices.Sort(binaries)
	return texts, binaries
}

// complaints returns what glibc's loader says against a binary, behind a wrapper that may be nil.
func complaints(t *testing.T, wrapper []string, file string) (lines []string) {
	o := run(t, command(t, append(slices.Clip(wrapper), testenv.Tool(t, "ldd"), "-r", file)...))
	for line := range strings.Lines(o.stdout + o.stderr) {
		if strings.Contains(line, "not found") || strings.Contains(line, "undefined symbol") || strings.Contains(line, "Inconsistency") {
			lines = append(lines, line)
		}
	}
	return lines
}

// confirmed reports whether the real loader agrees with a finding on a binary. The tests of
// package object hold stale signatures against an independent hash of the pages.
func confirmed(t *testing.T, c corpus, d report.Diagnostic) bool {
	if c.system != "linux" {
		return c.arch == platform.ARM64 && strings.Contains(d.Message, "changed after it was signed")
	}
	return d.Line == 0 && complaints(t, nil, d.File) != nil
}

func TestRealSoftwareIsQuiet(t *testing.T) {
	for _, c := range corpora(t) {
		t.Run(c.name, func(t *testing.T) {
			texts, binaries := c.files(t)
			found, _ := check(t, nil, append(c.flags(), c.folders...)...)
			found = slices.DeleteFunc(found, func(d report.Diagnostic) bool { return !isProblem(d) })
			doubtful := map[string]bool{}
			for _, d := range found {
				verdict := "confirmed"
				if !confirmed(t, c, d) {
					verdict, doubtful[d.File] = "unconfirmed", true
					if c.pinned || d.Line == 0 && d.Severity == "error" {
						t.Fail()
					}
				}
				t.Logf("%s: %s:%d: %s: %s", verdict, d.File, d.Line, d.Severity, d.Message)
			}
			t.Logf("%d texts and %d binaries: %d errors and warnings, unconfirmed in %d files", len(texts), len(binaries), len(found), len(doubtful))
			if files := len(texts) + len(binaries); files == 0 || len(doubtful)*200 >= files && !*only {
				t.Error("that is not under 1 file in 200")
			}
			if diff := run(t, command(t, slices.Concat([]string{program, "fix", "--diff"}, c.flags(), c.folders)...)).stdout; diff != "" {
				t.Errorf("fix would change installed software:\n%s", diff)
			}
		})
	}
}
