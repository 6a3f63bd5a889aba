package diagnose_test

import (
	"fmt"
	"testing"

	"ldlens/analyzers/libraries"
	"ldlens/internal/analysis/analysistest"
	"ldlens/internal/check"
	"ldlens/internal/fix"
)

// BenchmarkManyMissingLibraries checks a launch that misses each library in another folder, and proves its fixes.
func BenchmarkManyMissingLibraries(b *testing.B) {
	for _, count := range []int{50, 500} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			files, needs := "", ""
			for i := range count {
				files += fmt.Sprintf("lib /srv/p/lib/d%d/libk%[1]d.so\n", i)
				needs += fmt.Sprintf(" needs=libk%d.so", i)
			}
			for b.Loop() {
				b.StopTimer()
				checker := analysistest.NewChecker(b, "-- srv/p/run.sh --\nbin/app\n-- machine --\n"+files+"exe /srv/p/bin/app"+needs+"\n", libraries.Analyzer)
				b.StartTimer()
				view := checker.Machine.View()
				entry, _ := check.EntryFor(view, "/srv/p/run.sh")
				var prover fix.Prover
				for _, finding := range check.Merge([]*check.Result{checker.Check(view, entry)}) {
					prover.Proved(finding)
				}
			}
		})
	}
}
