package report

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"ldlens/internal/analysis"
	"ldlens/internal/source"
	"ldlens/internal/testenv"
)

// marked returns the span between « and » in a file of the text without them.
func marked(path, text string) source.Span {
	before, rest, _ := strings.Cut(text, "«")
	inside, after, _ := strings.Cut(rest, "»")
	return source.NewFile(path, before+inside+after).Span(len(before), len(before)+len(inside))
}

func write(t *testing.T, format Format, diagnostics ...analysis.Diagnostic) string {
	t.Helper()
	r := Report{Version: "1.0", Rules: func() []analysis.Rule {
		return []analysis.Rule{{Name: "other"}, {Name: "shadowed-library", Text: "One hides another. More."}}
	}}
	for _, d := range diagnostics {
		r.Findings = append(r.Findings, Finding{Diagnostic: d, Show: func(path string) string { return strings.TrimPrefix(path, "/work/") }})
	}
	var out strings.Builder
	if err := r.Write(&out, format); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

var (
	inScript = analysis.Diagnostic{
		Rule: "shadowed-library", Severity: analysis.Error, Message: "plot [2] will fail: 100%",
		Span:    marked("/work/é a,b.sh", "#!/bin/sh\n\texport LD_LIBRARY_PATH=/é:«/opt/old»:/opt/new\r\n"),
		Related: []analysis.Note{{Span: source.Binary("/bin/plot"), Message: "it needs geo"}, {Message: "nowhere"}},
		Fixes:   []analysis.Fix{{Title: "Move it", Safe: true}, {Title: "Remove it"}},
	}
	inBinary = analysis.Diagnostic{Rule: "other", Severity: analysis.Hint, Message: "odd", Span: source.Binary("/bin/plot")}
)

func TestFormats(t *testing.T) {
	for format, want := range map[Format]string{
		Text: `é a,b.sh:2:28: error: plot [2] will fail: 100% [shadowed-library]
    2 |     export LD_LIBRARY_PATH=/é:/opt/old:/opt/new
      |                               ~~~~~~~~
  note: /bin/plot: it needs geo
  note: nowhere
  fix: Move it
  option: Remove it

/bin/plot: hint: odd [other]

`,
		GitHub: `::error title=shadowed-library,file=é a%2Cb.sh,line=2,col=28,endColumn=36::plot [2] will fail: 100%25%0Anote: /bin/plot: it needs geo%0Anote: nowhere%0Afix: Move it%0Aoption: Remove it
::notice title=other,file=/bin/plot::odd
`,
	} {
		if got := write(t, format, inScript, inBinary); got != want {
			t.Errorf("%s:\n%s\nwant:\n%s", format, got, want)
		}
	}
}

func TestStructuredFormats(t *testing.T) {
	const at = `"file":"é a,b.sh","line":2,"column":28,"endLine":2,"endColumn":36`
	for _, test := range []struct {
		got  string
		want []string
	}{
		{write(t, JSON), []string{`{"diagnostics":[],"unjudged":[]}`}},
		{write(t, JSON, inScript, inBinary), []string{
			`{` + at + `,"severity":"error","rule":"shadowed-library"`,
			`"related":[{"file":"/bin/plot","message":"it needs geo"},{` + at + `,"message":"nowhere"}]`,
			`"fixes":[{"title":"Move it","preferred":true},{"title":"Remove it","preferred":false}]`,
			`{"file":"/bin/plot","severity":"hint","rule":"other","message":"odd","related":[],"fixes":[]}`,
		}},
		{write(t, SARIF), []string{`"results":[]`, `"version":"2.1.0"`, `"shortDescription":{"text":"One hides another."}`, `"fullDescription":{"text":"One hides another. More."}`}},
		{write(t, SARIF, inScript, inBinary), []string{
			`{"uri":"%C3%A9%20a,b.sh"},"region":{"endColumn":36,"endLine":2,"startColumn":28,"startLine":2}`,
			`"message":{"text":"plot \\[2\\] will fail: 100%"}`, `"ruleId":"shadowed-library","ruleIndex":1`,
			`"level":"note","locations":[{"physicalLocation":{"artifactLocation":{"uri":"file:///bin/plot"}}}]`,
		}},
	} {
		compact, err := json.Marshal(json.RawMessage(test.got))
		for _, want := range test.want {
			if err != nil || !strings.Contains(string(compact), want) {
				t.Errorf("%s (%v)\nlacks %s", compact, err, want)
			}
		}
	}
}

func TestACommandStandsAloneOnItsLine(t *testing.T) {
	r := Report{Findings: []Finding{{Diagnostic: inBinary, Show: filepath.Clean, Commands: []string{"sudo ldconfig"}}}}
	for format, want := range map[Format]string{Text: "\n  run:\n      sudo ldconfig\n", JSON: `"run: sudo ldconfig"`} {
		var out strings.Builder
		if err := r.Write(&out, format); err != nil || !strings.Contains(out.String(), want) {
			t.Errorf("%s (%v)", out.String(), err)
		}
	}
}

func TestControlCharactersStayText(t *testing.T) {
	const hostile = "\x1b]0;x\a\r\n::error::\u202e\x9b"
	span := marked("/"+hostile, "PATH=«\x1b[2J»\x1b[H")
	d := analysis.Diagnostic{
		Rule: "other", Severity: analysis.Warning, Span: span, Message: hostile,
		Related: []analysis.Note{{Span: span, Message: hostile}}, Fixes: []analysis.Fix{{Title: hostile}},
	}
	for format, lines := range map[Format]int{Text: 6, GitHub: 1} {
		got := write(t, format, d)
		acts := func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }
		if strings.ContainsFunc(got, acts) || !utf8.ValidString(got) || strings.Count(got, "\n") != lines {
			t.Errorf("%s: %q", format, got)
		}
	}
}

var excerpts = map[string]string{
	"WORD=hunter2«\r»\n": `WORD=…«\r»`,
	"PATH=" + strings.Repeat("a", 99) + "«b»" + strings.Repeat("c", 99): "…" + strings.Repeat("a", 80) + "«b»" + strings.Repeat("c", 80) + "…",
}

func TestExcerptsAreMaskedAndClipped(t *testing.T) {
	for line, want := range excerpts {
		e, _ := excerptOf(marked("/f", line), "app will fail")
		if got := e.before + "«" + e.marked + "»" + e.after; got != want {
			t.Errorf("%q\n got %s\nwant %s", line, got, want)
		}
	}
}

func FuzzExcerpt(f *testing.F) {
	for line := range excerpts {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		e, _ := excerptOf(marked("/f", line), "")
		if text := e.before + e.marked + e.after; strings.ContainsFunc(text, unicode.IsControl) || !utf8.ValidString(text) {
			t.Errorf("%q gives %q", line, text)
		}
	})
}

func TestDiffAppliesAndHidesUnrelatedValues(t *testing.T) {
	for _, neighbour := range []string{"#!/bin/sh\n", "TOKEN=hunter2\n", "curl -u me:hunter2\ncd /opt\n"} {
		before, after := neighbour+"PATH = /a\r\n./app", neighbour+"PATH=/a\n./app"
		diff, err := Diff("my run.sh", before, after)
		if shown := strings.Contains(diff, neighbour); err != nil || shown != (neighbour[0] == '#') {
			t.Errorf("%s (%v)", diff, err)
		}
		folder := t.TempDir()
		testenv.WriteFile(t, filepath.Join(folder, "my run.sh"), before)
		testenv.WriteFile(t, filepath.Join(folder, "diff"), diff)
		testenv.Run(t, folder, "patch", "--binary", "-p0", "-i", "diff")
		if got, _ := os.ReadFile(filepath.Join(folder, "my run.sh")); string(got) != after {
			t.Errorf("patch left %q", got)
		}
	}
}

func TestDiffOfSecretsIsMaskedAndCannotBeApplied(t *testing.T) {
	for file, line := range map[string]string{"run.sh": "API_TOKEN=hunter2", "db.sh": "DB=pg://u:hunter2@h", "a/.env": "WORD=hunter2"} {
		diff, err := Diff(file, line+"\r\nPATH=/a\r\n", line+"\nPATH=/a\n")
		live := strings.Count(diff, "\n#")+1 != strings.Count(diff, "\n")
		if err != nil || live || strings.Contains(diff, "hunter2") || !strings.Contains(diff, "# +PATH=/a\n") {
			t.Errorf("%s (%v)", diff, err)
		}
	}
}
