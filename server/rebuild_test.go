package server

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
	"time"

	"ldlens/internal/testenv"
	"ldlens/internal/workspace"
)

// Each of these replaces its output in another way.
var linkers = map[string]string{"bfd": "ld.bfd", "gold": "ld.gold", "lld": "ld.lld-19"}

// linked starts a server on this computer, in a project whose program needs area from a library that cc links.
func linked(t testing.TB, linker string) (e *editor, link func(function string)) {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("the project is built with the options of Linux's linkers")
	}
	program, err := filepath.EvalSymlinks(testenv.Tool(t, linkers[linker]))
	must(t, err)
	root, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	// The table makes the output large enough for the linker to be seen at work.
	testenv.WriteFile(t, root+"/area.c", "char table[8 << 20] = {1};\nint area(void) { return 0; }\n")
	testenv.WriteFile(t, root+"/other.c", "char table[8 << 20] = {1};\nint other(void) { return 0; }\n")
	testenv.WriteFile(t, root+"/app.c", "int area(void);\nint main(void) { return area(); }\n")
	testenv.WriteFile(t, root+"/run.sh", "export LD_LIBRARY_PATH=$PWD/build\n./app\n")
	testenv.Run(t, root, "cc", "-fPIC", "-c", "area.c", "other.c")
	link = func(function string) {
		must(t, os.MkdirAll(root+"/build", 0o755))
		testenv.Run(t, root, "cc", "-B", filepath.Dir(program), "-fuse-ld="+linker, "-shared", "-o", "build/libgeo.so", function+".o")
	}
	link("area")
	testenv.Run(t, root, "cc", "-o", "app", "app.c", "-Lbuild", "-lgeo")
	e = connect(t, workspace.Options{})
	e.root = root
	e.initialize("", nil)
	e.saw("ldlens/changed", "")
	return e, link
}

func (e *editor) shownRules() (rules []string) {
	for _, p := range e.shown {
		for _, d := range p.Diagnostics {
			rules = append(rules, d.Code)
		}
	}
	return rules
}

func TestRebuildUnderARunningServer(t *testing.T) {
	for linker := range linkers {
		t.Run(linker, func(t *testing.T) {
			t.Parallel()
			e, link := linked(t, linker)
			// The server waits only half a second for a file that has gone, and a loaded computer may take longer to link.
			wasSlow := false
			// relink links the same code again and then other code. It fails on any diagnostics but those of the latter.
			relink := func(same, other string, rules ...string) {
				t.Helper()
				for _, function := range []string{same, other} {
					began := time.Now()
					link(function)
					wasSlow = wasSlow || time.Since(began) >= 500*time.Millisecond
				}
				e.until(fmt.Sprint(rules), func(m message) bool {
					isNews := m.Method == "textDocument/publishDiagnostics"
					return isNews && (!wasSlow || slices.Equal(e.shownRules(), rules))
				})
				equal(t, e.shownRules(), rules)
			}
			for range 3 {
				relink("area", "other", "missing-symbol")
				relink("other", "area")
			}
			must(t, os.RemoveAll(e.root+"/build"))
			e.until("a problem", func(message) bool { return len(e.shown[e.uri("/run.sh")].Diagnostics) > 0 })
			link("other")
			contains(t, e.expect("/run.sh", "missing-symbol")[0].Message, "area", "the last build of libgeo.so dropped")
			link("area")
			e.expect("/run.sh")
		})
	}
}

// BenchmarkLinkToDiagnostic times the end of a link to its diagnostic coming or going.
func BenchmarkLinkToDiagnostic(b *testing.B) {
	for linker := range linkers {
		b.Run(linker, func(b *testing.B) {
			e, link := linked(b, linker)
			var total, worst time.Duration
			for i := 0; b.Loop(); i++ {
				link([]string{"other", "area"}[i%2])
				e.expect("/run.sh", []string{"missing-symbol"}[i%2:]...)
				// The link ended no earlier than its last write, and the compiler's exit comes later still.
				output, err := os.Stat(e.root + "/build/libgeo.so")
				must(b, err)
				delay := time.Since(output.ModTime())
				total, worst = total+delay, max(worst, delay)
			}
			b.ReportMetric(float64(total)/float64(b.N), "ns/op")
			b.ReportMetric(worst.Seconds()*1000, "worst-ms")
		})
	}
}
