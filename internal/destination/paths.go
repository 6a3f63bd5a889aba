package destination

import (
	"iter"
	"path"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/env"
	"ldlens/internal/launch"
	"ldlens/internal/machine"
	"ldlens/internal/platform"
	"ldlens/internal/script"
)

// writtenPaths yields the absolute paths that an entry point launches, enters, sources or searches in any case.
func writtenPaths(pass *analysis.Pass) iter.Seq[string] {
	return func(yield func(string) bool) {
		more := true
		offer := func(scene script.Scene, value env.Value) {
			if name, known := value.Known(); more && known && !scene.Branched && path.IsAbs(name) {
				more = yield(path.Clean(name))
			}
		}
		for _, l := range pass.Launches {
			if l.Parent == nil && !l.Guarded {
				offer(l.Scene, l.Word().Value)
			}
		}
		for _, visit := range pass.Trace.Visits {
			if !visit.Guarded {
				offer(visit.Scene, visit.Word.Value)
			}
		}
		for _, setting := range pass.Trace.Settings {
			if env.About(setting.Name).Role == env.Other {
				continue
			}
			for _, entry := range setting.Value.Entries() {
				if entry.By() == setting.Assignment {
					offer(setting.Scene, entry.Value)
				}
			}
		}
	}
}

// otherSystem finds programs or paths that only another system has, and no software that is here.
func otherSystem(pass *analysis.Pass) (analysis.Destination, bool) {
	for _, l := range pass.Launches {
		system := platform.OfProgram(l.Name())
		if system != nil && system != pass.View.System() && l.Status != launch.Found && !l.Guarded && !l.Branched {
			return other("it starts " + l.Name() + ", a program of " + system.Name), !namesLocalSoftware(pass)
		}
	}
	for name := range writtenPaths(pass) {
		system := platform.OfPath(name)
		// Another's home folder says little: people carry such lines from one computer to the next.
		if system != nil && system != pass.View.System() && !inSomeHome(name) && !pass.View.Stat(name).Exists() {
			return other("it names " + name + ", a path of " + system.Name), !namesLocalSoftware(pass)
		}
	}
	return here, false
}

func inSomeHome(name string) bool {
	system := platform.OfPath(name)
	return system != nil && machine.Within(name, system.Homes)
}

// localPaths finds that the file names software that is here.
func localPaths(pass *analysis.Pass) (analysis.Destination, bool) {
	return here, namesLocalSoftware(pass)
}

// commonFolders are on so many machines that their presence shows nothing. ~ is the user's home.
var commonFolders = strings.Fields(`/tmp /var /etc /dev /proc /sys /run /snap /usr/local/bin /usr/local/sbin /usr/local/lib /usr/local/lib64
	/usr/local/include /usr/local/share /usr/local/etc /usr/local/src /usr/local/cuda /usr/local/go /opt/homebrew /opt/local ~/bin ~/go`)

// namesLocalSoftware reports whether the file names a path that exists here, outside its own checkout, and that not every machine has.
func namesLocalSoftware(pass *analysis.Pass) bool {
	for name := range writtenPaths(pass) {
		isOwn := isInProject(pass, name) || machine.Within(pass.View.RealPath(pass.Entry.Path), name)
		if !isOwn && !isCommon(name, pass.Home()) && pass.View.Stat(name).Exists() {
			return true
		}
	}
	return false
}

func isCommon(name, home string) bool {
	for _, folder := range commonFolders {
		if machine.Within(name, strings.Replace(folder, "~", home, 1)) {
			return true
		}
	}
	return machine.BelongsToSystem(name) || !machine.IsInstallation(name) || name == "/usr/local" || name == home || strings.HasPrefix(name, home+"/.")
}
