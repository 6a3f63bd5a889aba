package accuracy

import (
	"archive/zip"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"ldlens/analyzers"
	"ldlens/internal/target"
	"ldlens/internal/testenv"
	"ldlens/internal/workspace"
)

// copiesOf puts each of some real files in a folder of its own, away from the libraries that it came with.
func copiesOf(t *testing.T, patterns ...string) (copies []string) {
	t.Helper()
	folder := t.TempDir()
	for _, pattern := range patterns {
		names, _ := filepath.Glob(pattern) // the patterns are well formed
		for _, name := range names {
			data, err := os.ReadFile(name)
			if err == nil && strings.HasPrefix(string(data), "\x7fELF") {
				copies = append(copies, fmt.Sprintf("%s/%d/%s", folder, len(copies), filepath.Base(name)))
				testenv.WriteFile(t, copies[len(copies)-1], string(data))
			}
		}
	}
	if len(copies) < len(patterns) {
		t.Fatalf("only %d binaries match %q", len(copies), patterns)
	}
	return copies
}

// failing returns the files in which a check finds a problem.
func failing(t *testing.T, options workspace.Options, files []string) map[string]bool {
	t.Helper()
	options.Analyzers = analyzers.All
	w, err := workspace.New(options, files...)
	if err != nil {
		t.Fatal(err)
	}
	report, err := w.Check(context.Background())
	if err != nil {
		t.Fatal(err)
	}
	failed := map[string]bool{}
	for _, finding := range report.Findings {
		failed[finding.Span.Path()] = failed[finding.Span.Path()] || finding.Severity.IsProblem()
	}
	return failed
}

func on(t *testing.T, name string) workspace.Options {
	t.Helper()
	targets, err := target.ParseAll([]string{name})
	if err != nil {
		t.Fatal(err)
	}
	return workspace.Options{Targets: targets, TargetsOnly: true}
}

// These need only the C library, in versions from 2.2.5 up.
func plainBinaries(t *testing.T) []string {
	t.Helper()
	python := testenv.Tree(t, "py")
	return copiesOf(t, "/usr/bin/[c-e]??", "/usr/bin/sha*sum", python+"/lib/lib[bez]*.so.?", "/usr/lib/*/gconv/UTF-*.so",
		"/usr/lib/*/libattr.so.1", "/usr/lib/*/liblzma.so.5", "/usr/lib/*/libz.so.1", "/usr/lib/*/libcap-ng.so.0")
}

func TestTargetsAgreeWithRealLoaders(t *testing.T) {
	files := plainBinaries(t)
	compilers := t.TempDir()
	for _, name := range []string{"libgcc_s.so.1", "libstdc++.so.6"} {
		if err := os.Symlink(testenv.Tree(t, "py")+"/lib/"+name, compilers+"/"+name); err != nil {
			t.Fatal(err)
		}
	}
	// A library that the loader takes from this machine's own folders would be missing on a clean one.
	refusal := regexp.MustCompile(`not found|error while|=> /(usr/)?lib`)
	for _, release := range []string{"2.17", "2.28", "2.34"} {
		libraries := testenv.Tree(t, "sysroot-"+release) + "/x86_64-conda-linux-gnu/sysroot/lib64"
		failed, refused := failing(t, on(t, "glibc@"+release), files), 0
		for _, file := range files {
			said, _ := exec.Command(libraries+"/ld-linux-x86-64.so.2", "--inhibit-cache", "--library-path", libraries+":"+compilers, "--list", file).CombinedOutput()
			fails := refusal.Match(regexp.MustCompile(`.*ld-linux-x86-64.so.2 \(.*`).ReplaceAll(said, nil))
			if fails {
				refused++
			}
			if fails != failed[file] {
				t.Errorf("glibc %s: ldlens says that %s fails: %v; the loader says:\n%s", release, file, failed[file], said)
			}
		}
		if refused == len(files) || refused == 0 && release != "2.34" {
			t.Errorf("glibc %s refuses %d of %d files, which tells nothing", release, refused, len(files))
		}
	}
}

func TestRowsAgreeWithRealRoots(t *testing.T) {
	files := append(plainBinaries(t), copiesOf(t, "/usr/bin/gdb", "/usr/bin/g++", testenv.Tree(t, "debian-11")+"/usr/bin/tput", testenv.Tree(t, "debian-13")+"/usr/bin/[d-g]???")...)
	for _, release := range []string{"11", "13"} {
		row := failing(t, on(t, "debian@"+release), files)
		root := failing(t, workspace.Options{Root: testenv.Tree(t, "debian-"+release)}, files)
		for _, file := range files {
			if row[file] != root[file] {
				t.Errorf("Debian %s: %s fails on the row: %v, and in the root: %v", release, file, row[file], root[file])
			}
		}
	}
}

// wheelOf packs one library as a wheel.
func wheelOf(t *testing.T, library string) string {
	t.Helper()
	data, err := os.ReadFile(library)
	if err != nil {
		t.Fatal(err)
	}
	var packed strings.Builder
	archive := zip.NewWriter(&packed)
	member := "geo/" + filepath.Base(library)
	for name, text := range map[string]string{
		member:                     string(data),
		"geo-1.0.dist-info/WHEEL":  "Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: py3-none-linux_x86_64\n",
		"geo-1.0.dist-info/RECORD": member + ",,\n",
	} {
		file, _ := archive.Create(name) // writing to memory cannot fail
		_, _ = file.Write([]byte(text))
	}
	_ = archive.Close()
	wheel := t.TempDir() + "/geo-1.0-py3-none-linux_x86_64.whl"
	testenv.WriteFile(t, wheel, packed.String())
	return wheel
}

func TestTagsAgreeWithAuditwheel(t *testing.T) {
	auditwheel, newer := testenv.Tree(t, "auditwheel")+"/bin/auditwheel", testenv.Tree(t, "debian-13")
	for _, library := range copiesOf(t, "/usr/lib/*/libz.so.1", "/usr/lib/*/liblzma.so.5", "/usr/lib/*/gconv/UTF-7.so", newer+"/usr/lib/*/libacl.so.1") {
		wheel := wheelOf(t, library)
		w, err := workspace.New(workspace.Options{}, wheel)
		if err != nil {
			t.Fatal(err)
		}
		found, err := w.Needs(wheel)
		if err != nil {
			t.Fatal(err)
		}
		tag := "linux_x86_64"
		if found.Tag != nil {
			tag = *found.Tag
		}
		said := strings.Join(strings.Fields(testenv.Run(t, ".", auditwheel, "show", wheel)), " ")
		if !strings.Contains(said, `following platform tag: "`+tag+`"`) {
			t.Errorf("%s gets %s, and auditwheel says: %s", library, tag, said)
		}
	}
}
