package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// A feature is timed on an input of a usual size, and on one ten times that.
type feature struct {
	work  string
	usual int
	// time returns how long the command line and the server take. The server's is 0 if it has no such feature.
	time func(b *bench, size int) (commandLine, server time.Duration)
}

var features = []feature{
	{"`--target` on 20 programs; `needs` in the server", 20, (*bench).targets},
	{"a wheel of 15 libraries; `needs` in the server", 15, func(b *bench, size int) (time.Duration, time.Duration) {
		wheel := b.wheel(size)
		return b.command(b.ldlens, "check", wheel), b.firstAnswer("ldlens.needs", object{"uri": "file://" + wheel})
	}},
	{"a Dockerfile of 60 lines", 60, textFeature("Dockerfile", "FROM debian:12\n", "COPY build /opt/app§\nENV TOOL§=/opt/app§\nRUN $TOOL§/app\n")},
	{"a workflow of 120 lines", 120, textFeature(".github/workflows/ci.yml", "on: push\njobs:\n  test:\n    runs-on: ubuntu-24.04\n    steps:\n",
		"      - run: |\n          echo \"TOOL§=$PWD/§\" >> \"$GITHUB_ENV\"\n          build/app \"$TOOL§\"\n")},
	{"a Python file of 300 lines", 300, textFeature("train.py", "import ctypes, os, sqlite3, ssl\n",
		"def step§(rows):\n    return [row * § for row in rows]\nlibrary§ = ctypes.CDLL(os.path.join(os.path.dirname(__file__), 'build/libgeo0000.so'))\n")},
	{"`-c` with 3 commands; a terminal's failure in the server", 3, (*bench).typed},
	{"`--pid` of a process with 6 libraries", 6, (*bench).process},
	{"`explain` of 1,000 lines among 50 scripts", 50, (*bench).explain},
	{"`fix --ask` with 10 questions; their quick fixes in the server", 10, (*bench).ask},
}

func (b *bench) reach() {
	heading("work", "command line", "at ten times", "server", "at ten times")
	b.link("reach/build", "area", true)
	for _, f := range features {
		small, smallServer := f.time(b, f.usual)
		large, largeServer := f.time(b, 10*f.usual)
		cells := []string{f.work, milliseconds(small), milliseconds(large), "", ""}
		if smallServer > 0 {
			cells[3], cells[4] = milliseconds(smallServer), milliseconds(largeServer)
		}
		row(cells...)
	}
}

// firstAnswer times a command in a server that has not seen its files yet.
func (b *bench) firstAnswer(command string, argument object) time.Duration {
	empty := filepath.Dir(b.write("empty/.keep", ""))
	return median(func() time.Duration {
		e := b.startEditor(empty, b.ldlens, "serve")
		defer e.stop()
		return timed(func() { e.execute(command, argument) })()
	})
}

// textFeature times the check of a file that repeats a step, and an edit to it.
func textFeature(name, head, step string) func(*bench, int) (time.Duration, time.Duration) {
	return func(b *bench, lines int) (time.Duration, time.Duration) {
		text := head + repeat(step, lines)
		file := b.write("reach/"+name, text)
		defer os.Remove(file)
		e := b.startEditor(b.scratch+"/reach", b.ldlens, "serve")
		defer e.stop()
		e.open(file, text)
		return b.command(b.ldlens, "check", file), median(timed(func() { e.change(file, fmt.Sprintf("%s# %d\n", text, e.version)) }))
	}
}

func (b *bench) targets(programs int) (time.Duration, time.Duration) {
	for _, program := range systemBinaries()[:programs] {
		b.write("shipped/"+filepath.Base(program), string(value(os.ReadFile(program))))
	}
	folder := b.scratch + "/shipped"
	return b.command(b.ldlens, "check", "--target", "ubuntu@20.04", folder), b.firstAnswer("ldlens.needs", object{"uri": "file://" + folder})
}

const loadError = "app: error while loading shared libraries: libgeo0000.so: cannot open shared object file: No such file or directory\n"

// brokenProgram builds a program that does not find its library, and returns its folder.
func (b *bench) brokenProgram(folder string) string {
	b.link(folder+"/lib", "area", false)
	b.compile(folder, b.write(folder+"/app.c", "void area(void);\nint main(void) { area(); return 0; }\n"), "-Llib", "-lgeo0000", "-o", "app")
	return b.scratch + "/" + folder
}

func (b *bench) typed(commands int) (time.Duration, time.Duration) {
	folder := b.brokenProgram("broken")
	line := strings.Repeat("sort -u /etc/passwd; ", commands-1) + "nice -n 5 " + folder + "/app"
	return b.command(b.ldlens, "check", "-c", line), b.firstAnswer("ldlens.terminal", object{"uri": "file://" + folder, "command": line, "text": loadError})
}

func (b *bench) process(libraries int) (time.Duration, time.Duration) {
	b.link("process", "area", false)
	var preloads []string
	for i := range libraries {
		preloads = append(preloads, b.write(fmt.Sprintf("process/libk%d.so", i), string(value(os.ReadFile(b.scratch+"/process/libgeo0000.so")))))
	}
	sleeper := exec.Command("sleep", "600")
	sleeper.Env = []string{"LD_PRELOAD=" + strings.Join(preloads, ":")}
	must(sleeper.Start())
	defer func() { _, _ = sleeper.Process.Kill(), sleeper.Wait() }()
	return b.command(b.ldlens, "check", "--pid", strconv.Itoa(sleeper.Process.Pid)), 0
}

func (b *bench) explain(scripts int) (time.Duration, time.Duration) {
	folder := b.brokenProgram("broken")
	for i := range scripts {
		b.write(fmt.Sprintf("broken/s%d.sh", i), "#!/bin/sh\n"+repeat("sort -u part§ | head\n", 30))
	}
	b.write("broken/run.sh", "#!/bin/sh\n./app\n")
	text := repeat("step § done\n", 20*scripts) + loadError
	file := b.write("broken/out.log", text)
	took := median(timed(func() { b.runIn(folder, "", "explain", file) }))
	return took, b.firstAnswer("ldlens.explain", object{"uri": "file://" + folder, "text": text})
}

func (b *bench) ask(questions int) (time.Duration, time.Duration) {
	text := "#!/bin/sh\n" + repeat("LD_LIBARY_PATH=/usr/lib build/app §\n", questions)
	took := median(func() time.Duration {
		file := b.write("reach/ask.sh", text)
		defer func() {
			if strings.Contains(string(value(os.ReadFile(file))), "LIBARY") {
				log.Panic("fix --ask left a question, so the figure would flatter")
			}
		}()
		return timed(func() { b.runIn(filepath.Dir(file), strings.Repeat("y\n", questions), "fix", "--ask", file) })()
	})
	file := b.write("reach/ask.sh", text)
	e := b.startEditor(filepath.Dir(file), b.ldlens, "serve")
	defer e.stop()
	e.open(file, text)
	at := object{"line": 1, "character": 1}
	params := object{"textDocument": object{"uri": "file://" + file}, "range": object{"start": at, "end": at}, "context": object{"diagnostics": []object{}}}
	return took, median(timed(func() { e.call("textDocument/codeAction", params) }))
}

// runIn runs ldlens in a folder, with some input.
func (b *bench) runIn(folder, input string, args ...string) {
	command := exec.Command(b.ldlens, args...)
	command.Dir, command.Env, command.Stdin = folder, b.plainEnvironment(b.ldlens), strings.NewReader(input)
	if err := command.Run(); command.ProcessState == nil || command.ProcessState.ExitCode() > 1 {
		log.Panicf("ldlens %s: %v", args[0], err)
	}
}
