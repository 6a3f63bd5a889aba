package destination

import (
	"iter"
	"path"
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/env"
	"ldlens/internal/launch"
	"ldlens/internal/machine"
	"ldlens/internal/platform"
	"ldlens/internal/script"
)

// writtenPaths yields the absolute paths that an entry point launches, enters, sources or searches in any case: as a value, and tidied.
func writtenPaths(pass *analysis.Pass) iter.Seq2[env.Value, string] {
	return func(yield func(env.Value, string) bool) {
		more := true
		offer := func(scene script.Scene, value env.Value) {
			name, known := value.Known()
			if more && known && !scene.Branched && path.IsAbs(name) {
				more = yield(value, path.Clean(name))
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
			return other("it starts " + l.Name() + ", a program of " + system.Name), !usesLocalSoftware(pass)
		}
	}
	for _, name := range writtenPaths(pass) {
		system := platform.OfPath(name)
		// Another's home folder says little: people carry such lines from one computer to the next.
		if system != nil && system != pass.View.System() && !inSomeHome(name) && !pass.View.Stat(name).Exists() {
			return other("it names " + name + ", a path of " + system.Name), !usesLocalSoftware(pass)
		}
	}
	return here, false
}

func inSomeHome(name string) bool {
	system := platform.OfPath(name)
	return system != nil && machine.Within(name, system.Homes)
}

// commonUsers have a home folder on many machines.
var commonUsers = strings.Fields("root user ubuntu debian admin ec2-user pi vagrant runner jenkins jovyan vscode node app docker")

// ownHome finds that the file spells out the home folder of this machine's user.
func ownHome(pass *analysis.Pass) (analysis.Destination, bool) {
	home := pass.Home()
	if home == "" || slices.Contains(commonUsers, path.Base(home)) {
		return here, false
	}
	for value := range writtenPaths(pass) {
		if strings.HasPrefix(strings.TrimLeft(value[0].Origin.Text(), `"'`), home+"/") {
			return here, true
		}
	}
	return here, false
}

// commonFolders are on so many machines that their presence shows nothing.
var commonFolders = strings.Fields(`/tmp /var /etc /dev /proc /sys /run /snap /usr/local/bin /usr/local/sbin /usr/local/lib /usr/local/lib64
	/usr/local/include /usr/local/share /usr/local/etc /usr/local/src /usr/local/cuda /usr/local/go /opt/homebrew /opt/local`)

// namesLocalSoftware reports whether the file names a path that exists here, outside its own checkout, and that not every machine has.
func namesLocalSoftware(pass *analysis.Pass) bool {
	for _, name := range writtenPaths(pass) {
		isOwn := isInProject(pass, name) || machine.Within(pass.View.RealPath(pass.Entry.Path), name)
		isTelling := !isCommon(name, homeAbove(pass, name)) || sharesScratchFolder(name, pass.Entry.Path)
		if !isOwn && isTelling && pass.View.Stat(name).Exists() {
			return true
		}
	}
	return false
}

// homeAbove returns the administrator's home folder if a path is in it, and otherwise the user's.
func homeAbove(pass *analysis.Pass, name string) string {
	if home := pass.View.System().RootHome; machine.Within(name, home) {
		return home
	}
	return pass.Home()
}

func isCommon(name, home string) bool {
	if below, inHome := strings.CutPrefix(name+"/", home+"/"); inHome && home != "" {
		first, _, _ := strings.Cut(below, "/")
		return first == "" || first[0] == '.' || first == "bin" || first == "go"
	}
	inCommonFolder := slices.ContainsFunc(commonFolders, func(folder string) bool { return machine.Within(name, folder) })
	return inCommonFolder || machine.BelongsToSystem(name) || !machine.IsInstallation(name) || name == "/usr/local"
}

// sharesScratchFolder reports whether a path lies in the same folder of /tmp as a file, so that it is not there by chance.
func sharesScratchFolder(name, file string) bool {
	below, inScratch := strings.CutPrefix(file, "/tmp/")
	folder, _, _ := strings.Cut(below, "/")
	return inScratch && machine.Within(name, "/tmp/"+folder)
}
