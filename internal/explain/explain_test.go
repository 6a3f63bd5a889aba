package explain

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"ldlens/analyzers"
	"ldlens/internal/analysis"
	"ldlens/internal/check"
	"ldlens/internal/env"
	"ldlens/internal/fixture"
	"ldlens/internal/machine"
	"ldlens/internal/platform"
	"ldlens/internal/source"
	"ldlens/internal/testenv"
)

func machineOf(t testing.TB, archive string) *machine.Machine {
	t.Helper()
	var options machine.Options
	if archive != "" {
		_, options = fixture.Build(t, archive)
	}
	m, err := machine.New(options)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// explain returns each explanation as lines: its message, notes, fixes and commands. The working folder is /home/u/p.
func explain(m *machine.Machine, log, variable string) (texts []string) {
	start := env.FromList([]string{"HOME=/home/u", "SHELL=/bin/bash", "PATH=" + m.DefaultPath(), variable})
	checker := &check.Checker{Machine: m, Analyzers: analyzers.All, Start: func(*machine.View, analysis.Entry) env.Env { return start }}
	for _, found := range Log(checker, source.NewFile("", log), "/home/u/p") {
		lines := []string{found.Message}
		for _, note := range found.Related {
			lines = append(lines, fmt.Sprintf("%s:%d: %s", note.Span.Path(), note.Span.Line(), note.Message))
		}
		for _, offer := range found.Fixes {
			lines = append(lines, "fix: "+offer.Title)
		}
		texts = append(texts, strings.Join(append(lines, found.Commands...), "\n"))
	}
	return texts
}

// An example is a log, a variable or "", and a pattern for its one finding or "" for none.
type example struct{ log, variable, want string }

func explains(t *testing.T, archive string, examples []example) {
	t.Helper()
	m := machineOf(t, archive)
	for _, e := range examples {
		// The same log as Windows saves it, after a line in colour.
		for _, log := range []string{e.log, source.BOM + "\x1b[1mstarting\x1b[0m\r\n" + strings.ReplaceAll(e.log, "\n", "\r\n") + "\r\n"} {
			messages := explain(m, log, e.variable)
			if len(messages) != min(len(e.want), 1) || e.want != "" && !regexp.MustCompile("(?sm)"+e.want).MatchString(messages[0]) {
				t.Errorf("%q\ngot  %q\nwant %q", log, messages, e.want)
			}
		}
	}
}

const linux = `
-- machine --
exe /opt/app/bin/plot needs=libgeo.so.2:geo_area
lib /opt/app/lib/libgeo.so.2 defines=geo_init,geo_area,geo_fast@GEO_2
lib /opt/old/lib/libgeo.so.2 defines=geo_init
lib /usr/local/lib/libfresh.so.1
lib /usr/lib/x86_64-linux-gnu/libssl.so.3
lib /opt/x32/lib/libtiny.so.1 arch=i386
lib "/opt/my $app/lib/libodd.so.1"
exe /usr/local/cuda-12.4/bin/nvcc
exe /usr/lib64/openmpi/bin/mpicxx
exe /usr/bin/g++-12
dir /home/u/miniconda3/conda-meta
plugin /home/u/miniconda3/lib/python3.11/site-packages/fast/_C.cpython-310-x86_64-linux-gnu.so
-- home/u/miniconda3/lib/python3.11/site-packages/fast/__init__.py --
-- opt/app/lib/libbig.so --
version https://git-lfs.github.com/spec/v1
oid sha256:4d7a214614ab2935c943f9e0ff69d22eadbb8f32b1258daaa5e2ca24d17e2393
-- etc/ld.so.conf --
/usr/local/lib
`

func TestLinuxLoaders(t *testing.T) {
	const absent = ": cannot open shared object file: No such file or directory"
	const noGeo = "/opt/app/bin/plot: error while loading shared libraries: libgeo.so.2" + absent
	explains(t, linux, []example{
		{noGeo + "\n" + noGeo, "", "in /opt/app/lib, which is not searched.*^patchelf "},
		{noGeo, "LD_LIBRARY_PATH=/opt/app/lib", "failing run had another environment"},
		{"ImportError: libfresh.so.1" + absent, "", "sudo ldconfig"},
		{"OSError: libssl.so.1.1" + absent, "", "another version, libssl.so.3"},
		{"./a: error while loading shared libraries: libcudart.so.11.0" + absent, "", "part of CUDA 11.x"},
		{"dlerror: libcuda.so.1" + absent + "; LD_LIBRARY_PATH: /x", "", "comes with NVIDIA's driver"},
		{"ImportError: libnone.so" + absent, "", "cannot settle"},
		{"\tlibodd.so.1 => not found", "", regexp.QuoteMeta(`LD_LIBRARY_PATH='/opt/my $app/lib'$`)},
		{"Error loading shared library libgeo.so.2: No such file or directory (needed by /opt/app/bin/plot)", "", "in /opt/app/lib"},
		{"Error loading shared library ld-linux-x86-64.so.2: No such file or directory (needed by x.node)", "", "built for glibc"},
		{"plot: symbol lookup error: /opt/app/bin/plot: undefined symbol: geo_area", "LD_LIBRARY_PATH=/opt/old/lib",
			"/opt/old/lib lacks .*geo_area.* /opt/app/lib"},
		{"Error relocating /opt/app/bin/plot: geo_area: symbol not found", "", "/opt/app/lib/libgeo.so.2 has it"},
		{"./plot: /opt/old/lib/libgeo.so.2: version `GEO_2' not found (required by ./plot)", "", "lacks version GEO_2 .* /opt/app/lib/libgeo.so.2"},
		{"./a: /lib/x86_64-linux-gnu/libc.so.6: version `GLIBC_2.38' not found (required by ./a)", "", "GLIBC_2.38.*newer glibc"},
		{"ImportError: /gone/flash.so: undefined symbol: _ZN3c104cuda9SetDeviceEi", "", "another PyTorch"},
		{"ImportError: /gone/x.so: undefined symbol: f", "", "cannot settle"},
		{"a: error while loading shared libraries: libtiny.so.1: wrong ELF class: ELFCLASS32", "", "/opt/x32/lib/libtiny.so.1 is built for i386"},
		{"OSError: /opt/app/lib/libbig.so: invalid ELF header", "", "Git LFS"},
		{"ERROR: ld.so: object '/lib/libfresh.so.1' from LD_PRELOAD cannot be preloaded (cannot open shared object file): ignored.", "", "is /usr/local/lib/libfresh.so.1"},
		{"all 35 tests passed; cuda device 100", "", ""},
	})
}

func TestLibrariesOfPythonEnvironments(t *testing.T) {
	const site, absent = "/home/u/miniconda3/lib/python3.11/site-packages", ": cannot open shared object file"
	machine, _, _ := strings.Cut(linux, "-- home")
	explains(t, machine+"lib "+site+"/heat/lib/libheat.so\nlib "+site+"/deep/in/here/libdeep.so\n", []example{
		{"solver: error while loading shared libraries: libheat.so" + absent, "", "is in " + site + "/heat/lib, which is not searched"},
		{"ImportError: libdeep.so" + absent, "", "is in " + site + "/deep/in/here, which is not searched"},
	})
}

func TestPythonAndBuilds(t *testing.T) {
	explains(t, linux, []example{
		{"ModuleNotFoundError: No module named 'fast'", "", "installed, as /home/u/miniconda3/"},
		{"ModuleNotFoundError: No module named 'fast._C'", "", "only as .*cpython-310"},
		{"/opt/app/bin/plot: cannot execute binary file: Exec format error", "", "suits this machine now"},
		{"ModuleNotFoundError: No module named 'slow'", "", "none of the usual"},
		{"ModuleNotFoundError:\u00a0No\u00a0module\u00a0named\u00a0'slow'", "", "none of the usual"},
		{"bash: ./run.sh: /bin/bash^M: bad interpreter: No such file or directory", "", "CRLF"},
		{"bash: ./run.sh: /usr/bin/python2: bad interpreter: No such file or directory", "", "names /usr/bin/python2"},
		{"bash: ./app: cannot execute binary file: Exec format error", "", "app is built for another.*x86_64"},
		{"Error relocating /opt/app/bin/plot: __printf_chk: symbol not found", "", "built for glibc"},
		{"/usr/bin/ld: cannot find -lcufile", "", "libcufile.so is in no usual place"},
		{"Makefile:79: *** MPI not found, not building simpleMPI.  Stop.\nmake: *** [all] Error 2", "", "mpicxx is in /usr/lib64/openmpi/bin.*make -k"},
		{"make: nvcc: Command not found", "", "export PATH=/usr/local/cuda-12.4/bin"},
		{"OSError: CUDA_HOME environment variable is not set.", "", "CUDA_HOME=/usr/local/cuda-12.4"},
		{"The detected CUDA version (11.5) mismatches the version that was used to compile\nPyTorch (12.1).", "", "CUDA_HOME=/usr/local/cuda-12.4"},
		{"/usr/local/cuda-12.4/bin/../targets/x86_64-linux/include/crt/host_config.h:143:2: error: #error -- unsupported GNU version!", "", "-ccbin /usr/bin/g\\+\\+-12"},
		{"nvcc fatal   : Unsupported gpu architecture 'compute_89'", "", "CUDA 11.8 or later; build with CUDA 12.4"},
		{"ValueError: Unknown CUDA arch (86) or GPU not supported", "", "LIST=8.6"},
	})
}

func TestCUDACodes(t *testing.T) {
	const insufficient = "CUDA driver version is insufficient for CUDA runtime version"
	explains(t, linux, []example{{insufficient, "", "error 35: this machine has no NVIDIA driver"}})
	explains(t, `
-- machine --
exe /usr/local/cuda-12.4/bin/nvcc
exe /usr/local/cuda-11.8/bin/nvcc
lib /usr/local/cuda-12.4/lib64/stubs/libcuda.so.1
lib /usr/local/cuda-11.0/compat/libcuda.so.450.80.02
link /usr/local/cuda-11.0/compat/libcuda.so.1 libcuda.so.450.80.02
lib /usr/lib/x86_64-linux-gnu/libcuda.so.1
-- sys/module/nvidia/version --
470.239.06
`, []example{
		{"cudaGetDeviceCount returned 35\n-> " + insufficient + "\nResult = FAIL", "", "needs driver 525.60.13 .* or use CUDA 11.8"},
		{"CUDA error: 34", "LD_LIBRARY_PATH=/usr/local/cuda-12.4/lib64/stubs", "take /usr/local/cuda-12.4/lib64/stubs off"},
		{"RuntimeError: No CUDA GPUs are available", "CUDA_VISIBLE_DEVICES=cuda:0", "hides every GPU.*set it to 0"},
		{"no CUDA-capable device is detected", "CUDA_VISIBLE_DEVICES=", "set to hide"},
		{"no CUDA-capable device is detected", "", "cannot settle"},
		{"Error 803: system has unsupported display driver / cuda driver combination", "LD_LIBRARY_PATH=/usr/local/cuda-11.0/compat", "older than the kernel's"},
		{"the provided PTX was compiled with an unsupported toolchain.", "", "470.239.06 goes with CUDA 11.4"},
		{"RTX 5090 with CUDA capability sm_120 is not compatible with the current PyTorch installation.", "", "-arch=sm_120, which takes CUDA 12.8"},
		{"cudaGetDeviceCount returned 0", "", ""},
	})
}

func TestDyld(t *testing.T) {
	const uuid = "<4C4C4464-5555-3144-A1B2-0123456789AB> "
	explains(t, `
-- machine --
macos 14.5 arm64
exe /opt/app/bin/plot needs=@rpath/libgeo.dylib:geo_area
lib /opt/app/lib/libgeo.dylib id=@rpath/libgeo.dylib defines=geo_area version=3.0
lib "/opt/old tools/libgeo.dylib" id=@rpath/libgeo.dylib
lib /usr/local/lib/libintel.dylib arch=x86_64
`, []example{
		{"dyld: Library not loaded: @rpath/libgeo.dylib\n  Referenced from: /opt/app/bin/plot\n  Reason: image not found", "", "^install_name_tool -add_rpath @loader_path/../lib .*/opt/app/bin/plot$"},
		{"dyld[71]: Library not loaded: /build/libgeo.dylib\n  Referenced from: " + uuid + "/opt/app/bin/plot\n  Reason: tried: '/build/libgeo.dylib' (no such file)",
			"", "/opt/app/lib"},
		{`OSError("dlopen(x.so, 0x0002): Library not loaded: '@rpath/libgeo.dylib'\n  Referenced from: '/opt/app/bin/plot'\n  Reason: no LC_RPATH's found")`, "", "-add_rpath"},
		{"dyld[71]: Symbol not found: (_geo_area)\n  Referenced from: '/opt/app/bin/plot'\n  Expected in:     " + uuid + "/opt/old tools/libgeo.dylib",
			"", "^/opt/old tools/libgeo.dylib lacks _geo_area .* /opt/app/lib/libgeo.dylib, which has it"},
		{"dyld: lazy symbol binding failed: Symbol not found: _f\n  Referenced from: /a (which was built for Mac OS X 10.12)\n  Expected in: /usr/lib/libSystem.B.dylib", "", "^/a was built for a newer macOS"},
		{"dyld: Symbol not found: __cg_jpeg_resync_to_restart\n  Referenced from: /System/Library/Frameworks/ImageIO\n  Expected in: /opt/local/lib/libJPEG.dylib\n in /System/x",
			"", "take /opt/local/lib off DYLD_LIBRARY_PATH"},
		{"ImportError: dlopen(/usr/local/lib/libintel.dylib, 0x0002): tried: '/usr/local/lib/libintel.dylib' (mach-o file, but is an incompatible architecture (have 'x86_64', need 'arm64'))",
			"", "built for x86_64, not arm64"},
		{"dyld: Library not loaded: /usr/lib/libgeo.dylib\n  Referenced from: /opt/app/bin/plot\n  Reason: Incompatible library version: plot requires version 2.0.0 or later, but libgeo.dylib provides version 1.0.0",
			"", "version 1.0.0, below the 2.0.0"},
		{"dlopen(/p/_m.so, 2): Library not loaded: libgeo.dylib\n  Referenced from: /p/_m.so\n  Reason: unsafe use of relative rpath libgeo.dylib in /p/_m.so with restricted binary",
			"", "install_name_tool -change libgeo.dylib /opt/app/lib/libgeo.dylib /p/_m.so"},
		{"dlopen(/p/m.so, 0x0002): tried: '/p/m.so' (code signature invalid in " + uuid + "'/p/m.so' (errno=85))", "", "codesign"},
		{"dlopen(/p/m.so, 0x0002): symbol not found in flat namespace '_PyCMethod_New'", "", "another version of Python"},
	})
}

func TestDeviceQuery(t *testing.T) {
	const sound = `Device 0: "NVIDIA H100 80GB HBM3"
  CUDA Capability Major/Minor version number:    9.0
  Total amount of global memory:                 81079 MBytes (85017493504 bytes)
  GPU Max Clock rate:                            1980 MHz (1.98 GHz)
  Total amount of constant memory:               65536 bytes
  Warp size:                                     32
  Max dimension size of a grid size    (x,y,z): (2147483647, 65535, 65535)`
	explains(t, "-- machine --\nmacos 10.5.7\nlib /usr/local/cuda/lib/libcuda.dylib", []example{
		{sound + "\n  CUDA Driver Version / Runtime Version  12.2 / 12.4\nthreads per block: 64", "", ""},
		{"CUDA Driver Version / Runtime Version  4.2 / 5.0", "", "driver is for CUDA 4"},
		{strings.Replace(sound, "   32", "   -1881145344", 1) + "\nTest PASSED", "", "toolkit and the driver do not match"},
		{"Device 0: \"\"\n  Major revision number: -1073743496\n  Clock rate: -1073.74 GHz", "", "never filled in"},
		{"There is no device supporting CUDA.\nDevice 0: \"Device Emulation (CPU)\"\n  Major revision number: 9999", "", "without its kernel extension"},
	})
}

func TestRealLoaderErrors(t *testing.T) {
	folder, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil || machineOf(t, "").OS != platform.Linux {
		t.Skip("this needs ld.so")
	}
	for name, text := range map[string]string{"new/a.c": "void area(void) {}", "old/a.c": "", "m.c": "void area(void); int main(void) { area(); }"} {
		testenv.WriteFile(t, filepath.Join(folder, name), text)
	}
	for _, version := range []string{"new", "old"} {
		testenv.Run(t, folder, "cc", "-shared", "-fPIC", "-Wl,-soname,libgeo.so.2", "-o", version+"/libgeo.so.2", version+"/a.c")
	}
	testenv.Run(t, folder, "cc", "-o", "plot", "m.c", "new/libgeo.so.2")
	for variable, want := range map[string]string{"A=1": "which is not searched", "LD_LIBRARY_PATH=" + folder + "/old": folder + "/new"} {
		plot := exec.CommandContext(t.Context(), folder+"/plot")
		plot.Env = []string{variable}
		log, _ := plot.CombinedOutput()
		if found := explain(machineOf(t, ""), string(log), variable); len(found) != 1 || !strings.Contains(found[0], want) {
			t.Errorf("%s\ngot %v, want %q", log, found, want)
		}
	}
}

func TestEveryRuleIsDocumented(t *testing.T) {
	for _, f := range forms() {
		if !strings.Contains(doc, "# Rule "+f.rule+"\n") {
			t.Errorf("%s is not in doc.go", f.rule)
		}
	}
}

func FuzzLog(f *testing.F) {
	f.Add("a: error while loading shared libraries: libgeo.so.2: cannot open shared object file")
	f.Add("dyld: Library not loaded: @rpath/x\n  Referenced from: <1> /opt/app/bin/plot\n  Reason: tried: '/x' (mach-o file)")
	f.Add("Symbol not found: _a\nExpected in: /x\nNo module named 'a.b'\nWarp size: -1\nx.so: undefined symbol: f, version V\nCUDA error 35")
	m := machineOf(f, linux)
	f.Fuzz(func(t *testing.T, log string) {
		for _, text := range explain(m, log, "") {
			if text == "" || text[0] == '\n' || strings.Contains(text, "%!") && !strings.Contains(log, "%") {
				t.Errorf("got %q", text)
			}
		}
	})
}
