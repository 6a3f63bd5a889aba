package fix

import (
	"path"
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/checkout"
	"ldlens/internal/script"
	"ldlens/internal/source"
)

// Programs with which a script reads its own file.
var (
	// cutters count bytes or lines, or check them.
	cutters = strings.Fields("tail head dd cut od split tar unzip cpio cksum sum md5 md5sum sha1sum sha256sum sha512sum shasum wc <")
	// filters also serve to print the comments at the top as help.
	filters = strings.Fields("sed awk gawk grep cat perl python python3")
)

// shiftsPayload reports whether a fix changes the length of a script that carries data, which it may find by its offset.
func shiftsPayload(pass *analysis.Pass, fix analysis.Fix) bool {
	return slices.ContainsFunc(source.Files(fix.Edits), func(file *source.File) bool {
		if !carriesPayload(pass, file) {
			return false
		}
		text, err := source.Apply(file, fix.Edits)
		return err != nil || len(text) != len(file.Text) || strings.Count(text, "\n") != strings.Count(file.Text, "\n")
	})
}

func carriesPayload(pass *analysis.Pass, file *source.File) bool {
	if strings.Contains(file.Text, "\x00") {
		return true
	}
	var mayReadItself, hasTextAfterExit bool
	for _, call := range pass.Trace.Commands {
		cmd := command{Call: call}
		if len(call.Words) == 0 || cmd.extent().Path() != file.Path {
			continue
		}
		namesItself := slices.ContainsFunc(cmd.arguments(), func(word script.Word) bool {
			return strings.HasSuffix(word.Value.String(), "/"+path.Base(file.Path)) || strings.HasSuffix(word.Value.String(), pass.Entry.Path)
		})
		if namesItself && slices.Contains(cutters, cmd.name()) {
			return true
		}
		cutsUnknownFile := slices.Contains(cutters, cmd.name()) && cmd.takesUnknown()
		mayReadItself = mayReadItself || cutsUnknownFile || namesItself && slices.Contains(filters, cmd.name())
		if !call.Unreached {
			ends := cmd.name() == "exit" || cmd.name() == "exec"
			hasTextAfterExit = ends && strings.TrimSpace(file.Text[cmd.extent().Lines().End:]) != ""
		}
	}
	return mayReadItself && hasTextAfterExit
}

// writesLocalPath reports whether a fix brings a path of this machine into a file that may be for another.
func writesLocalPath(pass *analysis.Pass, fix analysis.Fix) bool {
	if fix.Class != analysis.Choice || pass.Destination().Machine == analysis.ThisMachine {
		return false
	}
	// With no sign either way, a file that came with no repository was written here.
	if pass.Destination().Machine == analysis.UnknownMachine && !checkout.IsCheckedIn(pass.View, pass.View.RealPath(pass.Entry.Path)) {
		return false
	}
	home := strings.NewReplacer("$HOME", pass.Home(), "${HOME}", pass.Home(), "$(HOME)", pass.Home(), "~", pass.Home())
	return slices.ContainsFunc(fix.Edits, func(edit source.Edit) bool {
		words := strings.FieldsFunc(edit.Text, func(r rune) bool { return strings.ContainsRune(" \t\r\n:;,='\"<>", r) })
		return slices.ContainsFunc(words, func(word string) bool {
			name := home.Replace(word)
			isLocal := word == pass.Home() || name != pass.Home() && name != "/" && path.IsAbs(name) && pass.View.Stat(name).Exists()
			return isLocal && !strings.Contains(edit.Span.File.Text, word)
		})
	})
}
