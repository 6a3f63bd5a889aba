package patch

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/blacktop/go-macho"
	"github.com/blacktop/go-macho/pkg/codesign"
	signing "github.com/blacktop/go-macho/pkg/codesign/types"
	"golang.org/x/sys/unix"

	"ldlens/internal/fixture"
	"ldlens/internal/machine"
	"ldlens/internal/object"
	"ldlens/internal/platform"
	"ldlens/internal/testenv"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func setUp(t *testing.T, lines string) (string, *machine.View) {
	t.Helper()
	root, options := fixture.Build(t, "-- machine --\n"+lines)
	return root, must(machine.New(options)).View()
}

// apply repairs with a cache folder of the test's own.
func apply(t *testing.T, v *machine.View, patches ...object.Patch) error {
	testenv.PrivateCache(t)
	_, err := Apply(t.Context(), v, patches...)
	return err
}

func addRpath(path string) object.Patch {
	return object.Patch{Path: path, AddRpaths: []string{"/added"}}
}

// snapshot returns a check that a folder still holds the same files with the same bytes.
func snapshot(t *testing.T, folder string) func() {
	read := func() (all []string) {
		for _, entry := range must(os.ReadDir(folder)) {
			all = append(all, entry.Name(), string(must(os.ReadFile(filepath.Join(folder, entry.Name())))))
		}
		return all
	}
	before := read()
	return func() {
		t.Helper()
		if !slices.Equal(read(), before) {
			t.Errorf("%s has changed", folder)
		}
	}
}

func TestMachO(t *testing.T) {
	for _, variant := range []string{"", "arch=x86_64", "arch=i386", "arch=universal", "sign=none", "sign=stale", "sign=hardened"} {
		t.Run(variant, func(t *testing.T) {
			root, v := setUp(t, "macos 14.5 arm64\nlink /a/link.dylib libx.dylib\n"+
				"lib /a/libx.dylib mode=2750 defines=f needs=/old/liby.dylib:g rpath=/1,/2,/1,/3 "+variant)
			err := apply(t, v,
				object.Patch{Path: "/a/link.dylib", ID: "@rpath/libx.dylib", RemoveRpaths: []string{"/1", "/3"}, AddRpaths: []string{"/1"}},
				object.Patch{Path: "/a/libx.dylib", ChangeRpaths: map[string]string{"/2": "@loader_path"}, ChangeNeeds: map[string]string{"/old/liby.dylib": "@rpath/liby.dylib"}})
			if err != nil {
				t.Fatal(err)
			}
			v = v.View()
			for _, file := range must(object.Open(v, "/a/libx.dylib")).Slices {
				if !slices.Equal(file.Rpaths, []string{"/1", "@loader_path"}) || file.ID != "@rpath/libx.dylib" || file.Needs[0].Name != "@rpath/liby.dylib" {
					t.Errorf("%+v", file)
				}
				signature := must(file.Signature(v))
				if file.Signed() != (file.Arch == platform.ARM64) || file.Verify(v) != nil || signature.Hardened != (variant == "sign=hardened") {
					t.Errorf("%s: signature %+v, %v", file.Arch, signature, file.Verify(v))
				}
				if !file.Defines(v, "_f", "") {
					t.Error("the export is lost")
				}
			}
			if v.Stat("/a/libx.dylib").Mode != 0o2750 || v.Lstat("/a/link.dylib").Kind != machine.Link || len(must(os.ReadDir(root+"/a"))) != 2 {
				t.Errorf("mode %o, folder %v", v.Stat("/a/libx.dylib").Mode, v.List("/a"))
			}
		})
	}
}

func TestEntitlementsAndSealAreKept(t *testing.T) {
	root, v := setUp(t, "macos 14.5 arm64\nexe /a/app")
	const entitlement = "com.apple.security.cs.allow-jit"
	seal := bytes.Repeat([]byte{7}, 32)
	file := must(macho.Open(root + "/a/app"))
	config := &codesign.Config{
		ID: "com.example.app", Flags: signing.ADHOC, ResourceDirSlotHash: seal,
		Entitlements: []byte("<plist><dict><key>" + entitlement + "</key><true/></dict></plist>"),
	}
	if err := errors.Join(file.CodeSign(config), file.Save(root+"/a/sealed"), file.Close()); err != nil {
		t.Fatal(err)
	}
	if err := apply(t, v, addRpath("/a/sealed")); err != nil {
		t.Fatal(err)
	}
	signature := must(must(object.Open(v, "/a/sealed")).Slices[0].Signature(v))
	if signature.Identifier != "com.example.app" || !signature.Entitled(entitlement) || !bytes.Contains(must(os.ReadFile(root+"/a/sealed")), seal) {
		t.Errorf("%+v", signature)
	}
}

func TestRefusals(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	for _, test := range []struct{ machine, path, reason, command string }{
		{"macos 14.5 arm64\nexe /a/app padding=8", "/a/app", "16 bytes too small", "install_name_tool -add_rpath /added ROOT/a/app"},
		{"macos 14.5 arm64\nexe /a/app sign=identity", "/a/app", "identity", "codesign --force --sign YOUR_IDENTITY"},
		{"exe /usr/lib/app", "/usr/lib/app", "belongs to the system", "patchelf --set-rpath /added ROOT/usr/lib/app"},
		{`exe "/a/$(x) y" rpath=/b`, "/a/$(x) y", "patchelf is not installed", "patchelf --remove-rpath 'ROOT/a/$(x) y'\npatchelf --force-rpath --set-rpath /b:/added 'ROOT/a/$(x) y'"},
		{`exe "/a/\x1b[2J"`, "/a/\x1b[2J", "patchelf is not installed", `$'ROOT/a/\x1b[2J'`},
	} {
		root, v := setUp(t, test.machine)
		before := must(os.ReadFile(root + test.path))
		refusal, ok := errors.AsType[*Refusal](apply(t, v, addRpath(test.path)))
		if !ok || !strings.Contains(refusal.Reason, test.reason) ||
			!strings.Contains(strings.Join(refusal.Commands, "\n"), strings.ReplaceAll(test.command, "ROOT", root)) {
			t.Errorf("%s: %#v", test.machine, refusal)
		}
		if !bytes.Equal(must(os.ReadFile(root+test.path)), before) {
			t.Errorf("%s: changed", test.machine)
		}
	}
}

func TestOneRefusalStopsAll(t *testing.T) {
	root, v := setUp(t, "macos 14.5 arm64\nexe /a/one\nexe /a/two padding=0")
	defer snapshot(t, root+"/a")()
	if apply(t, v, addRpath("/a/one"), addRpath("/a/two")) == nil {
		t.Error("no error")
	}
}

func TestChangedSinceAnalysis(t *testing.T) {
	for _, noticed := range []bool{false, true} {
		root, v := setUp(t, "macos 14.5 arm64\nexe /a/app")
		must(object.Open(v, "/a/app"))
		fixture.Write(t, v.Options, "exe /a/app arch=universal")
		if noticed {
			v.Refresh("/a")
		}
		unchanged := snapshot(t, root+"/a")
		if err := apply(t, v, addRpath("/a/app")); !errors.Is(err, ErrChanged) {
			t.Errorf("noticed %v: %v", noticed, err)
		}
		unchanged()
	}
}

func TestFailingPatchelf(t *testing.T) {
	for name, script := range map[string]string{
		"fails half way":      `echo junk > "$3"; exit 1`,
		"is killed":           `echo junk > "$3"; kill -9 $$`,
		"damages the copy":    `echo junk > "$3"`,
		"quietly does nought": `:`,
	} {
		t.Run(name, func(t *testing.T) {
			root, v := setUp(t, "exe /a/app")
			testenv.WriteFile(t, root+"/tools/patchelf", "#!/bin/sh\n"+script+"\n")
			t.Setenv("PATH", root+"/tools")
			defer snapshot(t, root+"/a")()
			if apply(t, v, addRpath("/a/app")) == nil {
				t.Error("no error")
			}
		})
	}
}

func TestInterrupted(t *testing.T) {
	root, v := setUp(t, "macos 14.5 arm64\nexe /a/app")
	defer snapshot(t, root+"/a")()
	testenv.PrivateCache(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Apply(ctx, v, addRpath("/a/app")); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}

func TestRebuiltDuringTheFix(t *testing.T) {
	patchelf := testenv.Tool(t, "patchelf")
	root, v := setUp(t, "exe /a/app")
	testenv.WriteFile(t, root+"/tools/patchelf", "#!/bin/sh\n"+patchelf+" \"$@\" && echo rebuilt > "+root+"/a/app\n")
	t.Setenv("PATH", root+"/tools")
	if err := apply(t, v, addRpath("/a/app")); !errors.Is(err, ErrChanged) || string(must(os.ReadFile(root+"/a/app"))) != "rebuilt\n" {
		t.Error(err)
	}
}

func FuzzRewrite(f *testing.F) {
	options := machine.Options{OS: platform.MacOS, Arch: platform.ARM64}
	for _, variant := range []string{"", "arch=i386", "arch=universal", "sign=none"} {
		f.Add(fixture.Bytes(f, options, "lib /a rpath=/1 needs=/b:f "+variant))
	}
	file := &object.File{Path: "/a", ID: "/c", Rpaths: []string{"/2"}}
	files := []*object.File{file, file}
	f.Fuzz(func(t *testing.T, data []byte) {
		original := bytes.Clone(data)
		_, _ = rewrite(data, &change{&object.Binary{Slices: files}, files})
		if !bytes.Equal(data, original) {
			t.Error("the input was changed")
		}
	})
}

func TestFullDisk(t *testing.T) {
	// The limit below would also hit the log that "go test" has this process write.
	if os.Getenv("LDLENS_TEST_CHILD") == "" {
		child := exec.Command(os.Args[0], "-test.run=^TestFullDisk$", "-test.v")
		child.Env = append(os.Environ(), "LDLENS_TEST_CHILD=1")
		if output, err := child.CombinedOutput(); err != nil || !bytes.Contains(output, []byte("--- PASS: TestFullDisk")) {
			t.Fatalf("%v\n%s", err, output)
		}
		return
	}
	root, v := setUp(t, "macos 14.5 arm64\nexe /a/app")
	defer snapshot(t, root+"/a")()
	// A limit on the size of files fails a write half way, as a full disk does.
	var limit unix.Rlimit
	if err := errors.Join(unix.Getrlimit(unix.RLIMIT_FSIZE, &limit), unix.Setrlimit(unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 4096, Max: limit.Max})); err != nil {
		t.Fatal(err)
	}
	err := apply(t, v, addRpath("/a/app"))
	if restored := unix.Setrlimit(unix.RLIMIT_FSIZE, &limit); !errors.Is(err, unix.EFBIG) || restored != nil {
		t.Error(err, restored)
	}
}
