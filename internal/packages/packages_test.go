package packages_test

import (
	"bytes"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pierrec/lz4/v4"

	"ldlens/analyzers/libraries"
	"ldlens/internal/analysis/analysistest"
	"ldlens/internal/machine"
	"ldlens/internal/packages"
	"ldlens/internal/platform"
	"ldlens/internal/testenv"
)

func TestFiles(t *testing.T) { analysistest.Files(t, libraries.Analyzer) }

func TestPackedList(t *testing.T) {
	var packed bytes.Buffer
	writer := lz4.NewWriter(&packed)
	if _, err := writer.Write([]byte("Package: libglow2\nVersion: 1\n\nPackage: libdim1\n")); err != nil || writer.Close() != nil {
		t.Fatal(err)
	}
	root := t.TempDir()
	list := filepath.Join(root, "var/lib/apt/lists/mirror_dists_stable_main_binary-amd64_Packages.lz4")
	for want, text := range map[string]string{"sudo apt install libglow2": packed.String(), "": packed.String()[:9]} {
		testenv.WriteFile(t, list, text)
		m, err := machine.New(machine.Options{Root: root, OS: platform.Linux, Arch: platform.AMD64})
		if err != nil {
			t.Fatal(err)
		}
		if got := packages.For(m.View(), packages.Query{Library: "libglow.so.2"}).Command; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestLongList(t *testing.T) {
	filler := strings.Repeat("Version: 1\nDescription: nothing of note\n", 10000)
	root := t.TempDir()
	testenv.WriteFile(t, filepath.Join(root, "var/lib/apt/lists/mirror_dists_stable_main_binary-amd64_Packages"),
		filler+"Package: first\n"+filler+"Provides: libdim1 (= 1), libglow2\n\nPackage: second\nProvides: libdim1\n\n"+filler+"Package: libglow2")
	m, err := machine.New(machine.Options{Root: root, OS: platform.Linux, Arch: platform.AMD64})
	if err != nil {
		t.Fatal(err)
	}
	for library, want := range map[string]string{"libglow.so.2": "sudo apt install libglow2", "libdim.so.1": "sudo apt install first", "libglow.so.3": ""} {
		if got := packages.For(m.View(), packages.Query{Library: library}).Command; got != want {
			t.Errorf("%s: got %q, want %q", library, got, want)
		}
	}
}
