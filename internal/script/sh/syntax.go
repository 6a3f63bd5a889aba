package sh

import (
	"fmt"
	"strings"
	"unicode"

	"ldlens/internal/env"
	"ldlens/internal/script"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

func newSyntax(reader string, sp speller) *env.Syntax {
	return &env.Syntax{
		Reader: reader, Separator: ":", Source: ".",
		Quote: sp.quoteInValue, Expand: expandLiteral, KeepOld: keepOld, Guard: guard, Export: addExport, Prepend: sp.prependLine,
	}
}

func textBefore(a *env.Assignment, at source.Span) string {
	return at.File.Text[min(a.ValueSpan.Start, at.Start):at.Start]
}

// A speller writes a folder as the script itself would, so that a fix does not tie it to one place.
type speller struct {
	trace *script.Trace
	start env.Env // the variables as the shell starts
	// isAway means that the shell runs on a machine that a file describes, such as a workflow's runner.
	isAway bool
}

// folder spells a path at a place, through the variable with the longest start of it that is sure to be set there.
func (sp speller) folder(text string, at source.Span, open byte) (string, bool) {
	name, start, times := "", "", map[string]int{}
	for _, setting := range sp.trace.Settings {
		times[setting.Name]++
	}
	consider := func(variable, value string) {
		if len(value) > max(len(start), 1) && strings.HasPrefix(text+"/", value+"/") && value[0] == '/' && (open == '"' || !strings.Contains(value, " ")) {
			name, start = variable, value
		}
	}
	for _, given := range []string{"HOME", "GITHUB_WORKSPACE"} {
		if times[given] == 0 && (given == "HOME" || sp.isAway) {
			consider(given, sp.start.Get(given).Value.String())
		}
	}
	for _, s := range sp.trace.Settings {
		value, known := s.Value.Known()
		if known && times[s.Name] == 1 && s.Span.File == at.File && s.Span.End < at.Start && s.Scope == script.Global && s.Subshell == nil &&
			s.Span.Lead() == "" && !s.Branched && !env.About(s.Name).IsList() {
			consider(s.Name, value)
		}
	}
	if name == "" || open == '\'' {
		return quote(text, open)
	}
	rest, ok := quote(text[len(start):], open)
	return "$" + name + rest, ok
}

func (sp speller) quoteInValue(a *env.Assignment, at source.Span, text string) (string, bool) {
	if at.Len() > 0 { // what is replaced may be only a part of a path
		return quote(text, quoteAt(textBefore(a, at)))
	}
	return sp.folder(text, at, quoteAt(textBefore(a, at)))
}

func needsQuotes(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_./+:@%,-", r)
}

// quote spells text for a place where a quote, or none, is open.
func quote(text string, open byte) (string, bool) {
	single := strings.ReplaceAll(text, "'", `'\''`)
	switch {
	case strings.ContainsFunc(text, unicode.IsControl):
		return "", false
	case !strings.ContainsFunc(text, needsQuotes):
		return text, true
	case open == '\'':
		return single, true
	case open == 0:
		return "'" + single + "'", true
	case strings.Contains(text, "!"): // which no backslash keeps from an interactive shell's history
		return `"'` + single + `'"`, true
	}
	return inDoubleQuotes.Replace(text), true
}

var inDoubleQuotes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$`, "`", "\\`")

// reference spells a variable so that the text after a span is not read as part of its name.
func reference(name string, at source.Span) string {
	if next := at.File.Text[at.End:]; env.NamePrefix("_"+next) != "_" {
		return "${" + name + "}"
	}
	return "$" + name
}

func expandLiteral(a *env.Assignment, at source.Span, name string) []source.Edit {
	before := textBefore(a, at)
	open, opened := scan.OpenQuote(before)
	expansion, needsDefault := reference(name, at), a.IsStrict && name == a.Name && a.Old.Set != env.Yes
	if needsDefault {
		expansion = "${" + name + ":-}"
	}
	if open != '\'' {
		if strings.HasSuffix(before, `\`) {
			at.Start--
		}
		return at.Replace(expansion)
	}
	start := a.ValueSpan.Start + opened
	inside, _, _ := strings.Cut(at.File.Text[start+1:], "'")
	if strings.ContainsAny(inside, "\"`\\!") || strings.Contains(inside, "$(") {
		return at.Replace(`'"` + expansion + `"'`)
	}
	end := start + 1 + len(inside)
	edits := append(at.File.Span(start, start+1).Replace(`"`), at.File.Span(end, end+1).Replace(`"`)...)
	if needsDefault || !strings.HasPrefix(at.Text(), "$") {
		edits = append(edits, at.Replace(expansion)...)
	}
	return edits
}

// earlierEntries spells a separator and a search path's old value, without leaving an empty entry.
func earlierEntries(name string) string {
	if name == "PATH" {
		return ":$PATH"
	}
	return fmt.Sprintf("${%s:+:$%[1]s}", name)
}

func keepOld(a *env.Assignment) []source.Edit {
	end, text := a.ValueSpan.After(), a.ValueSpan.Text()
	if strings.HasSuffix(text, `"`) && quoteAt(text[:len(text)-1]) == '"' {
		end = a.ValueSpan.Slice(len(text)-1, len(text)-1)
	}
	return end.Replace(earlierEntries(a.Name))
}

func keepOldItems(a *env.Assignment) []source.Edit {
	return a.ValueSpan.Slice(a.ValueSpan.Len()-1, a.ValueSpan.Len()-1).Replace(" $" + strings.ToLower(a.Name))
}

func guard(_ *env.Assignment, at source.Span, name string) []source.Edit {
	// A quote between the two stays, on the side away from the variable's own.
	text := strings.ReplaceAll(at.Text(), `"`, "")
	quotes := strings.Repeat(`"`, at.Len()-len(text))
	switch strings.Trim(text, ":") {
	case name + "+=":
		return at.Slice(at.Len()-1, at.Len()).Replace("${" + name + ":+:}")
	case "$" + name, "${" + name + "}", "${" + name + ":-}", "${" + name + "-}":
	default:
		return nil
	}
	if strings.HasPrefix(text, ":") {
		return at.Replace(quotes + fmt.Sprintf("${%s:+:$%[1]s}", name))
	}
	return at.Replace(fmt.Sprintf("${%s:+${%[1]s}:}", name) + quotes)
}

// startsCommand reports whether a command could be written just before a span.
func startsCommand(at source.Span) bool {
	lead := strings.Fields(strings.TrimPrefix(at.Lead(), source.BOM))
	if len(lead) == 0 {
		return at.Line() == 1 || !strings.HasSuffix(strings.TrimRight(at.File.Line(at.Line()-1).Text(), "\r"), `\`)
	}
	last := lead[len(lead)-1]
	return last == "then" || last == "else" || last == "do" || strings.ContainsAny(last[len(last)-1:], ";&|{()")
}

func addExport(a *env.Assignment) []source.Edit {
	if a.Span.Start == a.NameSpan.Start && startsCommand(a.Span) {
		return a.Span.Before().Replace("export ")
	}
	if keyword := a.Span.Slice(0, a.NameSpan.Start-a.Span.Start); strings.TrimSpace(keyword.Text()) != "" && a.Span.Contains(a.NameSpan) {
		return a.Span.After().Replace("; export " + a.Name)
	}
	return nil
}

func (sp speller) prependLine(statement source.Span, name, folder string) []source.Edit {
	quoted, ok := sp.folder(folder, statement, '"')
	if !ok || !statement.InText() || !startsCommand(statement) {
		return nil
	}
	setting := fmt.Sprintf(`export %s="%s%s"`, name, quoted, earlierEntries(name))
	if isEmbedded := statement.Path() == ""; isEmbedded || strings.TrimSpace(statement.Lead()) != "" {
		return statement.Before().Replace(setting + "; ")
	}
	return statement.Before().Replace(setting + statement.File.Newline() + statement.Indent())
}
