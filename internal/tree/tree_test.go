package tree_test

import (
	"encoding/json"
	"strings"
	"testing"

	"ldlens/internal/diagnose"
	"ldlens/internal/env"
	"ldlens/internal/fixture"
	"ldlens/internal/loader"
	"ldlens/internal/machine"
	"ldlens/internal/tree"
)

func viewOf(t testing.TB, lines string) *machine.View {
	t.Helper()
	_, options := fixture.Build(t, "-- machine --\n"+lines)
	m, err := machine.New(options)
	if err != nil {
		t.Fatal(err)
	}
	return m.View()
}

func build(t testing.TB, v *machine.View, variables ...string) *tree.Tree {
	t.Helper()
	request := loader.Request{Program: "/p/app", Dir: "/", Env: env.FromList(variables)}
	return tree.Of(v, diagnose.Loaded(v, request, loader.Closure(v, request)))
}

func text(built *tree.Tree, style tree.Style) string { return string(built.Text(style)) }

const layered = `
exe /p/app needs=liba.so needs=libgone.so needs=libb.so runpath=$ORIGIN/lib
lib /x/liba.so arch=i386
lib /y/liba.so needs=libc.so.6 needs=libb.so:f
lib /p/lib/liba.so
lib /p/lib/libb.so
`

func TestText(t *testing.T) {
	built := build(t, viewOf(t, layered), "LD_LIBRARY_PATH=/x:/y")
	want := `/p/app  x86_64, glibc
├── liba.so => /y/liba.so [LD_LIBRARY_PATH]
│   ┊ tried /x/liba.so [LD_LIBRARY_PATH]: is i386, not x86_64
│   ┊ hides /p/lib/liba.so [runpath $ORIGIN/lib]
│   └── libc.so.6 => /usr/lib/x86_64-linux-gnu/libc.so.6 [default path]
├── libgone.so not found
│   ┊ tried /x/libgone.so [LD_LIBRARY_PATH]: does not exist
│   ┊ tried /y/libgone.so [LD_LIBRARY_PATH]: does not exist
│   ┊ tried /p/lib/libgone.so [runpath $ORIGIN/lib]: does not exist
│   ┊ tried /lib/x86_64-linux-gnu/libgone.so [default path]: does not exist
│   ┊ tried /usr/lib/x86_64-linux-gnu/libgone.so [default path]: does not exist
│   ┊ tried /lib/libgone.so [default path]: does not exist
│   ┊ tried /usr/lib/libgone.so [default path]: does not exist
└── libb.so => /p/lib/libb.so [runpath $ORIGIN/lib]
problem: app will fail: libgone.so is not found
`
	if got := text(built, tree.Style{}); got != want || !built.Fails() {
		t.Errorf("got:\n%s", got)
	}
	if got := text(built, tree.Style{All: true}); !strings.Contains(got, "│   └── libb.so (shown under another file)") {
		t.Errorf("got:\n%s", got)
	}
}

func order(t *testing.T, built *tree.Tree) string {
	t.Helper()
	data, _ := json.Marshal(built)
	var decoded struct{ Libraries []map[string]any }
	if err := json.Unmarshal(data, &decoded); err != nil {
		t.Fatal(err)
	}
	var names []string
	for _, library := range decoded.Libraries {
		name := library["name"].(string)
		if path, present := library["path"]; present && path == nil {
			name += "!"
		}
		names = append(names, name)
	}
	return strings.Join(names, " ")
}

func TestLoadOrder(t *testing.T) {
	if got := order(t, build(t, viewOf(t, layered), "LD_LIBRARY_PATH=/y")); got != "liba.so libgone.so! libb.so libc.so.6" {
		t.Error(got)
	}
	mac := build(t, viewOf(t, "macos 14.5 arm64\nexe /p/app needs=/a needs=/b weak=/w\nlib /a needs=/c\nlib /b needs=/e\nlib /c needs=/d\nlib /d\nlib /e"))
	if got := order(t, mac); got != "/a /b /w! /usr/lib/libSystem.B.dylib /c /d /e" || mac.Fails() {
		t.Error(got, mac.Fails())
	}
}

func TestSymbolsAreProblems(t *testing.T) {
	v := viewOf(t, "exe /p/app needs=liba.so:f,g,h,i\nlib /usr/lib/liba.so")
	got := text(tree.Of(v, diagnose.Binary(v, loader.Request{Program: "/p/app"})), tree.Style{})
	if !strings.HasSuffix(got, "problem: app will fail: no loaded library defines the symbols f, g, h and 1 more; it is not in /usr/lib/liba.so\n") {
		t.Error(got)
	}
}

func TestNamesStayText(t *testing.T) {
	got := text(build(t, viewOf(t, `exe /p/app needs="a\x1b]0;b\n"`)), tree.Style{Colour: true})
	if strings.Contains(got, "\x1b]") || !strings.Contains(got, "\x1b[1;31ma\\x1b]0;b\\n not found") {
		t.Errorf("%q", got)
	}
}

func BenchmarkUsrBin(b *testing.B) {
	for b.Loop() {
		m, _ := machine.New(machine.Options{})
		for _, name := range m.View().List("/usr/bin") {
			view, request := m.View(), loader.Request{Program: "/usr/bin/" + name.Name}
			if process := loader.Closure(view, request); process != nil {
				tree.Of(view, diagnose.Loaded(view, request, process)).Text(tree.Style{})
			}
		}
	}
}
