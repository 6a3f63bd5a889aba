package rpath_test

import (
	"strings"
	"testing"

	"ldlens/internal/analysis"
	"ldlens/internal/diagnose/rpath"
	"ldlens/internal/object"
	"ldlens/internal/platform"
)

func TestJudge(t *testing.T) {
	for system, entries := range map[platform.OS]map[string]string{
		platform.Linux: {
			"$ORIGIN": "", "${ORIGIN}/../lib": "", "/opt/$LIB": "", "/opt/ORIGIN": "",
			"RIGIN": "mangled-origin $ORIGIN", "/../lib": "mangled-origin $ORIGIN/../lib", "$$ORIGIN/a": "mangled-origin $ORIGIN/a",
			"$(ORIGIN)/a": "mangled-origin $ORIGIN/a", "XORIGIN/a": "mangled-origin $ORIGIN/a", `"$ORIGIN/a"`: "mangled-origin $ORIGIN/a",
			"@executable_path/a": "foreign-rpath-token $ORIGIN/a", "/a;RIGIN": "joined-rpaths /a $ORIGIN",
			"": "empty-rpath", ".": "relative-rpath $ORIGIN", "./origin/": "relative-rpath $ORIGIN/origin", "$HOME/lib": "relative-rpath",
		},
		platform.MacOS: {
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

func TestPutBefore(t *testing.T) {
	for _, row := range []struct {
		old, entry, want string
		class            analysis.Class
	}{
		{"/a:/b:/c:/d", "/c", "/c:/a:/b:/d", analysis.Reorder},
		{"/z:/a:/b", "/new", "/z:/new:/a:/b", analysis.Choice},
		{"/a:XXX::", "/new", "/new:XXX:::/a", analysis.Choice},
	} {
		file := &object.File{Format: object.ELF, Rpaths: strings.Split(row.old, ":")}
		fix := rpath.PutBefore(file, row.entry, "/a")
		if got := strings.Join(file.Patched(fix.Patches[0]).Rpaths, ":"); got != row.want || fix.Class != row.class {
			t.Errorf("%s: got %s, class %d", row.old, got, fix.Class)
		}
	}
}

func FuzzJudge(f *testing.F) {
	for _, seed := range []string{"", "RIGIN/a", "/a:b;", `'\$ORIGIN'`, "@loader_path"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, entry string) {
		flaw, _ := rpath.Judge(entry, platform.MacOS)
		for _, repair := range flaw.Repair {
			if again, _ := rpath.Judge(repair, platform.MacOS); again.Repair != nil {
				t.Errorf("%q is repaired to %q, and that to %q", entry, repair, again.Repair)
			}
		}
	})
}
