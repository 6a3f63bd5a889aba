package main

import (
	"debug/elf"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"ldlens/internal/script"
)

// plainEnvironment keeps the user's settings, such as LD_LIBRARY_PATH, out of the figures.
func (b *bench) plainEnvironment(program string) []string {
	path := "PATH=/usr/local/bin:/usr/bin:/bin"
	if program != b.ldlens {
		path = "PATH=" + os.Getenv("PATH")
	}
	return []string{path, "HOME=" + b.scratch, "LANG=C.UTF-8"}
}

// command returns a command's median time. Its output is thrown away.
func (b *bench) command(program string, args ...string) time.Duration {
	return median(timed(func() {
		command := exec.Command(program, args...)
		command.Env = b.plainEnvironment(program)
		// Findings make a status of 1, and libtree has higher ones for a library that is missing.
		if err := command.Run(); command.ProcessState == nil || program == b.ldlens && command.ProcessState.ExitCode() > 1 {
			log.Panicf("%s %s: %v", program, args[0], err)
		}
	}))
}

// peak returns the peak memory of a run of ldlens, in kilobytes. GNU time starts it, because Linux would charge
// a child of this process with this process's own peak.
func (b *bench) peak(args ...string) int64 {
	figure := filepath.Join(b.scratch, "peak")
	command := exec.Command("time", slices.Concat([]string{"--quiet", "--format=%M", "--output=" + figure, b.ldlens}, args)...)
	command.Env = b.plainEnvironment(b.ldlens)
	if err := command.Run(); command.ProcessState == nil {
		log.Panic(err)
	}
	return value(strconv.ParseInt(strings.TrimSpace(string(value(os.ReadFile(figure)))), 10, 64))
}

func (b *bench) peers() {
	scripts, binaries := systemScripts(), systemBinaries()
	mac := treesFolder() + "/mac-x64"
	heading("work", "peer", "peer's", "ldlens", "ratio")
	b.typing(longScript(scripts))
	compare := func(work string, peer, ours, inputs []string) {
		theirs := b.command(peer[0], slices.Concat(peer[1:], inputs)...)
		took := b.command(b.ldlens, slices.Concat(ours, inputs)...)
		row(work, "`"+strings.TrimPrefix(strings.Join(peer, " "), filepath.Dir(peer[0])+"/")+"`", milliseconds(theirs), milliseconds(took), ratio(theirs, took))
	}
	compare(fmt.Sprintf("`check` on the %d scripts in /usr/bin and /usr/sbin", len(scripts)), []string{"shellcheck"}, []string{"check"}, scripts)
	compare(fmt.Sprintf("`tree` on %d system binaries", len(binaries)), []string{"libtree", "-vv"}, []string{"tree"}, binaries)
	compare("`check` on those, symbols included", []string{"ldd", "-r"}, []string{"check"}, binaries)
	compare("`check` on gdb, cold process", []string{"ldd", "-r"}, []string{"check"}, []string{"/usr/bin/gdb"})
	compare("`check` on a macOS conda tree's lib folder", []string{"delocate-listdeps", "--all"},
		[]string{"check", "--os", "macos@14.5", "--arch", "x86_64"}, []string{value(filepath.EvalSymlinks(mac + "/lib"))})
	python := treesFolder() + "/py/bin/python"
	compare("`check` on a file that imports scipy.stats, signal and optimize", []string{python}, []string{"check"},
		[]string{b.write("imports.py", "#!"+python+"\nimport scipy.stats, scipy.signal, scipy.optimize\n")})
	compare("`needs` on a wheel of 150 libraries", []string{"auditwheel", "show"}, []string{"needs"}, []string{b.wheel(150)})
	b.unpacking()
}

// unpacking compares the check of an image with unpacking just its layer.
func (b *bench) unpacking() {
	image, layer := b.image(1e9)
	defer os.RemoveAll(filepath.Dir(layer))
	defer os.Remove(image)
	theirs := median(func() time.Duration {
		folder := value(os.MkdirTemp(b.scratch, "unpacked"))
		defer os.RemoveAll(folder)
		return timed(func() { must(exec.Command("tar", "-xf", layer, "-C", folder).Run()) })()
	})
	took := b.command(b.ldlens, "check", image)
	row("`check` on an image of 1 GB, in "+megabytes(b.peak("check", image)), "`tar -x`", milliseconds(theirs), milliseconds(took), ratio(theirs, took))
}

// treesFolder holds the real installations that bench/run installs.
func treesFolder() string { return os.Getenv("LDLENS_TEST_TREES") }

// regularFiles returns the files directly in some folders that pass a test.
func regularFiles(wanted func(path string) bool, folders ...string) (paths []string) {
	for _, folder := range folders {
		for _, entry := range value(os.ReadDir(folder)) {
			if path := filepath.Join(folder, entry.Name()); entry.Type() == fs.FileMode(0) && wanted(path) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

func systemScripts() []string {
	return regularFiles(func(path string) bool {
		file, err := os.Open(path)
		if err != nil {
			return false
		}
		defer file.Close()
		head := make([]byte, 100)
		n, _ := file.Read(head)
		shebang, ok := script.ParseShebang(string(head[:n]))
		return ok && slices.Contains([]string{"sh", "bash", "dash"}, shebang.Program())
	}, "/usr/bin", "/usr/sbin")
}

func systemBinaries() []string {
	return regularFiles(func(path string) bool {
		file, err := elf.Open(path)
		if err != nil {
			return false
		}
		defer file.Close()
		needs, _ := file.ImportedLibraries()
		return len(needs) > 0
	}, append([]string{"/usr/bin", "/usr/sbin"}, value(filepath.Glob("/usr/lib/*-linux-gnu"))...)...)
}

// longScript returns the script whose length is nearest to 1,300 lines.
func longScript(scripts []string) string {
	distance := func(path string) int {
		lines := strings.Count(string(value(os.ReadFile(path))), "\n")
		return max(lines-1300, 1300-lines)
	}
	return slices.MinFunc(scripts, func(a, b string) int { return distance(a) - distance(b) })
}

// typing times an edit to its diagnostics in both servers, and compares their memory.
func (b *bench) typing(original string) {
	text := string(value(os.ReadFile(original)))
	measure := func(program string, args ...string) (time.Duration, int64) {
		file := b.write("typing/long.sh", text)
		e := b.startEditor(filepath.Dir(file), program, args...)
		defer e.stop()
		e.open(file, text)
		// Each edit adds or removes a fault that both servers report, so that both must publish.
		first, rest, _ := strings.Cut(text, "\n")
		edits := 0
		took := median(timed(func() {
			edits++
			e.change(file, fmt.Sprintf("%s\nexport A%s%d\n%s", first, []string{"=", " = "}[edits%2], edits, rest))
		}))
		return took, e.memory("VmHWM")
	}
	const peer = "bash-language-server"
	theirs, theirMemory := measure(peer, "start")
	took, memory := measure(b.ldlens, "serve")
	work := fmt.Sprintf("edit to diagnostics in %s, %d lines", filepath.Base(original), strings.Count(text, "\n"))
	row(work, peer+" with ShellCheck", milliseconds(theirs), milliseconds(took), ratio(theirs, took))
	row("the server's peak memory in that test", "the same, without ShellCheck's own", megabytes(theirMemory), megabytes(memory), ratio(theirMemory, memory))
}
