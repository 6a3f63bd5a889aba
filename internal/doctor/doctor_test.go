package doctor

import (
	"strings"
	"testing"

	"ldlens/analyzers"
	"ldlens/internal/analysis/analysistest"
	"ldlens/internal/env"
)

func screenOf(t *testing.T, archive string, terminal ...string) string {
	t.Helper()
	report := Examine(analysistest.NewChecker(t, archive, analyzers.All...), env.FromList([]string{"HOME=/home/u", "PATH=/usr/bin:/bin", "TOKEN=secret"}), terminal)
	return string(report.Text(false))
}

const installed = `
-- machine --
exe /usr/local/cuda-11.8/bin/nvcc
exe /usr/local/cuda-12.4/bin/nvcc
lib /usr/local/cuda-12.4/lib64/libcudart.so.12
lib /usr/lib/x86_64-linux-gnu/libcuda.so.550.54.14
link /usr/lib/x86_64-linux-gnu/libcuda.so.1 libcuda.so.550.54.14
`

func TestScreen(t *testing.T) {
	got := screenOf(t, installed+`
-- sys/module/nvidia/version --
550.54.14
-- proc/driver/nvidia/gpus/0/information --
Model: NVIDIA L4
-- home/u/.profile --
export CUDA_HOME=/usr/local/cuda-12.4 PASSWORD=secret
-- home/u/.bashrc --
export PATH=/usr/local/cuda-11.8/bin:$PATH
. ~/more.sh
-- home/u/more.sh --
export LD_LIBRARY_PATH=$CUDA_HOME/lib64
`)
	const want = `Linux x86_64, bash
Start-up files
  ~/.profile
  ~/.bashrc   sources ~/more.sh
PATH
  /usr/local/cuda-11.8/bin  ~/.bashrc:1
  /usr/bin:/bin             set at login
LD_LIBRARY_PATH
  /usr/local/cuda-12.4/lib64  ~/more.sh:1
CUDA_HOME
  /usr/local/cuda-12.4  ~/.profile:1
CUDA toolkits
  12.4  /usr/local/cuda-12.4  NVIDIA installer, CUDA_HOME, LD_LIBRARY_PATH
  11.8  /usr/local/cuda-11.8  NVIDIA installer, nvcc on PATH
NVIDIA driver
  550.54.14                               made for CUDA 12.4
  /usr/lib/x86_64-linux-gnu/libcuda.so.1
  1 x NVIDIA L4
What to change
  ~/.bashrc:1: warning: builds will mix two toolkits: PATH gives CUDA 11.8 in /usr/local/cuda-11.8, but CUDA_HOME and LD_LIBRARY_PATH give CUDA 12.4 in /usr/local/cuda-12.4 [cuda-mixed-toolkits]
    option: Use CUDA 12.4 in /usr/local/cuda-12.4
`
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestWhatOnlyThisTerminalHas(t *testing.T) {
	got := screenOf(t, installed, "PATH=/usr/local/cuda-12.4/bin:/bin", "KEY=secret")
	if !strings.Contains(got, "/usr/local/cuda-12.4/bin  this terminal only") || !strings.Contains(got, "Nothing to change") || strings.Contains(got, "secret") {
		t.Errorf("got\n%s", got)
	}
}

func TestInstallation(t *testing.T) {
	for archive, wants := range map[string][]string{
		"-- machine --\nlinux": {"none found", "will find no GPU here", "Nothing to change"},
		installed + "link /usr/local/cuda cuda-12.2\n-- sys/module/nvidia/version --\n535.54.03": {
			"kernel still runs 535.54.03; reboot", "leads to /usr/local/cuda-12.2, which is gone; point it at /usr/local/cuda-12.4", "add /usr/local/cuda-12.4/bin",
		},
		"-- machine --\nmacos 10.6\ndir /Library/Frameworks/CUDA.framework":           {"without its kernel extension"},
		"-- home/u/.bashrc --\nPATH='/a\x1b[2Jb':$(tool)/bin:$PATH\neval \"$(tool)\"": {`/a\x1b[2Jb`, "does not exist", "known only when it runs", "most likely"},
	} {
		got := screenOf(t, archive)
		for _, want := range wants {
			if !strings.Contains(got, want) {
				t.Errorf("%q is not in\n%s", want, got)
			}
		}
	}
}
