package launch_test

import (
	"os/exec"
	"path/filepath"
	"testing"

	"ldlens/internal/env"
	"ldlens/internal/launch"
	"ldlens/internal/machine"
	"ldlens/internal/testenv"
)

func TestALoaderStartedByHandAgreesWithTheRealOne(t *testing.T) {
	loaders, _ := filepath.Glob("/lib*/ld-linux-*64.so.?")
	if len(loaders) == 0 {
		t.Skip("needs glibc")
	}
	folder := t.TempDir()
	testenv.WriteFile(t, folder+"/lib/f.c", "int f(void) { return 0; }")
	testenv.WriteFile(t, folder+"/bin/m.c", "int f(void); int main(void) { return f(); }")
	testenv.Run(t, folder, "sh", "-ec", `cc -shared -fPIC -Wl,-soname,libf.so lib/f.c -o lib/libf.so
		cc bin/m.c lib/libf.so -o bin/app
		cc bin/m.c lib/libf.so -o bin/own '-Wl,-rpath,$ORIGIN/../lib'
		cc bin/m.c lib/libf.so -o bin/foreign -Wl,--dynamic-linker=/gone/ld.so
		ln -s bin/own link; install -m 644 bin/app bin/plain`)
	for _, line := range []string{
		"$ld bin/app", "$ld --library-path lib bin/app", "$ld --argv0 x --library-path bin bin/app",
		"LD_LIBRARY_PATH=lib $ld bin/app", "LD_LIBRARY_PATH=lib $ld --library-path bin bin/app",
		"$ld --library-path '$ORIGIN/../lib' bin/app", "$ld --preload lib/libf.so bin/app",
		"$ld --library-path lib bin/foreign", "$ld --inhibit-cache --library-path lib bin/app", "$ld --inhibit-cache bin/app",
		"$ld bin/own", "$ld ./link", "$ld --library-path lib bin/plain",
	} {
		script := folder + "/run.sh"
		testenv.WriteFile(t, script, "#!/bin/sh\nld="+loaders[0]+"\ncd "+folder+"\n"+line+"\n")
		host, err := machine.New(machine.Options{})
		if err != nil {
			t.Fatal(err)
		}
		view := host.View()
		file, _ := view.Text(script)
		_, launches := launch.Script(view, launch.FormatOf(view, script), script, file, env.Env{})
		last := launches[len(launches)-1]
		loads := last.Process != nil && len(last.Process.Faults) == 0
		if runs := exec.CommandContext(t.Context(), "sh", script).Run() == nil; loads != runs {
			t.Errorf("%s: runs is %v, but loads is %v", line, runs, loads)
		}
	}
}
