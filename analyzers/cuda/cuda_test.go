package cuda_test

import (
	"fmt"
	"strings"
	"testing"

	"ldlens/analyzers"
	"ldlens/analyzers/cuda"
	"ldlens/internal/analysis/analysistest"
)

// toolkits describes a Linux machine with three toolkits and a program for 12.x. More of the description may follow.
const toolkits = `
-- machine --
exe /usr/local/cuda-11.8/bin/nvcc
lib /usr/local/cuda-11.8/lib64/libcudart.so.11.0 defines=cudaMalloc
exe /usr/local/cuda-12.1/bin/nvcc
lib /usr/local/cuda-12.1/lib64/libcudart.so.12 defines=cudaMalloc
exe /usr/local/cuda-12.4/bin/nvcc
lib /usr/local/cuda-12.4/lib64/libcudart.so.12 defines=cudaMalloc
lib /usr/local/cuda-12.4/lib64/stubs/libcuda.so id=libcuda.so.1
dir /usr/local/cuda-12.4/include
exe /home/u/train needs=libcudart.so.12:cudaMalloc runpath=/usr/local/cuda-12.4/lib64
exe /home/u/plain
`

// withDriver returns a machine's description with a driver, followed by its files.
func withDriver(description, release, files string) string {
	return fmt.Sprintf(`%s
lib /usr/lib/x86_64-linux-gnu/libcuda.so.%[2]s id=libcuda.so.1
link /usr/lib/x86_64-linux-gnu/libcuda.so.1 libcuda.so.%[2]s%[3]s
-- proc/driver/nvidia/version --
NVRM version: NVIDIA UNIX x86_64 Kernel Module  %[2]s  Thu Feb 22 01:44:30 UTC 2024
`, description, release, strings.TrimSuffix(files, "\n"))
}

// quiet fails the test if anything at all was found, remarks included.
func quiet(t *testing.T, archive string) {
	t.Helper()
	for _, f := range analysistest.Run(t, archive, cuda.Analyzer).Findings {
		t.Errorf("%s: %s", f.Severity, f.Message)
	}
}

func TestWrongHome(t *testing.T) {
	analysistest.Run(t, toolkits+`
-- home/u/env.sh --
export CUDA_HOME=/usr/local/cuda-12.4/lib64 # want "cuda-wrong-home" "use /usr/local/cuda-12.4$"
export CUDA_PATH=/usr/local/cuda-12.4/bin/nvcc # want "CUDA_PATH must be a toolkit's root"
export CUDACXX=/usr/local/cuda-12.4 # want "must be nvcc itself"
export CUDA_ROOT=/usr/local/cuda-12.4/
-- fixed/home/u/env.sh --
export CUDA_HOME=/usr/local/cuda-12.4
export CUDA_PATH=/usr/local/cuda-12.4
export CUDACXX=/usr/local/cuda-12.4/bin/nvcc
export CUDA_ROOT=/usr/local/cuda-12.4/
`, cuda.Analyzer)
}

func TestHomeThatIsLeftOver(t *testing.T) {
	outcome := analysistest.Run(t, toolkits+`dir /usr/local/cuda-10.2/doc
-- home/u/env.sh --
export CUDA_HOME=/usr/local/cuda-10.2 # want "has no bin/nvcc; use /usr/local/cuda-12.4"
`, cuda.Analyzer)
	if fixes := outcome.Findings[0].Fixes; len(fixes) != 3 {
		t.Errorf("want a choice of three toolkits, got %v", fixes)
	}
}

func TestHomesOfOtherLayouts(t *testing.T) {
	quiet(t, `
-- machine --
exe /usr/bin/nvcc
lib /usr/lib/x86_64-linux-gnu/libcudart.so.11.0
dir /usr/lib/cuda/bin
lib /home/u/env/lib/libcudart.so.12
dir /home/u/numba/nvvm/libdevice
-- home/u/env.sh --
export CUDA_HOME=/usr/lib/cuda CUDA_PATH=/usr CUDA_ROOT=/home/u/env CUDAToolkit_ROOT=/home/u/numba CUDACXX=nvcc
`)
}

func TestMixedToolkits(t *testing.T) {
	for name, files := range map[string]string{
		"old compiler": `
-- home/u/.bashrc --
export CUDA_HOME=/usr/local/cuda-12.4
export PATH=/usr/local/cuda-11.8/bin:$PATH # want "PATH gives CUDA 11.8" "CUDA_HOME and LD_LIBRARY_PATH give CUDA 12.4"
export LD_LIBRARY_PATH=$CUDA_HOME/lib64
-- fixed/home/u/.bashrc --
export CUDA_HOME=/usr/local/cuda-12.4
export PATH=/usr/local/cuda-12.4/bin:$PATH
export LD_LIBRARY_PATH=$CUDA_HOME/lib64
`,
		"between an early return and an eval": `
-- home/u/.bashrc --
case $- in *i*) ;; *) return;; esac
export CUDA_HOME=/usr/local/cuda-12.4
export PATH=/usr/local/cuda-11.8/bin:$PATH # want "PATH gives CUDA 11.8"
eval "$(some-tool init)"
`,
		"older libraries of the same name first": `
-- home/u/build.sh --
export PATH=/usr/local/cuda-12.4/bin:$PATH
export LD_LIBRARY_PATH=/usr/local/cuda-12.1/lib64:/usr/local/cuda-12.4/lib64 # want "LD_LIBRARY_PATH gives CUDA 12.1"
nvcc a.cu
nvcc b.cu
`,
		"appended behind the distribution's": `exe /usr/bin/nvcc
-- home/u/.bashrc --
export CUDA_HOME=/usr/local/cuda-12.4 # want "PATH gives CUDA 10.1 in /usr,"
export PATH="$PATH:$CUDA_HOME/bin"
-- usr/include/cuda.h --
#define CUDA_VERSION 10010
-- fixed/home/u/.bashrc --
export CUDA_HOME=/usr/local/cuda-12.4
export PATH="$CUDA_HOME/bin:$PATH"
`,
		"before Python": `
-- home/u/run.sh --
export CUDA_HOME=/usr/local/cuda-12.4
export PATH=/usr/local/cuda-11.8/bin:$PATH # want "PATH gives CUDA 11.8"
python train.py
`,
		"home inherited": `
-- home/u/build.sh --
export PATH=/usr/local/cuda-11.8/bin:$PATH # want "CUDA_HOME gives CUDA 12.4"
python setup.py install
-- env --
CUDA_HOME=/usr/local/cuda-12.4
`,
	} {
		t.Run(name, func(t *testing.T) { analysistest.Run(t, toolkits+files, cuda.Analyzer) })
	}
}

func TestToolkitsThatDoNotMix(t *testing.T) {
	for name, script := range map[string]string{
		"libraries of other names": "export PATH=/usr/local/cuda-12.4/bin:$PATH LD_LIBRARY_PATH=/usr/local/cuda-11.8/lib64:/usr/local/cuda-12.4/lib64",
		"compiler by its path":     "export CUDA_HOME=/usr/local/cuda-12.4\n/usr/local/cuda-11.8/bin/nvcc a.cu",
		"nothing is built":         "export CUDA_HOME=/usr/local/cuda-12.4 PATH=/usr/local/cuda-11.8/bin:$PATH\n/home/u/plain",
		"chosen by a branch": `export CUDA_HOME=/usr/local/cuda-11.8 PATH=/usr/local/cuda-11.8/bin:$PATH
if [ "$NEW" ]; then export CUDA_HOME=/usr/local/cuda-12.4 PATH=/usr/local/cuda-12.4/bin:$PATH; fi`,
	} {
		t.Run(name, func(t *testing.T) { quiet(t, toolkits+"-- home/u/env.sh --\n"+script+"\n") })
	}
}

const linkedStub = toolkits + "link /usr/local/cuda-12.4/lib64/stubs/libcuda.so.1 libcuda.so\n"

func TestStubWins(t *testing.T) {
	analysistest.Run(t, withDriver(linkedStub, "550.54.14", `
-- home/u/run.sh --
#!/bin/sh
LD_LIBRARY_PATH=/usr/lib/x86_64-linux-gnu:/usr/local/cuda-12.4/lib64/stubs ./train
LD_LIBRARY_PATH=/usr/local/cuda-12.4/lib64/stubs ./plain
export LD_LIBRARY_PATH=/usr/local/cuda-12.4/lib64/stubs:$LD_LIBRARY_PATH # want error "cuda-stub-library" "hides /usr/lib/x86_64-linux-gnu/libcuda.so.1"
./train
`), cuda.Analyzer)
	analysistest.Run(t, withDriver(linkedStub, "550.54.14", `
-- home/u/run.sh --
export LD_LIBRARY_PATH=/usr/local/cuda-12.4/lib64/stubs # want "is a stub"
./train
-- fixed/home/u/run.sh --
export LD_LIBRARY_PATH=/usr/local/cuda-12.4/lib64
./train
`), analyzers.All...)
	analysistest.Run(t, withDriver(linkedStub, "550.54.14", `
-- home/u/.bashrc --
export LD_LIBRARY_PATH=/usr/local/cuda-12.4/lib64:/usr/local/cuda-12.4/lib64/stubs # want warning "CUDA programs will not reach the GPU"
-- fixed/home/u/.bashrc --
export LD_LIBRARY_PATH=/usr/local/cuda-12.4/lib64
`), cuda.Analyzer)
}

func TestStubWithoutItsLink(t *testing.T) {
	analysistest.Run(t, withDriver(toolkits, "550.54.14", `
-- home/u/run.sh --
LD_LIBRARY_PATH=/usr/local/cuda-12.4/lib64/stubs ./train
LD_PRELOAD=/usr/local/cuda-12.4/lib64/stubs/libcuda.so ./train # want "libcuda.so is a stub"
`), cuda.Analyzer)
}

func TestBuildMachine(t *testing.T) {
	analysistest.Run(t, linkedStub+`
-- home/u/run.sh --
./train # want info "no NVIDIA driver"
LD_LIBRARY_PATH=/usr/local/cuda-12.4/lib64/stubs ./train # want info "is a stub"
`, cuda.Analyzer)
}

func TestOldDriver(t *testing.T) {
	const run = "\n-- home/u/run.sh --\n./train"
	analysistest.Run(t, withDriver(toolkits, "470.239.06", run+` # want error "needs driver 525.60.13" "has 470.239.06" "build with CUDA 11.8"`), cuda.Analyzer)
	quiet(t, withDriver(toolkits, "525.60.13", run))
	analysistest.Run(t, withDriver(toolkits, "470.239.06", `
-- home/u/.bashrc --
export PATH=/usr/local/cuda-12.4/bin:$PATH # want warning "cuda-driver-too-old" "CUDA 11.8 in /usr/local/cuda-11.8 would do"
`), cuda.Analyzer)
	analysistest.Run(t, withDriver(toolkits, "470.239.06", `
-- home/u/build.sh --
/usr/local/cuda-12.4/bin/nvcc a.cu # want info "will not run here"
`), cuda.Analyzer)
}

func TestCompatLibrary(t *testing.T) {
	const compat = toolkits + `lib /usr/local/cuda-12.4/compat/libcuda.so.550.54.15 id=libcuda.so.1
link /usr/local/cuda-12.4/compat/libcuda.so.1 libcuda.so.550.54.15
`
	const run = "\n-- home/u/run.sh --\nexport LD_LIBRARY_PATH=/usr/local/cuda-12.4/compat%s\n./train\n"
	const gpu = "-- proc/driver/nvidia/gpus/0/information --\nModel: \t\t NVIDIA "
	analysistest.Run(t, withDriver(compat, "580.65.06", fmt.Sprintf(run, ` # want error "error 803" "older than the kernel's 580.65.06"`)+
		"-- fixed/home/u/run.sh --\nexport LD_LIBRARY_PATH=/usr/local/cuda-12.4/lib64\n./train"), cuda.Analyzer)
	quiet(t, withDriver(compat, "470.239.06", fmt.Sprintf(run, "")+gpu+"A100"))
	analysistest.Run(t, withDriver(compat, "470.239.06", fmt.Sprintf(run, ` # want warning "error 804"`)+gpu+"GeForce RTX 3090"), cuda.Analyzer)
}

func TestDriverUpdatedWithoutReboot(t *testing.T) {
	analysistest.Run(t, withDriver(toolkits, "550.54.14", `
-- home/u/run.sh --
./train # want warning "kernel still runs 535.54.03; reboot"
-- sys/module/nvidia/version --
535.54.03`), cuda.Analyzer)
}

func TestLinuxDriverUnderWSL(t *testing.T) {
	analysistest.Run(t, toolkits+`lib /usr/lib/wsl/lib/libcuda.so.1
lib /usr/lib/x86_64-linux-gnu/libcuda.so.535.54.03 id=libcuda.so.1
link /usr/lib/x86_64-linux-gnu/libcuda.so.1 libcuda.so.535.54.03
-- home/u/run.sh --
LD_LIBRARY_PATH=/usr/lib/wsl/lib ./train
./train # want warning "hides the one that Windows supplies"
`, cuda.Analyzer)
}

func TestDriverFolderDropped(t *testing.T) {
	analysistest.Run(t, toolkits+`lib /usr/local/nvidia/lib64/libcuda.so.1
-- home/u/run.sh --
./train
export LD_LIBRARY_PATH=/usr/local/cuda-12.4/lib64
./train # want warning "is in /usr/local/nvidia/lib64, which is not searched"
-- env --
LD_LIBRARY_PATH=/usr/local/nvidia/lib64
`, cuda.Analyzer)
}

func TestPartsOfCuDNN(t *testing.T) {
	const cudnn = `
-- machine --
exe /home/u/infer needs=libcudnn.so.8 runpath=/opt/cudnn/lib
lib /opt/cudnn/lib/libcudnn.so.8 %s
lib /opt/cudnn/lib/libcudnn_ops_infer.so.8
lib /opt/other/lib/libcudnn_ops_infer.so.8.2.1 id=libcudnn_ops_infer.so.8
link /opt/other/lib/libcudnn_ops_infer.so.8 libcudnn_ops_infer.so.8.2.1
-- home/u/run.sh --
%s
`
	analysistest.Run(t, fmt.Sprintf(cudnn, "", `./infer # want "opens libcudnn_ops_infer.so.8, and /opt/cudnn/lib is not searched"`), cuda.Analyzer)
	analysistest.Run(t, fmt.Sprintf(cudnn, "runpath=$ORIGIN", "./infer\n"+`LD_LIBRARY_PATH=/opt/other/lib ./infer # want "two copies of cuDNN"`), cuda.Analyzer)
}

func TestPartlySetUp(t *testing.T) {
	analysistest.Run(t, toolkits+`
-- home/u/.bashrc --
export CUDA_HOME=/usr/local/cuda-12.4 # want info "add /usr/local/cuda-12.4/bin to PATH" # want info "lib64 to LD_LIBRARY_PATH"
`, cuda.Analyzer)
}

const mac = `
-- machine --
macos 10.11.6
lib /usr/local/cuda/lib/libcuda.dylib
exe /Developer/NVIDIA/CUDA-6.5/bin/nvcc
lib /Developer/NVIDIA/CUDA-6.5/lib/libcudart.6.5.dylib
exe /Developer/NVIDIA/CUDA-7.5/bin/nvcc
lib /Developer/NVIDIA/CUDA-7.5/lib/libcudart.7.5.dylib
exe /Users/u/new needs=/Developer/NVIDIA/CUDA-7.5/lib/libcudart.7.5.dylib
exe /Users/u/old needs=/Developer/NVIDIA/CUDA-6.5/lib/libcudart.6.5.dylib
`

const kext = "dir /Library/Extensions/CUDA.kext\n"

func TestMacKext(t *testing.T) {
	const run = "-- Users/u/run.sh --\n./new"
	analysistest.Run(t, mac+run+` # want "without its kernel extension"`, cuda.Analyzer)
	quiet(t, mac+kext+run)
	quiet(t, mac+"remove /usr/local/cuda\n"+run)
}

func TestMacSystem(t *testing.T) {
	analysistest.Run(t, mac+kext+`
-- Users/u/.bash_profile --
export CUDA_HOME=/Developer/NVIDIA/CUDA-6.5 # want "is for macOS 10.8 to 10.9; 10.11 needs CUDA 7.5 or 8.0"
export PATH=$CUDA_HOME/bin:$PATH
export DYLD_LIBRARY_PATH=/Developer/NVIDIA/CUDA-6.5/lib
-- fixed/Users/u/.bash_profile --
export CUDA_HOME=/Developer/NVIDIA/CUDA-7.5
export PATH=$CUDA_HOME/bin:$PATH
export DYLD_LIBRARY_PATH=/Developer/NVIDIA/CUDA-7.5/lib
`, cuda.Analyzer)
	analysistest.Run(t, mac+kext+"-- Users/u/run.sh --\n./old # want \"CUDA 6.5, which old loads\"", cuda.Analyzer)
}

func TestHostCompiler(t *testing.T) {
	analysistest.Run(t, toolkits+`exe /usr/bin/x86_64-linux-gnu-gcc-13
link /usr/bin/gcc x86_64-linux-gnu-gcc-13
exe /usr/bin/g++-13
exe /usr/bin/g++-11
exe /usr/bin/g++-10
-- home/u/build.sh --
export PATH=/usr/local/cuda-11.8/bin:$PATH
nvcc --version
nvcc -c a.cu # want error "/usr/bin/gcc is gcc 13" "takes gcc 11 at most"
nvcc -ccbin=g++-13 -c a.cu # want error "cuda-host-compiler"
nvcc -ccbin g++-10 -c a.cu
nvcc -allow-unsupported-compiler -c a.cu
nvcc $FLAGS -c a.cu
CUDAHOSTCXX=/usr/bin/g++-13 cmake . # want warning "g..-13 is gcc 13"
-- usr/local/cuda-11.8/include/crt/host_config.h --
#error -- unsupported GNU version! gcc versions later than 11 are not supported!
-- fixed/home/u/build.sh --
export PATH=/usr/local/cuda-11.8/bin:$PATH
nvcc --version
nvcc -ccbin /usr/bin/g++-11 -c a.cu
nvcc -ccbin=/usr/bin/g++-11 -c a.cu
nvcc -ccbin g++-10 -c a.cu
nvcc -allow-unsupported-compiler -c a.cu
nvcc $FLAGS -c a.cu
CUDAHOSTCXX=/usr/bin/g++-11 cmake .
`, cuda.Analyzer)
}

func TestLists(t *testing.T) {
	analysistest.Run(t, toolkits+`
-- home/u/run.sh --
CUDA_VISIBLE_DEVICES=cuda:1 ./plain # want error "hides every GPU"
CUDA_VISIBLE_DEVICES="0 1" ./plain # want warning "only commas"
CUDA_VISIBLE_DEVICES= ./plain
CUDA_DEVICE_ORDER=pci_bus_id ./plain # want error "error 101"
TORCH_CUDA_ARCH_LIST=80,86+PTX pip install . # want error "PyTorch does not know"
CUDAARCHS=8.0,8.6 cmake . # want error "CMake does not know"
CUDA_VISIBLE_DEVICES="2 3"
export CUDA_VISIBLE_DEVICES=${CUDA_VISIBLE_DEVICES// /,}
-- fixed/home/u/run.sh --
CUDA_VISIBLE_DEVICES=1 ./plain
CUDA_VISIBLE_DEVICES="0,1" ./plain
CUDA_VISIBLE_DEVICES= ./plain
CUDA_DEVICE_ORDER=PCI_BUS_ID ./plain
TORCH_CUDA_ARCH_LIST='8.0;8.6+PTX' pip install .
CUDAARCHS='80;86' cmake .
CUDA_VISIBLE_DEVICES="2 3"
export CUDA_VISIBLE_DEVICES=${CUDA_VISIBLE_DEVICES// /,}
`, cuda.Analyzer)
}

func TestArchitecturesOfAToolkit(t *testing.T) {
	analysistest.Run(t, toolkits+`
-- home/u/build.sh --
export PATH=/usr/local/cuda-12.4/bin:$PATH
nvcc -arch=sm_90 -gencode arch=compute_80,code=sm_80 a.cu
nvcc -gencode=arch=compute_35,code=sm_35 a.cu # want "cannot compile for sm_35" "CUDA 11.8 in /usr/local/cuda-11.8 would do"
nvcc -arch=8.6 a.cu # want error "nvcc takes sm_86, not 8.6"
cmake -DCMAKE_CUDA_ARCHITECTURES=80,86 . # want error "CMake does not know"
TORCH_CUDA_ARCH_LIST="8.6 12.0" pip install . # want "sm_120, which needs CUDA 12.8 or later"
`, cuda.Analyzer)
}

func TestDeviceBeyondTheLast(t *testing.T) {
	const gpus = "\n-- proc/driver/nvidia/gpus/0/information --\nModel: A\n-- proc/driver/nvidia/gpus/1/information --\nModel: A"
	script := "\n-- home/u/run.sh --\nCUDA_VISIBLE_DEVICES=1 ./plain\nCUDA_VISIBLE_DEVICES=2 ./plain"
	analysistest.Run(t, withDriver(toolkits, "550.54.14", script+` # want warning "no GPU 2; its last is 1"`+gpus), cuda.Analyzer)
	quiet(t, withDriver(toolkits, "550.54.14", strings.Replace(script, "CUDA", "#SBATCH --gpus=4\nCUDA", 1)+gpus))
}
