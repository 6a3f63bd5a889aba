package loader_test

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"ldlens/internal/fixture"
	"ldlens/internal/loader"
	"ldlens/internal/machine"
	"ldlens/internal/object"
	"ldlens/internal/testenv"
)

const (
	plainApp  = "exe /app needs=liba.so:f\n"
	twoCopies = "lib /a/liba.so defines=f\nlib /b/liba.so defines=f\n"
)

// These are the rules that the random layouts cannot reach: what is unknown, privileged, foreign or without a host.
func TestELFRules(t *testing.T) {
	play(t, "linux,musl", []scene{
		{name: "unknown entry first", machine: plainApp + twoCopies, env: "LD_LIBRARY_PATH=?:/a", want: "?liba.so"},
		{name: "partly known entry", machine: plainApp + twoCopies, env: "LD_LIBRARY_PATH=/b/?:/a", want: "?liba.so"},
		{name: "unknown entry after the winner", machine: plainApp + twoCopies, env: "LD_LIBRARY_PATH=/a:?", want: "/a/liba.so"},
		{name: "relative entry, folder unknown", machine: plainApp + twoCopies, env: "LD_LIBRARY_PATH=b:/a", want: "?liba.so"},
		{name: "relative entry, folder known", machine: plainApp + twoCopies, env: "LD_LIBRARY_PATH=b:/a", dir: "/", want: "/b/liba.so"},
		{name: "CMake's padding", machine: "exe /app needs=liba.so rpath=/x,,,\n" + twoCopies, env: "LD_LIBRARY_PATH=/a", want: "/a/liba.so"},
		{name: "Meson's padding", machine: "exe /app needs=liba.so rpath=XXXX,/a\n" + twoCopies, want: "/a/liba.so"},
		{name: "padding, folder known", systems: "linux", machine: "exe /app needs=liba.so rpath=/x,,,\n" + twoCopies, dir: "/b", env: "LD_LIBRARY_PATH=/a", want: "/b/liba.so"},
		{name: "relative program", machine: plainApp + twoCopies, program: "../app", dir: "/a", env: "LD_LIBRARY_PATH=.", want: "/a/liba.so"},
		{name: "a missing library may have the symbol", machine: "exe /app needs=liba.so undefined=g", want: "MissingLibrary(app liba.so)"},
		{name: "an unknown preload may have the symbol", machine: "exe /app undefined=g", env: "LD_PRELOAD=?"},
		{
			name: "an undecided library may load what a later one needs", systems: "linux",
			machine: "exe /app needs=liba.so needs=/b/libb.so runpath=rel\nlib /b/libb.so needs=libz.so", want: "/b/libb.so ?liba.so ?libz.so",
		},
		{
			name: "a preload inherits no run path", systems: "musl", machine: "exe /app rpath=/a\nlib /pre.so needs=liba.so\n" + twoCopies,
			env: "LD_PRELOAD=/pre.so", want: "/pre.so MissingLibrary(pre.so liba.so)",
		},
		{name: "lazy", systems: "linux", machine: "exe /app undefined=g,h", want: "MissingSymbol(app g h lazy)"},
		{name: "never lazy", systems: "musl", machine: "exe /app undefined=g", want: "MissingSymbol(app g)"},
		{
			name: "missing version", systems: "linux", machine: "exe /app needs=liba.so:f@V1,g@V2\nlib /usr/lib/liba.so defines=f@V1",
			want: "/usr/lib/liba.so MissingVersion(app liba.so V2 g)",
		},
		{
			name: "no versions at all", systems: "linux", machine: "exe /app needs=liba.so:f@V1,g@V2\nlib /usr/lib/liba.so defines=f,g",
			want: "/usr/lib/liba.so NoVersionInfo(app liba.so V1 f)",
		},

		{name: "setuid ignores the variable", machine: "exe /app needs=liba.so mode=4755\n" + twoCopies, env: "LD_LIBRARY_PATH=/a", want: "MissingLibrary(app liba.so)"},
		{name: "setuid ignores preloads", machine: "exe /app mode=2755", env: "LD_PRELOAD=/gone.so"},
		{name: "setuid ignores $ORIGIN", machine: "exe /app needs=liba.so mode=4755 runpath=$ORIGIN/a\n" + twoCopies, want: "MissingLibrary(app liba.so)"},
		{name: "setuid keeps absolute run paths", machine: "exe /app needs=liba.so mode=4755 runpath=/a\n" + twoCopies, want: "/a/liba.so"},
		{
			name: "setuid keeps $ORIGIN in a trusted folder", systems: "linux", program: "/usr/bin/app",
			machine: "exe /usr/bin/app needs=liba.so mode=4755 runpath=$ORIGIN/../lib/x\nlib /usr/lib/x/liba.so", want: "/usr/lib/x/liba.so",
		},

		{name: "missing interpreter", machine: "exe /app needs=liba.so interp=/nix/ld.so", want: "?liba.so MissingInterpreter(app)"},
		{name: "32-bit program with no loader", machine: "exe /app arch=i386", want: "MissingInterpreter(app)"},
		{name: "foreign processor", machine: "exe /app arch=arm64", want: "WrongProgram(app)"},
		{name: "foreign processor, installed", systems: "linux", machine: "exe /app arch=arm64\nlib /lib/ld-linux-aarch64.so.1 arch=arm64"},
		{name: "foreign system", machine: "exe /app format=macho", want: "WrongProgram(app)"},
		{name: "a Mach-O under a library's name", machine: plainApp + "lib /usr/lib/liba.so format=macho", want: "BadLibrary(app liba.so)"},
		{name: "library for FreeBSD", systems: "linux", machine: "plugin /app needs=libc.so.7", want: "?libc.so.7 WrongProgram(app)"},
		{name: "library for musl", systems: "linux", machine: "plugin /app needs=libc.musl-x86_64.so.1", want: "?libc.musl-x86_64.so.1 WrongProgram(app)"},

		{name: "a host supplies symbols", machine: "plugin /app undefined=PyErr_Occurred"},
		{name: "but not libraries", machine: "plugin /app needs=liba.so", want: "MissingLibrary(app liba.so)"},
		{
			name: "nor what a named library should have", systems: "linux", machine: "plugin /app needs=liba.so:g@V1\nlib /usr/lib/liba.so defines=f@V1",
			want: "/usr/lib/liba.so MissingSymbol(app liba.so V1 g lazy)",
		},
		{
			name: "lazy dlopen", systems: "linux", machine: "exe /app defines=f\nplugin /p.so undefined=f,g",
			plugins: []loader.Plugin{{Name: "/p.so", Lazy: true}}, want: "/p.so MissingSymbol(p.so g lazy)",
		},

		{name: "the cache", systems: "linux", machine: plainApp + twoCopies + "ldconfig /b/liba.so /a/liba.so", want: "/b/liba.so"},
		{name: "only its first entry", systems: "linux", machine: plainApp + twoCopies + "ldconfig /gone/liba.so /a/liba.so", want: "MissingLibrary(app liba.so)"},
		{name: "v3 is assumed under a root", systems: "linux", machine: plainApp + "lib /lib/glibc-hwcaps/x86-64-v3/liba.so defines=f", want: "/lib/glibc-hwcaps/x86-64-v3/liba.so"},
		{name: "v4 is not known", systems: "linux", machine: plainApp + "lib /lib/glibc-hwcaps/x86-64-v4/liba.so", want: "?liba.so"},
		{name: "$ORIGIN in a name", systems: "linux", machine: "exe /app needs=$ORIGIN/a/liba.so\n" + twoCopies, want: "/a/liba.so"},
		{name: "lib64 systems", systems: "linux", machine: plainApp + "remove /usr/lib/x86_64-linux-gnu\nlib /usr/lib64/libc.so.6\nlib /usr/lib64/liba.so defines=f", want: "/usr/lib64/liba.so"},
	})
}

func rewrite(t *testing.T, v *machine.View, path string, change func([]byte) []byte) {
	data, err := os.ReadFile(v.HostPath(path))
	must(t, err)
	must(t, os.WriteFile(v.HostPath(path), change(data), 0o755))
}

func TestTheInterpreterSaysWhereItLooksAndWhatItRefuses(t *testing.T) {
	const lines = "exe /app needs=liba.so\nlib /store/lib64/liba.so flags=execstack\nexe /host\nplugin /p.so flags=execstack"
	for version, want := range map[string]string{"40": "/p.so", "41": "/p.so RefusedImage(p.so)"} {
		v := build(t, "linux", lines)
		rewrite(t, v, glibcLoader, func(data []byte) []byte {
			return append(data, "stable release version 2."+version+".\n\x00/proc/\x00\x07/store/lib64/\x00/usr/lib64/\x00"...)
		})
		if got := outcome(loader.Load(v, loader.Request{Program: "/app"})); got != "/store/lib64/liba.so" {
			t.Errorf("2.%s at start: %s", version, got)
		}
		request := loader.Request{Program: "/host", Plugins: []loader.Plugin{{Name: "/p.so"}}}
		if got := outcome(loader.Load(v, request)); got != want {
			t.Errorf("2.%s in dlopen: %s", version, got)
		}
		request.Env = environment("GLIBC_TUNABLES=glibc.rtld.execstack=2")
		if got := outcome(loader.Load(v, request)); got != "/p.so" {
			t.Errorf("2.%s with the tunable: %s", version, got)
		}
	}
}

func TestHalfWrittenLibrariesNeverLackSymbols(t *testing.T) {
	for system, name := range map[string]string{"linux": "/a/liba.so", "macos 14.5 arm64": "/a/liba.dylib", "macos 14.5": "/a/liba.dylib"} {
		v := build(t, system, "exe /app needs="+name+":first,last\nlib "+name+" defines=first,middle,last")
		whole, err := os.ReadFile(v.HostPath(name))
		must(t, err)
		for written := range whole {
			if whole[written] == 0 {
				continue
			}
			for _, data := range [][]byte{whole[:written], append(bytes.Clone(whole[:written]), make([]byte, len(whole)-written)...)} {
				must(t, os.WriteFile(v.HostPath(name), data, 0o755))
				process := loader.Load(view(t, v.Options), loader.Request{Program: "/app"})
				if slices.ContainsFunc(process.Faults, func(f *loader.Fault) bool { return f.Kind != loader.BadLibrary && f.Kind != loader.MissingLibrary }) {
					t.Errorf("%s with %d bytes written of %d: %s", system, written, len(data), faults(process))
				}
			}
		}
	}
}

func TestSearchesPastTheLimitAreUndecided(t *testing.T) {
	const needs, entries = 300, loader.MaxPlaces / 250
	v := build(t, "linux", "exe /app"+strings.Repeat(" needs=liba.so", needs)+" runpath=/gone"+strings.Repeat(",/gone", entries))
	process := loader.Closure(v, loader.Request{Program: "/app"})
	if len(process.Faults) < 200 || process.Undecided < 50 || process.Undecided+len(process.Faults) != needs {
		t.Errorf("%d are missing and %d undecided", len(process.Faults), process.Undecided)
	}
}

func TestWhatCannotBeReadIsUndecided(t *testing.T) {
	if os.Getuid() == 0 {
		t.Skip("root can read everything")
	}
	for _, closed := range []string{"/a", "/a/liba.so"} {
		v := build(t, "linux", plainApp+twoCopies)
		must(t, os.Chmod(v.HostPath(closed), 0))
		got := outcome(loader.Load(v, loader.Request{Program: "/app", Env: environment("LD_LIBRARY_PATH=/a:/b")}))
		if must(t, os.Chmod(v.HostPath(closed), 0o755)); got != "?liba.so" {
			t.Errorf("with %s closed: %s", closed, got)
		}
	}
}

func TestFileCapabilitiesRestrict(t *testing.T) {
	const netRaw = "\x01\x00\x00\x02\x00\x20\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00"
	v := build(t, "linux", plainApp+twoCopies)
	if err := unix.Setxattr(v.HostPath("/app"), "security.capability", []byte(netRaw), 0); err != nil {
		t.Skip("capabilities cannot be set here: ", err)
	}
	process := loader.Load(v, loader.Request{Program: "/app", Env: environment("LD_LIBRARY_PATH=/a")})
	if process.Restricted != loader.Capabilities || outcome(process) != "MissingLibrary(app liba.so)" {
		t.Errorf("%q: %s", process.Restricted, outcome(process))
	}
}

func TestALoaderStartedByHandMayIgnoreItsCache(t *testing.T) {
	v := build(t, "linux", plainApp+twoCopies+"ldconfig /b/liba.so")
	for noCache, want := range map[bool]string{false: "/b/liba.so", true: "MissingLibrary(app liba.so)"} {
		if got := outcome(loader.Load(v, loader.Request{Program: "/app", NoCache: noCache})); got != want {
			t.Errorf("with NoCache %v: %s", noCache, got)
		}
	}
}

func TestConfiguration(t *testing.T) {
	_, options := fixture.Build(t, `
-- machine --
exe /app
lib /hook.so
-- etc/ld.so.preload --
# /not.so
/hook.so	/gone.so
-- etc/ld.so.conf --
include ld.so.conf.d/*.conf /etc/ld.so.conf
/opt/last/ # a comment
-- etc/ld.so.conf.d/a.conf --
/usr/local/lib
/opt/my lib
`)
	v := view(t, options)
	if got, want := loader.ConfiguredFolders(v), []string{"/usr/local/lib", "/opt/my lib", "/opt/last"}; !slices.Equal(got, want) {
		t.Errorf("folders are %q", got)
	}
	if got := outcome(loader.Load(v, loader.Request{Program: "/app"})); got != "/hook.so MissingLibrary(app gone.so)" {
		t.Error(got)
	}
}

func TestSearchListsEveryPlace(t *testing.T) {
	v := build(t, "linux", "exe /app needs=liba.so runpath=/b\nlib /32/liba.so arch=i386\n"+twoCopies)
	process := loader.Closure(v, loader.Request{Program: "/app", Env: environment("LD_LIBRARY_PATH=/gone;/32:/a:?")})
	steps := process.Search(v, process.Images[0].Needs[0])
	variable := func(index int, path string, verdict loader.Verdict, why string) loader.Step {
		return loader.Step{Path: path, Source: loader.Variable, Variable: "LD_LIBRARY_PATH", Index: index, Verdict: verdict, Why: why}
	}
	want := []loader.Step{
		variable(0, "/gone/liba.so", loader.Absent, ""),
		variable(0, "/32/liba.so", loader.WrongArch, "is i386, not x86_64"),
		variable(1, "/a/liba.so", loader.Usable, ""),
		variable(2, "", loader.NotKnown, "is not known"),
		{Path: "/b/liba.so", Source: loader.Runpath, Owner: process.Images[0], Entry: "/b", Verdict: loader.Usable},
		{Path: "/lib/x86_64-linux-gnu/liba.so", Source: loader.Default},
	}
	for i := range want {
		if steps[i].File = nil; steps[i] != want[i] {
			t.Errorf("step %d is %+v, want %+v", i, steps[i], want[i])
		}
	}
}

func TestLaunchesAreSharedUntilAFileChanges(t *testing.T) {
	v := build(t, "linux", plainApp+twoCopies)
	load := func(v *machine.View, dir, path string) *loader.Process {
		return loader.Load(v, loader.Request{Program: "/app", Dir: dir, Env: environment("OTHER=" + dir + " LD_LIBRARY_PATH=" + path)})
	}
	if first := load(v, "/a", "/a:."); load(v, "/b", "/a:.") != first {
		t.Error("a launch that does not depend on its folder was loaded twice")
	}
	if a, b := outcome(load(v, "/a", ".")), outcome(load(v, "/b", ".")); a != "/a/liba.so" || b != "/b/liba.so" {
		t.Errorf("from /a: %s; from /b: %s", a, b)
	}
	fixture.Write(t, v.Options, "lib /a/liba.so defines=renamed")
	v.Refresh("/a")
	if got := outcome(load(v.View(), "/", "/a:.")); !v.Stale() || got != "/a/liba.so MissingSymbol(app f lazy)" {
		t.Errorf("after a rebuild: stale %t, %s", v.Stale(), got)
	}
}

func TestAssumedPatchesChangeOnlyTheirOwnView(t *testing.T) {
	for system, patch := range map[string]object.Patch{
		"linux":            {Path: "/app", AddRpaths: []string{"$ORIGIN/a"}, ChangeNeeds: map[string]string{"old.so": "liba.so"}},
		"macos 14.5 arm64": {Path: "/app", AddRpaths: []string{"@loader_path/a"}, ChangeNeeds: map[string]string{"old.so": "@rpath/liba.so"}},
	} {
		v, request := build(t, system, "exe /app needs=old.so:f sign=stale\n"+twoCopies), loader.Request{Program: "/app", Dir: "/"}
		if got := outcome(loader.Load(object.Assume(v, patch), request)); got != "/a/liba.so" {
			t.Errorf("%s, patched: %s", system, got)
		}
		if got := outcome(loader.Load(v, request)); !strings.HasPrefix(got, "MissingLibrary(app old.so)") {
			t.Errorf("%s, as it is: %s", system, got)
		}
	}
}

// Real linkers make what package fixture does not: copied data, weak and unused imports, hidden versions, and linker flags.
func TestRealLinkerOutput(t *testing.T) {
	needLinux(t)
	const app = "gcc main.c -o app -L. -la -Wl,-rpath,$ORIGIN"
	for name, c := range map[string]struct{ old, now, main, build, want string }{
		"copied data":  {old: "int n;", main: "extern int n; int main() { return n; }", build: app, want: "MissingSymbol(app n)"},
		"address":      {old: "void f() {}", main: "void f(); void (*p)() = f; int main() {}", build: app, want: "MissingSymbol(app f)"},
		"call":         {old: "void f() {}", main: "void f(); int main(int n) { if (n > 9) f(); }", build: app + " -Wl,-z,lazy", want: "MissingSymbol(app f lazy)"},
		"weak":         {old: "void f() {}", main: "void f() __attribute__((weak)); int main() { if (f) f(); }", build: app},
		"unused":       {old: "void f() {}", main: "int main() {}", build: app + " -Wl,-u,f,--no-as-needed"},
		"System V":     {old: "void f() {}", now: "void f() {}", main: "void f(); int main() { f(); }", build: app + " -Wl,--hash-style=sysv"},
		"nodefaultlib": {main: "int main() {}", build: app + " -Wl,-z,nodefaultlib", want: "MissingLibrary(app libc.so.6)"},
		"hidden version": {
			old: "void f() {}", now: `void g() {} __asm__(".symver g,f@V2");`, main: "void f(); int main() { f(); }",
			build: app + " -Wl,-z,now", want: "MissingSymbol(app f)",
		},
	} {
		t.Run(name, func(t *testing.T) {
			folder := t.TempDir()
			for file, text := range map[string]string{"old.c": c.old, "now.c": c.now, "main.c": c.main, "map": "V1 { none; }; V2 { g; };"} {
				testenv.WriteFile(t, folder+"/"+file, text+"\n")
			}
			for _, line := range []string{"gcc -shared -fPIC old.c -o liba.so", c.build, "gcc -shared -fPIC now.c -o liba.so -Wl,--version-script=map"} {
				testenv.Run(t, folder, "gcc", append(strings.Fields(line)[1:], "-w")...)
			}
			process := loader.Load(hostView(t), loader.Request{Program: folder + "/app"})
			if got := strings.Join(faults(process), " "); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
			if _, complaint, started := (oracle{}).launch(t, &layout{launched: folder + "/app", work: folder}, ""); started == slices.ContainsFunc(process.Faults, stopsLaunch) {
				t.Errorf("glibc disagrees: %q", complaint)
			}
		})
	}
}
