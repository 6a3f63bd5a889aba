package launch_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"ldlens/analyzers/libraries"
	"ldlens/internal/analysis"
	"ldlens/internal/analysis/analysistest"
	"ldlens/internal/check"
	"ldlens/internal/env"
	"ldlens/internal/machine"
	"ldlens/internal/testenv"
)

const site = "/home/u/venv/lib/python3.11/site-packages"

// venv has a package, tensors, that an older library in /opt/old breaks.
var venv = strings.ReplaceAll(`
-- check --
/home/u/run.sh
-- machine --
exe /usr/bin/python3.11
link /home/u/venv/bin/python /usr/bin/python3.11
exe /usr/bin/srun
link /home/u/project/.venv ../venv
link /home/u/.pyenv/versions/ml ../../venv
exe /usr/bin/mpirun
plugin SITE/tensors/_C.cpython-311-x86_64-linux-gnu.so needs=libjit.so.12:jit_new runpath=$ORIGIN/../nvidia/jit/lib
plugin SITE/tensors/_C.cpython-310-x86_64-linux-gnu.so needs=libgone.so
lib SITE/nvidia/jit/lib/libjit.so.12 defines=jit_new
lib /opt/old/libjit.so.12
lib SITE/tensors/lib/libdeps.so needs=libjit.so.12:jit_new runpath=$ORIGIN/../../nvidia/jit/lib
plugin SITE/bare/_ext.abi3.so needs=libjit.so.12:jit_new
plugin SITE/own/_ext.so needs=libcore.so.1:core
lib SITE/own/lib/libcore.so.1 defines=core
lib /opt/old/libcore.so.1
dir /home/u/miniconda3/conda-meta
dir /home/u/miniconda3/envs/ml/conda-meta
exe /home/u/miniconda3/envs/ml/bin/python3.12
link /home/u/miniconda3/envs/ml/bin/python python3.12
plugin /home/u/miniconda3/envs/ml/lib/python3.12/site-packages/tensors.so needs=libjit.so.12:jit_new runpath=$ORIGIN/../..
lib /home/u/miniconda3/envs/ml/lib/libjit.so.12 defines=jit_new
-- home/u/venv/pyvenv.cfg --
home = /usr/bin
-- home/u/venv/bin/torchrun --
#!/home/u/venv/bin/python
import sys
-- home/u/venv/bin/fit --
#!/home/u/venv/bin/python
from tensors.cli import main
-- .SITE/tensors/__init__.py --
try:
    from . import _C
except ImportError as e:
    raise ImportError("see the manual") from e
-- .SITE/extra.pth --
/home/u/src
-- home/u/src/edited.py --
import tensors
-- home/u/train.py --
import helper
-- home/u/helper.py --
import tensors.missing
-- home/u/app/__main__.py --
from . import model
-- home/u/app/model.py --
import tensors
-- home/u/shade/tensors.py --
-- home/u/shade/main.py --
import tensors
`, "SITE", site)

func runPython(t *testing.T, files, script string) {
	t.Helper()
	archive := strings.ReplaceAll(venv+files, "-- ./", "-- ") + "-- home/u/run.sh --\nPATH=/home/u/venv/bin:$PATH\n" + script + "\n"
	analysistest.Run(t, archive, libraries.Analyzer)
}

const older = "export LD_LIBRARY_PATH=/opt/old"

func TestWaysToStartPython(t *testing.T) {
	for _, command := range []string{
		"python -u train.py \"$@\"", "python -m app", "python -m app.model", "python -c 'import os, tensors'", "python -c 'import edited'",
		"fit", "torchrun --nproc-per-node 2 train.py", "torchrun --standalone -m app", "python -m torch.distributed.run train.py",
		"srun -n 4 --kill-on-bad-exit python train.py", "mpirun -np 4 -x PATH --mca btl tcp python train.py", "cd /; PYTHONPATH=/home/u:$PYTHONPATH python -m helper",
		"conda activate ml; python train.py", "conda run --no-capture-output -n ml python train.py",
		"cd project; uv run ../train.py", "PYENV_VERSION=ml pyenv exec python train.py",
		"conda() { PATH=/home/u/venv/bin:$PATH; }; conda activate gone; python train.py",
	} {
		t.Run(command, func(t *testing.T) {
			runPython(t, "", older+` # want "will fail to import tensors" "jit_new"`+"\n"+command)
		})
	}
}

func TestImportsThatAreNotReached(t *testing.T) {
	runPython(t, "", "python train.py\n"+older+`
python -c 'import os'
python shade/main.py
python -S train.py
python -I train.py
python "$1"
/usr/bin/python3.11 train.py
python -c 'try: import tensors
except ImportError: pass'
python -c 'def f(): import tensors'`)
}

func TestLibrariesThatAPackageOpens(t *testing.T) {
	for name, test := range map[string]struct{ file, text, script string }{
		"by name":               {"own/__init__.py", "ctypes.CDLL(os.path.join(here, 'lib', 'libcore.so.1'))\nfrom . import _ext", older + "\npython -c 'import own'"},
		"all of its own":        {"own/__init__.py", "for f in glob(here): ctypes.CDLL(f)\nfrom . import _ext", older + "\npython -c 'import own'"},
		"from a wheel":          {"bare/__init__.py", "def preload(p='libjit.so.*[0-9]'): CDLL(find(p))\nfrom . import _ext", "python -c 'import bare'"},
		"by an optional import": {"bare/__init__.py", "try: import tensors\nexcept ImportError: pass\nfrom . import _ext", "python -c 'import bare'"},
		"set to None":           {"bare/__init__.py", "try: from . import _ext\nexcept ImportError: _ext = None", "python -c 'from bare import _ext'"},
		"not at all":            {"own/__init__.py", "from . import _ext", `python -c 'import own' # want "libcore.so.1"`},
		"only in prose":         {"own/__init__.py", "'''No CDLL('libcore.so.1') here.'''\nx = 'dlopen(' # CDLL(x)\nfrom . import _ext", `python -c 'import own' # want "libcore.so.1"`},
		"as PyTorch does":       {"tensors/__init__.py", "CDLL(f'libdeps{suffix}', RTLD_GLOBAL)\nTABLE = ['libjit.so.*[0-9]']\nfrom . import _C", older + ` # want "jit_new"` + "\npython train.py"},
		"in vain":               {"own/__init__.py", "CDLL('libcore.so.1')\nimport tensors", older + ` # want "jit_new"` + "\npython -c 'import own'"},
	} {
		t.Run(name, func(t *testing.T) {
			runPython(t, fmt.Sprintf("-- .%s/%s --\n%s\n", site, test.file, test.text), test.script)
		})
	}
}

// realLaunch checks a script on this machine, and also runs it.
func realLaunch(t testing.TB, script string) (pass *analysis.Pass, problems []string, output string, works bool) {
	t.Helper()
	name := filepath.Join(t.TempDir(), "run.sh")
	testenv.WriteFile(t, name, "#!/bin/sh\n"+script+"\n")
	m, err := machine.New(machine.Options{})
	if err != nil {
		t.Fatal(err)
	}
	variables := []string{"PATH=/usr/bin:/bin", "PYTHONDONTWRITEBYTECODE=1"}
	checker := &check.Checker{Machine: m, Analyzers: []*analysis.Analyzer{libraries.Analyzer}, Start: func(*machine.View, analysis.Entry) env.Env { return env.FromList(variables) }}
	entry, _ := check.EntryFor(m.View(), name)
	if pass, err = checker.Evaluate(m.View(), entry); err != nil {
		t.Fatal(err)
	}
	for _, d := range checker.Run(m.View(), entry).Diagnostics {
		if d.Severity.IsProblem() {
			problems = append(problems, d.Message)
		}
	}
	command := exec.CommandContext(t.Context(), name)
	command.Env = variables
	said, err := command.CombinedOutput()
	return pass, problems, string(said), err == nil
}

// numpyWithRunpath returns a folder with a numpy that LD_LIBRARY_PATH can reach. conda's own has a DT_RPATH, which comes first.
func numpyWithRunpath(t *testing.T) string {
	t.Helper()
	tree, folder := testenv.Tree(t, "py"), t.TempDir()
	testenv.Run(t, folder, "sh", "-ec", `cp -Rs "$0"/lib/python3.??/site-packages/numpy .
		core=$(echo numpy/_core/_multiarray_umath.*.so)
		"$1" --set-rpath "$0/lib" --output core.so "$core"
		mv core.so "$core"`, tree, testenv.Tool(t, "patchelf"))
	return folder
}

func TestRealCondaImports(t *testing.T) {
	python, old := testenv.Tree(t, "py")+"/bin/python", testenv.Tree(t, "oldlibs")+"/lib"
	failures, relinked := 0, "PYTHONPATH="+numpyWithRunpath(t)
	for _, setting := range []string{
		"", "LD_LIBRARY_PATH=" + old, "LD_PRELOAD=" + old + "/libstdc++.so.6", "LD_PRELOAD=" + old + "/libgfortran.so.5",
		relinked, relinked + " LD_LIBRARY_PATH=" + old,
	} {
		for _, module := range []string{"json", "numpy", "scipy.linalg"} {
			_, problems, output, works := realLaunch(t, fmt.Sprintf("%s %s -c 'import %s'", setting, python, module))
			if t.Logf("%s import %s: works %t", setting, module, works); works != (problems == nil) {
				t.Errorf("%s import %s: found %q, and Python said:\n%s", setting, module, problems, output)
			}
			if !works {
				failures++
			}
		}
	}
	if failures < 4 {
		t.Errorf("the older libraries broke only %d imports", failures)
	}
}

func TestRequiredModulesAreReallyImported(t *testing.T) {
	const code = `import sys, ssl, scipy.stats; print(*sys.modules)`
	pass, _, output, _ := realLaunch(t, testenv.Tree(t, "py")+"/bin/python -c '"+code+"'")
	imported, required := strings.Fields(output), 0
	for _, plugin := range pass.Launches[0].Plugins {
		if !plugin.Preload {
			if required++; !slices.Contains(imported, plugin.Module) {
				t.Errorf("%s is not imported", plugin.Module)
			}
		}
	}
	if t.Logf("%d native modules", required); required < 50 {
		t.Errorf("only %d native modules were found", required)
	}
}

func TestStaticTLSAgainstTheRealLoader(t *testing.T) {
	python, folder := testenv.Tree(t, "py")+"/bin/python", t.TempDir()
	for name, size := range map[string]int{"a": 700, "b": 700, "c": 700, "big": 8000} {
		code := fmt.Sprintf(`__thread char %s[%d] __attribute__((tls_model("initial-exec"))); char *get(void) { return %[1]s; }`, name, size)
		testenv.WriteFile(t, filepath.Join(folder, name+".c"), code)
		testenv.Run(t, folder, testenv.Tool(t, "gcc"), "-shared", "-fPIC", "-o", name+".so", name+".c")
	}
	for _, test := range []struct {
		setting, names string
		works          bool
	}{
		{"", `"a"`, true},
		{"", `"a", "b", "c"`, false},
		{"", `"big"`, false},
		{"LD_PRELOAD=" + folder + "/big.so", `"big"`, true},
		{"GLIBC_TUNABLES=glibc.rtld.optional_static_tls=20000", `"big"`, true},
	} {
		line := fmt.Sprintf(`%s %s -c 'import ctypes; [ctypes.CDLL("%s/" + n + ".so") for n in [%s]]'`, test.setting, python, folder, test.names)
		_, problems, output, works := realLaunch(t, line)
		if works != test.works || works == strings.Contains(strings.Join(problems, " "), "static TLS") {
			t.Errorf("%s: found %q, and Python said:\n%s", line, problems, output)
		}
	}
}

// PyTorch opens NVIDIA's libraries by a pattern before its own, so one of the same name on the library path is never used.
func TestPreloadingByPatternBeatsTheLibraryPath(t *testing.T) {
	runPython(t, "-- ."+site+`/tensors/__init__.py --
def preload(pattern):
    ctypes.CDLL(glob.glob(folder + pattern)[0])
for name in ["libjit.so.*[0-9]"]:
    preload(name)
from . import _C
`, older+"\npython train.py")
}
