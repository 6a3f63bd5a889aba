package pyfile_test

import (
	"testing"

	"ldlens/analyzers"
	"ldlens/internal/analysis/analysistest"
)

func TestFiles(t *testing.T) { analysistest.Files(t, analyzers.All...) }
