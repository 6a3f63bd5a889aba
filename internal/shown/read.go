package shown

import (
	"path"
	"strings"
	"unicode"
	"unicode/utf8"

	"ldlens/internal/lazy"
	"ldlens/internal/source"
)

// This file reads a line of any format just well enough to tell where each word stands.
// It does not use the formats' parsers, since the lines that matter are those that they reject.

// A line is some text and its words. What lies between the words is punctuation.
type line struct {
	text  string
	words []word
}

type word struct {
	start, end int
	harmless   bool
	isValue    bool // it is, or may be more of, the value of a variable that ldlens does not know
	atFault    bool
}

// A place is what the next word is taken for.
type place uint8

const (
	atCommand place = iota
	atName
	inArguments
	inKnownValue
	inOtherValue
	afterOtherValue // a word here may be the rest of a passphrase
)

// A reader goes through one line.
type reader struct {
	line
	place
	quote   rune    // the mark that closes the open quotation, or 0
	outer   []state // one for each open $(
	resume  place   // the place that follows the present value
	inValue bool    // the present value has begun
	glued   int     // the first of the words that no space parts from the next
}

type state struct {
	place
	quote rune
}

const blanks = `\s\v\p{Z}\x{FEFF}\x{200B}`

var (
	token = lazy.Regexp(`</?(?:key|string|array|dict)>|\$\(\w+\)[\w/.:$-]*|\$+\(|#!|[:+?]?=|(?:\$\(\w+\)|\\[^` + blanks + `]|[^` + blanks + `"'“”‘’;|&()<>,\[\]=` + "`" + `])+|(?s:.)`)
	// What follows a name: an equals sign, or the colon of JSON or YAML.
	equals   = lazy.Regexp(`^[` + blanks + `]*[:+?]?=`)
	keyEnd   = lazy.Regexp(`^"\s*:`)
	document = lazy.Regexp(`<<-?\s*['"\\]?(\w+)`)
)

var closers = map[rune]rune{'"': '"', '\'': '\'', '“': '”', '‘': '’'}

func read(file *source.File, number int) line {
	starts := source.Derive(file, startsKey{}, func() *lineStarts { return &lineStarts{file: file} })
	return readLine(file.Line(number).Text(), starts.of(number)).line
}

func readLine(text string, start place) *reader {
	r := &reader{line: line{text: text}, place: start, resume: afterOtherValue}
	for at := 0; at < len(text); {
		end := at + tokenLength(text[at:])
		if text[at] == '#' && text[at:end] != "#!" && r.quote == 0 && r.glued == len(r.words) && (at == 0 || text[at-1] != '=') {
			r.comment(at)
			break
		}
		r.take(at, end)
		at = end
	}
	return r
}

// tokenLength returns the length of the first token. The commonest need no pattern.
func tokenLength(text string) int {
	if text[0] == ' ' || text[0] == '=' {
		return 1
	}
	rest := strings.TrimLeft(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_./-")
	if rest == "" || rest[0] == ' ' || rest[0] == '=' {
		return len(text) - len(rest)
	}
	return token().FindStringIndex(text)[1]
}

// comment hides prose, which may say anything.
func (r *reader) comment(at int) {
	prose := strings.TrimLeft(r.text[at:], "# \t")
	if end := len(strings.TrimRight(r.text, " \t\r")); len(r.text)-len(prose) < end {
		r.words = append(r.words, word{start: len(r.text) - len(prose), end: end})
	}
}

func (r *reader) take(start, end int) {
	text := r.text[start:end]
	first, _ := utf8.DecodeRuneInString(text)
	switch {
	case unicode.IsSpace(first) || first == '\uFEFF' || first == '\u200B':
		r.space()
	case first == r.quote:
		r.quote = 0
	case strings.ContainsRune(`"'“”‘’`, first):
		before, _ := utf8.DecodeLastRuneInString(r.text[:start])
		if r.quote == 0 && !unicode.IsLetter(before) { // an apostrophe opens nothing
			r.quote = closers[first]
		}
	case strings.HasSuffix(text, "$(") && r.quote != '\'':
		r.outer = append(r.outer, state{r.place, r.quote})
		r.place, r.quote = atCommand, 0
	case text == ")" && r.quote == 0 && len(r.outer) > 0:
		last := r.outer[len(r.outer)-1]
		r.place, r.quote, r.outer, r.inValue = last.place, last.quote, r.outer[:len(r.outer)-1], true
		r.glued = len(r.words)
	case strings.ContainsRune(";|&", first):
		if r.quote == 0 && (!r.followsHidden() || strings.HasPrefix(r.text[end:], " ")) {
			r.place, r.glued = atCommand, len(r.words)
		}
	case first == '<' || first == '>':
		if r.place == atCommand {
			r.place = inArguments
		}
	case strings.HasSuffix(text, "=") && len(text) <= 2:
		if r.followsHidden() && r.words[len(r.words)-1].end == start {
			r.words[len(r.words)-1].end = end // the padding of base64
		}
	case text != "#!" && !strings.ContainsRune("(),[]`", first) && strings.Trim(text, `:\`) != "":
		r.word(start, end)
	}
}

func (r *reader) followsHidden() bool {
	return r.glued < len(r.words) && !r.words[len(r.words)-1].harmless
}

func (r *reader) space() {
	if r.quote != 0 {
		return
	}
	if r.inValue && (r.place == inKnownValue || r.place == inOtherValue) {
		r.place = r.resume
	}
	r.glued = len(r.words)
}

func (r *reader) word(start, end int) {
	text, rest := r.text[start:end], r.text[end:]
	w := word{start: start, end: end, harmless: true}
	name := strings.TrimRight(text, ":+?")
	if r.isName(name, text, rest) {
		r.words = append(r.words, w)
		r.startValue(name)
		return
	}
	w.isValue = r.place == inOtherValue || r.place == afterOtherValue
	isLiteral := r.quote == '\'' && text[0] == '$' && !strings.Contains(text, "/") && text != "$ORIGIN"
	w.harmless = !r.followsHidden() && (r.suitsPlace(text, rest) || isHarmless(text) && !isLiteral)
	r.words = append(r.words, w)
	if !w.harmless && r.place == inOtherValue {
		r.resume = afterOtherValue
		for i := r.glued; i < len(r.words) && r.words[i].harmless; i++ {
			r.words[i].harmless = false
		}
	}
	r.advance(text)
}

// isName reports whether a word names the variable or key whose value follows.
func (r *reader) isName(name, text, rest string) bool {
	switch {
	case !isVariableName(name):
		return false
	case strings.HasPrefix(rest, "</key>") || strings.HasPrefix(rest, `"`) && keyEnd().MatchString(rest):
		lead := strings.TrimSuffix(r.text, text+rest)
		return strings.HasSuffix(lead, `"`) || strings.HasSuffix(lead, ">")
	case r.followsHidden() || r.place == inOtherValue:
		return false
	case strings.HasPrefix(strings.TrimLeft(rest, " "), "=") || equals().MatchString(rest):
		return r.place != inArguments && !strings.HasPrefix(rest, "==") || isKnown(name)
	}
	return r.place == atName || r.place == atCommand && text == name+":"
}

func (r *reader) startValue(name string) {
	r.resume, r.inValue, r.glued = atCommand, false, len(r.words)
	switch {
	case leadsToCommand(name):
		r.place = atCommand
	case name == "value" && len(r.words) > 1 && isKnown(r.text[r.words[len(r.words)-2].start:r.words[len(r.words)-2].end]):
		r.place = inKnownValue // as in {"name": "PATH", "value": "bin"}
	case isKnown(strings.TrimSuffix(strings.TrimPrefix(name, "ENV{"), "}")):
		r.place = inKnownValue
	default:
		r.place = inOtherValue
	}
}

// suitsPlace reports whether a word is harmless because of where it stands.
func (r *reader) suitsPlace(text, rest string) bool {
	switch r.place {
	case inKnownValue:
		return !isAddress(text)
	case atCommand:
		return leadsToCommand(text) || leadsToName(text) || r.quote == 0 && programName().MatchString(path.Base(text)) && !strings.Contains(text, ":")
	case inArguments:
		return definition().MatchString(text) && strings.HasPrefix(rest, "=")
	}
	return false
}

func (r *reader) advance(text string) {
	switch {
	case r.place == inKnownValue || r.place == inOtherValue:
		r.inValue = true
	case r.place == afterOtherValue:
	case r.place == atName && text[0] == '-' && text != "--":
	case r.place == atCommand && leadsToName(text):
		r.place = atName
	case r.place != atCommand || !leadsToCommand(path.Base(text)):
		r.place = inArguments
	}
}
