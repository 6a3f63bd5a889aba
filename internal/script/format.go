package script

import (
	"path"
	"slices"
	"strings"

	"ldlens/internal/source"
)

// A Format is a kind of file and its front end.
type Format struct {
	Name string
	// Patterns match the end of a path, name by name, in the syntax of
	// path.Match: "*.sh", ".vscode/launch.json".
	Patterns []string
	// OnRequest means that a file is checked when it is named or opened, but that a scan does not open it.
	OnRequest bool
	// Interpreters are the programs that a #! line may name. They outrank Patterns.
	Interpreters []string
	// Comment starts a comment that runs to the end of its line; "" if there is none.
	Comment string
	// AnyLineEnd means that the front end also reads lines that end in a carriage return alone.
	AnyLineEnd bool
	// Run evaluates the file. It may keep its parse with source.Derive.
	Run func(e *Evaluator, file *source.File)
}

// A Shebang is a script's #! line, split as the kernel splits it.
type Shebang struct {
	Interpreter string
	Args        []string
}

// ParseShebang reads the #! line at the start of a file. It forgives a byte-order
// mark and a carriage return, which the kernel does not: the front end reports those.
func ParseShebang(head string) (Shebang, bool) {
	line, ok := strings.CutPrefix(strings.TrimPrefix(head, source.BOM), "#!")
	if !ok {
		return Shebang{}, false
	}
	line, _, _ = strings.Cut(line, "\n")
	if fields := strings.Fields(line); len(fields) > 0 {
		return Shebang{fields[0], fields[1:]}, true
	}
	return Shebang{}, false
}

// Program returns the file name of the interpreter, seeing through env.
func (s Shebang) Program() string {
	name := path.Base(s.Interpreter)
	if name == "env" {
		for i, arg := range s.Args {
			isOptionsValue := i > 0 && (s.Args[i-1] == "-u" || s.Args[i-1] == "-C")
			if !strings.HasPrefix(arg, "-") && !strings.Contains(arg, "=") && !isOptionsValue {
				return path.Base(arg)
			}
		}
	}
	return name
}

// BourneStartupNames are the start-up files of sh, bash and zsh, and their copies among dotfiles.
var BourneStartupNames = []string{
	".profile", ".bash_profile", ".bash_login", ".bashrc", ".bash_aliases", ".kshrc", ".xprofile", ".xsessionrc",
	".zshenv", ".zprofile", ".zshrc", ".zlogin", "bashrc", "bash_profile", "bash.bashrc", "zshenv", "zprofile", "zshrc", "zlogin",
}

var otherStartupNames = []string{"profile", ".cshrc", ".tcshrc", ".login", "csh.cshrc", "csh.login", "config.fish"}

// IsStartup reports whether a path names a shell's start-up file, or its copy among dotfiles.
func IsStartup(file string) bool {
	name := path.Base(file)
	return slices.Contains(BourneStartupNames, name) || slices.Contains(otherStartupNames, name) || strings.HasSuffix(path.Dir(file), "/etc/profile.d")
}
