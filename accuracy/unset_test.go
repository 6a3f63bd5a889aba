package accuracy

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"ldlens/internal/testenv"
)

// A reader is a real tool, with the ways to set PYTHONPATH to a value in its language.
type reader struct {
	words           []string
	extension, tail string
	settings        []string
}

const printPath = "\nprintenv PYTHONPATH\n"

var readers = []reader{
	{[]string{"bash"}, ".bash", printPath, []string{"export PYTHONPATH=%s", "set -u\nexport PYTHONPATH=%s"}},
	{[]string{"zsh", "-f"}, ".zsh", printPath, []string{"export PYTHONPATH=%s", "setopt nounset\nexport PYTHONPATH=%s"}},
	{[]string{"tcsh", "-f"}, ".csh", printPath, []string{"setenv PYTHONPATH %s", "setenv PYTHONPATH=%s"}},
	{[]string{"fish", "--no-config"}, ".fish", printPath, []string{"set -gx PYTHONPATH %s", "export PYTHONPATH=%s"}},
	{[]string{"make", "-f"}, ".mk", "\nall:\n\t@printenv PYTHONPATH\n", []string{
		"export PYTHONPATH = %s", "export PYTHONPATH := %s", "export PYTHONPATH += %s", "export PYTHONPATH ?= %s",
		"export PYTHONPATH = $(LATER)/lib:%s\nLATER = /usr",
	}},
}

// Each language has its own way to fail on a variable that is unset, and a fix that adds an expansion must not lead there.
func TestFixesKeepFoldersWhenTheOldValueIsUnset(t *testing.T) {
	values := []string{"/usr/bin:PYTHONPATH", "PYTHONPATH:/usr/bin", "'/usr/bin:$PYTHONPATH'", "/usr/bin:$PYTHONPATH", "/usr/bin:%PYTHONPATH%", `"/usr/bin /usr/lib"`}
	for _, r := range readers {
		t.Run(r.words[0], func(t *testing.T) {
			tool, home := testenv.Tool(t, r.words[0]), t.TempDir()
			inHome := func(words ...string) string {
				c := command(t, words...)
				c.Env, c.Dir = []string{"HOME=" + home, "PATH=/usr/bin:/bin"}, home
				return run(t, c).stdout
			}
			foldersOf := func(script string) []string {
				entries := strings.Split(strings.TrimSpace(inHome(slices.Concat([]string{tool}, r.words[1:], []string{script})...)), ":")
				return slices.DeleteFunc(entries, func(entry string) bool { return entry != "/usr/bin" && entry != "/usr/lib" })
			}
			changed := 0
			for _, setting := range r.settings {
				for _, value := range values {
					script, text := home+"/job"+r.extension, fmt.Sprintf(setting, value)+r.tail
					testenv.WriteFile(t, script, text)
					before := foldersOf(script)
					inHome(program, "fix", script)
					fixed, err := os.ReadFile(script)
					must(t, err)
					if string(fixed) == text {
						continue
					}
					changed++
					if after := foldersOf(script); len(after) < len(before) {
						t.Errorf("fix turned\n%s\ninto\n%s\nwhich sets %q and not %q", text, fixed, after, before)
					}
				}
			}
			if changed == 0 {
				t.Error("nothing was fixed")
			}
		})
	}
}
