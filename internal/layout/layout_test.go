package layout_test

import (
	"testing"

	"ldlens/internal/fixture"
	"ldlens/internal/layout"
	"ldlens/internal/machine"
	"ldlens/internal/platform"
)

func TestNamesAreMatchedWhole(t *testing.T) {
	for name, want := range map[string]platform.Arch{
		"/srv/pharma/bin": "", "/home/armin/bin": "", "/p/x86_64-linux-gnu": platform.AMD64, "/p/bin/Linux_x86": platform.I386,
		"/p/x64/out/linux-arm64": platform.ARM64, "/p/armv7l": "arm", "/p/v1386": "",
	} {
		if got := layout.Processor(name); got != want {
			t.Errorf("%s names the processor %q, want %q", name, got, want)
		}
	}
	for name, want := range map[string]string{"/p/builders/lib": "", "/p/rebuild": "", "/p/build-arm/x/build": "/p/build-arm", "build/lib": "build"} {
		if got := layout.Build.Root(name); got != want {
			t.Errorf("%s is in the build folder %q, want %q", name, got, want)
		}
	}
}

func TestRootsOfInstallationsAndRepositories(t *testing.T) {
	_, options := fixture.Build(t, `-- machine --
dir /home/u/.git
dir /home/u/kiln/.hg
dir /home/u/forge/conda-meta
-- home/u/kiln/glaze/.git --
-- home/u/kiln/py/pyvenv.cfg --
-- home/u/kiln/glaze/pyvenv.cfg --
`)
	m, err := machine.New(options)
	if err != nil {
		t.Fatal(err)
	}
	const kiln = "/home/u/kiln"
	for name, want := range map[string][3]string{
		kiln + "/venv/run.sh":                       {"", kiln, kiln},
		kiln + "/py/lib/site-packages/a.so":         {kiln + "/py", kiln, kiln},
		kiln + "/web/node_modules/a/node_modules/b": {kiln + "/web/node_modules", kiln, kiln},
		kiln + "/glaze/run.sh":                      {"", kiln + "/glaze", kiln},
		"/home/u/forge/envs/a/bin/x":                {"/home/u/forge"},
		"/home/u/go/pkg/mod/a/run.sh":               {"/home/u/go/pkg/mod"},
		"/home/u/cargo/pkg/mod/run.sh":              {},
	} {
		view := m.View()
		if got := [3]string{layout.Installed(view, name), layout.Repository(view, name), layout.OuterRepository(view, name)}; got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}
