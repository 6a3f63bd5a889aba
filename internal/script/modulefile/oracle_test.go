package modulefile_test

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"ldlens/internal/env"
	"ldlens/internal/launch"
	"ldlens/internal/machine"
	"ldlens/internal/testenv"
)

func TestAgreesWithEnvironmentModules(t *testing.T) {
	const initFile = "/usr/share/modules/init/bash"
	testenv.Files(t, initFile)
	replay(t, initFile, "both", "tcl")
}

func TestAgreesWithLmod(t *testing.T) {
	replay(t, testenv.Tree(t, "lmod")+"/lmod/lmod/init/bash", "both", "lmod")
}

// replay runs each line of some lists in testdata/trees.txtar as a job, with the real tool and with the model.
func replay(t *testing.T, initFile string, lists ...string) {
	t.Helper()
	archive, err := txtar.ParseFile("testdata/trees.txtar")
	if err != nil {
		t.Fatal(err)
	}
	home, _ := filepath.EvalSymlinks(t.TempDir())
	texts := map[string]string{}
	for _, file := range archive.Files {
		texts[file.Name] = strings.ReplaceAll(string(file.Data), "@HOME@", home)
		testenv.WriteFile(t, filepath.Join(home, file.Name), texts[file.Name])
	}
	for _, list := range lists {
		for job := range strings.Lines(texts[list]) {
			t.Run(strings.TrimSpace(job), func(t *testing.T) { compare(t, home, "source "+initFile+"\n"+job) })
		}
	}
}

func compare(t *testing.T, home, job string) {
	t.Helper()
	name := filepath.Join(t.TempDir(), "job.sh")
	testenv.WriteFile(t, name, "#!/bin/bash\n"+job)
	start := []string{"HOME=" + home, "PATH=/usr/bin:/bin", "CHOSEN=before", "MODULEPATH=" + home + "/first:" + home + "/second"}
	command := exec.CommandContext(t.Context(), testenv.Tool(t, "bash"), "-c", ". "+name+"; /usr/bin/env -0")
	command.Env = start
	output, err := command.Output()
	if err != nil {
		t.Fatal(err)
	}
	m, err := machine.New(machine.Options{})
	if err != nil {
		t.Fatal(err)
	}
	view := m.View()
	file, err := view.Text(name)
	if err != nil {
		t.Fatal(err)
	}
	trace, _ := launch.Script(view, launch.FormatOf(view, name), name, file, env.FromList(start))
	actual := env.FromList(strings.Split(string(output), "\x00"))
	for _, variable := range []string{"CHOSEN", "PATH", "LD_LIBRARY_PATH", "MODULEPATH"} {
		want, _ := actual.Lookup(variable)
		value := trace.Exit.Get(variable).Value
		if got, known := value.Known(); !known || got != want.Value.String() {
			t.Errorf("%s = %q, but the real tool gives %q", variable, value, want.Value)
		}
	}
}
