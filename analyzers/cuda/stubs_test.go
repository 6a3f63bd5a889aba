package cuda_test

import (
	"testing"

	"ldlens/analyzers"
	"ldlens/internal/analysis/analysistest"
)

const linkedToStubs = linkedStub + "exe /home/u/p/app needs=libcuda.so.1 runpath=/usr/local/cuda-12.4/lib64/stubs"

func TestStubsInARunPathGetAPatch(t *testing.T) {
	outcome := analysistest.Run(t, withDriver(linkedToStubs, "550.54.14", `
-- check --
/home/u/p/app
-- want --
/home/u/p/app "cuda-stub-library" "run path of app"
`), analyzers.All...)
	fixes := outcome.Findings[0].Fixes
	if len(fixes) == 0 || fixes[0].Patches[0].ChangeRpaths["/usr/local/cuda-12.4/lib64/stubs"] != "/usr/local/cuda-12.4/lib64" {
		t.Errorf("the fixes are %+v, want a patch that names the real libraries", fixes)
	}
}

func TestStubsInARunPathAreBlamedOnTheBuildFile(t *testing.T) {
	outcome := analysistest.Run(t, withDriver(linkedToStubs, "550.54.14", `
-- home/u/p/Makefile --
app: main.c
	cc main.c -o app -lcuda -Wl,-rpath,/usr/local/cuda-12.4/lib64/stubs # want "cuda-stub-library"
`), analyzers.All...)
	if fixes := outcome.Findings[0].Fixes; len(fixes) == 0 || fixes[0].Edits[0].Text != "/usr/local/cuda-12.4/lib64" {
		t.Errorf("the fixes are %+v, want an edit that names the real libraries", fixes)
	}
}
