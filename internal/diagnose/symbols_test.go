package diagnose_test

import (
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"ldlens/internal/diagnose"
	"ldlens/internal/loader"
	"ldlens/internal/machine"
	"ldlens/internal/platform"
	"ldlens/internal/testenv"
)

func TestDemangle(t *testing.T) {
	for symbol, want := range map[string]string{
		"_ZN3geo4areaEd": "geo::area(double)", "__ZN3geo4areaEd": "geo::area(double)",
		"_ZN3geo4area17h0123456789abcdefE": "geo::area", "_RNvCs1234_3geo4area": "geo::area",
		"_g": "_g", "__errno": "__errno", "_Z": "_Z", "_Zebra": "_Zebra", "_Run": "_Run", "": "",
	} {
		if got := diagnose.Demangle(symbol); got != want {
			t.Errorf("%s: got %s, want %s", symbol, got, want)
		}
	}
}

func TestDemangleIsBounded(t *testing.T) {
	// Each parameter holds the one before it twice, so the name doubles 60 times.
	doubling := "_Z1f1PIiiE"
	for i := range 60 {
		previous := "S" + strings.ToUpper(strconv.FormatInt(int64(i), 36)) + "_"
		doubling += "S_I" + previous + previous + "E"
	}
	for _, symbol := range []string{doubling, "_Z1f" + strings.Repeat("P", 1000) + "i", "_Z1f" + strings.Repeat("P", 1<<20) + "i"} {
		if got := diagnose.Demangle(symbol); len(got) > 256 {
			t.Errorf("%.20s gives %d bytes", symbol, len(got))
		}
	}
}

// A project is a folder of binaries made by this machine's compiler.
type project struct {
	t      *testing.T
	folder string
}

func newProject(t *testing.T) project {
	t.Helper()
	folder, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	p := project{t, folder + "/a/b/c/d"} // deep, so that no other test's files are near
	if p.view().OS != platform.Linux {
		t.Skip("the linker flags are Linux's")
	}
	return p
}

func (p project) build(compiler, output, code, flags string) string {
	p.t.Helper()
	source := filepath.Join(p.folder, output+".c")
	testenv.WriteFile(p.t, source, code)
	testenv.Run(p.t, p.folder, compiler, append([]string{"-w", "-fPIC", "-o", output, source}, strings.Fields(flags)...)...)
	return filepath.Join(p.folder, output)
}

func (p project) view() *machine.View {
	p.t.Helper()
	m, err := machine.New(machine.Options{})
	if err != nil {
		p.t.Fatal(err)
	}
	return m.View()
}

func (p project) wantCause(program string, kind diagnose.Kind, words string) {
	p.t.Helper()
	causes := diagnose.Binary(p.view(), loader.Request{Program: program, Dir: "/"}).Causes
	if len(causes) != 1 || causes[0].Kind != kind || !strings.Contains(causes[0].Reason, words) {
		p.t.Errorf("want kind %d and %q, got %+v", kind, words, causes)
	}
}

func TestUnexportedSymbols(t *testing.T) {
	p := newProject(t)
	p.build("cc", "libgeo.so", "int area(void) { return 0; }", "-shared")
	app := p.build("cc", "app", "int area(void); int main(void) { return area(); }", "-L. -lgeo -Wl,-rpath,$ORIGIN")
	const hiddenBesideNearMatch = `__attribute__((visibility("hidden"))) int area(void) { return 0; } int _Z4areav(void) { return area(); }`
	p.build("cc", "libgeo.so", hiddenBesideNearMatch, "-shared")
	p.wantCause(app, diagnose.NotExported, "there but not exported")
	p.build("cc", "new/libgeo.so", "int area(void) { return 0; }", "-shared")
	p.wantCause(app, diagnose.BetterCopy, "/new would do")
}

func TestHostThatExportsNothing(t *testing.T) {
	p := newProject(t)
	request := loader.Request{Program: p.build("cc", "lib/plug.so", "int api(void); int run(void) { return api(); }", "-shared")}
	const code = "int api(void) { return 0; } int main(void) {}"
	for _, host := range []string{p.build("cc", "bin/app", code, ""), ""} {
		cause, found := diagnose.Unbound(p.view(), request, "api", host)
		if !found || cause.Kind != diagnose.NotExported || !strings.HasSuffix(cause.Reason, "bin/app defines but does not export; link it with -rdynamic") {
			t.Errorf("host %q: got %+v", host, cause)
		}
	}
	if cause, found := diagnose.Unbound(p.view(), request, "api", p.build("cc", "bin/app", code, "-rdynamic")); found {
		t.Errorf("got %+v", cause)
	}
}

func TestStringABIOfARealCompiler(t *testing.T) {
	p := newProject(t)
	const library = "#include <iosfwd>\nnamespace geo { int name(const std::string&) { return 0; } }"
	p.build("g++", "libgeo.so", library, "-shared")
	app := p.build("g++", "app", "#include <iosfwd>\nnamespace geo { int name(const std::string&); } std::string *s; int main() { return geo::name(*s); }",
		"-L. -lgeo -Wl,-rpath,$ORIGIN")
	p.build("g++", "libgeo.so", library, "-shared -D_GLIBCXX_USE_CXX11_ABI=0")
	p.wantCause(app, diagnose.NearSymbol, "it has geo::name(std::string const&), which uses the other C++ string ABI")
}
