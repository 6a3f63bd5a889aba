package formats_test

import (
	"strings"
	"testing"

	"ldlens/analyzers"
	"ldlens/internal/analysis"
	"ldlens/internal/analysis/analysistest"
	"ldlens/internal/check"
	"ldlens/internal/script/formats"
	"ldlens/internal/source"
)

// samples are a healthy file of each format, and what nests in it.
var samples = map[string]struct{ path, text, nesting string }{
	"csh":     {"/p/a.csh", "set a = (x \"y z\")\nif ($?b && -d ~/$a[1]:h) then\nsetenv PATH ${PATH}:`pwd`\nelse\n( cd /; ls ) >& x\nendif\nswitch ($a)\ncase x*:\nbreaksw\nendsw\nforeach i (*)\nend\n", "if (1) then\n( ( "},
	"fish":    {"/p/a.fish", "function f -a x\nset -lx PATH $x {$a}b \"$(pwd)\" $PATH[1]\nend\nif not begin; f 1; end; and test -d x\nfor i in a b; switch $i; case a; end; end\nend\nA=1 ls | cat 2>&1\n", "begin\nset a (echo "},
	"tcl":     {"/p/modulefiles/a", "#%Module\nset a [file join /x $env(HOME)]\nif {[info exists env(A)]} {prepend-path PATH \"$a/bin\"} else {return}\nforeach i {a b} {setenv A $i}\n", "if {1} {set a [file join "},
	"lua":     {"/p/modulefiles/a.lua", "help([[x]]) -- c\nlocal a = os.getenv(\"A\") or '/x'\nif not isDir(a) then prepend_path(\"PATH\", pathJoin(a, \"b\" .. a)) elseif a == 1 then return else load 'x' end\n", "if a then f(("},
	"plist":   {"/p/a.plist", "<plist><dict><key>EnvironmentVariables</key><dict><key>PATH</key><string>/bin:/a&amp;b</string></dict><key>ProgramArguments</key><array><string>ls</string></array></dict></plist>", "<key>Program</key><dict>"},
	"paths":   {"/etc/paths.d/a", "/opt/a\n# c\n$HOME/b \\\n~/c\n", "\\\n"},
	"launchd": {"/etc/launchd.conf", "setenv PATH \"/a b:$PATH\"\nlimit maxfiles 1\n", "setenv \""},
	"dotenv":  {"/p/.env", "export A='x' # c\nB=\"${A:-$HOME}\\n\"\nPATH=~/b:${PATH:+$PATH}\n", "A=${A:-"},
	"login":   {"/etc/environment", "A=\"x\" # c\nexport PATH=/bin\n", "A=\"\\\n"},
	"systemd": {"/p/a.service", "[Service]\nEnvironment=\"A=x y\" \\\n PATH=/bin:%h\nEnvironmentFile=-/x\nExecStart=-@/bin/ls ls ${A}/x $A\n", "ExecStart=${"},
	"desktop": {"/p/a.desktop", "[Desktop Entry]\nPath=/\nExec=env \"A=x\" sh -c \"ls\" %U\n", "Exec=env "},
	"vscode": {"/p/.vscode/launch.json", `{"configurations":[{"type":"lldb","request":"launch","program":"${workspaceFolder}/a","env":{"PATH":"${env:PATH}:\\"}}], // c
"tasks":[{"type":"shell","command":"A=~ ls 'x' && cd $(pwd)","options":{"cwd":"/"}}]}`, "[{\"a\":"},
	"docker":   {"/p/Dockerfile", "FROM debian AS a\nARG V=1\nENV A=\"x\" \\\n# c\n  PATH=${PATH}:/$V\nENV B c\nRUN <<E\nx\nE\nRUN export A=1 && ls\nFROM alpine\nCOPY --from=a /x .\nADD . /p\nHEALTHCHECK CMD x\nCMD [\"/p/x\"]\n", "ENV A=${A:-"},
	"compose":  {"/p/compose.yaml", "x: &a {A: '${B:-c}'}\nservices:\n  s:\n    image: alpine\n    environment: {<<: *a}\n    volumes: [.:/p]\n    command: sh -c \"PATH=/a:$$PATH ls\"\n", "- ["},
	"workflow": {"/p/.github/workflows/a.yml", "jobs:\n  j:\n    strategy: {matrix: {os: [macos-14]}}\n    runs-on: ${{ matrix.os }}\n    steps:\n    - uses: actions/checkout@v4\n    - if: a && !(b == 'c')\n      env: {A: \"\\x41\"}\n      run: |\n        echo A=$A >>$GITHUB_ENV\n", "${{ ("},
	"make":     {"/p/Makefile", "A ?= $(if $(B),x,$(B:.c=.o))\nifeq ($(A),x)\nexport PATH := /bin:$(PATH)\nendif\ndefine f\n$(1)\nendef\na: b.o ; cc -o $@ $^ -Wl,-rpath,'$$ORIGIN' && cp a /x\n%.o: %.c\n\t@cc -c $<\n", "ifdef PATH\nA := $(strip "},
	"cmake":    {"/p/CMakeLists.txt", "project(a C) #[[c]]\nset(CMAKE_INSTALL_RPATH \"$ORIGIN;/${A}\")\nfunction(f x)\nif(NOT (x AND UNIX))\nadd_executable(${x} [=[a]=])\nendif()\nendfunction()\nforeach(i a b)\nf(${i})\nendforeach()\ninstall(TARGETS a)\n", "if(UNIX)\nset(a ${"},
}

// survives checks text, and that no rule fails on it and every fix applies.
func survives(t *testing.T, checker *check.Checker, path, head, text string) []analysis.Diagnostic {
	t.Helper()
	file := source.NewFile(path, text)
	result := checker.Run(checker.Machine.View().AssumeText(file), analysis.Entry{Path: path, Format: formats.Detect(path, head)})
	for _, d := range result.Diagnostics {
		// These formats say so when their syntax is broken.
		mayRefuse := strings.HasSuffix(path, "ml") || strings.HasSuffix(path, "Dockerfile")
		if d.Rule == check.InternalRule || d.Rule == check.UnreadableRule && !mayRefuse {
			t.Fatal(d.Message)
		}
		for _, fix := range d.Fixes {
			if _, err := source.Apply(file, fix.Edits); err != nil {
				t.Fatalf("%s: %v", fix.Title, err)
			}
		}
	}
	return result.Diagnostics
}

func newChecker(tb testing.TB, path string) *check.Checker {
	return analysistest.NewChecker(tb, "-- "+path[1:]+" --\n", analyzers.All...)
}

func fuzz(f *testing.F, name string) {
	sample := samples[name]
	checker := newChecker(f, sample.path)
	f.Add(sample.text)
	f.Add(strings.ReplaceAll(sample.text, "\n", "\r\n"))
	f.Fuzz(func(t *testing.T, text string) { survives(t, checker, sample.path, sample.text, text) })
}

func FuzzCsh(f *testing.F)      { fuzz(f, "csh") }
func FuzzFish(f *testing.F)     { fuzz(f, "fish") }
func FuzzTcl(f *testing.F)      { fuzz(f, "tcl") }
func FuzzLua(f *testing.F)      { fuzz(f, "lua") }
func FuzzPlist(f *testing.F)    { fuzz(f, "plist") }
func FuzzPaths(f *testing.F)    { fuzz(f, "paths") }
func FuzzLaunchd(f *testing.F)  { fuzz(f, "launchd") }
func FuzzDotenv(f *testing.F)   { fuzz(f, "dotenv") }
func FuzzLogin(f *testing.F)    { fuzz(f, "login") }
func FuzzSystemd(f *testing.F)  { fuzz(f, "systemd") }
func FuzzDesktop(f *testing.F)  { fuzz(f, "desktop") }
func FuzzVSCode(f *testing.F)   { fuzz(f, "vscode") }
func FuzzDocker(f *testing.F)   { fuzz(f, "docker") }
func FuzzCompose(f *testing.F)  { fuzz(f, "compose") }
func FuzzWorkflow(f *testing.F) { fuzz(f, "workflow") }
func FuzzMake(f *testing.F)     { fuzz(f, "make") }
func FuzzCMake(f *testing.F)    { fuzz(f, "cmake") }

func TestHalfTypedAndDeeplyNestedFiles(t *testing.T) {
	for name, sample := range samples {
		t.Run(name, func(t *testing.T) {
			checker := newChecker(t, sample.path)
			for i := range len(sample.text) {
				survives(t, checker, sample.path, sample.text, sample.text[:i])
				survives(t, checker, sample.path, sample.text, sample.text[:i]+sample.text[i+1:])
			}
			survives(t, checker, sample.path, sample.text, sample.text+strings.Repeat(sample.nesting, 20_000))
		})
	}
}

func TestLoneCarriageReturnsAreReadOrRefused(t *testing.T) {
	for name, sample := range samples {
		t.Run(name, func(t *testing.T) {
			text := strings.ReplaceAll(sample.text, "\n", "\r")
			found := problemsIn(t, t.TempDir()+sample.path, text)
			isRefused := len(found) == 1 && found[0].Rule == check.UnreadableRule
			if isRefused == (name == "plist" || name == "vscode") {
				t.Fatalf("got %v", summarise(found))
			}
			if !isRefused {
				return
			}
			if fixed, _ := source.Apply(found[0].Span.File, found[0].Fixes[0].Edits); fixed != sample.text {
				t.Errorf("the fix gives %q", fixed)
			}
		})
	}
}

func TestWhatIsPassedOverIsListed(t *testing.T) {
	for _, row := range []struct{ path, text, want string }{
		{"/p/a.plist", "bplist00\x00", "binary form"},
		{"/p/a.plist", "<plist><dict><key>Program</key><string>a & b</string></dict></plist>", "XML"},
		{"/p/Makefile", "# Generated by configure.\nall:\n", "generated"},
		{"/p/Makefile", "$(error choose a board)\n", "stops here"},
		{"/p/.env", "A=1\nif true; then\n", "taken for a script"},
		{"/p/a.csh", "goto done\n", "goto"},
		{"/p/modulefiles/a.lua", "for i = 1, 2 do end\n", "Lua"},
		{"/p/a.sh", "\x00\x01\n", "NUL"},
		{"/p/a.sh", "package: geo\nenv:\n  A: (a\n---\nmake\n", "YAML"},
		{"/p/a.zsh", "for f (a b) echo $f\n", "cannot be parsed"},
		{"/p/a.zsh", strings.Repeat("for f (a b) echo $f\n", 20), "cannot be parsed"},
	} {
		checker := newChecker(t, row.path)
		result := checker.Run(checker.Machine.View().AssumeText(source.NewFile(row.path, row.text)), analysis.Entry{Path: row.path, Format: formats.ByName(row.path)})
		if len(result.Diagnostics) > 0 || len(result.Unjudged) == 0 || !strings.Contains(result.Unjudged[0].Why, row.want) {
			t.Errorf("%q: found %v, and listed %v", row.text, summarise(result.Diagnostics), result.Unjudged)
		}
	}
}

func TestRunawayFilesHitALimit(t *testing.T) {
	for path, text := range map[string]string{
		"/p/a.csh":          "set a = x\n" + strings.Repeat("set a = $a$a\n", 64),
		"/p/a.fish":         "function f; f; f; end; f\n",
		"/p/.env":           "A=x\n" + strings.Repeat("A=$A$A\n", 64),
		"/p/Makefile":       "A := x\n" + strings.Repeat("A := $(A)$(A)\n", 64),
		"/p/CMakeLists.txt": "set(A x)\n" + strings.Repeat("set(A ${A}${A})\n", 64),
		"/p/b.csh":          "source b.csh\n",
	} {
		found := survives(t, newChecker(t, path), path, "", text)
		if len(found) == 0 || found[0].Rule != "analysis-limit" {
			t.Errorf("%s: got %v, want a limit", path, found)
		}
	}
}
