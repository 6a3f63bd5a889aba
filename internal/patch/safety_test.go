package patch

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"ldlens/internal/machine"
	"ldlens/internal/object"
	"ldlens/internal/testenv"
)

var programSources = map[string]string{
	"c.c":    `int f(void), puts(const char *); __thread int zero; int main(void) { puts("ran"); return f() + zero; }`,
	"c.cc":   `extern "C" int f(), puts(const char *); int main() { try { throw f(); } catch (int n) { puts("ran"); return n; } }`,
	"r.rs":   `#[link(name = "f")] extern "C" { fn f() -> i32; } fn main() { println!("ran"); std::process::exit(unsafe { f() }) }`,
	"go.mod": "module g\n",
	"g/g.go": "package main\n\n// #cgo LDFLAGS: -L${SRCDIR}/../lib -lf\n// int f(void);\nimport \"C\"\n\nfunc main() { C.f(); println(\"ran\") }\n",
}

// eachPatchelf runs a test with the patchelf on PATH, and with each that $LDLENS_TEST_TREES/patchelf-* holds.
func eachPatchelf(t *testing.T, test func(*testing.T)) {
	others, _ := filepath.Glob(os.Getenv("LDLENS_TEST_TREES") + "/patchelf-*/bin/patchelf")
	for _, tool := range append(others, testenv.Tool(t, "patchelf")) {
		t.Run(strings.TrimSpace(testenv.Run(t, "/", tool, "--version")), func(t *testing.T) {
			t.Setenv("PATH", filepath.Dir(tool)+":"+os.Getenv("PATH"))
			test(t)
		})
	}
}

func TestRepairedProgramsRun(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs ld.so")
	}
	folder, v := sources(t)
	for name, text := range programSources {
		testenv.WriteFile(t, folder+"/"+name, text)
	}
	testenv.Run(t, folder, "cc", "-shared", "-fPIC", "lib/f.c", "-o", "lib/libf.so")
	// Some releases of patchelf ruin the fragile ones. Those may be refused; the others must be repaired.
	for command, fragile := range map[string]bool{
		"cc -o built -pie -fPIE c.c -Llib -lf":                             false,
		"cc -o built -no-pie c.c -Llib -lf":                                false,
		"c++ -o built -pie -fPIE c.cc -Llib -lf":                           false,
		"c++ -o built -no-pie c.cc -Llib -lf":                              false,
		"rustc -o built -Llib r.rs":                                        false,
		"rustc -o built -Llib -Crelocation-model=static r.rs":              true,
		"go build -o built -ldflags=-linkmode=external ./g":                false,
		"go build -o built -ldflags=-linkmode=internal ./g":                true,
		"go build -o built -ldflags=-linkmode=internal -buildmode=pie ./g": true,
	} {
		t.Run(command, func(t *testing.T) {
			words := strings.Fields(command)
			testenv.Run(t, folder, words[0], words[1:]...)
			eachPatchelf(t, func(t *testing.T) {
				testenv.Run(t, folder, "cp", "built", "app")
				repairAndRun(t, v, folder+"/app", fragile)
			})
		})
	}
}

// repairAndRun runs the program after each of several repairs, since patchelf's later changes go wrong in other ways than its first.
func repairAndRun(t *testing.T, v *machine.View, program string, fragile bool) {
	for _, entry := range []string{"$ORIGIN/lib", strings.Repeat("/far", 50), strings.Repeat("/further", 20)} {
		v.Refresh(program)
		before := must(os.ReadFile(program))
		err := apply(t, v.View(), object.Patch{Path: program, AddRpaths: []string{entry}})
		if err != nil && fragile {
			t.Log(err)
			refusal, refused := errors.AsType[*Refusal](err)
			if refused && refusal.Commands != nil || !bytes.Equal(must(os.ReadFile(program)), before) {
				t.Error("it was changed, or the same change was advised")
			}
			return
		}
		if err != nil {
			t.Fatal(err)
		}
		if output, err := exec.CommandContext(t.Context(), program).CombinedOutput(); err != nil || string(output) != "ran\n" {
			t.Fatalf("with %s: %v: %s", entry, err, output)
		}
	}
}

func TestAPayloadIsRefused(t *testing.T) {
	trailer := func(text string) func([]byte) []byte {
		return func(data []byte) []byte { return append(data, text...) }
	}
	for _, c := range []struct {
		kind    string
		edit    func([]byte) []byte
		refused bool
	}{
		{"format=elf", trailer("PK\x03\x04"), true},
		{"format=elf", trailer(strings.Repeat("\x00", 5000) + "!"), true},
		{"format=elf", trailer(strings.Repeat("\x00", 1<<20)), true},
		{"format=elf", trailer("\x00\x00"), false},
		{"format=elf", beforeSectionTable("PK\x03\x04...."), true},
		{"format=macho arch=x86_64", trailer("PK"), true},
		{"format=macho arch=arm64", trailer("PK"), true},
		{"format=macho arch=arm64", trailer("\x00\x00"), false},
		{"format=macho arch=universal", trailer("PK"), true},
		{"format=macho arch=universal", func(data []byte) []byte { data[2000] = 1; return data }, true},
	} {
		testenv.Tool(t, "patchelf")
		root, v := setUp(t, "exe /a/app "+c.kind)
		testenv.WriteFile(t, root+"/a/app", string(c.edit(must(os.ReadFile(root+"/a/app")))))
		unchanged := snapshot(t, root+"/a")
		err := apply(t, v, addRpath("/a/app"))
		if !c.refused {
			if err != nil {
				t.Errorf("%s with padding: %v", c.kind, err)
			}
			continue
		}
		if refusal, ok := errors.AsType[*Refusal](err); !ok || !strings.Contains(refusal.Reason, "do not account for") || refusal.Commands != nil {
			t.Errorf("%s: %v", c.kind, err)
		}
		if commands := Commands(v, addRpath("/a/app")); c.kind == "format=elf" && commands != nil {
			t.Errorf("advised %q", commands)
		}
		unchanged()
	}
}

func beforeSectionTable(text string) func([]byte) []byte {
	return func(data []byte) []byte {
		const tableAt = 40
		table := little.Uint64(data[tableAt:])
		little.PutUint64(data[tableAt:], table+uint64(len(text)))
		return slices.Insert(data, int(table), []byte(text)...)
	}
}

func TestTheOriginalCanBePutBack(t *testing.T) {
	testenv.Tool(t, "sh")
	root, v := setUp(t, "macos 14.5 arm64\n"+`exe "/a/$(x) 'y'.1" mode=555`)
	const path = "/a/$(x) 'y'.1"
	defer snapshot(t, root+"/a")()
	testenv.PrivateCache(t)
	originals := must(Apply(t.Context(), v, addRpath(path)))
	folder := must(os.UserCacheDir()) + "/ldlens/originals"
	kept := must(must(os.ReadDir(folder))[0].Info())
	if kept.Mode() != 0o600 || must(os.Stat(folder)).Mode().Perm() != 0o700 || len(originals) != 1 || originals[0].File != root+path {
		t.Fatalf("%v, %+v", kept.Mode(), originals)
	}
	testenv.Run(t, "/", "sh", "-c", originals[0].Restore)
	if mode := must(os.Stat(root + path)).Mode(); mode != 0o555 {
		t.Errorf("the mode is %v", mode)
	}
}

func TestNoCopyMeansNoRepair(t *testing.T) {
	root, v := setUp(t, "macos 14.5 arm64\nexe /a/app")
	defer snapshot(t, root+"/a")()
	t.Setenv("XDG_CACHE_HOME", "")
	for _, home := range []string{"", root + "/a/app"} {
		t.Setenv("HOME", home)
		if _, err := Apply(t.Context(), v, addRpath("/a/app")); err == nil || !strings.Contains(err.Error(), "no copy of it can be kept") {
			t.Errorf("HOME=%s: %v", home, err)
		}
	}
}

func TestTheOldestCopiesGoFirst(t *testing.T) {
	const quarter = maxKeptBytes / 4
	for size, want := range map[int64]string{quarter: "0 2 9", quarter + 1: "0 2", 3 * quarter: "0", 3*quarter + 1: "refused 0 2 9", maxKeptBytes + 1: "refused 0 2 9"} {
		folder := t.TempDir()
		for _, hours := range []int{2, 9, 0} {
			name, made := fmt.Sprint(folder, "/", hours, keptSuffix), time.Now().Add(-time.Duration(hours)*time.Hour)
			testenv.WriteFile(t, name, "")
			if err := errors.Join(os.Truncate(name, quarter), os.Chtimes(name, made, made)); err != nil {
				t.Fatal(err)
			}
		}
		var got []string
		if makeRoom(folder, size) != nil {
			got = append(got, "refused")
		}
		for _, entry := range must(os.ReadDir(folder)) {
			got = append(got, strings.TrimSuffix(entry.Name(), keptSuffix))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("room for %d leaves %q, want %q", size, got, want)
		}
	}
}
