package main

import (
	"testing"

	"ldlens/internal/testenv"
)

func TestWhyALaunchIsNotJudged(t *testing.T) {
	enter(t, `-- machine --
exe /p/solve needs=libmesh.so.1
lib /p/lib/libmesh.so.1
-- p/run.sh --
#!/bin/sh
LD_LIBRARY_PATH=/p/lib ./solve
LD_LIBRARY_PATH=$(cat paths) ./solve
"$1" input
$SOLVER input
. "$2"
`)
	expect(t, "check --root . p/run.sh", clean, "no problems", "4 places are not judged", "!SOLVER")
	expect(t, "check --root . --unjudged p/run.sh", clean, "!run.sh:2:", "run.sh:3:",
		"run.sh:4:1: not judged: the program comes from an argument", "depends on SOLVER", "the name of the sourced file comes from an argument")
}

func TestUTF16AndWindowsFilesAreNamed(t *testing.T) {
	enter(t, "-- p/run.sh --\n#!/bin/sh\n. ./marked.sh\n")
	testenv.WriteFile(t, "p/marked.sh", "\xff\xfeA\x00=\x001\x00\n\x00")
	testenv.WriteFile(t, "p/little.sh", "A\x00=\x001\x00\n\x00")
	testenv.WriteFile(t, "p/big.sh", "\x00A\x00=\x001\x00\n")
	testenv.WriteFile(t, "p/tool.exe", "MZ\x90\x00\x03\x00")
	for _, name := range []string{"p/marked.sh", "p/little.sh", "p/big.sh"} {
		expect(t, "check --root . "+name, problemsFound, "UTF-16 text; save it as UTF-8", "!no problems")
	}
	expect(t, "check --root . --unjudged p/run.sh", clean, "run.sh:2:3: not judged: the sourced file is UTF-16")
	expect(t, "check --root . p/tool.exe", problemsFound, "a Windows binary", "!no problems")
	expect(t, "check --root . --unjudged p", problemsFound, "p/tool.exe: not judged: it is a Windows binary")
	expect(t, "tree --root . p/tool.exe", couldNotRun, "a Windows binary")
}
