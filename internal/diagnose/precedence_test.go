package diagnose

import (
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"ldlens/internal/analysis/analysistest"
	"ldlens/internal/check"
)

// An overlap is a launch for which several rows of a table hold.
type overlap struct {
	rows            string // those that hold, in order
	machine, script string
}

const (
	mac     = "macos 12.6 arm64\n"
	python3 = "exe /usr/bin/python3\n"
	copyX   = "lib /opt/x/lib/libx.so\n"
	app     = "exe /srv/app needs=libx.so"
	cached  = "\n-- etc/ld.so.conf --\n/opt/x/lib"
)

var missOverlaps = []overlap{
	{"droppedVariable foreignVariable notSearched absent", copyX + app + " mode=4755",
		"LD_LIBRARY_PATH=/opt/x/lib DYLD_LIBRARY_PATH=/opt/x/lib ./app"},
	{"foreignVariable wrongListedFile notSearched absent", copyX + "exe /srv/app",
		"DYLD_LIBRARY_PATH=/opt/x/lib LD_PRELOAD=libx.so ./app"},
	{"wrongListedFile unusableFile absent", "lib /opt/32/libx.so arch=i386\nexe /srv/app",
		"LD_PRELOAD=/opt/32/libx.so ./app"},
	{"unusableFile replacedVariable notSearched absent", copyX + "lib /opt/32/libx.so arch=i386\n" + app,
		"export LD_LIBRARY_PATH=/opt/x/lib\nLD_LIBRARY_PATH=/opt/32\n./app"},
	{"unusableFile lateSetting wrongArgument notSearched absent", python3 + "lib /srv/libx.so\nlib /opt/32/libx.so arch=i386\n-- srv/open.py --\n" +
		"import ctypes, sys\nsys.path.append('/srv')\nctypes.CDLL('libx.so')", "LD_LIBRARY_PATH=/opt/32 python3 open.py"},
	{"wrongArgument replacedVariable wrongName notSearched absent", python3 + copyX + "-- srv/open.py --\nimport ctypes\nctypes.CDLL('./libx.so')",
		"export LD_LIBRARY_PATH=/opt/x/lib\nLD_LIBRARY_PATH=/opt\npython3 open.py"},
	{"replacedVariable replacedDefaults wrongEntry wrongName notSearched absent", mac + "exe /srv/app needs=@rpath/libx.dylib\nlib /usr/local/lib/libx.dylib",
		"export DYLD_FALLBACK_LIBRARY_PATH=/usr/local/lib\nDYLD_FALLBACK_LIBRARY_PATH=lib\n./app"},
	{"wrongEntry brokenRpath staleCache notSearched absent", copyX + app + " runpath=RIGIN/../opt/x/lib" + cached,
		"LD_LIBRARY_PATH=/opt/x/lib64 ./app"},
	{"staleCache uninheritedRpath notSearched absent", copyX + "lib /opt/x/lib/liby.so needs=libx.so\nexe /srv/app needs=liby.so runpath=/opt/x/lib" + cached,
		"./app"},
}

var lackOverlaps = []overlap{
	{"hiddenCopy betterCopy nearSymbol absentSymbol", "exe /srv/app needs=libx.so:_Z1fi runpath=/opt/a/lib,/opt/b/lib\nlib /opt/a/lib/libx.so defines=_Z1fl\nlib /opt/b/lib/libx.so defines=_Z1fi",
		"./app"},
}

func lastLoad(t *testing.T, o overlap) *load {
	t.Helper()
	checker := analysistest.NewChecker(t, "-- srv/run.sh --\n"+o.script+"\n-- machine --\n"+o.machine+"\n")
	view := checker.Machine.View()
	entry, _ := check.EntryFor(view, "/srv/run.sh")
	pass, err := checker.Evaluate(view, entry)
	if err != nil {
		t.Fatal(err)
	}
	return newDiagnoser(pass).load(pass.Launches[len(pass.Launches)-1])
}

func rowName(row any) string {
	name := runtime.FuncForPC(reflect.ValueOf(row).Pointer()).Name()
	return name[strings.LastIndex(name, ".")+1:]
}

// checkOrder fails if any two rows of a table change places, as that puts some pair of neighbours
// in the other order. Each such pair must be in an overlap, or be listed as apart.
func checkOrder[T any](t *testing.T, table []func(T) (Cause, bool), overlaps []overlap, factsOf func(*load) T, apart ...string) {
	t.Helper()
	for _, o := range overlaps {
		facts := factsOf(lastLoad(t, o))
		var holding []string
		for _, row := range table {
			if _, holds := row(facts); holds {
				holding = append(holding, rowName(row))
			}
		}
		if got := strings.Join(holding, " "); got != o.rows {
			t.Errorf("%s:\n got %s\nwant %s", o.script, got, o.rows)
		}
	}
	for i := range len(table) - 1 {
		pair := rowName(table[i]) + " " + rowName(table[i+1])
		if !slices.Contains(apart, pair) && !slices.ContainsFunc(overlaps, func(o overlap) bool { return strings.Contains(o.rows, pair) }) {
			t.Errorf("no overlap decides the order of %s", pair)
		}
	}
}

func TestOrderOfMissExplanations(t *testing.T) {
	// On Linux a name that is a path uses no run path.
	checkOrder(t, missExplanations, missOverlaps, func(l *load) *miss { return l.newMiss(l.process.Faults[0]) }, "uninheritedRpath wrongName")
}

func TestOrderOfLackExplanations(t *testing.T) {
	// A fixture has no unexported symbols, so TestUnexportedSymbols orders that row with a real compiler.
	checkOrder(t, lackExplanations, lackOverlaps, func(l *load) *lack { return &lack{l, l.process.Faults[0]} }, "betterCopy notExported", "notExported nearSymbol")
}
