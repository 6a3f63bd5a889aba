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
	expect(t, "fix --root . --diff app", problemsFound, "--- app/run.sh\n", "=/opt/new:/opt/old ./plot\n", "!hunter2")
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

func TestFixKeepsToWhatItWasAskedAbout(t *testing.T) {
	const mistake = "export A = 1\n"
	sourced := map[string]bool{"p/env.conf": true, "p/vendor/env.sh": false, "p/.bashrc": false, "q/env.sh": false, "etc/profile.d/a.sh": false}
	archive, script := "", "-- p/run.sh --\n"
	for name := range sourced {
		archive, script = archive+"-- "+name+" --\n"+mistake, script+". /"+name+"\n"
	}
	enter(t, archive+script)
	expect(t, "fix --root . --exclude vendor p/run.sh", problemsFound, "4 errors", "option: Remove the space", "!mends")
	for name, edited := range sourced {
		if (read(t, name) != mistake) != edited {
			t.Errorf("%s: edited should be %v", name, edited)
		}
	}
}

func TestDiffNamesTheRealFileAndMasksOnlySecrets(t *testing.T) {
	enter(t, "-- machine --\nlink /p/link.sh real.txt\n-- p/real.txt --\nexport KEY_FILE = /a\n-- p/.env --\nLD_LIBARY_PATH=/usr/lib\n")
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
	expect(t, "fix --root . --arch x86_64 app/bin/roomy", problemsFound, `"ldlens fix --binaries" mends 1`, "!fixed")
	expect(t, "fix --root . --arch x86_64 --binaries --diff app/bin/roomy", problemsFound, "# install_name_tool -add_rpath")
	if read(t, "app/bin/roomy") != roomy {
		t.Fatal("the binary was changed without being asked")
	}
	expect(t, "fix --root . --arch x86_64 --binaries app/bin/roomy", clean, "fixed app/bin/roomy: ", "no problems")
	expect(t, "fix --root . --arch x86_64 --binaries app/bin/signed", problemsFound, "not changed ", "install_name_tool -add_rpath", "codesign", "!fixed")
	if read(t, "app/bin/signed") != signed {
		t.Error("a refused binary was changed")
	}
}

func TestFixLeavesOtherLanguagesAlone(t *testing.T) {
	const text = "PATH = 2\n"
	enter(t, "-- a.py --\n"+text+"-- notes --\n"+text)
	expect(t, "fix --root . a.py notes", clean, "Nothing was checked")
	if read(t, "a.py") != text || read(t, "notes") != text {
		t.Error("a file that is no script was changed")
	}
}
