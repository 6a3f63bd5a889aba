package explain

import (
	"fmt"
	"testing"
)

const (
	tides = `
-- machine --
exe /opt/tide/bin/chart needs=libmoon.so.3:moon_phase
exe /opt/tide/bin/gauge needs=libmoon.so.3:moon_phase
lib /opt/moon/lib/libmoon.so.3 defines=moon_age,moon_phase
lib /opt/stale/lib/libmoon.so.3 defines=moon_age
`
	noMoon  = "chart: error while loading shared libraries: libmoon.so.3: cannot open shared object file: No such file or directory"
	noPhase = "/opt/tide/bin/chart: symbol lookup error: /opt/tide/bin/chart: undefined symbol: moon_phase"
	sound   = "-- home/u/p/a.sh --\nLD_LIBRARY_PATH=/opt/moon/lib /opt/tide/bin/chart\n"
	other   = "-- home/u/p/b.sh --\nLD_LIBRARY_PATH=/opt/stale/lib /opt/tide/bin/gauge\nLD_LIBRARY_PATH=/opt/moon/libs /opt/tide/bin/gauge\n"
)

func TestTheLogLeadsToTheGuiltyLine(t *testing.T) {
	for name, test := range map[string]struct{ files, log, want string }{
		"a script below the working folder": {
			"-- home/u/p/tools/go.sh --\n\nexport LD_LIBRARY_PATH=/opt/moon/lib64\n/opt/tide/bin/chart\n", noMoon, "^/home/u/p/tools/go.sh:2: .*^fix: ",
		},
		"a script elsewhere in the repository": {
			"-- home/u/p/.git/HEAD --\n-- home/u/p/ci/go.sh --\nexport LD_LIBRARY_PATH=/opt/stale/lib:/opt/moon/lib\n/opt/tide/bin/chart\n", noPhase, "^/home/u/p/ci/go.sh:1: ",
		},
		"a mistake that hides the launch": {
			"-- home/u/p/go.sh --\nexport LD_LIBRARY_PATH = /opt/moon/lib\n/opt/tide/bin/chart\n", noMoon, `^/home/u/p/go.sh:1: .*\[space-around-equals\]`,
		},
		"a start-up file": {
			"-- home/u/.bashrc --\nexport EDITOR = vi\nexport LD_LIBRARY_PATH=“/opt/moon/lib”\n", noMoon, `^/home/u/.bashrc:2: .*\[curly-quote\]`,
		},
		"a command that is not found": {"-- home/u/p/go.sh --\nexport PATH=/opt/tide/bni:$PATH\nchart\n", "./go.sh: line 2: chart: command not found", "^/home/u/p/go.sh:[12]: "},
		"Windows line endings": {
			"-- home/u/p/a0.sh --\ncd /opt\r\n-- home/u/p/go.sh --\n#!/bin/sh\r\n", "bash: ./go.sh: /bin/sh^M: bad interpreter: No such file or directory", "^/home/u/p/go.sh:1: ",
		},
		"a start-up file that only this program minds": {
			"-- home/u/.bashrc --\n\nexport LD_LIBRARY_PATH=/opt/stale/lib:/opt/moon/lib\n", noPhase, `^/home/u/.bashrc:2: .*\[shadowed-library\]`,
		},
		"no script, so the binary": {"-- home/u/.bashrc --\nexport EDITOR = vi\n", "/opt/tide/bin/" + noMoon, "/opt/moon/lib.*^/opt/tide/bin/chart:0: the cause is here"},
		"a bad preload": {
			"-- home/u/p/go.sh --\nexport LD_LIBRARY_PATH=/opt/moon/lib\nexport LD_PRELOAD=/opt/libmoon.so.3\n/opt/tide/bin/chart\n",
			"ERROR: ld.so: object '/opt/libmoon.so.3' from LD_PRELOAD cannot be preloaded (cannot open shared object file): ignored.", "^/home/u/p/go.sh:2: ",
		},
	} {
		t.Run(name, func(t *testing.T) { explains(t, tides+sound+other+test.files, []example{{test.log, "", test.want}}) })
	}
}

func TestAPluginsFailureIsNotBlamedOnAProgramThatNeverStarts(t *testing.T) {
	const site, absent = "/home/u/.local/lib/python3.11/site-packages/sky", "libmoon.so.3: cannot open shared object file: No such file or directory"
	explains(t, tides+"plugin "+site+"/_fast.so needs=libmoon.so.3\n"+other, []example{
		{"OSError: " + absent, "", `\Alibmoon.so.3 is in /opt/\w+/lib, which is not searched`},
		{`  File "` + site + `/__init__.py", line 1, in <module>` + "\n    from . import _fast\nImportError: " + absent, "", `\A_fast.so will not load`},
		{"LoadError: " + absent + " - " + site + "/_fast.so", "", `\A_fast.so will not load`},
		{"unable to load shared object '" + site + "/_fast.so':\n  " + absent, "", `\A_fast.so will not load`},
		{"OSError: ./" + absent, "", "opened by a relative path"},
		{"bash: frob: command not found", "", ""},
	})
}

func TestALoadAtRunTimeGetsTheCauseThatCheckGives(t *testing.T) {
	const module = "/home/u/p/sky.cpython-311-x86_64-linux-gnu.so"
	explains(t, `
-- machine --
lib /usr/lib/x86_64-linux-gnu/libc.so.6 defines=dlopen
exe /home/u/p/bin/chart needs=libtide.so.1 runpath=$ORIGIN/../lib,$ORIGIN/../plugins
lib /home/u/p/lib/libtide.so.1 needs=libc.so.6:dlopen constants=libsurge.so
plugin /home/u/p/plugins/libsurge.so
exe /usr/bin/python3.11
plugin `+module+` needs=libsky.so.0:sky_dawn
lib /usr/lib/libsky.so.0 defines=sky_noon
lib /home/u/p/src/libsky.so.0 defines=sky_noon,sky_dawn
`, []example{
		{"libsurge.so: cannot open shared object file: No such file or directory", "", "runpath is not passed on.*^/home/u/p/bin/chart:0: the cause is here"},
		{"ImportError: " + module + ": undefined symbol: sky_dawn", "", "^" + module + ":0: the cause is here.*^fix: "},
	})
}

func TestAMissingSymbolIsNotBlamedOnAnotherFaultOfItsUser(t *testing.T) {
	explains(t, `
-- machine --
macos 10.7 x86_64
lib /opt/tide/lib/libtide.dylib needs=@rpath/libmoon.dylib:moon_phase rpath=@loader_path
lib /opt/tide/lib/libmoon.dylib id=@rpath/libmoon.dylib defines=moon_phase
lib /opt/stale/libmoon.dylib id=@rpath/libmoon.dylib
`, []example{{
		"dyld: Symbol not found: _moon_phase\n  Referenced from: /opt/tide/lib/libtide.dylib\n  Expected in: /opt/stale/libmoon.dylib", "",
		"in place of /opt/tide/lib/libmoon.dylib",
	}})
}

func TestLogsFromAnotherMachine(t *testing.T) {
	const elsewhere = "from another machine"
	explains(t, tides+"lib /opt/c/libc.so.6 defines=f@GLIBC_2.32\n", []example{
		{"/srv/ci/" + noMoon, "", `\Alibmoon.so.3 is not installed where the program ran.*` + elsewhere + ".*no /srv/ci here"},
		{"#7 0.41 ./absent: error while loading shared libraries: libmoon.so.3: cannot open shared object file", "", elsewhere + ".*Docker"},
		{"Traceback:\n  File \"/app/main.py\", line 1, in <module>\nImportError: libmoon.so.3: cannot open shared object file", "", elsewhere + ".*no /app here"},
		{"dyld[3]: Library not loaded: @rpath/libmoon.dylib\n  Referenced from: /a\n  Reason: image not found", "", elsewhere + ".*macOS"},
		{"manager: /opt/c/libc.so.6: version `GLIBC_2.32' not found (required by manager)", "", "newer glibc.*" + elsewhere + ".*has version GLIBC_2.32"},
	})
}

func TestAScriptThatNamesTheProgramIsFoundAmongMany(t *testing.T) {
	files := tides + "-- home/u/p/z/go.sh --\nLD_LIBRARY_PATH=/opt/moon/lib64 /opt/tide/bin/chart\n"
	for n := range 2 * maxUnrelated {
		files += fmt.Sprintf("-- home/u/p/other%d.sh --\necho\n", n)
	}
	explains(t, files, []example{{noMoon, "", "^/home/u/p/z/go.sh:1: "}})
}
