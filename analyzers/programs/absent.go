package programs

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/checkout"
	"ldlens/internal/layout"
	"ldlens/internal/locate"
	"ldlens/internal/machine"
	"ldlens/internal/script"
)

func checkVisit(pass *analysis.Pass, visit script.Visit) {
	info := pass.View.Stat(visit.Path)
	if visit.Guarded || info.Exists() || info.Denied() || visit.Effects.Level >= script.Built || hasPlaceholder(visit.Path) {
		return
	}
	d, ok := absent(pass, visit.Scene, visit.Word, visit.Path)
	if !ok {
		return
	}
	d.Rule, d.Contextual = "missing-file", true
	d.Doubts |= analysis.Packaged.If(isPackaged(pass))
	if visit.Source {
		d.Message += ", so what it would set is missing"
	} else {
		d.Message += ", so the commands that follow run in the wrong folder or not at all"
	}
	pass.Report(d)
}

// hasPlaceholder reports whether a path holds a mark where configure or the like will put a name.
func hasPlaceholder(name string) bool { return strings.ContainsAny(name, "@%{<") }

// asWritten returns the path that a word gives. One that starts with the working folder counts as relative.
func asWritten(word script.Word, dir string) string {
	text, first := word.Value.String(), word.Value[0]
	if first.Var == "PWD" || slices.Contains([]string{"$PWD", "${PWD}", "$(pwd)", "`pwd`"}, first.Origin.Text()) {
		return "." + strings.TrimPrefix(text, dir)
	}
	return text
}

// absent describes a path that a word names, and that does not exist.
func absent(pass *analysis.Pass, scene script.Scene, word script.Word, name string) (analysis.Diagnostic, bool) {
	text := asWritten(word, scene.Dir)
	if strings.HasPrefix(text, "~") {
		return quotedTilde(pass, scene, word), true
	}
	d := analysis.Diagnostic{Span: word.Span, Message: path.Clean(name) + " does not exist"}
	if scene.Effects.MayCreate(name) || script.MeantFromAbove(pass.View, scene.Dir, text) {
		return d, false
	}
	miss := locate.NearMiss(pass.View, name)
	gone := name[:miss.To]
	d.Keys, d.Doubts = []analysis.Key{analysis.PathKey(gone)}, doubtsWithoutTrace(scene, text, gone)
	if miss.Dangling != "" {
		d.Message += fmt.Sprintf(": %s is a link to %s, which is gone", gone, miss.Dangling)
		d.Doubts &^= analysis.Absent.If(!checkout.IsCheckedIn(pass.View, gone))
	}
	if willBeMade(pass.View, name, miss) {
		d.Doubts |= analysis.NotMadeYet
		return d, true
	}
	if len(miss.Meant) == 0 {
		return d, true
	}
	right := path.Clean(miss.With(name, miss.Meant[0]))
	d.Message, d.Doubts = d.Message+"; "+right+" does", doubtsWithTrace(scene, text)
	// Among the system's thousands of files, a like name is chance.
	d.Doubts |= analysis.Absent.If(machine.BelongsToSystem(right))
	// The word is the end of the path, unless cd has tidied it.
	if shift := len(name) - len(text); strings.HasSuffix(name, strings.TrimPrefix(text, "./")) && miss.From >= shift {
		if at, written := pass.Written(word.Value, miss.From-shift, miss.To-shift); written {
			d.Fixes = []analysis.Fix{{Title: "Change it to " + right, Edits: pass.Respell(at, miss.Meant[0])}}
		}
	}
	return d, true
}

// willBeMade reports whether a build or a set-up step will make a path, and has not already made it under a like name.
func willBeMade(view *machine.View, name string, miss locate.Miss) bool {
	if len(miss.Meant) > 0 {
		right := path.Clean(miss.With(name, miss.Meant[0]))
		if view.Stat(right).IsFile() && checkout.WasMade(view, right) {
			return false
		}
	}
	return checkout.WillMake(view, view.Stat(name).Path) || checkout.WillMake(view, path.Clean(name))
}

func quotedTilde(pass *analysis.Pass, scene script.Scene, word script.Word) analysis.Diagnostic {
	text := word.Value.String()
	d := analysis.Diagnostic{
		Doubts: analysis.Guarded.If(scene.Conditional), Span: word.Span,
		Message: "the ~ in " + text + " is quoted, so it is not the home folder and the path does not exist",
	}
	if at, written := pass.Written(word.Value, 0, 1); written && strings.HasSuffix(at.Lead(), `"`) && strings.HasPrefix(text, "~/") {
		d.Span, d.Fixes = at, []analysis.Fix{{Title: "Write $HOME", Class: analysis.Spelling, Edits: at.Replace("$HOME")}}
	}
	return d
}

// doubtsWithTrace weighs an absent path when something very like it is here.
func doubtsWithTrace(scene script.Scene, text string) analysis.Doubts {
	return analysis.Guarded.If(scene.Branched) | analysis.InBranch.If(scene.Conditional) | analysis.UnknownFolder.If(!path.IsAbs(text))
}

// doubtsWithoutTrace weighs a path that is merely absent. Gone is its first name that leads nowhere.
func doubtsWithoutTrace(scene script.Scene, text, gone string) analysis.Doubts {
	doubts := analysis.Absent | analysis.Guarded.If(scene.Conditional)
	first, _, _ := strings.Cut(text, "/")
	switch {
	case first == "":
		// If not even its top folder is here, it is a container's path or a cluster's.
		return doubts | analysis.RunsElsewhere.If(path.Dir(gone) == "/" && machine.IsInstallation(gone))
	case first == "." || first == ".." || layout.Build.Has(first) || layout.Output.Has(first) || layout.Programs.Has(first):
		return doubts | analysis.UnknownFolder
	}
	return doubts | analysis.NoTrace
}
