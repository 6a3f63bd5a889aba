package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"ldlens/internal/analysis"
	"ldlens/internal/fixture"
	"ldlens/internal/report"
	"ldlens/internal/testenv"
)

const shadowed = `
-- machine --
lib /opt/old/libgeo.so.2 defines=geo_init
lib /opt/new/libgeo.so.2 defines=geo_init,geo_area
exe /app/plot needs=libgeo.so.2:geo_area
-- app/run.sh --
#!/bin/sh
TOKEN=hunter2 LD_LIBRARY_PATH=/opt/old:/opt/new ./plot
`

type outcome struct {
	stdout, stderr string
	status         int
}

// enter lays out a machine, and makes its root the working folder.
func enter(t *testing.T, archive string) {
	t.Helper()
	testenv.PrivateCache(t)
	root, _ := fixture.Build(t, archive)
	t.Chdir(root)
}

func ldlens(t *testing.T, stdin, commandLine string) outcome {
	t.Helper()
	var stdout, stderr strings.Builder
	a := &app{stdin: strings.NewReader(stdin), stdout: &stdout, stderr: &stderr}
	status := a.run(t.Context(), strings.Fields(commandLine))
	return outcome{stdout.String(), stderr.String(), status}
}

// expect runs a command line, whose output must hold each text, or lack it if it starts with "!".
func expect(t *testing.T, commandLine string, status int, texts ...string) outcome {
	t.Helper()
	o := ldlens(t, "", commandLine)
	o.must(t, status, texts...)
	return o
}

func (o outcome) must(t *testing.T, status int, texts ...string) {
	t.Helper()
	if o.status != status {
		t.Errorf("status %d, want %d:\n%s%s", o.status, status, o.stdout, o.stderr)
	}
	for _, text := range texts {
		if text, lacks := strings.CutPrefix(text, "!"); strings.Contains(o.stdout+o.stderr, text) == lacks {
			t.Errorf("holds %q: %t, want %t:\n%s%s", text, lacks, !lacks, o.stdout, o.stderr)
		}
	}
}

func (o outcome) diagnostics(t *testing.T) []report.Diagnostic {
	t.Helper()
	var output struct{ Diagnostics []report.Diagnostic }
	if err := json.Unmarshal([]byte(o.stdout), &output); err != nil || output.Diagnostics == nil {
		t.Fatalf("%v in:\n%s%s", err, o.stdout, o.stderr)
	}
	return output.Diagnostics
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestCheck(t *testing.T) {
	enter(t, shadowed)
	for flags, want := range map[string]string{
		"":                "app/run.sh:2:31: error: plot will fail",
		"--color always":  "\x1b[1;31merror: \x1b[0m",
		"--format github": "::error title=shadowed-library,file=app/run.sh,line=2,col=31,",
		"--format sarif":  `"ruleId": "shadowed-library"`,
		"--format json":   `"preferred": true`,
	} {
		expect(t, "check --root . app "+flags, problemsFound, want, "!hunter2")
	}
	expect(t, "check --root . --exit-zero app", clean, "1 error in 2 files checked", `"ldlens fix" mends 1`, "!\x1b")
	expect(t, "check --root . --exclude *.sh --env LD_LIBRARY_PATH=/opt/new app", clean, "no problems in 1 file")
	expect(t, "check --root . --format json opt", clean, `"diagnostics": []`)
	expect(t, "tree --root . --os macos@13.1 --arch arm64 app/plot", problemsFound, "macOS 13.1 arm64")
	expect(t, "check --root . --exit-zero absent app", couldNotRun, "cannot read absent", "plot will fail")
	t.Chdir("app")
	expect(t, "check --root ..", problemsFound, "run.sh:2:31", "!app/run.sh")
}

func TestBadCommandLines(t *testing.T) {
	enter(t, shadowed)
	for commandLine, want := range map[string]string{
		"chek":                          "check",
		"check --frob":                  "unknown flag: --frob",
		"check --format xml":            "use one of text, json, sarif, github",
		"check --os windows":            `unknown system "windows"`,
		"check --arch mips":             `unknown architecture "mips"`,
		"check --env A=1 --env hunter2": "--env number 2 is not NAME=VALUE",
		"check --root absent":           "root: ",
		"check a\x1b[2Jb":               `cannot read a\x1b[2Jb`,
		"fix --diff --format json":      "takes no --format",
		"tree":                          "requires at least 1 arg",
		"tree --format sarif x":         "use one of text, json",
		"tree --root . app/run.sh":      "run.sh",
		"rules nonsense":                `there is no rule "nonsense"`,
	} {
		if o := expect(t, commandLine, couldNotRun, want, "!hunter2", "!\x1b"); o.stdout != "" {
			t.Errorf("%s writes to standard output: %s", commandLine, o.stdout)
		}
	}
}

func TestProofsAreBounded(t *testing.T) {
	enter(t, shadowed)
	testenv.WriteFile(t, "app/run.sh", strings.Repeat("export LD_LIBRARY_PATH = /opt/new\n", 40)+strings.Repeat("#\n", 1<<17))
	expect(t, "check --root . app/run.sh", problemsFound, "fix: Remove", "Fixes are not shown for")
}

func TestTree(t *testing.T) {
	enter(t, shadowed)
	expect(t, "tree --root . app/plot", problemsFound, "app/plot", "libgeo.so.2 not found")
	expect(t, "tree --root . --format json app/plot", problemsFound, `"file": "app/plot"`, `"path": null`)
	expect(t, "tree --root . --format json --env LD_LIBRARY_PATH=opt/old app/plot", clean, `opt/old/libgeo.so.2"`)
	expect(t, "tree --root . --symbols --env LD_LIBRARY_PATH=/opt/old app/plot", problemsFound, "geo_area")
	expect(t, "tree --root . --format json absent", couldNotRun, `"trees": []`)
}

func TestExplainLeavesOutWhatIsExcluded(t *testing.T) {
	enter(t, shadowed)
	const log = "./plot: symbol lookup error: ./plot: undefined symbol: geo_area\n"
	t.Chdir("app")
	ldlens(t, log, "explain --root ..").must(t, problemsFound, "run.sh:2")
	testenv.WriteFile(t, "ldlens.toml", `exclude = ["run.sh"]`)
	ldlens(t, log, "explain --root ..").must(t, problemsFound, "!run.sh")
}

func TestExplain(t *testing.T) {
	enter(t, shadowed)
	const log = "\n./plot: error while loading shared libraries: libgeo.so.2: cannot open shared object file: No such file or directory\n"
	ldlens(t, log, "explain --root .").must(t, problemsFound, "<stdin>:2:", "2 | ./plot: error while loading", "error: libgeo.so.2")
	testenv.WriteFile(t, "job.out", log)
	if found := expect(t, "explain --root . --format json job.out", problemsFound).diagnostics(t); len(found) != 1 || found[0].File != "job.out" {
		t.Errorf("found %v", found)
	}
	ldlens(t, "all is well", "explain --root . -").must(t, clean, "no error here")
	ldlens(t, strings.Repeat("x", 9<<20), "explain --root .").must(t, couldNotRun, "limit of 8 MiB")
	expect(t, "explain absent", couldNotRun, "absent")
}

func TestDoctor(t *testing.T) {
	enter(t, shadowed+"-- home/u/.profile --\nexport LD_LIBRARY_PATH = /opt/new\n")
	const doctor = "doctor --root . --env HOME=/home/u --env SHELL=/bin/bash"
	expect(t, doctor, problemsFound, "Linux", ".profile:1")
	expect(t, doctor+" --format json", problemsFound, `home/u/.profile"`, `"preferred": true`)
	testenv.WriteFile(t, "home/u/.profile", "export LD_LIBRARY_PATH=/opt/new\n")
	expect(t, doctor, clean, "/opt/new")
}

func TestServeExitStatus(t *testing.T) {
	frame := func(message string) string { return fmt.Sprintf("Content-Length: %d\r\n\r\n%s", len(message), message) }
	ldlens(t, frame(`{"jsonrpc":"2.0","method":"exit"}`), "serve --stdio").must(t, 1)
	ldlens(t, "", "serve").must(t, clean)
}

func TestWatch(t *testing.T) {
	enter(t, shadowed)
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	output, stdout := io.Pipe()
	status := make(chan int, 1)
	go func() {
		defer stdout.Close()
		status <- (&app{stdout: stdout, stderr: io.Discard}).run(ctx, strings.Fields("check --watch --root . --format json app"))
	}()
	reports := json.NewDecoder(output)
	await := func(findings int) {
		var got struct{ Diagnostics []any }
		for got.Diagnostics == nil || len(got.Diagnostics) != findings {
			if err := reports.Decode(&got); err != nil {
				t.Fatalf("no report with %d findings: %v", findings, err)
			}
		}
	}
	await(1)
	testenv.WriteFile(t, "app/run.sh", "#!/bin/sh\nLD_LIBRARY_PATH=/opt/new ./plot\n")
	await(0)
	stop()
	_, _ = io.Copy(io.Discard, output)
	if got := <-status; got != clean {
		t.Errorf("status %d", got)
	}
}

func TestCompletion(t *testing.T) {
	for words, want := range map[string]string{
		"rules shad": "shadowed-library\t", "check --format s": "sarif", "tree --os m": "macos", "fix --arch a": "arm64", "check --root x": ":16",
	} {
		expect(t, "__complete "+words, clean, want)
	}
	expect(t, "completion zsh", clean, "#compdef ldlens")
	expect(t, "--version", clean, "ldlens version ")
}

func TestRules(t *testing.T) {
	expect(t, "rules", clean, "shadowed-library", "bad-setting", "log-cuda-error", "doctor-driver")
	expect(t, "rules bad-setting", clean, "bad-setting (settings)\n\nA line of ldlens.toml", "!shadowed-library")
	expect(t, "rules --format json", clean, `"name": "shadowed-library"`)
}

func TestRuleReferenceIsCurrent(t *testing.T) {
	if ldlens(t, "", "rules --format markdown").stdout != read(t, "../../docs/rules.md") {
		t.Error("docs/rules.md is out of date: go run ./cmd/ldlens rules --format markdown > docs/rules.md")
	}
}

func TestEveryFlagIsDocumented(t *testing.T) {
	manual, flag := read(t, "../../docs/cli.md"), regexp.MustCompile(`(?m)^ +(?:-\w, )?(--[\w-]+)`)
	for _, command := range strings.Fields("check fix tree needs explain doctor rules serve") {
		flags := flag.FindAllStringSubmatch(ldlens(t, "", command+" --help").stdout, -1)
		if len(flags) < 2 {
			t.Errorf("the help of %s lists no flags", command)
		}
		for _, match := range flags {
			if !strings.Contains(manual, "`"+match[1]) {
				t.Errorf("docs/cli.md lacks %s %s", command, match[1])
			}
		}
	}
}

func TestExamples(t *testing.T) {
	scratch := t.TempDir()
	if err := os.CopyFS(filepath.Join(scratch, "examples"), os.DirFS("../../examples")); err != nil {
		t.Fatal(err)
	}
	t.Chdir(scratch)
	var got []string
	for _, d := range expect(t, "check --exit-zero --format json examples", clean).diagnostics(t) {
		got = append(got, fmt.Sprintf("%s:%d %s", strings.TrimPrefix(d.File, "examples/"), d.Line, d.Rule))
	}
	want := []string{
		"linux/trainer/Makefile:2 mangled-origin",
		"linux/trainer/env.sh:3 misspelt-variable",
		"linux/trainer/train.sh:9 missing-library",
		"macos/solver/bin/report:0 missing-library",
		"macos/solver/env.sh:3 space-around-equals",
		"macos/solver/run.sh:5 shadowed-library",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q\nwant %q", got, want)
	}
	testenv.PrivateCache(t)
	ldlens(t, "y\n", "fix --ask --binaries examples/macos").must(t, clean, "fixed examples/macos/solver/run.sh", "fixed examples/macos/solver/bin/report")
}

func TestWhatIsNotJudgedIsCountedAndListed(t *testing.T) {
	enter(t, "-- p/.git/HEAD --\n-- p/job.sh --\n#!/bin/sh\n/opt/solver/bin/solve\n")
	expect(t, "check --root . p", clean, "no problems", "1 place is not judged", "!solver")
	expect(t, "check --root . --unjudged p", clean, "p/job.sh:2:1: not judged: /opt/solver/bin/solve does not exist")
	expect(t, "check --root . --format json p", clean, `"unjudged": [`, `"line": 2`, `"why": "`)
	expect(t, "check --root . --format json p/job.sh", problemsFound, `"unjudged": []`)
}

func TestEveryRuleHasItsRowOfSeverity(t *testing.T) {
	var documented []string
	for _, rule := range allRules() {
		documented = append(documented, rule.Name)
	}
	if listed := analysis.WeighedRules(); !slices.Equal(listed, documented) {
		t.Errorf("the table of severities lists\n%s\nbut the rules are\n%s", listed, documented)
	}
}
