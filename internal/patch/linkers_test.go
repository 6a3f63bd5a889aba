package patch

import (
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"ldlens/internal/machine"
	"ldlens/internal/object"
	"ldlens/internal/testenv"
)

func sources(t *testing.T) (string, *machine.View) {
	t.Helper()
	v := must(machine.New(machine.Options{})).View()
	folder := v.RealPath(t.TempDir())
	testenv.WriteFile(t, folder+"/lib/f.c", "int f(void) { return 0; }\n")
	testenv.WriteFile(t, folder+"/m.c", "int f(void); int main(void) { return f(); }\n")
	return folder, v
}

func TestTheRealLoaderRunsTheResult(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs ld.so")
	}
	for _, tags := range []string{"--enable-new-dtags", "--disable-new-dtags"} {
		folder, v := sources(t)
		testenv.Tool(t, "patchelf")
		testenv.Run(t, folder, "cc", "-shared", "-fPIC", "-Wl,-soname,libold.so", "lib/f.c", "-o", "lib/libf.so")
		testenv.Run(t, folder, "cc", "m.c", "lib/libf.so", "-Wl,"+tags+",-rpath,RIGIN/lib", "-o", "app")
		testenv.Run(t, folder, "cp", "app", "by hand")
		labelled := unix.Setxattr(folder+"/app", "user.label", []byte("x"), 0) == nil
		if exec.CommandContext(t.Context(), folder+"/app").Run() == nil {
			t.Fatal("it runs before the fix")
		}
		patch := object.Patch{
			Path: folder + "/by hand", ChangeRpaths: map[string]string{"RIGIN/lib": "$ORIGIN/lib"}, ChangeNeeds: map[string]string{"libold.so": "libf.so"},
		}
		testenv.Run(t, folder, "bash", "-ec", strings.Join(Commands(v, patch), "\n")+"\n'./by hand'")

		patch.Path = folder + "/app"
		if err := apply(t, v, patch); err != nil {
			t.Fatal(err)
		}
		testenv.Run(t, "/", folder+"/app")
		if got := testenv.Run(t, folder, "readelf", "-d", "app"); strings.Contains(got, "(RUNPATH)") != (tags == "--enable-new-dtags") {
			t.Errorf("%s: the tag has changed:\n%s", tags, got)
		}
		if _, err := unix.Getxattr(folder+"/app", "user.label", nil); labelled && err != nil {
			t.Errorf("the attribute is lost: %v", err)
		}
	}
}

func TestRealLibraries(t *testing.T) {
	tree := testenv.Tree(t, "mac-arm64")
	folder, v := sources(t)
	for _, name := range []string{"bin/python3", "lib/libncursesw.6.dylib", "lib/libz.1.dylib"} {
		testenv.Run(t, tree, "cp", name, folder+"/copy")
		symbols := testenv.Run(t, folder, "llvm-objdump-19", "--macho", "--bind", "--lazy-bind", "--exports-trie", "copy")
		if err := apply(t, v.View(), addRpath(folder+"/copy")); err != nil {
			t.Fatal(err)
		}
		if testenv.Run(t, folder, "llvm-objdump-19", "--macho", "--bind", "--lazy-bind", "--exports-trie", "copy") != symbols ||
			!strings.Contains(testenv.Run(t, folder, "llvm-objdump-19", "--macho", "--rpaths", "copy"), "/added") {
			t.Errorf("%s is not as it should be", name)
		}
		if err := os.Remove(folder + "/copy"); err != nil {
			t.Fatal(err)
		}
		v.Refresh(folder)
	}
}

const libSystemStub = `--- !tapi-tbd
tbd-version: 4
targets: [ x86_64-macos, arm64-macos ]
install-name: /usr/lib/libSystem.B.dylib
exports:
  - targets: [ x86_64-macos, arm64-macos ]
    symbols: [ dyld_stub_binder ]
...
`

func TestLinkedMachO(t *testing.T) {
	for _, linker := range []string{"ld64.lld-19", "x86_64-apple-darwin13.4.0-ld"} {
		t.Run(linker, func(t *testing.T) {
			folder, v := sources(t)
			testenv.WriteFile(t, folder+"/libSystem.tbd", libSystemStub)
			for _, arch := range []string{"arm64", "x86_64"} {
				testenv.Run(t, folder, "clang-19", "--target="+arch+"-apple-macos13", "-c", "m.c", "lib/f.c")
				link := []string{"-arch", arch, "-platform_version", "macos", "13.0", "13.0", "-headerpad", "0x100", "libSystem.tbd"}
				testenv.Run(t, folder, linker, append(link, "-dylib", "f.o", "-o", "libf.dylib")...)
				testenv.Run(t, folder, linker, append(link, "m.o", "libf.dylib", "-rpath", "/gone", "-o", arch)...)
			}
			testenv.Run(t, folder, "llvm-lipo-19", "-create", "arm64", "x86_64", "-output", "fat")
			for _, name := range []string{"arm64", "x86_64", "fat"} {
				dump := func(flags ...string) string {
					return testenv.Run(t, folder, "llvm-objdump-19", slices.Concat([]string{"--macho", "--arch=all"}, flags, []string{name})...)
				}
				content := dump("--disassemble", "--full-contents", "--syms", "--exports-trie")
				patch := object.Patch{
					Path: folder + "/" + name, ChangeRpaths: map[string]string{"/gone": "@loader_path/lib"}, ChangeNeeds: map[string]string{"libf.dylib": "@rpath/libf.dylib"},
				}
				if err := apply(t, v.View(), patch); err != nil {
					t.Fatal(err)
				}
				if got := dump("--private-headers"); !strings.Contains(got, "path @loader_path/lib") || !strings.Contains(got, "name @rpath/libf.dylib") || strings.Contains(got, "/gone") {
					t.Errorf("%s:\n%s", name, got)
				}
				if got := dump("--disassemble", "--full-contents", "--syms", "--exports-trie"); got != content {
					t.Errorf("%s: the content has changed:\n%s", name, got)
				}
			}
			patch := object.Patch{Path: folder + "/arm64", AddRpaths: []string{strings.Repeat("/long", 8000)}}
			before := string(must(os.ReadFile(patch.Path)))
			if apply(t, v.View(), patch) == nil || string(must(os.ReadFile(patch.Path))) != before {
				t.Error("an rpath that does not fit was not refused")
			}
		})
	}
}
