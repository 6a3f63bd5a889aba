package sh

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"ldlens/internal/env"
	"ldlens/internal/script"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

// A setting is the text of a command that looks meant to set a variable, cut up without the shell's rules.
type setting struct {
	keyword  string // "export" and its kin, or ""
	dollar   bool   // the name is written as an expansion
	name     string
	nameSpan source.Span
	// equals covers the = with the blanks round it; it is empty if there is no =.
	equals, value source.Span
}

var settingKeywords = []string{"export", "declare -x", "typeset -x", "readonly", "local"}

func readSetting(at source.Span) (set setting, ok bool) {
	text := at.Text()
	rest := strings.TrimLeftFunc(text, scan.LooksBlank)
	here := func() int { return len(text) - len(rest) }
	for _, keyword := range settingKeywords {
		if after, found := strings.CutPrefix(rest, keyword); found && strings.IndexFunc(after, scan.LooksBlank) == 0 {
			set.keyword, rest = keyword, strings.TrimLeftFunc(strings.TrimLeftFunc(after, scan.LooksBlank), scan.IsCurly)
		}
	}
	start := here()
	rest, set.dollar = strings.CutPrefix(rest, "$")
	braced := set.dollar && strings.HasPrefix(rest, "{")
	if braced {
		rest = rest[1:]
	}
	set.name = env.NamePrefix(rest)
	rest = rest[len(set.name):]
	if braced {
		rest, ok = strings.CutPrefix(rest, "}")
		if !ok {
			return set, false
		}
	}
	set.nameSpan = at.Slice(start, here())
	start = here()
	if after, found := strings.CutPrefix(strings.TrimLeftFunc(rest, scan.LooksBlank), "="); found {
		rest = strings.TrimLeftFunc(after, scan.LooksBlank)
	}
	set.equals, set.value = at.Slice(start, here()), at.Slice(here(), len(text))
	return set, set.name != "" && (set.keyword != "" || set.equals.Len() > 0)
}

// report records a mistake in the setting of a variable, which then counts as unknown.
func (s *shell) report(name string, mistake script.Mistake) bool {
	if s.code.dependsOnHost(mistake.Span) {
		return false
	}
	// Among many unread lines, quotes may be paired wrongly.
	if len(s.code.unread) <= maxUnreadShown || !strings.Contains(mistake.Span.Text(), "\n") && quoteAt(mistake.Span.Text()) == 0 {
		s.Mistake(mistake)
	}
	if name != "" {
		s.Forget(name, s.code.inHost(mistake.Span))
	}
	return true
}

// A settingReporter names the variable in the mistakes of its setting.
type settingReporter struct {
	*shell
	name string
}

func (r settingReporter) Mistake(mistake script.Mistake) {
	mistake.Message = r.name + " does not get the value that you meant: " + mistake.Message
	r.report(r.name, mistake)
}

// spellingMistake reports a setting that is misspelt in a way that its text alone shows.
func (s *shell) spellingMistake(at source.Span) bool {
	set, ok := readSetting(at)
	if !ok {
		return false
	}
	return scan.Pasted(settingReporter{s, set.name}, at, "the shell") || s.dollarMistake(set) || s.spacedEqualsMistake(set) || s.typoMistake(set)
}

func (s *shell) dollarMistake(set setting) bool {
	if !set.dollar {
		return false
	}
	// export $name=value is a way to set the variable that another one names.
	variable, seen := s.Env.Lookup(set.name)
	text, known := variable.Value.Known()
	namesNone := known && seen && !env.IsName(text) || !seen && !s.Env.Open() && set.name == strings.ToUpper(set.name)
	switch {
	case set.keyword == "" && set.equals.Text() == "=":
	case set.keyword != "export":
		return false
	case set.equals.Len() > 0 && (namesNone || env.About(set.name).Help != ""):
	case set.value.Len() == 0 && (env.About(set.name).Help != "" || known && strings.HasPrefix(text, "/")):
	default:
		return false
	}
	return s.report(set.name, script.Mistake{
		Rule: "dollar-on-name", Span: set.nameSpan, Title: "Remove the $", Edits: set.nameSpan.Replace(set.name),
		Message: fmt.Sprintf("the $ expands %s instead of naming it, so this line does not set or export %[1]s", set.name),
	})
}

func (s *shell) spacedEqualsMistake(set setting) bool {
	equals, value := set.equals.Text(), set.value.Text()
	if len(equals) < 2 || set.dollar || value == "" && equals[0] == '=' {
		return false
	}
	facts := env.About(set.name)
	next, _, _ := strings.Cut(value, " ")
	switch assigned, _, _ := strings.Cut(next, "="); {
	case equals[0] != '=' && set.keyword == "":
		// A command whose first argument is =.
		if set.name != strings.ToUpper(set.name) || s.isFunction(set.name) != env.No || strings.HasPrefix(value, "=") {
			return false
		}
	case equals[0] != '=':
	case set.keyword == "":
		return false // NAME= command is a way to empty it for one command; see prefixMistake
	case strings.ContainsAny(value[:1], `\#`), env.IsName(assigned) && (assigned != next || facts.Role == env.Other || next == strings.ToUpper(next)):
		return false // another variable follows
	}
	return s.reportSpacedEquals(set)
}

func (s *shell) reportSpacedEquals(set setting) bool {
	message := fmt.Sprintf("the space before = keeps %s from being set", set.name)
	if strings.HasPrefix(set.equals.Text(), "=") {
		message = fmt.Sprintf("the space after = leaves %s empty", set.name)
	}
	return s.report(set.name, script.Mistake{
		Rule: "space-around-equals", Span: set.equals, Message: message, Title: "Remove the space around =", Edits: set.equals.Replace("="),
	})
}

// A typo is text that is never meant in the setting of a search path. NAME stands for the variable.
type typo struct{ rule, wrong, right, why string }

var typos = []typo{
	{"unexpanded-text", "{$NAME}", "${NAME}", "the braces become part of NAME: the $ goes before them"},
	{"unexpanded-text", "{$HOME}", "${HOME}", "the braces become part of NAME: the $ goes before them"},
	{"unexpanded-text", "$$NAME", "$NAME", "$$ is the shell's process number, so the earlier entries of NAME are lost"},
	{"unexpanded-text", "$~/", "$HOME/", "$~ is not the home folder, so NAME gets it as literal text"},
	{"unexpanded-text", "=~.", "=~/.", "a ~ with no slash after it names a user, so NAME gets it as literal text"},
	{"unexpanded-text", ":~.", ":~/.", "a ~ with no slash after it names a user, so NAME gets it as literal text"},
	{"unexpanded-text", "=$/", "=/", "this $ expands nothing, so it becomes part of NAME"},
	{"unexpanded-text", ":$/", ":/", "this $ expands nothing, so it becomes part of NAME"},
	{"wrong-separator", "：", ":", "a full-width colon (：) does not separate the entries of NAME"},
	{"foreign-syntax", "NAME==/", "NAME=/", "the second = becomes part of NAME"},
	{"foreign-syntax", "NAME:=/", "NAME=/", "NAME is not set: := is make's, and the shell takes only ="},
}

// typoMistake reports a search path that has one of the typos, or backquotes for quotes.
func (s *shell) typoMistake(set setting) bool {
	if !env.About(set.name).IsList() || strings.ContainsAny(set.value.Text(), "('") {
		return false
	}
	whole := set.nameSpan.Union(set.value)
	named := func(text string) string { return strings.ReplaceAll(text, "NAME", set.name) }
	for _, t := range typos {
		if start, _, _ := strings.Cut(t.wrong, "NAME"); !strings.Contains(whole.Text(), start) {
			continue // this spares most settings the cost of naming
		}
		if from := strings.Index(whole.Text(), named(t.wrong)); from >= 0 {
			return s.report(set.name, scan.Rename(t.rule, whole.Slice(from, from+len(named(t.wrong))), named(t.right), named(t.why)))
		}
	}
	text := set.value.Text()
	if !strings.HasPrefix(text, "`") || !strings.HasSuffix(text, "`") || !strings.Contains(text, ":") || strings.ContainsAny(text, " \t\"") {
		return false
	}
	return s.report(set.name, script.Mistake{
		Rule: "foreign-syntax", Span: set.value, Message: "backquotes run the value as a command, which leaves " + set.name + " empty",
		Title: "Use double quotes", Edits: set.value.Replace(strings.ReplaceAll(text, "`", `"`)),
	})
}

// unclosedMistake reports a setting that does not parse for a quote or a brace that is left open.
func (s *shell) unclosedMistake(at source.Span) bool {
	set, ok := readSetting(at)
	text := set.value.Text()
	if !ok || env.About(set.name).Role == env.Other || len(s.code.unread) > 1 || strings.ContainsAny(text, "\\(`#") || strings.HasSuffix(text, ":") {
		return false
	}
	open, start := scan.OpenQuote(text)
	mistake := script.Mistake{Rule: "unclosed-quote", Span: set.value, Title: "Add the closing quote"}
	switch brace := strings.LastIndex(text, "${"); {
	case open != 0 && start == len(text)-1:
		mistake.Message, mistake.Title = "the quote was never opened", "Add the opening quote"
		if set.likelyEnd(0) == len(text) {
			mistake.Edits = set.value.Before().Replace(string(open))
		}
	case open != 0 && strings.ContainsAny(text[start+1:], `"'“”`):
		other := start + 1 + strings.IndexAny(text[start+1:], `"'“”`)
		_, size := utf8.DecodeRuneInString(text[other:])
		mistake.Message, mistake.Title, mistake.Choice = "the quotes are of two kinds", "Close the quote as it was opened", true
		mistake.Edits = set.value.Slice(other, other+size).Replace(string(open))
	case open != 0:
		end := set.likelyEnd(start)
		mistake.Message, mistake.Edits = "the quote is not closed", set.value.Slice(end, end).Replace(string(open))
		mistake.Choice = set.likelyEnd(0) < len(text)
	case brace >= 0 && !strings.Contains(text[brace:], "}"):
		end := brace + 2 + len(env.NamePrefix(text[brace+2:]))
		mistake.Message, mistake.Edits = "the brace has no closing }", set.value.Slice(end, end).Replace("}")
	default:
		return false
	}
	mistake.Message = fmt.Sprintf("%s is not set, and the shell misreads the lines after it: %s", set.name, mistake.Message)
	return s.report(set.name, mistake)
}

// likelyEnd returns the first place in the value, from an offset on, at which another word or command seems to follow.
// A blank may also be part of a folder's name, as in My App/bin.
func (set setting) likelyEnd(from int) int {
	text := set.value.Text()
	for i := from; i < len(text); i++ {
		next, _, _ := strings.Cut(text[i+1:], " ")
		startsWord := set.keyword == "" || next == "" || strings.Contains(next, "=") || strings.ContainsAny(next[:1], "/.-$~&|<>") || !strings.Contains(text[i:], "/")
		if text[i] == ' ' && startsWord || strings.ContainsRune("\t;&|<>", rune(text[i])) {
			return i
		}
	}
	return len(text)
}

// bracketMistake reports a search path that does not parse for an unquoted folder such as Program Files (x86).
func (s *shell) bracketMistake(at source.Span) bool {
	set, ok := readSetting(at)
	value := set.value.Text()
	if !ok || !env.About(set.name).IsList() || !strings.Contains(value, " (") || !strings.Contains(value, ")") || strings.ContainsAny(value, "\"'`\\;#") {
		return false
	}
	return s.reportUnquoted(set.name, "space", set.value)
}

func (s *shell) reportUnquoted(name, end string, value source.Span) bool {
	mistake := script.Mistake{Rule: "unquoted-space", Span: value, Message: fmt.Sprintf("the value of %s ends at the first %s, which is not in quotes", name, end)}
	if text := value.Text(); !strings.ContainsAny(text, "\"'`\\") {
		text = strings.ReplaceAll(text, ":~/", ":$HOME/")
		if rest, inHome := strings.CutPrefix(text, "~/"); inHome {
			text = "$HOME/" + rest
		}
		mistake.Title, mistake.Edits = "Put the value in quotes", value.Replace(`"`+text+`"`)
	}
	return s.report(name, mistake)
}
