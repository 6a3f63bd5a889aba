package formats_test

import (
	"testing"

	"ldlens/internal/script/formats"
)

func TestDetect(t *testing.T) {
	for _, c := range []struct{ path, head, want string }{
		{"/home/u/.tcshrc", "", "csh"},
		{"/p/job.sh", "#!/usr/bin/env tcsh\n", "csh"},
		{"/p/.envrc", "", "sh"},
		{"/p/.env.local", "", "dotenv"},
		{"/p/Dockerfile.gpu", "", "Dockerfile"},
		{"/p/.vscode/tasks.json", "", "VS Code"},
		{"/etc/systemd/system/a.service.d/x.conf", "", "systemd unit"},
		{"/opt/m/cuda/12.4", "#%Module1.0\n", "Tcl modulefile"},
		{"/opt/modulefiles/cuda/12.4.lua", "", "Lua modulefile"},
		{"/p/tasks.json", "", ""},
		{"/p/init.lua", "", ""},
		{"/p/Makefile.am", "", "Automake"},
		{"/p/Makefile.in", "", ""},
		{"/p/environment", "", ""},
	} {
		got := ""
		if format := formats.Detect(c.path, c.head); format != nil {
			got = format.Name
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", c.path, got, c.want)
		}
	}
}
