// Package analysistest runs analyzers on a small machine and compares what they find with what is wanted.
//
// The machine is a txtar archive as package fixture describes, with these additions:
//
//	-- check --    the entry points, one path to a line; by default, the first text file
//	-- scan --     in place of check: entry points that a scan of their folder found, and nobody named
//	-- env --      NAME=VALUE lines, beside HOME and the system's default PATH
//	-- ship --     targets' names and the paths that go there; with the word "only", as for --target
//	-- want --     PATH[:LINE] [SEVERITY] "REGEXP"..., for binaries and for formats without comments
//	-- fixed/P --  the file /P after the safe fixes and the best suggestions, which must leave no problem behind
//	-- safe --     if it holds any text, only safe fixes are made
//
// In a file, a comment of the form
//
//	# want [SEVERITY] "REGEXP"...
//
// wants a finding on its line. Each expression must match "RULE: MESSAGE" or a
// related note. An error or warning that nothing wants fails the test.
package analysistest

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"ldlens/internal/analysis"
	"ldlens/internal/check"
	"ldlens/internal/env"
	"ldlens/internal/fix"
	"ldlens/internal/fixture"
	"ldlens/internal/machine"
	"ldlens/internal/platform"
	"ldlens/internal/target"
)

// An Outcome is what a run found, for tests that look further.
type Outcome struct {
	Checker  *check.Checker
	Findings []check.Finding
	Plan     fix.Plan
}

// Run checks the archive's entry points, then plans the fixes, binaries' too.
func Run(t *testing.T, archive string, analyzers ...*analysis.Analyzer) Outcome {
	t.Helper()
	files, entries := readArchive(archive)
	checker := NewChecker(t, archive, analyzers...)
	checkAll := func(view func() *machine.View) (results []*check.Result) {
		for _, path := range entries {
			entry, ok := check.EntryFor(view(), path)
			if !ok {
				t.Fatalf("%s is neither a binary nor of a known format", path)
			}
			entry.Named = files["scan"] == ""
			results = append(results, checker.Check(view(), entry))
		}
		return results
	}
	results := checkAll(checker.Machine.View)
	outcome := Outcome{checker, check.Merge(results), fix.Mend(results, fix.Scope{Ownership: func(string) fix.Ownership { return fix.Own }, Suggestions: files["safe"] == ""})}
	compareFindings(t, outcome.Findings, readWants(t, files))

	fixed := outcome.Plan.View
	if compareFixed(t, fixed(), files) {
		for _, left := range check.Merge(checkAll(fixed)) {
			if left.Severity.IsProblem() {
				t.Errorf("left after the fixes: %s", describe(left))
			}
		}
	}
	return outcome
}

// NewChecker lays out the archive's machine, and returns a checker for it.
func NewChecker(t testing.TB, archive string, analyzers ...*analysis.Analyzer) *check.Checker {
	t.Helper()
	_, options := fixture.Build(t, archive)
	m, err := machine.New(options)
	if err != nil {
		t.Fatal(err)
	}
	home := map[platform.OS]string{platform.Linux: "/home/u", platform.MacOS: "/Users/u"}[m.OS]
	files, _ := readArchive(archive)
	start := env.FromList(append([]string{"HOME=" + home, "PATH=" + m.DefaultPath()}, strings.Split(files["env"], "\n")...))
	return &check.Checker{Machine: m, Analyzers: analyzers, Shipment: readShipment(t, files["ship"]), Start: func(*machine.View, analysis.Entry) env.Env { return start }}
}

func readShipment(t testing.TB, text string) *target.Shipment {
	t.Helper()
	if text == "" {
		return nil
	}
	s := &target.Shipment{}
	for word := range strings.FieldsSeq(text) {
		named, err := target.Parse(word)
		switch {
		case word == "only":
			s.Only = true
		case strings.HasPrefix(word, "/"):
			s.Paths = append(s.Paths, word)
		case err != nil:
			t.Fatal(err)
		default:
			s.Targets = append(s.Targets, named)
		}
	}
	return s
}

func readArchive(archive string) (files map[string]string, entries []string) {
	files = map[string]string{}
	for _, file := range txtar.Parse([]byte(archive)).Files {
		files[file.Name] = string(file.Data)
		if entries == nil && !slices.Contains([]string{"machine", "check", "scan", "safe", "env", "ship", "want"}, file.Name) {
			entries = []string{"/" + file.Name}
		}
	}
	if listed := files["check"] + files["scan"]; listed != "" {
		entries = strings.Split(strings.TrimSpace(listed), "\n")
	}
	return files, entries
}

type want struct {
	place    string
	severity analysis.Severity // 0 for an error or a warning
	patterns []*regexp.Regexp
}

func readWants(t *testing.T, files map[string]string) (wants []want) {
	t.Helper()
	for name, text := range files {
		for i, line := range strings.Split(text, "\n") {
			if place, rest, ok := strings.Cut(line, " "); ok && name == "want" {
				wants = append(wants, parseWant(t, place, rest))
			} else if !strings.HasPrefix(name, "fixed/") {
				for _, rest := range strings.Split(line, "# want ")[1:] {
					wants = append(wants, parseWant(t, fmt.Sprintf("/%s:%d", name, i+1), rest))
				}
			}
		}
	}
	return wants
}

func parseWant(t *testing.T, place, text string) want {
	t.Helper()
	w := want{place: place}
	word, rest, _ := strings.Cut(text, " ")
	if severity, err := analysis.ParseSeverity(word); err == nil {
		w.severity, text = severity, rest
	}
	for text = strings.TrimSpace(text); text != "" || w.patterns == nil; {
		quoted, err := strconv.QuotedPrefix(text)
		if err != nil {
			t.Fatalf("%s: want needs a quoted expression at %q", place, text)
		}
		pattern, _ := strconv.Unquote(quoted)
		w.patterns = append(w.patterns, regexp.MustCompile(pattern))
		text = strings.TrimSpace(text[len(quoted):])
	}
	return w
}

func (w want) matches(f check.Finding) bool {
	return w.place == placeOf(f) && (w.severity == f.Severity || w.severity == 0 && f.Severity.IsProblem()) &&
		!slices.ContainsFunc(w.patterns, func(pattern *regexp.Regexp) bool { return !pattern.MatchString(textOf(f)) })
}

func placeOf(f check.Finding) string {
	if f.Span.InText() {
		return fmt.Sprintf("%s:%d", f.Span.Path(), f.Span.Line())
	}
	return f.Span.Path()
}

func textOf(f check.Finding) string {
	text := f.Rule + ": " + f.Message
	for _, note := range f.Related {
		text += "\n" + note.Message
	}
	return text
}

func describe(f check.Finding) string {
	return fmt.Sprintf("%s: %s: %s", placeOf(f), f.Severity, textOf(f))
}

func compareFindings(t *testing.T, findings []check.Finding, wants []want) {
	t.Helper()
	for _, f := range findings {
		switch i := slices.IndexFunc(wants, func(w want) bool { return w.matches(f) }); {
		case i >= 0:
			wants = slices.Delete(wants, i, i+1)
		case f.Severity.IsProblem() || f.Rule == check.InternalRule:
			t.Errorf("unwanted: %s", describe(f))
		default:
			t.Logf("also: %s", describe(f))
		}
	}
	for _, w := range wants {
		t.Errorf("%s: no finding matches %v", w.place, w.patterns)
	}
}

// compareFixed reports whether the archive has any fixed files.
func compareFixed(t *testing.T, view *machine.View, files map[string]string) (found bool) {
	t.Helper()
	withoutWants := regexp.MustCompile(` *# want [^\r\n]*`)
	for name, wanted := range files {
		path, ok := strings.CutPrefix(name, "fixed")
		if !ok {
			continue
		}
		found = true
		file, err := view.Text(path)
		if err != nil {
			t.Fatal(err)
		}
		if got := withoutWants.ReplaceAllString(file.Text, ""); got != withoutWants.ReplaceAllString(wanted, "") {
			t.Errorf("%s after the fixes:\n%s\nwant:\n%s", path, got, wanted)
		}
	}
	return found
}
