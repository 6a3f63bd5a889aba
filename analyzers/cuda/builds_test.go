package cuda_test

import (
	"testing"

	"ldlens/analyzers/cuda"
	"ldlens/internal/analysis"
	"ldlens/internal/analysis/analysistest"
)

func TestWhatABuildIsGiven(t *testing.T) {
	machine := toolkits + `link /usr/bin/nvcc ../local/cuda-11.8/bin/nvcc
exe /usr/bin/cmake
exe /home/u/venv/bin/python
-- home/u/venv/lib/python3.11/site-packages/torch/version.py --
__version__ = '2.4.0'
cuda: Optional[str] = '11.8'
-- home/u/venv/lib/python3.11/site-packages/torch/__init__.py --
-- home/u/setup.py --
from torch.utils.cpp_extension import CUDAExtension
setup(ext_modules=[CUDAExtension("warp", ["warp.cu"])])
`
	const build = "\nexport PATH=$CUDA_HOME/bin:$PATH\nvenv/bin/python setup.py install"
	analysistest.Table{Machine: machine, File: "home/u/build.sh", Analyzers: []*analysis.Analyzer{cuda.Analyzer}}.Run(t, map[string]string{
		"added behind":     "PATH=$PATH:/usr/local/cuda-12.4/bin # want \"never run.*/usr/bin/nvcc\"\nnvcc -c a.cu\n=>\nPATH=/usr/local/cuda-12.4/bin:$PATH\nnvcc -c a.cu",
		"the same behind":  "PATH=$PATH:/usr/local/cuda-11.8/bin\nnvcc -c a.cu",
		"no host compiler": `nvcc -ccbin /usr/bin/g++-9 -c a.cu # want "g...9 does not exist"`,
		"no nvcc":          `cmake -DCMAKE_CUDA_COMPILER=/usr/local/cuda-9/bin/nvcc . # want "does not exist"`,
		"not PyTorch's":    `export CUDA_HOME=/usr/local/cuda-12.4 # want "PyTorch was built with CUDA 11.8"` + build + "\n=>\nexport CUDA_HOME=/usr/local/cuda-11.8" + build,
	})
}

func TestWhereNvccLearnsOfItsHostCompiler(t *testing.T) {
	machine := toolkits + `exe /usr/local/cuda-12.6/bin/nvcc
exe /usr/bin/gcc-14
link /usr/bin/gcc gcc-14
exe /usr/bin/g++-14
exe /usr/bin/g++-12
`
	const older, newer = "/usr/local/cuda-12.4/bin/nvcc -c a.cu", "/usr/local/cuda-12.6/bin/nvcc -c a.cu"
	analysistest.Table{Machine: machine, File: "home/u/build.sh", Analyzers: []*analysis.Analyzer{cuda.Analyzer}}.Run(t, map[string]string{
		"variable unread":    "NVCC_CCBIN=g++-12 " + older + ` # want "does not read NVCC_CCBIN"`,
		"variable read":      "NVCC_CCBIN=g++-12 " + newer,
		"prepended":          "NVCC_PREPEND_FLAGS='-ccbin g++-12' " + older,
		"prepended, too new": "NVCC_PREPEND_FLAGS='-ccbin g++-14' " + older + ` # want "is gcc 14"`,
		"the last one wins":  "NVCC_APPEND_FLAGS=-ccbin=g++-12 " + older + " -ccbin g++-14",
		"check turned off":   "NVCC_APPEND_FLAGS=--allow-unsupported-compiler " + older,
	})
}
