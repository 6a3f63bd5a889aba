//go:build linux

package accuracy

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"ldlens/internal/fixture"
	"ldlens/internal/testenv"
)

// A host is a kind of file. In its lines, § stands for a secret.
type host struct {
	name, head string
	faults     []string
	sound      []string
}

var (
	shellFaults = []string{
		"export WORD= §", "PGPASSWORD= §", "export API_KEY = §", "WORD = §", "export WORD=“§”", "export\u00a0WORD=§", "export $NAME=§",
		`export PATH="/usr/bin:$PATH`, `export LD_LIBRARY_PATH='/opt/x/lib`, `export PATH=“/a:$PATH” WORD=§`, "PHRASE=§ § §", "MOTTO=§ § §",
		"WORD=§ LD_LIBRARY_PATH=/opt/y/lib /p/app --password=§", "/p/app -u me:§ -p§ §", `/p/app -H "Authorization: Bearer §"`,
		"LD_LIBRARY_PATH=https://me:§@example.invalid/lib /p/app", "LD_PRELOAD=https://me:§@example.invalid/a.so /p/app",
		"absent https://me:§@example.invalid/§", "echo § | absent --password-stdin", "/p/app <<< §", "/p/app # the password is §",
		"/p/app \\\n  --token § \\\n  §", `sh -c 'WORD=§ /p/app §'`, "env WORD=§ /p/app", "sudo WORD=§ LD_LIBRARY_PATH=/opt/x/lib /p/app §",
		"export LD_LIBRARY_PATH=$(vault read §):~/lib;/opt/x", `/p/app "$OUTER"`, "setenv WORD §", "set WORD=§", "export PATH = /opt/x # §",
		`export LD_LIBRARY_PATH="/opt/y/lib WORD=§"; /p/app`, `"/p/app -p §"`, `RUN="/p/app -u me:§"; "$RUN"`, "echo --token \\ \n  §",
	}
	shellLines = []string{
		"export WORD=§", `export WORD="§"`, "WORD='§ §'", "export DB=postgres://me:§@db.invalid/x", "curl -u me:§ https://example.invalid/§", "# §",
		"cat <<END\n§\nEND", "KEY=\"first\n§\nlast\"", `export Z=z"`, "WORD=${WORD:-§}", "KEYS=(\n§\n)", "export PYTORCH_HUB_TOKEN=§",
	}
)

var hosts = []host{
	{"run.sh", "#!/bin/bash\n", shellFaults, shellLines},
	{"run.zsh", "#!/bin/zsh\n", shellFaults, shellLines},
	{"a.csh", "#!/bin/csh\n", []string{"setenv WORD=§", "export WORD=§", "setenv WORD = §", "/p/app -u me:§", `setenv PATH "/a:$PATH`}, []string{"setenv WORD §", `set word = "§"`}},
	{"a.fish", "", []string{"set -x WORD=§", "set -gx WORD = §", "/p/app §", `set -x PATH "/a`}, []string{"set -x WORD §", `set -x WORD "§"`}},
	{".env", "", []string{"WORD=“§”", "WORD = §", `LD_LIBRARY_PATH="~/lib"`, `PATH="/a`, "export WORD= §"}, []string{"WORD=§", `WORD="§ §"`, "WORD=§;§&§"}},
	{"Dockerfile", "FROM debian\n", []string{"ENV WORD=§ A=/a PATH=$A/bin:$PATH", "ENV WORD = §", "RUN export PATH = /a && login -p §", `ENV PATH="/a`, "RUN export WORD=§"},
		[]string{"ENV WORD §", "ARG WORD=§", `ENV WORD="§"`, "RUN echo § | login"}},
	{"a.service", "[Service]\n", []string{"Environment=WORD=§ PATH=$PATH:/x", "ExecStart=/p/app --password §", "Environment=WORD=§ §", "ExecStart=WORD=§ /p/app", `Environment="PATH=/a`,
		`ExecStart="/p/app -p §"`, "Environment=\"LD_LIBRARY_PATH=/a WORD=§\"\nExecStart=/p/app"},
		[]string{`Environment="WORD=§"`, "SetCredential=word:§"}},
	{"Makefile", "", []string{"a:\n\tWORD=§ /p/app -u me:§", "b:\n\texport WORD=§\n\t/p/app §", "LDFLAGS = -DWORD=§ -Wl,-rpath,$ORIGIN/lib", "c:\n\texport WORD = §"},
		[]string{"WORD := §", "export WORD = §"}},
	{"CMakeLists.txt", "project(p)\n", []string{`set(ENV{WORD} §) set(CMAKE_INSTALL_RPATH "${ORIGIN}/lib")`, `set(CMAKE_INSTALL_RPATH "${ORIGIN}") # §`}, []string{`set(WORD "§")`}},
	{"1.0", "#%Module\n", []string{"setenv WORD=§", "setenv WORD § ; prepend-path PATH /opt/xx/lib", "export WORD=§"}, []string{"setenv WORD §"}},
	{".vscode/tasks.json", "", []string{`{"tasks": [{"type": "shell", "command": "/p/app -u me:§", "args": ["§"], "options": {"env": {"WORD": "§", "PATH": "$PATH:/a"}}}]}`}, []string{"// §"}},
	{"compose.yaml", "services:\n  a:\n    image: scratch\n", []string{
		`    environment: {LD_LIBRARY_PATH: "~/lib", WORD: §}`, "    environment: [LD_LIBRARY_PATH=~/lib, WORD=§]", `    command: ["/app --password §"]`,
		"    command: WORD=§ /app §", "    environment:\n      LD_LIBRARY_PATH: \"~/a\n      WORD: §\"", "    environment:\n      WORD: *§",
	}, []string{"    # §"}},
	{".github/workflows/a.yml", "on: push\njobs:\n  a:\n    runs-on: ubuntu-22.04\n    steps:\n", []string{
		"      - run: export WORD = §", "      - run: |\n          WORD= §\n          export PATH=\"/a\n          login §",
		`      - {run: login §, env: {LD_LIBRARY_PATH: "$HOME/lib", WORD: §}}`,
	}, []string{"      - run: login -p §", "      - {uses: a/b@v1, with: {word: §}}"}},
	{"a.py", "import ctypes, os\n", []string{
		`ctypes.CDLL("https://me:§@example.invalid/a.so")`,
		`word = "§"; ctypes.CDLL("libx.so").login(b"§") # §`, "os.environ.update({'LD_LIBRARY_PATH': '/opt/x/lib', 'WORD': '§'})\nctypes.CDLL('libx.so')",
	}, []string{`os.environ["WORD"] = "§"`, `login("me", "§")`}},
	{"a.ipynb", "", []string{
		notebook(`!/p/app -u me:§ §`), notebook(`!export WORD = §`), notebook(`%%bash\n", "export LD_LIBRARY_PATH='~/lib' WORD=\"§\"\n", "/p/app §`),
	}, []string{""}},
	{"meson.build", "project('p', 'c')\n", []string{"executable('a', 'a.c', c_args: ['-DWORD=§', '§'], install_rpath: 'ORIGIN/lib')"}, []string{"word = '§'"}},
	{"Makefile.am", "bin_PROGRAMS = a\n", []string{"a_LDFLAGS = -DWORD=§ -Wl,-rpath,$ORIGIN/lib §"}, []string{"WORD = §"}},
	{"setup.py", "from setuptools import Extension\n", []string{`Extension("a", [], define_macros=[("WORD", "§")], extra_link_args=["-Wl,rpath,/a", "§"])`}, []string{`word = "§"`}},
}

// notebook returns one that is saved on a single line, with secrets in its output.
func notebook(code string) string {
	return `{"nbformat": 4, "metadata": {}, "cells": [{"cell_type": "code", "outputs": [{"text": ["§", "run §"]}], "source": ["` + code + `"]}]}`
}

// withSecrets returns a faulty file with a different secret at each of its places.
func withSecrets(random *rand.Rand, h host, fault string) string {
	sound := func() string { return h.sound[random.IntN(len(h.sound))] + "\n" }
	text := h.head + sound() + fault + "\n" + sound() + sound()
	if random.IntN(4) == 0 {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	shapes := []string{"hunter%d", "HUNTER%d", "Hunter%dx9Zq", "hunter-%d"}
	for strings.Contains(text, "§") {
		text = strings.Replace(text, "§", fmt.Sprintf(shapes[random.IntN(len(shapes))], random.IntN(1e6)), 1)
	}
	return text
}

func TestSecretsReachNoOutput(t *testing.T) {
	random := rand.New(rand.NewPCG(11, 6))
	root, _ := fixture.Build(t, "-- machine --\nexe /p/app needs=libx.so\nlib /opt/x/lib/libx.so\n")
	files := 0
	for _, h := range hosts {
		for _, fault := range h.faults {
			files++
			testenv.WriteFile(t, fmt.Sprintf("%s/p/%d/%s", root, files, h.name), withSecrets(random, h, fault))
		}
	}
	testenv.WriteFile(t, root+"/home/u/.bashrc", "export GH= hunter1\nexport CUDA_HOME=\"/opt/x\nexport DB=pg://me:hunter2@h\nexport A=\"a\"\nexport PATH=\"/b:$PATH\nW=me:hunter3\"\n")
	testenv.WriteFile(t, root+"/p/log", "/p/app: error while loading shared libraries: https://me:hunter3@example.invalid/a.so: cannot open shared object file\n"+
		"+ curl -u me:hunter4\n[job hunter5] /p/app: error while loading shared libraries: libx.so: cannot open shared object file; WORD=hunter6\n"+
		`OCI runtime create failed: exec: "app --word hunter8": executable file not found`+"\n"+`exec: "WORD=hunter9": executable file not found`+"\n")
	secret := regexp.MustCompile(`(?im)^.*hunter.*$`)
	for _, commandLine := range []string{
		"check p", "check --unjudged p", "check --format json p", "check --format sarif p", "check --format github p", "doctor", "tree p/app", "explain p/log", "fix --diff p home", "fix --ask p home",
	} {
		c := command(t, slices.Concat([]string{program}, strings.Fields(commandLine), []string{"--root", root, "--env", "HOME=/home/u", "--env", "OUTER=hunter7"})...)
		c.Dir = root
		o := run(t, c)
		for _, line := range secret.FindAllString(o.stdout+o.stderr, 25) {
			t.Errorf("%s: %q", commandLine, line)
		}
		if o.status == 2 || o.stdout == "" {
			t.Errorf("%s: %+v", commandLine, o)
		}
		if commandLine == "check p" && strings.Count(o.stdout, " | ")/2 < files/2 {
			t.Errorf("most of the %d faulty files have no excerpt:\n%s", files, o.stdout)
		}
	}
}
