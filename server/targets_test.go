package server

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"ldlens/internal/testenv"
	"ldlens/internal/workspace"
)

const tooNew = "too-new-for-target"

// shipping starts a server in a project for three targets. Its library needs glibc 2.25 when it is linked from new.o.
func shipping(t testing.TB) (e *editor, link func(object string)) {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("the project is built against glibc")
	}
	root, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	testenv.WriteFile(t, root+"/ldlens.toml", `targets = ["centos@7", "ubuntu@20.04", "debian@12"]`)
	testenv.WriteFile(t, root+"/Makefile", "libseed.so: old.o\n\t$(CC) -shared -o libseed.so old.o\n")
	testenv.WriteFile(t, root+"/old.c", "int rand(void);\nint seed(void) { return rand(); }\n")
	testenv.WriteFile(t, root+"/new.c", "int getentropy(void *, unsigned long);\nint seed(void) { int n; getentropy(&n, 4); return n; }\n")
	testenv.Run(t, root, "cc", "-fPIC", "-c", "old.c", "new.c")
	link = func(object string) { testenv.Run(t, root, "cc", "-shared", "-o", "libseed.so", object+".o") }
	link("old")
	e = connect(t, workspace.Options{})
	e.root = root
	e.initialize("", nil)
	e.saw("ldlens/changed", "")
	return e, link
}

func TestEveryRebuildIsJudgedOnTheTargets(t *testing.T) {
	e, link := shipping(t)
	for range 2 {
		link("new")
		contains(t, e.expect("/Makefile", tooNew)[0].Message, "on CentOS 7: it needs GLIBC_2.25 (for getentropy)")
		link("old")
		e.expect("/Makefile")
	}
	link("new")
	e.expect("/Makefile", tooNew)
	var answer struct {
		Needs []struct{ Glibc string }
		Text  string
	}
	e.call("workspace/executeCommand", object{"command": "ldlens.needs", "arguments": []any{object{"uri": e.uri("/libseed.so")}}}, &answer)
	equal(t, answer.Needs[0].Glibc, "2.25")
	contains(t, answer.Text, "GLIBC_2.25 in libseed.so (for getentropy)")

	// The editor's setting takes the place of the file's.
	e.notify("workspace/didChangeConfiguration", object{"settings": object{"ldlens": object{"targets": []string{"debian@12"}}}})
	e.expect("/Makefile")
}

// BenchmarkLinkToTargets times the end of a link to its diagnostic coming or going, with three targets.
func BenchmarkLinkToTargets(b *testing.B) {
	e, link := shipping(b)
	var total, worst time.Duration
	for i := 0; b.Loop(); i++ {
		link([]string{"new", "old"}[i%2])
		e.expect("/Makefile", []string{tooNew}[i%2:]...)
		output, err := os.Stat(e.root + "/libseed.so")
		must(b, err)
		delay := time.Since(output.ModTime())
		total, worst = total+delay, max(worst, delay)
	}
	b.ReportMetric(float64(total)/float64(b.N), "ns/op")
	b.ReportMetric(worst.Seconds()*1000, "worst-ms")
}
