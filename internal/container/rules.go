package container

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"syscall"

	"ldlens/internal/analysis"
	"ldlens/internal/archive"
	"ldlens/internal/launch"
	"ldlens/internal/machine"
	"ldlens/internal/script"
	"ldlens/internal/shown"
	"ldlens/internal/source"
	"ldlens/internal/toolkit"
)

// Analyzer returns the rules that hold because an image is a whole machine. They run after all others.
// Those take an absent program for a sign of a partial copy of a system, or of a script that is for another.
func Analyzer(config archive.Config) *analysis.Analyzer {
	return &analysis.Analyzer{Name: "container", Run: func(pass *analysis.Pass) {
		pass.Diagnostics = slices.DeleteFunc(pass.Diagnostics, isLeftToHost)
		for _, l := range pass.Launches {
			if isMounted(config, l) {
				dropFindings(pass, l)
			} else if why := whyNoStart(pass.View, config, l); why != "" {
				report(pass, l, why)
			}
		}
	}}
}

// isLeftToHost reports whether a finding is about the GPU's driver, which the runtime brings in.
func isLeftToHost(d analysis.Diagnostic) bool {
	isOwn := func(key analysis.Key) bool { return key.Kind != analysis.KeyLoad || !toolkit.IsDriverLibrary(key.Name) }
	return d.Rule == "cuda-no-driver" || d.Rule == "missing-library" && len(d.Keys) > 0 && !slices.ContainsFunc(d.Keys, isOwn)
}

// isMounted reports whether an absent program would lie in a volume, which is filled when the container starts.
func isMounted(config archive.Config, l *launch.Launch) bool {
	for volume := range config.Volumes {
		if l.Status == launch.Missing && l.Path != "" && machine.Within(path.Clean(l.Path), path.Clean(volume)) {
			return true
		}
	}
	return false
}

func isAbout(l *launch.Launch) func(analysis.Diagnostic) bool {
	return func(d analysis.Diagnostic) bool {
		return slices.Contains(d.Keys, analysis.ProgramKey(l.Word().Value.String()))
	}
}

func dropFindings(pass *analysis.Pass, l *launch.Launch) {
	pass.Diagnostics = slices.DeleteFunc(pass.Diagnostics, isAbout(l))
}

// report makes an error of another rule's finding on the same program, which knows more, or else adds one.
func report(pass *analysis.Pass, l *launch.Launch, why string) {
	file := pass.View.Stat(l.Path)
	i := slices.IndexFunc(pass.Diagnostics, isAbout(l))
	foundElsewhere := i >= 0 && pass.Diagnostics[i].Doubts&analysis.Absent == 0 && file.Err == syscall.ENOENT
	if foundElsewhere {
		pass.Diagnostics[i].Doubts = 0
		pass.Diagnostics[i] = pass.Diagnostics[i].Weighed()
		return
	}
	dropFindings(pass, l)
	d := analysis.Diagnostic{Rule: "missing-program", Span: l.Word().Span, Keys: []analysis.Key{analysis.ProgramKey(l.Word().Value.String())}}
	d.Message = why
	interpreted := l
	for interpreted.Interprets {
		interpreted = interpreted.Parent
	}
	switch text, err := pass.View.Text(interpreted.Path); {
	case l.Interprets && err == nil:
		d.Span, d.Message = text.Line(1), fmt.Sprintf("%s will not start: its interpreter %s", interpreted.Name(), why)
		pass.Report(d)
	case file.IsFile() && d.Span.Path() == StartFile:
		d.Span = source.Binary(file.Path)
		pass.Report(d)
	default:
		pass.ReportLaunch(l, d)
	}
}

// whyNoStart says why a launch is sure to fail before any loader runs, or returns "".
func whyNoStart(view *machine.View, config archive.Config, l *launch.Launch) string {
	name := l.Word().Value.String()
	safeName, isWhole := shown.Program(name)
	switch {
	case l.Guarded || l.Branched || l.Env.Open() || l.Effects.Level >= script.Built:
		return ""
	case l.Status == launch.Found && l.Parent == nil && isForRootAlone(view.Stat(l.Path)) && !runsAsRoot(config):
		return l.Path + " cannot be run: only root may execute it, and the image runs as another user"
	case l.Status == launch.Found && l.Parent == nil && l.Process == nil && !strings.HasPrefix(view.Head(l.Path), "#!"):
		return name + " cannot be run: it is no program, and has no #! line, without which only a shell can start a script"
	case l.Status == launch.Found || l.Status == launch.Undecidable || l.Path != "" && l.Effects.MayCreate(l.Path):
		return ""
	case l.Status == launch.NotExecutable && view.Stat(l.Path).IsFolder():
		return l.Path + " cannot be run: it is a folder"
	case l.Status == launch.NotExecutable:
		return l.Path + " cannot be run: it has no execute permission (chmod +x)"
	case l.Path == "" && mayBeApplet(view, l):
		return ""
	case l.Path == "" && shown.MayBeValue(l.Word().Span):
		return "the word after this setting is run as a program, and the image has none of that name"
	case !isWhole:
		return safeName + " is taken whole for a program's name, arguments and all, and the image has none of that name"
	case l.Path == "":
		return name + " is not on the image's PATH"
	}
	switch info, link := view.Stat(l.Path), view.Lstat(l.Path); {
	case info.Err == syscall.ELOOP:
		return l.Path + " leads into a loop of links"
	case link.Kind == machine.Link:
		return fmt.Sprintf("%s is a link to %s, which is not in the image", l.Path, link.Link)
	case l.Parent == nil && name == "/bin/sh":
		return `/bin/sh is not in the image, and the shell form of ENTRYPOINT or CMD needs it: use the form ["program", "argument"]`
	}
	return l.Path + " is not in the image"
}

func isForRootAlone(file *machine.Info) bool { return file.UID == 0 && file.Mode&0o011 == 0 }

func runsAsRoot(config archive.Config) bool {
	user, _, _ := strings.Cut(config.User, ":")
	return user == "" || user == "0" || user == "root"
}

// mayBeApplet reports whether BusyBox's shell may have a command built in.
func mayBeApplet(view *machine.View, l *launch.Launch) bool {
	return l.Parent != nil && launch.IsUtility(l.Name()) && view.Stat("/bin/busybox").Exists()
}
