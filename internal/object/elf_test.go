package object_test

import (
	"debug/elf"
	"encoding/binary"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"ldlens/internal/machine"
	"ldlens/internal/object"
	"ldlens/internal/platform"
	"ldlens/internal/testenv"
)

// compareWithDebugELF checks the reader, which goes by segments, against package debug/elf, which goes by sections.
func compareWithDebugELF(t *testing.T, v *machine.View, file *object.File, original string) {
	t.Helper()
	oracle, err := elf.Open(original)
	must(t, err)
	defer oracle.Close()
	var needs, got, want []string
	for _, need := range file.Needs {
		needs = append(needs, need.Name)
	}
	wantNeeds, _ := oracle.ImportedLibraries()
	if id, _ := oracle.DynString(elf.DT_SONAME); !slices.Equal(needs, wantNeeds) || file.ID != strings.Join(id, "") {
		t.Errorf("%s: %q needs %v, want %q and %v", file.Path, file.ID, needs, id, wantNeeds)
	}
	symbols, err := file.Symbols(v)
	must(t, err)
	for _, symbol := range symbols.Imports() {
		if !symbol.Copied {
			got = append(got, symbol.Name+"@"+symbol.Version)
		}
	}
	listed, _ := oracle.DynamicSymbols()
	for _, symbol := range listed {
		switch {
		case elf.ST_BIND(symbol.Info) == elf.STB_LOCAL:
		case symbol.Section == elf.SHN_UNDEF:
			want = append(want, symbol.Name+"@"+symbol.Version)
		case !file.Defines(v, symbol.Name, symbol.Version) || file.Defines(v, symbol.Name+"?", ""):
			t.Errorf("%s: %s@%s is looked up wrongly", file.Path, symbol.Name, symbol.Version)
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("%s imports %v, want %v", file.Path, got, want)
	}
}

func TestSystemLibrariesReadAsInDebugELF(t *testing.T) {
	t.Parallel()
	v, count := hostView(t), 0
	paths, _ := filepath.Glob("/usr/lib/*-linux-gnu/*.so.*")
	for _, path := range paths {
		if info := v.Lstat(path); info.IsFile() && object.Sniff(v.Head(path)) == object.ELF {
			compareWithDebugELF(t, v, open(t, v, path), path)
			count++
		}
	}
	if count == 0 {
		testenv.Missing(t, "a multiarch folder of libraries")
	}
}

const elfSource = `void imported(void); void exported(void) { imported(); } int data;
__attribute__((section(".nv_fatbin"))) const char mark[] = "kernels";`

func TestELFOfEveryShape(t *testing.T) {
	for target, arch := range map[string]platform.Arch{
		"x86_64": platform.AMD64, "i386": platform.I386, "aarch64": platform.ARM64, "armv7": "arm", "powerpc": "ppc", "powerpc64": "ppc64",
	} {
		for _, hash := range []string{"gnu", "sysv"} {
			t.Run(target+"/"+hash, func(t *testing.T) {
				t.Parallel()
				folder, v := t.TempDir(), hostView(t)
				testenv.WriteFile(t, folder+"/a.c", elfSource)
				testenv.Run(t, folder, "clang-19", "--target="+target+"-linux-gnu", "-fuse-ld=lld", "-nostdlib", "-shared", "-fPIC", "a.c", "-o", "a.so",
					"-Wl,-soname=liba.so.1,-rpath=$ORIGIN::/x,--hash-style="+hash)
				checkSection(t, v, open(t, v, folder+"/a.so"), ".nv_fatbin", "kernels")
				testenv.Run(t, folder, "llvm-objcopy-19", "--strip-sections", "a.so", "bare.so")
				file := open(t, v, folder+"/bare.so")
				compareWithDebugELF(t, v, file, folder+"/a.so")
				if file.Arch != arch || file.Kind != object.Library || !file.Runpath || !slices.Equal(file.Rpaths, []string{"$ORIGIN", "", "/x"}) {
					t.Errorf("%+v", file)
				}
			})
		}
	}
}

func TestELFKinds(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux's gcc makes ELF files")
	}
	folder, v := t.TempDir(), hostView(t)
	testenv.WriteFile(t, folder+"/a.c", "int main(void) { return 0; }")
	for _, line := range []string{
		"gcc -g a.c -o pie", "gcc a.c -no-pie -o fixed", "gcc a.c -static -o static", "gcc a.c -static-pie -o static-pie", "gcc -c a.c",
		"gcc a.c -shared -o plugin", "gcc a.c -shared -fvisibility=hidden -o no-exports",
		"objcopy --only-keep-debug pie pie.dbg", "objcopy --only-keep-debug static static.dbg",
	} {
		testenv.Run(t, folder, strings.Fields(line)[0], strings.Fields(line)[1:]...)
	}
	// As eu-strip makes them: the program's own segments, over other content.
	program, err := os.ReadFile(folder + "/pie")
	must(t, err)
	debug, err := os.ReadFile(folder + "/pie.dbg")
	must(t, err)
	copy(debug[64:], program[64:][:56*binary.LittleEndian.Uint16(program[56:])])
	must(t, os.WriteFile(folder+"/pie.eu", debug, 0o644))

	for name, want := range map[string]object.Kind{
		"pie": object.Program, "fixed": object.Program, "static": object.Program, "static-pie": object.Program, "plugin": object.Plugin,
		"a.o": object.Other, "pie.dbg": object.Other, "static.dbg": object.Other, "pie.eu": object.Other,
	} {
		if file := open(t, v, folder+"/"+name); file.Kind != want {
			t.Errorf("%s is of kind %d, want %d", name, file.Kind, want)
		}
	}
	for _, name := range []string{"pie", "fixed", "no-exports", "static"} {
		compareWithDebugELF(t, v, open(t, v, folder+"/"+name), folder+"/"+name)
	}
}
