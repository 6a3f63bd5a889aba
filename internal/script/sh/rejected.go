package sh

import (
	"errors"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"ldlens/internal/env"
	"ldlens/internal/script"
	"ldlens/internal/script/scan"
)

// A rejection is a kind of parse error that real shells give too. Any other may be for a form that only the parser lacks.
type rejection struct {
	says string // part of the parser's message, which is never shown, since it may quote a secret
	why  string
	// zshToo means that none of zsh's short forms, which the parser lacks, leads to it.
	zshToo bool
}

var rejections = []rejection{
	{"reached EOF without closing quote", "a quote is never closed", true},
	{"reached EOF without matching `(`", "a ( is never closed", false},
	{"reached EOF without matching `$(`", "a $( is never closed", true},
	{"reached EOF without matching `{`", "a { is never closed", false},
	{"must end with `fi`", "this if has no fi", false},
	{"must end with `done`", "this loop has no done", false},
	{"must end with `esac`", "this case has no esac", false},
	{"must be followed by `then`", "this test has no then, or no ; before it", false},
	{"must be followed by `do`", "this loop has no do, or no ; before it", false},
	{"must be followed by a statement", "a command is missing", false},
	{"must be followed by a word", "a word is missing", false},
	{"can only immediately follow a statement", "a command is missing before an operator", false},
	{"can only be used to end", "it ends a block that is not open", false},
	{"can only be used in a", "it continues a block that is not open", false},
	{"can only be used to close a block", "a } closes nothing", false},
	{"can only be used to close a subshell", "a ) closes nothing", false},
	{"can only contain words and redirects", "a parenthesis is not in quotes", false},
	{"`foo(` must be followed by `)`", "a parenthesis is not in quotes", false},
}

// whyRejected returns why a real shell rejects the text that gave a parse error, or "" if it may not.
func whyRejected(err error, input []byte, isZsh bool) string {
	var failure syntax.ParseError
	if !errors.As(err, &failure) {
		return ""
	}
	// Commands such as eval and let take NAME=(...), and the parser does not know them all.
	if at := int(failure.Pos.Offset()); at > 0 && at < len(input) && string(input[at-1:at+1]) == "=(" {
		return ""
	}
	for _, kind := range rejections {
		if strings.Contains(failure.Text, kind.says) && (kind.zshToo || !isZsh) {
			return kind.why
		}
	}
	return ""
}

// blameOpenQuote moves a parse error back to an earlier quote that was left open, and has turned the text after it inside out.
func (p *program) blameOpenQuote() {
	if len(p.unread) == 0 || p.unread[0].end >= p.rejectedAt || p.rejected == "" {
		return
	}
	if quote, at := scan.OpenQuote(p.text[p.unread[0].start:p.unread[0].end]); quote != 0 {
		p.rejected, p.rejectedAt = rejections[0].why, p.unread[0].start+at
	}
}

// reportRejected reports the first parse error, if the real shell would give it too.
func (s *shell) reportRejected() {
	c := s.code
	line := c.file.Line(c.file.LineOf(c.rejectedAt))
	shellUnknown := s.line != nil && s.line.Shell == "" || c.asksWhichShell()
	// The parser misreads some of zsh's patterns, and then sees an open quote where there is none.
	misread := s.dialect == zsh && (len(c.unread) != 1 || !leavesOpen(line.Text()))
	if shellUnknown || misread || c.isIncomplete() || c.isTemplate() || hasPlaceholder(line.Text()) {
		return
	}
	// A file that does not name its shell may be for zsh.
	if _, named := script.ParseShebang(c.text); !named && !c.isEmbedded() && s.dialect != zsh && !script.IsStartup(c.file.Path) && len(parse(c.text, true).unread) == 0 {
		return
	}
	at := c.file.Span(c.rejectedAt, c.rejectedAt+max(len(env.NamePrefix(c.text[c.rejectedAt:])), 1))
	s.Mistake(script.Mistake{
		Rule: script.UnreadRule, Weight: script.Likely, Span: at, Message: string(s.dialect) + " stops here with a syntax error: " + c.rejected,
		MayWorkThere: s.line != nil && s.line.MayBeForWindows,
	})
}

// isIncomplete reports whether a host's variable that is unknown or empty here may supply what the text lacks.
func (c *code) isIncomplete() bool {
	return slices.ContainsFunc(c.parts, func(p part) bool { return p.Kind != env.Known || p.Text == "" && p.Var != "" })
}

// startsAsYAML reports whether a file with no #! line starts with a word such as "package:".
func (p *program) startsAsYAML() bool {
	if _, isScript := script.ParseShebang(p.text); isScript || len(p.statements) == 0 {
		return false
	}
	command, _ := commandOf(p.statements[0])
	key, isKey := strings.CutSuffix(command, ":")
	return isKey && env.IsName(key)
}

// templateMarks open the directives of Jinja, Go, ERB and EmPy.
var templateMarks = []string{"{%", "{{", "{#", "<%", "@[", "@{"}

// isTemplate reports whether the file is named as a template, a line starts with a directive, or one that does not parse holds one.
func (c *code) isTemplate() bool {
	named := slices.Contains([]string{".in", ".tpl", ".tmpl", ".template", ".j2", ".jinja", ".erb", ".em"}, path.Ext(c.file.Path))
	return named || slices.ContainsFunc(templateMarks, func(mark string) bool {
		for line := range strings.Lines(c.text) {
			if strings.HasPrefix(strings.TrimSpace(line), mark) {
				return true
			}
		}
		return slices.ContainsFunc(c.unread, func(line unreadLine) bool {
			return strings.Contains(strings.ReplaceAll(c.text[line.start:line.end], "${", ""), mark)
		})
	})
}

// hasPlaceholder reports whether a line has text such as <your folder>, for its reader to fill in.
func hasPlaceholder(line string) bool {
	for _, rest := range strings.Split(line, "<")[1:] {
		if inside, _, closed := strings.Cut(rest, ">"); closed && strings.TrimSpace(inside) != "" && (inside[0] == ' ') == strings.HasSuffix(inside, " ") {
			return true
		}
	}
	return false
}
