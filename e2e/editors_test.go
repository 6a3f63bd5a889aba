package e2e

import (
	"bufio"
	"bytes"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"ldlens/internal/testenv"
)

// newHome keeps an editor, and the server's reading of start-up files, away from the user's own.
func newHome(t *testing.T) string {
	t.Helper()
	home := t.TempDir()
	for _, name := range []string{"HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME"} {
		t.Setenv(name, home)
	}
	return home
}

func prependPath(t *testing.T, folder string) {
	t.Helper()
	t.Setenv("PATH", folder+":"+os.Getenv("PATH"))
}

// withNative adds a project for this computer, whose script fails when it is run: an old library hides the new one.
func withNative(t *testing.T, project string) string {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("the project is built with the options of Linux's linkers")
	}
	folder := filepath.Join(project, "native")
	for name, text := range map[string]string{
		"ldlens.toml": "", // the example's target does not reach in here
		"old/geo.c":   "int geo_init(void) { return 0; }\n",
		"new/geo.c":   "int geo_init(void) { return 0; }\nint geo_area(void) { return 42; }\n",
		"main.c":      "#include <stdio.h>\nint geo_area(void);\nint main(void) { printf(\"area %d\\n\", geo_area()); }\n",
		"draw.sh":     "#!/bin/sh\nhere=$PWD\nexport LD_LIBRARY_PATH=$here/old:$here/new\n./plot\n",
	} {
		testenv.WriteFile(t, filepath.Join(folder, name), text)
	}
	must(t, os.Chmod(filepath.Join(folder, "draw.sh"), 0o755))
	for _, version := range []string{"old", "new"} {
		testenv.Run(t, folder, "cc", "-shared", "-fPIC", "-Wl,-soname,libgeo.so.2", "-o", version+"/libgeo.so.2", version+"/geo.c")
	}
	testenv.Run(t, folder, "cc", "-o", "plot", "main.c", "new/libgeo.so.2")
	return project
}

// holdsNoOutput fails if a file in a home folder has the error that the native project's script printed.
func holdsNoOutput(t *testing.T, home string) {
	t.Helper()
	must(t, filepath.WalkDir(home, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return nil // an editor that is still running may remove its files
		}
		if text, _ := os.ReadFile(path); bytes.Contains(text, []byte("undefined symbol: geo_area")) {
			t.Error(path, "holds a terminal's output")
		}
		return nil
	}))
}

func TestNeovim(t *testing.T) {
	testenv.Tool(t, "nvim")
	unpacked := unpackRelease(t)
	prependPath(t, unpacked)
	home := newHome(t)
	script := filepath.Join(checkout(t), "e2e/testdata/neovim.lua")
	t.Log(testenv.Run(t, withNative(t, project(t)), "nvim", "--clean", "--headless", "-n", "-l", script, filepath.Join(unpacked, "editors/nvim")))
	holdsNoOutput(t, home)
}

const vscodeSettings = `{
	"workbench.startupEditor": "none", "workbench.secondarySideBar.defaultVisibility": "hidden", "chat.disableAIFeatures": true,
	"telemetry.telemetryLevel": "off", "extensions.autoCheckUpdates": false, "extensions.ignoreRecommendations": true,
	"security.workspace.trust.startupPrompt": "never", "security.workspace.trust.banner": "never", "files.autoSave": "off",
	"window.autoDetectColorScheme": true, "editor.minimap.enabled": false, "editor.hover.above": false, "git.enabled": false,
	"editor.codeActionsOnSave": {"source.fixAll.ldlens": "explicit"}, "editor.occurrencesHighlight": "off",
	"terminal.integrated.gpuAcceleration": "off", "terminal.integrated.defaultProfile.linux": "bash", "terminal.integrated.suggest.enabled": false,
	"terminal.integrated.stickyScroll.enabled": false, "workbench.welcomePage.walkthroughs.openOnInstall": false
}`

func TestVSCode(t *testing.T) {
	codeServer, chromium, node := testenv.Tool(t, "code-server"), testenv.Tool(t, "chromium"), testenv.Tool(t, "node")
	extension := filepath.Join(checkout(t), "editors/vscode")
	if _, err := os.Stat(filepath.Join(extension, "node_modules")); err != nil {
		testenv.Missing(t, "editors/vscode/node_modules (npm ci)")
	}
	vsix := filepath.Join(release(t), releaseName+".vsix")
	testenv.Run(t, extension, "npm", "run", "--silent", "bundle-test")

	home := newHome(t)
	t.Cleanup(func() { removeOnceIdle(home) })
	prependPath(t, filepath.Dir(codeServer)) // for the Node.js that it came with
	t.Setenv("EXTENSIONS_GALLERY", "{}")
	testenv.WriteFile(t, filepath.Join(home, "data/User/settings.json"), vscodeSettings)
	flags := []string{"--config", home + "/config.yaml", "--user-data-dir", home + "/data", "--extensions-dir", home + "/extensions"}
	testenv.Run(t, home, codeServer, append(flags, "--install-extension", vsix, "--force")...)

	folder := withNative(t, project(t))
	address := serve(t, codeServer, flags)
	t.Log(testenv.Run(t, extension, node, "out/steps.js", chromium, address, folder))
	holdsNoOutput(t, home)
}

// removeOnceIdle removes a folder to which an ended editor's shells and helpers may still be writing their last files.
func removeOnceIdle(folder string) {
	for range 20 {
		time.Sleep(500 * time.Millisecond)
		if os.RemoveAll(folder) == nil {
			return
		}
	}
}

// serve starts code-server on a free port of the loopback address until the test ends, and returns its URL.
func serve(t *testing.T, program string, flags []string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), program, slices.Concat(flags, strings.Fields(
		"--bind-addr 127.0.0.1:0 --auth none --disable-proxy --disable-telemetry --disable-update-check --reconnection-grace-time 5"))...)
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	output, err := command.StdoutPipe()
	must(t, err)
	must(t, command.Start())
	t.Cleanup(func() { _ = command.Wait() })
	listening := regexp.MustCompile(`listening on (http://127\.0\.0\.1:\d+)`)
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if match := listening.FindStringSubmatch(lines.Text()); match != nil {
			go func() { _, _ = io.Copy(io.Discard, output) }() // a full pipe would stop the server
			return match[1]
		}
	}
	t.Fatal("code-server ended without listening")
	return ""
}
