package formats_test

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"ldlens/analyzers"
	"ldlens/internal/analysis"
	"ldlens/internal/check"
	"ldlens/internal/env"
	"ldlens/internal/machine"
	"ldlens/internal/source"
	"ldlens/internal/testenv"
)

// A host is one way to hand a line to a shell.
type host struct {
	name, file string
	// form is the file, with LINE on its third line. Each list of pairs in escapes is applied to the line in turn.
	form    string
	escapes [][]string
	// run starts the real reader, if there is one here.
	run []string
}

var (
	inSingleQuotes = []string{"'", `'\''`}
	inDoubleQuotes = []string{`\`, `\\`, `"`, `\"`, "$", `\$`, "`", "\\`"}
	inMake         = []string{"$", "$$"}
	inJSON         = []string{`\`, `\\`, `"`, `\"`}
	inXML          = []string{"&", "&amp;", "<", "&lt;", ">", "&gt;"}
)

var hosts = []host{
	{"script", "a.sh", "#!/bin/bash\n\nLINE\n", nil, []string{"bash", "a.sh"}},
	{"sh -c in single quotes", "a.sh", "#!/bin/bash\n\nbash -c 'LINE'\n", [][]string{inSingleQuotes}, []string{"bash", "a.sh"}},
	{"sh -c in double quotes", "a.sh", "#!/bin/bash\n\nenv A=1 sh -c \"LINE\"\n", [][]string{inDoubleQuotes}, []string{"bash", "a.sh"}},
	{"eval", "a.sh", "#!/bin/bash\n\neval 'LINE'\n", [][]string{inSingleQuotes}, []string{"bash", "a.sh"}},
	{"sh -c in csh", "a.csh", "#!/bin/tcsh\n\nsh -c 'LINE'\n", [][]string{inSingleQuotes}, []string{"tcsh", "-f", "a.csh"}},
	{"sh -c in fish", "a.fish", "#!/usr/bin/fish\n\nsh -c 'LINE'\n", [][]string{{`\`, `\\`, "'", `\'`}}, []string{"fish", "-N", "a.fish"}},
	{"sh -c in fish's double quotes", "a.fish", "#!/usr/bin/fish\n\nsh -c \"LINE\"\n", [][]string{inJSON, {"$", `\$`}}, []string{"fish", "-N", "a.fish"}},
	{"recipe", "Makefile", "run:\n\t@true\n\t@LINE\n", [][]string{inMake}, []string{"make", "-s"}},
	{"continued recipe", "Makefile", "run:\n\ttrue; \\\n\tLINE\n", [][]string{inMake}, []string{"make", "-s"}},
	{"one shell", "Makefile", ".ONESHELL:\nrun:\n\tLINE\n\ttrue\n", [][]string{inMake}, []string{"make", "-s"}},
	{"sh -c in a recipe", "Makefile", "run:\n\ttrue\n\tsh -c \"LINE\"\n", [][]string{inDoubleQuotes, inMake}, []string{"make", "-s"}},
	{"RUN", "Dockerfile", "FROM debian:12\nRUN true && \\\n    LINE\n", nil, nil},
	{"RUN with a here-document", "Dockerfile", "FROM debian:12\nRUN <<END\nLINE\nEND\n", nil, nil},
	{"RUN as a list", "Dockerfile", "FROM debian:12\n\nRUN [\"sh\", \"-c\", \"LINE\"]\n", [][]string{inJSON}, nil},
	{"RUN on an unknown base", "Dockerfile", "FROM registry.example/base\n\nRUN LINE\n", nil, nil},
	{"Compose", "compose.yaml", "services:\n  a: {image: \"debian:12\",\n    command: [sh, -c, \"LINE\"]}\n", [][]string{inJSON, inMake}, nil},
	{"workflow", ".github/workflows/a.yml", "jobs:\n  a: {runs-on: ubuntu-22.04, steps: [\n    {run: \"LINE\"}]}\n", [][]string{inJSON}, nil},
	{"unit", "a.service", "[Service]\n\nExecStart=/bin/sh -c \"LINE\"\n", [][]string{inJSON, {"$", "$$", "%", "%%"}}, nil},
	{"task", ".vscode/tasks.json", "{\"tasks\": [{\n\"type\": \"shell\",\n\"command\": \"LINE\"}]}\n", [][]string{inJSON}, nil},
	{
		"launchd job", "a.plist",
		"<plist><dict><key>ProgramArguments</key>\n<array><string>/bin/sh</string><string>-c</string>\n<string>LINE</string></array></dict></plist>\n",
		[][]string{inXML}, nil,
	},
}

// Each mistake is a line and its repair, which gives PYTHONPATH the folders lib and more.
var mistakes = []struct{ rule, wrong, right string }{
	{"space-around-equals", `export PYTHONPATH = "$D/lib:$D/more"`, `export PYTHONPATH="$D/lib:$D/more"`},
	{"space-around-equals", `export PYTHONPATH= $D/lib:$D/more`, `export PYTHONPATH=$D/lib:$D/more`},
	{"curly-quote", `export PYTHONPATH=“$D/lib:$D/more”`, `export PYTHONPATH="$D/lib:$D/more"`},
	{"no-break-space", "export\u00a0PYTHONPATH=$D/lib:$D/more", `export PYTHONPATH=$D/lib:$D/more`},
	{"no-break-space", "export\u2009PYTHONPATH=$D/lib:$D/more", `export PYTHONPATH=$D/lib:$D/more`},
	{"dollar-on-name", `export $PYTHONPATH=$D/lib:$D/more`, `export PYTHONPATH=$D/lib:$D/more`},
	{"unquoted-space", `export PYTHONPATH=$D/lib: $D/more`, `export PYTHONPATH=$D/lib:$D/more`},
	{"wrong-separator", `export PYTHONPATH=$D/lib：$D/more`, `export PYTHONPATH=$D/lib:$D/more`},
	{"wrong-separator", `export PYTHONPATH="$D/lib;/$D/more"`, `export PYTHONPATH="$D/lib:/$D/more"`},
	{"foreign-syntax", `export PYTHONPATH=$(D)/lib:$D/more`, `export PYTHONPATH=${D}/lib:$D/more`},
	{"foreign-syntax", `exprot PYTHONPATH=$D/lib:$D/more`, `export PYTHONPATH=$D/lib:$D/more`},
	{"unexpanded-text", `export PYTHONPATH='$D/lib':$D/more`, `export PYTHONPATH="$D/lib":$D/more`},
	{"unexpanded-text", `export PYTHONPATH=$D/lib:\$D/more`, `export PYTHONPATH=$D/lib:$D/more`},
	{"missing-dollar", `export PYTHONPATH=$D/lib:D/more`, `export PYTHONPATH=$D/lib:$D/more`},
}

func (h host) text(dir, line string) string {
	line = "D=" + dir + "; " + line + " && printenv PYTHONPATH"
	line = strings.NewReplacer("D=", "TOP=", "$D", "$TOP", "(D)", "(TOP)", "{D}", "{TOP}", ":D/", ":TOP/").Replace(line)
	for _, pairs := range h.escapes {
		line = strings.NewReplacer(pairs...).Replace(line)
	}
	return strings.Replace(h.form, "LINE", line, 1)
}

// works reports whether the real reader gives the variable its two folders.
func (h host) works(t *testing.T, dir, text string) bool {
	t.Helper()
	testenv.WriteFile(t, filepath.Join(dir, h.file), text)
	command := exec.CommandContext(t.Context(), testenv.Tool(t, h.run[0]), h.run[1:]...)
	command.Dir, command.Env = dir, []string{"PATH=/usr/bin:/bin"}
	output, _ := command.Output() // a mistake may make it fail
	return strings.ReplaceAll(string(output), "//", "/") == dir+"/lib:"+dir+"/more\n"
}

func problemsIn(t *testing.T, name, text string) (problems []analysis.Diagnostic) {
	t.Helper()
	testenv.WriteFile(t, name, text)
	m, err := machine.New(machine.Options{})
	if err != nil {
		t.Fatal(err)
	}
	start := env.FromList([]string{"PATH=/usr/bin:/bin"})
	checker := &check.Checker{Machine: m, Analyzers: analyzers.All, Start: func(*machine.View, analysis.Entry) env.Env { return start }}
	entry, _ := check.EntryFor(m.View(), name)
	entry.Named = true
	for _, d := range checker.Run(m.View(), entry).Diagnostics {
		if d.Severity.IsProblem() || d.Rule == check.InternalRule {
			problems = append(problems, d)
		}
	}
	return problems
}

func TestEveryMistakeIsCaughtInEveryHost(t *testing.T) {
	for _, h := range hosts {
		t.Run(h.name, func(t *testing.T) {
			dir, _ := filepath.EvalSymlinks(t.TempDir())
			testenv.WriteFile(t, dir+"/lib/a.py", "")
			testenv.WriteFile(t, dir+"/more/b.py", "")
			name := filepath.Join(dir, h.file)
			for _, mistake := range mistakes {
				wrong, right := h.text(dir, mistake.wrong), h.text(dir, mistake.right)
				for _, d := range problemsIn(t, name, right) {
					t.Errorf("%s is sound, but: %s", mistake.right, d.Message)
				}
				found := problemsIn(t, name, wrong)
				if len(found) != 1 || found[0].Rule != mistake.rule || found[0].Span.Line() != 3 || len(found[0].Fixes) == 0 {
					t.Errorf("%s: want one %s on line 3 with a fix, got %v", mistake.wrong, mistake.rule, summarise(found))
					continue
				}
				fixed, err := source.Apply(found[0].Span.File, found[0].Fixes[0].Edits)
				switch {
				case err != nil || h.run == nil && fixed != right:
					t.Errorf("%s is fixed to\n%s\nwant\n%s (%v)", mistake.wrong, fixed, right, err)
				case h.run != nil && h.works(t, dir, wrong):
					t.Errorf("%s works for %s as it is", mistake.wrong, h.run[0])
				case h.run != nil && !h.works(t, dir, fixed):
					t.Errorf("%s does not work for %s once it is fixed to\n%s", mistake.wrong, h.run[0], fixed)
				}
			}
		})
	}
}

func summarise(found []analysis.Diagnostic) (lines []string) {
	for _, d := range found {
		lines = append(lines, d.Rule+" at "+d.Span.Text()+": "+d.Message)
	}
	return lines
}

// Each text is put before a setting, and judged by the real shells' -n.
var syntaxSamples = []string{
	"if true; then\n  echo a", "if true\n  echo a\nfi", "for x in a b\n  echo $x\ndone", "while true; do\n  echo a", "case a in\n  a) echo a ;;",
	"echo a\nfi", "echo a\ndone", "if true; then\nfi", "f() {\n  echo a", "echo a\n}", "echo a )", "(echo a", "echo $(date", `echo "a`, "echo 'a",
	"echo a &&\n&& echo b", "echo a\n| cat", "echo (a)", "echo a (b)", "echo a >", "else", "echo a ;;",
	"a=(1 2)", "cat <<<a", "diff <(a) <(b)", "function f { :; }", "for ((;;)); do break; done",
	`new+=("${old[i]}"=TRUE)`, "size=${grid:2:}", "eval a=(1 2)", "echo $((cd /; pwd) | cat)", "((cd /); pwd)", "echo ${(%):-%x}", "echo ${a b}",
	"for f (a b) echo $f", "if [[ -n a ]] { echo a }", "{ echo a }", "cat <<END", "echo `echo a`",
}

func TestSyntaxErrorsAreThoseOfRealShells(t *testing.T) {
	for shell, atLeast := range map[string]int{"bash": 22, "dash": 27, "zsh": 3} {
		t.Run(shell, func(t *testing.T) {
			program, name, caught := testenv.Tool(t, shell), filepath.Join(t.TempDir(), "a.sh"), 0
			for _, sample := range syntaxSamples {
				found := problemsIn(t, name, "#!"+program+"\n/usr/bin/env perl -e 1\n"+sample+"\n")
				rejected := exec.CommandContext(t.Context(), program, "-n", name).Run() != nil
				if len(found) > 0 && !rejected {
					t.Errorf("%s accepts %q, but: %v", shell, sample, summarise(found))
				}
				if len(found) > 0 {
					caught++
				} else if rejected {
					t.Logf("missed: %q", sample)
				}
			}
			if caught < atLeast {
				t.Errorf("caught %d errors, want at least %d", caught, atLeast)
			}
		})
	}
}
