package startup

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"ldlens/internal/env"
	"ldlens/internal/fixture"
	"ldlens/internal/machine"
	"ldlens/internal/testenv"
)

func machineOf(t *testing.T, archive string) *machine.Machine {
	t.Helper()
	_, options := fixture.Build(t, archive)
	m, err := machine.New(options)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func login(shell string) env.Env { return env.FromList([]string{"HOME=/home/u", "PATH=/bin", shell}) }

func TestOrder(t *testing.T) {
	const files = `
-- etc/profile --
-- etc/zshrc --
-- home/u/.profile --
-- home/u/.bash_login --
-- home/u/.bashrc --
-- home/u/.zshenv --
ZDOTDIR=$HOME/z
-- home/u/.zshrc --
-- home/u/z/.zshrc --
-- home/u/z/.zprofile --
`
	for _, test := range []struct{ system, shell, want string }{
		{"linux", "", "/etc/profile ~/.bash_login ~/.bashrc"},
		{"linux", "SHELL=/bin/dash", "/etc/profile ~/.profile"},
		{"macos 10.11", "", "/etc/profile ~/.bash_login"},
		{"macos 14.5", "", "~/.zshenv ~/z/.zprofile /etc/zshrc ~/z/.zshrc"},
	} {
		var got []string
		for _, step := range Evaluate(machineOf(t, "-- machine --\n"+test.system+files).View(), login(test.shell)).Steps {
			got = append(got, strings.Replace(step.Path, "/home/u", "~", 1))
		}
		if strings.Join(got, " ") != test.want {
			t.Errorf("%s %s: got %q, want %q", test.system, test.shell, got, test.want)
		}
	}
}

func TestEnvironment(t *testing.T) {
	m := machineOf(t, `
-- etc/environment --
LANG=C
-- home/u/.profile --
. ~/.bashrc
export PATH=$HOME/bin:$PATH
-- home/u/.bashrc --
case $- in *i*) ;; *) return;; esac
export PATH=/cuda/bin:$(tool --prefix)/bin:$PATH
export LD_LIBRARY_PATH=/cuda/lib64${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
OWN=1
eval "$(tool init)"
`)
	view := m.View()
	got := Environment(view, login(""), []string{"PATH=/bin:/editor/bin", "TERM=dumb"})
	for name, want := range map[string]string{"PATH": "/home/u/bin:/cuda/bin:/bin:/editor/bin", "LD_LIBRARY_PATH": "/cuda/lib64", "TERM": "dumb", "OWN": "…", "HOME": "/home/u"} {
		if value, _ := got.Passed(name); value.String() != want || value.Span().Valid() {
			t.Errorf("%s is %q at %v, want %q nowhere", name, value, value.Span(), want)
		}
	}
	if got.Likely("LANG") != "C" {
		t.Error("/etc/environment was not read")
	}
	m.SetOverlay("/home/u/.bashrc", "")
	if !view.Stale() || Environment(m.View(), login(""), nil).Likely("PATH") != "/home/u/bin:/bin" {
		t.Error("an edit to .bashrc changed nothing")
	}
}

// Each file adds its name to a variable, so the real shell shows the order in which it read them.
func TestOrderOfRealShells(t *testing.T) {
	const sh, csh, fish = "export SEEN=$SEEN:NAME\n", "setenv SEEN ${SEEN}:NAME\n", "set -gx SEEN $SEEN:NAME\n"
	for shell, test := range map[string]struct{ line, files string }{
		"dash": {sh, ".profile .bash_profile"},
		"zsh":  {sh, ".zshenv .zprofile .zshrc .zlogin .profile"},
		"tcsh": {csh, ".tcshrc .cshrc .login"},
		"fish": {fish, ".config/fish/config.fish .config/fish/conf.d/b.fish .config/fish/conf.d/a.fish"},
	} {
		t.Run(shell, func(t *testing.T) {
			program, home := testenv.Tool(t, shell), t.TempDir()
			for name := range strings.FieldsSeq(test.files) {
				testenv.WriteFile(t, filepath.Join(home, name), strings.Replace(test.line, "NAME", name, 1))
			}
			variables := []string{"HOME=" + home, "PATH=/usr/bin:/bin", "SHELL=" + program, "SEEN=start", "TERM=dumb"}
			command := exec.CommandContext(t.Context(), program)
			command.Args, command.Env = []string{"-" + shell}, variables
			if command.Stdin = strings.NewReader("printenv SEEN > ~/seen\n"); shell == "zsh" {
				command.Args = append(command.Args, "-i", "+m")
			}
			output, _ := command.CombinedOutput()
			want, err := os.ReadFile(home + "/seen")
			if err != nil {
				t.Fatalf("%v\n%s", err, output)
			}
			m, _ := machine.New(machine.Options{})
			if got := Evaluate(m.View(), env.FromList(variables)).Exit.Likely("SEEN"); got+"\n" != string(want) {
				t.Errorf("got %q, and %s has %q", got, shell, want)
			}
		})
	}
}

func TestHomebrewIsOnPath(t *testing.T) {
	for _, prefix := range []string{"/opt/homebrew", "/usr/local"} {
		for _, row := range []struct{ shell, file, text string }{
			{"zsh", ".zprofile", `eval "$(BREW shellenv)"`},
			{"zsh", ".zshrc", `[[ -x BREW ]] && eval $(BREW shellenv zsh)`},
			{"zsh", ".zshrc", `source <(BREW shellenv)`},
			{"bash", ".bash_profile", "for b in /absent/bin/brew BREW; do\n if [ -x $b ]; then eval \"`$b shellenv`\"; break; fi\ndone"},
			{"fish", ".config/fish/config.fish", `eval "$(BREW shellenv)"`},
			{"fish", ".config/fish/config.fish", `eval (BREW shellenv fish)`},
			{"fish", ".config/fish/config.fish", `BREW shellenv | source`},
			{"tcsh", ".tcshrc", "eval `BREW shellenv`"},
		} {
			text := strings.ReplaceAll(row.text, "BREW", prefix+"/bin/brew")
			_, options := fixture.Build(t, "-- machine --\nmacos 15.5 arm64\n-- "+prefix[1:]+"/bin/brew --\n#!/bin/bash\n-- Users/u/"+row.file+" --\n"+text+"\n")
			m, err := machine.New(options)
			if err != nil {
				t.Fatal(err)
			}
			base := env.FromList([]string{"HOME=/Users/u", "SHELL=/bin/" + row.shell, "PATH=/usr/bin:/bin"})
			got, known := Evaluate(m.View(), base).Exit.Get("PATH").Value.Known()
			if want := prefix + "/bin:/usr/bin:/bin"; !known || got != want {
				t.Errorf("%s: %s gives PATH=%s, want %s", row.shell, text, got, want)
			}
		}
	}
}
