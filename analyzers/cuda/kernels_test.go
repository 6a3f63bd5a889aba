package cuda_test

import (
	"path/filepath"
	"strings"
	"testing"

	"ldlens/analyzers/cuda"
	"ldlens/internal/analysis"
	"ldlens/internal/analysis/analysistest"
	"ldlens/internal/script/sh"
	"ldlens/internal/testenv"
)

func TestFreshBinaryAgainstTheGPU(t *testing.T) {
	nvcc := filepath.Join(testenv.Tree(t, "cuda"), "bin/nvcc")
	checker := analysistest.NewChecker(t, withDriver(toolkits, "580.65.06", ""), cuda.Analyzer)
	folder := filepath.Join(checker.Machine.Root, "home/u")
	testenv.WriteFile(t, filepath.Join(folder, "k.cu"), "__global__ void k() {}\nint main() { k<<<1, 1>>>(); }\n")
	testenv.Run(t, folder, nvcc, "-ccbin", testenv.Tool(t, "g++"), "-gencode=arch=compute_80,code=sm_80", "-gencode=arch=compute_100,code=compute_100", "-o", "k", "k.cu")

	for gpu, want := range map[int]string{80: "", 86: "", 120: "", 75: "none that runs on sm_75", 90: "code for sm_80, compute_100, and none that runs on sm_90"} {
		checker.GPUs = []int{gpu}
		found := checker.Run(checker.Machine.View(), analysis.Entry{Path: "/home/u/k"}).Diagnostics
		if want == "" && len(found) > 0 || want != "" && (len(found) != 1 || !strings.Contains(found[0].Message, want)) {
			t.Errorf("sm_%d: got %v, want %q", gpu, found, want)
		}
	}

	for model, fails := range map[string]bool{"NVIDIA H100 80GB HBM3": true, "NVIDIA A10G": false, "NVIDIA Graphics Device": false} {
		files := "\n-- proc/driver/nvidia/gpus/0/information --\nModel: " + model + "\n-- home/u/run.sh --\n/home/u/k"
		own := analysistest.NewChecker(t, withDriver(toolkits, "580.65.06", files), cuda.Analyzer)
		testenv.Run(t, folder, "cp", "k", filepath.Join(own.Machine.Root, "home/u"))
		found := own.Run(own.Machine.View(), analysis.Entry{Path: "/home/u/run.sh", Format: sh.Format, Named: true}).Diagnostics
		if fails != (len(found) == 1 && strings.Contains(found[0].Message, "none that runs on sm_90")) {
			t.Errorf("on a machine with %s: got %v", model, found)
		}
	}

	old := analysistest.NewChecker(t, withDriver(toolkits, "550.54.14", ""), cuda.Analyzer)
	testenv.Run(t, folder, "cp", "k", filepath.Join(old.Machine.Root, "home/u"))
	found := old.Run(old.Machine.View(), analysis.Entry{Path: "/home/u/k"}).Diagnostics
	if len(found) != 1 || !strings.Contains(found[0].Message, "CUDA 13 needs driver 580") {
		t.Errorf("a static runtime on an old driver: got %v", found)
	}
}
