package programs

import (
	"fmt"
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/env"
	"ldlens/internal/launch"
	"ldlens/internal/locate"
	"ldlens/internal/machine"
	"ldlens/internal/platform"
)

// interpreters load native code that cannot always be seen from here, so a variable set for one is taken to be needed.
var interpreters = []string{"python", "pythonw", "perl", "ruby", "java", "node", "php", "tclsh", "wish", "lldb", "R", "Rscript", "open"}

func checkDrops(pass *analysis.Pass) {
	for _, l := range pass.Launches {
		if len(l.Dropped) == 0 || l.Status != launch.Found || !slices.Contains(interpreters, strings.TrimRight(l.Name(), "0123456789.")) || !runsCode(l) {
			continue
		}
		for _, drop := range l.Dropped {
			facts := env.About(drop.Name)
			_, passed := l.Env.Passed(drop.Name)
			isLoadersPath := facts.Role != env.Option && facts.System == pass.View.OS
			staysLost := drop.At == l || passed == env.No
			// Scripts run the system's interpreters through sudo for chores that need nothing of theirs.
			isChore := drop.At.Name() == "sudo" && !strings.ContainsAny(l.Word().Span.Text(), "/$")
			if drop.By != nil && isLoadersPath && staysLost && !isChore && !servesAnother(pass, drop) {
				pass.ReportLaunch(l, dropped(pass, l, drop))
			}
		}
	}
}

// runsCode reports whether an interpreter is given something of the user's to run, or none at all.
func runsCode(l *launch.Launch) bool {
	return len(l.Words) == 1 || !slices.Contains([]string{"-e", "-pe", "-ne", "-pi", "-V", "--version", "-version"}, l.Words[1].Value.String())
}

// servesAnother reports whether some program that is not the system's does get the variable.
func servesAnother(pass *analysis.Pass, drop launch.Drop) bool {
	return slices.ContainsFunc(pass.Launches, func(l *launch.Launch) bool {
		gets := l.Env.Get(drop.Name).By == drop.By && !slices.ContainsFunc(l.Dropped, func(d launch.Drop) bool { return d.Name == drop.Name })
		return gets && (l.Status == launch.Undecidable || l.Process != nil && !machine.BelongsToSystem(l.Process.Images[0].File.Path))
	})
}

func dropped(pass *analysis.Pass, l *launch.Launch, drop launch.Drop) analysis.Diagnostic {
	d := analysis.Diagnostic{
		Rule: "dropped-variable", Span: l.Word().Span,
		Message: fmt.Sprintf("%s never gets %s: %s is %s", l.Name(), drop.Name, drop.At.Path, drop.Why),
		Related: []analysis.Note{{Span: drop.By.Span, Message: drop.Name + " is set here"}},
	}
	if drop.At.Name() == "sudo" {
		d.Message = fmt.Sprintf("%s never gets %s: it is %s", l.Name(), drop.Name, drop.Why)
	}
	if drop.At != l || l.Word().Span.Text() != l.Word().Value.String() {
		return d
	}
	for _, other := range locate.Program(pass.View, l.Name(), pass.Near()) {
		if !machine.BelongsToSystem(pass.View.RealPath(other)) {
			// Another interpreter has other packages, so the choice is the user's.
			d.Fixes = append(d.Fixes, analysis.Fix{Title: "Use " + other, Edits: pass.Respell(l.Word().Span, other)})
			break
		}
	}
	return d
}

// securePath is where sudo looks for programs on the systems that give it a PATH of its own.
const securePath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/snap/bin"

// securePathOf returns the PATH that sudo searches, or "" if it keeps the user's.
func securePathOf(view *machine.View) string {
	file, err := view.Text("/etc/sudoers")
	if err != nil {
		return securePath
	}
	for line := range strings.Lines(file.Text) {
		option, value, _ := strings.Cut(line, "=")
		if slices.Equal(strings.Fields(option), []string{"Defaults", "secure_path"}) {
			return strings.Trim(value, " \t\r\n\"")
		}
	}
	return ""
}

// checkSecurePath reports a program that the script puts on PATH and then runs through sudo, which searches another.
func checkSecurePath(pass *analysis.Pass, l *launch.Launch, name string) {
	sudo := l.Parent
	if sudo == nil || sudo.Name() != "sudo" || l.Status != launch.Undecidable || l.Guarded || pass.View.OS != platform.Linux {
		return
	}
	secure := securePathOf(pass.View)
	if secure == "" {
		return
	}
	own := launch.Find(pass.View, sudo.Scene, sudo.Env, name)
	if own.Entry.By() == nil || own.Status != launch.Found ||
		launch.Find(pass.View, sudo.Scene, env.FromList([]string{"PATH=" + secure}), name).Status != launch.Missing {
		return
	}
	pass.ReportLaunch(l, analysis.Diagnostic{
		Rule: "missing-program", Doubts: analysis.MayRunElsewhere | analysis.Guarded.If(l.Conditional), Span: l.Word().Span,
		Message: fmt.Sprintf("sudo will not find %s: it searches its own secure_path, not PATH; write %s", name, own.Path),
		Fixes:   []analysis.Fix{{Title: "Change it to " + own.Path, Edits: pass.Respell(l.Word().Span, own.Path)}},
	})
}
