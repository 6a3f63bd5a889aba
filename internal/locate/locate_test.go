package locate_test

import (
	"slices"
	"testing"

	"ldlens/internal/fixture"
	"ldlens/internal/locate"
	"ldlens/internal/machine"
)

func TestNoCopyIsTakenFromANeighbouringRepository(t *testing.T) {
	const repositories = `-- machine --
dir /home/u/src/kiln/.git
dir /home/u/src/kiln/parts/glaze/.git
dir /home/u/src/loom/.hg
dir /home/u/forge/.git
dir /home/u/.pyenv/.git
dir /opt/homebrew/.git
`
	const kiln, loose = "/home/u/src/kiln/parts", "/home/u/src/notes"
	for _, test := range []struct {
		from, named, copy string
		want              bool
	}{
		{kiln, "", "/home/u/src/kiln/tools", true},
		{kiln, "", "/home/u/src/kiln/parts/glaze/bin", true},
		{kiln + "/glaze", "", "/home/u/src/kiln/tools", true},
		{kiln, "", "/home/u/src/kiln-build/bin", true},
		{kiln, "", "/home/u/src/loom/bin", false},
		{kiln, "/home/u/src", "/home/u/src/loom/bin", false},
		{kiln, "/home/u/src/loom/sbin", "/home/u/src/loom/bin", true},
		{kiln, "", "/home/u/forge/bin", false},
		{kiln, "", "/home/u/sdk/bin", true},
		{kiln, "", "/home/u/.pyenv/bin", true},
		{kiln, "", "/opt/homebrew/bin", true},
		{loose, "", "/home/u/src/loom/bin", false},
		{loose, "", "/home/u/forge/bin", true},
		{"/home/u/src", "", "/home/u/src/loom/bin", true},
	} {
		_, options := fixture.Build(t, repositories+"exe "+test.copy+"/fire\ndir "+test.from+"\n")
		m, err := machine.New(options)
		if err != nil {
			t.Fatal(err)
		}
		query := locate.Query{Home: "/home/u", From: test.from + "/run.sh", Near: []string{test.from}}
		if test.named != "" {
			query.Near = append(query.Near, test.named)
		}
		if got := locate.Program(m.View(), "fire", query); slices.Contains(got, test.copy+"/fire") != test.want {
			t.Errorf("%+v: found %q", test, got)
		}
	}
}
