package main

import (
	"os"
	"testing"

	"ldlens/internal/fixture"
	"ldlens/internal/testenv"
)

const wheelParts = `
-- machine --
lib /repaired/tide.libs/libebb-1a2b.so.1 defines=ebb needs=libc.so.6:free@GLIBC_2.28
plugin /repaired/tide/_core.abi3.so needs=libebb-1a2b.so.1:ebb undefined=PyLong_FromLong rpath=$ORIGIN/../tide.libs
plugin /bare/tide/_core.abi3.so needs=libebb.so.1:ebb
lib /data/tide-1.data/data/lib/libebb.so.1 defines=ebb
exe /data/tide-1.data/scripts/gauge needs=libebb.so.1:ebb runpath=$ORIGIN/../lib
plugin /data/tide-1.data/platlib/tide/_core.so needs=libebb.so.1:ebb runpath=$ORIGIN/../../..
exe /data/tide-1.data/scripts/lost needs=libebb.so.1:ebb
-- pure/tide/run.sh --
export PATH = /opt
`

func TestAWheelIsHeldToItsTag(t *testing.T) {
	enter(t, wheelParts)
	pack := func(folder, tag string) string {
		name := "out/" + folder + "/tide-1-cp312-abi3-" + tag + ".whl"
		fixture.Zip(t, folder, name)
		return name
	}
	good, old := pack("repaired", "manylinux_2_28_x86_64"), pack("repaired", "manylinux_2_28_x86_64.manylinux2014_x86_64")
	expect(t, "check "+good, clean, "no problems in 2 files")
	expect(t, "check --format json "+old, problemsFound, `"file": "`+old+`!/tide.libs/libebb-1a2b.so.1"`, "GLIBC_2.28")
	expect(t, "check --target centos@7 "+good, problemsFound, "GLIBC_2.28")
	expect(t, "check "+pack("repaired", "musllinux_1_2_x86_64"), problemsFound, "musllinux_1_2")
	expect(t, "check "+pack("repaired", "manylinux_2_28_aarch64"), problemsFound, "x86_64")
	expect(t, "check "+pack("bare", "manylinux_2_28_x86_64"), problemsFound, ".whl!/tide/_core.abi3.so: ", "libebb.so.1")
	expect(t, "check "+pack("data", "manylinux_2_28_x86_64"), problemsFound, ".whl!/tide-1.data/scripts/lost: error", "1 error in 4 files")
	expect(t, "check "+pack("pure", "any"), clean, "Nothing was checked")
	testenv.WriteFile(t, "repaired/tide-1.dist-info/WHEEL", "Wheel-Version: 1.0\r\nTag: cp312-abi3-manylinux2014_x86_64\r\n")
	fixture.Zip(t, "repaired", "renamed.whl")
	expect(t, "check renamed.whl", problemsFound, "GLIBC_2.28")
	expect(t, "needs --format json "+old, clean, `"tag": "manylinux_2_28_x86_64"`)
	expect(t, "tree "+good, clean, good+"!/tide/_core.abi3.so", "libebb-1a2b.so.1 =>")
	expect(t, "tree "+good+"!/tide/absent.so", couldNotRun, "no member tide/absent.so")
}

func TestAMacWheelNeedsItsLibrariesAndEachSlice(t *testing.T) {
	enter(t, `
-- machine --
macos 12 arm64
lib /w/tide/.dylibs/libebb.dylib id=/DLC/tide/.dylibs/libebb.dylib defines=ebb
plugin /w/tide/_core.so needs=@loader_path/.dylibs/libebb.dylib:ebb
plugin /brew/tide/_core.so needs=/opt/homebrew/lib/libebb.dylib:ebb
`)
	for tag, status := range map[string]int{"12_0_arm64": clean, "11_0_arm64": problemsFound, "12_0_universal2": problemsFound} {
		fixture.Zip(t, "w", "t-1-cp312-cp312-macosx_"+tag+".whl")
		expect(t, "check t-1-cp312-cp312-macosx_"+tag+".whl", status)
	}
	fixture.Zip(t, "brew", "t-2-cp312-cp312-macosx_12_0_arm64.whl")
	expect(t, "check t-2-cp312-cp312-macosx_12_0_arm64.whl", problemsFound, "/opt/homebrew/lib/libebb.dylib")
}

func TestAScanOpensOnlyBuiltWheels(t *testing.T) {
	enter(t, wheelParts)
	const wheel = "/tide-1-cp312-abi3-manylinux_2_28_x86_64.whl"
	fixture.Zip(t, "bare", "p/dist"+wheel)
	fixture.Zip(t, "bare", "p/downloads"+wheel)
	fixture.Zip(t, "bare", "p/dist/tide.zip")
	testenv.WriteFile(t, "p/dist/cut-1-py3-none-any.whl", "PK\x03\x04")
	expect(t, "check p", problemsFound, "p/dist"+wheel+"!/tide/_core.abi3.so", "any.whl: warning: not checked: it is cut off", "!downloads", "!tide.zip")
	expect(t, "check --exclude dist p", clean)
	expect(t, "check p/dist/cut-1-py3-none-any.whl", couldNotRun, "ldlens: p/dist/cut-1-py3-none-any.whl: it is cut off", "!Nothing")
}

func TestATarballIsCheckedWhereItStandsAndNeverChanged(t *testing.T) {
	enter(t, `
-- machine --
lib /usr/lib/libhere.so.1 defines=here
lib /tide/lib/libebb.so.1.0 id=libebb.so.1 defines=ebb
link /tide/lib/libebb.so.1 libebb.so.1.0
exe /tide/bin/gauge needs=libebb.so.1:ebb needs=libhere.so.1:here runpath=$ORIGIN/../lib
-- tide/env.sh --
export PATH = /opt
`)
	testenv.Run(t, ".", "tar", "czf", "tide.tgz", "tide")
	before, _ := os.ReadFile("tide.tgz")
	expect(t, "check --root . tide.tgz", problemsFound, "tide.tgz!/tide/env.sh:1:12: error", "1 error in 3 files", "!fix")
	expect(t, "check --root . --target debian@12 tide.tgz", problemsFound, "tide.tgz!/tide/bin/gauge: error", "libhere.so.1", "!libebb")
	expect(t, "fix --root . --binaries tide.tgz", problemsFound, "!fixed")
	if after, _ := os.ReadFile("tide.tgz"); string(after) != string(before) {
		t.Error("the archive was changed")
	}
}

func TestAnImageIsARoot(t *testing.T) {
	enter(t, `
-- machine --
lib /app/lib/libebb.so.1 defines=ebb
exe /app/gauge needs=libebb.so.1:ebb needs=libcuda.so.1:cuInit
exe /app/plain needs=libebb.so.1:ebb
exe /app/lost needs=libgone.so.1:gone
-- app/env.sh --
export PATH = /opt
`)
	folder := t.TempDir()
	testenv.Run(t, ".", "tar", "cf", folder+"/layer.tar", ".")
	t.Chdir(folder)
	testenv.WriteFile(t, "manifest.json", `[{"Config":"config.json","Layers":["layer.tar"]}]`)
	testenv.WriteFile(t, "config.json", `{"os":"linux","architecture":"amd64",
		"config":{"Env":["LD_LIBRARY_PATH=/app/lib","TOKEN=hunter2"],"WorkingDir":"/app","Cmd":["./gauge","--password=hunter2"]}}`)
	testenv.Run(t, ".", "tar", "cf", "image.tar", "manifest.json", "config.json", "layer.tar")
	expect(t, "check image.tar", clean, "no problems") // the runtime brings the driver
	expect(t, "check --root image.tar", clean, "no problems")
	expect(t, "check --root image.tar /app/plain plain", clean, "no problems in 1 file")
	expect(t, "check --root image.tar /app/lost", problemsFound, "image.tar!/app/lost: error", "libgone.so.1")
	expect(t, "check --root image.tar /usr/bin/tar", couldNotRun, "cannot read image.tar!/usr/bin/tar")
	expect(t, "fix --root image.tar /app/env.sh", problemsFound, "image.tar!/app/env.sh:1:12", "!fixed")
	expect(t, "tree --root image.tar /app/plain", clean, "libebb.so.1 => /app/lib/libebb.so.1")
	expect(t, "tree image.tar", problemsFound, "image.tar!/app/gauge", "libebb.so.1 => /app/lib/libebb.so.1")
	expect(t, "check --env LD_LIBRARY_PATH=/lib image.tar", problemsFound, "image.tar!/app/gauge: error", "libebb.so.1", "!hunter2")
	expect(t, "check --arch arm64 image.tar", couldNotRun, "no image for arm64")
	expect(t, "check --target debian@12 image.tar", couldNotRun, "--root")
}
