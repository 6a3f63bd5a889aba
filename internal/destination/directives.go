package destination

import (
	"slices"

	"ldlens/internal/script"
)

// IsJob reports whether a script has a scheduler's directives, and so runs on some node of a cluster.
func IsJob(trace *script.Trace) bool {
	directives := directivesOf(trace)
	return slices.ContainsFunc(schedulers, func(s scheduler) bool { return slices.Contains(directives, s.directive) })
}
