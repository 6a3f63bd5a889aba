package conflicts

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/launch"
	"ldlens/internal/loader"
	"ldlens/internal/machine"
	"ldlens/internal/object"
	"ldlens/internal/platform"
	"ldlens/internal/script"
)

const systemSSH = "/usr/bin/ssh"

// sshUsers are the programs that are OpenSSH, or that always start it.
var sshUsers = []string{"ssh", "scp", "sftp", "ssh-keygen", "ssh-add", "ssh-agent"}

func (s subject) checkSSH() {
	if slices.Contains(sshUsers, s.name()) && machine.BelongsToSystem(s.process.Images[0].File.Path) {
		if d, found := replacedOpenSSL(s.View, s.launch.Command, s.name()); found {
			s.ReportLaunch(s.launch, d)
		}
	}
}

// checkLastingSSH tries ssh with the search path that a start-up file leaves.
func checkLastingSSH(pass *analysis.Pass) {
	if !pass.Trace.Lasting || pass.Trace.Exit.Get(pass.View.System().LibraryPath).By == nil {
		return
	}
	d, found := replacedOpenSSL(pass.View, &script.Command{Env: pass.Trace.Exit}, "ssh, and git over ssh,")
	if found && pass.Trace.Owns(d.Span.Path()) {
		d.Contextual = true
		pass.Report(d)
	}
}

func replacedOpenSSL(view *machine.View, command *script.Command, subject string) (analysis.Diagnostic, bool) {
	ssh := &launch.Launch{Command: command, Path: systemSSH}
	process := loader.Closure(view, loader.Request{Program: systemSSH, Dir: "/", Env: command.Env})
	if process == nil {
		return analysis.Diagnostic{}, false
	}
	for _, need := range process.Images[0].Needs {
		entry, onSearchPath := ssh.EntryOf(need.Winner)
		if !onSearchPath || stem(need.Image) != "libcrypto" || !isStrict(view, process.Images[0].File) {
			continue
		}
		for _, step := range process.Search(view, need) {
			if step.Source == loader.Variable || step.Verdict != loader.Usable || step.File == nil {
				continue
			}
			built, loaded := series(view, step.File), series(view, need.Image.File)
			return analysis.Diagnostic{
				Rule: "replaced-openssl", Span: entry.Span(), Keys: []analysis.Key{analysis.OverrideKey(need.Image.Path)},
				Message: fmt.Sprintf(`%s will stop with "OpenSSL version mismatch": %s in %s is OpenSSL %s, and hides the system's %s`,
					subject, need.Name, path.Dir(need.Image.Path), loaded, built),
				Related: []analysis.Note{{Message: "set " + need.Winner.Variable + " only for the programs that need that folder"}},
			}, built != "" && loaded != "" && built != loaded
		}
	}
	return analysis.Diagnostic{}, false
}

// isStrict reports whether an ssh insists on its own series of OpenSSL 3.
func isStrict(view *machine.View, ssh *object.File) bool {
	release := ssh.Marker(view, "OpenSSH_")
	version, _ := platform.ParseVersion(release[:strings.IndexAny(release+" ", "p ")])
	return ssh.Uses(view, "OpenSSL_version_num") && !version.AtLeast(9, 4)
}

// series returns the major and minor version of a libcrypto, by its newest symbol version, or "".
func series(view *machine.View, library *object.File) string {
	symbols, err := library.Symbols(view)
	if err != nil {
		return ""
	}
	var newest platform.Version
	for _, name := range symbols.DefinedVersions() {
		if version, ok := platform.ParseVersion(strings.TrimPrefix(name, "OPENSSL_")); ok && version.Compare(newest) > 0 {
			newest = version
		}
	}
	if newest.IsZero() {
		return ""
	}
	return fmt.Sprintf("%d.%d", newest[0], newest[1])
}
