package object_test

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"ldlens/internal/fixture"
	"ldlens/internal/machine"
	"ldlens/internal/object"
	"ldlens/internal/platform"
	"ldlens/internal/testenv"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func view(t testing.TB, options machine.Options) *machine.View {
	m, err := machine.New(options)
	must(t, err)
	return m.View()
}

func hostView(t testing.TB) *machine.View { return view(t, machine.Options{}) }

func build(t testing.TB, lines string) *machine.View {
	_, options := fixture.Build(t, "-- machine --\n"+lines+"\n")
	return view(t, options)
}

func open(t testing.TB, v *machine.View, path string) *object.File {
	t.Helper()
	binary, err := object.Open(v, path)
	if err != nil {
		t.Fatalf("%s: %v", path, err)
	}
	return binary.Slices[0]
}

func TestWhyNotBinary(t *testing.T) {
	v := build(t, "lib /real\ndir /folder\nlink /dangling gone\nlink /loop loop")
	must(t, unix.Mkfifo(v.HostPath("/fifo"), 0o644))
	library, err := os.ReadFile(v.HostPath("/real"))
	must(t, err)
	for path, text := range map[string]string{
		"/lfs": "version https://git-lfs.github.com/spec/v1\noid sha256:00\n", "/flat": "libz.so.1.3", "/script": "/* GNU ld script */\nGROUP ( a )",
		"/empty": "", "/text": "see libz.so\n", "/class": "\xca\xfe\xba\xbe\x00\x00\x00\x41 and more", "/cut": string(library[:600]),
		"/zeros": string(library[:600]) + strings.Repeat("\x00", len(library)-600), "/swapped": "\x7fELF\x02\x02" + string(library[6:]),
	} {
		testenv.WriteFile(t, v.HostPath(path), text)
	}
	for path, want := range map[string]string{
		"/real": "", "/gone": "does not exist", "/folder": "is a folder", "/fifo": "is not a regular file", "/loop": "is a loop",
		"/dangling": "is a symlink to gone, which", "/lfs": "is a Git LFS pointer", "/flat": "is a symlink to libz.so.1.3 that was flattened",
		"/script": "is a linker script", "/empty": "is empty", "/text": "is a text file", "/class": "is not an ELF or Mach-O",
		"/cut": "is cut short", "/zeros": "is still being written", "/swapped": "is malformed",
	} {
		if got := object.WhyNotBinary(v, path); !strings.HasPrefix(got, want) || (got == "") != (want == "") {
			t.Errorf("%s %s", path, got)
		}
	}
}

func TestHalfWrittenFilesAreIncomplete(t *testing.T) {
	for _, line := range []string{"format=elf", "format=macho", "format=macho arch=arm64", "format=macho arch=universal"} {
		v := build(t, "lib /a defines=f@V needs=/b:g "+line)
		whole, err := os.ReadFile(v.HostPath("/a"))
		must(t, err)
		for _, written := range []int{8, 40, 100, 300, len(whole) / 2} {
			for _, data := range [][]byte{whole[:written], append(bytes.Clone(whole[:written]), make([]byte, len(whole)-written)...)} {
				must(t, os.WriteFile(v.HostPath("/a"), data, 0o644))
				if _, err := object.Open(view(t, v.Options), "/a"); !errors.Is(err, object.ErrIncomplete) {
					t.Errorf("%s, %d of %d bytes: %v", line, written, len(data), err)
				}
			}
		}
	}
}

func TestBlankTablesInAWholeFileAreIncomplete(t *testing.T) {
	for _, section := range []string{".dynsym", ".hash", ".gnu.version_d"} {
		v := build(t, "lib /a defines=f@V")
		offset, size, _ := open(t, v, "/a").Section(v, section)
		data, err := os.ReadFile(v.HostPath("/a"))
		must(t, err)
		clear(data[offset:][:size])
		must(t, os.WriteFile(v.HostPath("/a"), data, 0o644))
		v = view(t, v.Options)
		if _, err := open(t, v, "/a").Symbols(v); !errors.Is(err, object.ErrUnwritten) {
			t.Errorf("blank %s: %v", section, err)
		}
	}
}

func TestAFileThatWasReplacedGivesNoSymbols(t *testing.T) {
	v := build(t, "lib /a defines=f")
	old := open(t, v, "/a")
	fixture.Write(t, v.Options, "lib /a defines=another,f")
	v.Refresh("/a")
	if _, err := old.Symbols(v); !errors.Is(err, object.ErrIncomplete) || !open(t, v, "/a").Defines(v, "another", "") {
		t.Errorf("the old header read the new file: %v", err)
	}
}

func TestFatFiles(t *testing.T) {
	v := build(t, "macos\nlib /a arch=i386,x86_64,arm64 defines=f")
	binary, err := object.Open(v, "/a")
	must(t, err)
	for _, arch := range []platform.Arch{platform.I386, platform.AMD64, platform.ARM64} {
		file := binary.Slice(arch)
		if !file.Defines(v, "_f", "") || file.Defines(v, "f", "") || file.Signed() != (arch == platform.ARM64) || file.Verify(v) != nil {
			t.Errorf("%s: %+v", arch, file)
		}
		checkSection(t, v, file, "__TEXT,__text", "code")
	}
}

func TestSignatures(t *testing.T) {
	for how, want := range map[string]struct {
		kind     object.SignatureKind
		hardened bool
		err      error
	}{
		"none": {}, "adhoc": {kind: object.AdHoc}, "identity": {kind: object.Identity},
		"hardened": {kind: object.AdHoc, hardened: true}, "stale": {kind: object.AdHoc, err: object.ErrStaleSignature},
	} {
		v := build(t, "macos 14.5 arm64\nexe /a sign="+how)
		file := open(t, v, "/a")
		if got, err := file.Signature(v); err != nil || got.Kind != want.kind || got.Hardened != want.hardened || !errors.Is(file.Verify(v), want.err) {
			t.Errorf("%s: %+v, %v, %v", how, got, err, file.Verify(v))
		}
		patched := file.Patched(object.Patch{ID: "x"})
		if got, _ := patched.Signature(v); got.Kind != object.AdHoc || got.Hardened != want.hardened || patched.Verify(v) != nil {
			t.Errorf("%s, patched: %+v", how, got)
		}
	}
}

func TestPatched(t *testing.T) {
	patch := object.Patch{
		AddRpaths: []string{"/twice", "/kept", "/a/much/longer/one"}, RemoveRpaths: []string{"/twice", "/dead"},
		ChangeRpaths: map[string]string{"/old": "/new"}, ChangeNeeds: map[string]string{"/b": "@rpath/libb.dylib"}, ID: "@rpath/a.dylib",
	}
	v := build(t, `macos
lib /a needs=/b rpath=/dead,/twice,/old,/twice,/kept
lib /same id=@rpath/a.dylib needs=@rpath/libb.dylib rpath=/twice,/new,/kept,/a/much/longer/one
lib /elf format=elf`)
	before, same := open(t, v, "/a"), open(t, v, "/same")
	after := before.Patched(patch)
	if after.ID != same.ID || !slices.Equal(after.Rpaths, same.Rpaths) || !slices.Equal(after.Needs, same.Needs) || before.Needs[0].Name != "/b" {
		t.Errorf("got %+v", after)
	}
	if !open(t, v, "/elf").Patched(patch).Runpath {
		t.Error("a first run path is a DT_RUNPATH")
	}
}
