package sh

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"ldlens/internal/script"
	"ldlens/internal/source"
)

// maxReportedReturns is how many stray carriage returns are reported one by one.
const maxReportedReturns = 5

// checkEncoding reports what an editor put into the file that the shell does not forgive.
func (s *shell) checkEncoding(c *code) {
	if rest, marked := strings.CutPrefix(c.text, source.BOM); marked {
		at := c.file.Span(0, len(source.BOM))
		mistake := script.Mistake{
			Rule: "byte-order-mark", Span: at, Title: "Remove the byte-order mark", Edits: at.Replace(""),
			Message: "the byte-order mark becomes part of the first command, which is then not found",
		}
		if strings.HasPrefix(rest, "#!") {
			mistake.Message = "the byte-order mark hides the #! line, so the script does not start in the shell that it names"
		} else if line, _, _ := strings.Cut(rest, "\n"); strings.TrimSpace(line) == "" || line[0] == '#' {
			mistake.Weight = script.Remark // the shell complains, and goes on
		}
		s.Mistake(mistake)
	}
	type returnsKey struct{ *program }
	for _, mistake := range source.Derive(c.file, returnsKey{c.program}, c.carriageReturns) {
		s.Mistake(mistake)
	}
}

func (c *code) carriageReturns() (mistakes []script.Mistake) {
	if !strings.Contains(c.text[:min(c.end+1, len(c.text))], "\r") {
		return nil
	}
	var all []source.Edit
	var harmful []source.Span
	inside, start, lines := c.verbatimLineEnds(), 0, 0
	for line := range strings.Lines(c.text) {
		body := strings.TrimSuffix(line, "\n")
		if lines++; strings.HasSuffix(body, "\r") {
			at := c.file.Span(start+len(body)-1, start+len(body))
			all = append(all, at.Replace("")...)
			if start <= c.end && !inside[lines] && !isComment(body, lines) {
				harmful = append(harmful, at)
			}
		}
		start += len(line)
	}
	const effect = ": the shell keeps it as part of the last word"
	if len(harmful) <= maxReportedReturns && (len(all) < lines-1 || len(all) < 2) {
		for _, at := range harmful {
			mistakes = append(mistakes, script.Mistake{
				Rule: "carriage-return", Span: lastWord(at), Message: "this line ends in a carriage return (CRLF)" + effect,
				Title: "Remove the carriage return", Edits: at.Replace(""),
			})
		}
		return mistakes
	}
	if len(harmful) == 0 {
		return nil
	}
	if len(all) < lines-1 { // a mixed file: leave payloads and here-documents alone
		all = nil
		for _, at := range harmful {
			all = append(all, at.Replace("")...)
		}
	}
	first := max(slices.IndexFunc(harmful, func(at source.Span) bool { return strings.TrimSpace(at.Lead()) != "" }), 0)
	return []script.Mistake{{
		Rule: "carriage-return", Span: lastWord(harmful[first]), Message: "the file has Windows line endings (CRLF), so each line ends in a carriage return" + effect,
		Title: "Convert the line endings to LF", Edits: all,
	}}
}

func lastWord(end source.Span) source.Span {
	lead := end.Lead()
	return end.File.Span(end.Start-(len(lead)-strings.LastIndexAny(lead, " \t")-1), end.Start)
}

// isComment reports whether a line ends in a comment, where a carriage return does no harm.
func isComment(line string, number int) bool {
	line = strings.TrimPrefix(line, source.BOM)
	if number == 1 && strings.HasPrefix(line, "#!") {
		return false
	}
	for i := range len(line) {
		if line[i] == '#' && (i == 0 || line[i-1] == ' ' || line[i-1] == '\t') && quoteAt(line[:i]) == 0 {
			return true
		}
	}
	return false
}

// verbatimLineEnds returns the lines that end inside quotes or a here-document.
func (c *code) verbatimLineEnds() map[int]bool {
	inside := map[int]bool{}
	mark := func(node syntax.Node) {
		start, end := offsets(node)
		for line := c.file.LineOf(start); line < c.file.LineOf(end); line++ {
			inside[line] = true
		}
	}
	for _, statement := range c.statements {
		for node := range syntax.Preorder(statement) {
			switch n := node.(type) {
			case *syntax.SglQuoted, *syntax.DblQuoted:
				mark(n)
			case *syntax.Redirect:
				if n.Hdoc != nil {
					mark(n.Hdoc)
				}
			}
		}
	}
	return inside
}
