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

func TestStubsLeftInAnImage(t *testing.T) {
	const setting, link = "ENV LD_LIBRARY_PATH=/usr/local/cuda/lib64/stubs:/opt/lib", "ln -s libcuda.so /usr/local/cuda/lib64/stubs/libcuda.so.1"
	const want = "-- want --\n/home/u/Dockerfile:2 \"cuda-stub-library\""
	analysistest.Table{Machine: "-- machine --\n", File: "home/u/Dockerfile", Head: "FROM nvidia/cuda:12.4.1-devel-ubuntu22.04\n" + setting + "\n", Analyzers: analyzers.All}.Run(t, map[string]string{
		"linked":         "RUN " + link + "\n" + want,
		"in a comment":   "# RUN " + link,
		"removed again":  "RUN " + link + " && make && rm /usr/local/cuda/lib64/stubs/libcuda.so.1",
		"only mentioned": "RUN test ! -e /usr/local/cuda/lib64/stubs/libcuda.so.1",
	})
}
