package builds_test

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"ldlens/analyzers"
	"ldlens/internal/analysis"
	"ldlens/internal/check"
	"ldlens/internal/env"
	"ldlens/internal/fix"
	"ldlens/internal/machine"
	"ldlens/internal/testenv"
)

// mendAndRebuild builds a real project whose program does not run, mends its build file, and builds it again.
func mendAndRebuild(t *testing.T, name, text string, line int, build func(dir string)) {
	t.Helper()
	realProject{file: name, text: text, line: line, binary: "prefix/bin/atlas", build: build}.mendAndRebuild(t)
}

// A realProject is built by a real tool, beside atlas.c and the tiles.c that it calls. Its paths are relative to its folder.
type realProject struct {
	file, text string // the build file at fault; <dir> in a text stands for the folder
	line       int
	others     map[string]string
	entry      string // the file that is checked, if it is another
	binary     string // a pattern for the file that does not load
	build      func(dir string)
	run        []string // the command that loads the binary, if that is no program
}

func (p realProject) mendAndRebuild(t *testing.T) {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("the projects are written for Linux")
	}
	testenv.Tool(t, "cc")
	testenv.Tool(t, "make")
	dir, _ := filepath.EvalSymlinks(t.TempDir())
	file, entry := filepath.Join(dir, p.file), filepath.Join(dir, cmp.Or(p.entry, p.file))
	testenv.WriteFile(t, file, strings.ReplaceAll(p.text, "<dir>/", dir+"/"))
	for name, text := range p.others {
		testenv.WriteFile(t, filepath.Join(dir, name), strings.ReplaceAll(text, "<dir>/", dir+"/"))
	}
	testenv.WriteFile(t, filepath.Join(dir, "tiles.c"), "int tiles(void) { return 0; }\n")
	testenv.WriteFile(t, filepath.Join(dir, "atlas.c"), "int tiles(void);\nint main(void) { return tiles(); }\n")
	findings := func(paths ...string) (results []*check.Result, problems []check.Finding) {
		m, err := machine.New(machine.Options{})
		if err != nil {
			t.Fatal(err)
		}
		checker := &check.Checker{Machine: m, Analyzers: analyzers.All, Start: func(*machine.View, analysis.Entry) env.Env {
			return env.FromList([]string{"PATH=" + os.Getenv("PATH")})
		}}
		for _, path := range paths {
			entry, _ := check.EntryFor(m.View(), path)
			results = append(results, checker.Check(m.View(), entry))
		}
		for _, finding := range check.Merge(results) {
			if finding.Severity.IsProblem() {
				problems = append(problems, finding)
			}
		}
		return results, problems
	}

	p.build(dir)
	built, _ := filepath.Glob(filepath.Join(dir, p.binary))
	if len(built) != 1 {
		t.Fatalf("%s matches %v", p.binary, built)
	}
	program := built[0]
	run := func() (string, error) {
		command := exec.CommandContext(t.Context(), program)
		if p.run != nil {
			command = exec.CommandContext(t.Context(), p.run[0], p.run[1:]...)
		}
		command.Dir = dir
		output, err := command.CombinedOutput()
		return string(output), err
	}
	if output, _ := run(); !strings.Contains(output, "cannot open shared object file") {
		t.Fatalf("the loader does not fail before the fix: %s", output)
	}
	results, problems := findings(entry, program)
	if len(problems) != 1 || problems[0].Span.Path() != file || problems[0].Span.Line() != p.line {
		for _, problem := range problems {
			t.Logf("%s:%d: %s", problem.Span.Path(), problem.Span.Line(), problem.Message)
		}
		t.Fatalf("want one finding, on line %d", p.line)
	}
	scope := fix.Scope{
		Ownership: func(string) fix.Ownership { return fix.Own }, Suggestions: true,
		Accepts: func(f analysis.Fix) bool { return f.Patches == nil },
	}
	for _, change := range fix.Mend(results, scope).Changes {
		if err := change.Write(results[0].Checker.Machine); err != nil {
			t.Fatal(err)
		}
	}
	if _, problems := findings(entry); problems != nil {
		t.Fatalf("the mended file is blamed before it is built: %s", problems[0].Message)
	}
	p.build(dir)
	if output, err := run(); err != nil {
		t.Fatalf("after the fix: %v: %s", err, output)
	}
	if _, problems := findings(entry, program); problems != nil {
		t.Fatalf("after the build: %s", problems[0].Message)
	}
}

func TestRealCMakeProject(t *testing.T) {
	for name, c := range map[string]struct {
		setting string
		line    int
	}{"wrong": {`set(CMAKE_INSTALL_RPATH "$ORIGIN/lib")`, 4}, "absent": {"", 7}} {
		t.Run(name, func(t *testing.T) {
			mendAndRebuild(t, "CMakeLists.txt", `cmake_minimum_required(VERSION 3.16)
project(atlas C)
include(GNUInstallDirs)
`+c.setting+`
add_library(tiles SHARED tiles.c)
set_target_properties(tiles PROPERTIES VERSION 1.2 SOVERSION 1)
add_executable(main atlas.c)
set_target_properties(main PROPERTIES OUTPUT_NAME atlas)
target_link_libraries(main PRIVATE tiles)
install(TARGETS main tiles)
`, c.line, func(dir string) {
				testenv.Run(t, dir, "cmake", "-B", "build", "-DCMAKE_INSTALL_PREFIX="+dir+"/prefix")
				testenv.Run(t, dir, "cmake", "--build", "build", "--clean-first")
				if err := os.RemoveAll(dir + "/prefix"); err != nil {
					t.Fatal(err)
				}
				testenv.Run(t, dir, "cmake", "--install", "build")
			})
		})
	}
}

func TestRealMakeProject(t *testing.T) {
	for name, c := range map[string]struct {
		flags string
		line  int
	}{"eaten": {`-Wl,-rpath,'$ORIGIN/../lib:$$ORIGIN'`, 2}, "wrong": {`-Wl,-rpath,'$$ORIGIN:$$ORIGIN/lib'`, 2}, "only for the build": {`-Wl,-rpath,\$$ORIGIN`, 2}} {
		t.Run(name, func(t *testing.T) {
			mendAndRebuild(t, "Makefile", `PREFIX ?= $(CURDIR)/prefix
LDFLAGS = -L. `+c.flags+`
atlas: atlas.c libtiles.so
	$(CC) -o $@ $< $(LDFLAGS) -ltiles
libtiles.so: tiles.c
	$(CC) -shared -fPIC -o $@ $<
install: atlas
	mkdir -p $(DESTDIR)$(PREFIX)/bin $(DESTDIR)$(PREFIX)/lib
	install -m 755 atlas $(DESTDIR)$(PREFIX)/bin
	cp libtiles.so $(DESTDIR)$(PREFIX)/lib/
`, c.line, func(dir string) { testenv.Run(t, dir, "make", "-B", "install") })
		})
	}
}
