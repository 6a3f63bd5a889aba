package script

import (
	"path"
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/machine"
	"ldlens/internal/platform"
)

// A Level is how far the files may have moved on from what is on disk now.
type Level uint8

// The levels, in rising order of doubt.
const (
	Untouched    Level = iota
	Ran                // a program ran that may write files, though not installed software
	Built              // a build, download or installation ran: any absent file may exist by now
	OtherMachine       // the paths belong to another machine, such as a container image
)

// maxTouched bounds the paths that are tracked one by one.
const maxTouched = 64

// Effects are what the script may have done to files so far. They only grow,
// and do not fork with branches.
type Effects struct {
	Level   Level
	Site    Site // the other machine that the script is running on, which then keeps track of its own files
	touched []string
}

// installed are the folders that only an installation is expected to change.
var installed = []string{"/bin", "/sbin", "/lib", "/lib64", "/usr", "/opt", "/Applications", "/Library", "/System", "/Developer"}

// Touches reports whether the script itself wrote or removed the path, something in it, or a folder above it.
func (e Effects) Touches(name string) bool {
	name = path.Clean(name)
	return slices.ContainsFunc(e.touched, func(touched string) bool {
		return machine.Within(name, touched) || machine.Within(touched, name)
	})
}

// MayCreate reports whether a path that is absent now may exist by this point in the script.
func (e Effects) MayCreate(name string) bool {
	isInstalled := func(folder string) bool { return machine.Within(name, folder) }
	return e.Level >= Built || e.Level == Ran && !slices.ContainsFunc(installed, isInstalled) || e.Touches(name)
}

// Effects returns what the script may have done to files so far.
func (e *Evaluator) Effects() Effects { return e.run.effects }

// Raise notes that something ran.
func (e *Evaluator) Raise(level Level) {
	effects := &e.run.effects
	effects.Level = max(effects.Level, level)
	if effects.Site != nil {
		effects.Site = effects.Site.Disturbed()
	}
}

// Touch notes that the script writes or removes a path.
func (e *Evaluator) Touch(value env.Value) {
	effects := &e.run.effects
	name, known := e.Absolute(value)
	name = path.Clean(name)
	switch {
	case !known || len(effects.touched) == maxTouched:
		e.Raise(Built)
	case effects.Site != nil:
		e.MoveTo(effects.Site.Wrote(name))
	case !machine.Within(name, "/dev") && !slices.Contains(effects.touched, name):
		effects.touched = append(effects.touched, name)
	}
}

// Absolute returns the path that a value names from the working folder, if that is known.
func (e *Evaluator) Absolute(value env.Value) (string, bool) {
	name, known := value.Known()
	if !known || name == "" || name[0] != '/' && e.Dir == "" {
		return "", false
	}
	return machine.Join(e.Dir, name), true
}

// TestFile decides a file test, given by its letter as in test -d.
func (e *Evaluator) TestFile(letter byte, value env.Value) env.Truth {
	if value.Empty() == env.Yes {
		return env.No
	}
	name, known := e.Absolute(value)
	if !known || e.run.effects.Level == OtherMachine || e.run.effects.Touches(name) || isLive(name) {
		return env.Maybe
	}
	info := e.View.Stat(name)
	if letter == 'L' || letter == 'h' {
		info = e.View.Lstat(name)
	}
	if !info.Exists() {
		if info.Denied() || e.run.effects.MayCreate(name) || e.inSharedCache(name) || MeantFromAbove(e.View, e.Dir, value.String()) {
			return env.Maybe
		}
		return env.No
	}
	return testExisting(letter, info)
}

// MeantFromAbove reports whether a relative path exists from one of the few folders above
// the working one. The script is then likely run from there, and not from its own folder.
func MeantFromAbove(view *machine.View, folder, name string) bool {
	const maxClimb = 5
	for range maxClimb {
		folder = path.Dir(folder)
		if strings.HasPrefix(name, "/") || strings.Count(folder, "/") < 2 {
			break
		}
		if view.Stat(machine.Join(folder, name)).Exists() {
			return true
		}
	}
	return false
}

func testExisting(letter byte, info *machine.Info) env.Truth {
	switch letter {
	case 'e', 'a':
		return env.Yes
	case 'f':
		return env.Is(info.IsFile())
	case 'd':
		return env.Is(info.IsFolder())
	case 'L', 'h':
		return env.Is(info.Kind == machine.Link)
	case 'x':
		return env.Is(info.Mode&0o111 != 0)
	case 'r':
		return env.Is(info.Mode&0o004 != 0).Or(env.Maybe)
	case 's':
		if info.IsFile() {
			return env.Is(info.Size > 0)
		}
	}
	return env.Maybe
}

// isLive reports whether a path shows the state of a running system, which may differ at the launch.
func isLive(name string) bool {
	return slices.ContainsFunc([]string{"/dev", "/proc", "/sys", "/run", "/var/run"}, func(folder string) bool {
		return machine.Within(name, folder)
	})
}

// inSharedCache reports whether a Mac is being checked from afar, where its own files may be left out.
func (e *Evaluator) inSharedCache(name string) bool {
	return e.View.OS == platform.MacOS && machine.BelongsToSystem(name) && !e.View.Stat("/System/Library").Exists()
}

// Settled reports whether a folder will hold, at this point in the script, just what it holds now.
func (e *Evaluator) Settled(folder string) bool {
	return !e.run.effects.MayCreate(folder) && !isLive(folder) && !e.View.Stat(folder).Denied()
}
