// Command bench times a fresh build of ldlens beside its peers, on the same input, and prints Markdown tables.
//
// It drives real processes from outside, so every figure includes start-up, the protocol and output.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// A bench is one run: the build under test, and a folder for inputs.
type bench struct{ ldlens, scratch string }

var sections = []struct {
	name string
	run  func(*bench)
}{
	{"peers", (*bench).peers},
	{"daemon", (*bench).daemon},
	{"memory", (*bench).memory},
	{"requests", (*bench).requests},
	{"reach", (*bench).reach},
	{"scaling", (*bench).scaling},
}

var repository = flag.String("repository", "", "a checkout whose memory is measured too")

func main() {
	log.SetFlags(0)
	flag.Usage = func() {
		log.Print("usage: bench/run [-repository FOLDER] [peers] [daemon] [memory] [requests] [reach] [scaling]")
	}
	flag.Parse()
	scratch := value(os.MkdirTemp("", "ldlens-bench"))
	defer os.RemoveAll(scratch)
	b := &bench{filepath.Join(scratch, "ldlens"), scratch}
	build := exec.Command("go", "build", "-trimpath", "-ldflags=-s -w", "-o", b.ldlens, "./cmd/ldlens")
	build.Env, build.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	must(build.Run())
	for _, section := range sections {
		if flag.NArg() == 0 || slices.Contains(flag.Args(), section.name) {
			section.run(b)
		}
	}
}

// must ends the run, since a figure from a step that failed would mislead.
func must(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func value[T any](result T, err error) T {
	must(err)
	return result
}

// write puts a file in the scratch folder, and returns its path.
func (b *bench) write(name, text string) string {
	path := filepath.Join(b.scratch, name)
	must(os.MkdirAll(filepath.Dir(path), 0o755))
	must(os.WriteFile(path, []byte(text), 0o755))
	return path
}

func heading(columns ...string) {
	fmt.Println()
	row(columns...)
	row(slices.Repeat([]string{"---"}, len(columns))...)
}

func row(cells ...string) { fmt.Println("| " + strings.Join(cells, " | ") + " |") }

func milliseconds(d time.Duration) string {
	if d < 100*time.Millisecond {
		return fmt.Sprintf("%.1f ms", d.Seconds()*1000)
	}
	return fmt.Sprintf("%d ms", d.Milliseconds())
}

func megabytes(kilobytes int64) string { return fmt.Sprintf("%d MB", kilobytes/1000) }

func ratio[T time.Duration | int64](a, b T) string {
	return fmt.Sprintf("%.1fx", float64(a)/float64(b))
}

// median times a step up to 31 times, for about 3 seconds but at least 3 times, after one run to warm the page cache.
func median(step func() time.Duration) time.Duration {
	step()
	var times []time.Duration
	for began := time.Now(); len(times) < 3 || len(times) < 31 && time.Since(began) < 3*time.Second; {
		times = append(times, step())
	}
	slices.Sort(times)
	return times[len(times)/2]
}

func timed(step func()) func() time.Duration {
	return func() time.Duration {
		began := time.Now()
		step()
		return time.Since(began)
	}
}
