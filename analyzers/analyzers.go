// Package analyzers lists the families of rules.
package analyzers

import (
	"ldlens/analyzers/builds"
	"ldlens/analyzers/conflicts"
	"ldlens/analyzers/cuda"
	"ldlens/analyzers/exports"
	"ldlens/analyzers/images"
	"ldlens/analyzers/libraries"
	"ldlens/analyzers/programs"
	"ldlens/analyzers/rpaths"
	"ldlens/analyzers/targets"
	"ldlens/internal/analysis"
)

// All are the analyzers, causes before consequences: of two findings that one fix mends, the earlier is shown.
var All = []*analysis.Analyzer{
	exports.Analyzer,

	cuda.Analyzer,

	builds.Analyzer,

	programs.Analyzer,

	libraries.Analyzer,

	targets.Analyzer,

	images.Analyzer,

	conflicts.Analyzer,

	rpaths.Analyzer,
}
