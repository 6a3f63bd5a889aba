package fix

import (
	"maps"
	"path"
	"slices"
	"strings"
	"unicode"

	"ldlens/internal/analysis"
	"ldlens/internal/check"
	"ldlens/internal/env"
	"ldlens/internal/launch"
	"ldlens/internal/machine"
	"ldlens/internal/script"
	"ldlens/internal/source"
)

// This file finds the ways in which a changed value gets out of the traces' sight:
// through a pipe or a file, in code that is not evaluated, or into a script that was not checked.

var (
	shells = []string{"sh", "bash", "dash", "ksh", "zsh", "csh", "tcsh", "fish", "source", "."}
	// obeyers take their input for code, for arguments or for variables, as shells do.
	obeyers = []string{"xargs", "parallel", "ssh", "at", "read", "readarray", "mapfile", "python", "python3", "perl"}
)

// feedsCode reports whether what a command prints, or a redirection supplies, may become code or another command's arguments.
func (s *side) feedsCode(from command) bool {
	var stream source.Span
	for _, statement := range s.Trace.Streams {
		if statement.Contains(from.extent()) {
			stream = stream.Union(statement)
		}
	}
	for _, call := range s.Trace.Commands {
		to := command{Call: call}
		if len(to.Words) == 0 || !stream.Contains(to.extent()) {
			continue
		}
		isDownstream := from.Kind == script.Redirection || to.extent().Start > from.extent().Start
		if isDownstream && (slices.Contains(shells, to.name()) || slices.Contains(obeyers, to.name())) {
			return true
		}
		if to.reach() == writes && slices.ContainsFunc(to.arguments(), s.runsFile) {
			return true
		}
	}
	return false
}

// runsFile reports whether some command starts or sources a file of the name that a word gives.
func (s *side) runsFile(file script.Word) bool {
	name := path.Base(file.Value.String())
	return slices.ContainsFunc(s.Trace.Commands, func(call script.Call) bool {
		cmd := command{Call: call}
		namesIt := func(word script.Word) bool { return path.Base(word.Value.String()) == name }
		return cmd.Kind == script.Program && cmd.name() == name || slices.Contains(shells, cmd.name()) && slices.ContainsFunc(cmd.arguments(), namesIt)
	})
}

// referencesIn returns where text spells $NAME, ${NAME, $(NAME, $env:NAME or ${{ env.NAME for one of some names.
// It also serves for code that no evaluation comes to, in any format. It is only ever a reason to hold a fix back.
func referencesIn(span source.Span, names map[string]bool) (found []source.Span) {
	if !span.InText() || len(names) == 0 {
		return nil
	}
	text, at := span.Text(), 0
	for before := range strings.SplitSeq(text, "$") {
		at += len(before) + 1
		if at <= len(text) && names[nameAfterDollar(text[at:])] {
			found = append(found, span.Slice(at-1, at))
		}
	}
	return found
}

func nameAfterDollar(text string) string {
	text = strings.TrimLeft(strings.TrimPrefix(text, "{{ "), "{(")
	return env.NamePrefix(strings.TrimPrefix(strings.TrimPrefix(text, "env."), "env:"))
}

// losesTrackOf reports whether a variable is used outside all settings and commands, in a way that may lead to a change of files.
func (s *side) losesTrackOf(names map[string]bool) bool {
	writesUnknown := slices.ContainsFunc(s.commands(), func(cmd command) bool { return cmd.reach() >= writes && cmd.takesUnknown() })
	for _, file := range s.Trace.Files {
		for _, reference := range referencesIn(file.Span(0, len(file.Text)), names) {
			mayLeadToWrite := writesUnknown || followsWriter(reference)
			if mayLeadToWrite && !s.accountsFor(reference) {
				return true
			}
		}
	}
	return false
}

// followsWriter reports whether a word before some text on its line names a program that changes files, as rm and make's $(RM) do.
func followsWriter(text source.Span) bool {
	words := strings.FieldsFunc(strings.ToLower(text.Lead()), func(r rune) bool { return !unicode.IsLetter(r) })
	return slices.ContainsFunc(words, launch.WritesOperands)
}

// accountsFor reports whether some text is part of a setting, a command or a comment.
func (s *side) accountsFor(text source.Span) bool {
	code, _, hasMark := strings.Cut(" "+text.Lead(), " #")
	isInComment := hasMark && strings.Count(code, `"`)%2 == 0 && strings.Count(code, "'")%2 == 0
	return isInComment ||
		slices.ContainsFunc(s.settings, func(setting *script.Setting) bool { return setting.Span.Contains(text) }) ||
		slices.ContainsFunc(s.Trace.Commands, func(call script.Call) bool { return command{Call: call}.extent().Contains(text) })
}

// takesUnknown reports whether an argument's value is not known.
func (c command) takesUnknown() bool {
	return slices.ContainsFunc(c.arguments(), func(word script.Word) bool { return !isKnown(word.Value) })
}

// maxNeighbours bounds the names of a folder that are looked at for scripts which depend on a changed one.
const maxNeighbours = 200

// judgeNeighbours looks at the scripts beside the changed files that are not known to read them, but use an affected variable.
// One may not have been named, or may source the file in a way that cannot be followed.
func judgeNeighbours(now, assumed *machine.View, readers []*check.Result, fix analysis.Fix, affected map[string]bool) verdict {
	found, checker := safe, readers[0].Checker
	for _, entry := range neighboursUsing(now, source.Files(fix.Edits), affected) {
		if slices.ContainsFunc(readers, func(reader *check.Result) bool { return reader.Reads(entry.Path) }) {
			continue
		}
		before, err := checker.Record(now, entry)
		switch {
		case err != nil:
		case slices.ContainsFunc(fix.Paths(), before.Trace.Owns):
			after, _ := checker.Record(assumed, entry)
			earned, _ := compare(before, after, fix)
			found = min(found, earned)
		case writesByInherited(before.Trace, affected):
			return refused
		}
	}
	return found
}

// neighboursUsing returns the entry points beside some files that refer to one of some variables.
func neighboursUsing(view *machine.View, files []*source.File, names map[string]bool) (entries []analysis.Entry) {
	if len(names) == 0 {
		return nil
	}
	for _, changed := range files {
		folder := path.Dir(changed.Path)
		listed := view.List(folder)
		for _, name := range listed[:min(len(listed), maxNeighbours)] {
			entry, _ := check.EntryFor(view, machine.Join(folder, name.Name))
			if entry.Format == nil || entry.Path == changed.Path {
				continue
			}
			file, err := view.Text(entry.Path)
			if err == nil && len(referencesIn(file.Span(0, len(file.Text)), names)) > 0 {
				entries = append(entries, entry)
			}
		}
	}
	return entries
}

// writesByInherited reports whether a script changes or enters what one of some variables names, without setting it itself.
func writesByInherited(trace *script.Trace, names map[string]bool) bool {
	isSet := slices.ContainsFunc(trace.Settings, func(setting *script.Setting) bool { return names[setting.Name] })
	if isSet || trace.Mentioned(script.Exported, slices.Collect(maps.Keys(names))...) {
		return false
	}
	return slices.ContainsFunc(trace.Commands, func(call script.Call) bool {
		cmd := command{Call: call}
		return len(cmd.Words) > 0 && cmd.reach() >= writes && len(referencesIn(cmd.extent(), names)) > 0
	})
}
