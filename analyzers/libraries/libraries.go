package libraries

import (
	_ "embed"

	"ldlens/internal/analysis"
	"ldlens/internal/diagnose"
)

//go:embed doc.go
var doc string

// Analyzer reports the causes that package diagnose finds.
var Analyzer = &analysis.Analyzer{Name: "libraries", Doc: doc, Run: run}

func run(pass *analysis.Pass) {
	if pass.Shipment.IsOnly() {
		return // all of these rules are about this machine
	}
	for _, cause := range diagnose.Entry(pass) {
		if cause.Launch != nil {
			pass.ReportLaunch(cause.Launch, cause.Diagnostic())
		} else {
			pass.Report(cause.Diagnostic())
		}
	}
}
