package scan

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"ldlens/internal/script"
	"ldlens/internal/source"
)

// A Reporter takes mistakes. An Evaluator is one.
type Reporter interface{ Mistake(script.Mistake) }

// IsOddSpace reports whether a character looks like a space, or like nothing, and separates no words.
func IsOddSpace(r rune) bool { return r > unicode.MaxASCII && unicode.IsSpace(r) || isZeroWidth(r) }

func isZeroWidth(r rune) bool { return r == '\u200B' || r == '\uFEFF' || r == '\u2060' }

// LooksBlank reports whether a character looks like a blank.
func LooksBlank(r rune) bool { return r == ' ' || r == '\t' || IsOddSpace(r) }

// IsCurly reports whether a character is a curly quote.
func IsCurly(r rune) bool { return strings.ContainsRune("“”„‘’", r) }

// Pasted reports what a web page or a word processor has put into a setting in place of plain spaces and quotes.
// It says whether there is any. It serves every language, and reader names the program that reads the setting.
func Pasted(r Reporter, setting source.Span, reader string) bool {
	return reportOddSpaces(r, setting, reader) || reportCurlyQuotes(r, setting, reader)
}

// unquotedRunes returns the places of the runes that pass a test, outside any plain quotes that close.
func unquotedRunes(at source.Span, wanted func(rune) bool) (found []source.Span) {
	const most = 16
	text := at.Text()
	for i, r := range text {
		if r <= unicode.MaxASCII || len(found) == most || !wanted(r) {
			continue
		}
		if place := at.Slice(i, i+len(string(r))); QuoteAt(at, place) == 0 || QuoteAt(at, at.After()) != 0 {
			found = append(found, place)
		}
	}
	return found
}

// around returns the text of a setting before and after a part of it.
func around(setting, part source.Span) (before, after string) {
	return setting.File.Text[setting.Start:part.Start], setting.File.Text[part.End:setting.End]
}

// mayBeText reports whether an odd space is in the middle of a value, where it may be part of a folder's name.
func mayBeText(before, after string) bool {
	before, rest := strings.TrimRightFunc(before, IsOddSpace), strings.TrimLeftFunc(after, LooksBlank)
	word := before[strings.LastIndexAny(before, Blanks)+1:]
	switch {
	case rest == "" || rest[0] == '#':
		return false
	case strings.Contains(word, "/"):
		return strings.Contains(word, "=") || !strings.ContainsAny(rest[:1], "/$")
	}
	return strings.Contains(strings.TrimSuffix(word, "="), "=")
}

func reportOddSpaces(r Reporter, setting source.Span, reader string) bool {
	var edits []source.Edit
	for _, space := range unquotedRunes(setting, IsOddSpace) {
		before, after := around(setting, space)
		if mayBeText(before, after) {
			continue
		}
		// It becomes a space only where one is wanted: between two words.
		plain := " "
		left, right := strings.TrimRightFunc(before, LooksBlank), strings.TrimLeftFunc(after, LooksBlank)
		if left == "" || right == "" || strings.HasSuffix(left, "=") || right[0] == '=' || left != before && right[0] != '#' || strings.IndexAny(after, Blanks) == 0 {
			plain = ""
		}
		edits = append(edits, space.Replace(plain)...)
	}
	if edits == nil {
		return false
	}
	r.Mistake(script.Mistake{
		Rule: "no-break-space", Span: edits[0].Span, Title: "Use an ordinary space", Edits: edits,
		Message: fmt.Sprintf("%U looks like a space, but is a no-break space or the like, which %s takes for part of a word", []rune(edits[0].Span.Text())[0], reader),
	})
	return true
}

func reportCurlyQuotes(r Reporter, setting source.Span, reader string) bool {
	quotes := unquotedRunes(setting, IsCurly)
	// One in the middle of a word is an apostrophe.
	atEdge := func(quote source.Span) bool {
		before, after := around(setting, quote)
		return before == "" || strings.TrimSpace(after) == "" || strings.ContainsAny(before[len(before)-1:], "=:("+Blanks)
	}
	if !slices.ContainsFunc(quotes, atEdge) {
		return false
	}
	var edits []source.Edit
	for _, quote := range quotes {
		straight := `"`
		if text := setting.Text(); strings.ContainsAny(quote.Text(), "‘’") && (strings.Contains(text, "'") || !strings.Contains(text, "$")) {
			straight = "'"
		}
		edits = append(edits, quote.Replace(straight)...)
	}
	r.Mistake(script.Mistake{
		Rule: "curly-quote", Span: quotes[0], Title: "Use straight quotes", Edits: edits,
		Message: fmt.Sprintf("%s does not take the curly quote %s for a quote, so it becomes part of the text", reader, quotes[0].Text()),
	})
	return true
}

// ByteOrderMark reports one at the start of a file whose reader cannot bear it.
func ByteOrderMark(r Reporter, file *source.File) {
	rest, marked := strings.CutPrefix(file.Text, source.BOM)
	if !marked {
		return
	}
	at := file.Span(0, len(source.BOM))
	mistake := script.Mistake{
		Rule: "byte-order-mark", Span: at, Title: "Remove the byte-order mark", Edits: at.Replace(""),
		Message: "the byte-order mark becomes part of the first command, which is then not found",
	}
	if strings.HasPrefix(rest, "#!") {
		mistake.Message = "the byte-order mark hides the #! line, so the script does not start in the shell that it names"
	} else if line, _, _ := strings.Cut(rest, "\n"); strings.TrimSpace(line) == "" || line[0] == '#' {
		mistake.Weight = script.Remark // the shell complains, and goes on
	}
	r.Mistake(mistake)
}

// maxReportedReturns is how many stray carriage returns are reported one by one.
const maxReportedReturns = 5

// CarriageReturns returns the mistakes of the lines that end in one. Harmless, which may be nil, tells the lines on which it does no harm.
func CarriageReturns(file *source.File, reader string, harmless func(line source.Span) bool) (mistakes []script.Mistake) {
	var all, harmful []source.Edit
	lines := 0
	for c := Over(file.Span(0, len(file.Text))); !c.Done(); lines++ {
		if line := c.Through("\n"); strings.HasSuffix(line.Text(), "\r") {
			removal := line.Slice(line.Len()-1, line.Len()).Replace("")
			all = append(all, removal...)
			if harmless == nil || !harmless(line) {
				harmful = append(harmful, removal...)
			}
		}
	}
	effect, mixed := ": "+reader+" keeps it as part of the last word", len(all) < lines-1
	if len(harmful) == 0 || len(harmful) <= maxReportedReturns && (mixed || len(all) < 2) {
		for _, removal := range harmful {
			mistakes = append(mistakes, script.Mistake{
				Rule: "carriage-return", Span: lastWord(removal.Span), Message: "this line ends in a carriage return (CRLF)" + effect,
				Title: "Remove the carriage return", Edits: []source.Edit{removal},
			})
		}
		return mistakes
	}
	if mixed { // payloads and here-documents are left alone
		all = harmful
	}
	first := max(slices.IndexFunc(harmful, func(removal source.Edit) bool { return strings.TrimSpace(removal.Span.Lead()) != "" }), 0)
	return []script.Mistake{{
		Rule: "carriage-return", Span: lastWord(harmful[first].Span), Title: "Convert the line endings to LF", Edits: all,
		Message: "the file has Windows line endings (CRLF), so each line ends in a carriage return" + effect,
	}}
}

func lastWord(end source.Span) source.Span {
	lead := end.Lead()
	return end.File.Span(end.Start-(len(lead)-strings.LastIndexAny(lead, " \t")-1), end.Start)
}
