package sh

import (
	"fmt"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"ldlens/internal/env"
	"ldlens/internal/script"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

// declarationMistake reports an export that does not set what it seems to.
func (s *shell) declarationMistake(c *syntax.DeclClause) bool {
	if len(c.Args) == 0 {
		return false
	}
	if whole := s.own(c); s.spellingMistake(whole) || len(c.Args) == 1 && s.missingEqualsMistake(whole) {
		return true
	}
	for i, arg := range c.Args[1:] {
		previous := c.Args[i]
		if previous.Name == nil || !arg.Naked {
			continue
		}
		name, stray := previous.Name.Value, s.text(arg)
		gap := s.gap(previous, arg)
		if previous.Naked {
			if i == 0 && c.Variant.Value == "export" && len(c.Args) == 2 && env.About(name).Help != "" && strings.ContainsAny(stray, "/:") {
				return s.report(name, script.Mistake{
					Rule: "foreign-syntax", Span: gap, Message: name + " is not set: the = is missing", Title: "Add the =", Edits: gap.Replace("="),
				})
			}
			continue
		}
		if previous.Value != nil && s.strayWordMistake(name, previous.Value, gap, arg, c.Args[len(c.Args)-1]) {
			return true
		}
	}
	return false
}

// missingEqualsMistake reports export PATH:/a and export $PATH:/a, which name no variable.
func (s *shell) missingEqualsMistake(at source.Span) bool {
	set, ok := readSetting(at)
	if !ok || set.keyword != "export" || set.equals.Len() > 0 || !env.About(set.name).IsList() || !strings.HasPrefix(set.value.Text(), ":") {
		return false
	}
	edits := set.nameSpan.Replace(set.name + "=$" + set.name)
	if strings.Contains(set.value.Text(), "$"+set.name) {
		edits = set.nameSpan.Union(set.value.Slice(0, 1)).Replace(set.name + "=")
	}
	return s.report(set.name, script.Mistake{
		Rule: "foreign-syntax", Span: set.nameSpan, Message: set.name + " is not set: the = is missing",
		Title: "Add the =", Edits: edits, Choice: !set.dollar && !strings.Contains(set.value.Text(), "$"+set.name), // it adds the old entries
	})
}

// strayWordMistake judges a word of an export that follows a value, and is no setting itself.
func (s *shell) strayWordMistake(name string, value *syntax.Word, gap source.Span, stray, last *syntax.Assign) bool {
	facts, text, before := env.About(name), s.text(stray), s.text(value)
	whole := s.own(value).Union(s.own(last))
	separated := func(separator string) bool {
		return strings.HasSuffix(strings.TrimRight(before, `"'`), separator) || strings.HasPrefix(text, separator)
	}
	switch {
	case facts.Role != env.Other && (separated(":") || separated(",")):
		return s.reportSpace(name, gap)
	case facts.Role != env.Other && strings.Contains(text, "/") && !strings.Contains(text, ".so") && !strings.ContainsAny(text, "(`") && s.TestFile('f', s.value(stray.Value)) == env.Yes:
		return s.report(name, script.Mistake{
			Rule: "foreign-syntax", Span: s.own(stray), Title: "End the export before the command", Choice: true, Edits: gap.Replace("; "),
			Message: fmt.Sprintf("%s is not run: export takes it for the name of another variable", text),
		})
	case (facts.IsList() || facts.Role == env.Preloads) && (strings.IndexAny(text, "/~") == 0 || isReference(text, name)):
		return s.reportSeparator(name, "a space", gap)
	case stray.Name != nil:
		// A valid name, unless the two words make a folder.
		return s.namesFolder(value, " "+s.code.text[int(stray.Pos().Offset()):int(last.End().Offset())]) && s.reportUnquoted(name, "space", whole)
	case strings.IndexAny(text, "$\"'`") == 0 || env.IsName(strings.SplitN(text, "=", 2)[0]) || strings.ContainsAny(strings.SplitN(text, "/", 2)[0], "${"):
		return false
	}
	return s.reportUnquoted(name, "space", whole)
}

func (s *shell) reportSpace(name string, gap source.Span) bool {
	return s.report(name, script.Mistake{
		Rule: "unquoted-space", Span: gap, Title: "Remove the space", Edits: gap.Replace(""), Message: fmt.Sprintf("the value of %s ends at this space", name),
	})
}

// isNumbers reports whether text is a list of GPUs or of their architectures.
func isNumbers(text string) bool {
	return text != "" && strings.Trim(strings.TrimSuffix(text, "+PTX"), "0123456789,.") == "" && text[0] != '.'
}

func isReference(text, name string) bool {
	text = strings.TrimLeft(text, `"`)
	return strings.HasPrefix(text, "$") && env.NamePrefix(strings.TrimLeft(text, "${")) == name
}

// namesFolder reports whether the last entry of a value, continued by some text, is a folder.
func (s *shell) namesFolder(value *syntax.Word, more string) bool {
	if strings.Contains(s.text(value), "$(") || strings.ContainsAny(s.text(value), "`=") {
		return false // expanding it again would repeat its launches and assignments
	}
	entries := s.assignedValue(value).Entries()
	more, _, _ = strings.Cut(more, ":")
	return len(entries) > 0 && s.TestFile('d', env.Concat(entries[len(entries)-1].Value, env.Text(more))) == env.Yes
}

func (s *shell) reportSeparator(name, what string, separators ...source.Span) bool {
	var edits []source.Edit
	for _, separator := range separators {
		edits = append(edits, separator.Replace(":")...)
	}
	return s.report(name, script.Mistake{
		Rule: "wrong-separator", Span: separators[0], Title: "Separate the entries with a colon", Edits: edits,
		Message: fmt.Sprintf("%s ends the value of %s, so the entry after it is not added: entries are separated by colons", what, name),
	})
}

// callMistake reports a command that was meant to be a setting.
func (s *shell) callMistake(c *syntax.CallExpr) bool {
	whole := s.own(c)
	if s.spellingMistake(whole) {
		return true
	}
	// Each setting before a command may be the misspelt one, and what looks like the command may be one too.
	for _, assign := range c.Assigns {
		if len(c.Args) > 0 && s.spellingMistake(whole.File.Span(int(assign.End().Offset()), whole.End)) {
			return true
		}
	}
	if s.continuationMistake(c) {
		return true
	}
	if text := whole.Text(); (strings.HasPrefix(text, "source") || strings.HasPrefix(text, ". ")) && scan.Pasted(s, whole, string(s.dialect)) {
		s.Opaque(s.span(c))
		return true
	}
	if len(c.Assigns) > 0 || len(c.Args) < 2 {
		return false
	}
	command := plain(c.Args[0])
	if !slices.Contains([]string{"setenv", "set", "$", "%", "sudo"}, command) && !slices.Contains(misspeltExports, command) {
		return false
	}
	set, isSetting := readSetting(s.own(c.Args[1]))
	if s.isFunction(command) != env.No || s.Env.MayHaveFunctions() && command != "set" {
		return false
	}
	at := s.own(c.Args[0])
	switch name := plain(c.Args[1]); {
	case command == "setenv" && env.IsName(name) && len(c.Args) == 3 && !s.Conditional && s.dialect != zsh:
		gap := s.gap(c.Args[1], c.Args[2])
		return s.report(name, script.Mistake{
			Rule: "foreign-syntax", Span: at, Title: "Use export", Edits: append(at.Replace("export"), gap.Replace("=")...),
			Message: fmt.Sprintf("setenv is a csh command, so %s does not set %s", s.dialect, name),
		})
	case isSetting && !set.dollar && len(c.Args) == 2 && (command == "set" && env.About(set.name).Role != env.Other || slices.Contains(misspeltExports, command)):
		return s.report(set.name, script.Mistake{
			Rule: "foreign-syntax", Span: at, Title: "Use export", Edits: at.Replace("export"),
			Message: fmt.Sprintf("in %s, %s does not set %s: the command is export", s.dialect, command, set.name),
		})
	case name == "export" && len(c.Args) > 2 && slices.Contains([]string{"$", "%", "sudo"}, command):
		prompt := s.code.file.Span(int(c.Args[0].Pos().Offset()), int(c.Args[1].Pos().Offset()))
		set, _ = readSetting(s.own(c.Args[1]).Union(whole.After()))
		why := "the " + command + " of a pasted prompt is run as a command"
		if command == "sudo" {
			why = "export belongs to the shell, and sudo runs only programs"
		}
		return s.report(set.name, script.Mistake{
			Rule: "foreign-syntax", Span: at, Title: "Remove " + command, Edits: prompt.Replace(""), Choice: command == "sudo", Message: set.name + " is not set: " + why,
		})
	}
	return false
}

// continuationMistake reports settings that are cut off from their command by a space after the backslash.
func (s *shell) continuationMistake(c *syntax.CallExpr) bool {
	if len(c.Assigns) == 0 || len(c.Args) != 1 || s.text(c.Args[0]) != `\ ` {
		return false
	}
	at, name := s.own(c.Args[0]), c.Assigns[0].Name.Value
	rest := at.File.Span(at.Start+1, at.File.Line(at.Line()).End)
	mistake := script.Mistake{Rule: "unquoted-space", Span: at, Message: "the space after the backslash ends the command, so the next line does not get " + name}
	if strings.TrimSpace(rest.Text()) == "" {
		mistake.Title, mistake.Edits = "Remove the space", rest.Replace("")
	}
	return s.report(name, mistake)
}

var misspeltExports = []string{"Export", "EXPORT", "exprot", "exort", "expot", "exoprt", "epxort", "xport", "exports", "SET"}

// prefixMistake reports NAME=VALUE followed by a "command" that is really more of the value.
func (s *shell) prefixMistake(c *syntax.CallExpr, words []script.Word) bool {
	assign := c.Assigns[len(c.Assigns)-1]
	if len(words) == 0 || assign.Array != nil {
		return false
	}
	name, first := assign.Name.Value, s.text(c.Args[0])
	facts := env.About(name)
	isEntry := len(c.Args) == 1 && s.isEntry(name, c.Args[0], words[0].Value)
	switch {
	case assign.Value == nil && (len(c.Args) == 1 || facts.IsList() && (isReference(first, name) || strings.Contains(first, ":$"))):
		isLibrary := facts.Role != env.Other && (strings.Contains(first, ".so") || strings.HasSuffix(first, ".dylib"))
		if isEntry || len(c.Args) > 1 || isLibrary || facts.Role == env.Option && isNumbers(first) {
			set, _ := readSetting(s.own(assign).Union(s.own(c).After()))
			return s.reportSpacedEquals(set)
		}
	case assign.Value == nil:
	case facts.Role == env.Option && isNumbers(first) && strings.HasSuffix(s.text(assign.Value), ","),
		isEntry && facts.IsList() && (strings.HasSuffix(s.text(assign.Value), ":") || first[0] == ':'):
		gap := s.gap(assign, c.Args[0])
		return s.reportSpace(name, gap)
	case isEntry && facts.IsList() && strings.IndexAny(first, `/~$"`) == 0:
		return s.reportSeparator(name, "a space", s.gap(assign, c.Args[0]))
	case strings.Contains(s.text(assign.Value), "/") && s.namesFolder(assign.Value, s.code.text[int(assign.End().Offset()):int(c.End().Offset())]):
		return s.reportUnquoted(name, "space", s.own(assign.Value).Union(s.own(c).After()))
	}
	return false
}

// isEntry reports whether a word in the place of a command can only be meant as part of a variable's value.
func (s *shell) isEntry(name string, word *syntax.Word, value env.Value) bool {
	if !env.About(name).IsList() {
		return strings.Contains(value.String(), "/") && s.TestFile('d', value) == env.Yes
	}
	text := s.text(word)
	return isReference(text, name) || text == "%"+name+"%" || strings.Contains(value.String(), ":") || s.TestFile('d', value) == env.Yes
}

// semicolonMistake reports PATH=/a;/b, and returns how many statements that spans, or 0.
func (s *shell) semicolonMistake(statements []*syntax.Stmt) int {
	if len(statements) < 2 || !statements[0].Semicolon.IsValid() {
		return 0
	}
	var assigns []*syntax.Assign
	switch c := statements[0].Cmd.(type) {
	case *syntax.DeclClause:
		assigns = c.Args
	case *syntax.CallExpr:
		if len(c.Args) == 0 {
			assigns = c.Assigns
		}
	}
	if len(assigns) == 0 || assigns[len(assigns)-1].Name == nil || assigns[len(assigns)-1].Value == nil {
		return 0
	}
	last := assigns[len(assigns)-1]
	name, facts := last.Name.Value, env.About(last.Name.Value)
	continues := func(word *syntax.Word) bool {
		return facts.Role == env.Option && isNumbers(plain(word)) || facts.IsList() && s.isEntry(name, word, s.value(word))
	}
	var separators []source.Span
	for i, next := range statements[1:] {
		call, ok := next.Cmd.(*syntax.CallExpr)
		semicolon := statements[i].Semicolon
		if !ok || len(call.Args) != 1 || len(call.Assigns) > 0 || !semicolon.IsValid() || statements[i].Background || strings.Contains(s.text(call), "$(") {
			break
		}
		gap := s.code.file.Span(int(semicolon.Offset()), int(next.Pos().Offset()))
		if strings.Contains(gap.Text(), "\n") || !continues(call.Args[0]) {
			break
		}
		separators = append(separators, gap)
	}
	if len(separators) == 0 {
		return 0
	}
	if facts.IsList() {
		s.reportSeparator(name, "the semicolon (;)", separators...)
	} else {
		s.reportUnquoted(name, "semicolon (;)", s.own(last.Value).Union(s.own(statements[len(separators)].Cmd)))
	}
	return len(separators) + 1
}

// parenthesesMistake reports make's $(NAME), which the shell runs as a command.
func (s *shell) parenthesesMistake(p *syntax.CmdSubst) bool {
	name := strings.TrimSuffix(strings.TrimPrefix(s.text(p), "$("), ")")
	if !env.IsName(name) || name != strings.ToUpper(name) || s.isFunction(name) != env.No {
		return false
	}
	if _, seen := s.Env.Lookup(name); !seen && env.About(name).Help == "" {
		return false
	}
	at := s.own(p)
	return s.report("", script.Mistake{
		Rule: "foreign-syntax", Span: at, Title: "Use braces", Edits: at.Replace("${" + name + "}"),
		Message: fmt.Sprintf("$(%s) runs a command named %[1]s; the variable is ${%[1]s}", name),
	})
}
