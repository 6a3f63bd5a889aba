package builds_test

import (
	"strings"
	"testing"

	"ldlens/analyzers"
	"ldlens/internal/analysis/analysistest"
)

const makefile, lists = "home/u/p/Makefile", "home/u/p/CMakeLists.txt"

func TestMakefileText(t *testing.T) {
	link := func(flags string) string { return "LDFLAGS = " + flags + "\napp: app.o\n\t$(CC) -o $@ $^ $(LDFLAGS)" }
	runFormat(t, geo+"exe /opt/mpi/bin/mpicxx\n", true, []formatCase{
		{name: "healthy", path: makefile, text: link(`-Wl,-rpath,'$$ORIGIN/lib' -Wl,-rpath=\$$ORIGIN -Xlinker -rpath -Xlinker $(CURDIR) -Wl,-rpath-link,x`) + "\ndocs:\n\tsphinx-build $PATH"},
		{name: "another system's", path: makefile, text: "ifeq ($(TARGET),mac)\nLDFLAGS += -Wl,-rpath,@loader_path\nendif\napp: app.o"},
		{"one dollar", makefile, link(`-Wl,-rpath,$ORIGIN/lib`), `1 "mangled-origin" "RIGIN/lib: make"`, link(`-Wl,-rpath,'$$ORIGIN'/lib`), ""},
		{"brackets", makefile, link(`-Wl,-rpath,'$(ORIGIN)'`), `1 "mangled-origin"`, link(`-Wl,-rpath,'$$ORIGIN'`), ""},
		{"unquoted", makefile, link(`-Wl,-rpath,$$ORIGIN/lib`), `1 "becomes /lib: the shell"`, link(`-Wl,-rpath,'$$ORIGIN'/lib`), ""},
		{"double quotes", makefile, link(`"-Wl,-rpath,$$ORIGIN"`), `1 "the shell"`, link(`"-Wl,-rpath,\$$ORIGIN"`), ""},
		{"escaped for the shell only", makefile, link(`-Wl,-rpath,\$ORIGIN/lib`), `1 "mangled-origin"`, link(`-Wl,-rpath,'$$ORIGIN'/lib`), ""},
		{"in a variable", makefile, "RPATH = $ORIGIN/lib\n" + link(`-Wl,-rpath,'$(RPATH)'`), `1 "mangled-origin"`, "RPATH = $$ORIGIN/lib\n" + link(`-Wl,-rpath,'$(RPATH)'`), ""},
		{"undecided", makefile, "ifdef SHARED\nLDFLAGS += -Wl,-rpath,'$ORIGIN'\nendif", `2 "mangled-origin"`, "ifdef SHARED\nLDFLAGS += -Wl,-rpath,'$$ORIGIN'\nendif", ""},
		{"no recipe", makefile, "LDFLAGS += -Wl,-rpath,$$ORIGIN", `1 "mangled-origin"`, "LDFLAGS += -Wl,-rpath,'$$ORIGIN'", ""},
		{"LD_RUN_PATH", makefile, "export LD_RUN_PATH = $ORIGIN/lib", `1 "mangled-origin"`, "export LD_RUN_PATH = $$ORIGIN/lib", ""},
		{"patchelf", makefile, "fix:\n\tpatchelf --set-rpath '$ORIGIN' app", `2 "mangled-origin"`, "fix:\n\tpatchelf --set-rpath '$$ORIGIN' app", ""},
		{"foreign", makefile, link(`-Wl,-rpath,@loader_path/lib`), `1 "foreign-rpath-token"`, link(`-Wl,-rpath,'$$ORIGIN/lib'`), ""},
		{"relative", makefile, link(`-Wl,-rpath,./lib`), `1 "relative-rpath"`, "", ""},
		{"one letter", makefile, "export PATH := /opt/geo/bin:$PATH", `1 "one-letter-variable"`, "export PATH := /opt/geo/bin:$(PATH)", ""},
		{"one letter of its own name", makefile, "export PATH = /opt/geo/bin:$PATH", `1 "one-letter-variable"`, "export PATH := /opt/geo/bin:$(PATH)", ""},
		{"recursive", makefile, "PATH = /opt/geo/bin:$(PATH)", `1 "recursive-variable"`, "PATH := /opt/geo/bin:$(PATH)", ""},
		{"recursive by +=", makefile, "PATH += /opt/geo/bin:$(PATH)", `1 "recursive-variable"`, "PATH := /opt/geo/bin:$(PATH)", ""},
		{"shell's variable", makefile, "export PATH = /opt/geo/bin:$$PATH", `1 "unexpanded-text"`, "export PATH := /opt/geo/bin:$(PATH)", ""},
		{"quotes", makefile, `export LD_LIBRARY_PATH = "/opt/geo/lib"`, `1 "literal-quotes"`, `export LD_LIBRARY_PATH = /opt/geo/lib`, ""},
		{"near miss", makefile, "export LD_LIBRARY_PATH = /opt/geo/lib64\nrun:\n\t@/opt/geo/bin/survey", `1 "lib64"`, "export LD_LIBRARY_PATH = /opt/geo/lib\nrun:\n\t@/opt/geo/bin/survey", ""},
		{"export in a recipe", makefile, "run:\n\texport LD_LIBRARY_PATH=/opt/geo/lib\n\t/opt/geo/bin/survey", `2 "export-in-own-shell"`, "", ""},
		{name: "export in one shell", path: makefile, text: "run:\n\texport LD_LIBRARY_PATH=/opt/geo/lib; \\\n\t/opt/geo/bin/survey"},
		{"compiler off PATH", makefile, "CXX = mpicxx\napp: a.cpp\n\t$(CXX) -o $@ $<", `3 "mpicxx is not on PATH"`,
			"CXX = mpicxx\nexport PATH := /opt/mpi/bin:$(PATH)\napp: a.cpp\n\t$(CXX) -o $@ $<", ""},
		{"compiler in a pattern", makefile, "app: a.o\n%.o: %.cu\n\t$(EXEC) nvcc -c $<", `3 "nvcc is not on PATH"`, "", "-- home/u/p/a.cu --\n"},
		{name: "compiler of an optional goal", path: makefile, text: "all:\ngpu: a.cu\n\tnvcc -o $@ $<"},
	})
}

func TestMakefileBinaries(t *testing.T) {
	const library = "lib/libt.so: t.c\n\tcc -shared -o $@ $<"
	link := func(flags string) string {
		return "bin/app: app.c lib/libt.so\n\tcc -o $@ $< -Llib -lt" + flags + "\n" + library
	}
	const built = "lib /home/u/p/lib/libt.so defines=f\nexe /home/u/p/bin/app needs=libt.so:f"
	const right, both = ` -Wl,-rpath,'$$ORIGIN/../lib'`, "-- check --\n/home/u/p/Makefile\n/home/u/p/bin/app\n"
	runFormat(t, built+"\n", true, []formatCase{
		{"no rpath", makefile, link(""), `2 "missing-rpath: app will not find libt.so"`, link(right), ""},
		{"one finding for both files", makefile, link(""), `2 "missing-rpath"`, "", both},
		{name: "mended but not rebuilt", path: makefile, text: link(right)},
		{name: "run with a search path", path: makefile, text: link("") + "\nrun:\n\tLD_LIBRARY_PATH=lib bin/app"},
		{name: "launched by a script", path: makefile, text: link(""), more: both + "/home/u/p/run.sh\n-- home/u/p/run.sh --\nLD_LIBRARY_PATH=$PWD/lib bin/app\n"},
		{"no rule", makefile, "LDLIBS = -Llib -lt\nall: bin/app", `2 "missing-rpath"`, "LDLIBS = -Llib -lt\nbin/app: LDFLAGS +=" + right + "\nall: bin/app", "-- home/u/p/bin/app.c --\n"},
		{"implicit rule", makefile, "LDLIBS = -Llib -lt\nbin/app: bin/app.o", `2 "missing-rpath"`, "LDLIBS = -Llib -lt\nbin/app: LDFLAGS +=" + right + "\nbin/app: bin/app.o", ""},
	})
	runFormat(t, built+" runpath=$ORIGIN/lib\n", false, []formatCase{
		{"wrong rpath", makefile, link(` -Wl,-rpath,'$$ORIGIN/lib'`), `2 "its rpath .ORIGIN/lib does not lead there"`, link(right), ""},
	})
	runFormat(t, built+" runpath=RIGIN/../lib\n", false, []formatCase{
		{"cause and effect", makefile, link(` -Wl,-rpath,'$ORIGIN/../lib'`), `2 "mangled-origin" "will not find libt.so"`, "", both},
	})
	const dylib = "libt.dylib: t.c\n\tcc -dynamiclib -o $@ $< -install_name "
	runFormat(t, "macos 14.5 arm64\nlib /home/u/p/libt.dylib id=/usr/local/lib/libt.dylib defines=f\nexe /home/u/p/app needs=/usr/local/lib/libt.dylib:f\n", false, []formatCase{
		{"install name", makefile, "app: libt.dylib\n\tcc -o $@ a.c $<\n" + dylib + "/usr/local/lib/libt.dylib", `4 "wrong-install-name"`,
			"app: libt.dylib\n\tcc -o $@ a.c $< -Wl,-rpath,@loader_path\n" + dylib + "@rpath/libt.dylib", ""},
		{"SIP", makefile, "export DYLD_LIBRARY_PATH = $(CURDIR)\nrun:\n\t./app\n\t./app > log", `4 "dropped-variable"`, "", ""},
		{"bare install name", makefile, dylib + "libt.dylib", `2 "wrong-install-name"`, "", ""},
		{"joined", makefile, "x:\n\tcc -o x -Wl,-rpath,/a:/b", `2 "joined-rpaths"`, "x:\n\tcc -o x -Wl,-rpath,/a,-rpath,/b", ""},
	})
}

func project(before, after string) string {
	return "project(p C)\n" + before + "\nadd_library(t SHARED t.c)\nadd_executable(app app.c)\n" + after + "\ninstall(TARGETS app t)"
}

func TestCMakeText(t *testing.T) {
	set := func(value string) string { return project("set(CMAKE_INSTALL_RPATH "+value+")", "") }
	runFormat(t, geo, true, []formatCase{
		{name: "healthy", path: lists, text: project("if(APPLE)\nset(base @loader_path)\nelse()\nset(base \\$ORIGIN)\nendif()\nset(CMAKE_INSTALL_RPATH ${base} ${base}/${REL} \"${CMAKE_INSTALL_PREFIX}/lib\")", "")},
		{name: "both systems", path: lists, text: set(`"$ORIGIN/../lib;@loader_path/../lib"`)},
		{"braces", lists, set(`"${ORIGIN}/../lib"`), `2 "becomes /../lib: CMake"`, set(`"$ORIGIN/../lib"`), ""},
		{"two dollars", lists, set(`"$$ORIGIN/${LIB}"`), `2 "mangled-origin"`, set(`"$ORIGIN/${LIB}"`), ""},
		{"property", lists, project("", "set_target_properties(app PROPERTIES INSTALL_RPATH @loader_path/../lib)"), `5 "foreign-rpath-token"`,
			project("", "set_target_properties(app PROPERTIES INSTALL_RPATH $ORIGIN/../lib)"), ""},
		{"too late", lists, project("#", "set(CMAKE_INSTALL_RPATH $ORIGIN)"), `5 "late-rpath"`, strings.Replace(project("#\nset(CMAKE_INSTALL_RPATH $ORIGIN)", ""), "\n\n", "\n", 1), ""},
		{"nvcc", lists, "project(p LANGUAGES CXX CUDA)", `1 "nvcc is not on PATH"`, "", ""},
		{"MPI", lists, "project(p CXX)\nfind_package(MPI REQUIRED)", `2 "mpicxx is not on PATH"`, "", ""},
		{name: "optional CUDA", path: lists, text: "project(p C)\noption(GPU \"\" OFF)\nif(GPU)\nenable_language(CUDA)\nendif()\nfind_package(MPI)"},
	})
}

const cache = "-- home/u/p/build/CMakeCache.txt --\nCMAKE_HOME_DIRECTORY:INTERNAL=/home/u/p\nCMAKE_INSTALL_PREFIX:PATH=/opt/p\n"

func TestCMakeBinaries(t *testing.T) {
	const installed = "lib /opt/p/lib/libt.so defines=f\nexe /opt/p/bin/app needs=libt.so:f"
	const right, added = `set(CMAKE_INSTALL_RPATH "$ORIGIN/../lib")`, `set_property(TARGET app APPEND PROPERTY INSTALL_RPATH "$ORIGIN/../lib")`
	runFormat(t, installed+"\n", true, []formatCase{
		{"no rpath", lists, project("", ""), `4 "the installed app will not find libt.so"`, project("", added+"\n"), cache},
		{name: "mended but not installed", path: lists, text: project(right, ""), more: cache},
		{name: "another project's build", path: lists, text: project("", ""), more: strings.Replace(cache, "=/home/u/p", "=/home/u/q", 1)},
		{"skipped", lists, project(right+"\nset(CMAKE_SKIP_RPATH TRUE)", ""), `3 "leaves out its rpath"`, project(right+"\nset(CMAKE_SKIP_RPATH FALSE)", ""), cache},
	})
	runFormat(t, installed+" runpath=/opt/p/lib64\n", false, []formatCase{
		{"wrong rpath", lists, project(`set(CMAKE_INSTALL_RPATH "${CMAKE_INSTALL_PREFIX}/lib64")`, ""), `2 "/opt/p/lib64 does not lead there"`, project(right, ""), cache},
	})
	runFormat(t, installed+" runpath=$ORIGIN\n", false, []formatCase{
		{"too few entries", lists, project(`set(CMAKE_INSTALL_RPATH "$ORIGIN")`, ""), `2 "no entry"`, project(`set(CMAKE_INSTALL_RPATH "$ORIGIN;$ORIGIN/../lib")`, ""), cache},
	})
	runFormat(t, installed+" runpath=/home/u/p/build\nlib /home/u/p/build/libt.so defines=f\n", false, []formatCase{
		{"build folder", lists, project(`set(CMAKE_INSTALL_RPATH "${CMAKE_SOURCE_DIR}/build")`, ""), `2 "build-folder"`, project(right, ""), cache},
	})
	runFormat(t, "macos 14.5 arm64\nlib /opt/p/lib/libt.dylib id=/opt/old/libt.dylib defines=f\nexe /opt/p/bin/app needs=/opt/old/libt.dylib:f\n", false, []formatCase{
		{"install name", lists, project(`set(CMAKE_INSTALL_NAME_DIR /opt/old)`, ""), `2 "wrong-install-name"`,
			project(`set(CMAKE_INSTALL_NAME_DIR @rpath)`, strings.Replace(added, "$ORIGIN", "@loader_path", 1)+"\n"), cache},
	})
}

func TestBuildFolderSaysWhichTargetMadeWhichFile(t *testing.T) {
	analysistest.Run(t, `
-- machine --
lib /home/u/p/build/libt.so defines=f
exe /home/u/p/build/tools/renamed needs=libt.so:f
-- home/u/p/CMakeLists.txt --
project(p C)
add_library(t SHARED t.c)
add_subdirectory(src)
-- home/u/p/src/CMakeLists.txt --
function(tool name)
  add_executable(${name} main.c)
  set_target_properties(${name} PROPERTIES SKIP_BUILD_RPATH ON) # want "renamed will not find libt.so"
endfunction()
tool(my_app)
-- home/u/p/build/build.ninja --
build tools/renamed: C_EXECUTABLE_LINKER__my_app_Release main.o
`+cache, analyzers.All...)
}

func TestFiles(t *testing.T) { analysistest.Files(t, analyzers.All...) }
