package explain

import (
	"archive/zip"
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"ldlens/internal/fixture"
	"ldlens/internal/machine"
	"ldlens/internal/platform"
	"ldlens/internal/source"
	"ldlens/internal/testenv"
)

func TestContainers(t *testing.T) {
	explains(t, `
-- machine --
exe /home/u/p/out/server needs=libc.so.6
exe /home/u/p/out/agent arch=arm64
-- home/u/p/Dockerfile --
FROM alpine
COPY docker/boot.sh /init
ENTRYPOINT ["/init"]
-- home/u/p/docker/boot.sh --
#!/bin/sh`+"\r"+`
-- home/u/p/serve.sh --
#!/bin/bash
-- home/u/p/bare.sh --
echo hello
-- home/u/p/marked.sh --
`+source.BOM+`#!/bin/sh
`, []example{
		{"exec /init: no such file or directory", "", "boot.sh has Windows line endings"},
		{`standard_init_linux.go:211: exec user process caused "no such file or directory"`, "", "boot.sh has Windows line endings"},
		{"exec /usr/bin/tini: no such file or directory", "", "cannot settle"},
		{"web-1  | exec ./serve.sh: no such file or directory", "", "interpreter bash"},
		{"exec /bin/server: no such file or directory", "", "linked dynamically, and the image lacks its loader"},
		{"exec /agent: exec format error", "", "built for the arm64 architecture"},
		{"exec /bare.sh: exec format error", "", "does not start with a #! line"},
		{"exec /marked.sh: exec format error", "", "byte-order mark"},
		{"exec /usr/bin/tini: exec format error", "", "--platform"},
		{`OCI runtime create failed: starting container process caused "exec: \"bash\": executable file not found in $PATH": unknown`, "", "bash is not in the image"},
		{`unable to start container process: exec: "/bare.sh": permission denied`, "", "^chmod \\+x /home/u/p/bare.sh$"},
		{`OCI runtime create failed: exec: "serve --port 80": executable file not found in $PATH`, "", "one word with spaces"},
		{"open /etc/app.conf: no such file or directory", "", ""},
	})
}

func TestQt(t *testing.T) {
	const unloaded = `qt.qpa.plugin: Could not load the Qt platform plugin "xcb" in "" even though it was found.`
	explains(t, `
-- machine --
plugin /home/u/.local/lib/python3.11/site-packages/PyQt5/Qt5/plugins/platforms/libqxcb.so needs=libxcb-icccm.so.4
`, []example{
		{unloaded, "", "libqxcb.so: .*libxcb-icccm.so.4"},
		{"qt.qpa.xcb: could not connect to display \n" + unloaded, "", "no display.*^export QT_QPA_PLATFORM=offscreen$"},
		{`Could not find the Qt platform plugin "xcb" in ""`, "", "^export QT_QPA_PLATFORM_PLUGIN_PATH=/home/u/.*/platforms$"},
		{`Could not find the Qt platform plugin "wayland" in ""`, "", "libqwayland. is in no usual place"},
		{strings.Replace(unloaded, `""`, `"/v/site-packages/cv2/qt/plugins"`, 1), "", "opencv-python-headless"},
		{"qt.qpa.plugin: From 6.5.0, xcb-cursor0 or libxcb-cursor0 is needed to load the Qt xcb platform plugin.", "", "libxcb-cursor.so.0"},
		{"Cannot mix incompatible Qt library (5.15.4) with this library (5.15.3)", "", "two Qt installations"},
	})
}

func TestJava(t *testing.T) {
	const thrown = `Exception in thread "main" java.lang.UnsatisfiedLinkError: `
	const archive = "-- machine --\nlib /home/u/p/native/libscan.so\nlib /home/u/p/native/print.so\nlib /home/u/p/pi/libfax.so arch=arm64\n"
	explains(t, archive, []example{
		{thrown + "no scan in java.library.path: /usr/java/packages/lib:/usr/lib", "", "-Djava.library.path=/home/u/p/native"},
		{thrown + "no libscan.so in java.library.path", "", "the one here is /home/u/p/native/libscan.so"},
		{thrown + "no print in java.library.path", "", "the file name libprint.so, and the one here is /home/u/p/native/print.so"},
		{thrown + "no fax in java.library.path", "", "built for arm64"},
		{thrown + "no copy in java.library.path", "", "libcopy.so .* in no usual place"},
		{thrown + "Unable to load library 'scan': Native library (linux-x86-64/libscan.so) not found in resource path", "", "-Djna.library.path=/home/u/p/native"},
		{thrown + "Can't load library: /opt/libscan.so", "", "/home/u/p/native"},
	})
	var jar bytes.Buffer
	writer := zip.NewWriter(&jar)
	if _, err := writer.Create("native/Linux64/libcopy.so"); err != nil || writer.Close() != nil {
		t.Fatal(err)
	}
	root, options := fixture.Build(t, archive)
	testenv.WriteFile(t, root+"/home/u/p/copy.jar", jar.String())
	m, err := machine.New(options)
	if err != nil {
		t.Fatal(err)
	}
	if got := explain(m, thrown+"no copy in java.library.path", ""); len(got) != 1 || !strings.Contains(got[0], "copy.jar, as native/Linux64/libcopy.so") {
		t.Errorf("got %q", got)
	}
}

func TestNodeAndOpenMP(t *testing.T) {
	const failed = "\n    at Module.load (node:internal/modules/cjs/loader:1027:32) {\n  code: 'ERR_DLOPEN_FAILED'\n}"
	const versions = "Error: The module '/home/u/p/db.node'\nwas compiled against a different Node.js version using\nNODE_MODULE_VERSION 93. This version of Node.js requires\nNODE_MODULE_VERSION "
	explains(t, `
-- machine --
plugin /home/u/p/draw.node needs=libink.so.2
lib /home/u/.local/lib/python3.11/site-packages/torch/lib/libiomp5.so
lib /home/u/.local/lib/python3.11/site-packages/trees.libs/libomp-a34b.so
`, []example{
		{versions + "108. Please try" + failed, "", "db.node was built for Node.js 16 .* Node.js 18 .*^npm rebuild$"},
		{versions + "116. Please try", "", "Electron.*electron/rebuild"},
		{"Error: Module version mismatch. Expected 48, got 46.", "", "built for Node.js 4 .* Node.js 6 "},
		{"Error: Module did not self-register: '/home/u/p/a.node'." + failed, "", "a.node has no entry point"},
		{"Error: libink.so.2: cannot open shared object file: No such file or directory" + failed, "", "libink.so.2.*draw.node"},
		{"could not load /home/u/p/draw.node" + failed, "", "libink.so.2"},
		{"OMP: Error #15: Initializing libiomp5.so, but found libomp.so already initialized.", "", "two copies.*torch/lib/libiomp5.so"},
		{"OMP: Error #15: Initializing libomp.dylib, but found unknown library already initialized.", "", "libomp-a34b.so"},
	})
}

func TestPython(t *testing.T) {
	const dying = "Fatal Python error: init_fs_encoding: failed to get the Python codec of the filesystem encoding\nModuleNotFoundError: No module named 'encodings'"
	explains(t, `
-- machine --
plugin /home/u/p/src/mesh/_core.cpython-39-x86_64-linux-gnu.so
-- home/u/p/src/mesh/__init__.py --
-- home/u/.bashrc --
export PYTHONHOME=/opt/old
`, []example{
		{"  PYTHONHOME = '/opt/old'\n" + dying, "", "PYTHONHOME is /opt/old.*^/home/u/.bashrc:1: .*^unset PYTHONHOME$"},
		{"ImportError: No module named site", "PYTHONHOME=/opt/old", "PYTHONHOME is /opt/old"},
		{"  PYTHONHOME = (not set)\n" + dying, "PYTHONHOME=/opt/old", "was moved"},
		{"ModuleNotFoundError: No module named 'mesh._core'", "", "cpython-39.* Python 3.9 "},
		{"ImportError: cannot import name '_core' from partially initialized module 'mesh' (most likely due to a circular import)", "", "Python 3.9 "},
		{"ImportError: cannot import name 'grid' from 'mesh'", "", ""},
		{"ModuleNotFoundError: No module named 'mesh'", "", "^export PYTHONPATH=/home/u/p/src"},
		{"ImportError: Python version mismatch: module was compiled for Python 3.8, but the interpreter version is incompatible: 3.11.2 (main)", "", "3.8, and Python 3.11.2"},
		{"ImportError: dynamic module does not define module export function (PyInit_mesh)", "", "no PyInit_mesh"},
	})
}

func TestQuarantine(t *testing.T) {
	explains(t, "-- machine --\nmacos 14.5 arm64\nlib /home/u/p/lib/libkiln.dylib\n", []example{
		{"dlopen(/home/u/p/lib/libkiln.dylib, 2): no suitable image found.  Did find:\n\t/home/u/p/lib/libkiln.dylib: code signature in (/home/u/p/lib/libkiln.dylib) " +
			"not valid for use in process using Library Validation: library load disallowed by system policy", "", "^xattr -d com.apple.quarantine /home/u/p/lib/libkiln.dylib$"},
		{"“libkiln.dylib” cannot be opened because the developer cannot be verified.", "", "^xattr .* /home/u/p/lib/libkiln.dylib$"},
		{"dlopen(/p/m.so, 2): tried: '/p/m.so' (code signature in <1> '/p/m.so' not valid for use in process: mapped file has no Team ID)", "", "validates libraries"},
	})
}

func TestLinkers(t *testing.T) {
	explains(t, `
-- machine --
lib /home/u/p/deps/libmoon.so defines=moon_age,_ZN4moon5phaseEd,rise
lib /usr/lib/x86_64-linux-gnu/libsun.so.2
lib /usr/lib/x86_64-linux-gnu/libm.so.6 defines=cos
-- home/u/p/out/libstar.a --
`, []example{
		{"/usr/bin/ld: cannot find -lmoon: No such file or directory", "", "pass -L/home/u/p/deps"},
		{"ld.lld: error: unable to find library -lstar", "", "libstar.a is in /home/u/p/out"},
		{"ld: library not found for -lsun", "", "libsun.so.2 is there, but the linker needs the name libsun.so"},
		{"ld: library 'comet' not found", "", "libcomet.so is in no usual place"},
		{"/usr/bin/ld.gold: error: cannot find -llibmoon", "", "write -lmoon"},
		{"ld: skipping incompatible ./libmoon.so when searching for -lmoon\nld: cannot find -lmoon", "", "another architecture"},
		{"m.c:(.text+0x5): undefined reference to `moon_age'\nm.c:(.text+0x9): undefined reference to `rise'", "", "put -lmoon after"},
		{"m.o:m.c:function main: error: undefined reference to 'cos'", "", "put -lm after"},
		{"ld.lld: error: undefined symbol: moon::phase(double)\n>>> referenced by x.cc", "", "put -lmoon after"},
		{"x.cc:(.text+0xa): undefined reference to `moon::phase(int)'", "", `has moon::phase\(double\), not`},
		{"x.cc:(.text+0xa): undefined reference to `rise(int)'", "", `has rise, not .*extern "C"`},
		{"Undefined symbols for architecture arm64:\n  \"_set\", referenced from:", "", "nothing in the link defines set"},
		{"ld: warning: libmoon.so, needed by ./libmid.so, not found (try using -rpath or -rpath-link)\nld: ./libmid.so: undefined reference to `rise'", "", "-Wl,-rpath,/home/u/p/deps"},
		{"ld: a.o: undefined reference to symbol 'cos@@GLIBC_2.2.5'\nld: /lib/libm.so.6: error adding symbols: DSO missing from command line", "", "add -lm after"},
	})
}

func TestRealHostThatExportsNothing(t *testing.T) {
	folder, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil || machineOf(t, "").OS != platform.Linux {
		t.Skip("this needs ld.so")
	}
	testenv.WriteFile(t, folder+"/plug.c", "int serve(void); int start(void) { return serve(); }")
	testenv.WriteFile(t, folder+"/host.c", "#include <dlfcn.h>\n#include <stdio.h>\nint serve(void) { return 0; }\nint main(int c, char **v) { if (!dlopen(v[1], RTLD_NOW)) puts(dlerror()); }")
	testenv.Run(t, folder, "cc", "-shared", "-fPIC", "-o", "plug.so", "plug.c")
	testenv.Run(t, folder, "cc", "-o", "host", "host.c", "-ldl")
	log, _ := exec.CommandContext(t.Context(), folder+"/host", folder+"/plug.so").Output()
	if got := explain(machineOf(t, ""), string(log), ""); len(got) != 1 || !strings.Contains(got[0], "-rdynamic") {
		t.Errorf("%s\ngot %q", log, got)
	}
}

func TestRealLinkInTheWrongOrder(t *testing.T) {
	if machineOf(t, "").OS != platform.Linux {
		t.Skip("this needs GNU ld")
	}
	root, options := fixture.Build(t, "-- machine --\n-- home/u/p/a.c --\nint wax(void) { return 0; } int wane(void) { return 0; }\n-- home/u/p/m.c --\nint wane(void); int main(void) { return wane(); }\n")
	folder := root + "/home/u/p"
	testenv.Run(t, folder, "cc", "-c", "a.c")
	testenv.Run(t, folder, "ar", "rcs", "libmoon.a", "a.o")
	link := exec.CommandContext(t.Context(), "cc", "-L.", "-lmoon", "m.c")
	link.Dir, link.Env = folder, append(link.Environ(), "LC_ALL=C")
	log, _ := link.CombinedOutput()
	m, err := machine.New(options)
	if err != nil {
		t.Fatal(err)
	}
	if got := explain(m, string(log), ""); len(got) != 1 || !strings.Contains(got[0], "libmoon.a, which is not linked, or comes too early") {
		t.Errorf("%s\ngot %q", log, got)
	}
}

func TestLinkerIsNotSentToAnOlderCopy(t *testing.T) {
	m := machineOf(t, "-- machine --\nlib /home/u/p/build/libmoon.so defines=_ZN4moon5phaseEd\nlib /home/u/p/install/libmoon.so defines=_ZN4moon5phaseEi\n")
	if err := os.Chtimes(m.HostPath("/home/u/p/install/libmoon.so"), time.Time{}, time.Unix(1e9, 0)); err != nil {
		t.Fatal(err)
	}
	got := explain(m, "x.cc:(.text+0xa): undefined reference to `moon::phase(int)'", "")
	if len(got) != 1 || !strings.HasPrefix(got[0], "/home/u/p/build/libmoon.so has moon::phase(double), not") {
		t.Error(got)
	}
}
