package launch

import (
	"path"
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/machine"
	"ldlens/internal/script"
	"ldlens/internal/script/formats"
)

// throughLoader returns the environment as ld.so sees it when it is started by hand, with its
// options in place of its variables. It reports false where the command is not followed.
func (l *launcher) throughLoader(launch *Launch, command []script.Word, passed env.Env) (env.Env, bool) {
	if launch.Status != Found || len(command) == 0 || !l.loadsLikeExec(launch, command[0]) {
		return passed, false
	}
	options := slices.DeleteFunc(slices.Clone(launch.Words[1:len(launch.Words)-len(command)]), inhibitsCache)
	for ; len(options) >= 2; options = options[2:] {
		value := options[1].Value
		switch options[0].Value.String() {
		case "--library-path":
			passed = passed.Export("LD_LIBRARY_PATH", value)
		case "--preload":
			if earlier, isSet := passed.Passed("LD_PRELOAD"); isSet != env.No {
				value = env.Concat(earlier, env.Text(":"), value)
			}
			passed = passed.Export("LD_PRELOAD", value)
		}
	}
	return passed, len(options) == 0
}

// loadsLikeExec reports whether handing a word to ld.so is like running it. ld.so does not
// search PATH or ask for an execute bit, and its options do not reach the program's children.
func (l *launcher) loadsLikeExec(launch *Launch, word script.Word) bool {
	program, known := word.Text()
	if !known || !strings.Contains(program, "/") {
		return false
	}
	if _, wraps := wrappers()[path.Base(program)]; wraps || formats.ByInterpreter(path.Base(program)) != nil {
		return false
	}
	info := l.view.Stat(machine.Join(launch.Dir, program))
	return !info.Exists() || info.Executable()
}

func inhibitsCache(word script.Word) bool { return word.Value.String() == "--inhibit-cache" }

// loaderByHand returns the path of the ld.so that this launch is the argument of, or "", and whether that ignores its cache.
func (l *Launch) loaderByHand() (interpreter string, noCache bool) {
	if l.Parent == nil || !wrappers()[l.Parent.Name()].loads {
		return "", false
	}
	return l.Parent.Path, slices.ContainsFunc(l.Parent.Words, inhibitsCache)
}
