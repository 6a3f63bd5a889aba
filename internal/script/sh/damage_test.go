package sh_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"ldlens/analyzers"
	"ldlens/internal/analysis"
	"ldlens/internal/analysis/analysistest"
	"ldlens/internal/check"
	"ldlens/internal/script/sh"
	"ldlens/internal/source"
)

const smallMachine = `
-- machine --
exe /opt/geo/bin/survey needs=libgeo.so.1:geo_init
lib /opt/geo/lib/libgeo.so.1 defines=geo_init
-- home/u/run.sh --
#!/bin/bash
-- home/u/run.zsh --
`

func checkText(checker *check.Checker, name, text string) *check.Result {
	view := checker.Machine.View().AssumeText(source.NewFile(name, text))
	return checker.Check(view, analysis.Entry{Path: name, Format: sh.Format})
}

func TestHostileScriptsEndAndSayWhy(t *testing.T) {
	checker := analysistest.NewChecker(t, smallMachine, analyzers.All...)
	for name, row := range map[string]struct{ text, want string }{
		"sources itself":   {". ./run.sh", "includes itself"},
		"runs itself":      {"./run.sh; ./run.sh", ""},
		"endless loop":     {"while :; do A=$A.; done", ""},
		"endless calls":    {"f() { f; f; }; f", "calls nest"},
		"endless evals":    {`A='eval "$A"'; eval "$A"`, "calls nest"},
		"doubling value":   {"A=x\n" + strings.Repeat("A=$A$A\n", 200), "counts as unknown"},
		"doubling PATH":    {strings.Repeat("export PATH=$PATH:$PATH\nls\n", 200), "counts as unknown"},
		"doubling array":   {"a=(x)\n" + strings.Repeat(`a=("${a[@]}" "${a[@]}")`+"\n", 200), ""},
		"growing by reuse": {"A=xx\n" + strings.Repeat("A=${A//x/$A}\n", 200), ""},
		"nested loops":     {strings.Repeat("for i in 1 2 3 4 5 6 7 8 9; do ", 12) + "A=$i" + strings.Repeat("; done", 12), "steps"},
		"deep brackets":    {strings.Repeat("$(", 200_000), "nest more than"},
		"deep keywords":    {strings.Repeat("if a; then ", 100_000), "nest more than"},
		"deep negation":    {"[[ " + strings.Repeat("! ", 200_000) + "a ]]", "nest more than"},
		"long chain":       {strings.Repeat("a &&\n", 100_000) + "a", "nest more than"},
		"long elif":        {"if a; then b\n" + strings.Repeat("elif a; then b\n", 50_000) + "fi", "nest more than"},
		"long case":        {"case $1 in\n" + strings.Repeat("a) A=1 ;;\n", 50_000) + "esac", "nest more than"},
		"costly pattern":   {"A=" + strings.Repeat("a", 4000) + "\nB=${A%%" + strings.Repeat("*a", 40) + "b}", ""},
	} {
		t.Run(name, func(t *testing.T) {
			said := ""
			for _, d := range checkText(checker, "/home/u/run.sh", row.text).Diagnostics {
				said += d.Rule + ": " + d.Message + "\n"
			}
			if !strings.Contains(said, row.want) || strings.Contains(said, check.InternalRule) {
				t.Errorf("got %q, want %q", said, row.want)
			}
		})
	}
}

func TestALimitIsReportedOnce(t *testing.T) {
	checker := analysistest.NewChecker(t, smallMachine, analyzers.All...)
	text := strings.Repeat("for i in 1 2 3 4 5 6 7 8 9; do ", 6) + "A=$i" + strings.Repeat("; done", 6) + strings.Repeat("\nPATH=$(pwd):$PATH", 3)
	if found := checkText(checker, "/home/u/run.sh", text).Diagnostics; len(found) != 1 {
		t.Errorf("got %d findings, want the limit on steps alone", len(found))
	}
}

func TestRecursionThatMayEndIsNoFinding(t *testing.T) {
	checker := analysistest.NewChecker(t, smallMachine, analyzers.All...)
	for _, leave := range []string{"return", "exit"} {
		for _, d := range checkText(checker, "/home/u/run.sh", `retry() { [ -n "$BUSY" ] || `+leave+"; retry; }; retry").Diagnostics {
			t.Errorf("%s: %s", leave, d.Message)
		}
	}
}

func TestFunctionsThatSetPathsDoNotMultiplyTheWork(t *testing.T) {
	checker := analysistest.NewChecker(t, smallMachine, analyzers.All...)
	for _, call := range []string{"f%d", "x=$(f%d)"} {
		text := "f0() { PATH=/usr/bin:/bin; }\n"
		for level := range 12 {
			arm := `if [ -n "$A" ]; then ` + fmt.Sprintf(call, level) + "; fi; "
			text += fmt.Sprintf("f%d() { %s}\n", level+1, strings.Repeat(arm, 4))
		}
		for _, d := range checkText(checker, "/home/u/run.sh", text+"f12").Diagnostics {
			t.Errorf("%s: %s", call, d.Message)
		}
	}
}

func FuzzCheck(f *testing.F) {
	for seed := range uint64(20) {
		g := &generator{Rand: rand.New(rand.NewPCG(seed, 0)), shell: []string{"bash", "zsh"}[seed%2], depth: 2}
		f.Add(g.block(), g.shell == "zsh")
	}
	for _, text := range []string{
		"export PATH = “/a b”;/c\r\n", "export $A=~/x:$A\u00a0\n/opt/geo/bin/survey", "LD_LIBRARY_PATH='$A':/opt/geo/lob:\nenv A=1 survey\nA=1", "\uFEFFcd /opt/goe; . x\n(export PATH=/a)",
		"#!/usr/bin/env bash -e\nset -u\nLD_LIBRARY_PATH=$LD_LIBRARY_PATH:{$HOME}\nexport PATH:/a $PATH:/b\nPATH=(a b) \\ \nexport PATH=\"${A", "#!/x/sh -a\nf() { local -x PATH=~/opt/geo/bin; }; f; A=/ $A/x\nCUDAARCHS=8;9; conda run -n a b; uv run a.py",
	} {
		f.Add(text, false)
	}
	checker := analysistest.NewChecker(f, smallMachine, analyzers.All...)
	f.Fuzz(func(t *testing.T, text string, zsh bool) {
		name := map[bool]string{false: "/home/u/run.sh", true: "/home/u/run.zsh"}[zsh]
		for _, d := range checkText(checker, name, text).Diagnostics {
			if d.Rule == check.InternalRule {
				t.Fatal(d.Message)
			}
			_ = d.Span.Text() // it panics if the span is outside the file
			for _, proposed := range d.Fixes {
				_, _ = source.Apply(d.Span.File, proposed.Edits)
			}
		}
	})
}
