package config

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"ldlens/internal/platform"
	"ldlens/internal/source"
)

const whole = `# Every setting.
os = "macos@14.5"
arch = "aarch64"
root = "sysroot"
build = ["../build", "/opt/out"]
exclude = "third_party"
gpus = ["8.6", "sm_90", 7.5, 120]
severity.empty-entry = "off"

[env]
CUDA_HOME = "/opt/café"
OMP_NUM_THREADS = 4

[hosts]
"build/app" = ["plugins/*.so"]
`

func parse(text string) *Config { return Parse(source.NewFile("/"+FileName, text)) }

func TestEverySettingHoweverItIsSaved(t *testing.T) {
	for name, text := range map[string]string{
		"clean":            whole,
		"CRLF":             strings.ReplaceAll(whole, "\n", "\r\n"),
		"BOM":              source.BOM + whole,
		"no final newline": strings.TrimSpace(whole),
		"Latin-1":          "# caf\xe9\n" + strings.Replace(whole, "\nroot", " # \xe9\nroot", 1),
	} {
		c := parse(text)
		got := fmt.Sprintln(c.OS, c.Version, c.Arch, c.Root.Text, c.Build[1].Text, c.Exclude, c.GPUs, c.Severities[0].Key.Text,
			c.Env[0].Value.Text, c.Env[1].Value.Text, c.Hosts[0].Program.Text, c.Hosts[0].Plugins, c.Mistakes)
		want := "macos 14.5 arm64 sysroot /opt/out [{**/third_party}] [86 90 75 120] empty-entry /opt/café 4 build/app [{plugins/*.so}] []\n"
		if got != want {
			t.Errorf("%s:\n got %swant %s", name, got, want)
		}
	}
}

func TestMistakeIsOnItsLineAndTheRestApplies(t *testing.T) {
	for bad, want := range map[string]string{
		`os = "osx"`:               `unknown system "osx"`,
		`os = ["linux"]`:           "takes one value",
		`os = linux`:               "not valid TOML",
		`os = "linux`:              "not valid TOML",
		`os =`:                     "not valid TOML",
		`[env`:                     "not valid TOML",
		`server = "/bin/evil"`:     `unknown setting "server"`,
		`gpus = ["ampere"]`:        "not a compute capability",
		`exclude = ["[a"]`:         "not a pattern",
		`exclude = [["a"]]`:        "a list of strings",
		`root = "again"`:           "set twice",
		`env = "A=1"`:              "is a table",
		`env = { "A B" = "1" }`:    "cannot be the name",
		`env.os = "linux"`:         "move it above",
		`hosts.app.bin = ["*.so"]`: "needs quotes",
	} {
		c := parse("root = \"r\"\n" + bad + "\narch = \"arm64\"\n")
		if len(c.Mistakes) != 1 || c.Mistakes[0].Span.Line() != 2 || !strings.Contains(c.Mistakes[0].Message, want) {
			t.Errorf("%s: got %v, want one on line 2 with %q", bad, c.Mistakes, want)
		}
		if c.Root.Text != "r" || c.Arch != platform.ARM64 {
			t.Errorf("%s: the other lines gave root %q and arch %q", bad, c.Root.Text, c.Arch)
		}
	}
}

func TestUnclosedListIsBlamedAndNotTheLinesAfterIt(t *testing.T) {
	c := parse("exclude = [\"a\",\n  \"b\"\narch = \"arm64\"\nroot = \"r\"\n")
	if len(c.Mistakes) == 0 || c.Mistakes[0].Span.Line() != 1 || c.Arch != platform.ARM64 || c.Root.Text != "r" {
		t.Errorf("got %+v", c)
	}
}

func TestMistakesKeepValuesSecret(t *testing.T) {
	c := parse("[env]\nA = hunter2\nB = [\"hunter2\"]\nC = \"hunter2\" hunter2\n")
	if len(c.Mistakes) != 3 || slices.ContainsFunc(c.Mistakes, func(m Mistake) bool { return strings.Contains(m.Message, "hunter2") }) {
		t.Errorf("got %v", c.Mistakes)
	}
}

func TestPatterns(t *testing.T) {
	for _, test := range []struct {
		pattern, path string
		want          bool
	}{
		{"vendor", "a/vendor/x.sh", true},
		{"vendor/", "vendor/x.sh", true},
		{"vendor", "vendored/x.sh", false},
		{"/vendor", "a/vendor/x.sh", false},
		{"./old", "old/x.sh", true},
		{"*.old.sh", "a/b.old.sh", true},
		{"a/*.sh", "a/b/c.sh", false},
		{"a/**/c.sh", "a/c.sh", true},
		{"a/**/c.sh", "a/c.sh.d/b/c.sh", true},
		{"old*/**", "older", true},
		{"old*", "a/older", true},
		{"{{name}}", "a/{{name}}/x.sh", true},
		{"{a,b}", "a", false},
		{"../build/*.so", "../build/p.so", true},
		{strings.Repeat("**/a/", 40) + "b", strings.Repeat("a/", 200), false},
	} {
		pattern, _ := ParsePattern(test.pattern)
		if got := pattern.Match(test.path); got != test.want {
			t.Errorf("%q on %q = %v", test.pattern, test.path, got)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{whole, "a = [\n", "[[x]]\ny={z={}}", "os = '''\n", "[]\n=", "env = {}\nos = []"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, mistake := range parse(text).Mistakes {
			if span := mistake.Span; !span.InText() || span.Start > span.End || span.End > len(text) {
				t.Errorf("%q is at %d-%d", mistake.Message, span.Start, span.End)
			}
		}
	})
}
