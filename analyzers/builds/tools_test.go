package builds_test

import (
	"os"
	"testing"

	"ldlens/internal/testenv"
)

// withSDK returns a build that runs some commands once sdk/lib holds a library which the project did not make.
func withSDK(t *testing.T, commands ...[]string) func(dir string) {
	return func(dir string) {
		if err := os.MkdirAll(dir+"/sdk/lib", 0o755); err != nil {
			t.Fatal(err)
		}
		testenv.Run(t, dir, "cc", "-shared", "-fPIC", "-Wl,-soname,libtiles.so", "-o", "sdk/lib/libtiles.so", "tiles.c")
		for _, command := range commands {
			testenv.Run(t, dir, command[0], command[1:]...)
		}
	}
}

func TestRealMesonProject(t *testing.T) {
	for name, c := range map[string]struct {
		keyword string
		line    int
	}{
		"absent":              {"", 3},
		"one folder too high": {"install_rpath: '$ORIGIN/../lib',", 5},
		"escaped as for make": {"install_rpath: '$$ORIGIN/..' / get_option('libdir'),", 5},
	} {
		t.Run(name, func(t *testing.T) {
			mendAndRebuild(t, "meson.build", `project('atlas', 'c')
tiles = shared_library('tiles', 'tiles.c', soversion: '1', install: true)
executable('atlas', 'atlas.c',
  link_with: tiles,
  `+c.keyword+`
  install: true) # the program
`, c.line, func(dir string) {
				testenv.Run(t, dir, "meson", "setup", "build", "--prefix", dir+"/prefix", "--libdir", "lib/deeper")
				testenv.Run(t, dir, "meson", "install", "-C", "build")
			})
		})
	}
}

func TestRealAutomakeProject(t *testing.T) {
	for name, c := range map[string]struct{ flags, libtool string }{
		"absent":        {"AM_LDFLAGS = -L$(top_srcdir)/sdk/lib", ""},
		"eaten by make": {"atlas_LDFLAGS = -L<dir>/sdk/lib -Wl,-rpath,$ORIGIN/../sdk/lib", "LT_INIT"},
	} {
		t.Run(name, func(t *testing.T) {
			realProject{
				file: "Makefile.am", line: 3, binary: "build/atlas",
				text: "bin_PROGRAMS = atlas\nif TILED\n" + c.flags + "\nendif\natlas_LDADD = -ltiles\n",
				others: map[string]string{"configure.ac": "AC_INIT([atlas], [1])\nAM_INIT_AUTOMAKE([foreign])\nAC_PROG_CC\n" + c.libtool +
					"\nAM_CONDITIONAL([TILED], [true])\nAC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n"},
				build: withSDK(t, []string{"sh", "-c", "test -d build || { autoreconf -i && mkdir build && (cd build && ../configure); } && make -C build clean all"}),
			}.mendAndRebuild(t)
		})
	}
}

func TestRealGoModule(t *testing.T) {
	for name, flag := range map[string]string{"absent": "", "escaped as for make": " -Wl,-rpath,$$ORIGIN/../sdk/lib"} {
		t.Run(name, func(t *testing.T) {
			realProject{
				file: "internal/tiles/tiles.go", entry: "go.mod", line: 4, binary: "bin/atlas",
				text: "package tiles\n\n// #cgo darwin LDFLAGS: -L/opt/homebrew/lib\n// #cgo linux LDFLAGS: -L${SRCDIR}/../../sdk/lib" + flag +
					"\n// #cgo LDFLAGS: -ltiles\n// int tiles(void);\nimport \"C\"\n\nfunc Draw() { C.tiles() }\n",
				others: map[string]string{
					"go.mod":            "module example.com/atlas\n\ngo 1.21\n",
					"cmd/atlas/main.go": "package main\n\nimport \"example.com/atlas/internal/tiles\"\n\nfunc main() { tiles.Draw() }\n",
				},
				build: withSDK(t, []string{"env", "CGO_ENABLED=1", "go", "build", "-buildvcs=false", "-o", "bin/atlas", "./cmd/atlas"}),
			}.mendAndRebuild(t)
		})
	}
}

func TestRealCargoPackage(t *testing.T) {
	const script = `fn main() {
    let top = std::env::var("CARGO_MANIFEST_DIR").unwrap();
    println!("cargo:rustc-link-search=native={}/sdk/lib", top);
    println!("cargo:rustc-link-lib=tiles");
`
	for name, p := range map[string]realProject{
		"absent":                 {file: "build.rs", line: 3, text: script + "}\n"},
		"escaped as for a shell": {file: "build.rs", line: 5, text: script + `    println!("cargo:rustc-link-arg=-Wl,-rpath,\\$ORIGIN/../../sdk/lib");` + "\n}\n"},
		"wrong in the settings": {
			file: ".cargo/config.toml", line: 2,
			text: "[build]\n" + `rustflags = ["-L", "sdk/lib", "-l", "tiles", "-C", "link-arg=-Wl,-rpath,$ORIGIN/../sdk/lib"]` + "\n",
		},
	} {
		t.Run(name, func(t *testing.T) {
			p.others = map[string]string{
				"Cargo.toml":  "[package]\nname = \"atlas\"\nversion = \"0.1.0\"\nedition = \"2021\"\n",
				"src/main.rs": "extern \"C\" { fn tiles() -> i32; }\nfn main() { unsafe { tiles(); } }\n",
			}
			p.binary, p.build = "target/debug/atlas", withSDK(t, []string{"cargo", "build", "--offline"})
			p.mendAndRebuild(t)
		})
	}
}

const pythonModule = `#include <Python.h>
int tiles(void);
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_atlas"};
PyMODINIT_FUNC PyInit__atlas(void) { tiles(); return PyModuleDef_Init(&definition); }
`

// python is the system's, whose headers and setuptools come from its packages.
const python = "/usr/bin/python3"

func TestRealPybind11Module(t *testing.T) {
	testenv.Files(t, "/usr/include/python3*/Python.h", "/usr/include/pybind11")
	realProject{
		file: "CMakeLists.txt", line: 5, binary: "maps/_atlas.*.so", others: map[string]string{"module.c": pythonModule},
		text: `cmake_minimum_required(VERSION 3.16)
project(atlas C CXX)
find_package(pybind11 REQUIRED)
add_library(tiles SHARED tiles.c)
pybind11_add_module(_atlas NO_EXTRAS module.c)
target_link_libraries(_atlas PRIVATE tiles)
install(TARGETS _atlas tiles DESTINATION maps)
`,
		run: []string{python, "-c", "import maps._atlas"},
		build: func(dir string) {
			testenv.Run(t, dir, "cmake", "-B", "build", "-DCMAKE_INSTALL_PREFIX="+dir, "-DPYTHON_EXECUTABLE="+python)
			testenv.Run(t, dir, "cmake", "--build", "build")
			testenv.Run(t, dir, "env", "CMAKE_INSTALL_ALWAYS=1", "cmake", "--install", "build")
		},
	}.mendAndRebuild(t)
}

func TestRealSetuptoolsModule(t *testing.T) {
	testenv.Files(t, "/usr/include/python3*/Python.h", "/usr/lib/python3/dist-packages/setuptools")
	for name, c := range map[string]struct {
		argument string
		line     int
	}{
		"absent":                 {"", 7},
		"escaped as for a shell": {`extra_link_args=["-Wl,-rpath,\\$ORIGIN/../sdk/lib"],`, 8},
		"relative":               {`runtime_library_dirs=["lib"],`, 8},
	} {
		t.Run(name, func(t *testing.T) {
			realProject{
				file: "setup.py", line: c.line, binary: "maps/_atlas.*.so", others: map[string]string{"module.c": pythonModule, "maps/__init__.py": ""},
				text: `import os
from setuptools import Extension, setup
here = os.path.dirname(os.path.abspath(__file__))
setup(name="maps", packages=["maps"], ext_modules=[Extension(
    "maps._atlas", ["module.c"],
    libraries=["tiles"],
    library_dirs=[os.path.join(here, "sdk", "lib")],
    ` + c.argument + `
)])
`,
				run: []string{python, "-c", "import maps._atlas"}, build: withSDK(t, []string{python, "setup.py", "build_ext", "--inplace", "--force"}),
			}.mendAndRebuild(t)
		})
	}
}
