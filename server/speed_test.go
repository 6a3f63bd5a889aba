package server

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"ldlens/internal/fixture"
	"ldlens/internal/testenv"
	"ldlens/internal/workspace"
)

// longScript returns 1,300 lines of settings, functions, branches and launches.
func longScript() string {
	var text strings.Builder
	text.WriteString("#!/bin/bash\n")
	for i := range 100 {
		fmt.Fprintf(&text, `# Step %d.
step%[1]d() {
  local name="$1" folder=/opt/new
  case $name in
    fast) OPTIONS="$OPTIONS --fast" ;;
    *) echo "unknown: $name" >&2 ;;
  esac
  if [ -d "$folder" ]; then
    LD_LIBRARY_PATH=$folder /p/plot "$name" | grep -v warning
  fi
}
step%[1]d "$MODE"

`, i)
	}
	return text.String()
}

func (e *editor) typeIn(text string) {
	e.change("/p/run.sh", object{"text": fmt.Sprintf("%s# %d\n%s", text, e.version, mistake)})
	e.expect("/p/run.sh", mistakeRule)
}

func heapMegabytes() float64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc) / 1e6
}

// The times include the client's encoding and decoding.
func BenchmarkLongScript(b *testing.B) {
	e, text := edit(b, copies, nil), longScript()
	e.open("/p/run.sh", text)
	b.Run("diagnostics", func(b *testing.B) {
		for b.Loop() {
			e.typeIn(text)
		}
		b.ReportMetric(heapMegabytes(), "heap-MB")
	})
	params := e.cursor(text + "export PATH‸ = /opt\n")
	for _, method := range []string{"hover", "definition", "completion", "codeAction", "inlayHint", "codeLens"} {
		b.Run(method, func(b *testing.B) {
			for b.Loop() {
				e.call("textDocument/"+method, params, nil)
			}
		})
	}
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkLargeWorkspace times the first scan of 100,000 files, of which 5,000 are binaries and 500 are scripts.
func BenchmarkLargeWorkspace(b *testing.B) {
	root, target := fixture.Build(b, copies)
	for i := range 2500 {
		folder := fmt.Sprintf("/p/part%d/module%d", i/50, i)
		fixture.Write(b, target, fmt.Sprintf("lib %s/build/lib%d.so defines=f", folder, i), fmt.Sprintf("exe %s/build/app needs=lib%d.so:f runpath=$ORIGIN", folder, i))
		for j := range 38 {
			must(b, os.WriteFile(fmt.Sprintf("%s%s/file%d%s", root, folder, j, []string{".c", ".h", ".o", ".dat"}[j%4]), []byte("text\n"), 0o644))
		}
		if i%5 == 0 {
			testenv.WriteFile(b, root+folder+"/run.sh", "#!/bin/sh\nbuild/app\n")
		}
	}
	text := longScript()
	report := func(began time.Time, unit string) { b.ReportMetric(time.Since(began).Seconds()*1000, unit) }
	for b.Loop() {
		began := time.Now()
		e := connect(b, workspace.Options{Root: root})
		e.root = root
		e.initialize("/p", nil)
		e.open("/p/run.sh", text+mistake)
		e.expect("/p/run.sh", mistakeRule)
		report(began, "open-file-ms")
		e.saw("ldlens/changed", "")
		b.StopTimer()
		time.Sleep(time.Second)
		before := cpuTime()
		time.Sleep(2 * time.Second)
		b.ReportMetric((cpuTime()-before).Seconds()*1000/2, "idle-cpu-ms/s")
		b.ReportMetric(heapMegabytes(), "heap-MB")
		began = time.Now()
		e.typeIn(text)
		report(began, "keystroke-ms")
		e.call("shutdown", nil, nil)
		b.StartTimer()
	}
}
