package destination

import (
	"path"
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/launch"
	"ldlens/internal/layout"
	"ldlens/internal/machine"
	"ldlens/internal/script"
)

// readFolders are where the system reads files of each kind from. ~ is the user's home.
var readFolders = map[string]string{
	".service": "/etc/systemd/* /usr/lib/systemd/* /lib/systemd/* /usr/local/lib/systemd/* /run/systemd/* ~/.config/systemd/user " +
		"~/.local/share/systemd/user /etc/systemd/*/*.wants ~/.config/systemd/user/*.wants",
	".plist":   "/Library/LaunchAgents /Library/LaunchDaemons ~/Library/LaunchAgents",
	".desktop": "/usr/share/applications /usr/local/share/applications ~/.local/share/applications ~/.config/autostart /etc/xdg/autostart ~/Desktop",
	".fish":    "~/.config/fish ~/.config/fish/* /etc/fish /etc/fish/*",
	".conf":    "/etc/systemd/*/*.d ~/.config/systemd/user/*.d ~/.config/environment.d /etc/environment.d",
}

// startupFolders are where shells read their start-up files from.
const startupFolders = "~ /etc /etc/zsh /etc/profile.d ~/.config/zsh ~/.config/fish"

// deployed finds that the file lies where the system reads it, or is linked or copied there.
func deployed(pass *analysis.Pass) (analysis.Destination, bool) {
	view, file := pass.View, pass.View.RealPath(pass.Entry.Path)
	folders := readFolders[path.Ext(file)]
	if script.IsStartup(pass.Entry.Path) {
		folders += " " + startupFolders
	}
	for pattern := range strings.FieldsSeq(folders) {
		for _, folder := range view.Glob(strings.Replace(pattern, "~", machine.EscapeGlob(pass.Home()), 1)) {
			// Dotfiles are often stored without their dot.
			for _, name := range []string{path.Base(pass.Entry.Path), "." + path.Base(pass.Entry.Path)} {
				if hasSameText(view, machine.Join(folder, name), file) {
					return here, true
				}
			}
		}
	}
	return here, script.IsStartup(pass.Entry.Path) && isSourcedAtStartup(pass, file)
}

func hasSameText(view *machine.View, name, other string) bool {
	first, errFirst := view.Text(name)
	second, errSecond := view.Text(other)
	return errFirst == nil && errSecond == nil && first.Text == second.Text
}

// isSourcedAtStartup reports whether the user's start-up file of the same name sources a file.
func isSourcedAtStartup(pass *analysis.Pass, file string) bool {
	name := pass.Home() + "/." + strings.TrimPrefix(path.Base(file), ".")
	text, err := pass.View.Text(name)
	if err != nil {
		return false
	}
	return launch.Outcome(pass.View, pass.Entry.Format, name, text, pass.Start).Owns(file)
}

// stored finds that a file of a kind which has to be deployed only lies in a repository.
func stored(pass *analysis.Pass) (analysis.Destination, bool) {
	needsDeploying := slices.Contains([]string{".service", ".plist", ".desktop", ".conf"}, path.Ext(pass.Entry.Path)) || script.IsStartup(pass.Entry.Path)
	return other("it is stored here, but not deployed"), needsDeploying && layout.Repository(pass.View, pass.View.RealPath(pass.Entry.Path)) != ""
}
