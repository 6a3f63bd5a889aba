package diagnose

import (
	"slices"
	"testing"
)

func TestWithPackageSharesNoEvidence(t *testing.T) {
	l := lastLoad(t, overlap{machine: "exe /srv/app needs=libx.so\n-- etc/os-release --\nID=debian", script: "./app"})
	plain := l.causes()[0]
	plain.Evidence = slices.Grow(plain.Evidence, 1)
	named := plain.WithPackage(l.view, l.Env, false)
	plain.note("another note")
	if got, want := named.Evidence[len(named.Evidence)-1].Message, "to find its package, run: apt-file search /libx.so"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
