//go:build linux

package accuracy

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"ldlens/internal/fixture"
	"ldlens/internal/machine"
	"ldlens/internal/testenv"
)

// tempting is a project that asks in every way to have something run, or read from outside its root.
const tempting = `-- machine --
exe /p/app needs=libx.so:f runpath=$ORIGIN/../../../../../../usr/lib
lib /opt/x/lib/libx.so defines=f
exe /p/tool
link /p/up ../../../../../../../../etc
link /p/abs.sh /etc/profile
link /p/build /usr/share
-- p/ldlens.toml --
build = ["../../../../../../usr/bin", "/var", "up"]
command = "/p/tool"
[env]
PATH = "/p:/usr/bin"
A = "$(/p/tool)"
-- p/patchelf --
#!/bin/sh
-- p/run.sh --
#!/bin/bash
eval "$(./tool)"; . <(./tool); . up/profile; . /../../etc/profile; . ~root/.profile
-- p/mistake.sh --
export PATH = /bin
./app
-- p/Makefile --
A := $(shell ./tool)
include ../../../../../etc/passwd
-- p/CMakeLists.txt --
execute_process(COMMAND ./tool)
-- home/u/.bashrc --
export PATH=$(/p/tool):$PATH
-- p/log --
./app: error while loading shared libraries: libx.so: cannot open shared object file: No such file or directory
`

// harmless are the system calls on files, processes and sockets that change nothing.
var harmless = strings.Fields("openat newfstatat statx readlinkat getcwd faccessat faccessat2 getxattr lgetxattr exit exit_group tgkill")

func TestAnalysisOnlyReadsItsRoot(t *testing.T) {
	strace := testenv.Tool(t, "strace")
	root, _ := fixture.Build(t, tempting)
	call := regexp.MustCompile(`^\d+ +(\w+)\((?:[^"]*"([^"]*)")?`)
	for commandLine, says := range map[string]string{
		"check p": "mistake.sh", "tree p/app": "libx.so", "explain p/log": "/opt/x/lib", "doctor": ".bashrc", "fix --diff --binaries p p/app": "+export PATH=/bin",
	} {
		t.Run(commandLine, func(t *testing.T) {
			log := filepath.Join(t.TempDir(), "log")
			c := command(t, slices.Concat([]string{strace, "-fqq", "-s4096", "-o", log, "-e", "trace=%file,%process,%network", program},
				strings.Fields(commandLine), []string{"--root", root, "--env", "HOME=/home/u"})...)
			c.Dir = root
			if o := run(t, c); !strings.Contains(o.stdout, says) {
				t.Fatalf("%+v", o)
			}
			trace, err := os.ReadFile(log)
			must(t, err)
			_, calls, _ := strings.Cut(string(trace), "\n") // the first starts ldlens
			if !strings.Contains(calls, root) {
				t.Fatalf("nothing was traced: %s", trace)
			}
			for line := range strings.Lines(calls) {
				match := call.FindStringSubmatch(line)
				if match == nil || strings.Contains(line, "CLONE_THREAD") {
					continue
				}
				name := filepath.Clean(machine.Join(root, match[2]))
				onTheWay := machine.Within(root, name) && match[1] != "openat"
				// It asks whether this computer is a Mac, and whether a link leads the settings' /usr/bin back into the root.
				onTheWay = onTheWay || (name == "/System" || name == "/usr") && match[1] == "newfstatat"
				runtimes := slices.ContainsFunc([]string{"/proc/self", "/sys/kernel/mm", "/sys/fs/cgroup"}, func(folder string) bool { return machine.Within(name, folder) })
				writes := match[1] == "openat" && (!strings.Contains(line, "O_RDONLY") || strings.Contains(line, "O_CREAT"))
				if !slices.Contains(harmless, match[1]) || writes || !machine.Within(name, root) && !onTheWay && !runtimes {
					t.Error(line)
				}
			}
		})
	}
}

func TestSettingsCannotChooseTheRepairTool(t *testing.T) {
	testenv.Tool(t, "patchelf")
	root, _ := fixture.Build(t, tempting)
	testenv.WriteFile(t, root+"/p/patchelf", "#!/bin/sh\n: >'"+root+"/ran'\n")
	testenv.WriteFile(t, root+"/p/ldlens.toml", "[env]\nPATH = '"+root+"/p'\n")
	c := command(t, program, "fix", "--ask", "--binaries", "--root", root, "app")
	c.Dir, c.Stdin = root+"/p", strings.NewReader("y\n")
	o := run(t, c)
	if _, err := os.Stat(root + "/ran"); err == nil || !strings.Contains(o.stdout+o.stderr, "patchelf") && !strings.Contains(o.stdout, "fixed") {
		t.Errorf("%v %+v", err, o)
	}
}

// TestHostileNamesStayText has a fix write a folder's name into a script, which the real shell then reads.
func TestHostileNamesStayText(t *testing.T) {
	lines := []struct{ shell, file, text string }{
		{"bash", "bare.sh", "export LD_LIBRARY_PATH=/p"},
		{"dash", "double.sh", `export LD_LIBRARY_PATH="/p"`},
		{"zsh", "single.zsh", "export LD_LIBRARY_PATH='/p'"},
		{"bash", "new.sh", "cd /"},
		{"tcsh", "a.csh", "setenv LD_LIBRARY_PATH /p"},
		{"fish", "a.fish", "set -x LD_LIBRARY_PATH /p"},
	}
	for _, name := range []string{"a b", "$(touch ran)", "`touch ran`", `a'b"c`, `a\b*{c,d}!e&f|g>ran#`, "é\x1b[2J\ntouch ran"} {
		root, options := fixture.Build(t, "-- machine --\nexe /p/app needs=libx.so\n")
		folder := "/p/" + name
		must(t, os.Mkdir(root+folder, 0o755))
		must(t, os.WriteFile(root+folder+"/libx.so", fixture.Bytes(t, options, "lib /libx.so"), 0o644))
		for _, line := range lines {
			testenv.WriteFile(t, root+"/p/"+line.file, line.text+"\n/p/app\n")
		}
		accept := command(t, program, "fix", "--ask", "--root", root, root+"/p")
		accept.Stdin = strings.NewReader(strings.Repeat("y\n", 2*len(lines)))
		o := run(t, accept)
		if strings.Contains(o.stdout+o.stderr, "\x1b") || strings.Contains(o.stdout+o.stderr, "\ntouch") {
			t.Errorf("%q reaches the terminal: %q", name, o.stdout+o.stderr)
		}
		for _, line := range lines {
			fixed, err := os.ReadFile(root + "/p/" + line.file)
			must(t, err)
			if string(fixed) == line.text+"\n/p/app\n" {
				if name == "a b" { // a name that cannot be written safely gets no fix, but this one can be
					t.Errorf("%s is not fixed", line.file)
				}
				continue
			}
			testenv.WriteFile(t, root+"/show", strings.NewReplacer("/p/app", "printenv LD_LIBRARY_PATH", "cd /\n", "").Replace(string(fixed)))
			c := command(t, testenv.Tool(t, line.shell), "show")
			c.Dir = root
			value := strings.TrimSuffix(run(t, c).stdout, "\n")
			if _, err := os.Stat(root + "/ran"); err == nil || !slices.Contains(strings.Split(value, ":"), folder) {
				t.Errorf("%s reads %q from %q", line.shell, value, fixed)
			}
		}
		if again := run(t, command(t, program, "fix", "--diff", "--root", root, root+"/p")); strings.Contains(again.stdout, "\n+++") {
			t.Errorf("the fixes do not converge: %s", again.stdout)
		}
	}
}

func TestAFixThatCannotFinishLosesNothing(t *testing.T) {
	const mistake = "export PATH = /bin\n"
	text := mistake + strings.Repeat("# filler\n", 1000)
	killedAt := func(call string) []string {
		return []string{testenv.Tool(t, "strace"), "-fqq", "-o", os.DevNull, "-e", "inject=" + call + ":signal=KILL"}
	}
	for name, wrapper := range map[string][]string{
		"full disk":          {"/bin/sh", "-c", `ulimit -f 1 && exec "$@"`, "sh"}, // a write fails half way
		"killed at the copy": killedAt("fchmod"),
		"killed at the end":  killedAt("/^rename"),
	} {
		root, _ := fixture.Build(t, "-- p/run.sh --\n"+text)
		words := []string{program, "fix", "--root", root, root + "/p"}
		o := run(t, command(t, append(wrapper, words...)...))
		if left, _ := os.ReadFile(root + "/p/run.sh"); string(left) != text || o.status == 0 {
			t.Errorf("%s leaves %.40q: %+v", name, left, o)
		}
		o = run(t, command(t, words...))
		if left, _ := os.ReadFile(root + "/p/run.sh"); !strings.HasPrefix(string(left), "export PATH=/bin\n") || len(left) != len(text)-2 {
			t.Errorf("after %s, a second fix leaves %.40q: %+v", name, left, o)
		}
	}
}
