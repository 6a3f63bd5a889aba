//go:build linux

package accuracy

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"ldlens/internal/fixture"
	"ldlens/internal/machine"
	"ldlens/internal/report"
	"ldlens/internal/script"
	"ldlens/internal/testenv"
)

// capped limits the memory of what it runs to 1 GB.
var capped = []string{"/bin/sh", "-c", `ulimit -d 976562 && exec "$@"`, "sh"}

// witness has a plain fault, which shows that the files beside a damaged one are still checked.
const witness = "-- p/witness.sh --\nexport PATH = /bin\n"

// survive checks the folder /p of a root under the cap. Each file that is named must get a finding that holds its text.
func survive(t *testing.T, root string, want map[string]string) {
	t.Helper()
	found, o := check(t, capped, "--root", root, root+"/p")
	t.Logf("%s: %d findings, %v of CPU time, %d MiB", t.Name(), len(found), o.cpu, o.peakMiB)
	expect(t, found, want)
}

func expect(t *testing.T, found []report.Diagnostic, want map[string]string) {
	t.Helper()
	want["witness.sh"] = "PATH"
	for name, text := range want {
		own := slices.DeleteFunc(slices.Clone(found), func(d report.Diagnostic) bool { return filepath.Base(d.File) != name })
		if !slices.ContainsFunc(own, func(d report.Diagnostic) bool { return strings.Contains(d.Message, text) }) {
			t.Errorf("%s: nothing says %q in %.400v", name, text, own)
		}
	}
}

func TestDamagedBinaries(t *testing.T) {
	for name, source := range map[string]func(*testing.T) string{
		"linux x86_64":     func(t *testing.T) string { return testenv.Tool(t, "ls") },
		"macos 14.5 arm64": func(t *testing.T) string { return testenv.Tree(t, "mac-arm64") + "/lib/libz.1.dylib" },
	} {
		t.Run(name, func(t *testing.T) {
			whole, err := os.ReadFile(source(t))
			must(t, err)
			root, _ := fixture.Build(t, "-- machine --\n"+name+"\n"+witness+"-- p/run.sh --\n./cut0\n")
			random, want := rand.New(rand.NewPCG(*seed, 0)), map[string]string{"run.sh": "cut short"}
			for i := range sampleSize(100, 1000) {
				at, corrupt := 64+random.IntN(len(whole)/4), slices.Clone(whole)
				for range 1 + random.IntN(8) { // the headers and tables are at the two ends
					corrupt[(random.IntN(8192)-2048+len(whole))%len(whole)] = byte(random.Uint32())
				}
				for kind, content := range map[string][]byte{"cut": whole[:at], "zeros": append(whole[:at:at], make([]byte, len(whole)-at)...), "corrupt": corrupt} {
					must(t, os.WriteFile(fmt.Sprint(root, "/p/", kind, i), content, 0o755))
				}
				want[fmt.Sprint("cut", i)], want[fmt.Sprint("zeros", i)] = "not checked", "not checked"
			}
			survive(t, root, want)
		})
	}
}

func TestLinkLoopsAndSpecialFiles(t *testing.T) {
	root, _ := fixture.Build(t, witness+`-- machine --
exe /p/app needs=libloop.so needs=libpipe.so runpath=/p
exe /p/piped needs=libpipe.so runpath=/p
link /p/libloop.so libloop.so
link /p/loop.sh loop.sh
link /p/build .
-- p/sources.sh --
. ./loop.sh
. ./pipe.sh
. /dev/zero
./pipe.sh
`)
	for _, name := range []string{"pipe.sh", "libpipe.so", "Makefile", "ldlens.toml"} {
		must(t, syscall.Mkfifo(root+"/p/"+name, 0o755))
	}
	survive(t, root, map[string]string{"app": "loop", "piped": "libpipe.so", "sources.sh": "loop.sh"})

	must(t, os.Symlink("/dev/zero", root+"/p/zero.sh")) // without a root, these are the real devices
	found, _ := check(t, capped, root+"/p")
	expect(t, found, map[string]string{})
	for _, name := range []string{"/dev/zero", root + "/p/pipe.sh", root + "/p/loop.sh"} {
		o := run(t, command(t, append(slices.Clip(capped), program, "check", name, root+"/p/witness.sh")...))
		if o.status != 2 || !strings.Contains(o.stderr, name) || !strings.Contains(o.stdout, "witness.sh:1") {
			t.Errorf("%s: %+v", name, o)
		}
	}
}

func TestUnreadableFiles(t *testing.T) {
	root, _ := fixture.Build(t, witness+`-- machine --
exe /p/app needs=libx.so runpath=/p/private
lib /p/private/libx.so
-- p/secret.sh --
export PATH=/bin
`)
	for folder := root; folder != filepath.Clean(os.TempDir()) && machine.Within(folder, os.TempDir()); folder = filepath.Dir(folder) {
		must(t, os.Chmod(folder, 0o755))
	}
	for _, name := range []string{"/p/private", "/p/secret.sh"} {
		must(t, os.Chmod(root+name, 0))
		t.Cleanup(func() { must(t, os.Chmod(root+name, 0o700)) })
	}
	c := command(t, append(slices.Clip(capped), program, "check", "--format", "json", "--root", root, root+"/p")...)
	if os.Getuid() == 0 {
		const nobody = 65534
		c.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	o := run(t, c)
	expect(t, o.diagnostics(t), map[string]string{"secret.sh": "permission denied"})
	if !strings.Contains(o.stderr, "/p/private: permission denied") || strings.Contains(o.stdout, "will fail") {
		t.Errorf("%+v", o)
	}
}

func TestRunawayInput(t *testing.T) {
	var needs, rpaths string
	for i := range 600 {
		needs, rpaths = needs+fmt.Sprintf(" needs=lib%d.so", i), rpaths+fmt.Sprintf(" runpath=/%d", i)
	}
	root, _ := fixture.Build(t, witness+"-- machine --\nexe /p/wide"+needs+rpaths+"\n")
	const mistake = "\nexport PATH = /bin\n"
	want := map[string]string{"wide": "places"}
	for name, file := range map[string]struct{ text, says string }{
		"self.sh":        {". ./self.sh\n. ./self.sh" + mistake, "PATH"},
		"launches.sh":    {"#!/bin/sh\n./launches.sh\n./launches.sh" + mistake, "PATH"},
		"recurses.sh":    {"f() { f; f; }\nf" + mistake, "PATH"},
		"forever.sh":     {"while :; do PATH=$PATH:$PATH" + mistake + "done", "PATH"},
		"doubles.sh":     {"A=/x\n" + strings.Repeat("A=$A:$A\n", 64) + "export PATH=$A", "counts as unknown"},
		"array.sh":       {"a=(x)\n" + strings.Repeat(`a=("${a[@]}" "${a[@]}")`+"\n", 64) + mistake, "PATH"},
		"braces.sh":      {"ls " + strings.Repeat("{a,b}", 200) + " {1..999999999}" + mistake, "PATH"},
		"nests.sh":       {strings.Repeat("$(", 100_000), "1000"},
		"doubles.csh":    {"set a = x\n" + strings.Repeat("set a = ($a $a)\nsetenv B $B$B/\n", 64) + "source doubles.csh\nsetenv PATH=/bin\n", "setenv"},
		"doubles.fish":   {"set a x y\n" + strings.Repeat("set a $a$a\n", 64) + "source doubles.fish\nset PATH=/bin\n", "set"},
		"Makefile":       {"include Makefile\nA := x\n" + strings.Repeat("A := $(A) $(A)\n", 64) + "B = $(B)$(B)\nall:\n\tcc $(A) $(B) -o a -Wl,-rpath,$ORIGIN\n", "ORIGIN"},
		"CMakeLists.txt": {"project(a)\ninclude(CMakeLists.txt)\nset(a x)\n" + strings.Repeat("set(a ${a} ${a})\n", 64) + "set(CMAKE_INSTALL_RPATH ${ORIGIN}/lib)\n", "ORIGIN"},
		"huge.sh":        {strings.Repeat("#", machine.MaxTextSize+1), "larger than the limit"},
	} {
		testenv.WriteFile(t, root+"/p/"+name, file.text)
		want[name] = file.says
	}
	survive(t, root, want)
}

// fillers make a file of each format from a start, a dense part that repeats, and an end.
var fillers = map[string][3]string{
	"a.sh":                {"", "a;", ""},
	"b.sh":                {"", "PATH=$PATH:/a\n", ""},
	"c.sh":                {"ls ", "$a ", ""},
	"d.sh":                {"", "export A = b\n", ""},
	"a.csh":               {"", "a;", ""},
	"a.fish":              {"", "a;", ""},
	"modulefiles/a":       {"#%Module\n", "append-path PATH /a\n", ""},
	"modulefiles/a.lua":   {"", "f(a)\n", ""},
	"a.plist":             {"<plist><dict><key>ProgramArguments</key><array>", "<string/>", "</array></dict></plist>"},
	"a.service":           {"[Service]\nExecStart=/bin/ls\nEnvironment=", "A=b ", ""},
	"a.desktop":           {"[Desktop Entry]\nExec=ls ", "a ", ""},
	".vscode/launch.json": {`{"configurations":[`, "1,", "]}"},
	"Makefile":            {"all:\n", "\ta\n", ""},
	"CMakeLists.txt":      {"project(a)\n", "a()\n", ""},
	"Dockerfile":          {"FROM a\n", "RUN a\n", ""},
	".env":                {"", "A=b\n", ""},
	"ldlens.toml":         {"exclude=[", `"a",`, "]"},
}

func TestLargestFiles(t *testing.T) {
	names := slices.Sorted(maps.Keys(fillers))
	for _, i := range rand.New(rand.NewPCG(*seed, 0)).Perm(len(names))[:sampleSize(4, len(names))] {
		name, parts := names[i], fillers[names[i]]
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			root, _ := fixture.Build(t, witness)
			// The first is as dense as is parsed, and the second as long as is read.
			marks := len(regexp.MustCompile(`[^-\w./\s]|\s+`).FindAllString(parts[1], -1))
			for _, repeats := range []int{script.MaxMarks/marks - 100, (machine.MaxTextSize - 100) / len(parts[1])} {
				testenv.WriteFile(t, root+"/p/q/"+name, parts[0]+strings.Repeat(parts[1], repeats)+parts[2])
				survive(t, root, map[string]string{})
			}
		})
	}
}
