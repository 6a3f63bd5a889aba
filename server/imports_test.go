package server

import "testing"

const twoPythons = `-- machine --
exe /usr/bin/python3.11
link /usr/bin/python3 python3.11
link /envs/lab/bin/python /usr/bin/python3.11
plugin /envs/lab/lib/python3.11/site-packages/radar.so needs=libradar.so
lib /p/libsum.so needs=libgeo.so.2
lib /usr/lib/libgeo.so.2
-- envs/lab/pyvenv.cfg --
home = /usr/bin
`

func TestHoverSaysWhatAPythonCallLoads(t *testing.T) {
	e := edit(t, twoPythons, nil)
	e.open("/p/main.py", "import ctypes\nctypes.CDLL('libsum.so')\n")
	hover := func() string {
		var shown struct{ Contents struct{ Value string } }
		e.call("textDocument/hover", object{"textDocument": object{"uri": e.uri("/p/main.py")}, "position": object{"line": 1, "character": 16}}, &shown)
		return shown.Contents.Value
	}
	contains(t, hover(), "**Problem:**", "bare name")
	e.change("/p/main.py", object{"text": "import ctypes\nctypes.CDLL('./libsum.so')\n"})
	contains(t, hover(), "libsum.so", "libgeo.so.2")
}

func TestTheSelectedInterpreterJudgesAPythonFile(t *testing.T) {
	e := edit(t, twoPythons, object{"initializationOptions": object{"python": "/envs/lab/bin/python"}})
	e.open("/p/main.py", "import radar\n")
	e.expect("/p/main.py", "missing-library")
}

func TestPagesLeadToAndFromAnImport(t *testing.T) {
	e := edit(t, twoPythons, object{"initializationOptions": object{"python": "/envs/lab/bin/python"}})
	e.open("/p/main.py", "import os\n\nimport radar\n")
	e.expect("/p/main.py", "missing-library")
	contains(t, e.pageOf("/envs/lab/lib/python3.11/site-packages/radar.so").section("Loaded by"), "fails <main.py:3> ")
	contains(t, e.page(object{"kind": "tree", "uri": e.uri("/p/main.py"), "line": 2}).section("Load tree"), "libradar.so not found")
}
