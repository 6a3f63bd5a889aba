package main

import (
	"bytes"
	"fmt"
	"log"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"ldlens/internal/script"
)

// repeat returns about some lines of a step, with each § replaced by the step's number.
func repeat(step string, lines int) string {
	var text strings.Builder
	for i := range lines / strings.Count(step, "\n") {
		text.WriteString(strings.ReplaceAll(step, "§", strconv.Itoa(i)))
	}
	return text.String()
}

const shellStep = `step§() {
  case $1 in
    fast) OPTIONS§="--fast $2" ;;
    *) echo "unknown: $1" >&2 ;;
  esac
  if [ -d /usr/lib ]; then
    LD_LIBRARY_PATH=/usr/lib build/app "$OPTIONS§" | grep -v warning
  fi
}
step§ "$MODE"
`

// An input is a file that is made of one step many times over, and the command that reads it.
type input struct {
	work, file       string
	head, step, tail string
	command          []string // before the file's path; by default, check
}

var inputs = []input{
	{work: "bash", file: "run.sh", head: "#!/bin/bash\n", step: shellStep},
	{work: "zsh", file: ".zshrc", step: "[[ -d /opt/tool§/bin ]] && path=(/opt/tool§/bin $path)\nexport TOOL§=${HOME:h}/§\n"},
	{work: "a fault on every line", file: "faults.sh", step: "export A§ = /opt/§\n", command: []string{"check", "--format", "json"}},
	{work: "fix, a fault on every line", file: "faults.sh", step: "export A§ = /opt/§\n", command: []string{"fix", "--diff"}},
	{work: "csh", file: "run.csh", step: "setenv TOOL§ ${HOME}/§\nif ( -d $TOOL§ ) then\n  ls $TOOL§\nendif\n"},
	{work: "fish", file: "run.fish", step: "set -gx TOOL§ $HOME/§\nif test -d $TOOL§\n  ls $TOOL§\nend\n"},
	{work: ".env", file: ".env", step: "TOOL§=/opt/§\nLD_LIBRARY_PATH=/usr/lib\n"},
	{work: "systemd", file: "a.service", head: "[Service]\n", step: "Environment=TOOL§=/opt/§\nExecStartPre=/bin/ls §\n"},
	{work: "Dockerfile", file: "Dockerfile", head: "FROM debian\n", step: "ENV TOOL§=/opt/§\nRUN ls $TOOL§\n"},
	{work: "Makefile", file: "Makefile", step: "FLAGS§ = -Wl,-rpath,'$$ORIGIN/§'\napp§: a.c\n\tcc -o $@ $< $(FLAGS§)\n"},
	{work: "CMake", file: "CMakeLists.txt", step: "add_executable(app§ a.c)\nset_target_properties(app§ PROPERTIES INSTALL_RPATH \"$ORIGIN/§\")\n"},
	{
		work: "launch.json", file: ".vscode/launch.json", head: `{"configurations": [`, tail: "]}",
		step: strings.ReplaceAll(`{ "name": "run§", "type": "cppdbg", "request": "launch", "program": "/bin/ls", "environment": [{ "name": "LD_LIBRARY_PATH", "value": "/usr/lib" }] }, `, " ", "\n"),
	},
	{
		work: "launchd plist", file: "LaunchAgents/a.plist", head: "<plist><dict><key>Program</key><string>/bin/ls</string><key>EnvironmentVariables</key><dict>", tail: "</dict></dict></plist>",
		step: "<key>TOOL§</key>\n<string>/opt/§</string>\n", command: []string{"check", "--os", "macos"},
	},
	{work: "explain", file: "logs/out.log", step: "step § done\n", tail: "app: error while loading shared libraries: libgeo.so: cannot open shared object file\n", command: []string{"explain"}},
}

func (b *bench) scaling() {
	heading("work", "5,000 lines", "50,000 lines", "time", "memory")
	b.link("scaling/build", "area", true)
	scale := func(work string, args func(lines int) []string) {
		small, smallPeak := b.command(b.ldlens, args(5000)...), b.peak(args(5000)...)
		large, largePeak := b.command(b.ldlens, args(50000)...), b.peak(args(50000)...)
		if output, _ := exec.Command(b.ldlens, args(50000)...).Output(); bytes.Contains(output, []byte(script.LimitRule)) {
			log.Panicf("%s: the input is past a limit, so the figure would flatter", work)
		}
		row(work, milliseconds(small), milliseconds(large), ratio(large, small), ratio(largePeak, smallPeak))
	}
	for _, in := range inputs {
		if in.command == nil {
			in.command = []string{"check"}
		}
		scale(in.work, func(lines int) []string {
			return append(in.command, b.write("scaling/"+in.file, in.head+repeat(in.step, lines)+in.tail))
		})
	}
	scale("doctor", func(lines int) []string {
		home := filepath.Dir(b.write("scaling/home/.bashrc", repeat("[ -d /opt/tool§ ] && PATH=/opt/tool§:$PATH\nexport TOOL§=§\n", lines)))
		return []string{"doctor", "--env", "HOME=" + home, "--env", "SHELL=/bin/bash"}
	})
	scale("Python", func(lines int) []string {
		for i := range lines / 50 {
			b.write(fmt.Sprintf("scaling/module%d.py", i), "import ssl\n"+repeat("value§ = §\n", 49))
		}
		b.write("scaling/main.py", repeat("import module§\n", lines/50))
		return []string{"check", b.write("scaling/python.sh", "python3 main.py\n")}
	})
	b.largeFiles()
}

// largeFiles times the work that grows with a binary's size, on real files.
func (b *bench) largeFiles() {
	heading("work", "ldlens", "peak memory")
	conda := value(filepath.EvalSymlinks(treesFolder() + "/py"))
	for _, work := range []struct {
		name string
		args []string
	}{
		{"`check` on Chromium, one of the largest programs", []string{"check", "/usr/lib/chromium/chromium"}},
		{"`check` on clang with libLLVM", []string{"check", "/usr/bin/clang-19"}},
		{"`check` on an arm64 conda tree, every signature verified", []string{"check", "--os", "macos@14.5", "--arch", "arm64", value(filepath.EvalSymlinks(treesFolder() + "/mac-arm64"))}},
		{"`check` on a script that imports SciPy", []string{"check", b.write("scipy.sh", conda+"/bin/python -c 'import scipy.stats'\n")}},
	} {
		row(work.name, milliseconds(b.command(b.ldlens, work.args...)), megabytes(b.peak(work.args...)))
	}
}
