package exports_test

import (
	"slices"
	"strings"
	"testing"

	"ldlens/analyzers"
	"ldlens/internal/analysis/analysistest"
)

const linux = `
-- machine --
exe /opt/geo/bin/survey needs=libgeo.so.1:geo_init
lib /opt/geo/lib/libgeo.so.1 defines=geo_init
exe /opt/tools/bin/plot
lib /opt/tools/lib/libplot.so
lib /opt/race/lib/libmix.so arch=i386
lib /opt/race/lib64/libmix.so
lib /opt/mesh-2.1/lib64/libmesh.so
exe "/opt/Map Studio/bin/mapper"
exe "/mnt/Program Files (x86)/bin/tool"
exe /home/u/sdk/bin/publish
lib /home/u/sdk/lib/libbus.so
exe /opt/jdk/bin/java
link /opt/current /opt/gone
`

func runRows(t *testing.T, machine, file, head string, rows map[string]string) {
	t.Helper()
	analysistest.Table{Machine: machine, File: file, Head: head, Analyzers: analyzers.All}.Run(t, rows)
}

func TestSpelling(t *testing.T) {
	runRows(t, linux, "home/u/.bashrc", "", map[string]string{
		"spaces round equals":      "export LD_LIBRARY_PATH = /opt/geo/lib # want error \"space-around-equals\"\n=>\nexport LD_LIBRARY_PATH=/opt/geo/lib",
		"space before equals":      "export PATH =$PATH:/opt/geo/bin # want \"space-around-equals\"\n=>\nexport PATH=$PATH:/opt/geo/bin",
		"space after equals":       "export PATH= \"/opt/geo/bin:$PATH\" # want \"space after =\"\n=>\nexport PATH=\"/opt/geo/bin:$PATH\"",
		"spaces without export":    "GEO_HOME = /opt/geo # want \"space-around-equals\"\nexport PATH=$GEO_HOME/bin:$PATH\n=>\nGEO_HOME=/opt/geo\nexport PATH=$GEO_HOME/bin:$PATH",
		"space after, no export":   "PATH= /opt/geo/bin:$PATH # want \"space after =\"\n=>\nPATH=/opt/geo/bin:$PATH",
		"emptied on purpose":       "LD_PRELOAD= ls\nIFS= read -r line\nexport LD_PRELOAD= EDITOR=vi\nexport A= B",
		"curly quotes":             "export PATH=“/opt/geo/bin:$PATH” # want \"curly-quote\"\n=>\nexport PATH=\"/opt/geo/bin:$PATH\"",
		"curly single quotes":      "export GEO=‘/opt/Map Studio’ # want \"curly-quote\"\n=>\nexport GEO='/opt/Map Studio'",
		"one curly quote":          "export PATH=\"/opt/geo/bin:$PATH”\nalias a=\"b\"\n-- want --\n/home/u/.bashrc:1 \"curly-quote\"\n=>\nexport PATH=\"/opt/geo/bin:$PATH\"\nalias a=\"b\"",
		"curly quotes as text":     "export GREETING=\"“hello”\"\nexport NAME=it’s",
		"no-break space":           "export\u00a0PATH=/opt/geo/bin:$PATH # want \"U\\\\+00A0\"\n=>\nexport PATH=/opt/geo/bin:$PATH",
		"no-break space at end":    "export PATH=$PATH:/opt/geo/bin\u00a0 # want \"no-break-space\"\n=>\nexport PATH=$PATH:/opt/geo/bin",
		"no-break indentation":     "\u00a0\u00a0export PATH=$PATH:/opt/geo/bin # want \"no-break-space\"\n=>\nexport PATH=$PATH:/opt/geo/bin",
		"dollar on the name":       "export $PATH=/opt/geo/bin:$PATH # want \"dollar-on-name\"\n=>\nexport PATH=/opt/geo/bin:$PATH",
		"dollar on a bare name":    "$GEO=/opt/geo # want \"dollar-on-name\"\n=>\nGEO=/opt/geo",
		"dollar on export":         "LD_LIBRARY_PATH=/opt/geo/lib\nexport $LD_LIBRARY_PATH # want \"dollar-on-name\"\n=>\nLD_LIBRARY_PATH=/opt/geo/lib\nexport LD_LIBRARY_PATH",
		"name in a variable":       "NAME=GEO\nexport $NAME=/opt/geo\nexport $key=1",
		"missing dollar":           "export PATH=/opt/geo/bin:PATH # want \"missing-dollar\"\n=>\nexport PATH=/opt/geo/bin:$PATH",
		"missing dollar on HOME":   "export PATH=HOME/sdk/bin:$PATH # want \"missing-dollar\"\n=>\nexport PATH=$HOME/sdk/bin:$PATH",
		"unquoted space":           "export PATH=/opt/Map Studio/bin:$PATH # want \"unquoted-space\"\n=>\nexport PATH=\"/opt/Map Studio/bin:$PATH\"",
		"space before a name":      "export MAPS=/opt/Map Studio # want \"unquoted-space\"\n=>\nexport MAPS=\"/opt/Map Studio\"",
		"space without export":     "PATH=$PATH:/opt/Map Studio/bin # want \"unquoted-space\"\n=>\nPATH=\"$PATH:/opt/Map Studio/bin\"",
		"space and brackets":       "export PATH=$PATH:/mnt/Program Files (x86)/bin\n-- want --\n/home/u/.bashrc:1 \"unquoted-space\"\n=>\nexport PATH=\"$PATH:/mnt/Program Files (x86)/bin\"",
		"space after a colon":      "export PATH=$PATH: /opt/geo/bin # want \"unquoted-space\"\n=>\nexport PATH=$PATH:/opt/geo/bin",
		"several names":            "export GEO=/opt/geo EDITOR PAGER=less $EXTRA",
		"semicolon":                "export PATH=/opt/geo/bin;/opt/tools/bin;$PATH # want \"wrong-separator\"\n=>\nexport PATH=/opt/geo/bin:/opt/tools/bin:$PATH",
		"quoted semicolon":         "export PATH=\"$PATH;/opt/geo/bin\" # want \"semicolon\"\n=>\nexport PATH=\"$PATH:/opt/geo/bin\"",
		"semicolon that works":     "export LD_LIBRARY_PATH='/opt/geo/lib;/opt/tools/lib'\nexport PATH=$PATH:/opt/tools/bin;/opt/tools/bin/plot",
		"comma":                    "export LD_LIBRARY_PATH=/opt/geo/lib,/opt/tools/lib # want \"comma\"\n=>\nexport LD_LIBRARY_PATH=/opt/geo/lib:/opt/tools/lib",
		"space as separator":       "export PATH=/opt/geo/bin $PATH # want \"wrong-separator\"\n=>\nexport PATH=/opt/geo/bin:$PATH",
		"no separator":             "export PATH=$PATH/opt/geo/bin # want \"no colon\"\n=>\nexport PATH=$PATH:/opt/geo/bin",
		"no separator before":      "export PATH=/opt/geo/bin$PATH # want \"no colon\"\n=>\nexport PATH=/opt/geo/bin:$PATH",
		"appended without colon":   "PATH+=/opt/geo/bin # want \"no colon\"\n=>\nPATH+=:/opt/geo/bin",
		"setenv":                   "setenv LD_LIBRARY_PATH /opt/geo/lib # want \"csh\"\n=>\nexport LD_LIBRARY_PATH=/opt/geo/lib",
		"set":                      "set LD_LIBRARY_PATH=/opt/geo/lib # want \"foreign-syntax\"\n=>\nexport LD_LIBRARY_PATH=/opt/geo/lib",
		"no equals":                "export LD_LIBRARY_PATH /opt/geo/lib # want \"= is missing\"\n=>\nexport LD_LIBRARY_PATH=/opt/geo/lib",
		"make's brackets":          "export PATH=$(HOME)/sdk/bin:$PATH # want \"foreign-syntax\"\n=>\nexport PATH=${HOME}/sdk/bin:$PATH",
		"Windows variable":         "export PATH=/opt/geo/bin:%PATH% # want \"unexpanded-text\"\n=>\nexport PATH=/opt/geo/bin:$PATH",
		"pasted prompt":            "$ export PATH=/opt/geo/bin:$PATH # want \"prompt\"\n=>\nexport PATH=/opt/geo/bin:$PATH",
		"quoted tilde":             "export LD_LIBRARY_PATH=\"~/sdk/lib\" # want error \"unexpanded-text\"\n=>\nexport LD_LIBRARY_PATH=\"$HOME/sdk/lib\"",
		"single-quoted tilde":      "export LD_LIBRARY_PATH='~/sdk/lib' # want \"~\"\n=>\nexport LD_LIBRARY_PATH=\"$HOME/sdk/lib\"",
		"tilde through a variable": "SDK=\"~/sdk\" # want \"~\"\nexport LD_LIBRARY_PATH=$SDK/lib\n=>\nSDK=\"$HOME/sdk\"\nexport LD_LIBRARY_PATH=$SDK/lib",
		"escaped dollar":           "export PATH=/opt/geo/bin:\\$PATH # want \"unexpanded-text\"\n=>\nexport PATH=/opt/geo/bin:$PATH",
		"tildes that expand":       "export PATH=~/sdk/bin:$PATH:~/sdk/bin\nexport LD_LIBRARY_PATH='$ORIGIN/../lib'",
		"misspelt":                 "export LD_LIBARY_PATH=/opt/geo/lib${LD_LIBARY_PATH:+:$LD_LIBARY_PATH} # want \"misspelt-variable\"\n=>\nexport LD_LIBRARY_PATH=/opt/geo/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}",
		"misspelt, then exported":  "LD_LIBRARY_PTAH=/opt/geo/lib # want \"misspelt-variable\"\nexport LD_LIBRARY_PTAH\n=>\nLD_LIBRARY_PATH=/opt/geo/lib\nexport LD_LIBRARY_PATH",
		"wrong case":               "export Path=$PATH:/opt/geo/bin # want \"misspelt-variable\"\n=>\nexport PATH=$PATH:/opt/geo/bin",
		"misspelt when read":       "export PATH=/opt/geo/bin:$PAHT # want \"nothing sets PAHT\"\n=>\nexport PATH=/opt/geo/bin:$PATH",
		"own name misspelt":        "GEO_HOME=/opt/geo\nexport PATH=$GEO_HOM/bin:$PATH # want \"GEO_HOME\"\n=>\nGEO_HOME=/opt/geo\nexport PATH=$GEO_HOME/bin:$PATH",
		"relatives of names":       "export OLD_LIBRARY_PATH=/a LD_LIBRARY_PATH_64=/b CONDA_HOME=/c CUDNN_PATH=/d LUA_PATH=/e GOPATH=/f CUDA_HOME_12=/g JYTHONPATH=/h",
	})
}

func TestStartUpFiles(t *testing.T) {
	runRows(t, linux, "home/u/.bashrc", "", map[string]string{
		"PATH replaced":         "export PATH=/opt/geo/bin # want error \"clobbered-path\" \"/usr/bin\"\n=>\nexport PATH=/opt/geo/bin:$PATH",
		"PATH written out":      "PATH=/usr/bin:/bin\nexport PATH=/opt/geo/bin:$PATH",
		"PATH rebuilt":          "old=$PATH\nPATH=/opt/geo/bin\nPATH=$PATH:$old",
		"earlier line wasted":   "export PATH=/opt/geo/bin:$PATH\nexport PATH=\"/usr/bin:/bin\" # want \"/opt/geo/bin\"\n=>\nexport PATH=/opt/geo/bin:$PATH\nexport PATH=\"/usr/bin:/bin:$PATH\"",
		"default overridden":    "export LD_LIBRARY_PATH=/opt/geo/lib\nif [ -d /opt/tools ]; then\n  LD_LIBRARY_PATH=/opt/tools/lib\nfi",
		"not exported":          "LD_LIBRARY_PATH=/opt/geo/lib # want \"unexported-variable\"\n=>\nexport LD_LIBRARY_PATH=/opt/geo/lib",
		"exported later":        "LD_LIBRARY_PATH=/opt/geo/lib\nJAVA_HOME=/opt/jdk\nexport LD_LIBRARY_PATH\nPATH=$JAVA_HOME/bin:$PATH",
		"used before set":       "export PATH=$GEO/bin:$PATH # want \"late-setting\"\nexport GEO=/opt/geo\n=>\nexport GEO=/opt/geo\nexport PATH=$GEO/bin:$PATH",
		"set in the same line":  "export GEO=/opt/geo PATH=$GEO/bin:$PATH # want \"late-setting\"",
		"saved, then set":       "export OLD_GEO=$GEO\nexport GEO=/opt/geo",
		"empty entry tidied":    "LD_LIBRARY_PATH=/opt/geo/lib:$LD_LIBRARY_PATH\nexport LD_LIBRARY_PATH=${LD_LIBRARY_PATH%:}",
		"lost in a pipeline":    "ls /opt | while read -r d; do export PATH=/opt/$d/bin:$PATH; done # want \"lost-setting\"",
		"lost in parentheses":   "[ -d /opt/geo ] && (export PATH=/opt/geo/bin:$PATH) # want \"lost-setting\"\n=>\n[ -d /opt/geo ] && { export PATH=/opt/geo/bin:$PATH; }",
		"used in the subshell":  "(export PATH=/opt/tools/bin:$PATH; plot)",
		"absent folder":         "export PATH=/opt/elsewhere/bin:$PATH # want info \"missing-folder\"",
		"lib for lib64":         "export LD_LIBRARY_PATH=/opt/mesh-2.1/lib # want warning \"lib64 does\"\n=>\nexport LD_LIBRARY_PATH=/opt/mesh-2.1/lib64",
		"both lib and lib64":    "export LD_LIBRARY_PATH=/opt/mesh-2.1/lib:/opt/mesh-2.1/lib64 # want info \"missing-folder\"",
		"another version":       "MESH=/opt/mesh-2.0 # want \"mesh-2.1\"\nexport LD_LIBRARY_PATH=$MESH/lib64\n=>\nMESH=/opt/mesh-2.1\nexport LD_LIBRARY_PATH=$MESH/lib64",
		"version in a variable": "V=2.0 # want \"mesh-2.1\"\nexport LD_LIBRARY_PATH=/opt/mesh-$V/lib64\n=>\nV=2.1\nexport LD_LIBRARY_PATH=/opt/mesh-$V/lib64",
		"misspelt folder":       "export PATH=/opt/tolos/bin:$PATH # want \"/opt/tools/bin does\"\n=>\nexport PATH=/opt/tools/bin:$PATH",
		"dangling link":         "export PATH=/opt/current/bin:$PATH # want warning \"link to /opt/gone\"",
		"no leading slash":      "export PATH=opt/geo/bin:$PATH # want \"leading slash\"\n=>\nexport PATH=/opt/geo/bin:$PATH",
		"the program itself":    "export PATH=$PATH:/opt/geo/bin/survey # want \"is a file\"\n=>\nexport PATH=$PATH:/opt/geo/bin",
		"the folder above":      "export PATH=$PATH:/opt/geo # want \"holds no programs\"\n=>\nexport PATH=$PATH:/opt/geo/bin",
		"wrong architecture":    "export LD_LIBRARY_PATH=/opt/race/lib # want \"i386\" \"lib64\"\n=>\nexport LD_LIBRARY_PATH=/opt/race/lib64",
		"both architectures":    "export LD_LIBRARY_PATH=/opt/race/lib:/opt/race/lib64",
		"home names bin":        "export JAVA_HOME=/opt/jdk/bin # want \"not the root\"\n=>\nexport JAVA_HOME=/opt/jdk",
		"home as a list":        "export JAVA_HOME=\"$JAVA_HOME:/opt/jdk\" # want \"one folder\"\n=>\nexport JAVA_HOME=\"/opt/jdk\"",
		"after opaque code":     "eval \"$(settings)\"\nexport LD_LIBRARY_PATH=/opt/geo/lib:$LD_LIBRARY_PATH\nexport PATH=$GEO/bin:$PATH\nGEO=/opt/geo",
		"only when interactive": "case $- in *i*) ;; *) return ;; esac\neval \"$(dircolors -b)\"\nexport PATH=/opt/geo/bin # want \"clobbered-path\"",
	})
}

func TestLaunchScripts(t *testing.T) {
	const survey = "\n/opt/geo/bin/survey"
	runRows(t, linux+"-- home/u/env.sh --\n#!/bin/sh\nexport LD_LIBRARY_PATH=/opt/geo/lib\n", "home/u/run.sh", "#!/bin/bash\n", map[string]string{
		"not exported":            "LD_LIBRARY_PATH=/opt/geo/lib # want error \"unexported\" \"libgeo\"\necho $LD_LIBRARY_PATH" + survey + "\n=>\nexport LD_LIBRARY_PATH=/opt/geo/lib\necho $LD_LIBRARY_PATH" + survey,
		"not exported, appended":  "LD_LIBRARY_PATH=/opt/geo/lib:$LD_LIBRARY_PATH # want \"unexported\"" + survey + "\n=>\nexport LD_LIBRARY_PATH=/opt/geo/lib:$LD_LIBRARY_PATH" + survey,
		"prefix cut by semicolon": "LD_LIBRARY_PATH=/opt/geo/lib; /opt/geo/bin/survey # want \"unexported\"\n=>\nexport LD_LIBRARY_PATH=/opt/geo/lib; /opt/geo/bin/survey",
		"option not exported":     "OMP_NUM_THREADS=4 # want warning \"unexported\"\n/opt/tools/bin/plot\n=>\nexport OMP_NUM_THREADS=4\n/opt/tools/bin/plot",
		"option as an argument":   "OMP_NUM_THREADS=4\n/opt/tools/bin/plot -j $OMP_NUM_THREADS",
		"given to one command":    "LD_LIBRARY_PATH=/opt/geo/lib /opt/geo/bin/survey\nenv LD_LIBRARY_PATH=/opt/geo/lib /opt/geo/bin/survey",
		"prefix on another":       "LD_LIBRARY_PATH=/opt/geo/lib cd /opt/geo" + survey + " # want \"libgeo\"",
		"set too late":            "/opt/geo/bin/survey\nexport LD_LIBRARY_PATH=/opt/geo/lib # want error \"late-setting\"\n=>\nexport LD_LIBRARY_PATH=/opt/geo/lib" + survey,
		"option set too late":     "/opt/tools/bin/plot\nexport OMP_NUM_THREADS=4 # want warning \"late-setting\"\n=>\nexport OMP_NUM_THREADS=4\n/opt/tools/bin/plot",
		"option worked out":       "n=$(/opt/tools/bin/plot)\nexport OMP_NUM_THREADS=$n",
		"exported from a pipe":    "cat env.sh | while read -r l; do export \"$l\"; done # want \"lost-setting\"" + survey + "\n=>\nwhile read -r l; do export \"$l\"; done < env.sh" + survey,
		"set for the next":        "/opt/tools/bin/plot\nexport LD_LIBRARY_PATH=/opt/geo/lib" + survey,
		"replaced":                "export LD_LIBRARY_PATH=/opt/geo/lib\nexport LD_LIBRARY_PATH=/opt/tools/lib # want error \"clobbered-path\"" + survey + "\n=>\nexport LD_LIBRARY_PATH=/opt/geo/lib\nexport LD_LIBRARY_PATH=/opt/tools/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}" + survey,
		"replaced for each":       "export LD_LIBRARY_PATH=/opt/geo/lib" + survey + "\nexport LD_LIBRARY_PATH=/opt/tools/lib\n/opt/tools/bin/plot",
		"PATH replaced":           "export PATH=/opt/tools/bin # want error \"clobbered-path\" \"ls\"\nplot\nls\ncat x\n=>\nexport PATH=/opt/tools/bin:$PATH\nplot\nls\ncat x",
		"PATH narrowed":           "export PATH=/opt/tools/bin\nexec plot",
		"lost in parentheses":     "(export LD_LIBRARY_PATH=/opt/geo/lib) # want error \"lost-setting\"" + survey + "\n=>\n{ export LD_LIBRARY_PATH=/opt/geo/lib; }" + survey,
		"sourced in a pipeline":   ". ./env.sh | cat # want error \"pipeline\"" + survey,
		"run by a shell":          "bash env.sh # want error \"not sourced\"" + survey + "\n=>\n. env.sh" + survey,
		"run":                     "./env.sh # want error \"not sourced\"" + survey + "\n=>\n. ./env.sh" + survey,
		"made before it is used":  "export LD_LIBRARY_PATH=/opt/geo/lib:/opt/mesh-2.1/lib\nmkdir -p /opt/mesh-2.1/lib" + survey,
		"misspelt":                "export LD_LIBRARY_PAHT=/opt/geo/lib # want error \"misspelt\" \"libgeo\"" + survey + "\n=>\nexport LD_LIBRARY_PATH=/opt/geo/lib" + survey,
	})
}

func TestZsh(t *testing.T) {
	runRows(t, linux, "home/u/.zshrc", "", map[string]string{
		"path replaced":  "path=(/opt/geo/bin) # want \"clobbered-path\"\n=>\npath=(/opt/geo/bin $path)",
		"path extended":  "typeset -U path\npath=(/opt/geo/bin $path)\npath+=(/opt/tools/bin)\nplot",
		"misspelt entry": "path=(/opt/tolos/bin $path) # want \"missing-folder\"\n=>\npath=(/opt/tools/bin $path)",
		"loop variable":  "for path in /opt/*; do ls $path; done # want \"zsh-tied-path\"",
		"plain variable": "path=/opt/geo # want \"zsh-tied-path\"\nls $path",
		"unread syntax":  "for d (/opt/geo/bin) path+=($d)\nsurvey",
	})
}

func TestEncodings(t *testing.T) {
	const body = "export LD_LIBRARY_PATH=/opt/geo/lib\n/opt/geo/bin/survey"
	crlf := strings.ReplaceAll("#!/bin/sh\nif true; then\n"+body+"\nfi\n", "\n", "\r\n")
	runRows(t, linux, "home/u/run.sh", "", map[string]string{
		"all CRLF":            crlf + "-- want --\n/home/u/run.sh:1 error \"Windows line endings\"\n=>\n#!/bin/sh\nif true; then\n" + body + "\nfi",
		"one CRLF":            "#!/bin/sh\n" + strings.Replace(body, "\n", "\r\n", 1) + "\n-- want --\n/home/u/run.sh:2 \"carriage return\"\n=>\n#!/bin/sh\n" + body,
		"CR where it is safe": "#!/bin/sh\n# note\r\ncat <<E\ntext\r\nE\n" + body + " # last\r",
		"byte-order mark":     "\uFEFF#!/bin/sh\n" + body + "\n-- want --\n/home/u/run.sh:1 \"byte-order\"\n=>\n#!/bin/sh\n" + body,
		"Latin-1 comment":     "#!/bin/sh\n# caf\xe9\nLD_LIBRARY_PATH=/opt/geo/lib # want \"unexported\"\n/opt/geo/bin/survey",
		"payload":             "#!/bin/sh\n" + body + "\nexit\nexport A = \r\n\x00\x01((",
	})
}

func TestHalfTypedLineLeavesTheRest(t *testing.T) {
	rows := map[string]string{}
	for _, typed := range []string{`export A="`, `export A='x`, "export A=${B", "A=$(ls", "if [ -d", "[[ -d", "case $x in", "fi", "for x in", "echo `", "f() {", "ls |", "a=(b"} {
		rows[typed] = "echo \"start\"\n" + typed + "\necho 'it'\nexport LD_LIBRARY_PATH=\"/opt/mesh-2.1/lib\" # want \"lib64 does\"\necho \"end\""
		// The others join the next line, or are not surely an error for bash.
		if !slices.Contains([]string{"export A=${B", "case $x in", "ls |", "a=(b"}, typed) {
			rows[typed] += "\n-- want --\n/home/u/run.sh:3 \"unread-line\""
		}
	}
	runRows(t, linux, "home/u/run.sh", "#!/bin/bash\n", rows)
}

func TestFiles(t *testing.T) { analysistest.Files(t, analyzers.All...) }
