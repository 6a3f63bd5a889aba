package object_test

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"ldlens/internal/machine"
	"ldlens/internal/object"
	"ldlens/internal/platform"
	"ldlens/internal/testenv"
)

// objdump returns LLVM's listing of each file.
func objdump(t *testing.T, paths ...string) map[string]string {
	options := []string{"--macho", "--private-headers", "--exports-trie", "--bind", "--lazy-bind", "--chained-fixups"}
	rest, listings := testenv.Run(t, "/", "llvm-objdump-19", append(options, paths...)...), map[string]string{}
	for _, path := range slices.Backward(paths) {
		rest, listings[path], _ = strings.Cut(rest, path+":\n")
	}
	return listings
}

func matches(pattern, text string) [][]string {
	return regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1)
}

func version(text string) platform.Version {
	parsed, _ := platform.ParseVersion(text)
	return parsed
}

// headersOf reads llvm-objdump's listing of the load commands into a File.
func headersOf(listing string) (file object.File) {
	file.Flaws = object.NoUUID
	for command := range strings.SplitSeq(listing, "Load command") {
		fields := map[string]string{}
		for line := range strings.Lines(command) {
			line, _, _ = strings.Cut(strings.TrimSpace(line), " (offset ")
			key, value, _ := strings.Cut(strings.Replace(line, " version ", " ", 1), " ")
			if _, seen := fields[key]; !seen {
				fields[key] = strings.TrimSpace(value)
			}
		}
		switch kind := fields["cmd"]; kind {
		case "LC_ID_DYLIB":
			file.ID, file.Current, file.Compatibility = fields["name"], version(fields["current"]), version(fields["compatibility"])
		case "LC_LOAD_DYLIB", "LC_LOAD_WEAK_DYLIB", "LC_REEXPORT_DYLIB", "LC_LOAD_UPWARD_DYLIB":
			file.Needs = append(file.Needs, object.Dependency{
				Name: fields["name"], Weak: kind == "LC_LOAD_WEAK_DYLIB", Reexport: kind == "LC_REEXPORT_DYLIB", Compatibility: version(fields["compatibility"]),
			})
		case "LC_RPATH":
			file.Rpaths = append(file.Rpaths, fields["path"])
		case "LC_BUILD_VERSION", "LC_VERSION_MIN_MACOSX":
			file.MinOS, file.SDK = version(cmp.Or(fields["minos"], fields["version"])), version(fields["sdk"])
		case "LC_UUID":
			file.Flaws = 0
		}
	}
	return file
}

func headerWords(file *object.File) string {
	return fmt.Sprint(file.ID, file.Current, file.Compatibility, file.Needs, file.Rpaths, file.MinOS, file.SDK, file.Flaws&object.NoUUID)
}

// shortName is how LLVM's tools name a library.
func shortName(file *object.File, need int) string {
	if need < 0 {
		return map[int]string{object.Anywhere: "flat-namespace", object.InItself: "this-image", object.InProgram: "main-executable", object.AmongTheWeak: "weak"}[need]
	}
	stem, _, _ := strings.Cut(path.Base(file.Needs[need].Name), ".")
	return stem
}

// compareBinds checks the imports against llvm-objdump's, which does not say whether a lazy one is weak.
func compareBinds(t *testing.T, v *machine.View, file *object.File, symbols *object.Symbols, listing string) {
	_, binds, _ := strings.Cut(listing, "\nBind table:")
	_, chained, _ := strings.Cut(listing, "chained fixups header")
	eager, later, _ := strings.Cut(binds, "Lazy bind table:")
	wantAll, wantEager, gotAll, gotEager := map[string]bool{}, map[string]bool{}, map[string]bool{}, map[string]bool{}
	note := func(all, eager map[string]bool, library, name string, lazy, weak bool) {
		library, _, _ = strings.Cut(library, ".")
		if all[library+" "+name] = true; !lazy {
			eager[fmt.Sprint(library, " ", name, weak)] = true
		}
	}
	for _, m := range matches(`(?m)0x[0-9A-F]+ +(?:pointer|text \w+) +-?\d+ (\S+) +(\S+)( \(weak_import\))?$`, eager) {
		note(wantAll, wantEager, m[1], m[2], false, m[3] != "")
	}
	for _, m := range matches(`(?m)^__\S+ +\S+ +0x[0-9A-F]+ (\S+) +(\S+)$`, later) {
		note(wantAll, wantEager, m[1], m[2], true, false)
	}
	for _, m := range matches(`lib_ordinal = -?\d+ \((\S+)\)\n +weak_import = (\d)\n +name_offset = \d+ \((\S+)\)`, chained) {
		note(wantAll, wantEager, m[1], m[3], false, m[2] == "1")
	}
	for _, symbol := range symbols.Imports() {
		note(gotAll, gotEager, shortName(file, symbol.Need), symbol.Name, file.Binding(v, &symbol) == object.AtFirstCall, symbol.Weak)
	}
	if !maps.Equal(gotAll, wantAll) || !maps.Equal(gotEager, wantEager) {
		t.Errorf("%s imports %v, at load %v; want %v and %v", file.Path, gotAll, gotEager, wantAll, wantEager)
	}
}

func compareWithLLVM(t *testing.T, v *machine.View, file *object.File, listing string) {
	t.Helper()
	if want := headersOf(listing); headerWords(file) != headerWords(&want) {
		t.Errorf("%s:\ngot  %s\nwant %s", file.Path, headerWords(file), headerWords(&want))
	}
	symbols, err := file.Symbols(v)
	if err != nil {
		t.Fatalf("%s: %v", file.Path, err)
	}
	classic := !strings.Contains(listing, "LC_DYLD_INFO") && !strings.Contains(listing, "LC_DYLD_CHAINED_FIXUPS")
	if classic || strings.Contains(listing, "DYLD_CHAINED_IMPORT_ADDEND64") { // llvm-objdump 19 misreads those
		compareWithNlist(t, v, file, symbols)
	} else {
		compareBinds(t, v, file, symbols, listing)
	}
	exported := map[string]bool{}
	_, trie, _ := strings.Cut(listing, "Exports trie:")
	for line := range strings.Lines(trie) {
		if words := strings.Fields(line); len(words) > 1 && (strings.HasPrefix(line, "0x") || words[0] == "[re-export]") {
			exported[words[1]] = true
		}
	}
	for name := range exported {
		for _, asked := range []string{name, name[:len(name)-1], name + "x"} {
			if export := symbols.Find(&object.Import{Name: asked}); export.Found != exported[asked] || export.Damaged {
				t.Errorf("%s: %s gives %+v", file.Path, asked, export)
			}
		}
	}
}

func compareWithNlist(t *testing.T, v *machine.View, file *object.File, symbols *object.Symbols) {
	listing := testenv.Run(t, "/", "llvm-nm-19", "-m", "--arch="+string(file.Arch), file.Path)
	var got, want []string
	for _, m := range matches(`\(undefined( \[lazy bound\])?\)( weak)? external (\S+) \((?:from )?([^.)]+)`, listing) {
		want = append(want, fmt.Sprint(m[1] != "", m[2] != "", m[3], strings.Replace(m[4], "dynamically looked up", "flat-namespace", 1)))
	}
	for _, symbol := range symbols.Imports() {
		got = append(got, fmt.Sprint(file.Binding(v, &symbol) == object.AtFirstCall, symbol.Weak, symbol.Name, shortName(file, symbol.Need)))
	}
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(slices.Compact(got), want) {
		t.Errorf("%s imports %q, want %q", file.Path, got, want)
	}
	for _, m := range matches(`\(__\w+,__\w+\) (\S*external) (?:.* )?(\w+)\n`, listing) {
		if file.Defines(v, m[2], "") != (m[1] == "external") {
			t.Errorf("%s: %s is %s", file.Path, m[2], m[1])
		}
	}
}

var machoSources = map[string]string{
	"libSystem.tbd": `--- !tapi-tbd
tbd-version: 4
targets: [ i386-macos, x86_64-macos, arm64-macos ]
install-name: /usr/lib/libSystem.B.dylib
exports:
  - targets: [ i386-macos, x86_64-macos, arm64-macos ]
    symbols: [ dyld_stub_binder, _exit ]
...
`,
	"low.c":    "int data, dataToo; void call(void) {} void callToo(void) {} void optional(void) {} static void hidden(void) {} void *keep = hidden;",
	"addend.c": "extern int data; int *before = &data - 1000;",
	"high.c": `__asm__(".globl dyld_stub_binding_helper\ndyld_stub_binding_helper: ret");
extern int data; void call(void), host(void), optional(void) __attribute__((weak_import));
__attribute__((section("__NV_CUDA,__nv_fatbin"))) const char mark[] = "kernels";
int high(void) { call(); host(); if (optional) optional(); return data; }`,
}

func TestMachOFromBothLinkersReadsAsInLLVM(t *testing.T) {
	const lld, apple, chained = "ld64.lld-19", "x86_64-apple-darwin13.4.0-ld", "LC_DYLD_CHAINED_FIXUPS"
	for _, c := range []struct{ linker, arch, macOS, format string }{
		{lld, "x86_64", "10.15", "LC_DYLD_INFO_ONLY"},
		{lld, "arm64", "14.0", chained},
		{apple, "i386", "10.5", ""},
		{apple, "x86_64", "10.5", ""},
		{apple, "i386", "10.6", "LC_DYLD_INFO_ONLY"},
		{apple, "arm64", "11.0", "LC_DYLD_INFO_ONLY"},
		{apple, "arm64", "12.0", chained},
		{apple, "x86_64", "13.0", chained},
	} {
		t.Run(c.linker+"/"+c.arch+"/"+c.macOS, func(t *testing.T) {
			t.Parallel()
			folder, v := t.TempDir(), hostView(t)
			for name, text := range machoSources {
				testenv.WriteFile(t, folder+"/"+name, text)
			}
			testenv.Run(t, folder, "clang-19", "-target", c.arch+"-apple-macos"+c.macOS, "-c", "low.c", "high.c", "addend.c")
			for _, line := range []string{
				"-o low.dylib -dylib low.o -install_name @rpath/liblow.2.dylib -compatibility_version 2 -current_version 2.3.4",
				"-o high.dylib -dylib high.o addend.o -reexport_library low.dylib -undefined dynamic_lookup -rpath @loader_path -rpath /x -headerpad 100",
				"-o high.so -bundle high.o -weak_library low.dylib -undefined dynamic_lookup",
			} {
				words := strings.Fields(line + " libSystem.tbd -arch " + c.arch + " -platform_version macos " + c.macOS + " 14.2")
				if c.format == chained {
					words = append(words, "-fixup_chains")
				}
				testenv.Run(t, folder, c.linker, words...)
			}
			listings := objdump(t, folder+"/low.dylib", folder+"/high.dylib", folder+"/high.so")
			for path, listing := range listings {
				compareWithLLVM(t, v, open(t, v, path), listing)
			}
			high := open(t, v, folder+"/high.dylib")
			listing := listings[folder+"/high.dylib"]
			if !strings.Contains(listing, c.format) || c.format == "" && strings.Contains(listing, "LC_DYLD_") || len(high.Imports(v)) < 4 {
				t.Errorf("the linker did not write the format under test: %v", high.Imports(v))
			}
			checkSection(t, v, high, "__NV_CUDA,__nv_fatbin", "kernels")
			if signature, err := high.Signature(v); err != nil || signature.LinkerSigned != (c.arch == "arm64") || high.Verify(v) != nil {
				t.Errorf("signature %+v: %v, %v", signature, err, high.Verify(v))
			}
		})
	}
}

func TestRealMacTreesReadAsInLLVM(t *testing.T) {
	for _, name := range []string{"mac-x64", "mac-arm64", "sharp"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			v, paths := hostView(t), []string{}
			must(t, filepath.WalkDir(testenv.Tree(t, name), func(path string, entry fs.DirEntry, err error) error {
				if err == nil && entry.Type().IsRegular() && object.Sniff(v.Head(path)) == object.MachO && open(t, v, path).Kind != object.Other {
					paths = append(paths, path)
				}
				return err
			}))
			for batch := range slices.Chunk(paths, 16) {
				for path, listing := range objdump(t, batch...) {
					compareWithLLVM(t, v, open(t, v, path), listing)
				}
			}
			if t.Logf("%d files", len(paths)); len(paths) == 0 {
				t.Fail()
			}
		})
	}
}

func TestMachOFromGoReadsAsInLLVM(t *testing.T) {
	folder := t.TempDir()
	testenv.WriteFile(t, folder+"/m.go", "package main\n\nfunc main() {}\n")
	testenv.Run(t, folder, "env", "GOOS=darwin", "GOARCH=arm64", testenv.Tool(t, "go"), "build", "-o", "app", "m.go")
	v, path := hostView(t), folder+"/app"
	file := open(t, v, path)
	compareWithLLVM(t, v, file, objdump(t, path)[path])
	if len(file.Imports(v)) == 0 || file.Flaws != 0 {
		t.Errorf("imports %v, flaws %b", file.Imports(v), file.Flaws)
	}
}

func checkSection(t *testing.T, v *machine.View, file *object.File, name, want string) {
	t.Helper()
	data, err := os.ReadFile(v.HostPath(file.Path))
	must(t, err)
	if offset, size, ok := file.Section(v, name); !ok || strings.TrimRight(string(data[offset:][:size]), "\x00") != want {
		t.Errorf("%s is at %d+%d", name, offset, size)
	}
	if _, _, ok := file.Section(v, name[:len(name)-1]); ok {
		t.Errorf("part of the name %s found it", name)
	}
}
