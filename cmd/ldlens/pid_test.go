package main

import (
	"bufio"
	"os/exec"
	"strconv"
	"testing"

	"ldlens/internal/testenv"
)

// startServer builds a program with four libraries and a plugin, and starts it. It runs until the test ends.
func startServer(t *testing.T) (folder string, server *exec.Cmd) {
	t.Helper()
	folder = t.TempDir()
	testenv.WriteFile(t, folder+"/main.c", `#include <dlfcn.h>
		#include <unistd.h>
		int main(void) { char c; dlopen("./extra.so", RTLD_NOW); write(1, "\n", 1); read(0, &c, 1); _exit(0); }`)
	testenv.Tool(t, "cc")
	testenv.Run(t, folder, "sh", "-ec", `cc -shared -fPIC -xc /dev/null -o extra.so
		for n in rebuilt removed copied linked; do cc -shared -fPIC -xc /dev/null -o lib$n.so.1.0 -Wl,-soname,lib$n.so.1; ln -s lib$n.so.1.0 lib$n.so.1; done
		cc main.c -o server -Wl,--no-as-needed lib*.so.1`)
	server = exec.CommandContext(t.Context(), "./server")
	server.Dir, server.Env = folder, []string{"LD_LIBRARY_PATH=" + folder, "TOKEN=swordfish"}
	input, _ := server.StdinPipe()
	output, _ := server.StdoutPipe()
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = input.Close(), server.Wait() })
	if _, err := bufio.NewReader(output).ReadString('\n'); err != nil {
		t.Fatal(err)
	}
	return folder, server
}

func TestRunningProcess(t *testing.T) {
	folder, server := startServer(t)
	pid := strconv.Itoa(server.Process.Pid)
	expect(t, "check --pid "+pid, 0, "no problems")
	expect(t, "tree --pid "+pid, 0, "librebuilt.so.1 => "+folder+"/librebuilt.so.1.0 [LD_LIBRARY_PATH]", "/extra.so [opened at run time]", "!swordfish")

	testenv.Run(t, folder, "sh", "-ec", `cc -shared -fPIC -xc /dev/null -o librebuilt.so.1.0; rm libremoved.so.1*; cp extra.so libcopied.so.1.0
		cp liblinked.so.1.0 liblinked.so.1.1; ln -sf liblinked.so.1.1 liblinked.so.1; touch extra.so`)
	expect(t, "check --pid "+pid, 1, "5 warnings", "/librebuilt.so.1.0 has been rebuilt", "/libremoved.so.1.0 has been removed",
		"/libcopied.so.1.0 has been overwritten", "/liblinked.so.1.0 has been replaced by "+folder+"/liblinked.so.1.1", "at its next start, server will fail")
	expect(t, "tree --pid "+pid, 1, "libremoved.so.1 => "+folder+"/libremoved.so.1.0 [LD_LIBRARY_PATH]", "has been removed")
	expect(t, "tree --format json --pid "+pid, 1, `"changed": "overwritten"`)
	expect(t, "check --root / --pid "+pid, 2, "cannot go with --root")

	_, _ = server.Process.Kill(), server.Wait()
	expect(t, "check --pid "+pid, 2, "there is no process "+pid)
}
