package formats_test

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"ldlens/internal/env"
	"ldlens/internal/launch"
	"ldlens/internal/machine"
	"ldlens/internal/platform"
	"ldlens/internal/script"
	"ldlens/internal/testenv"
)

// evaluateIn writes an archive into a new root folder, and evaluates its first file there.
func evaluateIn(t *testing.T, archive string) (root string, trace *script.Trace) {
	t.Helper()
	root, _ = filepath.EvalSymlinks(t.TempDir())
	files := txtar.Parse([]byte(archive)).Files
	for _, file := range files {
		testenv.WriteFile(t, filepath.Join(root, file.Name), string(file.Data))
	}
	m, err := machine.New(machine.Options{Root: root, OS: platform.Linux})
	if err != nil {
		t.Fatal(err)
	}
	view, name := m.View(), "/"+files[0].Name
	file, err := view.Text(name)
	if err != nil {
		t.Fatal(err)
	}
	trace, _ = launch.Script(view, launch.FormatOf(view, name), name, file, env.FromList([]string{"HOME=/home/u"}))
	return root, trace
}

// compareWith demands that the variables named T_* are those of some NAME=VALUE strings, and that there are as many as expected.
func compareWith(t *testing.T, trace *script.Trace, pairs []string, count int) {
	t.Helper()
	actual, compared := env.FromList(pairs), 0
	for _, name := range actual.Changed(trace.Exit) {
		if !strings.HasPrefix(name, "T_") {
			continue
		}
		compared++
		want, _ := actual.Lookup(name)
		value := trace.Exit.Get(name).Value
		if got, known := value.Known(); !known || got != want.Value.String() {
			t.Errorf("%s = %q, but the real tool gives %q", name, value, want.Value)
		}
	}
	if compared != count {
		t.Errorf("%d variables were compared, want %d", compared, count)
	}
}

func TestValuesEqualSystemd(t *testing.T) {
	analyze := testenv.Tool(t, "systemd-analyze")
	root, trace := evaluateIn(t, `
-- etc/systemd/system/tide-north@7.service --
[Service]
Environment=T_RESET=1
Environment=
Environment=T_REMARK=a # a remark T_IN_REMARK=b
Environment=T_CUT=/a:\
/b "T_JOINED=/a:\
; a comment
  /b" T_QUOTES=a"b c"
Environment=T_SPECIFIERS=%h:%n:%N:%p:%i:%u:%t:%S:%% T_LITERAL=$HOME:~
User=u
ExecStart=/bin/true
-- usr/lib/systemd/system/tide-north@7.service.d/10-same.conf --
[Service]
Environment=T_SAME=vendor T_HIDDEN=1
-- etc/systemd/system/tide-north@7.service.d/10-same.conf --
[Service]
Environment=T_SAME=local T_ORDER=first
-- etc/systemd/system/tide-.service.d/10-same.conf --
[Service]
Environment=T_SAME=prefix
-- etc/systemd/system/tide-.service.d/20-prefix.conf --
[Service]
Environment=T_PREFIX=1
-- usr/lib/systemd/system/tide-north@.service.d/30-template.conf --
[Service]
Environment=T_ORDER=last
-- etc/systemd/system/service.d/40-all.conf --
[Service]
Environment=T_ALL=1
`)
	command := exec.CommandContext(t.Context(), analyze, "verify", "--root="+root, "--man=no", "--generators=no", "tide-north@7.service")
	command.Env = []string{"SYSTEMD_LOG_LEVEL=debug"}
	output, _ := command.Output() // it fails, as the root has no programs
	var pairs []string
	for line := range strings.Lines(string(output)) {
		if pair, found := strings.CutPrefix(strings.TrimSpace(line), "Environment: "); found {
			pairs = append(pairs, pair)
		}
	}
	compareWith(t, trace, pairs, 11)
}

func TestValuesEqualBuildah(t *testing.T) {
	root, trace := evaluateIn(t, `
-- Dockerfile --
FROM scratch AS first
ENV T_FIRST=1
ENV T_OLD a b "c d" $T_FIRST
ENV T_FIRST=2 T_EARLIER=$T_FIRST T_LINES="x \
# a comment

 y" T_SINGLE='$T_FIRST' T_ESCAPED=\$T_FIRST T_IF_SET=${T_FIRST:+set}
FROM first
env \
  T_JOINED=a\
b
`)
	storage := []string{"--root", root + "/images", "--runroot", root + "/state", "--storage-driver", "vfs"}
	testenv.Run(t, root, "buildah", append(storage, "build", "--isolation", "chroot", "--pull-never", "--tag", "image", ".")...)
	printed := testenv.Run(t, root, "buildah", append(storage, "inspect", "--type", "image", "--format", "{{range .OCIv1.Config.Env}}{{println .}}{{end}}", "image")...)
	compareWith(t, trace, strings.Split(printed, "\n"), 8)
}

func TestValuesEqualEnvironmentD(t *testing.T) {
	const generator = "/usr/lib/systemd/user-environment-generators/30-systemd-environment-d-generator"
	testenv.Files(t, generator)
	root, trace := evaluateIn(t, `
-- home/u/.config/environment.d/20-last.conf --
T_SINGLE='$T_ROOT/lib'
T_AFTER_QUOTES="/x" # no remark
T_REMARK=/x # no remark
T_SPACES = a\ b
T_LINES=a\
b
T_TILDE=~/x
-- home/u/.config/environment.d/10-first.conf --
T_ROOT=/opt/tide
`)
	printed := testenv.Run(t, root, "bash", "-c", `set -a; eval "$(XDG_CONFIG_HOME=$PWD/home/u/.config `+generator+` | sed 's/~/\\~/')"; env`)
	compareWith(t, trace, strings.Split(printed, "\n"), 7)
}
