package accuracy

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"ldlens/internal/testenv"
)

// standIns record their name, working folder and arguments in place of doing anything. The first three change files.
var standIns = []string{"rm", "cp", "mkdir", "ls", "solver"}

// fragments are parts of working scripts. N is a folder that exists or its look-alike that does not, and V a variable's name.
var fragments = []string{
	"cd ~/runs/exp-N || exit\nrm -rf ./*",
	"cd ~/runs/exp-N && solver --out results",
	"(cd \"$HOME/runs/exp-N\"; cp a b)",
	"V=1.N\nPREFIX=$HOME/opt/geo-$V\nexport PATH=$PREFIX/bin:$PATH\nrm -rf \"$PREFIX\"",
	"export PATH=$HOME/opt/geo-1.N/bin:$PATH\nsolver",
	"V=$HOME/opt/geo-1.N\nexport LD_LIBRARY_PATH=$V/lib\ntidy() { rm -rf \"$V\"; }\ntrap tidy EXIT",
	"TARGET=$V/tool\ncase $# in 0) site=/srv/apps ;; *) site=/opt/apps ;; esac\nV=$site\nrm -rf $V/tool",
	"export PATH=$V/tools:$PATH\nV=$HOME/opt/geo-1.7\nmkdir $V/cache",
	"V = $HOME/runs/exp-N\nrm -rf \"$V/old\"",
	"export V = $HOME/runs/exp-N\nsolver \"$V\"",
	"V=\"~/runs/exp-N\"\nexport PATH=\"$V:$PATH\"\ncp a \"$V\"",
	"export PYTHON_PATH=/usr/bin/python3\nsolver",
	"export MODULE_PATH=server.app:app\nls \"$MODULE_PATH\"",
	"export CUDA_VISIBLE_DEVICES=\"0 1\"\nfor gpu in $CUDA_VISIBLE_DEVICES; do solver \"$gpu\"; done",
	"export LD_LIBRARY_PATH=$HOME/opt/geo-1.7/lib:$LD_LIBRARY_PATH\nsolver",
	"export LD_LIBRARY_PATH = $HOME/opt/geo-1.7/lib\nsolver",
	"export PYTHONPATH=“$HOME/opt/geo-1.7/lib”\nls",
	"export LD_LIBRARY_PATH= $HOME/opt/geo-1.7/lib\nif [ -n \"$LD_LIBRARY_PATH\" ]; then rm stamp; fi",
	"~/opt/geo-1.N/bin/uninstall",
}

func generateScript(random *rand.Rand) string {
	script := "#!/bin/bash\n"
	for i := range 1 + random.IntN(3) {
		fragment := fragments[random.IntN(len(fragments))]
		number, name := []string{"7", "8"}[random.IntN(2)], fmt.Sprint([]string{"TOP", "WORK", "VERSION"}[random.IntN(3)], "_", i)
		script += strings.NewReplacer("-N", "-"+number, ".N", "."+number, "$V", "$"+name, "V=", name+"=", "V = ", name+" = ").Replace(fragment) + "\n"
	}
	return script
}

// TestFixesLeaveWorkingScriptsAlone runs generated scripts in bash before and after they are fixed. The safe
// fixes must leave every command as it was. With every suggestion accepted, those that change files must be.
func TestFixesLeaveWorkingScriptsAlone(t *testing.T) {
	bash, home := testenv.Tool(t, "bash"), t.TempDir()
	for _, name := range standIns {
		testenv.WriteFile(t, filepath.Join(home, "stand-ins", name), "#!/bin/sh\necho \"${0##*/} in $PWD: $*\" >>\"$HOME/log\"\n")
	}
	for _, name := range []string{"runs/exp-7/results", "opt/geo-1.7/lib/libgeo.so"} {
		testenv.WriteFile(t, filepath.Join(home, name), "")
	}
	testenv.WriteFile(t, home+"/opt/geo-1.7/bin/uninstall", "#!/bin/sh\nrm -rf ~/opt/geo-1.7\n")
	script := home + "/work/job.sh"
	inHome := func(input string, words ...string) {
		c := command(t, words...)
		c.Env, c.Dir, c.Stdin = []string{"HOME=" + home, "PATH=" + home + "/stand-ins"}, filepath.Dir(script), strings.NewReader(input)
		run(t, c)
	}
	record := func() (text string, commands []string) {
		testenv.WriteFile(t, home+"/log", "")
		inHome("", bash, script)
		log, err := os.ReadFile(home + "/log")
		must(t, err)
		written, err := os.ReadFile(script)
		must(t, err)
		return string(written), slices.Collect(strings.Lines(string(log)))
	}
	changingFiles := func(commands []string) []string {
		return slices.DeleteFunc(slices.Clone(commands), func(line string) bool { return !slices.Contains(standIns[:3], strings.Fields(line)[0]) })
	}

	random, scripts, fixed, suggested := rand.New(rand.NewPCG(*seed, 11)), 120, 0, 0
	if *full {
		scripts = 2000
	}
	for range scripts {
		testenv.WriteFile(t, script, generateScript(random))
		original, before := record()
		inHome("", program, "fix", script)
		safe, after := record()
		if !slices.Equal(before, after) {
			t.Errorf("fix turned\n%s\ninto\n%s\nwhich runs\n%s\nand not\n%s", original, safe, after, before)
		}
		inHome(strings.Repeat("y\n", 20), program, "fix", "--ask", script)
		asked, after := record()
		if !slices.Equal(changingFiles(before), changingFiles(after)) {
			t.Errorf("fix --ask turned\n%s\ninto\n%s\nwhich runs\n%s\nand not\n%s", original, asked, after, before)
		}
		if safe != original {
			fixed++
		}
		if asked != safe {
			suggested++
		}
	}
	t.Logf("of %d scripts, %d got a safe fix and %d a suggestion", scripts, fixed, suggested)
	if fixed == 0 || suggested == 0 {
		t.Error("the scripts no longer draw fixes, so this test shows nothing")
	}
}
