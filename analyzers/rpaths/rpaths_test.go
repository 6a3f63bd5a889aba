package rpaths_test

import (
	"strings"
	"testing"

	"ldlens/analyzers/rpaths"
	"ldlens/internal/analysis/analysistest"
	"ldlens/internal/diagnose/rpath"
	"ldlens/internal/machine"
)

func TestJudge(t *testing.T) {
	for system, entries := range map[machine.OS]map[string]string{
		machine.Linux: {
			"$ORIGIN": "", "${ORIGIN}/../lib": "", "/opt/$LIB": "", "/opt/ORIGIN": "",
			"RIGIN": "mangled-origin $ORIGIN", "/../lib": "mangled-origin $ORIGIN/../lib", "$$ORIGIN/a": "mangled-origin $ORIGIN/a",
			"$(ORIGIN)/a": "mangled-origin $ORIGIN/a", "XORIGIN/a": "mangled-origin $ORIGIN/a", `"$ORIGIN/a"`: "mangled-origin $ORIGIN/a",
			"@executable_path/a": "foreign-rpath-token $ORIGIN/a", "/a;RIGIN": "joined-rpaths /a $ORIGIN",
			"": "empty-rpath", ".": "relative-rpath $ORIGIN", "./origin/": "relative-rpath $ORIGIN/origin", "$HOME/lib": "relative-rpath",
		},
		machine.MacOS: {
			"@loader_path": "", "@executable_path/../Frameworks": "", "$ORIGIN/a": "foreign-rpath-token @loader_path/a",
			"loader_path/a": "mangled-origin @loader_path/a", "/a::/b": "joined-rpaths /a /b",
		},
	} {
		for entry, want := range entries {
			flaw, flawed := rpath.Judge(entry, system)
			if got := strings.Join(append([]string{flaw.Rule}, flaw.Repair...), " "); got != want || flawed != (want != "") {
				t.Errorf("%s %q: got %q, want %q", system, entry, got, want)
			}
		}
	}
}

func TestHarmlessEntriesAreRemarks(t *testing.T) {
	outcome := analysistest.Run(t, `
-- machine --
exe /opt/p/a runpath=/gone,,,lib,RIGIN,/opt/p,/opt/p,$ORIGIN,/opt/$LIB
exe /opt/p/setuid runpath=lib mode=4755
exe /usr/bin/packaged runpath=/gone
-- check --
/opt/p/a
/opt/p/setuid
/usr/bin/packaged
-- want --
/opt/p/a hint "dead-rpath.*/gone"
/opt/p/a hint "empty-rpath"
/opt/p/a info "relative-rpath"
/opt/p/a info "mangled-origin"
/opt/p/a hint "duplicate-rpath"
/opt/p/setuid warning "relative-rpath.*setuid"
`, rpaths.Analyzer)
	if len(outcome.Findings) != 6 || len(outcome.Plan.Steps) != 1 {
		t.Errorf("%d findings, %d fixes", len(outcome.Findings), len(outcome.Plan.Steps))
	}
}

func TestWhatShips(t *testing.T) {
	outcome := analysistest.Run(t, `
-- machine --
macos 14.5 arm64
lib /Users/u/src/p/build/libx.dylib id=libx.dylib
exe /Users/u/src/p/build/in-place needs=@rpath/libx.dylib rpath=/Users/u/src/p/build,/usr/lib/swift
exe /Users/u/src/p/build/A.app/Contents/MacOS/A needs=/Users/u/src/p/build/libx.dylib
exe /opt/p/bin/by-rpath needs=@rpath/libx.dylib rpath=/Users/u/src/p/build
exe /opt/p/bin/by-name needs=/Users/u/src/p/build/libx.dylib
lib /opt/p/lib/libx.dylib
-- check --
/Users/u/src/p/build/libx.dylib
/Users/u/src/p/build/in-place
/Users/u/src/p/build/A.app/Contents/MacOS/A
/opt/p/bin/by-rpath
/opt/p/bin/by-name
-- want --
/Users/u/src/p/build/libx.dylib info "bare-install-name"
/opt/p/bin/by-rpath warning "build-folder"
/opt/p/bin/by-name warning "build-folder"
-- nothing --
-- fixed/nothing --
`, rpaths.Analyzer)
	if len(outcome.Findings) != 3 {
		t.Errorf("%d findings", len(outcome.Findings))
	}
}

func FuzzJudge(f *testing.F) {
	for _, seed := range []string{"", "RIGIN/a", "/a:b;", `'\$ORIGIN'`, "@loader_path"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, entry string) {
		flaw, _ := rpath.Judge(entry, machine.MacOS)
		for _, repair := range flaw.Repair {
			if again, _ := rpath.Judge(repair, machine.MacOS); again.Repair != nil {
				t.Errorf("%q is repaired to %q, and that to %q", entry, repair, again.Repair)
			}
		}
	})
}
