package images_test

import (
	"testing"

	"ldlens/analyzers"
	"ldlens/internal/analysis/analysistest"
)

// Every rule runs, since others judge the same lines and only one finding may be left of each fault.
func TestFiles(t *testing.T) { analysistest.Files(t, analyzers.All...) }
