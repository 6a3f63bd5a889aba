package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"ldlens/internal/testenv"
)

// imageParts makes the context of the images: a Debian-like root with a merged /usr, a musl root, and some programs.
const imageParts = `set -eu
echo 'int tide(void){return 0;}' >tide.c; echo 'int ebb(void){return 0;}' >old.c
echo 'int tide(void); int main(void){return tide();}' >gauge.c; echo 'int main(void){return 0;}' >idle.c
mkdir -p old musl/lib root/usr/bin root/usr/lib root/usr/lib64 root/etc
cc -shared -fPIC -Wl,-soname,libtide.so.1 -o libtide.so.1 tide.c
cc -shared -fPIC -Wl,-soname,libtide.so.1 -o old/libtide.so.1 old.c; touch -t 202001010000 old/libtide.so.1
cc -o gauge gauge.c ./libtide.so.1 -Wl,-z,now
musl-gcc -o idle-musl idle.c; musl-gcc -static -o idle-static idle.c
cp -L /lib/ld-musl-*.so.1 musl/lib/
for name in bin lib lib64; do ln -s usr/$name root/$name; done
for name in dash env rm ln mkdir; do
	cp -L "$(command -v $name)" root/usr/bin/
	for library in $(ldd "$(command -v $name)" | grep -o '/[^ ]*'); do mkdir -p "root${library%/*}"; cp -L "$library" "root$library"; done
done
ln -s dash root/usr/bin/sh
printf '#!/bin/sh\nset -e\nexport LD_LIBRARY_PATH=/app/lib\nexec "$@"\n' >entry.sh
printf '#!/bin/sh\nset -e\nLD_LIBRARY_PATH=/app/lib\nexec "$@"\n' >unexported.sh
printf '#!/bin/sh\nset -e\numask 022; ulimit -n 512; trap : INT; printf x; test -d /app; [ -d /app ]; kill -0 $$; wait; hash -r; true\nif command -v gosu; then gosu x y; fi\n' >builtins.sh
printf '#!/bin/sh\nset -e\nmigrate --all\n' >migrate.sh
printf '#!/bin/bash\ntrue\n' >bash.sh; printf '#!/usr/bin/env python3\n' >main.py; printf '#!/bin/sh\r\ntrue\r\n' >crlf.sh; printf 'true\n' >bare.sh
chmod +x ./*.sh main.py; printf '#!/bin/sh\ntrue\n' >plain.sh
`

const withGauge = "FROM base\nCOPY gauge /app/\nCOPY libtide.so.1 /app/lib/\n"

// imageCases are built and run. Where the run fails, the finding must hold the text.
var imageCases = []struct{ name, dockerfile, finding string }{
	{"library by ENV", withGauge + "ENV LD_LIBRARY_PATH=/app/lib\nCMD [\"/app/gauge\"]", ""},
	{"library off the path", withGauge + `CMD ["/app/gauge"]`, "!/app/gauge: error: gauge will fail: libtide.so.1"},
	{"library under a merged usr", "FROM base\nCOPY gauge /bin/\nCOPY libtide.so.1 /lib/\nCMD gauge --now", ""},
	{"library whited out", "FROM base\nCOPY gauge /bin/\nCOPY libtide.so.1 /lib/\nRUN rm /lib/libtide.so.1\nCMD gauge --now", "!/usr/bin/gauge: error:"},
	{"folder made anew", withGauge + "RUN rm -r /app/lib && mkdir /app/lib\nENV LD_LIBRARY_PATH=/app/lib\nCMD [\"/app/gauge\"]", "libtide.so.1"},
	{"library replaced", withGauge + "COPY old/libtide.so.1 /app/lib/\nENV LD_LIBRARY_PATH=/app/lib\nCMD [\"/app/gauge\"]", "tide"},
	{"hard links", withGauge + "RUN ln /app/lib/libtide.so.1 /lib/ && ln /app/gauge /bin/\nRUN rm -r /app\nCMD [\"gauge\"]", ""},
	{"working folder", withGauge + "WORKDIR /app\nENV LD_LIBRARY_PATH=lib\nENTRYPOINT ./gauge", ""},
	{"other working folder", withGauge + "WORKDIR /app/lib\nENV LD_LIBRARY_PATH=/app/lib\nENTRYPOINT ./gauge", "gauge"},
	{"entry script", withGauge + "COPY entry.sh /\nENTRYPOINT [\"/entry.sh\"]\nCMD [\"/app/gauge\"]", ""},
	{"entry script with a slip", withGauge + "COPY unexported.sh /\nENTRYPOINT [\"/unexported.sh\"]\nCMD [\"/app/gauge\"]", "!/unexported.sh:3"},
	{"slip behind a shell", withGauge + "COPY unexported.sh /\nWORKDIR /app\nCMD sh ../unexported.sh ./gauge", "!/unexported.sh:3"},
	{"entry script of builtins", withGauge + "COPY builtins.sh /\nCMD [\"/builtins.sh\"]", ""},
	{"entry script lacks a program", "FROM base\nCOPY migrate.sh /\nCMD [\"/migrate.sh\"]", "!/migrate.sh:3:1: error: migrate is not on"},
	{"no bash", "FROM base\nCOPY bash.sh /\nCMD [\"/bash.sh\"]", "!/bash.sh:1:1: error: bash.sh will not start: its interpreter /bin/bash is not in the image"},
	{"no python", "FROM base\nCOPY main.py /\nCMD [\"/main.py\"]", "main.py will not start: its interpreter python3 is not on"},
	{"carriage returns", "FROM base\nCOPY crlf.sh /\nCMD [\"/crlf.sh\"]", "carriage-return"},
	{"no first line", "FROM base\nCOPY bare.sh /\nCMD [\"/bare.sh\"]", "no #! line"},
	{"no first line in a shell", "FROM base\nCOPY bare.sh /\nCMD /bare.sh", ""},
	{"no execute bit", "FROM base\nCOPY plain.sh /\nCMD [\"/plain.sh\"]", "!/plain.sh: error: /plain.sh cannot be run"},
	{"for root alone", "FROM scratch\nCOPY --chmod=700 idle-static /idle\nUSER 1000\nCMD [\"/idle\"]", "only root may"},
	{"for the user", "FROM scratch\nCOPY --chmod=700 --chown=1000 idle-static /idle\nUSER 1000\nCMD [\"/idle\"]", ""},
	{"loop of links", "FROM base\nRUN ln -s b /a && ln -s a /b\nCMD [\"/a\"]", "loop of links"},
	{"static alone", "FROM scratch\nCOPY idle-static /idle\nCMD [\"/idle\"]", ""},
	{"shell form with no shell", "FROM scratch\nCOPY idle-static /idle\nCMD /idle", "shell form"},
	{"dynamic alone", "FROM scratch\nCOPY gauge /\nCMD [\"/gauge\"]", "!/gauge: error:"},
	{"musl on musl", "FROM scratch\nCOPY musl /\nCOPY idle-musl /\nCMD [\"/idle-musl\"]", ""},
	{"glibc on musl", "FROM scratch\nCOPY musl /\nCOPY gauge libtide.so.1 /lib/\nCMD [\"/lib/gauge\"]", "!/lib/gauge: error:"},
	{"musl on glibc", "FROM base\nCOPY idle-musl /\nCMD [\"/idle-musl\"]", "ld-musl"},
}

// seenOnlyInImage are the faults that a Dockerfile's own check does not find.
var seenOnlyInImage = []string{"library replaced", "entry script lacks a program", "no bash", "for root alone", "loop of links"}

func TestImagesGetTheVerdictOfRunningThem(t *testing.T) {
	tool := testenv.Tool(t, "buildah")
	testenv.Tool(t, "musl-gcc")
	if os.Geteuid() != 0 {
		t.Skip("only root may enter an image")
	}
	folder, storage := t.TempDir(), t.TempDir()
	t.Chdir(folder)
	testenv.Run(t, folder, "sh", "-c", imageParts)
	options := []string{"--root", storage + "/root", "--runroot", storage + "/run", "--storage-driver", "vfs"}
	buildah := func(t *testing.T, args ...string) string {
		return strings.TrimSpace(testenv.Run(t, folder, tool, slices.Concat(options, args)...))
	}
	build := func(t *testing.T, name, dockerfile string) {
		testenv.WriteFile(t, storage+"/Dockerfile", dockerfile+"\n")
		buildah(t, "bud", "--isolation", "chroot", "--pull-never", "--layers", "-f", storage+"/Dockerfile", "-t", name, ".")
	}
	build(t, "base", "FROM scratch\nCOPY root /")
	for _, c := range imageCases {
		t.Run(c.name, func(t *testing.T) {
			build(t, "case", c.dockerfile)
			var config struct{ Entrypoint, Cmd []string }
			var about struct {
				OCIv1 struct{ Config json.RawMessage }
			}
			if json.Unmarshal([]byte(buildah(t, "inspect", "--type", "image", "case")), &about) != nil || json.Unmarshal(about.OCIv1.Config, &config) != nil {
				t.Fatal("buildah's description of the image cannot be read")
			}
			run := []string{"run", "--isolation", "chroot", buildah(t, "from", "--pull-never", "case"), "--"}
			output, err := exec.Command(tool, slices.Concat(options, run, config.Entrypoint, config.Cmd)...).CombinedOutput()
			if (err != nil) != (c.finding != "") {
				t.Fatalf("running it gives %v:\n%s", err, output)
			}
			// The root stands for this machine's Debian, from which it was copied.
			testenv.WriteFile(t, folder+"/Dockerfile", strings.Replace(c.dockerfile, "FROM base", "FROM debian:12-slim", 1)+"\n")
			if err == nil || slices.Contains(seenOnlyInImage, c.name) {
				expect(t, "check Dockerfile", clean, "no problems")
			} else {
				expect(t, "check Dockerfile", problemsFound, "1 error")
			}
			saved := t.TempDir()
			buildah(t, "push", "case", "docker-archive:"+saved+"/saved.tar")
			buildah(t, "push", "case", "oci-archive:"+saved+"/oci.tar")
			buildah(t, "push", "--compression-format", "zstd", "case", "oci:"+saved+"/folder")
			for _, form := range []string{"/saved.tar", "/oci.tar", "/folder"} {
				if err == nil {
					expect(t, "check "+saved+form, clean, "no problems")
					continue
				}
				found := expect(t, "check "+saved+form, problemsFound, "1 error")
				if !strings.Contains(found.stdout, c.finding) {
					t.Errorf("%s lacks %q:\n%s", form, c.finding, found.stdout)
				}
			}
		})
	}
}
