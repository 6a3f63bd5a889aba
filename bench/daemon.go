package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// compile runs the C compiler in a folder of the scratch folder.
func (b *bench) compile(folder string, args ...string) {
	command := exec.Command("cc", args...)
	command.Dir, command.Stderr = filepath.Join(b.scratch, folder), os.Stderr
	must(command.Run())
}

// link builds a library that defines a function, and with program set, the program that needs it.
func (b *bench) link(folder, function string, program bool) {
	b.compile(folder, "-shared", "-fPIC", b.write(folder+"/geo.c", "void "+function+"(void) {}\n"), "-o", "libgeo0000.so")
	if program {
		source := b.write(folder+"/app.c", "void area(void);\nint main(void) { area(); return 0; }\n")
		b.compile(folder, source, "-L.", "-lgeo0000", "-Wl,-rpath,$ORIGIN", "-o", "app")
	}
}

func (b *bench) daemon() {
	heading("work", "ldlens")
	b.link("relink/build", "area", true)
	b.relink("the linker's last write to its diagnostic coming or going")
	b.link("relink/build", "area", true)
	b.write("relink/ldlens.toml", `targets = ["ubuntu@22.04", "debian@12", "rhel@9"]`)
	b.relink("the same, with three targets set")
	b.largeWorkspace()
}

func (b *bench) relink(work string) {
	file := b.write("relink/run.sh", "#!/bin/sh\nbuild/app\n")
	e := b.startEditor(filepath.Dir(file), b.ldlens, "serve")
	defer e.stop()
	e.open(file, string(value(os.ReadFile(file))))
	faults, worst := 0, time.Duration(0)
	took := median(func() time.Duration {
		faults = 1 - faults
		b.link("relink/build", []string{"area", "other"}[faults], false)
		e.await(func(m *message) bool { return m.publishes(file) && len(m.Params.Diagnostics) == faults })
		delay := time.Since(value(os.Stat(b.scratch + "/relink/build/libgeo0000.so")).ModTime())
		worst = max(worst, delay)
		return delay
	})
	row(work, fmt.Sprintf("%s (worst %s)", milliseconds(took), milliseconds(worst)))
}

func (b *bench) largeWorkspace() {
	b.link("relink/build", "area", false)
	library, program := value(os.ReadFile(b.scratch+"/relink/build/libgeo0000.so")), value(os.ReadFile(b.scratch+"/relink/build/app"))
	for i := range 2500 {
		folder, name := fmt.Sprintf("large/part%d/module%d/", i/50, i), fmt.Sprintf("libgeo%04d.so", i)
		b.write(folder+"build/"+name, string(library))
		b.write(folder+"build/app", string(bytes.ReplaceAll(program, []byte("libgeo0000.so"), []byte(name))))
		for j := range 38 {
			must(os.WriteFile(fmt.Sprintf("%s/%sfile%d%s", b.scratch, folder, j, []string{".c", ".h", ".o", ".py", ".md", ".dat"}[j%6]), []byte("text\n"), 0o644))
		}
		if i%5 == 0 {
			b.write(folder+"run.sh", "#!/bin/sh\nbuild/app\n")
		}
	}
	text := string(value(os.ReadFile(longScript(systemScripts()))))
	file := b.write("large/long.sh", text)
	time.Sleep(3 * time.Second) // files that were written a moment ago are read twice

	var e *editor
	var began time.Time
	start := func() time.Duration {
		if e != nil {
			e.stop()
		}
		began = time.Now()
		e = b.startEditor(filepath.Dir(file), b.ldlens, "serve")
		e.open(file, text)
		return time.Since(began)
	}
	defer func() { e.stop() }()
	row("100,000 files with 5,000 binaries: start to the open file's diagnostics", milliseconds(median(start)))
	row("the same: start to the end of the scan", milliseconds(median(func() time.Duration {
		for start(); !e.hasChecked(5000); {
			time.Sleep(50 * time.Millisecond)
		}
		return time.Since(began)
	})))
	time.Sleep(3 * time.Second)
	busy := e.cpuTime()
	time.Sleep(5 * time.Second)
	row("the same: processor time in 5 idle seconds", milliseconds(e.cpuTime()-busy))
	row("the same: edit to diagnostics", milliseconds(median(timed(func() { e.change(file, fmt.Sprintf("%s# %d\n", text, e.version)) }))))
	row("the same: peak memory", megabytes(e.memory("VmHWM")))
}

// hasChecked reports whether the first scan is over, with at least some entry points.
func (e *editor) hasChecked(files int) bool {
	var status struct {
		Files int
		Busy  bool
	}
	must(json.Unmarshal(e.execute("ldlens.status", object{}), &status))
	return !status.Busy && status.Files >= files
}

// requests times each request of the server on a short script and on one ten times as long.
func (b *bench) requests() {
	b.link("features/build", "area", true)
	heading("request", "1,000 lines", "10,000 lines")
	methods := []string{"didChange", "hover", "definition", "completion", "codeAction", "inlayHint", "codeLens"}
	times := map[string][]string{}
	for _, size := range []int{1000, 10000} {
		text := "#!/bin/bash\n" + repeat(shellStep, size) + "export PATH=/usr/bim:$PATH\n"
		file := b.write("features/run.sh", text)
		e := b.startEditor(filepath.Dir(file), b.ldlens, "serve")
		e.open(file, text)
		at := object{"line": strings.Count(text, "\n") - 1, "character": len("export PATH=/usr/b")}
		for _, method := range methods {
			params := object{"textDocument": object{"uri": "file://" + file}, "position": at, "range": object{"start": at, "end": at}, "context": object{"diagnostics": []object{}}}
			if method == "definition" || method == "hover" {
				params["position"] = object{"line": at["line"], "character": len("export PATH=/usr/bim:$P")}
			}
			if method == "inlayHint" {
				params["range"] = object{"start": object{"line": 0, "character": 0}, "end": at}
			}
			// Each request follows an edit, as it does in use.
			took := median(func() time.Duration {
				typing := timed(func() { e.change(file, fmt.Sprintf("%s# %d\n", text, e.version)) })()
				if method == "didChange" {
					return typing
				}
				return timed(func() { e.call("textDocument/"+method, params) })()
			})
			times[method] = append(times[method], milliseconds(took))
		}
		e.stop()
	}
	for _, method := range methods {
		row(append([]string{method}, times[method]...)...)
	}
}
