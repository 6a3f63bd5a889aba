package workspace

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"ldlens/analyzers"
	"ldlens/internal/analysis"
	"ldlens/internal/check"
	"ldlens/internal/doctor"
	"ldlens/internal/explain"
	"ldlens/internal/fixture"
	"ldlens/internal/platform"
	"ldlens/internal/testenv"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func checkPaths(t testing.TB, options Options, paths ...string) *Report {
	t.Helper()
	options.Analyzers = analyzers.All
	w, err := New(options, paths...)
	must(t, err)
	report, err := w.Check(t.Context())
	must(t, err)
	return report
}

func entriesOf(report *Report) (paths []string) {
	for _, target := range report.Targets {
		for _, result := range target.Results {
			paths = append(paths, result.Entry.Path)
		}
	}
	slices.Sort(paths)
	return paths
}

func problemsOf(report *Report) (problems []string) {
	for _, f := range report.Findings {
		if f.Severity.IsProblem() {
			problems = append(problems, fmt.Sprintf("%s:%d %s %s", report.Name(f.Result.Checker.Machine, f.Span.Path()), f.Span.Line(), f.Severity, f.Rule))
		}
	}
	return problems
}

func expect(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("\n got %q\nwant %q", got, want)
	}
}

func TestDiscovery(t *testing.T) {
	root, _ := fixture.Build(t, `
-- machine --
lib /p/build/libgeo.so.1.0
link /p/build/libgeo.so libgeo.so.1.0
exe /p/build/python3.11
exe /p/build/CMakeFiles/a.out
lib /p/build/geo.o
lib /p/build/libgeo.so.debug
lib /p/build/libgeo.so.tmp1a2b3c4
exe /p/build/app.dSYM/Contents/app
exe /scratch/out/app
exe /data/app
exe /opt/tool
link /p/build-linked /scratch/out
link /p/data /data
link /p/tool /opt/tool
link /p/build/out ..
link /p/loop.sh loop.sh
link /p/dangling.sh nowhere
-- p/.gitignore --
build
-- p/run.sh --
-- p/run.sh~ --
#!/bin/sh
-- p/wrapper --
#!/bin/sh
-- p/wrapper.in --
#!/bin/sh
-- p/script.rb --
#!/usr/bin/ruby
-- p/README --
-- p/.git/hooks/pre-commit --
#!/bin/sh
-- scratch/out/generated.sh --
`)
	must(t, os.Link(root+"/p/wrapper", root+"/p/wrapper-again"))
	must(t, syscall.Mkfifo(root+"/p/pipe.sh", 0o644))
	expect(t, entriesOf(checkPaths(t, Options{Root: root}, root+"/p", root+"/p/build", root+"/p/run.sh")),
		"/p/build/libgeo.so.1.0", "/p/build/python3.11", "/p/run.sh", "/p/tool", "/p/wrapper", "/scratch/out/app")
}

func TestNamedPaths(t *testing.T) {
	root, _ := fixture.Build(t, `
-- machine --
link /p/alias.sh /p/real.sh
-- p/ldlens.toml --
exclude = ["*.inc"]
-- p/real.sh --
export PATH = /opt
-- p/env.inc --
export PATH = /opt
-- p/tool --
#!/usr/bin/ruby
export PATH = /opt
-- p/paths.py --
a=1
PATH = 2
-- p/README --
PATH = the folders to search
`)
	t.Chdir(root)
	expect(t, problemsOf(checkPaths(t, Options{Root: "."}, "p/alias.sh", "./p/env.inc", "p/tool", "p/paths.py", "p/README", "p")),
		"p/env.inc:1 error space-around-equals", "p/alias.sh:1 error space-around-equals")

	must(t, syscall.Mkfifo("p/pipe", 0o644))
	w, err := New(Options{Root: ".", Analyzers: analyzers.All}, "p/absent.sh", "p/pipe", "p/real.sh")
	must(t, err)
	report, err := w.Check(t.Context())
	if want := "cannot read p/absent.sh: no such file or directory\np/pipe is not a regular file"; fmt.Sprint(err) != want {
		t.Errorf("got error %q, want %q", err, want)
	}
	expect(t, problemsOf(report), "p/real.sh:1 error space-around-equals")
}

func TestOneFolderHoldsProjectsForDifferentTargets(t *testing.T) {
	examples := t.TempDir()
	for name, machine := range map[string]string{"mac": "macos 14.5 arm64", "linux": "linux x86_64"} {
		root, _ := fixture.Build(t, "-- machine --\n"+machine+"\nexe /p/app needs=/opt/libgeo\n-- ldlens.toml --\narch = '"+machine[strings.LastIndex(machine, " ")+1:]+"'\nroot = '.'\nexclude = ['/bin', '/usr', '/lib*']\n")
		must(t, os.Rename(root, filepath.Join(examples, name)))
	}
	t.Chdir(examples)
	report := checkPaths(t, Options{}, ".")
	expect(t, problemsOf(report), "linux/p/app:0 error missing-library", "mac/p/app:0 error missing-library")
	if got := report.Findings[len(report.Findings)-1].Result.Checker.Machine.Describe(); len(report.Targets) != 2 || got != "macOS 14.5 arm64" {
		t.Errorf("%d targets, the last %s", len(report.Targets), got)
	}
}

func TestSettings(t *testing.T) {
	root, _ := fixture.Build(t, `
-- machine --
lib /opt/geo/libgeo.so.1
exe /p/app needs=libgeo.so.1
exe /p/host defines=host_api
plugin /p/plugins/good.so undefined=host_api
plugin /p/plugins/bad.so undefined=gone_api
exe /out/tool needs=libgone.so
exe /p/vendor/tool needs=libgone.so.2
-- p/ldlens.toml --
build = ["../out"]
exclude = ["vendor"]
colour = true
[env]
LD_LIBRARY_PATH = "/opt/geo:$LD_LIBRARY_PATH"
[severity]
space-around-equals = "warning"
no-such-rule = "off"
missing-library = "loud"
[hosts]
host = ["plugins/*.so"]
-- p/run.sh --
export PATH = /opt
`)
	t.Chdir(root)
	expect(t, problemsOf(checkPaths(t, Options{Root: "."}, "p")),
		"out/tool:0 error missing-library",
		"p/ldlens.toml:3 error bad-setting", "p/ldlens.toml:8 error bad-setting", "p/ldlens.toml:9 error bad-setting",
		"p/plugins/bad.so:0 error missing-symbol", "p/run.sh:1 warning space-around-equals")
	if got := problemsOf(checkPaths(t, Options{Root: ".", Env: []string{"LD_LIBRARY_PATH="}}, "p/app")); !slices.Contains(got, "p/app:0 error missing-library") {
		t.Errorf("--env did not override the settings: %q", got)
	}
}

func locate(t *testing.T, options Options, path string) (*check.Checker, string) {
	t.Helper()
	w, err := New(options, path)
	must(t, err)
	place, _, err := w.find(path)
	must(t, err)
	return place.Checker, place.Path
}

func TestNothingAboveOrOutsideTheRootLeaksIn(t *testing.T) {
	outer := t.TempDir()
	testenv.WriteFile(t, outer+"/ldlens.toml", "os = 'macos'\n")
	testenv.WriteFile(t, outer+"/root/p/run.sh", "")
	testenv.WriteFile(t, outer+"/root/q/ldlens.toml", "root = '/'\narch = 'arm64'\nbuild = ['../..']\n")
	testenv.WriteFile(t, outer+"/root/r/run.sh", "")
	must(t, os.Symlink(outer+"/ldlens.toml", outer+"/root/r/ldlens.toml"))
	options := Options{Root: outer + "/root", Arch: platform.AMD64, Environ: []string{"LD_LIBRARY_PATH=/host"}}
	for _, folder := range []string{"/p", "/q", "/r"} {
		checker, target := locate(t, options, outer+"/root"+folder)
		start := checker.Start(checker.Machine.View(), analysis.Entry{})
		_, leaked := start.Lookup("LD_LIBRARY_PATH")
		if m := checker.Machine; m.Describe() != "Linux x86_64" || target != folder || leaked || len(m.Mounts) > 0 || start.Get("PATH").Value.String() != m.DefaultPath() {
			t.Errorf("%s: at %s on %+v, with the host's environment: %v", folder, target, m.Options, leaked)
		}
	}
	if report := checkPaths(t, options, outer+"/root/q"); len(report.Findings) != 1 || !strings.Contains(report.Findings[0].Message, "outside the root") {
		t.Errorf("a build folder outside the root gave %v", report.Findings)
	}
	if checker, _ := locate(t, Options{}, outer+"/root/p/run.sh"); checker.Machine.OS != platform.MacOS {
		t.Error("without a root, the settings above were not read")
	}
}

func TestProjectOutsideItsRootIsMounted(t *testing.T) {
	root, target := fixture.Build(t, "-- machine --\nlib /opt/geo/libgeo.so.1\n")
	project, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	must(t, os.WriteFile(project+"/app", fixture.Bytes(t, target, "exe /app needs=libgeo.so.1"), 0o755))
	testenv.WriteFile(t, project+"/run.sh", "LD_LIBRARY_PATH=/opt/geo ./app\n./app\n")
	t.Chdir(project)
	expect(t, problemsOf(checkPaths(t, Options{Root: root}, "run.sh")), "run.sh:2 error missing-library")
	// This computer's folder never stands in for one that the target has.
	must(t, os.MkdirAll(root+project, 0o755))
	if checker, _ := locate(t, Options{Root: root}, "run.sh"); checker.Machine.View().Stat(project + "/app").Exists() {
		t.Error("a file that was not named is visible on the target")
	}
	must(t, os.Remove(root+project))
	testenv.WriteFile(t, "ldlens.toml", fmt.Sprintf("root = %q\n", root))
	expect(t, problemsOf(checkPaths(t, Options{}, "run.sh")), "run.sh:2 error missing-library")
	testenv.WriteFile(t, "ldlens.toml", "root = 'absent'\n")
	expect(t, problemsOf(checkPaths(t, Options{}, "ldlens.toml")), "ldlens.toml:1 error bad-setting")
}

func TestLoginStartsFromTheStartUpFiles(t *testing.T) {
	root, _ := fixture.Build(t, "-- home/u/.profile --\nexport LD_LIBRARY_PATH=/opt/geo\n")
	checker, _ := locate(t, Options{Root: root, Login: true, Env: []string{"HOME=/home/u", "SHELL=/bin/sh"}}, root)
	for entry, want := range map[string]string{"/p/run.sh": "/opt/geo", "/home/u/.profile": ""} {
		if got := checker.Start(checker.Machine.View(), analysis.Entry{Path: entry}).Get("LD_LIBRARY_PATH").Value.String(); got != want {
			t.Errorf("%s starts with %q, want %q", entry, got, want)
		}
	}
}

func TestTheRulesOfDoctorAndExplainTakeASeverity(t *testing.T) {
	settings := "[severity]\n"
	for _, rule := range analysis.Rules([]*analysis.Analyzer{doctor.Doc, explain.Doc}) {
		settings += rule.Name + " = 'off'\n"
	}
	root, _ := fixture.Build(t, "-- p/ldlens.toml --\n"+strings.Replace(settings, "\n", "\nno-such-rule = 'off'\n", 1))
	expect(t, problemsOf(checkPaths(t, Options{Root: root}, root+"/p")), root+"/p/ldlens.toml:2 error bad-setting")
}
