package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// memory measures the work whose cost once grew with the repository.
func (b *bench) memory() {
	heading("work", "ldlens")
	const stage = "if [ $stage -le § ] && [ -f \"$dir/part§/done\" ]; then\n  echo \"$0: step § of $name\" >> $dir/log/§.log || exit 1\nfi\n"
	for i := range 3000 {
		b.write(fmt.Sprintf("many/s%d.sh", i), fmt.Sprintf("#!/bin/bash\n# %d\n%s", i, repeat(stage, 150)))
	}
	b.repository("3,000 generated scripts", b.scratch+"/many")
	if *repository != "" {
		b.repository(filepath.Base(*repository), value(filepath.Abs(*repository)))
	}
	for i := range 4 {
		b.write(fmt.Sprintf("dense/s%d.sh", i), fmt.Sprintf("# %d\n%s", i, repeat("a§=$b§; some_program_name \"$a§\"\n", 45000)))
	}
	row("four dense scripts of 2 MB: peak of `check`", megabytes(b.peak("check", b.scratch+"/dense")))
	b.missingLibraries(500)
	b.dependants(2000)
	b.manyFixes(2000)
}

func (b *bench) repository(name, folder string) {
	row(name+": peak of `check`", megabytes(b.peak("check", folder)))
	e := b.startEditor(folder, b.ldlens, "serve")
	defer e.stop()
	e.awaitRest()
	row("the same: the idle server", megabytes(e.memory("VmRSS")))
}

// missingLibraries times a launch that misses some libraries, each of which lies in a folder of its own.
func (b *bench) missingLibraries(count int) {
	b.link("missing/build", "area", false)
	library := string(value(os.ReadFile(b.scratch + "/missing/build/libgeo0000.so")))
	args := []string{b.write("missing/main.c", "int main(void) { return 0; }\n"), "-o", "app", "-Wl,--no-as-needed"}
	for i := range count {
		args = append(args, "-L"+filepath.Dir(b.write(fmt.Sprintf("missing/lib/d%d/libk%d.so", i, i), library)), fmt.Sprintf("-lk%d", i))
	}
	b.compile("missing/build", args...)
	took := b.command(b.ldlens, "check", b.write("missing/run.sh", "#!/bin/sh\nbuild/app\n"))
	row(fmt.Sprintf("a launch that misses %d libraries in as many folders", count), milliseconds(took))
}

// dependants measures edits to a file that many scripts source.
func (b *bench) dependants(count int) {
	b.brokenProgram("dependants")
	text := "export LD_LIBRARY_PATH=" + b.scratch + "/dependants/lib\n"
	file := b.write("dependants/env.sh", text)
	for i := range count {
		b.write(fmt.Sprintf("dependants/s%d.sh", i), fmt.Sprintf("#!/bin/bash\n. ./env.sh\n./app --case %d | grep done\n", i))
	}
	e := b.startEditor(filepath.Dir(file), b.ldlens, "serve")
	defer e.stop()
	e.open(file, text)
	cost := func(text string) time.Duration {
		e.awaitRest()
		before := e.cpuTime()
		e.change(file, text)
		e.awaitRest()
		return e.cpuTime() - before
	}
	harmless := median(func() time.Duration { return cost(fmt.Sprintf("# %d\n%s", e.version, text)) })
	row(fmt.Sprintf("processor time of an edit to a comment that %d scripts source", count), milliseconds(harmless))
	row("the same, of an edit that breaks them all", milliseconds(cost(strings.Replace(text, "/lib\n", "/lob\n", 1))))
}

// manyFixes times the fixes for many scripts that each have a fault.
func (b *bench) manyFixes(count int) {
	for i := range count {
		b.write(fmt.Sprintf("faulty/s%d.sh", i), "#!/bin/bash\nexport PYTHONPATH = /usr/lib\nls\n")
	}
	row(fmt.Sprintf("`fix --diff` on %d scripts with a fault each", count), milliseconds(b.command(b.ldlens, "fix", "--diff", b.scratch+"/faulty")))
}
