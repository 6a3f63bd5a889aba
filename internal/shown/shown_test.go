package shown

import (
	"strings"
	"testing"

	"ldlens/internal/env"
	"ldlens/internal/source"
)

// marked returns the span between « and » in a file of the text without them.
func marked(text string) source.Span {
	before, rest, _ := strings.Cut(text, "«")
	inside, after, _ := strings.Cut(rest, "»")
	return source.NewFile("/f", before+inside+after).Span(len(before), len(before)+len(inside))
}

// faults are lines and their excerpts. An empty excerpt is the whole line.
var faults = [][2]string{
	{`TOKEN=hunter2 LD_LIBRARY_PATH=«/old» ./app`, `TOKEN=… LD_LIBRARY_PATH=«/old» ./app`},
	{`export PATH=«/old» A="hunter2 x" B=hunter2`, `export PATH=«/old» A="…" B=…`},
	{`TOKEN=hunter2 «app» --password=hunter2`, `TOKEN=… «app» --password=…`},
	{`«absent» -u me:hunter2 -phunter2 https://me:hunter2@host/r`, `«absent» -u …`},
	{`«absent» -H "Authorization: Bearer hunter2" /srv/in`, `«absent» -H "…" /srv/in`},
	{`echo hunter2 | «login» --password-stdin # or hunter2`, `echo … | «login» --password-stdin # …`},
	{`«./app» aHVudGVyMg== aHVudGVy=`, `«./app» …`},
	{`API_KEY« = »hunter2`, `API_KEY« = »…`},
	{`PGPASSWORD= «hunter2»`, `PGPASSWORD= «…»`},
	{`«WORD=correct horse battery»`, `«WORD=…»`},
	{`WORD=«“hunter2”»`, `WORD=«“…”»`},
	{`WORD=12,hunter2;x&y«»`, `WORD=…«»`},
	{`WORD='$hunter2'«»`, `WORD='…'«»`},
	{`WORD=#hunter2«»`, `WORD=…«»`},
	{`WORD=${WORD:-hunter2}«»`, `WORD=…«»`},
	{`PYTORCH_TOKEN=hunter2«»`, `PYTORCH_TOKEN=…«»`},
	{"WORD=hunter2==«\r»\n", "WORD=…«\r»"},
	{"AWS_SECRET=/hunter2«\r»\n", "AWS_SECRET=…«\r»"},
	{"DB=postgres://u:hunter2@h/db?a=b«\r»\n", "DB=…«\r»"},
	{"export«\u00a0»WORD=hunter2", "export«\u00a0»WORD=…"},
	{`PATH=$(vault get hunter2):«/x»`, `PATH=$(vault …):«/x»`},
	{`export PATH=«"»/a:$PATH WORD=hunter2`, `export PATH=«"»/a:$PATH WORD=…`},
	{`setenv WORD hunter2; setenv PATH «$PATH:/x»`, `setenv WORD …; setenv PATH «$PATH:/x»`},
	{`set -gx WORD «=» hunter2`, `set -gx WORD «=» …`},
	{`{"WORD":"hunter2", "PATH": "«$PATH»"}`, `{"WORD":"…", "PATH": "«$PATH»"}`},
	{`<key>W</key><string>hunter2</string><key>PATH</key><string>«~»`, `<key>W</key><string>…</string><key>PATH</key><string>«~»`},
	{`  password: hunter2«»`, `  password: …«»`},
	{"login \\\n  hunter2 «./app»", `  … «./app»`},
	{"login <<END\nhunter2«\r»\nEND", "…«\r»"},
	{"KEY=\"first\nhunter2«\r»\n\"", "…«\r»"},
	{"KEYS=(\nhunter2«\r»\n)", "…«\r»"},
	{"cat <<END\nx\nEND\nmake«\r»", "make«\r»"},
	{source.BOM + `PATH=«/a` + "\n/b»", `PATH=«/a»`},
	{"#!/usr/bin/env bash«\r»", ""},
	{`«LD_LIBARY_PATH»=/opt/lib`, ""},
	{`LIBS="«~/lib»"`, ""},
	{`PROGRAM=«app»`, ""},
	{`LDFLAGS += -L$(PREFIX)/lib -lgeo -Wl,-rpath,«$ORIGIN»/lib`, ""},
	{`Environment=LD_LIBRARY_PATH=lib:«$B»`, ""},
	{`export LD_LIBRARY_PATH="$(dirname "$0")/«lib»${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"`, ""},
	{`cd "$(dirname "$0")" && DEBUG=1 python3 «train.py» --epochs 10 "$@" >/dev/null 2>&1`, ""},
	{`if [ -d /opt/x ]; then «source» ~/env.sh; fi`, ""},
	{`{ "name": "PATH", "value": "«bin»:tools:${env:PATH}" }`, ""},
	{"\t«$(CC)» -Llib -o $@ $< $^", ""},
	{`RUN mpirun -np 4 «Solver»`, ""},
}

func TestFault(t *testing.T) {
	for _, test := range faults {
		want := test[1]
		if want == "" {
			want = test[0]
		}
		e := Fault(marked(test[0]), "app will fail")
		if got := e.Before + "«" + e.Marked + "»" + e.After; got != want {
			t.Errorf("%q\n got %q\nwant %q", test[0], got, want)
		}
	}
}

func TestRecognised(t *testing.T) {
	e := Recognised(marked("[job hunter2] «libz.so: cannot open shared object file»; tried https://me:hunter2@host"))
	if want := (Excerpt{"[job …] ", "libz.so: cannot open shared object file", "; tried …"}); e != want {
		t.Errorf("got %q, want %q", e, want)
	}
}

func TestMayBeValue(t *testing.T) {
	for line, want := range map[string]bool{
		"WORD= «horse»": true, "WORD=correct «horse»": true, "DEBUG=1 «horse»": false, "WORD=correct «./app»": false, "WORD=x; «horse»": false,
	} {
		if MayBeValue(marked(line)) != want {
			t.Errorf("%q: want %v", line, want)
		}
	}
}

func TestSetting(t *testing.T) {
	for setting, want := range map[string]bool{
		"PATH=bin": true, "APP=/opt/app": true, "DEBUG=1": true, "FLAGS=-O2 -L/opt/lib": true,
		"WORD=hunter2": false, "PATH=/a\nWORD=x": false, "PYTHONPATH=https://me:pw@host": false,
	} {
		if name, value, _ := strings.Cut(setting, "="); Setting(name, value) != want {
			t.Errorf("%q: want %v", setting, want)
		}
	}
}

func FuzzFault(f *testing.F) {
	for _, test := range faults {
		f.Add(test[0])
	}
	f.Fuzz(func(t *testing.T, text string) {
		span := marked(text)
		e := Fault(span, "")
		if got := e.Before + e.Marked + e.After; strings.Contains(got, "\n") {
			t.Errorf("%q gives %q", text, got)
		}
	})
}

func TestProgram(t *testing.T) {
	for name, want := range map[string]string{
		"./app": "./app", "/opt/My Tools/app": "/opt/My Tools/app", "/srv/day=1/app": "/srv/day=1/app",
		"./app hunter2": "./app …", "./app -p hunter2 /srv/in": "./app …", "--token=hunter2": "--token=…", "https://me:hunter2@host/x": "…",
	} {
		if got, whole := Program(name); got != want || whole != (want == name) {
			t.Errorf("%q is shown as %q, whole: %v", name, got, whole)
		}
	}
}

func TestAGivenPathLosesWhatMayNotBeShown(t *testing.T) {
	for pair, want := range map[string]string{
		"PATH=/a TOKEN=hunter2": "/a TOKEN=…", "PATH=/a TOKEN=hunter2:/bin": "/a TOKEN=…:/bin", "PATH=/a DB=pg://me:hunter2@h": "/a DB=…",
		"PATH=/My Tools:/bin": "/My Tools:/bin", "OPTIONS=-x LEVEL=2": "-x LEVEL=2",
		"PYTHONPATH=/a:https://me:hunter2@h/x": "/a:https://h/x",
	} {
		name := env.NamePrefix(pair)
		if got := Environment([]string{pair}).Get(name).Value.String(); got != want {
			t.Errorf("%s gives %q", pair, got)
		}
	}
}
