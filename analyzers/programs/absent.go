package programs

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/locate"
	"ldlens/internal/script"
)

func checkVisit(pass *analysis.Pass, visit script.Visit) {
	if info := pass.View.Stat(visit.Path); visit.Guarded || info.Exists() || info.Denied() || visit.Effects.Level >= script.Built ||
		strings.ContainsAny(visit.Path, "@%{") {
		return
	}
	d, ok := absent(pass, visit.Scene, visit.Word, visit.Path)
	if !ok {
		return
	}
	if d.Rule, d.Contextual = "missing-file", true; isPackaged(pass) {
		d.Severity = max(d.Severity, analysis.Info)
	}
	if visit.Source {
		d.Message += ", so what it would set is missing"
	} else {
		d.Message += ", so the commands that follow run in the wrong folder or not at all"
	}
	pass.Report(d)
}

// absent describes a path that a word names, and that does not exist.
func absent(pass *analysis.Pass, scene script.Scene, word script.Word, name string) (analysis.Diagnostic, bool) {
	text := word.Value.String()
	d := analysis.Diagnostic{Severity: weigh(scene, analysis.Error), Span: word.Span, Message: path.Clean(name) + " does not exist"}
	if strings.HasPrefix(text, "~") {
		d.Message = "the ~ in " + text + " is quoted, so it is not the home folder and the path does not exist"
		if at, written := pass.Written(word.Value, 0, 1); written && strings.HasSuffix(at.Lead(), `"`) && strings.HasPrefix(text, "~/") {
			d.Span, d.Fixes = at, []analysis.Fix{{Title: "Expand HOME", Preferred: true, Class: analysis.Spelling, Edits: at.Replace("$HOME")}}
		}
		return d, true
	}
	if word.Value[0].Var == "PWD" {
		text = "." + strings.TrimPrefix(text, scene.Dir)
	}
	if scene.Effects.MayCreate(name) || script.MeantFromAbove(pass.View, scene.Dir, text) {
		return d, false
	}
	miss := locate.NearMiss(pass.View, name)
	d.Keys = []analysis.Key{analysis.PathKey(name[:miss.To])}
	if miss.Dangling != "" {
		d.Message += fmt.Sprintf(": %s is a link to %s, which is gone", name[:miss.To], miss.Dangling)
	}
	d.Severity = max(d.Severity, likelihood(text, name[:miss.To]))
	if len(miss.Meant) == 0 {
		return d, true
	}
	right := miss.With(name, miss.Meant[0])
	d.Message += "; " + path.Clean(right) + " does"
	if !scene.Branched {
		d.Severity = min(d.Severity, analysis.Warning)
	}
	// The word is the end of the path, unless cd has tidied it.
	if shift := len(name) - len(text); strings.HasSuffix(name, strings.TrimPrefix(text, "./")) && miss.From >= shift {
		if at, written := pass.Written(word.Value, miss.From-shift, miss.To-shift); written {
			d.Fixes = []analysis.Fix{{Title: "Change it to " + path.Clean(right), Preferred: len(miss.Meant) == 1, Edits: pass.Respell(at, miss.Meant[0])}}
		}
	}
	return d, true
}

var buildFolders = []string{".", "..", "build", "bin", "out", "dist", "target", "install"}

// likelihood says how sure it is that an absent path is a fault on this machine. Gone is its first name that leads nowhere.
func likelihood(text, gone string) analysis.Severity {
	first, _, _ := strings.Cut(text, "/")
	switch {
	case first == "" && strings.Count(gone, "/") == 1 && gone != "/opt" && gone != "/Developer" && gone != "/Applications":
		return analysis.Info // none of it is here: a container's path, or a cluster's
	case first == "":
		return analysis.Error
	case slices.Contains(buildFolders, first):
		return analysis.Warning // only an assumption puts the script in its own folder
	}
	return analysis.Info
}
