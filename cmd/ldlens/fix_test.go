package main

import (
	"io"
	"os"
	"strings"
	"testing"
)

func TestFix(t *testing.T) {
	enter(t, shadowed)
	before := read(t, "app/run.sh")
	expect(t, "fix --root . --diff app", problemsFound, "app/run.sh is only described", "=/opt/new:/opt/old ./plot\n", "!hunter2")
	expect(t, "fix --root . app absent", couldNotRun, "cannot read absent")
	if read(t, "app/run.sh") != before {
		t.Fatal("a diff or a mistyped command changed the script")
	}
	expect(t, "fix --root . app", clean, "fixed app/run.sh:2:", "no problems", "!hunter2")
	if got := read(t, "app/run.sh"); got != strings.Replace(before, "/opt/old:/opt/new", "/opt/new:/opt/old", 1) {
		t.Errorf("the script became %q", got)
	}
	expect(t, "fix --root . app", clean, "!fixed")
}

func TestFixKeepsStandardOutputForJSON(t *testing.T) {
	enter(t, shadowed)
	if left := expect(t, "fix --root . --format json app", clean, "fixed app/run.sh").diagnostics(t); len(left) > 0 {
		t.Errorf("left: %v", left)
	}
}

func TestFixLeavesAReadOnlyScript(t *testing.T) {
	enter(t, shadowed)
	if err := os.Chmod("app/run.sh", 0o555); err != nil {
		t.Fatal(err)
	}
	expect(t, "fix --root . app", couldNotRun, "read-only", "plot will fail", "!fixed")
}

func TestFixChangesOnlyTheUsersOwnFiles(t *testing.T) {
	const mistake = "export A = 1\n"
	own := map[string]bool{
		"p/env.conf": true, "p/vendor/env.sh": false, "q/env.sh": false, "q/linked.sh": false, "etc/profile.d/a.sh": false,
		"p/node_modules/x/env.sh": false, "p/.venv/bin/env.sh": false, "p/conda/etc/env.sh": false, "p/.venv/named.sh": true,
	}
	archive, script := "-- machine --\nlink /p/linked.sh /q/linked.sh\n-- p/.venv/pyvenv.cfg --\n-- p/conda/conda-meta/history --\n", "-- p/run.sh --\n"
	for name := range own {
		archive, script = archive+"-- "+name+" --\n"+mistake, script+". /"+name+"\n"
	}
	enter(t, archive+script)
	ldlens(t, strings.Repeat("y\n", 20), "fix --ask --root . --exclude vendor p p/.venv/named.sh").must(t, problemsFound, "7 errors", "option: Remove the space", "!mends", "!offers")
	for name, edited := range own {
		if (read(t, name) != mistake) != edited {
			t.Errorf("%s: edited should be %v", name, edited)
		}
	}
}

func TestAsk(t *testing.T) {
	const first, second, third = "export LD_LIBARY_PATH=/opt/geo/lib\n", "export LD_PRELAOD=/opt/geo/lib/libgeo.so\n", "export A = 1\n"
	for answers, want := range map[string]string{
		"":          first + second + "export A=1\n",
		"n\nY\r\n":  first + "export LD_PRELOAD=/opt/geo/lib/libgeo.so\nexport A=1\n",
		"yes\n":     "export LD_LIBRARY_PATH=/opt/geo/lib\n" + second + "export A=1\n",
		"\nmaybe\n": first + second + "export A=1\n",
	} {
		enter(t, "-- machine --\nlib /opt/geo/lib/libgeo.so\n-- p/env.sh --\n"+first+second+third)
		ldlens(t, answers, "fix --ask --root . p/env.sh").must(t, problemsFound, "nothing reads LD_LIBARY_PATH", "+export LD_LIBRARY_PATH=", "Change it to LD_LIBRARY_PATH? [y/N]")
		if got := read(t, "p/env.sh"); got != want {
			t.Errorf("the answers %q give:\n%s", answers, got)
		}
	}
	expect(t, "fix --ask --diff", couldNotRun, "ask")
}

func TestAskGoesOnToWhatAFixBringsToLight(t *testing.T) {
	enter(t, "-- machine --\nlib /opt/geo/lib64/libgeo.so\n-- p/env.sh --\nexport LD_LIBARY_PATH=/opt/geo/lib\n")
	ldlens(t, "y\ny\n", "fix --ask --root . p/env.sh").must(t, clean, "no problems")
	if got := read(t, "p/env.sh"); got != "export LD_LIBRARY_PATH=/opt/geo/lib64\n" {
		t.Errorf("got %q", got)
	}
}

func TestDiffNamesTheRealFileAndMasksOnlySecrets(t *testing.T) {
	enter(t, "-- machine --\nlink /p/link.sh real.txt\n-- p/real.txt --\nexport KEY_FILE = /a\n-- p/.env --\nLD_LIBRARY_PATH=\u00a0/usr/lib\n")
	expect(t, "fix --root . --diff p/link.sh p/.env", problemsFound, "--- p/real.txt\n", "\n+export KEY_FILE=/a\n", "\n+LD_LIBRARY_PATH=/usr/lib\n")
	expect(t, "fix --root . --exclude [ p", couldNotRun, "not a pattern")
	if status := (&app{stdout: io.Discard, stderr: io.Discard}).run(t.Context(), []string{"fix", ""}); status != couldNotRun {
		t.Errorf("an empty path gave status %d", status)
	}
}

const brokenRpaths = `
-- machine --
macos 14.5 x86_64
lib /app/lib/libgeo.dylib id=@rpath/libgeo.dylib
exe /app/bin/roomy needs=@rpath/libgeo.dylib
exe /app/bin/signed needs=@rpath/libgeo.dylib sign=identity
`

func TestFixBinaries(t *testing.T) {
	enter(t, brokenRpaths)
	roomy, signed := read(t, "app/bin/roomy"), read(t, "app/bin/signed")
	expect(t, "fix --root . --arch x86_64 --binaries app/bin/roomy", problemsFound, `"ldlens fix --binaries --ask" offers 1`, "!fixed")
	ldlens(t, "y\n", "fix --root . --arch x86_64 --ask app/bin/roomy").must(t, problemsFound, "![y/N]")
	ldlens(t, "n\n", "fix --root . --arch x86_64 --ask --binaries app/bin/roomy").must(t, problemsFound, "# install_name_tool -add_rpath")
	if read(t, "app/bin/roomy") != roomy {
		t.Fatal("the binary was changed without a yes")
	}
	ldlens(t, "y\n", "fix --root . --arch x86_64 --ask --binaries app/bin/roomy").must(t, clean, "fixed app/bin/roomy: ", "To put the original back", "no problems")
	ldlens(t, "y\ny\n", "fix --root . --arch x86_64 --ask --binaries app/bin/signed").must(t, problemsFound, "not changed ", "install_name_tool -add_rpath", "codesign", "!fixed")
	if read(t, "app/bin/signed") != signed {
		t.Error("a refused binary was changed")
	}
}

func TestFixLeavesOtherLanguagesAlone(t *testing.T) {
	const text = "PATH = 2\n"
	enter(t, "-- a.py --\n"+text+"-- notes --\n"+text)
	expect(t, "fix --root . a.py notes", clean, "not checked: notes", "!fixed")
	if read(t, "a.py") != text || read(t, "notes") != text {
		t.Error("a file that is no script was changed")
	}
}
