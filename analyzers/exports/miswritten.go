package exports

import (
	"fmt"
	"path"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/env"
	"ldlens/internal/script"
)

// A miswriting is a way to get a folder's path wrong as a whole, and how to undo it.
type miswriting struct {
	why  string
	undo func(folder, home string) string
}

func replacing(pairs ...string) func(folder, _ string) string {
	return func(folder, _ string) string {
		for i := 0; i < len(pairs); i += 2 {
			folder = strings.ReplaceAll(folder, pairs[i], pairs[i+1])
		}
		return folder
	}
}

// moving undoes a wrong start, in which ~ stands for the home folder.
func moving(from, to string) func(folder, home string) string {
	return func(folder, home string) string {
		if rest, found := strings.CutPrefix(folder, strings.Replace(from, "~/", home+"/", 1)); found && strings.Contains(rest, "/") {
			return to + rest
		}
		return folder
	}
}

func miswritings() []miswriting {
	return []miswriting{
		{"has a space or a line break at one end", func(folder, _ string) string { return strings.TrimSpace(folder) }},
		{"keeps its backslashes, which escape nothing here", replacing(`\ `, " ", `\(`, "(", `\)`, ")", `\`, "/")},
		{"keeps its quotes, which quote nothing here", replacing(`"`, "", "'", "")},
		{"has a typographic dash", replacing("–", "-", "—", "-", "‑", "-", "−", "-")},
		{"has no leading slash, so it is sought in the working folder", func(folder, _ string) string {
			if strings.Count(folder, "/") > 1 && folder[0] != '.' {
				return path.Join("/", folder)
			}
			return folder
		}},
		{"has a ~ that is not at its start", func(folder, home string) string {
			if _, rest, found := strings.Cut(folder, "/~/"); found {
				return home + "/" + rest
			}
			return folder
		}},
		{"has no slash after the home folder", func(folder, home string) string { return strings.Replace(folder, home+".", home+"/.", 1) }},
		{"starts with the home folder, but lies outside it or names it again", moving("~/", "/")},
		{"is in a home folder that this machine lacks", func(folder, home string) string {
			if parts := strings.SplitN(folder, "/", 4); len(parts) == 4 && parts[0] == "" && (parts[1] == "home" || parts[1] == "Users") {
				return home + "/" + parts[3]
			}
			return folder
		}},
		{"is where Homebrew is on an Intel Mac", moving("/usr/local/", "/opt/homebrew/")},
		{"is where Homebrew is on Apple silicon", moving("/opt/homebrew/", "/usr/local/")},
	}
}

// checkMiswritten reports an absent folder whose path leads to a real one once a common mistake is undone.
func (c *checker) checkMiswritten(setting *script.Setting, value env.Value, folder string) bool {
	mayBeMade := path.IsAbs(folder) && c.mayAppear(setting, folder)
	if setting.Branched || folder == "" || mayBeMade || c.existsFrom(setting, folder) {
		return false
	}
	for _, mistake := range miswritings() {
		right := mistake.undo(folder, c.Home())
		// A private copy of a system folder, such as ~/usr/local/bin, is usual, and may be absent.
		mirrors := strings.HasSuffix(folder, right) && path.IsAbs(folder) && strings.HasPrefix(right, "/usr/") && strings.Count(right, "/") <= 3
		if right != folder && path.IsAbs(right) && !mirrors && c.View.Stat(right).IsFolder() && !c.isListed(setting, right) {
			c.reportWrong(setting, value, analysis.MayRunElsewhere, fmt.Sprintf("%s; the folder is %s", mistake.why, right), right)
			return true
		}
	}
	return false
}
