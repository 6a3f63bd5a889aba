package launch_test

import (
	"testing"

	"ldlens/internal/analysis/analysistest"
	"ldlens/internal/check"
	"ldlens/internal/launch"
	"ldlens/internal/source"
)

func TestWhatReachesTheProgram(t *testing.T) {
	checker := analysistest.NewChecker(t, `
-- machine --
exe /opt/app
exe /usr/bin/sudo mode=4755
exe /usr/bin/timeout
exe /home/u/conda/envs/geo/bin/app
dir /home/u/conda/conda-meta
dir /home/u/conda/envs/geo/conda-meta
exe /home/u/conda/envs/calm/bin/app
dir /home/u/conda/envs/calm/conda-meta
exe /home/u/conda/envs/deep/bin/app
dir /home/u/conda/envs/deep/conda-meta
exe /home/u/conda/envs/blind/bin/app
dir /home/u/conda/envs/blind/conda-meta
exe /usr/bin/mamba
-- home/u/wrapper --
#!/usr/bin/env sh
LD_LIBRARY_PATH=/w:$LD_LIBRARY_PATH exec "$@"
-- home/u/conda/envs/geo/etc/conda/activate.d/lib.sh --
export LD_LIBRARY_PATH=$CONDA_PREFIX/lib
-- home/u/conda/envs/calm/etc/conda/activate.d/flags.sh --
# This leaves LD_LIBRARY_PATH alone.
export BUILD_LD_FLAGS=-O2 CALM_DATA=$CONDA_PREFIX/share
-- home/u/conda/envs/deep/etc/conda/activate.d/all.sh --
. "$CONDA_PREFIX/../geo/etc/conda/activate.d/lib.sh"
-- home/u/conda/envs/blind/etc/conda/activate.d/all.sh --
eval "$(vendor-env)"
-- home/u/run.sh --
`)
	for command, want := range map[string]string{
		"/opt/app":                                                 "/opt/app /a",
		"env -i /opt/app":                                          "/opt/app ",
		"env -u LD_LIBRARY_PATH /opt/app":                          "/opt/app ",
		"nohup timeout -s KILL 5 /opt/app &":                       "/opt/app /a",
		"srun -n4 --gres=gpu:1 mpirun -np 2 /opt/app":              "/opt/app /a",
		"sudo -E /opt/app":                                         "/opt/app ",
		"sudo env LD_LIBRARY_PATH=/b /opt/app":                     "/opt/app /b",
		"./wrapper /opt/app":                                       "/opt/app /w:/a",
		"bash -e wrapper /opt/app":                                 "/opt/app /w:/a",
		`sh -c 'LD_LIBRARY_PATH=/c "$1"' name /opt/app`:            "/opt/app /c",
		"PATH=/opt:$PATH app":                                      "/opt/app /a",
		"cd /opt && command ./app":                                 "/opt/app /a",
		"conda activate ~/conda/envs/geo; app":                     "/home/u/conda/envs/geo/bin/app /home/u/conda/envs/geo/lib",
		"mamba run -p /home/u/conda/envs/calm app":                 "/home/u/conda/envs/calm/bin/app /a",
		"mamba run -p /home/u/conda/envs/geo app":                  "not followed",
		"mamba run -p /home/u/conda/envs/deep app":                 "not followed",
		"mamba run -p /home/u/conda/envs/blind app":                "not followed",
		"mpirun -x LD_LIBRARY_PATH=/m /opt/app":                    "/opt/app /m",
		"mpiexec -n 2 -genv LD_LIBRARY_PATH /m /opt/app":           "/opt/app /m",
		"mpirun -np 2 -wdir /opt ./app":                            "/opt/app /a",
		"mpirun -np 1 -x LD_LIBRARY_PATH=/m true : -np 2 /opt/app": "/opt/app /m",
		"mpirun --report-pid out --new-flag /opt/app":              "/opt/app /a",
		"mpirun --new-flag /opt/gone input":                        "not followed",
		"mpirun --prefix /mpi /opt/app":                            "not followed",
		"srun --export=ALL,N=2 --cpu-freq high /opt/app":           "/opt/app /a",
		"srun --export ALL,LD_LIBRARY_PATH=/m --chdir=/opt ./app":  "/opt/app /m",
		"srun --export=N,PATH /opt/app":                            "/opt/app ",
		"srun --export=LD_LIBRARY_PATH /opt/app":                   "/opt/app /a",
		"srun --container-image=cuda /opt/app":                     "not followed",
		"env -C /opt --unset=LD_LIBRARY_PATH ./app":                "/opt/app ",
		"strace -ff -E LD_LIBRARY_PATH=/m /opt/app":                "/opt/app /m",
		"chrt -f 10 prlimit --nofile=9 rr record /opt/app":         "/opt/app /a",
		"flock -n /tmp/l nice -5 /opt/app":                         "/opt/app /a",
		"flock /tmp/l -c /opt/app":                                 "not followed",
		"mpiexec -env LD_LIBRARY_PATH /m true : /opt/app":          "/opt/app /a",
		"gdb -batch -ex 'info functions' /opt/app":                 "not followed",
		"gdb -batch -ex run /opt/app":                              "/opt/app /a",
		"gdb /opt/app core":                                        "not followed",
		"gdb -x commands /opt/app":                                 "not followed",
		"gdb -ex 'source commands' /opt/app":                       "not followed",
		"srun -N1 -C gpu --qos debug -lu /opt/app":                 "/opt/app /a",
		"perf record -ag -F99 -o out -- /opt/app":                  "/opt/app /a",
		"perf stat -e cycles /opt/app -x":                          "/opt/app /a",
		"perf report /opt/app":                                     "not followed",
		"nsys profile --stats true -t cuda /opt/app":               "/opt/app /a",
		"nsys profile -e A=1,LD_LIBRARY_PATH=/m /opt/app":          "/opt/app /m",
		"gdb -q -ex run --args /opt/app -n":                        "/opt/app /a",
		"gdb -ex 'set env LD_LIBRARY_PATH /m' /opt/app":            "/opt/app /m",
		"valgrind -s --leak-check=full /opt/app":                   "/opt/app /a",
		"ncu --set full -f -o out /opt/app":                        "/opt/app /a",
		"bash -l wrapper /opt/app":                                 "not followed",
	} {
		view := checker.Machine.View().AssumeText(source.NewFile("/home/u/run.sh", "export LD_LIBRARY_PATH=/a\n"+command))
		entry, _ := check.EntryFor(view, "/home/u/run.sh")
		pass, err := checker.Evaluate(view, entry)
		if err != nil {
			t.Fatal(err)
		}
		got := "not followed"
		if last := pass.Launches[len(pass.Launches)-1]; last.Name() == "app" && last.Status == launch.Found {
			value, _ := last.Env.Passed("LD_LIBRARY_PATH")
			got = last.Path + " " + value.String()
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", command, got, want)
		}
	}
}
