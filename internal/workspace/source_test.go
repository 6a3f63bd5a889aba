package workspace

import (
	"testing"

	"ldlens/internal/fixture"
)

func TestAWholeWorkspaceIsCheckedFromMemory(t *testing.T) {
	source, target := fixture.InMemory(t, `
-- machine --
lib /p/lib/libtide.so.1.2 defines=ebb
link /p/lib/libtide.so.1 libtide.so.1.2
exe /p/bin/gauge needs=libtide.so.1:flood
exe /p/deep/er/alone needs=libgone.so
-- p/ldlens.toml --
exclude = ['old']
severity.missing-symbol = 'warning'
-- p/old/env.sh --
export PATH = /opt
-- p/env.sh --
export LD_LIBRARY_PATH=/p/lib
-- p/run.sh --
. /p/env.sh
/p/bin/gauge
`)
	report := checkPaths(t, Options{Root: target.Root, Source: source}, "/memory!/p", "/memory!/p/run.sh")
	expect(t, entriesOf(report), "/p/bin/gauge", "/p/deep/er/alone", "/p/env.sh", "/p/ldlens.toml", "/p/lib/libtide.so.1.2", "/p/run.sh")
	expect(t, problemsOf(report), "/memory!/p/deep/er/alone:0 error missing-library", "/memory!/p/run.sh:2 warning missing-symbol")
	for _, result := range report.Targets[0].Results {
		if named := result.Path == "/p/run.sh"; result.Entry.Named != named {
			t.Errorf("%s: Named is %v", result.Path, result.Entry.Named)
		}
	}
	if m := report.Targets[0].Machine; m.OnDisk("/p/run.sh") || len(m.Folders()) > 0 {
		t.Errorf("files in memory are taken to be on disk, and %q would be watched", m.Folders())
	}
}
