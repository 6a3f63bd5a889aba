package sh

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"mvdan.cc/sh/v3/syntax"

	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

const (
	maxUnreadLines = 12
	maxSuspects    = 8    // lines with an odd number of quotes that are tried for each error
	maxNesting     = 1000 // of brackets and compound commands, since the parser has no limit of its own
)

// A program is parsed shell text. It is shared, and never modified.
type program struct {
	text       string
	isZsh      bool
	statements []*syntax.Stmt
	unread     []unreadLine // in order
	end        int          // where parsing stopped
	// rejected is why a real shell rejects the text at rejectedAt, or "".
	rejected   string
	rejectedAt int
	// tooDeep and gaveUp say why parsing stopped early: at the limit on nesting, or after too many unread lines.
	tooDeep, gaveUp bool
}

// An unreadLine is one that had to be blanked for the rest to parse.
type unreadLine struct{ start, end int }

// An attempt is one parse, as far as it came.
type attempt struct {
	statements []*syntax.Stmt
	end        int
	err        error
	errorAt    int
}

// parse reads as much as it can. A half-typed line costs only that line.
func parse(text string, isZsh bool) *program {
	p := &program{text: text, isZsh: isZsh}
	input := readable(text)
	if at := tooDeep(input); at >= 0 {
		input = input[:bytes.LastIndexByte(input[:at], '\n')+1]
		p.tooDeep = true
	}
	result := tryParse(input, isZsh)
	if !p.tooDeep {
		p.rejected, p.rejectedAt = whyRejected(result.err, input, isZsh), min(result.errorAt, len(input))
	}
	for result.err != nil && len(p.unread) < maxUnreadLines && !p.tooDeep {
		line, next := blankCulprit(input, isZsh, result)
		if line.start == line.end {
			break
		}
		p.unread, result = append(p.unread, line), next
	}
	p.blameOpenQuote()
	slices.SortFunc(p.unread, func(a, b unreadLine) int { return a.start - b.start })
	p.statements, p.end, p.gaveUp = result.statements, result.end, result.err != nil
	return p
}

// readable returns a copy of the same length that the parser accepts, up to any binary payload.
func readable(text string) []byte {
	if at := strings.IndexByte(text, 0); at >= 0 {
		text = text[:strings.LastIndexByte(text[:at], '\n')+1]
	}
	input := []byte(text)
	if strings.HasPrefix(text, source.BOM) {
		blank(input[:len(source.BOM)])
	}
	if !utf8.Valid(input) {
		for i := 0; i < len(input); {
			r, size := utf8.DecodeRune(input[i:])
			if r == utf8.RuneError && size == 1 {
				input[i] = '%'
			}
			i += size
		}
	}
	return input
}

func blank(text []byte) {
	for i := range text {
		text[i] = ' '
	}
}

// tooDeep returns the offset at which nesting passes the limit, or -1. It is an
// estimate that ignores quotes, which is why the limit is far above real use.
func tooDeep(input []byte) int {
	var brackets, keywords, elifs, commands, operators, wordStart int
	for i, c := range input {
		if c >= 'a' && c <= 'z' {
			continue
		}
		if c == ' ' && wordStart == i {
			wordStart++
			continue
		}
		switch string(input[wordStart:i]) {
		case "if", "case", "do":
			keywords++
		case "elif":
			elifs++
		case "fi", "esac", "done":
			keywords = max(keywords-1, 0)
			if keywords == 0 {
				elifs = 0
			}
		}
		wordStart = i + 1
		switch c {
		case '(', '{', '[':
			brackets++
		case ')', '}', ']':
			brackets = max(brackets-1, 0)
		case '|', '&': // chains nest too
			commands++
		case '!', '~', '-', '+', '=', '?', '*', ',':
			operators++
		case '\n':
			if i > 0 && !strings.ContainsRune(`\|&`, rune(input[i-1])) {
				commands, operators = 0, 0
			}
		}
		if max(brackets, keywords+elifs/5, commands/10, operators/20) > maxNesting {
			return i
		}
	}
	return -1
}

// parsers spares each line of a recipe the buffers of a new parser.
var parsers = sync.Pool{New: func() any { return new(syntax.Parser) }}

func tryParse(input []byte, isZsh bool) (result attempt) {
	variant := syntax.LangBash
	if isZsh {
		variant = syntax.LangZsh
	}
	parser := parsers.Get().(*syntax.Parser)
	defer func() {
		*parser = syntax.Parser{}
		parsers.Put(parser)
	}()
	syntax.Variant(variant)(parser)
	ended := false
	for statement, err := range parser.StmtsSeq(bytes.NewReader(input)) {
		if err != nil {
			result.err, result.errorAt = err, errorOffset(err)
			return result
		}
		result.statements = append(result.statements, statement)
		result.end = int(statement.End().Offset())
		// What follows a final exit or exec may be a payload, or another language.
		ended = endsScript(statement)
		if ended && !hasHeredoc(statement) {
			return result
		}
	}
	if !ended {
		result.end = len(input)
	}
	return result
}

func hasHeredoc(statement *syntax.Stmt) bool {
	return slices.ContainsFunc(statement.Redirs, func(r *syntax.Redirect) bool { return r.Op == syntax.Hdoc || r.Op == syntax.DashHdoc })
}

func endsScript(statement *syntax.Stmt) bool {
	call, ok := statement.Cmd.(*syntax.CallExpr)
	if !ok || len(call.Args) == 0 || statement.Background {
		return false
	}
	name := plain(call.Args[0])
	return name == "exit" || name == "exec" && len(call.Args) > 1
}

// plain returns a word that is one unquoted literal, or "".
func plain(word *syntax.Word) string {
	if word != nil && len(word.Parts) == 1 {
		if lit, ok := word.Parts[0].(*syntax.Lit); ok {
			return lit.Value
		}
	}
	return ""
}

func errorOffset(err error) int {
	var parseError syntax.ParseError
	var langError syntax.LangError
	if errors.As(err, &langError) {
		return int(langError.Pos.Offset())
	}
	errors.As(err, &parseError)
	return int(parseError.Pos.Offset())
}

// blankCulprit blanks the line whose loss helps most. That is the line of the
// error or the one before, unless an earlier open quote turned the text in between inside out.
func blankCulprit(input []byte, isZsh bool, failed attempt) (unreadLine, attempt) {
	var culprit unreadLine
	var best attempt
	for i, line := range suspects(input, min(failed.errorAt, len(input))) {
		saved := slices.Clone(input[line.start:line.end])
		blankCommand(input[line.start:line.end])
		next := tryParse(input, isZsh)
		copy(input[line.start:], saved)
		if i == 0 || next.betterThan(best) {
			culprit, best = line, next
		}
	}
	blankCommand(input[culprit.start:culprit.end])
	return culprit, best
}

// blankCommand leaves a command that does nothing, so that a block round the line is not left empty.
func blankCommand(line []byte) {
	wasBlanked := string(bytes.TrimSpace(line)) == ":"
	blank(line)
	if len(line) > 0 && !wasBlanked {
		line[0] = ':'
	}
}

func suspects(input []byte, errorAt int) []unreadLine {
	lineAt := func(offset int) unreadLine {
		start := bytes.LastIndexByte(input[:offset], '\n') + 1
		text, _, _ := bytes.Cut(input[start:], []byte("\n"))
		return unreadLine{start: start, end: start + len(text)}
	}
	lines := []unreadLine{lineAt(errorAt)}
	for line := lines[0]; line.start > 0 && len(lines) <= maxSuspects; {
		line = lineAt(line.start - 1)
		text := strings.TrimSpace(string(input[line.start:line.end]))
		if leavesOpen(text) || len(lines) == 1 && text != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

// leavesOpen reports whether a line, taken alone, ends inside quotes or an expansion.
func leavesOpen(line string) bool {
	if strings.HasPrefix(strings.TrimSpace(line), "#") {
		return false
	}
	return quoteAt(line) != 0 || strings.Count(line, "${") > strings.Count(line, "}") ||
		strings.Count(line, "$(") > strings.Count(line, ")") || strings.Count(line, "`")%2 == 1
}

func (a attempt) betterThan(b attempt) bool {
	return a.err == nil && (b.err != nil || a.quotedLines() < b.quotedLines())
}

// quotedLines counts the line breaks inside quotes, of which a right reading has few.
func (a attempt) quotedLines() (lines uint) {
	for _, statement := range a.statements {
		for node := range syntax.Preorder(statement) {
			switch node.(type) {
			case *syntax.SglQuoted, *syntax.DblQuoted, *syntax.ParamExp, *syntax.CmdSubst:
				lines += node.End().Line() - node.Pos().Line()
			}
		}
	}
	return lines
}

// quoteAt returns the quote that is open at the end of some shell text, or 0.
func quoteAt(text string) byte {
	quote, _ := scan.OpenQuote(text)
	return quote
}
