package check_test

import (
	"testing"

	"ldlens/analyzers"
	"ldlens/internal/analysis"
	"ldlens/internal/analysis/analysistest"
	"ldlens/internal/check"
	"ldlens/internal/source"
)

const geo = `
-- machine --
exe /opt/geo/bin/survey needs=libgeo.so.1:geo_area
lib /opt/geo/lib/libgeo.so.1 defines=geo_area
lib /opt/old/libgeo.so.1
`

func TestFilesAreJudgedInTheContextOfTheirCallers(t *testing.T) {
	const all = "-- check --\n/home/u/outer.sh\n/home/u/inner.sh\n/opt/geo/bin/survey\n"
	for name, archive := range map[string]string{
		"the caller sets the path": "-- home/u/outer.sh --\nLD_LIBRARY_PATH=/opt/geo/lib ./inner.sh\n-- home/u/inner.sh --\n#!/bin/sh\n/opt/geo/bin/survey\n",
		"nobody does":              "-- home/u/outer.sh --\n./inner.sh\n-- home/u/inner.sh --\n#!/bin/sh\n/opt/geo/bin/survey # want \"libgeo\"\n",
		"the caller exports it":    "-- home/u/outer.sh --\nset -a\n. ./inner.sh\n-- home/u/inner.sh --\nLD_LIBRARY_PATH=/opt/geo/lib\n/opt/geo/bin/survey\n",
	} {
		t.Run(name, func(t *testing.T) { analysistest.Run(t, geo+all+archive, analyzers.All...) })
	}
}

func TestOfferedSuppressionsSilenceTheFinding(t *testing.T) {
	outcome := analysistest.Run(t, geo+"-- home/u/run.sh --\n#!/bin/sh\n  export A=1 \\\n  PATH=/opt/geo/bin:PATH # want \"missing-dollar\"\n", analyzers.All...)
	finding := outcome.Findings[0]
	fixes := check.Suppressions(finding.Diagnostic, "#")
	if len(fixes) != 2 {
		t.Fatalf("got %d fixes", len(fixes))
	}
	for _, fix := range fixes {
		text, _ := source.Apply(finding.Span.File, fix.Edits)
		view := outcome.Checker.Machine.View().AssumeText(source.NewFile(finding.Span.Path(), text))
		if left := outcome.Checker.Run(view, finding.Result.Entry).Diagnostics; len(left) > 0 || fix.Safe || text[:2] != "#!" {
			t.Errorf("%s left %v in:\n%s", fix.Title, left, text)
		}
	}
}

func TestAPanicCostsOnlyItsOwnRules(t *testing.T) {
	broken := &analysis.Analyzer{Name: "broken", Run: func(*analysis.Pass) { panic("oops") }}
	analysistest.Run(t, geo+"-- home/u/run.sh --\n#!/bin/sh # want info \"broken rules.*oops\"\n/opt/geo/bin/survey # want \"libgeo\"\n",
		append([]*analysis.Analyzer{broken}, analyzers.All...)...)
}
func TestFiles(t *testing.T) { analysistest.Files(t, analyzers.All...) }
