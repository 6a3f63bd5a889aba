package python

import (
	"slices"
	"strings"

	"ldlens/internal/source"
)

// A statement is a simple statement, or the header of a compound one without its colon.
type statement struct {
	text    string
	start   int
	indent  int
	keyword string // a header's first word; "" for a simple statement
}

var compoundKeywords = []string{"if", "elif", "else", "try", "except", "finally", "with", "for", "while", "def", "class", "async"}

// statements returns a file's statements in order. Without the bodies of its functions and classes, it keeps only those that bear on its imports.
func statements(text string, withBodies bool) (all []statement) {
	if !strings.Contains(text, "\n") {
		text = strings.ReplaceAll(text, "\r", "\n") // Python ends a line at a lone carriage return too
	}
	at := len(text) - len(strings.TrimPrefix(text, source.BOM))
	for at < len(text) {
		var indent int
		indent, at = indentation(text, at)
		for more := true; more; {
			s := statement{start: at, indent: indent}
			if word := firstWord(text[at:]); slices.Contains(compoundKeywords, word) {
				s.keyword = word
			}
			end, stop := statementEnd(text, at, s.keyword != "")
			s.text = strings.TrimSpace(text[at:end])
			if s.text != "" && (withBodies || bearsOnImports(s)) {
				all = append(all, s)
			}
			if !withBodies && (s.keyword == "def" || s.keyword == "class") || s.keyword == "async" {
				at = bodyEnd(text, end, indent)
				break
			}
			if stop == ':' {
				indent++ // a body on its header's line
			}
			more = stop == ':' || stop == ';'
			if more {
				_, at = indentation(text, end+1)
			} else {
				at = lineEnd(text, end) + 1
			}
		}
	}
	return all
}

func bearsOnImports(s statement) bool {
	switch firstWord(s.text) {
	case "import", "from", "raise", "break", "continue", "match", "case":
		return true
	}
	return s.keyword != "" || mayMatter(s.text)
}

// stopsSkipping marks the bytes that matter in a body which is passed over.
var stopsSkipping = [256]bool{'\n': true, '#': true, '"': true, '\'': true, '\\': true}

// bodyEnd returns the start of the first line of code that is indented no deeper than a header. Most of the time that a
// program takes goes here, so brackets are not counted. A line that hangs out to the left of its function
// ends it too soon, but that line is then dropped, and those after it are still indented below the header.
func bodyEnd(text string, at, headerIndent int) int {
	for ; at < len(text); at++ {
		for at < len(text)-1 && !stopsSkipping[text[at]] {
			at++
		}
		switch text[at] {
		case '#':
			at = lineEnd(text, at) - 1
		case '"', '\'':
			at = stringEnd(text, at)
		case '\\':
			at = lineEnd(text, at)
		case '\n':
			if headerIndent < len("    ") && strings.HasPrefix(text[at:], "\n    ") {
				continue
			}
			indent, first := indentation(text, at+1)
			if indent <= headerIndent && first < len(text) && strings.IndexByte("\r\n#)]}", text[first]) < 0 {
				return at + 1
			}
		}
	}
	return len(text)
}

func indentation(text string, at int) (width, next int) {
	for ; at < len(text); at++ {
		switch text[at] {
		case ' ':
			width++
		case '\t':
			width += 8 - width%8
		case '\f':
		default:
			return width, at
		}
	}
	return width, at
}

func isWordByte(c byte) bool {
	return c|0x20 >= 'a' && c|0x20 <= 'z' || c >= '0' && c <= '9' || c == '_' || c >= 0x80
}

func firstWord(text string) string {
	end := 0
	for end < len(text) && isWordByte(text[end]) {
		end++
	}
	return text[:end]
}

func lineEnd(text string, at int) int {
	if i := strings.IndexByte(text[at:], '\n'); i >= 0 {
		return at + i
	}
	return len(text)
}

// statementEnd returns the offset and the byte that end a statement: a line feed, #, ; or a header's colon.
func statementEnd(text string, at int, header bool) (int, byte) {
	for depth := 0; at < len(text); at++ {
		switch c := text[at]; c {
		case '(', '[', '{':
			depth++
		case ')', ']', '}':
			depth--
		case '"', '\'':
			at = stringEnd(text, at)
		case '\\':
			at++
			if strings.HasPrefix(text[at:], "\r\n") {
				at++
			}
		case '#':
			if depth <= 0 {
				return at, c
			}
			at = lineEnd(text, at)
		case '\n', ';', ':':
			if depth <= 0 && (c != ':' || header && !strings.HasPrefix(text[at:], ":=")) {
				return at, c
			}
		}
	}
	return len(text), 0
}

// bodyOf splits off the statements that are indented below the first.
func bodyOf(list []statement) (body, rest []statement) {
	end := 1
	for end < len(list) && list[end].indent > list[0].indent {
		end++
	}
	return list[1:end], list[end:]
}

// without returns a text with no comments, and with none of the strings that dropString accepts.
func without(text string, dropString func(literal string) bool) string {
	var kept strings.Builder
	kept.Grow(len(text))
	for {
		at := strings.IndexAny(text, `#"'`)
		if at < 0 {
			return kept.String() + text
		}
		kept.WriteString(text[:at])
		if text[at] == '#' {
			text = text[lineEnd(text, at):]
			continue
		}
		end := min(stringEnd(text, at)+1, len(text))
		if !dropString(text[at:end]) {
			kept.WriteString(text[at:end])
		}
		text = text[end:]
	}
}

func isDocString(literal string) bool {
	return strings.HasPrefix(literal, `"""`) || strings.HasPrefix(literal, "'''")
}

// uses reports whether a text's code, outside its comments and strings, has one of some fragments.
func uses(text string, fragments ...string) bool {
	has := func(fragment string) bool { return strings.Contains(text, fragment) }
	if !slices.ContainsFunc(fragments, has) {
		return false
	}
	text = without(text, func(string) bool { return true })
	return slices.ContainsFunc(fragments, has)
}

// stringEnd returns the offset of a string's last byte. One that is not closed ends with its line.
func stringEnd(text string, at int) int {
	quote := text[at]
	if isDocString(text[at:]) {
		return docStringEnd(text, at)
	}
	for at++; at < len(text); at++ {
		switch text[at] {
		case '\\':
			at++
			if strings.HasPrefix(text[min(at, len(text)):], "\r\n") {
				at++
			}
		case '\n':
			return at - 1
		case quote:
			return at
		}
	}
	return len(text)
}

func docStringEnd(text string, at int) int {
	closer := text[at : at+3]
	for at += len(closer); ; at++ {
		distance := strings.IndexByte(text[at:], closer[0])
		if distance < 0 {
			return len(text)
		}
		at += distance
		backslashes := at - len(strings.TrimRight(text[:at], `\`))
		if backslashes%2 == 0 && strings.HasPrefix(text[at:], closer) {
			return at + len(closer) - 1
		}
	}
}
