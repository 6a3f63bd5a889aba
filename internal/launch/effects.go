package launch

import (
	"slices"
	"strings"
	"sync"

	"ldlens/internal/script"
)

// An effect is what a well-known program does to files.
type effect uint8

const (
	readsOnly  effect = iota + 1
	writesAll         // each operand
	writesLast        // the last operand
	compiles          // the operand of -o
	builds            // anything, anywhere
)

var effectNames = map[effect]string{
	readsOnly: "awk basename cat clear cmp column comm cut date df diff dircolors dirname dmesg du echo egrep expr false fgrep file " +
		"free getconf getent getopt gettext grep groups head hostname id kill ldd less locale logger ls lsb_release lscpu md5sum more nm " +
		"nproc nvidia-smi od otool paste pgrep pkg-config printenv printf ps pwd readelf readlink realpath rev seq sha1sum sha256sum sleep " +
		"sort stat stty sw_vers sysctl tac tail test tput tr true tty uname uniq uptime wc whereis which who whoami xcode-select [",
	writesAll:  "chmod chown mkdir mkfifo mv rm rmdir shred tee touch truncate unlink patchelf install_name_tool codesign",
	writesLast: "cp ln install rsync scp ditto",
	compiles:   "cc c++ gcc g++ clang clang++ gfortran nvcc mpicc mpicxx mpic++ mpif90 mpifort ld rustc",
	builds: "make gmake cmake ninja meson scons bazel cargo go xcodebuild swift configure autoreconf gradle gradlew mvn npm yarn pnpm " +
		"pip pip3 uv poetry virtualenv conda mamba micromamba spack brew port apt apt-get dpkg dnf yum rpm zypper pacman apk installer " +
		"git svn curl wget tar unzip gunzip 7z hdiutil mount ldconfig update-alternatives",
}

var effects = sync.OnceValue(func() map[string]effect {
	byName := map[string]effect{}
	for effect, names := range effectNames {
		for name := range strings.FieldsSeq(names) {
			byName[name] = effect
		}
	}
	return byName
})

// IsUtility reports whether a program is one whose work is known, and loads nothing of the user's.
func IsUtility(name string) bool { return effects()[name] != 0 && effects()[name] < compiles }

// everyday are further programs that any system has, and that load nothing of the user's.
var everyday = []string{
	"adduser", "bash", "bc", "bzip2", "dash", "dd", "find", "groupadd", "gzip", "join", "mktemp", "patch", "sed", "sh", "shuf", "split", "ssh", "su",
	"sudo", "sync", "systemctl", "useradd", "usermod", "xargs", "xz", "yes", "zcat", "zip", "zsh",
}

// IsEveryday reports whether a program is a utility, a build tool, a package manager or a wrapper, whose own loading nobody doubts.
func IsEveryday(name string) bool {
	_, isWrapper := wrappers()[name]
	return effects()[name] != 0 || isWrapper || slices.Contains(everyday, name)
}

// OnlyReads reports whether a program is known to change no file.
func OnlyReads(name string) bool { return effects()[name] == readsOnly }

// WritesOperands reports whether a program is known to write, move or delete what its arguments name.
func WritesOperands(name string) bool {
	return effects()[name] == writesAll || effects()[name] == writesLast
}

// Compiles reports whether a program is known to write nothing but the operand of -o, or a file in its working folder.
func Compiles(name string) bool { return effects()[name] == compiles }

// onlyAsks reports whether a first argument makes a build tool or a package manager print something, and change nothing.
func onlyAsks(name, verb string) bool {
	return strings.HasPrefix(verb, "shell.") || name == "go" && verb == "env" ||
		slices.Contains([]string{"shellenv", "shell", "--prefix", "--version", "info", "show", "list", "rev-parse", "describe"}, verb)
}

// noteEffects records what a well-known program does to files, and reports whether it is one.
func noteEffects(e *script.Evaluator, name string, args []script.Word) bool {
	effect := effects()[name]
	if effect == builds && len(args) > 0 && onlyAsks(name, args[0].Value.String()) {
		return true
	}
	for i, arg := range args {
		operand := !strings.HasPrefix(arg.Value.String(), "-")
		switch {
		case effect == writesAll && operand, effect == writesLast && operand && i == len(args)-1:
			e.Touch(arg.Value)
		case effect == writesLast && strings.HasPrefix(arg.Value.String(), "-t"), effect == writesLast && arg.Value.String() == "-d":
			e.Raise(script.Built)
		case effect == compiles && i > 0 && args[i-1].Value.String() == "-o":
			e.Touch(arg.Value)
		}
	}
	switch effect {
	case compiles:
		e.Raise(script.Ran)
	case builds:
		e.Raise(script.Built)
	}
	return effect != 0
}
