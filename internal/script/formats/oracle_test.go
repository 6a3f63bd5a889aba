package formats_test

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"ldlens/internal/env"
	"ldlens/internal/launch"
	"ldlens/internal/machine"
	"ldlens/internal/testenv"
)

// compare evaluates the first of some files and has a real tool print the environment that it leaves.
// Every variable named T_* and every search path must be known and equal. One named U_* may be unknown.
func compare(t *testing.T, files []string, tool string, args ...string) {
	t.Helper()
	program := testenv.Tool(t, tool)
	dir, _ := filepath.EvalSymlinks(t.TempDir())
	for i := 0; i < len(files); i += 2 {
		testenv.WriteFile(t, filepath.Join(dir, files[i]), strings.ReplaceAll(files[i+1], "@DIR@", dir))
	}
	start := []string{"HOME=" + dir, "PATH=/usr/bin:/bin", "T_OUTER=from outside", "MODULEPATH=" + dir + "/modules"}
	command := exec.CommandContext(t.Context(), program, args...)
	command.Dir, command.Env = dir, start
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", tool, err, output)
	}
	m, err := machine.New(machine.Options{})
	if err != nil {
		t.Fatal(err)
	}
	view, name := m.View(), filepath.Join(dir, files[0])
	file, err := view.Text(name)
	if err != nil {
		t.Fatal(err)
	}
	trace, _ := launch.Script(view, launch.FormatOf(view, name), name, file, env.FromList(start))
	for _, mistake := range trace.Mistakes {
		t.Errorf("line %d: %s", mistake.Span.Line(), mistake.Message)
	}
	actual := env.FromList(strings.Split(string(output), "\n"))
	checked := 0
	for _, name := range actual.Changed(trace.Exit) {
		if !strings.HasPrefix(name, "T_") && !strings.HasPrefix(name, "U_") && !env.About(name).IsList() {
			continue
		}
		want, isSet := actual.Lookup(name)
		value, passed := trace.Exit.Passed(name)
		got, known := value.Known()
		switch {
		case !isSet && passed == env.Maybe: // a caller may have set it
		case (!known || passed == env.Maybe) && strings.HasPrefix(name, "U_"):
		case !known || passed != env.Is(isSet) || got != want.Value.String():
			t.Errorf("%s = %q (passed: %v), but %s gives %q (set: %v)", name, value, passed, tool, want.Value, isSet)
		default:
			checked++
		}
	}
	if checked < 5 {
		t.Errorf("only %d variables were compared", checked)
	}
}

func TestValuesEqualTcsh(t *testing.T) {
	compare(t, []string{"main.csh", `
set prefix = /opt/geo list=(a b "c d")
setenv T_PLAIN $prefix/lib   # a comment
setenv T_QUOTES "$prefix/a b"'$not'\ x
setenv T_BRACES ${prefix}:/x
setenv T_HEAD $prefix:h
setenv T_TAIL ${prefix:t}
setenv T_ITEM $list[2]
setenv T_LIST "$list"
setenv T_HOME ~/bin:~/not
setenv T_EMPTY
setenv T_COPY "$T_OUTER"
set T_SHELL = hidden
set T_OUTER = shadow
setenv T_SHADOW $T_OUTER
set path = (/first $path \
    /last)
setenv PATH "${PATH}:/more"
if ($?LD_LIBRARY_PATH) then
    setenv LD_LIBRARY_PATH /x:${LD_LIBRARY_PATH}
else if (! -d /no/such && $prefix =~ /opt/*) then
    setenv LD_LIBRARY_PATH /second
else
    setenv LD_LIBRARY_PATH /third
endif
if ("$prefix" != /opt/geo) setenv T_NEVER 1
if (-e lib/one.csh) source lib/one.csh argument
setenv T_LOOP start
foreach item (a b stop c)
    if ($item == b) continue
    if ($item == stop) break
    setenv T_LOOP ${T_LOOP}-$item
end
foreach file (lib/*.csh)
    setenv T_GLOB $file
end
switch (` + "`uname -s`" + `)
case Plan9:
    setenv T_SWITCH wrong
    breaksw
case Lin*:
case Darwin:
    setenv T_SWITCH right
    breaksw
default:
    setenv T_SWITCH neither
endsw
( setenv T_SUBSHELL 1 )
setenv T_GONE 1; unsetenv T_GONE
cat << END > /dev/null
setenv T_HERE 1
END
cd lib
setenv T_CWD $cwd
setenv U_DATE "` + "`date +%Y`" + `"
/usr/bin/env
`, "lib/one.csh", "setenv T_SOURCED $1\n"}, "tcsh", "-f", "main.csh")
}

func TestValuesEqualFish(t *testing.T) {
	compare(t, []string{"main.fish", `#!/usr/bin/env fish
set prefix /opt/geo
set list a b 'c d'
set -gx T_PLAIN $prefix/lib # a comment
set --export T_QUOTES "$prefix/a b"'$not \' '\ x
set -x T_BRACES {$prefix}64
set -x T_ITEM $list[2]
set -x T_LIST $list
set -x T_PRODUCT $list-x
set -x T_HOME ~/bin:~/not
set -x T_EMPTY
set T_SHELL hidden
set T_OUTER changed
set -gx PATH /first $PATH \
    /last
set -ax PATH /appended
set -x T_SPLIT_PATH /a:/b
set -x T_SECOND $T_SPLIT_PATH[2]
set -gx LD_LIBRARY_PATH /x $LD_LIBRARY_PATH
if set -q DYLD_LIBRARY_PATH
    set -gx T_IF first
else if not test -d /no/such; and test $prefix = /opt/geo
    set -gx T_IF second
    set -lx T_LOCAL 1
else
    set -gx T_IF third
end
test -z "$prefix"; or set -gx T_OR yes
test -z "$prefix" && set -gx T_AND no
contains /first $PATH; or set -gx PATH /first $PATH
function add -a folder
    set inner 1
    test $folder = skip; and return
    set -gx T_FUNCTION $T_FUNCTION $folder $argv[2]
end
set -gx T_FUNCTION
add one two
add skip
for item in a b stop c
    test $item = stop; and break
    set -gx T_LOOP $item
end
switch (uname)
    case Plan9
        set -gx T_SWITCH wrong
    case 'Lin*' Darwin
        set -gx T_SWITCH right
end
begin; set -lx T_BEGIN 1; end
source lib/one.fish
export T_EXPORT=$prefix/x
set -x T_GONE 1; set -e T_GONE
fish_add_path --path @DIR@/lib /no/such
set -x U_DATE (date +%Y)
T_ONCE=1 true
/usr/bin/env
`, "lib/one.fish", "set -gx T_SOURCED yes\nset -lx T_FILE 1\n"}, "fish", "--no-config", "main.fish")
}

func TestValuesEqualMake(t *testing.T) {
	compare(t, []string{"Makefile", `
PREFIX ?= /opt/geo
PREFIX ?= /not
LATE = $(LATER)/x
NOW := $(PREFIX)/now
export T_LATE = $(LATE)
export T_NOW := ${NOW}
LATER = later
PREFIX = /changed
T_APPEND = a
T_APPEND += $(PREFIX) \
    c
T_SIMPLE := a
T_SIMPLE += $(LATER)
LATER = last
export T_APPEND T_SIMPLE
T_PRIVATE = 1
T_OUTER = replaced
export T_SPACE = x # a comment
export T_ESCAPES = $$HOME \# a\b
export PATH := /first:$(PATH)
export LD_LIBRARY_PATH := $(CURDIR)/lib$(if $(LD_LIBRARY_PATH),:$(LD_LIBRARY_PATH))
ifeq ($(OS),Windows_NT)
  export T_IF = windows
else ifneq "$(shell uname -s)" "Plan9"
  ifdef PREFIX
	export T_IF = unix
  endif
else
  export T_IF = neither
endif
SOURCES = a.c sub/b.c c.h
export T_WORDS = $(SOURCES:.c=.o) $(patsubst %.c,obj/%.o,$(filter %.c,$(SOURCES))) $(filter-out %.c,$(SOURCES))
export T_NAMES = $(dir $(SOURCES)) $(notdir $(SOURCES)) $(basename $(SOURCES)) $(firstword $(SOURCES)) $(sort b a b)
export T_TEXT = $(subst a,b,banana) $(findstring an,banana) $(strip  a   b ) $(addprefix -L,x y) $(addsuffix /lib,x y) $(or ,second)
define flag
-Wl,-rpath,$(1)
endef
export T_CALL = $(foreach d,x y,$(call flag,/$(d)))
export T_FILES = $(wildcard lib/*.mk none) $(abspath lib/../x) $(realpath lib)
include lib/one.mk
-include absent.mk
export U_DATE := $(shell date +%Y)
all:
	@/usr/bin/env
`, "lib/one.mk", "export T_INCLUDED := $(dir $(lastword $(MAKEFILE_LIST)))\n"}, "make")
}

func TestValuesEqualEnvironmentModules(t *testing.T) {
	testenv.Tool(t, "modulecmd")
	files := []string{"job.sh", `
module load cuda
module load mpi/4.1 tools
module unload tools
module use @DIR@/more
module load extra
`, "modules/cuda/9.2", "#%Module\nsetenv T_VERSION old\n", "modules/cuda/12.4", `#%Module1.0
proc ModulesHelp { } {
    puts stderr "setenv T_HELP {1}"
}
module-whatis "CUDA"
conflict cuda
set version [file tail [module-info name]]
set root /opt/cuda/$version ;# a comment
setenv T_VERSION ${version}
setenv T_QUOTES "$root/a b\$"
setenv T_BRACES {$root}
setenv T_HOME $env(HOME)/x
prepend-path PATH $root/bin
prepend-path PATH /bin
prepend-path LD_LIBRARY_PATH [file join $root lib64] \
    $root/extras
if { [info exists env(LD_PRELOAD)] } {
    setenv T_IF first
} elseif {![file isdirectory /no/such]} {
    setenv T_IF second
} else {
    setenv T_IF third
}
foreach part {a b} { append-path LD_LIBRARY_PATH /opt/$part }
remove-path LD_LIBRARY_PATH /opt/a
`, "modules/mpi/4.1", "#%Module\nmodule load base\nif {[module-info mode load]} { setenv T_MODE load }\nunsetenv T_OUTER\n",
		"modules/base/1", "#%Module\nsetenv T_BASE 1\n", "modules/base/2", "#%Module\nsetenv T_BASE 2\n",
		"modules/base/.version", "#%Module\nset ModulesVersion \"1\"\n",
		"modules/tools", "#%Module\nsetenv T_TOOLS 1\nappend-path PATH /opt/tools\n",
		"more/extra", "#%Module\nsetenv T_EXTRA 1\n",
	}
	compare(t, files, "bash", "-c", `module() { eval "$(modulecmd bash "$@")"; }; . ./job.sh; /usr/bin/env`)
}
