package loader_test

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"ldlens/internal/env"
	"ldlens/internal/fixture"
	"ldlens/internal/loader"
	"ldlens/internal/machine"
	"ldlens/internal/platform"
	"ldlens/internal/testenv"
)

var layouts = flag.Uint64("layouts", 200, "how many random layouts each real loader is tried on")

func needLinux(t testing.TB) {
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
		t.Skip("the real loaders are compared on x86-64 Linux")
	}
}

// An oracle is a real loader, with a program that says what it loaded.
type oracle struct {
	probe  string
	rooted bool // in a root of its own, so that the cache and the default folders can be laid out too
	system []string
}

func TestRandomLayoutsLoadAsInTheRealLoader(t *testing.T) {
	needLinux(t)
	for name, compiler := range map[string]string{"glibc": "gcc", "musl": "musl-gcc"} {
		for _, rooted := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s/rooted=%t", name, rooted), func(t *testing.T) {
				t.Parallel()
				o, count := newOracle(t, compiler, rooted), *layouts
				if rooted {
					count /= 2
				}
				started := uint64(0)
				for seed := range count {
					if o.compare(t, seed) {
						started++
					}
				}
				t.Logf("%d of %d launches start", started, count)
				if started < count/5 || started > count*9/10 {
					t.Errorf("that is too one-sided to test much")
				}
			})
		}
	}
}

func newOracle(t *testing.T, compiler string, rooted bool) oracle {
	o := oracle{probe: filepath.Join(t.TempDir(), "probe"), rooted: rooted}
	testenv.Run(t, ".", compiler, "testdata/probe.c", "-o", o.probe)
	for _, image := range loader.Closure(hostView(t), loader.Request{Program: o.probe}).Images[1:] {
		o.system = append(o.system, image.Path)
	}
	return o
}

func hostView(t testing.TB) *machine.View { return view(t, machine.Options{}) }

func view(t testing.TB, options machine.Options) *machine.View {
	m, err := machine.New(options)
	must(t, err)
	return m.View()
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func copyFile(t testing.TB, from, to string) {
	data, err := os.ReadFile(from)
	must(t, err)
	must(t, os.MkdirAll(filepath.Dir(to), 0o755))
	must(t, os.WriteFile(to, data, 0o755))
}

func (o oracle) install(t *testing.T, seed uint64, folder string) (*layout, machine.Options) {
	options, l := machine.Options{OS: platform.Linux, Arch: platform.AMD64}, newLayout(seed, folder)
	if o.rooted {
		options.Root, l = folder, newLayout(seed+1e6, "/opt", "/usr/lib", "/usr/local/lib", "/srv")
	}
	fixture.Write(t, options, l.lines...)
	for path, text := range l.texts {
		testenv.WriteFile(t, options.Root+path, text)
	}
	program := options.Root + l.top + "/bin/app"
	arguments := []string{"--output", program, o.probe}
	for _, need := range l.needs {
		arguments = append([]string{"--add-needed", need}, arguments...)
	}
	testenv.Run(t, folder, "patchelf", arguments...)
	if l.runPath != nil {
		testenv.Run(t, folder, "patchelf", append(l.runPath, program)...)
	}
	if o.rooted {
		for _, path := range o.system {
			copyFile(t, path, folder+path)
		}
		testenv.WriteFile(t, folder+"/etc/ld.so.conf", l.any("/srv\n/usr/local/lib\n", "/usr/local/lib\n"))
		if l.oneIn(2) {
			testenv.WriteFile(t, folder+"/etc/ld-musl-x86_64.path", "/srv\n/usr/lib:/opt/a\n")
		}
		if !l.oneIn(6) {
			testenv.Run(t, folder, "/sbin/ldconfig", "-X", "-r", folder)
		}
		fixture.Write(t, options, "remove /usr/local/lib/"+libraryName(l.IntN(libraryCount))) // leaves the cache stale
	}
	return l, options
}

func (o oracle) launch(t *testing.T, l *layout, root string) (loaded []string, complaint string, started bool) {
	words := []string{l.launched}
	for _, plugin := range l.plugins {
		words = append(words, map[bool]string{true: "G", false: "L"}[plugin.Global]+plugin.Name)
	}
	command := exec.CommandContext(t.Context(), words[0], words[1:]...)
	command.Dir, command.Env = l.work, append([]string{}, l.env...)
	if o.rooted {
		sandbox := []string{"--unshare-all", "--bind", root, "/", "--proc", "/proc", "--chdir", command.Dir, "--clearenv"}
		for _, pair := range l.env {
			name, value, _ := strings.Cut(pair, "=")
			sandbox = append(sandbox, "--setenv", name, value)
		}
		command = exec.CommandContext(t.Context(), testenv.Tool(t, "bwrap"), append(sandbox, words...)...)
	}
	var stderr bytes.Buffer
	command.Stderr = &stderr
	output, err := command.Output()
	if exit := new(exec.ExitError); err != nil && !errors.As(err, &exit) {
		t.Fatal(err)
	}
	return strings.Fields(string(output)), stderr.String(), err == nil
}

// stopsLaunch reports whether a fault keeps the program from reaching the end of main, given that it calls nothing.
func stopsLaunch(fault *loader.Fault) bool {
	skipped := fault.Need != nil && fault.Need.Role == loader.Preloaded && fault.Need.Outcome == loader.Missing
	return !skipped && !fault.Lazy && fault.Kind != loader.NoVersionInfo
}

func (o oracle) compare(t *testing.T, seed uint64) (started bool) {
	folder, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	defer os.RemoveAll(folder)
	l, options := o.install(t, seed, folder)
	want, complaint, started := o.launch(t, l, options.Root)

	v := view(t, options)
	process := loader.Load(v, loader.Request{Program: l.launched, Dir: l.work, Env: env.FromList(l.env), Plugins: l.plugins})
	var got []string
	for _, image := range process.Images[1:] {
		got = append(got, image.File.Path)
		checkSearchAgrees(t, v, process, image.LoadedBy)
	}
	blamed := slices.ContainsFunc(process.Faults, func(fault *loader.Fault) bool {
		return stopsLaunch(fault) && (fault.Need != nil && strings.Contains(complaint, filepath.Base(fault.Need.Name)) ||
			fault.Kind == loader.MissingVersion && strings.Contains(complaint, fault.Version+"' not found") ||
			slices.ContainsFunc(fault.Symbols, func(name string) bool { return strings.Contains(complaint, name) }))
	})
	switch fails := slices.ContainsFunc(process.Faults, stopsLaunch); {
	case fails == started, started && !slices.Equal(got, want), process.Undecided > 0, !started && !blamed:
		report := fmt.Sprintf("%s\nthe loader says %q and loads %v\nthe model says %s and loads %v", l, complaint, want, faults(process), got)
		t.Fatalf("seed %d:\n%s", seed, strings.ReplaceAll(report, folder, ""))
	}
	return started
}

// checkSearchAgrees checks that the listed search has the winner as its first usable place.
func checkSearchAgrees(t testing.TB, v *machine.View, process *loader.Process, need *loader.Need) {
	t.Helper()
	steps := process.Search(v, need)
	first := slices.IndexFunc(steps, func(step loader.Step) bool { return step.Verdict == loader.Usable })
	if first < 0 || steps[first] != need.Winner {
		t.Errorf("%s was found at %+v, but its search is %+v", need.Name, need.Winner, steps)
	}
}
