package server

import (
	"fmt"
	"strings"
	"testing"
)

const installed = copies + `lib /opt/cuda-12.4/lib64/libcudart.so.12
exe /opt/cuda-12.4/bin/nvcc
link /usr/local/cuda /opt/cuda-12.4
dir "/opt/my $dir"
dir /opt/.hidden
-- opt/cuda-12.4/version.json --
{"cuda": {"name": "CUDA SDK", "version": "12.4.1"}}
-- opt/notes.txt --
-- p/env.sh --
PREFIX=/opt/new
export LD_LIBRARY_PATH=$PREFIX
-- p/wrapper --
#!/bin/sh
exec /p/plot
`

func (e *editor) hover(text string) string {
	e.t.Helper()
	var hover struct{ Contents struct{ Value string } }
	e.call("textDocument/hover", e.cursor(text), &hover)
	return hover.Contents.Value
}

func TestHoverNamesTheStartUpLineBehindAnEntry(t *testing.T) {
	options := object{"initializationOptions": object{"env": object{"HOME": "/home/u", "SHELL": "/bin/bash"}}}
	e := edit(t, installed+"-- home/u/.profile --\n\nexport LD_LIBRARY_PATH=/opt/new\n", options)
	contains(t, e.hover("echo $LD_LIB‸RARY_PATH"), "`/opt/new` — exists, from line 2 of `.profile`")
}

func TestHoverOnAVariable(t *testing.T) {
	e := edit(t, installed, nil)
	const before = ". ./env.sh\nLD_LIBRARY_PATH=/absent:$LD_LIBRARY_PATH:/usr/local/cuda/lib64:$1\n"
	equal(t, e.hover(before+"echo $LD_LIB‸RARY_PATH\nLD_LIBRARY_PATH=/later\n"), "`LD_LIBRARY_PATH` Folders searched for libraries before the system's.\n\n"+
		"1. `/absent` — **does not exist**, from line 2\n"+
		"2. `/opt/new` — exists, from line 2 of `env.sh`\n"+
		"3. `/usr/local/cuda/lib64` — exists, CUDA 12.4, from line 2\n"+
		"4. not known")
	contains(t, e.hover("PA‸TH=/opt:$PATH"), "1. `/opt` — exists, from line 1", "from the starting environment")
	contains(t, e.hover(before+"ls $PRE‸FIX/lib"), "`/opt/new` — exists")
	contains(t, e.hover("echo $LD_PRE‸LOAD"), "not set")
}

func TestHoverKeepsSecretsAndKeepsNamesAsText(t *testing.T) {
	e := edit(t, installed, nil)
	for _, secret := range []string{"hunter2", "/K7MDENG/bPxRfiCY", "postgres://u:hunter2@db/app", "/opt:hunter2"} {
		equal(t, e.hover("TOKEN="+secret+"\necho $TO‸KEN\n")+e.hover("TO‸KEN="+secret), "")
	}
	contains(t, e.hover("LD_LIBRARY‸_PATH='/a`b/[x](y)<img>\x1b'"), "`` /a`b/[x](y)<img>\\x1b ``")
	equal(t, prose("![x](command:y) <b>"), `\!\[x\]\(command\:y\) \<b\>`)
}

func TestHoverOnALaunch(t *testing.T) {
	e := edit(t, installed, nil)
	const path = "export LD_LIBRARY_PATH=/opt/old:/opt/new\n"
	contains(t, e.hover(path+"./pl‸ot"), "`/p/plot`", "`libgeo.so.2` from `/opt/old`, by LD\\_LIBRARY\\_PATH; it hides `/opt/new/libgeo.so.2`", "**Problem:**", "geo\\_area")
	contains(t, e.hover("PATH=/p\nwrap‸per"), "PATH entry from line 1", "which starts `/p/plot`", "`libgeo.so.2` is **not found**")
	contains(t, e.hover("APP=/p/plot\n\"$A‸PP\""), "`APP`", "libgeo.so.2")
	equal(t, e.hover("# ./pl‸ot"), "")
}

func TestDefinition(t *testing.T) {
	e := edit(t, installed, nil)
	for text, want := range map[string]string{
		"A=1\nA=2\necho $‸A\nA=3\n":            "/p/run.sh 1:0",
		". ./env.sh\necho $LD_LIBRARY_‸PATH\n": "/p/env.sh 1:7",
		"A=1\n‸A=2\n":                          "/p/run.sh 0:0",
		". ./en‸v.sh\n":                        "/p/env.sh 0:0",
		"./wrap‸per\n":                         "/p/wrapper 0:0",
		"echo $PA‸TH\n":                        "",
	} {
		var found []location
		e.call("textDocument/definition", e.cursor(text), &found)
		got := ""
		for _, at := range found {
			got += fmt.Sprintf("%s %d:%d", strings.TrimPrefix(at.URI, e.uri("")), at.Range.Start.Line, at.Range.Start.Character)
		}
		equal(t, got, want)
	}
}

func TestCompletion(t *testing.T) {
	e := edit(t, installed, nil)
	for text, want := range map[string][]string{
		"export LD_LIB‸":                        {"export LD_LIBRARY_PATH"},
		"echo ${cuda_ho‸}":                      {"echo ${CUDA_HOME}"},
		"export DYLD_‸":                         nil, // the target is Linux
		"# export LD_LIB‸":                      nil,
		"ls /opt/‸":                             nil,
		"PATH=/bin:/opt/n‸":                     {"PATH=/bin:/opt/new"},
		"PATH=/opt/m‸":                          {"PATH=/opt/'my $dir'"},
		"PATH=\"/opt/o‸":                        {`PATH="/opt/old`},
		"PATH=../opt/.‸":                        {"PATH=../opt/.hidden"},
		"A=/usr/local\nPATH=\"$A\"/cuda/l‸\nA=": {"A=/usr/local\nPATH=\"$A\"/cuda/lib64\nA="},
		"PATH=$UNKNOWN/o‸":                      nil,
		"PATH=/opt/new/‸":                       nil,
		"LD_PRELOAD=/opt/new/‸":                 {"LD_PRELOAD=/opt/new/libgeo.so.2"},
	} {
		var list struct {
			Items []struct {
				Kind          int
				Documentation string
				TextEdit      textEdit
			}
		}
		e.call("textDocument/completion", e.cursor(text), &list)
		var got []string
		for _, item := range list.Items {
			const variable = 6
			got = append(got, applied(strings.Replace(text, "‸", "", 1), []textEdit{item.TextEdit}))
			equal(t, item.Documentation != "", item.Kind == variable)
		}
		equal(t, got, want)
	}
}

func (e *editor) hints(text string) (labels []string) {
	e.t.Helper()
	params := e.cursor(text + "‸")
	params["range"] = object{"start": object{"line": 0, "character": 0}, "end": params["position"]}
	var hints []struct {
		Position position
		Label    string
	}
	e.call("textDocument/inlayHint", params, &hints)
	for _, hint := range hints {
		labels = append(labels, fmt.Sprint(hint.Position, hint.Label))
	}
	return labels
}

func TestInlayHints(t *testing.T) {
	e := edit(t, installed, object{"capabilities": object{"workspace": object{"inlayHint": object{"refreshSupport": true}}}})
	const text = "CUDA_HOME=/usr/local/cuda\nPATH=$CUDA_HOME/bin:$PATH\nPATH=/opt:$PATH\nLD_LIBRARY_PATH=/opt/cuda-12.4/lib64\n"
	equal(t, e.hints(text), []string{"{0 25}CUDA 12.4", "{1 19}CUDA 12.4"})
	e.notify("workspace/didChangeConfiguration", object{"settings": object{"ldlens": object{"inlayHints": false}}})
	e.saw("workspace/inlayHint/refresh", "")
	equal(t, len(e.hints(text)), 0)

	e = edit(t, "-- machine --\nmacos 14.5 arm64\nexe /p/app\n", nil)
	equal(t, e.hints("export DYLD_LIBRARY_PATH=/p\nls\n./app\nnohup ./app\n"), []string{"{3 11}DYLD_LIBRARY_PATH dropped by SIP"})
}

func TestPythonSettingChoosesTheInterpreter(t *testing.T) {
	const archive = `-- machine --
exe /opt/py/bin/python3.12
lib /p/lib/libgeo.so.2
-- opt/py/lib/python3.12/os.py --
`
	e := edit(t, archive, nil)
	e.open("/p/use.py", "import ctypes\nctypes.CDLL('./lbi/libgeo.so.2')\n")
	e.saw("textDocument/publishDiagnostics", "no Python is found")
	e.notify("workspace/didChangeConfiguration", object{"settings": object{"ldlens": object{"python": "/opt/py/bin/python3.12"}}})
	contains(t, e.expect("/p/use.py", "missing-library")[0].Message, "python3.12 will fail to open libgeo.so.2")
}
